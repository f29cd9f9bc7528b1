"""Linear fits: which method suits the shape of the data and the penalty."""

from functools import partial

import numpy as np

from fitline.errors import InputError
from fitline.fitting import wide
from fitline.fitting.fitted import Fitted
from fitline.fitting.least_squares import normal_equations
from fitline.fitting.problem import Problem, method_of
from fitline.fitting.settings import Settings
from fitline.fitting.solving import first_point, run_solver, stop_rules
from fitline.linalg.arrays import Array
from fitline.losses import SquaredLoss
from fitline.objectives.curvature import DenseCurvature, DiagonalCurvature, ImplicitCurvature
from fitline.objectives.objective import Objective, Quadratic
from fitline.objectives.rows import RowObjective
from fitline.objectives.scaling import Scaling
from fitline.passes.factor import WIDEST, Factor, factorize
from fitline.passes.moments import Moments, moments
from fitline.passes.rough import quick_moments
from fitline.penalties import Penalty
from fitline.solvers.driver import minimize
from fitline.solvers.history import History
from fitline.solvers.newton import newton
from fitline.sources.source import LARGEST_COPY, Source

# Past this many columns, a few passes beat the Gram when only a working set or products are needed.
WIDEST_OPTIONAL_GRAM = 1000
# A Gram serves an iterative solver up to this condition number, which leaves it eight digits.
WORST_QUADRATIC = 1e8


def wants_gram(source: Source, settings: Settings) -> bool:
    n, p = source.n_rows, source.n_columns
    if not settings.smooth or (settings.penalised and source.sparse):
        return p <= min(WIDEST_OPTIONAL_GRAM, max(n, 100))
    return p <= min(WIDEST, n)


