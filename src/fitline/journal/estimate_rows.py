"""The upper part of a table of models: each term's estimate, and under it its uncertainty."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from fitline.design.encoding import Encoding
from fitline.findings.notation import decimals_for, rounded_text
from fitline.findings.outcome_scale import target_name
from fitline.findings.term_labels import (
    LabelPart,
    TermLabel,
    crossed,
    full_label,
    short_label,
    term_labels,
)
from fitline.inference.display.numbers import stars, telling_decimals
from fitline.inference.display.summary_tables import marks
from fitline.inference.summary import Summary
from fitline.inference.terms import Term
from fitline.journal.grid import Cell, GridRow
from fitline.language import Message, commas

# An exponential beyond this is written as a bound.
LARGEST_LOG_RATIO = 30.0


class Look(NamedTuple):
    """The options of `fitline.table`."""

    uncertainty: str | None
    ratios: bool
    digits: int | None
    stars: bool
    labels: Mapping[str, str]
    drop: tuple[str, ...]


@dataclass(frozen=True)
class ModelColumn:
    """A model, or one class of a softmax. A bare summary has no encoding."""

    name: str
    summary: Summary
    encoding: Encoding | None
    label: Any  # the class
    is_first: bool  # of its model's columns

    def shows_ratios(self, look: Look) -> bool:
        return look.ratios and self.summary.family.ratio_name is not None

    def uncertainty(self, look: Look) -> str:
        return look.uncertainty or ("limits" if self.shows_ratios(look) else "errors")

    @property
    def outcome(self) -> str:
        return (self.summary.target or "") if self.encoding is None else target_name(self.encoding)

    @property
    def absorbed(self) -> list[str]:
        return [effect.name for effect in self.encoding.fixed_effects] if self.encoding else []

    @property
    def other_names(self) -> list[str]:
        """Those that the table shows besides its terms'."""
        return [self.outcome, *self.absorbed, *(self.encoding.cluster if self.encoding else ())]

    @cached_property
    def terms(self) -> list[tuple[TermLabel, Term, str]]:
        """Each term with its label and its mark. The label of an intercept has no columns."""
        summary = self.summary
        terms = [term for term in summary.terms if term.label == self.label]
        first = summary.family.intercept_terms(summary.classes)
        known = {}
        if self.encoding is not None:
            known = dict(zip(self.encoding.names, term_labels(self.encoding), strict=True))

        def label_of(name: str) -> TermLabel:
            part = LabelPart(Message("Intercept") if name == "Intercept" else name)
            return known.get(name) or TermLabel(-1, () if name in first else (name,), (part,))

        return list(
            zip((label_of(t.name) for t in terms), terms, marks(summary, terms), strict=True)
        )


def estimate_rows(columns: Sequence[ModelColumn], look: Look) -> Iterator[GridRow]:
    """Terms come by column, in the order in which the models bring them, and intercepts last."""
    groups: dict[Hashable, dict[Hashable, TermLabel]] = {}
    for label in sorted(
        (label for column in columns for label, _, _ in column.terms),
        key=lambda own: not own.columns,
    ):
        if not {*label.columns, *(part.name for part in label.parts)}.intersection(look.drop):
            group = frozenset(label.columns), frozenset(label.references)
            groups.setdefault(group, {}).setdefault(label.key, _renamed(label, look.labels))
    found = [{label.key: (term, mark) for label, term, mark in column.terms} for column in columns]
    for labels in groups.values():
        first = next(iter(labels.values()))
        has_heading = len(labels) > 1 and any(part.level is not None for part in first.parts)
        if has_heading:
            yield GridRow(
                _with_reference(crossed(list(first.columns)), first), [Cell()] * len(columns)
            )
        for key, label in labels.items():
            pairs = [
                _cells(*own[key], column, look, bool(label.columns))
                if key in own
                else (Cell(), Cell())
                for own, column in zip(found, columns, strict=True)
            ]
            name = short_label(label) if has_heading else _with_reference(full_label(label), label)
            yield GridRow(name, [upper for upper, _ in pairs], has_heading)
            if any(lower.text for _, lower in pairs):
                yield GridRow("", [lower for _, lower in pairs])


def _renamed(label: TermLabel, names: Mapping[str, str]) -> TermLabel:
    parts = tuple(part._replace(name=names.get(part.name, part.name)) for part in label.parts)
    return TermLabel(label.position, tuple(names.get(name, name) for name in label.columns), parts)


def _with_reference(name: str, label: TermLabel) -> str:
    """An interaction's references are those of its columns, which have their own rows."""
    if len(label.parts) > 1 or not label.references:
        return name
    return Message("{name} (ref. {level})", name=name, level=commas(label.references))


def _cells(
    term: Term, mark: str, column: ModelColumn, look: Look, is_slope: bool
) -> tuple[Cell, Cell]:
    if mark:
        return Cell(mark), Cell()
    is_cut_point = not is_slope and column.summary.family.response.ordered
    as_ratio = column.shows_ratios(look) and not is_cut_point
    decimals = _decimals(term, as_ratio) if look.digits is None else look.digits

    def number(value: float, is_log: bool = as_ratio) -> Cell:
        if is_log and abs(value) > LARGEST_LOG_RATIO:
            return Cell(">1e+13" if value > 0 else "<1e-13")
        value = math.exp(value) if is_log else value
        own = max(decimals, decimals_for(value, 1)) if is_log and look.digits is None else decimals
        return Cell(rounded_text(value, own), value=value)

    upper = number(term.coef)._replace(stars=stars(term.p) if look.stars else "")
    kind, lower = column.uncertainty(look), Cell()
    if kind == "limits" and term.ci_low is not None and term.ci_high is not None:
        low, high = number(term.ci_low).text, number(term.ci_high).text
        lower = Cell(f"[{low}{';' if ',' in low + high else ','} {high}]")
    elif kind == "errors" and term.se is not None:
        # By the delta method, a ratio's error is the ratio times that of its logarithm.
        error = term.se * (math.exp(min(term.coef, 700)) if as_ratio else 1)
        lower = Cell(f"({number(error, False).text})", value=error)
    elif kind == "p" and term.p is not None:
        lower = Cell("(<0.001)") if term.p < 0.001 else Cell(f"({term.p:.3f})", value=term.p)
    return upper, lower


def _decimals(term: Term, as_ratio: bool) -> int:
    """Three; more where a term would show too few digits, and fewer where it would show many."""
    if as_ratio:
        return min(12, max(3, telling_decimals(term)))
    usual = min(3, max(0, decimals_for(max(abs(term.coef), term.se or 0), 4)))
    return max(usual, telling_decimals(term))
