"""What a model is made of: a target, and terms that are products of factors."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from fitline.tables.columns import Label
from fitline.tables.expressions import Expression, column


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
