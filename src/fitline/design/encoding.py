"""The frozen recipe that turns a table's rows into a matrix. It is saved with the model."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fitline.design.design import Design, Factor
from fitline.design.expressions import finite_values
from fitline.design.layout import Span, lay_out, reference_position
from fitline.design.limits import MAX_ORDER
from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Dense, Matrix, as_matrix
from fitline.reading.columns import Batch, Column, Label, Numbers
from fitline.reading.conventions import Conventions
from fitline.reading.labels import Lookup, label_at
from fitline.text import listing

# Sixteen megabytes of encoded rows at a time.
PIECE_CELLS = 1 << 21


@dataclass(frozen=True)
class Encoding:
    """A design with its levels and constants. The levels of its target are the classes.

    Its methods take rows that have no missing value.
    """

    design: Design
    weights: str | None = None
    counts: str | None = None
    cluster: str | None = None
    unseen: str = "error"  # or "missing": what a level that was not in the training rows gives
    conventions: Conventions = field(default_factory=Conventions)

    @cached_property
    def spans(self) -> list[Span]:
        return lay_out(self.design)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the columns of X, which has none for the intercept."""
        return tuple(name for span in self.spans for name in span.names())

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.design.target.levels or None

    @cached_property
    def sparse(self) -> bool:
        """Whether so much of a row is zero that sparse products beat dense ones."""
        filled = sum(span.filled for span in self.spans)
        zeros = len(self.names) - filled
        return zeros > min(1000, max(100, 10 * filled))

    @property
    def row_cells(self) -> int:
        """What one encoded row costs, in float64 values."""
        return 2 * sum(span.filled for span in self.spans) if self.sparse else len(self.names)

    @cached_property
    def _lookups(self) -> dict[str, Lookup]:
        factors = (self.design.target, *self.design.factors)
        return {factor.name: Lookup(factor.levels) for factor in factors if factor.categorical}

    @property
    def well_formed(self) -> bool:
        """Whether this can encode rows: a check for what comes out of a model file."""
        design = self.design
        names = {factor.name for factor in design.factors}
        return (
            self.unseen in ("error", "missing")
            and all(
                f.expression.well_formed
                and f.expression.columns
                and f.categorical == bool(f.levels)
                and len(set(f.levels)) == len(f.levels)
                and reference_position(f) >= 0
                for f in (design.target, *design.factors, *design.offsets)
            )
            and not any(f.expression.is_basis for f in (design.target, *design.offsets))
            and all(f.expression.is_column for f in design.factors if f.categorical)
            and len(names) == len(design.factors)
            and all(0 < len(set(term)) == len(term) <= MAX_ORDER for term in design.terms)
            and names == {name for term in design.terms for name in term}
        )

    def pieces(self, n_rows: int) -> list[slice]:
        """Cut rows into runs whose encoded form stays small. There is at least one."""
        count = max(1, min(n_rows, -(-n_rows * self.row_cells // PIECE_CELLS)))
        return [slice(n_rows * k // count, n_rows * (k + 1) // count) for k in range(count)]

    def known(self, batch: Batch, target: bool = False) -> Array:
        """Return the mask of the rows whose levels, and class if asked, were seen in training."""
        mask = np.ones(batch.n_rows, dtype=bool)
        for factor in (*self.design.factors, *([self.design.target] if target else [])):
            if factor.categorical:
                mask &= self._lookups[factor.name].codes(cells(factor, batch)) >= 0
        return mask

    def target(self, batch: Batch) -> Array:
        """Return y as a block holds it."""
        values = self._values(self.design.target, batch)
        return values if self.classes else values[:, None]

    def offset(self, batch: Batch) -> Array | None:
        values = [self._values(factor, batch) for factor in self.design.offsets]
        return np.sum(values, axis=0) if values else None

    def matrix(self, batch: Batch, out: Array | None = None) -> Matrix:
        """Return X. A dense one is written to `out`, if that is given."""
        values = {factor.name: self._values(factor, batch) for factor in self.design.factors}
        if self.sparse:
            return self._sparse(values, batch.n_rows)
        X = np.empty((batch.n_rows, len(self.names)), order="F") if out is None else out
        start = 0
        for span in self.spans:
            part = X[:, start : start + span.width]
            if span.filled < span.width:
                part[:] = 0.0
            for position, value in _entries(span, values):
                part[np.arange(len(X)) if np.ndim(position) else slice(None), position] = value
            start += span.width
        return Dense(X)

    def _sparse(self, values: dict[str, Array], n_rows: int) -> Matrix:
        from scipy.sparse import csr_array

        filled = sum(span.filled for span in self.spans)
        data, indices = np.empty((n_rows, filled)), np.empty((n_rows, filled), dtype=np.int32)
        start = slot = 0
        for span in self.spans:
            for position, value in _entries(span, values):
                data[:, slot], indices[:, slot] = value, start + position
                slot += 1
            start += span.width
        starts = filled * np.arange(n_rows + 1, dtype=np.int32)
        X = csr_array((data.ravel(), indices.ravel(), starts), shape=(n_rows, start))
        X.eliminate_zeros()
        X.sort_indices()
        return as_matrix(X)

    def _values(self, factor: Factor, batch: Batch) -> Array:
        """Return a factor's numbers, or its level's position in each row."""
        if not factor.categorical:
            return finite_values(factor.expression, batch, factor.name)
        column = cells(factor, batch)
        codes = self._lookups[factor.name].codes(column)
        if codes.min(initial=0) < 0:
            row = int(codes.argmin())
            way_out = "Correct the cell"
            if factor is not self.design.target:
                way_out += ", or fit with unseen='missing' (--unseen missing) to skip such rows"
            raise InputError(
                f"Column {factor.expression.column or factor.name!r}, {batch.place(row)}: "
                f"{label_at(column, row)!r} was not in the training rows, which had "
                f"{listing(factor.levels)}. {way_out}."
            )
        return codes


def cells(factor: Factor, batch: Batch) -> Column:
    """Return the column that a factor reads or computes."""
    if factor.expression.is_column:
        return batch.columns[factor.expression.column]
    return Numbers(finite_values(factor.expression, batch, factor.name))


def _entries(span: Span, values: dict[str, Array]) -> list[tuple[Any, Any]]:
    """Return the position within the span, and the value, of each entry that a row may fill.

    Either is an array with one entry per row, or a number that holds for all rows.
    """
    entries: list[tuple[Any, Any]] = [(0, None)]
    stride = 1
    for coding in span.codings:
        own = values[coding.factor.name]
        if not coding.factor.categorical:
            options: list[tuple[Any, Any]] = list(enumerate(np.atleast_2d(own)))
        elif coding.omitted is None:
            options = [(own, 1.0)]
        else:
            # Rows of the omitted level write a zero, to a column that is zero for them anyway.
            position = own - (own >= max(1, coding.omitted))
            options = [(position if coding.width > 1 else 0, own != coding.omitted)]
        entries = [
            (start + stride * step, value if earlier is None else earlier * value)
            for step, value in options
            for start, earlier in entries
        ]
        stride *= coding.width
    return entries
