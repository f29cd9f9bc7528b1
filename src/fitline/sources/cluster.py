"""Rows that live on Dask workers. Tasks travel to them, and only partial results come back."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
from dask.base import persist as _persist
from dask.delayed import delayed as _delayed

from fitline.sources.block import Block, stack
from fitline.sources.memory import fold_block
from fitline.sources.source import CACHE_CELLS, Source, add
from fitline.sources.threads import one_blas_thread

T = TypeVar("T")

delayed: Any = _delayed
persist: Any = _persist
# Results merge this many at a time, so a million parts need only seven levels.
FAN_IN = 8


def _merge_all(merge: Callable[[T, T], T], *results: T) -> T:
    return reduce(merge, results)


def tree_merge(results: Sequence[Any], merge: Callable[[T, T], T]) -> T:
    """Compute delayed results and merge them on the workers, in a fixed order."""
    combine = delayed(partial(_merge_all, merge), pure=False)
    while len(results) > 1:
        results = [combine(*results[at : at + FAN_IN]) for at in range(0, len(results), FAN_IN)]
    return results[0].compute()


def _fold_part(
    task: Callable[[Block], T], merge: Callable[[T, T], T], cells: int, part: Block
) -> T:
    with one_blas_thread():
        return fold_block(part, task, merge, cells)


def _first_rows(rows: int, part: Block) -> Block:
    return stack([part.take(slice(0, rows))])


class ClusterSource(Source):
    """Each part is a Dask Delayed that gives a Block, which knows its `start`.

    The parts are computed once and stay on the workers; Dask computes a lost one again.
    """

    remote = True

    def __init__(
        self,
        parts: Sequence[Any],
        n_rows: int,
        n_columns: int,
        sparse: bool = False,
        names: Sequence[str] | None = None,
    ) -> None:
        self.parts = persist(*parts)
        self.n_rows, self.n_columns, self.sparse, self.names = n_rows, n_columns, sparse, names

    def fold(
        self, task: Callable[[Block], T], merge: Callable[[T, T], T] = add, cells: int = CACHE_CELLS
    ) -> T:
        run = delayed(partial(_fold_part, task, merge, cells), pure=False)
        return tree_merge([run(part) for part in self.parts], merge)

    def blocks(self, order: np.random.Generator | None = None) -> Iterator[Block]:
        count = len(self.parts)
        for part in range(count) if order is None else order.permutation(count):
            yield self.parts[part].compute()

    def glimpse(self, rows: int) -> Block:
        heads = (delayed(partial(_first_rows, rows))(part).compute() for part in self.parts)
        return next(head for head in heads if head.n_rows)
