"""Minimise a quadratic plus an L1 penalty, loosely, on a copy of some dense columns.

While the working set of a wide problem is still changing, its Gram would cost more than the sweeps.
"""

import numpy as np

from fitline.linalg.arrays import Array
from fitline.linalg.compiling import compiled
from fitline.objectives.objective import Objective, Point
from fitline.solvers.l1.sweeps import root_sweeps, sweep_orders

MOST_SWEEPS = 300
# Over-relaxation, measured: it halves the sweeps when the columns nearly span the rows.
STRETCH = 1.4


def descend_on_root(
    objective: Objective, point: Point, chosen: Array, accuracy: float
) -> Array | None:
    """Return theta once sweeps move by less than `accuracy` times the first one.

    Return None if the objective cannot hand over its columns.
    """
    target, penalty = point.theta.copy(), objective.penalty
    for k, mask in enumerate(chosen):
        at = np.flatnonzero(mask)
        if (root := objective.hessian_root(point.theta, at)) is None:
            return None
        theta, bounds = target[k, at], (penalty.l1[at], penalty.lowest()[at])
        quadratic = root, objective.ridge[at], point.gradient[k, at]
        sweeps = compiled(root_sweeps, reorder=True)
        sweeps(*quadratic, theta, *bounds, sweep_orders(len(at)), MOST_SWEEPS, accuracy, STRETCH)
        target[k, at] = theta
    return target
