"""The one loop that applies the stopping rules and records the history."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from fitline.linalg.arrays import Array, largest
from fitline.objectives.objective import Objective, Point
from fitline.solvers.history import History

# A coefficient below this share of a score's size is held to an absolute error instead.
SMALL_COEFFICIENT = 0.01
# A loss this near its minimum, relative to the loss's scale, is at it but for rounding.
ROUNDING_EXCESS = 1e-18
# A last step that lowers the loss by less than this share is taken without reading the rows.
PREDICTABLE = 1e-7


class ErrorEstimate(NamedTuple):
    """A solver's estimate of what lies between its point and the optimum."""

    error: Array | float  # in each entry of theta
    excess: float  # of the loss over its minimum; for Newton's step, half the squared decrement
    step: Array | None = None  # one more step, which is worth taking even when stopping

    def times(self, share: float) -> "ErrorEstimate":
        """Return the estimate for the point after the step, which leaves this share of the error."""
        return ErrorEstimate(self.error * share, self.excess * share**2, self.step)


def share_left(excess: float, previous_excess: float) -> float:
    """Return the share of the error that a last step will leave, where no pass is made to check.

    Under linear convergence it is the share that the step before left. To be safe, this takes half
    as much again, and at least a tenth.
    """
    if not 0 <= excess < previous_excess < np.inf:
        return 1.0
    return min(max(1.5 * (excess / previous_excess) ** 0.5, 0.1), 1.0)


# A solver yields its starting point, and then each iterate, for as long as it makes progress.
Steps: TypeAlias = Iterator[tuple[Point, ErrorEstimate]]
NO_ESTIMATE = ErrorEstimate(np.inf, np.inf)


class StopRules(NamedTuple):
    tol: float  # the error of each coefficient, relative to its size
    max_iter: int
    loss_threshold: float = -np.inf
    excess: float = 0.0  # a loss this near the minimum is as good as meeting `tol`
    share: float = 0.0  # and so is a loss within this share of the minimum
    ceiling: float = np.inf  # but `excess` counts only up to this share of the loss

    def distance(self, objective: Objective, point: Point, estimate: ErrorEstimate) -> float:
        """Return how far the point is from the optimum, where 1 is just near enough."""
        size = abs(point.theta) + SMALL_COEFFICIENT * objective.size
        error = largest(abs(estimate.error) / size)
        distance = error / self.tol if self.tol else (np.inf if error else 0.0)
        loss = abs(point.loss) + 1e-6 * objective.loss_scale
        excess = min(self.excess, self.ceiling * loss) + self.share * loss
        return min(distance, (abs(estimate.excess) / excess) ** 0.5) if excess else distance


class Solution(NamedTuple):
    theta: Array
    history: History


def minimize(steps: Steps, objective: Objective, rules: StopRules) -> Solution:
    """Take steps until a rule says to stop, or the solver can lower the loss no further."""
    losses = []
    for point, estimate in steps:
        losses.append(point.loss)
        if point.loss <= rules.loss_threshold:
            reason = "loss_threshold"
        elif rules.distance(objective, point, estimate) <= 1 and _confirmed(
            objective, point, estimate
        ):
            reason = "tol"
        elif len(losses) > rules.max_iter:
            reason = "max_iter"
        else:
            continue
        break
    else:
        at_rounding = abs(estimate.excess) <= ROUNDING_EXCESS * objective.loss_scale
        reason = "tol" if at_rounding and _confirmed(objective, point, estimate) else "stalled"
    theta = point.theta
    if reason == "tol" and estimate.step is not None:
        theta = theta + estimate.step
        drop = -descent(objective, point, estimate.step) / 2
        last = (
            point.loss - drop
            if drop <= PREDICTABLE * point.loss
            else objective.evaluate(theta).loss
        )
        losses[max(1, len(losses) - 1) :] = [last]
    elif len(losses) == 1 and reason != "loss_threshold":
        losses.append(point.loss)
    return Solution(theta, History(tuple(losses), reason))


def _confirmed(objective: Objective, point: Point, estimate: ErrorEstimate) -> bool:
    return objective.confirms(
        point.theta, estimate.error if estimate.step is None else estimate.step
    )


def descent(objective: Objective, point: Point, step: Array) -> float:
    """Return the first-order change of the loss along a step, the L1 term's included."""
    slope = float(np.vdot(point.gradient, step))
    if not objective.penalised:
        return slope
    growth = abs(point.theta + step) - abs(point.theta)
    return slope + sum(growth.dot(objective.penalty.l1).tolist())
