"""Solvers work on centred columns of unit size, so that no result depends on the units of X.

Their coefficients `theta` have shape (K, 1 + p), with the intercept first. X is not changed:
the scaling is folded into the coefficients on the way in and the gradient on the way out.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array
from fitline.passes.moments import Moments

# Centring after a product loses a digit for each power of ten by which a column's mean exceeds
# its deviation. Past this ratio, each block is centred first.
LARGE_OFFSET = 1e3


class Scaling(NamedTuple):
    """eta = (theta * unit) @ [1, x - center]. A unit of 0 holds that coefficient at zero."""

    center: Array  # (p,)
    unit: Array  # (1 + p,)

    @classmethod
    def of(
        cls, moments: Moments, p: int, intercept: bool, ridge: Array, dropped: tuple[int, ...] = ()
    ) -> Scaling:
        """Give each column unit curvature, counting its `ridge`; `moments` are `about(intercept)`."""
        size = np.where(moments.varying()[:p], moments.variance[:p], np.inf) + ridge
        unit = np.empty(1 + p)
        unit[0], unit[1:] = intercept, size**-0.5
        if dropped:
            unit[1:][list(dropped)] = 0.0
        return cls(moments.mean[:p], unit)

    def large_offsets(self) -> Array:
        """Return the mask of the columns whose mean dwarfs their deviation."""
        return np.abs(self.center) * self.unit[1:] > LARGE_OFFSET

    def to_raw(self, theta: Array) -> Array:
        """Return the coefficients of [1, x]."""
        w = theta * self.unit
        w[:, 0] -= w[:, 1:] @ self.center
        return w

    def from_raw(self, w: Array) -> Array:
        """Return theta from the coefficients of [1, x], with zeros where it is held."""
        theta = np.where(self.unit > 0, w, 0.0)
        theta[:, 0] += theta[:, 1:] @ self.center
        return np.divide(theta, self.unit, out=np.zeros_like(theta), where=self.unit > 0)

    def raw_gradient(self, gradient: Array) -> Array:
        """Return the gradient by the coefficients of [1, x], from that by theta."""
        raw = np.divide(gradient, self.unit, out=np.zeros_like(gradient), where=self.unit > 0)
        raw[:, 1:] += raw[:, :1] * self.center
        return raw


def standardised_gram(moments: Moments, scaling: Scaling) -> Array:
    """Return the mean of z z', for z = unit * [1, x - center], from moments about that center."""
    unit, p = scaling.unit[1:], len(scaling.center)
    gram = np.zeros((1 + p, 1 + p))
    np.multiply(moments.spread[:p, :p], unit, out=gram[1:, 1:])
    gram *= scaling.unit[:, None]
    gram[0, 0] = scaling.unit[0]
    return gram
