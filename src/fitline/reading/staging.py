"""Reads a table once, into chunks that later steps can go through as often as they need."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from fitline.errors import InputError
from fitline.reading.chunks import Chunks, LocalChunks, as_chunk, empty_chunk, holding
from fitline.reading.conventions import Conventions
from fitline.reading.opening import open_table
from fitline.reading.options import ReadOptions
from fitline.reading.profiles import Profiles, Survey, merge_profiles
from fitline.reading.spill import Spill
from fitline.reading.table import Table


def is_dask(data: object) -> bool:
    dask = sys.modules.get("dask.dataframe")
    return dask is not None and isinstance(data, dask.DataFrame)


@dataclass(frozen=True)
class Wanted:
    """Columns to read: the table's name for each of ours, and what some of them must hold."""

    names: Mapping[str, str]
    kinds: Mapping[str, Any]
    conventions: Conventions | None  # of the training table; None for that table itself
    every_row: bool = False  # rows of totals too

    @classmethod
    def of(
        cls,
        table: Table,
        kinds: Mapping[str, str | None],
        conventions: Conventions | None = None,
        every_row: bool = False,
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
        return cls(
            {ours: theirs for theirs, ours in names.items()}, expected, conventions, every_row
        )

    def batches(self, table: Table, raw: bool = False) -> Iterator[Any]:
        for batch in table.batches(list(self.names.values()), self.kinds, raw, self.every_row):
            for ours, theirs in self.names.items():
                if self.conventions is not None and self.kinds.get(theirs) == "numbers":
                    self.conventions.check(batch, ours, theirs)
            yield batch


class TrainingColumns(NamedTuple):
    """A training table, read once."""

    chunks: Chunks
    holds: dict[str, frozenset[str]]  # by column: "numbers", "dates", "booleans" or "text"
    left_out: dict[str, str]  # the identifiers and empty columns, each with the note that says so
    conventions: Conventions
    notes: list[str]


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
            from fitline.reading.partitions import read_partitions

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

    def read_training(
        self, kinds: Mapping[str, str | None], modelled: Collection[str], unasked: Collection[str]
    ) -> TrainingColumns:
        """Read the columns in `kinds`, and decide what the `modelled` ones hold.

        The `unasked` columns were not named by the user, so they may be left out.
        """
        survey = Survey([n for n in kinds if n in modelled], set(unasked), set(self.table.unnamed))
        chunks, profiles = self.read(Wanted.of(self.table, kinds), survey)
        left_out = survey.left_out(profiles)
        dates = tuple(name for name, profile in profiles.items() if "dates" in profile.kinds)
        units = tuple((name, unit) for name, p in profiles.items() for unit in p.units if unit)
        holds = {name: profile.kinds for name, profile in profiles.items()}
        notes = [*left_out.values(), *survey.suspects(profiles, left_out)]
        return TrainingColumns(chunks, holds, left_out, Conventions(dates, units), notes)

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
