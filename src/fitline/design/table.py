"""Reads the columns that a request needs, and finds what they hold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from fitline.design.design import Design, Factor
from fitline.design.encoding import Encoding
from fitline.design.levels import check_quoted_levels
from fitline.design.request import Request
from fitline.design.rows import Split
from fitline.design.target import is_quantity
from fitline.design.training import (
    training_kinds,
)
from fitline.design.where import select_where
from fitline.errors import InputError
from fitline.language import Message
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.profiles import Profiler, merge_profiles
from fitline.reading.staging import Opened


@dataclass(frozen=True)
class TrainingTable:
    """The rows that `where` keeps, and an encoding that knows what their columns hold."""

    encoding: Encoding
    split: Split | None
    chunks: Chunks
    untyped: set[str]  # a text file's columns that were read as they were typed
    left_out: list[Message]  # the notes on the columns that were left out
    reading_notes: tuple[Message, ...]
    notes: list[Message]
    by: tuple[str, ...] = ()  # the columns whose groups are each fitted alone


def read_table(data: Opened, request: Request) -> TrainingTable:
    encoding, wildcards = request.resolve(data.table)
    split = request.split and request.split.spelled(data.table.find)
    design, where = encoding.design, encoding.where
    kinds = training_kinds(encoding, split, settled=False)
    by = tuple(dict.fromkeys(map(data.table.find, request.by)))
    kinds |= {name: "labels" for name in by if name not in kinds}
    quantity = is_quantity(design, request.kind)
    if quantity:
        kinds |= {f.expression.column: "numbers" for f in design.outcomes if f.expression.is_column}
    modelled = {*design.term_inputs, *design.outcome_columns}
    columns = data.read_training(kinds, modelled, wildcards)
    chunks, left_out, notes = columns.chunks, columns.left_out, columns.notes
    choosers = (*(where.expression.columns if where else ()), *(split.kinds if split else ()))
    _check_still_there([name for name in choosers if name in left_out], chunks)
    conditions = (*design.outcomes, *design.factors, *design.offsets)
    check_quoted_levels(conditions if where is None else (*conditions, where), chunks)
    if where is not None:
        chunks, note = select_where(where, chunks)
        also = _left_out_of(chunks, [name for name in wildcards if name not in left_out], data)
        left_out, notes = left_out | also, [*notes, note, *also.values()]
    design = _typed(design.without(left_out), columns.holds, quantity)
    encoding = replace(encoding, design=design, conventions=columns.conventions)
    untyped = set() if data.table.in_memory else {n for n in kinds if kinds[n] == "labels"}
    return TrainingTable(
        encoding,
        split,
        chunks,
        untyped,
        list(left_out.values()),
        tuple(data.table.notes),
        notes,
        by,
    )


def _check_still_there(identifiers: list[str], chunks: Chunks) -> None:
    """The reader lets go of an identifier that has too many levels, though it may choose rows."""
    for name in identifiers:
        if not all(chunks.each(partial(_has_column, name))):
            raise InputError(
                f"Column {name!r} chooses rows, and has too many levels to be among the terms as "
                "well. Leave it out of them (drop= or --drop)."
            )


def _has_column(name: str, chunk: Chunk) -> bool:
    return name in chunk.columns


def _left_out_of(kept: Chunks, wildcards: list[str], data: Opened) -> dict[str, Message]:
    """In the kept rows alone a column may be empty or an identifier, as a firm's name in one year."""
    if not wildcards:
        return {}
    profiler = Profiler(wildcards, set(wildcards), set(data.table.unnamed))
    return profiler.left_out(kept.fold(profiler.profile, merge_profiles))


def _typed(design: Design, holds: Mapping[str, frozenset[str]], quantity: bool) -> Design:
    """Mark the bare columns that hold text or booleans. In a target, both are classes."""

    def typed(factor: Factor) -> Factor:
        if factor.is_plain and "text" in holds[factor.name]:
            return replace(factor, categorical=True)
        if factor.is_plain and "booleans" in holds[factor.name]:
            return replace(factor, boolean=True)
        return factor

    target = design.target
    if not quantity and typed(target) is not target:
        target = replace(target, categorical=True)
    return replace(design, target=target, factors=tuple(map(typed, design.factors)))
