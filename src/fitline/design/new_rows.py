"""The rows of a table on which a fitted model is measured, or its predictions are averaged."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fitline.design.blocks import Encoder
from fitline.design.design import column_kinds
from fitline.design.encoding import Encoding
from fitline.design.training import model_spelling, read_as_fitted, usable
from fitline.design.usable import Usable
from fitline.design.where import parse_where, select_where, with_where_columns
from fitline.errors import InputError
from fitline.language import Message
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.staging import Opened
from fitline.reading.wanted import Wanted


def has_columns(data: Opened, *names: str | None) -> bool:
    with suppress(InputError):
        return all(name is not None and data.table.find(name) for name in names)
    return False


class NewRows(NamedTuple):
    """Rows with a target, and what was left out on the way."""

    encoder: Encoder
    rows: Chunks
    n_dropped: int
    notes: tuple[Message, ...]


def for_table(data: Opened, encoding: Encoding) -> Encoding:
    """Return the encoding that asks of a table only what new rows need, or what it has."""
    weights, counts = (
        n if has_columns(data, n) else None for n in (encoding.weights, encoding.counts)
    )
    where = encoding.where
    if where is not None and not has_columns(data, *where.expression.columns):
        where = None
    return replace(encoding, weights=weights, counts=counts, cluster=(), where=where, time=None)


def rescan(data: Opened, trained: Encoding, where: str | None = None) -> NewRows:
    """Read other rows, target included. They are weighted if they have the column for it.

    The `where` of the fit chooses none of them: only one that is given here does.
    """
    encoding = replace(for_table(data, trained), where=None)
    notes = [
        Message("The table has no column {name!r}, so that does not weigh its rows.", name=name)
        for name in (trained.weights, trained.counts)
        if name not in (None, encoding.weights, encoding.counts)
    ]
    if where is not None:
        find = model_spelling(data.table, encoding)
        encoding = replace(encoding, where=parse_where(where, find, data.table.names))
    rows = read_as_fitted(data, encoding)
    if encoding.where is not None:
        rows, note = select_where(encoding.where, rows)
        notes.append(note)
    rows, n_dropped, row_notes = usable(encoding).select(rows)
    rows, n_unseen = predictable(encoding, rows)
    if n_unseen:
        n_dropped += n_unseen
        row_notes.append(
            Message("Left out {n:,} rows for levels that were not in training.", n=n_unseen)
        )
    encoder = Encoder(encoding, may_average=encoding.unseen == "average")
    return NewRows(encoder, rows, n_dropped, (*data.table.notes, *notes, *row_notes))


def population(data: Opened, encoding: Encoding) -> tuple[Encoding, Chunks]:
    """Return the encoding that reads them, and the rows that have a prediction.

    The fit's `where`, weights, counts and trials apply if the table has their columns, and so
    does its need for a target. The training table thereby gives the rows that were fitted.
    """
    encoding = for_table(data, encoding)
    design, where, weights, counts = (
        encoding.design,
        encoding.where,
        encoding.weights,
        encoding.counts,
    )
    if design.trials is not None and not has_columns(data, *design.trials.expression.columns):
        design = replace(design, trials=None)
    outcomes = [name for name in design.outcome_columns if has_columns(data, name)]
    amounts = [weights, counts, *(design.trials.expression.columns if design.trials else ())]
    kinds = (
        dict.fromkeys(outcomes, "labels") if design.target.categorical else dict.fromkeys(outcomes)
    )
    kinds |= column_kinds(design, settled=True, target=False)
    kinds |= {name: "numbers" for name in amounts if name is not None}
    if where is not None:
        kinds = with_where_columns(kinds, where)
    rows = data.read(Wanted.of(data.table, kinds, encoding.conventions)).chunks
    if where is not None:
        rows = select_where(where, rows)[0]
    needed = [*encoding.required, *(name for name in amounts if name is not None)]
    if outcomes and any(rows.each(partial(_count_complete, [*needed, *outcomes]))):
        needed += outcomes
    rows = Usable(needed, weights, counts).select(rows)[0]
    encoding = replace(encoding, design=design)
    return encoding, predictable(encoding, rows)[0]


def _count_complete(names: list[str], chunk: Chunk) -> int:
    return int(chunk.complete(names).sum())


def predictable(encoding: Encoding, rows: Chunks) -> tuple[Chunks, int]:
    """Leave out the rows whose prediction is missing for a level's sake, and count them."""
    if not encoding.skips_rows:
        return rows, 0
    known = rows.where(encoding.predictable)
    if not (n_known := known.starts()[1]):
        raise InputError("No rows are left: each has a level that was not in training.")
    return known, rows.starts()[1] - n_known
