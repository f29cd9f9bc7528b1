"""The Gram in single precision, which halves its time. A pass over the rows restores the digits."""

from fitline.passes.factor import Factor, gram_factor
from fitline.passes.moments import Moments, moments, moments_about, rough_moments, typical_row
from fitline.sources.memory import MemorySource
from fitline.sources.source import Source

# Measured: single precision saves more than a pass costs from this width and this many products.
NARROWEST = 90
FEWEST_PRODUCTS = 2e8
# Above this condition number, each pass would restore too few digits.
WORST_CONDITION = 3e4
# This many rows for each column foretell the condition number to within a small factor.
TRIAL_ROWS = 5


def quick_moments(
    source: Source, targets: bool, full: bool, intercept: bool
) -> tuple[Moments, Factor | None]:
    """Return the moments, and if they have single precision, the factor that shows it to be safe."""
    worth_trying = full and _pays(source) and not _looks_dependent(source, intercept)
    if worth_trying and (found := rough_moments(source, targets)):
        p = source.n_columns
        factor = gram_factor(found.about(intercept), p)
        if factor.condition <= WORST_CONDITION and len(factor.kept) == p:
            return found, factor
    return moments(source, targets, full), None


def _pays(source: Source) -> bool:
    n, p = source.n_rows, source.n_columns
    large = p >= NARROWEST and n >= 4 * p and n * p * p >= FEWEST_PRODUCTS
    return large and source.cheap_passes and not source.sparse and source.glimpse(1).weights is None


def _looks_dependent(source: Source, intercept: bool) -> bool:
    """Whether a few rows show that a rough Gram would be wasted, where they cost little beside it."""
    p = source.n_columns
    if source.n_rows < 100 * TRIAL_ROWS * p:
        return False
    few = MemorySource(source.glimpse(TRIAL_ROWS * p), 1)
    found = moments_about(few, typical_row(few, False), full=True, rough=False).about(intercept)
    factor = gram_factor(found, p)
    return factor.condition > WORST_CONDITION or len(factor.kept) < found.varying().sum()
