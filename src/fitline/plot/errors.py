"""Pictures of a linear model's errors. Each also takes plain `(y, predictions)`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from fitline.plot import style
from fitline.plot.scene import scene_of

# A Q-Q plot of more rows is thinned to about this many points, evenly along its axis.
MOST_QUANTILES = 2_000


def predictions(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the observed values against the predicted ones. A perfect model is on the diagonal.

    >>> predictions([1, 2, 4], [1.5, 2, 3.5]).get_xlabel()
    'predicted y'
    """
    scene = scene_of("linear", model, X, y, sample_weight)
    ax = style.axes_or_new(ax)
    style.cloud(ax, scene.predicted, scene.y)
    ends = style.span(scene.predicted, 2, margin=0.03)
    ax.plot(ends, ends, color=style.RED, linewidth=1.5)
    title = scene.title("Observed and predicted")
    return style.finish(ax, title, f"predicted {scene.target}", f"observed {scene.target}")


def residuals(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw y - ŷ against ŷ, with the local mean, in which a missed curve shows.

    >>> residuals([1, 2, 4], [1.5, 2, 3.5]).get_ylabel()
    'observed − predicted'
    """
    scene = scene_of("linear", model, X, y, sample_weight)
    errors = scene.y - scene.predicted
    ax = style.axes_or_new(ax)
    style.cloud(ax, scene.predicted, errors)
    ax.axhline(0, **style.GUIDE)
    if len(errors) >= 30:
        most = min(20, round(len(errors) ** 0.4))
        centres, means, _ = style.groups(scene.predicted, errors, scene.weights, most)
        (line,) = ax.plot(centres, means, color=style.RED, linewidth=1.5)
        style.legend(ax, [(line, "local mean")], loc="upper right")
    title = scene.title("Residuals")
    return style.finish(ax, title, f"predicted {scene.target}", "observed − predicted")


def qq(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the sorted residuals against normal quantiles, with a line through the quartiles.

    >>> qq([1, 2, 4], [1.5, 2, 3.5]).get_xlabel()
    'normal quantile'
    """
    scene = scene_of("linear", model, X, y, sample_weight)
    errors = np.sort(scene.y - scene.predicted)
    n = len(errors)
    shift = 3 / 8 if n <= 10 else 1 / 2  # the plotting positions of R's qqnorm
    normal = ndtri((np.arange(1, n + 1) - shift) / (n + 1 - 2 * shift))
    shown = np.arange(n)
    if n > MOST_QUANTILES:  # this keeps every point of the tails, which are what the plot is for
        shown = np.unique(np.searchsorted(normal, style.span(normal, MOST_QUANTILES)))
    ax = style.axes_or_new(ax)
    ax.scatter(normal[shown], errors[shown], color=style.BLUE, **style.dots(min(n, 500)))
    low, high = np.quantile(errors, [0.25, 0.75])
    ends = normal[[0, -1]]
    line = (low + high) / 2 + ends * (high - low) / (2 * ndtri(0.75))
    ax.plot(ends, line, color=style.RED, linewidth=1.5)
    title = scene.title("Normal Q-Q plot")
    return style.finish(ax, title, "normal quantile", f"residual of {scene.target}")
