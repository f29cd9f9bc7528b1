"""Leaves out the rows that absorbed effects would fit exactly, as R's fixest does.

A level of one row says nothing of the slopes, and counting it would make their errors too small
(Correia, 2015). Under a log link, neither does a level whose counts are all zero. Leaving rows out
may make more such levels, so it goes on until there are none.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.fixed_effects import FixedEffect
from fitline.design.grouping import Grouping, groupings_of
from fitline.errors import InputError
from fitline.families import family_of
from fitline.families.family import Family
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.passes.by_level import LevelSums
from fitline.reading import spill
from fitline.reading.chunks import Chunk, Chunks, LocalChunks, Task
from fitline.reading.labels import numbers


def informative_rows(
    encoding: Encoding, kind: str | None, rows: Chunks, untyped: Collection[str]
) -> tuple[Chunks, tuple[FixedEffect, ...], list[Message]]:
    """Return the rows, effects that are 0 for the levels that they have, and notes."""
    if not encoding.design.absorbed:
        return rows, (), []
    needs_nonzero = _absorbing_family(encoding, kind).can_separate
    groupings = groupings_of(encoding.design.absorbed, rows, untyped)
    sizes = [grouping.n_levels for grouping in groupings]
    read = partial(_codes_and_tallies, encoding, groupings, needs_nonzero)
    fits_in_memory = 24 * len(sizes) * rows.starts()[1] <= spill.MEMORY_BYTES
    held = rows.each(read) if isinstance(rows, LocalChunks) and fits_in_memory else None
    alive, left_out = [np.ones(size, bool) for size in sizes], {"zeros": 0, "alone": 0}
    before, cause = None, "alone"
    while True:
        count = partial(_level_tallies, alive)
        if held is None:
            sums = rows.fold(partial(_composed, count, read))
        else:
            sums = count(*(np.hstack(parts) for parts in zip(*held, strict=True)))
        tallies = [part.whole() for part in sums]
        total = int(tallies[0][:, 0].sum())
        left_out[cause] += 0 if before is None else before - total
        zeros = [(t[:, 0] > 0) & (t[:, -1] == 0) for t in tallies]
        alone = [t[:, 0] == 1 for t in tallies]
        cause, dropped = ("zeros", zeros) if any(map(np.any, zeros)) else ("alone", alone)
        alive, before = (
            [(t[:, 0] > 0) & ~out for t, out in zip(tallies, dropped, strict=True)],
            total,
        )
        if not any(map(np.any, dropped)):
            break
    if not total:
        raise InputError(
            "No rows are left: the absorbed effects would fit each one exactly, since it is alone in "
            "a level or its level has only zeros. Absorb fewer or coarser effects."
        )
    reasons = {
        "zeros": Message("whose level has only zeros"),
        "alone": Message("that are alone in a level (singletons)"),
    }
    notes = [
        Message("Left out {n:,} rows {why}.", n=n, why=reasons[why])
        for why, n in left_out.items()
        if n
    ]
    effects = tuple(
        FixedEffect(g, np.where(a, 0.0, np.nan)) for g, a in zip(groupings, alive, strict=True)
    )
    return rows.where(partial(_have_effects, effects)) if notes else rows, effects, notes


def _absorbing_family(encoding: Encoding, kind: str | None) -> Family:
    family = family_of(kind or encoding.kind_by_target, len(encoding.classes or ()))
    if not family.can_absorb:
        raise InputError(
            f"Effects after | are absorbed only by linear and Poisson fits, and this one is "
            f"{family.kind}. In other models, effects with few rows each bias the slopes. "
            "Use C(x) for large levels, or kind='linear' or 'poisson' on a target of numbers."
        )
    return family


def _codes_and_tallies(
    encoding: Encoding, groupings: Sequence[Grouping], needs_nonzero: bool, chunk: Chunk
) -> tuple[Array, Array]:
    """Return each row's levels, and its count; and then whether its target is not zero."""
    tallies = [
        np.ones(chunk.n_rows) if encoding.counts is None else numbers(chunk, encoding.counts)
    ]
    if needs_nonzero:
        tallies.append(encoding.target(chunk)[:, 0] != 0)
    return np.array([grouping.codes(chunk) for grouping in groupings], np.int32), np.array(tallies)


def _level_tallies(alive: list[Array], codes: Array, tallies: Array) -> tuple[LevelSums, ...]:
    for own, mask in zip(codes, alive, strict=True):
        tallies = tallies if mask.all() else tallies * mask[own]
    return tuple(
        LevelSums.of_rows(own, len(mask), tallies) for own, mask in zip(codes, alive, strict=True)
    )


def _composed(
    count: Callable[..., tuple[LevelSums, ...]], read: Task[tuple[Array, Array]], chunk: Chunk
) -> tuple[LevelSums, ...]:
    return count(*read(chunk))


def _have_effects(effects: Sequence[FixedEffect], chunk: Chunk) -> Array:
    return np.logical_and.reduce([effect.has_value(chunk, False) for effect in effects])
