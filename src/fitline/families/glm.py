"""A generalised linear model (Nelder and Wedderburn, 1972), from its link and variance function."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fitline.errors import InputError
from fitline.families.family import Family, NullModel
from fitline.families.links import LOG, Link, special_function
from fitline.families.responses import Amounts
from fitline.graph import Node, PredictionNodes
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace
from fitline.sources.block import Block
from fitline.sources.source import Source

# A mean that has underflowed to 0 has this variance, so that its row's derivative is 0, not 0 / 0.
LEAST_VARIANCE = 1e-300
# Below this log mean, a count's loss goes on as a straight line. The mean itself would underflow.
LOWEST_LOG_MEAN = -600.0


@dataclass(frozen=True)
class Glm(Family):
    """A subclass gives `variance`, `variance_slope` and `deviance`, and all else follows.

    In those, `y` and `mean` have the shape (1, n).
    """

    link: Link = LOG
    links: ClassVar[tuple[Link, ...]] = (LOG,)  # those that the family allows
    canonical_link: ClassVar[Link | None] = None  # under which the slope equals the variance

    @property
    def bounds(self) -> Amounts:
        """The range of the target, on the scale of the mean."""
        assert isinstance(self.response, Amounts)
        return self.response

    @abstractmethod
    def variance(self, mean: Any) -> Any:
        """Return the target's variance, at a dispersion of 1."""

    @abstractmethod
    def variance_slope(self, mean: Array) -> Any:
        """Return the derivative of the variance by the mean."""

    @abstractmethod
    def deviance(self, y: Array, mean: Array) -> Array: ...

    def saturated_log_density(self, y: Array) -> Any:
        """Return the log density of each y when it equals its own mean; NaN if it has no formula.

        There is then no likelihood to report, as in R.
        """
        return y * math.nan

    @property
    def well_formed(self) -> bool:
        return self.link in self.links

    @property
    def score_name(self) -> str | None:
        return Message("log mean") if self.link == LOG else None

    @property
    def log_link(self) -> bool:
        return self.link == LOG

    @property
    def ratio_name(self) -> str | None:
        return self.link.ratio_name

    def _slope_over_variance(self, eta: Array, mean: Array) -> Any:
        if self.link == self.canonical_link:
            return 1.0
        variance = namespace(eta).maximum(self.variance(mean), LEAST_VARIANCE)
        return self.link.slope(eta, mean) / variance

    def losses(self, eta: Array, y: Array) -> tuple[Array, Array]:
        if self.log_link and eta.size and eta.min() < LOWEST_LOG_MEAN:
            raised = namespace(eta).maximum(eta, LOWEST_LOG_MEAN)
            losses, derivative = self.losses(raised, y)
            return losses + (derivative * (eta - raised))[0], derivative
        mean = self.link.mean(eta)
        derivative = mean - y.T
        if self.link != self.canonical_link:
            derivative *= self._slope_over_variance(eta, mean)
        return self.deviance(y.T, mean)[0] / 2, derivative

    def curvature(self, eta: Array, y: Array) -> Array:
        """Return the observed curvature: the expected one, plus a term in the residual."""
        mean = self.link.mean(eta)
        slope = self.link.slope(eta, mean)
        if self.link == self.canonical_link:
            return slope
        ratio = self._slope_over_variance(eta, mean)
        of_residual = self.link.bend(eta, mean) - ratio * self.variance_slope(mean)
        # Where the loss is not convex, Newton's method needs a curvature that is not negative.
        return namespace(eta).maximum(ratio * (slope + (mean - y.T) * of_residual), 0.0)

    def information_weights(self, eta: Array, y: Any = None) -> Array:
        """Return the expected curvature, slope² / variance, as R's `glm` does."""
        mean = self.link.mean(eta)
        return (self.link.slope(eta, mean) * self._slope_over_variance(eta, mean))[0]

    def null_sums(self, block: Block) -> Array:
        """Return the sums of 1, y and the offset, which under a log link is an exposure."""
        xp, weights = namespace(block.y), block.row_weights()
        offset = xp.zeros(1) if block.offset is None else block.offset
        offset = xp.exp(offset) if self.link == LOG else offset
        return xp.stack([weights.sum(), weights @ block.y.ravel(), (weights * offset).sum()])

    def null_model(self, sums: Array) -> NullModel:
        mean, offset = sums[1] / sums[0], sums[2] / sums[0]
        if not self.bounds.lowest < mean < self.bounds.highest:
            raise InputError(
                f"The target is {mean:g} in every row, so a {self.title} model has nothing to fit."
            )
        eta = self.link.eta(mean)
        curvature = self.information_weights(np.array([[eta]]))[None]
        return NullModel(
            np.array([eta - (np.log(offset) if self.link == LOG else offset)]), curvature
        )

    def scores_of_means(self, means: Array) -> Array:
        return self.link.eta(means)

    def null_loss(self, source: Source, intercept: bool) -> float | None:
        eta = self.null_model(source.fold(self.null_sums)).scores[0] if intercept else 0.0
        return float(source.fold(partial(self._loss_at, eta)))

    def _loss_at(self, eta: float, block: Block) -> Any:
        scores = namespace(block.y).full((1, block.n_rows), eta)
        return self.total(scores, block.y, block.weights)[0]

    @property
    def can_separate(self) -> bool:
        return self.bounds.reaches_bound and self.link.ratio_name is not None

    def on_bound(self, y: Array) -> Array:
        return (y.ravel() == self.bounds.lowest) | (y.ravel() == self.bounds.highest)

    def worst_margin(self, change: Array, y: Array) -> Array:
        xp, y, change = namespace(change), y.ravel(), change[0]
        above_lowest = xp.where(y == self.bounds.highest, change, -abs(change))
        return xp.where(y == self.bounds.lowest, -change, above_lowest)

    def expected(self, eta: Array) -> Array:
        return self.link.mean(eta)

    def prediction_nodes(self, eta: Sequence[Node], threshold: float) -> PredictionNodes:
        return PredictionNodes(self.link.mean_node(eta[0]))

    def expected_slopes(self, eta: Array) -> Array:
        return self.link.slope(eta, self.link.mean(eta))[None]

    def reported(self, eta: Array) -> tuple[Array, Array]:
        mean = self.link.mean(eta)
        return mean, self.link.slope(eta, mean)[None]

    def expected_bends(self, eta: Array, change: Array) -> Array:
        return self.expected_slopes(eta) * (self.link.bend(eta, self.link.mean(eta)) * change)

    def row_metrics(self, y: Array, predicted: Array, losses: Array) -> dict[str, Array]:
        return {"mean_deviance": 2 * losses}

    def pearson_squares(self, eta: Array, y: Array, losses: Array) -> Array | None:
        mean = self.link.mean(eta[0])
        return (y[:, 0] - mean) ** 2 / namespace(eta).maximum(self.variance(mean), LEAST_VARIANCE)

    def row_statistics(self, block: Block) -> list[Array]:
        return [block.weighted(self.saturated_log_density(block.y[:, 0]))]


def y_log_ratio(y: Array, mean: Any) -> Array:
    """Return y log(y / mean), which is 0 where y is."""
    xp = namespace(y)
    return y * xp.log(xp.fmax(y / mean, 1e-300))


def of_counts(function: Any, y: Array) -> Array:
    """Return function(y). Small whole numbers look it up, which is several times as fast."""
    xp = namespace(y)
    if len(y) > 1000 and (top := float(y.max())) < len(y) / 8:
        whole = y.astype(xp.intp)
        if (whole == y).all():
            return function(xp.arange(top + 1.0))[whole]
    return function(y)


def log_gamma(values: Array) -> Array:
    return special_function("gammaln", values)
