"""Learns what stands in for a gap or for a new level: the means of the rows that are fitted.

Counts weigh the rows, and weights do not, as for the constants of a transform.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.design import Design, Factor
from fitline.design.encoding import Encoding
from fitline.design.evaluation import read
from fitline.design.expressions import READERS, Expression, column
from fitline.design.levels import nothing_to_fill_with
from fitline.design.usable import by_column
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.labels import Lookup, is_missing, numbers


def with_stand_ins(encoding: Encoding, rows: Chunks) -> tuple[Encoding, list[Message]]:
    """Return the encoding, whose levels are known, with what `missing` and `unseen` need."""
    if encoding.missing != "fill" and encoding.unseen != "average":
        return encoding, []
    design, notes = _with_shares(encoding.design, rows, encoding.counts), []
    if encoding.missing == "fill":
        design = _with_fills(design, rows, encoding.counts)
        gaps = rows.fold(partial(_count_gaps, design.term_inputs, encoding.counts))
        design = _with_indicators(design, [name for name in design.term_inputs if gaps[name]])
        if gaps.total():
            notes.append(
                Message(
                    "Filled the gaps of {gaps} rows. A number has its mean there, and a "
                    "term that marks the gap; a category has a level for it.",
                    gaps=by_column(gaps),
                )
            )
    return replace(encoding, design=design), notes


def _repeats(counts: str | None, chunk: Chunk) -> Array:
    return np.ones(chunk.n_rows) if counts is None else numbers(chunk, counts)


def _with_shares(design: Design, rows: Chunks, counts: str | None) -> Design:
    """Give each categorical factor the shares of its levels, and a level for gaps if it has any."""
    factors = [factor for factor in design.factors if factor.categorical]
    lookups = [
        (factor.expression.column, Lookup(factor.levels), factor.n_levels) for factor in factors
    ]
    changed = {}
    for factor, sizes in zip(
        factors, rows.fold(partial(_level_sizes, lookups, counts)), strict=True
    ):
        has_gaps = bool(sizes[-1])
        shares = (sizes if has_gaps else sizes[:-1]) / sizes.sum()
        changed[factor.name] = replace(
            factor, missing_level=has_gaps, shares=tuple(shares.tolist())
        )
    return replace(design, factors=tuple(changed.get(f.name, f) for f in design.factors))


def _level_sizes(
    lookups: Sequence[tuple[str, Lookup, int]], counts: str | None, chunk: Chunk
) -> tuple[Array, ...]:
    """Count the rows of each level, and last those with a gap."""
    repeats = _repeats(counts, chunk)
    return tuple(
        np.roll(np.bincount(lookup.codes(chunk.columns[name]) + 1, repeats, n_levels + 1), -1)
        for name, lookup, n_levels in lookups
    )


def _with_fills(design: Design, rows: Chunks, counts: str | None) -> Design:
    """Give every part of a term or an offset that reads numbers its mean."""
    numeric = [f for f in (*design.factors, *design.offsets) if not f.categorical]
    readers = list(dict.fromkeys(reader for f in numeric for reader in f.expression.readers()))
    means = {}
    for reader, (size, total) in zip(
        readers, rows.fold(partial(_sums, readers, counts)), strict=True
    ):
        if not size:
            raise nothing_to_fill_with(reader.columns[0])
        means[reader] = total / size

    def filled(factor: Factor) -> Factor:
        if factor.categorical:
            return factor
        return replace(factor, expression=_filled(factor.expression, means))

    factors, offsets = tuple(map(filled, design.factors)), tuple(map(filled, design.offsets))
    return replace(design, factors=factors, offsets=offsets)


def _sums(
    readers: Sequence[Expression], counts: str | None, chunk: Chunk
) -> tuple[tuple[float, float], ...]:
    """Return the number of each reader's values, and their sum."""
    repeats, found = _repeats(counts, chunk), []
    for reader in readers:
        values = read(reader, chunk)
        present = ~np.isnan(values)
        found.append((float(repeats[present].sum()), float((repeats * values)[present].sum())))
    return tuple(found)


def _filled(expression: Expression, means: Mapping[Expression, float]) -> Expression:
    if expression.operation in READERS:
        return replace(expression, fill=means[expression])
    return replace(expression, arguments=tuple(_filled(e, means) for e in expression.arguments))


def _count_gaps(names: Sequence[str], counts: str | None, chunk: Chunk) -> Counter[str]:
    repeats, names = _repeats(counts, chunk), list(chunk.gaps.intersection(names))
    return Counter({name: int(repeats[is_missing(chunk.columns[name])].sum()) for name in names})


def _with_indicators(design: Design, gappy: Sequence[str]) -> Design:
    """Add a term that marks the gaps of each filled column, unless a level marks them already."""
    factors, terms = (*design.factors, *design.offsets), set(design.terms)
    filled = {name for f in factors if not f.categorical for name in f.expression.columns}
    marked = {f.expression.column for f in factors if f.categorical and (f.name,) in terms}
    indicators = tuple(
        Factor(f"{name}[missing]", Expression("missing", (column(name),)))
        for name in gappy
        if name in filled and name not in marked
    )
    return replace(
        design,
        factors=design.factors + indicators,
        terms=design.terms + tuple((indicator.name,) for indicator in indicators),
    )
