"""From what the user gave to the parts of a table: globs, pipes, and each file's format."""

import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from fitline.errors import InputError
from fitline.reading.delimited import DelimitedFile
from fitline.reading.frames import Frame
from fitline.reading.options import ReadOptions
from fitline.reading.parts import Note, Part
from fitline.reading.table import Origin, Progress, Table

_DEFAULTS = ReadOptions()


def open_table(
    data: Any,
    options: ReadOptions = _DEFAULTS,
    progress: Progress | None = None,
    n_jobs: int | None = None,
) -> Table:
    """Open a path, a glob, a list of those, "-" for standard input, a frame or a dict of columns.

    `progress(done_bytes, total_bytes)` is called as files are read.

    >>> with open_table({"Area": ["1,5", "2,25"]}) as table:
    ...     [batch.columns["area"].values.tolist() for batch in table.batches(["area"])]
    [[1.5, 2.25]]
    """
    paths = input_paths(data)
    if not paths:
        frame = Frame(data, options.decimal)
        return Table([Origin(None, 0, lambda note: frame)], None, ExitStack())
    with ExitStack() as cleanup:
        origins = []
        for path in paths:
            name = "standard input" if path == "-" else path
            try:
                stored = path if path != "-" and os.path.isfile(path) else _stored(path, cleanup)
                opener = partial(_open_file, stored, options, n_jobs)
                origins.append(Origin(name, os.path.getsize(stored), opener))
            except OSError as error:
                raise InputError(f"Cannot read {name!r}: {error.strerror}.") from None
        return Table(origins, progress, cleanup.pop_all())


def input_paths(data: Any) -> list[str]:
    """Return the files that `data` names, with globs expanded; none if it is a frame."""
    given: Sequence[Any] = data if isinstance(data, (list, tuple)) else [data]
    if not all(isinstance(item, (str, os.PathLike)) for item in given):
        return []
    return [path for item in given for path in _expanded(os.path.expanduser(os.fspath(item)))]


def _expanded(path: str) -> list[str]:
    if os.path.isdir(path):
        pattern = os.path.join(path, "*.csv")
        raise InputError(f"{path!r} is a folder. Name a file in it, or a glob such as {pattern!r}.")
    if path == "-" or os.path.exists(path):
        return [path]
    if found := sorted(filter(os.path.isfile, glob.glob(path, recursive=True))):
        return found
    if "://" in path:
        raise InputError(f"{path!r} is an address. Download the file, and name the copy.")
    raise InputError(
        f"No file matches {path!r}." if glob.escape(path) != path else f"There is no file {path!r}."
    )


def _stored(path: str, cleanup: ExitStack) -> str:
    """Copy a pipe to a temporary file, since Parquet and workbooks are read from their end."""
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("'-' stands for standard input, but nothing is piped in.")
    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fitline-"))
    with open(os.path.join(folder, "input"), "wb") as copy:
        if path == "-":
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with open(path, "rb") as pipe:
                shutil.copyfileobj(pipe, copy)
    return copy.name


def _open_file(path: str, options: ReadOptions, n_jobs: int | None, note: Note) -> Part:
    """Tell the format by the first bytes, which are right more often than the name."""
    with open(path, "rb") as file:
        magic = file.read(5)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from fitline.reading.workbook import Workbook

        return Workbook(path, options, note)
    if magic.startswith(b"PAR1") and not magic[4:].isalnum() and magic[4:] not in b",;\t":
        from fitline.reading.parquet import ParquetFile

        return ParquetFile(path, options.decimal)
    return DelimitedFile(path, options, note, n_jobs)
