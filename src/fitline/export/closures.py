"""A graph as a list of small Python functions, each of which computes one node for one row."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from fitline.graph import Node, in_order
from fitline.reading.similar import letters

_Step: TypeAlias = Callable[[list[Any]], Any]  # from the values so far to the next

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "divide": operator.truediv,
    "negate": operator.neg,
    "**": math.pow,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "abs": abs,
    **{name: getattr(math, name) for name in ("log", "exp", "sqrt", "floor", "sin", "cos")},
}


def compiled(outputs: Sequence[Node], names: Sequence[str]) -> Callable[[list[Any]], list[Any]]:
    """Return the function from the cells of the named columns to the outputs.

    Where IEEE 754 would give an infinity or a new NaN, it may raise as Python's `math` does.
    """
    nodes = in_order(outputs)
    columns = dict(zip(names, range(len(names)), strict=True))
    slots = {node: columns[node.value.name] for node in nodes if node.operation == "cell"}
    constants = [node for node in nodes if node.operation == "number"]
    computed = [node for node in nodes if node.arguments]
    slots |= {node: slot for slot, node in enumerate([*constants, *computed], len(names))}
    steps = [_step(node, [slots[argument] for argument in node.arguments]) for node in computed]
    known, wanted = [node.value for node in constants], _getter([slots[n] for n in outputs])

    def run(cells: list[Any]) -> Any:
        values = cells + known
        append = values.append
        for step in steps:
            append(step(values))
        return wanted(values)

    return run


def _getter(slots: list[int]) -> _Step:
    """Return the function that gives a sequence of the values in some slots."""
    if len(slots) == 1:
        return operator.itemgetter(slice(slots[0], slots[0] + 1))
    return operator.itemgetter(*slots)


def _step(node: Node, slots: list[int]) -> _Step:
    a, b, arguments = slots[0], slots[-1], _getter(slots)
    match node.operation:
        case "dot":
            constant, *weights = _entries(node.value)
            return lambda values: sum(map(operator.mul, weights, arguments(values)), constant)
        case "position":
            find = node.value.find
            return lambda values: find(values[a])
        case "take":
            table = _entries(node.value)
            return lambda values: table[values[a]]
        case "cases":
            return _cases(list(zip(slots[::2], slots[1::2], strict=False)), b)
        case "max":
            return lambda values: max(arguments(values))
        case "match":
            return lambda values: _match(*arguments(values))
        case "same":
            return lambda values: _same(values[a], values[b])
    function = _FUNCTIONS[node.operation]
    if len(slots) == 1:
        return lambda values: function(values[a])
    return lambda values: function(values[a], values[b])


def _entries(array: Any) -> Any:
    """Python's floats are several times as fast as NumPy's."""
    return array.tolist() if np.ndim(array) == 1 else array


def _cases(branches: list[tuple[int, int]], otherwise: int) -> _Step:
    def step(values: list[Any]) -> Any:
        for test, result in branches:
            if values[test]:
                return values[result]
        return values[otherwise]

    return step


def _match(x: float, *candidates: float) -> float:
    return candidates.index(x) if x == x else math.nan


def _same(x: Any, y: Any) -> float:
    if (
        x != y
        and x == x
        and y == y
        and (type(x) is not type(y) or letters(str(x)) == letters(str(y)))
    ):
        raise LookupError("Whether these are two spellings of one label depends on the other rows.")
    return float(x == y)
