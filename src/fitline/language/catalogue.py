"""Looks messages up in a language's catalogue: a TOML file beside this one, keyed by the English."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from fitline.errors import InputError
from fitline.language.message import Message, capitalized, parsed

LANGUAGES = ("en", "zh")
_IN_USE = ContextVar("language", default="en")


@cache
def catalogue(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    import tomllib
    from importlib.resources import files

    return tomllib.loads((files("fitline.language") / f"{language}.toml").read_text("utf-8"))


def checked_language(language: str) -> str:
    if not (isinstance(language, str) and language in LANGUAGES):
        raise InputError(f"language must be 'en' or 'zh', not {language!r:.60}.")
    return language


def language_in_use() -> str:
    return _IN_USE.get()


@contextmanager
def in_language(language: str) -> Iterator[None]:
    """Show fitline's own words in "en" or "zh" within the block, in this thread."""
    before = _IN_USE.set(checked_language(language))
    try:
        yield
    finally:
        _IN_USE.reset(before)


def pieces(text: str) -> Iterator[str]:
    """Yield a text in the language in use: the template's words, and between them its values."""
    if not isinstance(text, Message):
        yield text
        return
    for part in parsed(catalogue(_IN_USE.get()).get(text.template, text.template)):
        if isinstance(part, str):
            yield part
            continue
        first, *others = [piece for piece in pieces(text.fields[part.name]) if piece] or [""]
        # A subclass of str marks a user's own word, whose case is not ours to change.
        yield capitalized(first) if part.conversion == "c" and type(first) is str else first
        yield from others


def translated(text: object) -> str:
    """Return a Message in the language in use, and anything else as it is written.

    >>> with in_language("zh"):
    ...     translated(Message("Held out {n:,} rows for testing.", n=1200))
    '留出 1,200 行用于测试。'
    """
    if isinstance(text, Message) and _IN_USE.get() != "en":
        return "".join(pieces(text))
    return str(text)
