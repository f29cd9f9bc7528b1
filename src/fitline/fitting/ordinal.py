"""An ordinal fit: Newton's method on the slopes and the cut points together."""

from dataclasses import replace
from functools import partial

import numpy as np

from fitline.accuracy import WIDEST
from fitline.errors import InputError
from fitline.families import Family, family_of
from fitline.families.ordinal import Ordinal
from fitline.fitting.fitted import Fitted
from fitline.fitting.likelihood.class_weights import class_multipliers, weigh_classes
from fitline.fitting.likelihood.pose import separation_of
from fitline.fitting.likelihood.prepare import (
    Prepared,
    check_classes,
    prepare,
    well_conditioned,
    with_rank,
)
from fitline.fitting.likelihood.solve import accuracy_rules
from fitline.fitting.plan import Plan, Route
from fitline.fitting.problem import Problem
from fitline.fitting.settings import Settings
from fitline.fitting.solving import first_point, stop_rules
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.dense import Dense
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.curvature import DenseCurvature
from fitline.passes.moments import Moments, moments
from fitline.passes.spread import robust_scale
from fitline.penalties import Penalty
from fitline.separation.hold import HOLD, Separation, holding_penalty
from fitline.separation.proof import WORST_CONDITION
from fitline.solvers.driver import Solution, minimize
from fitline.solvers.newton import newton
from fitline.solvers.quasi_newton import CurvatureMemory, quasi_newton
from fitline.sources.block import Block
from fitline.sources.source import Source

# Under separation, Newton's steps stay large for longer than this.
FEW_STEPS = 20


class OrdinalProblem(Problem):
    family: Ordinal

    def __init__(self, source: Source, family: Family, settings: Settings, plan: Plan) -> None:
        assert isinstance(family, Ordinal)
        if source.n_columns + family.n_classes > WIDEST:
            raise InputError(
                f"An ordinal fit takes at most {WIDEST:,} columns and classes together."
            )
        self.multipliers = class_multipliers(source, family, settings.class_weight)
        self.source, self.family = weigh_classes(source, self.multipliers), family
        self.settings, self.route = settings, Route.PILOT if plan.sample_rows else Route.NEWTON
        rows = with_rank(prepare(self.source, family, True, plan))
        check_classes(rows)
        cuts = family.null_cuts(rows.totals.strata)
        self.rows = replace(rows, family=family.with_own_parameters(cuts[1:] - cuts[0]))
        self.n_rows, self.weight = self.rows.totals.n_rows, self.rows.totals.weight

    def column_moments(self) -> Moments:
        return moments(self.source, False, full=False)

    def solve(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        rows, separation, method = well_conditioned(self.rows), None, "plain"
        objective, solution, proven = self._maximize(rows, None)
        if not proven and rows.pilot is not None:
            objective, solution, proven = self._maximize(rows := rows.with_pilot(None), None)
        if not proven and (separation := self._separation()):
            rows, columns = self.rows.with_pilot(None), separation.columns
            robust = robust_scale(self.source.only(columns))
            hold = holding_penalty(columns, self.column_moments(), robust, 1.0)
            if separation.complete:
                hold, method = hold.times(1 / HOLD / 4), "default_ridge"
            objective, solution, _ = self._maximize(rows, hold)
        theta, history = solution
        w, side = objective.scaling.to_raw(theta), 1 + rows.source.n_columns
        return self.record(
            rows.to_columns(w[:, :side]),
            history,
            history.loss[-1] - objective.penalty.value(theta),
            1.0,
            family=self.family.with_own_parameters(w[0, side:]),
            method=method,
            aliased=self.rows.aliased,
            dependence=self.rows.dependence,
            separation=separation,
            class_weights=self.multipliers,
        )

    def _maximize(
        self, rows: Prepared, hold: Penalty | None
    ) -> tuple[RowObjective, Solution, bool]:
        """Return the objective, its optimum, and whether the way there proves that it has one."""
        objective = rows.objective(hold)
        first, own = objective.surrogate, [rows.family.own_parameters]
        point = first_point(first, np.c_[rows.null_theta(), own], hessian=True)
        rules = stop_rules(self.settings)
        solution = minimize(
            newton(first, point), first, rules._replace(tol=1e-3) if rows.pilot else rules
        )
        curvature = DenseCurvature(first.hessian(solution.theta))
        soon = solution.history.stop_reason == "tol" and solution.history.n_iter < FEW_STEPS
        proven = soon and cholesky.condition(curvature.R) < WORST_CONDITION
        if proven and rows.pilot is not None:
            point = first_point(objective, solution.theta)
            steps = quasi_newton(objective, point, CurvatureMemory(curvature))
            solution = minimize(
                steps, objective, accuracy_rules(rows, objective, point, self.settings)
            )
            proven = solution.history.stop_reason != "stalled"
        return objective, solution, proven

    def _separation(self) -> Separation | None:
        """An ordinal model is separated just where the binary rows at its cut points are."""
        p, n_classes = self.source.n_columns, self.family.n_classes
        source = self.source.map(partial(_binary_rows, n_classes), p + n_classes - 2)
        source.sparse = False
        found = separation_of(source, family_of("logistic", 2), Settings(route=Route.NEWTON))
        if found is None:
            return None
        infinite = found.infinite[:, : 1 + p].copy()
        infinite[0, 0] |= found.infinite[0, 1 + p :].any()
        return replace(found, infinite=infinite)


def _binary_rows(n_classes: int, block: Block) -> Block:
    """Return each row twice: as above its lower cut point, and as not above its upper one."""
    xp, y = namespace(block.y), block.y
    cut = xp.concatenate([y - 1, y])
    X = xp.concatenate([block.X.dense()] * 2)
    X = xp.concatenate([X, 1.0 * (cut[:, None] == xp.arange(1, n_classes - 1))], axis=1)
    weights = xp.concatenate([block.row_weights()] * 2) * ((cut >= 0) & (cut < n_classes - 1))
    return Block(Dense(X), xp.concatenate([xp.ones_like(y), xp.zeros_like(y)]), weights)
