"""From chunks to the source of encoded blocks that a fit folds over."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fitline.design.encoding import Encoding
from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.linalg.dense import Dense
from fitline.reading import spill
from fitline.reading.chunks import Chunk, Chunks, Loader, LocalChunks, Task
from fitline.sources.block import Block, stack
from fitline.sources.checks import LARGEST
from fitline.sources.memory import MemorySource
from fitline.sources.source import Source
from fitline.sources.stream import StreamSource


@dataclass(frozen=True)
class Encoder:
    """Makes blocks. Each of `groups` gives the rows a code: of a cluster, a time or a level."""

    encoding: Encoding
    groups: tuple[Task[Array], ...] = ()
    may_average: bool = False  # whether rows may have levels that were not in training
    coded: bool = False  # whether factors stay codes

    def block(self, chunk: Chunk, start: int = 0, out: Array | None = None) -> Block:
        encoding, groups = self.encoding, None
        weights, counts = encoding.row_weights(chunk)
        if self.groups:
            groups = np.array([codes(chunk) for codes in self.groups], np.int32).T
        X, y = encoding.matrix(chunk, out, self.coded), encoding.target(chunk)
        return Block(X, y, weights, counts, encoding.offset(chunk), groups, start)

    def source(self, chunks: Chunks) -> Source:
        """Return the encoded rows: in memory if they fit, and otherwise encoded on each pass."""
        starts, n_rows = chunks.starts()
        # Rows that may have the average level need another matrix, and all blocks must be alike.
        coded = self.encoding.stays_coded(n_rows) and not self.may_average
        return replace(self, coded=coded)._source(chunks, starts, n_rows)

    @property
    def _sparse(self) -> bool:
        return self.encoding.sparse and not self.coded

    @property
    def _n_dense(self) -> int:
        return len(self.encoding.names) - self.coded * self.encoding.n_code_columns

    def _source(self, chunks: Chunks, starts: dict[int, int], n_rows: int) -> Source:
        names = self.encoding.names
        cells = (
            self._n_dense + len(self.encoding.spans) // 4 if self.coded else self.encoding.row_cells
        )
        if not isinstance(chunks, LocalChunks):
            return self._on_cluster(chunks, starts, n_rows)
        if chunks.resident or 8 * n_rows * (cells + 2) <= spill.MEMORY_BYTES:
            whole = self._whole(chunks, starts, n_rows)
            if not _is_averaged(whole):
                return MemorySource(whole, chunks.n_jobs, names)
        bounds = [*starts.values(), n_rows]
        loaders = [
            partial(self._piece, load, rows, start)
            for load, start, stop in zip(chunks.loaders, bounds, bounds[1:], strict=False)
            for rows in self.encoding.pieces(stop - start)
            if stop > start
        ]
        sparse, n_jobs = self._sparse, chunks.n_jobs
        return StreamSource(loaders, n_rows, len(names), sparse=sparse, names=names, n_jobs=n_jobs)

    def check_sizes(self, chunk: Chunk) -> None:
        """Refuse a value that is too large to fit, and name its row as the user knows it."""
        encoding = self.encoding
        for rows in map(chunk.take, encoding.pieces(chunk.n_rows)):
            block = self.block(rows)
            y = Dense(block.y.reshape(-1, 1))
            for names, values in ((encoding.names, block.X), ([encoding.design.target.name], y)):
                if fault := values.first_beyond(LARGEST):
                    row, column, value = fault
                    raise InputError(
                        f"Column {names[column]!r}, {rows.place(row)}: {value:g} is larger than "
                        f"the limit of {LARGEST:g}. Use a larger unit."
                    ) from None

    def _on_cluster(self, chunks: Any, starts: dict[int, int], n_rows: int) -> Source:
        from fitline.sources.cluster import ClusterSource

        parts, names = chunks.apply(partial(self._partition, starts)), self.encoding.names
        return ClusterSource(parts, n_rows, len(names), sparse=self._sparse, names=names)

    def _partition(self, starts: dict[int, int], chunks: list[Chunk]) -> Block:
        return _stack(list(map(self.block, chunks)))._replace(start=starts[chunks[0].index])

    def _piece(self, load: Loader, rows: slice, start: int) -> Block:
        return self.block(load().take(rows), start + rows.start)

    def _whole(self, chunks: Chunks, starts: dict[int, int], n_rows: int) -> Block:
        if self._sparse:
            return _stack(chunks.each(self.block))
        if len(starts) == 1:
            return chunks.fold(self.block)
        X = np.empty((n_rows, self._n_dense), order="F")

        def fill(chunk: Chunk) -> Block:
            start = starts[chunk.index]
            block = self.block(chunk, out=X[start : start + chunk.n_rows])
            # Its rows of X are in place already, so they must not be stacked again.
            return block._replace(X=block.X.with_data(block.X.data[:, :0]))

        whole = stack(chunks.each(fill))
        return whole._replace(X=whole.X.with_data(X))


def _is_averaged(block: Block) -> bool:
    """Whether X is `Averaged`, which only new rows can be. A source in memory would write it out."""
    return hasattr(block.X, "unknown")


def _stack(blocks: list[Block]) -> Block:
    if not any(map(_is_averaged, blocks)):
        return stack(blocks)
    from fitline.design.averaged import Averaged

    bare = [block._replace(X=Dense(np.empty((block.n_rows, 0)))) for block in blocks]
    return stack(bare)._replace(X=Averaged.stacked([block.X for block in blocks]))
