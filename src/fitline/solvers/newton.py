"""Newton's method: step to where the gradient of the local quadratic is zero."""

import numpy as np

from fitline.objectives.curvature import Curvature
from fitline.objectives.objective import Objective, Point
from fitline.solvers.driver import ROUNDING_GAP, Outlook, Steps
from fitline.solvers.line_search import backtrack

# Below this gap, relative to a score's size squared, Newton's method either gains many digits a
# step or will gain none: it is at the limit of rounding, or it is chasing separated rows.
FLAT = 1e-14


def newton(objective: Objective, point: Point, constant: Curvature | None = None) -> Steps:
    """Yield theta -= H⁻¹ gradient, shortened where the full step does not lower the loss.

    `constant` is the curvature, where it is the same at every point.
    """
    dense = constant is None and objective.hessian_cost < np.inf
    previous = np.inf
    while True:
        step = (constant or objective.curvature(point)).solve(-point.gradient)
        gap = -float(np.vdot(point.gradient, step)) / 2
        yield point, Outlook(step, gap, step)
        if is_flat(objective, gap, previous):
            return
        following = backtrack(objective, point, step, hessian=dense)
        if following is None:
            return
        point, previous = following, gap


def is_flat(objective: Objective, gap: float, previous_gap: float) -> bool:
    flat = ROUNDING_GAP if objective.penalised else FLAT  # a penalty ends any chase
    return flat * objective.size**2 > gap >= previous_gap * objective.slowest_gain
