"""Rows in one array, folded on a pool of threads or on the GPU that holds them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from fitline.linalg.arrays import Array, on_gpu, to_host
from fitline.linalg.matrix import CHUNK_CELLS
from fitline.sources.block import Block, stack
from fitline.sources.source import CACHE_CELLS, LIGHT_CELLS, Source, Transform, add
from fitline.sources.threads import THREADED_CELLS, one_blas_thread, ordered_map, thread_count

T = TypeVar("T")

# A task keeps several arrays with one entry per row, so a row counts as at least this wide.
NARROWEST_ROW = 8
# Two gigabytes: a GPU needs large blocks to hide the cost of launching its kernels.
GPU_CELLS = 1 << 28


def _size(block: Block) -> int:
    return max(block.X.cells, NARROWEST_ROW * block.n_rows)


def block_count(block: Block, cells: int) -> int:
    """Return the number of pieces of about `cells` values into which to cut a block."""
    n, p = block.X.shape
    # A piece's partial result has at least p entries, and should be small beside the piece.
    pieces = -(-_size(block) // max(cells, 48 * p))
    return max(1, min(n, pieces))


def cut(block: Block, count: int) -> Iterator[Block]:
    """Yield `count` runs of consecutive rows, of equal length."""
    bounds = [block.n_rows * k // count for k in range(count + 1)]
    return (block.take(slice(low, high)) for low, high in pairwise(bounds))


def fold_block(
    block: Block, task: Callable[[Block], T], merge: Callable[[T, T], T], cells: int
) -> T:
    """Fold over the pieces of one block, on this thread."""
    # Overflow and NaN are left to show in the totals, where they are looked for.
    with np.errstate(all="ignore"):
        return reduce(merge, map(task, cut(block, block_count(block, cells))))


def _arrays(block: Block) -> dict[str, Array]:
    arrays = block._asdict() | {"X": block.X.dense()}
    return {field: values for field, values in arrays.items() if isinstance(values, np.ndarray)}


class MemorySource(Source):
    """One block of any size. Its arrays are never changed, and a dense X is never copied whole."""

    def __init__(
        self, block: Block, n_jobs: int | None = None, names: Sequence[str] | None = None
    ) -> None:
        self.block, self.n_jobs, self.names = block, n_jobs, names
        self.n_rows, self.n_columns = block.X.shape
        self.sparse = hasattr(block.X.data, "tocsr")
        self.on_gpu = on_gpu(block.y)
        self.cheap_passes = not self.on_gpu
        self.size = _size(block)
        self.small = self.size < THREADED_CELLS

    def fold(
        self, task: Callable[[Block], T], merge: Callable[[T, T], T] = add, cells: int = CACHE_CELLS
    ) -> T:
        if self.on_gpu:
            return self._fold_on_gpu(task, merge)
        if self.small and cells >= THREADED_CELLS:
            return task(self.block)
        with one_blas_thread():
            threads = 1 if self.size <= min(cells, LIGHT_CELLS) else thread_count(self.n_jobs)
            # Up to four shares a thread even out the load. They merge in row order, whichever
            # ends first, so the same call gives the same bits.
            rounds = min(4, max(1, block_count(self.block, cells) // (4 * threads)))
            shares = cut(self.block, max(1, min(self.n_rows, threads * rounds)))
            return reduce(
                merge,
                ordered_map(lambda rows: fold_block(rows, task, merge, cells), shares, threads),
            )

    def _fold_on_gpu(self, task: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        usual = CHUNK_CELLS.set(GPU_CELLS // 4)
        try:
            return to_host(fold_block(self.block, task, merge, self._gpu_cells))
        finally:
            CHUNK_CELLS.reset(usual)

    @cached_property
    def _gpu_cells(self) -> int:
        """A task keeps a few arrays with an entry for each row and class, which may outnumber X's."""
        y, width = self.block.y, self.size // max(self.n_rows, 1)
        n_scores = y.shape[1] if y.ndim > 1 else 1 + int(y.max()) if len(y) else 1
        return max(1, GPU_CELLS * width // (width + 4 * n_scores))

    def blocks(self, order: np.random.Generator | None = None) -> Iterator[Block]:
        yield self.block

    def select(self, transform: Transform, n_columns: int | None = None) -> Source:
        names = self.names if n_columns is None else None
        return MemorySource(transform(self.block)._replace(start=0), self.n_jobs, names)

    def stored(self, transform: Transform, n_columns: int | None = None) -> Source:
        """Transform the rows once, in pieces that stay in cache, and share what is not changed."""
        if self.small or self.on_gpu:
            return self.select(transform, n_columns)
        before = self.block.take(slice(0, 2))
        after = transform(before)
        fresh = {
            field: np.empty_like(values, shape=(self.n_rows, *values.shape[1:]))
            for field, values in _arrays(after).items()
            if values is not getattr(before, field)
        }

        def fill(block: Block) -> None:
            arrays, low = _arrays(transform(block)), block.start - self.block.start
            for field, whole in fresh.items():
                whole[low : low + block.n_rows] = arrays[field]

        self.fold(fill)
        gone = {field: None for field in Block._fields if getattr(after, field) is None}
        changes: dict[str, Any] = {**gone, **fresh, "X": after.X.with_data(fresh["X"])}
        names = self.names if n_columns is None else None
        return MemorySource(self.block._replace(**changes), self.n_jobs, names)

    def glimpse(self, rows: int) -> Block:
        spread = self.block.take(slice(0, None, -(-self.n_rows // rows)))
        return stack([spread]) if self.on_gpu else spread

    def gather(self) -> Block:
        return super().gather() if self.on_gpu else self.block
