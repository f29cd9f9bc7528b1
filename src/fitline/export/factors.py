"""The values of a formula's factors, as nodes. `design.evaluation` has them for arrays."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from fitline import graph
from fitline.design.evaluation import raw_values
from fitline.design.expressions import READERS, Expression
from fitline.design.grouping import Grouping
from fitline.design.splines import spline_of
from fitline.errors import InputError
from fitline.export.inputs import InputColumn, LevelKeys
from fitline.graph import Keys, Node, cases, is_there
from fitline.linalg.arrays import Array
from fitline.reading.chunks import empty_chunk
from fitline.reading.columns import Label

_BASES_OF_LOGARITHMS = {"log2": 2, "log10": 10}


class Cells:
    """One row's cells, with the codes for a gap, such as -999, taken out."""

    def __init__(self, columns: Mapping[str, InputColumn]) -> None:
        self.columns = columns
        self._nodes = {name: _cell(column) for name, column in columns.items()}
        self._keys = cache(self._new_keys)

    def __getitem__(self, name: str) -> Node:
        return self._nodes[name]

    def _new_keys(self, name: str, levels: tuple[Label, ...], any_case: bool) -> Keys:
        return LevelKeys(self.columns[name], levels, any_case)

    def position(self, name: str, levels: tuple[Label, ...], any_case: bool = True) -> Node:
        return graph.position(self[name], self._keys(name, levels, any_case))

    def unless_gap(self, name: str, value: float, gap: float = math.nan) -> Node:
        """Return one number where the cell is filled, and another where it is not."""
        if self.columns[name].is_text:
            return graph.take(self.position(name, ()), [], value, gap)
        return cases((is_there(self[name]), value), otherwise=gap)

    def group_position(self, grouping: Grouping) -> Node:
        """Return the position of the row's combination of labels, as `Grouping.codes` does."""
        first, *others = (
            self.position(name, labels, any_case=False)
            for name, labels in zip(grouping.columns, grouping.labels, strict=True)
        )
        for own, keys in zip(others, grouping.keys, strict=True):
            # A new label leads to a negative pair, which is no key, and a gap to NaN.
            lowest = -len(first.value.keys) * len(own.value.keys) - 1
            pair = code_at(first, lowest) * len(own.value.keys) + code_at(own, lowest)
            first = graph.position(pair, Keys(keys.astype(float).tolist()))
        return first


def _cell(column: InputColumn) -> Node:
    cell = Node("cell", (), column)
    if column.is_text:
        return cell
    branches = [(cell.equals(code), math.nan) for code in sorted(set(column.missing.numbers))]
    return cases(*branches, otherwise=cell) if branches else cell


def code_at(at: Node, other: float = math.nan, gap: float = math.nan) -> Node:
    """Return a position as a number."""
    return graph.take(at, np.arange(len(at.value.keys)), other, gap)


