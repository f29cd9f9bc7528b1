"""Estimators that choose their own penalty. docs/estimators.md describes every parameter."""

import copy
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv

from fitline.errors import InputError
from fitline.estimators.base import Estimator
from fitline.estimators.linear import Regressor
from fitline.estimators.logistic import ScoringClassifier
from fitline.estimators.training import Training
from fitline.fitting.cross_validation import Judge, Validation, check_grid, listed_folds
from fitline.fitting.fitted import Fingerprint, Fitted, Tuning
from fitline.fitting.least_squares.leave_one_out import Scoring, fit_by_leave_one_out
from fitline.linalg.arrays import Array, to_host
from fitline.solvers.history import History
from fitline.sources.block import Block


def _class_codes(block: Block) -> list[Array]:
    return [to_host(block.y)]


class Tuned(Estimator):
    """Cross-validation with any scikit-learn splitter and scorer."""

    scoring: Any = None

    def _validation(self, training: Training, grid: Any, **changes: Any) -> Validation:
        source, classes = training.source, training.classes
        codes = None if classes is None else np.concatenate(source.fold(_class_codes))
        try:
            splitter = check_cv(self.cv, codes, classifier=classes is not None)
            splits = list(splitter.split(np.empty((source.n_rows, 0)), codes))
        except ValueError as error:
            raise InputError(f"cv: {error}") from None
        rows = np.arange(source.n_rows)  # turns masks and negative positions into row numbers
        folds = listed_folds([(rows[train], rows[test]) for train, test in splits], source.n_rows)
        settings = self._settings(training, cv=max(2, len(splits)), grid=grid, **changes)
        return Validation(source, self._family(training), settings, folds)

    def _judge(self, training: Training, validation: Validation, scoring: Any) -> Judge:
        """Return minus a scorer's value, for coefficients and a fold."""
        scorer, model, classes = _scorer(scoring), copy.copy(self), training.classes
        held_out: dict[int, Block] = {}

        def judge(w: Array, fold: int) -> float:
            if fold not in held_out:
                held_out.clear()
                held_out[fold] = training.source.select(validation.folds.test[fold]).gather()
            X, y, weights, _, offset, *_ = held_out[fold]
            if offset is not None:
                raise InputError(
                    "A scorer cannot pass an offset on. Leave out scoring, or the offset."
                )
            blank = History((), "tol"), Fingerprint(0, 0, 0, 0)
            model._adopt(
                Fitted(validation.family, w[:, 1:], w[:, 0], True, *blank),
                None,
                classes,
                training.flat,
            )
            y = classes[y] if classes is not None else y[:, 0] if y.shape[1] == 1 else y
            options = {} if weights is None else {"sample_weight": weights}
            return -float(scorer(model, X.data, y, **options))

        return judge

    def _run(
        self, training: Training, validation: Validation, grid: Array, ratio: Any, scoring: Any
    ) -> Tuning:
        if scoring is None:
            return validation.run(grid, ratio)
        judge = self._judge(training, validation, scoring)
        return validation.run(grid, ratio, judge, _measure_name(scoring))


def _scorer(scoring: Any) -> Any:
    try:
        return get_scorer(scoring)
    except ValueError as error:
        raise InputError(f"scoring: {error}") from None


def _measure_name(scoring: Any) -> str:
    return f"minus {scoring if isinstance(scoring, str) else 'the score'}"


class _Echo(RegressorMixin, BaseEstimator):
    """A scorer wants a model. This one takes its predictions in place of X."""

    def predict(self, predictions: Array) -> Array:
        return predictions


def _left_out_scoring(training: Training, scoring: Any) -> Scoring:
    scorer, rows = _scorer(scoring), training.source.without_columns().gather()
    y = rows.y[:, 0] if training.flat else rows.y
    options = {} if rows.weights is None else {"sample_weight": rows.weights}

    def loss(residuals: Array) -> float:
        return -float(scorer(_Echo(), y - residuals.T.reshape(y.shape), y, **options))

    return Scoring(_measure_name(scoring), loss)


def _ratios(given: Any, name: str) -> list[float]:
    ratios = check_grid(given, name, zero=True)
    if ratios.max() > 1:
        raise InputError(f"{name} must lie between 0 and 1, not {given!r}.")
    return ratios.tolist()


def _best(tunings: Sequence[Tuning]) -> int:
    return int(np.argmin([np.nanmean(tuning.losses[tuning.best]) for tuning in tunings]))


