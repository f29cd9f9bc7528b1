"""Keeps parsed chunks: the first in memory, and the rest in a temporary file.

Columns are kept as they were read, not encoded: levels and constants are known only at the end,
and a code is far smaller than its one-hot columns.
"""

import mmap
import pickle
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from typing import IO

from fitline.errors import InputError
from fitline.reading.chunks import Chunk, Loader, holding
from fitline.reading.columns import Numbers

# With its encoded copy and the reader's buffers, this much keeps the process under 500 MB.
MEMORY_BYTES = 100 << 20
_ALIGNMENT = 64
_LEVEL_BYTES = 64  # a short Python string


class Spill(AbstractContextManager["Spill"]):
    """The file has no name, so the system removes it even when the process is killed."""

    def __init__(self) -> None:
        self.file: IO[bytes] | None = None
        self.size = 0

    def keep(self, chunk: Chunk) -> Loader:
        """Return a function that gives the chunk back."""
        self.size += sum(
            c.values.nbytes
            if isinstance(c, Numbers)
            else c.codes.nbytes + _LEVEL_BYTES * len(c.levels)
            for c in chunk.columns.values()
        )
        if self.size <= MEMORY_BYTES:
            return holding(chunk)
        try:
            return self._write(chunk)
        except OSError as error:
            raise InputError(
                "The table is too large for memory, and its temporary copy cannot be written: "
                f"{error.strerror}. Free some space, or set TMPDIR to a folder on a larger disk."
            ) from None

    def _write(self, chunk: Chunk) -> Loader:
        if self.file is None:
            self.file = tempfile.TemporaryFile(prefix="fitline-")  # noqa: SIM115
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(dict(chunk.columns), protocol=5, buffer_callback=arrays.append)
        start = self.file.seek(-self.file.tell() % mmap.ALLOCATIONGRANULARITY, 1)
        places = []
        for content in (memoryview(outline), *(array.raw() for array in arrays)):
            low = self.file.seek(-self.file.tell() % _ALIGNMENT, 1) - start
            places.append(slice(low, low + self.file.write(content)))
        self.file.flush()
        return partial(_read, self.file, start, places, replace(chunk, columns={}))

    def __exit__(self, *error: object) -> None:
        if self.file is not None:
            with suppress(OSError):  # a full disk would fail again, on bytes that nobody needs
                self.file.close()


def _read(file: IO[bytes], start: int, places: Sequence[slice], empty: Chunk) -> Chunk:
    # Mapping reads only the columns that a task touches. It ends with the chunk's last array,
    # so the pages of a large file never add up in this process.
    view = memoryview(
        mmap.mmap(file.fileno(), places[-1].stop, offset=start, access=mmap.ACCESS_READ)
    )
    outline, *arrays = (view[place] for place in places)
    return replace(empty, columns=pickle.loads(outline, buffers=arrays))
