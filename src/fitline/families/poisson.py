"""Counts, whose variance equals their mean."""

from dataclasses import dataclass
from typing import Any

from fitline.families.glm import Glm, log_gamma, of_counts, y_log_ratio
from fitline.families.links import LOG
from fitline.families.responses import Amounts
from fitline.language import Message
from fitline.linalg.arrays import Array


@dataclass(frozen=True)
class Poisson(Glm):
    kind = "poisson"
    title = Message("Poisson")
    response = Amounts(lowest=0)
    canonical_link = LOG
    can_absorb = True
    pictures = ("binned_predictions", "rootogram", "deviance_residuals")

    def count_distribution(self, mean: Array, count: int) -> Array:
        from scipy.special import pdtr

        return pdtr(count, mean)

    def variance(self, mean: Any) -> Any:
        return mean

    def variance_slope(self, mean: Array) -> Any:
        return 1.0

    def deviance(self, y: Array, mean: Array) -> Array:
        return 2 * (y_log_ratio(y, mean) - y + mean)

    def saturated_log_density(self, y: Array) -> Array:
        return of_counts(lambda k: y_log_ratio(k, 1.0) - k - log_gamma(k + 1), y)

    def pearson_variance(self, eta: Array, weights: Array) -> Array | None:
        return 2 + 1 / (weights * self.link.mean(eta[0]))
