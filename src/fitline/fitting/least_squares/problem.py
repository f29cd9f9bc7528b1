"""A linear fit, by the route of its plan."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fitline.accuracy import WIDEST, WORST_QUADRATIC
from fitline.errors import InputError
from fitline.families import Family
from fitline.fitting.fitted import Fitted
from fitline.fitting.least_squares import wide
from fitline.fitting.least_squares.normal_equations import normal_equations
from fitline.fitting.plan import Plan, Route, route_without_gram
from fitline.fitting.problem import Problem, method_of, zeroing_strength
from fitline.fitting.settings import Settings
from fitline.fitting.solving import first_point, run_solver, stop_rules
from fitline.linalg.arrays import Array
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.curvature import DenseCurvature, DiagonalCurvature, ImplicitCurvature
from fitline.objectives.objective import Objective, Quadratic
from fitline.objectives.scaling import Scaling
from fitline.passes.factor import ColumnFactor, Columns, dependence, factorize
from fitline.passes.moments import Moments, moments
from fitline.passes.single_precision import single_precision_columns
from fitline.penalties import Penalty
from fitline.solvers.driver import Solution, minimize
from fitline.solvers.history import History
from fitline.solvers.l1.path import lasso_path, screened_path
from fitline.solvers.newton import newton
from fitline.sources.source import Source

# In the search for the smallest norm, columns within this factor of the median deviation share a unit.
SHARED_UNIT = 300.0
# A ridge below this share of the median variance is too weak to steer steps to the smallest norm.
WEAK_RIDGE = 1e-5


class LeastSquaresProblem(Problem):
    def __init__(
        self,
        source: Source,
        family: Family,
        settings: Settings,
        plan: Plan,
        known: Moments | None = None,
    ) -> None:
        """`known` are the moments of [X, y], if the caller has them."""
        self.source, self.family, self.settings = source, family, settings
        self.route = plan.route if known is None else Route.GRAM
        self.plain_factor: ColumnFactor | None = None
        self.iterated: Objective | None = None  # what the last iterative solver minimised
        tries_single = plan.single_precision and known is None
        if tries_single and (
            columns := single_precision_columns(source, True, settings.fit_intercept)
        ):
            known, self.plain_factor = columns
        self.inexact_gram = self.plain_factor is not None
        self.centred = known or moments(source, True, plan.gram)
        self.moments = self.centred.about(settings.fit_intercept)
        self.n_rows, self.weight = self.moments.n_rows, self.moments.weight
        self.size = max(0.0, *self.moments.variance[source.n_columns :].tolist()) ** 0.5 or 1.0

    def column_moments(self) -> Moments:
        return self.centred

    def exact_columns(self) -> Columns | None:
        usable = self.settings.fit_intercept and not self.inexact_gram
        return Columns(self.moments, self.plain_factor) if usable and self.plain_factor else None

    def solve(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        direct = self.settings.solver in ("auto", "analytic")
        if penalty is not None and not (penalty.smooth and direct):
            return self._iterate(self.objective(penalty), start, method=method_of(penalty))
        if self.route is not Route.GRAM:
            return self._solve_without_gram(self.route, penalty, start)
        p, intercept = self.source.n_columns, self.settings.fit_intercept
        ridge = None if penalty is None else penalty.l2[1:]
        if ridge is None:
            factor = self.plain_factor or factorize(self.source, self.moments, intercept)
            self.plain_factor = factor
        else:
            factor = factorize(self.source, self.moments, intercept, ridge)
        aliased = factor.dropped(p)
        if aliased and penalty is None and wide.columns_outnumber_rows(self.source):
            route = route_without_gram(self.source, self.settings)
            return self._solve_without_gram(route, None, start)
        ties = dependence(self.source, self.moments, factor)
        found = {"aliased": aliased, "dependence": ties}
        if penalty is None:
            self.spectrum = factor.spectrum(ties, self.weight)
        if not direct:
            return self._iterate(self.objective(None, factor), start, **found)
        ridge = np.zeros(p) if ridge is None else ridge
        w, loss = normal_equations(
            self.source, self.moments, factor, intercept, ridge, self.inexact_gram
        )
        return self._record_exact(w, loss, penalty, method=method_of(penalty), **found)

    def confirmed_ridge(self, slopes: Array, penalty: Penalty) -> Fitted | None:
        """Return the fit that has these slopes, if the gradient proves them right to ten digits.

        The curvature is at least the ridge, so the gradient over the ridge bounds the error.
        """
        objective, p, mean = self.objective(penalty), self.source.n_columns, self.moments.mean
        w = np.column_stack([mean[p:] - slopes @ mean[:p], slopes])
        point = objective.evaluate(objective.scaling.from_raw(w))
        root = np.sqrt(objective.ridge[1:])
        error = np.linalg.norm(point.gradient[:, 1:] / np.where(root > 0, root, 1.0), axis=1)
        if not (error <= 1e-10 * np.linalg.norm(point.theta[:, 1:] * root, axis=1)).all():
            return None
        loss = point.loss - penalty.value(w)
        return self._record_exact(w, loss, penalty, method="penalised", aliased=())

    def objective(self, penalty: Penalty | None, factor: ColumnFactor | None = None) -> Objective:
        p = self.source.n_columns
        ridge = np.zeros(p) if penalty is None else penalty.l2[1:]
        dropped = () if factor is None else factor.dropped(p)
        scaling = Scaling.of(self.moments, p, self.settings.fit_intercept, ridge, dropped)
        if self.route is not Route.GRAM:
            return self._row_objective(scaling, penalty)
        quadratic = Quadratic(self.family, scaling, penalty, self.size, self.moments)
        poor = self.inexact_gram or (factor is not None and factor.condition > WORST_QUADRATIC)
        if not (poor or self.settings.solver == "sgd"):
            return quadratic
        objective = self._row_objective(scaling, penalty)
        objective.cheaper = quadratic
        return objective

    def quick_path(self, unit: Penalty, strengths: Sequence[float]) -> list[Array]:
        if unit.smooth or self.settings.solver != "auto":
            return []
        objective = self.objective(unit._replace(l2=0 * unit.l2))
        multipliers = [self.on_mean_loss(strength) for strength in strengths]
        if self.route is Route.GRAM:
            return list(lasso_path(objective, unit, multipliers))
        if self.family.n_scores == 1 and unit.l1.any():
            return screened_path(objective, unit, multipliers, self.means_only())
        return []

    def strength_that_zeroes(self, unit: Penalty) -> float:
        objective, theta = self.objective(unit._replace(l2=0 * unit.l2)), self.means_only()
        if len(free := np.flatnonzero((unit.l1 == 0) & (objective.scaling.unit > 0))) > 1:
            free = np.union1d(0, free)
            curvature = DenseCurvature(objective.hessian(theta, free))
            theta[:, free] -= curvature.solve(objective.evaluate(theta).gradient[:, free])
        return zeroing_strength(objective, theta)

    def means_only(self) -> Array:
        """Return the fit that has only an intercept. It is the same in raw and scaled units."""
        p = self.source.n_columns
        return np.column_stack([self.moments.mean[p:], np.zeros((self.family.n_scores, p))])

    def _row_objective(self, scaling: Scaling, penalty: Penalty | None) -> RowObjective:
        return RowObjective(self.family, scaling, penalty, self.source, self.weight, self.size)

    def _iterate(self, objective: Objective, start: Array | None, **found: object) -> Fitted:
        if start is None and self.settings.solver in ("auto", "cd") and objective.penalised:
            start = self.means_only()
            if self.inexact_gram:  # it finds the zeros, and the rows only mend the digits
                on_gram = run_solver(objective.surrogate, self.settings, start)
                start = objective.scaling.to_raw(on_gram.theta)
        self.iterated = objective
        return self.record_solution(objective, run_solver(objective, self.settings, start), **found)

    def _record_exact(
        self, w: Array, loss: float, penalty: Penalty | None, **found: object
    ) -> Fitted:
        p = self.source.n_columns
        mean = self.moments.mean[p:]
        at_zero = sum((self.moments.variance[p:] + mean * mean).tolist()) / 2
        history = History((at_zero, loss + (penalty.value(w) if penalty else 0.0)), "exact")
        return self.record(w, history, loss, self.size**2, **found)

    def _solve_without_gram(
        self, route: Route, penalty: Penalty | None, start: Array | None
    ) -> Fitted:
        solver, p = self.settings.solver, self.source.n_columns
        ridge = None if penalty is None else penalty.l2[1:]
        if ridge is not None and not ridge.all():
            route = Route.MATRIX_FREE
        found: dict[str, Any] = {
            "method": "smallest_norm" if penalty is None else "penalised",
            "aliased": None if penalty is None and p > WIDEST else (),
            "route": route.value,
        }
        if route is Route.ROW_SPACE:
            w, loss, self.spectrum = wide.solve_by_rows(self.source, self.moments, ridge)
            return self._record_exact(w, loss, penalty, **found)
        if solver == "analytic":
            raise InputError(
                f"solver='analytic' cannot hold the normal equations of these {p:,} columns. "
                "Use 'auto', which solves them by conjugate gradients."
            )
        if solver != "auto":
            objective = self.objective(penalty) if penalty else self._in_one_unit(None, damped=True)
            return self._iterate(objective, start, **found)
        w = self.means_only()
        losses: tuple[float, ...] = ()
        if ridge is None or 0 < ridge.max() < WEAK_RIDGE * self._median_deviation() ** 2:
            # This finds the fit of smallest norm. The standardised run below then has nothing to
            # do, unless the units were too unlike for this one to finish.
            in_one_unit = self._in_one_unit(penalty, damped=False)
            theta, history = self._conjugate_gradients(in_one_unit, w)
            w, losses = in_one_unit.scaling.to_raw(theta), history.loss[:-1]
        objective = self.objective(penalty)
        theta, history = self._conjugate_gradients(objective, objective.scaling.from_raw(w))
        history = History(losses + history.loss, history.stop_reason)
        return self.record_solution(objective, Solution(theta, history), **found)

    def _conjugate_gradients(self, objective: Objective, theta: Array) -> Solution:
        times = partial(objective.hessian_times, theta)
        curvature = ImplicitCurvature(times, DiagonalCurvature(1.0), 1e-14 * self.size)
        steps = newton(objective, first_point(objective, theta), curvature)
        return minimize(steps, objective, stop_rules(self.settings, tol=1e-7))

    def _median_deviation(self) -> float:
        p = self.source.n_columns
        variances = self.moments.variance[:p][self.moments.varying()[:p]]
        return float(np.median(np.sqrt(variances))) if len(variances) else 1.0

    def _in_one_unit(self, penalty: Penalty | None, damped: bool) -> RowObjective:
        """Give the columns one unit: steps along gradients then never leave the span of the rows.

        A column of a very different size keeps its own, or it would stall them. Solvers that take
        other steps are `damped` by a ridge too small to show in the fit.
        """
        p = self.source.n_columns
        varying, deviation = self.moments.varying()[:p], np.sqrt(self.moments.variance[:p].clip(0))
        median = self._median_deviation()
        alike = (deviation < SHARED_UNIT * median) & (deviation * SHARED_UNIT > median) | ~varying
        size = np.where(alike, deviation[alike].max(initial=median), deviation)
        unit = np.r_[self.settings.fit_intercept, varying / size]
        ridge = Penalty(np.zeros(1 + p), np.r_[0.0, 1e-9 * size**2])
        return self._row_objective(
            Scaling(self.moments.mean[:p], unit), ridge if damped else penalty
        )
