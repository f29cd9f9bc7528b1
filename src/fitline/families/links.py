"""A link joins the mean of the target to the linear predictor: mean = link.mean(eta)."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fitline.functions import sigmoid
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace, to_host


def special_function(name: str, values: Array) -> Array:
    """Apply a function of scipy.special, wherever the values live."""
    from scipy import special

    return namespace(values).asarray(getattr(special, name)(to_host(values)))


@dataclass(frozen=True)
class Link(ABC):
    name: ClassVar[str]
    ratio_name: ClassVar[str | None] = None  # what exp(coefficient) is, where it has a meaning

    @abstractmethod
    def mean(self, eta: Array) -> Array: ...

    @abstractmethod
    def eta(self, mean: Any) -> Any:
        """Return the linear predictor that gives this mean."""

    @abstractmethod
    def slope(self, eta: Array, mean: Array) -> Any:
        """Return d mean / d eta."""

    @abstractmethod
    def bend(self, eta: Array, mean: Array) -> Any:
        """Return the mean's second derivative by eta, divided by its first."""


class Identity(Link):
    name = "identity"

    def mean(self, eta: Array) -> Array:
        return eta

    def eta(self, mean: Any) -> Any:
        return mean

    def slope(self, eta: Array, mean: Array) -> Array:
        return namespace(eta).ones_like(eta)

    def bend(self, eta: Array, mean: Array) -> float:
        return 0.0


class Log(Link):
    name, ratio_name = "log", Message("rate ratio")

    def mean(self, eta: Array) -> Array:
        return namespace(eta).exp(eta)

    def eta(self, mean: Any) -> Any:
        return np.log(mean)

    def slope(self, eta: Array, mean: Array) -> Array:
        return mean

    def bend(self, eta: Array, mean: Array) -> float:
        return 1.0


class Surprisal(NamedTuple):
    """Minus the logarithm of an outcome's probability, with its two derivatives by eta."""

    value: Array
    first: Array
    second: Array


class ProbabilityLink(Link):
    """A link for a probability. It keeps its digits long after 1 - p has rounded to zero."""

    @abstractmethod
    def event(self, eta: Array) -> Surprisal: ...

    def non_event(self, eta: Array) -> Surprisal:
        """For a symmetric link, this is the event at -eta."""
        value, first, second = self.event(-eta)
        return Surprisal(value, -first, second)


class Logit(ProbabilityLink):
    name, ratio_name = "logit", Message("odds ratio")

    def mean(self, eta: Array) -> Array:
        return sigmoid(eta)

    def eta(self, mean: Any) -> Any:
        return np.log(mean / (1 - mean))

    def slope(self, eta: Array, mean: Any = None) -> Array:
        """Return p (1 - p), from the smaller odds, which cannot overflow."""
        odds = namespace(eta).exp(-abs(eta))
        return odds / (1 + odds) ** 2

    def bend(self, eta: Array, mean: Array) -> Array:
        return 1 - 2 * mean

    def event(self, eta: Array) -> Surprisal:
        xp = namespace(eta)
        odds = xp.exp(-abs(eta))
        likelier = 1 / (1 + odds)
        rarer = odds * likelier
        value = xp.log1p(odds) - xp.minimum(eta, 0.0)
        return Surprisal(value, -xp.where(eta > 0, rarer, likelier), rarer * likelier)


class Probit(ProbabilityLink):
    name = "probit"

    def mean(self, eta: Array) -> Array:
        return special_function("ndtr", eta)

    def eta(self, mean: Any) -> Any:
        return special_function("ndtri", np.array(mean))[()]

    def slope(self, eta: Array, mean: Array) -> Array:
        return namespace(eta).exp(-eta * eta / 2) / math.sqrt(2 * math.pi)

    def bend(self, eta: Array, mean: Array) -> Array:
        return -eta

    def event(self, eta: Array) -> Surprisal:
        # The density over the probability (the inverse Mills ratio), without forming either.
        mills = math.sqrt(2 / math.pi) / special_function("erfcx", -eta / math.sqrt(2))
        second = (mills * (mills + eta)).clip(0.0, 1.0)
        return Surprisal(-special_function("log_ndtr", eta), -mills, second)


class ComplementaryLogLog(ProbabilityLink):
    """The chance of at least one event, where their number is Poisson with the rate exp(eta)."""

    name, ratio_name = "cloglog", Message("hazard ratio")

    def _rate(self, eta: Array) -> Array:
        return namespace(eta).exp(eta.clip(-700.0, 700.0))

    def mean(self, eta: Array) -> Array:
        return -namespace(eta).expm1(-self._rate(eta))

    def eta(self, mean: Any) -> Any:
        return np.log(-np.log1p(-mean))

    def slope(self, eta: Array, mean: Array) -> Array:
        return namespace(eta).exp(eta - self._rate(eta))

    def bend(self, eta: Array, mean: Array) -> Array:
        return 1 - self._rate(eta)

    def event(self, eta: Array) -> Surprisal:
        xp, rate = namespace(eta), self._rate(eta)
        none = xp.exp(-rate)
        some = -xp.expm1(-rate)
        pull = rate * none / some
        value = xp.where(rate < 1, -xp.log(some) - xp.minimum(eta + 700.0, 0.0), -xp.log1p(-none))
        return Surprisal(value, -pull, xp.maximum(pull * (rate + pull - 1), 0.0))

    def non_event(self, eta: Array) -> Surprisal:
        rate = self._rate(eta)
        return Surprisal(rate, rate, rate)


IDENTITY, LOG = Identity(), Log()
LOGIT, PROBIT, CLOGLOG = Logit(), Probit(), ComplementaryLogLog()
LINKS = {link.name: link for link in (IDENTITY, LOG, LOGIT, PROBIT, CLOGLOG)}
