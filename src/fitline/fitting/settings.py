"""The one record of choices that the estimators, `fitline.fit` and the command all build."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.families import Family, Method
from fitline.text import listing

SOLVERS = ("auto", "analytic", "gd", "sgd", "newton", "lbfgs", "cd")
CV_RULES = ("best", "1se")
# A healthy fit meets any tolerance from the first of these, within fewer steps than the second.
TIGHTEST_USUAL_TOL, AMPLE_ITERATIONS = 1e-10, 50


class Scale(NamedTuple):
    """How users state a penalty's strength: as alpha, or as C, which is its inverse."""

    name: str = "alpha"
    on_sum: bool = False  # whether it weighs against the summed loss, and not the mean

    def strength(self, value: float) -> float:
        return 1 / value if self.name == "C" else value

    def value(self, strength: float) -> float:
        return self.strength(strength)


@dataclass(frozen=True)
class Settings:
    """How to fit. `settings_of` makes one from the parameters of docs/estimators.md.

    With `cv`, a number of folds, the strength is chosen from `grid`: a list of values on the user's
    `scale`, or how many to try.
    """

    fit_intercept: bool = True
    strength: float = 0.0
    scale: Scale = Scale()  # noqa: RUF009  (a tuple cannot change)
    l1_ratio: float | None = None
    penalty_factor: Any = None  # one multiplier per column
    positive: bool = False
    standardize: bool = False  # penalise each coefficient times its column's deviation
    cv: int | None = None
    cv_rule: str = "best"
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
    # Users do not set these.
    ridge_if_unchecked: bool = False  # whether a fit too wide to check takes the default ridge
    fixed_shape: bool = False  # whether to keep a shape parameter, such as theta, as it is given
    excess_share: float = 0.0  # a loss within this share of its minimum is as good as `tol`
    route: str | None = None  # forces a route of `plan`, for tests

    @property
    def penalised(self) -> bool:
        return self.strength > 0 or self.cv is not None

    @property
    def smooth(self) -> bool:
        """Whether the objective has a gradient everywhere: no L1 term and no bounds."""
        return not (self.positive or (self.penalised and self.l1_ratio))

    @property
    def leaves_method_open(self) -> bool:
        """Whether this names no solver or starting point, and no rule that could stop a fit early."""
        return (
            self.solver == "auto"
            and (self.tol is None or self.tol >= TIGHTEST_USUAL_TOL)
            and (self.max_iter is None or self.max_iter >= AMPLE_ITERATIONS)
            and self.loss_threshold is None
            and self.coef_init is None
            and self.intercept_init is None
        )


_INTERNAL = ("strength", "scale", "ridge_if_unchecked", "fixed_shape", "excess_share", "route")
PARAMETERS = ("alpha", "C", *(name for name in Settings.__annotations__ if name not in _INTERNAL))


def settings_of(family: Family, **given: Any) -> Settings:
    """Check a user's parameters against the family, and turn alpha or C into one strength."""
    check_values(given)
    alpha, C = given.pop("alpha", None), given.pop("C", None)
    name = family.strength_name
    if (name == "C" and alpha) or (name == "alpha" and C not in (None, math.inf)):
        other = "alpha" if name == "C" else "C"
        raise InputError(f"A {family.kind} fit has no {other}. Its penalty is {name}.")
    l1_ratio, unnamed = given.get("l1_ratio"), (C if name == "C" else alpha) is None
    if name == "C" and unnamed and l1_ratio is not None and given.get("cv") is None:
        C = 1.0
    scale = Scale(name, name == "C" or (family.ridge_is_on_sum and l1_ratio is None))
    value = C if name == "C" else alpha
    strength = 0.0 if value is None else scale.strength(float(value))
    settings = Settings(
        strength=strength, scale=scale, ridge_if_unchecked=name == "C" and unnamed, **given
    )
    check_combination(family, settings)
    return settings


def check_combination(family: Family, settings: Settings) -> None:
    if problem := _family_conflict(family, settings) or _solver_conflict(family, settings):
        raise InputError(problem)


def _family_conflict(family: Family, settings: Settings) -> str | None:
    n_classes, fit = family.response.n_classes, f"a {family.title} fit"
    if settings.class_weight is not None and not n_classes:
        return f"class_weight belongs to a logistic fit of classes, and this is {fit}."
    if settings.threshold != 0.5 and not (n_classes == 2 and family.method is Method.LIKELIHOOD):
        return f"threshold belongs to a logistic fit of two classes, and this is {fit}."
    if settings.firth and not family.allows_firth:
        return f"firth=True belongs to a logistic fit of two classes, and this is {fit}."
    if settings.firth and (settings.penalised or settings.positive):
        return "firth=True is a penalty of its own. Leave out C, cv and positive."
    shaped = settings.l1_ratio or settings.penalty_factor is not None
    if shaped and settings.scale.name == "C" and not settings.penalised:
        return (
            "l1_ratio and penalty_factor do nothing without a penalty. Give a finite C, such as 1."
        )
    if settings.cv_rule != "best" and settings.cv is None:
        return "cv_rule does nothing without cross-validation. Give cv too."
    if family.method is Method.ORDINAL:
        if settings.penalised or settings.positive or not settings.fit_intercept:
            return "An ordinal fit has cut points in place of an intercept, and takes no penalty."
    elif family.method is Method.QUANTILE and (
        settings.cv or settings.positive or settings.l1_ratio not in (None, 1)
    ):
        return "A quantile fit takes only the L1 penalty alpha: no cv, l1_ratio or positive."
    return None


def _solver_conflict(family: Family, settings: Settings) -> str | None:
    solver = f"solver={settings.solver!r}"
    if family.method in (Method.ORDINAL, Method.QUANTILE):
        starts = settings.coef_init, settings.intercept_init, settings.loss_threshold
        if settings.solver != "auto" or any(start is not None for start in starts):
            return f"A {family.kind} fit has one solver. Leave out solver and any starting point."
    if settings.solver == "analytic" and family.method is not Method.LEAST_SQUARES:
        return f"{solver} cannot work: a {family.kind} fit has no closed form. Use 'newton'."
    if settings.solver not in ("auto", "cd") and not settings.smooth:
        return f"{solver} cannot handle an L1 penalty or positive=True. Use 'cd' or 'auto'."
    if settings.firth and settings.solver not in ("auto", "newton"):
        return f"{solver} cannot make Firth's fit. Use 'newton' or 'auto'."
    if settings.learning_rate is not None and settings.solver not in ("gd", "sgd"):
        return f"{solver} has no learning_rate. Use 'gd' or 'sgd', or leave the rate out."
    if settings.batch_size is not None and settings.solver != "sgd":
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
_CHOICES = {"solver": SOLVERS, "cv_rule": CV_RULES}


def check_values(given: dict[str, Any]) -> None:
    """Refuse a value that no fit could take."""
    for name, value in given.items():
        if value is getattr(Settings, name, None):  # the default
            continue
        switch = isinstance(value, (bool, np.bool_))
        if name in _SWITCHES:
            valid, meaning = switch, "True or False"
        elif name in _CHOICES:
            valid = isinstance(value, str) and value in _CHOICES[name]
            meaning = f"one of {listing(_CHOICES[name])}"
        elif name in _RANGES:
            number, low, high, meaning = _RANGES[name]
            valid = not switch and isinstance(value, number) and low <= value <= high
        else:
            continue
        if not valid:
            raise InputError(f"{name} must be {meaning}, not {value!r}.")
