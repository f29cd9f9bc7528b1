"""The compiled loops over rows that belong to levels."""

import numpy as np

from fitline.linalg.arrays import Array


def sum_residuals(
    Z: Array,
    with_data: bool,
    weights: Array,
    table: Array,
    sources: Array,
    targets: Array,
    sums: Array,
    width: tuple[int, ...],
) -> Array:
    """Add w r to sums[target], for r = z - Σ table[source] in each row. Return the sums of w r².

    Without data z is zero, and empty weights are ones. The codes have the shape (effects, n).
    The length of `width` is that of r: as part of the type, it lets the inner loops be unrolled.
    """
    k, has_weights = len(width), len(weights) > 0
    r, squares = np.zeros(k), np.zeros(k)
    for i in range(targets.shape[1]):
        for j in range(k):
            r[j] = Z[i, j] if with_data else 0.0
        for f in range(len(sources)):
            level = np.uint32(sources[f, i])
            for j in range(k):
                r[j] -= table[level, j]
        weight = weights[i] if has_weights else 1.0
        if with_data:
            for j in range(k):
                squares[j] += weight * r[j] * r[j]
        for f in range(len(targets)):
            level = np.uint32(targets[f, i])
            for j in range(k):
                sums[level, j] += weight * r[j]
    return squares


def sum_within_runs(
    Z: Array,
    with_data: bool,
    weights: Array,
    table: Array,
    codes: Array,
    sums: Array,
    width: tuple[int, ...],
    effects: tuple[int, ...],
) -> Array:
    """As `sum_residuals`, by all effects but the first, for rows that are sorted by the first.

    Each run of rows that share its level loses its own mean. With data, the table gets those means.
    The length of `effects` is their number.
    """
    k, first, has_weights, one = len(width), codes[0], len(weights) > 0, np.uint64(1)
    longest = length = 1
    for at in range(1, len(first)):
        length = length + 1 if first[at] == first[at - 1] else 1
        longest = max(longest, length)
    r, mean, squares = np.empty((longest, k)), np.empty(k), np.zeros(k)
    start = np.uint64(0)  # an unsigned index needs no check for counting from the end
    while start < len(first):
        stop, total = start + one, 0.0
        while stop < len(first) and first[stop] == first[start]:
            stop += one
        for j in range(k):
            mean[j] = 0.0
        for i in range(start, stop):
            weight = weights[i] if has_weights else 1.0
            total += weight
            for j in range(k):
                residual = Z[i, j] if with_data else 0.0
                for f in range(1, len(effects)):
                    residual -= table[np.uint32(codes[f, i]), j]
                r[i - start, j] = residual
                mean[j] += weight * residual
        share = 1 / total if total > 0 else 0.0
        for j in range(k):
            mean[j] *= share
            if with_data:
                table[first[start], j] = mean[j]
        for i in range(start, stop):
            weight = weights[i] if has_weights else 1.0
            for j in range(k):
                residual = r[i - start, j] - mean[j]
                squares[j] += weight * residual * residual
                for f in range(1, len(effects)):
                    sums[np.uint32(codes[f, i]), j] += weight * residual
        start = stop
    return squares


def gather_by_level(
    table: Array, codes: Array, width: tuple[int, ...], effects: tuple[int, ...]
) -> Array:
    """Return the sum of the table's rows for each row's levels, of shape (width, n)."""
    result = np.empty((len(width), codes.shape[1]))
    for i in range(codes.shape[1]):
        for j in range(len(width)):
            total = 0.0
            for f in range(len(effects)):
                total += table[np.uint32(codes[f, i]), j]
            result[j, i] = total
    return result


def sum_products(
    codes: Array, Z: Array, weights: Array, sums: Array, width: tuple[int, ...]
) -> None:
    """Add the upper triangle of w z z' to sums[code], row after row of it, for z = [1, Z[:, i]].

    `weights` may be empty. The length of `width` is that of z.
    """
    k, has_weights = len(width), len(weights) > 0
    z = np.ones(k)
    for i in range(len(codes)):
        for j in range(1, k):
            z[j] = Z[j - 1, i]
        level, at = np.uint32(codes[i]), 0
        for j in range(k):
            left = z[j] * weights[i] if has_weights else z[j]
            for m in range(j, k):
                sums[level, at] += left * z[m]
                at += 1


def sum_rows(codes: Array, values: Array, sums: Array) -> None:
    """Add values[:, i] to sums[code]."""
    for i in range(len(codes)):
        level = np.uint32(codes[i])
        for j in range(len(values)):
            sums[level, j] += values[j, i]


def own_products(codes: Array, X: Array, table: Array) -> Array:
    """Return [1, x] @ table[code] for each row x of X."""
    result = np.empty(len(codes))
    for i in range(len(codes)):
        level = np.uint32(codes[i])
        total = table[level, 0]
        for j in range(X.shape[1]):
            total += table[level, 1 + j] * X[i, j]
        result[i] = total
    return result


def sorted_places(codes: Array, starts: Array) -> Array:
    """Return where a stable sort puts each code. `starts` counts the lower codes, and is used up."""
    places = np.empty(len(codes), np.uint64)
    for i in range(len(codes)):
        level = np.uint32(codes[i])
        places[i] = starts[level]
        starts[level] += 1
    return places


def scatter(places: Array, values: Array, result: Array) -> None:
    for i in range(len(places)):
        result[places[i]] = values[i]


def join(parents: Array, left: Array, right: Array) -> None:
    """Put each pair of nodes in one tree, whose root is its lowest node (Tarjan, 1975)."""
    for i in range(len(left)):
        a, b = parents[left[i]], parents[right[i]]
        while a != b:
            if a < b:
                a, b = b, a
            above = parents[a]
            parents[a] = b if above == a else parents[above]
            a = b if above == a else above
        parents[left[i]] = parents[right[i]] = min(a, parents[left[i]], parents[right[i]])
