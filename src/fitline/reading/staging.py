"""Reads a table once, into chunks that later steps can go through as often as they need."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from fitline.language import Message
from fitline.reading.cells.column import ColumnReader
from fitline.reading.cells.decisions import holds_codes
from fitline.reading.cells.evidence import MANY, Sign
from fitline.reading.chunks import (
    Chunk,
    Chunks,
    Loader,
    LocalChunks,
    as_chunk,
    empty_chunk,
    holding,
)
from fitline.reading.columns import Labels
from fitline.reading.conventions import Conventions
from fitline.reading.formats.part import block_rows
from fitline.reading.opening import open_table
from fitline.reading.options import ReadOptions
from fitline.reading.profiles import Profile, Profiler, Profiles, merge_profiles
from fitline.reading.reader import Reader, Revised
from fitline.reading.sentinels import check_sentinels, suspects
from fitline.reading.similar import merges
from fitline.reading.spill import Spill
from fitline.reading.table import Table
from fitline.reading.wanted import Wanted

__all__ = ["Opened", "TrainingColumns", "Wanted", "is_dask", "opened"]

_HOLDS: dict[str | None, str] = {Sign.DATE: "dates", Sign.BOOLEAN: "booleans", Sign.WORD: "text"}


def is_dask(data: object) -> bool:
    dask = sys.modules.get("dask.dataframe")
    return dask is not None and isinstance(data, dask.DataFrame)


class Staged(NamedTuple):
    chunks: Chunks
    profiles: Profiles
    reader: Reader


class TrainingColumns(NamedTuple):
    """A training table, read once."""

    chunks: Chunks
    holds: dict[str, frozenset[str]]  # by column: "numbers", "dates", "booleans" or "text"
    left_out: dict[
        str, Message
    ]  # the identifiers and empty columns, each with the note that says so
    conventions: Conventions
    notes: list[Message]


@dataclass(frozen=True)
class Opened:
    """An open table. For a Dask frame, `table` is its header alone."""

    data: Any
    table: Table
    options: ReadOptions
    n_jobs: int | None
    spill: Spill

    def read(self, wanted: Wanted, profiler: Profiler | None = None) -> Staged:
        reader = wanted.reader(self.table)
        if is_dask(self.data):
            from fitline.reading.partitions import read_partitions

            chunks = read_partitions(self.data, wanted, reader)
            return Staged(
                chunks, chunks.fold(profiler.profile, merge_profiles) if profiler else {}, reader
            )
        with suppress(Revised):
            return self._stage(wanted, reader, profiler)
        return self._stage(wanted, reader, profiler)  # now the reader has seen the whole table

    def _stage(self, wanted: Wanted, reader: Reader, profiler: Profiler | None) -> Staged:
        loaders: list[Loader] = []
        profiles: Profiles = {}
        names = wanted.names
        for index, batch in enumerate(reader.batches()):
            chunk = as_chunk(batch, index, names)
            if profiler:
                profiles = merge_profiles(profiles, profiler.profile(chunk))
                if unwanted := profiler.overflowing(profiles):
                    names = {ours: theirs for ours, theirs in names.items() if ours not in unwanted}
                    chunk = as_chunk(batch, index, names)
            if self.table.in_memory:
                loaders += map(holding, _cut_up(chunk))
            else:
                place = partial(_place, reader, index) if index else chunk.place
                loaders.append(self.spill.keep(replace(chunk, place=place)))
        loaders = loaders or [holding(empty_chunk(wanted.names))]
        return Staged(LocalChunks(loaders, self.n_jobs, self.table.in_memory), profiles, reader)

    def read_training(
        self, kinds: Mapping[str, str | None], modelled: Collection[str], unasked: Collection[str]
    ) -> TrainingColumns:
        """Read the columns in `kinds`, and decide what the `modelled` ones hold.

        The `unasked` columns were not named by the user, so they may be left out.
        """
        wanted, choice = Wanted.of(self.table, kinds), self.options.similar_labels
        will_merge = choice == "merge" or (choice is None and not self.table.in_memory)
        profiler = Profiler(set(modelled), set(unasked), set(self.table.unnamed), will_merge)
        chunks, profiles, reader = self.read(wanted, profiler)
        columns = {ours: reader.columns[theirs] for ours, theirs in wanted.names.items()}
        of_codes = [
            n for n, c in columns.items() if c.form == Sign.WORD and holds_codes(c.evidence)
        ]
        left_out = profiler.left_out(profiles, of_codes)
        notes = [*left_out.values(), *profiler.suspects(profiles, left_out)]
        holds = {
            name: _holds(columns[name], profiles.get(name)) for name in kinds if name in modelled
        }
        used = {name: profile for name, profile in profiles.items() if name not in left_out}
        conventions = wanted.learned(reader)
        units = dict(conventions.units)
        ends = [
            end
            for name, profile in used.items()
            if (column := columns[name]).form == Sign.NUMBER
            for end in suspects(name, profile, units.get(name, ""), column.not_na)
        ]
        check_sentinels(ends, chunks, notes.append)

        merged: dict[str, dict[str, str]] = {}
        of_totals: list[tuple[str, str]] = []
        for name, profile in used.items():
            if not profile.labels or Sign.CATEGORY in columns[name].evidence.rows:
                continue
            if choice != "keep" and (
                found := merges(name, profile.labels, will_merge, choice, notes.append)
            ):
                merged[name] = found
            # So that a row of totals gets a missing prediction, and is no unknown level.
            labels = sorted(reader.labels_of_totals[wanted.names[name]] - profile.labels.keys())
            of_totals += [(name, label) for label in labels[:MANY]]
        if merged:
            chunks = chunks.map(partial(_with_merged, merged))
        if merged or of_totals:
            pairs = tuple((name, *pair) for name, found in merged.items() for pair in found.items())
            conventions = replace(conventions, merged=pairs, na=(*conventions.na, *of_totals))
        return TrainingColumns(chunks, holds, left_out, conventions, notes)


def _holds(column: ColumnReader, profile: Profile | None) -> frozenset[str]:
    if profile is None or not profile.present:
        return frozenset()
    if profile.labels and all(isinstance(label, bool) for label in profile.labels):
        return frozenset(["booleans"])
    return frozenset([_HOLDS.get(column.form, "numbers")])


def _cut_up(chunk: Chunk) -> list[Chunk]:
    """Cut a frame into views for the threads. They share their levels, so each must outnumber them."""
    levels = [len(column.levels) for column in chunk.columns.values() if isinstance(column, Labels)]
    step = max(block_rows(len(chunk.columns)), 8 * max(levels, default=0))
    if chunk.n_rows <= step:
        return [chunk]
    starts = enumerate(range(0, chunk.n_rows, step))
    return [replace(chunk.take(slice(start, start + step)), index=index) for index, start in starts]


def _place(reader: Reader, index: int, row: int) -> str:
    """Name a row by reading up to it again. A batch's own `place` may hold on to its text."""
    return next(islice(reader.batches(), index, None)).place(row)


def _with_merged(merged: Mapping[str, Mapping[Any, str]], chunk: Chunk) -> Chunk:
    columns = dict(chunk.columns)
    for name, joins in merged.items():
        if isinstance(column := columns[name], Labels):
            columns[name] = column.renamed([joins.get(level, level) for level in column.levels])
    return replace(chunk, columns=columns)


@contextmanager
def opened(
    data: Any, options: ReadOptions, n_jobs: int | None = None, progress: Any = None
) -> Iterator[Opened]:
    """Open a path, a glob or a frame. Its chunks last until the block ends."""
    header = data._meta if is_dask(data) else data
    with open_table(header, options, progress, n_jobs) as table, Spill() as spill:
        yield Opened(data, table, options, n_jobs, spill)
