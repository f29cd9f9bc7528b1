"""Pictures of a linear model's errors. Each also takes plain `(y, predictions)`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr, ndtri

from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.plot import style, ticks
from fitline.plot.plot_data import AMOUNTS, PlotData, plot_data

# A Q-Q plot of more rows is thinned to about this many points, evenly along its axis.
MOST_QUANTILES = 2_000
# Fewer rows than this do not fill three groups of ten, so their means could show no curve.
FEWEST_FOR_LOCAL_MEAN = 30


def predicted_label(data: PlotData) -> Message:
    return Message("predicted {name}", name=data.target)


def observed_label(data: PlotData) -> Message:
    return Message("observed {name}", name=data.target)


def predictions(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the observed values against the predicted ones. A perfect model is on the diagonal.

    >>> predictions([1, 2, 4], [1.5, 2, 3.5]).get_xlabel()
    'predicted y'
    """
    data = plot_data(AMOUNTS, model, X, y, sample_weight)
    ax = style.axes_or_new(ax)
    style.cloud(ax, data.predicted, data.y)
    ticks.write_plainly(ax.xaxis, ax.yaxis)
    ends = style.span(data.predicted, 2, margin=0.03)
    ax.plot(ends, ends, color=style.RED, linewidth=1.5)
    title = data.title(Message("Observed and predicted"))
    return style.finish(ax, title, predicted_label(data), observed_label(data))


def residuals(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw y - ŷ against ŷ, with the local mean, in which a missed curve shows.

    >>> residuals([1, 2, 4], [1.5, 2, 3.5]).get_ylabel()
    'observed − predicted'
    """
    data = plot_data(AMOUNTS, model, X, y, sample_weight)
    errors = data.y - data.predicted
    ax = style.axes_or_new(ax)
    style.cloud(ax, data.predicted, errors)
    ticks.write_plainly(ax.xaxis, ax.yaxis)
    ax.axhline(0, **style.GUIDE)
    key = []
    if (n := data.counts.sum()) >= FEWEST_FOR_LOCAL_MEAN and np.ptp(data.predicted) > 0:
        centres, means, _ = data.groups(data.predicted, errors, most=min(20, round(n**0.4)))
        (line,) = ax.plot(centres, means, color=style.RED, linewidth=1.5)
        key.append((line, Message("local mean")))
    title = data.title(Message("Residuals"))
    return style.finish(ax, title, predicted_label(data), Message("observed − predicted"), key=key)


def qq(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the sorted residuals against normal quantiles, with a line through the quartiles.

    >>> qq([1, 2, 4], [1.5, 2, 3.5]).get_xlabel()
    'normal quantile'
    """
    data = plot_data(AMOUNTS, model, X, y, sample_weight)
    order = np.argsort(errors := data.y - data.predicted)
    errors, last_ranks = errors[order], np.cumsum(data.counts[order])
    ranks = _shown_ranks(n := round(last_ranks[-1]))
    shift = 3 / 8 if n <= 10 else 1 / 2  # the plotting positions of R's qqnorm
    normal = ndtri((ranks - shift) / (n + 1 - 2 * shift))
    shown = errors[np.searchsorted(last_ranks, ranks)]
    ax = style.axes_or_new(ax)
    ax.scatter(normal, shown, color=style.BLUE, **style.dots(min(n, 500)))
    ticks.write_plainly(ax.yaxis)
    low, high = np.interp(1 + (n - 1) * np.array([0.25, 0.75]), ranks, shown)
    ends = normal[[0, -1]]
    line = (low + high) / 2 + ends * (high - low) / (2 * ndtri(0.75))
    ax.plot(ends, line, color=style.RED, linewidth=1.5)
    title = data.title(Message("Normal Q-Q plot"))
    return style.finish(
        ax, title, Message("normal quantile"), Message("residual of {name}", name=data.target)
    )


def _shown_ranks(n: int) -> Array:
    """Return 1 to n, or of many a choice that keeps the tails, which are what the plot is for."""
    if n <= MOST_QUANTILES:
        return np.arange(1, n + 1)
    end = ndtri(0.5 / n)
    return np.unique(np.round(n * ndtr(np.linspace(end, -end, MOST_QUANTILES)) + 0.5))
