"""Writing files so that a failed or interrupted run leaves the old one whole."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fitline.errors import InputError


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
        with _draft_beside(path) as (file, target):
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            if target.exists():
                shutil.copymode(target, file.name)
            os.replace(file.name, target)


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
def _draft_beside(path: str | os.PathLike[str]) -> Iterator[tuple[BinaryIO, Path]]:
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise OSError(errno.EISDIR, "it is a folder")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    # Not tempfile, whose files are private: a new output should get the user's usual mode.
    draft = target.with_name(f".fitline-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            yield file, target
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, which is no fault of the path
    except OSError as error:
        cause = "its folder does not exist" if error.errno == errno.ENOENT else error.strerror
        raise InputError(f"Cannot write {os.fspath(path)!r}: {cause or error}.") from None
