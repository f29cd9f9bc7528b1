"""A column's cells as the numbers that an expression works on. A gap is NaN."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np

from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.reading.columns import Batch, Label, Labels, Numbers
from fitline.reading.labels import Lookup, as_labels, is_missing

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def iso_days(label: Label) -> float | None:
    """Return the days since 1970-01-01 of a text such as '2024-01-31', or else None."""
    if isinstance(label, str) and _ISO_DATE.fullmatch(label):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(label)
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(days=1)
    return None


def _number(label: Label) -> float | None:
    with suppress(ValueError):
        return float(label)
    return {"true": 1.0, "false": 0.0}.get(str(label).lower())


def _number_or_days(label: Label) -> float | None:
    value = _number(label)
    return iso_days(label) if value is None else value


def _converted(
    batch: Batch, name: str, convert: Callable[[Label], float | None], complaint: str
) -> Array:
    """Return a column's numbers, or convert each of its levels and refuse one that gives None."""
    column = batch.columns[name]
    if isinstance(column, Numbers):
        return column.values
    values = np.array([*map(convert, column.levels), None], dtype=float)
    unreadable = np.append(np.isnan(values[:-1]), False)
    if unreadable.any() and (wrong := unreadable[column.codes]).any():
        row = int(wrong.argmax())
        label = column.levels[column.codes[row]]
        raise InputError(f"Column {name!r}, {batch.place(row)}: {label!r} {complaint}")
    return values[column.codes]


def as_numbers(batch: Batch, name: str) -> Array:
    complaint = "is not a number. To compare text, use == or in [...] with quoted levels."
    return _converted(batch, name, _number, complaint)


def as_times(batch: Batch, name: str) -> Array:
    """Return numbers that rise with time, from a column of numbers or of dates."""
    complaint = "is neither a number nor a date such as 2024-01-31, so it has no place in time."
    return _converted(batch, name, _number_or_days, complaint)


def as_days(batch: Batch, name: str) -> Array:
    column = batch.columns[name]
    if isinstance(column, Numbers) and not column.dates and not is_missing(column).all():
        row = int(is_missing(column).argmin())
        raise InputError(
            f"Column {name!r}, {batch.place(row)}: {column.values[row]:.15g} is a number, and it "
            "is compared with a date. Compare it with a number, or write its dates as 2024-01-31."
        )
    complaint = "is compared with a date. Write the column's dates as 2024-01-31."
    return _converted(batch, name, iso_days, complaint)


def as_truths(batch: Batch, name: str) -> Array:
    values = as_numbers(batch, name)
    if (wrong := (values != 0) & (values != 1) & ~np.isnan(values)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"Column {name!r}, {batch.place(row)}: {values[row]:g} is neither true nor false. "
            "Make a condition of the column by comparing it with something."
        )
    return values


def in_levels(batch: Batch, name: str, labels: tuple[Label, ...]) -> Array:
    column = batch.columns[name]
    return np.where(is_missing(column), np.nan, Lookup(labels).codes(column) >= 0)


def same(batch: Batch, first: str, second: str) -> Array:
    left, right = batch.columns[first], batch.columns[second]
    if isinstance(left, Labels) or isinstance(right, Labels):
        left = as_labels(left)
        agree = Lookup(left.levels).codes(right) == left.codes
    else:
        agree = left.values == right.values
    return np.where(is_missing(left) | is_missing(right), np.nan, agree)


def refuse_dates(batch: Batch, name: str) -> None:
    """Dates count days, so `day > 2020` and `day > 2020-10-10` would both hold since 1975."""
    column = batch.columns[name]
    if isinstance(column, Numbers) and column.dates:
        raise InputError(
            f"Column {name!r} holds dates, and it is compared with a number. Write the date in "
            "quotes, as in '2024-01-31'."
        )
