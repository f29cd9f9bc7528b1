"""The function that a solver minimises: the mean loss plus the penalty, of theta."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from fitline.families.family import Family
from fitline.linalg.arrays import Array, submatrix
from fitline.objectives.curvature import Curvature, DenseCurvature
from fitline.objectives.scaling import Scaling, standardised_gram
from fitline.passes.moments import Moments
from fitline.penalties import Penalty


class Point(NamedTuple):
    """`loss` includes the whole penalty; `gradient` and `hessian` only its smooth part."""

    theta: Array
    loss: float
    gradient: Array
    hessian: Array | None = None


class ColumnModel(NamedTuple):
    """The mean loss's Hessian as the sum over rows of (diag(a) - b b') ⊗ x x', which is not made."""

    X: Any  # a SciPy sparse matrix, or an array
    a: Array  # (K, n)
    b: Array | None  # (K, n); None where the scores are not coupled


class Objective(ABC):
    """Adds the penalty to a mean loss, which a subclass computes."""

    hessian_cost = 1.0  # in evaluations; infinite where no dense Hessian can be made
    slowest_gain = 0.25  # near the optimum, Newton's step leaves at most this share of the excess
    is_sparse = False  # whether its columns are
    noise = 1e-12  # losses this close, relative to their scale, may differ by rounding alone
    has_far_rows = False  # whether some rows lie so far out that only `confirms` can judge a step

    def __init__(
        self,
        family: Family,
        scaling: Scaling,
        penalty: Penalty | None,
        size: float = 1.0,
        curvature_scale: float = 1.0,
    ) -> None:
        """`penalty` is in the data's units. Tolerances are measured against the other two numbers:
        the typical size of a score, such as a linear target's deviation, and of a row's curvature.
        """
        self.family, self.scaling, self.size = family, scaling, size
        self.curvature_scale, self.loss_scale = curvature_scale, curvature_scale * size**2
        self.penalised = penalty is not None
        unit = scaling.unit
        self.penalty = penalty.rescaled(unit) if penalty else Penalty.none(len(unit) - 1)
        self.shape = (family.n_scores, len(unit))
        # A held coefficient has no gradient. Some curvature keeps the Hessian invertible.
        self.ridge = self.penalty.l2 + curvature_scale * (unit == 0)
        self.cheaper: Objective | None = None
        self.latest: Point | None = None  # the last point evaluated

    @property
    def surrogate(self) -> Objective:
        """An objective with nearly this one's curvature: that of a sample or a Gram, or itself."""
        return self.cheaper or self

    def confirms(self, theta: Array, step: Array | float) -> bool:
        """Whether a step that is small beside the coefficients is also small beside every score."""
        return True

    def column_model(self, theta: Array, columns: Array) -> ColumnModel | None:
        """Return the quadratic model on some columns of X, if the objective has rows to make it of."""
        return None

    def hessian_root(self, theta: Array, columns: Array) -> Array | None:
        """Return Z, where Z Z' is the mean loss's Hessian on these columns, if Z is cheap to make."""
        return None

    @abstractmethod
    def mean_loss(self, theta: Array, hessian: bool) -> tuple[float, Array, Array | None]:
        """Return the mean loss, its gradient and, if asked for, its Hessian."""

    @abstractmethod
    def loss_hessian(self, theta: Array, columns: Array | None) -> Array:
        """Return a new array with the Hessian of the mean loss."""

    def evaluate(self, theta: Array, hessian: bool = False) -> Point:
        loss, gradient, H = self.mean_loss(theta, hessian)
        if self.penalised:
            loss, gradient = loss + self.penalty.value(theta), gradient + self.penalty.l2 * theta
        self.latest = Point(theta, loss, gradient)
        return Point(theta, loss, gradient, None if H is None else self._regular(H, None))

    def hessian(self, theta: Array, columns: Array | None = None) -> Array:
        """Return the Hessian on the chosen columns of theta, which include the intercept's.

        Its side is the number of columns, times K if the scores are coupled.
        """
        return self._regular(self.loss_hessian(theta, columns), columns)

    def _regular(self, H: Array, columns: Array | None) -> Array:
        ridge = self.ridge if columns is None else self.ridge[columns]
        if not self.family.coupled:
            H.flat[:: len(H) + 1] += ridge
            return H
        K, side = self.shape[0], len(ridge)
        H.flat[:: len(H) + 1] += np.tile(ridge, K)
        if not self.family.shift_invariant:
            return H
        # Adding one number to a column in every class changes no probability. Where no penalty
        # settles that freedom, curvature along it makes steps keep the column's sum over classes.
        free = np.flatnonzero(self.penalty.unkinked()[slice(None) if columns is None else columns])
        typical = np.maximum(H.diagonal().reshape(K, side)[:, free].min(axis=0), 1 / K)
        H.reshape(K, side, K, side)[:, free, :, free] += typical[:, None, None] / K
        return H

    def balanced(self, theta: Array) -> Array:
        """Move a softmax's columns in all classes alike, to where their penalty is least.

        That changes no probability. A ridge wants the mean at zero, and a lasso the median.
        """
        if not self.family.shift_invariant:
            return theta
        K, penalty, ordered = len(theta), self.penalty, np.sort(theta, axis=0)
        median = np.clip(0.0, ordered[(K - 1) // 2], ordered[K // 2])
        lasso = (penalty.l1 > 0) & (penalty.l2 == 0) & (not penalty.positive)
        return theta - theta.mean(axis=0) * penalty.unkinked() - median * lasso

    def hessian_times(self, theta: Array, direction: Array) -> Array:
        H = self.hessian(theta)
        return (direction.reshape(-1, len(H)) @ H).reshape(direction.shape)

    def curvature(self, point: Point) -> Curvature:
        """Return the exact curvature at a point."""
        return DenseCurvature(self.hessian(point.theta) if point.hessian is None else point.hessian)

    @property
    def preconditioner_cost(self) -> float:
        """In evaluations."""
        return self.hessian_cost

    def preconditioner(self, point: Point) -> Curvature:
        """Return a preconditioner that costs a few evaluations at most."""
        return self.curvature(point)


class Quadratic(Objective):
    """Half the mean squared error, from the moments of [X, y]: no evaluation reads a row."""

    def __init__(
        self,
        family: Family,
        scaling: Scaling,
        penalty: Penalty | None,
        size: float,
        moments: Moments,
    ) -> None:
        """`moments` are about the scaling's center, or about zero without an intercept."""
        super().__init__(family, scaling, penalty, size)
        unit, p = scaling.unit[1:], len(scaling.center)
        self.gram = standardised_gram(moments, scaling)
        # Measured from the fit that has only an intercept, so that the mean of y costs no digits.
        self.origin, self.pull = np.zeros(self.shape), np.zeros(self.shape)
        self.origin[:, 0] = moments.mean[p:]
        self.pull[:, 1:] = moments.spread[p:, :p] * unit
        self.loss_at_origin = float(moments.variance[p:].sum()) / 2

    def mean_loss(self, theta: Array, hessian: bool) -> tuple[float, Array, Array | None]:
        step = theta - self.origin
        gradient = step @ self.gram - self.pull
        loss = self.loss_at_origin + float(np.vdot(step, gradient - self.pull)) / 2
        return max(loss, 0.0), gradient, self.gram.copy() if hessian else None

    def loss_hessian(self, theta: Array, columns: Array | None) -> Array:
        return self.gram.copy() if columns is None else submatrix(self.gram, columns).copy()
