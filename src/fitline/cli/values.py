"""From the text of an option to its value."""

import argparse
import csv
from contextlib import suppress


def line(text: str) -> int:
    if text.lower() in ("false", "none"):
        return False
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not the number of a line")
    return int(text)


def spellings(text: str) -> list[str | dict[str, str]]:
    pairs = [word.rpartition("=") for word in words(text)]
    return [
        {column: cell} if column and cell else column + sign + cell for column, sign, cell in pairs
    ]


def words(text: str) -> list[str]:
    """Split at commas. A word that holds one goes in double quotes, as in CSV."""
    return [word.strip() for word in next(csv.reader([text], skipinitialspace=True), []) if word]


def numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 0.1,1,10") from None


def rows(text: str) -> list[float] | list[list[float]]:
    return [numbers(row) for row in text.split(";")] if ";" in text else numbers(text)


def grid(text: str) -> int | list[float]:
    return int(text) if text.isdecimal() else numbers(text)


def named_numbers(text: str) -> dict[str, float]:
    pairs = [word.rpartition("=") for word in words(text)]
    with suppress(ValueError):
        if pairs and all(name for name, _, _ in pairs):
            return {name.strip(): float(number) for name, _, number in pairs}
    raise argparse.ArgumentTypeError(f"{text!r} is not a list such as yes=3,no=1")


def column_values(text: str) -> tuple[str, list[str | float]]:
    """Read COLUMN=A,B. A value is a number if it spells one."""
    name, _, listed = text.partition("=")
    if not (name and words(listed)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a column with values, such as age=30,40")
    return name, list(map(_number_or_word, words(listed)))


def _number_or_word(word: str) -> str | float:
    with suppress(ValueError):
        return int(word) if word.isdecimal() else float(word)
    return word


def new_name(text: str) -> tuple[str, str]:
    """Read COLUMN=NAME."""
    column, equals, name = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form COLUMN=NAME")
    return column, name
