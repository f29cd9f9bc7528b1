"""Learns the constants of center, scale and poly, and the knots of splines.

As in R, they come from every row on which their argument has a value, whether or not another
column leaves that row out. Counts weigh the rows; weights do not.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.design import Design, Factor
from fitline.design.evaluation import orthonormal, raw_values
from fitline.design.expressions import SPLINES, Expression
from fitline.design.quantiles import Distribution
from fitline.errors import InputError
from fitline.linalg.arrays import EPS, Array
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.labels import numbers

# A polynomial this much smaller than the column's spread is rounding error, as R's QR judges it.
_VANISHING = 1e-7


def learn_constants(design: Design, chunks: Chunks, counts: str | None) -> Design:
    def learned(factor: Factor) -> Factor:
        if factor.expression.is_column:
            return factor
        return replace(factor, expression=_learn(factor.expression, factor.name, chunks, counts))

    return design.map_factors(learned)


def _learn(expression: Expression, term: str, chunks: Chunks, counts: str | None) -> Expression:
    arguments = tuple(_learn(part, term, chunks, counts) for part in expression.arguments)
    expression = replace(expression, arguments=arguments)
    if expression.operation in SPLINES:
        return replace(expression, constants=_knots(expression, term, chunks, counts))
    if expression.operation in ("center", "scale", "poly"):
        return replace(expression, constants=_recurrence(expression, term, chunks, counts))
    return expression


def _present(argument: Expression, counts: str | None, chunk: Chunk) -> tuple[Array, Array | None]:
    """Return the argument's finite values, with their counts."""
    x = raw_values(argument, chunk)
    if counts is None:
        return x[np.isfinite(x)], None
    repeats = numbers(chunk, counts)
    present = np.isfinite(x) & (repeats > 0)
    return x[present], repeats[present]


def _recurrence(
    expression: Expression, term: str, chunks: Chunks, counts: str | None
) -> tuple[float, ...]:
    """Run Stieltjes' recurrence, which starts with the mean and the deviation: a pass a degree."""
    moments = partial(_moments, expression.arguments[0], counts)
    n, total = chunks.fold(partial(moments, (1.0,)))
    if n == 0:
        # Every row lacks a value or has a bad one, which the later steps report by name.
        return (1.0,) * (2 * expression.degree + 1)
    mean = total / n
    if expression.operation == "center":
        return mean, 1.0
    found = [math.sqrt(n), mean]
    for degree in range(1, expression.degree + 1):
        squares, total = chunks.fold(partial(moments, (*found, 1.0)))
        size = math.sqrt(squares)
        if not 8 * EPS * abs(mean) + (_VANISHING * found[2] if degree > 1 else 0) < size < math.inf:
            raise InputError(
                f"Term {term!r} needs at least {expression.degree + 1} clearly different values "
                "of moderate size. Leave the term out, or lower its degree if it has one."
            )
        found += [size, total / squares]
    if expression.operation == "scale":
        return mean, found[2] * math.sqrt(n / (n - 1))
    return tuple(found[:-1])


def _moments(
    argument: Expression, counts: str | None, constants: tuple[float, ...], chunk: Chunk
) -> tuple[float, float]:
    """Return the sums of q² and x q², for the last polynomial q that the constants define."""
    x, repeats = _present(argument, counts, chunk)
    with np.errstate(all="ignore"):
        squares = orthonormal(x, constants)[-1] ** 2 * (1.0 if repeats is None else repeats)
        return float(squares.sum()), float((squares * x).sum())


def _knots(spline: Expression, term: str, chunks: Chunks, counts: str | None) -> tuple[float, ...]:
    """Fill in the knots that are NaN: the range, and between its ends evenly spaced quantiles."""
    knots = np.array(spline.constants)
    unknown = np.isnan(knots)
    if unknown.any():
        values = Distribution(chunks, partial(_within_boundaries, spline, counts))
        if not values.total:
            raise InputError(
                f"Term {term!r}: no row has a finite value within the boundary knots. "
                "Check the column, or leave the term out."
            )
        knots[unknown] = values.quantiles(np.linspace(0, 1, len(knots))[unknown])
    low, interior, high = knots[0], knots[1:-1], knots[-1]
    if unknown[1:-1].any():
        # R moves a quantile that falls on a boundary an eighth of the way to the next knot.
        if (others := interior[interior > low]).size:
            interior[interior == low] = low + (others.min() - low) / 8
        if (others := interior[interior < high]).size:
            interior[interior == high] = high - (high - others.max()) / 8
    if not (low < high and ((low < interior) & (interior < high)).all()):
        raise InputError(
            f"Term {term!r} needs knots that lie strictly between its boundaries, {low:g} and "
            f"{high:g}. Give such knots, as in knots=[2, 5], or leave the spline out if the "
            "column has few different values."
        )
    return tuple(knots.tolist())


def _within_boundaries(
    spline: Expression, counts: str | None, chunk: Chunk
) -> tuple[Array, Array | None]:
    x, repeats = _present(spline.arguments[0], counts, chunk)
    low, high = spline.constants[0], spline.constants[-1]
    if math.isnan(low):
        return x, repeats
    inside = (low <= x) & (x <= high)
    return x[inside], None if repeats is None else repeats[inside]
