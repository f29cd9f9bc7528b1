"""Check what an estimator is given, once, and wrap it without copying."""

import sys
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_array

from fitline.errors import InputError, warn
from fitline.linalg.arrays import Array, namespace, on_gpu, to_host
from fitline.linalg.dense import Dense
from fitline.linalg.matrix import Matrix
from fitline.linalg.wrapping import as_matrix
from fitline.metrics.labels import encode, in_order, positions
from fitline.metrics.rows import Piece
from fitline.sources.checks import LARGEST, refuse_value
from fitline.text import listing

# A softmax this large is more likely a numeric target than classes, and its Hessian is out of reach.
MOST_CLASSES = 5_000


def is_dask(value: object) -> bool:
    return hasattr(value, "__dask_graph__")


def feature_names(X: Any) -> tuple[str, ...] | None:
    """Return a frame's column names, if all of them are text."""
    if isinstance(X, np.ndarray):
        return None
    names = list(getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", ()))
    return tuple(names) if names and all(isinstance(name, str) for name in names) else None


def _frame_values(X: Any) -> Any:
    """Return a frame's numbers as an array, with NaN for what is missing."""
    if hasattr(type(X), "column_names"):
        X = X.to_pandas()
    if not hasattr(X, "iloc"):
        return X.to_numpy()
    types = set(X.dtypes)
    if len(types) == 1 and all(
        isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in types
    ):
        return X.to_numpy()
    if all(hasattr(kind, "fill_value") and kind.fill_value == 0 for kind in types):
        return X.sparse.to_coo()
    if all(kind.kind in "fiub" for kind in types):
        return X.to_numpy(float, na_value=np.nan)
    return X.to_numpy(object, na_value=np.nan)


def read_matrix(X: Any) -> Matrix:
    if not (type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub" and X.size):
        X = _converted(X)
    return as_matrix(X)


def _converted(X: Any) -> Any:
    if on_gpu(X) and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return X
    names = feature_names(X)
    if hasattr(type(X), "columns") and all(X.shape):
        X = _frame_values(X)
    if np.ma.is_masked(X):
        X = X.astype(float).filled(np.nan)
    try:
        X = check_array(to_host(X), accept_sparse=True, dtype=None, ensure_all_finite=False)
    except ValueError as error:
        raise InputError(f"X: {error}") from None
    return X if X.dtype.kind in "fiub" else _numbers(X, "X", names)


def _numbers(values: Array, name: str, columns: tuple[str, ...] | None = None) -> Array:
    """Convert text or objects to floats, or name the first that is no number."""
    if values.dtype.kind not in "OUS":
        raise InputError(f"{name} holds {values.dtype} values. Convert them to real numbers.")
    try:
        return values.astype(float)
    except ValueError:
        for at, value in np.ndenumerate(values.astype(object)):
            try:
                np.asarray(value, float).item()
            except ValueError:
                place = (
                    name
                    if len(at) == 1
                    else f"Column {columns[at[1]] if columns else at[1]!r} of {name}"
                )
                raise InputError(
                    f"{place}, row {at[0]}: could not convert {value!r} to a number. "
                    "fitline.fit takes tables with text, and LogisticRegression a target of labels."
                ) from None
        raise


def vector(values: Any, name: str, n_rows: int) -> Array:
    if values is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if type(values) is not np.ndarray and not on_gpu(values):
        if hasattr(values, "tocsr"):
            raise InputError(f"{name} is sparse. Pass a dense array.")
        if np.ma.is_masked(values):
            values = values.astype(object).filled(np.nan)
        try:
            values = np.asarray(values)
        except ValueError:
            raise InputError(f"The rows of {name} differ in length.") from None
    check_length(values.shape, name, n_rows)
    return values


def check_length(shape: tuple[int, ...], name: str, n_rows: int) -> None:
    if shape[:1] != (n_rows,):
        raise InputError(
            f"Found input variables with inconsistent numbers of samples: X has {n_rows:,} rows, "
            f"and {name} has {shape[0] if shape else 0:,}."
        )


def _floats(values: Array, name: str) -> Array:
    if values.dtype.kind in "fiub":
        return values.astype(float, copy=False)
    if values.dtype.kind == "O" and (pandas := sys.modules.get("pandas")):
        values = np.where(pandas.isna(values), np.nan, values)
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name} must hold real numbers.")
    return _numbers(values, name)


def read_targets(y: Any, n_rows: int, several: bool) -> Array:
    """Return float64 targets, of one dimension or, if `several` are allowed, of two."""
    y = _floats(vector(y, "y", n_rows), "y")
    if y.ndim == 1 or (several and y.ndim == 2 and y.shape[1]):
        return y
    return _flat(y)


def _flat(y: Array) -> Array:
    if y.ndim == 2 and y.shape[1] == 1:
        text = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warn(text, DataConversionWarning)
        return y[:, 0]
    if y.ndim != 1:
        raise InputError(f"y should be a 1d array, with one value per row, not of shape {y.shape}.")
    return y


def read_weights(weights: Any, n_rows: int, start: int = 0) -> Array | None:
    if weights is None:
        return None
    if isinstance(weights, (int, float, np.number)):
        weights = np.full(n_rows, weights)
    weights = _floats(vector(weights, "sample_weight", n_rows), "sample_weight")
    if weights.ndim != 1:
        raise InputError(f"sample_weight must have one dimension, not the shape {weights.shape}.")
    if n_rows and not (weights.min() >= 0 and weights.max() < np.inf):
        if fault := Dense(weights[:, None]).first_beyond(LARGEST):
            raise refuse_value("sample_weight", start + fault[0], fault[2])
        row = int((weights < 0).argmax())
        raise InputError(
            f"sample_weight, row {start + row}: the weight {float(weights[row]):g} is negative. "
            "Weights must be zero or more; give a row the weight 0 to leave it out."
        )
    return weights


def find_labels(y: Any, n_rows: int, start: int = 0) -> tuple[Array, list[Any], Array]:
    """Return y as an array, the labels in it, and each row's index into them."""
    y = _flat(vector(y, "y", n_rows))
    try:
        labels, codes = encode(Piece("y", y, start)) if n_rows else ([], np.empty(0, np.intp))
    except InputError as error:
        raise InputError(
            f"Unknown label type (continuous or missing): {str(error).partition(' Labels are')[0]} "
            "Labels are words, booleans or whole numbers, and not NaN or infinity. "
            "For a numeric target, use LinearRegression."
        ) from None
    return y, labels, codes


def used_labels(labels: list[Any], codes: Array, weights: Array | None) -> list[Any]:
    """Return the labels that have weight: a row of weight zero is as good as absent."""
    if weights is None or not labels:
        return labels
    totals = np.bincount(to_host(codes), to_host(weights), len(labels))
    return [label for label, total in zip(labels, totals, strict=True) if total > 0]


def as_classes(labels: list[Any], dtype: Any, one_will_do: bool = False) -> Array:
    classes = in_order(labels)
    if not classes:
        raise InputError("Every weight is zero, so there is nothing to fit.")
    if len(classes) == 1 and not one_will_do:
        raise InputError(
            f"y has only one class, {classes[0]!r}, among the rows of non-zero weight. "
            "A classifier needs at least two."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. "
            "For a numeric target, use LinearRegression."
        )
    return np.array(classes, dtype=dtype)


def class_codes(labels: list[Any], codes: Array, classes: Array, weights: Array | None) -> Array:
    """Return each row's index into `classes`."""
    known = classes.tolist()
    if labels == known or not labels:
        return codes
    if unknown := [label for label in used_labels(labels, codes, weights) if label not in known]:
        raise InputError(
            f"y has the labels {listing(unknown)}, but the classes are {listing(known)}."
        )
    return namespace(codes).asarray(np.maximum(positions(labels, known), 0))[codes]


def read_groups(groups: Any, n_rows: int) -> Array:
    """Return each row's clusters as codes from 0, of shape (n, 1) or (n, 2)."""
    import pandas as pd

    labels = vector(to_host(groups), "groups", n_rows)
    if labels.shape[1:] not in ((), (1,), (2,)):
        raise InputError(
            f"groups must have one label per row, or two, not the shape {labels.shape}."
        )
    codes = np.column_stack([pd.factorize(column)[0] for column in labels.reshape(n_rows, -1).T])
    if codes.min() < 0:
        raise InputError(f"groups, row {codes.min(axis=1).argmin()}: the cluster is missing (NaN).")
    return codes


def read_offset(offset: Any, n_rows: int, start: int = 0) -> Array | None:
    if offset is None:
        return None
    offset = np.full(n_rows, offset) if np.isscalar(offset) else vector(offset, "offset", n_rows)
    if (offset := _floats(offset, "offset")).ndim != 1:
        raise InputError(f"offset must have one dimension, not the shape {offset.shape}.")
    if fault := Dense(offset[:, None]).first_beyond(LARGEST):
        raise refuse_value("offset", start + fault[0], fault[2])
    return offset
