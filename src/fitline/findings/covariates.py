"""The columns that a model's terms use, and the values at which each is worth comparing."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fitline.design.design import Factor
from fitline.findings.derived import Formula, derived_columns
from fitline.findings.model_rows import ModelRows
from fitline.findings.notation import MINUTE, Notation, UsersWord, decimals_for
from fitline.linalg.arrays import Array
from fitline.reading.columns import Label, Labels
from fitline.reading.labels import Lookup, sort_labels, tally

# A number that repeats at most this many values is shown at those, and never between them.
FEW_VALUES = 12
# A column within this range is taken for years.
YEARS = (1500, 2200)


@dataclass(frozen=True, eq=False)
class Covariate:
    """A column of the sample. If it has `levels`, its `values` are positions among them."""

    name: UsersWord
    values: Array  # NaN where there is none
    weights: Array
    notation: Notation
    levels: tuple[Label, ...] = ()  # the reference first, if there are only two
    is_curved: bool = False  # whether a term has some function of it
    derived: Mapping[str, Formula] = field(default_factory=dict)  # columns that move with it

    @property
    def columns(self) -> list[str]:
        return [self.name, *self.derived]

    def setting(self, value: float) -> dict[str, Label]:
        """Return the cells of a row in which it has this value."""
        if self.levels:
            return {self.name: self.levels[int(value)]}
        return {self.name: value, **{name: of(value) for name, of in self.derived.items()}}

    def written(self, value: float) -> str:
        if not self.levels:
            return self.notation.value(value)
        return UsersWord(self.notation.level(self.levels[int(value)]))

    @cached_property
    def distinct(self) -> Array:
        return np.unique(self.values[~np.isnan(self.values)])

    @property
    def is_discrete(self) -> bool:
        return bool(self.levels) or len(self.distinct) <= min(
            FEW_VALUES, max(2, len(self.values) / 2)
        )

    def quantiles(self, *shares: float) -> Array:
        present = ~np.isnan(self.values)
        values, weights = self.values[present], self.weights[present]
        return np.quantile(values, shares, weights=weights, method="inverted_cdf")

    def commonest(self, most: int) -> Array:
        """Return the positions of the levels that have most rows, in order."""
        present = ~np.isnan(self.values)
        sizes = np.bincount(
            self.values[present].astype(int), self.weights[present], len(self.levels)
        )
        return np.sort(np.argsort(-sizes, kind="stable")[:most]).astype(float)

    @cached_property
    def _middle(self) -> tuple[float, float]:
        """The quartiles, or the nearest pair of quantiles that differ."""
        for tail in 0.25, 0.1, 0.05:
            low, high = self.quantiles(tail, 1 - tail)
            if low < high:
                return low, high
        others = self.values[~np.isnan(self.values) & (self.values != low)]
        other = np.quantile(others, 0.5, method="inverted_cdf") if len(others) else low
        return min(low, other), max(low, other)

    @property
    def usual_step(self) -> tuple[float, float]:
        """From a low value to a high one: round numbers near the quartiles."""
        low, high = map(self.rounded, self._middle)
        return (low, high) if low < high else (float(self._middle[0]), float(self._middle[1]))

    def rounded(self, value: float) -> float:
        """Return a value nearby that is easy to read, and that a row could have."""
        distinct, spread = self.distinct, self._middle[1] - self._middle[0]
        nearest = float(distinct[np.abs(distinct - value).argmin()])
        if self.is_discrete:
            return nearest
        is_whole = bool((distinct == np.rint(distinct)).all())
        if self.notation.is_date and spread > 300:  # the nearest first day of a month
            month = np.datetime64(round(value) + 15, "D").astype("datetime64[M]")
            found = float(month.astype("datetime64[D]").astype(np.int64))
        elif self.notation.is_date or self.notation.is_time:
            step = 1.0 if is_whole or spread > 5 else MINUTE if spread > 5 * MINUTE else MINUTE / 60
            found = round(value / step) * step
        else:
            decimals = decimals_for(spread / 3, 1)
            if distinct[0] > 0:  # in a skewed column, small values keep their own two digits
                decimals = max(decimals, decimals_for(value, 2))
            nearest = round(nearest, max(0, decimals + 2))
            found = round(float(value), min(0, decimals) if is_whole else decimals)
        return found if distinct[0] <= found <= distinct[-1] else nearest

    @cached_property
    def spans_magnitudes(self) -> bool:
        """Whether it is so skewed that on a plain axis most rows would crowd at one end."""
        if self.is_discrete or not self.is_curved or self.notation.is_date or self.distinct[0] <= 0:
            return False
        low, median, high = self.quantiles(0.01, 0.5, 0.99)
        return bool(high > 30 * low and median - low < (high - low) / 6)

    def grid(self, size: int) -> Array:
        """Return the values at which to draw a number. A long column's last hundredths are left off."""
        if self.is_discrete:
            return self.distinct
        low, high = self.quantiles(0.01, 0.99)
        low, high = min(low, self.usual_step[0]), max(high, self.usual_step[1])
        # The ends are kept unless they would take up much of the picture.
        first, last, room = self.distinct[0], self.distinct[-1], (high - low) / 4
        low, high = first if low - first < room else low, last if last - high < room else high
        return (np.geomspace if self.spans_magnitudes else np.linspace)(low, high, size)

    def strata(self, most: int) -> tuple[Array, Array]:
        """Return a few values that stand for it, and for each row the nearest one's index, or -1."""
        if self.levels:
            chosen = self.commonest(most)
            matches = self.values == chosen[:, None]
            return chosen, np.where(matches.any(axis=0), matches.argmax(axis=0), -1)
        chosen = np.unique([self.rounded(value) for value in self.quantiles(0.1, 0.5, 0.9)])
        chosen = chosen if len(chosen) > 1 else np.array(self.usual_step)
        nearest = np.abs(self.values - chosen[:, None]).argmin(axis=0)
        return chosen, np.where(np.isnan(self.values), -1, nearest)


