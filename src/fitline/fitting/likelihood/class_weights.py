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

# The share of the largest weight that stands in for zero, where zero leaves no finite optimum.
NEGLIGIBLE = 1e-12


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
    multipliers = checked_multipliers(class_weight, family.response.n_classes)
    # A softmax can do without a class, as long as two are left to tell apart.
    if family.shift_invariant and np.count_nonzero(multipliers) > 1:
        return multipliers
    return np.where(multipliers > 0, multipliers, NEGLIGIBLE * multipliers.max())


def checked_multipliers(class_weight: Any, n_classes: int) -> Array:
    try:
        multipliers = np.asarray(class_weight, dtype=float)
    except (TypeError, ValueError):
        multipliers = np.empty(0)
    valid = (multipliers >= 0) & (multipliers < np.inf)
    if multipliers.shape != (n_classes,) or not (valid.all() and multipliers.any()):
        raise InputError(
            "class_weight needs a finite weight, zero or more, for each class, and not all zero."
        )
    return multipliers


def leaves_one_class(multipliers: Array | None) -> bool:
    """Whether all classes but one have the weight zero."""
    if multipliers is None:
        return False
    return np.count_nonzero(multipliers > NEGLIGIBLE * multipliers.max()) == 1
