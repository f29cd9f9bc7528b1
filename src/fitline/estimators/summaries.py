"""An estimator's summary and diagnostics. They are imported on first use, to keep a fit light."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fitline.errors import InputError
from fitline.estimators import inputs
from fitline.fitting.fitted import Fitted
from fitline.fitting.targets import one_target
from fitline.linalg.arrays import Array, where_X_is
from fitline.sources.source import Source

if TYPE_CHECKING:
    from fitline.inference.diagnostics import Diagnostics
    from fitline.inference.summary import Summary


class Inference:
    """The methods that need the training rows again, since an estimator keeps none."""

    classes_: Array

    def _training_rows(
        self: Any, X: Any, y: Any, weights: Any, offset: Any, target: int | None
    ) -> tuple[Fitted, Source]:
        """Return the fit and its rows, for one target, having checked that they are its own."""
        from fitline.inference.fingerprint import check_fingerprint

        fitted = self._as_fitted()
        if hasattr(self, "_online") or not fitted.fingerprint.n_rows:
            raise InputError(
                "These coefficients belong to no one set of rows: they come from partial_fit, "
                "refit=False or max_iter=0, or were set by hand. Use fit for a summary."
            )
        training = self._read(X, y, weights, offset, getattr(self, "classes_", None))
        self._check_training(training)
        check_fingerprint(fitted, training.source)
        return one_target(fitted, training.source, target)

    @where_X_is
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
        from fitline.estimators.standard_errors import summary_of
        from fitline.inference.covariance import ErrorChoices
        from fitline.inference.summarize import Naming

        choices = ErrorChoices(
            "cluster" if cov is None and groups is not None else cov, level, intervals, lags
        )
        fitted, source = self._training_rows(X, y, sample_weight, offset, target)
        numbered = (f"x{k}" for k in range(source.n_columns))
        names = list(getattr(self, "feature_names_in_", numbered))
        label = getattr(y, "name", None) if not inputs.is_dask(y) else None
        classes = self.classes_.tolist() if fitted.n_classes else None
        naming = Naming(names, classes, label if isinstance(label, str) and label else None)
        return summary_of(fitted, source, naming, choices, groups, time)

    @where_X_is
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

    @where_X_is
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
