"""What has been seen in a column, in a form that adds up across blocks, files and partitions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

MANY = 20  # more distinct values than this are measurements, and not the names of groups


class Sign:
    """What a cell may show. Every cell that is not missing has one of the first five, its form."""

    NUMBER, DATE, TIME, BOOLEAN, WORD = FORMS = "number", "date", "time", "boolean", "word"

    TEXT = "text"  # the cell came as text, whatever its form
    CATEGORY = "category"  # a level of a categorical
    STORED = "stored"  # a true number, in a frame or in a file with types
    NUMBER_AS_TEXT = "number as text"  # in such a frame or file
    DIGITS = "digits"  # nothing else, as in 40117
    CODE = "code"  # KL 2209
    BAND = "band"  # 3+, 18-24
    SEASON = "season"  # 2003-04, which is also a month
    PADDED = "padded"  # 02134
    DASH = "dash"  # read as missing
    NA = "NA"  # likewise, among codes of two capitals

    UNIT = "unit "  # and then the unit, or nothing for a bare number other than zero
    POINT, COMMA = "point", "comma"  # can be read with that decimal mark only
    EITHER_POINT, EITHER_COMMA = "1.234", "1,234"
    ROUND_EITHER = "1.230"
    WHOLE, HUNDREDS = "whole", "hundreds"  # without a point or a comma; from 1, and from 100

    DAY_FIRST, MONTH_FIRST = "day first", "month first"
    EITHER_ORDER, DOTTED_DATE = "01/02/2024", "01.02.2024"
    SHORT_YEAR, UNUSUAL_YEAR = "short year", "unusual year"

    HOURS_FIRST, MINUTES_FIRST = "6:00 pm", "58:00.5"
    EITHER_CLOCK, PAST_A_DAY, LONG_TIME = "6:00", "58:00", "1:02:00"


class Example(NamedTuple):
    """The first cell that showed a sign."""

    text: str
    place: str
    advice: str = ""  # for a stray word in a row that may be no data at all


ExampleOf: TypeAlias = Callable[[str, int], Example]  # given a cell's text and its row


@dataclass
class Evidence:
    rows: dict[str, int] = field(default_factory=dict)  # that show each sign
    examples: dict[int, dict[str, Example]] = field(default_factory=dict)  # by part, then by sign
    distinct: dict[str, set[object]] = field(default_factory=dict)  # by form; some of them

    def example(self, sign: str) -> Example:
        return next(seen[sign] for seen in self.examples.values() if sign in seen)

    def count_distinct(self, form: str, values: Iterable[object]) -> None:
        seen = self.distinct.setdefault(form, set())
        if len(seen) <= MANY:
            seen.update(values)

    def n_distinct(self, form: str) -> int:
        """Count a form's distinct cells, up to just over MANY. True numbers are taken to be many."""
        return min(len(self.distinct[form]), MANY + 1) if form in self.distinct else MANY + 1

    def __add__(self, later: "Evidence") -> "Evidence":
        total = Evidence()
        for evidence in (self, later):
            for sign, count in evidence.rows.items():
                total.rows[sign] = total.rows.get(sign, 0) + count
            for part, seen in evidence.examples.items():
                total.examples[part] = seen | total.examples.get(part, {})
            for form, values in evidence.distinct.items():
                total.count_distinct(form, values)
        return total
