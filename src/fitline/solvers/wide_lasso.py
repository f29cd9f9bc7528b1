"""Minimise a quadratic plus an L1 penalty, roughly, on a copy of some dense columns.

While the working set of a wide problem is still changing, its Gram would cost more than the sweeps.
"""

import numpy as np

from fitline.linalg import kernels
from fitline.linalg.arrays import Array
from fitline.objectives.objective import Point
from fitline.objectives.rows import RowObjective

MOST_SWEEPS = 300
# Measured: moves this much too long halve the sweeps when the columns nearly span the rows.
STRETCH = 1.4


def descend_on_root(objective: RowObjective, point: Point, chosen: Array, accuracy: float) -> Array:
    """Return theta once sweeps move by less than `accuracy` times the first one."""
    target, penalty = point.theta.copy(), objective.penalty
    sweeps = kernels.compiled(kernels.root_sweeps, reorder=True)
    for k, mask in enumerate(chosen):
        at = np.flatnonzero(mask)
        theta, root = target[k, at], objective.hessian_root(point.theta, at)
        bounds = penalty.l1[at], penalty.lowest()[at]
        quadratic = root, objective.ridge[at], point.gradient[k, at]
        sweeps(*quadratic, theta, *bounds, MOST_SWEEPS, accuracy, STRETCH)
        target[k, at] = theta
    return target
