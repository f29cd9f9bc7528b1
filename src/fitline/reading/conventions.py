"""What reading decided about the training table. A model keeps it, and reads new rows by it."""

from dataclasses import dataclass

import numpy as np

from fitline.errors import InputError
from fitline.reading.columns import Batch, Numbers
from fitline.reading.labels import is_missing


@dataclass(frozen=True)
class Conventions:
    """Columns are named as the model names them."""

    dates: tuple[str, ...] = ()  # the columns that held dates
    units: tuple[tuple[str, str], ...] = ()  # the columns that were written with a unit, and it

    def check(self, batch: Batch, ours: str, theirs: str) -> None:
        """Refuse a numeric column that is written otherwise than in the training table."""
        _check_dates(batch, theirs, ours in self.dates)
        if unit := dict(self.units).get(ours):
            _check_unit(batch, theirs, unit)


def _check_dates(batch: Batch, name: str, fitted_on_dates: bool) -> None:
    """Refuse numbers for dates, and the reverse: a spreadsheet counts its days from 1899."""
    column = batch.columns[name]
    if isinstance(column, Numbers) and column.dates != fitted_on_dates:
        for row in np.flatnonzero(~is_missing(column))[:1]:
            cause = (
                f"{column.values[row]:.15g} is not a date, and the model was fitted on dates. "
                "Write it as 2024-01-31; in a spreadsheet, format the cells as dates."
                if fitted_on_dates
                else "this is a date, and the model was fitted on plain numbers. "
                "Give such numbers here too, or fit the model again on dates."
            )
            raise InputError(f"Column {name!r}, {batch.place(int(row))}: {cause}")


def _check_unit(batch: Batch, name: str, unit: str) -> None:
    column = batch.columns[name]
    if not isinstance(column, Numbers) or column.unit == unit:
        return
    if column.unit:
        wrong = ~np.isnan(column.values)
        cause = f"is in {column.unit!r}, and the model was fitted on {unit!r}. Convert it"
    else:
        # A spreadsheet stores 12% as 0.12, so only a larger number is in doubt.
        wrong = (np.abs(column.values) > 1) & (unit == "%")
        cause = "has no '%', and the model was fitted on percentages. Write 12% or 0.12"
    if wrong.any():
        place = batch.place(int(wrong.argmax()))
        raise InputError(f"Column {name!r}, {place}: the value {cause}.")