class LinearProblem(Problem):
    def __init__(
        self, source: Source, settings: Settings, known: Moments | None = None, exact: bool = False
    ) -> None:
        """`known` are the moments of [X, y], if the caller has them. `exact` forbids a rough Gram."""
        self.source, self.settings = source, settings
        self.has_gram = wants_gram(source, settings) if known is None else True
        # Only the tuned path mends a rough Gram, and standardising needs exact deviations.
        needs_exact = settings.cv is not None or (settings.standardize and settings.penalised)
        if known is None and settings.solver == "auto" and not (exact or needs_exact):
            found, factor = quick_moments(source, True, self.has_gram, settings.fit_intercept)
        else:
            found, factor = known or moments(source, True, self.has_gram), None
        self.rough, self.plain_factor = factor is not None, factor
        self.centred, self.moments = found, found.about(self.settings.fit_intercept)
        self.n_rows, self.weight = found.n_rows, found.weight
        p = self.source.n_columns
        self.n_scores = len(found.mean) - p
        self.size = max(0.0, *self.moments.variance[p:].tolist()) ** 0.5 or 1.0

    def column_moments(self) -> Moments:
        return self.centred

    def solve(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        direct = self.settings.solver in ("auto", "analytic")
        if penalty is not None and not (penalty.smooth and direct):
            return self._iterate(self.objective(penalty), start, method=method_of(penalty))
        if not self.has_gram:
            return self._solve_wide(penalty, start)
        p, intercept = self.source.n_columns, self.settings.fit_intercept
        ridge = None if penalty is None else penalty.l2[1:]
        if ridge is None:
            factor = self.plain_factor or factorize(self.source, self.moments, intercept)
            self.plain_factor = factor
        else:
            factor = factorize(self.source, self.moments, intercept, ridge)
        aliased = factor.dropped(p)
        if aliased and penalty is None and wide.columns_outnumber_rows(self.source):
            return self._solve_wide(None, start)
        if not direct:
            return self._iterate(self.objective(None, factor), start, aliased=aliased)
        ridge = np.zeros(p) if ridge is None else ridge
        w, loss = normal_equations(self.source, self.moments, factor, intercept, ridge, self.rough)
        return self._record_exact(w, loss, penalty, method_of(penalty), aliased)

    def objective(self, penalty: Penalty | None, factor: Factor | None = None) -> Objective:
        p = self.source.n_columns
        ridge = np.zeros(p) if penalty is None else penalty.l2[1:]
        dropped = () if factor is None else factor.dropped(p)
        scaling = Scaling.of(self.moments, p, self.settings.fit_intercept, ridge, dropped)
        if not self.has_gram:
            return self._row_objective(scaling, penalty)
        quadratic = Quadratic(SquaredLoss(self.n_scores), scaling, penalty, self.size, self.moments)
        poor = self.rough or (factor is not None and factor.condition > WORST_QUADRATIC)
        if not (poor or self.settings.solver == "sgd"):
            return quadratic
        objective = self._row_objective(scaling, penalty)
        objective.stand_in = quadratic
        return objective

    def strength_that_zeroes(self, unit: Penalty) -> float:
        """Return the least multiple of a penalty at which every penalised coefficient is zero."""
        objective = self.objective(unit)
        theta = self.means_only()
        point, l1 = objective.evaluate(theta), objective.penalty.l1
        if len(free := np.flatnonzero((l1 == 0) & (objective.scaling.unit > 0))) > 1:
            free = np.union1d(0, free)
            curvature = DenseCurvature(objective.hessian(theta, free))
            theta[:, free] -= curvature.solve(point.gradient[:, free])
            point = objective.evaluate(theta)
        pull = unit.pull(point.gradient)
        return float((pull[:, l1 > 0] / l1[l1 > 0]).max(initial=0.0))

    def means_only(self) -> Array:
        """Return the fit that has only an intercept. It is the same in raw and scaled units."""
        p = self.source.n_columns
        return np.column_stack([self.moments.mean[p:], np.zeros((self.n_scores, p))])

    def _row_objective(self, scaling: Scaling, penalty: Penalty | None) -> RowObjective:
        loss = SquaredLoss(self.n_scores)
        return RowObjective(loss, scaling, penalty, self.size, self.source, self.weight)

    def _iterate(self, objective: Objective, start: Array | None, **findings: object) -> Fitted:
        if start is None and self.settings.solver in ("auto", "cd") and objective.penalised:
            start = self.means_only()
            if self.rough:  # the rough Gram finds the zeros, and the rows only mend the digits
                start = objective.scaling.to_raw(
                    run_solver(objective.guide, self.settings, start).theta
                )
        return self.record_solution(
            objective, run_solver(objective, self.settings, start), **findings
        )

    def _record_exact(
        self,
        w: Array,
        loss: float,
        penalty: Penalty | None,
        method: str,
        aliased: tuple[int, ...] | None,
    ) -> Fitted:
        p = self.source.n_columns
        mean = self.moments.mean[p:]
        at_zero = sum((self.moments.variance[p:] + mean * mean).tolist()) / 2
        history = History((at_zero, loss + (penalty.value(w) if penalty else 0.0)), "exact")
        return self.record(w, history, loss, self.size, method=method, aliased=aliased)

    def _solve_wide(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        """Solve without a Gram: by rows if they are few, and otherwise by conjugate gradients."""
        source, solver = self.source, self.settings.solver
        n, p = source.n_rows, source.n_columns
        method = "smallest_norm" if penalty is None else "penalised"
        aliased = None if penalty is None and p > WIDEST else ()
        ridge = None if penalty is None else penalty.l2[1:]
        few_rows = not source.sparse and min(n, p) <= WIDEST and (n <= p or n * p <= LARGEST_COPY)
        if solver in ("auto", "analytic") and few_rows and (ridge is None or ridge.all()):
            w, loss = wide.solve_by_rows(source, self.moments, ridge)
            return self._record_exact(w, loss, penalty, method, aliased)
        if solver == "analytic":
            raise InputError(
                f"solver='analytic' cannot hold the normal equations of these {p:,} columns. "
                "Use 'auto', which solves them by conjugate gradients."
            )
        if penalty is not None:
            objective = self.objective(penalty)
        else:
            objective = self._smallest_norm_objective(damped=solver != "auto")
        if solver != "auto":
            return self._iterate(objective, start, method=method, aliased=aliased)
        assert isinstance(objective, RowObjective)
        theta = self.means_only()
        times = partial(objective.hessian_times, theta)
        curvature = ImplicitCurvature(times, DiagonalCurvature(1.0), 1e-14 * self.size)
        steps = newton(objective, first_point(objective, theta), curvature)
        solution = minimize(steps, objective, stop_rules(self.settings, tol=1e-7))
        return self.record_solution(objective, solution, method=method, aliased=aliased)

    def _smallest_norm_objective(self, damped: bool) -> RowObjective:
        """Give all columns one unit: steps along gradients then never leave the span of the rows.

        Solvers that take other steps are `damped` by a ridge too small to show in the fit.
        """
        p = self.source.n_columns
        variance = float(self.moments.variance[:p].max()) or 1.0
        unit = np.r_[self.settings.fit_intercept, self.moments.varying()[:p] / variance**0.5]
        ridge = Penalty(np.zeros(1 + p), np.r_[0.0, np.full(p, 1e-9 * variance)])
        return self._row_objective(Scaling(self.moments.mean[:p], unit), ridge if damped else None)
