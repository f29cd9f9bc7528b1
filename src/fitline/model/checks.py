"""Notes on what the data says against a table's model, each with its cure."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fitline.accuracy import WIDEST
from fitline.design.blocks import Encoder
from fitline.design.encoding import Encoding
from fitline.design.tokens import written_name
from fitline.fitting.fitted import Fitted
from fitline.fitting.posing import working_on
from fitline.inference import check_remarks
from fitline.inference.checks import Checks
from fitline.inference.summary import Summary
from fitline.language import Message, remark
from fitline.linalg.arrays import Array
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.columns import Numbers
from fitline.sources.block import Block, stack
from fitline.sources.source import Source

# A large table is checked on so many runs of consecutive rows, and on any rows far from those.
RUNS, RUN_LENGTH = 8, 500
WIDEST_CHECKED, FEWEST_ROWS = 120, 12


def check_notes(
    encoding: Encoding, fitted: Fitted, summary: Summary, rows: Chunks, source: Source
) -> list[Message]:
    notes, p = list(_better_model(encoding, fitted, source)), len(encoding.names)
    has_tests = summary.uncertainty is not None and not summary.perfect and fitted.method == "plain"
    suits = fitted.family.has_leverage and not (encoding.fixed_effects or fitted.separation)
    enough = 0 < p <= WIDEST_CHECKED and source.n_rows >= max(FEWEST_ROWS, p + 8)
    if has_tests and suits and enough and encoding.counts is None:
        with working_on(source):
            notes += _from_residuals(encoding, fitted, summary, rows, source)
    return notes


def _better_model(encoding: Encoding, fitted: Fitted, source: Source) -> Iterator[Message]:
    design, family = encoding.design, fitted.family
    exposures = [offset for offset in design.offsets if offset.expression.operation == "log"]
    if exposures and family.constant_curvature and design.target.expression.is_column:
        y = source.glimpse(RUN_LENGTH).y
        if (y >= 0).all() and (y == np.rint(y)).all():
            fact = Message(
                "{target!r} holds counts, and {offset} makes them a rate only under a log link.",
                target=design.target.name,
                offset=exposures[0].name,
            )
            caveat = Message(
                "This model does not allow for exposure as it was meant to: its findings are not "
                "about a rate."
            )
            yield remark(fact, Message("Use kind='poisson'."), caveat)
    if len(encoding.names) >= WIDEST and family.can_absorb and fitted.method != "penalised":
        widest = max(encoding.spans, key=lambda span: span.width)
        if widest.is_coded:
            effect = ":".join(written_name(c.factor.expression.column) for c in widest.codings)
            advice = Message(
                "To absorb its levels and get standard errors, end the formula with | {effect}.",
                effect=effect,
            )
            yield remark("", advice)


def _from_residuals(
    encoding: Encoding, fitted: Fitted, summary: Summary, rows: Chunks, source: Source
) -> Iterator[Message]:
    names, alone = encoding.names, _straight_columns(encoding)
    block, positions, stands_for = _checked_rows(encoding, rows, source, alone)
    errors = np.array([term.se for term in summary.terms[-len(names) :]], float)
    checks = Checks(fitted, block, errors, stands_for)
    trusts_variance = summary.cov == "classical" and fitted.family.estimates_dispersion
    if summary.cov not in ("cluster", "HAC") and (correlation := checks.serial_correlation()):
        yield check_remarks.serial_correlation(correlation)
    elif trusts_variance and (unequal := checks.unequal_variance()):
        at, ratio = unequal
        yield check_remarks.unequal_variance(names[at], ratio, fitted.coef[0, at] / errors[at])
    if found := checks.deciding_row():
        place, coef = _place(rows, positions[found.row]), fitted.coef[0, found.column]
        yield check_remarks.deciding_row(place, names[found.column], coef, found.without)
    if hidden := checks.hidden_by_others(alone):
        yield check_remarks.collinear([names[j] for j, _ in hidden], max(f for _, f in hidden))
    for column in set(alone).intersection(checks.columns.tolist()):
        if ends := checks.codes_off_the_line(column):
            yield check_remarks.codes_as_numbers(names[column], written_name(names[column]), *ends)


def _straight_columns(encoding: Encoding) -> dict[int, str]:
    """Return the columns of X that are a table's numbers as they stand, and in no other term."""
    design = encoding.design
    reads = {factor.name: factor.expression.columns for factor in design.factors}
    uses = [name for term in design.terms for factor in term for name in reads[factor]]
    plain = {f.name for f in design.factors if f.is_plain and not f.is_indicator}
    return {
        int(term.columns[0]): term.name
        for term in encoding.term_columns
        if term.name in plain and uses.count(term.name) == 1
    }


def _checked_rows(
    encoding: Encoding, rows: Chunks, source: Source, columns: dict[int, str]
) -> tuple[Block, Array, Array | float]:
    """Return some rows, their positions among all, and how many each stands for."""
    n = source.n_rows
    if n <= RUNS * RUN_LENGTH:
        return source.gather(), np.arange(n), 1.0
    starts, encoder = rows.starts()[0], Encoder(encoding)
    chosen = (
        np.arange(RUNS)[:, None] * (n - RUN_LENGTH) // (RUNS - 1) + np.arange(RUN_LENGTH)
    ).ravel()
    block = stack(rows.each(partial(_block_at, encoder, starts, chosen)))
    X = block.X.dense()
    # A row at this distance has a tenth of its column's variation.
    limits = {
        name: (X[:, j].mean(), X[:, j].std() * (n / 10) ** 0.5) for j, name in columns.items()
    }
    far = np.setdiff1d(rows.fold(partial(_far_rows, starts, limits))[:RUN_LENGTH], chosen).astype(
        int
    )
    if len(far):
        block = stack([block, *rows.each(partial(_block_at, encoder, starts, far))])
    return (
        block,
        np.r_[chosen, far],
        np.r_[np.full(len(chosen), n / len(chosen)), np.ones(len(far))],
    )


def _block_at(encoder: Encoder, starts: dict[int, int], chosen: Array, chunk: Chunk) -> Block:
    return encoder.block(chunk.at_positions(chosen - starts[chunk.index]))


def _far_rows(
    starts: dict[int, int], limits: dict[str, tuple[float, float]], chunk: Chunk
) -> list[int]:
    far = []
    for name, (centre, reach) in limits.items():
        if isinstance(column := chunk.columns[name], Numbers) and reach > 0:
            low, high, _ = column.extent
            if max(high - centre, centre - low) > reach:
                far.append(starts[chunk.index] + int(np.nanargmax(abs(column.values - centre))))
    return far


def _place(rows: Chunks, position: int) -> str:
    starts = rows.starts()[0]
    return max(rows.each(partial(_place_in, starts, position)))  # all others are empty


def _place_in(starts: dict[int, int], position: int, chunk: Chunk) -> str:
    row = int(position) - starts[chunk.index]
    return chunk.place(row) if 0 <= row < chunk.n_rows else ""