class FactorNodes:
    """Gives equal expressions the same node."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.value = cache(self._value)
        self.basis = cache(self._basis)
        self._reader, self._pieces = cache(self._read), cache(self._new_pieces)

    def _value(self, expression: Expression, is_compared: bool = False) -> Node:
        operation, constants = expression.operation, expression.constants
        if operation in READERS:
            return self._reader(expression)
        if not expression.columns:
            return graph.number(raw_values(expression, empty_chunk(())))
        is_compared = is_compared or expression.is_condition
        arguments = [self.value(part, is_compared) for part in expression.arguments]
        match operation, arguments:
            case "center" | "scale", [x]:
                return (x - constants[0]) / constants[1]
            case "/", [x, y]:
                return x / y if y.operation == "number" and y.value else graph.apply("divide", x, y)
            case "**", [x, y] if y.operation == "number" and y.value == 2:
                return x * x
            case "log1p", [x]:  # near 0, 1 + x loses the digits that the series keeps
                series = graph.polynomial(x, [1, -1 / 2, 1 / 3]) * x
                return cases((abs(x) < 1e-4, series), otherwise=graph.apply("log", 1 + x))
            case "log2" | "log10", [x]:
                return _logarithm(x, _BASES_OF_LOGARITHMS[operation], is_compared)
            case "<" | "<=" | "==", [x, y]:
                return graph.indicator(graph.apply(operation, x, y), x, y)
            case ">" | ">=", [x, y]:
                return graph.indicator(x > y if operation == ">" else x >= y, x, y)
            case "in", [x]:
                keys = Keys(list(dict.fromkeys(constants)))
                return graph.take(graph.position(x, keys), np.ones(len(keys.keys)), 0)
            case "not", [x]:
                return 1 - x
            case "and" | "or", [x, y]:
                settles = float(operation == "or")
                settled = (x.equals(settles), settles), (y.equals(settles), settles)
                return cases(*settled, otherwise=x + y if settles else x * y)
        return graph.apply(operation, *arguments)

    def _read(self, reader: Expression) -> Node:
        cells, name = self.cells, reader.columns[0]
        x, fill = cells[name], math.nan if reader.fill is None else reader.fill
        match reader.operation:
            case "missing":
                return cells.unless_gap(name, 0, 1)
            case "in_levels":
                at = cells.position(name, reader.labels)
                return graph.take(at, np.ones(len(reader.labels)), 0, fill)
            case "truth":
                branches = (x.equals(0), 0), (x.equals(1), 1), (is_there(x), math.nan)
                return cases(*branches, otherwise=fill)
            case "same":
                x = self._same(name, reader.columns[-1])
        return x if reader.fill is None else cases((is_there(x), x), otherwise=fill)

    def _same(self, first: str, second: str) -> Node:
        cells = self.cells
        x, y = cells[first], cells[second]
        if cells.columns[first].is_text != cells.columns[second].is_text:
            raise InputError(
                f"The formula compares {first!r} with {second!r}, of which only one holds text, and "
                "that cannot be exported. Make the comparison a column of the table, and fit again."
            )
        if not cells.columns[first].is_text:
            return graph.indicator(x.equals(y), x, y)
        return graph.apply("same", x, y) + cells.unless_gap(first, 0) + cells.unless_gap(second, 0)

    def _basis(self, expression: Expression) -> list[Node]:
        """Return the columns of any expression."""
        if not expression.is_basis:
            return [self.value(expression)]
        x = self.value(expression.arguments[0])
        if expression.operation == "powers":
            powers = [x]
            while len(powers) < expression.degree:
                powers.append(powers[-1] * x)
            return powers
        if expression.operation == "poly":
            a, b = expression.constants[1::2], expression.constants[::2]
            q: list[Any] = [1 / b[0], (x - a[0]) / (b[0] * b[1])]
            for k in range(1, expression.degree):
                q.append(((x - a[k]) * q[-1] - b[k] * q[-2]) / b[k + 1])
            return q[1:]
        return [self.spline(expression, weights) for weights in np.eye(expression.width)]

    def spline(self, expression: Expression, weights: Array) -> Node:
        """Return a combination of a spline's columns: a polynomial on each piece."""
        piece, distance, derivatives = self._pieces(expression)
        return graph.polynomial(distance, [graph.take(piece, own @ weights) for own in derivatives])

    def _new_pieces(self, expression: Expression) -> tuple[Node, Node, Sequence[Array]]:
        """Return x's piece, its distance from the piece's centre, and the Taylor coefficients there.

        Those are an array of shape (pieces, columns) for each power.
        """
        x, knots = self.value(expression.arguments[0]), np.unique(expression.constants)
        spline = spline_of(expression.operation, expression.constants, expression.degree)
        is_natural = expression.operation == "ns"
        centres = (knots[:-1] + knots[1:]) / 2
        if is_natural:
            centres = np.concatenate([knots[:1], centres, knots[-1:]])
        taylor = [spline(centres, nu=k) / math.factorial(k) for k in range(expression.degree + 1)]
        if is_natural:  # a straight line on either side
            for curved in taylor[2:]:
                curved[[0, -1]] = 0.0
        below = [(x < knot, k) for k, knot in enumerate(knots if is_natural else knots[1:-1])]
        count = cases(*below, otherwise=len(below)) if below else x * 0
        piece = graph.position(count, Keys(range(len(centres))))
        return piece, x - graph.take(piece, centres), taylor


def _logarithm(x: Node, base: int, is_compared: bool) -> Node:
    """log(1000) / log(10) falls just short of 3, which would turn log10(x) >= 3."""
    quotient = graph.apply("log", x) / math.log(base)
    if not is_compared:
        return quotient
    whole = graph.apply("floor", quotient + 0.5)
    return cases((abs(graph.apply("**", base, whole) - x) < 2e-16 * x, whole), otherwise=quotient)
