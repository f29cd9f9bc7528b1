"""Partial results that merge with `+`, from which every metric is read.

Rows run along the last axis. Blocks may live on a GPU; a tally holds only host values.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.linalg.arrays import EPS, Array, namespace, to_host
from fitline.metrics.ranking import Ranking


def ratio(top: Any, bottom: Any, fill: float = math.nan) -> Array:
    """Return top / bottom, and `fill` where the bottom is zero."""
    quotient = np.full(np.broadcast(top, bottom).shape, fill, dtype=float)
    return np.divide(top, bottom, out=quotient, where=np.not_equal(bottom, 0))


def _sum(values: Array, weights: Array | None) -> Any:
    return to_host(values.sum(axis=-1) if weights is None else values @ weights)


@dataclass(frozen=True)
class Total:
    """A weighted sum over rows, with the sum of their weights."""

    sum: Any
    weight: float

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> Total:
        weight = values.shape[-1] if weights is None else weights.sum()
        return cls(_sum(values, weights), float(weight))

    def __add__(self, other: Total) -> Total:
        return Total(self.sum + other.sum, self.weight + other.weight)

    @property
    def mean(self) -> Any:
        return self.sum / self.weight if self.weight else self.sum * math.nan


@dataclass(frozen=True)
class Spread:
    """The weighted mean, and the sum of squared distances from it."""

    weight: float = 0.0
    mean: Any = 0.0
    squares: Any = 0.0

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> Spread:
        if values.shape[-1] == 0:
            return cls()
        # Measured from one of its own values, a constant has no spread at all, not just rounding.
        origin = values[..., 0 if weights is None else int(weights.argmax())]
        distances = values - origin[..., None]
        total = Total.of(distances, weights)
        if total.weight == 0:
            return cls()
        distances -= namespace(values).asarray(total.mean)[..., None]
        return cls(total.weight, to_host(origin) + total.mean, _sum(distances**2, weights))

    def __add__(self, other: Spread) -> Spread:
        if self.weight == 0 or other.weight == 0:
            return self if other.weight == 0 else other
        weight = self.weight + other.weight
        mean = self.mean + (other.mean - self.mean) * (other.weight / weight)
        return Spread(weight, mean, self.squares_about(mean) + other.squares_about(mean))

    def squares_about(self, centre: Any) -> Any:
        return self.squares + self.weight * (self.mean - centre) ** 2


def squared_errors(y: Array, predicted: Array, weights: Array | None) -> Total:
    errors = y - predicted
    errors *= errors
    return Total.of(errors, weights)


def absolute_errors(y: Array, predicted: Array, weights: Array | None) -> Total:
    return Total.of(abs(y - predicted), weights)


def explained_share(sse: Any, sst: Any) -> Array:
    """Return R² = 1 - SSE / SST, or NaN for a constant target."""
    return 1 - ratio(sse, sst)


def cross_entropy(
    codes: Array, probabilities: Array, weights: Array | None, floor: float = EPS
) -> Total:
    """Sum -log(the probability of the true class), which is kept `floor` away from 0 and 1."""
    xp = namespace(probabilities)
    of_truth = probabilities[codes, xp.arange(len(codes))]
    return Total.of(-xp.log(of_truth.clip(floor, 1 - floor)), weights)


def count_pairs(
    rows: Array, columns: Array, weights: Array | None, shape: tuple[int, int]
) -> Array:
    """Return the weight of each pair of codes, as a table of this shape."""
    if len(rows) == 0:
        return np.zeros(shape, dtype=int if weights is None else float)
    cells = rows.astype(np.intp, copy=False) * shape[1] + columns
    counts = namespace(rows).bincount(cells, weights, shape[0] * shape[1])
    return to_host(counts).reshape(shape)


@dataclass(frozen=True)
class Outcomes:
    """For each class, the weight of the rows rightly given it, of all given it, and of its own."""

    hits: Array
    predicted: Array
    actual: Array

    @classmethod
    def of(cls, confusion: Array) -> Outcomes:
        return cls(confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1))

    def take(self, index: Any) -> Outcomes:
        return Outcomes(self.hits[index], self.predicted[index], self.actual[index])

    def pooled(self) -> Outcomes:
        return Outcomes(self.hits.sum(), self.predicted.sum(), self.actual.sum())

    def rate(self, name: str, fill: float = math.nan) -> Array:
        """Return each class's precision, recall or f1, and `fill` where that is 0 / 0."""
        among = {
            "precision": self.predicted,
            "recall": self.actual,
            "f1": (self.predicted + self.actual) / 2,
        }
        return ratio(self.hits, among[name], fill)


