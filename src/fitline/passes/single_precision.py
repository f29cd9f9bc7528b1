"""Work in single precision, which halves its time. Exact passes over the rows restore the digits."""

from functools import partial

import numpy as np

from fitline.linalg.arrays import Array
from fitline.linalg.dense import Dense, Single
from fitline.passes.factor import Columns, gram_factor, without_rounded_copies
from fitline.passes.moments import (
    Moments,
    about_a_good_shift,
    all_above,
    few_rows,
    moments,
    moments_about,
    typical_row,
)
from fitline.sources.block import Block
from fitline.sources.memory import MemorySource
from fitline.sources.source import LARGEST_COPY, Source

# These choose between two ways to the same answer.

# Above this condition number, each pass would restore too few digits.
WORST_CONDITION = 3e4
# This many rows for each column foretell the condition number to within a small factor.
TRIAL_ROWS = 5
# A shift this many variances from the mean would let rounding hide a dependent column.
POOR_SHIFT = 4.0
# The squares of smaller deviations come near to underflow.
SMALLEST_DEVIATION = 1e-17
# A column within this many ranges of zero loses little by being rounded before it is shifted.
NEAR = 10


def single_precision_moments(source: Source, targets: bool) -> Moments | None:
    """Return the moments to about six digits, or None if some values are beyond float32's range."""
    shift = typical_row(source, targets)
    if (np.abs(shift) <= NEAR * np.ptp(few_rows(source, targets), axis=0)).all():
        shift = shift.astype(np.float32)  # which lets the rows be rounded before they are shifted
    found = about_a_good_shift(source, shift, True, POOR_SHIFT, float32=True)
    if all_above(found, SMALLEST_DEVIATION):
        return found
    if targets or not found.variance.sum() < np.inf:
        return None
    tiny = np.flatnonzero(found.variance <= SMALLEST_DEVIATION**2)
    return None if moments(source.only(tiny), False, full=False).variance.any() else found


def single_precision_columns(source: Source, targets: bool, intercept: bool) -> Columns | None:
    """Return the moments and their factor, or None unless the factor shows them to be safe."""
    if _looks_dependent(source, intercept):
        return None
    if (found := single_precision_moments(source, targets)) is None or not found.varying().all():
        return None
    factor = gram_factor(found.about(intercept), p := source.n_columns)
    if factor.condition > WORST_CONDITION:
        return None
    factor = without_rounded_copies(source, factor, found.n_rows)
    return Columns(found, factor) if len(factor.kept) == p else None


def single_precision_rows(
    source: Source, center: Array, unit: Array
) -> tuple[Source, Array] | None:
    """Return rows in memory as float32, and what is left of the center; or None if that is unsafe.

    `unit` is one over each column's size. Float32 rows near their center are used as they are.
    """
    block, used = source.gather(), unit[unit > 0]
    if not (
        isinstance(block.X, Dense)
        and ((used < 1 / SMALLEST_DEVIATION) & (used > SMALLEST_DEVIATION)).all()
    ):
        return None
    if (X := block.X.data).dtype != np.float32 or (abs(center) * unit > NEAR).any():
        if X.size > 2 * LARGEST_COPY:
            return None
        X = np.empty_like(X, np.float32)
        source.fold(partial(_round_into, X, center, block.start))
        center = np.zeros_like(center)
    return MemorySource(block._replace(X=Single(X)), source.n_jobs), center


def _round_into(X: Array, center: Array, first: int, block: Block) -> None:
    rows = slice(block.start - first, block.start - first + block.n_rows)
    np.subtract(block.X.data, center, out=X[rows], casting="same_kind")


def _looks_dependent(source: Source, intercept: bool) -> bool:
    """Whether a few rows show that the pass would be wasted, where they cost little beside it."""
    p = source.n_columns
    if source.n_rows < 100 * TRIAL_ROWS * p:
        return False
    few = MemorySource(source.glimpse(TRIAL_ROWS * p), 1)
    found = moments_about(few, typical_row(few, False), full=True).about(intercept)
    factor = gram_factor(found, p)
    return factor.condition > WORST_CONDITION or len(factor.kept) < found.varying().sum()
