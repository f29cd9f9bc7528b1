"""One table made of one or more parts: its column names, and the notes on reading it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeAlias

from fitline.errors import InputError
from fitline.language import Message, parts_of, remark
from fitline.reading.columns import Note, Place
from fitline.reading.formats.part import Part
from fitline.reading.names import Names
from fitline.reading.options import ReadOptions
from fitline.text import listing

Progress: TypeAlias = Callable[[int, int | None], None]

_MOST_NOTES = 50


@dataclass(frozen=True)
class Origin:
    """A part that is opened only when its turn comes. A frame has no name."""

    name: str | None
    size: int
    open: Callable[[ReadOptions, Note], Part]


class Table:
    """A context manager. It can be read any number of times, and has the first part's columns."""

    def __init__(
        self,
        origins: Sequence[Origin],
        options: ReadOptions,
        progress: Progress | None,
        cleanup: ExitStack,
    ) -> None:
        self.origins, self.progress = origins, progress
        self.in_memory = origins[0].name is None
        self.whole = ""  # what every place is "of", where the table is a partition of a larger one
        with cleanup:
            self._open_first(options)
            self._cleanup = cleanup.pop_all()

    def _open_first(self, options: ReadOptions) -> None:
        self.notes: list[Message] = []
        self.options = options
        with self.blaming(self.origins[0], always=True):
            self._first, self._names = self._open(self.origins[0])
        self.header, self.names, self.unnamed = (
            self._first.header,
            self._names.all,
            self._names.unnamed,
        )

    def _open(self, origin: Origin) -> tuple[Part, Names]:
        part = origin.open(self.options, partial(self.note_on, origin))
        return part, Names(part.header, on_a_page=not part.dialect.typed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def find(self, name: str) -> str:
        """Return the column of this name, or the one that differs only in case and spaces."""
        return self.names[self._names.position(str(name))]

    def try_header(self, header: int, names: Sequence[str]) -> None:
        """Take this line for the header, if it has these columns and the one that was found has not."""
        options = self.options
        if options.header is None and not all(map(self._names.candidates, names)):
            with suppress(InputError):
                self._open_first(replace(options, header=header))
            if not all(map(self._names.candidates, names)):
                self._open_first(options)

    def parts(self) -> Iterator[tuple[Origin, Part, Names]]:
        yield self.origins[0], self._first, self._names
        for origin in self.origins[1:]:
            with self.blaming(origin):
                part, names = self._open(origin)
            if extra := [name for name in names.all if not self._names.candidates(name)]:
                note = Message(
                    "The first file lacks {names}, so they were skipped.", names=listing(extra)
                )
                self.note_on(origin, note)
            yield origin, part, names

    def place_in(self, origin: Origin, place: Place) -> Place:
        whole = self.whole if len(self.origins) == 1 else repr(origin.name)
        return partial(_place_of, place, whole) if whole else place

    def note(self, text: Message) -> None:
        if text not in self.notes and len(self.notes) <= _MOST_NOTES:
            is_full = len(self.notes) == _MOST_NOTES
            self.notes.append(Message("There are more notes like these.") if is_full else text)

    def note_on(self, origin: Origin, text: Message) -> None:
        if len(self.origins) > 1:
            fact, advice, caveat = parts_of(text)
            text = remark(
                Message("In {name!r}: {text}", name=origin.name, text=fact), advice, caveat
            )
        self.note(text)

    @contextmanager
    def blaming(self, origin: Origin, always: bool = False) -> Iterator[None]:
        """Name the file in an error, where the user could not otherwise tell which it is."""
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot read {origin.name!r}: {error.strerror or error}.") from None
        except InputError as error:
            if origin.name is None or not (always or len(self.origins) > 1):
                raise
            raise InputError(f"In {origin.name!r}: {error}") from None


def _place_of(place: Place, whole: str, row: int) -> str:
    return Message("{place} of {whole}", place=place(row), whole=whole)