class RidgeCV(Tuned, Regressor):
    """Ridge with the alpha of least leave-one-out error or, given `cv`, of best R² on its folds.

    >>> RidgeCV().fit([[1], [2], [3], [4]], [2, 4, 6, 8]).alpha_
    0.1
    """

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        cv: Any = None,
        scoring: Any = None,
        fit_intercept: bool = True,
        penalty_factor: Any = None,
        n_jobs: int | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _fit(self, training: Training, X: Any, y: Any) -> Fitted:
        alphas = check_grid(self.alphas, "alphas", zero=self.cv is not None)
        if self.cv is not None:
            validation = self._validation(training, alphas)
            tuning = self._run(training, validation, alphas, None, self.scoring or "r2")
            fitted = validation.refit(tuning, None)
        else:
            settings = self._settings(training, alpha=float(alphas[0]))
            scoring = None if self.scoring is None else _left_out_scoring(training, self.scoring)
            fitted = fit_by_leave_one_out(
                training.source, self._family(training), settings, alphas, scoring
            )
        assert fitted.tuning is not None
        self.alpha_ = float(alphas[fitted.tuning.best])
        self.best_score_ = -float(np.nanmean(fitted.tuning.losses[fitted.tuning.best]))
        return fitted


class ElasticNetCV(Tuned, Regressor):
    """ElasticNet with the alpha, and the l1_ratio of a list, of least held-out squared error.

    >>> X, y = [[x] for x in range(10)], [2 * x for x in range(10)]
    >>> ElasticNetCV(alphas=[0.01, 10]).fit(X, y).alpha_
    0.01
    """

    _several_targets = False

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        alphas: Any = 100,
        eps: float = 1e-3,
        cv: Any = None,
        fit_intercept: bool = True,
        positive: bool = False,
        penalty_factor: Any = None,
        tol: float | None = None,
        max_iter: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _fit(self, training: Training, X: Any, y: Any) -> Fitted:
        ratios = _ratios(self.l1_ratio, "l1_ratio")
        if not (isinstance(self.eps, Real) and 0 < float(self.eps) <= 1):
            raise InputError(f"eps must be a number above 0 and at most 1, not {self.eps!r}.")
        validation = self._validation(training, self.alphas, l1_ratio=max(ratios))
        tunings = [validation.run(validation.grid(r, float(self.eps)), r) for r in ratios]
        best = _best(tunings)
        self.l1_ratio_, self.alpha_ = ratios[best], float(tunings[best].grid[tunings[best].best])
        self.alphas_, self.mse_path_ = tunings[0].grid, tunings[0].losses
        if len(ratios) > 1:
            self.mse_path_ = np.array([tuning.losses for tuning in tunings])
            if np.ndim(self.alphas) == 0:
                self.alphas_ = np.array([tuning.grid for tuning in tunings])
        return validation.refit(tunings[best], ratios[best])


class LassoCV(ElasticNetCV):
    """Lasso with the alpha of least held-out squared error.

    >>> X, y = [[x] for x in range(10)], [2 * x for x in range(10)]
    >>> LassoCV().fit(X, y).mse_path_.shape
    (100, 5)
    """

    l1_ratio = 1.0

    def __init__(
        self,
        *,
        alphas: Any = 100,
        eps: float = 1e-3,
        cv: Any = None,
        fit_intercept: bool = True,
        positive: bool = False,
        penalty_factor: Any = None,
        tol: float | None = None,
        max_iter: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())


class LogisticRegressionCV(Tuned, ScoringClassifier):
    """Penalised LogisticRegression with the C, and the l1_ratio, of least held-out log loss.

    >>> X, y = [[0], [1], [2], [3]] * 5, [0, 0, 1, 1] * 5
    >>> LogisticRegressionCV(Cs=[1e-6, 1]).fit(X, y).C_
    1.0
    """

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = (0.0,),
        cv: Any = None,
        scoring: Any = None,
        fit_intercept: bool = True,
        class_weight: Any = None,
        threshold: float = 0.5,
        penalty_factor: Any = None,
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _fit(self, training: Training, X: Any, y: Any) -> Fitted:
        ratios = _ratios(0.0 if self.l1_ratios is None else self.l1_ratios, "l1_ratios")
        validation = self._validation(training, self.Cs, l1_ratio=max(ratios))
        scoring = None if self.scoring == "neg_log_loss" else self.scoring
        self.Cs_, self.l1_ratios_ = validation.grid(None), np.array(ratios)
        tunings = [self._run(training, validation, self.Cs_, ratio, scoring) for ratio in ratios]
        best = _best(tunings)
        self.l1_ratio_, self.C_ = ratios[best], float(self.Cs_[tunings[best].best])
        self.scores_ = -np.array([tuning.losses for tuning in tunings]).transpose(2, 0, 1)
        return validation.refit(tunings[best], ratios[best])
