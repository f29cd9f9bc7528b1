"""The Hessian on a working set of columns, kept from one proximal step to the next."""

import numpy as np

from fitline.linalg.arrays import Array, submatrix
from fitline.losses import SquaredLoss
from fitline.objectives.objective import Objective, Point

# A step that bends this many times more or less than expected is rounding, or too long to learn from.
SURPRISE = 10.0
# A Hessian serves while each step divides the gap by this much: about a digit every two steps.
GOOD_GAIN = 8
# Far from the optimum no Hessian gains much, so a frugal run does not judge it by this many steps.
FIRST_STEPS = 3


class Hessians:
    """An objective's Hessian on chosen columns, kept for as long as it covers those asked for."""

    def __init__(self, objective: Objective, known: Array | None = None) -> None:
        self.objective = objective
        self.kept = None if known is None else (np.arange(objective.shape[1]), known)

    def on(self, theta: Array, columns: Array) -> Array:
        K, side = self.objective.shape
        if self.kept is None or not _within(columns, self.kept[0], side):
            # If most of a modest Hessian is wanted, the rest may be soon.
            wider = np.arange(side) if K * side <= min(3 * K * len(columns), 1000) else columns
            self.kept = wider, self.objective.hessian(theta, wider)
        known, H = self.kept
        at = np.searchsorted(known, columns)
        if self.objective.loss.coupled:
            at = (np.arange(K)[:, None] * len(known) + at).ravel()
        return submatrix(H, at)

    def learn(self, before: Point, after: Point) -> None:
        """Apply the BFGS update, after which H s is the change y of the gradient along the step s."""
        if self.kept is None or isinstance(self.objective.loss, SquaredLoss):
            return
        known, H = self.kept
        s, y = after.theta - before.theta, after.gradient - before.gradient
        if not _within(np.flatnonzero(s.any(axis=0)), known, s.shape[1]):
            return
        s, y = s[:, known].ravel(), y[:, known].ravel()
        Hs = H @ s
        expected, seen = float(s @ Hs), float(s @ y)
        if 0 < expected / SURPRISE < seen < expected * SURPRISE:
            H += np.column_stack([y / seen, -Hs / expected]) @ np.array([y, Hs])


class Upkeep:
    """Decides when a run's Hessian is made anew, and whether the guide's will still do.

    Unless the run is `frugal`, each step has a new one.
    """

    def __init__(self, objective: Objective, frugal: bool, first_hessian: Array | None) -> None:
        self.objective, self.frugal = objective, frugal
        self.hessians = Hessians(objective.guide, first_hessian)
        self.fresh, self.steps, self.last_slow_gap = True, 0, np.inf

    @property
    def exact(self) -> bool:
        """Whether the Hessian is the objective's own, at the present point."""
        return self.fresh and self.hessians.objective is self.objective

    def review(self, gap: float, previous_gap: float) -> None:
        """Prepare for the next step, given the gaps that the last two found."""
        self.steps += 1
        too_soon = self.frugal and self.steps <= FIRST_STEPS
        slow = previous_gap / GOOD_GAIN < gap < np.inf and not too_soon
        unsettled = gap == np.inf and self.steps % 4 == 0  # no gap tells how old the Hessian is
        # A poor guide may also seem to gain on every other step, and lose it all on the next.
        misled = slow and (self.fresh or gap > self.last_slow_gap / GOOD_GAIN)
        self.fresh = slow or not self.frugal
        if self.fresh or unsettled:
            self.hessians = Hessians(self.objective if misled else self.hessians.objective)
        if slow:
            self.last_slow_gap = gap


def _within(columns: Array, known: Array, side: int) -> bool:
    return len(known) == side or bool(np.isin(columns, known, kind="table").all())
