"""Measure how far a first-order solver is from the optimum.

A small gradient does not show it: along a flat valley the optimum may be far. Newton's step
does, but costs a Hessian. So the gradient says when to look, and Newton's step decides.
"""

import numpy as np

from fitline.objectives.objective import Objective, Point
from fitline.solvers.coordinate import proximal_step
from fitline.solvers.driver import UNKNOWN, Outlook, Steps, StopRules
from fitline.solvers.hessians import Hessians

# A solver that finds neither a lower loss nor a smaller gradient for this long has stalled.
PATIENCE = 100


def _exact_outlook(objective: Objective, point: Point) -> Outlook:
    if not objective.penalty.smooth:
        return proximal_step(objective, Hessians(objective.guide), point, exact=True)._replace(
            step=None
        )
    step = objective.guide.curvature(point).solve(-point.gradient)
    return Outlook(step, -float(np.vdot(point.gradient, step)) / 2)


def measured(steps: Steps, objective: Objective, rules: StopRules, may_stall: bool = True) -> Steps:
    """Yield the solver's points, with an outlook wherever it may be time to stop."""
    smooth, stretch = objective.penalty.smooth, 1.0
    lowest, smallest, waited = np.inf, np.inf, 0
    for count, (point, _) in enumerate(steps):
        slope = (
            point.gradient if smooth else objective.penalty.violation(point.theta, point.gradient)
        )
        size = float(np.vdot(slope, slope))
        guess = rules.distance(objective, point, Outlook(slope, size / 2))
        outlook = UNKNOWN
        if guess * stretch <= 1 or count == rules.max_iter:
            outlook = _exact_outlook(objective, point)
            stretch = min(rules.distance(objective, point, outlook) / (guess or 1), 1e3 * stretch)
        waited = 0 if point.loss < lowest or size < smallest else waited + 1
        lowest, smallest = min(lowest, point.loss), min(smallest, size)
        if may_stall and waited > PATIENCE:
            break
        yield point, outlook
    yield point, _exact_outlook(objective, point)
