"""Newton's method: step to where the gradient of the local quadratic is zero."""

import numpy as np

from fitline.objectives.curvature import Curvature
from fitline.objectives.objective import Objective, Point
from fitline.solvers.driver import ROUNDING_EXCESS, ErrorEstimate, Steps
from fitline.solvers.line_search import backtrack

# Below this excess, relative to the loss's scale, Newton's method either gains many digits a step or
# will gain none: it has reached the limit of rounding, or it is following separated rows outwards.
FLAT = 1e-14


def newton(objective: Objective, point: Point, constant: Curvature | None = None) -> Steps:
    """Yield theta -= H⁻¹ gradient, shortened where the full step does not lower the loss.

    `constant` is the curvature, where it is the same at every point.
    """
    dense = constant is None and objective.hessian_cost < np.inf
    previous = np.inf
    while True:
        step = (constant or objective.curvature(point)).solve(-point.gradient)
        excess = -float(np.vdot(point.gradient, step)) / 2
        yield point, ErrorEstimate(step, excess, step)
        if is_flat(objective, excess, previous):
            return
        following = backtrack(objective, point, step, hessian=dense)
        if following is None:
            return
        point, previous = following, excess


def is_flat(objective: Objective, excess: float, previous_excess: float) -> bool:
    """Whether the excess is tiny and has stopped falling fast, so that more steps would be wasted."""
    if objective.has_far_rows:  # such a row holds the steps back for a while, and then lets go
        return False
    flat = ROUNDING_EXCESS if objective.penalised else FLAT  # under a penalty nothing is separated
    return flat * objective.loss_scale > excess >= previous_excess * objective.slowest_gain
