"""The bases of `ns` and `bs`, as R's splines package defines them without an intercept."""

from functools import lru_cache
from typing import Any

import numpy as np

from fitline.design.expressions import Expression
from fitline.linalg.arrays import Array


@lru_cache(maxsize=64)
def spline_of(operation: str, knots: tuple[float, ...], degree: int) -> Any:
    """Return the SciPy BSpline whose values, between the boundary knots, are a row of the basis."""
    from scipy.interpolate import BSpline  # it takes 0.3 s to import

    padded = np.array([knots[0]] * degree + list(knots) + [knots[-1]] * degree)
    mixture = np.eye(len(padded) - degree - 1)[:, 1:]
    if operation == "ns":
        # Keep the combinations that have no curvature at either boundary. Householder's QR
        # chooses the same ones as R's. Adding zero clears a -0.0, which would turn a reflection.
        curvature = BSpline(padded, mixture, degree)([knots[0], knots[-1]], nu=2) + 0.0
        mixture = mixture @ np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
    return BSpline(padded, np.ascontiguousarray(mixture), degree)


def basis(expression: Expression, x: Array, slope: bool = False) -> Array:
    """Return the basis at x, or its derivative, of shape (width, n).

    Past the boundary knots, `bs` continues its outermost polynomials and `ns` is a straight line.
    """
    knots = expression.constants
    spline = spline_of(expression.operation, knots, expression.degree)
    inside = np.clip(x, knots[0], knots[-1]) if expression.operation == "ns" else x
    values = spline(inside, nu=int(slope))
    if not slope and expression.operation == "ns" and (outside := x != inside).any():
        values[outside] += (x - inside)[outside, None] * spline(inside[outside], nu=1)
    return values.T
