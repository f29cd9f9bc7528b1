import numpy as np
import pandas as pd
import pytest

from fitline.design.new_rows import rescan
from fitline.design.request import Request
from fitline.design.scan import learn
from fitline.design.table import read_table
from fitline.reading import ReadOptions
from fitline.reading.staging import opened


@pytest.fixture
def sales():
    """Numbers, text, codes and a boolean, with a target of each kind."""
    rng, n = np.random.default_rng(0), 400
    frame = pd.DataFrame(
        {
            "x": rng.uniform(1, 9, n),
            "z": rng.normal(size=n),
            "g": rng.choice(["a", "b", "C"], n),
            "h": rng.choice(["u", "v"], n),
            "k": rng.choice([2, 10, 1], n),
            "flag": rng.random(n) < 0.4,
            "w": rng.integers(1, 4, n),
            "firm": rng.integers(0, 30, n),
        }
    )
    signal = 0.4 * frame.x - frame.z + (frame.g == "b")
    return frame.assign(
        y=10 + signal + rng.normal(size=n),
        sold=np.where(signal + rng.logistic(size=n) > 2, "yes", "no"),
        grade=pd.cut(signal + 2 * rng.logistic(size=n), [-99, 1, 3, 99], labels=False) + 1,
    )


@pytest.fixture
def scan():
    """Return a function that scans a small table as a fit would, without fitting it."""

    def run(data, formula=None, **options):
        with opened(data, ReadOptions()) as table:
            request = Request(formula=formula, **options)
            return learn(read_table(table, request), request)

    return run


@pytest.fixture
def read():
    """Return a function that reads a small table's rows as one chunk, for an encoding."""

    def run(data, encoding):
        with opened(data, ReadOptions()) as table:
            [chunk] = rescan(table, encoding).rows.each(lambda chunk: chunk)
        return chunk

    return run


@pytest.fixture
def forms(tmp_path):
    """Return a function that gives a frame as itself, as three files and as a Dask frame."""
    import dask
    import dask.dataframe as dd

    def run(frame):
        for part, rows in enumerate(np.array_split(np.arange(len(frame)), 3)):
            frame.iloc[rows].to_csv(tmp_path / f"part{part}.csv", index=False)
        return frame, str(tmp_path / "part*.csv"), dd.from_pandas(frame, npartitions=4)

    with dask.config.set(scheduler="synchronous"):
        yield run


def written_out(part, encoding, n_rows):
    """Return a part of X, or of its derivative, as an array of all the columns."""
    return part.sums(np.eye(n_rows), len(encoding.names))
