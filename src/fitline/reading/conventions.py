"""What reading decided about the training table. A model keeps it, and reads new rows by it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fitline.reading.options import Spellings


class ColumnConventions(NamedTuple):
    """The conventions of one column."""

    is_date: bool
    is_time: bool | None
    unit: str
    answer: str | bool | None
    merged: dict[str, str]


@dataclass(frozen=True)
class Conventions:
    """Columns are named as the model names them."""

    dates: tuple[str, ...] = ()  # the columns that held dates
    units: tuple[tuple[str, str], ...] = ()  # the columns that were written with a unit, and it
    times: tuple[str, ...] | None = None  # those that held times; None if that was not recorded
    # By column, the value of `decimal`, `dayfirst` or `clock`. "h:mm:ss" leaves the last open.
    answers: tuple[tuple[str, str | bool], ...] = ()
    earliest_year: int | None = None
    na: Spellings = ()
    not_na: Spellings = ()
    merged: tuple[tuple[str, str, str], ...] = ()  # a column, a label, and the level that it joined
    header: int | bool | None = None  # as it was given

    def of(self, name: str) -> ColumnConventions:
        dates, times, units, answers = self._by_column
        is_time = None if self.times is None else name in times
        merged = {label: level for column, label, level in self.merged if column == name}
        return ColumnConventions(
            name in dates, is_time, units.get(name, ""), answers.get(name), merged
        )

    @cached_property
    def _by_column(self) -> tuple[set[str], set[str], dict[str, str], dict[str, str | bool]]:
        return set(self.dates), set(self.times or ()), dict(self.units), dict(self.answers)
