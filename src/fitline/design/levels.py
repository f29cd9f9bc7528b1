"""Finds the classes of the target and the levels of each factor, among the rows that are fitted."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.design.design import Factor
from fitline.design.encoding import cells
from fitline.design.layout import reference_position
from fitline.design.limits import MAX_CLASSES
from fitline.errors import InputError
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.columns import Column, Label, Numbers
from fitline.reading.labels import as_labels, meaning, sort_labels, tally
from fitline.reading.options import MAX_LEVELS
from fitline.reading.profiles import too_many_levels
from fitline.text import listing

# A target with at most this many whole values may well be classes that were given numbers.
FEW_VALUES = 10


class Seen(NamedTuple):
    """The labels that occur, or None if there are too many, and the orders that were declared."""

    labels: frozenset[Label] | None
    declared: frozenset[tuple[Label, ...]] = frozenset()

    def ordered(self) -> tuple[Label, ...]:
        assert self.labels is not None
        match list(self.declared):
            case [order] if self.labels <= set(order):
                return tuple(level for level in order if level in self.labels)
        return sort_labels(self.labels)


def _seen_in(column: Column, most: float) -> Seen:
    if isinstance(column, Numbers) and most < len(column.values):
        # A continuous column gives itself away in its first rows, which saves sorting it all.
        head = column.values[: 4 * int(most)]
        if len(np.unique(head)) > most:
            return Seen(None)
    labels = as_labels(column)
    used = frozenset(tally(labels))
    declared = frozenset([labels.levels] if labels.declared and used else [])
    return Seen(used if len(used) <= most else None, declared)


def _seen_in_chunk(factors: Sequence[Factor], most: float, chunk: Chunk) -> list[Seen]:
    return [_seen_in(cells(factor, chunk), most) for factor in factors]


def _merge(most: float, lefts: list[Seen], rights: list[Seen]) -> list[Seen]:
    def merged(left: Seen, right: Seen) -> Seen:
        if left.labels is None or right.labels is None:
            return Seen(None)
        labels = left.labels if right.labels <= left.labels else left.labels | right.labels
        # Two orders are enough to show that the chunks disagree.
        declared = left.declared if len(left.declared) > 1 else left.declared | right.declared
        return Seen(labels if len(labels) <= most else None, declared)

    return list(map(merged, lefts, rights))


def seen_labels(factors: Sequence[Factor], chunks: Chunks, most: float) -> list[Seen]:
    if not factors:
        return []
    return chunks.fold(partial(_seen_in_chunk, factors, most), partial(_merge, most))


def _respelled(seen: Seen) -> Seen:
    """Turn a text file's labels into the numbers or booleans that all of them spell."""
    values = {meaning(label) for label in seen.labels or ()}
    if not values or seen.declared or any(isinstance(value, str) for value in values):
        return seen
    if len({isinstance(meaning(label), bool) for label in seen.labels or ()}) > 1:
        return seen
    return Seen(frozenset(values))


def with_levels(
    factors: Sequence[Factor], chunks: Chunks, untyped: Collection[str]
) -> tuple[tuple[Factor, ...], list[str]]:
    """Return the factors with their levels, and notes. `untyped` columns were read as typed."""
    categorical = [factor for factor in factors if factor.categorical]
    found, notes = {}, []
    for factor, seen in zip(categorical, seen_labels(categorical, chunks, MAX_LEVELS), strict=True):
        name = factor.expression.column
        if seen.labels is None:
            raise too_many_levels(name)
        levels = (_respelled(seen) if name in untyped else seen).ordered()
        found[factor] = replace(factor, levels=levels)
        if reference_position(found[factor]) < 0:
            raise InputError(
                f"Term {factor.name!r}: the reference {factor.reference!r} is not in the rows "
                f"that are fitted. Choose one of {listing(levels)}."
            )
        if len(levels) == 1:
            notes.append(f"Column {name!r} is {levels[0]!r} in every row, so it explains nothing.")
    return tuple(found.get(factor, factor) for factor in factors), notes


def with_classes(
    target: Factor, kind: str | None, chunks: Chunks, untyped: Collection[str]
) -> tuple[Factor, list[str]]:
    """Return the target, with levels if the fit is logistic, and a note if that was chosen here."""
    if kind == "linear":
        return replace(target, categorical=False), []
    labelled = target.categorical or kind == "logistic"
    [seen] = seen_labels([target], chunks, MAX_CLASSES if labelled else FEW_VALUES)
    if target.expression.column in untyped:
        seen = _respelled(seen)
    values = sort_labels(seen.labels or ())
    if not labelled and len(values) != 2:
        note = f"Fitting a linear model, since {target.name!r} holds numbers."
        if len(values) > 2 and all(isinstance(value, int) for value in values):
            note += (
                f" They are only {listing(values, FEW_VALUES)}: if these stand for classes, "
                "use kind='logistic' (--kind logistic)."
            )
        return target, [note]
    _check_classes(target.name, values)
    model = "a logistic" if len(values) == 2 else "a softmax (multinomial logistic)"
    note = f"Fitting {model} model, since {target.name!r} has the classes {listing(values)}."
    return replace(target, categorical=True, levels=values), [] if kind else [note]


def _check_classes(name: str, classes: Sequence[Label]) -> None:
    if not classes:
        raise InputError(
            f"The target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
            "Merge the rare ones, or use kind='linear' if it is a quantity."
        )
    if len(classes) == 1:
        raise InputError(
            f"The target {name!r} has only one class, {classes[0]!r}, in the rows that are "
            "fitted. A logistic model needs rows of at least two."
        )
    if len(classes) > 2 and any(isinstance(value, float) and value % 1 for value in classes):
        raise InputError(
            f"The target {name!r} holds fractions ({listing(classes, 4)}), which are not classes. "
            "Use kind='linear'. For proportions, give each outcome a row and use counts."
        )
