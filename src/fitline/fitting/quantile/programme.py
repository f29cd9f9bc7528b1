"""Minimise the check loss of rows in memory: an interior point method, and then an exact vertex."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.linalg

from fitline.linalg import cholesky
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Matrix, bordered_sums
from fitline.objectives.predictor import bordered_times
from fitline.objectives.scaling import Scaling

MOST_STEPS = 200
# A step stops this far towards the boundary.
TO_BOUNDARY = 0.99995
# The duality gap, against the loss, from which the rows of the optimal vertex stand out.
EXACT_GAP = 1e-12
# Near the optimum, a residual this small beside the typical one is a zero.
ZERO_RESIDUAL = 1e-8


class Programme(NamedTuple):
    """Minimise the sum of weight × check(y - z'theta), where z is [1, x] in the scaling's units.

    The rows of X come first. `extra` holds further rows z, with only the estimated entries.
    """

    X: Matrix
    scaling: Scaling
    extra: Array
    y: Array
    weights: Array
    quantiles: Array  # one for each row

    @classmethod
    def of(cls, X: Matrix, scaling: Scaling, extra: Array, *of_rows: Array) -> Programme:
        X, rest = X.centred(scaling.center)
        if isinstance(X.data, np.ndarray):  # each step weights the rows, which is faster by column
            X = X.with_data(np.asfortranarray(X.data))
        return cls(X, scaling._replace(center=rest), extra, *of_rows)

    @property
    def estimated(self) -> Array:
        return np.flatnonzero(self.scaling.unit)

    def times(self, theta: Array) -> Array:
        w = np.zeros((1, len(self.scaling.unit)))
        w[0, self.estimated] = theta
        fitted = bordered_times(w * self.scaling.unit, self.X, self.scaling.center)[0]
        return np.concatenate([fitted, self.extra @ theta])

    def sums(self, values: Array) -> Array:
        n = self.X.shape[0]
        sums = bordered_sums(values[None, :n], self.X, self.scaling.center)[0] * self.scaling.unit
        return sums[self.estimated] + values[n:] @ self.extra

    def gram(self, weights: Array) -> Array:
        n, unit, at = self.X.shape[0], self.scaling.unit, self.estimated
        gram = (self.X.gram(weights[:n], self.scaling.center) * unit * unit[:, None])[
            np.ix_(at, at)
        ]
        return gram + (self.extra.T * weights[n:]) @ self.extra

    def rows(self, index: Array) -> Array:
        """Return the chosen rows z, for a sorted index."""
        n, (center, unit) = self.X.shape[0], self.scaling
        X = self.X.rows(index[index < n]).dense() - center
        Z = (np.column_stack([np.ones(len(X)), X]) * unit)[:, self.estimated]
        return np.concatenate([Z, self.extra[index[index >= n] - n]])

    def loss(self, residuals: Array) -> float:
        return float((residuals * (self.quantiles - (residuals < 0))) @ self.weights)


class Solved(NamedTuple):
    theta: Array
    n_iter: int
    converged: bool


def interior_point(programme: Programme, gap: float = EXACT_GAP) -> Solved:
    """The Frisch-Newton method (Portnoy and Koenker, 1997), with Mehrotra's (1992) corrector.

    It solves the dual: maximise y'a, where Z'a = Z'(1 - quantile) weights and 0 <= a <= weights.
    The residuals are `above - below`. At the optimum, `below` is 0 unless a is, and `above` is 0
    unless the `slack`, weights - a, is.
    """
    y, weights = programme.y, programme.weights
    a, slack = (1 - programme.quantiles) * weights, programme.quantiles * weights
    R = cholesky.damped_cholesky(programme.gram(weights))
    theta = cholesky.solve(R, programme.sums(weights * y))
    residuals = y - programme.times(theta)
    margin = float(np.abs(residuals) @ weights / weights.sum())
    rounding = 1e-15 * float(np.abs(y) @ weights)
    above, below = np.maximum(residuals, 0) + margin / 4, np.maximum(-residuals, 0) + margin / 4
    for count in range(MOST_STEPS):
        duality_gap = float(below @ a + above @ slack)
        if duality_gap <= gap * programme.loss(above - below) + rounding:
            return Solved(theta, count, True)
        below_per_a, above_per_slack = below / a, above / slack
        curvature = 1 / (below_per_a + above_per_slack)
        R = cholesky.damped_cholesky(programme.gram(curvature))
        # The first pass aims at no gap. The second aims at a share of it, by how far the first got.
        to_below, to_above = -below, -above
        for is_corrector in (False, True):
            pull = to_below - to_above
            d_theta = cholesky.solve(R, programme.sums(curvature * pull))
            d_a = curvature * (pull - programme.times(d_theta))
            d_below, d_above = to_below - below_per_a * d_a, to_above + above_per_slack * d_a
            primal = _step_length(d_a / a, -d_a / slack)
            dual = _step_length(d_below / below, d_above / above)
            if is_corrector:
                break
            reached = (below + dual * d_below) @ (a + primal * d_a)
            reached += (above + dual * d_above) @ (slack - primal * d_a)
            target = (reached / duality_gap) ** 3 * duality_gap / (2 * len(y))
            to_below = (target - d_a * d_below) / a - below
            to_above = (target + d_a * d_above) / slack - above
        if not np.isfinite(d_theta).all():
            break
        a, slack = a + primal * d_a, slack - primal * d_a
        theta, below, above = theta + dual * d_theta, below + dual * d_below, above + dual * d_above
    return Solved(theta, count, duality_gap <= 1e-8 * programme.loss(above - below) + rounding)


def _step_length(*relative_changes: Array) -> float:
    """Return the longest step, up to 1, that keeps every variable positive."""
    steepest = -min(float(change.min()) for change in relative_changes)
    return TO_BOUNDARY / max(steepest, TO_BOUNDARY)


def vertex(programme: Programme, theta: Array) -> Array:
    """Return the exact optimum near theta: a fit through as many rows as it has coefficients."""
    residuals = programme.y - programme.times(theta)
    loss = programme.loss(residuals) + 1e-15 * float(np.abs(programme.y) @ programme.weights)
    for zero in (ZERO_RESIDUAL * np.abs(residuals).mean(), -1.0):
        found = _through_rows(programme, theta, np.flatnonzero(np.abs(residuals) <= zero))
        if programme.loss(programme.y - programme.times(found)) <= loss * (1 + 1e-13):
            return found
    return theta


def _through_rows(programme: Programme, theta: Array, touched: Array) -> Array:
    """Keep the touched rows on the fit, and move it without a rise in the loss until more touch it.

    Where the optimum is not unique, that moves towards the lower fit.
    """
    basis, free = [], np.eye(len(theta))  # `free` spans the moves that keep the basis on the fit
    if len(touched):
        Q, R, order = scipy.linalg.qr(programme.rows(touched).T, pivoting=True)
        rank = int((np.abs(R.diagonal()) > 1e-9 * abs(R[0, 0])).sum())
        basis, free = touched[order[:rank]].tolist(), Q[:, rank:]
    lower = -programme.sums(programme.weights)
    while free.shape[1]:
        residuals = programme.y - programme.times(theta)
        residuals[basis] = 0.0
        descent = programme.sums(programme.weights * (programme.quantiles - (residuals < 0)))
        choices = (free.T @ descent, free.T @ lower, np.ones(free.shape[1]))
        along = next(
            c
            for c in choices
            if np.linalg.norm(c) > 1e-11 * programme.weights.sum() or c is choices[-1]
        )
        direction = free @ along / np.linalg.norm(along)
        change = programme.times(direction)
        change[basis] = 0.0  # a far row's rounding must not bring it into the basis again
        distances = np.where(
            np.abs(change) > 1e-9 * np.abs(change).max(), residuals / change, np.inf
        )
        ahead = np.where(distances >= 0, distances, np.inf)
        row = int((ahead if ahead.min() < np.inf else np.abs(distances)).argmin())
        if not np.isfinite(distances[row]):
            return theta
        theta = theta + distances[row] * direction
        basis.append(row)
        free = free @ scipy.linalg.null_space(programme.rows(np.array([row])) @ free)
    rows = np.sort(basis)
    return np.linalg.solve(programme.rows(rows), programme.y[rows])
