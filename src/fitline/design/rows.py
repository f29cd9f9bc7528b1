"""Which rows are held out. The choice is the same however the table was cut into chunks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real

import numpy as np

from fitline.design.cells import as_times
from fitline.design.quantiles import Distribution
from fitline.errors import InputError
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks, Task
from fitline.reading.columns import Label
from fitline.reading.labels import as_labels

# The rows of a class are shuffled in runs of this many. A run depends only on the seed and its
# position, so the split is the same however the table was cut into chunks.
_RUN = 4096


@dataclass(frozen=True)
class Split:
    """Holds out a share of the rows: of each class, or as whole groups, or the latest.

    Making one checks it.
    """

    test_size: float
    seed: int
    by: str | None = None  # the column whose groups stay together
    latest: str | None = None  # the column whose highest values are held out

    def __post_init__(self) -> None:
        if not (isinstance(self.test_size, Real) and 0 < self.test_size < 1):
            raise InputError(
                f"test_size must lie between 0 and 1, such as 0.2, not {self.test_size!r}."
            )
        if self.seed < 0:
            raise InputError(f"random_state must be zero or more, not {self.seed!r}.")
        if self.by is not None and self.latest is not None:
            raise InputError("test_by and test_latest are two ways to hold out rows. Choose one.")
        if not all(isinstance(name, (str, int, type(None))) for name in (self.by, self.latest)):
            raise InputError("test_by and test_latest take the name of one column.")

    @classmethod
    def of(cls, test_size: float | None, seed: int, by: str | None, latest: str | None) -> Split:
        """Return the split that `fit`'s arguments ask for."""
        if test_size is None:
            raise InputError("test_by and test_latest do nothing alone. Give test_size=0.2 too.")
        return cls(test_size, seed, by, latest)

    def spelled(self, find: Callable[[str], str]) -> Split:
        """Return the split with its column named as `find` spells it."""
        by, latest = (None if name is None else find(name) for name in (self.by, self.latest))
        return replace(self, by=by, latest=latest)

    @property
    def kinds(self) -> dict[str, str | None]:
        """The column that it needs, if any, with what that has to hold."""
        if self.by is not None:
            return {self.by: "labels"}
        return {} if self.latest is None else {self.latest: None}

    def note(self, n_held: int) -> Message:
        if self.by is not None:
            return Message(
                "Held out {n:,} rows for testing, in whole groups of {name!r}.",
                n=n_held,
                name=self.by,
            )
        if self.latest is not None:
            return Message(
                "Held out the latest {n:,} rows by {name!r} for testing.",
                n=n_held,
                name=self.latest,
            )
        return Message("Held out {n:,} rows for testing.", n=n_held)

    def chooser(self, chunks: Chunks, classes: Task[Array] | None, n_classes: int) -> Task[Array]:
        """Return the task that marks a chunk's held-out rows. `classes` gives its class codes."""
        if self.by is not None:
            return self._whole_groups(chunks, self.by)
        if self.latest is not None:
            return self._latest_rows(chunks, self.latest)
        return self._of_each_class(chunks, classes or _one_stratum, n_classes)

    def _whole_groups(self, chunks: Chunks, name: str) -> Task[Array]:
        """Shuffle the groups, and take them for as long as that brings the share nearer."""
        sizes = chunks.fold(partial(_group_sizes, name), _merge_sizes)
        if len(sizes) < 2:
            raise _single_value("test_by", name)
        order = np.random.default_rng(self.seed).permutation(len(sizes))
        taken = np.cumsum(np.array(list(sizes.values()))[order])
        count = 1 + np.abs(taken[:-1] - self.test_size * taken[-1]).argmin()
        labels = list(sizes)
        return partial(_in_groups, name, frozenset(labels[k] for k in order[:count].tolist()))

    def _latest_rows(self, chunks: Chunks, name: str) -> Task[Array]:
        """Cut between two different times, as near to the share as ties allow."""
        times = Distribution(chunks, partial(_times, name))
        wanted = self.test_size * times.total
        [edge] = times.smallest([times.total - max(1, round(wanted))])
        cuts = [edge, np.nextafter(edge, np.inf)]
        counts = chunks.fold(partial(_count_from, name, cuts))
        possible = [
            (abs(n - wanted), cut)
            for n, cut in zip(counts, cuts, strict=True)
            if 0 < n < times.total
        ]
        if not possible:
            raise _single_value("test_latest", name)
        return partial(_from_time, name, min(possible)[1])

    def _of_each_class(self, chunks: Chunks, strata: Task[Array], n_classes: int) -> Task[Array]:
        """Take the share of each class, rounded to whole rows. A class keeps a row to train on."""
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


def _group_sizes(name: str, chunk: Chunk) -> dict[Label, int]:
    """Count each group's rows, in the order of their first rows.

    Sorted order would depend on whether the labels are a file's text or a frame's numbers.
    """
    labels = as_labels(chunk.columns[name])
    codes, firsts, sizes = np.unique(labels.codes, return_index=True, return_counts=True)
    order = np.argsort(firsts)
    groups = map(labels.levels.__getitem__, codes[order].tolist())
    return dict(zip(groups, sizes[order].tolist(), strict=True))


def _merge_sizes(left: dict[Label, int], right: dict[Label, int]) -> dict[Label, int]:
    return left | {group: left.get(group, 0) + size for group, size in right.items()}


def _in_groups(name: str, groups: frozenset[Label], chunk: Chunk) -> Array:
    labels = as_labels(chunk.columns[name])
    return np.array([level in groups for level in labels.levels], dtype=bool)[labels.codes]


def _times(name: str, chunk: Chunk) -> tuple[Array, None]:
    return as_times(chunk, name), None


def _from_time(name: str, cut: float, chunk: Chunk) -> Array:
    return as_times(chunk, name) >= cut


def _count_from(name: str, cuts: list[float], chunk: Chunk) -> Array:
    return np.array([np.count_nonzero(_from_time(name, cut, chunk)) for cut in cuts])


def _single_value(option: str, name: str) -> InputError:
    return InputError(
        f"{option}={name!r}: the column has one value in all usable rows, so it cannot divide "
        "them. Choose another column."
    )


def unless(choose: Task[Array], chunk: Chunk) -> Array:
    return ~choose(chunk)