RATES = ("precision", "recall", "f1")


@dataclass(frozen=True)
class RegressionTally:
    """The metrics of a linear fit on some rows."""

    squared: Total
    absolute: Total
    spread: Spread  # of the target

    @classmethod
    def of(cls, y: Array, predicted: Array, weights: Array | None) -> RegressionTally:
        """Tally one block. Every array is float64, of shape (n,)."""
        return cls(
            squared_errors(y, predicted, weights),
            absolute_errors(y, predicted, weights),
            Spread.of(y, weights),
        )

    def __add__(self, other: RegressionTally) -> RegressionTally:
        return RegressionTally(
            self.squared + other.squared, self.absolute + other.absolute, self.spread + other.spread
        )

    def metrics(self) -> dict[str, Any]:
        mse = float(self.squared.mean)
        return {
            "mse": mse,
            "rmse": math.sqrt(mse),
            "mae": float(self.absolute.mean),
            "r2": float(explained_share(self.squared.sum, self.spread.squares)),
        }


@dataclass(frozen=True)
class ClassificationTally:
    """The metrics of a logistic fit on some rows."""

    confusion: Array  # rows are true classes
    loss: Total
    ranking: Ranking | None  # of two classes only

    @classmethod
    def of(
        cls,
        codes: Array,
        probabilities: Array,
        predicted: Array,
        weights: Array | None,
        exact_auc: bool,
    ) -> ClassificationTally:
        """Tally one block: true and predicted codes (n,), and probabilities (classes, n).

        With `exact_auc` the tally keeps a score for each row; without, its size is bounded.
        """
        n_classes, ranking = len(probabilities), None
        if n_classes == 2 and exact_auc:
            ranking = Ranking.of(codes == 1, probabilities[1], weights)
        elif n_classes == 2:
            # Odds keep their relative precision at both ends, whichever class is the rare one.
            with np.errstate(divide="ignore", over="ignore"):
                odds = probabilities[1] / probabilities[0]
            ranking = Ranking.of(codes == 1, odds, weights, exact=False)
        confusion = count_pairs(codes, predicted, weights, (n_classes, n_classes))
        return cls(confusion, cross_entropy(codes, probabilities, weights), ranking)

    def __add__(self, other: ClassificationTally) -> ClassificationTally:
        ranking = self.ranking + other.ranking if self.ranking and other.ranking else None
        return ClassificationTally(
            self.confusion + other.confusion, self.loss + other.loss, ranking
        )

    def metrics(self) -> dict[str, Any]:
        outcomes = Outcomes.of(self.confusion)
        whole = np.array_equal(self.confusion, self.confusion.round())
        countable = whole and self.confusion.max() < 2**53
        return {
            "accuracy": float(outcomes.pooled().rate("recall")),
            **{name: _headline_rate(outcomes, name) for name in RATES},
            "log_loss": float(self.loss.mean),
            "confusion": self.confusion.astype(int if countable else float).tolist(),
            **({"roc_auc": self.ranking.area()} if self.ranking else {}),
        }


def _headline_rate(outcomes: Outcomes, name: str) -> float:
    """Return the second class's rate, or of more classes the mean over those that occur."""
    if len(outcomes.hits) == 2:
        return float(outcomes.rate(name)[1])
    # A class that is never predicted counts as 0: leaving it out would reward ignoring it.
    rates = outcomes.take(outcomes.predicted + outcomes.actual > 0).rate(name, fill=0.0)
    return float(Total.of(rates, None).mean)
