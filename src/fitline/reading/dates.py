"""Dates and times, as days since 1970-01-01."""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa

from fitline.linalg.arrays import Array
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.parts import BadCellError, Note, quoted

DATES_NOTE = "holds dates, which were read as days since 1970-01-01."
TIMES_NOTE = "holds times, which were read as fractions of a day: 06:00 is 0.25."

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = (
    r"(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?P<hour>\d{1,3}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?"
)
_DAYS = (
    r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
    r"(?P<year>(?:1[89]|2[01])\d\d)(?:[-/](?=0[1-9]|1[0-2])|年)(?P<month>\d\d?)月?",
    rf"(?P<first>\d\d?)(?P<gap>[-/])(?P<next>\d\d?)(?P=gap){_YEAR}",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",  # padded, unlike a version number
    rf"{_DAY}\.?[- /]?{_NAME}[- /,]*{_YEAR}",
    rf"{_NAME} {_DAY},? {_YEAR}",
    rf"{_NAME} (?P<year>\d{{4}})",
    rf"{_NAME}-{_YEAR}",  # Jan-24 is how a spreadsheet shows a month
    rf"(?P<year>\d{{4}})[- ]{_NAME}",
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[- ](?P<year>\d{4})",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = re.compile(_TIME, re.IGNORECASE)
_FORMS = [re.compile(rf"{_WEEKDAY}{day}(?:,?[ t]{_TIME})?", re.IGNORECASE) for day in _DAYS]
_TICKS_A_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_UNSURE_YEARS = range(30, 69)  # spreadsheets put these in the 1900s, and POSIX in the 2000s
_EPOCH = date(1970, 1, 1).toordinal()


def parse_date(text: str) -> dict[str, str] | None:
    """Return the fields of something shaped like a date or a time of day."""
    for form in (*_FORMS, _CLOCK):
        if found := form.fullmatch(text):
            return {field: value for field, value in found.groupdict().items() if value}
    return None


def days(cells: Cells) -> Array:
    """Return Arrow's dates, timestamps, times or durations in days."""
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    ticks = cells.view(pa.int32() if cells.type.bit_width == 32 else pa.int64())
    return arrow.to_numpy(ticks) / _TICKS_A_DAY[cells.type.unit]


class DateSpelling:
    """How one column of one file writes its dates: with the day or the month first."""

    def __init__(self, clock: bool, note: Note) -> None:
        self._clock = clock  # times of day, without dates
        self._day_first: bool | None = None
        self._note, self._had_short_year = note, False

    def read(self, words: Cells) -> Array:
        """Return the value of each distinct cell, or raise BadCellError."""
        if not self._clock:
            for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
                with suppress(pa.ArrowInvalid):
                    return days(words.cast(iso))
        parsed = {word: parse_date(word) for word in words.to_pylist()}
        for fields in parsed.values():
            if self._day_first is None and fields and "first" in fields:
                first, following = int(fields["first"]), int(fields["next"])
                self._day_first = first > 12 if max(first, following) > 12 else None
        return np.array([self._value(*pair) for pair in parsed.items()], float)

    def _value(self, word: str, fields: dict[str, str] | None) -> float:
        if fields is None or self._clock == ("year" in fields):
            noun = "time" if self._clock else "date"
            raise BadCellError(word, f"is not a {noun}, as the cells around it are. Correct it")
        return (0 if self._clock else self._day(word, fields)) + _time_of_day(fields)

    def _day(self, word: str, fields: dict[str, str]) -> int:
        if "first" in fields:
            day, month = int(fields["first"]), int(fields["next"])
            if self._day_first is None and day != month:
                raise BadCellError(
                    word,
                    "is ambiguous: the day or the month may come first. "
                    "Write dates with the year first, as 2024-01-31",
                )
            if not self._day_first:
                day, month = month, day
        else:
            day, month = int(fields.get("day", 1)), _month(fields)
        try:
            found = date(_year(word, fields["year"]), month, day)
        except ValueError:
            raise BadCellError(
                word, "is not a day of the calendar, in this column's order of day and month"
            ) from None
        if len(fields["year"]) == 2 and not self._had_short_year:
            self._had_short_year = True
            self._note(f"has years of two digits: {quoted(word)} was read as {found}.")
        return found.toordinal() - _EPOCH


def _year(word: str, digits: str) -> int:
    year = int(digits)
    if len(digits) > 2:
        return year
    if year in _UNSURE_YEARS:
        raise BadCellError(
            word,
            f"is ambiguous: the year may be 19{year} or 20{year}. "
            "Write dates with the whole year first, as 2024-01-31",
        )
    return year + (2000 if year < _UNSURE_YEARS.start else 1900)


def _month(fields: dict[str, str]) -> int:
    if "name" in fields:
        return _MONTHS.index(fields["name"].casefold()[:3]) + 1
    return 3 * int(fields["quarter"]) - 2 if "quarter" in fields else int(fields["month"])


def _time_of_day(fields: dict[str, str]) -> float:
    hour = int(fields.get("hour", 0))
    if "half" in fields:
        hour = hour % 12 + 12 * (fields["half"].lower() == "pm")
    minutes = 60 * hour + int(fields.get("minute", 0))
    if zone := fields.get("zone"):
        minutes -= 60 * int(zone) + int(zone[0] + fields.get("zone_minute", "0"))
    return (60 * minutes + float(fields.get("second", "0").replace(",", "."))) / 86_400
