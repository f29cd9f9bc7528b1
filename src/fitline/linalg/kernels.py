"""The compiled loops behind the products of a Matrix."""

import numpy as np

from fitline.linalg.arrays import Array


def narrow_gram(X: Array, shift: Array, targets: Array, weights: Array) -> Array:
    """Return the Gram of `Matrix.gram` for few columns, where BLAS spends its time on packing.

    `weights` may be empty. Rows are turned into columns a few at a time, in the fastest cache.
    """
    (n, p), length = X.shape, 256
    width = 1 + p + len(targets)
    # Products are taken three rows by four of Z at a time, so spare rows of zeros fill it up.
    # Its rows are padded, or they would compete for the same few lines of the cache.
    Z = np.zeros((width + 3, length + 8))
    gram = np.zeros((width + 3, width + 3))
    for low in range(0, n, length):
        count = min(length, n - low)
        tile = X[low : low + count]
        Z[0] = 1.0
        if X.strides[0] < X.strides[1]:  # read X in the order in which it is stored
            for j in range(p):
                for i in range(count):
                    Z[1 + j, i] = tile[i, j] - shift[j]
        else:
            for i in range(count):
                for j in range(p):
                    Z[1 + j, i] = tile[i, j] - shift[j]
        for k in range(len(targets)):
            row, values = Z[1 + p + k], targets[k, low : low + count]
            for i in range(count):
                row[i] = values[i]
        if len(weights):
            root = np.sqrt(weights[low : low + count])
            for j in range(width):
                for i in range(count):
                    Z[j, i] *= root[i]
        for j in range(0, width, 3):
            for m in range(j, width, 4):
                u, v, w = Z[j], Z[j + 1], Z[j + 2]
                z0, z1, z2, z3 = Z[m], Z[m + 1], Z[m + 2], Z[m + 3]
                u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = w0 = w1 = w2 = w3 = 0.0
                for i in range(count):
                    u0, v0, w0 = u0 + u[i] * z0[i], v0 + v[i] * z0[i], w0 + w[i] * z0[i]
                    u1, v1, w1 = u1 + u[i] * z1[i], v1 + v[i] * z1[i], w1 + w[i] * z1[i]
                    u2, v2, w2 = u2 + u[i] * z2[i], v2 + v[i] * z2[i], w2 + w[i] * z2[i]
                    u3, v3, w3 = u3 + u[i] * z3[i], v3 + v[i] * z3[i], w3 + w[i] * z3[i]
                sums = (u0, v0, w0), (u1, v1, w1), (u2, v2, w2), (u3, v3, w3)
                for at, (first, second, third) in enumerate(sums):
                    gram[j, m + at] += first
                    gram[j + 1, m + at] += second
                    gram[j + 2, m + at] += third
    for j in range(width):
        for m in range(j):
            gram[j, m] = gram[m, j]
    return gram[:width, :width].copy()


def add_by_code(codes: Array, table: Array, result: Array) -> None:
    """Add table[code] to each row's result, for every factor. `codes` has shape (factors, n)."""
    for f in range(len(codes)):
        own = codes[f]
        for i in range(len(result)):
            result[i] += table[own[i]]


def sum_by_code(codes: Array, weights: Array, sums: Array) -> None:
    """Add each row's weight to sums[code], for every factor."""
    for i in range(len(weights)):
        for f in range(len(codes)):
            sums[codes[f, i]] += weights[i]


def gram_by_code(codes: Array, Z: Array, by_level: Array, by_pair: Array) -> None:
    """Sum w z over the rows of each level, and w over the rows of each pair of levels.

    Z has the rows sqrt(w) z, where z starts with 1. A pair is counted in one of its two cells.
    """
    weighted = np.empty(Z.shape[1])
    for i in range(len(Z)):
        for j in range(len(weighted)):
            weighted[j] = Z[i, j] * Z[i, 0]
        for f in range(len(codes)):
            level = codes[f, i]
            for j in range(len(weighted)):
                by_level[level, j] += weighted[j]
            for other in range(f):
                by_pair[level, codes[other, i]] += weighted[0]
