"""The levels of an absorbed effect, of which there may be millions."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import repeat

import numpy as np

from fitline.design.design import plain
from fitline.design.levels import seen_labels
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.columns import Batch, Column, Label
from fitline.reading.labels import Lookup, as_labels, sort_labels


@dataclass(frozen=True, eq=False)
class EffectLevels:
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

    @cached_property
    def _lookups(self) -> list[Lookup]:
        return list(map(Lookup, self.labels))

    def codes(self, batch: Batch) -> Array:
        """Return each row's level: -1 where it lacks a value, or no training row had the level."""
        codes = _codes(self._lookups[0], batch.columns[self.columns[0]])
        for position, known in enumerate(self.keys, 1):
            keys = self._paired(codes, position, batch)
            places = np.searchsorted(known, keys).clip(max=len(known) - 1)
            codes = np.where(known[places] == keys, places, -1)
        return codes

    def level_labels(self) -> list[Array]:
        """Return, for each column, the label that each level has in it."""
        codes, positions = np.arange(self.n_levels), []
        for known, labels in zip(self.keys[::-1], self.labels[:0:-1], strict=True):
            codes, position = np.divmod(known[codes], len(labels))
            positions.append(position)
        pairs = zip(self.labels, [codes, *positions[::-1]], strict=True)
        return [np.array(labels, dtype=object)[position] for labels, position in pairs]

    def _paired(self, codes: Array, position: int, batch: Batch) -> Array:
        own = _codes(self._lookups[position], batch.columns[self.columns[position]])
        return np.where((codes < 0) | (own < 0), -1, codes * len(self.labels[position]) + own)

    def _next_keys(self, chunk: Chunk) -> Array:
        return np.unique(self._paired(self.codes(chunk), len(self.keys) + 1, chunk))


def effect_levels(
    effects: Sequence[tuple[str, ...]], rows: Chunks, untyped: Collection[str]
) -> tuple[EffectLevels, ...]:
    """Find the levels in rows without gaps. `untyped` columns were read as typed."""
    names = list(dict.fromkeys(name for effect in effects for name in effect))
    labels = {
        name: sort_labels((seen.respelled() if name in untyped else seen).labels or ())
        for name, seen in zip(
            names, seen_labels(list(map(plain, names)), rows, math.inf), strict=True
        )
    }
    found = []
    for effect in effects:
        levels = EffectLevels(effect, tuple(labels[name] for name in effect))
        for _ in effect[1:]:
            keys = rows.fold(partial(EffectLevels._next_keys, levels), np.union1d)
            levels = replace(levels, keys=(*levels.keys, keys))
        found.append(levels)
    return tuple(found)


def _codes(lookup: Lookup, column: Column) -> Array:
    """Return `lookup.codes(column)`. Only a label that is spelled otherwise costs a Python call."""
    labels = as_labels(column)
    exact = map(lookup.exact.get, labels.levels, repeat(-1))
    positions = np.append(np.fromiter(exact, np.int64, len(labels.levels)), -1)
    others = np.flatnonzero(positions[:-1] < 0).tolist()
    positions[others] = [lookup.code(labels.levels[k]) for k in others]
    return positions[labels.codes]
