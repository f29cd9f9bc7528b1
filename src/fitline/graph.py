"""A calculation on one row, held as data, so that SQL, ONNX and plain Python can all carry it out.

A node is a number, or a test, or a cell of text. Numbers follow IEEE 754: log(0) is -inf, and a
missing or undefined value is NaN, which passes through all arithmetic and fails every test.

    cell       the cell of the column that `value` describes
    number     `value`
    dot        value[0] + value[1] a + value[2] b + ..., for the arguments a, b, ...
    cases      the second argument if the first holds, else the fourth if the third holds, and so
               on; else the last
    position   where the argument stands among the `Keys` in `value`
    take       value[position], for an argument that is a position
    match      where the first argument first stands among the others, from 0
    same       1 if two cells of an unknown type agree, and 0 if not
    /          a quotient whose divisor is never 0
    divide     any quotient

The others are + - * **, the tests < <= ==, negate, max, log, exp, sqrt, abs, floor, sin and cos.
The constants in a `value` may have one more axis, their last, to describe many models at once.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Operand: TypeAlias = Any  # a node, or a constant
Key: TypeAlias = str | float


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Node:
    """One operation. A node that is used twice is computed once."""

    operation: str
    arguments: tuple[Node, ...] = ()
    value: Any = None

    __array_ufunc__ = None  # so that NumPy leaves `array * node` to the node

    def __add__(self, other: Operand) -> Node:
        return apply("+", self, other)

    def __radd__(self, other: Operand) -> Node:
        return apply("+", other, self)

    def __sub__(self, other: Operand) -> Node:
        return apply("-", self, other)

    def __rsub__(self, other: Operand) -> Node:
        return apply("-", other, self)

    def __mul__(self, other: Operand) -> Node:
        return apply("*", self, other)

    def __rmul__(self, other: Operand) -> Node:
        return apply("*", other, self)

    def __truediv__(self, other: Operand) -> Node:
        return apply("/", self, other)

    def __rtruediv__(self, other: Operand) -> Node:
        return apply("/", other, self)

    def __neg__(self) -> Node:
        return apply("negate", self)

    def __abs__(self) -> Node:
        return apply("abs", self)

    def __lt__(self, other: Operand) -> Node:
        return apply("<", self, other)

    def __le__(self, other: Operand) -> Node:
        return apply("<=", self, other)

    def __gt__(self, other: Operand) -> Node:
        return apply("<", other, self)

    def __ge__(self, other: Operand) -> Node:
        return apply("<=", other, self)

    def equals(self, other: Operand) -> Node:
        return apply("==", self, other)


class PredictionNodes(NamedTuple):
    """What a model says of a row."""

    prediction: Node  # the mean, or the position of the predicted class
    probabilities: tuple[Node, ...] = ()


class Keys:
    """Labels or numbers, at the positions 0 to n - 1. Any other is at n, and a gap at n + 1."""

    def __init__(self, keys: Sequence[Key]) -> None:
        self.keys = keys

    @cached_property
    def positions(self) -> Mapping[Key, int]:
        """The position of each key, in each of its spellings."""
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def find(self, key: Key) -> int:
        return self.positions.get(key, len(self.keys) + (key != key))


def number(value: Operand) -> Node:
    if isinstance(value, Node):
        return value
    return Node("number", (), value if np.ndim(value) else float(value))


def apply(operation: str, *arguments: Operand) -> Node:
    return Node(operation, tuple(map(number, arguments)))


def dot(constant: Any, terms: Sequence[tuple[Any, Node]]) -> Node:
    """Return the constant plus each weight times its node."""
    if not terms:
        return number(constant)
    weights, nodes = zip(*terms, strict=True)
    return Node("dot", nodes, np.array(np.broadcast_arrays(constant, *weights), float))


def total(nodes: Iterable[Node]) -> Node:
    return dot(0.0, [(1.0, node) for node in nodes])


def cases(*branches: tuple[Node, Operand], otherwise: Operand = math.nan) -> Node:
    """Return the value beside the first test that holds."""
    return apply("cases", *(part for branch in branches for part in branch), otherwise)


def position(key: Node, keys: Keys) -> Node:
    return Node("position", (key,), keys)


def take(at: Node, values: Any, other: Any = math.nan, gap: Any = math.nan) -> Node:
    """Return the value of the key at a position, or that for any other key, or that for a gap."""
    values = np.asarray(values, float)
    last = [np.broadcast_to(value, values.shape[1:]) for value in (other, gap)]
    return Node("take", (at,), np.concatenate([values, last]))


def is_there(x: Node) -> Node:
    """Test that x is not NaN."""
    return abs(x) <= math.inf


def finite(x: Node) -> Node:
    """Return x, or NaN if it is infinite."""
    return cases((abs(x) < 1e308, x))


def indicator(test: Node, *operands: Node) -> Node:
    """Return 1 or 0 for a test, and NaN if one of its operands is.

    Some databases hold NaN to be the largest number, so the operands come first.
    """
    result = cases((test, 1), otherwise=0)
    for operand in operands:
        if operand.operation != "number":
            result = cases((is_there(operand), result))
    return result


def exp(x: Node) -> Node:
    return apply("exp", x)


def polynomial(x: Node, coefficients: Sequence[Operand]) -> Node:
    """Return c0 + c1 x + c2 x² + ..., by Horner's rule."""
    result = number(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result * x + coefficient
    return result


def sigmoids(x: Node) -> tuple[Node, Node]:
    """Return sigmoid(-x) and sigmoid(x), from the smaller odds, which cannot overflow."""
    odds = exp(-abs(x))
    return (
        cases((x > 0, odds), otherwise=1) / (1 + odds),
        cases((x < 0, odds), otherwise=1) / (1 + odds),
    )


def largest(nodes: Sequence[Node]) -> Node:
    return apply("max", *nodes)


def match(x: Node, candidates: Sequence[Node]) -> Node:
    return apply("match", x, *candidates)


def in_order(outputs: Iterable[Node]) -> list[Node]:
    """Return each node that the outputs need, after its arguments."""
    done: dict[Node, None] = {}
    waiting = [(node, False) for node in outputs][::-1]
    while waiting:
        node, is_ready = waiting.pop()
        if is_ready:
            done[node] = None
        elif node not in done:
            waiting += [(node, True), *((argument, False) for argument in node.arguments[::-1])]
    return list(done)
