"""Arithmetic and logic on columns, held as data. Only the operations listed here can ever run."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from fitline.design.limits import MAX_DEGREE, MAX_KNOTS
from fitline.reading.columns import Label

OPERATORS = ("+", "-", "*", "/", "**")
FUNCTIONS = ("log", "log1p", "log2", "log10", "exp", "sqrt", "abs", "sin", "cos")
COMPARISONS = ("<", "<=", ">", ">=", "==")
SPLINES = ("ns", "bs")
# These give several columns, so nothing can take them as an argument.
BASES = ("poly", "powers", *SPLINES)
# These give 1 for true and 0 for false.
CONDITIONS = (*COMPARISONS, "and", "or", "not", "in", "in_levels", "same", "truth", "missing")
# These read cells, and their arguments are columns. Each has what it needs those to hold.
READERS = {
    "column": "numbers",
    "truth": "any",
    "in_levels": "labels",
    "days": "any",
    "same": "any",
    "missing": "any",
}
_ARGUMENT_COUNTS = {
    **dict.fromkeys(("column", "number"), 0),
    **dict.fromkeys((*FUNCTIONS, *BASES, "negate", "center", "scale"), 1),
    **dict.fromkeys(("not", "in", "in_levels", "truth", "days", "missing"), 1),
    **dict.fromkeys((*OPERATORS, *COMPARISONS, "and", "or", "same"), 2),
}


@dataclass(frozen=True)
class Expression:
    """One operation on the values x and y of its arguments. Those that need a word:

    column         the numbers in `column`
    number         `constants[0]`
    center, scale  (x - constants[0]) / constants[1]
    powers         x, x², ... up to `degree`
    poly           `degree` columns, by the recurrence in `evaluation.orthonormal`
    ns, bs         a spline basis of `degree`, whose knots are the `constants`, boundaries included
    and, or, not   x y, 1 - (1 - x)(1 - y) and 1 - x; a side that settles the answer hides a gap
    in             whether x is one of the `constants`
    in_levels      whether a column's label is one of the `labels`
    same           whether two columns agree, be they text or numbers
    truth          a column of booleans, or of 0 and 1
    days           a column of dates, as days since 1970-01-01
    missing        whether a column's cell is empty

    One of the `READERS` gives its `fill`, if it has one, where a cell is empty.
    """

    operation: str
    arguments: tuple[Expression, ...] = ()
    column: str = ""
    constants: tuple[float, ...] = ()
    degree: int = 1
    labels: tuple[Label, ...] = ()
    fill: float | None = None

    def walk(self) -> Iterator[Expression]:
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    def readers(self) -> Iterator[Expression]:
        """Yield the parts that turn cells into numbers."""
        if self.operation in READERS:
            yield self
        else:
            for argument in self.arguments:
                yield from argument.readers()

    @property
    def columns(self) -> tuple[str, ...]:
        if self.is_column:
            return (self.column,)
        return tuple(dict.fromkeys(part.column for part in self.walk() if part.is_column))

    @property
    def is_column(self) -> bool:
        return self.operation == "column"

    @property
    def is_basis(self) -> bool:
        return self.operation in BASES

    @property
    def is_condition(self) -> bool:
        return self.operation in CONDITIONS

    @property
    def width(self) -> int:
        """The number of columns that it gives."""
        if self.operation == "ns":
            return len(self.constants) - 1
        if self.operation == "bs":
            return len(self.constants) - 2 + self.degree
        return self.degree

    @property
    def well_formed(self) -> bool:
        """Whether this can be evaluated: a check for what comes out of a model file."""
        reads = self.operation in READERS
        return (
            _ARGUMENT_COUNTS.get(self.operation) == len(self.arguments)
            and (1 <= self.degree <= MAX_DEGREE if self.is_basis else self.degree == 1)
            and self._has_its_constants()
            and bool(self.labels) == (self.operation == "in_levels")
            and (self.fill is None or (reads and math.isfinite(self.fill)))
            and all(part.well_formed and not part.is_basis for part in self.arguments)
            and all(part.is_column or not reads for part in self.arguments)
        )

    def _has_its_constants(self) -> bool:
        if self.operation in SPLINES:
            knots = self.constants
            return (
                2 <= len(knots) <= MAX_KNOTS + 2
                and (self.degree == 3 or self.operation == "bs")
                and -math.inf < knots[0] < knots[1]
                and knots[-2] < knots[-1] < math.inf
                and all(low <= high for low, high in pairwise(knots))
            )
        if self.operation == "in":
            return bool(self.constants)
        counts = {"number": 1, "center": 2, "scale": 2, "poly": 2 * self.degree + 1}
        return len(self.constants) == counts.get(self.operation, 0)


def column(name: str) -> Expression:
    return Expression("column", column=name)


def number(value: float) -> Expression:
    return Expression("number", constants=(float(value),))
