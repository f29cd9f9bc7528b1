"""Finds whether one design's columns are combinations of another's, as x is of poly(x, 2).

The two encodings are tried on made-up rows, so the answer needs no data, and holds for any.
"""

from contextlib import suppress

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.expressions import SPLINES, Expression
from fitline.errors import InputError
from fitline.inference.summary import Summary
from fitline.linalg.arrays import Array
from fitline.reading.columns import Batch, Column, Labels, Numbers

MOST_COLUMNS, ROWS_PER_COLUMN = 500, 30
# A column is a combination of others if they leave less than this share of its length.
LEFT = 1e-8


def embedding(small: Encoding, large: Encoding, summary: Summary) -> Array | None:
    """Return A, where the smaller design's [1, X] is the larger one's times A, if there is one.

    `summary` is the larger model's.
    """
    if not set(small.design.term_inputs) <= set(large.design.term_inputs):
        return None
    if len(large.names) > MOST_COLUMNS:
        return None
    with suppress(InputError):  # the made-up rows may lie outside a term's domain
        rows = _made_up_rows((large, small), summary, 300 + ROWS_PER_COLUMN * len(large.names))
        inner, outer = (
            np.c_[np.full(rows.n_rows, float(e.design.intercept)), e.matrix(rows).dense()]
            for e in (small, large)
        )
        unit = 1 / (np.linalg.norm(outer, axis=0) + 1e-300)
        A = unit[:, None] * np.linalg.lstsq(outer * unit, inner, rcond=1e-12)[0]
        left, lengths = (np.linalg.norm(part, axis=0) for part in (outer @ A - inner, inner))
        if (left <= LEFT * lengths).all():
            return A * (np.abs(A) / unit[:, None] > LEFT * lengths)
    return None


def _made_up_rows(encodings: tuple[Encoding, ...], summary: Summary, n: int) -> Batch:
    rng, factors = np.random.default_rng(0), [f for e in encodings for f in e.design.factors]
    columns: dict[str, Column] = {}
    for name in encodings[0].design.term_inputs:
        own = [factor for factor in factors if name in factor.expression.columns]
        if levels := next((factor.levels for factor in own if factor.categorical), None):
            columns[name] = Labels(rng.integers(len(levels), size=n), levels)
        elif any(factor.boolean and factor.expression.is_column for factor in own):
            columns[name] = Numbers(1.0 * rng.integers(2, size=n))
        else:
            marks = [m for f in own for part in f.expression.walk() for m in _landmarks(part, name)]
            marks = sorted(marks) or [_typical(encodings[0], summary, name)]
            if marks[0] == marks[-1]:
                marks = sorted([marks[0] / 2 or 0.5, 2 * marks[0] or 2.0])
            columns[name] = Numbers(np.interp(rng.random(n), np.linspace(0, 1, len(marks)), marks))
    return Batch(columns, n, str)


def _landmarks(part: Expression, name: str) -> list[float]:
    """Return values of the column between which a part of a term takes its shapes."""
    if not any(argument.is_column and argument.column == name for argument in part.arguments):
        return []
    if part.operation in SPLINES:
        return list(part.constants)
    if part.operation == "poly":  # the mean, and the deviation
        centre, spread = part.constants[1], part.constants[2]
        return [
            max(centre - spread, centre / 100) if centre > 0 else centre - spread,
            centre + spread,
        ]
    numbers = [
        argument.constants[0] for argument in part.arguments if argument.operation == "number"
    ]
    return [
        m for value in numbers if part.is_condition for m in (value - abs(value) / 2, value + 1)
    ]


def _typical(encoding: Encoding, summary: Summary, name: str) -> float:
    if summary.uncertainty is None or name not in encoding.names:
        return 1.0
    return float(summary.uncertainty.shift[encoding.names.index(name)])
