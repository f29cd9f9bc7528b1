"""A centre and a spread for each column, which neither skew nor far outliers can move."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.accuracy import WIDEST
from fitline.linalg.arrays import Array, namespace
from fitline.passes.moments import Moments, few_rows
from fitline.sources.block import Block
from fitline.sources.memory import MemorySource
from fitline.sources.source import Source

# A distance counts as at most this many times the geometric mean of its column's distances.
CAP = 10.0
# A deviation this many times the spread comes from a few far rows, and misdescribes all the others.
FAR = 300.0
SAMPLE_ROWS = 2000


class RobustScale(NamedTuple):
    """`spread` is the capped mean distance from the median, among the rows that differ from it.

    So it is 1 for an indicator however rare, and 0 for a constant.
    """

    center: Array
    spread: Array


def _medians(block: Block) -> Array:
    """Return the weighted medians. A column that is mostly zero is not made dense to find that."""
    weights, p = block.row_weights(), block.X.shape[1]
    filled = block.X.distances(np.zeros(p), _is_positive).sums(weights[None])[0]
    columns, medians = np.flatnonzero(filled >= weights.sum() / 2), np.zeros(p)
    values = block.X.columns(columns).dense()
    order = np.argsort(values, axis=0)
    middle = (weights[order].cumsum(axis=0) >= weights.sum() * (0.5 - 1e-12)).argmax(axis=0)
    at = np.arange(len(columns))
    medians[columns] = values[order[middle, at], at]
    return medians


def _is_positive(distances: Array, column: Any) -> Array:
    return (distances > 0) * 1.0


def _logarithm(distances: Array, column: Any) -> Array:
    return namespace(distances).log(distances + (distances == 0))


def _capped(caps: Array, distances: Array, column: Any) -> Array:
    xp = namespace(distances)
    return xp.minimum(distances, xp.asarray(caps)[column])


def _distance_sums(center: Array, functions: tuple[Any, ...], block: Block) -> Array:
    weights = block.row_weights()[None]
    sums = [block.X.distances(center, function).sums(weights) for function in functions]
    return namespace(weights).concatenate(sums)


def robust_scale(source: Source) -> RobustScale:
    center = _medians(source.glimpse(SAMPLE_ROWS))
    weight, logs = source.fold(partial(_distance_sums, center, (_is_positive, _logarithm)))
    weight[weight == 0] = 1.0
    capped = partial(_capped, CAP * np.exp(logs / weight))
    return RobustScale(center, source.fold(partial(_distance_sums, center, (capped,)))[0] / weight)


def without_far_rows(source: Source, moments: Moments) -> Moments | None:
    """Return means and variances that describe most rows, if a few far rows rule the true ones."""
    p = source.n_columns
    variance, suspects = moments.variance[:p], ~moments.indicators()[:p]
    if not source.sparse:  # a few rows clear most columns, which spares the logarithms
        rows = np.sort(few_rows(source, False), axis=0)
        quarter = len(rows) // 4
        suspects &= variance > (FAR / 10 * (rows[-1 - quarter] - rows[quarter])) ** 2
    if not len(columns := np.flatnonzero(suspects & moments.varying()[:p])):
        return None
    center, spread = robust_scale(MemorySource(source.glimpse(SAMPLE_ROWS).only(columns), 1))
    if p <= WIDEST and (rare := spread == 0).any():  # too few rows differ for a sample to judge
        center[rare], spread[rare] = robust_scale(source.only(columns[rare]))
    if not (far := (spread > 0) & (variance[columns] > (FAR * spread) ** 2)).any():
        return None
    mean, variance = moments.mean[:p].copy(), variance.copy()
    mean[columns[far]], variance[columns[far]] = center[far], spread[far] ** 2
    return moments._replace(mean=mean, spread=variance)
