"""The one record of choices that the estimators, `fitline.fit` and the command all build."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.text import listing

KINDS = ("linear", "logistic")
SOLVERS = ("auto", "analytic", "gd", "sgd", "newton", "lbfgs", "cd")


@dataclass(frozen=True)
class Settings:
    """How to fit. Making one checks it. The parameters are those of docs/estimators.md.

    A linear fit's penalty is `alpha`: Ridge's when `l1_ratio` is None, and otherwise
    ElasticNet's. A logistic fit's is `C`. With `cv`, a number of folds, the strength is chosen
    from `grid`: a list of values of alpha or C, or how many to try.
    """

    kind: str
    fit_intercept: bool = True
    alpha: float = 0.0
    C: float = math.inf
    l1_ratio: float | None = None
    penalty_factor: Any = None  # one multiplier per column
    positive: bool = False
    standardize: bool = False  # penalise each coefficient times its column's deviation
    cv: int | None = None
    grid: Any = None
    class_weight: Any = None  # "balanced", or one multiplier per class code
    firth: bool = False
    threshold: float = 0.5
    solver: str = "auto"
    tol: float | None = None
    max_iter: int | None = None
    loss_threshold: float | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    random_state: Any = None
    coef_init: Any = None
    intercept_init: Any = None

    def __post_init__(self) -> None:
        _check_choice("kind", self.kind, KINDS)
        _check_choice("solver", self.solver, SOLVERS)
        given = vars(self)
        for name, default in _DEFAULTS.items():
            if given[name] is not default:
                _check_value(name, given[name])
        if problem := self._kind_conflict() or self._solver_conflict():
            raise InputError(problem)

    @property
    def penalised(self) -> bool:
        return self.alpha > 0 or self.C < math.inf or self.cv is not None

    @property
    def smooth(self) -> bool:
        """Whether the objective has a gradient everywhere: no L1 term and no bounds."""
        return not (self.positive or (self.penalised and self.l1_ratio))

    @property
    def usual(self) -> bool:
        """Whether this asks for the plain fit with an intercept, and leaves the method open."""
        plain = self.class_weight is None and not (self.penalised or self.positive or self.firth)
        free = self.tol is None and self.max_iter is None and self.loss_threshold is None
        fresh = self.coef_init is None and self.intercept_init is None
        return plain and free and fresh and self.solver == "auto" and self.fit_intercept

    def _kind_conflict(self) -> str | None:
        if self.kind == "linear":
            if self.C < math.inf:
                return "C is the penalty of a logistic fit. Use alpha for a linear one."
            if self.firth or self.class_weight is not None or self.threshold != 0.5:
                return "firth, class_weight and threshold belong to logistic fits."
            return None
        if self.alpha > 0:
            return "alpha is the penalty of a linear fit. Use C for a logistic one."
        if not self.penalised and (self.l1_ratio or self.penalty_factor is not None):
            return "l1_ratio and penalty_factor do nothing with C=inf. Give a finite C, such as 1."
        if self.firth and (self.penalised or self.positive):
            return "firth=True is a penalty of its own. Leave out C, cv and positive."
        return None

    def _solver_conflict(self) -> str | None:
        solver = f"solver={self.solver!r}"
        if self.solver == "analytic" and self.kind == "logistic":
            return f"{solver} cannot work: a logistic fit has no closed form. Use 'newton'."
        if self.solver not in ("auto", "cd") and not self.smooth:
            return f"{solver} cannot handle an L1 penalty or positive=True. Use 'cd' or 'auto'."
        if self.firth and self.solver not in ("auto", "newton"):
            return f"{solver} cannot make Firth's fit. Use 'newton' or 'auto'."
        if self.learning_rate is not None and self.solver not in ("gd", "sgd"):
            return f"{solver} has no learning_rate. Use 'gd' or 'sgd', or leave the rate out."
        if self.batch_size is not None and self.solver != "sgd":
            return f"{solver} has no batch_size. Use 'sgd', or leave the size out."
        return None


_LARGEST = float(np.finfo(float).max)
_SMALLEST = float(np.finfo(float).tiny)
_RANGES: dict[str, tuple[Any, float, float, str]] = {
    "alpha": (Real, 0, _LARGEST, "a finite number, zero or more"),
    "C": (Real, _SMALLEST, math.inf, "a number above zero"),
    "l1_ratio": (Real, 0, 1, "a number from 0 to 1"),
    "cv": (Integral, 2, math.inf, "a whole number of folds, 2 or more"),
    "threshold": (Real, 0, 1, "a probability from 0 to 1"),
    "tol": (Real, 0, _LARGEST, "a number, zero or more"),
    "max_iter": (Integral, 1, math.inf, "a whole number, 1 or more"),
    "loss_threshold": (Real, -math.inf, math.inf, "a number"),
    "learning_rate": (Real, _SMALLEST, _LARGEST, "a number above zero"),
    "batch_size": (Integral, 1, math.inf, "a whole number, 1 or more"),
}


_SWITCHES = ("fit_intercept", "positive", "standardize", "firth")
_DEFAULTS = {name: getattr(Settings, name) for name in (*_RANGES, *_SWITCHES)}


def _check_value(name: str, value: Any) -> None:
    switch = isinstance(value, (bool, np.bool_))
    if name in _SWITCHES:
        valid, meaning = switch, "True or False"
    else:
        number, low, high, meaning = _RANGES[name]
        valid = not switch and isinstance(value, number) and low <= value <= high
    if not valid:
        raise InputError(f"{name} must be {meaning}, not {value!r}.")


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices)}, not {value!r}.")
