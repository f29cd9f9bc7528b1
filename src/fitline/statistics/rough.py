"""The Gram in single precision, which halves its time. Passes over the rows restore the digits.

A solution from such a Gram is wrong by a small share of its own size. So where rows are plenty,
the Gram is made with the residuals of a first guess as targets, and only the correction is rough.
"""

from functools import partial

import numpy as np

from fitline.linalg.arrays import Array
from fitline.sources.block import Block
from fitline.sources.memory import MemorySource
from fitline.sources.source import Source
from fitline.statistics.factor import Factor, gram_factor
from fitline.statistics.moments import Moments, from_gram, gram_sums, moments, typical_row

# Measured: single precision saves more than a pass costs from this width and this many products.
NARROWEST = 80
FEWEST_PRODUCTS = 2e8
# Above this condition number, each pass would restore too few digits.
WORST_CONDITION = 3e4
# The first guess takes one row in this many, provided that it then has some rows for each column.
STRIDE = 50
ROWS_PER_COLUMN = 10


def quick_moments(
    source: Source, targets: bool, full: bool, intercept: bool
) -> tuple[Moments, Factor | None]:
    """Return the moments, and if they have single precision, the factor that shows it to be safe."""
    found = _rough_moments(source, targets, intercept) if full and _pays(source) else None
    return found or (moments(source, targets, full), None)


def _pays(source: Source) -> bool:
    n, p = source.n_rows, source.n_columns
    large = p >= NARROWEST and n >= 4 * p and n * p * p >= FEWEST_PRODUCTS
    return large and source.cheap_passes and not source.sparse and source.glimpse(1).weights is None


def _rough_moments(source: Source, targets: bool, intercept: bool) -> tuple[Moments, Factor] | None:
    """Return None if the columns are dependent, or nearly so."""
    p, rows = source.n_columns, source.n_rows // STRIDE
    if not targets or rows < ROWS_PER_COLUMN * p:
        found = moments(source, targets, rough=True)
    elif (guess := _first_guess(source, rows, intercept)) is not None:
        found = _with_targets(moments(source.map(partial(_less, guess)), True, rough=True), guess)
    else:
        return None
    factor = gram_factor(found.about(intercept), p)
    safe = factor.condition <= WORST_CONDITION and len(factor.kept) == p
    return (found, factor) if safe else None


def _first_guess(source: Source, rows: int, intercept: bool) -> Array | None:
    """Return the slopes of some rows, or None if those show that a rough Gram would be wasted."""
    few, p = MemorySource(source.glimpse(rows), source.n_jobs), source.n_columns
    shift = typical_row(few, True)
    found = from_gram(*few.fold(partial(gram_sums, shift, False)), shift).about(intercept)
    if not np.isfinite(found.spread).all():
        return None
    factor = gram_factor(found, p)
    healthy = factor.condition <= WORST_CONDITION and len(factor.kept) == found.varying()[:p].sum()
    return factor.solve(found.spread[p:, :p]) if healthy else None


def _less(guess: Array, block: Block) -> Block:
    return block._replace(y=block.y - block.X.times(guess).T)


def _with_targets(of_residuals: Moments, guess: Array) -> Moments:
    """Return the moments of [X, y] from those of [X, y - X guess']."""
    K, p = guess.shape
    T = np.eye(p + K)
    T[p:, :p] = guess
    return of_residuals._replace(mean=T @ of_residuals.mean, spread=T @ of_residuals.spread @ T.T)
