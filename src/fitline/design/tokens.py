"""The words and signs of a formula or a condition, and how to write a name so that it reads back."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from fitline.design.limits import MAX_FORMULA_LENGTH
from fitline.errors import InputError

# Within quotes or backticks, the mark itself is written twice.
_TEXT = r"""(?:'[^']*')+|(?:"[^"]*")+"""
_TOKEN = re.compile(
    rf"""
      (?P<name>(?:`[^`]*`)+)
    | Q\(\s*(?P<Q>{_TEXT})\s*\)
    | (?P<text>{_TEXT})
    | (?P<number>(?>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(?![\w.]))
    | (?P<word>[\w.]+)
    | (?P<sign>\*\*|//|[<>=!]=|&&|\|\||%in%|\S)
    """,
    re.VERBOSE,
)
_PI = {"pi", "np.pi", "numpy.pi"}
BOOLEANS = {"True": True, "TRUE": True, "False": False, "FALSE": False}


class Token(NamedTuple):
    """A "name" was in backticks or in Q(). It and a "text" come without their quotes."""

    kind: str  # "name", "text", "number", "word", "pi", "sign" or "end"
    text: str
    start: int

    @property
    def sign(self) -> str:
        return self.text if self.kind == "sign" else ""


def tokenize(source: str, what: str, find: Callable[[str], str]) -> list[Token]:
    """Return the tokens, and an "end" after them. `what` names the source in messages.

    `find` looks a column up: a word for pi is the constant unless the table has such a column.
    """
    if len(source) > MAX_FORMULA_LENGTH:
        raise InputError(
            f"{what} has {len(source):,} characters, and the limit is {MAX_FORMULA_LENGTH:,}. "
            "Let `.` or a target stand for many columns, and compute long expressions beforehand."
        )
    tokens = []
    for found in _TOKEN.finditer(source):
        kind = str(found.lastgroup)
        text = found[kind]
        if kind in ("name", "Q", "text"):
            text = text[1:-1].replace(2 * text[0], text[0])
        tokens.append(Token("name" if kind == "Q" else kind, text, found.start()))
    for text in _PI.intersection(token.text for token in tokens):
        try:
            find(text)
        except InputError:
            tokens = [t._replace(kind="pi") if t[:2] == ("word", text) else t for t in tokens]
    return [*tokens, Token("end", "", len(source))]


def written_name(name: str) -> str:
    """Return a column's name as a formula has to write it."""
    found = _TOKEN.fullmatch(name) if name.replace(".", "_").isidentifier() else None
    is_reserved = name in BOOLEANS or name.lower() in (".", "not")
    if found and found.lastgroup == "word" and not is_reserved:
        return name
    return "`" + name.replace("`", "``") + "`"


def written_value(value: object) -> str:
    """Return a text, a number or a boolean as a formula has to write it."""
    if not isinstance(value, str):
        return repr(value)
    mark = '"' if "'" in value and '"' not in value else "'"
    return mark + value.replace(mark, 2 * mark) + mark


@contextmanager
def suggesting_backticks(source: object, columns: Sequence[str]) -> Iterator[None]:
    """Add to an error the way to write a column that the source holds without its backticks."""
    try:
        yield
    except InputError as error:
        if not isinstance(source, str) or len(source) > MAX_FORMULA_LENGTH:
            raise
        bare = re.sub(r"`[^`]*`", "\0", source).casefold()
        found = [
            name
            for name in columns
            if name not in ("0", "1", ".")
            and written_name(name) != name
            and name.casefold() in bare
        ]
        if not found:
            raise
        raise InputError(
            f"{error} A column's name needs backticks here: {written_name(max(found, key=len))}."
        ) from None
