"""A fitted model beside some rows: what findings and pictures are made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from fitline.design.encoding import Encoding
from fitline.fitting.fitted import Fitted
from fitline.inference.summary import Summary
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk
from fitline.reading.columns import Label


class Interval(NamedTuple):
    """An estimate with its confidence limits, or arrays of them. What is unknown is NaN."""

    value: Array
    low: Array
    high: Array

    @property
    def excludes_zero(self) -> Array:
        return (self.low > 0) | (self.high < 0)

    def at(self, index: Any) -> "Interval":
        return Interval(*(part[index] for part in self))


class MeanPredictions(Protocol):
    """The computation behind `Model.means` and `Model.effects`, in two steps."""

    def under(self, settings: Sequence[Mapping[str, Label]]) -> Array:
        """Return each mean and then its gradient, of shape (settings, outcomes, 1 + parameters)."""

    def intervals(self, estimates: Array, columns: Sequence[str]) -> Interval:
        """Give limits to rows that are combinations of those, in which these columns were set."""


class RowSample(NamedTuple):
    chunk: Chunk
    drawn_from: int  # the number of rows in all
    origin: str  # "fitted", "held-out", or "given" for a table that came with the question

    @property
    def is_whole(self) -> bool:
        return self.chunk.n_rows == self.drawn_from


class OwnUnits(NamedTuple):
    """For a fit of log(y): the name of y, a fit that predicts it, and the inverse of the logarithm."""

    name: str
    fitted: Fitted
    unlog: Callable[[Array], Array]


@dataclass(frozen=True)
class ModelRows:
    """Findings average over `sample`. The checks of the fit show `checked`, which may be held out."""

    encoding: Encoding
    fitted: Fitted
    summary: Summary
    sample: RowSample
    checked: RowSample
    own_units: OwnUnits | None
    means: MeanPredictions  # in the own units, if there are any

    @cached_property
    def weights(self) -> Array:
        weights = self.encoding.row_weights(self.sample.chunk)[0]
        return np.ones(self.sample.chunk.n_rows) if weights is None else weights

    @cached_property
    def counts(self) -> Array:
        """How many observations each row of the sample stands for."""
        counts = self.encoding.row_weights(self.sample.chunk)[1]
        return np.ones(self.sample.chunk.n_rows) if counts is None else counts

    @cached_property
    def eta(self) -> Array:
        return self.scores(self.sample.chunk)

    def scores(self, chunk: Chunk) -> Array:
        encoding = self.encoding
        pieces = map(chunk.take, encoding.pieces(chunk.n_rows))
        parts = [
            self.fitted.scores(encoding.matrix(rows), encoding.offset(rows)) for rows in pieces
        ]
        return np.concatenate(parts, axis=1)
