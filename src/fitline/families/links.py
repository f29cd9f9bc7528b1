"""A link joins the mean of the target to the linear predictor: mean = link.mean(eta)."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fitline import graph
from fitline.functions import sigmoid
from fitline.graph import Node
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
    def mean_node(self, eta: Node) -> Node:
        """Return `mean`, as a calculation that can be exported."""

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

    def mean_node(self, eta: Node) -> Node:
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

    def mean_node(self, eta: Node) -> Node:
        return graph.exp(eta)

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

    @abstractmethod
    def probability_nodes(self, eta: Node) -> tuple[Node, Node]:
        """Return the probabilities of no event and of an event."""

    def mean_node(self, eta: Node) -> Node:
        return self.probability_nodes(eta)[1]


class Logit(ProbabilityLink):
    name, ratio_name = "logit", Message("odds ratio")

    def mean(self, eta: Array) -> Array:
        return sigmoid(eta)

    def probability_nodes(self, eta: Node) -> tuple[Node, Node]:
        return graph.sigmoids(eta)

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


@cache
def _normal_tail_polynomial() -> list[float]:
    """Return the P for which Φ(-z) = t exp(-z² / 2) P(2 t - 1), with t = 4 / (4 + z) and z ≥ 0.

    Few databases have Φ. This P interpolates it at Chebyshev's points, to 1e-13 of its value.
    """

    def exact(u: Array) -> Array:
        t = (u + 1) / 2
        return special_function("erfcx", (4 / t - 4) / math.sqrt(2)) / (2 * t)

    chebyshev: Any = np.polynomial.chebyshev
    return chebyshev.cheb2poly(chebyshev.chebinterpolate(exact, 22)).tolist()


class Probit(ProbabilityLink):
    name = "probit"

    def mean(self, eta: Array) -> Array:
        return special_function("ndtr", eta)

    def probability_nodes(self, eta: Node) -> tuple[Node, Node]:
        z = graph.cases((abs(eta) > 40, 40), otherwise=abs(eta))  # the tail is 0 from there on
        t = 4 / (4 + z)
        tail = t * graph.exp(-0.5 * z * z) * graph.polynomial(2 * t - 1, _normal_tail_polynomial())
        return (
            graph.cases((eta > 0, tail), otherwise=1 - tail),
            graph.cases((eta < 0, tail), otherwise=1 - tail),
        )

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

    def probability_nodes(self, eta: Node) -> tuple[Node, Node]:
        rate = graph.exp(graph.cases((eta > 700, 700), otherwise=eta))
        none = graph.exp(-rate)
        # For a small rate, 1 - exp(-rate) loses its digits, and its series keeps them.
        series = graph.polynomial(rate, [0, 1, -1 / 2, 1 / 6, -1 / 24])
        return none, graph.cases((rate < 1e-3, series), otherwise=1 - none)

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
