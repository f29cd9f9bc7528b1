"""An event that happens or does not: a share of some trials, or one of two classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fitline import graph
from fitline.families.family import FitSums, class_null_loss, weighted_sum
from fitline.families.glm import Glm, log_gamma, of_counts, y_log_ratio
from fitline.families.links import CLOGLOG, LOGIT, PROBIT, ProbabilityLink
from fitline.families.responses import Amounts, Classes
from fitline.graph import Node, PredictionNodes
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace
from fitline.sources.block import Block
from fitline.sources.source import Source

# Rows whose losses share one logarithm.
FACTORS = 32

_TITLES = {
    LOGIT: Message("Logistic"),
    PROBIT: Message("Probit"),
    CLOGLOG: Message("Complementary log-log"),
}
_SCORE_NAMES = {
    LOGIT: Message("log odds"),
    PROBIT: Message("probit"),
    CLOGLOG: Message("log hazard"),
}


@dataclass(frozen=True)
class Binomial(Glm):
    """`y` is the share of a row's trials that were events, and its weight is their number."""

    link: ProbabilityLink = LOGIT
    kind = "logistic"
    links = (LOGIT, PROBIT, CLOGLOG)
    canonical_link = LOGIT
    strength_name = "C"
    bounded_curvature = weights_are_trials = True
    bounds = Amounts(lowest=0, highest=1)

    @property
    def response(self) -> Any:
        return self.bounds

    @property
    def title(self) -> str:
        return _TITLES[self.link]

    @property
    def score_name(self) -> str:
        return _SCORE_NAMES[self.link]

    @property
    def can_separate(self) -> bool:
        return True

    @property
    def allows_firth(self) -> bool:
        return self.link == LOGIT

    def variance(self, mean: Any) -> Any:
        return mean * (1 - mean)

    def variance_slope(self, mean: Array) -> Array:
        return 1 - 2 * mean

    def deviance(self, y: Array, mean: Any) -> Array:
        return 2 * (y_log_ratio(y, mean) + y_log_ratio(1 - y, 1 - mean))

    # Near 0 and 1 the general formulas lose their digits, so these work from the link's two tails.

    def losses(self, eta: Array, y: Array) -> tuple[Array, Array]:
        event, other, share = self.link.event(eta), self.link.non_event(eta), y.T
        losses = (share * event.value + (1 - share) * other.value)[0]
        return losses - self._entropy(y.ravel()), share * event.first + (1 - share) * other.first

    def _entropy(self, share: Array) -> Any:
        """Return the least that a row's cross-entropy can be."""
        return -y_log_ratio(share, 1.0) - y_log_ratio(1 - share, 1.0)

    def curvature(self, eta: Array, y: Array) -> Array:
        if self.link == LOGIT:
            return LOGIT.slope(eta)
        return y.T * self.link.event(eta).second + (1 - y.T) * self.link.non_event(eta).second

    def information_weights(self, eta: Array, y: Any = None) -> Array:
        if self.link == LOGIT:
            return LOGIT.slope(eta[0])
        return -self.link.event(eta[0]).first * self.link.non_event(eta[0]).first

    def probabilities(self, eta: Array) -> Array:
        """Return those of no event and of an event."""
        xp = namespace(eta)
        if self.link == CLOGLOG:
            return xp.concatenate([xp.exp(-self.link.non_event(eta).value), self.link.mean(eta)])
        return self.link.mean(xp.concatenate([-eta, eta]))

    def prediction_nodes(self, eta: Sequence[Node], threshold: float) -> PredictionNodes:
        probabilities = self.link.probability_nodes(eta[0])
        return PredictionNodes(probabilities[1], probabilities)

    def pearson_variance(self, eta: Array, weights: Array) -> Array | None:
        variance = self.variance(self.link.mean(eta[0]))
        return 2 + (1 / variance - 6) / weights

    def row_statistics(self, block: Block) -> list[Array]:
        xp, trials, share = namespace(block.y), block.copy_weights(), block.y[:, 0]
        events = xp.rint(trials * share)
        ways = sum(
            sign * of_counts(lambda k: log_gamma(k + 1), count)
            for sign, count in ((1, trials), (-1, events), (-1, xp.maximum(trials - events, 0.0)))
        )
        return [(ways - trials * self._entropy(share)) * block.row_counts(), block.weighted(share)]

    def statistics(self, sums: FitSums) -> dict[str, float]:
        return {"events": sums.own[-1]} | super().statistics(sums._replace(own=sums.own[:-1]))


