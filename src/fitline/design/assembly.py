"""From the values of the factors to X: dense, coded or sparse.

A factor's values are its numbers, or its level's position in each row. The position -1 is the
average level, whose columns are the shares that the levels had of the training rows.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fitline.design.layout import Coding, Span
from fitline.linalg.arrays import Array
from fitline.linalg.coded import Coded
from fitline.linalg.dense import Dense
from fitline.linalg.matrix import Matrix
from fitline.linalg.wrapping import as_matrix

# Speed only: up to this many columns, comparing with each level beats writing to each row's own.
FEW_LEVELS = 6


class Entry(NamedTuple):
    """What a row may put in a span. Each field has one value a row, or one for all rows."""

    position: Any
    value: Any


class Values(NamedTuple):
    """The factors' values by name. With `slopes` the matrix is the derivative of X.

    A factor that is not among the slopes is constant.
    """

    factors: Mapping[str, Array]
    n_rows: int
    slopes: Mapping[str, Array] | None = None

    def averages(self, coding: Coding) -> bool:
        """Whether some row has the factor's average level."""
        return bool(coding.factor.shares) and self.factors[coding.factor.name].min(initial=0) < 0

    def has_averages(self, spans: Sequence[Span]) -> bool:
        return any(self.averages(coding) for span in spans for coding in span.codings)


def dense(spans: Sequence[Span], values: Values, out: Array | None = None) -> Matrix:
    shape = values.n_rows, sum(span.width for span in spans)
    X = np.empty(shape, order="F") if out is None else out
    start = 0
    for span in spans:
        part, entries = X[:, start : start + span.width], entries_of(span, values, widened=False)
        start += span.width
        if len(entries) == 1 < span.width <= FEW_LEVELS:
            [(position, value)] = entries
            np.multiply(position == np.arange(span.width)[:, None], value, out=part.T)
            continue
        if len(entries) < span.width:
            part[:] = 0.0
        for position, value in entries:
            part[slice(None) if isinstance(position, int) else np.arange(len(X)), position] = value
    return Dense(X)


def coded(spans: Sequence[Span], values: Values, out: Array | None = None) -> Matrix:
    widths, is_coded = np.array([s.width for s in spans]), np.array([s.is_coded for s in spans])
    numbers = dense([span for span in spans if not span.is_coded], values, out)
    codes, p = np.empty((is_coded.sum(), values.n_rows), np.uint16), int(widths.sum())
    for own, at in zip(codes, np.flatnonzero(is_coded).tolist(), strict=True):
        [(position, value)] = entries_of(spans[at], values, widened=False)
        own[:] = np.where(value, position + int(widths[:at].sum()), p)
    return Coded(numbers.data, np.flatnonzero(~is_coded.repeat(widths)), codes, p)


def sparse(spans: Sequence[Span], values: Values) -> Matrix:
    from scipy.sparse import csr_array

    widened = values.has_averages(spans)
    shape = values.n_rows, sum(span.filled for span in spans)
    data, indices = np.empty(shape), np.empty(shape, dtype=np.int32)
    start = slot = 0
    for span in spans:
        for position, value in entries_of(span, values, widened):
            data[:, slot], indices[:, slot] = value, start + position
            slot += 1
        start += int(np.prod([_width(c, widened) for c in span.codings])) if widened else span.width
    starts = shape[1] * np.arange(values.n_rows + 1, dtype=np.int32)
    X = csr_array((data.ravel(), indices.ravel(), starts), shape=(values.n_rows, start))
    X.eliminate_zeros()
    X.sort_indices()
    if widened:
        from fitline.design.averaged import Averaged

        return Averaged.from_widened(X, spans)
    return as_matrix(X)


def _width(coding: Coding, widened: bool) -> int:
    """A widened factor has one more column, its last, for the average level."""
    return coding.width + (widened and coding.factor.categorical)


def entries_of(span: Span, values: Values, widened: bool) -> list[Entry]:
    """Return what the rows put in a span of X, or of its derivative."""
    own = [_own_entries(coding, values, widened) for coding in span.codings]
    widths = [_width(coding, widened) for coding in span.codings]
    if values.slopes is None:
        return _products(own, widths)
    # The product rule. Every summand has its entries in the same positions.
    total = [Entry(position, 0.0) for position, _ in _products(own, widths)]
    for k, coding in enumerate(span.codings):
        if (slope := values.slopes.get(coding.factor.name)) is not None:
            moved = [*own[:k], _numeric_entries(coding, slope, whole=0.0), *own[k + 1 :]]
            pairs = zip(total, _products(moved, widths), strict=True)
            total = [Entry(old.position, old.value + new.value) for old, new in pairs]
    return total


def _products(factors: list[list[Entry]], widths: list[int]) -> list[Entry]:
    """Return every product of one entry from each factor, the first running fastest."""
    entries, stride = factors[0], widths[0]
    for own, width in zip(factors[1:], widths[1:], strict=True):
        entries = [
            Entry(start + stride * step, earlier * value)
            for step, value in own
            for start, earlier in entries
        ]
        stride *= width
    return entries


def _own_entries(coding: Coding, values: Values, widened: bool) -> list[Entry]:
    own, omitted = values.factors[coding.factor.name], coding.omitted
    if not coding.factor.categorical:
        return _numeric_entries(coding, own, whole=1.0)
    if not widened and values.averages(coding):
        shares = [(level, s) for level, s in enumerate(coding.factor.shares) if level != omitted]
        return [Entry(k, np.where(own < 0, s, own == level)) for k, (level, s) in enumerate(shares)]
    # Rows of the omitted level write a zero, to a column that is zero for them anyway.
    position = own if omitted is None else own - (own >= max(1, omitted))
    value = 1.0 if omitted is None else own != omitted
    if widened:
        return [Entry(np.where(own < 0, coding.width, position), value)]
    return [Entry(position if coding.width > 1 else 0, value)]


def _numeric_entries(coding: Coding, own: Array, whole: float) -> list[Entry]:
    """`whole` is what a boolean's two columns add up to: 1, or 0 for their slopes."""
    if coding.factor.boolean and coding.omitted is None:
        return [Entry(0, whole - own), Entry(1, own)]
    return [Entry(0, own)] if own.ndim == 1 else list(map(Entry, range(len(own)), own))
