"""The prediction against one column, with its band and the data."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fitline.errors import InputError
from fitline.findings.analysis import Analysis
from fitline.findings.effect_curves import EffectCurve, EffectLine, effect_curve
from fitline.findings.notation import decimals_for
from fitline.findings.ranked import Finding
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.plot import style, ticks
from fitline.plot.plot_data import is_table_model, rows_of
from fitline.text import width

# More points than this would hide the curve.
MOST_POINTS = 2_000
# Rows this many interquartile ranges beyond the quartiles would flatten the curve, and are cut off.
FENCE = 3.0
MOST_NUMBERED_LEVELS = 9
# About so many letters fit across a panel, which the names of levels share with the frame.
PANEL_LETTERS = 52
_BAND = re.compile(r"([<>≤≥=(\[$ ]*)(\d+(?:\.\d+)?)")


def effect(
    model: Any, column: str, data: Any = None, *, by: str | bool = True, ax: Axes | None = None
) -> Axes:
    """Draw a table model's mean prediction against a column, as `model.means` gives it.

    There is a line for each value of the column `by`: by default that of the clearest interaction,
    and for False none. A number's data is adjusted for the other columns; a factor's is not.

    >>> import fitline
    >>> model = fitline.fit({"x": [1, 2, 3, 4, 5], "y": [1, 4, 9, 16, 26]}, "y ~ poly(x, 2)")
    >>> effect(model, "x").get_ylabel()
    'average y'
    """
    if not is_table_model(model):
        raise InputError("This picture needs one model from fitline.fit, which knows its columns.")
    analysis = Analysis(rows_of(model, data))
    covariate, moderator = analysis.covariate(column), None
    if by is True:
        moderator = next((other for other, _ in analysis.moderators(covariate)), None)
    elif by is not False and (moderator := analysis.covariate(by)) is covariate:
        raise InputError(f"by must be another column than {column!r}, or False.")
    if not covariate.levels and len(covariate.distinct) < 2:
        raise InputError(
            f"{column!r} has one value in these rows. Pass a table in which it varies."
        )
    curve = effect_curve(analysis, covariate, moderator)
    if not any(np.isfinite(line.means.value).sum() > 1 for line in curve.lines):
        raise InputError(
            f"The data cannot tell the effect of {column!r} from those of other terms. Fit without "
            "the aliased ones."
        )
    return draw_effect(curve, ax)


def curve_of_finding(analysis: Analysis, finding: Finding) -> EffectCurve | None:
    """Return the curve of the quantity and the moderator that a finding speaks of, if it has one."""
    moderator = finding.moderation and finding.moderation.moderator
    quantity = finding.chosen and finding.chosen.contrasts[0].quantity
    if finding.chosen is not None or moderator is not None:
        with suppress(InputError):  # a term such as log(a - b) may have no value along the curve
            curve = effect_curve(analysis, finding.covariate, moderator, quantity)
            if any(np.isfinite(line.means.value).sum() > 1 for line in curve.lines):
                return curve
    return None


def draw_effect(curve: EffectCurve, ax: Axes | None = None) -> Axes:
    ax, covariate = style.axes_or_new(ax), curve.covariate
    colours = style.colours(len(curve.lines))
    (_draw_levels if covariate.levels else _draw_curves)(ax, curve, colours)
    names = style.short_names((line.label for line in curve.lines), 22)
    key: style.Entries = [
        (Line2D([], [], color=c, linewidth=2.5), n) for c, n in zip(colours, names, strict=True)
    ]
    if len(key) == 1:
        key = _key_of_one_line(curve)
    room = PANEL_LETTERS
    if covariate.levels:
        room -= max(width(label.get_text()) for label in ax.get_yticklabels())
        style.finish(ax, "", style.short(curve.label, room), "", grid="x")
    else:
        style.finish(ax, "", covariate.name, curve.label)
    _write_heading(ax, curve, key, room)
    return ax


def _key_of_one_line(curve: EffectCurve) -> style.Entries:
    if curve.covariate.levels:
        model = Line2D([], [], color=style.BLUE, marker="o", markersize=5.5)
        raw = Line2D([], [], color=style.GREY, linestyle="", marker="x", markersize=5.5)
        return [(model, Message("model")), (raw, Message("data, not adjusted"))]
    dot = Line2D([], [], color=style.BLUE, linestyle="", marker="o", markersize=4, alpha=0.6)
    what = (
        Message("rows, adjusted") if curve.shows_each_row else Message("groups of rows, adjusted")
    )
    return [(Line2D([], [], color=style.BLUE, linewidth=2), Message("model")), (dot, what)]


def _write_heading(ax: Axes, curve: EffectCurve, key: style.Entries, room: int) -> None:
    """Put the title, and under it the key in as many lines as it needs, above the frame."""
    title, n_levels = (
        style.short(curve.covariate.name, 24 if curve.key_title else 34),
        len(curve.covariate.levels),
    )
    if curve.key_title:
        title = Message(
            "{column}, by {other}", column=title, other=style.short(curve.key_title, 20)
        )
    if n_levels > len(curve.values):
        some = Message("the extremes of {total:,}", total=n_levels)
        title = Message("{text} ({aside})", text=title, aside=some)
    labels = [style.short(label) for _, label in key]
    n_columns = (
        len(key)
        if len(curve.lines) == 1
        else max(1, min(len(key), (room + 10) // (max(map(width, labels)) + 5)))
    )
    style.key_above(ax, key, n_columns)
    pad = 8 + 13 * -(-len(key) // n_columns)
    style.write_title(ax, style.short(title, room), pad)


def _draw_curves(ax: Axes, curve: EffectCurve, colours: list[Any]) -> None:
    x, covariate, n_rows = (
        curve.values,
        curve.covariate,
        sum(len(own.data_x) for own in curve.lines),
    )
    if covariate.spans_magnitudes:
        ax.set_xscale("log")
    for line, colour in zip(curve.lines, colours, strict=True):
        ax.plot(x, line.means.value, color=colour, linewidth=2, zorder=3)
        if np.isfinite(line.means.low).any():
            ax.fill_between(
                x, line.means.low, line.means.high, color=colour, alpha=0.2, linewidth=0, zorder=2
            )
        if curve.shows_each_row:
            rows = style.sample(
                len(line.data_x), -(-len(line.data_x) * MOST_POINTS // max(n_rows, 1))
            )
            dots = style.dots(min(n_rows, MOST_POINTS))
            dots["alpha"] *= 0.55
            across = _spread_out(line.data_x[rows], curve, n_rows)
            ax.scatter(across, line.data_y[rows], color=colour, **dots)
        else:
            ax.scatter(line.data_x, line.data_y, s=20, color=colour, alpha=0.6, linewidths=0)
    _set_height(ax, curve)
    ticks.write_as(ax.xaxis, covariate.notation)
    is_plain = not (covariate.notation.is_date or covariate.notation.is_time)
    if (
        covariate.is_discrete
        and is_plain
        and np.diff(x).min() >= np.ptp(x) / 10
        and abs(x).max() < 1e3
    ):
        ax.set_xticks(x)
    ticks.write_as(ax.yaxis, curve.scale.notation)


def _spread_out(x: Array, curve: EffectCurve, n_rows: int) -> Array:
    """Move many rows of few values a little sideways, so that they do not hide each other."""
    values = curve.covariate.distinct
    if len(values) > 30 or n_rows < 10 * len(values):
        return x
    reach = min(np.diff(values).min() / 5, np.ptp(values) / 40)
    return x + np.random.default_rng(len(x)).uniform(-reach, reach, len(x))


def _set_height(ax: Axes, curve: EffectCurve) -> None:
    """Show the lines and most of the data. A band that opens without bound is cut off."""
    means = np.concatenate([line.means.value for line in curve.lines])
    data = np.concatenate([line.data_y for line in curve.lines])
    data = data[np.isfinite(data)]
    if len(data) > 50 and curve.shows_each_row:
        low, first, third, high = np.quantile(data, [0.02, 0.25, 0.75, 0.98])
        fences = (
            min(low, first - FENCE * (third - first)),
            max(high, third + FENCE * (third - first)),
        )
        data = data[(data >= fences[0]) & (data <= fences[1])]
    shown = np.concatenate([means[np.isfinite(means)], data])
    limits = np.concatenate([part for line in curve.lines for part in line.means[1:]])
    reach = np.ptp(shown) / 2
    limits = limits[np.isfinite(limits)].clip(shown.min() - reach, shown.max() + reach)
    low, high = style.span(np.concatenate([shown, limits]), 2, margin=0.04)
    if curve.scale.is_share or curve.scale.is_multiplicative:
        low = -0.02 * high if low < high / 3 else low
    ax.set_ylim(low, high)


def _draw_levels(ax: Axes, curve: EffectCurve, colours: list[Any]) -> None:
    covariate, n_lines = curve.covariate, len(curve.lines)
    order = _level_order(curve)
    if n_lines > 1:  # a stripe keeps a level's marks together
        for row in range(0, len(order), 2):
            ax.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", linewidth=0, zorder=0)
    gap = min(0.7 / n_lines, 0.2)
    for at, (line, colour) in enumerate(zip(curve.lines, colours, strict=True)):
        y = np.arange(len(order)) + gap * (at - (n_lines - 1) / 2)
        _draw_points(ax, line, order, y, colour, is_alone=n_lines == 1)
    names = style.short_names((covariate.written(curve.values[at]) for at in order), 22)
    ax.set_yticks(
        range(len(order)), names, fontsize=10 if len(order) <= 10 else 8.5, **style.literal()
    )
    ax.set_ylim(len(order) - 0.4, -0.8)
    if n_lines == 1 and len(order) <= MOST_NUMBERED_LEVELS:
        _write_means(ax, curve, curve.lines[0].means.value[order])
    ax.margins(x=0.1)
    low, high = ax.get_xlim()
    if (curve.scale.is_share or curve.scale.is_multiplicative) and low < high / 3:
        ax.set_xlim(-0.02 * high, high)
    ticks.write_as(ax.xaxis, curve.scale.notation, most=5 if max(map(width, names)) < 12 else 4)


def _write_means(ax: Axes, curve: EffectCurve, means: Array) -> None:
    notation = curve.scale.notation
    decimals = decimals_for((np.nanmax(means) - np.nanmin(means)) * notation.multiple, 2)
    decimals = max(decimals, 0) if notation.unit == "%" else decimals
    look: dict[str, Any] = {"ha": "center", "fontsize": 8.5, "textcoords": "offset points"}
    for row in np.flatnonzero(np.isfinite(means)):
        ax.annotate(
            notation.value(means[row], decimals),
            (means[row], row),
            (0, 5),
            **look,
            **style.literal(),
        )


def _level_order(curve: EffectCurve) -> Array:
    """Levels that have an order of their own keep it. Others go from the highest mean down."""
    levels = [curve.covariate.levels[int(at)] for at in curve.values]
    is_all, means = len(levels) == len(curve.covariate.levels), curve.lines[0].means.value
    are_words = all(isinstance(level, str) for level in levels)
    if is_all and not (len(levels) > 2 and are_words and levels == sorted(levels, key=str)):
        return np.arange(len(levels))
    bands = [_BAND.match(str(level)) for level in levels]
    if is_all and all(bands):  # such as "<25", "25-29" and ">30"
        keys = [(float(band[2]), not band[1].startswith(("<", "≤"))) for band in bands if band]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__))
    return np.argsort(-np.nan_to_num(means, nan=-np.inf), kind="stable")


def _draw_points(
    ax: Axes, line: EffectLine, order: Array, y: Array, colour: Any, is_alone: bool
) -> None:
    value, low, high = line.means.at(order)
    is_crowded = not is_alone and len(order) > 6
    ax.plot(value, y, "o", color=colour, markersize=4 if is_crowded else 6, zorder=3)
    ax.hlines(y, low, high, color=colour, linewidth=1.2 if is_crowded else 2)
    look = {"color": style.GREY} if is_alone else {"color": colour, "alpha": 0.55}
    ax.plot(line.data_y[order], y, "x", markersize=4 if is_crowded else 5.5, zorder=4, **look)
