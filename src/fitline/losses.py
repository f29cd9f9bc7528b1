"""The three losses. Each knows the scores `eta`, of shape (K, n), and the target; nothing of X."""

import math
from abc import ABC, abstractmethod
from typing import Any

from fitline.functions import softmax
from fitline.linalg.arrays import Array, namespace

# exp overflows a little above this, and log(1 + exp(z)) equals z long before.
LARGEST_EXPONENT = 700.0
# Rows whose losses share one logarithm.
FACTORS = 32


def _weighted_sum(values: Array, weights: Array | None) -> Any:
    return values.sum() if weights is None else values.dot(weights)


class Loss(ABC):
    n_scores = 1
    coupled = False  # whether the gradient of one score depends on the others

    @abstractmethod
    def evaluate(self, eta: Array, y: Array) -> tuple[Array, Array]:
        """Return each row's loss, of shape (n,), and its derivative by eta, of shape (K, n)."""

    def total(self, eta: Array, y: Array, weights: Array | None) -> tuple[Any, Array]:
        """Return the weighted sum of the rows' losses, and their unweighted derivatives."""
        losses, derivatives = self.evaluate(eta, y)
        return _weighted_sum(losses, weights), derivatives

    @abstractmethod
    def curvature(self, eta: Array) -> Array:
        """Return the second derivative by each score, of shape (K, n), or (1, n) if all agree."""

    def curvature_times(self, curvature_at: Array, change: Array) -> Array:
        """Return each row's K x K second derivative at the scores given, times `change`."""
        return self.curvature(curvature_at) * change


class SquaredLoss(Loss):
    """(eta - y)² / 2, summed over the targets."""

    def __init__(self, n_targets: int = 1) -> None:
        self.n_scores = n_targets

    def evaluate(self, eta: Array, y: Array) -> tuple[Array, Array]:
        error = eta - y.T
        return (error * error).sum(axis=0) / 2, error

    def total(self, eta: Array, y: Array, weights: Array | None) -> tuple[Any, Array]:
        error = eta - y.T
        return namespace(eta).vdot(error, error if weights is None else error * weights) / 2, error

    def curvature(self, eta: Array) -> Array:
        return namespace(eta).ones((1, eta.shape[1]))


def _clipped(z: Array) -> tuple[Array, Array]:
    """Return log(1 + exp(z)) and the odds exp(z), for a z of any size."""
    xp = namespace(z)
    odds = xp.exp(xp.minimum(z, LARGEST_EXPONENT))
    return xp.maximum(xp.log1p(odds), z), odds


def wrong_side(z: Array, weights: Array | None) -> tuple[Any, Array, Array]:
    """From each row's log odds z of being wrong, return the weighted sum of log(1 + exp(z)), each
    probability of being wrong, and each 1 + exp(z): one over the probability of being right.

    The odds of being wrong keep their digits long after 1 - p has rounded to zero.
    """
    xp, whole = namespace(z), len(z) - len(z) % FACTORS
    odds = xp.exp(z)
    factors = 1.0 + odds
    if weights is None and whole >= 64 * FACTORS:  # the logarithm is the dearest step, so share it
        products = factors[:whole].reshape(FACTORS, -1).prod(axis=0)
        total = xp.log(xp.concatenate([products, factors[whole:]])).sum()
    else:
        total = _weighted_sum(xp.log1p(odds), weights)
    if not total < math.inf:  # some rows are too far on the wrong side
        losses, odds = _clipped(z)
        total, factors = _weighted_sum(losses, weights), 1.0 + odds
    odds /= factors
    return total, odds, factors


class BinaryLoss(Loss):
    """Cross-entropy of a 0/1 target: log(1 + exp(z)), where z is the log odds of being wrong."""

    def evaluate(self, eta: Array, y: Array) -> tuple[Array, Array]:
        sign = 1.0 - 2.0 * y
        losses, odds = _clipped(sign * eta[0])
        return losses, (sign * odds / (1 + odds))[None]

    def total(self, eta: Array, y: Array, weights: Array | None) -> tuple[Any, Array]:
        sign = 1.0 - 2.0 * y
        total, wrong, _ = wrong_side(sign * eta[0], weights)
        sign *= wrong
        return total, sign[None]

    def curvature(self, eta: Array) -> Array:
        """Return p (1 - p), where p = 1 / (1 + exp(-eta))."""
        xp = namespace(eta)
        odds = xp.exp(-xp.abs(eta))
        return odds / (1 + odds) ** 2


class SoftmaxLoss(Loss):
    """Cross-entropy of a class code: log(sum(exp(eta))) - eta[y]."""

    coupled = True

    def __init__(self, n_classes: int) -> None:
        self.n_scores = n_classes

    def evaluate(self, eta: Array, y: Array) -> tuple[Array, Array]:
        xp, n = namespace(eta), len(y)
        true = y.astype(xp.intp) * n + xp.arange(n)
        odds = xp.subtract(eta, eta.max(axis=0), out=xp.empty(eta.shape))
        flat = odds.reshape(-1)
        own_score = flat[true]
        xp.exp(odds, out=odds)
        total = odds.sum(axis=0)
        # p - 1 of the true class is minus the sum of the others, which keeps its digits.
        flat[true] = 0.0
        flat[true] = -odds.sum(axis=0)
        odds *= 1 / total
        return xp.log(total) - own_score, odds

    def curvature(self, eta: Array) -> Array:
        p = softmax(eta, axis=0)
        return p * (1 - p)

    def curvature_times(self, curvature_at: Array, change: Array) -> Array:
        """Return (diag(p) - p p') change."""
        p = softmax(curvature_at, axis=0)
        return p * (change - (p * change).sum(axis=0))


def cross_entropy(n_classes: int) -> Loss:
    """Return the loss of a classifier. Two classes need one score: their softmax is the sigmoid."""
    return BinaryLoss() if n_classes == 2 else SoftmaxLoss(n_classes)
