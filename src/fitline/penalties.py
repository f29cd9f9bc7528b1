"""The elastic-net penalty. It knows the coefficients, and joins the loss once, after the merge."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array


class Penalty(NamedTuple):
    """sum(l1 |w|) + sum(l2 w²) / 2, added to the mean loss, with w >= 0 if `positive`.

    Both arrays have an entry for the intercept, which is zero, and then one for each column.
    """

    l1: Array
    l2: Array
    positive: bool = False

    @classmethod
    def none(cls, n_columns: int) -> Penalty:
        zeros = np.zeros(1 + n_columns)
        return cls(zeros, zeros)

    @property
    def smooth(self) -> bool:
        return not (self.positive or np.count_nonzero(self.l1))

    def times(self, strength: float) -> Penalty:
        return Penalty(self.l1 * strength, self.l2 * strength, self.positive)

    def rescaled(self, unit: Array) -> Penalty:
        """Return the same penalty for the coefficients theta, where w = theta * unit."""
        return Penalty(self.l1 * unit, self.l2 * unit * unit, self.positive)

    def value(self, w: Array) -> float:
        return self.l1_value(w) + float(np.vdot(w * self.l2, w)) / 2

    def l1_value(self, w: Array) -> float:
        return sum(abs(w).dot(self.l1).tolist())

    def lowest(self) -> Array:
        """Return each coefficient's lower bound."""
        bounds = np.full(len(self.l1), 0.0 if self.positive else -np.inf)
        bounds[0] = -np.inf
        return bounds

    def unkinked(self) -> Array:
        """Return the mask of the coefficients that have neither an L1 term nor a bound."""
        return (self.l1 == 0) & (self.lowest() < 0)

    def pull(self, gradient: Array) -> Array:
        """Return how hard the gradient pulls each zero, in a direction that it may go."""
        return -gradient if self.positive else np.abs(gradient)

    def violation(self, w: Array, gradient: Array) -> Array:
        """Return the smallest subgradient, given the smooth part's gradient: 0 at the optimum."""
        at_zero = gradient - np.minimum(np.maximum(gradient, -self.l1), self.l1)
        if self.positive:
            at_zero[:, 1:] = np.minimum(at_zero[:, 1:], 0.0)
        return np.where(w == 0, at_zero, gradient + np.sign(w) * self.l1)
