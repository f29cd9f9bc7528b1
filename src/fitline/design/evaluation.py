"""The values of an expression on a batch of rows."""

from typing import Any

import numpy as np

from fitline.design import cells, splines
from fitline.design.design import Factor
from fitline.design.expressions import COMPARISONS, FUNCTIONS, READERS, Expression
from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.reading.columns import Batch, Column, Labels, Numbers
from fitline.reading.labels import is_missing


def _both(x: Any, y: Any) -> Array:
    return np.where((x == 0) | (y == 0), 0.0, x * y)


_ELEMENTWISE: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "negate": np.negative,
    **{name: getattr(np, name) for name in FUNCTIONS},
    "and": _both,
    "or": lambda x, y: 1 - _both(1 - x, 1 - y),
    "not": lambda x: 1 - x,
}
_COMPARE: dict[str, Any] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
}


def raw_values(expression: Expression, batch: Batch) -> Array:
    """Return a value for each row, or a basis of shape (width, n). They need not be finite."""
    with np.errstate(all="ignore"):
        return _values(expression, batch)


def finite_values(expression: Expression, batch: Batch, term: str) -> Array:
    """Return the values on rows whose gaps are all filled, refusing any that is not finite."""
    if expression.is_column:  # the reader has refused infinity
        return read(expression, batch)
    return checked(raw_values(expression, batch), expression, batch, f"Term {term!r}")


def checked(values: Array, expression: Expression, batch: Batch, subject: str) -> Array:
    """Return what was computed from the expression's columns, if all of it is finite."""
    if np.isfinite(values).all():
        return values
    row = int(np.argmin(np.isfinite(np.atleast_2d(values)).all(axis=0)))
    causes = ", ".join(f"{name!r} is {_cell(batch, name, row)}" for name in expression.columns)
    raise InputError(
        f"{subject}, {batch.place(row)}: the result is not a finite number, since {causes}. "
        "Correct or remove the row, or choose a transform that suits it."
    )


def _cell(batch: Batch, name: str, row: int) -> str:
    column = batch.columns[name]
    if is_missing(column)[row]:
        return "missing, and its mean stands in"
    if isinstance(column, Numbers):
        return f"{column.values[row]:g}"
    return repr(column.levels[column.codes[row]])


def read(reader: Expression, batch: Batch) -> Array:
    """Return the values of one of the `READERS`."""
    name = reader.column if reader.is_column else reader.arguments[0].column
    match reader.operation:
        case "column":
            values = cells.as_numbers(batch, name)
        case "truth":
            values = cells.as_truths(batch, name)
        case "days":
            values = cells.as_days(batch, name)
        case "in_levels":
            values = cells.in_levels(batch, name, reader.labels)
        case "same":
            values = cells.same(batch, name, reader.arguments[1].column)
        case _:
            values = is_missing(batch.columns[name]).astype(float)
    if reader.fill is not None and (gaps := np.isnan(values)).any():
        return np.where(gaps, reader.fill, values)
    return values


def _values(expression: Expression, batch: Batch) -> Any:
    if expression.operation in READERS:
        return read(expression, batch)
    if expression.operation in (*COMPARISONS, "in") and len(expression.columns) == 1:
        for argument in expression.arguments:
            if argument.is_column:
                cells.refuse_dates(batch, argument.column)
    return _apply(expression, [_values(argument, batch) for argument in expression.arguments])


def _apply(expression: Expression, arguments: list[Any]) -> Any:
    """Return the result of the expression's own operation, given the values of its arguments."""
    constants = expression.constants
    match expression.operation, arguments:
        case "number", []:
            return np.float64(constants[0])
        case "center" | "scale", [x]:
            return (x - constants[0]) / constants[1]
        case "powers", [x]:
            return np.array([x**k for k in range(1, expression.degree + 1)])
        case "poly", [x]:
            return np.array(orthonormal(x, constants)[1:])
        case "ns" | "bs", [x]:
            return splines.basis(expression, x)
        case "in", [x]:
            return np.where(np.isnan(x), np.nan, np.isin(x, constants))
        case comparison, [x, y] if comparison in _COMPARE:
            return np.where(np.isnan(x) | np.isnan(y), np.nan, _COMPARE[comparison](x, y))
    return _ELEMENTWISE[expression.operation](*arguments)


def orthonormal(x: Array, constants: tuple[float, ...]) -> list[Array]:
    """Return the polynomials q0, q1, ... at x, from the constants b0, a0, b1, a1, b2, ...

    q0 = 1 / b0, and b[k+1] q[k+1] = (x - a[k]) q[k] - b[k] q[k-1].
    """
    a, b = constants[1::2], constants[::2]
    q = [np.zeros(len(x)), np.full(len(x), 1 / b[0])]
    for k in range(len(a)):
        q.append(((x - a[k]) * q[-1] - b[k] * q[-2]) / b[k + 1])
    return q[1:]


def column_of(factor: Factor, batch: Batch) -> Column:
    """Return the column that a factor reads or computes."""
    if factor.expression.is_column:
        return batch.columns[factor.expression.column]
    values = finite_values(factor.expression, batch, factor.name)
    if factor.expression.is_condition:
        return Labels(values.astype(np.int32), (False, True))
    return Numbers(values)
