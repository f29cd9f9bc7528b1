"""The checks that suit counts, skewed amounts, shares, quantiles and ordered classes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from fitline.errors import InputError
from fitline.language import Message
from fitline.metrics.rows import check_whole
from fitline.plot import style, ticks
from fitline.plot.classes import wilson_limits
from fitline.plot.errors import observed_label, predicted_label
from fitline.plot.plot_data import AMOUNTS, CLASSES, PlotData, plot_data

MOST_BARS = 45


def binned_predictions(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    bins: int = 10,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the observed mean against the predicted one, in equal groups of rows by prediction.

    Bars are 95% intervals, from the scatter of the residuals in each group.

    >>> binned_predictions([0, 1, 2, 5], [0.5, 0.5, 3, 4]).get_ylabel()
    'observed y'
    """
    data = plot_data(AMOUNTS, model, X, y, sample_weight)
    check_whole("bins", bins, 2)
    expected, observed, sizes = data.groups(data.predicted, data.y, bins)
    squares = data.groups(data.predicted, (data.y - data.predicted) ** 2, bins)[1]
    variances = np.maximum(squares - (observed - expected) ** 2, 0) / np.maximum(sizes - 1, 1e-9)
    margins = np.where(sizes >= 2, ndtri(0.975) * np.sqrt(variances), np.nan)
    ax = style.axes_or_new(ax)
    ends = style.span(expected, 2, margin=0.05)
    ax.plot(ends, ends, **style.GUIDE)
    ax.plot(expected, observed, "o", color=style.BLUE, markersize=5)
    ax.vlines(expected, observed - margins, observed + margins, color=style.BLUE, alpha=0.45)
    ax.locator_params(axis="x", nbins=5)
    ticks.write_plainly(ax.xaxis, ax.yaxis)
    title = data.title(Message("Means in groups of rows"))
    return style.finish(ax, title, predicted_label(data), observed_label(data))


def holds_counts(data: PlotData) -> bool:
    return bool((data.y == np.rint(data.y)).all())


