"""Learns the constants of center, scale and poly.

As in R, they come from every row on which their argument has a value, whether or not another
column leaves that row out. Counts weigh the rows; weights do not.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.design import Design, Factor
from fitline.design.expressions import LEARNED, Expression, orthonormal, raw_values
from fitline.errors import InputError
from fitline.linalg.arrays import EPS
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.labels import numbers

# A polynomial this much smaller than the column's spread is rounding error, as R's QR judges it.
_VANISHING = 1e-7


def learn_constants(design: Design, chunks: Chunks, counts: str | None) -> Design:
    def learned(factor: Factor) -> Factor:
        return replace(factor, expression=_learn(factor.expression, factor.name, chunks, counts))

    return replace(
        design,
        target=learned(design.target),
        factors=tuple(map(learned, design.factors)),
        offsets=tuple(map(learned, design.offsets)),
    )


def _learn(expression: Expression, term: str, chunks: Chunks, counts: str | None) -> Expression:
    """Run Stieltjes' recurrence, which starts with the mean and the deviation: a pass a degree."""
    arguments = tuple(_learn(part, term, chunks, counts) for part in expression.arguments)
    expression = replace(expression, arguments=arguments)
    if expression.operation not in LEARNED:
        return expression
    n, total = chunks.fold(partial(_moments, arguments[0], counts, (1.0,)))
    if n == 0:
        # Every row lacks a value or has a bad one, which the later steps report by name.
        return replace(expression, constants=(1.0,) * (2 * expression.degree + 1))
    mean = total / n
    if expression.operation == "center":
        return replace(expression, constants=(mean, 1.0))
    found = [math.sqrt(n), mean]
    for degree in range(1, expression.degree + 1):
        squares, total = chunks.fold(partial(_moments, arguments[0], counts, (*found, 1.0)))
        size = math.sqrt(squares)
        if not 8 * EPS * abs(mean) + (_VANISHING * found[2] if degree > 1 else 0) < size < math.inf:
            raise InputError(
                f"Term {term!r} needs at least {expression.degree + 1} clearly different values "
                "of moderate size. Leave the term out, or lower its degree if it has one."
            )
        found += [size, total / squares]
    if expression.operation == "scale":
        return replace(expression, constants=(mean, found[2] * math.sqrt(n / (n - 1))))
    return replace(expression, constants=tuple(found[:-1]))


def _moments(
    argument: Expression, counts: str | None, constants: tuple[float, ...], chunk: Chunk
) -> tuple[float, float]:
    """Return the sums of q² and x q², for the last polynomial q that the constants define."""
    x = raw_values(argument, chunk)
    repeats = np.ones(len(x)) if counts is None else numbers(chunk, counts)
    present = np.isfinite(x) & (repeats > 0)
    with np.errstate(all="ignore"):
        squares = repeats[present] * orthonormal(x[present], constants)[-1] ** 2
        return float(squares.sum()), float((squares * x[present]).sum())
