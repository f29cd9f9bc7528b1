"""Shorten a step until it lowers the objective: backtracking by Armijo's (1966) rule."""

import numpy as np

from fitline.linalg.arrays import Array
from fitline.objectives.objective import Objective, Point
from fitline.solvers.driver import descent

# Armijo's rule: keep at least this share of the decrease that the slope promises.
SUFFICIENT = 1e-4
# The slope along a step may promise at most this many times the whole loss. Where a row is far on
# its wrong side the curvature is nearly 0, and Newton's step so long that scores would lose all digits.
BOLDEST = 10.0
MOST_TRIES = 40


def backtrack(
    objective: Objective, point: Point, step: Array, hessian: bool = False
) -> Point | None:
    """Return the first good point along the step, or None if there is none."""
    slope = descent(objective, point, step)
    if not slope < 0:
        return None
    scale = abs(point.loss) + objective.loss_scale
    noise, share = objective.noise * scale, min(1.0, BOLDEST * scale / -slope)
    for _ in range(MOST_TRIES):
        trial = objective.evaluate(point.theta + share * step, hessian)
        change = trial.loss - point.loss
        if change <= SUFFICIENT * share * slope:
            return trial
        # Near the optimum the loss is flat to rounding, but the gradient still tells how far
        # the slope has turned.
        if change <= noise and np.vdot(trial.gradient - point.gradient, step) <= -1.8 * slope:
            return trial
        # The bottom of the parabola through both losses, within reason.
        bottom = -slope * share / (2 * (change - slope * share))
        share *= min(0.5, bottom) if bottom > 0.1 else 0.1
    return None
