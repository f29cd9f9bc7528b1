"""Writing files so that a failed or interrupted run leaves the old one whole."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fitline.errors import InputError

_OPEN_FILES = "/proc/self/fd"
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".ods")
_NOT_PAGES = (".pdf", ".docx", ".doc", ".json", ".png", ".svg", ".md", ".tex")


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only if the block ends without an error.

    A link is followed. A device or a pipe cannot be replaced, so it is written directly.
    """
    with _explained(path):
        if _is_stream(path):
            with open(path, "ab") as file:
                yield file
            return
        with _draft_beside(path) as (file, draft, target):
            yield file
            file.flush()
            os.fsync(file.fileno())
            if not draft.exists():
                # The unused src_dir_fd selects linkat, which follows /proc's link to the file.
                os.link(f"{_OPEN_FILES}/{file.fileno()}", draft, src_dir_fd=file.fileno())
            file.close()
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)


def is_table_name(path: str | os.PathLike[str]) -> bool:
    """Whether other programs would take a file of this name for a table."""
    return os.fspath(path).lower().removesuffix(".gz").endswith(_TABLE_SUFFIXES)


def check_page_name(path: str | os.PathLike[str]) -> None:
    if is_table_name(path) or os.fspath(path).lower().endswith(_NOT_PAGES):
        raise InputError(
            f"A report is a web page, and {os.fspath(path)!r} names another kind of file. End it in "
            ".html; a browser prints that as PDF."
        )


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now what `atomic(path)` would raise on opening, and change nothing."""
    with _explained(path):
        if not _is_stream(path):
            with _draft_beside(path):
                pass


def _is_stream(path: str | os.PathLike[str]) -> bool:
    # Under a shell's redirection /dev/stdout leads to a plain file, which the shell holds open.
    if os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/")):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@contextmanager
def _draft_beside(path: str | os.PathLike[str]) -> Iterator[tuple[BinaryIO, Path, Path]]:
    """Yield an open file, the name that it has or may take, and the file that it is to replace."""
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise OSError(errno.EISDIR, "it is a folder")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    # Not tempfile, whose files are private: a new output should get the user's usual mode.
    draft = target.with_name(f".fitline-{os.urandom(8).hex()}.tmp")
    try:
        with _nameless_file(target.parent) or open(draft, "xb") as file:
            yield file, draft, target
    finally:
        draft.unlink(missing_ok=True)


def _nameless_file(folder: Path) -> BinaryIO | None:
    """Return a file that vanishes even if the process is killed. Most Linux disks offer one."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_OPEN_FILES):
        with suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, which is no fault of the path
    except OSError as error:
        cause = "its folder does not exist" if error.errno == errno.ENOENT else error.strerror
        raise InputError(f"Cannot write {os.fspath(path)!r}: {cause or error}.") from None
