"""Hands out the rows of one group after another, holding only so many in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.grouping import Grouping
from fitline.linalg.arrays import Array
from fitline.reading import spill
from fitline.reading.chunks import Chunk, Chunks, LocalChunks, as_chunk, holding
from fitline.reading.columns import Batch, Column, Label, Labels, Numbers, Place, among, cut
from fitline.reading.labels import as_labels


def rows_of_groups(
    chunks: Chunks, groups: Grouping, codes: Array, sizes: Array, n_columns: int
) -> Iterator[tuple[int, Chunks]]:
    """Yield each of these groups with its rows, in their order. `sizes` is for all groups."""
    local = isinstance(chunks, LocalChunks)
    n_jobs, resident = (
        (chunks.n_jobs, chunks.resident) if isinstance(chunks, LocalChunks) else (None, False)
    )
    most_rows = sizes.sum() if local and resident else spill.MEMORY_BYTES // (8 * n_columns)
    is_large = sizes[codes] > most_rows
    for code in codes[is_large].tolist():
        yield code, chunks.where(partial(in_groups, groups, _marked(len(sizes), code)))
    codes = codes[~is_large]
    passes = (np.cumsum(sizes[codes]) - 1) // most_rows
    for some in np.split(codes, np.flatnonzero(np.diff(passes)) + 1) if len(codes) else ():
        whole = _joined(chunks.each(partial(_chosen, groups, _marked(len(sizes), some))))
        order = np.argsort(groups.codes(whole), kind="stable")
        for code, rows in zip(
            some.tolist(), np.split(order, np.cumsum(sizes[some])[:-1]), strict=True
        ):
            yield code, LocalChunks([holding(chunk_of(whole, rows))], n_jobs, True)


def _marked(count: int, codes: Array | int) -> Array:
    mask = np.zeros(count, bool)
    mask[codes] = True
    return mask


def in_groups(groups: Grouping, chosen: Array, chunk: Chunk) -> Array:
    return np.append(chosen, False)[groups.codes(chunk)]


def _chosen(groups: Grouping, chosen: Array, chunk: Chunk) -> Batch:
    rows = chunk.take(in_groups(groups, chosen, chunk))
    return Batch(dict(rows.columns), rows.n_rows, rows.place)


def _joined(batches: Sequence[Batch]) -> Batch:
    batches = [batch for batch in batches if batch.n_rows]
    names = set.intersection(*(set(batch.columns) for batch in batches))
    columns = {name: _joined_column([batch.columns[name] for batch in batches]) for name in names}
    starts = np.cumsum([0, *(batch.n_rows for batch in batches)])
    return Batch(columns, int(starts[-1]), partial(_place, [b.place for b in batches], starts))


def _place(places: Sequence[Place], starts: Array, row: int) -> str:
    at = int(np.searchsorted(starts, row, side="right")) - 1
    return places[at](row - int(starts[at]))


def _joined_column(parts: Sequence[Column]) -> Column:
    if len(numbers := [part for part in parts if isinstance(part, Numbers)]) == len(parts):
        return replace(numbers[0], values=np.concatenate([part.values for part in numbers]))
    labels = list(map(as_labels, parts))
    if all(own.levels == labels[0].levels for own in labels):
        return replace(labels[0], codes=np.concatenate([own.codes for own in labels]))
    known: dict[Label, int] = {}
    codes = [
        np.array([*(known.setdefault(level, len(known)) for level in own.levels), -1])[own.codes]
        for own in labels
    ]
    return Labels(np.concatenate(codes), tuple(known))


def chunk_of(whole: Batch, rows: Array) -> Chunk:
    columns = {name: _own_levels(cut(column, rows)) for name, column in whole.columns.items()}
    batch = Batch(columns, len(rows), among(whole.place, rows))
    return as_chunk(batch, 0, {name: name for name in columns})


def _own_levels(column: Column) -> Column:
    """Forget the levels of other groups, of which there may be far more than this one has rows."""
    if isinstance(column, Numbers) or len(column.levels) <= len(column.codes):
        return column
    used = np.unique(column.codes[column.codes >= 0])
    codes = np.where(column.codes < 0, -1, np.searchsorted(used, column.codes))
    return replace(column, codes=codes, levels=tuple(column.levels[at] for at in used.tolist()))
