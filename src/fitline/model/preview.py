"""The seeded sample of rows that a model keeps for its report and its pictures."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.columns import Column, Labels, Numbers

KEPT_ROWS = 10_000
# A table that comes with the question is not kept afterwards, so far more of it is used.
GIVEN_ROWS = 50_000
# A table of more than this many columns gives fewer rows, in proportion, but never very few.
MOST_COLUMNS, FEWEST_ROWS = 200, 200


class KeptRows(NamedTuple):
    """Copies of some rows, which share nothing with their table."""

    parts: list[Chunk]
    drawn_from: int


class Preview(NamedTuple):
    """It is never written to a model file or a pickle."""

    fitted: KeptRows
    held_out: KeptRows | None


def preview_of(rows: Chunks, held_out: Chunks | None, n_columns: int) -> Preview:
    return Preview(
        kept_rows(rows, n_columns, KEPT_ROWS),
        None if held_out is None else kept_rows(held_out, n_columns, KEPT_ROWS),
    )


def kept_rows(rows: Chunks, n_columns: int, most: int) -> KeptRows:
    """Copy all the rows, or a sample that does not depend on how they are cut into chunks."""
    starts, n_rows = rows.starts()
    most = max(FEWEST_ROWS, most * MOST_COLUMNS // max(n_columns, MOST_COLUMNS))
    chosen = None if n_rows <= most else _positions(n_rows, most)
    return KeptRows(rows.each(partial(_copied, starts, chosen)), n_rows)


@lru_cache(maxsize=1)
def _positions(n_rows: int, size: int) -> Array:
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def _copied(starts: dict[int, int], chosen: Array | None, chunk: Chunk) -> Chunk:
    if chosen is not None:
        chunk = chunk.at_positions(chosen - starts[chunk.index])
    columns = {name: _copy(column) for name, column in chunk.columns.items()}
    # A chunk's own `place` would keep its reader, and so the table, alive.
    return Chunk(columns, chunk.n_rows, str, chunk.index, chunk.gaps)


def _copy(column: Column) -> Column:
    if isinstance(column, Numbers):
        return Numbers(column.values.copy(), column.dates, column.unit)
    if len(column.levels) <= len(column.codes):
        return Labels(column.codes.copy(), column.levels)
    used = np.unique(column.codes[column.codes >= 0])
    codes = np.where(column.codes < 0, -1, np.searchsorted(used, column.codes))
    return Labels(codes, tuple(map(column.levels.__getitem__, used.tolist())))
