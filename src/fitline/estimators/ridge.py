"""Least squares with an L2 penalty."""

from dataclasses import field, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from fitline.errors import FitlineWarning, InputError, warn
from fitline.estimators.base import Estimator, Outcome
from fitline.estimators.linear import Regressor, SmoothRegressor
from fitline.estimators.parameters import LeaveOneOutHint, PenaltyFactor, parameters
from fitline.estimators.training import Training
from fitline.estimators.tuning import Metadata, Tuned, measure_name, scorer_of, scorer_options
from fitline.families.family import Family
from fitline.fitting.cross_validation import Judge
from fitline.fitting.fit import fit_source
from fitline.fitting.fitted import Tuning
from fitline.fitting.least_squares.leave_one_out import leave_one_out
from fitline.fitting.paths import PenaltyPath, check_grid
from fitline.fitting.targets import fit_by_target
from fitline.linalg.arrays import Array
from fitline.sources.block import Block


@parameters
class RidgePenalty(Estimator, PenaltyFactor):
    """A ridge with one alpha, or one for each target."""

    alpha: Any = field(default=1.0, kw_only=False)

    def _fit(self, training: Training, family: Family) -> Outcome:
        if isinstance(self.alpha, (int, float)) or np.ndim(self.alpha) == 0:
            settings = self._settings(training, family)
            fitted = fit_source(training.source, family, settings)
        else:
            alphas, count = check_grid(self.alpha, "alpha", zero=True), family.n_scores
            if len(alphas) not in (1, count):
                raise InputError(f"alpha has {len(alphas)} values, and y has {count} target(s).")
            settings = self._settings(training, family, alpha=alphas.max())
            fitted = fit_by_target(training.source, settings, np.broadcast_to(alphas, count))
        return Outcome(fitted, {"solver_": vars(self)["solver"]})


@parameters
class Ridge(SmoothRegressor, RidgePenalty):
    """Minimise |y - intercept - X coef|² + alpha |coef|². Each target may have its own alpha.

    >>> Ridge(alpha=2).fit([[-1], [1]], [-1, 1]).coef_.round(6)
    array([0.5])
    """


class _Echo(RegressorMixin, BaseEstimator):
    """A scorer wants a model. This one takes its predictions in place of X."""

    def predict(self, predictions: Array) -> Array:
        return predictions[:, 0] if predictions.shape[1] == 1 else predictions


@parameters
class RidgeSearch(Tuned):
    """The choice of a ridge's alpha: by exact leave-one-out, or on the folds of `cv`."""

    alphas: Any = field(default=(0.1, 1.0, 10.0), kw_only=False)
    scoring: Any = None
    store_cv_results: bool = False

    _usual_scoring = "r2"  # on folds

    def _echo(self, training: Training) -> Any:
        """Return a model for scorers, whose X is the scores, of shape (n, targets)."""
        return _Echo()

    def _tune(self, training: Training, family: Family, metadata: Metadata) -> Outcome:
        alphas = check_grid(self.alphas, "alphas", zero=self.cv is not None)
        if self.cv is None:
            return self._by_leave_one_out(training, family, alphas, metadata)
        for option in ("store_cv_results", "alpha_per_target"):
            if vars(self).get(option):
                raise InputError(
                    f"cv!=None and {option}=True are incompatible: it needs leave-one-out, cv=None."
                )
        folded = self._fold(training, family, metadata)
        judge = self._judge(training, folded, self.scoring or self._usual_scoring, metadata)
        tuning = folded.validation.run(alphas, None, _unscored_last(judge))
        if not np.isfinite(tuning.losses[tuning.best]).all():
            text = "No alpha has a score on every fold, so the first is taken. Use larger folds."
            warn(text, FitlineWarning)
        return Outcome(folded.validation.refit(tuning, None), _chosen(tuning))

    def _by_leave_one_out(
        self, training: Training, family: Family, alphas: Array, metadata: Metadata
    ) -> Outcome:
        source, settings = training.source, self._settings(training, family, alpha=alphas[0])
        each = bool(vars(self).get("alpha_per_target")) and family.n_scores > 1
        needs_rows = self.store_cv_results or self.scoring is not None
        found = leave_one_out(source, family, settings, alphas, needs_rows)
        # `losses` has a row for each alpha, and a column for each choice to be made.
        losses = found.errors if each else found.errors.mean(axis=1, keepdims=True)
        measure, attributes = "mean squared error", {}
        if found.residuals is not None:
            rows, residuals = source.without_columns().gather(), found.residuals.T
            if self.scoring is None:
                results = residuals**2 * rows.row_weights()[:, None, None]
            else:
                results, measure = rows.y[:, :, None] - residuals, measure_name(self.scoring)
                losses = -self._scores(training, rows, results, each, metadata)
            if self.store_cv_results:
                one_column = training.flat and training.classes is None
                attributes["cv_results_"] = results[:, 0] if one_column else results
        if np.isnan(losses).all(axis=0).any():
            raise InputError("scoring gives NaN for every alpha, so none can be chosen.")
        best = np.nanargmin(losses, axis=0)
        if each:
            attributes |= {"alpha_": alphas[best], "best_score_": -np.nanmin(losses, axis=0)}
            return Outcome(fit_by_target(source, settings, alphas[best]), attributes)
        tuning = Tuning("alpha", alphas, losses, measure, int(best[0]), found.path)
        fitted = replace(found.refit(alphas, tuning.best), tuning=tuning)
        return Outcome(fitted, attributes | _chosen(tuning))

    def _scores(
        self, training: Training, rows: Block, predictions: Array, each: bool, metadata: Metadata
    ) -> Array:
        """Score predictions of shape (n, targets, alphas): all targets together, or `each` alone."""
        scorer, echo = scorer_of(self.scoring), self._echo(training)
        options = scorer_options(scorer, rows.weights, metadata.for_scorer)
        scores = []
        for chosen in np.arange(rows.y.shape[1]).reshape((-1, 1) if each else (1, -1)):
            y, by_alpha = self._truth(training, rows.y[:, chosen]), predictions[:, chosen].T
            scores.append([scorer(echo, predicted.T, y, **options) for predicted in by_alpha])
        return np.array(scores).T


def _unscored_last(judge: Judge) -> Judge:
    """As in GridSearchCV, an alpha ranks last if a fold has no score for it."""

    def losses(path: PenaltyPath, fold: int) -> Array:
        return np.nan_to_num(judge.losses(path, fold), nan=np.inf, posinf=np.inf)

    return judge._replace(losses=losses)


def _chosen(tuning: Tuning) -> dict[str, Any]:
    score = -float(tuning.losses[tuning.best].mean())
    alpha = float(tuning.grid[tuning.best])
    return {"alpha_": alpha, "best_score_": score if np.isfinite(score) else np.nan}


@parameters
class RidgeCV(RidgeSearch, Regressor, LeaveOneOutHint):
    """Ridge with the alpha of least leave-one-out error or, given `cv`, of best R² on its folds.

    >>> RidgeCV().fit([[1], [2], [3], [4]], [2, 4, 6, 8]).alpha_
    0.1
    """

    alpha_per_target: bool = False
