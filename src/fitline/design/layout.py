"""Which columns each term makes, and what they are called. The rules are formulaic's and R's."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from fitline.design.design import Design, Factor
from fitline.design.limits import MAX_COLUMNS
from fitline.errors import InputError
from fitline.linalg.arrays import Array

# Factor names, each with whether it leaves out its reference level.
_Scope: TypeAlias = tuple[tuple[str, bool], ...]
MISSING_LEVEL = "(missing)"


class Coding(NamedTuple):
    """A factor as one term uses it.

    A boolean makes one column, its value, if it omits False; and otherwise 1 less that, and that.
    """

    factor: Factor
    omitted: int | None  # the position of the level that makes no column

    @property
    def width(self) -> int:
        if self.factor.categorical:
            return self.factor.n_levels - (self.omitted is not None)
        if self.factor.boolean:
            return 2 - (self.omitted is not None)
        return self.factor.expression.width

    def names(self) -> list[str]:
        factor, name = self.factor, self.factor.name
        if factor.categorical:
            mark = "" if self.omitted is None else "T."
            levels = (*factor.levels, MISSING_LEVEL)[: factor.n_levels]
            return [f"{name}[{mark}{v}]" for k, v in enumerate(levels) if k != self.omitted]
        if factor.boolean and self.omitted is None:
            return [f"{name}[False]", f"{name}[True]"]
        if factor.expression.is_basis:
            return [f"{name}[{k + 1}]" for k in range(self.width)]
        return [name]


class Span(NamedTuple):
    """Adjacent columns: every product of one column from each coding, the first running fastest."""

    codings: tuple[Coding, ...]
    term: int  # the position in the design of the term that it belongs to
    width: int
    filled: int  # the most columns that are not zero in any one row of known levels

    @classmethod
    def of(cls, codings: tuple[Coding, ...], term: int) -> "Span":
        width = filled = 1
        for coding in codings:
            width *= coding.width
            filled *= 1 if coding.factor.categorical else coding.width
        return cls(codings, term, width, filled)

    @property
    def is_coded(self) -> bool:
        """Whether it has several columns, of which a row has 1 in one at most and 0 in the others."""
        return self.width > 1 and all(coding.factor.categorical for coding in self.codings)

    def names(self) -> list[str]:
        if len(self.codings) == 1:
            return self.codings[0].names()
        slowest_first = product(*(coding.names() for coding in reversed(self.codings)))
        return [":".join(reversed(parts)) for parts in slowest_first]


class TermColumns(NamedTuple):
    """A term, the names of its factors, and its columns in X. A term of one level has none."""

    name: str
    factors: frozenset[str]
    columns: Array


def lay_out(design: Design) -> list[Span]:
    """Return the columns of a design, such that none is spanned by the others by construction."""
    factors = {factor.name: factor for factor in design.factors}
    references = {
        f.name: f.reference_position for f in design.factors if f.categorical or f.boolean
    }
    covered: set[frozenset[tuple[str, bool]]] = {frozenset()} if design.intercept else set()
    spans = []
    for position, term in enumerate(design.terms):
        # All levels of a factor span the same as its contrasts and the term without it.
        choices = [[(n, True), None] if n in references else [(n, False)] for n in term]
        pieces = [tuple(filter(None, choice)) for choice in product(*choices)]
        fresh = [piece for piece in pieces if frozenset(piece) not in covered]
        covered.update(map(frozenset, fresh))
        for scope in _joined(fresh):
            codings = (Coding(factors[n], references[n] if less else None) for n, less in scope)
            spans.append(Span.of(tuple(codings), position))
    _check_width(spans)
    return [span for span in spans if span.width]


def _joined(pieces: Sequence[_Scope]) -> list[_Scope]:
    """Wherever one piece is another times a factor's contrasts, use all its levels instead."""
    kept: list[_Scope] = []
    for piece in sorted(pieces, key=len):
        for other in kept:
            extra = set(piece) - set(other)
            if len(piece) == len(other) + 1 and [less for _, less in extra] == [True]:
                whole = tuple((name, less and (name, less) not in extra) for name, less in piece)
                kept = _joined([*(scope for scope in kept if scope != other), whole])
                break
        else:
            kept.append(piece)
    return kept


def _check_width(spans: Sequence[Span]) -> None:
    width = sum(span.width for span in spans)
    if width > MAX_COLUMNS:
        widest = max(spans, key=lambda span: span.width)
        term = ":".join(coding.factor.name for coding in widest.codings)
        raise InputError(
            f"The model would have {width:,} columns, and the limit is {MAX_COLUMNS:,}. The term "
            f"{term!r} makes {widest.width:,} of them: leave it out, or merge its rare levels."
        )
