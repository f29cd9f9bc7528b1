"""Which rows take part: those without gaps and with some weight, less any that are held out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np

from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks, Task
from fitline.reading.labels import is_missing, numbers

# The rows of a class are shuffled in runs of this many. A run depends only on the seed and its
# position, so the split is the same however the table was cut into chunks.
_RUN = 4096


@dataclass(frozen=True)
class Usable:
    """Chooses the rows that have a value in each of the `columns`, and a weight above zero."""

    columns: Sequence[str]
    weights: str | None
    counts: str | None

    def select(self, chunks: Chunks) -> tuple[Chunks, int, list[str]]:
        """Return the rows, the number left out for a missing value, and notes on the rest."""
        total, incomplete, weightless, gaps = chunks.fold(self._count)
        if total == 0:
            raise InputError("The table has no rows, or none with a count above zero.")
        ranked = sorted(gaps.items(), key=lambda item: (-item[1], item[0]))
        reasons = ", ".join(f"{name!r} in {n:,}" for name, n in ranked[:8])
        reasons += f" and {len(ranked) - 8:,} more columns" if len(ranked) > 8 else ""
        if incomplete == total:
            raise InputError(
                f"No rows are left: all {total:,} lack a value ({reasons}). Fill the gaps, or "
                "leave the emptiest columns out (drop= or --drop)."
            )
        if incomplete + weightless == total:
            raise InputError(
                f"Column {self.weights!r}: every weight is zero, so no rows are left. "
                "Give some rows a weight above zero."
            )
        notes = []
        if incomplete:
            notes.append(
                f"Left out {incomplete:,} of {total:,} rows for missing values: {reasons}."
            )
        if weightless:
            notes.append(f"Left out {weightless:,} of {total:,} rows for a weight of zero.")
        if gaps or self.weights is not None or self.counts is not None:
            chunks = chunks.where(self.mask)
        return chunks, incomplete, notes

    def mask(self, chunk: Chunk) -> Array:
        mask = chunk.complete(self.columns)
        for name in (self.weights, self.counts):
            if name is not None:
                mask &= numbers(chunk, name) > 0
        return mask

    def _count(self, chunk: Chunk) -> tuple[int, int, int, Counter[str]]:
        """Count the rows, the incomplete, the weightless, and each column's gaps."""
        repeats = None
        if self.counts is not None:
            repeats = np.nan_to_num(_checked(chunk, self.counts, "count"), nan=1.0)

        def count(mask: Array) -> int:
            return int(np.count_nonzero(mask) if repeats is None else repeats[mask].sum())

        complete, weightless = chunk.complete(self.columns), 0
        if self.weights is not None:
            weightless = count(complete & (_checked(chunk, self.weights, "weight") == 0))
        names = chunk.gaps.intersection(self.columns)
        gaps = Counter({name: count(is_missing(chunk.columns[name])) for name in names})
        return count(complete) + count(~complete), count(~complete), weightless, gaps


def _checked(chunk: Chunk, name: str, what: str) -> Array:
    """Return a column of weights or of counts."""
    values = numbers(chunk, name)
    for row in np.flatnonzero(values < 0)[:1]:
        raise InputError(
            f"Column {name!r}, {chunk.place(row)}: the {what} {values[row]:g} is negative. "
            f"It must be zero or more; give a row the {what} 0 to leave it out."
        )
    if what == "count":
        for row in np.flatnonzero((values > np.floor(values)) | (values > 2**53))[:1]:
            raise InputError(
                f"Column {name!r}, {chunk.place(row)}: {values[row]:g} is not a whole number of "
                "rows. Counts repeat rows; use weights for other values."
            )
    return values


@dataclass(frozen=True)
class Split:
    """Holds out a share of each class, rounded to whole rows. A class keeps a row to train on."""

    test_size: float
    seed: int

    def __post_init__(self) -> None:
        if not (isinstance(self.test_size, Real) and 0 < self.test_size < 1):
            raise InputError(
                f"test_size must lie between 0 and 1, such as 0.2, not {self.test_size!r}."
            )
        if self.seed < 0:
            raise InputError(f"random_state must be zero or more, not {self.seed!r}.")

    @classmethod
    def of(cls, test_size: float | None, seed: int, by: str | None, latest: str | None) -> "Split":
        """Return the split that `fit`'s arguments ask for."""
        if test_size is None or by is not None or latest is not None:
            raise InputError("test_by and test_latest are not available yet.")
        return cls(test_size, seed)

    def chooser(self, chunks: Chunks, classes: Task[Array] | None, n_classes: int) -> Task[Array]:
        """Return the task that marks a chunk's held-out rows. `classes` gives its class codes."""
        strata = classes or _one_stratum
        indices, counts = zip(*chunks.each(partial(_stratum_sizes, strata, n_classes)), strict=True)
        ends = np.cumsum(counts, axis=0)
        if not any(self._quota(total) for total in ends[-1]):
            raise InputError(
                f"test_size={self.test_size} holds out none of the {ends[-1].sum():,} rows. "
                "Give a larger share, or leave it out."
            )
        return partial(self._held_out, strata, dict(zip(indices, ends, strict=True)), ends[-1])

    def _quota(self, n_rows: int) -> int:
        return int(self.test_size * n_rows + min(0.5, 0.999 * (1 - self.test_size)))

    def _held_out(
        self, strata: Task[Array], ends: dict[int, Array], totals: Array, chunk: Chunk
    ) -> Array:
        codes = strata(chunk)
        marks = [np.zeros(0, dtype=bool)]
        for code, size in enumerate(np.bincount(codes).tolist()):
            high = int(ends[chunk.index][code])
            for start in range((high - size) // _RUN * _RUN, high if size else 0, _RUN):
                stop = min(start + _RUN, totals[code])
                order = np.random.default_rng([self.seed, code, start]).permutation(stop - start)
                run = order < self._quota(stop) - self._quota(start)
                marks.append(run[max(0, high - size - start) : high - start])
        mask = np.empty(chunk.n_rows, dtype=bool)
        mask[np.argsort(codes.astype(np.int16), kind="stable")] = np.concatenate(marks)
        return mask


def _one_stratum(chunk: Chunk) -> Array:
    return np.zeros(chunk.n_rows, dtype=np.intp)


def _stratum_sizes(strata: Task[Array], n_classes: int, chunk: Chunk) -> tuple[int, Array]:
    return chunk.index, np.bincount(strata(chunk), minlength=max(1, n_classes))


def unless(choose: Task[Array], chunk: Chunk) -> Array:
    return ~choose(chunk)
