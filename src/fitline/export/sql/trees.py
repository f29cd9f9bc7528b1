"""The SQL expression of one node, as a sqlglot tree."""

import math
import sys
from collections.abc import Sequence
from functools import reduce
from typing import Any

from sqlglot import exp

from fitline.errors import InputError
from fitline.export.inputs import Holds, InputColumn
from fitline.export.sql.engines import Engine, bracketed
from fitline.graph import Key, Node
from fitline.reading.columns import quoted

ROWS = "t"  # the alias of the user's table
# Engines limit an expression's depth and a function's arguments, so long lists are cut into these.
_RUN = 50


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=checked(name), quoted=True)


def checked(text: str) -> str:
    if "\0" in text:
        raise InputError(
            f"{quoted(text)} holds the character NUL, which SQL cannot. Remove it from the table "
            "and fit again, or export to ONNX."
        )
    return text


def is_text(node: Node) -> bool:
    return node.operation == "cell" and node.value.is_text


def listed_positions(at: Node) -> dict[Key, int]:
    """Return a position's keys. In text, the spellings of a gap are among them."""
    [key], positions = at.arguments, dict(at.value.positions)
    if not is_text(key):
        return positions
    gaps = sorted(key.value.missing.among_labels)
    gaps += ["nan", "NaN"] if key.value.holds == Holds.UNKNOWN else []
    return positions | dict.fromkeys(gaps, len(at.value.keys) + 1)


def differ(a: float, b: float) -> bool:
    return a != b and (a == a or b == b)


class Trees:
    """Makes the trees of one engine."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def literal(self, value: Key) -> Any:
        """Return text, or a double: without its exponent, 0.1 would be a decimal and 2 an integer."""
        if isinstance(value, str):
            return exp.Literal(this=checked(value), is_string=True)
        if math.isnan(value):
            return exp.Null()
        if value < 0:
            return exp.Neg(this=self.literal(-value))
        if math.isinf(value) and self.engine.has_infinity:
            return self.engine.filled("infinity")
        digits = repr(min(abs(float(value)), sys.float_info.max)).removesuffix(".0")
        number = exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)
        return self.engine.filled("literal", x=number)

    def uses(self, node: Node) -> list[int]:
        """Return how often the node's tree holds each argument's."""
        if node.operation in ("cell", "number", "dot", "cases", "max", "match", "position"):
            return [1] * len(node.arguments)
        if node.operation == "take":
            return [1 + _has_own_gap(node)]
        return [self.engine.uses(node.operation, name) for name in "xy"[: len(node.arguments)]]

    def of(self, node: Node, arguments: Sequence[Any]) -> Any:
        """Return a node's tree, given those of its arguments. A position stands for its key."""
        filled = self.engine.filled
        match node.operation:
            case "cell":
                return self._cell(node.value)
            case "number":
                return self.literal(node.value)
            case "position":
                return arguments[0]
            case "dot":
                return self._dot(node.value.tolist(), arguments)
            case "cases":
                pairs = zip(arguments[::2], arguments[1::2], strict=False)
                return self.choice(None, list(pairs), arguments[-1])
            case "take":
                values = node.value.tolist()
                pairs = listed_positions(node.arguments[0]).items()  # type: ignore[assignment]
                branches = [
                    (self.literal(key), self.literal(values[at]))
                    for key, at in pairs
                    if differ(values[at], values[-2])
                ]
                found = self.choice(arguments[0], branches, self.literal(values[-2]))
                return self.unless_gap(node, arguments[0], found)
            case "match":
                places = map(self.literal, range(len(arguments) - 1))
                return self.choice(arguments[0], list(zip(arguments[1:], places, strict=True)))
            case "max":
                name = "MAX" if self.engine.name == "sqlite" else "GREATEST"
                return in_runs(arguments, lambda run: exp.Anonymous(this=name, expressions=run))
            case "same":
                a, b = (_raw(argument.value) for argument in node.arguments)
                return filled("same", x=arguments[0], y=arguments[1], a=a, b=b)
        return filled(node.operation, **dict(zip("xy", arguments, strict=False)))

    def choice(
        self, subject: Any, branches: Sequence[tuple[Any, Any]], otherwise: Any = None
    ) -> Any:
        """Return a CASE whose results are numbers."""
        otherwise = None if isinstance(otherwise, exp.Null) else otherwise
        results = [otherwise, *(result for _, result in branches)]
        ifs = [exp.If(this=test, true=result) for test, result in branches]
        tree = exp.Case(this=subject, ifs=ifs, default=otherwise) if ifs else otherwise
        if all(result is None or isinstance(result, exp.Null) for result in results):
            return exp.cast(exp.Null(), "DOUBLE")
        if all(isinstance(own, (exp.Literal, exp.Neg, exp.Null, type(None))) for own in results):
            return self.engine.filled("choice of literals", x=tree)
        return tree

    def unless_gap(self, node: Node, key: Any, found: Any) -> Any:
        """Give a missing number its own value in a lookup, where that is not the one for all others."""
        if not _has_own_gap(node):
            return found
        size = self.engine.filled("abs", x=key.copy())
        is_there = self.engine.filled("<=", x=size, y=self.literal(math.inf))
        return self.choice(None, [(is_there, found)], self.literal(node.value[-1]))

    def _cell(self, column: InputColumn) -> Any:
        if column.holds == Holds.TIMES:
            raise InputError(
                f"Column {column.name!r} holds times or durations, which databases count in different "
                "ways. Fit on a number, such as the hours, or export to ONNX."
            )
        kind = "text" if column.is_text else column.holds.value
        kind += " or booleans" * (kind == "numbers" and column.may_be_boolean)
        return self.engine.filled(kind, x=_raw(column))

    def _dot(self, weights: Sequence[float], arguments: Sequence[Any]) -> Any:
        terms = [self.literal(weights[0])] if weights[0] else []
        for weight, tree in zip(weights[1:], map(bracketed, arguments), strict=True):
            terms.append(
                tree if weight == 1 else exp.Mul(this=self.literal(weight), expression=tree)
            )
        return in_runs(terms, lambda run: chained(exp.Add, run))


def chained(operator: Any, trees: Sequence[Any]) -> Any:
    """Return a + b + c, or the like. An operand that is such a chain itself gets brackets."""
    operands = (exp.Paren(this=tree) if isinstance(tree, operator) else tree for tree in trees)
    return reduce(lambda left, right: operator(this=left, expression=right), operands)


def in_runs(trees: Sequence[Any], join: Any) -> Any:
    """Join trees a run at a time, and then those runs, until one is left."""
    while len(trees) > 1:
        runs = [list(trees[start : start + _RUN]) for start in range(0, len(trees), _RUN)]
        trees = [join(run) if len(run) > 1 else run[0] for run in runs]
    return trees[0]


def _raw(column: InputColumn) -> exp.Column:
    """Name a column with its table. SQLite would take a bare name that it lacks for text."""
    return exp.Column(this=identifier(column.name), table=exp.to_identifier(ROWS))


def _has_own_gap(take: Node) -> bool:
    return not is_text(take.arguments[0].arguments[0]) and differ(*take.value[-2:].tolist())
