"""One of three or more classes, each with a score: multinomial logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fitline import graph
from fitline.families.family import Family, NullModel, class_null_loss
from fitline.families.responses import Classes
from fitline.functions import softmax
from fitline.graph import Node, PredictionNodes
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.dense import Dense
from fitline.linalg.matrix import Matrix, row_chunks
from fitline.sources.block import Block
from fitline.sources.source import Source

# Speed only: a narrower Gram than this is too small to keep BLAS busy.
WIDEST_OUTER = 80


@dataclass(frozen=True)
class Softmax(Family):
    """The loss is the cross-entropy, log(sum(exp(eta))) - eta[y]."""

    n_classes: int = 3
    kind = "logistic"
    strength_name = "C"
    pictures = ("calibration", "roc_curve", "confusion_matrix")
    coupled = shift_invariant = bounded_curvature = can_separate = True
    title, score_name, ratio_name = Message("Softmax"), Message("log odds"), Message("odds ratio")

    @property
    def response(self) -> Classes:
        return Classes(self.n_classes)

    @property
    def n_scores(self) -> int:
        return self.n_classes

    def losses(self, eta: Array, y: Array) -> tuple[Array, Array]:
        xp, n = namespace(eta), len(y)
        true = y.astype(xp.intp) * n + xp.arange(n)
        odds = xp.subtract(eta, eta.max(axis=0), out=xp.empty(eta.shape, eta.dtype))
        flat = odds.reshape(-1)
        own_score = flat[true]
        xp.exp(odds, out=odds)
        # p - 1 of the true class is minus the sum of the others, which keeps its digits.
        own = flat[true]
        flat[true] = 0.0
        flat[true] = -(others := odds.sum(axis=0))
        total = own + others
        odds *= 1 / total
        return xp.log(total) - own_score, odds

    def curvature(self, eta: Array, y: Array) -> Array:
        p = self.expected(eta)
        return p * (1 - p)

    def curvature_factors(self, eta: Array, y: Array) -> tuple[Array, Array]:
        p = self.expected(eta)
        return p, p

    def hessian(
        self, block: Block, eta: Array, shift: Array, single_precision: bool = False
    ) -> Array:
        return _hessian(block.X, self.expected(eta), block.weights, shift)

    def information(self, block: Block, eta: Array, shift: Array) -> Array:
        return self.hessian(block, eta, shift)[1 + len(shift) :, 1 + len(shift) :]

    def null_sums(self, block: Block) -> Array:
        return self.response.class_weights(block)

    def null_model(self, sums: Array) -> NullModel:
        shares = sums / sums.sum()
        logs = np.log(np.maximum(shares, 1e-12))
        return NullModel(logs - logs.mean(), np.diag(shares) - np.outer(shares, shares))

    def null_loss(self, source: Source, intercept: bool) -> float | None:
        return class_null_loss(source.fold(self.null_sums), intercept)

    def worst_margin(self, change: Array, y: Array) -> Array:
        """Return the change of a row's own score, less the largest change of another."""
        rows, others = namespace(change).arange(len(y)), change.copy()
        others[y, rows] = -np.inf
        return change[y, rows] - others.max(axis=0)

    def overlap_gram(self, block: Block, eta: Array, vanished: float, shift: Array) -> Array:
        """Return the Hessian as if each row were evenly split among the classes it may still have."""
        possible = self.expected(eta) > vanished
        possible[block.y, namespace(eta).arange(block.n_rows)] = True
        H = _hessian(block.X, possible / possible.sum(axis=0), block.weights, shift)
        return H[1 + len(shift) :, 1 + len(shift) :]

    def expected(self, eta: Array) -> Array:
        return softmax(eta, axis=0)

    def predicted(self, eta: Array, expected: Array | None, threshold: float) -> Array:
        return eta.argmax(axis=0)

    def prediction_nodes(self, eta: Sequence[Node], threshold: float) -> PredictionNodes:
        top = graph.largest(eta)
        odds = [graph.exp(score - top) for score in eta]
        total = graph.total(odds)
        return PredictionNodes(graph.match(top, eta), tuple(own / total for own in odds))

    def expected_slopes(self, eta: Array) -> Array:
        """Return p_c (δ_ck - p_k), for each class c and each class k after the first."""
        p = self.expected(eta)
        return p[:, None] * (namespace(eta).eye(len(p))[:, 1:, None] - p[1:])

    def expected_bends(self, eta: Array, change: Array) -> Array:
        p = self.expected(eta)
        moved = p * (change - (p * change).sum(axis=0))
        own = namespace(eta).eye(len(p))[:, 1:, None]
        return moved[:, None] * (own - p[1:]) - p[:, None] * moved[1:]


def _hessian(X: Matrix, p: Array, weights: Array | None, shift: Array) -> Array:
    """Return the sum of (diag(p) - p p') ⊗ z z', of side K (1 + p), with the class outermost.

    Each class's own block is minus the sum of its blocks with the others. Computed so, nothing
    cancels when a probability is near 1. The three ways to the others differ only in speed.
    """
    xp, K, side = namespace(p), len(p), 1 + X.shape[1]
    if K > 4 * side + 20:
        H = -_by_one_product(X, p, weights, shift)
    else:
        weighted = p if weights is None else p * weights
        first, second = map(xp.asarray, np.triu_indices(K, 1))
        if isinstance(X, Dense) and side <= min(WIDEST_OUTER, 4 * len(first)):
            pairs = _by_outer_products(X, weighted, p, first, second, shift)
        else:
            grams = [X.gram(weighted[k] * p[m], shift) for k, m in combinations(range(K), 2)]
            pairs = xp.stack(grams)
        H = xp.zeros((K, K, side, side))
        H[first, second] = H[second, first] = -pairs
    own = xp.arange(K)
    H[own, own] = 0.0
    H[own, own] = -H.sum(axis=1)
    return H.transpose(0, 2, 1, 3).reshape(K * side, K * side)


def _by_one_product(X: Matrix, p: Array, weights: Array | None, shift: Array) -> Array:
    """Return the Gram of the rows p ⊗ z, by pair of classes. This suits many classes."""
    xp, K, side = namespace(p), len(p), 1 + X.shape[1]
    Z, sums = Dense(X.dense()).bordered(weights, shift, None).T, xp.zeros((K * side, K * side))
    for rows in row_chunks(X.shape[0], K * side, 2000):
        products = (p[:, None, rows] * Z[:, rows]).reshape(K * side, -1)
        products[abs(products) < 1e-100] = 0.0  # their squares would be subnormal, and slow
        sums += products @ products.T
    return sums.reshape(K, side, K, side).transpose(0, 2, 1, 3)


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
