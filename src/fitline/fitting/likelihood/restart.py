"""The objective of a finished fit, for questions that need more fits near it."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from fitline.fitting.fitted import Fitted
from fitline.fitting.likelihood.prepare import prepare, well_conditioned, with_rank
from fitline.fitting.plan import Plan, Route
from fitline.linalg.arrays import Array
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.firth import FirthObjective
from fitline.solvers.driver import StopRules, minimize
from fitline.solvers.newton import newton
from fitline.sources.source import Source


class Restart(NamedTuple):
    objective: RowObjective
    theta: Array  # its optimum
    basis: Array  # the fit's coefficients of [1, x], then its own parameters, are raw theta @ basis

    def of_theta(self, combination: Array) -> Array:
        """Turn a combination of the fit's parameters into the same one of theta."""
        (center, unit), raw = self.objective.scaling, self.basis @ combination
        raw[1:] -= raw[0] * center
        return raw * unit


def restart(fitted: Fitted, source: Source) -> Restart:
    family, plan = fitted.family, Plan(Route.NEWTON, gram=True)
    rows = well_conditioned(with_rank(prepare(source, family, fitted.fit_intercept, plan)))
    objective = rows.objective(None, FirthObjective if fitted.method == "firth" else None)
    own, w = np.array([family.own_parameters] * family.n_scores), rows.from_columns(fitted.w)
    assert w is not None
    start = objective.evaluate(objective.scaling.from_raw(np.c_[w, own]), hessian=True)
    # A large fit stops a share of a standard error short, which would show in a likelihood ratio.
    rules = StopRules(0.0, 100, excess=1e-10 / objective.weight)
    theta = minimize(newton(objective, start), objective, rules).theta
    basis = np.eye(fitted.w.shape[1]) if rows.basis is None else rows.basis
    return Restart(objective, theta, scipy.linalg.block_diag(basis, np.eye(own.shape[1])))
