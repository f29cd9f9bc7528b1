"""Totals among the data. Each closes a group that starts below the total before it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array
from fitline.reading.totals.scores import ROUNDING, ColumnSums, Verdict, Witnesses

_FIRST_GROUPS = 4  # that may earn the score together
_LONGEST_CHAIN = 50  # of subtotals that prove nothing, such as those of one row
_TELLING = 2  # a score that bears out the subtotals above it
_WINDOW = 500  # rows that are searched at first, and the most in a group that has only means
_CERTAIN = 6  # no later row could close a group better


class Subtotal(NamedTuple):
    row: int
    group: ColumnSums
    verdict: Verdict


class SubtotalFinder:
    """Goes through the blocks of one file. The first subtotals must earn the score `enough`."""

    def __init__(self, nothing: ColumnSums, enough: float) -> None:
        self._nothing, self._enough = nothing, enough
        self._open = nothing  # the rows since the last total
        self._closed: list[ColumnSums] = []  # the groups that are not yet in a higher total
        self._sizes: list[int] = []  # of all the groups
        self._pattern: Verdict | None = None  # what every subtotal agrees in, once that is sure

    @property
    def n_open(self) -> int:
        return int(self._open.n.max())

    @property
    def stopped_early(self) -> bool:
        """Whether so many rows follow the last subtotal that a wrong one may be among them."""
        return len(self._sizes) > 1 and self.n_open > 2 * max(self._sizes) + 3

    def find(self, block: Witnesses, whole: ColumnSums) -> list[int]:
        start, found = 0, []
        if self._pattern is None:
            self._pattern = self._first_subtotals(block, whole)
        while self._pattern is not None and start < block.n_rows:
            if not self._open.n.any() and self._closes_groups(block, start, self._pattern.agreeing):
                found.append(start)
            elif run := self._next_run(block, start):
                found += [subtotal.row for subtotal in run]
                self._closed += [subtotal.group for subtotal in run]
                self._sizes += [int(subtotal.group.n.max()) for subtotal in run]
                self._open = self._nothing
            else:
                break
            start = found[-1] + 1
        self._open = self._open.plus(block.sums(slice(start, None)) if start else whole)
        return found

    def _next_run(self, block: Witnesses, start: int) -> list[Subtotal]:
        """Return the next subtotal, or, if that proves little, those up to one that does."""
        run = []
        for subtotal in self._chain(block, start, self._pattern):
            run.append(subtotal)
            if subtotal.verdict.score >= _TELLING or subtotal.row + 2 >= block.n_rows:
                return run
        return []

    def _chain(self, block: Witnesses, start: int, pattern: Verdict | None) -> Iterator[Subtotal]:
        earlier = self._open
        for _ in range(_LONGEST_CHAIN if pattern else _FIRST_GROUPS):
            if not (subtotal := _next_subtotal(block, start, earlier, pattern)):
                return
            yield subtotal
            start, earlier = subtotal.row + 1, self._nothing

    def _first_subtotals(self, block: Witnesses, whole: ColumnSums) -> Verdict | None:
        """Return what the first subtotals have in common, if together they leave no doubt."""
        is_in_reach = abs(self._open.total) <= 2 * np.fmax(whole.high, -whole.low)
        if is_in_reach.sum() < min(2, len(is_in_reach)):
            return None  # the block has no cells as large as the sums so far
        score, summed = 0.0, np.ones(len(block.values), bool)
        for count, (row, _, verdict) in enumerate(self._chain(block, 0, None), 1):
            # Any row of a group might have been its mean by chance, but few could be its sum.
            score += verdict.score - (0 if verdict.has_sums else np.log10(block.n_rows))
            summed &= verdict.agreeing
            # Subtotals go on to the table's end, where a chance agreement has no sequel.
            goes_on = count > 1 and (row + 3 >= block.n_rows or count == _FIRST_GROUPS)
            if summed.any() and score >= self._enough * (1 if goes_on else 2):
                return verdict._replace(agreeing=summed)
        return None

    def _closes_groups(self, block: Witnesses, row: int, summed: Array) -> bool:
        """Whether a row just below a total has the sums or the means of the last few groups."""
        if not self._closed:
            return False
        shown = block.values[summed, row]
        totals = np.cumsum([group.total[summed] for group in self._closed[:-_WINDOW:-1]], 0)
        is_near = (abs(totals - shown) <= ROUNDING * abs(shown)).all(axis=1)
        count = int(is_near.argmax()) + 1
        merged = self._nothing.plus(*self._closed[-count:])
        if not block.may_agree([row], merged):
            return False
        verdict = block.weigh(row, merged)
        if not verdict.agreeing[summed].all() or not (is_near.any() or verdict.score > 2):
            return False
        self._closed[-count:] = [merged]
        return True


def _next_subtotal(
    block: Witnesses, start: int, earlier: ColumnSums, pattern: Verdict | None
) -> Subtotal | None:
    """Return the row that best closes the group from `start`, which has `earlier` rows too."""
    best = None
    for row in _candidates(block.values, start, earlier, pattern):
        group = earlier.plus(block.sums(slice(start, row)))
        verdict = block.weigh(row, group)
        fits = verdict.is_broad if pattern is None else verdict.agreeing[pattern.agreeing].all()
        if fits and (best is None or verdict.score >= best.verdict.score):
            best = Subtotal(row, group, verdict)
            if verdict.score >= _CERTAIN:
                break
    return best


def _candidates(
    values: Array, start: int, earlier: ColumnSums, pattern: Verdict | None
) -> Iterator[int]:
    """Yield the rows that are near the running sums, or, at first, near the running means."""
    total, stop = earlier.total[:, None], start
    while stop < values.shape[1]:
        first, stop = stop, stop + max(_WINDOW, stop - start)
        window = values[:, first:stop]
        is_number, filled = window == window, np.nan_to_num(window)
        totals = total + np.cumsum(filled, axis=1)
        is_near = abs(totals - 2 * window) <= ROUNDING * abs(window)
        is_candidate = (is_near & (window != 0)).any(axis=0)
        if pattern and pattern.has_sums:
            is_candidate &= is_near[pattern.agreeing].mean(axis=0) >= 0.5
        elif first == start:
            means = (totals - filled) / (earlier.n[:, None] + np.cumsum(is_number, axis=1) - 1)
            is_near = abs(means - window) <= 0.05 * ColumnSums.of(window).deviation()[:, None]
            is_candidate |= (is_near | ~is_number).all(axis=0) & (is_near.sum(axis=0) > 1)
        total = totals[:, -1:]
        yield from (first + np.flatnonzero(is_candidate)).tolist()
