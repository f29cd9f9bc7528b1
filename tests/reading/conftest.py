import math

import pytest

from fitline.reading import ReadOptions, open_table, pieces
from fitline.reading.columns import Numbers


class Contents(dict):
    """Each column as a list, with None for what is missing."""

    notes = ""
    places = ()


def contents(data, columns=None, expect=None, **options):
    with open_table(data, ReadOptions(**options), n_jobs=2) as table:
        result = Contents({name: [] for name in columns or table.names})
        kinds, places = set(), []
        for batch in table.batches(list(result), expect):
            places += map(batch.place, range(batch.n_rows))
            for name, column in batch.columns.items():
                kinds.add((name, type(column)))
                if isinstance(column, Numbers):
                    result[name] += [None if math.isnan(x) else x for x in column.values.tolist()]
                else:
                    result[name] += [None if k < 0 else column.levels[k] for k in column.codes]
        assert len(kinds) <= len(result), "a column changed its kind"
        result.notes, result.places = " ".join(table.notes), places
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
    monkeypatch.setattr(pieces, "PIECE_BYTES", 256)
