"""The inside of a call, or a whole condition, checked against the closed set and turned into data.

Python's parser reads it, and nothing evaluates it. Words and texts reach that parser as
placeholders, since it would refuse `class` and turn the sign µ into a Greek letter.
"""

import ast
import math
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from fitline.design.cells import iso_days
from fitline.design.expressions import BASES, FUNCTIONS, Expression, column, number
from fitline.design.limits import MAX_NESTING
from fitline.design.tokens import BOOLEANS, Token, written_name, written_value
from fitline.errors import InputError
from fitline.reading.columns import Label

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_COMPARISONS = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.In: "in",
    ast.NotIn: "not in",
}
# As in R, ^ is a power, and & | ! bind more loosely than a comparison.
_SIGNS = {
    "^": "**",
    "%in%": "in",
    "!": "not",
    "~": "not",
    "&": "and",
    "&&": "and",
    "|": "or",
    "||": "or",
}
_OWN = ("C", "I", "center", "scale", "poly", "ns", "bs", "offset", "cbind", "c", "Treatment")
_NUMPY = {name: name for name in (*FUNCTIONS, "power", "square")} | {"absolute": "abs"}
# Each spelling of a function, and the function.
_SPELLINGS = {
    **{name: name for name in (*_OWN, *FUNCTIONS)},
    **{f"{module}.{name}": own for module in ("np", "numpy") for name, own in _NUMPY.items()},
    "factor": "C",
    "as.factor": "C",
    "contr.treatment": "Treatment",
}
_FUNCTION_LIST = ", ".join(f"{name}()" for name in (*FUNCTIONS, "center", "scale"))
CLOSED_SET = (
    f"A formula may hold + - : * / ^ | 0 1 . and C(), I(), {_FUNCTION_LIST}, poly(), ns(), bs(), "
    "offset() and cbind(). Compute anything else as a column beforehand."
)
_EXPRESSIONS = (
    f"It may hold columns, numbers, + - * / **, comparisons, in [...], and, or, not, and "
    f"{_FUNCTION_LIST} of one argument. Compute anything else as a column beforehand."
)
BACKTICKS = "Put a name in `backticks` if it is a number or holds spaces, brackets or signs."


class _Held(NamedTuple):
    """What a placeholder stands for, and how to write it."""

    kind: str  # "column", "text", "function", "keyword" or "pi"
    value: str
    written: str


