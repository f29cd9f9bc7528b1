"""What a model is made of: a target, and terms that are products of factors."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from fitline.design.expressions import READERS, Expression, column
from fitline.design.limits import MAX_ORDER
from fitline.design.tokens import written_name, written_value
from fitline.reading.columns import Label
from fitline.reading.labels import Lookup, label_array


@dataclass(frozen=True)
class Factor:
    """A column, or something computed from columns, under the name that a summary gives it.

    A categorical term is a plain column. The scan gives it its `levels`; until then they are those
    that `levels=` listed. The levels of a target are its classes, with the reference first.
    """

    name: str
    expression: Expression
    categorical: bool = False
    reference: Label | None = None  # the level that the others are measured from; else the first
    levels: tuple[Label, ...] = ()
    ordered: bool = False  # of a target: whether its classes are in an order that the user declared
    boolean: bool = False  # a number, 0 or 1, that the rank rules treat as two levels
    missing_level: bool = False  # whether one more level, after the others, stands for a gap
    shares: tuple[float, ...] = ()  # of the training rows, by level, if an average level is needed

    @property
    def n_levels(self) -> int:
        return len(self.levels) + self.missing_level

    @property
    def reference_position(self) -> int:
        """The position of the reference among the levels, or -1 if it is not there."""
        return 0 if self.reference is None else Lookup(self.levels).code(self.reference)

    @property
    def is_plain(self) -> bool:
        """Whether it is a column that goes by its own name."""
        return self.expression.is_column and self.name == self.expression.column

    @property
    def is_indicator(self) -> bool:
        return self.categorical or self.boolean or self.expression.is_condition

    @property
    def written(self) -> str:
        """The factor as a formula has to write it."""
        return written_name(self.name) if self.is_plain else self.name

    @property
    def well_formed(self) -> bool:
        return (
            self.expression.well_formed
            and bool(self.expression.columns)
            and self.categorical == bool(self.levels)
            and len(set(self.levels)) == len(self.levels)
            and self.reference_position >= 0
            and (self.categorical or not (self.ordered or self.missing_level))
            and not (self.boolean and (self.categorical or self.expression.is_basis))
            and len(self.shares) in (0, self.n_levels)
            and all(0 <= share <= 1 for share in self.shares)
            and math.isclose(math.fsum(self.shares), bool(self.shares))
        )


def plain(name: str) -> Factor:
    return Factor(name, column(name))


def _columns(factors: Iterable[Factor]) -> list[str]:
    return [name for factor in factors for name in factor.expression.columns]


@dataclass(frozen=True)
class Design:
    """target ~ terms + offsets | absorbed. Each term lists its factors by name.

    With `trials`, the target counts the events among them. Each `absorbed` effect lists the columns
    whose combinations are its levels; `intercept` is then true, as the terms are coded beside one.
    """

    target: Factor
    factors: tuple[Factor, ...]
    terms: tuple[tuple[str, ...], ...]
    intercept: bool = True
    offsets: tuple[Factor, ...] = ()
    trials: Factor | None = None
    absorbed: tuple[tuple[str, ...], ...] = ()

    @property
    def outcomes(self) -> tuple[Factor, ...]:
        return (self.target,) if self.trials is None else (self.target, self.trials)

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_columns(self.outcomes)))

    @property
    def term_inputs(self) -> tuple[str, ...]:
        """The columns that the terms and the offsets read."""
        return tuple(dict.fromkeys(_columns((*self.factors, *self.offsets))))

    @property
    def absorbed_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for effect in self.absorbed for name in effect))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return tuple(dict.fromkeys((*self.term_inputs, *self.absorbed_columns)))

    def without(self, names: Collection[str]) -> Design:
        """Return the design less the named factors and every term that has one of them."""
        if not names:
            return self
        terms = tuple(term for term in self.terms if not any(name in names for name in term))
        used = {name for term in terms for name in term}
        return replace(self, terms=terms, factors=tuple(f for f in self.factors if f.name in used))

    def map_factors(self, change: Callable[[Factor], Factor]) -> Design:
        """Return the design with every factor changed, the outcomes and the offsets included."""
        return replace(
            self,
            target=change(self.target),
            factors=tuple(map(change, self.factors)),
            offsets=tuple(map(change, self.offsets)),
            trials=self.trials and change(self.trials),
        )

    @property
    def well_formed(self) -> bool:
        """Whether its parts agree: a check for what comes out of a model file."""
        names, singles = {factor.name for factor in self.factors}, (*self.outcomes, *self.offsets)
        amounts = self.offsets if self.trials is None else singles
        return (
            all(factor.well_formed for factor in (*singles, *self.factors))
            and not any(f.expression.is_basis or f.missing_level or f.shares for f in singles)
            and not any(factor.categorical for factor in amounts)
            and all(factor.expression.is_column for factor in self.factors if factor.categorical)
            and len(names) == len(self.factors)
            and all(
                0 < len(set(term)) == len(term) <= MAX_ORDER
                for term in (*self.terms, *self.absorbed)
            )
            and names == {name for term in self.terms for name in term}
            and (self.intercept or not self.absorbed)
        )

    def __str__(self) -> str:
        """Return a formula that parses to this design, less the terms that missing="fill" adds."""
        written = {f.name: f.written for f in self.factors if f.expression.operation != "missing"}
        parts = [] if self.intercept else ["0"]
        parts += [":".join(map(written.__getitem__, t)) for t in self.terms if t[0] in written]
        parts += [factor.name for factor in self.offsets]
        effects = " + ".join(":".join(map(written_name, effect)) for effect in self.absorbed)
        return f"{self._left_side()} ~ {' + '.join(parts) or '1'}{effects and ' | '}{effects}"

    def _left_side(self) -> str:
        target, trials = self.target, self.trials
        if trials is not None and trials.is_plain:
            return f"cbind({target.written}, {trials.written} - {target.written})"
        if trials is not None:
            return trials.name
        if target.is_plain and target.reference is not None:  # which `event` has set
            return f"C({target.written}, ref={written_value(target.reference)})"
        return target.written


# "any" asks nothing of a column. None is a bare name, which must be read for what it holds.
_STRICTNESS = ("any", "labels", "categories", None, "numbers")


def column_kinds(design: Design, *, settled: bool, target: bool) -> dict[str, str | None]:
    """Return what each column has to hold. Until a design is `settled`, a bare name may be either.

    A column that is both a number and a category is read as numbers, which can serve as both.
    """
    kinds: dict[str, str | None] = {}

    def need(name: str, kind: str | None) -> None:
        kinds[name] = max(kind, kinds[name], key=_STRICTNESS.index) if name in kinds else kind

    for factor in (*(design.outcomes if target else ()), *design.factors, *design.offsets):
        expression = factor.expression
        if not expression.is_column:
            for reader in expression.readers():
                for name in reader.columns:
                    need(name, READERS[reader.operation])
        elif factor.categorical:
            # The reader knows how a file writes its numbers, such as 0,5 for the level 0.5.
            numeric = settled and label_array(factor.levels).dtype.kind in "if"
            need(expression.column, "categories" if numeric else "labels")
        else:
            need(expression.column, "numbers" if settled else None)
    for name in design.absorbed_columns:
        need(name, "labels")
    return {name: None if kind == "any" else kind for name, kind in kinds.items()}
