"""Weights by class, which multiply those of the rows."""

from functools import partial
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.families import Family
from fitline.linalg.arrays import Array, namespace
from fitline.passes.totals import strata_weights
from fitline.sources.block import Block
from fitline.sources.source import Source


def _class_weighted(multipliers: Array, block: Block) -> Block:
    return block._replace(weights=block.weighted(namespace(block.y).asarray(multipliers)[block.y]))


def weigh_classes(source: Source, multipliers: Array | None) -> Source:
    return source if multipliers is None else source.select(partial(_class_weighted, multipliers))


def class_multipliers(source: Source, family: Family, class_weight: Any) -> Array | None:
    """Return each class's multiplier; "balanced" gives every class the same total weight."""
    if class_weight is None:
        return None
    if isinstance(class_weight, str):
        if class_weight != "balanced":
            raise InputError(f"class_weight must be 'balanced' or a dict, not {class_weight!r}.")
        weights = strata_weights(source, family)
        return weights.mean() / np.where(weights, weights, 1)
    multipliers = np.asarray(class_weight, dtype=float)
    valid = (multipliers > 0) & (multipliers < np.inf)
    if multipliers.shape != (family.response.n_classes,) or not valid.all():
        raise InputError("class_weight needs a finite weight above zero for each class.")
    return multipliers
