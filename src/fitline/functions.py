"""The activation functions and one-hot coding. None of them overflows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fitline.errors import InputError
from fitline.linalg.arrays import Array, namespace


def sigmoid(z: ArrayLike) -> Any:
    """Return 1 / (1 + exp(-z)).

    >>> sigmoid([-1000, 0, 1000])
    array([0. , 0.5, 1. ])
    """
    xp = namespace(z)
    eta = xp.asarray(z, dtype=float)
    odds = xp.exp(-xp.abs(eta))
    return xp.where(eta >= 0, 1.0, odds) / (1 + odds)


def softmax(z: ArrayLike, axis: int = -1) -> Array:
    """Return exp(z) / sum(exp(z)) along an axis.

    >>> softmax([1000, 1000])
    array([0.5, 0.5])
    """
    xp = namespace(z)
    eta = xp.asarray(z, dtype=float)
    odds = xp.exp(eta - eta.max(axis=axis, keepdims=True))
    odds /= odds.sum(axis=axis, keepdims=True)
    return odds


def relu(z: ArrayLike) -> Any:
    """Return max(z, 0).

    >>> relu([-2, 3])
    array([0., 3.])
    """
    xp = namespace(z)
    return xp.maximum(xp.asarray(z, dtype=float), 0.0)


def one_hot(labels: ArrayLike, classes: ArrayLike | int | None = None) -> Array:
    """Return a row per label, with a 1 in the column of its class.

    `classes` lists the columns, or counts them for the labels 0, 1, 2 and so on. By default they
    are the sorted labels.

    >>> one_hot(["b", "a"])
    array([[0., 1.],
           [1., 0.]])
    """
    labels = np.ravel(labels)
    if classes is None:
        classes = np.unique(labels)
    elif isinstance(classes, (int, np.integer)):
        classes = np.arange(classes)
    matches = labels.astype(object)[:, None] == np.asarray(classes, dtype=object)
    for row in np.flatnonzero(~matches.any(axis=1))[:1]:
        raise InputError(
            f"Row {row}: the label {labels.tolist()[row]!r} is not one of the classes."
        )
    return matches.astype(float)


def class_probabilities(eta: Array) -> Array:
    """Return probabilities of shape (classes, n) from scores of shape (K, n).

    One score is the log odds of the second of two classes.
    """
    if len(eta) == 1:
        return sigmoid(namespace(eta).concatenate((-eta, eta)))
    return softmax(eta, axis=0)
