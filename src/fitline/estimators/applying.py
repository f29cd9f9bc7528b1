"""Apply a fit to new rows, wherever they live."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.estimators import inputs
from fitline.estimators.training import part_matrix, row_chunked, sized
from fitline.families.family import Family
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.linalg.matrix import Matrix
from fitline.sources.block import Block
from fitline.sources.checks import LARGEST, column_name, refuse_value
from fitline.sources.memory import MemorySource
from fitline.sources.threads import THREADED_CELLS


class Coefficients(NamedTuple):
    """All that a prediction needs."""

    family: Family
    coef: Array  # (K, p)
    intercept: Array  # (K,), or (1,) for all scores
    threshold: float = 0.5


# From scores of shape (K, n) to one entry or row for each row of the data.
Finish = Callable[[Coefficients, Array], Array]
ColumnCheck = Callable[[Sequence[str] | None, int, int], None]  # names, columns, and expected


def finished_scores(
    X: Any,
    offset: Any,
    predictor: Coefficients,
    finish: Finish,
    check: ColumnCheck,
    n_jobs: int | None,
) -> Any:
    """Return finish(scores): on the GPU for a CuPy array, and lazily for a Dask one."""
    names, expected = inputs.feature_names(X), predictor.coef.shape[1]
    if inputs.is_dask(X):
        X = row_chunked(X)
        check(names, X.shape[1], expected)
        like = finish(predictor, np.zeros((len(predictor.coef), 0)))
        run = partial(_finished_part, predictor, finish, names)
        if offset is not None:
            import dask.array

            X = sized(X)
            arrays: Any = dask.array
            offset = arrays.broadcast_to(offset, X.shape[:1]).rechunk(X.chunks[:1])[:, None]
        if like.ndim == 1:
            return X.map_blocks(run, offset, drop_axis=1, meta=like)
        return X.map_blocks(run, offset, chunks=(X.chunks[0], like.shape[1:]), meta=like)
    matrix = inputs.read_matrix(X)
    check(names, matrix.shape[1], expected)
    if offset is not None:
        offset = namespace(matrix.data).asarray(inputs.read_offset(offset, matrix.shape[0]))
    if matrix.cells < THREADED_CELLS or namespace(matrix.data) is not np:
        return _finished(predictor, finish, names, matrix, offset, 0)
    source = MemorySource(
        Block(matrix, np.broadcast_to(0.0, matrix.shape[:1]), offset=offset), n_jobs
    )
    return np.concatenate(
        source.fold(
            lambda block: [_finished(predictor, finish, names, block.X, block.offset, block.start)]
        )
    )


def _finished(
    predictor: Coefficients,
    finish: Finish,
    names: Sequence[str] | None,
    X: Matrix,
    offset: Array | None,
    start: int,
) -> Array:
    with np.errstate(all="ignore"):
        eta = X.times(predictor.coef)
        eta += namespace(eta).asarray(predictor.intercept)[:, None]
        if offset is not None:
            eta += offset
        total = eta.item() if eta.size == 1 else float(eta.sum())
        if not math.isfinite(total):  # a bad value shows in the scores
            if fault := X.first_beyond(LARGEST):
                raise refuse_value(column_name(fault[1], names), start + fault[0], fault[2])
            if not np.isfinite(predictor.coef.sum() + predictor.intercept.sum()):
                raise InputError("coef_ or intercept_ holds NaN or infinity.")
            raise InputError(
                "The scores overflow: X is far outside the range of the training rows."
            )
    return finish(predictor, eta)


def _finished_part(
    predictor: Coefficients,
    finish: Finish,
    names: Sequence[str] | None,
    X: Any,
    offset: Any,
    block_info: Any = None,
) -> Array:
    start = block_info[0]["array-location"][0][0]  # NaN if earlier chunks have unknown sizes
    first = 0 if np.isnan(start) else int(start)
    offset = None if offset is None else inputs.read_offset(offset.ravel(), X.shape[0], first)
    try:
        return to_host(_finished(predictor, finish, names, part_matrix(X), offset, first))
    except InputError as error:
        if np.isnan(start):
            raise InputError(f"In chunk {block_info[0]['chunk-location'][0]}: {error}") from None
        raise


def name_mismatch(given: list[str], known: list[str]) -> str:
    """Return the message in the form that scikit-learn's own checks look for."""
    text = "The feature names should match those that were passed during fit.\n"
    unseen, missing = sorted(set(given) - set(known)), sorted(set(known) - set(given))
    for heading, names in (
        ("unseen at fit time", unseen),
        ("seen at fit time, yet now missing", missing),
    ):
        if names:
            shown = names[:5] + ["..."] * (len(names) > 5)
            text += f"Feature names {heading}:\n" + "".join(f"- {name}\n" for name in shown)
    if not (unseen or missing):
        text += "Feature names must be in the same order as they were in fit.\n"
    return text
