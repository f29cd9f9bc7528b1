"""What one pass over the target tells: the weights, and the model that has only an intercept."""

from functools import partial
from typing import Any, NamedTuple

from fitline.errors import InputError
from fitline.families.family import Family, NullModel
from fitline.linalg.arrays import Array, namespace
from fitline.passes.moments import used_rows
from fitline.sources.block import Block
from fitline.sources.checks import explain_overflow
from fitline.sources.source import LARGE_CELLS, Source


class Totals(NamedTuple):
    n_rows: int  # of non-zero weight
    weight: float
    strata: Array  # the weight of each kind of outcome; for classes, of each class
    null: NullModel


def _strata_sums(family: Family, block: Block) -> tuple[int, Array]:
    xp, response = namespace(block.y), family.response
    if not block.n_rows:
        return 0, xp.zeros(response.n_strata)
    if refused := response.first_refused(block.y):
        row, cause = refused
        raise InputError(f"The target, row {block.start + row}: {cause} in a {family.title} model.")
    weights = xp.bincount(response.strata(block.y), block.weights, response.n_strata)
    return used_rows(block), weights.astype(float)


def strata_weights(source: Source, family: Family) -> Array:
    return source.fold(partial(_strata_sums, family), cells=LARGE_CELLS)[1]


def _sums(family: Family, block: Block) -> tuple[Any, ...]:
    n_rows, strata = _strata_sums(family, block)
    return n_rows, strata, family.null_sums(block)


def totals(source: Source, family: Family) -> Totals:
    """Return the totals, or refuse a target that the family cannot model."""
    n_rows, strata, sums = source.fold(partial(_sums, family), cells=LARGE_CELLS)
    if not n_rows:
        raise InputError("Every weight is zero, so there is nothing to fit.")
    if not abs(sums.sum()) < float("inf"):
        raise explain_overflow(source)
    return Totals(n_rows, float(strata.sum()), strata, family.null_model(sums))
