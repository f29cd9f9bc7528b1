"""From an open table to an encoding and the sources of its rows."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from fitline.design.blocks import Encoder
from fitline.design.constants import learn_constants
from fitline.design.design import Design, Factor
from fitline.design.encoding import Encoding
from fitline.design.gaps import with_stand_ins
from fitline.design.grouping import Grouping, groupings_of
from fitline.design.levels import check_quoted_levels, seen_labels, with_levels
from fitline.design.limits import MAX_COEFFICIENTS
from fitline.design.request import Request
from fitline.design.rows import Split, unless
from fitline.design.target import FEW_VALUES, is_quantity, with_classes
from fitline.design.times import time_ranks
from fitline.design.training import (
    held_out_rows,
    model_spelling,
    read_as_fitted,
    training_kinds,
    usable,
)
from fitline.design.where import parse_where, select_where
from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks, Task
from fitline.reading.labels import Lookup
from fitline.reading.profiles import NEARLY_ALL, Survey, merge_profiles
from fitline.reading.staging import Opened

# The sandwich is right only as the clusters grow many; this is the usual rule of thumb.
FEW_CLUSTERS = 30


@dataclass(frozen=True)
class Scanned:
    """Rows that an encoder can encode, and what was left out on the way."""

    encoder: Encoder
    rows: Chunks
    held_out: Chunks | None
    n_dropped: int
    notes: tuple[str, ...]
    absorbed: tuple[Grouping, ...] = ()  # one for each of the design's absorbed effects


@dataclass(frozen=True)
class _Read:
    """The rows that `where` keeps, and an encoding that knows what their columns hold."""

    encoding: Encoding
    chunks: Chunks
    untyped: set[str]  # a text file's columns that were read as they were typed
    left_out: list[str]  # the notes on the columns that were left out
    notes: list[str]


def scan(data: Opened, request: Request) -> Scanned:
    """Read the training table, and learn its encoding."""
    encoding, wildcards = request.resolve(data.table)
    _refuse_what_has_no_fit(encoding.design)
    split = request.split and request.split.spelled(data.table.find)
    read = _read(data, encoding, wildcards, request.kind, split)
    design = learn_constants(read.encoding.design, read.chunks, encoding.counts)
    encoding = replace(read.encoding, design=design)

    rows, n_dropped, row_notes = usable(encoding, split).select(read.chunks)
    try:
        target, kind_notes = with_classes(encoding, request.kind, request.event, rows, read.untyped)
    except InputError as error:  # the other classes may be in the rows that were left out
        raise InputError(" ".join([str(error), *row_notes])) from None
    if encoding.counts is None and encoding.weights is None:
        _check_repeats(target, rows)
    held_out = None
    if split is not None:
        rows, held_out = _hold_out(split, target, rows)

    factors, level_notes = with_levels(design.factors, rows, read.untyped)
    encoding = replace(encoding, design=replace(design, target=target, factors=factors))
    encoding, gap_notes = with_stand_ins(encoding, rows)
    _check_model(encoding, read.left_out)

    notes = [*data.table.notes, *kind_notes, *read.notes, *row_notes, *gap_notes, *level_notes]
    notes += _single_level_notes(encoding.design)
    if split is not None and held_out is not None:
        held_out, note = _scorable(encoding, held_out, split)
        notes.append(note)
    clusters = groupings_of([(name,) for name in encoding.cluster], rows, read.untyped)
    notes += map(_cluster_note, clusters)
    groups: list[Task[Array]] = [grouping.codes for grouping in clusters]
    if encoding.time is not None:
        groups.append(time_ranks(encoding.time, rows))
    absorbed = groupings_of(design.absorbed, rows, read.untyped)
    return Scanned(
        Encoder(encoding, tuple(groups)), rows, held_out, n_dropped, tuple(notes), absorbed
    )


def rescan(data: Opened, encoding: Encoding, where: str | None = None) -> Scanned:
    """Read other rows, target included. They are weighted if they have the column for it.

    The `where` of the fit chooses none of them: only one that is given here does.
    """
    weights, counts = (_if_present(data, name) for name in (encoding.weights, encoding.counts))
    notes = [
        f"The table has no column {name!r}, so that does not weigh its rows."
        for name in (encoding.weights, encoding.counts)
        if name not in (None, weights, counts)
    ]
    encoding = replace(encoding, weights=weights, counts=counts, cluster=(), where=None, time=None)
    if where is not None:
        find = model_spelling(data.table, encoding)
        encoding = replace(encoding, where=parse_where(where, find, data.table.names))
    rows = read_as_fitted(data, encoding)
    if encoding.where is not None:
        rows, note = select_where(encoding.where, rows)
        notes.append(note)
    rows, n_dropped, row_notes = usable(encoding).select(rows)
    if encoding.unseen == "missing":
        before, rows = rows.starts()[1], rows.where(encoding.known)
        if unseen := before - rows.starts()[1]:
            if unseen == before:
                raise InputError("No rows are left: each has a level that was not in training.")
            n_dropped += unseen
            row_notes.append(f"Left out {unseen:,} rows for levels that were not in training.")
    return Scanned(
        Encoder(encoding, may_average=encoding.unseen == "average"),
        rows,
        None,
        n_dropped,
        (*data.table.notes, *notes, *row_notes),
    )


def _refuse_what_has_no_fit(design: Design) -> None:
    if design.absorbed:
        raise InputError("Absorbed effects cannot be fitted yet.")


def _read(
    data: Opened,
    encoding: Encoding,
    wildcards: Collection[str],
    kind: str | None,
    split: Split | None,
) -> _Read:
    design, where = encoding.design, encoding.where
    kinds = training_kinds(encoding, split, settled=False)
    quantity = is_quantity(design, kind)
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
    return _Read(encoding, chunks, untyped, list(left_out.values()), notes)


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


def _left_out_of(kept: Chunks, wildcards: list[str], data: Opened) -> dict[str, str]:
    """In the kept rows alone a column may be empty or an identifier, as a firm's name in one year."""
    if not wildcards:
        return {}
    survey = Survey(wildcards, set(wildcards), set(data.table.unnamed))
    return survey.left_out(kept.fold(survey.profile, merge_profiles))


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


