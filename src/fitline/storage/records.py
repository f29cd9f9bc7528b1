"""What a model file holds, and whether its parts agree with one another."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.grouping import Grouping
from fitline.design.rows import Split
from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.inference.by_group import GroupSummaries
from fitline.inference.summary import Summary
from fitline.language import Message
from fitline.linalg.arrays import Array

# No fit comes near these. Past them, a square overflows, a count loses digits, or a history of
# losses fills the memory.
_LARGEST_ROOT, _LARGEST_COUNT, _MOST_STEPS = 1e154, 2**63, 1000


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
        absorbed = tuple(effect.levels.columns for effect in encoding.fixed_effects)
        yield absorbed == encoding.design.absorbed, "encoding.fixed_effects"
        p = fitted.coef.shape[1]
        try:
            yield len(encoding.names) == p, "encoding"
        except InputError:  # past the limit on columns
            yield False, "encoding"
        yield len(encoding.classes or ()) == fitted.n_classes, "classes"
        yield fitted.family.n_targets == 1, "fitted.coef"
        yield summary.family == fitted.family and summary.classes == encoding.classes, "summary"
        yield _can_be_shown(summary), "summary"
        columns = [column for group in summary.groups or () for column in group.columns]
        yield all(0 <= column < p for column in columns), "summary.groups"
        if (sums := summary.data) is not None:
            yield _is_real(sums.rows, 4, 4) and _is_real(sums.columns, 2, p), "summary.data"
        if (known := summary.uncertainty) is not None:
            family, n_own = fitted.family, len(fitted.family.own_parameters)
            width = family.n_contrasts * (1 + p) + n_own
            roots = [root for root in (known.root, known.less, known.blind) if root is not None]
            sound = _is_real(known.shift, p) and all(_is_real(root, None, width) for root in roots)
            sound = sound and _is_real(known.first_terms, None, 1 + n_own)
            n_terms = family.n_contrasts * (len(known.first_terms) + p) if sound else -1
            yield len(summary.terms) == n_terms, "summary.uncertainty"
            yield 0 <= (known.df or 0) < _LARGEST_COUNT, "summary.uncertainty.df"
            yield not abs(known.sigma or 0.0) > _LARGEST_ROOT, "summary.uncertainty.sigma"


@dataclass(frozen=True)
class SavedGroups:
    """The models from `fitline.fit` with `by`. A group's code is its number in `groups`."""

    groups: Grouping
    encoding: Encoding
    together: GroupSummaries | None
    codes: Array
    shared_notes: tuple[Message, ...]
    alone: tuple[tuple[int, SavedModel], ...]
    failed: tuple[tuple[int, str], ...]
    notes: tuple[Message, ...]

    def checks(self) -> Iterator[tuple[bool, str]]:
        """Yield whether each part is sound, and its name. A check may rely on those before it."""
        yield self.groups.well_formed, "groups"
        yield self.encoding.well_formed, "encoding"
        codes, together = self.codes, self.together
        yield (
            codes.dtype.kind == "i" and codes.ndim == 1 and bool((np.diff(codes) > 0).all()),
            "codes",
        )
        others = [code for code, _ in (*self.alone, *self.failed)]
        yield sorted([*codes.tolist(), *others]) == list(range(self.groups.n_levels)), "codes"
        yield len(self.failed) < self.groups.n_levels, "failed"
        yield together is not None or not len(codes), "together"
        if together is not None:
            shape = 1 + len(self.encoding.names), len(codes)
            yield together.well_formed and together.w.shape == shape, "together"
            yield from _together_checks(together, len(self.encoding.classes or ()))
        for _, model in self.alone:
            yield from ((sound, f"alone.{part}") for sound, part in model.checks())
            yield model.encoding.classes == self.encoding.classes, "alone.classes"
            yield (
                set(model.encoding.design.inputs) <= set(self.encoding.design.inputs),
                "alone.encoding",
            )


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
    finite = _is_real(fitted.coef, None, None) and bool(np.isfinite(fitted.coef).all())
    yield finite and len(fitted.coef) > 0, "fitted.coef"
    K, p = fitted.coef.shape
    yield fitted.family.n_scores == K and fitted.family.well_formed, "fitted.family"
    if (ties := fitted.dependence) is not None:
        sound = _is_real(ties.relations, None, 1 + p) and _is_real(ties.slack, len(ties.relations))
        yield sound and bool(np.isfinite(ties.relations).all()), "fitted.dependence"
    finite = _is_real(fitted.intercept, K) and bool(np.isfinite(fitted.intercept).all())
    yield finite, "fitted.intercept"
    yield 0 <= fitted.threshold <= 1, "fitted.threshold"
    yield all(0 <= column < p for column in fitted.aliased or ()), "fitted.aliased"
    if fitted.class_weights is not None:
        yield _is_real(fitted.class_weights, fitted.n_classes), "fitted.class_weights"
    if fitted.separation is not None:
        marks = fitted.separation.infinite
        sound = marks.dtype == bool and marks.shape == (fitted.family.n_contrasts, 1 + p)
        yield sound and all(0 <= j < p for j in fitted.separation.leading), "fitted.separation"
    if (tuning := fitted.tuning) is not None:
        n = tuning.grid.size
        sound = _is_real(tuning.grid, n) and _is_real(tuning.losses, n, None)
        yield sound and _is_real(tuning.path, n, None, p) and 0 <= tuning.best < n, "fitted.tuning"


def _together_checks(together: GroupSummaries, n_classes: int) -> Iterator[tuple[bool, str]]:
    """A group's summary is made only when it is asked for, so its sums must be sound now."""
    family, sums = together.family, together.sums
    sound = family.n_scores == 1 and family.response.n_classes == n_classes
    yield sound and family.well_formed, "together.family"
    yield 0 <= together.threshold <= 1, "together.threshold"
    yield bool((abs(together.w[0]) < _LARGEST_ROOT).all()), "together.w"
    ranges = {
        "n": (len(together.w), _LARGEST_COUNT),
        "weight": (math.ulp(0), sys.float_info.max),
        "mean": (-_LARGEST_ROOT, _LARGEST_ROOT),
        "steps": (0, _MOST_STEPS),
        "dropped": (0, _LARGEST_COUNT),
        "squared" if "squared" in sums else "loss": (0, math.inf),
    }
    for name, (low, high) in ranges.items():
        values = sums.get(name, np.array(low))
        yield bool(((low <= values) & (values <= high)).all()), f"together.sums.{name}"
    of_response = {"hits", "predicted"} if n_classes else {"absolute"}
    yield (
        sums.keys() >= of_response and all(_is_real(s, None) for s in sums.values()),
        "together.sums",
    )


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
