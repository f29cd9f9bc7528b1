"""Reads a table once, into chunks that later steps can go through as often as they need."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.tables.chunks import Chunks, LocalChunks, as_chunk, empty_chunk, holding
from fitline.tables.columns import Batch, Numbers
from fitline.tables.design import Design
from fitline.tables.labels import is_missing, label_array
from fitline.tables.reading import ReadOptions, Table, open_table
from fitline.tables.spill import Spill
from fitline.tables.survey import Profiles, Survey, merge_profiles

_STRICTNESS = ("labels", "categories", None, "numbers")


def is_dask(data: object) -> bool:
    dask = sys.modules.get("dask.dataframe")
    return dask is not None and isinstance(data, dask.DataFrame)


@dataclass(frozen=True)
class Wanted:
    """Columns to read: the table's name for each of ours, and what some of them must hold."""

    names: Mapping[str, str]
    kinds: Mapping[str, Any]
    dates: Collection[str] | None  # ours that held dates in the fit; None before the fit

    @classmethod
    def of(
        cls, table: Table, kinds: Mapping[str, str | None], dates: Collection[str] | None = None
    ) -> "Wanted":
        """Find columns that hold "numbers", "labels" or, for None, whichever they turn out to."""
        names: dict[str, str] = {}
        for ours in kinds:
            theirs = table.find(ours)
            if names.setdefault(theirs, ours) != ours:
                raise InputError(
                    f"The column {theirs!r} would stand for both {names[theirs]!r} and {ours!r}. "
                    "Give the table a column for each."
                )
        expected = {theirs: kinds[ours] for theirs, ours in names.items() if kinds[ours]}
        return cls({ours: theirs for theirs, ours in names.items()}, expected, dates)

    def batches(self, table: Table, raw: bool = False) -> Iterator[Any]:
        for batch in table.batches(list(self.names.values()), expect=self.kinds, raw=raw):
            for ours, theirs in self.names.items():
                if self.dates is not None and self.kinds.get(theirs) == "numbers":
                    _check_dates(batch, theirs, ours in self.dates)
            yield batch


def _check_dates(batch: Batch, name: str, fitted_on_dates: bool) -> None:
    """Refuse numbers for dates, and the reverse: a spreadsheet counts its days from 1899."""
    column = batch.columns[name]
    if isinstance(column, Numbers) and column.dates != fitted_on_dates:
        for row in np.flatnonzero(~is_missing(column))[:1]:
            cause = (
                f"{column.values[row]:.15g} is not a date, and the model was fitted on dates. "
                "Write it as 2024-01-31; in a spreadsheet, format the cells as dates."
                if fitted_on_dates
                else "this is a date, and the model was fitted on plain numbers. "
                "Give such numbers here too, or fit the model again on dates."
            )
            raise InputError(f"Column {name!r}, {batch.place(int(row))}: {cause}")


def column_kinds(design: Design, *, settled: bool, target: bool) -> dict[str, str | None]:
    """Return what each column has to hold. Until a design is `settled`, a bare name may be either.

    A column that is both a number and a category is read as numbers, which can serve as both.
    """
    kinds: dict[str, str | None] = {}
    for factor in (*([design.target] if target else []), *design.factors, *design.offsets):
        bare = factor.expression.is_column
        kind = "numbers" if settled or not bare else None
        if bare and factor.categorical:
            # The reader knows how a file writes its numbers, such as 0,5 for the level 0.5.
            numeric = label_array(factor.levels).dtype.kind in "if"
            kind = "categories" if settled and numeric else "labels"
        for name in factor.expression.columns:
            kinds[name] = max(kind, kinds.get(name, kind), key=_STRICTNESS.index)
    return kinds


@dataclass(frozen=True)
class Opened:
    """An open table. For a Dask frame, `table` is its header alone."""

    data: Any
    table: Table
    options: ReadOptions
    n_jobs: int | None
    spill: Spill

    def read(self, wanted: Wanted, survey: Survey | None = None) -> tuple[Chunks, Profiles]:
        survey = survey or Survey((), (), ())
        if is_dask(self.data):
            from fitline.tables.partitions import read_partitions

            chunks = read_partitions(self.data, wanted, self.options)
            return chunks, chunks.fold(survey.profile, merge_profiles)
        loaders, resident = [], self.table.in_memory
        profiles: Profiles = {}
        unwanted: set[str] = set()
        for index, batch in enumerate(wanted.batches(self.table)):
            names = {ours: theirs for ours, theirs in wanted.names.items() if ours not in unwanted}
            chunk = as_chunk(batch, index, names)
            profiles = merge_profiles(profiles, survey.profile(chunk))
            unwanted = survey.overflowing(profiles)
            if not resident and index > 0:
                chunk = replace(chunk, place=partial(self._place, wanted, index))
            loaders.append(holding(chunk) if resident else self.spill.keep(chunk))
        loaders = loaders or [holding(empty_chunk(wanted.names))]
        return LocalChunks(loaders, self.n_jobs, resident), profiles

    def _place(self, wanted: Wanted, index: int, row: int) -> str:
        """Name a row by reading up to it again. A batch's own `place` may hold on to its text."""
        return next(islice(wanted.batches(self.table), index, None)).place(row)


@contextmanager
def opened(
    data: Any, options: ReadOptions, n_jobs: int | None = None, progress: Any = None
) -> Iterator[Opened]:
    """Open a path, a glob or a frame. Its chunks last until the block ends."""
    header = data._meta if is_dask(data) else data
    with open_table(header, options, progress, n_jobs) as table, Spill() as spill:
        yield Opened(data, table, options, n_jobs, spill)
