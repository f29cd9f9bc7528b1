"""The absorbed effects of a fitted model, and what they add to a prediction."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fitline.design.grouping import Grouping
from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.reading.columns import Batch
from fitline.reading.labels import label_at


@dataclass(frozen=True, eq=False)
class FixedEffect:
    """A value for each level: NaN for one whose rows were all left out."""

    levels: Grouping
    values: Array
    average: float = 0.0  # over the training rows

    @property
    def name(self) -> str:
        return ":".join(self.levels.columns)

    @property
    def well_formed(self) -> bool:
        return (
            self.levels.well_formed
            and self.values.dtype.kind == "f"
            and self.values.shape == (self.levels.n_levels,)
            and bool(np.isfinite(self.average))
        )

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    def has_value(self, batch: Batch, if_new: bool) -> Array:
        return np.append(~np.isnan(self.values), if_new)[self.levels.codes(batch)]

    def of(self, batch: Batch, averaged: bool) -> Array:
        """Return each row's effect. If `averaged`, a level that has none takes the average."""
        codes = self.levels.codes(batch)
        values = np.append(self.values, np.nan)[codes]
        if averaged:
            return np.nan_to_num(values, nan=self.average)
        if (is_new := codes < 0).any():
            row = int(is_new.argmax())
            labels = ", ".join(repr(label_at(batch.columns[n], row)) for n in self.levels.columns)
            raise InputError(
                f"Column {self.name!r}, {batch.place(row)}: {labels} was not in the training rows, so "
                "it has no effect. Fit with unseen='missing' (--unseen missing) to skip such rows, "
                "or unseen='average' to give them the mean effect."
            )
        return values

    def as_series(self) -> Any:
        import pandas as pd

        known = ~np.isnan(self.values)
        labels = [column[known].tolist() for column in self.levels.level_labels()]
        index = pd.MultiIndex.from_arrays(labels, names=self.levels.columns)
        return pd.Series(
            self.values[known],
            index if len(labels) > 1 else index.get_level_values(0),
            name=self.name,
        )


@dataclass(frozen=True, eq=False)
class ConnectedSets:
    """Two effects whose levels fall into several sets that share no row.

    The sum of the effects of two levels from different sets is arbitrary.
    """

    effects: tuple[int, int]
    sets: tuple[Array, Array]  # a number for the set of each level

    def fits(self, effects: tuple[FixedEffect, ...]) -> bool:
        pairs = zip(self.effects, self.sets, strict=True)
        return all(
            0 <= at < len(effects) and own.shape == effects[at].values.shape for at, own in pairs
        )

    def spanned_by(self, effects: tuple[FixedEffect, ...], batch: Batch) -> Array:
        first, second = (effects[at].levels.codes(batch) for at in self.effects)
        return (self.sets[0][first] != self.sets[1][second]) & (first >= 0) & (second >= 0)
