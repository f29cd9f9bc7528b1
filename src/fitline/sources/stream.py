"""Rows that are loaded a part at a time, such as a file spilled to disk."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TypeVar

import numpy as np

from fitline.sources.block import Block
from fitline.sources.memory import fold_block
from fitline.sources.source import CACHE_CELLS, Source, add
from fitline.sources.threads import one_blas_thread, ordered_map, thread_count

T = TypeVar("T")


class StreamSource(Source):
    """Each loader returns one part, a block of some megabytes that knows its `start`.

    Loaders run on several threads at once, and only those parts are in memory.
    """

    def __init__(
        self,
        loaders: Sequence[Callable[[], Block]],
        n_rows: int,
        n_columns: int,
        *,
        sparse: bool = False,
        names: Sequence[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.loaders, self.n_jobs = loaders, n_jobs
        self.n_rows, self.n_columns, self.sparse, self.names = n_rows, n_columns, sparse, names

    def fold(
        self, task: Callable[[Block], T], merge: Callable[[T, T], T] = add, cells: int = CACHE_CELLS
    ) -> T:
        def fold_part(load: Callable[[], Block]) -> T:
            return fold_block(load(), task, merge, cells)

        with one_blas_thread():
            return reduce(merge, ordered_map(fold_part, self.loaders, thread_count(self.n_jobs)))

    def blocks(self, order: np.random.Generator | None = None) -> Iterator[Block]:
        count = len(self.loaders)
        for part in range(count) if order is None else order.permutation(count):
            yield self.loaders[part]()
