"""Exact order statistics of rows that need not fit in memory."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks

# A chunk's finite values, and how often each is repeated (None for once).
Values: TypeAlias = Callable[[Chunk], tuple[Array, Array | None]]

# Up to this many values are gathered and sorted, in one pass.
GATHERED = 1 << 20
# Of more, each pass finds the next bits of every wanted value. These add up to a float's 64.
_BITS_A_PASS = (11, 11, 11, 11, 10, 10)
_SIGN = np.uint64(1 << 63)


class _Gathered(NamedTuple):
    total: int
    size: int
    parts: list[tuple[Array, Array | None]]  # empty once there are too many


class Distribution:
    """The values of all chunks. `total` counts them, repeats included."""

    def __init__(self, chunks: Chunks, values: Values) -> None:
        self._chunks, self._values = chunks, values
        self.total, _, self._parts = chunks.fold(partial(_gather, values), _merge)

    def smallest(self, ranks: Sequence[int] | Array) -> Array:
        """Return the values at these positions in sorted order, counted from 0."""
        ranks = np.asarray(ranks)
        if self._parts:
            values, repeats = (
                None if arrays[0] is None else np.concatenate(arrays)
                for arrays in zip(*self._parts, strict=True)
            )
            assert values is not None
            values, before = _sorted(values, repeats)
            return values[np.searchsorted(before, ranks, side="right") - 1]
        keys, shift = np.zeros(len(ranks), dtype=np.uint64), 64
        for bits in _BITS_A_PASS:
            shift -= bits
            steps = np.arange(1 << bits, dtype=np.uint64) << np.uint64(shift)
            below = self._chunks.fold(partial(_count_below, self._values, keys, steps))
            keys = keys + steps[(below <= ranks[:, None]).sum(axis=1) - 1]
        return np.where(keys >= _SIGN, keys ^ _SIGN, ~keys).view(np.float64)

    def quantiles(self, shares: Array) -> Array:
        """Return the quantiles as R does by default, between the two nearest values."""
        position = 1 + (self.total - 1) * shares
        ranks = np.concatenate([np.floor(position), np.ceil(position)]).astype(np.int64) - 1
        low, high = self.smallest(ranks).reshape(2, -1)
        return np.where(low == high, low, (1 - position % 1) * low + position % 1 * high)


def _gather(values: Values, chunk: Chunk) -> _Gathered:
    x, repeats = values(chunk)
    total = len(x) if repeats is None else int(repeats.sum())
    return _Gathered(total, len(x), [(x, repeats)] if len(x) <= GATHERED else [])


def _merge(left: _Gathered, right: _Gathered) -> _Gathered:
    size = left.size + right.size
    parts = left.parts + right.parts if size <= GATHERED else []
    return _Gathered(left.total + right.total, size, parts)


def _sorted(values: Array, repeats: Array | None) -> tuple[Array, Array]:
    """Return the values in order, and how many lie before each of them and before the end."""
    if repeats is None:
        return np.sort(values), np.arange(len(values) + 1)
    order = np.argsort(values)
    return values[order], np.append(0, np.cumsum(repeats[order]))


def _count_below(values: Values, keys: Array, steps: Array, chunk: Chunk) -> Array:
    """Count the values below each key plus each step. Keys are integers in the floats' order."""
    x, repeats = values(chunk)
    bits = np.ascontiguousarray(x).view(np.uint64)
    own, before = _sorted(np.where(bits >= _SIGN, ~bits, bits | _SIGN), repeats)
    return before[np.searchsorted(own, keys[:, None] + steps)]
