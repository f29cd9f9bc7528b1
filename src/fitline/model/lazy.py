"""Predictions for a Dask frame, as a Dask array that is computed when it is asked for."""

from functools import partial
from typing import Any

import dask.array
import numpy as np

from fitline.linalg.arrays import Array
from fitline.model.predictions import join, with_room_for_missing
from fitline.reading import ReadOptions
from fitline.reading.chunks import Chunk, Task, empty_chunk
from fitline.reading.partitions import lazy_parts
from fitline.reading.wanted import Wanted


def lazy_rows(frame: Any, wanted: Wanted, options: ReadOptions, task: Task[Array]) -> Any:
    """Return the Dask array of the task's results, one per row. Nothing is computed yet."""
    # Any partition may turn out to have a missing row, so all get a type that can hold one.
    like = with_room_for_missing(task(empty_chunk(wanted.names)))
    parts = lazy_parts(frame, wanted, options).apply(partial(_rows_of_part, task))
    arrays: Any = dask.array
    blocks = [arrays.from_delayed(part, (np.nan, *like.shape[1:]), meta=like) for part in parts]
    return arrays.concatenate(blocks, allow_unknown_chunksizes=True)


def _rows_of_part(task: Task[Array], chunks: list[Chunk]) -> Array:
    return join([with_room_for_missing(task(chunk)) for chunk in chunks])
