"""Dates as days since 1970-01-01, and times as fractions of a day."""

import re
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from fitline.linalg.arrays import Array
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.cells.evidence import Sign

# Both readings of some cells, and each sign with the mask of those that show it, or True for all.
Found: TypeAlias = tuple[Array, dict[str, Array | bool]]

USUAL_YEARS = range(1969, 2030)  # spreadsheets and POSIX agree on the century of these

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = (
    r"(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?P<hour>\d{1,3}):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?:[.,](?P<fraction>\d+))? ?"
    r"(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<side>[-+])(?P<zone>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_DAYS = (
    r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
    r"(?P<year>\d{4})(?:(?P<season>[-/])(?=\d\d)|年)(?P<month>\d\d?)月?",
    rf"(?P<first>\d\d?)(?P<gap>[-/])(?P<next>\d\d?)(?P=gap){_YEAR}",
    r"(?P<first>\d\d?)\. ?(?P<next>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<first>\d\d)\.(?P<next>\d\d)\.(?P<year>\d\d)",  # padded, unlike a version number
    rf"{_DAY}\.?[- /]?{_NAME}[- /,]*{_YEAR}",
    rf"{_NAME} {_DAY},? {_YEAR}",
    rf"{_NAME} (?P<year>\d{{4}})",
    rf"{_NAME}-{_YEAR}",  # Jan-24 is how a spreadsheet shows a month
    rf"(?P<year>\d{{4}})[- ]{_NAME}",
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[- ](?P<year>\d{4})",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TICKS_A_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


@cache
def _forms() -> list[re.Pattern[str]]:
    patterns = [*(rf"{_WEEKDAY}{day}(?:,?[ t]{_TIME})?" for day in _DAYS), _TIME]
    return [re.compile(pattern, re.IGNORECASE | re.ASCII) for pattern in patterns]


def parse_date(text: str) -> re.Match[str] | None:
    """Return the fields of something shaped like a date or a time."""
    if not re.search(r"\d\d", text):
        return None
    return next(filter(None, (form.fullmatch(text) for form in _forms())), None)


def days(cells: Cells) -> Array:
    """Return Arrow's dates, timestamps, times or durations in days."""
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    ticks = cells.view(pa.int32() if cells.type.bit_width == 32 else pa.int64())
    return arrow.to_numpy(ticks) / _TICKS_A_DAY[cells.type.unit]


def read_dates(shape: re.Match[str], characters: Array, earliest_year: int | None) -> Found:
    """Read cells of one shape with the day first and the month first, or as h:mm and m:ss."""
    text = {name: value for name, value in shape.groupdict().items() if value}
    fields = {
        name: (characters[:, slice(*shape.span(name))] - ord("0"))
        @ 10.0 ** np.arange(len(value))[::-1]
        for name, value in text.items()
        if value.isdigit()
    }
    time = _time_of_day(text, fields)
    if "year" not in text:
        return _read_times(text, fields, time)
    year, signs = fields["year"], dict[str, Array | bool]()
    if len(text["year"]) == 2:
        earliest = earliest_year or USUAL_YEARS.start
        year = earliest + (year - earliest) % 100
        signs |= {Sign.SHORT_YEAR: True, Sign.UNUSUAL_YEAR: year >= USUAL_YEARS.stop}
    if "first" in text:
        first, following = fields["first"], fields["next"]
        values = np.array([_day(year, following, first), _day(year, first, following)])
        signs |= {Sign.DAY_FIRST: np.isnan(values[1]), Sign.MONTH_FIRST: np.isnan(values[0])}
        signs[Sign.EITHER_ORDER if "gap" in text else Sign.DOTTED_DATE] = first != following
    else:
        values = np.tile(_day(year, _month(text, fields), fields.get("day", 1)), (2, 1))
    if "season" in text:
        values[:, (year < 1800) | (year >= 2200)] = np.nan
        signs[Sign.SEASON] = fields["month"] == (year + 1) % 100
    return values + time, {Sign.DATE: True} | signs


def _read_times(text: dict[str, str], fields: dict[str, Array], time: Array) -> Found:
    if "second" in text:
        return np.array([time, time]), {Sign.TIME: True, Sign.LONG_TIME: True}
    unread = np.full(len(time), np.nan)
    if "half" in text or "zone" in text:
        return np.array([time, unread]), {Sign.TIME: True, Sign.HOURS_FIRST: True}
    minutes = _time_of_day(text, fields | {"hour": 0, "minute": 0, "second": fields["minute"]})
    minutes = minutes + fields["hour"] / 1440
    if "fraction" in text:
        return np.array([unread, minutes]), {Sign.TIME: True, Sign.MINUTES_FIRST: True}
    doubts = {Sign.EITHER_CLOCK: time > 0, Sign.PAST_A_DAY: time > 1}
    return np.array([time, minutes]), {Sign.TIME: True, **doubts}


def _month(text: dict[str, str], fields: dict[str, Array]) -> Array | int:
    if "name" in text:
        return _MONTHS.index(text["name"].casefold()[:3]) + 1
    return 3 * fields["quarter"] - 2 if "quarter" in text else fields["month"]


def _day(year: Array, month: Array | int, day: Array | int) -> Array:
    """Return days since 1970-01-01, and NaN for a day that is not in the calendar."""
    months = (12 * (year - 1970) + month - 1).astype(np.int64).astype("datetime64[M]")
    start, stop = (m.astype("datetime64[D]").astype(np.int64) for m in (months, months + 1))
    is_real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= stop - start)
    return np.where(is_real, start + day - 1, np.nan)


def _time_of_day(text: dict[str, str], fields: dict[str, Any]) -> Array:
    hour, minute, second = (fields.get(name, 0) for name in ("hour", "minute", "second"))
    is_real = (minute < 60) & (second <= 60)
    if "half" in text:
        hour = hour % 12 + 12 * (text["half"].lower() == "pm")
    zone = 60 * fields.get("zone", 0) + fields.get("zone_minute", 0)
    minutes = 60 * hour + minute + (zone if text.get("side") == "-" else -zone)
    second = second + fields.get("fraction", 0) / 10.0 ** len(text.get("fraction", ""))
    return np.where(is_real, (60 * minutes + second) / 86_400, np.nan)
