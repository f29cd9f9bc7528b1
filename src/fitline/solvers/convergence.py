"""The convergence check of a first-order solver: how far is it from the optimum?

A small gradient does not show it: along a flat valley the optimum may be far. Newton's step
does, but costs a Hessian. So the gradient says when to look, and Newton's step decides.
"""

import numpy as np

from fitline.objectives.objective import Objective, Point
from fitline.solvers.driver import NO_ESTIMATE, ErrorEstimate, Steps, StopRules
from fitline.solvers.l1.hessian_cache import HessianCache
from fitline.solvers.l1.proximal import proximal_step

# A solver that finds neither a lower loss nor a smaller gradient for this long has stalled.
PATIENCE = 100


def newton_estimate(objective: Objective, point: Point) -> ErrorEstimate:
    if not objective.penalty.smooth:
        return proximal_step(
            objective, HessianCache(objective.surrogate), point, exact=True
        )._replace(step=None)
    step = objective.surrogate.curvature(point).solve(-point.gradient)
    return ErrorEstimate(step, -float(np.vdot(point.gradient, step)) / 2)


def with_convergence_check(
    steps: Steps, objective: Objective, rules: StopRules, may_stall: bool = True
) -> Steps:
    """Yield the solver's points, with an estimate wherever it may be time to stop."""
    # `stretch` is how many times the gradient fell short of the distance at the last look.
    smooth, stretch = objective.penalty.smooth, 1.0
    lowest, smallest, waited = np.inf, np.inf, 0
    for count, (point, _) in enumerate(steps):
        slope = (
            point.gradient if smooth else objective.penalty.violation(point.theta, point.gradient)
        )
        size, scale = float(np.vdot(slope, slope)), objective.curvature_scale
        guess = rules.distance(objective, point, ErrorEstimate(slope / scale, size / scale / 2))
        estimate = NO_ESTIMATE
        if guess * stretch <= 1 or count == rules.max_iter:
            estimate = newton_estimate(objective, point)
            stretch = min(rules.distance(objective, point, estimate) / (guess or 1), 1e3 * stretch)
        waited = 0 if point.loss < lowest or size < smallest else waited + 1
        lowest, smallest = min(lowest, point.loss), min(smallest, size)
        if may_stall and waited > PATIENCE:
            break
        yield point, estimate
    yield point, newton_estimate(objective, point)
