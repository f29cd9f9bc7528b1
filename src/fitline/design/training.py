"""What a training row needs, and how to find a model's training rows again in their table."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fitline.design.design import Design, Factor, column_kinds
from fitline.design.encoding import Encoding
from fitline.design.rows import Split, unless
from fitline.design.usable import Trials, Usable
from fitline.design.where import holds, select_where, with_where_columns
from fitline.linalg.arrays import Array
from fitline.reading import Table
from fitline.reading.chunks import Chunks, Task
from fitline.reading.staging import Opened
from fitline.reading.wanted import Wanted


def training_kinds(
    encoding: Encoding, split: Split | None, *, settled: bool
) -> dict[str, str | None]:
    """Return every column that is read for a training row, with what it has to hold."""
    kinds = column_kinds(encoding.design, settled=settled, target=True)
    for name in encoding.cluster:
        kinds.setdefault(name, "labels")
    if encoding.time is not None:
        kinds.setdefault(encoding.time, None)
    if split is not None:
        for name, kind in split.kinds.items():
            kinds.setdefault(name, kind)
    kinds |= {n: "numbers" for n in (encoding.weights, encoding.counts) if n is not None}
    return kinds if encoding.where is None else with_where_columns(kinds, encoding.where)


def usable(encoding: Encoding, split: Split | None = None) -> Usable:
    design = encoding.design
    roles = (encoding.weights, encoding.counts, encoding.time, *encoding.cluster)
    roles += tuple(split.kinds if split else ())
    columns = [*design.outcome_columns, *encoding.required, *(n for n in roles if n is not None)]
    trials = None if design.trials is None else Trials(design.target, design.trials)
    return Usable(columns, encoding.weights, encoding.counts, trials)


def held_out_rows(split: Split, target: Factor, rows: Chunks) -> Task[Array]:
    classes = Encoding(Design(target, (), ())).target if target.categorical else None
    return split.chooser(rows, classes, len(target.levels))


def read_as_fitted(data: Opened, encoding: Encoding, split: Split | None = None) -> Chunks:
    """Read the columns of a training row, each of which must hold what it did in the fit."""
    kinds = training_kinds(encoding, split, settled=True)
    return data.read(Wanted.of(data.table, kinds, encoding.conventions))[0]


def model_spelling(table: Table, encoding: Encoding) -> Callable[[str], str]:
    """Return a `find` that spells a column of this table as the model does, if it uses it."""
    spellings = {table.find(name): name for name in training_kinds(encoding, None, settled=True)}
    return lambda name: spellings.get(table.find(name), table.find(name))


def training_rows(data: Opened, encoding: Encoding, split: Split | None) -> tuple[Chunks, Array]:
    """Return the rows that the fit took from this table, and their mask within it."""
    split = split and split.spelled(model_spelling(data.table, encoding))
    rows = read_as_fitted(data, encoding, split)
    mask = np.ones(rows.starts()[1], dtype=bool)
    if encoding.where is not None:
        mask = np.concatenate(rows.each(partial(holds, encoding.where)))
        rows = select_where(encoding.where, rows)[0]
    chooser = usable(encoding, split)
    mask[mask] = np.concatenate(rows.each(chooser.mask))
    rows = chooser.select(rows)[0]
    if split is not None:
        trained = partial(unless, held_out_rows(split, encoding.design.target, rows))
        mask[mask] = np.concatenate(rows.each(trained))
        rows = rows.where(trained)
    return rows, mask
