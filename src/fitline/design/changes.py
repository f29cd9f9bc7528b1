"""How X and the offset respond when some columns of a table are set, or moved a little.

Only the terms that use those columns are made again, so a change costs far less than X does.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fitline.design.assembly import Entry, Values, entries_of
from fitline.design.derivatives import slopes
from fitline.design.design import Factor
from fitline.design.encoding import Encoding
from fitline.linalg.arrays import Array
from fitline.reading.columns import Batch, Column, Label, Labels, Numbers


class ChangedColumns(NamedTuple):
    """Some columns of X, and a part of the offset. A value may be one number for all rows."""

    entries: list[Entry]  # with their positions in X
    offset: Any = 0.0

    def scores(self, coef: Array) -> Any:
        """Return what it adds to the linear predictor, in a shape that broadcasts to (K, n)."""
        products = (coef[:, np.atleast_1d(position)] * value for position, value in self.entries)
        return sum(products, self.offset)

    def sums(self, weights: Array, n_columns: int) -> Array:
        """Return weights @ X, of shape (m, p), as if all other columns were zero."""
        sums = np.zeros((len(weights), n_columns))
        for position, value in self.entries:
            if np.ndim(position):
                sums += [np.bincount(position, row * value, n_columns) for row in weights]
            else:
                sums[:, position] += weights @ np.broadcast_to(value, weights.shape[1])
        return sums


@dataclass(frozen=True)
class Reach:
    """The spans of X and the offsets that depend on some of a design's factors."""

    encoding: Encoding
    factors: frozenset[str]

    @classmethod
    def of_columns(cls, encoding: Encoding, columns: Collection[str]) -> "Reach":
        factors = (*encoding.design.factors, *encoding.design.offsets)
        using = (f.name for f in factors if any(name in columns for name in f.expression.columns))
        return cls(encoding, frozenset(using))

    @property
    def _is_reached(self) -> list[bool]:
        spans = self.encoding.spans
        return [any(c.factor.name in self.factors for c in span.codings) for span in spans]

    @property
    def _offsets(self) -> list[Factor]:
        return [factor for factor in self.encoding.design.offsets if factor.name in self.factors]

    @property
    def columns(self) -> Array:
        """The mask of the columns of X."""
        widths = np.array([span.width for span in self.encoding.spans], np.intp)
        return np.repeat(np.array(self._is_reached, bool), widths)

    @property
    def inputs(self) -> set[str]:
        """The table's columns that its spans and offsets read."""
        factors = self._factors_in_spans() + self._offsets
        return {name for factor in factors for name in factor.expression.columns}

    def _factors_in_spans(self) -> list[Factor]:
        spans = zip(self.encoding.spans, self._is_reached, strict=True)
        factors = {c.factor.name: c.factor for span, used in spans if used for c in span.codings}
        return list(factors.values())

    def at(self, batch: Batch, fixed: Mapping[str, float] | None = None) -> ChangedColumns:
        """Return this part of some rows. The `fixed` factors have one value in all of them."""
        offsets = (self.encoding.values(factor, batch) for factor in self._offsets)
        return ChangedColumns(self._entries(batch, fixed or {}, None), sum(offsets, 0.0))

    def derivative(self, batch: Batch, column: str) -> ChangedColumns:
        """Return its derivative by a column. Levels and conditions are flat."""

        def moving(factors: list[Factor]) -> dict[str, Array]:
            numeric = (factor for factor in factors if not factor.categorical)
            found = {f.name: slopes(f.expression, batch, column, f.name) for f in numeric}
            return {name: slope for name, slope in found.items() if slope is not None}

        entries = self._entries(batch, {}, moving(self._factors_in_spans()))
        return ChangedColumns(entries, sum(moving(self._offsets).values(), 0.0))

    def _entries(
        self, batch: Batch, fixed: Mapping[str, float], slopes: dict[str, Array] | None
    ) -> list[Entry]:
        found = {f.name: self.encoding.values(f, batch) for f in self._factors_in_spans()}
        found |= {name: np.full(batch.n_rows, value) for name, value in fixed.items()}
        values, entries, start = Values(found, batch.n_rows, slopes), [], 0
        for span, is_reached in zip(self.encoding.spans, self._is_reached, strict=True):
            if is_reached:
                own = entries_of(span, values, widened=False)
                entries += [Entry(start + _single(position), value) for position, value in own]
            start += span.width
        return entries


def _single(positions: Any) -> Any:
    """Return one position, if all rows have the same."""
    if np.ndim(positions) and positions.min() == positions.max():
        return int(positions[0])
    return positions


def with_values(batch: Batch, values: Mapping[str, Label], used: Collection[str]) -> Batch:
    """Return the `used` columns, of which some have one level or number in every row."""
    columns: dict[str, Column] = {name: batch.columns[name] for name in used}
    for name, value in values.items():
        old = batch.columns[name]
        if isinstance(old, Numbers) and not isinstance(value, str):
            columns[name] = replace(old, values=np.full(batch.n_rows, float(value)))
        else:
            columns[name] = Labels(np.zeros(batch.n_rows, dtype=np.int32), (value,))
    return Batch(columns, batch.n_rows, batch.place)
