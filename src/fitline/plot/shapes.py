"""The shape of a model among its rows: a line, a plane, the sigmoid, or regions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from fitline.errors import InputError
from fitline.functions import sigmoid
from fitline.inference.intervals import interval
from fitline.inference.uncertainty import check_level
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.linalg.wrapping import as_matrix
from fitline.metrics.rows import check_choice
from fitline.plot import style, ticks
from fitline.plot.plot_data import AMOUNTS, CLASSES, PlotData, plot_data

# Points that have a colour or a depth each crowd a picture sooner than plain ones.
MOST_MARKED_POINTS = 3_000
# A name fills about this share of the axes.
SMALLEST_NAMED_REGION = 0.01


def fitted_line(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    band: str | None = "confidence",
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw the points of a model of one column, its line, and a band around the line.

    `band` is "confidence", "prediction" or None. It is left out where the fit has no standard
    errors, and for an estimator where these are not its training rows.

    >>> from fitline import LinearRegression
    >>> X, y = [[1], [2], [4], [6], [8]], [2, 5, 7, 8, 9]
    >>> ax = fitted_line(LinearRegression().fit(X, y), X, y)
    """
    data = plot_data(AMOUNTS, model, X, y, sample_weight)
    check_choice("band", band, ("confidence", "prediction", None))
    x = data.features(1)[:, 0]
    grid = style.span(x, 100)
    line, limits = _curve(data, grid, band, level)
    ax = style.axes_or_new(ax)
    style.cloud(ax, x, data.y)
    ticks.write_as(ax.xaxis, data.notations[0])
    ticks.write_plainly(ax.yaxis)
    key = _draw_curve(ax, grid, line, limits, _band_name(band, level))
    return style.finish(ax, data.title(Message("Fitted line")), data.names[0], data.target, key=key)


