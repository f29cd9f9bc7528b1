"""Finds the totals of one file, among its data and at its foot, and says what became of them."""

import re
from collections.abc import Sequence

import numpy as np

from fitline.errors import InputError
from fitline.language import Message, commas, remark
from fitline.linalg.arrays import Array
from fitline.reading.cells.evidence import Sign
from fitline.reading.cells.parsing import Parsed
from fitline.reading.columns import Note, Place, quoted
from fitline.reading.options import option
from fitline.reading.totals.scores import MOST_WITNESSES, ColumnSums, Verdict, Witnesses
from fitline.reading.totals.subtotals import SubtotalFinder

# Scores. The foot needs less than the rest, since only its few rows have the chance.
_POSSIBLE, _SURE_AT_THE_FOOT, _SURE = 1.5, 2.5, 4.0
_LAST_ROWS = 10  # that may be extremes, counts and deviations, beside a sum or a mean
_TOP_ROWS = 200
_NAMED_TOTAL = re.compile(r"(?i)\b(sub)?totals?\b|^sum\b|合计|总计|小计")  # only for a note
_SKIP, _KEEP = option("totals", "skip"), option("totals", "keep")


class TotalsFinder:
    """Made from the first block's columns. `is_eager` takes a possible total for a sure one."""

    def __init__(self, columns: Sequence[Parsed], is_eager: bool, note: Note) -> None:
        self._is_eager, self._note = is_eager, note
        numeric = [k for k, column in enumerate(columns) if Sign.NUMBER in column.signs]
        self._witnesses = numeric[:MOST_WITNESSES]
        self._data = ColumnSums.of(np.empty((len(self._witnesses), 0)))  # of the earlier blocks
        self._subtotals = SubtotalFinder(self._data, _POSSIBLE if is_eager else _SURE)
        self._places: list[str] = []  # of the first few that were found
        self._n_found = 0
        self._top: tuple[Array, str] | None = None  # the first rows, and the very first one's place

    def find(self, columns: Sequence[Parsed], place: Place, is_last: bool) -> list[int]:
        """Return the rows of totals in the next block."""
        if not self._witnesses:
            return []
        block = Witnesses([columns[k].likely_values() for k in self._witnesses], columns)
        self._top = self._top or (block.values[:, :_TOP_ROWS].copy(), place(0))
        with np.errstate(all="ignore"):
            whole = block.whole()
            found = self._subtotals.find(block, whole)
            if is_last:
                found = sorted({*found, *self._at_the_foot(block, found, place)})
            data = ColumnSums.of(np.delete(block.values, found, axis=1)) if found else whole
            self._data = self._data.plus(data)
            if is_last and not self._is_eager:
                self._check_the_top(*self._top)
        self._places += map(place, found[: 3 - len(self._places)])
        self._n_found += len(found)
        if is_last and self._subtotals.stopped_early and not self._is_eager:
            raise InputError(
                f"{self._places[0].capitalize()} and later rows are subtotals, but the last "
                f"{self._subtotals.n_open:,} rows have none that adds up. Correct or delete them; "
                f"or give {_SKIP} to leave out those that do add up, or {_KEEP}."
            )
        if is_last:
            self._add_notes(columns, found, place)
        return found

    def _at_the_foot(self, block: Witnesses, found: list[int], place: Place) -> list[int]:
        """Return the last rows, if each is a statistic of all the data and one is a sum or mean."""
        is_data: Array = np.count_nonzero(block.values == block.values, axis=0) > 0
        is_data[found] = False
        last = np.flatnonzero(is_data)[-_LAST_ROWS:].tolist()
        is_data[last] = False
        above = self._data.plus(block.sums(is_data))
        best: tuple[float, list[int], dict[int, Verdict]] | None = None
        for k, first in enumerate(last):
            data = None if self._data.n.any() else is_data
            is_below_a_total, verdicts = first - 1 in found, None
            if above.n.max() > 1 and (is_below_a_total or block.may_agree(last[k:], above)):
                verdicts = _weigh_all(block, last[k:], above, data)
            if verdicts is not None and is_below_a_total:
                return last[k:]
            score = sum(verdict.score for verdict in verdicts.values()) if verdicts else 0
            # Where it makes no difference, the last row of the data may just be its maximum.
            if verdicts and (best is None or score > best[0] - 0.1):
                best = score, last[k:], verdicts
            above = above.plus(block.sums([first]))
            is_data[first] = True
        return best[1] if best and self._are_totals(best[2], place) else []

    def _check_the_top(self, values: Array, place: str) -> None:
        """Refuse a first row that sums the others. That shows only once they have all been read."""
        block = Witnesses(list(values[:, ::-1]), ())
        row, first, next_ones = block.n_rows - 1, block.sums([-1]), block.sums(slice(-1))
        n, total, squares = (
            whole - part for whole, part in zip(self._data[:3], first, strict=False)
        )
        below = ColumnSums(n, total, squares, next_ones.low, next_ones.high)
        if n.max() > 2 and block.may_agree([row], below):
            verdict = block.weigh(row, below)
            if verdict.has_sums and verdict.is_broad and verdict.score >= _SURE:
                raise InputError(
                    f"{place.capitalize()} has the sums of the rows below it. Delete it, or give "
                    f"{_KEEP}, with where= to leave it out."
                )

    def _are_totals(self, verdicts: dict[int, Verdict], place: Place) -> bool:
        score = sum(verdict.score for verdict in verdicts.values())
        is_broad = any(verdict.is_broad for verdict in verdicts.values())
        if self._is_eager or (score >= _SURE_AT_THE_FOOT and is_broad):
            return True
        what = Message(
            "{place!c} has the sum or the mean of the rows above it", place=place(min(verdicts))
        )
        if score >= _SURE_AT_THE_FOOT:
            raise InputError(
                f"{what} in one column. Give {_SKIP} if it is a total, or else {_KEEP}."
            )
        fact = Message("{what}, perhaps by chance, and was read as data.", what=what)
        advice = Message("{option} leaves it out.", option=_SKIP)
        self._note(remark(fact, advice, _may_be_a_total(place(min(verdicts)))))
        return False

    def _add_notes(self, columns: Sequence[Parsed], found: list[int], place: Place) -> None:
        if self._places:
            places = commas(self._places)
            if self._n_found > 3:
                places = Message("{shown} and {n:,} more", shown=places, n=self._n_found - 3)
            fact = Message(
                "{places!c} were skipped for holding totals of rows above.", places=places
            )
            if self._n_found == 1:
                fact = Message(
                    "{place!c} was skipped for holding totals of rows above.", place=places
                )
            self._note(remark(fact, Message("{option} keeps such rows.", option=_KEEP)))
        for words in (column.words for column in columns[:MOST_WITNESSES] if column.words):
            named = [k for k, level in enumerate(words.levels) if _NAMED_TOTAL.search(str(level))]
            if named and len(
                rows := np.setdiff1d(np.flatnonzero(np.isin(words.codes, named)), found)
            ):
                label = quoted(str(words.levels[words.codes[rows[0]]]))
                fact = Message(
                    "{place!c} has {label}, but its numbers do not prove it a total of rows above, "
                    "so it was read as data.",
                    place=place(int(rows[0])),
                    label=label,
                )
                advice = Message("{option} asks for less proof.", option=_SKIP)
                self._note(remark(fact, advice, _may_be_a_total(place(int(rows[0])))))
                return


def _may_be_a_total(place: str) -> Message:
    return Message(
        "{place!c} may be a total of other rows. If so, it distorts the findings.", place=place
    )


def _weigh_all(
    block: Witnesses, rows: list[int], above: ColumnSums, data: Array | None
) -> dict[int, Verdict] | None:
    """Return the verdicts on those rows that may be sums or means, or None if any is plain data."""
    verdicts = {}
    for row in rows:
        verdict = block.weigh(row, above) if block.may_agree([row], above) else None
        if verdict and verdict.score >= _POSSIBLE:
            verdicts[row] = verdict
        elif not block.is_statistic(row, above, data):
            return None
    return verdicts
