"""Finds the levels of each factor, among the rows that are fitted."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.design.design import Factor, plain
from fitline.design.evaluation import column_of
from fitline.errors import InputError
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.columns import Column, Label, Labels, Numbers
from fitline.reading.labels import Lookup, as_labels, meaning, sort_labels
from fitline.reading.options import MAX_LEVELS
from fitline.reading.profiles import too_many_levels
from fitline.text import listing

# The first rows of a chunk often settle what its levels are, which saves going through the rest.
_FIRST_ROWS = 4096


class Seen(NamedTuple):
    """The labels that occur, or None if there are too many, and the orders that were declared."""

    labels: frozenset[Label] | None
    declared: frozenset[tuple[Label, ...]] = frozenset()
    unranked: bool = False

    @property
    def declared_order(self) -> tuple[Label, ...] | None:
        """The labels in the order that all chunks declared, if there is one."""
        match list(self.declared):
            case [order] if self.labels is not None and self.labels <= set(order):
                return tuple(level for level in order if level in self.labels)
        return None

    def respelled(self) -> "Seen":
        """Turn a text file's labels into the numbers or booleans that all of them spell."""
        values = [meaning(label) for label in self.labels or ()]
        if not values or self.declared or any(isinstance(value, str) for value in values):
            return self
        if len({isinstance(value, bool) for value in values}) > 1:
            return self
        return Seen(frozenset(values))


def occurring(column: Labels) -> list[Label]:
    """Return the levels that some row has."""
    used = np.zeros(len(column.levels) + 1, dtype=bool)  # a gap, -1, marks the last
    used[column.codes[:_FIRST_ROWS]] = True
    if used[:-1].all():
        return list(column.levels)
    used[column.codes[_FIRST_ROWS:]] = True
    return list(map(column.levels.__getitem__, np.flatnonzero(used[:-1]).tolist()))


def _seen_in(column: Column, most: float) -> Seen:
    if isinstance(column, Numbers) and most < len(column.values):
        head = np.unique(column.values[: 4 * int(most)])
        if len(head) > most + np.isnan(head[-1]):
            return Seen(None)
        if len(head) == 2 and _is_all(column.values, head):
            column = Numbers(head)
    labels = as_labels(column)
    used = frozenset(occurring(labels))
    declared = frozenset([labels.levels] if labels.declared and used else [])
    return Seen(used if len(used) <= most else None, declared, labels.unranked)


def _is_all(values: Array, candidates: Array) -> bool:
    return sum(np.count_nonzero(values == value) for value in candidates) == len(values)


def _seen_in_chunk(factors: Sequence[Factor], most: float, chunk: Chunk) -> list[Seen]:
    return [_seen_in(column_of(factor, chunk), most) for factor in factors]


def _merge(most: float, lefts: list[Seen], rights: list[Seen]) -> list[Seen]:
    def merged(left: Seen, right: Seen) -> Seen:
        if left.labels is None or right.labels is None:
            return Seen(None)
        labels = left.labels if right.labels <= left.labels else left.labels | right.labels
        # Two orders are enough to show that the chunks disagree.
        declared = left.declared if len(left.declared) > 1 else left.declared | right.declared
        return Seen(
            labels if len(labels) <= most else None, declared, left.unranked or right.unranked
        )

    return list(map(merged, lefts, rights))


def seen_labels(factors: Sequence[Factor], chunks: Chunks, most: float) -> list[Seen]:
    if not factors:
        return []
    return chunks.fold(partial(_seen_in_chunk, factors, most), partial(_merge, most))


def in_order(factor: Factor, seen: Seen) -> tuple[tuple[Label, ...], list[Message]]:
    """Return the labels as `levels=` lists them, or else as declared, or else sorted; and notes."""
    found = seen.declared_order or sort_labels(seen.labels or ())
    if not factor.levels:
        return found, []
    lookup = Lookup(factor.levels)
    positions = {label: lookup.code(label) for label in found}
    if unlisted := [label for label, position in positions.items() if position < 0]:
        raise InputError(
            f"{factor.name!r} does not list {listing(unlisted)}, which the rows have. Add to "
            "levels=, or leave such rows out with where=."
        )
    used = set(positions.values())
    absent = [level for position, level in enumerate(factor.levels) if position not in used]
    levels = tuple(sorted(found, key=positions.__getitem__))
    if not absent:
        return levels, []
    note = Message(
        "No fitted row of {name!r} is {absent}, which levels= lists.",
        name=factor.expression.column,
        absent=listing(absent),
    )
    return levels, [note]


def check_reference(factor: Factor) -> None:
    if factor.reference_position < 0:
        raise InputError(
            f"{factor.name!r}: the reference {factor.reference!r} is not in the rows that are "
            f"fitted. Choose one of {listing(factor.levels)}."
        )


def with_levels(
    factors: Sequence[Factor], chunks: Chunks, untyped: Collection[str]
) -> tuple[tuple[Factor, ...], list[Message]]:
    """Return the factors with their levels, and notes. `untyped` columns were read as typed."""
    categorical = [factor for factor in factors if factor.categorical]
    found, notes = {}, []
    for factor, seen in zip(categorical, seen_labels(categorical, chunks, MAX_LEVELS), strict=True):
        name = factor.expression.column
        if seen.labels is None:
            raise too_many_levels(name)
        if not seen.labels:
            raise nothing_to_fill_with(name)
        levels, level_notes = in_order(factor, seen.respelled() if name in untyped else seen)
        found[factor.name] = replace(factor, levels=levels)
        check_reference(found[factor.name])
        notes += level_notes
    return tuple(found.get(factor.name, factor) for factor in factors), notes


def nothing_to_fill_with(name: str) -> InputError:
    return InputError(
        f"Column {name!r} has no value in the rows that are fitted, so its gaps cannot be filled. "
        "Leave it out."
    )


def check_quoted_levels(factors: Sequence[Factor], chunks: Chunks) -> None:
    """Refuse a comparison with a text that no row has: a slip that would pass for a true answer."""
    for factor in factors:
        for reader in factor.expression.readers():
            if reader.labels:
                name = reader.arguments[0].column
                found = chunks.fold(partial(_found, name, reader.labels))
                if not found.all():
                    [seen] = seen_labels([plain(name)], chunks, MAX_LEVELS)
                    levels = f" It has {listing(sort_labels(seen.labels))}." if seen.labels else ""
                    raise InputError(
                        f"In {factor.name[:200]}, column {name!r} is never "
                        f"{reader.labels[int(found.argmin())]!r}.{levels} Correct the text, or "
                        "take it out."
                    )


def _found(name: str, labels: Sequence[Label], chunk: Chunk) -> Array:
    """Return which of the labels some row has. Adding two such masks joins them."""
    lookup = Lookup(labels)
    codes = set(map(lookup.code, occurring(as_labels(chunk.columns[name]))))
    return np.array([lookup.code(label) in codes for label in labels])
