"""The Hessian of a block's summed loss, which is also its Fisher information."""

from itertools import combinations

import numpy as np

from fitline.functions import softmax
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import Dense, Matrix
from fitline.losses import Loss, SquaredLoss
from fitline.passes.leverage import row_chunks

# A narrower Gram than this is too small to keep BLAS busy.
WIDEST_OUTER = 80


def information(
    loss: Loss, X: Matrix, eta: Array, weights: Array | None, shift: Array, rough: bool = False
) -> Array:
    """Return the sum of curvature ⊗ z z' over the rows, for z = [1, x - shift].

    Scores that are not coupled share one matrix, of side 1 + p. `rough` is as in `Matrix.gram`.
    """
    if isinstance(loss, SquaredLoss):
        return X.gram(weights, shift)
    if loss.coupled:
        return softmax_information(X, softmax(eta, axis=0), weights, shift)
    curvature = loss.curvature(eta)[0]
    return X.gram(curvature if weights is None else curvature * weights, shift, rough=rough)


def softmax_information(X: Matrix, p: Array, weights: Array | None, shift: Array) -> Array:
    """Return the sum of (diag(p) - p p') ⊗ z z', of side K (1 + p), with the class outermost.

    diag(p) - p p' is the sum over pairs of classes of p_k p_l (e_k - e_l)(e_k - e_l)'. Written so,
    nothing cancels when a probability is near 1.
    """
    xp, K, side = namespace(p), len(p), 1 + X.shape[1]
    weighted = p if weights is None else p * weights
    first, second = map(xp.asarray, np.triu_indices(K, 1))
    if isinstance(X, Dense) and side <= min(WIDEST_OUTER, 4 * len(first)):
        pairs = _by_outer_products(X, weighted, p, first, second, shift)
    else:
        pairs = xp.stack([X.gram(weighted[k] * p[m], shift) for k, m in combinations(range(K), 2)])
    H = xp.zeros((K, K, side, side))
    H[first, second] = H[second, first] = -pairs
    H[xp.arange(K), xp.arange(K)] = -H.sum(axis=1)
    return H.transpose(0, 2, 1, 3).reshape(K * side, K * side)


def _by_outer_products(
    X: Dense, weighted: Array, p: Array, first: Array, second: Array, shift: Array
) -> Array:
    """Return the pairs' Grams as one large product: their weights times each row's z z'."""
    xp, side = namespace(p), 1 + X.shape[1]
    rows, columns = map(xp.asarray, np.triu_indices(side))
    sums = xp.zeros((len(first), len(rows)))
    Z = xp.ascontiguousarray(X.bordered(None, shift, None).T)
    for part in row_chunks(X.shape[0], max(sums.shape), 256):
        z, at = Z[:, part], 0
        outer = xp.empty((len(rows), z.shape[1]))
        for j in range(side):
            xp.multiply(z[j:], z[j], out=outer[at : (at := at + side - j)])
        sums += (weighted[:, part][first] * p[:, part][second]) @ outer.T
    pairs = xp.empty((len(first), side, side))
    pairs[:, rows, columns] = pairs[:, columns, rows] = sums
    return pairs
