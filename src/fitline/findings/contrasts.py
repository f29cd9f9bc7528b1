"""Chooses the two or three values of a column whose comparison says most about it."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from fitline.findings.analysis import AdjustedMeans, Analysis
from fitline.findings.covariates import Covariate
from fitline.findings.model_rows import Interval
from fitline.inference.checks import SURE
from fitline.linalg.arrays import Array

# A curve turns if it comes back by this share of its whole height.
SMALLEST_TURN = 0.1
# The quartiles will not do for a curve of whose height they span less than this share.
SMALLEST_STEP = 0.1
CURVE_POINTS = 60


class Shape(Enum):
    STEP = auto()  # from one value to another
    EXTREMES = auto()  # from the lowest to the highest of many levels, or of a winding curve
    PEAK = auto()
    TROUGH = auto()


class Contrast(NamedTuple):
    """One quantity's mean at two values of a column, and the second mean less the first."""

    quantity: int
    first: float
    second: float
    before: float
    after: float
    difference: Interval


class Chosen(NamedTuple):
    shape: Shape
    contrasts: list[Contrast]  # a turn has one on each side of it
    opposite: Contrast | None  # of a softmax: the class that moves furthest the other way
    n_compared: int  # the levels among which the extremes were sought
    stands_out: bool  # whether the highest level is clearly above the next
    bend: float | None  # of a step: where the curve turns, though not beyond doubt


def chosen_contrasts(analysis: Analysis, covariate: Covariate) -> Chosen | None:
    """Return None if the data determines the mean at no two of the column's values."""
    values = _candidates(analysis, covariate)
    means = analysis.means(covariate, values)
    known = np.isfinite(means.intervals.value[0, 0])
    if known.sum() < 2:
        return None
    values = values[known]
    means = AdjustedMeans(means.rows, means.columns, means.estimates[:, :, known])
    quantity = leading_quantity(analysis, means.intervals.value[:, 0])
    curve = means.intervals.value[quantity, 0]
    if len(values) == 2:
        shape, pairs = Shape.STEP, [(0, 1)]
    elif covariate.levels:
        shape, pairs = Shape.EXTREMES, [_lowest_and_highest(curve)]
    else:
        shape, pairs = _along_a_curve(covariate, values, means, quantity)

    def contrast(of: int, first: int, second: int) -> Contrast:
        before, after = means.intervals.value[of, 0, [first, second]].tolist()
        difference = means.difference(first, second).at((of, 0))
        return Contrast(of, values[first], values[second], before, after, difference)

    contrasts, opposite = [contrast(quantity, *pair) for pair in pairs], None
    if len(analysis.scale.quantities) > 1 and not analysis.rows.fitted.family.response.ordered:
        changes = means.difference(*pairs[0]).value[:, 0]
        opposite = contrast(int((changes * np.sign(changes[quantity])).argmin()), *pairs[0])
    if not all(np.isfinite(own.difference.value) for own in (*contrasts, opposite or contrasts[0])):
        return None
    lead = means.difference(*np.argsort(curve)[-2:].tolist()).at((quantity, 0))
    stands_out, turn = bool(lead.excludes_zero or np.isnan(lead.low)), _turn(curve)
    bend = None if turn is None or shape is not Shape.STEP else float(values[turn])
    return Chosen(shape, contrasts, opposite, len(values), stands_out, bend)


def _turn(curve: Array) -> int | None:
    """Return the position of a high or a low from which the curve comes back on both sides."""
    for at in int(curve.argmax()), int(curve.argmin()):
        if np.abs(curve[[0, -1]] - curve[at]).min() > SMALLEST_TURN * np.ptp(curve):
            return at
    return None


def is_reversed(analysis: Analysis, covariate: Covariate, chosen: Chosen) -> bool:
    """Whether the plain correlation with the outcome clearly opposes a step, as in Simpson's paradox."""
    contrast, scale = chosen.contrasts[0], analysis.scale
    if chosen.shape is not Shape.STEP or chosen.bend is not None or len(covariate.levels) > 2:
        return False
    present = ~np.isnan(covariate.values)
    pair = covariate.values[present], scale.observed[contrast.quantity, present]
    (of_x, joint), (_, of_y) = np.cov(*pair, aweights=scale.weights[present], ddof=0)
    against = -np.sign(contrast.difference.value) * joint * present.sum() ** 0.5
    return bool(against > SURE * (of_x * of_y) ** 0.5)


def leading_quantity(analysis: Analysis, means: Array) -> int:
    """Return the class that moves most, or the cut of a ranking that halves the rows most nearly."""
    scale = analysis.scale
    if analysis.rows.fitted.family.response.ordered:
        return int(np.abs(np.average(scale.observed, axis=1, weights=scale.weights) - 0.5).argmin())
    return int(
        np.nan_to_num(np.fmax.reduce(means, axis=1) - np.fmin.reduce(means, axis=1)).argmax()
    )


def _candidates(analysis: Analysis, covariate: Covariate) -> Array:
    if covariate.levels:
        return analysis.compared_levels(covariate)
    step = covariate.usual_step
    if not covariate.is_curved:
        return np.unique(step)
    low, high = covariate.quantiles(0.025, 0.975)
    spaced = (np.geomspace if covariate.spans_magnitudes else np.linspace)(low, high, CURVE_POINTS)
    return np.unique([*step, *map(covariate.rounded, spaced)])


def _lowest_and_highest(curve: Array) -> tuple[int, int]:
    order = np.argsort(curve, kind="stable")
    return int(order[0]), int(order[-1])


def _along_a_curve(
    covariate: Covariate, values: Array, means: AdjustedMeans, quantity: int
) -> tuple[Shape, list[tuple[int, int]]]:
    curve, last = means.intervals.value[quantity, 0], len(values) - 1
    lowest, highest, height = int(curve.argmin()), int(curve.argmax()), np.ptp(curve)

    def differ(first: int, second: int) -> bool:
        gap = means.difference(first, second).at((quantity, 0))
        is_large = abs(gap.value) > SMALLEST_TURN * height
        return bool(is_large and (gap.excludes_zero or np.isnan(gap.low)))

    peaks, dips = (differ(0, at) and differ(at, last) for at in (highest, lowest))
    if peaks != dips:
        turn = highest if peaks else lowest
        return Shape.PEAK if peaks else Shape.TROUGH, [(0, turn), (turn, last)]
    first, second = (int(np.abs(values - value).argmin()) for value in covariate.usual_step)
    step = (curve[second] - curve[first]) * np.sign(highest - lowest)
    if not peaks and first < second and step >= SMALLEST_STEP * height:
        return Shape.STEP, [(first, second)]
    # A curve that only rises or only falls travels no further than its height.
    if peaks or np.abs(np.diff(curve)).sum() > 1.5 * height:
        return Shape.EXTREMES, [(lowest, highest)]
    return Shape.STEP, [(min(lowest, highest), max(lowest, highest)) if height else (0, last)]
