"""The numbers along an axis, written as the report's sentences write them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import matplotlib.dates
import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator

from fitline.findings.notation import MINUTE, Notation, date_text, decimals_for

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAYS_OF_DATES = (-719_000, 2_932_000)  # the years 1 to 9999, which Python's dates cover
_MINUTE_STEPS = (1 / 60, 5 / 60, 15 / 60, 1, 5, 15, 30, 60, 120, 180, 360, 720)


class _PlainNumbers(Formatter):
    """Whole numbers with their commas, and never an offset or a multiplier beside the axis."""

    def __init__(self, as_percent: bool) -> None:
        self.as_percent = as_percent

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        shown = np.array(values, float) * (100 if self.as_percent else 1)
        step = np.diff(np.unique(shown)).min(initial=np.abs(shown).max(initial=0))
        shown = [round(value, decimals_for(step, 3)) for value in shown.tolist()]
        has_commas = 1e4 <= max(map(abs, shown), default=0) < 1e10
        texts = [f"{value:z,.10g}" if has_commas else f"{value:z.10g}" for value in shown]
        return [
            text.replace("-", "−", text.startswith("-")) + "%" * self.as_percent for text in texts
        ]


def write_plainly(*axes: Axis, as_percent: bool = False) -> None:
    for axis in axes:
        axis.set_major_formatter(_PlainNumbers(as_percent))
        if axis.get_scale() == "log":
            low, high = axis.get_view_interval()
            steps = (1,) if high > 1000 * low else (1, 3) if high > 50 * low else (1, 2, 5)
            axis.set_major_locator(LogLocator(subs=steps, numticks=8))
            axis.set_minor_locator(NullLocator())


def write_as(axis: Axis, notation: Notation, most: int = 6) -> None:
    """Call this once the axis has its range."""
    low, high = sorted(axis.get_view_interval())
    if notation.is_date and _DAYS_OF_DATES[0] < low < high < _DAYS_OF_DATES[1]:
        days = _round_dates(low, high, most)
        axis.set_ticks(days, _date_labels(days))
    elif notation.is_time:
        step = next((s for s in _MINUTE_STEPS if (high - low) / (s * MINUTE) <= most), None)
        step = MINUTE * step if step else np.ceil((high - low) / most)
        times = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
        axis.set_ticks(times, list(map(notation.value, times)))
    else:
        if axis.get_scale() == "linear":
            most -= max(abs(low), abs(high)) >= 1e6
            axis.set_major_locator(MaxNLocator(most + 1, steps=[1, 2, 5, 10], min_n_ticks=3))
        write_plainly(axis, as_percent=notation.unit == "%")


def _round_dates(low: float, high: float, most: int) -> list[float]:
    dates: Any = matplotlib.dates  # which has no types
    locator = dates.AutoDateLocator(tz=UTC, minticks=2, maxticks=most + 1)
    found = locator.tick_values(_EPOCH + timedelta(low), _EPOCH + timedelta(high))
    days = [(moment - _EPOCH) / timedelta(1) for moment in dates.num2date(found, UTC)]
    days = [day for day in days if low <= day <= high]
    return days[:: -(-len(days) // most)] if days else [low, high]


def _date_labels(days: list[float]) -> list[str]:
    """Write 2024-03-01 as 2024-03 if all are first days, and as 2024 if all are in January too."""
    labels = list(map(date_text, days))
    for _ in "day", "month":
        if all(label.endswith("-01") for label in labels):
            labels = [label[:-3] for label in labels]
    if all(len(label) == 10 for label in labels) and len(labels) > 4:
        return (
            [labels[0], *(label[5:] for label in labels[1:])]
            if days[-1] - days[0] < 200
            else labels
        )
    return [label.replace(" ", "\n") for label in labels]
