"""The numbers in the picture of one column: mean predictions, their band, and the data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from fitline.findings.analysis import Analysis
from fitline.findings.contrasts import leading_quantity
from fitline.findings.covariates import Covariate
from fitline.findings.model_rows import Interval
from fitline.findings.outcome_scale import OutcomeScale
from fitline.findings.ranked import MOST_STRATA
from fitline.language import Message
from fitline.linalg.arrays import Array

MOST_CLASS_LINES, MOST_DRAWN_LEVELS = 6, 16
# Among many rows, the mean of a group of fewer than this is only noise.
SMALLEST_GROUP = 5
STRAIGHT_POINTS, CURVED_POINTS = 24, 100


class EffectLine(NamedTuple):
    label: str
    means: Interval  # at each of the curve's values; NaN where its stratum has no rows
    data_x: Array
    data_y: Array


@dataclass(frozen=True)
class EffectCurve:
    """The data is adjusted for the other columns, but for a factor's: that is each level's own."""

    covariate: Covariate
    scale: OutcomeScale
    values: Array
    lines: list[EffectLine]
    label: str  # of what the lines show
    key_title: str  # the moderator's name
    shows_each_row: bool  # or else the means of groups of rows


def similar_groups(x: Array, counts: Array, most: int) -> Array:
    """Number groups of rows with similar x, of about equal size and about ten rows or more.

    Equal values stay together.
    """
    value = np.unique(x, return_inverse=True)[1]
    ties = np.bincount(value, counts)
    middles = (np.cumsum(ties) - ties / 2) / ties.sum()
    group = (middles * np.clip(ties.sum() // 10, 2, most)).astype(np.intp)
    return np.unique(group, return_inverse=True)[1][value]


def effect_curve(
    analysis: Analysis,
    covariate: Covariate,
    moderator: Covariate | None,
    quantity: int | None = None,
) -> EffectCurve:
    """Return a line for each value of the moderator, or else one for each quantity."""
    scale, strata, stratum = analysis.scale, np.zeros(1), np.zeros(len(covariate.values), int)
    if moderator is not None:
        strata, stratum = moderator.strata(MOST_STRATA)
    is_cheap = moderator is None and len(scale.quantities) == 1
    size = CURVED_POINTS // (2 - is_cheap) if covariate.is_curved else STRAIGHT_POINTS
    values = (
        _drawn_levels(analysis, covariate, quantity) if covariate.levels else covariate.grid(size)
    )
    means = analysis.means(covariate, values, moderator, strata).intervals
    if scale.is_share or scale.is_multiplicative:
        means = Interval(*(part.clip(0, 1 if scale.is_share else None) for part in means))
    if quantity is None:
        quantity = leading_quantity(analysis, means.value.reshape(len(means.value), -1))
    label, key_title = scale.quantities[quantity].label, ""
    if moderator is not None:
        key_title = moderator.name
        wanted = [(quantity, at, moderator.written(value)) for at, value in enumerate(strata)]
    else:
        heights = np.nan_to_num(np.ptp(means.value[:, 0], axis=1))
        moving = np.sort(np.argsort(-heights, kind="stable")[:MOST_CLASS_LINES])
        wanted = [(int(of), 0, scale.quantities[of].key) for of in moving]
        if len(wanted) > 1:
            label = Message("chance, by {name}", name=scale.name)
    each_row = analysis.rows.fitted.family.response.is_continuous and not covariate.levels
    drawn = _Drawn(scale, covariate, values, each_row, 10 if len(wanted) == 1 else 6)
    lines = [drawn.line(key, means.at((of, at)), of, stratum == at) for of, at, key in wanted]
    return EffectCurve(covariate, scale, values, lines, label, key_title, each_row)


def _drawn_levels(analysis: Analysis, covariate: Covariate, quantity: int | None) -> Array:
    """Return all the levels, or of many those with the highest and the lowest means."""
    if len(covariate.levels) <= MOST_DRAWN_LEVELS:
        return np.arange(len(covariate.levels), dtype=float)
    levels = analysis.compared_levels(covariate)
    means = analysis.means(covariate, levels).intervals.value[:, 0]
    means = means[leading_quantity(analysis, means) if quantity is None else quantity]
    if np.isfinite(means).sum() <= MOST_DRAWN_LEVELS:
        return levels[np.sort(np.argsort(np.isnan(means), kind="stable")[:MOST_DRAWN_LEVELS])]
    rising, half = np.argsort(means)[: np.isfinite(means).sum()], MOST_DRAWN_LEVELS // 2
    return levels[np.sort(np.r_[rising[:half], rising[-half:]])]


class _Drawn(NamedTuple):
    scale: OutcomeScale
    covariate: Covariate
    values: Array
    each_row: bool
    most_groups: int

    def line(self, label: str, means: Interval, quantity: int, chosen: Array) -> EffectLine:
        scale, x, values = self.scale, self.covariate.values, self.values
        if self.covariate.levels:
            own = [scale.typical(quantity, chosen & (x == level)) for level in values]
            return EffectLine(label, means, values, np.array(own))
        rows = np.flatnonzero(chosen & (x >= values[0]) & (x <= values[-1]))
        if not len(rows):
            return EffectLine(label, means, np.empty(0), np.empty(0))
        x = x[rows]
        parts = [x, np.interp(x, values, means.value)]
        parts += [scale.observed[quantity, rows], scale.predicted[quantity, rows]]
        # A line ends with its rows, at the next value beyond them.
        first = max(0, int(np.searchsorted(values, x.min(), "right")) - 1)
        is_outside = (values < values[first]) | (values > values[np.searchsorted(values, x.max())])
        means = Interval(*(np.where(is_outside, np.nan, part) for part in means))
        if not self.each_row:
            parts = self._group_means(rows, parts)
        return EffectLine(label, means, parts[0], self._adjusted(*parts[1:]))

    def _group_means(self, rows: Array, parts: list[Array]) -> list[Array]:
        """The first part is the column itself."""
        model, x = self.scale.rows, parts[0]
        weights, counts = self.scale.weights[rows], model.counts[rows]
        if model.encoding.design.trials is not None:
            counts = weights
        groups = np.unique(x, return_inverse=True)[1]
        if not self.covariate.is_discrete:
            groups = similar_groups(x, counts, self.most_groups)
        sizes = np.bincount(groups, counts)
        kept = sizes >= min(SMALLEST_GROUP, float(np.median(sizes)))
        return [
            (np.bincount(groups, weights * v) / np.bincount(groups, weights))[kept] for v in parts
        ]

    def _adjusted(self, on_curve: Array, observed: Array, predicted: Array) -> Array:
        """Put data as far from the curve as it is from its own prediction: partial residuals."""
        with np.errstate(all="ignore"):
            if self.scale.is_share:
                shift = logit(on_curve.clip(1e-9, 1 - 1e-9)) - logit(predicted.clip(1e-9, 1 - 1e-9))
                return expit(logit(observed.clip(0, 1)) + shift)
            if self.scale.is_multiplicative:
                return on_curve * observed / predicted
        return on_curve + observed - predicted
