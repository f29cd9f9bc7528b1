"""Groups of rows, of which there may be millions: clusters, and the levels of absorbed effects."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import repeat
from typing import Any

import numpy as np

from fitline.design.design import plain
from fitline.design.levels import seen_labels
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.columns import Batch, Label
from fitline.reading.labels import Lookup, WholeLevels, as_labels, sort_labels


@dataclass(frozen=True, eq=False)
class Grouping:
    """Numbers the combinations of some columns that occur, from 0 and in sorted order.

    Columns join one at a time, so that no key overflows. `keys[k]` lists the pairs that occur of
    a combination of the first k + 1 columns and a label of the next, as code * labels + label.
    """

    columns: tuple[str, ...]
    labels: tuple[tuple[Label, ...], ...]  # of each column
    keys: tuple[Array, ...] = ()

    @property
    def n_levels(self) -> int:
        return len(self.keys[-1] if self.keys else self.labels[0])

    @property
    def well_formed(self) -> bool:
        """Whether its parts agree: a check for what comes out of a model file."""
        if not 0 < len(self.columns) == len(self.labels) == len(self.keys) + 1 or not all(
            self.labels
        ):
            return False
        earlier = (len(self.labels[0]), *map(len, self.keys))
        return all(
            keys.dtype.kind == "i"
            and keys.ndim == 1
            and bool((np.diff(keys, prepend=-1, append=count * len(labels)) > 0).all())
            and len(keys) > 0
            for keys, count, labels in zip(self.keys, earlier, self.labels[1:], strict=False)
        )

    @cached_property
    def _lookups(self) -> list[Lookup]:
        return list(map(Lookup, self.labels))

    @cached_property
    def _integers(self) -> list[Array | None]:
        return list(map(_as_integers, self.labels))

    def codes(self, batch: Batch) -> Array:
        """Return each row's level: -1 where it lacks a value, or no training row had the level."""
        codes = self._label_codes(0, batch)
        for position, known in enumerate(self.keys, 1):
            codes = _positions(known, self._paired(codes, position, batch))
        return codes

    def level_labels(self) -> list[Array]:
        """Return, for each column, the label that each level has in it."""
        codes, positions = np.arange(self.n_levels), []
        for known, labels in zip(self.keys[::-1], self.labels[:0:-1], strict=True):
            codes, position = np.divmod(known[codes], len(labels))
            positions.append(position)
        pairs = zip(self.labels, [codes, *positions[::-1]], strict=True)
        return [np.array(labels, dtype=object)[position] for labels, position in pairs]

    def _label_codes(self, position: int, batch: Batch) -> Array:
        """Return each row's place among the labels of the column at this position, or -1."""
        labels, known = as_labels(batch.columns[self.columns[position]]), self._integers[position]
        if known is not None and (own := _as_integers(labels.levels)) is not None:
            if np.array_equal(known, own):
                return labels.codes.astype(np.int64)
            return np.append(_positions(known, own), -1)[labels.codes]
        # Only a label that is spelled otherwise than in training costs a call in Python.
        lookup = self._lookups[position]
        places = np.fromiter(map(lookup.exact.get, labels.levels, repeat(-1)), np.int64)
        others = np.flatnonzero(places < 0).tolist()
        places[others] = [lookup.code(labels.levels[k]) for k in others]
        return np.append(places, -1)[labels.codes]

    def _paired(self, codes: Array, position: int, batch: Batch) -> Array:
        own = self._label_codes(position, batch)
        return np.where((codes < 0) | (own < 0), -1, codes * len(self.labels[position]) + own)

    def _next_keys(self, chunk: Chunk) -> Array:
        return _distinct(np.sort(self._paired(self.codes(chunk), len(self.keys) + 1, chunk)))


def groupings_of(
    effects: Sequence[tuple[str, ...]], rows: Chunks, untyped: Collection[str]
) -> tuple[Grouping, ...]:
    """Find the levels in rows without gaps. `untyped` columns were read as typed."""
    names = dict.fromkeys(name for effect in effects for name in effect)
    labels = {name: _sorted_labels(name, rows, name in untyped) for name in names}
    found = []
    for effect in effects:
        levels = Grouping(effect, tuple(labels[name] for name in effect))
        for _ in effect[1:]:
            keys = rows.fold(partial(Grouping._next_keys, levels), _union)
            levels = replace(levels, keys=(*levels.keys, keys))
        found.append(levels)
    return tuple(found)


def _sorted_labels(name: str, rows: Chunks, is_untyped: bool) -> tuple[Label, ...]:
    if not is_untyped and (whole := rows.fold(partial(_whole_labels, name), _union)) is not None:
        return WholeLevels.of(whole)
    [seen] = seen_labels([plain(name)], rows, math.inf)
    return sort_labels((seen.respelled() if is_untyped else seen).labels or ())


def _whole_labels(name: str, chunk: Chunk) -> Array | None:
    """Return the labels that occur, in order, if all are whole numbers."""
    labels = as_labels(chunk.columns[name])
    if (levels := _as_integers(labels.levels)) is None:
        return None
    return np.sort(levels[np.bincount(labels.codes, minlength=len(levels)) > 0])


def _as_integers(labels: Sequence[Label]) -> Array | None:
    """Return labels as an array if all are integers. Sets and dicts match them far more slowly."""
    if isinstance(labels, WholeLevels) and labels.array.dtype == np.int64:
        return labels.array
    if not labels:
        return np.empty(0, dtype=np.int64)
    if type(labels[0]) is int and (array := np.array(labels)).dtype == np.int64:
        return array
    return None


def _union(left: Array | None, right: Array | None) -> Any:
    """Merge two sorted arrays of distinct integers. A stable sort finds the two runs."""
    if left is None or right is None:
        return None
    return _distinct(np.sort(np.concatenate([left, right]), kind="stable"))


def _distinct(ordered: Array) -> Array:
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def _positions(known: Array, values: Array) -> Array:
    """Return each value's position in a sorted array, or -1."""
    places = np.searchsorted(known, values).clip(max=len(known) - 1)
    return np.where(known[places] == values, places, -1)
