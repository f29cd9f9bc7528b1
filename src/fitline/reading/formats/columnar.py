"""Parquet and Feather files, which are streamed, and only the columns in use."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyarrow import ipc, parquet

from fitline.errors import InputError
from fitline.reading.arrow import is_text
from fitline.reading.formats.part import TYPED, CellBlock, Selection, block_rows, counting_from


class _ColumnarFile(ABC):
    dialect = TYPED

    def __init__(self, path: str) -> None:
        self._path = path
        with _explaining_damage():
            self._schema = self._read_schema()
        # pandas stores a frame's unnamed index under such a name. It is not one of the columns.
        self.header: Sequence[str] = [
            n for n in self._schema.names if not n.startswith("__index_level_")
        ]

    @abstractmethod
    def _read_schema(self) -> Any: ...

    @abstractmethod
    def _batches(self, names: list[str]) -> Iterator[tuple[Any, float]]:
        """Yield record batches of these columns, each with the share that has been read."""

    def blocks(self, selection: Selection) -> Iterator[CellBlock]:
        positions = range(len(self.header)) if selection.raw else list(selection.kinds)
        names, start = [self.header[position] for position in positions], 1
        # The order of a dictionary is that of a factor's levels, if pandas or R wrote it.
        has_factors = bool({b"pandas", b"r"} & (self._schema.metadata or {}).keys())
        with _explaining_damage():
            for batch, share in self._batches(names):
                cells = [batch.column(batch.schema.get_all_field_indices(n)[0]) for n in names]
                columns = dict(
                    zip(positions, map(_ordered, cells) if has_factors else cells, strict=True)
                )
                yield CellBlock(
                    columns, batch.num_rows, counting_from(start), cells, share, share == 1
                )
                start += batch.num_rows


class ParquetFile(_ColumnarFile):
    def _open(self) -> Any:
        # With the default buffering, memory grows with the file. Spark's old timestamps would
        # wrap around outside the years 1677 to 2262, if they were read as nanoseconds.
        return parquet.ParquetFile(
            self._path, pre_buffer=False, buffer_size=2**16, coerce_int96_timestamp_unit="us"
        )

    def _read_schema(self) -> Any:
        with self._open() as file:
            return file.schema_arrow

    def _batches(self, names: list[str]) -> Iterator[tuple[Any, float]]:
        with self._open() as file:
            done = 0
            for batch in file.iter_batches(block_rows(len(names)), columns=names):
                done += batch.num_rows
                yield batch, done / max(1, file.metadata.num_rows)


class FeatherFile(_ColumnarFile):
    def _read_schema(self) -> Any:
        with pa.OSFile(self._path) as file:
            return ipc.open_file(file).schema

    def _batches(self, names: list[str]) -> Iterator[tuple[Any, float]]:
        fields = [k for name in set(names) for k in self._schema.get_all_field_indices(name)]
        with pa.OSFile(self._path) as file:
            reader = ipc.open_file(file, options=ipc.IpcReadOptions(included_fields=sorted(fields)))
            for k in range(reader.num_record_batches):
                yield reader.get_batch(k), (k + 1) / reader.num_record_batches


def _ordered(cells: Any) -> Any:
    if not pa.types.is_dictionary(cells.type):
        return cells
    if is_text(cells.dictionary) and cells.dictionary.equals(cells.dictionary.sort()):
        return cells  # such levels keep their order anyway, and it must not pass for a ranking
    return pa.DictionaryArray.from_arrays(cells.indices, cells.dictionary, ordered=True)


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The file is damaged or cut short: {error}") from None
