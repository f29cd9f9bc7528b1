"""Learn from rows as they arrive: one epoch of stochastic gradient descent on each chunk."""

import numpy as np

from fitline.families.family import Family
from fitline.fitting.fitted import Fitted
from fitline.fitting.likelihood.class_weights import class_multipliers, weigh_classes
from fitline.fitting.plan import Route
from fitline.fitting.posing import working_on
from fitline.fitting.problem import Problem, method_of
from fitline.fitting.settings import Settings
from fitline.fitting.solving import first_point, new_descent
from fitline.linalg.arrays import Array
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.scaling import Scaling
from fitline.passes.moments import Moments, moments, pooled
from fitline.penalties import Penalty
from fitline.solvers.driver import Solution, StopRules, minimize
from fitline.solvers.gradient import stochastic_descent
from fitline.solvers.history import History
from fitline.sources.source import Source


class Online(Problem):
    """The state between chunks. The scaling and the penalty follow all rows seen so far."""

    route = Route.MATRIX_FREE

    def __init__(self, family: Family, settings: Settings, start: Array | None) -> None:
        self.family, self.w, self.descent = family, start, new_descent(settings)
        self.latest: Array | None = None  # the iterate behind the average `w`
        self.seen: Moments | None = None
        self.rows_at_last_rate = 0
        self.losses: tuple[float, ...] = ()

    def column_moments(self) -> Moments:
        assert self.seen is not None
        return self.seen

    def learn(self, source: Source, settings: Settings) -> Fitted:
        amounts = not self.family.response.n_classes
        self.settings = settings
        self.source = weigh_classes(
            source, class_multipliers(source, self.family, settings.class_weight)
        )
        try:
            with working_on(source):
                self.chunk = moments(self.source, amounts, full=False)
                self.seen = pooled([self.seen, self.chunk]) if self.seen else self.chunk
                self.n_rows, self.weight = self.seen.n_rows, self.seen.weight
                start = self.given_start() if self.w is None else self.w
                return self.solve(self.penalty(settings.strength), start)
        finally:
            del self.source  # an estimator keeps no rows

    def solve(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        p, settings, descent = self.source.n_columns, self.settings, self.descent
        seen = self.column_moments().about(settings.fit_intercept)
        descent.fixed_rate = settings.learning_rate
        if descent.fixed_rate is None:
            ridge = np.zeros(p) if penalty is None else penalty.l2[1:]
            scaling = Scaling.of(seen, p, settings.fit_intercept, ridge)
        else:
            scaling = Scaling(np.zeros(p), np.r_[settings.fit_intercept, np.ones(p)])
        size = float((seen.variance[p:] + seen.mean[p:] ** 2).max(initial=0.0)) ** 0.5 or 1.0
        objective = RowObjective(
            self.family, scaling, penalty, self.source, self.chunk.weight, size
        )
        if self.n_rows >= 2 * self.rows_at_last_rate:
            descent.safe_rate, self.rows_at_last_rate = None, self.n_rows
        descent.theta = None if self.latest is None else scaling.from_raw(self.latest)
        theta = np.zeros(objective.shape) if start is None else scaling.from_raw(start)
        steps = stochastic_descent(objective, first_point(objective, theta), descent)
        theta, epoch = minimize(steps, objective, StopRules(tol=0.0, max_iter=1))
        self.w = scaling.to_raw(theta)
        self.latest = None if descent.theta is None else scaling.to_raw(descent.theta)
        self.losses = (*(self.losses or epoch.loss[:1]), epoch.loss[-1])
        solution = Solution(theta, History(self.losses, "max_iter"))
        return self.record_solution(objective, solution, method=method_of(penalty), aliased=None)
