"""Profile-likelihood limits and likelihood-ratio p-values (Venzon and Moolgavkar, 1988).

A term's profile is the least loss with that term held at a value. Its signed root is nearly a
straight line in the value, so Newton's method on the root finds a limit in a few fits.
"""

import copy
import math
from collections.abc import Iterator

import numpy as np

from fitline.fitting.fitted import Fitted
from fitline.fitting.likelihood.restart import Restart, restart
from fitline.inference.uncertainty import critical_value, two_sided_p
from fitline.linalg.arrays import Array
from fitline.objectives.curvature import Curvature, DenseCurvature
from fitline.objectives.objective import Objective, Point
from fitline.solvers.driver import StopRules, minimize
from fitline.solvers.newton import newton
from fitline.sources.source import Source

MOST_STEPS = 60
# A limit is found when the signed root is this near its critical value.
NEAR = 1e-6


class _Constrained(Curvature):
    """Newton's step among those that leave one combination of the coefficients as it is."""

    def __init__(self, free: Curvature, combination: Array) -> None:
        self.free, self.combination = free, combination
        self.along = free.solve(combination)
        self.along /= np.vdot(combination, self.along)

    def solve(self, gradient: Array) -> Array:
        step = self.free.solve(gradient)
        return step - self.along * np.vdot(self.combination, step)


class _Profile:
    """One term's profile, as the signed root of twice the loss above its minimum."""

    def __init__(
        self, objective: Objective, optimum: Point, combination: Array, scale: float
    ) -> None:
        """`scale` turns a mean loss into a log-likelihood."""
        self.optimum, self.combination, self.scale = optimum, combination, scale
        self.estimate = float(np.vdot(combination, optimum.theta))
        self.objective = copy.copy(objective)
        self.objective.curvature = self._curvature  # type: ignore[method-assign]

    def _curvature(self, point: Point) -> _Constrained:
        assert point.hessian is not None
        return _Constrained(DenseCurvature(point.hessian), self.combination)

    def fit(self, value: float, near: Point) -> Point:
        """Return the optimum with the term at this value, starting along the tangent at `near`."""
        gap, objective = value - np.vdot(self.combination, near.theta), self.objective
        plain = self.combination / np.vdot(self.combination, self.combination)
        start = objective.evaluate(near.theta + gap * self._curvature(near).along, True)
        if not start.loss < near.loss + 10 / self.scale:  # the tangent may lead far astray
            other = objective.evaluate(near.theta + gap * plain, True)
            start = start if start.loss < other.loss else other
        if not start.loss < math.inf:
            return start
        rules = StopRules(0.0, 500, excess=1e-10 / self.scale)
        return objective.evaluate(minimize(newton(objective, start), objective, rules).theta, True)

    def root(self, point: Point) -> float:
        return math.sqrt(2 * self.scale * max(point.loss - self.optimum.loss, 0.0))

    def limit(self, reach: float, critical: float) -> float:
        """Return the value at which the root is critical, looking first `reach` from the estimate."""
        inside, outside, distance, near = 0.0, math.inf, abs(reach), self.optimum
        side = math.copysign(1.0, reach)
        for _ in range(MOST_STEPS):
            point = self.fit(self.estimate + side * distance, near)
            root, guess = self.root(point) if point.loss < math.inf else math.inf, math.nan
            inside, outside = (distance, outside) if root < critical else (inside, distance)
            if 0 < root < math.inf:
                slope = (
                    side * self.scale * np.vdot(point.gradient, self._curvature(point).along) / root
                )
                guess, near = distance + (critical - root) / slope, point
            if abs(root - critical) < NEAR:
                return self.estimate + side * guess
            if not inside < guess < min(outside, 3 * distance):
                guess = (inside + outside) / 2 if outside < math.inf else 3 * distance
            if (distance := guess) > 1e4 * abs(reach):
                break
        return side * math.inf


def profile_table(
    fitted: Fitted,
    source: Source,
    first_terms: Array,
    table: Array,
    dispersion: float,
    level: float,
) -> None:
    """Replace the statistics, p-values and limits in a table of Wald's, as `wald_table` lays it out."""
    again, critical = restart(fitted, source), critical_value(level, None)
    optimum = again.objective.evaluate(again.theta, hessian=True)
    for row, combination in zip(table, _combinations(fitted, again, first_terms), strict=True):
        if not combination.any():  # an aliased term
            continue
        profile = _Profile(
            again.objective, optimum, combination, again.objective.weight / dispersion
        )
        row[2] = math.copysign(profile.root(profile.fit(0.0, optimum)), row[0])
        row[3] = two_sided_p(row[2], None)
        # A separated term has no error to go by, and a limit only on the side towards zero.
        separated = np.isnan(row[1])
        reach = abs(row[0]) / 2 if separated else critical * row[1]
        for column, side in ((4, -1.0), (5, 1.0)):
            unbounded = separated and side * row[0] > 0
            row[column] = math.nan if unbounded else profile.limit(side * reach, critical)


def _combinations(fitted: Fitted, again: Restart, first_terms: Array) -> Iterator[Array]:
    """Yield each of the summary's terms as a combination of the objective's theta."""
    family, p = fitted.family, fitted.coef.shape[1]
    of_terms = np.zeros((len(first_terms) + p, p + first_terms.shape[1]))
    of_terms[: len(first_terms), np.r_[0, 1 + p : of_terms.shape[1]]] = first_terms
    of_terms[len(first_terms) :, 1 : 1 + p] = np.eye(p)
    of_terms[:, [1 + column for column in fitted.aliased or ()]] = 0.0
    for contrast in family.contrasts(np.eye(family.n_scores)):
        for term in of_terms:
            yield np.outer(contrast, again.of_theta(term))
