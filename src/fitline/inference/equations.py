"""Read a linear equation in named coefficients, such as "2 * age = `age:city[T.Oslo]`"."""

import re
from collections.abc import Collection, Iterator

from fitline.errors import InputError
from fitline.text import listing

MAX_LENGTH, MAX_NESTING = 10_000, 50
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?![\w.])")
_WORD = re.compile(r"[^\s+\-*/()=]+")

# A sum of multiples of coefficients, by name. The constant has the key None.
Linear = dict[str | None, float]


def parse_equation(text: str, names: Collection[str]) -> Linear:
    """Return the left side less the right. Without an equals sign, the right side is 0."""
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"A hypothesis has {len(text):,} characters, and the limit is {MAX_LENGTH:,}."
        )
    reader = _Reader(text, [*_tokens(text, names), "end"])
    result = reader.sum(0)
    if reader.takes("="):
        result = _added(result, reader.sum(0), -1.0)
    if not reader.takes("end"):
        raise reader.refusal("it cannot be read")
    if not all(abs(value) < 1e300 for value in result.values()):
        raise reader.refusal("a number is too large")
    if not any(value for name, value in result.items() if name is not None):
        raise reader.refusal("it says nothing of any coefficient")
    return result


def _tokens(text: str, names: Collection[str]) -> Iterator[str | Linear]:
    """A name needs no backticks where it is the longest that fits."""
    at, longest_first = (
        0,
        sorted((name for name in names if name and name in text), key=len, reverse=True),
    )
    while at < len(text):
        number, word = _NUMBER.match(text, at), _WORD.match(text, at)
        bare = next(
            (
                n
                for n in longest_first
                if text.startswith(n, at) and not _WORD.match(text, at + len(n))
            ),
            None,
        )
        if bare is not None and not (number and number[0] == bare):
            yield {bare: 1.0}
            at += len(bare)
        elif text[at] == "`" and (end := text.find("`", at + 1)) > 0:
            yield {_known(text[at + 1 : end], names): 1.0}
            at = end + 1
        elif number:
            yield {None: float(number[0])}
            at = number.end()
        elif word:
            raise _unknown(word[0], names)
        else:
            if not text[at].isspace() and text[at - 1 : at + 1] != "==":
                yield text[at]
            at += 1


def _known(name: str, names: Collection[str]) -> str:
    if name not in names:
        raise _unknown(name, names)
    return name


def _unknown(name: str, names: Collection[str]) -> InputError:
    return InputError(
        f"The model has no term {name[:200]!r}. Its coefficients are {listing(list(names), 12)}. "
        "Put a name with spaces or signs in `backticks`."
    )


def _added(left: Linear, right: Linear, sign: float) -> Linear:
    return left | {name: left.get(name, 0.0) + sign * value for name, value in right.items()}


class _Reader:
    def __init__(self, text: str, tokens: list[str | Linear]) -> None:
        self.text, self.tokens = text, tokens[::-1]

    def takes(self, sign: str) -> bool:
        return self.tokens[-1] == sign and bool(self.tokens.pop())

    def refusal(self, cause: str) -> InputError:
        return InputError(
            f"The hypothesis {self.text[:200]!r} is refused: {cause}. Write a term's name, or a "
            "linear equation such as 'a - 2 * b = 0'."
        )

    def sum(self, depth: int) -> Linear:
        result = self.product(depth)
        while self.tokens[-1] in ("+", "-"):
            sign = 1.0 if self.tokens.pop() == "+" else -1.0
            result = _added(result, self.product(depth), sign)
        return result

    def product(self, depth: int) -> Linear:
        result = self.factor(depth)
        while self.tokens[-1] in ("*", "/"):
            divides, other = self.tokens.pop() == "/", self.factor(depth)
            if not divides and result.keys() == {None}:
                result, other = other, result
            if other.keys() != {None}:
                raise self.refusal("it is not linear in the coefficients")
            if divides and other[None] == 0:
                raise self.refusal("it divides by zero")
            result = _added({}, result, 1 / other[None] if divides else other[None])
        return result

    def factor(self, depth: int) -> Linear:
        if depth > MAX_NESTING:
            raise self.refusal(f"it is nested more than {MAX_NESTING} deep")
        token = self.tokens.pop()
        if isinstance(token, dict):
            return token
        if token in ("+", "-"):
            return _added({}, self.factor(depth + 1), 1.0 if token == "+" else -1.0)
        if token == "(":
            result = self.sum(depth + 1)
            if self.takes(")"):
                return result
        raise self.refusal("it cannot be read")
