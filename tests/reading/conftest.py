import math

import pytest

from fitline.reading import ReadOptions
from fitline.reading.columns import Numbers
from fitline.reading.formats import delimited
from fitline.reading.staging import opened
from fitline.reading.wanted import Wanted


class Contents(dict):
    """Each column as a list, with None for what is missing."""

    notes = ""
    places = ()


def contents(data, columns=None, expect=None, places=False, **options):
    with opened(data, ReadOptions(**options), n_jobs=2) as source:
        kinds = {name: (expect or {}).get(name) for name in columns or source.table.names}
        result = Contents({name: [] for name in kinds})
        chunks = source.read(Wanted.of(source.table, kinds)).chunks
        for chunk in chunks.each(lambda chunk: chunk):
            for name, column in chunk.columns.items():
                if isinstance(column, Numbers):
                    result[name] += [None if math.isnan(x) else x for x in column.values.tolist()]
                else:
                    result[name] += [None if k < 0 else column.levels[k] for k in column.codes]
        result.notes = " ".join(source.table.notes)
        if places:
            batches = Wanted.of(source.table, kinds).batches(source.table)
            result.places = [batch.place(row) for batch in batches for row in range(batch.n_rows)]
        return result


@pytest.fixture(scope="session")
def read():
    return contents


@pytest.fixture(scope="session")
def read_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "table.csv"

    def write_and_read(text, *arguments, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return contents(path, *arguments, **options)

    return write_and_read


@pytest.fixture
def small_pieces(monkeypatch):
    """Let a file of a few hundred rows go the way of a large one."""
    monkeypatch.setattr(delimited, "PIECE_BYTES", 256)
