"""One table made of one or more parts, read as batches of numbers and labels."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeAlias

import pyarrow as pa

from fitline.errors import InputError
from fitline.reading.columns import Batch, cut
from fitline.reading.footer import ends_in_totals
from fitline.reading.meaning import ColumnReader
from fitline.reading.names import Names
from fitline.reading.parts import Chunk, Note, Part, Place, Request
from fitline.text import listing

Progress: TypeAlias = Callable[[int, int | None], None]

_MOST_NOTES = 50


@dataclass(frozen=True)
class RawBatch(Batch):
    """A batch that also has every input column as it was typed, as a pyarrow RecordBatch."""

    cells: Any = None


@dataclass(frozen=True)
class Origin:
    """A part that is opened only when its turn comes. A frame has no name."""

    name: str | None
    size: int
    open: Callable[[Note], Part]


class Table:
    """A context manager. It can be read any number of times, and has the first part's columns."""

    def __init__(
        self, origins: Sequence[Origin], progress: Progress | None, cleanup: ExitStack
    ) -> None:
        self._origins, self._progress = origins, progress
        self.notes: list[str] = []
        self.in_memory = origins[0].name is None
        with cleanup:
            with self._blaming(origins[0], always=True):
                self._first = origins[0].open(partial(self._note_on, origins[0]))
                self._names = Names(self._first.header)
            self._cleanup = cleanup.pop_all()
        self.names, self.unnamed = self._names.all, self._names.unnamed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def find(self, name: str) -> str:
        """Return the column of this name, or the one that differs only in case and spaces."""
        return self.names[self._names.position(str(name))]

    def batches(
        self,
        columns: Iterable[str],
        expect: Mapping[str, str] | None = None,
        raw: bool = False,
        every_row: bool = False,
    ) -> Iterator[Batch]:
        """Yield these columns, each of one kind throughout. No batch is empty.

        `expect` forces a column to be "numbers" or "labels" (from a text file, as typed).
        "categories" gives numbers if all the first cells are numbers, and otherwise labels.
        With `raw`, each batch is a `RawBatch`.
        """
        readers = {
            name: ColumnReader(self.find(name), (expect or {}).get(name), self._note)
            for name in columns
        }
        done, total = 0, sum(origin.size for origin in self._origins)
        for origin, part, names in self._parts():
            with self._blaming(origin):
                for batch, share in self._read_part(origin, part, names, readers, raw, every_row):
                    yield batch
                    if self._progress:
                        self._progress(done + round(share * origin.size), total)
            done += origin.size

    def _parts(self) -> Iterator[tuple[Origin, Part, Names]]:
        yield self._origins[0], self._first, self._names
        for origin in self._origins[1:]:
            with self._blaming(origin):
                part = origin.open(partial(self._note_on, origin))
                names = Names(part.header)
            if extra := [name for name in names.all if not self._names.candidates(name)]:
                self._note_on(
                    origin, f"The first file lacks {listing(extra)}, so they were skipped."
                )
            yield origin, part, names

    def _read_part(
        self,
        origin: Origin,
        part: Part,
        names: Names,
        readers: Mapping[str, ColumnReader],
        raw: bool,
        every_row: bool,
    ) -> Iterator[tuple[Batch, float]]:
        at = {name: names.position(reader.name) for name, reader in readers.items()}
        plain: dict[int, str | None] = {}
        # Two names for one column may want it in two ways, so it must arrive as text.
        distinct = sorted(set(at.values()))
        request = Request(distinct, raw, plain if len(distinct) == len(at) else None)
        for reader in readers.values():
            reader.start_part(part.dialect)
        is_first = True
        for chunk in part.chunks(request):
            if not chunk.n_rows:
                continue
            self._settle_kinds(readers, {name: chunk.columns[k] for name, k in at.items()}, part)
            columns = {}
            for name, reader in readers.items():
                columns[name] = reader.convert(chunk.columns[at[name]], chunk.place)
                if reader.plain:
                    plain[at[name]] = reader.numbers.mark
                else:
                    plain.pop(at[name], None)
            n_rows, is_whole = chunk.n_rows, is_first and chunk.share == 1
            is_first = False
            if is_whole and not (part.dialect.typed or every_row):
                note = partial(self._note_on, origin)
                if ends_in_totals(columns.values(), n_rows, chunk.place, note):
                    n_rows -= 1
                    columns = {name: cut(c, slice(n_rows)) for name, c in columns.items()}
            place = self._place(origin, chunk.place)
            if raw:
                cells = self._cells(chunk, names).slice(0, n_rows)
                yield RawBatch(columns, n_rows, place, cells), chunk.share
            else:
                yield Batch(columns, n_rows, place), chunk.share

    def _settle_kinds(
        self, readers: Mapping[str, ColumnReader], cells: Mapping[str, Any], part: Part
    ) -> None:
        """Decide each column's kind, reading ahead for those that are empty at first."""
        for name, reader in readers.items():
            if reader.kind is None:
                reader.settle(cells[name], part.dialect)
        if empty := [reader for reader in readers.values() if reader.kind is None]:
            self._read_ahead(empty)
            for reader in empty:
                reader.kind = reader.kind or "numbers"

    def _read_ahead(self, readers: list[ColumnReader]) -> None:
        for origin, part, names in self._parts():
            with self._blaming(origin):
                positions = [names.position(reader.name) for reader in readers]
                for chunk in part.chunks(Request(sorted(set(positions)))):
                    for reader, position in zip(readers, positions, strict=True):
                        if reader.kind is None and chunk.n_rows:
                            reader.settle(chunk.columns[position], part.dialect)
                    if all(reader.kind for reader in readers):
                        return

    def _cells(self, chunk: Chunk, names: Names) -> Any:
        """Return the cells as typed, in the order of the first part's columns."""
        cells = list(chunk.cells)
        if names.all != self.names:
            found = map(names.candidates, self.names)
            cells = [cells[at[0]] if at else pa.nulls(chunk.n_rows, pa.string()) for at in found]
        return pa.RecordBatch.from_arrays(cells, names=list(self._first.header))

    def _place(self, origin: Origin, place: Place) -> Place:
        if len(self._origins) == 1:
            return place
        return lambda row: f"{place(row)} of {origin.name!r}"

    def _note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) <= _MOST_NOTES:
            is_full = len(self.notes) == _MOST_NOTES
            self.notes.append("There are more notes like these." if is_full else text)

    def _note_on(self, origin: Origin, text: str) -> None:
        self._note(text if len(self._origins) == 1 else f"In {origin.name!r}: {text}")

    @contextmanager
    def _blaming(self, origin: Origin, always: bool = False) -> Iterator[None]:
        """Name the file in an error, where the user could not otherwise tell which it is."""
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot read {origin.name!r}: {error.strerror or error}.") from None
        except InputError as error:
            is_named = str(error).startswith("In ")
            if origin.name is None or is_named or not (always or len(self._origins) > 1):
                raise
            raise InputError(f"In {origin.name!r}: {error}") from None