class Syntax:
    """The parsed tokens. `find` gives the table's spelling of a name; `what` starts a message."""

    def __init__(self, tokens: Sequence[Token], find: Callable[[str], str], what: str) -> None:
        self._find, self._what = find, what
        self._held: dict[str, _Held] = {}
        words, after_value = [], False
        for token, following in pairwise([*tokens, Token("end", "", 0)]):
            words.append(word := self._translate(token, following, after_value))
            is_value = token.kind != "sign" and word not in ("and", "or", "in", "not")
            after_value = is_value or word in (")", "]") or (after_value and word == "not")
        try:
            self.root = ast.parse(" ".join(words), mode="eval").body
            self.name = self.spell(self.root)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(
                f"{what} holds {self._restore(' '.join(words))[:200]!r}, which cannot be read. "
                f"Check its commas, quotes and operators, and compare with ==. {BACKTICKS}"
            ) from None

    def _translate(self, token: Token, following: Token, after_value: bool) -> str:
        """Return what Python's parser is given for a token."""
        kind, text, _ = token
        if token.sign in ("#", "\\", "'", '"', "`"):  # Python would skip or swallow what follows
            raise InputError(
                f"{self._what} cannot hold a lone {text!r} (character {token.start + 1}). "
                "Put text between two quotes, and an unusual name between two `backticks`."
            )
        if kind in ("sign", "number"):
            return _SIGNS.get(text, text)
        if kind == "text":
            return self._hold("text", text, written_value(text))
        if kind == "pi":
            return self._hold("pi", text, text)
        if kind == "word":
            # These words are operators only where no column can stand, so one may be called `in`.
            before_value = following.kind not in ("sign", "end") or following.sign == "("
            word = text.lower()
            if (word in ("and", "or", "in") and after_value) or (word == "not" and before_value):
                return word
            if text in BOOLEANS:
                return str(BOOLEANS[text])
            if following.sign == "=":
                return self._hold("keyword", text, text)
            if following.sign == "(":
                if text not in _SPELLINGS:
                    raise InputError(f"{self._what} cannot call {text!r}. {CLOSED_SET} {BACKTICKS}")
                return self._hold("function", _SPELLINGS[text], text)
        name = self._find(text)
        return self._hold("column", name, written_name(name))

    def _hold(self, kind: str, value: str, written: str) -> str:
        placeholder = f"_{len(self._held)}_"
        self._held[placeholder] = _Held(kind, value, written)
        return placeholder

    def _restore(self, source: str) -> str:
        return re.sub(r"_\d+_", lambda found: self._held[found[0]].written, source)

    def spell(self, node: ast.expr) -> str:
        """Return a part as formulaic would name it, which also parses to the same part."""
        return self._restore(ast.unparse(node))

    def refusal(self, node: ast.expr, way_out: str) -> InputError:
        return InputError(f"{self._what} cannot hold {self.spell(node)[:200]!r}. {way_out}")

    def _value(self, node: ast.expr, kind: str) -> str | None:
        held = self._held.get(node.id) if isinstance(node, ast.Name) else None
        return held.value if held is not None and held.kind == kind else None

    def function(self, node: ast.expr) -> str | None:
        """Return the function that a node calls, if it is a call."""
        return self._value(node.func, "function") if isinstance(node, ast.Call) else None

    def column_name(self, node: ast.expr) -> str | None:
        return self._value(node, "column")

    def keywords(self, node: ast.Call) -> list[tuple[str, ast.expr]]:
        """Return a call's keywords with their values. `**x` has the keyword ''."""
        return [(self._restore(keyword.arg or ""), keyword.value) for keyword in node.keywords]

    def literal(self, node: ast.expr) -> Label | None:
        """Return the text, number or boolean that a node is, or else None."""
        match node:
            case ast.Constant(int() | float() as value) if abs(value) < 1e308:
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return self.literal(ast.Constant(-value))
        return self._value(node, "text")

    def literals(self, node: ast.expr) -> tuple[Label, ...] | None:
        """Return the entries of [a, b], (a, b) or c(a, b). A single literal is a list of one."""
        match node:
            case ast.List(entries) | ast.Tuple(entries):
                pass
            case ast.Call(_, entries, []) if self.function(node) == "c":
                pass
            case _:
                entries = [node]
        values = tuple(value for value in map(self.literal, entries) if value is not None)
        return values if entries and len(values) == len(entries) else None

    def of_columns(self, node: ast.expr, depth: int = 0) -> Expression:
        """Return an expression that has a value for each row."""
        expression = self._expression(node, depth)
        if not expression.columns:
            raise self.refusal(node, "It has to name a column.")
        return expression

    def condition(self, node: ast.expr, depth: int = 0) -> Expression:
        expression = self.of_columns(node, depth)
        if expression.is_column:
            return Expression("truth", (expression,))
        if not expression.is_condition:
            raise self.refusal(node, "A condition has to stand there, such as x > 0.")
        return expression

    def _expression(self, node: ast.expr, depth: int) -> Expression:
        if depth > MAX_NESTING:
            raise InputError(
                f"{self._what} is more than {MAX_NESTING} operations deep, which is the limit. "
                "Compute a part of it as a column beforehand, or list values with in [...]."
            )
        match node:
            case ast.Name() if (name := self.column_name(node)) is not None:
                return column(name)
            case ast.Name() if self._value(node, "pi"):
                return number(math.pi)
            case ast.Constant() if isinstance(value := self.literal(node), (int, float)):
                return number(value)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                sides = self._expression(left, depth + 1), self._expression(right, depth + 1)
                return Expression(_OPERATORS[type(operator)], sides)
            case ast.UnaryOp(ast.USub(), operand):
                return Expression("negate", (self._expression(operand, depth + 1),))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._expression(operand, depth + 1)
            case ast.UnaryOp(ast.Not(), operand):
                return Expression("not", (self.condition(operand, depth + 1),))
            case ast.BoolOp(joiner, [first, *others]):
                whole = self.condition(first, depth + len(others))
                for other in others:
                    parts = whole, self.condition(other, depth + len(others))
                    whole = Expression("and" if isinstance(joiner, ast.And) else "or", parts)
                return whole
            case ast.Compare(left, [relation], [right]):
                return self._comparison(node, left, relation, right, depth + 1)
            # The middle is used twice, so a chain within it would double the work at each level.
            case ast.Compare(low, [first_relation, second_relation], [middle, high]) if not any(
                isinstance(part, ast.Compare) for part in ast.walk(middle)
            ):
                above = self._comparison(node, low, first_relation, middle, depth + 2)
                below = self._comparison(node, middle, second_relation, high, depth + 2)
                return Expression("and", (above, below))
            case ast.Call(_, arguments, []):
                return self._call(node, arguments, depth + 1)
        raise self.refusal(node, _EXPRESSIONS)

    def _call(self, node: ast.Call, arguments: list[ast.expr], depth: int) -> Expression:
        match self.function(node), arguments:
            case "I", [x]:
                return self._expression(x, depth)
            case "center" | "scale" as function, [x]:
                return Expression(function, (self.of_columns(x, depth),))
            case "square", [x]:
                return Expression("**", (self._expression(x, depth), number(2)))
            case "power", [x, y]:
                return Expression("**", (self._expression(x, depth), self._expression(y, depth)))
            case str(function), [x] if function in FUNCTIONS:
                return Expression(function, (self._expression(x, depth),))
            case function, _ if function in BASES:
                raise self.refusal(node, "It makes several columns, so it has to stand alone.")
        raise self.refusal(node, _EXPRESSIONS)

    def _comparison(
        self, node: ast.expr, left: ast.expr, relation: ast.cmpop, right: ast.expr, depth: int
    ) -> Expression:
        sign = _COMPARISONS.get(type(relation))
        if sign is None:
            raise self.refusal(node, _EXPRESSIONS)
        if sign in ("!=", "not in"):
            opposite = ast.Eq() if sign == "!=" else ast.In()
            return Expression("not", (self._comparison(node, left, opposite, right, depth + 1),))
        if sign == "in":
            return self._membership(node, left, right, depth)
        if isinstance(self.literal(left), str):
            left, right, sign = right, left, sign.translate(str.maketrans("<>", "><"))
        text = self.literal(right)
        if isinstance(text, str) and sign == "==":
            return self._membership(node, left, right, depth)
        if isinstance(text, str):
            if (days := iso_days(text)) is None:
                way_out = (
                    "Only numbers and dates such as '2024-01-31' have an order. Write a number "
                    "without quotes, and choose levels with == or in [...]."
                )
                raise self.refusal(node, way_out)
            dates = Expression("days", (self._compared_column(node, left),))
            return Expression(sign, (dates, number(days)))
        sides = self._expression(left, depth), self._expression(right, depth)
        is_of_columns = all(side.is_column for side in sides)
        return Expression("same" if sign == "==" and is_of_columns else sign, sides)

    def _membership(
        self, node: ast.expr, left: ast.expr, right: ast.expr, depth: int
    ) -> Expression:
        values = self.literals(right)
        if values is None:
            raise self.refusal(node, "List the values, as in city in ['Oslo', 'Bari'].")
        if not any(isinstance(value, str) for value in values):
            subject = self.of_columns(left, depth)
            return Expression("in", (subject,), constants=tuple(map(float, values)))
        subject = self._compared_column(node, left)
        days = tuple(day for day in map(iso_days, values) if day is not None)
        if len(days) == len(values):
            return Expression("in", (Expression("days", (subject,)),), constants=days)
        return Expression("in_levels", (subject,), labels=values)

    def _compared_column(self, node: ast.expr, side: ast.expr) -> Expression:
        if (name := self.column_name(side)) is None:
            way_out = f"Quoted text can be compared only with a column. {BACKTICKS}"
            raise self.refusal(node, way_out)
        return column(name)
