"""The normal equations, with iterative refinement (Björck, 1967) wherever rounding could show.

Each refinement computes the gradient on the rows and solves with the same factor. With exactly
accumulated residuals it converges to the exact solution of the data as given.
"""

from functools import partial
from typing import Any

import numpy as np

from fitline.accuracy import WORST_GRAM, WORTH_REFINING_LARGE, WORTH_REFINING_SMALL, is_small
from fitline.families.gaussian import Gaussian
from fitline.linalg import exact
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.dense import Dense
from fitline.linalg.matrix import row_chunks
from fitline.objectives.predictor import LinearPredictor
from fitline.objectives.scaling import LARGE_OFFSET
from fitline.objectives.sums import loss_sums
from fitline.passes.factor import ColumnFactor
from fitline.passes.moments import Moments
from fitline.sources.block import Block
from fitline.sources.source import Source, pass_cells

# With so little left unexplained, rounding would show beside the standard errors.
NEARLY_EXACT = 1e-4
MOST_REFINEMENTS = 12
# Large data is refined until the next step is foretold to be this small, beside the slopes.
FORETOLD = 2e-12


def normal_equations(
    source: Source,
    moments: Moments,
    factor: ColumnFactor,
    intercept: bool,
    ridge: Array,
    inexact: bool,
) -> tuple[Array, float]:
    """Return the coefficients of [1, x], of shape (K, 1 + p), and half the mean squared error.

    `moments` are those of [X, y], and `inexact` says that they have only single precision.
    """
    p, mean = source.n_columns, moments.mean
    covariance = moments.spread[p:, :p]
    w = np.empty((len(covariance), 1 + p))
    w[:, 1:] = slopes = factor.solve(covariance)
    w[:, 0] = mean[p:] - slopes @ mean[:p]
    total = sum(moments.variance[p:].tolist())
    unexplained = total - float(np.vdot(slopes, covariance + ridge * slopes))
    if is_small(source.n_rows, p):
        precise = True
        refine = factor.condition > WORTH_REFINING_SMALL or unexplained < NEARLY_EXACT * total
    else:
        precise = factor.condition > WORST_GRAM
        refine = inexact or factor.condition > WORTH_REFINING_LARGE
    if refine:
        return _refined(source, moments, factor, intercept, ridge, w, precise)
    return w, max(unexplained, 0.0) / 2


def _refined(
    source: Source,
    moments: Moments,
    factor: ColumnFactor,
    intercept: bool,
    ridge: Array,
    w: Array,
    precise: bool,
) -> tuple[Array, float]:
    p = source.n_columns
    deviation = np.sqrt(moments.variance[:p])
    # Only columns with a large offset are shifted: for them the subtraction is exact.
    shift = np.where(np.abs(moments.mean[:p]) > LARGE_OFFSET * deviation, moments.mean[:p], 0.0)
    rest = moments.mean[:p] - shift
    w[:, 0] = moments.mean[p:] - w[:, 1:] @ rest
    previous = float(np.abs(w[:, 1:] * deviation).max(initial=0.0))
    for _ in range(MOST_REFINEMENTS):
        if precise:
            loss, pair = source.fold(partial(_exact_sums, w, shift), _merge_exact)
            gradient = (pair[0] + pair[1]) / moments.weight
        else:
            model = LinearPredictor(Gaussian(len(w)), w, shift, bool(shift.any()))
            loss, gradient, _ = source.fold(partial(loss_sums, model, False), cells=pass_cells(p))
            gradient /= moments.weight
        step = np.empty_like(w)
        step[:, 1:] = -factor.solve(gradient[:, 1:] + ridge * w[:, 1:] - gradient[:, :1] * rest)
        step[:, 0] = -gradient[:, 0] * intercept - step[:, 1:] @ rest
        w = w + step
        moved = float(np.abs(step[:, 1:] * deviation).max(initial=0.0))
        # Each step shrinks by the same factor, which foretells the next.
        size = float(np.abs(w[:, 1:] * deviation).max(initial=0.0))
        if moved * moved <= (1e-21 if precise else FORETOLD) * size * previous or (
            previous / 2 < moved < 1e-6 * size
        ):
            break
        previous = moved
    w[:, 0] -= w[:, 1:] @ shift
    # The last step changes the loss without the ridge to first order, and otherwise to second.
    return w, max(float(loss) / moments.weight - float(np.vdot(ridge * w[:, 1:], step[:, 1:])), 0.0)


def _merge_exact(left: Any, right: Any) -> tuple[Any, exact.Pair]:
    return left[0] + right[0], exact.add_pairs(left[1], right[1])


def _exact_sums(w: Array, shift: Array, block: Block) -> tuple[Any, exact.Pair]:
    """Return the summed loss, and the gradient by the coefficients of [1, x - shift] as a pair."""
    xp = namespace(block.y)
    sums = (0.0, (xp.zeros(w.shape), xp.zeros(w.shape)))
    for rows in row_chunks(block.n_rows, 8 * w.shape[1]):
        part = block.take(rows)
        Z = Dense(part.X.dense()).bordered(None, shift, None)
        scale, length = exact.power_above(Z, 0), max(Z.shape)
        first, second, third = cut = exact.slices(Z / scale, 1.0, length)
        eta = exact.product(xp.asarray(w) * scale, (first.T, second.T, third.T), length)
        error, small = exact.two_sum(*exact.add_pairs(eta, (-part.targets(), xp.zeros(1))))
        weights = part.row_weights()
        high, low = exact.product(error * weights, cut, length)
        loss = (error * error * weights).sum() / 2
        sums = _merge_exact(sums, (loss, (high * scale, low * scale + (small * weights) @ Z)))
    return sums
