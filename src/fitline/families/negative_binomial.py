"""Counts that vary more than Poisson counts do: the variance is mean + mean² / theta."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fitline.accuracy import LARGE_ROWS
from fitline.families.family import FitSums, information_criteria, weighted_sum
from fitline.families.glm import Glm, log_gamma, of_counts, y_log_ratio
from fitline.families.links import special_function
from fitline.families.poisson import Poisson
from fitline.families.responses import Amounts
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.sources.block import Block
from fitline.sources.source import Source

# Theta has settled when a new fit of the coefficients moves it by less than this share.
SETTLED, SETTLED_ON_LARGE_DATA = 1e-8, 1e-4
# An extra variance below this share of the Poisson variance cannot be told from rounding.
LEAST_EXTRA = 1e-7
MOST_STEPS = 200


@dataclass(frozen=True)
class NegativeBinomial(Glm):
    """An infinite theta is the Poisson model, from which a fit starts."""

    theta: float = math.inf
    kind = "negative_binomial"
    title = Message("Negative binomial")
    response = Amounts(lowest=0)
    has_shape = True
    pictures = ("binned_predictions", "rootogram", "deviance_residuals")

    def remarks(self) -> list[Message]:
        if self.theta < math.inf:
            return []
        return [
            Message(
                "The counts vary no more than Poisson counts do, so theta is infinite and this is "
                "the Poisson fit."
            )
        ]

    def count_distribution(self, mean: Array, count: int) -> Array:
        from scipy.special import betainc

        if self.theta == math.inf:
            return Poisson().count_distribution(mean, count)
        return betainc(self.theta, count + 1, self.theta / (self.theta + mean))

    def variance(self, mean: Any) -> Any:
        return mean * (1 + mean / self.theta)

    def variance_slope(self, mean: Array) -> Array:
        return 1 + 2 * mean / self.theta

    def deviance(self, y: Array, mean: Array) -> Array:
        if self.theta == math.inf:
            return Poisson().deviance(y, mean)
        # This is log((y + theta) / (mean + theta)), in a form that keeps its digits at any size.
        xp, residual = namespace(y), y - mean
        size = xp.log1p(abs(residual) / (xp.minimum(y, mean) + self.theta))
        return 2 * (y_log_ratio(y, mean) - (y + self.theta) * xp.where(residual < 0, -size, size))

    def saturated_log_density(self, y: Array) -> Array:
        if (theta := self.theta) == math.inf:
            return Poisson().saturated_log_density(y)

        def log_density(k: Array) -> Array:
            choices = log_gamma(k + theta) - math.lgamma(theta) - log_gamma(k + 1)
            return choices + y_log_ratio(k, k + theta) - theta * namespace(k).log1p(k / theta)

        return of_counts(log_density, y)

    def likelihood_statistics(self, sums: FitSums, null_deviance: float) -> dict[str, float]:
        found = information_criteria(sums.own[0] - sums.deviance / 2, sums.rank + 1, sums.n)
        return found | {"theta": self.theta}

    def reshaped(self, source: Source, scores: Callable[[Block], Array]) -> NegativeBinomial | None:
        """Maximise the likelihood over theta with the means held, as `MASS::glm.nb` does in turn."""
        excess, squares, total = source.fold(partial(_moment_sums, scores))
        if self.theta == math.inf and not excess > LEAST_EXTRA * total:
            return None
        start = squares / excess if self.theta == math.inf else self.theta
        theta = _root(partial(_theta_slopes, source, scores), start, squares / total / LEAST_EXTRA)
        settled = SETTLED if source.n_rows < LARGE_ROWS else SETTLED_ON_LARGE_DATA
        if math.isclose(theta, self.theta, rel_tol=settled):
            return None
        return replace(self, theta=theta)


def _moment_sums(scores: Callable[[Block], Array], block: Block) -> tuple[float, ...]:
    """Return the sums of (y - mean)² - y, whose sign is that of 1 / theta, of mean², and of mean."""
    y, mean = block.y[:, 0], namespace(block.y).exp(scores(block)[0])
    terms = (y - mean) ** 2 - y, mean * mean, mean
    return tuple(float(weighted_sum(term, block.weights)) for term in terms)


def _theta_slopes(source: Source, scores: Callable[[Block], Array], theta: float) -> Any:
    """Return the log-likelihood's first two derivatives by log(theta)."""
    first, second = source.fold(partial(_theta_sums, scores, theta))
    return theta * first, theta * (first + theta * second)


def _theta_sums(scores: Callable[[Block], Array], theta: float, block: Block) -> tuple[float, ...]:
    from scipy.special import digamma, polygamma

    xp, y = namespace(block.y), block.y[:, 0]
    mean = xp.exp(scores(block)[0])
    residual = (y - mean) / (mean + theta)
    first = of_counts(lambda k: special_function("digamma", k + theta) - digamma(theta), y)
    first = first - xp.log1p(mean / theta) - residual
    second = of_counts(
        lambda k: xp.asarray(polygamma(1, to_host(k) + theta) - polygamma(1, theta)), y
    )
    second = second + (mean / theta + residual) / (mean + theta)
    return float(weighted_sum(first, block.weights)), float(weighted_sum(second, block.weights))


def _root(slopes: Callable[[float], Any], theta: float, highest: float) -> float:
    """Return the theta of zero slope, by Newton's steps on its logarithm within a bracket."""
    at, low, high = math.log(min(theta, highest)), -math.inf, math.inf
    for _ in range(MOST_STEPS):
        first, second = slopes(math.exp(at))
        low, high = (at, high) if first > 0 else (low, at)
        step = float(np.clip(-first / second, -2, 2)) if second < 0 else math.copysign(2, first)
        if abs(step) < SETTLED**0.5 or high - low < SETTLED:  # a step squares the error
            return math.exp(min(max(at + step, low), high))
        at = at + step if low < at + step < high else (low + high) / 2
        if at > math.log(highest):
            return math.inf
    return math.exp(at)
