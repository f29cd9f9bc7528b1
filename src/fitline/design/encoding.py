"""The frozen recipe that turns a table's rows into a matrix. It is saved with the model."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from fitline.design import assembly
from fitline.design.design import Design, Factor
from fitline.design.evaluation import column_of, finite_values
from fitline.design.fixed_effects import ConnectedSets, FixedEffect
from fitline.design.layout import Span, TermColumns, lay_out
from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Matrix
from fitline.reading.columns import Batch, Label
from fitline.reading.conventions import Conventions
from fitline.reading.labels import Lookup, is_missing, label_at, numbers
from fitline.text import listing

# Sixteen megabytes of encoded rows at a time.
PIECE_CELLS = 1 << 21
# Speed only. Codes need compiled loops, which pay from this many indicators, in all and in a row.
# Past the last width, the dense Gram that each block of them makes costs more than a sparse one.
FEWEST_CODED_CELLS, FEWEST_CODE_COLUMNS, WIDEST_CODED = 10_000_000, 12, 1200
MISSING_RULES = ("drop", "fill")
UNSEEN_RULES = ("error", "missing", "average")


@dataclass(frozen=True)
class Encoding:
    """A design with its levels and constants. The levels of its target are the classes.

    Its methods take rows that have a value in each of the `required` columns.
    """

    design: Design
    weights: str | None = None
    counts: str | None = None
    cluster: tuple[str, ...] = ()
    unseen: str = "error"  # what a level that was not in the training rows gives
    conventions: Conventions = field(default_factory=Conventions)
    missing: str = "drop"
    where: Factor | None = None  # the condition that chose the training rows, named by its text
    time: str | None = None  # the column that puts the rows in order, for their standard errors
    fixed_effects: tuple[FixedEffect, ...] = ()  # of the design's absorbed effects, once fitted
    connected_sets: tuple[ConnectedSets, ...] = ()

    @cached_property
    def spans(self) -> list[Span]:
        return lay_out(self.design)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the columns of X, which has none for the intercept."""
        return tuple(name for span in self.spans for name in span.names())

    @cached_property
    def term_columns(self) -> tuple[TermColumns, ...]:
        """Each term of the design, in order, with its columns in X."""
        widths = np.zeros(len(self.design.terms), dtype=np.intp)
        for span in self.spans:
            widths[span.term] += span.width
        return tuple(
            TermColumns(":".join(term), frozenset(term), np.arange(stop - width, stop))
            for term, width, stop in zip(self.design.terms, widths, np.cumsum(widths), strict=True)
        )

    @cached_property
    def indicators(self) -> Array:
        """The mask of the columns of X that are 0/1 codes of levels, booleans or gaps."""
        codes = [all(coding.factor.is_indicator for coding in span.codings) for span in self.spans]
        widths = np.array([span.width for span in self.spans], dtype=np.intp)
        return np.repeat(np.array(codes, dtype=bool), widths)

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.design.target.levels or None

    @property
    def kind_by_target(self) -> str:
        """The kind of model that is fitted when none is named."""
        return "logistic" if self.classes or self.design.trials else "linear"

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The columns in which a gap leaves a row without a prediction."""
        return self.design.absorbed_columns if self.missing == "fill" else self.design.inputs

    @cached_property
    def sparse(self) -> bool:
        """Whether so much of a row is zero that sparse products beat dense ones."""
        filled = sum(span.filled for span in self.spans)
        zeros = len(self.names) - filled
        return zeros > min(1000, max(100, 10 * filled))

    @cached_property
    def n_code_columns(self) -> int:
        """How many columns of X can stay codes, as those of factors that multiply no number."""
        return sum(span.width for span in self.spans if span.is_coded)

    def stays_coded(self, n_rows: int) -> bool:
        """Whether X is best kept as numbers beside codes, for this many rows in all."""
        many = self.n_code_columns * n_rows >= FEWEST_CODED_CELLS
        return (
            many and FEWEST_CODE_COLUMNS <= self.n_code_columns and len(self.names) <= WIDEST_CODED
        )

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
        design, where, fills = self.design, self.where, self.missing == "fill"
        averages, inputs = fills or self.unseen == "average", (*design.factors, *design.offsets)
        return (
            self.unseen in UNSEEN_RULES
            and self.missing in MISSING_RULES
            and design.well_formed
            and all(effect.well_formed for effect in self.fixed_effects)
            and all(sets.fits(self.fixed_effects) for sets in self.connected_sets)
            and (where is None or (where.well_formed and where.expression.is_condition))
            and all(bool(f.shares) == averages for f in inputs if f.categorical)
            and all(
                (reader.fill is not None) == fills or reader.operation == "missing"
                for factor in inputs
                if not factor.categorical
                for reader in factor.expression.readers()
            )
        )

    def pieces(self, n_rows: int) -> list[slice]:
        """Cut rows into runs whose encoded form stays small. There is at least one."""
        count = max(1, min(n_rows, -(-n_rows * self.row_cells // PIECE_CELLS)))
        return [slice(n_rows * k // count, n_rows * (k + 1) // count) for k in range(count)]

    def known(self, batch: Batch) -> Array:
        """Return the mask of the rows that have no new level, or may take the average for one."""
        mask = np.ones(batch.n_rows, dtype=bool)
        for factor in self.design.factors:
            if factor.categorical and self.unseen != "average":
                column = column_of(factor, batch)
                mask &= (self._lookups[factor.name].codes(column) >= 0) | is_missing(column)
        for effect in self.fixed_effects if self.unseen != "average" else ():
            mask &= effect.has_value(batch, if_new=False)
        return mask

    @property
    def skips_rows(self) -> bool:
        """Whether a row without gaps may still have no prediction."""
        lacking = self.unseen == "error" and any(effect.has_gaps for effect in self.fixed_effects)
        return lacking or self.unseen == "missing"

    def predictable(self, batch: Batch) -> Array:
        """Return the mask of the rows that are not skipped. A new level may still be an error."""
        if self.unseen != "error":
            return self.known(batch)
        masks = [effect.has_value(batch, if_new=True) for effect in self.fixed_effects]
        return np.logical_and.reduce([np.ones(batch.n_rows, bool), *masks])

    def target(self, batch: Batch) -> Array:
        """Return y as a block holds it. With trials, that is the events' share of them."""
        values = self.values(self.design.target, batch)
        if (trials := self.trials(batch)) is not None:
            values = np.rint(values) / trials
        return values if self.classes else values[:, None]

    def trials(self, batch: Batch) -> Array | None:
        factor = self.design.trials
        return None if factor is None else np.rint(self.values(factor, batch))

    def row_weights(self, batch: Batch) -> tuple[Array | None, Array | None]:
        """Return the product of the weights, counts and trials that there are, and the counts."""
        weights, counts = (
            n if n is None else numbers(batch, n) for n in (self.weights, self.counts)
        )
        factors = [values for values in (weights, counts, self.trials(batch)) if values is not None]
        return reduce(np.multiply, factors) if factors else None, counts

    def offset(self, batch: Batch) -> Array | None:
        """Return what is added to the linear predictor: the offsets and the fixed effects."""
        values = [self.values(factor, batch) for factor in self.design.offsets]
        values += [effect.of(batch, self.unseen == "average") for effect in self.fixed_effects]
        return np.sum(values, axis=0) if values else None

    def matrix(self, batch: Batch, out: Array | None = None, coded: bool = False) -> Matrix:
        """Return X. Its dense columns are written to `out`, if that is given."""
        factors = {factor.name: self.values(factor, batch) for factor in self.design.factors}
        values = assembly.Values(factors, batch.n_rows)
        if coded and not values.has_averages(self.spans):
            return assembly.coded(self.spans, values, out)
        if self.sparse:
            return assembly.sparse(self.spans, values)
        return assembly.dense(self.spans, values, out)

    def values(self, factor: Factor, batch: Batch) -> Array:
        """Return a factor's numbers, or its level's position in each row: -1 for the average."""
        if not factor.categorical:
            return finite_values(factor.expression, batch, factor.name)
        column = column_of(factor, batch)
        codes = self._lookups[factor.name].codes(column)
        if codes.min(initial=0) >= 0:
            return codes
        is_target, gaps = factor is self.design.target, is_missing(column)
        refused = (codes < 0) & ~gaps
        if refused.any() and (is_target or self.unseen != "average"):
            row = int(refused.argmax())
            way_out = "Correct the cell"
            if not is_target:
                way_out += (
                    ", or fit with unseen='missing' (--unseen missing) to skip such rows, or "
                    "unseen='average' to give them the mean effect"
                )
            raise InputError(
                f"Column {factor.expression.column or factor.name!r}, {batch.place(row)}: "
                f"{label_at(column, row)!r} was not in the training rows, which had "
                f"{listing(factor.levels)}. {way_out}."
            )
        return np.where(gaps, len(factor.levels), codes) if factor.missing_level else codes