def covariates_of(rows: ModelRows) -> dict[str, Covariate]:
    """Return each column of the model's terms, but for those that move with another."""
    uses: dict[str, list[Factor]] = defaultdict(list)
    for factor in rows.encoding.design.factors:
        for name in factor.expression.columns:
            uses[name].append(factor)
    found = {name: _covariate(rows, name, factors) for name, factors in uses.items()}
    numbers = {name: own.values for name, own in found.items() if not own.levels}
    for name, derived in derived_columns(numbers).items():
        found[name] = replace(found[name], derived=derived, is_curved=True)
        for other in derived:
            del found[other]
    return found


def _covariate(rows: ModelRows, name: str, factors: list[Factor]) -> Covariate:
    column, notation = (
        rows.sample.chunk.columns[name],
        Notation.of_column(rows.encoding.conventions, name),
    )
    levels: tuple[Label, ...]
    if categorical := next((factor for factor in factors if factor.categorical), None):
        levels = categorical.levels
        levels = levels[::-1] if len(levels) == 2 and categorical.reference_position else levels
    elif any(factor.boolean and factor.expression.is_column for factor in factors):
        levels = (False, True)
    elif isinstance(column, Labels):
        levels = sort_labels(tally(column))
    elif np.isin(column.values[~np.isnan(column.values)], (0, 1)).all():
        levels = (0, 1)
    else:
        is_year = YEARS[0] <= column.extent.low <= column.extent.high <= YEARS[1]
        notation = replace(notation, is_year=is_year)
        operations = {factor.expression.operation for factor in factors}
        is_curved = not operations <= {"column", "center", "scale", "missing"}
        return Covariate(UsersWord(name), column.values, rows.weights, notation, (), is_curved)
    codes = Lookup(levels).codes(column)
    values = np.where(codes < 0, math.nan, codes)
    return Covariate(UsersWord(name), values, rows.weights, notation, levels)
