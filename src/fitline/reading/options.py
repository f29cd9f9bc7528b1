"""What a user may say about a file, and the limits on what is read."""

from dataclasses import dataclass
from typing import TypedDict

from fitline.errors import InputError

MAX_COLUMNS = 50_000
MAX_LEVELS = 100_000  # in one column
MAX_ROW_BYTES = 4 * 2**20
MAX_WORKBOOK_BYTES = 2**30  # unpacked; a sheet is held in memory
MAX_SHEET_CELLS = 20_000_000

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class Reading(TypedDict, total=False):
    """How to read a file. Whatever is left out is found from the file."""

    encoding: str | None
    delimiter: str | None
    decimal: str | None
    sheet: str | int | None


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. None leaves the choice to the reader. Making one checks it."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None  # a name, or a number that counts from 1

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"The encoding {self.encoding!r} is unknown. "
                "Give --encoding a name such as utf-8, cp1252, gbk or utf-16."
            ) from None
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter, str(self.delimiter))
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
                raise InputError(
                    f"--delimiter must be one character, such as ';', or 'tab', not {delimiter!r}."
                )
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
