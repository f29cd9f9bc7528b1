"""Which columns each term makes, and what they are called. The rules are formulaic's and R's."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from fitline.design.design import Design, Factor
from fitline.design.limits import MAX_COLUMNS
from fitline.errors import InputError
from fitline.reading.labels import Lookup

# Factor names, each with whether it leaves out its reference level.
_Scope: TypeAlias = tuple[tuple[str, bool], ...]


class Coding(NamedTuple):
    """A factor as one term uses it."""

    factor: Factor
    omitted: int | None  # the position of the level that makes no column

    @property
    def width(self) -> int:
        if self.factor.categorical:
            return len(self.factor.levels) - (self.omitted is not None)
        return self.factor.expression.degree

    def names(self) -> list[str]:
        name, levels = self.factor.name, self.factor.levels
        if self.factor.categorical:
            mark = "" if self.omitted is None else "T."
            return [f"{name}[{mark}{v}]" for k, v in enumerate(levels) if k != self.omitted]
        if self.factor.expression.is_basis:
            return [f"{name}[{k + 1}]" for k in range(self.width)]
        return [name]


class Span(NamedTuple):
    """Adjacent columns: every product of one column from each coding, the first running fastest."""

    codings: tuple[Coding, ...]

    @property
    def width(self) -> int:
        return math.prod(coding.width for coding in self.codings)

    @property
    def filled(self) -> int:
        """The most columns that are not zero in any one row."""
        return math.prod(coding.width for coding in self.codings if not coding.factor.categorical)

    def names(self) -> list[str]:
        slowest_first = product(*(coding.names() for coding in reversed(self.codings)))
        return [":".join(reversed(parts)) for parts in slowest_first]


def lay_out(design: Design) -> list[Span]:
    """Return the columns of a design, such that none is spanned by the others by construction."""
    factors = {factor.name: factor for factor in design.factors}
    references = {name: reference_position(f) for name, f in factors.items() if f.categorical}
    covered: set[frozenset[tuple[str, bool]]] = {frozenset()} if design.intercept else set()
    spans = []
    for term in design.terms:
        # All levels of a factor span the same as its contrasts and the term without it.
        choices = [[(n, True), None] if n in references else [(n, False)] for n in term]
        pieces = [tuple(filter(None, choice)) for choice in product(*choices)]
        fresh = [piece for piece in pieces if frozenset(piece) not in covered]
        covered.update(map(frozenset, fresh))
        for scope in _joined(fresh):
            codings = (Coding(factors[n], references[n] if less else None) for n, less in scope)
            spans.append(Span(tuple(codings)))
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


def reference_position(factor: Factor) -> int:
    """Return the position of a factor's reference among its levels, or -1 if it is not there."""
    return 0 if factor.reference is None else Lookup(factor.levels).code(factor.reference)


def _check_width(spans: Sequence[Span]) -> None:
    width = sum(span.width for span in spans)
    if width > MAX_COLUMNS:
        widest = max(spans, key=lambda span: span.width)
        term = ":".join(coding.factor.name for coding in widest.codings)
        raise InputError(
            f"The model would have {width:,} columns, and the limit is {MAX_COLUMNS:,}. The term "
            f"{term!r} makes {widest.width:,} of them: leave it out, or merge its rare levels."
        )
