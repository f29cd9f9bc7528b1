"""Refuses a number such as -999 that recurs far from its column's others, as a code for missing does."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.language import Message, remark
from fitline.linalg.arrays import Array
from fitline.reading.cells.evidence import MANY
from fitline.reading.cells.words import missing_values
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.columns import Note
from fitline.reading.labels import numbers
from fitline.reading.options import option
from fitline.reading.profiles import Profile

# The sizes of customary codes: runs of 9, 8 or 7, the limits of integers, and that of well logs.
_CUSTOMARY = frozenset(
    [
        *(
            float("9" * n + end)
            for n in range(1, 10)
            for end in ("9", "8", "7", "9.9", "9.99", "9.999")
        ),
        *(float(digit * n) for n in range(2, 10) for digit in "87"),
        *(32767, 32768, 65535, 2**31 - 1, 2**31, 999.25),
    ]
)
_HUGE = 1e20  # the fill values of scientific formats start here
_LEAST = min(_CUSTOMARY)
_SAMPLE = 20_000  # values that show a column's spread


class Suspect(NamedTuple):
    """One end of a column."""

    name: str
    value: float
    shown: float  # as its user knows it, in `unit`
    unit: str

    @property
    def is_customary(self) -> bool:
        return abs(self.shown) in _CUSTOMARY or abs(self.shown) >= _HUGE


class Context(NamedTuple):
    """The rows that have a suspect's value, and the ordinary values of its column."""

    n_rows: int
    first: tuple[int, int] | None  # the chunk and the row
    gap: float  # to the nearest ordinary value
    sample: Array

    def merge(self, later: "Context") -> "Context":
        sample = _thinned(np.concatenate([self.sample, later.sample]))
        gap = min(self.gap, later.gap)
        return Context(self.n_rows + later.n_rows, self.first or later.first, gap, sample)


def suspects(name: str, profile: Profile, unit: str, not_na: frozenset[str]) -> list[Suspect]:
    """Return the ends of a column that may be codes. Those in `not_na` are known to be data."""
    found, allowed = [], missing_values(not_na, not_na).numbers
    for value in (profile.low, profile.high) if profile.low < profile.high else ():
        shown = 100 * value if unit == "%" else value
        if abs(shown) < _LEAST and value % 1:
            continue
        if shown % 1 or abs(shown) >= _HUGE:
            shown = float(f"{shown:.7g}")  # a single-precision -99.99 is -99.98999786
        suspect = Suspect(name, value, shown, "%" if unit == "%" else "")
        is_far_below = value == profile.low < 0 and shown % 1 == 0 and profile.high - value > MANY
        if (suspect.is_customary or is_far_below) and not np.isclose(value, allowed, 1e-6, 0).any():
            found.append(suspect)
    return found


def check_sentinels(found: Sequence[Suspect], chunks: Chunks, note: Note) -> None:
    contexts = chunks.fold(partial(_contexts, found), _merge) if found else []
    for suspect, context in zip(found, contexts, strict=True):
        is_striking = suspect.is_customary and not -99 < suspect.shown < 990
        if not ((context.n_rows > 1 or is_striking) and _is_far_off(suspect, context)):
            continue
        text = f"{suspect.shown:.15g}{suspect.unit}"
        place = max(chunks.each(partial(_place, context.first)))  # all others are empty
        what = Message(
            "Column {name!r}, {place}: {text} lies far from the other values",
            name=suspect.name,
            place=place,
            text=text,
        )
        if context.n_rows > 1:
            raise InputError(
                f"{what}, and {context.n_rows:,} rows have it. Give {option('na', [text])} if it "
                f"stands for a missing value, or {option('not_na', [text])} if it is a number."
            )
        advice = Message(
            "If it stands for a missing value, give {option}.", option=option("na", [text])
        )
        caveat = Message(
            "{what}. If it is a code for a missing value, it distorts the findings.", what=what
        )
        note(remark(Message("{what}.", what=what), advice, caveat))


def _is_far_off(suspect: Suspect, context: Context) -> bool:
    others, gap = context.sample, context.gap
    n_distinct = len(np.unique(others))
    if n_distinct < 2:
        return False
    if abs(suspect.shown) >= _HUGE:
        return bool(gap > 1000 * np.abs(others).max())
    deviations = gap / others.std()
    if not suspect.is_customary:  # such as -200 among concentrations, or -1 among years
        is_alone_below_zero = gap >= -suspect.value
        return bool(n_distinct > MANY and deviations > (3 if is_alone_below_zero else 10))
    if suspect.value < 0:
        return bool(deviations > 1)
    are_prices = np.isin(np.rint(100 * others) % 1000, (*range(99, 1000, 100), 900)).mean() > 0.5
    return bool(deviations > 3 and not are_prices and (suspect.shown > 100 or gap > np.ptp(others)))


def _contexts(found: Sequence[Suspect], chunk: Chunk) -> list[Context]:
    return [_context(suspect, chunk) for suspect in found]


def _merge(lefts: list[Context], rights: list[Context]) -> list[Context]:
    return list(map(Context.merge, lefts, rights))


def _context(suspect: Suspect, chunk: Chunk) -> Context:
    values = numbers(chunk, suspect.name)
    is_it = values == suspect.value
    others = values[~is_it & (values == values)]
    if suspect.is_customary:  # 998 does not make 999 ordinary
        sizes = others * np.sign(suspect.value) * (100 if suspect.unit else 1)
        others = others[~np.isin(np.round(sizes.clip(0, _HUGE), 3), [*_CUSTOMARY, _HUGE])]
    first = (chunk.index, int(is_it.argmax())) if is_it.any() else None
    gap = float(np.abs(others - suspect.value).min(initial=np.inf))
    return Context(int(is_it.sum()), first, gap, _thinned(others).copy())


def _thinned(values: Array) -> Array:
    return values[:: 1 + len(values) // _SAMPLE]


def _place(first: tuple[int, int] | None, chunk: Chunk) -> str:
    return chunk.place(first[1]) if first and first[0] == chunk.index else ""
