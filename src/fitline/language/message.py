"""An English string that remembers the template and the values that it was made from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce
from typing import Any, NamedTuple

_PLACEHOLDER = re.compile(r"\{(\w+)(?:!([rc]))?(?::([^{}]*))?\}")


class Placeholder(NamedTuple):
    name: str
    conversion: str | None  # "r" for repr, or "c" for a capital first letter
    format: str | None


@lru_cache(maxsize=2048)
def parsed(template: str) -> tuple[str | Placeholder, ...]:
    """Return a template's words and placeholders, in order."""
    parts: list[str | Placeholder] = []
    end = 0
    for found in _PLACEHOLDER.finditer(template):
        parts += [template[end : found.start()], Placeholder(*found.groups())]
        end = found.end()
    return (*parts, template[end:])


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


class Message(str):
    """To a program this is its English text. `translated` gives it in the language in use.

    The template is a literal in the syntax of `str.format`, and is the key to its translation.
    A value that is itself a Message is translated too; any other is formatted once, here.

    >>> message = Message("Held out {n:,} rows for testing.", n=1200)
    >>> message, message.fields
    ('Held out 1,200 rows for testing.', {'n': '1,200'})
    """

    template: str
    fields: Mapping[str, str]

    def __new__(cls, template: str, /, **values: Any) -> Message:
        for part in parsed(template):
            if isinstance(part, Placeholder):
                value = repr(values[part.name]) if part.conversion == "r" else values[part.name]
                is_text = isinstance(value, str) and not part.format
                values[part.name] = value if is_text else format(value, part.format or "")
        return cls.of_fields(template, values)

    @classmethod
    def of_fields(cls, template: str, fields: Mapping[str, str]) -> Message:
        """Fill in values that are text already. Nothing is run, so a file may supply both."""
        texts = [
            part
            if isinstance(part, str)
            else (capitalized(fields[part.name]) if part.conversion == "c" else fields[part.name])
            for part in parsed(template)
        ]
        message = str.__new__(cls, "".join(texts))
        message.template, message.fields = template, fields
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return Message.of_fields, (self.template, self.fields)


def verbatim(text: str) -> Message:
    """Return a text as a Message. If it is not one yet, it is the same in every language."""
    return text if isinstance(text, Message) else Message("{text}", text=text)


def sentences(*texts: str) -> Message:
    """Join those that are not empty. English puts a space between sentences, and Chinese none."""
    filled = [text for text in texts if text] or [""]
    return verbatim(reduce(lambda a, b: Message("{first} {next}", first=a, next=b), filled))


def commas(texts: Iterable[str]) -> str:
    """Join a few items with the language's comma for lists."""
    items = list(texts) or [""]
    return reduce(lambda a, b: Message("{first}, {next}", first=a, next=b), items)


def as_json(text: str) -> Any:
    """Return what a model file holds of a text."""
    if not isinstance(text, Message):
        return text
    if text.template == "{text}":
        return as_json(text.fields["text"])
    return {"template": text.template, "fields": {k: as_json(v) for k, v in text.fields.items()}}


def from_json(content: Any) -> str:
    """Undo `as_json`. What it could not have written raises KeyError or ValueError."""
    match content:
        case str():
            return content
        case {"template": str(template), "fields": dict(fields)}:
            names = [part.name for part in parsed(template) if isinstance(part, Placeholder)]
            if len(set(names)) == len(names):  # nested repeats would grow without bound
                return Message.of_fields(template, {k: from_json(v) for k, v in fields.items()})
    raise ValueError("This is not a message.")
