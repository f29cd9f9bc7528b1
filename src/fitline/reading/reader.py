"""Reads some columns of a table as batches, each column by one decision on all of its cells.

Most tables are read in one pass, with each block's evidence added to what came before. Where that
leaves a cell in doubt, the reader first surveys the whole table, and then goes on.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fitline.errors import InputError
from fitline.reading import arrow
from fitline.reading.cells.ambiguity import QUESTIONS, Dialect, Surroundings
from fitline.reading.cells.column import ColumnReader, Decision
from fitline.reading.cells.evidence import Evidence, Example, Sign
from fitline.reading.cells.parsing import Parsed
from fitline.reading.cells.plain import parse_plain
from fitline.reading.columns import Batch, among
from fitline.reading.formats.header_footer import FOOT_ROWS
from fitline.reading.formats.part import CellBlock, Part, Selection
from fitline.reading.names import Names
from fitline.reading.options import option
from fitline.reading.table import Origin, Table
from fitline.reading.totals.finder import TotalsFinder
from fitline.reading.totals.scores import MOST_WITNESSES

_PROOFS = frozenset(sign for question in QUESTIONS.values() for sign in question.proofs)
_PARSED_TOGETHER = 200_000  # cells; more would outgrow the processor's cache


class Revised(Exception):
    """A column turned out to be of another kind than in the batches so far. Read them again."""


@dataclass(frozen=True)
class RawBatch(Batch):
    """A batch that also has every input column as it was typed, as a pyarrow RecordBatch."""

    cells: Any = None


class _ParsedBlock(NamedTuple):
    columns: dict[str, Parsed]
    block: CellBlock
    names: Names  # of its part
    part: int
    dialect: Dialect
    is_first: bool  # of its part

    def example(self, text: str, row: int) -> Example:
        advice, block = "", self.block
        if not self.dialect.typed and self.is_first and row == 0:
            advice = ". If that row holds units, delete it"
        elif not self.dialect.typed and block.is_last and row >= block.n_rows - FOOT_ROWS:
            advice = f". If the data ends above it, skip the last lines with {option('footer')}"
        return Example(text, block.place(row), advice)


class Reader:
    """`columns` are under the table's names. With `every_row`, no row of totals is left out."""

    def __init__(self, table: Table, columns: Mapping[str, ColumnReader], every_row: bool) -> None:
        self.table, self.columns, self.every_row = table, columns, every_row
        self.has_all_evidence = False
        self.decisions: dict[int, dict[str, Decision]] = {}  # by part
        self.labels_of_totals: dict[str, set[str]] = defaultdict(set)
        self._kinds: dict[str, tuple[str | None, bool]] = {}

    def batches(self, raw: bool = False) -> Iterator[Batch]:
        """Yield the rows. No batch is empty."""
        for parsed in self._parsed_blocks(raw, self.table.progress):
            block, typed = parsed.block, parsed.dialect.typed
            decisions = self._decisions_for(parsed)
            columns = {
                name: column.convert(parsed.columns[name], decisions[name], typed, block.place)
                for name, column in self.columns.items()
            }
            if raw:
                yield RawBatch(columns, block.n_rows, block.place, self._as_typed(parsed))
            else:
                yield Batch(columns, block.n_rows, block.place)
        self.has_all_evidence = True
        self.add_notes()

    def survey(self) -> dict[str, Evidence]:
        """Return the evidence of the whole table."""
        evidence = {name: Evidence() for name in self.columns}
        for parsed in self._parsed_blocks(False, None):
            for name, column in parsed.columns.items():
                column.add_to(evidence[name], parsed.part, parsed.example)
        return evidence

    def adopt(self, evidence: Mapping[str, Evidence]) -> None:
        """Go by the evidence of a survey."""
        for name, column in self.columns.items():
            column.evidence = evidence[name]
        self.has_all_evidence = True

    def decide(self, part: int, dialect: Dialect) -> dict[str, Decision]:
        proofs: set[str] = set()
        for column in self.columns.values():
            if Sign.WORD not in column.evidence.rows:
                proofs |= _PROOFS.intersection(column.evidence.examples.get(part, ()))
        around = Surroundings(part, dialect, proofs)
        self.decisions[part] = {name: c.decide(around) for name, c in self.columns.items()}
        return self.decisions[part]

    def accept(self, decisions: Mapping[str, Decision]) -> None:
        for name, column in self.columns.items():
            column.form = decisions[name].form
            self._kinds[name] = self._kind(name, decisions[name])

    def add_notes(self) -> None:
        for decisions in self.decisions.values():
            for name, decision in decisions.items():
                for remark in self.columns[name].remarks(decision):
                    self.table.note(remark)

    def _decisions_for(self, parsed: _ParsedBlock) -> dict[str, Decision]:
        if not self.has_all_evidence:
            is_all = parsed.is_first and parsed.block.is_last and len(self.table.origins) == 1
            for name, column in self.columns.items():
                column.observe(parsed.columns[name], parsed.part, parsed.example, is_all)
            self.has_all_evidence = is_all
        try:
            decisions = self.decide(parsed.part, parsed.dialect)
            is_firm = all(decision.answer.is_firm for decision in decisions.values())
        except InputError:  # later cells may yet explain the one that was refused
            if self.has_all_evidence:
                raise
            decisions, is_firm = {}, False
        if not self.has_all_evidence and (not is_firm or self._revises(decisions)):
            self.adopt(self.survey())
            decisions = self.decide(parsed.part, parsed.dialect)
        is_revised = self._revises(decisions)
        self.accept(decisions)
        if is_revised:
            raise Revised
        return decisions

    def _kind(self, name: str, decision: Decision) -> tuple[str | None, bool]:
        """Return a column's form, and whether typed labels are to be spelled as text."""
        return decision.form, decision.form == Sign.WORD and Sign.TEXT in self.columns[
            name
        ].evidence.rows

    def _revises(self, decisions: Mapping[str, Decision]) -> bool:
        """Whether the kind of a training column changed. A model knows those of its own."""
        return any(
            kind[0] is not None
            and self.columns[name].saved is None
            and kind != self._kind(name, decisions[name])
            for name, kind in self._kinds.items()
        )

    def _parsed_blocks(self, raw: bool, progress: Any) -> Iterator[_ParsedBlock]:
        done, total = 0, sum(origin.size for origin in self.table.origins)
        for number, (origin, part, names) in enumerate(self.table.parts()):
            with self.table.blaming(origin):
                is_first = True
                for columns, block in self._parse_part(origin, part, names, raw):
                    yield _ParsedBlock(columns, block, names, number, part.dialect, is_first)
                    is_first = False
                    if progress:
                        progress(done + round(block.share * origin.size), total)
            done += origin.size

    def _parse_part(
        self, origin: Origin, part: Part, names: Names, raw: bool
    ) -> Iterator[tuple[dict[str, Parsed], CellBlock]]:
        at = {name: names.position(name) for name in self.columns}
        kinds = {at[name]: column.expect for name, column in self.columns.items()}
        spellings = {column.missing().among_values for column in self.columns.values()}
        gaps = (
            sorted(frozenset.intersection(*spellings))
            if spellings and not part.dialect.typed
            else []
        )
        selection, totals = Selection(kinds, raw, self.every_row, {}, gaps), None
        for block in part.blocks(selection):
            if not block.n_rows:
                continue
            cells = {name: block.columns[k] for name, k in at.items()}
            columns = _parse(self.columns, cells, part.dialect.typed)
            if not part.dialect.typed and self.table.options.totals != "keep":
                witnesses = list(columns.values())
                if totals is None:
                    witnesses += self._other_columns(block, selection) if block.is_last else []
                    totals = self._totals_finder(witnesses, origin)
                if rows := totals.find(witnesses, block.place, block.is_last):
                    cells, block = self._without(rows, columns, block)
                    columns = _parse(self.columns, cells, False)
            yield columns, replace(block, place=self.table.place_in(origin, block.place))
            if not (block.is_last or part.dialect.typed):
                for name, parsed in columns.items():
                    self._mark_plain(selection.plain, at[name], self.columns[name], parsed)

    def _totals_finder(self, witnesses: list[Parsed], origin: Origin) -> TotalsFinder:
        if self.every_row:  # nothing is lost, so there is nothing to ask or to tell
            return TotalsFinder(witnesses, True, lambda text: None)
        is_eager = self.table.options.totals == "skip"
        return TotalsFinder(witnesses, is_eager, partial(self.table.note_on, origin))

    def _other_columns(self, block: CellBlock, selection: Selection) -> list[Parsed]:
        """Parse some columns that are not in use, for the evidence that they give on totals."""
        others = [k for k in block.columns if k not in selection.kinds][:MOST_WITNESSES]
        readers = {str(k): ColumnReader("", None, self.table.options) for k in others}
        return list(_parse(readers, {str(k): block.columns[k] for k in others}, False).values())

    def _without(
        self, totals: list[int], columns: Mapping[str, Parsed], block: CellBlock
    ) -> tuple[dict[str, Any], CellBlock]:
        """Leave out rows of totals. If they must stay, clear their words from among numbers."""
        is_data = np.ones(block.n_rows, bool)
        is_data[totals] = False
        cells = {}
        for name, parsed in columns.items():
            if self.every_row:
                is_numeric = self.columns[name].expect == "numbers"
                cells[name] = parsed.without_words(~is_data) if is_numeric else parsed.cells
            else:
                cells[name] = parsed.take(is_data)
                self.labels_of_totals[name].update(parsed.words_in(totals))
        if self.every_row:
            return cells, block
        rows = np.flatnonzero(is_data)
        return cells, replace(block, n_rows=len(rows), place=among(block.place, rows))

    def _mark_plain(
        self, plain: dict[int, Any], k: int, column: ColumnReader, parsed: Parsed
    ) -> None:
        """Let the part's parser convert a column of bare numbers whose decimal mark is known."""
        if column.holds_labels or not parsed.is_plain:
            plain.pop(k, None)
        elif Sign.TEXT in parsed.signs:
            question = QUESTIONS[Sign.NUMBER]
            marks = question.proved(parsed.signs) or [column.options.decimal]
            if marks[0] or not any(sign in parsed.signs for sign in question.doubts):
                plain[k] = marks[0] or plain.get(k)

    def _as_typed(self, parsed: _ParsedBlock) -> Any:
        """Return the cells as typed, in the order of the first part's columns."""
        cells, n_rows = list(parsed.block.cells), parsed.block.n_rows
        if parsed.names.all != self.table.names:
            found = map(parsed.names.candidates, self.table.names)
            cells = [cells[at[0]] if at else pa.nulls(n_rows, pa.string()) for at in found]
        return pa.RecordBatch.from_arrays(cells, names=list(self.table.header))


def _parse(
    columns: Mapping[str, ColumnReader], cells: Mapping[str, Any], typed: bool
) -> dict[str, Parsed]:
    """Parse a block. A file's columns are tried together as bare numbers, and then one by one."""
    plain: dict[str, Parsed | None] = {}
    groups = defaultdict(list)
    for name, column in columns.items():
        if not (typed or column.holds_labels) and arrow.is_text(cells[name]):
            groups[column.missing()].append(name)
    for missing, names in groups.items():
        step = max(1, _PARSED_TOGETHER // max(1, len(cells[names[0]])))
        for group in (names[start : start + step] for start in range(0, len(names), step)):
            plain.update(zip(group, parse_plain([cells[n] for n in group], missing), strict=True))
    return {name: plain.get(name) or c.parse(cells[name], typed) for name, c in columns.items()}
