"""The meat of rows that depend on one another: within clusters, or over time."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, combinations

import numpy as np

from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.inference.information import Basis, InverseInformation, row_derivatives
from fitline.inference.sandwich import SUSPECT, Meat, whitened, without_residuals
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.passes.moments import gram_cells
from fitline.passes.sample import uniform
from fitline.sources.block import Block
from fitline.sources.source import LARGE_CELLS, Source

# The clusters' gradients are summed this many values at a time, which is 16 MB.
BATCH_CELLS = 1 << 21
# A direction lies within one cluster if the clusters' random labels vary less than this along it.
ONE_CLUSTER = 1e-9


def _codes(block: Block) -> Array:
    assert block.groups is not None
    return block.groups.reshape(block.n_rows, -1 if block.n_rows else 1)[:, 0]


def _rows_by_code(block: Block) -> Array:
    codes, xp = _codes(block), namespace(block.y)
    return xp.bincount(codes, block.row_weights() > 0) if block.n_rows else xp.zeros(0)


def _add_padded(left: Array, right: Array) -> Array:
    longer, shorter = (left, right) if len(left) >= len(right) else (right, left)
    merged = longer.copy()
    merged[: len(shorter)] += shorter
    return merged


def _gradient_sums(
    fitted: Fitted, basis: Basis, low: int, high: int, block: Block
) -> Array | float:
    """Return the summed gradient of each of the clusters from `low` to `high`, one in each row."""
    xp, codes = namespace(block.y), _codes(block)
    if not (within := (codes >= low) & (codes < high)).all():
        block = block.take(xp.flatnonzero(within))
    if not block.n_rows:
        return 0.0
    # Rows that are sorted by their cluster touch only a short run of the sums.
    first, last = int(_codes(block).min()), int(_codes(block).max())
    codes, count = (_codes(block) - first).astype(xp.intp), last + 1 - first
    rows, shift = basis.of(block)
    X, rest = rows.X.centred(shift)
    by_score, own = map(block.weighted, row_derivatives(fitted, fitted.block_scores(block), block))
    side = 1 + len(shift)
    whole = xp.zeros((high - low, len(by_score) * side + len(own)))
    sums = whole[first - low :][:count]
    for k, derivative in enumerate(by_score):
        sums[:, k * side] = total = xp.bincount(codes, derivative, count)
        sums[:, k * side + 1 : (k + 1) * side] = X.group_sums(derivative, codes, count)
        if rest.any():
            sums[:, k * side + 1 : (k + 1) * side] -= total[:, None] * xp.asarray(rest)
    for k, derivative in enumerate(own, len(by_score) * side):
        sums[:, k] = xp.bincount(codes, derivative, count)
    return whole


def _gradients(
    fitted: Fitted, source: Source, inverse: InverseInformation, count: int
) -> Iterator[Array]:
    """Yield the clusters' gradients in the order of their codes, a batch to each pass."""
    width = inverse.root.shape[1]
    for low in range(0, count, step := max(1, BATCH_CELLS // width)):
        high = min(low + step, count)
        task = partial(_gradient_sums, fitted, inverse.basis, low, high)
        yield np.broadcast_to(source.fold(task, cells=BATCH_CELLS), (high - low, width))


def _pair_codes(groupings: tuple[int, ...], block: Block) -> Array:
    assert block.groups is not None
    first, *second = (block.groups[:, k].astype(np.int64) for k in groupings)
    return (first << 32) + second[0] if second else first


def _distinct_pairs(groupings: tuple[int, ...], block: Block) -> list[Array]:
    return [np.unique(to_host(_pair_codes(groupings, block)))]


def _regrouped(groupings: tuple[int, ...], known: Array | None, block: Block) -> Block:
    xp, codes = namespace(block.y), _pair_codes(groupings, block)
    return block._replace(
        groups=codes if known is None else xp.searchsorted(xp.asarray(known), codes)
    )


def _grouped_by(source: Source, groupings: tuple[int, ...]) -> Source:
    """Return the rows with one code each: that of one grouping, or of a pair's intersection."""
    known = None
    if len(groupings) > 1:
        known = np.unique(
            np.concatenate(source.fold(partial(_distinct_pairs, groupings), cells=LARGE_CELLS))
        )
    return source.select(partial(_regrouped, groupings, known))


def clustered(fitted: Fitted, source: Source, inverse: InverseInformation, n: int) -> Meat:
    """Gradients add up within a cluster before they are squared (Liang and Zeger, 1986).

    Two groupings add their meats, less that of their intersection (Cameron, Gelbach and Miller,
    2011). The corrections for small samples are those of R's `vcovCL`.
    """
    groups, rank = source.glimpse(1).groups, len(inverse.root)
    assert groups is not None
    matrix, blind, counts = np.zeros((rank, rank)), [], []
    for size in (1, 2):
        for groupings in combinations(range(groups.size), size):
            grouped = source if groups.size == 1 else _grouped_by(source, groupings)
            sizes = grouped.fold(_rows_by_code, _add_padded, LARGE_CELLS)
            if (count := int(np.count_nonzero(sizes))) < 2:
                raise InputError(
                    "Clustered errors need at least two clusters, and the rows are all in one."
                )
            summed = sum(part.T @ part for part in _gradients(fitted, grouped, inverse, len(sizes)))
            own = whitened(inverse, np.asarray(summed)) * count / (count - 1)
            matrix += own if size == 1 else -own
            if size == 1:
                counts.append(count)
                blind.append(_within_one_cluster(fitted, grouped, inverse, own))
    if fitted.family.constant_curvature or inverse.absorbed:  # the latter as in fixest
        matrix *= np.divide(n - 1, inverse.df_residual(n))
    return Meat(matrix, np.concatenate(blind), min(counts))


def _labelled_information(fitted: Fitted, basis: Basis, block: Block) -> tuple[Array, ...]:
    """Return the information with each cluster's rows weighted by a random label, and by its square."""
    eta, (rows, shift) = fitted.block_scores(block), basis.of(block)
    label = namespace(eta).asarray(1 + uniform(to_host(_codes(block))))
    return tuple(
        fitted.family.information(rows.repeated(times), eta, shift) for times in (label, label**2)
    )


def _within_one_cluster(
    fitted: Fitted, source: Source, inverse: InverseInformation, meat: Array
) -> Array:
    """Return the directions that move the rows of a single cluster, as its own dummy does.

    The fit makes that cluster's residuals balance, so its gradient along them is zero whatever the
    data. Too few clusters also leave the meat singular, so its null space does not tell. But give
    each cluster a random label: such a direction is an eigenvector of the labels' weighted
    information along which they do not vary.
    """
    if not np.isfinite(meat).all():
        return meat[:0]
    # If every direction is of that kind, the whole meat is rounding, beside what the loss foretells.
    values, known = np.linalg.eigvalsh(meat), fitted.fingerprint
    if values[0] > SUSPECT * max(values[-1], known.loss * known.weight / known.n_rows):
        return meat[:0]
    task = partial(_labelled_information, fitted, inverse.basis)
    first, second = (
        whitened(inverse, part) for part in source.fold(task, cells=gram_cells(source.n_columns))
    )
    means, vectors = np.linalg.eigh(first)
    variances = ((second @ vectors) * vectors).sum(axis=0) - means**2
    return vectors[:, variances < ONE_CLUSTER].T


def default_lags(n: int) -> int:
    """Newey and West's (1994) rule."""
    return int(4 * (n / 100) ** (2 / 9))


def autocorrelated(
    fitted: Fitted, source: Source, inverse: InverseInformation, n: int, lags: int
) -> Meat:
    """Return Newey and West's (1987) meat. Each row's group is its rank in time.

    Under Bartlett's weights, that is the sum of squares of the gradients' moving sums.
    """
    if lags >= n:
        raise InputError(f"lags={lags:,} needs more than that many rows, and there are {n:,}.")
    width, window = inverse.root.shape[1], lags + 1
    count = len(source.fold(_rows_by_code, _add_padded, LARGE_CELLS))
    summed, earlier = np.zeros((width, width)), np.zeros((window, width))
    for part in chain(_gradients(fitted, source, inverse, count), [np.zeros((lags, width))]):
        rows = np.concatenate([earlier, part])
        totals = rows.cumsum(axis=0)
        moving = totals[window:] - totals[: len(part)]
        summed, earlier = summed + moving.T @ moving, rows[-window:]
    matrix = whitened(inverse, summed) / window * np.divide(n, inverse.df_residual(n))
    return Meat(matrix, without_residuals(fitted, source, inverse, matrix))
