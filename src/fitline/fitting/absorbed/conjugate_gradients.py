"""Conjugate gradients for several right sides at once (Hestenes and Stiefel, 1952)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array


class Step(NamedTuple):
    """One entry for each right side. The step is along what `times` was last given."""

    lengths: Array
    gains: Array  # how far it lowers the sum of squares
    errors: Array  # about how far that is still above its minimum


def conjugate_gradients(
    times: Callable[[Array], Array],
    precondition: Callable[[Array], Array],
    residual: Array,
    enough: Array,
) -> Iterator[Step]:
    """Yield steps until each error is within `enough`. The `residual` is kept up to date in place.

    The matrix may be singular. Polak and Ribière's formula allows an inexact preconditioner.
    """
    direction = precondition(residual)
    errors = _dots(residual, direction)
    while (active := errors > enough).any():
        product = times(direction)
        curvature = _dots(direction, product)
        active &= curvature > 0
        lengths = np.divide(errors, curvature, out=np.zeros_like(errors), where=active)
        product *= lengths
        residual -= product
        guess = precondition(residual)
        kept = np.divide(-_dots(product, guess), errors, out=np.zeros_like(errors), where=active)
        gains, errors = lengths * errors, _dots(residual, guess) * active
        yield Step(lengths, gains, errors)
        direction = guess + kept * direction


def _dots(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->j", left, right)
