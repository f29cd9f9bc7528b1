"""The Gram in single precision, which halves its time. A pass over the rows restores the digits."""

import numpy as np

from fitline.passes.factor import Columns, gram_factor, without_rounded_copies
from fitline.passes.moments import (
    about_a_good_shift,
    all_above,
    few_rows,
    moments_about,
    typical_row,
)
from fitline.sources.memory import MemorySource
from fitline.sources.source import Source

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


def single_precision_columns(source: Source, targets: bool, intercept: bool) -> Columns | None:
    """Return the moments and their factor, or None unless the factor shows them to be safe."""
    if _looks_dependent(source, intercept):
        return None
    shift, p = typical_row(source, targets), source.n_columns
    if (np.abs(shift) <= NEAR * np.ptp(few_rows(source, targets), axis=0)).all():
        shift = shift.astype(np.float32)  # which lets the rows be rounded before they are shifted
    found = about_a_good_shift(source, shift, True, POOR_SHIFT, float32=True)
    if not all_above(found, SMALLEST_DEVIATION):
        return None
    factor = gram_factor(found.about(intercept), p)
    if factor.condition > WORST_CONDITION:
        return None
    factor = without_rounded_copies(source, factor, found.n_rows)
    return Columns(found, factor) if len(factor.kept) == p else None


def _looks_dependent(source: Source, intercept: bool) -> bool:
    """Whether a few rows show that the pass would be wasted, where they cost little beside it."""
    p = source.n_columns
    if source.n_rows < 100 * TRIAL_ROWS * p:
        return False
    few = MemorySource(source.glimpse(TRIAL_ROWS * p), 1)
    found = moments_about(few, typical_row(few, False), full=True).about(intercept)
    factor = gram_factor(found, p)
    return factor.condition > WORST_CONDITION or len(factor.kept) < found.varying().sum()
