"""The Hessian on a working set of columns, kept from one proximal step to the next."""

import numpy as np

from fitline.linalg.arrays import Array, submatrix
from fitline.objectives.objective import Objective, Point

# These change only the speed.
# BFGS skips a step whose curvature is this many times more or less than the Hessian foretold: such
# a step was mostly rounding, or too long to say anything of one place.
SURPRISE = 10.0
# A Hessian is kept while each step divides the excess loss by this much: a digit every two steps.
GOOD_GAIN = 8
# Far from the optimum no Hessian gains much, so the first few steps are not held against it.
FIRST_STEPS = 3


class HessianCache:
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
        if self.objective.family.coupled:
            at = (np.arange(K)[:, None] * len(known) + at).ravel()
        return submatrix(H, at)

    def learn(self, before: Point, after: Point) -> None:
        """Apply the BFGS update, after which H s is the change y of the gradient along the step s."""
        if self.kept is None or self.objective.family.constant_curvature:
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


class HessianRenewal:
    """Decides when a run's Hessian is made anew, and whether the surrogate's will still do.

    Without `reuse_hessian`, each step has a new one.
    """

    def __init__(
        self, objective: Objective, reuse_hessian: bool, first_hessian: Array | None
    ) -> None:
        self.objective, self.reuse_hessian = objective, reuse_hessian
        self.cache = HessianCache(objective.surrogate, first_hessian)
        self.fresh, self.steps, self.last_slow_excess = True, 0, np.inf

    @property
    def exact(self) -> bool:
        """Whether the Hessian is the objective's own, at the present point."""
        return self.fresh and self.cache.objective is self.objective

    def review(self, excess: float, previous_excess: float) -> None:
        """Prepare for the next step, given the excess loss that the last two estimated."""
        self.steps += 1
        too_soon = self.reuse_hessian and self.steps <= FIRST_STEPS
        slow = previous_excess / GOOD_GAIN < excess < np.inf and not too_soon
        # While the working set changes there is no estimate to judge by, so age decides.
        unsettled = excess == np.inf and self.steps % 4 == 0
        # The surrogate is at fault if even a fresh Hessian of it was slow, or if nothing has been
        # gained since the last slow step. From then on the objective's own Hessian is used.
        misled = slow and (self.fresh or excess > self.last_slow_excess / GOOD_GAIN)
        self.fresh = slow or not self.reuse_hessian
        if self.fresh or unsettled:
            self.cache = HessianCache(self.objective if misled else self.cache.objective)
        if slow:
            self.last_slow_excess = excess


def _within(columns: Array, known: Array, side: int) -> bool:
    return len(known) == side or bool(np.isin(columns, known, kind="table").all())
