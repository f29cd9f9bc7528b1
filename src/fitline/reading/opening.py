"""From what the user gave to the parts of a table: globs, pipes, and each file's format."""

import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from fitline.errors import InputError
from fitline.reading.columns import Note
from fitline.reading.formats.folders import WithFolderColumns, folder_columns
from fitline.reading.formats.frames import Frame
from fitline.reading.formats.part import Part
from fitline.reading.options import ReadOptions, option
from fitline.reading.table import Origin, Progress, Table

# A format is told by the first bytes, which are right more often than the name.
_MAGIC = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[^\w,;\t]",
    "feather": rb"ARROW1\0\0",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sav": rb"\$FL[23]@",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
# The options that suit only some formats, with those formats.
_SUITS = {
    "encoding": {"text", "dta", "sav", "sas7bdat", "xport"},
    "sheet": {"workbook"},
    **{name: {"text"} for name in ("delimiter", "quotes")},
    **{name: {"text", "workbook"} for name in ("header", "footer", "totals")},
}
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
    ...     table.find("area")
    'Area'
    """
    paths = input_paths(data)
    if not paths:
        _check_options(options, set(), "a data frame")
        frame = Frame(data)
        return Table([Origin(None, 0, lambda options, note: frame)], options, None, ExitStack())
    # One file that is named by itself is taken to be the whole table, wherever it lies.
    given = data[0] if isinstance(data, (list, tuple)) else data
    is_alone = len(paths) == 1 and os.path.isfile(os.path.expanduser(given))
    with ExitStack() as cleanup:
        origins, formats = [], set()
        for path, values in zip(paths, [{}] if is_alone else folder_columns(paths), strict=True):
            name = "standard input" if path == "-" else path
            try:
                stored = path if path != "-" and os.path.isfile(path) else _stored(path, cleanup)
                formats.add(kind := _format_of(stored))
                opener = partial(_open_file, stored, kind, {} if stored != path else values, n_jobs)
                origins.append(Origin(name, os.path.getsize(stored), opener))
            except OSError as error:
                raise InputError(f"Cannot read {name!r}: {error.strerror}.") from None
        _check_options(options, formats, f"a file of the format of {origins[0].name!r}")
        return Table(origins, options, progress, cleanup.pop_all())


def _check_options(options: ReadOptions, formats: set[str], what: str) -> None:
    for name, suited in _SUITS.items():
        if getattr(options, name) is not None and suited.isdisjoint(formats):
            raise InputError(f"{option(name)} does nothing to {what}. Leave it out.")


def input_paths(data: Any) -> list[str]:
    """Return the files that `data` names, with globs and folders expanded; none if it is a frame."""
    given: Sequence[Any] = data if isinstance(data, (list, tuple)) else [data]
    if not all(isinstance(item, (str, os.PathLike)) for item in given):
        return []
    return [path for item in given for path in _expanded(os.path.expanduser(os.fspath(item)))]


def _expanded(path: str) -> list[str]:
    if os.path.isdir(path):
        # Spark and Hive put markers beside the data, under names that start with _ or a point.
        names = sorted(glob.glob("**", root_dir=path, recursive=True))
        files = [
            os.path.join(path, name)
            for name in names
            if not re.search(r"(^|[/\\])_[^=]*([/\\]|$)", name)
        ]
        files = list(filter(os.path.isfile, files))
        if files and all(_format_of(file) == "parquet" for file in files):
            return files
        pattern = os.path.join(path, "*.csv")
        raise InputError(
            f"{path!r} is a folder, and not one of Parquet files alone. Name a file in it, or a "
            f"glob such as {pattern!r}."
        )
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


def _format_of(path: str) -> str:
    with open(path, "rb") as file:
        start = file.read(32)
    return next((kind for kind, magic in _MAGIC.items() if re.match(magic, start)), "text")


def _open_file(
    path: str,
    kind: str,
    values: Mapping[str, Any],
    n_jobs: int | None,
    options: ReadOptions,
    note: Note,
) -> Part:
    """Each format's library is loaded only when it is needed."""
    part: Part
    if kind == "text":
        from fitline.reading.formats.delimited import DelimitedFile

        part = DelimitedFile(path, options, note, n_jobs)
    elif kind == "workbook":
        from fitline.reading.formats.workbook import Workbook

        part = Workbook(path, options, note)
    elif kind in ("parquet", "feather"):
        from fitline.reading.formats.columnar import FeatherFile, ParquetFile

        part = ParquetFile(path) if kind == "parquet" else FeatherFile(path)
    else:
        from fitline.reading.formats.statistical import StatisticalFile

        part = StatisticalFile(path, options, note, kind)
    return WithFolderColumns(part, values) if values else part