def rootogram(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Hang the number of rows with each count from the number that the model expects.

    The scale is the square root. A bar that passes zero has more rows than expected.

    >>> from fitline import PoissonRegressor
    >>> X, y = [[1], [2], [4], [6], [8]], [0, 1, 1, 4, 6]
    >>> ax = rootogram(PoissonRegressor().fit(X, y), X, y)
    """
    data = plot_data(AMOUNTS, model, X, y, sample_weight)
    family, weights = data.model()[0].family, data.counts if data.weights is None else data.weights
    family.count_distribution(data.predicted[:1], 0)  # refuses a model that is not of counts
    if not holds_counts(data):
        raise InputError(
            "A rootogram is of whole counts. Try binned_predictions for other amounts."
        )
    first, last = np.quantile(data.y, [0.002, 0.99], method="inverted_cdf").astype(int).tolist()
    first, last = first * (first > last / 5), max(last + 1, 3)
    width = -(-(last - first + 1) // MOST_BARS)
    tops = np.arange(
        first - 1, last + width, width
    )  # a bar has the counts above one, up to the next
    below = [
        weights @ family.count_distribution(data.predicted, top) if top >= 0 else 0 for top in tops
    ]
    expected = np.sqrt(np.maximum(np.diff(np.array(below)), 0))
    observed = np.sqrt(np.diff([weights @ (data.y <= top) for top in tops]))
    centres = tops[1:] - (width - 1) / 2
    ax = style.axes_or_new(ax)
    bars = ax.bar(
        centres, observed, 0.85 * width, expected - observed, color=style.BLUE, alpha=0.45
    )
    (line,) = ax.plot(centres, expected, "o-", color=style.RED, markersize=3.5, linewidth=1.5)
    ax.axhline(0, color="#333333", linewidth=0.9)
    ax.use_sticky_edges = False
    ax.locator_params(axis="x", integer=True, nbins=6)
    ticks.write_plainly(ax.xaxis)
    key = [(bars, Message("observed")), (line, Message("expected"))]
    title, height = data.title(Message("Rootogram")), Message("square root of the number of rows")
    return style.finish(ax, title, data.target, height, grid="y", key=key)


def deviance_residuals(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw each row's deviance residual against its prediction.

    >>> from fitline import GammaRegressor
    >>> X, y = [[1], [2], [4], [6], [8]], [2, 5, 7, 8, 19]
    >>> ax = deviance_residuals(GammaRegressor().fit(X, y), X, y)
    """
    data = plot_data(AMOUNTS, model, X, y, sample_weight)
    fitted, eta = data.model()
    if not fitted.family.has_likelihood:
        raise InputError(f"A {fitted.family.kind} fit has no deviance. Try share_below.")
    deviances = 2 * np.maximum(fitted.family.losses(eta, data.y[:, None])[0], 0)
    weights = 1.0 if data.weights is None else data.weights / data.counts
    ax = style.axes_or_new(ax)
    if fitted.family.log_link and 0 < 20 * data.predicted.min() < data.predicted.max():
        ax.set_xscale("log")
    style.cloud(ax, data.predicted, np.sign(data.y - data.predicted) * np.sqrt(weights * deviances))
    ax.axhline(0, **style.GUIDE)
    ticks.write_plainly(ax.xaxis, ax.yaxis)
    title = data.title(Message("Deviance residuals"))
    return style.finish(ax, title, predicted_label(data), Message("deviance residual"))


def share_below(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    bins: int = 10,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of rows below a quantile fit, in equal groups by prediction.

    It should be the quantile in every group. A row on the fit counts as half. Bars are Wilson's.

    >>> from fitline import QuantileRegressor
    >>> X, y = [[1], [2], [4], [6], [8]], [2, 5, 7, 8, 9]
    >>> ax = share_below(QuantileRegressor().fit(X, y), X, y)
    """
    data = plot_data(AMOUNTS, model, X, y, sample_weight)
    check_whole("bins", bins, 2)
    if (quantile := data.model()[0].family.predicted_quantile) is None:
        raise InputError("This picture is for a quantile fit. Try binned_predictions for a mean.")
    is_below = np.where(np.isclose(data.y, data.predicted, 1e-9, 0), 0.5, data.y < data.predicted)
    centres, shares, sizes = data.groups(data.predicted, is_below, bins)
    ax = style.axes_or_new(ax)
    ax.plot(centres, shares, "o", color=style.BLUE, markersize=5)
    ax.vlines(centres, *wilson_limits(shares, sizes), color=style.BLUE, alpha=0.45)
    key = [(ax.axhline(quantile, **style.GUIDE), Message("intended share"))]
    ax.locator_params(axis="x", nbins=5)
    ticks.write_plainly(ax.xaxis)
    ticks.write_plainly(ax.yaxis, as_percent=True)
    title = data.title(Message("Rows below the fit"))
    return style.finish(ax, title, predicted_label(data), Message("observed share"), key=key)


def cumulative_probabilities(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    bins: int = 8,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw an ordinal model's probability of each class or a higher one, against its score.

    Dots are the observed shares in equal groups of rows. Of many classes, six cuts are drawn.

    >>> from fitline import OrdinalRegression
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [1, 2, 1, 3, 2, 3]
    >>> ax = cumulative_probabilities(OrdinalRegression().fit(X, y), X, y)
    """
    data = plot_data(CLASSES, model, X, y, sample_weight)
    check_whole("bins", bins, 2)
    fitted, eta = data.model()
    if not fitted.family.response.ordered:
        raise InputError("This picture is for an ordinal fit. Try calibration for other classes.")
    grid, n_classes = style.span(eta[0], 100), len(data.classes)
    at_least = fitted.family.expected(grid[None])[::-1].cumsum(axis=0)[::-1]
    codes = np.unique(np.linspace(1, n_classes - 1, min(n_classes - 1, 6)).round().astype(int))
    ax, key, names = style.axes_or_new(ax), [], style.short_names(data.classes, 14)
    for code, colour in zip(codes, style.colours(len(codes)), strict=True):
        (line,) = ax.plot(grid, at_least[code], color=colour, linewidth=1.6)
        centres, shares, _ = data.groups(eta[0], data.y >= code, bins)
        ax.scatter(centres, shares, s=20, color=colour, alpha=0.7, linewidths=0)
        key.append((line, f"≥ {names[code]}"))
    style.legend(ax, key, loc="best")
    ticks.write_plainly(ax.yaxis, as_percent=True)
    across = Message("score ({name})", name=fitted.family.score_name)
    return style.finish(
        ax, data.title(Message("Cumulative probabilities")), across, Message("chance")
    )
