"""What every estimator shares: reading data, holding a fit, scoring rows, summaries and files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from fitline.errors import InputError, warn
from fitline.estimators import inputs
from fitline.estimators.applying import Finish, finished_scores, name_mismatch
from fitline.estimators.training import Task, Training, read_training
from fitline.families import OPTIONS, family_of
from fitline.families.family import Family
from fitline.fitting.fit import fit_source
from fitline.fitting.fitted import Fitted
from fitline.fitting.online import Online
from fitline.fitting.settings import PARAMETERS, Settings, settings_of
from fitline.fitting.targets import one_target
from fitline.fitting.warnings import warn_about
from fitline.linalg.arrays import Array
from fitline.sources.device import to_device
from fitline.sources.source import Source

if TYPE_CHECKING:
    from fitline.inference.diagnostics import Diagnostics
    from fitline.inference.summary import Summary

# The estimators' parameters that `settings_of` takes under the same name.
_PASSED_ON = frozenset(PARAMETERS) - {"cv", "class_weight"}


def uses_sgd(estimator: Any) -> bool:
    if estimator.solver != "sgd":
        raise AttributeError("partial_fit needs solver='sgd'.")
    return True


class Estimator(BaseEstimator):
    """A subclass declares its parameters, and says how its attributes show a `Fitted`."""

    _kind: str
    _has_classes = False
    _several_targets = False
    fitted_: Fitted
    n_jobs: int | None = None
    device: str | None = None
    warm_start = False

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn's protocol asks."""
        self.__dict__.update(arguments)
        del self.self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._several_targets
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    # Fitting

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Learn the coefficients from the rows of X, and return the estimator.

        An `offset`, such as the logarithm of an exposure, is added to each row's linear predictor.
        """
        training = self._read(X, y, sample_weight, offset=offset)
        source = to_device(training.source, self.device)
        fitted = self._fit(training._replace(source=source), X, y)
        self.__dict__.pop("_online", None)
        self._adopt(fitted, training.names, training.classes, training.flat)
        warn_about(fitted, training.names, smallest_norm=True)
        return self

    def _fit(self, training: Training, X: Any, y: Any) -> Fitted:
        family, changes = self._family(training), {}
        if self.warm_start and self.__sklearn_is_fitted__():
            last = self._current()
            if last.coef.shape == (family.n_scores, training.source.n_columns):
                changes = {"coef_init": last.coef, "intercept_init": last.intercept}
        return fit_source(training.source, family, self._settings(training, **changes))

    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: Array | None) -> Self:
        known = self.__sklearn_is_fitted__()
        training = self._read(X, y, sample_weight, classes)
        if known:
            self._check_columns(training.names, training.source.n_columns)
        settings = self._settings(training)
        if not hasattr(self, "_online"):
            self._online = Online(
                self._family(training), settings, self._current().w if known else None
            )
        fitted = self._online.learn(to_device(training.source, self.device), settings)
        self._adopt(fitted, training.names, classes, training.flat)
        return self

    def _read(
        self, X: Any, y: Any, weights: Any, classes: Array | None = None, offset: Any = None
    ) -> Training:
        task = Task(self._has_classes, self._several_targets, classes)
        return read_training(X, y, weights, offset, task, self.n_jobs)

    def _family(self, training: Training) -> Family:
        options = {name: self.__dict__.get(name) for name in OPTIONS}
        family = family_of(
            self._kind, 0 if training.classes is None else len(training.classes), **options
        )
        if family.shift_invariant and training.has_offset:
            raise InputError(
                "An offset would move all classes alike, and so do nothing. Leave it out."
            )
        return family

    def _settings(self, training: Training, **changes: Any) -> Settings:
        given = {name: value for name, value in self.__dict__.items() if name in _PASSED_ON}
        return settings_of(self._family(training), **given | changes)

    def _adopt(
        self, fitted: Fitted, names: Sequence[str] | None, classes: Array | None, flat: bool
    ) -> None:
        self.fitted_, self.history_ = fitted, fitted.history
        self.converged_, self.n_iter_ = fitted.history.converged, fitted.history.n_iter
        self.aliased_ = None if fitted.aliased is None else np.array(fitted.aliased, np.intp)
        self.n_features_in_ = fitted.coef.shape[1]
        # As in scikit-learn, dependent columns share their effect. `fitted_` keeps R's form.
        if fitted.dependence is not None:
            w = fitted.dependence.smallest(fitted.w)
            fitted = replace(
                fitted, coef=w[:, 1:].copy(), intercept=w[:, 0].copy(), dependence=None
            )
        self._shown = fitted
        self.coef_: Array = fitted.coef.copy()
        self.intercept_: Any = fitted.intercept.copy()
        if names is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _as_fitted(self) -> Fitted:
        """Return `_current`, but in R's form unless the user has set the coefficients."""
        current = self._current()
        unchanged = current.coef is self._shown.coef
        return replace(self.fitted_, threshold=current.threshold) if unchanged else current

    def _current(self) -> Fitted:
        """Return the fit, with `coef_` and `intercept_` as they are now: users may set them."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        fitted = self._shown
        coef, intercept = np.asarray(self.coef_, float), np.asarray(self.intercept_, float)
        if (coef.tobytes(), intercept.tobytes()) == (
            fitted.coef.tobytes(),
            fitted.intercept.tobytes(),
        ):
            return fitted
        intercept = np.broadcast_to(intercept, fitted.intercept.shape).copy()
        return replace(fitted, coef=coef.reshape(fitted.coef.shape), intercept=intercept)

    # New rows

    def _check_columns(self, names: Sequence[str] | None, n_columns: int) -> None:
        known = self.__dict__.get("feature_names_in_")
        if known is not None and names is not None and list(names) != known.tolist():
            raise InputError(name_mismatch(list(names), known.tolist()))
        if (known is None) != (names is None):
            has, had = ("has", "without") if known is None else ("does not have valid", "with")
            text = (
                f"X {has} feature names, but {type(self).__name__} was fitted {had} feature names"
            )
            warn(text, UserWarning)
        if n_columns != self.n_features_in_:
            raise InputError(
                f"X has {n_columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def linear_predictor(self, X: Any, offset: Any = None) -> Any:
        """Return intercept + X @ coef + offset: one score for each row, or a row of them."""
        return self._apply(X, self._current(), _by_row, offset)

    def _apply(self, X: Any, fitted: Fitted, finish: Finish, offset: Any = None) -> Any:
        return finished_scores(X, offset, fitted, finish, self._check_columns, self.n_jobs)

    # Inference

    def _training_rows(
        self, X: Any, y: Any, weights: Any, offset: Any, target: int | None
    ) -> tuple[Fitted, Source]:
        """Return the fit and its rows, for one target, having checked that they are its own."""
        from fitline.inference.fingerprint import check_fingerprint

        fitted = self._as_fitted()
        if hasattr(self, "_online"):
            raise InputError(
                "After partial_fit the model has no one set of rows. Use fit for a summary."
            )
        training = self._read(X, y, weights, getattr(self, "classes_", None), offset)
        self._check_columns(training.names, training.source.n_columns)
        source = to_device(training.source, self.device)
        check_fingerprint(fitted, source)
        return one_target(fitted, source, target)

    def summary(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        cov: str | None = None,
        groups: Any = None,
        level: float = 0.95,
        target: int | None = None,
        *,
        offset: Any = None,
        intervals: str | None = None,
        time: Any = None,
        lags: int | None = None,
    ) -> Summary:
        """Return the coefficient table and the statistics of the fit, given its training data.

        `cov` is "classical", "HC0" to "HC3", "cluster" with one or two columns of labels in `groups`,
        or "HAC" with the rows in the order of `time`, or as they are. `target` picks one column of
        a y that has several.

        >>> from fitline import LinearRegression
        >>> X, y = [[1], [2], [4], [6], [8]], [2, 5, 7, 8, 9]
        >>> round(LinearRegression().fit(X, y).summary(X, y).r2, 3)
        0.879
        """
        from fitline.estimators.summaries import summary_of
        from fitline.inference.covariance import ErrorChoices
        from fitline.inference.summarize import Naming

        choices = ErrorChoices(
            "cluster" if cov is None and groups is not None else cov, level, intervals, lags
        )
        fitted, source = self._training_rows(X, y, sample_weight, offset, target)
        names = list(
            getattr(self, "feature_names_in_", (f"x{k}" for k in range(self.n_features_in_)))
        )
        label = getattr(y, "name", None) if not inputs.is_dask(y) else None
        classes = self.classes_.tolist() if fitted.n_classes else None
        naming = Naming(names, classes, label if isinstance(label, str) and label else None)
        return summary_of(fitted, source, naming, choices, groups, time)

    def diagnostics(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        target: int | None = None,
        *,
        offset: Any = None,
    ) -> Diagnostics:
        """Return each training row's leverage, standardised residual and Cook's distance."""
        from fitline.inference.diagnostics import diagnose

        return diagnose(*self._training_rows(X, y, sample_weight, offset, target))

    def variance_inflation(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        target: int | None = None,
        *,
        offset: Any = None,
    ) -> Array:
        """Return how many times each coefficient's variance is inflated by the other columns."""
        from fitline.inference.diagnostics import variance_inflation

        return variance_inflation(*self._training_rows(X, y, sample_weight, offset, target))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `fitline.load`."""
        from fitline.estimators.saving import save

        save(self, path)


def _by_row(eta: Array) -> Array:
    return eta[0] if len(eta) == 1 else eta.T
