"""Least squares with an L1 penalty: the lasso and the elastic net."""

from dataclasses import field
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.metadata_routing import UNUSED

from fitline.errors import InputError
from fitline.estimators.base import Outcome
from fitline.estimators.linear import Regressor
from fitline.estimators.parameters import (
    Bounded,
    Device,
    PenaltyFactor,
    Solver,
    Start,
    Stopping,
    SweepHints,
    VerboseHint,
    parameters,
)
from fitline.estimators.training import Task, Training
from fitline.estimators.tuning import Metadata, Tuned, checked_ratios
from fitline.families.family import Family
from fitline.fitting.fit import fit_with_problem
from fitline.fitting.fitted import Fitted
from fitline.fitting.least_squares.duality import duality_gaps
from fitline.fitting.least_squares.problem import LeastSquaresProblem
from fitline.fitting.paths import grid_of, solve_path
from fitline.fitting.posing import pose, working_on
from fitline.fitting.problem import Problem
from fitline.linalg.arrays import where_X_is


def _convergence(problem: Problem, fitted: Fitted, alpha: float, ratio: Any) -> dict[str, Any]:
    """Return `dual_gap_` and `n_iter_`: a number each, or one for each of several targets."""
    gaps = np.zeros(len(fitted.coef))  # that of a closed form
    if isinstance(problem, LeastSquaresProblem) and fitted.history.stop_reason != "exact":
        penalty = problem.penalty(alpha, problem.unit_penalty(ratio))
        with working_on(problem.source):
            gaps = duality_gaps(problem, penalty, fitted.w)
    if len(gaps) == 1:
        return {"dual_gap_": gaps[0]}
    return {"dual_gap_": gaps, "n_iter_": [fitted.history.n_iter] * len(gaps)}


def _checked_eps(eps: Any) -> float:
    if not (isinstance(eps, Real) and 0 < float(eps) <= 1):
        raise InputError(f"eps must be a number above 0 and at most 1, not {eps!r}.")
    return float(eps)


def penalty_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: Any = 100,
    n_alphas: int | None = None,
    sample_weight: Any = None,
    return_n_iter: bool = False,
    Xy: Any = None,
    check_input: bool = True,
    verbose: int = 0,
    **options: Any,
) -> tuple[Any, ...]:
    """Return falling alphas, the coefficients of shape (p, alphas), and each fit's duality gap.

    As in scikit-learn's `enet_path`, there is no intercept. `alphas` is a count or a list, and
    `options` are parameters of `ElasticNet`.

    >>> alphas, coefs, gaps = ElasticNet.path([[1], [-1]], [1, -1], l1_ratio=1, alphas=[0.25, 1])
    >>> alphas, coefs.round(6)
    (array([1.  , 0.25]), array([[0.  , 0.75]]))
    """
    model = ElasticNet(l1_ratio=l1_ratio, fit_intercept=False, **options)
    training = model._read(X, y, sample_weight)
    if training.n_outputs > 1:
        raise InputError("A path takes one target. Pass the columns of y one at a time.")
    family = model._family_for(training)
    if n_alphas is not None and np.ndim(alphas) == 0:
        alphas = n_alphas
    settings = model._settings(training, family, cv=2, grid=alphas)  # as for folds: an exact Gram
    with working_on(training.source):
        problem = pose(training.source, family, settings)
        assert isinstance(problem, LeastSquaresProblem)
        unit, grid = problem.unit_penalty(l1_ratio), grid_of(problem, l1_ratio, _checked_eps(eps))
        path = solve_path(problem, unit, grid.tolist())
        penalties = [problem.penalty(alpha, unit) for alpha in grid.tolist()]
        gaps = np.concatenate(list(map(partial(duality_gaps, problem), penalties, path.w)))
    found = grid, path.w[:, 0, 1:].T, gaps
    return (*found, path.n_iter.tolist()) if return_n_iter else found


