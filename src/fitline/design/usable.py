"""Which rows can take part: those without gaps, and with some weight."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.design.design import Factor
from fitline.design.evaluation import finite_values, raw_values
from fitline.errors import InputError
from fitline.language import Message, commas, remark
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.labels import is_missing, numbers

# Leaving out this share of the rows can bias a fit enough that its reader must be warned.
MANY_INCOMPLETE = 0.1
_WEIGHTLESS, _UNTRIED = Message("a weight of zero"), Message("having no trials")

# Events that were computed, as in cbind(share * n, ...), are whole only up to rounding.
_ROUNDING = 1e-9


class Trials(NamedTuple):
    events: Factor
    trials: Factor


@dataclass(frozen=True)
class Usable:
    """Chooses the rows that have a value in each of the `columns`, and a weight above zero."""

    columns: Sequence[str]
    weights: str | None
    counts: str | None
    trials: Trials | None = None

    def select(self, chunks: Chunks) -> tuple[Chunks, int, list[Message]]:
        """Return the rows, the number left out for a missing value, and notes on the rest."""
        total, incomplete, weightless, untried, gaps = chunks.fold(self._count)
        if total == 0:
            raise InputError("The table has no rows, or none with a count above zero.")
        if incomplete == total:
            raise InputError(
                f"No rows are left: all {total:,} lack a value ({by_column(gaps)}). Fill the gaps "
                "(missing='fill' does so in the terms), or leave the emptiest columns out (drop= "
                "or --drop)."
            )
        if incomplete + weightless == total:
            raise InputError(
                f"Column {self.weights!r}: every weight is zero, so no rows are left. "
                "Give some rows a weight above zero."
            )
        if incomplete + weightless + untried == total:
            raise InputError("Every row has 0 trials, so no rows are left. Check the trials.")
        reasons = (
            (incomplete, incomplete and Message("missing values: {gaps}", gaps=by_column(gaps))),
            (weightless, _WEIGHTLESS),
            (untried, _UNTRIED),
        )
        notes = [
            Message("Left out {n:,} of {total:,} rows for {why}.", n=n, total=total, why=why)
            for n, why in reasons
            if n
        ]
        if incomplete >= MANY_INCOMPLETE * total:
            caveat = Message(
                "{share:.0%} of the rows ({n:,} of {total:,}) lack a value and were left out. If they "
                "differ from the rest, the findings may not hold for them.",
                share=incomplete / total,
                n=incomplete,
                total=total,
            )
            notes[0] = remark(notes[0], caveat=caveat)
        if notes or self.counts is not None:
            chunks = chunks.where(self.mask)
        return chunks, incomplete, notes

    def mask(self, chunk: Chunk) -> Array:
        mask = chunk.complete(self.columns)
        for name in (self.weights, self.counts):
            if name is not None:
                mask &= numbers(chunk, name) > 0
        if self.trials is not None:
            mask &= raw_values(self.trials.trials.expression, chunk) > 0.5
        return mask

    def _count(self, chunk: Chunk) -> tuple[int, int, int, int, Counter[str]]:
        """Count the rows, the incomplete, the weightless, those of no trials, and the gaps."""
        repeats = None
        if self.counts is not None:
            repeats = np.nan_to_num(_checked(chunk, self.counts, "count"), nan=1.0)

        def count(mask: Array) -> int:
            return int(np.count_nonzero(mask) if repeats is None else repeats[mask].sum())

        total = chunk.n_rows if repeats is None else int(repeats.sum())
        kept, weightless, untried = chunk.complete(self.columns), 0, 0
        incomplete = total - count(kept)
        if self.weights is not None:
            kept &= _checked(chunk, self.weights, "weight") > 0
            weightless = total - incomplete - count(kept)
        if self.trials is not None:
            kept[kept] = _checked_trials(chunk.take(kept), self.trials) > 0
            untried = total - incomplete - weightless - count(kept)
        names = chunk.gaps.intersection(self.columns)
        gaps = Counter({name: count(is_missing(chunk.columns[name])) for name in names})
        return total, incomplete, weightless, untried, gaps


def by_column(gaps: Counter[str]) -> str:
    """Return the columns that have most gaps, each with its number of rows."""
    ranked = sorted((-n, name) for name, n in gaps.items() if n)
    shown = commas(Message("{name!r} in {n:,}", name=name, n=-n) for n, name in ranked[:8])
    if len(ranked) <= 8:
        return shown
    return Message("{shown} and {n:,} more columns", shown=shown, n=len(ranked) - 8)


def _checked(chunk: Chunk, name: str, what: str) -> Array:
    """Return a column of weights or of counts."""
    values = numbers(chunk, name)
    if (wrong := values < 0).any():
        row = int(wrong.argmax())
        raise InputError(
            f"Column {name!r}, {chunk.place(row)}: the {what} {values[row]:g} is negative. "
            f"It must be zero or more; give a row the {what} 0 to leave it out."
        )
    if what == "count" and (wrong := (values > np.floor(values)) | (values > 2**53)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"Column {name!r}, {chunk.place(row)}: {values[row]:g} is not a whole number of "
            "rows. Counts repeat rows; use weights for other values."
        )
    return values


def _checked_trials(rows: Chunk, factors: Trials) -> Array:
    """Return the trials of rows without gaps."""
    events, trials = (
        _whole(rows, f, what) for f, what in zip(factors, Trials._fields, strict=True)
    )
    if (wrong := events > trials).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{factors.events.name!r}, {rows.place(row)}: {events[row]:.15g} events are more than "
            f"the {trials[row]:.15g} trials that {factors.trials.name!r} gives. Correct the row."
        )
    return trials


def _whole(rows: Chunk, factor: Factor, what: str) -> Array:
    values = finite_values(factor.expression, rows, factor.name)
    whole = np.rint(values)
    is_fraction = np.abs(values - whole) > _ROUNDING * np.maximum(1, whole)
    if (wrong := is_fraction | (whole < 0) | (whole > 2**53)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{factor.name!r}, {rows.place(row)}: {values[row]:.15g} cannot be a number of {what}, "
            "which is whole and zero or more. Correct the row, and give counts, not proportions."
        )
    return whole
