"""From an open table to an encoding and the sources of its rows."""

import math
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from fitline.design.blocks import Encoder
from fitline.design.constants import learn_constants
from fitline.design.design import Design, Factor, column_kinds, plain
from fitline.design.encoding import Encoding
from fitline.design.levels import FEW_VALUES, seen_labels, with_classes, with_levels
from fitline.design.limits import MAX_COEFFICIENTS
from fitline.design.request import Request
from fitline.design.rows import Split, Usable, unless
from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunks, Task
from fitline.reading.labels import Lookup, sort_labels
from fitline.reading.profiles import NEARLY_ALL
from fitline.reading.staging import Opened, Wanted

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


def scan(data: Opened, request: Request) -> Scanned:
    """Read the training table, and learn its encoding."""
    encoding, wildcards = request.resolve(data.table)
    kinds = training_kinds(encoding, settled=False)
    if request.kind == "linear":
        kinds |= dict.fromkeys(encoding.design.target.expression.columns, "numbers")
    modelled = {*encoding.design.inputs, *encoding.design.target.expression.columns}
    columns = data.read_training(kinds, modelled, wildcards)
    chunks, left_out = columns.chunks, columns.left_out
    design = _typed(encoding.design.without(left_out), columns.holds)
    design = learn_constants(design, chunks, encoding.counts)
    encoding = replace(encoding, design=design, conventions=columns.conventions)

    rows, n_dropped, row_notes = usable(encoding).select(chunks)
    untyped = {
        name for name, kind in kinds.items() if kind == "labels" and not data.table.in_memory
    }
    try:
        target, kind_notes = with_classes(encoding.design.target, request.kind, rows, untyped)
    except InputError as error:  # the other classes may be in the rows that were left out
        raise InputError(" ".join([str(error), *row_notes])) from None
    if encoding.counts is None and encoding.weights is None:
        _check_repeats(target, rows)
    held_out = None
    if request.split is not None:
        choose = held_out_rows(request.split, target, rows)
        rows, held_out = rows.where(partial(unless, choose)), rows.where(choose)
    factors, level_notes = with_levels(encoding.design.factors, rows, untyped)
    encoding = replace(encoding, design=replace(encoding.design, target=target, factors=factors))
    _check_model(encoding, list(left_out.values()))

    notes = [*data.table.notes, *kind_notes, *columns.notes, *row_notes, *level_notes]
    if held_out is not None:
        held_out, held_notes = _scorable(encoding, held_out)
        notes += held_notes
    if clusters := _clusters(encoding, rows):
        notes.append(_cluster_note(*clusters))
    return Scanned(Encoder(encoding, clusters), rows, held_out, n_dropped, tuple(notes))


def rescan(data: Opened, encoding: Encoding) -> Scanned:
    """Read other rows, target included. They are weighted if they have the column for it."""
    weights, counts = (_if_present(data, name) for name in (encoding.weights, encoding.counts))
    notes = [
        f"The table has no column {name!r}, so that does not weigh its rows."
        for name in (encoding.weights, encoding.counts)
        if name not in (None, weights, counts)
    ]
    encoding = replace(encoding, weights=weights, counts=counts, cluster=None)
    rows, n_dropped, row_notes = usable(encoding).select(read_as_fitted(data, encoding))
    if encoding.unseen == "missing":
        before, rows = rows.starts()[1], rows.where(encoding.known)
        if unseen := before - rows.starts()[1]:
            if unseen == before:
                raise InputError("No rows are left: each has a level that was not in training.")
            n_dropped += unseen
            row_notes.append(f"Left out {unseen:,} rows for levels that were not in training.")
    return Scanned(
        Encoder(encoding), rows, None, n_dropped, (*data.table.notes, *notes, *row_notes)
    )


def read_as_fitted(data: Opened, encoding: Encoding) -> Chunks:
    """Read the columns of a training row, each of which must hold what it did in the fit."""
    kinds = training_kinds(encoding, settled=True)
    return data.read(Wanted.of(data.table, kinds, encoding.conventions))[0]


def training_kinds(encoding: Encoding, *, settled: bool) -> dict[str, str | None]:
    """Return every column that a training row needs, with what it has to hold."""
    kinds = column_kinds(encoding.design, settled=settled, target=True)
    if encoding.cluster is not None:
        kinds.setdefault(encoding.cluster, "labels")
    return kinds | {n: "numbers" for n in (encoding.weights, encoding.counts) if n is not None}


def usable(encoding: Encoding) -> Usable:
    return Usable(list(training_kinds(encoding, settled=True)), encoding.weights, encoding.counts)


def held_out_rows(split: Split, target: Factor, rows: Chunks) -> Task[Array]:
    classes = Encoding(Design(target, (), ())).target if target.categorical else None
    return split.chooser(rows, classes, len(target.levels))


def _typed(design: Design, holds: Mapping[str, frozenset[str]]) -> Design:
    """Make categories of the bare columns that hold text. A boolean is one as the target only."""

    def typed(factor: Factor, *kinds: str) -> Factor:
        if holds.get(factor.expression.column, frozenset()).intersection(kinds):
            return replace(factor, categorical=True)
        return factor

    factors = tuple(typed(factor, "text") for factor in design.factors)
    return replace(design, target=typed(design.target, "text", "booleans"), factors=factors)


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
    if design.offsets and len(design.target.levels) > 2:
        raise InputError(
            f"{design.offsets[0].name!r} would move all classes alike, and so do nothing. "
            "Leave it out: an offset suits linear and two-class models."
        )
    if len({*encoding.names, "Intercept"}) <= len(encoding.names):
        names = ["Intercept", *encoding.names]
        twice = next(name for name, count in Counter(names).items() if count > 1)
        raise InputError(f"The name {twice!r} would stand for two terms. Rename the column.")


def _scorable(encoding: Encoding, held_out: Chunks) -> tuple[Chunks | None, list[str]]:
    """Keep the held-out rows that the model can predict."""
    known = held_out.where(encoding.known)
    n_held, n_known = held_out.starts()[1], known.starts()[1]
    note = f"Held out {n_held:,} rows for testing."
    if n_known < n_held:
        note += f" {n_held - n_known:,} are not scored: no fitted row has their level."
    return known if n_known else None, [note]


def _clusters(encoding: Encoding, rows: Chunks) -> tuple[str, Lookup] | None:
    if encoding.cluster is None:
        return None
    [seen] = seen_labels([plain(encoding.cluster)], rows, math.inf)
    return encoding.cluster, Lookup(sort_labels(seen.labels or ()))


def _cluster_note(name: str, labels: Lookup) -> str:
    count = len(labels.exact)
    caution = " With so few, the standard errors tend to be too small." * (count < FEW_CLUSTERS)
    return f"The rows form {count:,} clusters by {name!r}.{caution}"


def _if_present(data: Opened, name: str | None) -> str | None:
    with suppress(InputError):
        if name is not None and data.table.find(name):
            return name
    return None
