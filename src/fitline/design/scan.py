"""From a training table to an encoding, and the rows that it fits."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.design.blocks import Encoder
from fitline.design.constants import learn_constants
from fitline.design.design import Design, Factor
from fitline.design.encoding import Encoding
from fitline.design.evaluation import raw_values
from fitline.design.fixed_effects import FixedEffect
from fitline.design.gaps import with_stand_ins
from fitline.design.grouping import Grouping, groupings_of
from fitline.design.levels import seen_labels, with_levels
from fitline.design.limits import MAX_COEFFICIENTS
from fitline.design.request import Request
from fitline.design.rows import Split, unless
from fitline.design.singletons import informative_rows
from fitline.design.table import TrainingTable
from fitline.design.target import FEW_VALUES, with_classes
from fitline.design.times import time_ranks
from fitline.design.training import (
    held_out_rows,
    usable,
)
from fitline.errors import InputError
from fitline.language import Message, remark, sentences
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks, Task
from fitline.reading.labels import Lookup
from fitline.reading.profiles import NEARLY_ALL

# The sandwich is right only as the clusters grow many; this is the usual rule of thumb.
FEW_CLUSTERS = 30


@dataclass(frozen=True)
class Scanned:
    """Rows that an encoder can encode, and what was left out on the way."""

    encoder: Encoder
    rows: Chunks
    held_out: Chunks | None
    n_dropped: int
    notes: tuple[Message, ...]
    absorbed: tuple[FixedEffect, ...] = ()  # with the value 0 for each level that has rows
    clusters: tuple[Grouping, ...] = ()


def learn(table: TrainingTable, request: Request, target: Factor | None = None) -> Scanned:
    """Learn the constants and the levels from the rows. The `target` may be settled already."""
    encoding, split, untyped = table.encoding, table.split, table.untyped
    design = learn_constants(encoding.design, table.chunks, encoding.counts)
    encoding = replace(encoding, design=design)
    rows, n_dropped, row_notes = usable(encoding, split).select(table.chunks)
    if target is None:
        target, kind_notes = _settled(encoding, request, rows, untyped, row_notes)
    else:
        target, kind_notes = target if target.categorical else design.target, []
    held_out = None
    if split is not None:
        rows, held_out = _hold_out(split, target, rows)
    encoding = replace(encoding, design=replace(design, target=target))
    rows, absorbed, absorbed_notes = informative_rows(encoding, request.kind, rows, untyped)

    factors, level_notes = with_levels(design.factors, rows, untyped)
    encoding = replace(encoding, design=replace(encoding.design, factors=factors))
    encoding, gap_notes = with_stand_ins(encoding, rows)
    _check_model(encoding, table.left_out)

    notes = [*table.reading_notes, *kind_notes, *table.notes, *row_notes, *absorbed_notes]
    notes += [*gap_notes, *level_notes, *_single_level_notes(encoding.design)]
    if split is not None and held_out is not None:
        held_out, note = _scorable(replace(encoding, fixed_effects=absorbed), held_out, split)
        notes.append(note)
    clusters = _clusters(encoding, absorbed, rows, untyped)
    notes += map(_cluster_note, clusters)
    groups: list[Task[Array]] = [each.codes for each in (*(e.levels for e in absorbed), *clusters)]
    if encoding.time is not None:
        groups.append(time_ranks(encoding.time, rows))
    encoder = Encoder(encoding, tuple(groups))
    return Scanned(encoder, rows, held_out, n_dropped, tuple(notes), absorbed, clusters)


def settled_target(table: TrainingTable, request: Request) -> tuple[Factor, list[Message]]:
    """Return the target with its classes, if it has any, and the notes on what is modelled."""
    encoding = table.encoding
    design = replace(encoding.design, factors=(), terms=(), offsets=())
    design = learn_constants(design, table.chunks, encoding.counts)
    rows, _, row_notes = usable(encoding, table.split).select(table.chunks)
    if not design.target.expression.is_column:  # a value such as log(0) spoils only its own group
        rows = rows.where(partial(_is_finite, design.target))
    return _settled(replace(encoding, design=design), request, rows, table.untyped, row_notes)


def _is_finite(target: Factor, chunk: Chunk) -> Array:
    return np.isfinite(raw_values(target.expression, chunk))


def _settled(
    encoding: Encoding,
    request: Request,
    rows: Chunks,
    untyped: Collection[str],
    row_notes: list[Message],
) -> tuple[Factor, list[Message]]:
    try:
        target, notes = with_classes(encoding, request.kind, request.event, rows, untyped)
    except InputError as error:  # the other classes may be in the rows that were left out
        raise InputError(" ".join([str(error), *row_notes])) from None
    if encoding.counts is None and encoding.weights is None:
        _check_repeats(target, rows)
    return target, notes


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


def _check_model(encoding: Encoding, left_out: list[Message]) -> None:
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


def _single_level_notes(design: Design) -> list[Message]:
    return [
        Message(
            "Column {name!r} is {level!r} in every row, so it explains nothing.",
            name=f.expression.column,
            level=f.levels[0],
        )
        for f in design.factors
        if f.n_levels == 1
    ]


def _scorable(encoding: Encoding, held_out: Chunks, split: Split) -> tuple[Chunks | None, Message]:
    """Keep the held-out rows that the model can predict."""
    known = held_out.where(encoding.known)
    n_held, n_known = held_out.starts()[1], known.starts()[1]
    note = split.note(n_held)
    if n_known < n_held:
        unscored = Message(
            "{n:,} are not scored: no fitted row has their level.", n=n_held - n_known
        )
        note = sentences(note, unscored)
    return known if n_known else None, note


def _clusters(
    encoding: Encoding, absorbed: Sequence[FixedEffect], rows: Chunks, untyped: Collection[str]
) -> tuple[Grouping, ...]:
    known = {effect.levels.columns: effect.levels for effect in absorbed if not effect.has_gaps}
    columns = [(name,) for name in encoding.cluster]
    return tuple(known.get(own) or groupings_of([own], rows, untyped)[0] for own in columns)


def _cluster_note(clusters: Grouping) -> Message:
    count, name = clusters.n_levels, clusters.columns[0]
    fact = Message("The rows form {count:,} clusters by {name!r}.", count=count, name=name)
    if count >= FEW_CLUSTERS:
        return fact
    caveat = Message(
        "The intervals rest on only {count:,} groups of {name!r}, so they are probably too narrow.",
        count=count,
        name=name,
    )
    too_small = Message("With so few, the standard errors tend to be too small.")
    return remark(sentences(fact, too_small), caveat=caveat)
