"""Puts rows in the order of a column of times, for Newey and West's standard errors."""

from functools import partial

import numpy as np

from fitline.design.cells import as_times
from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks, Task


def time_ranks(name: str, rows: Chunks) -> Task[Array]:
    """Return the task that gives each row of a chunk its rank in time. No two rows may share one."""
    times = np.sort(np.concatenate(rows.each(partial(as_times, name=name))))
    if len(repeated := times[1:][times[1:] == times[:-1]]):
        first, second, *_ = rows.fold(partial(_places_at, name, repeated[0]))
        raise InputError(
            f"Column {name!r} has the same time in {first} and {second}, and cov='HAC' needs one "
            "row for each time. For a panel, cluster by the unit, or by the unit and the time."
        )
    return partial(_ranks, name, times)


def _places_at(name: str, time: float, chunk: Chunk) -> list[str]:
    return [chunk.place(row) for row in np.flatnonzero(as_times(chunk, name) == time)[:2].tolist()]


def _ranks(name: str, times: Array, chunk: Chunk) -> Array:
    return np.searchsorted(times, as_times(chunk, name))
