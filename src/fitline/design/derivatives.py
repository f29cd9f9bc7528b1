"""The derivative of an expression with respect to one column, by the chain rule."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fitline.design import splines
from fitline.design.evaluation import checked, orthonormal, raw_values
from fitline.design.expressions import Expression
from fitline.linalg.arrays import Array
from fitline.reading.columns import Batch
from fitline.reading.labels import is_missing

# For each operation, its partial derivative in each argument, from the values of all of them.
_PARTIALS: dict[str, tuple[Callable[..., Any], ...]] = {
    "+": (lambda x, y: 1.0, lambda x, y: 1.0),
    "-": (lambda x, y: 1.0, lambda x, y: -1.0),
    "*": (lambda x, y: y, lambda x, y: x),
    "/": (lambda x, y: 1 / y, lambda x, y: -x / y**2),
    "**": (
        lambda x, y: np.where(y == 0, 0.0, y * x ** (y - 1)),
        lambda x, y: np.where((x == 0) & (y > 0), 0.0, x**y * np.log(x)),
    ),
    "negate": (lambda x: -1.0,),
    "log": (lambda x: 1 / x,),
    "log1p": (lambda x: 1 / (1 + x),),
    "log2": (lambda x: 1 / (x * np.log(2)),),
    "log10": (lambda x: 1 / (x * np.log(10)),),
    "exp": (np.exp,),
    "sqrt": (lambda x: 0.5 / np.sqrt(x),),
    "abs": (np.sign,),
    "sin": (np.cos,),
    "cos": (lambda x: -np.sin(x),),
}


def slopes(expression: Expression, batch: Batch, column: str, term: str) -> Array | None:
    """Return the derivative, shaped as the values are, or None if it is zero by construction.

    A condition is flat. So is a row whose gap was filled, since it has no value to move.
    """
    with np.errstate(all="ignore"):
        found = _slopes(expression, batch, column)
    if found is None:
        return None
    return checked(found, expression, batch, f"The slope of {term!r} in {column!r}")


def _slopes(expression: Expression, batch: Batch, column: str) -> Any:
    if expression.is_column and expression.column == column:
        return 1.0 - is_missing(batch.columns[column])
    if expression.is_condition or expression.operation == "days":
        return None
    inner = [_slopes(argument, batch, column) for argument in expression.arguments]
    if all(slope is None for slope in inner):
        return None
    values = [raw_values(argument, batch) for argument in expression.arguments]
    # Where the argument stands still the result does too, even at a point such as sqrt(0).
    return sum(
        np.where(slope == 0, 0.0, _partial(expression, position, values) * slope)
        for position, slope in enumerate(inner)
        if slope is not None
    )


def _partial(expression: Expression, position: int, values: list[Any]) -> Any:
    x = values[0]
    match expression.operation:
        case "center" | "scale":
            return 1 / expression.constants[1]
        case "powers":
            return np.array([k * x ** (k - 1) for k in range(1, expression.degree + 1)])
        case "poly":
            return _orthonormal_slopes(x, expression.constants)
        case "ns" | "bs":
            return splines.basis(expression, x, slope=True)
    return _PARTIALS[expression.operation][position](*values)


def _orthonormal_slopes(x: Array, constants: tuple[float, ...]) -> Array:
    """Differentiate the recurrence: b[k+1] q'[k+1] = q[k] + (x - a[k]) q'[k] - b[k] q'[k-1]."""
    a, b, q = constants[1::2], constants[::2], orthonormal(x, constants)
    found = [np.zeros(len(x)), np.zeros(len(x))]
    for k in range(len(a)):
        found.append((q[k] + (x - a[k]) * found[-1] - b[k] * found[-2]) / b[k + 1])
    return np.array(found[2:])
