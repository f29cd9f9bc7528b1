"""How unlikely it is that an ordinary row agrees with a statistic of the rows above it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array
from fitline.reading.cells.parsing import Parsed

MOST_WITNESSES = 12  # columns of numbers that are added up
ROUNDING = 2e-3  # a sum of rounded cells is taken to be off by at most this share
_MEANS_HANDICAP = 1.5  # a mean lies among ordinary values, where a sum stands out
_SAMPLE = 200  # rows that show how finely a column is graded


class ColumnSums(NamedTuple):
    """What some rows add up to. Each array has an entry for each witness."""

    n: Array
    total: Array
    squares: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, values: Array) -> "ColumnSums":
        low = np.fmin.reduce(values, axis=1, initial=np.inf)
        high = np.fmax.reduce(values, axis=1, initial=-np.inf)
        n, total = np.full(len(values), values.shape[1]), values.sum(axis=1)
        if np.isnan(total).any():
            n, values = (values == values).sum(axis=1), np.nan_to_num(values)
            total = values.sum(axis=1)
        return cls(n, total, np.einsum("ij,ij->i", values, values), low, high)

    def plus(self, *others: "ColumnSums") -> "ColumnSums":
        merges = (np.add, np.add, np.add, np.fmin, np.fmax)
        fields = zip(merges, zip(self, *others, strict=True), strict=True)
        return ColumnSums(*(reduce(merge, arrays) for merge, arrays in fields))

    @property
    def mean(self) -> Array:
        return self.total / self.n

    def deviation(self, ddof: int = 0) -> Array:
        return np.sqrt(np.maximum(self.squares - self.total * self.mean, 0) / (self.n - ddof))


class Verdict(NamedTuple):
    score: float
    agreeing: Array  # the witnesses in which the row has the sum or the mean
    has_sums: bool
    is_broad: bool  # the evidence is more than one column among several that disagree


@dataclass
class Witnesses:
    """One block, and those of its columns of numbers that are added up."""

    numbers: Sequence[Array]  # with NaN for gaps
    columns: Sequence[Parsed]  # the block's, of any kind
    _digits: dict[int, Array] = field(default_factory=dict)

    @cached_property
    def values(self) -> Array:
        """The numbers as one array, with a row for each witness. Most blocks never need it."""
        return np.array(self.numbers)

    @property
    def n_rows(self) -> int:
        return len(self.numbers[0])

    def whole(self) -> ColumnSums:
        each = [ColumnSums.of(numbers[None]) for numbers in self.numbers]
        return ColumnSums(*map(np.concatenate, zip(*each, strict=True)))

    def sums(self, rows: Array | slice | list[int]) -> ColumnSums:
        return ColumnSums.of(self.values[:, rows])

    @cached_property
    def oddness(self) -> Array:
        """A score for each row's shape: a gap in a column that has few, or a word among numbers."""
        scores = np.zeros(self.n_rows)
        for column in self.columns[: 4 * MOST_WITNESSES]:
            for marks, score in zip(column.gaps_and_words(), (1, 4), strict=True):
                scores = np.maximum(scores, score * marks * (marks.mean() <= 0.5))
        return scores

    def weigh(self, row: int, above: ColumnSums) -> Verdict:
        """Score a row as the sums or the means of `above`. A cell that is neither costs 1."""
        shown, sample = self.values[:, row], self.values[:, max(0, row - _SAMPLE) : row]
        digit, step = self._last_digits(row), _steps(sample)
        slack = np.minimum(ROUNDING * abs(shown), np.sqrt(above.n) * step)
        is_sum = _agree(shown, above.total, digit / 2 + slack)
        agreeing = is_sum | _agree(shown, above.mean, digit / 2)
        statistic = np.where(is_sum, above.total, above.mean)

        # The chance is the width of the agreement times a normal density at its peak. A number
        # with finer digits than the others, or beyond them all, is rarer still.
        width = np.maximum(2 * abs(shown - statistic), np.minimum(digit, step))
        is_on_a_step = abs(shown / step - np.rint(shown / step)) < 1e-6
        width = np.where(is_on_a_step, np.maximum(width, step), width / 10)
        chance = width / (2.5 * np.fmax(abs(statistic - above.mean), above.deviation()))
        chance /= np.where((shown > above.high) | (shown < above.low), above.n.clip(1, 10), 1)
        chance = np.fmax(chance, (sample == shown[:, None]).sum(axis=1) / max(1, sample.shape[1]))
        scores = -np.log10(np.nan_to_num(chance, nan=1).clip(1e-12, 1))
        # Zeros add up, and a row often repeats the one above it, in any table.
        scores[(shown == 0) | (shown == above.low) | (shown == above.high)] = 0
        scores[is_sum & _goes_on(sample, shown)] = 0

        n_agreeing, n_numbers = int(agreeing.sum()), int((shown == shown).sum())
        has_sums = bool((scores[is_sum] > 0).any())
        score = scores[agreeing].sum() - (n_numbers - n_agreeing) - _MEANS_HANDICAP * (not has_sums)
        oddness = self.oddness[row] if scores[agreeing].any() else 0
        is_broad = (scores[agreeing] > 0).sum() > 1 or n_agreeing == n_numbers or oddness > 0
        return Verdict(float(score + oddness), agreeing, has_sums, bool(is_broad))

    def may_agree(self, rows: list[int], above: ColumnSums) -> bool:
        """A quick test of whether any of these rows is worth weighing."""
        shown = self.values[:, rows].T
        leeway = np.array([self._last_digits(row) for row in rows]) / 2
        is_sum = _agree(shown, above.total, leeway + ROUNDING * abs(shown))
        return bool((is_sum | _agree(shown, above.mean, leeway)).any())

    def _last_digits(self, row: int) -> Array:
        """Return 0.01 for a cell that is 1.25, and 1 for a whole number."""
        if row not in self._digits:
            cells = (Decimal(f"{v:.12g}").normalize() for v in self.values[:, row].tolist())
            powers = [v.as_tuple().exponent if v.is_finite() else 0 for v in cells]
            self._digits[row] = 10.0 ** np.minimum(np.array(powers, int), 0)
        return self._digits[row]

    def is_statistic(self, row: int, above: ColumnSums, data: Array | None) -> bool:
        """Whether all of a row's numbers are one statistic, such as the maxima or the medians.

        `data` marks the rows in `above`, if they are all in this block.
        """
        shown, deviation = self.values[:, row], above.deviation(ddof=1)
        statistics = [above.mean, above.low, above.high, above.n, above.deviation()]
        statistics += [deviation, deviation**2, deviation / np.sqrt(above.n)]
        if data is not None:
            present = (column[column == column] for column in self.values[:, data])
            statistics.append(np.array([np.median(v) if len(v) else np.nan for v in present]))
        agree = _agree(shown, np.array(statistics), self._last_digits(row) / 2) | np.isnan(shown)
        return bool(agree.all(axis=1).any())


def _agree(shown: Array, statistic: Array, leeway: Array | float = 0.0) -> Array:
    return abs(shown - statistic) <= leeway + 1e-9 * abs(shown)


def _steps(values: Array) -> Array:
    """Return the greatest common divisor of each row, to six decimals."""
    millionths = np.rint(1e6 * np.nan_to_num(values).clip(-1e12, 1e12)).astype(np.int64)
    return np.maximum(np.gcd.reduce(millionths, axis=1), 1) / 1e6


def _goes_on(above: Array, shown: Array) -> Array:
    """Mark the cells that continue a series, as in 1, 2, 3 and 1, 1, 2, 4. These add up anyway."""
    if above.shape[1] < 2:
        return np.zeros(len(shown), bool)
    before, last = above[:, -2], above[:, -1]
    doubles = _agree(last, 2 * before) & _agree(shown, 2 * last)
    return (doubles | _agree(shown, 2 * last - before)) & (shown != 0)
