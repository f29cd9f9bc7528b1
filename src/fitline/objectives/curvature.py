"""Forms of the Hessian H. Each solves H x = g for a gradient g of shape (K, 1 + p)."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from fitline.linalg import cholesky
from fitline.linalg.arrays import Array

# These change only the speed.
# Conjugate gradients stop at this share of the first residual. Newton's next step does the rest.
RESIDUAL = 1e-3
MOST_PRODUCTS = 2000
# Past this many columns, a Gram costs more evaluations than it saves as a preconditioner.
WIDEST_PRECONDITIONER = 1200
# From this many, a preconditioner's products are dear enough to be taken in float32.
NARROWEST_SINGLE_AXES = 300


class Curvature(ABC):
    is_accurate = False  # whether it is near enough to H that its step measures the error
    is_renewable = False  # whether a newer preconditioner may be worth making

    @abstractmethod
    def solve(self, gradient: Array) -> Array: ...

    def solve_each(self, gradients: list[Array]) -> list[Array]:
        return list(map(self.solve, gradients))


class DenseCurvature(Curvature):
    """The whole matrix: one for all K scores together, or one that each of them shares."""

    def __init__(self, hessian: Array, is_accurate: bool = True) -> None:
        self.R, self.is_accurate = cholesky.damped_cholesky(hessian), is_accurate

    def solve(self, gradient: Array) -> Array:
        sides = gradient.reshape(-1, len(self.R)).T
        return cholesky.solve(self.R, sides).T.reshape(gradient.shape)


class DiagonalCurvature(Curvature):
    is_renewable = True

    def __init__(self, diagonal: Array | float) -> None:
        self.inverse = 1 / diagonal

    def solve(self, gradient: Array) -> Array:
        return gradient * self.inverse


class KroneckerCurvature(Curvature):
    """classes ⊗ gram + I ⊗ diag(ridge): a softmax's Hessian if all rows had the same curvature.

    It takes the columns' correlation out of the problem for the price of one Gram.
    """

    def __init__(self, classes: Array, gram: Array, ridge: Array) -> None:
        self.is_renewable = len(gram) <= WIDEST_PRECONDITIONER
        class_values, self.class_vectors = np.linalg.eigh(classes)
        # The smallest is the 0 of adding one number to all scores, which no gradient asks for.
        class_values[0] = class_values[-1]
        # Axes along which gram + ridge is the identity, and the ridge has these shares of it.
        dtype = np.float32 if len(gram) >= NARROWEST_SINGLE_AXES else np.float64
        self.axes, shares = cholesky.joint_axes(gram + np.diag(ridge), ridge, dtype)
        shares = shares.clip(0, 1)
        self.values = np.maximum(class_values, 1e-8)[:, None] * (1 - shares) + shares

    def solve(self, gradient: Array) -> Array:
        size, dtype = np.abs(gradient).max() or 1.0, self.axes.dtype  # float32 has a short range
        rotated = (self.class_vectors.T @ gradient / size).astype(dtype) @ self.axes
        return self.class_vectors @ ((rotated / self.values).astype(dtype) @ self.axes.T) * size


class BlockCurvature(Curvature):
    """A matrix for each class of a softmax, as if they were not coupled. They barely are, where the
    classes are many or each differs from the others in columns of its own."""

    is_renewable = True

    def __init__(self, roots: Array) -> None:
        """Each block's inverse is its root times the root's transpose."""
        self.roots = roots

    def solve(self, gradient: Array) -> Array:
        return self.solve_each([gradient])[0]

    def solve_each(self, gradients: list[Array]) -> list[Array]:
        sizes = [
            np.abs(gradient).max() or 1.0 for gradient in gradients
        ]  # float32 has a short range
        sides = np.stack(gradients, axis=2) / sizes
        # Adding one number to all scores would change nothing, so steps keep clear of that.
        sides = (sides - sides.mean(axis=0)).astype(np.float32)
        steps = (self.roots @ (self.roots.swapaxes(1, 2) @ sides)) * sizes
        steps -= steps.mean(axis=0)
        return list(np.moveaxis(steps, 2, 0))


class ImplicitCurvature(Curvature):
    """A Hessian known by its products alone, solved by preconditioned conjugate gradients."""

    is_accurate = True

    def __init__(
        self, times: Callable[[Array], Array], preconditioner: Curvature, noise: float = 0.0
    ) -> None:
        """A residual below `noise` is rounding, which a singular Hessian cannot explain."""
        self.times, self.preconditioner, self.noise = times, preconditioner, noise

    def solve(self, gradient: Array) -> Array:
        x, residual = np.zeros_like(gradient), gradient.copy()
        direction = self.preconditioner.solve(residual)
        size = first = np.vdot(residual, direction)
        for _ in range(MOST_PRODUCTS):
            if not size > max(RESIDUAL**2 * first, self.noise**2):
                break
            product = self.times(direction)
            bend = np.vdot(direction, product)
            if not bend > 0:
                break
            x += size / bend * direction
            residual -= size / bend * product
            preconditioned = self.preconditioner.solve(residual)
            size, previous = np.vdot(residual, preconditioned), size
            direction = preconditioned + size / previous * direction
        return x
