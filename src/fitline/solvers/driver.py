"""The one loop that applies the stopping rules and records the history."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from fitline.linalg.arrays import Array, largest
from fitline.objectives.objective import Objective, Point
from fitline.solvers.history import History

# A coefficient below this share of a score's size is held to an absolute error instead.
SMALL_COEFFICIENT = 0.01
# A loss this near its minimum, relative to a score's size squared, is at it but for rounding.
ROUNDING_GAP = 1e-18
# A last step that lowers the loss by less than this share is taken without reading the rows.
PREDICTABLE = 1e-7


class Outlook(NamedTuple):
    """A solver's estimate of what lies between its point and the optimum."""

    error: Array | float  # in each entry of theta
    gap: float  # in the loss
    step: Array | None = None  # one more step, which is worth taking even when stopping

    def times(self, share: float) -> "Outlook":
        """Return the outlook beyond the step, if that leaves this share of the error."""
        return Outlook(self.error * share, self.gap * share**2, self.step)


def share_left(gap: float, previous_gap: float) -> float:
    """Return the share of the error that a last step, taken unseen, can be trusted to leave.

    That is half as much again as the step before it left, and at least a tenth.
    """
    if not 0 <= gap < previous_gap < np.inf:
        return 1.0
    return min(max(1.5 * (gap / previous_gap) ** 0.5, 0.1), 1.0)


# A solver yields its starting point, and then each iterate, for as long as it makes progress.
Steps: TypeAlias = Iterator[tuple[Point, Outlook]]
UNKNOWN = Outlook(np.inf, np.inf)


class StopRules(NamedTuple):
    tol: float  # the error of each coefficient, relative to its size
    max_iter: int
    loss_threshold: float = -np.inf
    gap: float = 0.0  # a loss this near the minimum is as good as meeting `tol`
    share: float = 0.0  # and so is a loss within this share of the minimum

    def distance(self, objective: Objective, point: Point, outlook: Outlook) -> float:
        """Return how far the point is from the optimum, where 1 is just near enough."""
        size = abs(point.theta) + SMALL_COEFFICIENT * objective.size
        error = largest(abs(outlook.error) / size)
        distance = error / self.tol if self.tol else (np.inf if error else 0.0)
        gap = self.gap + self.share * (point.loss + 1e-6 * objective.size**2)
        return min(distance, (abs(outlook.gap) / gap) ** 0.5) if gap else distance


class Solution(NamedTuple):
    theta: Array
    history: History


def minimize(steps: Steps, objective: Objective, rules: StopRules) -> Solution:
    losses = []
    for point, outlook in steps:
        losses.append(point.loss)
        if point.loss <= rules.loss_threshold:
            reason = "loss_threshold"
        elif rules.distance(objective, point, outlook) <= 1:
            reason = "tol"
        elif len(losses) > rules.max_iter:
            reason = "max_iter"
        else:
            continue
        break
    else:
        reason = "tol" if abs(outlook.gap) <= ROUNDING_GAP * objective.size**2 else "stalled"
    theta = point.theta
    if reason == "tol" and outlook.step is not None:
        theta = theta + outlook.step
        drop = -descent(objective, point, outlook.step) / 2
        last = (
            point.loss - drop
            if drop <= PREDICTABLE * point.loss
            else objective.evaluate(theta).loss
        )
        losses[max(1, len(losses) - 1) :] = [last]
    elif len(losses) == 1 and reason != "loss_threshold":
        losses.append(point.loss)
    return Solution(theta, History(tuple(losses), reason))


def descent(objective: Objective, point: Point, step: Array) -> float:
    """Return the first-order change of the loss along a step, the L1 term's included."""
    slope = float(np.vdot(point.gradient, step))
    if not objective.penalised:
        return slope
    growth = abs(point.theta + step) - abs(point.theta)
    return slope + sum(growth.dot(objective.penalty.l1).tolist())