@parameters
class SparseRegressor(Regressor, Bounded, PenaltyFactor, Solver, Start, Device, SweepHints):
    """What the lasso and the elastic net share."""

    alpha: float = field(default=1.0, kw_only=False)

    l1_ratio = 1.0  # a parameter only in ElasticNet
    path = staticmethod(penalty_path)
    __metadata_request__fit = {"check_input": UNUSED}  # noqa: RUF012

    @where_X_is
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        check_input: bool = True,
    ) -> Self:
        """Learn the coefficients, and return the estimator. The input is always checked."""
        return super().fit(X, y, sample_weight, offset)

    def _fit(self, training: Training, family: Family) -> Outcome:
        if self.l1_ratio is None:
            raise InputError("l1_ratio must be a number from 0 to 1, not None.")
        settings = self._settings(training, family, l1_ratio=self.l1_ratio)
        fitted, problem = fit_with_problem(training.source, family, settings)
        return Outcome(fitted, _convergence(problem, fitted, settings.strength, self.l1_ratio))

    @property
    def sparse_coef_(self) -> Any:
        """The coefficients as a sparse matrix, with a row for each target."""
        return sparse.csr_matrix(np.atleast_2d(self.coef_))


@parameters
class ElasticNet(SparseRegressor):
    """Minimise mean(error²) / 2 + alpha (l1_ratio |coef|₁ + (1 - l1_ratio) |coef|² / 2).

    >>> ElasticNet(alpha=0.5).fit([[-1], [1]], [-1, 1]).coef_.round(6)
    array([0.6])
    """

    l1_ratio: float = 0.5


@parameters
class Lasso(SparseRegressor):
    """Minimise mean(error²) / 2 + alpha |coef|₁, which sets some coefficients to exactly zero.

    >>> Lasso(alpha=0.25).fit([[-1, 0.1], [1, -0.1]], [-1, 1]).coef_.round(6)
    array([0.75, 0.  ])
    """


@parameters
class SparseRegressorCV(Tuned, Regressor, Bounded, Stopping, SweepHints, VerboseHint):
    """What the two share when they choose their penalty."""

    alphas: Any = 100
    eps: float = 1e-3
    random_state: Any = None

    _task = Task(labels=False)
    l1_ratio = 1.0  # a parameter only in ElasticNetCV

    def _tune(self, training: Training, family: Family, metadata: Metadata) -> Outcome:
        ratios, eps = checked_ratios(self.l1_ratio, "l1_ratio"), _checked_eps(self.eps)
        validation, _ = self._fold(
            training, family, metadata, grid=self.alphas, l1_ratio=max(ratios)
        )
        tunings = [validation.run(grid_of(validation.whole, r, eps), r) for r in ratios]
        best = int(np.argmin([np.nanmean(tuning.losses[tuning.best]) for tuning in tunings]))
        ratio, alpha = ratios[best], float(tunings[best].grid[tunings[best].best])
        fitted = validation.refit(tunings[best], ratio)
        one_grid = len(ratios) == 1 or np.ndim(self.alphas) > 0
        attributes = {
            "alpha_": alpha,
            "l1_ratio_": ratio,
            "alphas_": tunings[0].grid if one_grid else np.array([each.grid for each in tunings]),
            "mse_path_": np.squeeze([tuning.losses for tuning in tunings]),
        }
        return Outcome(fitted, attributes | _convergence(validation.whole, fitted, alpha, ratio))


@parameters
class ElasticNetCV(SparseRegressorCV):
    """ElasticNet with the alpha, and the l1_ratio of a list, of least held-out squared error.

    >>> X, y = [[x] for x in range(10)], [2 * x for x in range(10)]
    >>> ElasticNetCV(alphas=[0.01, 10]).fit(X, y).alpha_
    0.01
    """

    l1_ratio: Any = 0.5

    path = staticmethod(penalty_path)


@parameters
class LassoCV(SparseRegressorCV):
    """Lasso with the alpha of least held-out squared error.

    >>> X, y = [[x] for x in range(10)], [2 * x for x in range(10)]
    >>> LassoCV().fit(X, y).mse_path_.shape
    (100, 5)
    """

    path = staticmethod(partial(penalty_path, l1_ratio=1.0))
