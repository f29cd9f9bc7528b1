"""What a model is made of: a target, and terms that are products of factors."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from fitline.design.expressions import Expression, column
from fitline.reading.columns import Label
from fitline.reading.labels import label_array


@dataclass(frozen=True)
class Factor:
    """A column, or something computed from columns, under the name that a summary gives it.

    A categorical factor is a plain column. The scan gives it `levels`.
    """

    name: str
    expression: Expression
    categorical: bool = False
    reference: Label | None = None  # the level that the others are measured from; else the first
    levels: tuple[Label, ...] = ()


def plain(name: str) -> Factor:
    return Factor(name, column(name))


@dataclass(frozen=True)
class Design:
    """target ~ terms + offsets. Each term lists its factors by name."""

    target: Factor
    factors: tuple[Factor, ...]
    terms: tuple[tuple[str, ...], ...]
    intercept: bool = True
    offsets: tuple[Factor, ...] = ()

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        factors = (*self.factors, *self.offsets)
        return tuple(dict.fromkeys(name for f in factors for name in f.expression.columns))

    def without(self, names: Collection[str]) -> Design:
        """Return the design less the named factors and every term that has one of them."""
        terms = tuple(term for term in self.terms if not any(name in names for name in term))
        used = {name for term in terms for name in term}
        return replace(self, terms=terms, factors=tuple(f for f in self.factors if f.name in used))

    def __str__(self) -> str:
        parts = [] if self.intercept else ["0"]
        parts += [":".join(term) for term in self.terms] + [f.name for f in self.offsets]
        return f"{self.target.name} ~ {' + '.join(parts) or '1'}"


_STRICTNESS = ("labels", "categories", None, "numbers")


def column_kinds(design: Design, *, settled: bool, target: bool) -> dict[str, str | None]:
    """Return what each column has to hold. Until a design is `settled`, a bare name may be either.

    A column that is both a number and a category is read as numbers, which can serve as both.
    """
    kinds: dict[str, str | None] = {}
    for factor in (*([design.target] if target else []), *design.factors, *design.offsets):
        bare = factor.expression.is_column
        kind = "numbers" if settled or not bare else None
        if bare and factor.categorical:
            # The reader knows how a file writes its numbers, such as 0,5 for the level 0.5.
            numeric = label_array(factor.levels).dtype.kind in "if"
            kind = "categories" if settled and numeric else "labels"
        for name in factor.expression.columns:
            kinds[name] = max(kind, kinds.get(name, kind), key=_STRICTNESS.index)
    return kinds
