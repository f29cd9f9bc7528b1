"""A call in a formula, such as `I(x ** 2)`, checked against the closed set and turned into data.

Python's parser reads the call, and nothing evaluates it. Names and texts reach that parser as
placeholders, since it would refuse `class` and turn the sign µ into a Greek letter.
"""

import ast
import re
from dataclasses import dataclass, field

from fitline.design.design import Factor
from fitline.design.expressions import Expression, column
from fitline.design.limits import MAX_DEGREE, MAX_NESTING
from fitline.errors import InputError
from fitline.reading.columns import Label

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_NUMERIC = ("log", "exp", "sqrt", "center", "scale")
_TREATMENTS = ("contr.treatment", "Treatment")
FUNCTIONS = ("C", "I", *_NUMERIC, "poly", "offset", *_TREATMENTS)
CLOSED_SET = (
    "A formula may hold + - : * 0 1 . and C(), I(), log(), exp(), sqrt(), poly(), center(), "
    "scale() and offset(). Compute anything else as a column beforehand."
)


@dataclass
class Call:
    """The source of one call, and the columns and texts that its placeholders stand for."""

    source: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)

    def add(self, source: str) -> None:
        self.source += source + " "

    def add_column(self, name: str) -> None:
        self._hold(self.columns, f"_c{len(self.columns)}", name)

    def add_text(self, text: str) -> None:
        self._hold(self.texts, f"_t{len(self.texts)}", text)

    def _hold(self, held: dict[str, str], placeholder: str, value: str) -> None:
        held[placeholder] = value
        self.add(placeholder)

    def factor(self) -> Factor:
        """Return the factor that the call describes, named as formulaic would name it."""
        try:
            node = ast.parse(self.source, mode="eval").body
            name = self._spell(ast.unparse(node))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(
                f"The formula's {self._spell(self.source.replace(' ', ''))[:200]!r} cannot be "
                "read. Check its commas and operators, and put unusual names in `backticks`."
            ) from None
        match node:
            case ast.Call(ast.Name("C")):
                return self._categorical(node, name)
            case ast.Call(ast.Name("poly")):
                expression = self._polynomial(node)
            case ast.Call(ast.Name("offset"), [argument], []):
                expression = self._of_columns(argument)
            case _:
                expression = self._of_columns(node)
        # Only a bare name may hold text, so I(x) has to remain arithmetic.
        if expression.is_column:
            expression = Expression("*", (expression, Expression("number", constants=(1.0,))))
        return Factor(name, expression)

    def _categorical(self, node: ast.Call, name: str) -> Factor:
        """Read C(x), C(x, contr.treatment(level)), C(x, Treatment(level)) or C(x, ref=level)."""
        options = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
        keywords = [keyword.arg for keyword in node.keywords]
        match options:
            case [ast.Call(function, args, named)] if ast.unparse(function) in _TREATMENTS:
                options = [*args, *(keyword.value for keyword in named)]
                keywords += [keyword.arg for keyword in named]
        if len(options) <= 1 and set(keywords) <= {"contrasts", "base", "reference", "ref"}:
            levels = [self._literal(option) for option in options]
            match node.args:
                case [ast.Name(held), *_] if held in self.columns and None not in levels:
                    return Factor(name, column(self.columns[held]), True, next(iter(levels), None))
        raise self._refusal(
            node, "Write C(column), or C(column, ref='level') to choose the reference."
        )

    def _polynomial(self, node: ast.Call) -> Expression:
        options = dict(zip(("degree", "raw"), map(self._literal, node.args[1:]), strict=False))
        options |= {str(keyword.arg): self._literal(keyword.value) for keyword in node.keywords}
        each_once = len(options) == len(node.args) - 1 + len(node.keywords)
        degree, raw = options.pop("degree", 1), options.pop("raw", False)
        in_range = type(degree) is int and 1 <= degree <= MAX_DEGREE
        if options or not (each_once and in_range and isinstance(raw, bool)):
            raise self._refusal(
                node, f"Write poly(x, degree), with a degree from 1 to {MAX_DEGREE}."
            )
        assert isinstance(degree, int)
        argument = self._of_columns(node.args[0])
        return Expression("powers" if raw else "poly", (argument,), degree=degree)

    def _literal(self, node: ast.expr) -> Label | None:
        match node:
            case ast.Name(held) if held in self.texts:
                return self.texts[held]
            case ast.Constant(int() | float() as value) if abs(value) < 1e308:
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return self._literal(ast.Constant(-value))
        return None

    def _of_columns(self, node: ast.expr, depth: int = 0) -> Expression:
        expression = self._arithmetic(node, depth)
        if not expression.columns:
            raise self._refusal(node, "It has to name a column.")
        return expression

    def _arithmetic(self, node: ast.expr, depth: int) -> Expression:
        if depth > MAX_NESTING:
            raise InputError(
                f"A call in the formula is more than {MAX_NESTING} operations deep, which is the "
                "limit. Compute it as a column beforehand."
            )
        match node:
            case ast.Name(held) if held in self.columns:
                return column(self.columns[held])
            case ast.Constant() if isinstance(value := self._literal(node), (int, float)):
                return Expression("number", constants=(float(value),))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                sides = self._arithmetic(left, depth + 1), self._arithmetic(right, depth + 1)
                return Expression(_OPERATORS[type(operator)], sides)
            case ast.UnaryOp(ast.USub(), operand):
                return Expression("negate", (self._arithmetic(operand, depth + 1),))
            case ast.UnaryOp(ast.UAdd(), operand) | ast.Call(ast.Name("I"), [operand], []):
                return self._arithmetic(operand, depth + 1)
            case ast.Call(ast.Name("center" | "scale" as function), [operand], []):
                return Expression(function, (self._of_columns(operand, depth + 1),))
            case ast.Call(ast.Name(function), [operand], []) if function in _NUMERIC:
                return Expression(function, (self._arithmetic(operand, depth + 1),))
        raise self._refusal(
            node,
            "Arithmetic may hold columns, numbers, + - * / ** and log, exp, sqrt, center and "
            "scale of one argument. Compute anything else as a column beforehand.",
        )

    def _refusal(self, node: ast.expr, way_out: str) -> InputError:
        return InputError(f"A formula cannot hold {self._spell(ast.unparse(node))!r}. {way_out}")

    def _spell(self, source: str) -> str:
        """Put the names and texts back in the place of their placeholders."""
        spellings = {held: repr(text) for held, text in self.texts.items()}
        for held, name in self.columns.items():
            spellings[held] = name if name.replace(".", "_").isidentifier() else f"`{name}`"
        return re.sub(r"_[ct]\d+", lambda found: spellings.get(found[0], found[0]), source)
