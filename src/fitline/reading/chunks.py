"""A table that was read once and can be gone through again, a chunk of rows at a time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate
from typing import TypeAlias, TypeVar

import numpy as np

from fitline.linalg.arrays import Array
from fitline.reading.columns import Batch, Column, Numbers, among, cut
from fitline.reading.labels import has_gaps, is_missing
from fitline.sources.source import add
from fitline.sources.threads import ordered_map, thread_count

T = TypeVar("T")


@dataclass(frozen=True)
class Chunk(Batch):
    """A batch that knows its position among the others, and which columns lack some values."""

    index: int
    gaps: frozenset[str]

    def take(self, rows: Array | slice) -> Chunk:
        """Return the rows that a mask or a slice chooses. Columns are cut when they are used."""
        if isinstance(rows, slice):
            positions: Array | range = range(self.n_rows)[rows]
        else:
            positions = rows = np.flatnonzero(rows)
        if len(positions) == self.n_rows:
            return self
        place = among(self.place, positions)
        return replace(self, columns=_Cut(self.columns, rows), n_rows=len(positions), place=place)

    def at_positions(self, positions: Array) -> Chunk:
        """Return the rows at those of some positions that lie within it."""
        rows = positions[(positions >= 0) & (positions < self.n_rows)]
        return replace(
            self, columns=_Cut(self.columns, rows), n_rows=len(rows), place=among(self.place, rows)
        )

    def complete(self, names: Sequence[str]) -> Array:
        """Return the mask of the rows that have a value in each of the columns."""
        mask = np.ones(self.n_rows, dtype=bool)
        for name in self.gaps.intersection(names):
            mask &= ~is_missing(self.columns[name])
        return mask


def as_chunk(batch: Batch, index: int, names: Mapping[str, str]) -> Chunk:
    """Find a batch's gaps. `names` maps the model's names to the table's."""
    columns = {ours: batch.columns[theirs] for ours, theirs in names.items()}
    gaps = (name for name, column in columns.items() if has_gaps(column))
    return Chunk(columns, batch.n_rows, batch.place, index, frozenset(gaps))


def empty_chunk(names: Iterable[str], index: int = 0) -> Chunk:
    return Chunk(dict.fromkeys(names, Numbers(np.empty(0))), 0, str, index, frozenset())


class _Cut(Mapping[str, Column]):
    def __init__(self, whole: Mapping[str, Column], rows: Array | slice) -> None:
        self.whole, self.rows = whole, rows

    def __getitem__(self, name: str) -> Column:
        return cut(self.whole[name], self.rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.whole)

    def __len__(self) -> int:
        return len(self.whole)


Task: TypeAlias = Callable[[Chunk], T]
Loader: TypeAlias = Callable[[], Chunk]


def holding(chunk: Chunk) -> Loader:
    return lambda: chunk


class Chunks(ABC):
    """At least one chunk. Tasks are module-level functions or partials, so that they can travel."""

    @abstractmethod
    def fold(self, task: Task[T], merge: Callable[[T, T], T] = add) -> T:
        """Return the merge of task(chunk), in row order."""

    @abstractmethod
    def where(self, choose: Task[Array]) -> Chunks:
        """Return the same chunks, each with only the rows of the mask that `choose` gives it."""

    @abstractmethod
    def map(self, change: Task[Chunk]) -> Chunks:
        """Return the chunks as `change` leaves them."""

    def each(self, task: Task[T]) -> list[T]:
        return self.fold(partial(_listed, task))

    def starts(self) -> tuple[dict[int, int], int]:
        """Return the number of each chunk's first row, by its index, and the number of rows."""
        indices, sizes = zip(*self.each(_size), strict=True)
        *starts, total = accumulate(sizes, initial=0)
        return dict(zip(indices, starts, strict=True)), total


def _listed(task: Task[T], chunk: Chunk) -> list[T]:
    return [task(chunk)]


def _size(chunk: Chunk) -> tuple[int, int]:
    return chunk.index, chunk.n_rows


class LocalChunks(Chunks):
    """Chunks in this process's memory or in its spill file."""

    def __init__(self, loaders: Sequence[Loader], n_jobs: int | None, resident: bool) -> None:
        self.loaders, self.n_jobs = loaders, n_jobs
        self.resident = resident  # whether the caller already held the whole table in memory

    def fold(self, task: Task[T], merge: Callable[[T, T], T] = add) -> T:
        threads = thread_count(self.n_jobs) if len(self.loaders) > 1 else 1
        return reduce(merge, ordered_map(lambda load: task(load()), self.loaders, threads))

    def where(self, choose: Task[Array]) -> LocalChunks:
        masks = self.each(lambda chunk: None if (m := choose(chunk)).all() else np.packbits(m))
        loaders = [
            load if bits is None else partial(_load_chosen, load, bits)
            for load, bits in zip(self.loaders, masks, strict=True)
        ]
        return LocalChunks(loaders, self.n_jobs, self.resident)

    def map(self, change: Task[Chunk]) -> LocalChunks:
        loaders = [partial(_load_changed, load, change) for load in self.loaders]
        return LocalChunks(loaders, self.n_jobs, self.resident)


def _load_changed(load: Loader, change: Task[Chunk]) -> Chunk:
    return change(load())


def _load_chosen(load: Loader, bits: Array) -> Chunk:
    chunk = load()
    return chunk.take(np.unpackbits(bits, count=chunk.n_rows).view(bool))
