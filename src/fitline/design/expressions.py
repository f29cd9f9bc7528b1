"""Arithmetic on columns, held as data. Only the operations listed here can ever run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.reading.columns import Batch
from fitline.reading.labels import numbers

ARITHMETIC: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "negate": np.negative,
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
}
# The constants of these come from the training rows.
LEARNED = ("center", "scale", "poly")


@dataclass(frozen=True)
class Expression:
    """One operation on the values of its arguments.

    "column" reads `column`, and "number" is `constants[0]`. "center" and "scale" subtract the
    first constant and divide by the second. "poly" and "powers" give `degree` columns, and the
    constants of "poly" are those of `orthonormal`.
    """

    operation: str
    arguments: tuple[Expression, ...] = ()
    column: str = ""
    constants: tuple[float, ...] = ()
    degree: int = 1

    def walk(self) -> Iterator[Expression]:
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(e.column for e in self.walk() if e.operation == "column"))

    @property
    def is_column(self) -> bool:
        return self.operation == "column"

    @property
    def is_basis(self) -> bool:
        return self.operation in ("poly", "powers")

    @property
    def well_formed(self) -> bool:
        """Whether this can be evaluated: a check for what comes out of a model file."""
        shapes = {name: (function.nin, 0) for name, function in ARITHMETIC.items()}
        shapes |= {"column": (0, 0), "number": (0, 1), "center": (1, 2), "scale": (1, 2)}
        shapes |= {"powers": (1, 0), "poly": (1, 2 * self.degree + 1)}
        return (
            shapes.get(self.operation) == (len(self.arguments), len(self.constants))
            and (self.degree >= 1 if self.is_basis else self.degree == 1)
            and all(part.well_formed and not part.is_basis for part in self.arguments)
        )

    def evaluate(self, read: Callable[[str], Array]) -> Any:
        """Return one value per row, or for a polynomial an array of shape (degree, n)."""
        if self.is_column:
            return read(self.column)
        if self.operation == "number":
            return self.constants[0]
        values = [argument.evaluate(read) for argument in self.arguments]
        if self.operation == "powers":
            return np.array([values[0] ** k for k in range(1, self.degree + 1)])
        if self.operation == "poly":
            return np.array(orthonormal(values[0], self.constants)[1:])
        if self.operation in LEARNED:
            return (values[0] - self.constants[0]) / self.constants[1]
        return ARITHMETIC[self.operation](*values)


def column(name: str) -> Expression:
    return Expression("column", column=name)


def orthonormal(x: Array, constants: tuple[float, ...]) -> list[Array]:
    """Return the polynomials q0, q1, ... at x, from the constants b0, a0, b1, a1, b2, ...

    q0 = 1 / b0, and b[k+1] q[k+1] = (x - a[k]) q[k] - b[k] q[k-1].
    """
    a, b = constants[1::2], constants[::2]
    q = [np.zeros(len(x)), np.full(len(x), 1 / b[0])]
    for k in range(len(a)):
        q.append(((x - a[k]) * q[-1] - b[k] * q[-2]) / b[k + 1])
    return q[1:]


def raw_values(expression: Expression, batch: Batch) -> Array:
    """Return the expression's values, which are NaN or infinite where it has none."""
    with np.errstate(all="ignore"):
        return expression.evaluate(lambda name: numbers(batch, name))


def finite_values(expression: Expression, batch: Batch, term: str) -> Array:
    """Return the values on rows without gaps, refusing any that is not a finite number."""
    if expression.is_column:  # the reader has refused infinity
        return numbers(batch, expression.column)
    values = raw_values(expression, batch)
    if np.isfinite(values).all():
        return values
    row = int(np.argmin(np.isfinite(np.atleast_2d(values)).all(axis=0)))
    cells = ", ".join(f"{name!r} is {numbers(batch, name)[row]:g}" for name in expression.columns)
    raise InputError(
        f"Term {term!r}, {batch.place(row)}: the result is not a finite number, since {cells}. "
        "Correct or remove the row, or choose a transform that suits it."
    )
