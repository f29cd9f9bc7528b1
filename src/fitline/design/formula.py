"""From the text of a formula to a design. formulaic multiplies the terms out, and runs nothing.

It sees every column and call as a placeholder, so no name can trip its tokenizer.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fitline.design.calls import CLOSED_SET, FUNCTIONS, Call
from fitline.design.design import Design, Factor, plain
from fitline.design.limits import MAX_FORMULA_LENGTH, MAX_NESTING, MAX_ORDER, MAX_TERMS
from fitline.errors import InputError
from fitline.text import listing

_TOKEN = re.compile(
    r"""
      `(?P<quoted>[^`]*)`
    | (?P<text>'[^']*'|"[^"]*")
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?![\w.]))
    | (?P<word>[\w.]+)(?:\s*(?P<after>\(|=(?!=)))?
    | (?P<sign>\*\*|//|[<>=!]=|\S)
    """,
    re.VERBOSE,
)
_BOOLEANS = {"True": "True", "TRUE": "True", "False": "False", "FALSE": "False"}
_SHAPE = "Write the target, then ~, then the terms, as in 'price ~ area + city'."
_BACKTICKS = "Put a name in `backticks` if it is a number or holds spaces, brackets or signs."
_POWER = "Write I(x ** 2) or poly(x, 2) for a power, and a * b for an interaction."
_WAYS_OUT = {"^": _POWER, "**": _POWER, "/": "Write I(a / b) for a ratio, and a + a:b for nesting."}


def parse_formula(
    formula: str, find: Callable[[str], str], available: Sequence[str]
) -> tuple[Design, tuple[str, ...]]:
    """Return the design, and the columns that only `.` brought into it.

    `find` gives the table's spelling of a name, and `available` lists what `.` stands for.
    """
    if not isinstance(formula, str):
        raise InputError(f"The formula must be text, not {formula!r}. {_SHAPE}")
    if len(formula) > MAX_FORMULA_LENGTH:
        raise InputError(
            f"The formula has {len(formula):,} characters, and the limit is "
            f"{MAX_FORMULA_LENGTH:,}. Let `.` or a target stand for the columns."
        )
    items = list(_items(formula, find))
    match items:
        case [Factor() as target, "~", *right] if right and "~" not in right:
            pass
        case _:
            raise InputError(f"The formula {formula[:200]!r} needs one target and one ~. {_SHAPE}")
    if target.expression.is_basis or _is_offset(target):
        raise InputError(f"{target.name!r} cannot be the target. {_SHAPE}")
    others = [name for name in available if "." in right and name not in target.expression.columns]
    _check_size(right, len(others))
    _check_intercept(right)
    factors, terms = _multiply_out(right, [plain(name) for name in others], formula)
    named = [item for item in right if isinstance(item, Factor)]
    offsets = tuple(dict.fromkeys(filter(_is_offset, named)))
    _check_terms(target, factors, terms)
    _check_offsets(offsets, terms)
    design = Design(target, factors, tuple(filter(None, terms)), () in terms, offsets)
    taken = {name for factor in named for name in factor.expression.columns}
    wildcards = tuple(name for name in others if name not in taken)
    return design.without({factor.name for factor in offsets}), wildcards


def _is_offset(factor: Factor) -> bool:
    return factor.name.startswith("offset(") and not factor.expression.is_column


def _items(formula: str, find: Callable[[str], str]) -> Iterator[Factor | str]:
    """Yield the factors, and the signs between them."""
    tokens = _TOKEN.finditer(formula)
    for token in tokens:
        if token["after"] == "(":
            yield _read_call(token, tokens, find).factor()
        elif token[0] in ("+", "-", ":", "*", "~", "(", ")", "0", "1", "."):
            yield token[0]
        elif (name := _column_name(token)) is not None:
            yield plain(find(name))
        else:
            way_out = _WAYS_OUT.get(token[0], f"{CLOSED_SET} {_BACKTICKS}")
            raise InputError(
                f"A formula cannot hold {token[0]!r} (character {token.start() + 1}). {way_out}"
            )


def _column_name(token: re.Match[str]) -> str | None:
    """Return a name in backticks, or a word that is neither a function nor a keyword."""
    return token["word"] if token["word"] and not token["after"] else token["quoted"]


def _read_call(
    token: re.Match[str], tokens: Iterator[re.Match[str]], find: Callable[[str], str]
) -> Call:
    """Take the tokens from a function's name up to its closing bracket."""
    call, depth, opening = Call(), 0, token[0]
    while True:
        if token["after"] == "(" and token["word"] not in FUNCTIONS:
            raise InputError(f"A formula cannot call {token['word']!r}. {CLOSED_SET} {_BACKTICKS}")
        if token["text"]:
            call.add_text(token["text"][1:-1])
        elif token[0] in _BOOLEANS:
            call.add(_BOOLEANS[token[0]])
        elif (name := _column_name(token)) is not None:
            call.add_column(find(name))
        elif token[0] == "#":  # Python would take the rest for a comment
            raise InputError(f"A formula cannot hold '#'. {CLOSED_SET}")
        else:
            call.add("**" if token[0] == "^" else token[0])  # R's power is Python's exclusive or
        depth += (token[0] == "(" or token["after"] == "(") - (token[0] == ")")
        if depth == 0:
            return call
        if (following := next(tokens, None)) is None:
            raise InputError(f"The formula's {opening!r} is never closed. Add the missing ')'.")
        token = following


def _multiply_out(
    items: Sequence[Factor | str], others: Sequence[Factor], formula: str
) -> tuple[tuple[Factor, ...], list[tuple[str, ...]]]:
    """Return the factors in use, and the terms by order. The intercept is the empty term."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    held: dict[Factor, str] = {}
    for factor in (*items, *others):
        if isinstance(factor, Factor):
            held.setdefault(factor, f"f{len(held)}")
    text = "y ~ " + " ".join(item if isinstance(item, str) else held[item] for item in items)
    context = {"__formulaic_variables_available__": [held[factor] for factor in others]}
    try:
        parsed: Any = Formula.from_spec(text, context=context)
    except (FormulaicError, ValueError, IndexError):
        raise InputError(
            f"The formula {formula[:200]!r} cannot be read. Check its brackets, put one of + - : * "
            "between two terms, and put a name with spaces in `backticks`."
        ) from None
    factors = {placeholder: factor for factor, placeholder in held.items()}
    terms = [[factors[f.expr] for f in term.factors if f.expr != "1"] for term in parsed.rhs]
    used = tuple(dict.fromkeys(factor for term in terms for factor in term))
    return used, [tuple(factor.name for factor in term) for term in terms]


@dataclass
class _TermCount:
    """At most how many terms a bracket has so far. In `a + b * c:d`, each part has a count."""

    added: int = 0  # a: all before the last + or -
    crossed: int = 0  # b: from there to the last *
    joined: int = 1  # c:d, since then

    @property
    def product(self) -> int:
        return self.crossed + self.joined + self.crossed * self.joined

    @property
    def total(self) -> int:
        return self.added + self.product


def _check_size(items: Sequence[Factor | str], n_others: int) -> None:
    """Refuse a formula that would multiply out to too many terms, before it does."""
    brackets = [_TermCount()]
    for item in items:
        count = brackets[-1]
        if item == "(":
            brackets.append(_TermCount())
        elif item == ")" and len(brackets) > 1:
            brackets.pop()
            brackets[-1].joined *= count.total
        elif item in ("+", "-"):
            brackets[-1] = _TermCount(added=count.total)
        elif item == "*":
            brackets[-1] = _TermCount(count.added, crossed=count.product)
        elif item == ".":
            count.joined *= max(1, n_others)
        if brackets[-1].total > MAX_TERMS or len(brackets) > MAX_NESTING:
            raise InputError(
                f"The formula is too large: the limits are {MAX_TERMS:,} terms once * and . are "
                f"multiplied out, and {MAX_NESTING} nested brackets. List the interactions that "
                "you need with ':', or give a target to use every column."
            )


def _check_intercept(items: Sequence[Factor | str]) -> None:
    """Refuse a 0 or - 1 in a bracket or a product, where formulaic would keep the intercept."""
    depth = 0
    for before, item, after in zip(["+", *items], items, [*items[1:], "+"], strict=False):
        depth += (item == "(") - (item == ")")
        if (item == "0" or (before, item) == ("-", "1")) and (depth or after in (":", "*")):
            raise InputError(
                "0 and - 1 remove the intercept only as terms of their own, outside any bracket. "
                "Write them as in 'y ~ 0 + a * b'."
            )


def _check_terms(
    target: Factor, factors: Sequence[Factor], terms: Sequence[tuple[str, ...]]
) -> None:
    names = [factor.name for factor in factors]
    if len(set(names)) < len(names):
        twice = sorted({name for name in names if names.count(name) > 1})
        raise InputError(f"{listing(twice)} is both a column and a call. Rename the column.")
    if target in factors:
        raise InputError(f"{target.name!r} is both the target and a term. Take it from the terms.")
    for term in terms:
        if len(term) > MAX_ORDER:
            raise InputError(
                f"The term {':'.join(term)!r} has more than {MAX_ORDER} factors, which is the "
                "limit. Combine some of its columns beforehand."
            )


def _check_offsets(offsets: Sequence[Factor], terms: Sequence[tuple[str, ...]]) -> None:
    for offset in offsets:
        if [term for term in terms if offset.name in term] != [(offset.name,)]:
            raise InputError(
                f"{offset.name!r} must be added with + alone, and not subtracted or put in an "
                "interaction. For a coefficient of -1, write offset(-x)."
            )
