"""The estimators' parameters, each declared once, and the `Settings` that they come to.

An estimator inherits the groups that it takes. docs/estimators.md describes every parameter.
"""

import dataclasses
import inspect
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar, dataclass_transform

from fitline.errors import InputError
from fitline.families.family import Family
from fitline.fitting.settings import PARAMETERS, SOLVERS, Settings, settings_of
from fitline.text import listing

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
def parameters(cls: type[T]) -> type[T]:
    """Give a class the constructor of a dataclass, for its annotated defaults and its bases'.

    That stores its arguments unchanged, as scikit-learn's protocol asks. The class itself is no
    dataclass: Dask and others would take two fits with the same parameters for one.
    """
    declared: dict[str, dataclasses.Field[Any]] = {}
    for base in reversed(cls.__mro__):
        declared |= vars(base).get("_declared", {})
    for name in inspect.get_annotations(cls):
        if name in vars(cls) and not name.startswith("_"):
            given = vars(cls)[name]
            is_field = isinstance(given, dataclasses.Field)
            declared[name] = given if is_field else dataclasses.field(default=given, kw_only=True)
            setattr(cls, name, declared[name].default)
    fields = [(name, Any, field) for name, field in declared.items()]
    record: Any = dataclasses.make_dataclass(cls.__name__, fields, eq=False, repr=False)
    made: Any = cls
    made._declared, made.__init__ = declared, record.__init__
    return cls


@parameters
class Threads:
    n_jobs: int | None = None


@parameters
class Device:
    device: str | None = None


@parameters
class Intercept:
    fit_intercept: bool = True


@parameters
class Bounded:
    positive: bool = False


@parameters
class PenaltyFactor:
    penalty_factor: Any = None


@parameters
class Stopping:
    tol: float | None = None
    max_iter: int | None = None


@parameters
class Solver(Stopping):
    solver: str = "auto"
    random_state: Any = None


@parameters
class Start:
    """Where a single fit starts, and a loss at which it may stop."""

    coef_init: Any = None
    intercept_init: Any = None
    warm_start: bool = False
    loss_threshold: float | None = None


@parameters
class Descent:
    """For the solvers "gd" and "sgd"."""

    learning_rate: float | None = None
    batch_size: int | None = None


# What follows only tells scikit-learn how to compute. It is checked, and changes nothing here.


@parameters
class CopyHint:
    copy_X: bool = True


@parameters
class VerboseHint:
    verbose: int = 0


@parameters
class SweepHints(CopyHint):
    precompute: Any = "auto"
    selection: str = "cyclic"


@parameters
class LiblinearHints(VerboseHint):
    dual: bool = False
    intercept_scaling: float = 1


@parameters
class LeaveOneOutHint:
    gcv_mode: str | None = None


@parameters
class HighsHint:
    solver_options: Mapping[str, Any] | None = None


_HINT_CHOICES = {"selection": ("cyclic", "random"), "gcv_mode": (None, "auto", "svd", "eigen")}
# scikit-learn's solvers that are no textbook method here. Each takes the tuned path.
TUNED_SOLVERS = (
    *("liblinear", "newton-cg", "newton-cholesky", "sag", "saga"),
    *("svd", "cholesky", "lsqr", "sparse_cg"),
    *("highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex"),
)
# The parameters that `settings_of` takes under the same name, and in the same form, with its defaults.
_PASSED_ON = {
    name: getattr(Settings, name, None) for name in PARAMETERS if name not in ("cv", "class_weight")
}
# Checking the settings is a tenth of a small fit, and loops repeat the same ones.
_PLAIN_TYPES = frozenset([bool, int, float, str, type(None)])
_remembered_settings = lru_cache(maxsize=64, typed=True)(settings_of)


def settings_from(values: Mapping[str, Any], family: Family, **changes: Any) -> Settings:
    """Return the settings for an estimator's parameters, with some `changes` to them."""
    given = {name: v for name, v in values.items() if v is not _PASSED_ON.get(name, v)} | changes
    if given.get("solver", "auto") != "auto":
        given["solver"] = _own_solver(given["solver"], given.get("positive"))
    for name, choices in _HINT_CHOICES.items():
        if name in values and values[name] not in choices:
            raise InputError(f"{name} must be one of {listing(choices)}, not {values[name]!r}.")
    is_plain = _PLAIN_TYPES.issuperset(map(type, given.values()))
    return (_remembered_settings if is_plain else settings_of)(family, **given)


def _own_solver(name: Any, positive: Any) -> str:
    # scikit-learn's Ridge needs "lbfgs" for its bounds, which the textbook method cannot keep.
    if name in TUNED_SOLVERS or (name == "lbfgs" and positive):
        return "auto"
    if name not in SOLVERS:
        raise InputError(
            f"solver must be one of {listing(SOLVERS)}, or one of scikit-learn's, not {name!r}."
        )
    return name


def class_weights(class_weight: Any, classes: list[Any]) -> Any:
    """Turn a dict from label to weight into one weight for each class."""
    if not isinstance(class_weight, Mapping):
        return class_weight
    unknown = [label for label in class_weight if label not in classes]
    if unknown and not all(label in class_weight for label in classes):
        raise InputError(
            f"class_weight names {listing(unknown)}, but the classes are {listing(classes)}."
        )
    return [class_weight.get(label, 1.0) for label in classes]
