"""The one idea: every fit is a fold over blocks of rows.

A task turns a block into a partial result, and partial results merge in a fixed order. Tasks
are module-level functions or partials of them, so that they can travel to a cluster.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from fitline.linalg.arrays import Array
from fitline.sources.block import Block, stack

T = TypeVar("T")
Transform: TypeAlias = Callable[[Block], Block]

# Two megabytes of float64: a block is used twice while it is in cache, and the interpreter's
# share of the time stays small. Half a megabyte was 10% slower on two threads.
CACHE_CELLS = 1 << 18
# Up to this many values, a task that takes them as one block does not gain from threads.
LIGHT_CELLS = 1 << 20
# For tasks that touch few values of X, or none.
LARGE_CELLS = 1 << 25
# The most values of X that a method may copy: one gigabyte.
LARGEST_COPY = 1 << 27


def pass_cells(n_columns: int) -> int:
    """Return the block size for a loss. Threads take turns at the interpreter between NumPy's
    calls, so a block should have thousands of rows, as far as the shared cache allows."""
    return max(CACHE_CELLS, min(4096 * n_columns, 4 * CACHE_CELLS))


def add(left: Any, right: Any) -> Any:
    """Merge by addition, entry by entry for a plain tuple. Lists are thereby joined."""
    if type(left) is tuple:
        return tuple(map(add, left, right))
    return None if left is None else left + right


class Source(ABC):
    """Rows that can be read any number of times."""

    n_rows: int  # rows of weight zero included; an upper bound after a lazy `select`
    n_columns: int
    sparse: bool = False
    small: bool = False  # in memory, and too small for threads to pay
    cheap_passes: bool = False  # whether two more passes cost less than the arithmetic they save
    remote: bool = False  # whether even a glimpse costs a round of scheduling
    n_jobs: int | None = None
    names: Sequence[str] | None = None  # of the columns, for messages

    @abstractmethod
    def fold(
        self, task: Callable[[Block], T], merge: Callable[[T, T], T] = add, cells: int = CACHE_CELLS
    ) -> T:
        """Return the merge of task(block) over blocks of about `cells` values, in row order.

        A block may have no rows.
        """

    @abstractmethod
    def blocks(self, order: np.random.Generator | None = None) -> Iterator[Block]:
        """Yield the rows in large blocks, one after another; in random order if one is given."""

    def map(self, transform: Transform, n_columns: int | None = None) -> Source:
        """Return the source whose blocks are these, transformed each time that they are read."""
        return Mapped(self, transform, self.n_columns if n_columns is None else n_columns)

    def select(self, transform: Transform, n_columns: int | None = None) -> Source:
        """Like `map`, for rows or columns that will be read often: a source may keep a copy."""
        return self.map(transform, n_columns)

    def stored(self, transform: Transform, n_columns: int | None = None) -> Source:
        """Like `select`, for a transform that keeps every row and gives a dense X."""
        mapped = self.map(transform, n_columns)
        mapped.sparse = False
        return mapped

    def only(self, columns: Array) -> Source:
        """Return these rows with the chosen columns of X, which are picked out on each pass."""
        return self.map(partial(Block.only, columns=columns), len(columns))

    def without_columns(self) -> Source:
        return self.select(partial(Block.only, columns=np.empty(0, np.intp)), 0)

    def glimpse(self, rows: int) -> Block:
        """Return a few rows on the host, whichever are cheapest to get."""
        first = next(block for block in self.blocks() if block.n_rows)
        return stack([first.take(slice(0, rows))])

    def gather(self) -> Block:
        """Return all rows as one block on the host."""
        return stack(self.fold(_alone, cells=LARGE_CELLS))


def _alone(block: Block) -> list[Block]:
    return [block]


def _after(task: Callable[[Block], T], transform: Transform, block: Block) -> T:
    return task(transform(block))


class Mapped(Source):
    """Another source, seen through a transform of its blocks."""

    def __init__(self, parent: Source, transform: Transform, n_columns: int) -> None:
        self.parent, self.transform = parent, transform
        self.n_rows, self.n_columns, self.sparse = parent.n_rows, n_columns, parent.sparse
        self.small, self.remote, self.n_jobs = parent.small, parent.remote, parent.n_jobs
        self.names = parent.names if n_columns == parent.n_columns else None

    def fold(
        self, task: Callable[[Block], T], merge: Callable[[T, T], T] = add, cells: int = CACHE_CELLS
    ) -> T:
        # A transform may copy its block, so blocks stay modest even when the task is light.
        cells = min(cells, max(4 * CACHE_CELLS, self.parent.n_columns**2))
        return self.parent.fold(partial(_after, task, self.transform), merge, cells)

    def blocks(self, order: np.random.Generator | None = None) -> Iterator[Block]:
        for block in self.parent.blocks(order):
            yield self.transform(block)

    def glimpse(self, rows: int) -> Block:
        seen = self.transform(self.parent.glimpse(rows))
        return seen if seen.n_rows else super().glimpse(rows)