def fitted_plane(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the points of a model of two columns, and its plane. `ax` must be three-dimensional.

    >>> from fitline import LinearRegression
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [1, 2, 4, 6]
    >>> ax = fitted_plane(LinearRegression().fit(X, y), X, y)
    """
    data = plot_data(AMOUNTS, model, X, y, sample_weight)
    features = data.features(2)
    space = style.axes_or_new(ax, projection="3d")
    if space.name != "3d":
        raise InputError("A plane needs 3D axes. Make them with add_subplot(projection='3d').")
    first, second, eta = _mesh(data, 11, margin=0)
    height = data.model()[0].predicted(eta).reshape(first.shape)
    space.plot_surface(first, second, height, color=style.GREY, alpha=0.15, shade=False)
    space.plot_wireframe(first, second, height, color=style.GREY, linewidth=0.4)
    rows, entries = style.sample(len(features), MOST_MARKED_POINTS), []
    above, dots = data.y[rows] >= data.predicted[rows], style.dots(len(rows))
    for side, colour, label in (
        (above, style.BLUE, Message("above the plane")),
        (~above, style.RED, Message("below the plane")),
    ):
        place = *features[rows[side]].T, data.y[rows[side]]
        space.scatter(*place, color=colour, depthshade=False, **dots)
        entries.append((_swatch(colour), label))
    style.legend(space, entries, loc="upper left", framealpha=0)
    # Seen from beside the direction of steepest rise, a plane shows both its tilt and its face.
    rise = np.arctan2(height[-1, 0] - height[0, 0], height[0, -1] - height[0, 0])
    space.view_init(elev=18, azim=90 * np.round((np.degrees(rise) + 65) / 90) + 40)
    space.set_box_aspect((4, 4, 3), zoom=0.9)
    space.locator_params(nbins=5)
    _write_dates(space, data)
    # Labels of 3D axes do not make way for long numbers by themselves.
    digits = max(len(label.get_text()) for label in space.get_zticklabels())
    space.tick_params(labelsize=8.5)
    space.tick_params(axis="z", pad=digits)
    space.set_zlabel(style.short(data.target, 24), labelpad=2 * digits, **style.literal())
    across, along = style.short_names(data.names, 24)
    return style.finish(space, data.title(Message("Fitted plane")), across, along)


def sigmoid_curve(
    model: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw a two-class model's probability, over its one column or else over its score.

    The rows lie at 0 and 1, and dots give the share of the second class in groups of them.
    Without a model, this is the sigmoid function itself.

    >>> sigmoid_curve().get_ylabel()
    '1 / (1 + exp(-z))'
    """
    if model is None:
        ax, z = style.axes_or_new(ax), np.linspace(-8, 8, 201)
        ax.plot(z, sigmoid(z), color=style.RED, linewidth=2)
        ax.axhline(0.5, **style.GUIDE)
        return style.finish(ax, Message("The sigmoid"), "z", "1 / (1 + exp(-z))")
    data = plot_data(CLASSES, model, X, y, sample_weight)
    fitted, eta = data.model()
    if len(data.classes) > 2:
        raise InputError("The sigmoid is for two classes. Try decision_regions or calibration.")
    if is_over_column := data.X is not None and len(data.names) == 1:
        x, name = data.features(1)[:, 0], data.names[0]
        grid = style.span(x, 200)
        shares, limits = _curve(data, grid, "confidence", level)
    else:
        x, name = eta[0], Message("score ({name})", name=fitted.family.score_name)
        shares, limits = fitted.family.expected((grid := style.span(x, 200))[None])[1], None
    ax = style.axes_or_new(ax)
    rows = style.sample(len(x), MOST_MARKED_POINTS)
    marks = style.dots(len(rows)) | {"s": 60, "linewidths": 0.8, "marker": "|"}
    ax.scatter(x[rows], data.y[rows], color=style.BLUE, **marks)
    ax.axhline(fitted.threshold, **style.GUIDE)
    centres, observed_shares, _ = data.groups(x, data.y, most=10)
    observed = (
        ax.scatter(centres, observed_shares, s=22, color=style.BLUE, zorder=3),
        Message("observed share"),
    )
    key = _draw_curve(ax, grid, shares, limits, _band_name("confidence", level))
    if is_over_column:
        ticks.write_as(ax.xaxis, data.notations[0])
    outcome = f"P({style.short(data.target, 18)} = {style.short(data.classes[1], 14)})"
    return style.finish(
        ax, data.title(Message("Fitted probability")), name, outcome, key=[*key, observed]
    )


def decision_regions(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Colour the plane of two columns by predicted class, and the points by their true class.

    >>> from fitline import LogisticRegression
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["a", "a", "b", "c"]
    >>> ax = decision_regions(LogisticRegression(C=10).fit(X, y), X, y)
    """
    data = plot_data(CLASSES, model, X, y, sample_weight)
    features = data.features(2)
    first, second, eta = _mesh(data, 400, margin=0.05)
    decisions = data.model()[0].predicted(eta).reshape(first.shape)
    colours = to_rgba_array(style.colours(len(data.classes)))
    ax = style.axes_or_new(ax)
    extent = first[0, 0], first[0, -1], second[0, 0], second[-1, 0]
    ax.imshow(colours[decisions], extent=extent, origin="lower", aspect="auto", alpha=0.18)
    rows = style.sample(len(features), MOST_MARKED_POINTS)
    dots = style.dots(len(rows)) | {"alpha": 0.85}
    ax.scatter(*features[rows].T, color=colours[data.y[rows]], **dots)
    labels = style.short_names(data.classes, 20)
    if len(labels) <= len(style.PALETTE):
        style.legend(ax, list(zip(map(_swatch, colours), labels, strict=True)))
    else:
        _name_regions(ax, first, second, decisions, labels)
    title = data.title(Message("Decision regions of {name}", name=style.short(data.target, 20)))
    _write_dates(ax, data)
    return style.finish(ax, title, data.names[0], data.names[1], grid=None)


def _band_name(band: str | None, level: float) -> Message:
    if band == "prediction":
        return Message("{level:g}% prediction band", level=100 * level)
    return Message("{level:g}% confidence band", level=100 * level)


def _write_dates(ax: Axes, data: PlotData) -> None:
    for axis, notation in zip((ax.xaxis, ax.yaxis), data.notations, strict=True):
        if notation.is_date or notation.is_time:
            ticks.write_as(axis, notation, most=4)


def _name_regions(ax: Axes, x: Array, y: Array, decisions: Array, labels: list[str]) -> None:
    """Write each large region's class at its centre, which lies within it since it is convex."""
    halo = {"facecolor": "white", "alpha": 0.6, "edgecolor": "none", "pad": 1}
    text = style.literal()
    text.update(ha="center", va="center", fontsize=8, bbox=halo)
    shares = np.bincount(decisions.ravel()) / decisions.size
    for code in np.flatnonzero(shares >= SMALLEST_NAMED_REGION):
        inside = decisions == code
        ax.text(x[inside].mean(), y[inside].mean(), labels[code], **text)


def _swatch(colour: Any) -> Line2D:
    return Line2D([], [], color=colour, marker="o", markersize=5, linestyle="")


def _mesh(data: PlotData, count: int, margin: float) -> tuple[Array, Array, Array]:
    """Return a grid over the two columns, and the scores at its points."""
    first, second = np.meshgrid(*(style.span(x, count, margin) for x in data.features(2).T))
    points = as_matrix(np.column_stack([first.ravel(), second.ravel()]))
    return first, second, data.model()[0].scores(points)


def _curve(
    data: PlotData, grid: Array, band: str | None, level: float
) -> tuple[Array, Array | None]:
    """Return the expected target along one column, and the limits of its band if it can have one."""
    check_level(level)
    points = as_matrix(grid[:, None])
    fitted = data.model()[0]
    eta = fitted.scores(points)
    if band is None or (uncertainty := data.uncertainty()) is None:
        return fitted.family.expected(eta)[-1], None
    return fitted.family.expected(eta)[-1], interval(fitted, uncertainty, points, eta, band, level)


def _draw_curve(ax: Axes, x: Array, y: Array, limits: Array | None, band: str) -> style.Entries:
    (line,) = ax.plot(x, y, color=style.RED, linewidth=2)
    if limits is None:
        return [(line, Message("fit"))]
    shade = ax.fill_between(x, *limits.T, color=style.RED, alpha=0.15, linewidth=0)
    return [(line, Message("fit")), (shade, band)]
