"""From the text of a formula to a design. Nothing in it runs as code."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from fitline.design.calls import events_and_trials, factor_of
from fitline.design.design import Design, Factor, plain
from fitline.design.limits import MAX_ORDER
from fitline.design.syntax import BACKTICKS, CLOSED_SET, Syntax
from fitline.design.terms import multiply_out
from fitline.design.tokens import Token, tokenize
from fitline.errors import InputError

Find = Callable[[str], str]

_SHAPE = "Write the target, then ~, then the terms, as in 'price ~ area + city'."
_SIGNS = ("+", "-", ":", "*", "/", "^", "~", "|", "(", ")")


def parse_formula(
    formula: str, find: Find, columns: Sequence[str], reserved: set[str]
) -> tuple[Design, tuple[str, ...] | None]:
    """Return the design, and the columns that only `.` brought into it; None if there is no `.`.

    `find` gives the table's spelling of a name. `.` stands for the `columns` that are not
    `reserved` and have no other role in the formula.
    """
    if not isinstance(formula, str):
        raise InputError(f"The formula must be text, not {formula!r}. {_SHAPE}")
    match list(_items(tokenize(formula, "The formula", find), find)):
        case [Factor() | Syntax() as left, "~", *rest] if rest and "~" not in rest:
            outcome = _outcome(left)
        case _:
            raise InputError(f"The formula {formula[:200]!r} needs one target and one ~. {_SHAPE}")
    right = [factor_of(item) if isinstance(item, Syntax) else item for item in rest]
    if "|" in right:
        right, absorbed = _split_at_bar(right)
        outcome = replace(outcome, absorbed=absorbed)

    has_dot = "." in right
    spare = {*reserved, *outcome.outcome_columns, *outcome.absorbed_columns} if has_dot else set()
    dot = [name for name in columns if name not in spare] if has_dot else []
    named = [item for item in right if isinstance(item, Factor)]
    factors = _by_name([*named, *map(plain, dot)])
    terms = multiply_out(right, dot, spare)
    offsets = tuple(filter(_is_offset, factors.values()))
    _check_offsets(offsets, terms)
    used = dict.fromkeys(name for term in terms for name in term)
    design = replace(
        outcome,
        factors=tuple(factors[name] for name in used),
        terms=tuple(filter(None, terms)),
        intercept=() in terms,
        offsets=offsets,
    ).without({offset.name for offset in offsets})
    _check_target(design)
    taken = {name for factor in named for name in factor.expression.columns}
    return design, tuple(name for name in dot if name not in taken) if has_dot else None


def _items(tokens: list[Token], find: Find) -> Iterator[Factor | Syntax | str]:
    """Yield the columns, the calls, and the signs between them."""
    position, before = 0, ""
    while (token := tokens[position]).kind != "end":
        start, position = position, position + 1
        kind, text, sign = token.kind, token.text, "^" if token.sign == "**" else token.sign
        is_exponent = kind == "number" and before == "^"
        if sign in _SIGNS:
            yield sign
        elif kind in ("number", "word") and (text in ("0", "1", ".") or is_exponent):
            yield text
        elif kind == "word" and tokens[position].sign == "(":
            position = _end_of_call(tokens, start)
            yield _call(tokens[start:position], find)
        elif kind in ("word", "name", "pi"):
            yield plain(find(text))
        else:
            is_comparison = sign in ("<", "<=", ">", ">=", "==", "!=")
            way_out = "Put a comparison inside I()." if is_comparison else CLOSED_SET
            raise InputError(
                f"The formula cannot hold {text[:200]!r} (character {token.start + 1}). "
                f"{way_out} {BACKTICKS}"
            )
        before = sign


def _end_of_call(tokens: list[Token], start: int) -> int:
    depth = 0
    for position in range(start + 1, len(tokens)):
        depth += (tokens[position].sign == "(") - (tokens[position].sign == ")")
        if depth == 0:
            return position + 1
    raise InputError(
        f"The formula's {tokens[start].text + '('!r} is never closed. Add the missing ')'."
    )


def _call(tokens: list[Token], find: Find) -> Syntax:
    syntax = Syntax(tokens, find, "The formula")
    if syntax.function(syntax.root) is None:  # such as not(x)
        raise syntax.refusal(syntax.root, "Put it inside I().")
    return syntax


def _outcome(left: Factor | Syntax) -> Design:
    """Return the design that has only the formula's left side."""
    if isinstance(left, Syntax) and left.function(left.root) == "cbind":
        events, trials = events_and_trials(left)
        return Design(events, (), (), trials=trials)
    target = factor_of(left) if isinstance(left, Syntax) else left
    if target.expression.is_basis or _is_offset(target):
        raise InputError(f"{target.name!r} cannot be the target. {_SHAPE}")
    return Design(replace(target, boolean=False) if target.boolean else target, (), ())


def _split_at_bar(
    items: list[Factor | str],
) -> tuple[list[Factor | str], tuple[tuple[str, ...], ...]]:
    """Return the items before the bar, and the columns of each effect after it."""
    bar = items.index("|")
    names, signs = items[bar + 1 :: 2], items[bar + 2 :: 2]
    are_columns = all(
        isinstance(f, Factor) and f.expression.is_column and f.reference is None and not f.levels
        for f in names
    )
    # fixest writes a pair as firm^year.
    if not (are_columns and len(names) > len(signs) and set(signs) <= {"+", ":", "^"}):
        raise InputError(
            "After the one '|', list the columns whose effects are absorbed, as in "
            "'wage ~ tenure | worker + firm:year'. Random effects and instruments are not offered."
        )
    effects: dict[frozenset[str], tuple[str, ...]] = {}
    for _, run in groupby(items[bar + 1 :], key=lambda item: item == "+"):
        effect = tuple(dict.fromkeys(f.expression.column for f in run if isinstance(f, Factor)))
        if len(effect) > MAX_ORDER:
            raise InputError(
                f"The absorbed effect {':'.join(effect)[:200]!r} has more than {MAX_ORDER} "
                "columns, which is the limit. Combine some of them beforehand."
            )
        if effect:
            effects.setdefault(frozenset(effect), effect)
    return items[:bar], tuple(effects.values())


def _by_name(factors: Sequence[Factor]) -> dict[str, Factor]:
    named: dict[str, Factor] = {}
    for factor in factors:
        if named.setdefault(factor.name, factor).is_plain != factor.is_plain:
            raise InputError(f"{factor.name!r} is both a column and a call. Rename the column.")
    return named


def _is_offset(factor: Factor) -> bool:
    return factor.name.startswith("offset(") and not factor.expression.is_column


def _check_target(design: Design) -> None:
    target = design.target
    is_a_term = any(factor.expression == target.expression for factor in design.factors)
    if is_a_term or (target.expression.column,) in design.absorbed:
        raise InputError(f"{target.name!r} is both the target and a term. Take it from the terms.")


def _check_offsets(offsets: Sequence[Factor], terms: Sequence[tuple[str, ...]]) -> None:
    for offset in offsets:
        if [term for term in terms if offset.name in term] != [(offset.name,)]:
            raise InputError(
                f"{offset.name!r} must be added with + alone, and not subtracted or put in an "
                "interaction. For a coefficient of -1, write offset(-x)."
            )