@dataclass(frozen=True)
class Binary(Binomial):
    """Each row is one trial. `y` is 1 for the second class, which is the event."""

    loss_at_zero = math.log(2)
    weights_are_trials = False
    pictures = ("calibration", "roc_curve", "precision_recall", "confusion_matrix")

    @property
    def response(self) -> Classes:
        return Classes(2)

    def _entropy(self, share: Array) -> float:
        return 0.0

    def total(self, eta: Array, y: Array, weights: Array | None) -> tuple[Any, Array]:
        """Return the logit's loss log(1 + exp(z)), where z is a row's log odds of being wrong."""
        if self.link != LOGIT:
            return super().total(eta, y, weights)
        xp, sign = namespace(eta), 1.0 - 2.0 * y
        odds = xp.exp(sign * eta[0])
        factors, whole = 1.0 + odds, len(y) - len(y) % FACTORS
        if weights is None and whole >= 64 * FACTORS:  # the logarithm is the dearest step: share it
            products = factors[:whole].reshape(FACTORS, -1).prod(axis=0)
            total = xp.log(xp.concatenate([products, factors[whole:]])).sum()
        else:
            total = weighted_sum(xp.log1p(odds), weights)
        if not total < math.inf:  # some odds have overflowed
            return super().total(eta, y, weights)
        odds /= factors
        sign *= odds
        return total, sign[None]

    def losses(self, eta: Array, y: Array) -> tuple[Array, Array]:
        if self.link == CLOGLOG:
            return super().losses(eta, y)
        sign = 2.0 * y - 1.0  # under a symmetric link, the first class at eta is the event at -eta
        own = self.link.event(sign * eta[0])
        return own.value, (sign * own.first)[None]

    def newton_terms(self, eta: Array, y: Array, weights: Array | None) -> tuple[Any, Array, Array]:
        if self.link != LOGIT:
            return super().newton_terms(eta, y, weights)
        total, (derivatives,) = self.total(eta, y, weights)
        first = derivatives if weights is None else derivatives * weights
        return total, first, abs(first) - first * derivatives  # p (1 - p), from p - y

    def start_from_line(self, line: Array, mean: float, unexplained: float) -> Array | None:
        """Return Fisher's linear discriminant: the optimum for normal columns, and near for others."""
        if self.link != LOGIT:
            return None
        stretch = 1 / (mean * (1 - mean) * unexplained)
        w = line * stretch
        w[0] = LOGIT.eta(mean) - stretch * (1 - unexplained) * (0.5 - mean)
        return w

    def null_loss(self, source: Source, intercept: bool) -> float | None:
        return class_null_loss(source.fold(self.response.class_weights), intercept)

    def expected(self, eta: Array) -> Array:
        return self.probabilities(eta)

    def predicted(self, eta: Array, expected: Array | None, threshold: float) -> Array:
        if threshold == 0.5:  # there, eta has more digits than the probability
            return (eta[0] > self.link.eta(0.5)).astype(namespace(eta).intp)
        return (self.link.mean(eta[0]) > threshold).astype(namespace(eta).intp)

    def prediction_nodes(self, eta: Sequence[Node], threshold: float) -> PredictionNodes:
        probabilities = self.link.probability_nodes(eta[0])
        x, cut = (eta[0], self.link.eta(0.5)) if threshold == 0.5 else (probabilities[1], threshold)
        return PredictionNodes(graph.cases((x > cut, 1), (x <= cut, 0)), probabilities)

    def expected_slopes(self, eta: Array) -> Array:
        of_event = super().expected_slopes(eta)
        return namespace(eta).concatenate([-of_event, of_event])

    def row_metrics(self, y: Array, predicted: Array, losses: Array) -> dict[str, Array]:
        return {}

    def pearson_squares(self, eta: Array, y: Array, losses: Array) -> None:
        return None

    def pearson_variance(self, eta: Array, weights: Array) -> None:
        """One trial cannot vary more than its probability allows."""
        return

    def row_statistics(self, block: Block) -> list[Array]:
        return [block.weighted(block.y)]
