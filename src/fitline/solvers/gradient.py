"""Gradient descent, on all rows at once and on shuffled batches."""

from dataclasses import dataclass

import numpy as np

from fitline.errors import DivergenceError
from fitline.linalg.arrays import Array
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.objective import Objective, Point
from fitline.solvers.driver import NO_ESTIMATE, Steps
from fitline.solvers.line_search import backtrack

# A loss this many times the first one is not coming back.
DIVERGED = 1e4


def gradient_descent(objective: Objective, point: Point) -> Steps:
    """Yield theta -= rate * gradient, at a rate that is never allowed to raise the loss.

    Each rate is one over the curvature along the last step (Barzilai and Borwein, 1988).
    """
    rate = 1 / objective.curvature_scale
    while True:
        yield point, NO_ESTIMATE
        following = backtrack(objective, point, -rate * point.gradient)
        if following is None:
            return
        s, y = following.theta - point.theta, following.gradient - point.gradient
        if (bend := np.vdot(s, y)) > 0:
            rate = float(bend / np.vdot(y, y))
        point = following


def plain_step(objective: Objective, gradient: Array, rate: float) -> Array:
    """Return the change of theta that is w -= rate * gradient in the data's own units."""
    scaling = objective.scaling
    return scaling.from_raw(-rate * scaling.raw_gradient(gradient))


def check_divergence(objective: Objective, point: Point, first: Point, rate: float) -> None:
    if not point.loss <= DIVERGED * max(first.loss, objective.loss_scale / 2):
        raise DivergenceError(
            f"learning_rate={rate:g} is too large: the loss grew from {first.loss:.4g} to "
            f"{point.loss:.4g}. Lower it, or leave it out and a safe step is found."
        )


def fixed_rate_descent(objective: Objective, point: Point, rate: float) -> Steps:
    """Yield w -= rate * gradient."""
    first = point
    while True:
        yield point, NO_ESTIMATE
        point = objective.evaluate(point.theta + plain_step(objective, point.gradient, rate))
        check_divergence(objective, point, first, rate)


@dataclass
class StochasticState:
    """The state of stochastic gradient descent, which `partial_fit` keeps between calls."""

    order: np.random.Generator
    batch_size: int | None = None
    fixed_rate: float | None = None
    safe_rate: float | None = None
    steps: int = 0
    theta: Array | None = None  # the latest iterate; what is reported is an average

    def epoch(self, objective: RowObjective, average: Array) -> Array:
        """Take one step for each batch, and return the coefficients to report."""
        size = self.batch_size or _batch_size(objective)
        theta = average if self.theta is None else self.theta
        if self.fixed_rate is not None:
            for gradient in objective.batch_gradients(size, self.order):
                theta = theta + plain_step(objective, gradient(theta), self.fixed_rate)
            return theta
        self.safe_rate = self.safe_rate or _safe_rate(
            objective, theta, min(size, objective.source.n_rows)
        )
        for gradient in objective.batch_gradients(size, self.order):
            self.steps += 1
            rate = self.safe_rate / (1 + self.steps / 2000) ** 0.5
            theta = theta - rate * gradient(theta)
            # Averaging cancels the batches' noise (Polyak and Juditsky, 1992). Later iterates
            # count more, so the start fades.
            average = average + (theta - average) * (4 / (self.steps + 3))
        self.theta = theta
        return average


def _batch_size(objective: RowObjective) -> int:
    """Return a size that leaves many steps an epoch, each worth the cost of calling NumPy."""
    source = objective.source
    size = int(np.clip(source.n_rows**0.5, 16, 1024))
    return max(size, source.n_columns // 50) if source.sparse else size


def _safe_rate(objective: RowObjective, theta: Array, batch_size: int) -> float:
    """Return one over the curvature of a typical batch, at theta = 0 if it is greatest there."""
    bounded = objective.family.bounded_curvature
    surrogate, origin = objective.surrogate, np.zeros(objective.shape) if bounded else theta
    direction = np.random.default_rng(0).normal(size=objective.shape)
    for _ in range(6):  # the power method
        direction = surrogate.hessian_times(origin, direction / np.linalg.norm(direction))
    at_zero = objective.family.curvature(np.zeros((objective.shape[0], 1)), np.zeros(1))
    row_curvature = float(at_zero.max()) if bounded else 4 * objective.curvature_scale
    return 1 / (float(np.linalg.norm(direction)) + row_curvature * objective.shape[1] / batch_size)


def stochastic_descent(objective: RowObjective, point: Point, descent: StochasticState) -> Steps:
    """Yield the point after each epoch."""
    first = point
    while True:
        yield point, NO_ESTIMATE
        following = objective.evaluate(descent.epoch(objective, point.theta))
        if descent.fixed_rate is not None:
            check_divergence(objective, following, first, descent.fixed_rate)
        elif not following.loss <= 2 * max(first.loss, objective.loss_scale):
            # Outlying rows or weights made the rate unsafe. Go back, and go slower.
            assert descent.safe_rate is not None
            descent.safe_rate, descent.theta = descent.safe_rate / 4, None
            continue
        point = following