def _hold_out(split: Split, target: Factor, rows: Chunks) -> tuple[Chunks, Chunks]:
    """Return the rows to fit, and those to test on."""
    choose = held_out_rows(split, target, rows)
    fitted = rows.where(partial(unless, choose))
    if target.categorical and split.kinds:
        [seen] = seen_labels([target], fitted, math.inf)
        codes = set(map(Lookup(target.levels).code, seen.labels or ()))
        if absent := [level for code, level in enumerate(target.levels) if code not in codes]:
            raise InputError(
                f"Every row of the class {absent[0]!r} would be held out, so the fit could not "
                "learn it. Give a smaller test_size, or hold out in another way."
            )
    return fitted, rows.where(choose)


def _check_repeats(target: Factor, rows: Chunks) -> None:
    n_classes = len(target.levels)
    if n_classes > 2 * FEW_VALUES and n_classes >= NEARLY_ALL * (n_rows := rows.starts()[1]):
        raise InputError(
            f"The target {target.name!r} has {n_classes:,} different values in {n_rows:,} rows, "
            "so they are not classes. Choose another target, or kind='linear' for a quantity."
        )


def _check_model(encoding: Encoding, left_out: list[str]) -> None:
    design = encoding.design
    if not encoding.names and (left_out or not design.intercept):
        raise InputError(
            " ".join([f"No column is left to explain {design.target.name!r}.", *left_out])
            + " Add a column or a term that varies."
        )
    if (size := len(encoding.names) * len(design.target.levels)) > MAX_COEFFICIENTS:
        raise InputError(
            f"{len(encoding.names):,} columns for each of {len(design.target.levels):,} classes "
            f"make {size:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}. Merge rare "
            "classes or levels, or leave a column out."
        )
    if len({*encoding.names, "Intercept"}) <= len(encoding.names):
        names = ["Intercept", *encoding.names]
        twice = next(name for name, count in Counter(names).items() if count > 1)
        raise InputError(f"The name {twice!r} would stand for two terms. Rename the column.")


def _single_level_notes(design: Design) -> list[str]:
    return [
        f"Column {f.expression.column!r} is {f.levels[0]!r} in every row, so it explains nothing."
        for f in design.factors
        if f.n_levels == 1
    ]


def _scorable(encoding: Encoding, held_out: Chunks, split: Split) -> tuple[Chunks | None, str]:
    """Keep the held-out rows that the model can predict."""
    known = held_out.where(encoding.known)
    n_held, n_known = held_out.starts()[1], known.starts()[1]
    note = split.note(n_held)
    if n_known < n_held:
        note += f" {n_held - n_known:,} are not scored: no fitted row has their level."
    return known if n_known else None, note


def _cluster_note(clusters: Grouping) -> str:
    count = clusters.n_levels
    caution = " With so few, the standard errors tend to be too small." * (count < FEW_CLUSTERS)
    return f"The rows form {count:,} clusters by {clusters.columns[0]!r}.{caution}"


def _if_present(data: Opened, name: str | None) -> str | None:
    with suppress(InputError):
        if name is not None and data.table.find(name):
            return name
    return None
