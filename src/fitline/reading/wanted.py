"""The columns that are wanted of a table, and what a model remembers of how they were read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from fitline.errors import InputError
from fitline.reading.cells.column import ColumnReader
from fitline.reading.cells.evidence import Sign
from fitline.reading.conventions import Conventions
from fitline.reading.options import Spellings
from fitline.reading.reader import Reader
from fitline.reading.table import Table

_NONE: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Wanted:
    """Columns to read: the table's name for each of ours, and what each must hold."""

    names: Mapping[str, str]
    kinds: Mapping[str, str | None]  # by the table's names
    conventions: Conventions | None  # of the training table; None for that table itself
    every_row: bool = False  # rows of totals too
    na: Spellings = ()  # the model's and the options', by our names
    not_na: Spellings = ()

    @classmethod
    def of(
        cls,
        table: Table,
        kinds: Mapping[str, str | None],
        conventions: Conventions | None = None,
        every_row: bool = False,
    ) -> "Wanted":
        """Find columns that hold "numbers", "labels" or, for None, whichever they turn out to.

        "categories" are labels too, but a cell that spells a number stands for that number.
        """
        saved = conventions or Conventions()
        if saved.header is not None and not table.in_memory:
            table.try_header(saved.header, list(kinds))
        names: dict[str, str] = {}
        for ours in kinds:
            theirs = table.find(ours)
            if names.setdefault(theirs, ours) != ours:
                raise InputError(
                    f"The column {theirs!r} would stand for both {names[theirs]!r} and {ours!r}. "
                    "Give the table a column for each."
                )

        def in_use(spellings: Spellings) -> Spellings:
            found = ((column and names.get(table.find(column)), text) for column, text in spellings)
            return tuple((column, text) for column, text in found if column is not None)

        na, not_na = in_use(table.options.na), in_use(table.options.not_na)
        return cls(
            {ours: theirs for theirs, ours in names.items()},
            {theirs: kinds[ours] for theirs, ours in names.items()},
            conventions,
            every_row,
            (*(pair for pair in saved.na if pair not in not_na), *na),
            (*(pair for pair in saved.not_na if pair not in na), *not_na),
        )

    def reader(self, table: Table) -> Reader:
        options, conventions = table.options, self.conventions
        if conventions and conventions.earliest_year and not options.earliest_year:
            options = replace(options, earliest_year=conventions.earliest_year)
        columns = {}
        for ours, theirs in self.names.items():
            not_na = _of_column(self.not_na, ours)
            na, saved = (
                _of_column(self.na, ours) - not_na or _NONE,
                conventions.of(ours) if conventions else None,
            )
            columns[theirs] = ColumnReader(theirs, self.kinds[theirs], options, na, not_na, saved)
        return Reader(table, columns, self.every_row)

    def batches(self, table: Table, raw: bool = False) -> Iterator[Any]:
        """Yield the rows of a table for a fitted model. With `raw`, each batch is a `RawBatch`."""
        return self.reader(table).batches(raw)

    def learned(self, reader: Reader) -> Conventions:
        """Return what was decided about a training table."""
        dates, times, units, answers = [], [], [], []
        given = {d.answer.value for part in reader.decisions.values() for d in part.values()}
        for ours, theirs in self.names.items():
            column = reader.columns[theirs]
            decisions = [part[theirs] for part in reader.decisions.values()]
            values = {decision.answer.value for decision in decisions} - {None}
            if column.form == Sign.DATE:
                dates.append(ours)
            elif column.form == Sign.TIME:
                times.append(ours)
                # That 6:00 counts hours is only custom, and a later 1:02:00 may speak against it.
                values = {d.answer.value for d in decisions if d.answer.is_firm} - {None}
                values = values or (
                    {"h:mm:ss"} if Sign.LONG_TIME in column.evidence.rows else set()
                )
            elif column.form == Sign.NUMBER and not values and "." not in given:
                values = given & {","}  # whole numbers, beside others with decimal commas
            elif column.expect == "labels" and Sign.TEXT in column.evidence.rows:
                values = {"."}  # levels that spell numbers are named as Python reads them
            if len(values) == 1:
                answers.append((ours, values.pop()))
            if decisions and decisions[-1].unit:
                units.append((ours, decisions[-1].unit))
        options = reader.table.options
        return Conventions(
            dates=tuple(dates),
            units=tuple(units),
            times=tuple(times),
            answers=tuple(answers),
            earliest_year=options.earliest_year,
            na=self.na,
            not_na=self.not_na,
            header=options.header,
        )


def _of_column(spellings: Spellings, name: str) -> frozenset[str]:
    return (
        frozenset([text for column, text in spellings if column in ("", name)])
        if spellings
        else _NONE
    )
