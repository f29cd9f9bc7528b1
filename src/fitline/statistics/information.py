"""The Hessian of a block's summed loss, which is also its Fisher information."""

from itertools import combinations

from fitline.functions import softmax
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import Matrix
from fitline.losses import Loss, SquaredLoss


def information(loss: Loss, X: Matrix, eta: Array, weights: Array | None, shift: Array) -> Array:
    """Return the sum of curvature ⊗ z z' over the rows, for z = [1, x - shift].

    Scores that are not coupled share one matrix, of side 1 + p.
    """
    if isinstance(loss, SquaredLoss):
        return X.gram(weights, shift)
    if loss.coupled:
        return softmax_information(X, softmax(eta, axis=0), weights, shift)
    curvature = loss.curvature(eta)[0]
    return X.gram(curvature if weights is None else curvature * weights, shift)


def softmax_information(X: Matrix, p: Array, weights: Array | None, shift: Array) -> Array:
    """Return the sum of (diag(p) - p p') ⊗ z z', of side K (1 + p), with the class outermost.

    diag(p) - p p' is the sum over pairs of classes of p_k p_l (e_k - e_l)(e_k - e_l)'. Written so,
    nothing cancels when a probability is near 1.
    """
    K, side = len(p), 1 + X.shape[1]
    weighted = p if weights is None else p * weights
    H = namespace(p).zeros((K, side, K, side))
    for k, m in combinations(range(K), 2):
        pair = X.gram(weighted[k] * p[m], shift)
        H[k, :, m] = H[m, :, k] = -pair
        H[k, :, k] += pair
        H[m, :, m] += pair
    return H.reshape(K * side, K * side)
