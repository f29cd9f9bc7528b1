"""The Hessian on a working set of columns, kept from one proximal step to the next."""

import numpy as np

from fitline.linalg.arrays import Array, submatrix
from fitline.objectives.objective import Objective, Point

# A step that bends this many times more or less than expected is rounding, or too long to learn from.
SURPRISE = 10.0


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
        if self.kept is None:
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


def _within(columns: Array, known: Array, side: int) -> bool:
    return len(known) == side or bool(np.isin(columns, known, kind="table").all())
