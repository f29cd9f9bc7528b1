"""The factor that a call in a formula stands for, such as `C(g, ref='b')` or `ns(x, 4)`."""

import ast
import math

from fitline.design.design import Factor, plain
from fitline.design.expressions import Expression, column, number
from fitline.design.limits import MAX_DEGREE, MAX_KNOTS
from fitline.design.syntax import Syntax
from fitline.reading.columns import Label

_REFERENCE_KEYWORDS = ("contrasts", "base", "reference", "ref")
_CATEGORIES = (
    "Write C(column), C(column, ref='b') to choose the reference, or C(column, levels=['b', 'a']) "
    "to list each level once, in order. For a condition, write I(x > 0)."
)


def factor_of(syntax: Syntax) -> Factor:
    node = syntax.root
    assert isinstance(node, ast.Call)
    match syntax.function(node), node.args, node.keywords:
        case "C", _, _:
            return _categorical(syntax, node)
        case "poly", _, _:
            return Factor(syntax.name, _polynomial(syntax, node))
        case "ns" | "bs" as function, _, _:
            return Factor(syntax.name, _spline(syntax, node, function))
        case "cbind", _, _:
            raise syntax.refusal(node, "cbind(events, others) can only be the target.")
        case "offset", [argument], []:
            expression = syntax.of_columns(argument)
        case _:
            expression = syntax.of_columns(node)
    # Only a bare name may hold text, so I(x) has to remain arithmetic.
    if expression.is_column:
        expression = Expression("*", (expression, number(1)))
    return Factor(syntax.name, expression, boolean=expression.is_condition)


def events_and_trials(syntax: Syntax) -> tuple[Factor, Factor]:
    """Read cbind(events, others). In cbind(events, n - events) the trials are the column n."""
    node = syntax.root
    assert isinstance(node, ast.Call)
    if len(node.args) != 2 or node.keywords:
        raise syntax.refusal(node, "Write cbind(events, others), with the two counts of a row.")
    events, others = map(syntax.of_columns, node.args)
    target = Factor(events.column or syntax.spell(node.args[0]), events)
    match others:
        case Expression("-", (total, taken)) if total.is_column and taken == events:
            return target, plain(total.column)
    return target, Factor(syntax.name, Expression("+", (events, others)))


def _categorical(syntax: Syntax, node: ast.Call) -> Factor:
    """Read C(x) with a reference, its levels, or both. R's and patsy's spellings work too."""
    name = syntax.column_name(node.args[0]) if node.args else None
    if name is None:
        raise syntax.refusal(node, _CATEGORIES)
    given: dict[str, tuple[Label, ...]] = {}
    options = [*(("", option) for option in node.args[1:]), *syntax.keywords(node)]
    while options:
        keyword, option = options.pop()
        if syntax.function(option) == "Treatment" and keyword in ("", "contrasts"):
            assert isinstance(option, ast.Call)
            options += [*(("ref", level) for level in option.args), *syntax.keywords(option)]
            continue
        is_single, values = syntax.literal(option) is not None, syntax.literals(option)
        role = "ref" if is_single else "levels"
        keywords = _REFERENCE_KEYWORDS if is_single else ("levels",)
        if values is None or role in given or keyword not in ("", *keywords):
            raise syntax.refusal(node, _CATEGORIES)
        given[role] = values
    levels = given.get("levels", ())
    if len(set(levels)) < len(levels):
        raise syntax.refusal(node, _CATEGORIES)
    return Factor(
        syntax.name, column(name), True, given["ref"][0] if "ref" in given else None, levels
    )


def _options(
    syntax: Syntax, node: ast.Call, positional: tuple[str, ...], others: tuple[str, ...], usage: str
) -> dict[str, tuple[float, ...]]:
    """Return the numbers that each option was given. The first argument is not an option."""
    given = [*zip(positional, node.args[1:], strict=False), *syntax.keywords(node)]
    options = {}
    for keyword, option in given:
        values = syntax.literals(option) or ()
        numbers = tuple(value for value in values if not isinstance(value, str))
        if keyword in (*positional, *others) and numbers and numbers == values:
            options[keyword] = numbers
    if not node.args or len(options) != len(node.args) - 1 + len(node.keywords):
        raise syntax.refusal(node, usage)
    return options


def _whole(values: tuple[float, ...], least: int, most: int) -> int | None:
    """Return the one whole number that was given, if it is in range."""
    match values:
        case [int(value)] if not isinstance(value, bool) and least <= value <= most:
            return value
    return None


def _polynomial(syntax: Syntax, node: ast.Call) -> Expression:
    usage = f"Write poly(x, degree), with a degree from 1 to {MAX_DEGREE}."
    options = _options(syntax, node, ("degree", "raw"), (), usage)
    degree, raw = _whole(options.get("degree", (1,)), 1, MAX_DEGREE), options.get("raw", (False,))
    if degree is None or len(raw) > 1 or not isinstance(raw[0], bool):
        raise syntax.refusal(node, usage)
    argument = syntax.of_columns(node.args[0])
    return Expression("powers" if raw[0] else "poly", (argument,), degree=degree)


def _spline(syntax: Syntax, node: ast.Call, function: str) -> Expression:
    """Read a spline. The knots that have to come from the rows are NaN."""
    usage = (
        f"Write {function}(x, df) or {function}(x, knots=[2, 5]), with at most {MAX_KNOTS} knots. "
        "Boundary.knots=[0, 9] sets the ends. "
    )
    usage += "df is 1 or more." if function == "ns" else "df is at least the degree=, which is 3."
    positional = ("df", "knots") if function == "ns" else ("df", "knots", "degree")
    options = _options(syntax, node, positional, ("Boundary.knots",), usage)
    degree = _whole(options.get("degree", (3,)), 1, MAX_DEGREE)
    least = 1 if function == "ns" else degree or 1
    df = _whole(options.get("df", (least,)), least, least + MAX_KNOTS)
    knots, ends = options.get("knots", ()), options.get("Boundary.knots", (math.nan, math.nan))
    if (
        not (degree and df)
        or (knots and "df" in options)
        or len(knots) > MAX_KNOTS
        or len(ends) != 2
    ):
        raise syntax.refusal(node, usage)
    low, high = sorted(ends)
    interior = sorted(knots) or [math.nan] * (df - least)
    constants = tuple(map(float, (low, *interior, high)))
    return Expression(function, (syntax.of_columns(node.args[0]),), "", constants, degree)
