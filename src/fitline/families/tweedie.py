"""Amounts whose variance is a power of their mean (Jørgensen, 1987), the gamma among them."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar

from fitline.errors import InputError
from fitline.families.family import FitSums, information_criteria
from fitline.families.glm import LEAST_VARIANCE, Glm
from fitline.families.links import IDENTITY, LOG, Link
from fitline.families.poisson import Poisson
from fitline.families.responses import Amounts
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace
from fitline.sources.block import Block


@dataclass(frozen=True)
class Tweedie(Glm):
    """Between the powers 1 and 2, this is a Poisson number of gamma amounts, and may be zero."""

    power: float = 1.5
    kind = "tweedie"
    links: ClassVar[tuple[Link, ...]] = (LOG, IDENTITY)
    estimates_dispersion = True

    def __post_init__(self) -> None:
        power = self.power
        if not (isinstance(power, Real) and math.isfinite(power) and not 0 < power < 1):
            raise InputError(
                f"power must be 1 or more, or at most 0, not {power!r}. For amounts that are "
                "often zero, choose one between 1 and 2, such as 1.5."
            )

    @property
    def title(self) -> str:
        return Message("Tweedie (power {power:g})", power=self.power)

    @property
    def response(self) -> Amounts:
        return Amounts() if self.power <= 0 else Amounts(lowest=0, open_below=self.power >= 2)

    def variance(self, mean: Any) -> Any:
        return mean**self.power

    def variance_slope(self, mean: Array) -> Any:
        return self.power * mean ** (self.power - 1) if self.power else 0.0

    def deviance(self, y: Array, mean: Array) -> Array:
        xp, p = namespace(y), self.power
        if p == 0:
            return (y - mean) ** 2
        if p == 1:
            return Poisson().deviance(y, mean)
        if p == 2:
            ratio = y / mean
            return 2 * (ratio - 1 - xp.log(ratio))
        grown = mean ** (2 - p)
        own = xp.maximum(y, 0.0) ** (2 - p) / ((1 - p) * (2 - p))
        return 2 * (own + grown * (1 / (2 - p) - y / xp.maximum(mean, LEAST_VARIANCE) / (1 - p)))

    def _slope_over_variance(self, eta: Array, mean: Array) -> Any:
        if self.link != LOG:
            return super()._slope_over_variance(eta, mean)
        floored = namespace(eta).maximum(mean, LEAST_VARIANCE)
        return 1 / floored ** (self.power - 1)  # NumPy is quick at the powers 0.5 and 1


@dataclass(frozen=True)
class Gamma(Tweedie):
    """Positive amounts whose deviation is in proportion to their mean."""

    power: float = field(default=2.0, init=False)
    kind = "gamma"
    links = (LOG,)

    @property
    def title(self) -> str:
        return Message("Gamma")

    def row_statistics(self, block: Block) -> list[Array]:
        return [block.weighted(namespace(block.y).log(block.y[:, 0]))]

    def likelihood_statistics(self, sums: FitSums, null_deviance: float) -> dict[str, float]:
        """As in R, the likelihood takes the mean deviance for the dispersion, and counts it."""
        if not sums.deviance > 0:
            return {}
        shape = sums.weight / sums.deviance
        per_row = shape * math.log(shape) - shape - math.lgamma(shape) - 0.5
        return information_criteria(sums.weight * per_row - sums.own[0], sums.rank + 1, sums.n)
