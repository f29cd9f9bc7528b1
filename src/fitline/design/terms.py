"""Multiplies out the right side of a formula, by the rules and in the order of formulaic.

sum      = product, joined by + and -
product  = joined, joined by * and /
joined   = power, joined by :
power    = atom, maybe to ^ a whole number
atom     = a factor, 1, . or a sum in brackets
"""

from collections.abc import Collection, Sequence
from typing import TypeAlias

from fitline.design.design import Factor
from fitline.design.limits import MAX_NESTING, MAX_ORDER, MAX_TERMS
from fitline.errors import InputError

# Each term's factors, as a set and in the order of its name. The intercept has none.
Terms: TypeAlias = dict[frozenset[str], tuple[str, ...]]
_INTERCEPT: Terms = {frozenset(): ()}
# Terms may be made and merged many times over. No formula within the limits needs more than this.
_MOST_STEPS = 50 * MAX_TERMS
_POWER = "Write I(x ** 2) or poly(x, 2) for a power, and (a + b + c)^2 for all pairs of terms."


def multiply_out(
    items: Sequence[Factor | str], dot: Sequence[str], spare: Collection[str]
) -> list[tuple[str, ...]]:
    """Return the terms, by order. `.` stands for the `dot` columns, and omits the `spare` ones."""
    parser = _Parser(items, dot, spare)
    terms = sorted(parser.whole().values(), key=len)
    if terms and len(terms[-1]) > MAX_ORDER:
        raise InputError(
            f"The term {':'.join(terms[-1])[:200]!r} has more than {MAX_ORDER} factors, which is "
            "the limit. Combine some of its columns beforehand."
        )
    return terms


class _Parser:
    def __init__(
        self, items: Sequence[Factor | str], dot: Sequence[str], spare: Collection[str]
    ) -> None:
        self.items = ["", *reversed(items)]  # the next is last, and "" is the end
        self.dot, self.spare = dot, spare
        self.depth = self.steps = 0

    def whole(self) -> Terms:
        terms = self.sum(dict(_INTERCEPT))
        self.expect("")
        return terms

    def take(self, *signs: str) -> str | None:
        """Consume the next item if it is one of these signs."""
        item = self.items[-1]
        if isinstance(item, str) and item in signs:
            self.items.pop()
            return item
        return None

    def expect(self, sign: str) -> None:
        if self.take(sign) is None:
            raise self.unreadable()

    def unreadable(self) -> InputError:
        item = self.items[-1]
        place = repr(item if isinstance(item, str) else item.name) if item else "its end"
        return InputError(
            f"The formula cannot be read at {place}. Check its brackets, put one of + - : * "
            "between two terms, and put a name with spaces in `backticks`."
        )

    def sum(self, terms: Terms) -> Terms:
        while True:
            removes = False
            while sign := self.take("+", "-"):
                removes ^= sign == "-"
            if self.items[-1] == "0" or (removes and self.items[-1] == "1"):
                removes ^= self.items.pop() == "0"
                if self.depth or self.items[-1] in (":", "*", "/", "^"):
                    raise _misplaced_intercept()
                part = _INTERCEPT
            else:
                part = self.product()
            if removes:
                self.remove(terms, part)
            else:
                self.add(terms, part)
            if self.items[-1] not in ("+", "-"):
                return terms

    def product(self) -> Terms:
        terms = self.joined()
        while sign := self.take("*", "/"):
            right = self.joined()
            _check_different(terms, sign, right)
            if sign == "*":
                crossed = self.cross(terms, right)
                self.add(terms, right)
            else:
                self.spend(sum(map(len, terms)), 0)
                outer = tuple(dict.fromkeys(name for term in terms.values() for name in term))
                crossed = self.cross({frozenset(outer): outer}, right)
            self.add(terms, crossed)
        return terms

    def joined(self) -> Terms:
        terms = self.power()
        while self.take(":"):
            right = self.power()
            _check_different(terms, ":", right)
            terms = self.cross(terms, right)
        return terms

    def power(self) -> Terms:
        terms = base = self.atom()
        if self.take("^"):
            order = self.take(*map(str, range(1, MAX_ORDER + 1)))
            if order is None or len(base) < 2:
                raise InputError(
                    f"Outside a call, ^ makes the interactions of several terms, up to an order "
                    f"from 1 to {MAX_ORDER}. {_POWER}"
                )
            for _ in range(1, int(order)):
                terms = self.cross(terms, base)
        return terms

    def atom(self) -> Terms:
        item = self.items[-1]
        if isinstance(item, Factor):
            self.items.pop()
            return {frozenset([item.name]): (item.name,)}
        if self.take("1"):
            return dict(_INTERCEPT)
        if self.take("."):
            self.spend(len(self.dot), len(self.dot))
            return {frozenset([name]): (name,) for name in self.dot}
        if item == "0":
            raise _misplaced_intercept()
        self.expect("(")
        self.depth += 1
        self.spend(0, 0)
        terms = self.sum({})
        self.expect(")")
        if not terms:
            raise InputError("A bracket in the formula leaves no term. Take it out.")
        self.depth -= 1
        return terms

    def add(self, terms: Terms, part: Terms) -> None:
        for key, term in part.items():
            terms.setdefault(key, term)
        self.spend(len(part), len(terms) - (frozenset() in terms))

    def remove(self, terms: Terms, part: Terms) -> None:
        for key, term in part.items():
            is_spare = len(term) == 1 and term[0] in self.spare
            if terms.pop(key, None) is None and term and not is_spare:
                name = ":".join(term)
                raise InputError(
                    f"The formula takes away {name!r}, which is not among the terms before it. "
                    "Leave it out, write I(a - b) for a difference, or offset(-x) to subtract "
                    "an offset."
                )

    def cross(self, left: Terms, right: Terms) -> Terms:
        terms: Terms = {}
        for left_key, left_term in left.items():
            for right_key, right_term in right.items():
                if (key := left_key | right_key) not in terms:
                    terms[key] = tuple(dict.fromkeys(left_term + right_term))
            # A long term is refused in the end, but it must not be dear until then.
            self.spend(len(right) * (1 + len(left_key) // MAX_ORDER), len(terms))
        return terms

    def spend(self, steps: int, n_terms: int) -> None:
        """Refuse a formula as soon as it shows itself to be too large."""
        self.steps += steps
        if n_terms > MAX_TERMS or self.steps > _MOST_STEPS or self.depth > MAX_NESTING:
            raise InputError(
                f"The formula is too large: the limits are {MAX_TERMS:,} terms once * ^ and . are "
                f"multiplied out, and {MAX_NESTING} nested brackets. List the interactions that "
                "you need with ':', or give a target to use every column."
            )


def _check_different(left: Terms, sign: str, right: Terms) -> None:
    if len(left) == 1 and left.keys() == right.keys() and (name := ":".join(*left.values())):
        raise InputError(f"In a formula, {f'{name} {sign} {name}'!r} is only {name!r}. {_POWER}")


def _misplaced_intercept() -> InputError:
    return InputError(
        "0 and - 1 remove the intercept only as terms of their own, outside any bracket. "
        "Write them as in 'y ~ 0 + a * b'."
    )
