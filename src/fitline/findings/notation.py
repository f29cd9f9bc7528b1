"""Numbers as a reader would write them: dates as dates, with their units, and no idle digits."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.language import Message
from fitline.reading.cells.amounts import is_currency
from fitline.reading.columns import Label
from fitline.reading.conventions import Conventions

MINUTE = 1 / (24 * 60)  # in days


class UsersWord(str):
    """The name of a column or a level, which a page sets apart from the words around it."""


def decimals_for(size: float, digits: int) -> int:
    """Return the decimals that show so many significant digits. Tens have -1, and so on."""
    return digits - 1 - math.floor(math.log10(size)) if 0 < size < math.inf else 0


def rounded_text(value: float, decimals: int | None = None) -> str:
    """Write a number with these decimals, or else with those that it has."""
    if decimals is None:
        if abs(value) < 1e4 and float(f"{value:.9g}") != float(f"{value:.13g}"):
            value = float(f"{value:.4g}")  # its digits never end, as those of a logarithm
        return f"{value:z,.10g}"
    if decimals > 8 or abs(value) >= 1e15:
        return f"{value:z.{min(12, max(1, decimals - decimals_for(abs(value), 1)))}e}"
    return f"{round(value, decimals):z,.{max(0, decimals)}f}"


def date_text(days: float) -> str:
    seconds = round(days * 86_400)
    unit = "s" if seconds % 60 else "m" if seconds % 86_400 else "D"
    return str(np.datetime64(seconds, "s").astype(f"datetime64[{unit}]")).replace("T", " ")


def time_text(days: float) -> str:
    minutes, seconds = divmod(round(abs(days) * 86_400), 60)
    text = f"{'-' if days < 0 else ''}{minutes // 60}:{minutes % 60:02}"
    return f"{text}:{seconds:02}" if seconds else text


@dataclass(frozen=True)
class Notation:
    """How the values of a column, or of a prediction, are written."""

    unit: str = ""  # "%" is for fractions, which are written as percentages
    is_date: bool = False
    is_time: bool = False
    is_year: bool = False  # which has no comma

    @classmethod
    def of_column(cls, conventions: Conventions, name: str) -> "Notation":
        own = conventions.of(name)
        return cls(own.unit, own.is_date, bool(own.is_time))

    @property
    def multiple(self) -> int:
        """What a difference is multiplied by to be written: in points, or in minutes."""
        return 100 if self.unit == "%" else 24 * 60 if self.is_time else 1

    def value(self, value: float, decimals: int | None = None) -> str:
        if self.is_date and abs(value) < 3e6:
            return date_text(value if decimals is None or decimals > 0 else round(value))
        if self.is_time and abs(value) < 3e6:
            return time_text(value)
        text = rounded_text(value * self.multiple, decimals)
        return self._with_unit(text.replace(",", "") if self.is_year else text)

    def level(self, level: Label) -> str:
        if isinstance(level, str):  # a category of dates has them as text
            return level.removesuffix(" 00:00:00")
        return str(level) if isinstance(level, bool) or self == Notation() else self.value(level)

    def difference(self, size: float, decimals: int | None = None) -> str:
        text = rounded_text(size * self.multiple, decimals)
        if self.is_date:
            return Message("1 day") if text == "1" else Message("{n} days", n=text)
        if self.is_time:
            return Message("1 minute") if text == "1" else Message("{n} minutes", n=text)
        if self.unit == "%":
            return Message("1 point") if text == "1" else Message("{n} points", n=text)
        return self._with_unit(text)

    def _with_unit(self, text: str) -> str:
        if self.unit in ("", "%"):
            return text + self.unit
        if is_currency(self.unit) and not self.unit.isalpha():
            return f"{'-' * text.startswith('-')}{self.unit}{text.removeprefix('-')}"
        return f"{text} {self.unit}"
