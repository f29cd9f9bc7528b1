"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from fitline.errors import InputError
from fitline.reading.parts import Chunk, Dialect, Request, chunk_rows, counting_from


class ParquetFile:
    def __init__(self, path: str, decimal: str | None) -> None:
        self._path = path
        self.dialect = Dialect(typed=True, decimal=decimal)
        with self._open() as file:
            names = file.schema_arrow.names
        # pandas stores a frame's unnamed index under such a name. It is not one of the columns.
        self.header: Sequence[str] = [n for n in names if not n.startswith("__index_level_")]

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            # With the default buffering, memory grows with the file.
            with parquet.ParquetFile(self._path, pre_buffer=False, buffer_size=2**16) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"The Parquet file is damaged or cut short: {error}") from None

    def chunks(self, request: Request) -> Iterator[Chunk]:
        positions = range(len(self.header)) if request.raw else request.positions
        names = [self.header[position] for position in positions]
        with self._open() as file:
            start, n_rows = 0, file.metadata.num_rows
            for batch in file.iter_batches(chunk_rows(len(names)), columns=names):
                cells = [batch.column(batch.schema.get_all_field_indices(n)[0]) for n in names]
                place = counting_from(start + 1)
                start += batch.num_rows
                columns = dict(zip(positions, cells, strict=True))
                yield Chunk(columns, batch.num_rows, place, cells, start / max(1, n_rows))
