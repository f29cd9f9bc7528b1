"""What every estimator shares: reading data, holding a fit, and scoring rows."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from wrapt import register_post_import_hook

from fitline.errors import InputError, join_scikit_learns_warning, warn
from fitline.estimators.applying import Coefficients, Finish, finished_scores, name_mismatch
from fitline.estimators.parameters import Threads, settings_from
from fitline.estimators.summaries import Inference
from fitline.estimators.training import Task, Training, read_training
from fitline.families.family import Family
from fitline.fitting.fit import fit_source
from fitline.fitting.fitted import Fingerprint, Fitted
from fitline.fitting.online import Online
from fitline.fitting.settings import Settings
from fitline.fitting.warnings import warn_about
from fitline.linalg.arrays import Array, where_X_is
from fitline.solvers.history import History

join_scikit_learns_warning()


class Outcome(NamedTuple):
    fitted: Fitted
    attributes: Any = MappingProxyType({})  # by name: what the estimator shows besides the fit


def uses_sgd(estimator: Any) -> bool:
    if estimator.solver != "sgd":
        raise AttributeError("partial_fit needs solver='sgd'.")
    return True


def without_rows(family: Family, coef: Array, intercept: Array, fit_intercept: bool) -> Fitted:
    """Return a fit whose coefficients are not the optimum of any one set of rows."""
    blank = History((0.0, 0.0), "exact"), Fingerprint(0, 0.0, 0.0, 0.0)
    return Fitted(family, coef.copy(), intercept.copy(), fit_intercept, *blank, aliased=None)


class Estimator(Inference, BaseEstimator, Threads):
    """A subclass declares its parameters, names its family, and gives `coef_` its shape.

    Predictions follow `coef_` and `intercept_`, which users may set. `fitted_` is the fit's record.
    """

    _task = Task(labels=False)
    fitted_: Fitted
    coef_: Any
    intercept_: Any

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("fitline."):
            # skl2onnx looks its converters up by class, and is too slow to import beforehand.
            register_post_import_hook(partial(_tell_skl2onnx, cls), "skl2onnx")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._task.several
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _family(self, n_outputs: int) -> Family:
        """Return the family for this many classes, or targets."""
        raise NotImplementedError

    # Fitting

    @where_X_is
    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Learn the coefficients from the rows of X, and return the estimator.

        An `offset`, such as the logarithm of an exposure, is added to each row's linear predictor.
        """
        training = self._read(X, y, sample_weight, offset)
        return self._conclude(self._fit(training, self._family_for(training)), training)

    def _read(
        self, X: Any, y: Any, weights: Any, offset: Any = None, classes: Array | None = None
    ) -> Training:
        task = self._task if classes is None else self._task._replace(classes=classes)
        return read_training(X, y, weights, offset, task, self.n_jobs, vars(self).get("device"))

    def _family_for(self, training: Training) -> Family:
        family = self._family(training.n_outputs)
        if family.shift_invariant and training.has_offset:
            raise InputError(
                "An offset would move all classes alike, and so do nothing. Leave it out."
            )
        return family

    def _settings(self, training: Training, family: Family, **changes: Any) -> Settings:
        if vars(self).get("warm_start") and self.__sklearn_is_fitted__():
            coef = _rows_of(self.coef_)
            if coef.shape == (family.n_scores, training.source.n_columns):
                changes |= {"coef_init": coef, "intercept_init": getattr(self, "intercept_", None)}
        return settings_from(vars(self), family, **changes)

    def _fit(self, training: Training, family: Family) -> Outcome:
        return Outcome(fit_source(training.source, family, self._settings(training, family)))

    def _conclude(self, outcome: Outcome, training: Training) -> Self:
        self.__dict__.pop("_online", None)
        self._adopt(outcome, training.names, training.classes, training.flat)
        warn_about(outcome.fitted, training.names, smallest_norm=True)
        return self

    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: Array | None) -> Self:
        known = self.__sklearn_is_fitted__()
        training = self._read(X, y, sample_weight, classes=classes)
        if known:
            self._check_training(training)
        family = self._family_for(training)
        settings = self._settings(training, family)
        if not hasattr(self, "_online"):
            self._online = Online(family, settings, self._as_fitted().w if known else None)
        fitted = self._online.learn(training.source, settings)
        self._adopt(Outcome(fitted), training.names, classes, training.flat)
        return self

    def _adopt(
        self, outcome: Outcome, names: Sequence[str] | None, classes: Array | None, flat: bool
    ) -> None:
        """Show a fit in the attributes. `flat` says that y had one dimension."""
        fitted, state = outcome.fitted, self.__dict__
        for stale in ("feature_names_in_", *state.get("_extras", ())):
            state.pop(stale, None)
        self.fitted_, self.converged_ = fitted, fitted.history.converged
        self.n_iter_: Any = fitted.history.n_iter
        self.aliased_ = None if fitted.aliased is None else np.array(fitted.aliased, np.intp)
        self.n_features_in_ = fitted.coef.shape[1]
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        if classes is not None:
            self.classes_ = classes
        self._show(*_smallest_norm(fitted), flat)
        self._extras = tuple(outcome.attributes)
        state.update(outcome.attributes)

    def _show(self, coef: Array, intercept: Array, flat: bool) -> None:
        """Set `coef_` and `intercept_`, in scikit-learn's shapes, and what follows from them."""
        self.coef_, self.intercept_ = coef, intercept

    @property
    def history_(self) -> History:
        return self.fitted_.history

    # The model as it is now

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _predictor(self) -> Coefficients:
        try:
            coef, intercept = self.coef_, self.intercept_
        except AttributeError:
            coef, intercept = self._by_hand("coef_"), self._by_hand("intercept_")
        coef, intercept = _rows_of(coef), np.asarray(intercept, float).ravel()
        K, fitted = len(coef), self.__dict__.get("fitted_")
        if fitted is not None and len(fitted.coef) == K:
            family = fitted.family
        else:
            family = self._family(self._n_outputs(coef))
        if coef.ndim != 2 or K != family.n_scores or len(intercept) not in (1, K):
            raise InputError(
                f"This model needs {family.n_scores} row(s) of coef_ and as many values of "
                f"intercept_, but they have the shapes {coef.shape} and {intercept.shape}."
            )
        return Coefficients(family, coef, intercept)

    def _n_outputs(self, coef: Array) -> int:
        return len(coef)

    def _by_hand(self, name: str) -> Any:
        """Return an attribute that a user who sets `coef_` must set too."""
        if not hasattr(self, name):
            self._check_fitted()
            raise NotFittedError(f"This {type(self).__name__} has coef_ but no {name}. Set it too.")
        return getattr(self, name)

    def _as_fitted(self) -> Fitted:
        """Return the record of the fit, or a bare one if the user has set the coefficients."""
        family, coef, intercept, threshold = self._predictor()
        fitted = vars(self).get("fitted_")
        if fitted is None or not (
            family == fitted.family
            and all(map(np.array_equal, (coef, intercept), _smallest_norm(fitted)))
        ):
            intercept = np.broadcast_to(intercept, len(coef))
            fitted = without_rows(family, coef, intercept, bool(intercept.any()))
        return replace(fitted, threshold=threshold)

    # New rows

    def _check_columns(self, names: Sequence[str] | None, n_columns: int, expected: int) -> None:
        state, kind = self.__dict__, type(self).__name__
        known = state.get("feature_names_in_")
        if known is not None and names is not None and list(names) != list(known):
            raise InputError(name_mismatch(list(names), list(known)))
        if (known is None) != (names is None) and "n_features_in_" in state:
            has, had = ("has", "without") if known is None else ("does not have valid", "with")
            warn(f"X {has} feature names, but {kind} was fitted {had} feature names", UserWarning)
        if n_columns != expected:
            raise InputError(
                f"X has {n_columns} features, but {kind} is expecting {expected} features as input."
            )

    def _check_training(self, training: Training) -> None:
        self._check_columns(training.names, training.source.n_columns, np.shape(self.coef_)[-1])

    @where_X_is
    def linear_predictor(self, X: Any, offset: Any = None) -> Any:
        """Return intercept + X @ coef + offset: one score for each row, or a row of them."""
        return self._apply(X, _by_row, offset)

    def _apply(self, X: Any, finish: Finish, offset: Any) -> Any:
        predictor = self._predictor()
        return finished_scores(X, offset, predictor, finish, self._check_columns, self.n_jobs)

    # Files

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `fitline.load`."""
        from fitline.estimators.saving import save

        save(self, path)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the record as plain data. skops, and so MLflow, then has only one class to trust."""
        from fitline.storage.codec import encode

        state = dict(super().__getstate__())
        if "fitted_" in state:
            state["fitted_"] = encode(state["fitted_"], Fitted, "fitted_")
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        from fitline.storage.codec import decode

        super().__setstate__(state)
        if "fitted_" in state:
            self.fitted_ = decode(state["fitted_"], Fitted, "fitted_")


def _tell_skl2onnx(kind: type[Estimator], module: object) -> None:
    from fitline.estimators.skl2onnx_converter import register

    register(kind, kind._task.labels)


def _rows_of(coef: Any) -> Array:
    """Return `coef_`, however it was set, as an array with a row for each score."""
    rows = np.asarray(coef.toarray() if hasattr(coef, "toarray") else coef, float)
    return rows if rows.ndim > 1 else rows[None]


def _smallest_norm(fitted: Fitted) -> tuple[Array, Array]:
    """Return new arrays in which, as in scikit-learn, dependent columns share their effect."""
    if fitted.dependence is None:
        return fitted.coef.copy(), fitted.intercept.copy()
    w = fitted.dependence.smallest(fitted.w)
    return w[:, 1:].copy(), w[:, 0].copy()


def _by_row(predictor: Coefficients, eta: Array) -> Array:
    return eta[0] if len(eta) == 1 else eta.T
