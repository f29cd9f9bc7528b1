"""The steps of a likelihood fit, in order: prepare, check that a maximum exists, solve, record."""

from dataclasses import replace

import numpy as np

from fitline.accuracy import WIDEST
from fitline.errors import InputError
from fitline.families import Family
from fitline.fitting.fitted import Fitted
from fitline.fitting.likelihood.class_weights import (
    class_multipliers,
    leaves_one_class,
    weigh_classes,
)
from fitline.fitting.likelihood.pose import Examination, Posed
from fitline.fitting.likelihood.prepare import check_classes, prepare
from fitline.fitting.likelihood.solve import maximize, settle
from fitline.fitting.plan import Plan, Route, is_checkable, plan
from fitline.fitting.problem import Problem, method_of, zeroing_strength
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import Array
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.firth import FirthObjective
from fitline.passes.moments import Moments
from fitline.penalties import Penalty
from fitline.separation.hold import HOLD, MOST_COST, without_estimate
from fitline.separation.search import separates_every_row
from fitline.solvers.driver import Solution
from fitline.solvers.history import History
from fitline.sources.source import Source

MOST_SHAPE_ROUNDS, MOST_HOLDS = 100, 6


class LikelihoodProblem(Problem):
    def __init__(self, source: Source, family: Family, settings: Settings, plan: Plan) -> None:
        if settings.firth and not is_checkable(family, source.n_columns):
            raise InputError(
                f"firth=True needs fewer than {WIDEST:,} columns. "
                "A finite C also keeps every coefficient finite."
            )
        self.multipliers = class_multipliers(source, family, settings.class_weight)
        self.source, self.family = weigh_classes(source, self.multipliers), family
        self.settings, self.route = settings, plan.route
        self.rows = prepare(self.source, family, settings.fit_intercept, plan)
        self.n_rows, self.weight = self.rows.totals.n_rows, self.rows.totals.weight
        self.curvature_scale = self.rows.curvature_scale
        self.examination = Examination(self.rows, settings, plan.route)

    def column_moments(self) -> Moments:
        return self.examination.column_moments

    def fit(self) -> Fitted:
        check_classes(self.rows, self.multipliers)
        return super().fit()

    def solve(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        if self.settings.fit_intercept and leaves_one_class(self.multipliers):
            return self._intercept_alone()
        if penalty is not None:
            return self._solve_penalised(penalty, start)
        fitted = self._solve_held(self.examination.pose(), start)
        return self.examination.with_leading_columns(fitted) if fitted.separation else fitted

    def strength_that_zeroes(self, unit: Penalty) -> float:
        objective = self.rows.objective(unit._replace(l2=0 * unit.l2))
        free, w = np.flatnonzero(unit.l1[1:] == 0), np.zeros(objective.shape)
        source, settings = self.source.only(free), Settings(self.settings.fit_intercept)
        chosen = plan(source, self.family, settings, allow_small=False)
        on_free_columns = LikelihoodProblem(source, self.family, settings, chosen)
        w[:, np.r_[0, 1 + free]] = on_free_columns.solve(None, None).w
        return zeroing_strength(objective, objective.scaling.from_raw(w))

    def _intercept_alone(self) -> Fitted:
        """With one class to predict, the columns have nothing to tell apart."""
        objective, theta = self.rows.objective(None), self.rows.null_theta()
        loss = objective.evaluate(theta).loss
        solution = Solution(theta, History((loss, loss), "exact"))
        return self.record_solution(objective, solution, class_weights=self.multipliers)

    def _solve_penalised(self, penalty: Penalty, start: Array | None) -> Fitted:
        """The columns that neither the penalty nor a bound holds may still separate the rows."""
        posed = Posed(self.rows, penalty, method_of(penalty))
        fitted = self._solve(posed, start)
        free = (penalty.l1 + penalty.l2)[1:] == 0
        if penalty.positive:
            free &= fitted.coef.any(axis=0)
        may_separate = self.family.can_separate and free.any()
        if not (may_separate and (found := self.examination.separation_by(free))):
            return fitted
        if self.settings.learning_rate is not None:
            return replace(fitted, separation=found)
        hold = self.examination.hold(found)
        if found.complete:  # there are no other terms to spare, so the hold is firm
            firm = penalty._replace(l2=penalty.l2 + hold.l2 / HOLD / 4)
            return self._solve(replace(posed, penalty=firm, separation=found), start)
        return self._solve_held(replace(posed, separation=found, hold=hold), start)

    def _solve_held(self, posed: Posed, start: Array | None) -> Fitted:
        """Solve, and weaken any hold until the other terms cannot feel it."""
        for _ in range(MOST_HOLDS):
            fitted = self._solve(posed, start)
            if posed.hold is None or not fitted.history.converged:
                break
            rows = max(self.weight, self.n_rows) / min(1.0, posed.rows.curvature_scale)
            if (cost := posed.hold.value(fitted.w) * rows) <= MOST_COST:
                break
            posed, start = replace(posed, hold=posed.hold.times(MOST_COST / 4 / cost)), fitted.w
        return fitted

    def _solve(self, posed: Posed, start: Array | None) -> Fitted:
        """Fit the coefficients, and any shape parameter, in turn until both have settled."""
        fitted = self._solve_at_shape(posed, start)
        for _ in range(0 if self.settings.fixed_shape else MOST_SHAPE_ROUNDS):
            if (family := fitted.family.reshaped(self.source, fitted.block_scores)) is None:
                break
            posed = replace(posed, rows=replace(posed.rows, family=family), warm=None)
            fitted = self._solve_at_shape(posed, fitted.w)
        return fitted

    def _solve_at_shape(self, posed: Posed, start: Array | None) -> Fitted:
        rows, settings, warm = posed.rows, self._settings_for(posed), posed.warm
        objective = rows.objective(posed.whole_penalty, FirthObjective if settings.firth else None)
        follows_pilot = rows.pilot is not None and settings.solver == "auto"
        if posed.hold and follows_pilot and objective.penalty.smooth:
            warm = settle(rows, objective.surrogate)
        solution = maximize(rows, objective, settings, self.route, rows.from_columns(start), warm)
        if follows_pilot and solution.history.stop_reason == "stalled":
            # The pilot has misled the solver, as when it missed a far row.
            without_pilot = replace(posed, rows=rows.with_pilot(None), warm=None)
            return self._solve_at_shape(without_pilot, start)
        return self._record(posed, objective, solution)

    def _settings_for(self, posed: Posed) -> Settings:
        settings = self.settings
        if settings.firth:  # convergence is only linear, so the last step adds few digits
            tol = 1e-9 if settings.tol is None else settings.tol
            return replace(settings, tol=tol, max_iter=settings.max_iter or 1000)
        no_own_rule = settings.loss_threshold is None and settings.learning_rate is None
        if self._may_hide_separation(posed) and no_own_rule:
            # Only a fit that classifies every row right has so low a loss.
            return replace(settings, loss_threshold=0.1 / self.n_rows)
        return settings

    def _may_hide_separation(self, posed: Posed) -> bool:
        unchecked = posed.aliased is None and posed.whole_penalty is None
        return unchecked and bool(self.family.response.n_classes)

    def _record(self, posed: Posed, objective: RowObjective, solution: Solution) -> Fitted:
        rows, separation, (theta, history) = posed.rows, posed.separation, solution
        if history.stop_reason == "loss_threshold" and self.settings.loss_threshold is None:
            history = replace(history, stop_reason="stalled")
        if self._may_hide_separation(posed) and separates_every_row(objective, theta):
            separation = without_estimate(None, objective.scaling, self.family.n_contrasts)
        loss = history.loss[-1] - objective.penalty.value(theta)
        if self.settings.firth:
            loss = rows.objective(None).evaluate(theta).loss
        route = Route.NEWTON if objective.has_far_rows else self.route
        return self.record(
            rows.to_columns(objective.scaling.to_raw(theta)),
            history,
            loss,
            objective.loss_scale,
            family=rows.family,
            method=posed.method,
            aliased=posed.aliased,
            dependence=rows.dependence,
            separation=separation,
            class_weights=self.multipliers,
            route=(Route.QUASI_NEWTON if route is Route.PILOT and not rows.pilot else route).value,
        )
