"""An estimator's X, y and weights as a source of rows."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.estimators import inputs
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.linalg.matrix import Matrix
from fitline.linalg.wrapping import as_matrix
from fitline.sources.block import Block
from fitline.sources.device import to_device
from fitline.sources.memory import MemorySource
from fitline.sources.source import Source
from fitline.sources.threads import check_n_jobs


class Training(NamedTuple):
    source: Source
    names: Sequence[str] | None
    classes: Array | None = None
    flat: bool = True  # whether y had one dimension
    n_outputs: int = 1  # classes, or else targets
    has_offset: bool = False


class Task(NamedTuple):
    """What y is to be read as: labels, of known `classes` or not, or else numbers."""

    labels: bool
    several: bool = False
    classes: Array | None = None
    one_class: bool = False  # whether a single class will do


def _beside(X: Matrix, values: Array | None) -> Any:
    """Return the values where X is, on the host or on the GPU."""
    xp = namespace(X.data)
    return None if values is None else to_host(values) if xp is np else xp.asarray(values)


def read_training(
    X: Any, y: Any, weights: Any, offset: Any, task: Task, n_jobs: Any, device: str | None
) -> Training:
    check_n_jobs(n_jobs)
    names = inputs.feature_names(X)
    if inputs.is_dask(X):
        training = _read_distributed(X, y, weights, offset, task, names)
    else:
        training = _read_local(X, y, weights, offset, task, names, n_jobs)
    if device is None:
        return training
    return training._replace(source=to_device(training.source, device))


def _read_local(
    X: Any, y: Any, weights: Any, offset: Any, task: Task, names: Sequence[str] | None, n_jobs: Any
) -> Training:
    matrix = inputs.read_matrix(X)
    n = matrix.shape[0]
    weights, classes, flat = inputs.read_weights(weights, n), task.classes, True
    if task.labels:
        y, labels, codes = inputs.find_labels(y, n)
        if classes is None:
            classes = inputs.as_classes(
                inputs.used_labels(labels, codes, weights), y.dtype, task.one_class
            )
        y = inputs.class_codes(labels, codes, classes, weights)
    else:
        y = inputs.read_targets(y, n, task.several)
        flat, y = y.ndim == 1, y.reshape(n, -1)
    offset = _beside(matrix, inputs.read_offset(offset, n))
    block = Block(matrix, _beside(matrix, y), _beside(matrix, weights), offset=offset)
    source = MemorySource(block, int(n_jobs) if n_jobs else None, names)
    n_outputs = y.shape[1] if classes is None else len(classes)
    return Training(source, names, classes, flat, n_outputs, offset is not None)


def row_chunked(X: Any) -> Any:
    """Return a Dask array or frame as an array whose chunks are whole rows."""
    X = X.to_dask_array() if hasattr(X, "to_dask_array") else X
    return X.rechunk({1: -1}) if X.ndim == 2 and len(X.chunks[1]) > 1 else X


def part_matrix(X: Any) -> Matrix:
    if isinstance(X, np.ndarray):  # an array that came over the network may be unfit for BLAS
        X = np.require(X, requirements="A")
    return inputs.read_matrix(X) if X.shape[0] else as_matrix(X.astype(float))


def _part_labels(y: Any, weights: Any, offset: Any, start: int) -> list[Any]:
    weights = inputs.read_weights(weights, len(y), start)
    return inputs.used_labels(*inputs.find_labels(y, len(y), start)[1:], weights)


def _part(
    task: Task, all_rows: int, X: Any, y: Any, weights: Any, offset: Any, start: int
) -> Block:
    matrix, n = as_matrix(part_matrix(X).data, all_rows), X.shape[0]
    weights = inputs.read_weights(weights, n, start)
    if task.classes is None:
        y = inputs.read_targets(y, n, task.several)
        y = y[:, None] if y.ndim == 1 else y
    else:
        y = inputs.class_codes(*inputs.find_labels(y, n, start)[1:], task.classes, weights)
    offset = _beside(matrix, inputs.read_offset(offset, n, start))
    return Block(matrix, _beside(matrix, y), _beside(matrix, weights), offset=offset, start=start)


def _aligned(values: Any, name: str, sizes: tuple[int, ...]) -> Any:
    """Return the values as delayed parts of these sizes."""
    import dask.array

    if name != "y" and (values is None or np.isscalar(values)):
        return [values] * len(sizes)
    if not inputs.is_dask(values):
        values = dask.array.asarray(inputs.vector(values, name, sum(sizes)), name=False)  # type: ignore[no-untyped-call]
    values = sized(values)
    inputs.check_length(values.shape, name, sum(sizes))
    return values.rechunk({0: sizes}).to_delayed().ravel()


def sized(values: Any) -> Any:
    values = row_chunked(values)
    return values.copy().compute_chunk_sizes() if np.isnan(values.shape[0]) else values


def _read_distributed(
    X: Any, y: Any, weights: Any, offset: Any, task: Task, names: Sequence[str] | None
) -> Training:
    from fitline.sources.cluster import ClusterSource, delayed, tree_merge

    X = sized(X)
    if X.ndim != 2 or not X.size:
        raise InputError(f"X must have rows and columns, not the shape {X.shape}.")
    sizes = X.chunks[0]
    starts = np.cumsum([0, *sizes[:-1]]).tolist()
    per_row = {"y": y, "sample_weight": weights, "offset": offset}
    rest = list(
        zip(*(_aligned(v, name, sizes) for name, v in per_row.items()), starts, strict=True)
    )
    if task.labels and task.classes is None:
        labels = tree_merge([delayed(_part_labels)(*part) for part in rest], _union)
        task = task._replace(classes=inputs.as_classes(labels, None, task.one_class))
    make = delayed(partial(_part, task, X.shape[0]), pure=False)
    parts = [make(rows, *others) for rows, others in zip(X.to_delayed().ravel(), rest, strict=True)]
    source = ClusterSource(parts, X.shape[0], X.shape[1], hasattr(X._meta, "tocsr"), names)
    flat = task.labels or not task.several or np.ndim(y) == 1
    n_targets = 1 if flat else np.shape(y)[1]
    n_outputs = n_targets if task.classes is None else len(task.classes)
    return Training(source, names, task.classes, flat, n_outputs, offset is not None)


def _union(left: list[Any], right: list[Any]) -> list[Any]:
    return list(dict.fromkeys(left + right))
