"""What a model file holds, and whether its parts agree with one another."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.rows import Split
from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.fitting.settings import KINDS
from fitline.inference.summary import Summary
from fitline.linalg.arrays import Array


@dataclass(frozen=True)
class SavedModel:
    """A model from `fitline.fit`."""

    encoding: Encoding
    fitted: Fitted
    summary: Summary
    split: Split | None = None

    def checks(self) -> Iterator[tuple[bool, str]]:
        """Yield whether each part is sound, and its name. A check may rely on those before it."""
        fitted, encoding, summary = self.fitted, self.encoding, self.summary
        yield from _fitted_checks(fitted)
        yield encoding.well_formed, "encoding"
        p = fitted.coef.shape[1]
        try:
            yield len(encoding.names) == p, "encoding"
        except InputError:  # past the limit on columns
            yield False, "encoding"
        yield len(encoding.classes or ()) == fitted.n_classes, "classes"
        yield fitted.kind == "logistic" or len(fitted.coef) == 1, "fitted.coef"
        yield summary.kind == fitted.kind and summary.classes == encoding.classes, "summary"
        yield _can_be_shown(summary), "summary"
        if (known := summary.uncertainty) is not None:
            shapes = _is_real(known.shift, p) and _is_real(known.root, None, 1 + p)
            yield shapes and len(fitted.coef) == 1, "summary.uncertainty"


@dataclass(frozen=True)
class SavedEstimator:
    """An estimator: the name of its class, its parameters, and what it learned.

    The dicts may hold None, booleans, numbers, text, lists, tuples, dicts and NumPy arrays.
    """

    name: str
    parameters: dict[str, Any]
    fitted: Fitted
    classes: Array | None
    feature_names: tuple[str, ...] | None
    attributes: dict[str, Any]

    def checks(self) -> Iterator[tuple[bool, str]]:
        """Yield whether each part is sound, and its name. A check may rely on those before it."""
        yield from _fitted_checks(self.fitted)
        shape = (0,) if self.classes is None else self.classes.shape
        yield shape == (self.fitted.n_classes,), "classes"
        names = self.feature_names
        yield names is None or len(names) == self.fitted.coef.shape[1], "feature_names"


def _fitted_checks(fitted: Fitted) -> Iterator[tuple[bool, str]]:
    yield fitted.kind in KINDS, "fitted.kind"
    finite = _is_real(fitted.coef, None, None) and bool(np.isfinite(fitted.coef).all())
    yield finite and len(fitted.coef) > 0, "fitted.coef"
    K, p = fitted.coef.shape
    finite = _is_real(fitted.intercept, K) and bool(np.isfinite(fitted.intercept).all())
    yield finite, "fitted.intercept"
    yield 0 <= fitted.threshold <= 1, "fitted.threshold"
    yield all(0 <= column < p for column in fitted.aliased or ()), "fitted.aliased"
    if fitted.class_weights is not None:
        yield _is_real(fitted.class_weights, fitted.n_classes), "fitted.class_weights"
    if fitted.separation is not None:
        marks = fitted.separation.infinite
        sound = marks.dtype == bool and marks.shape == (fitted.n_classes - 1, 1 + p)
        yield sound, "fitted.separation"
    if (tuning := fitted.tuning) is not None:
        n = tuning.grid.size
        sound = _is_real(tuning.grid, n) and _is_real(tuning.losses, n, None)
        yield sound and _is_real(tuning.path, n, None, p) and 0 <= tuning.best < n, "fitted.tuning"


def _is_real(array: Array, *shape: int | None) -> bool:
    """Whether the array holds floats in this shape, where None stands for any length."""
    return (
        array.dtype.kind == "f"
        and array.ndim == len(shape)
        and all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True))
    )


def _can_be_shown(summary: Summary) -> bool:
    """A summary's dicts are free in form, so the test of them is to use them."""
    try:
        return bool(repr(summary))
    except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError):
        return False
