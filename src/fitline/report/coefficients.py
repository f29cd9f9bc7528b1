"""The report's table of coefficients: by column, with each reference level and joint test."""

from collections import defaultdict
from typing import NamedTuple

from fitline.design.encoding import Encoding
from fitline.findings.column_tests import ColumnTests
from fitline.findings.notation import UsersWord
from fitline.findings.term_labels import TermLabel, crossed, full_label, short_label, term_labels
from fitline.inference.display.numbers import ABSENT, number, ratio
from fitline.inference.display.summary_tables import MOST_TERMS, has_errors, marks
from fitline.inference.hypotheses import Test
from fitline.inference.summary import Summary
from fitline.inference.terms import Term
from fitline.language import Message, commas

# A longer group shows its first rows, and has them all in a list at the end of the page.
LONGEST_GROUP, FIRST_ROWS = 30, 10


class CoefficientRow(NamedTuple):
    name: str
    aside: str  # such as its reference level
    cells: list[str]
    mark: str  # in the place of the cells, for a term without an estimate
    is_clear: bool = False


class CoefficientGroup(NamedTuple):
    """Rows under a heading. A row that can stand alone has none."""

    heading: str
    aside: str
    test: str
    rows: list[CoefficientRow]

    @property
    def is_long(self) -> bool:
        return len(self.rows) > LONGEST_GROUP

    @property
    def first_rows(self) -> list[CoefficientRow]:
        return self.rows[:FIRST_ROWS] if self.is_long else self.rows

    @property
    def rest(self) -> Message:
        return Message(
            "{n:,} more, which the page on a screen lists below", n=len(self.rows) - FIRST_ROWS
        )

    @property
    def whole(self) -> Message:
        return Message("All {n:,} coefficients of {name}", n=len(self.rows), name=self.heading)


class CoefficientTable(NamedTuple):
    header: list[str]
    groups: list[CoefficientGroup]
    n_hidden: int


def readable_p(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def coefficient_table(encoding: Encoding, summary: Summary, tests: ColumnTests) -> CoefficientTable:
    by_columns: dict[frozenset[str], list[TermLabel]] = defaultdict(list)
    for label in term_labels(encoding)[: MOST_TERMS // summary.family.n_contrasts]:
        by_columns[frozenset(label.columns)].append(label)
    cells = _Cells(summary)
    groups = [_group(encoding, cells, tests, columns, own) for columns, own in by_columns.items()]
    names = set(encoding.names)
    if first := [term for term in summary.terms if term.name not in names]:
        groups.append(_intercepts(cells, first))
    n_shown = sum(len(group.rows) for group in groups)
    return CoefficientTable(cells.header, groups, len(summary.terms) - n_shown)


class _Cells:
    def __init__(self, summary: Summary) -> None:
        self.summary, self.tested, self.ratio_name = (
            summary,
            has_errors(summary),
            summary.family.ratio_name,
        )
        self.by_class = summary.family.n_contrasts > 1
        self.marks = dict(zip(map(id, summary.terms), marks(summary, summary.terms), strict=True))

    @property
    def header(self) -> list[str]:
        limits = Message("{level:g}% interval", level=100 * self.summary.level)
        header: list[str] = [self.ratio_name] if self.ratio_name else [Message("estimate")]
        header += [limits, "p"] if self.tested else []
        header += [Message("coefficient")] if self.ratio_name else []
        return header + [Message("std. error")] * self.tested

    def row(self, term: Term, name: str, aside: str = "", has_ratio: bool = True) -> CoefficientRow:
        def written(value: float | None) -> str:
            if not self.ratio_name:
                return number(value)
            return ratio(value, term) if has_ratio else ""

        cells = [written(term.coef)]
        if self.tested:
            limits = Message(
                "{low} to {high}", low=written(term.ci_low), high=written(term.ci_high)
            )
            cells.append(
                "" if not has_ratio and self.ratio_name else ABSENT if term.se is None else limits
            )
            cells.append(ABSENT if term.p is None else readable_p(term.p))
        cells += [number(term.coef)] if self.ratio_name else []
        cells += [number(term.se)] * self.tested
        is_clear = term.p is not None and term.p < 1 - self.summary.level
        return CoefficientRow(name, aside, cells, self.marks[id(term)], is_clear)


def _of_class(name: str, term: Term) -> str:
    return (
        name
        if term.label is None
        else Message("{name} → {label}", name=name, label=str(term.label))
    )


def _group(
    encoding: Encoding,
    cells: _Cells,
    tests: ColumnTests,
    columns: frozenset[str],
    labels: list[TermLabel],
) -> CoefficientGroup:
    references = dict.fromkeys(
        (part.name, part.reference)
        for own in labels
        for part in own.parts
        if part.reference is not None
    )
    aside: str = ""
    if references:
        aside = Message(
            "reference: {levels}", levels=commas(UsersWord(level) for _, level in references)
        )
    elif [part.name for part in labels[0].parts] in ([name] for name in encoding.conventions.dates):
        aside = Message("per day")
    if len(labels) == 1 and not cells.by_class:
        [term] = tests.terms([labels[0].position])
        return CoefficientGroup("", "", "", [cells.row(term, full_label(labels[0]), aside)])
    heading = crossed(list(labels[0].columns))
    is_alone = [short_label(label) for label in labels] == [heading]  # so the class names each row
    rows = [
        cells.row(term, _of_class("" if is_alone else short_label(label), term))
        for label in labels
        for term in tests.terms([label.position])
    ]
    test = tests.type_two(columns) if cells.tested else None
    return CoefficientGroup(heading, aside, _test_text(test), rows)


def _test_text(test: Test | None) -> str:
    if test is None:
        return ""
    law = f"χ²({test.df:,})" if test.df_residual is None else f"F({test.df}, {test.df_residual})"
    p = "p < 0.001" if test.p < 0.001 else f"p = {test.p:.3f}"
    return Message(
        "jointly {p}; {law} = {statistic}", p=p, law=law, statistic=f"{test.statistic:,.2f}"
    )


def _intercepts(cells: _Cells, terms: list[Term]) -> CoefficientGroup:
    """Their exponentials compare nothing, so they are given no ratio."""
    if cells.summary.family.response.ordered:
        rows = [cells.row(term, term.name, has_ratio=False) for term in terms]
        heading = Message("Cut points")
    else:
        rows = [
            cells.row(term, _of_class(Message("Intercept"), term), has_ratio=False)
            for term in terms
        ]
        heading = Message("Intercept")
    rows = [row._replace(is_clear=False) for row in rows]
    return CoefficientGroup(heading if len(rows) > 1 else "", "", "", rows)
