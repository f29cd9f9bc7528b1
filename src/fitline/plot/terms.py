"""The coefficients, with their intervals."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fitline.errors import InputError
from fitline.inference.display import number
from fitline.inference.display.summary_tables import marks
from fitline.inference.summary import Summary
from fitline.inference.terms import Term
from fitline.language import Message
from fitline.metrics.rows import check_whole
from fitline.plot import style
from fitline.plot.plot_data import fitted_of, is_table_model
from fitline.text import width

# A point within this share of the axis from zero seems to lie on it, so its value is written out.
NEAR_ZERO = 0.02


def coefficients(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    most: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw each coefficient but the intercept, with its interval; hollow if that includes zero.

    `model` may also be a Summary. Of more than `most` terms, those furthest from zero are shown:
    in standard errors, if there are any. Aliased and separated terms have no estimate to draw.

    >>> from fitline import LinearRegression
    >>> X, y = [[1], [2], [4], [6], [8]], [2, 5, 7, 8, 9]
    >>> ax = coefficients(LinearRegression().fit(X, y), X, y)
    """
    summary = _summary(model, X, y, sample_weight)
    check_whole("most", most, 1)
    if not (terms := drawable_terms(summary)):
        raise InputError("The model has no estimated coefficient besides the intercept.")
    sizes = [abs(term.coef if term.se is None else term.statistic or 0) for term in terms]
    shown = [terms[k] for k in np.sort(np.argsort(np.negative(sizes), kind="stable")[:most])]

    ax = style.axes_or_new(ax)
    ax.axvline(0, **style.GUIDE)
    _draw_terms(ax, shown, summary.classes or ())
    size = 10 if len(shown) <= 12 else 8
    ax.set_yticks(range(len(shown)), _labels(shown), fontsize=size, **style.literal())
    _write_small_values(ax, shown)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=6)
    tested = any(term.se is not None for term in shown)
    title = Message("Coefficients")
    if len(shown) < len(terms) and tested:
        title = Message("The {n} clearest of {total:,} terms", n=len(shown), total=len(terms))
    elif len(shown) < len(terms):
        title = Message("The {n} largest of {total:,} terms", n=len(shown), total=len(terms))
    elif tested:
        title = Message("Coefficients, {level:g}% intervals", level=100 * summary.level)
    unit = summary.family.score_name or style.short(summary.target or "y", 16)
    return style.finish(ax, title, Message("{name} per unit", name=unit), "", grid="x")


def drawable_terms(summary: Summary) -> list[Term]:
    """Return the terms that have an estimate, those of one name together."""
    first = summary.family.intercept_terms(summary.classes)
    terms = [
        term
        for term, mark in zip(summary.terms, marks(summary, summary.terms), strict=True)
        if term.name not in first and not mark
    ]
    order = {name: k for k, name in enumerate(dict.fromkeys(term.name for term in terms))}
    return sorted(terms, key=lambda term: order[term.name])


def _summary(model: Any, X: Any, y: Any, sample_weight: Any) -> Summary:
    if isinstance(model, Summary):
        return model
    if is_table_model(model):
        return model.summary
    fitted_of(model)
    if X is None or y is None:
        raise InputError("An estimator's intervals need its training rows. Pass X and y after it.")
    return model.summary(X, y, sample_weight=sample_weight)


def _draw_terms(ax: Axes, terms: list[Term], classes: tuple[Any, ...]) -> None:
    few = len(classes) <= len(style.PALETTE)
    colours = dict(zip(classes, style.PALETTE, strict=False)) if few else {}
    for row, term in enumerate(terms):
        colour = fill = colours.get(term.label, style.BLUE)
        if term.ci_low is not None and term.ci_high is not None:
            ax.hlines(row, term.ci_low, term.ci_high, color=colour, linewidth=1.6)
            fill = "white" if term.ci_low <= 0 <= term.ci_high else colour
        ax.plot(term.coef, row, "o", color=colour, markerfacecolor=fill, markersize=5.5)


def _write_small_values(ax: Axes, terms: list[Term]) -> None:
    """A column in small units has a small coefficient, even if it is the one that matters most."""
    low, high = ax.get_xlim()
    side = 1 if high >= -low else -1  # of zero, with more room
    look: dict[str, Any] = {"ha": "left" if side > 0 else "right", "va": "center", "fontsize": 8}
    for row, term in enumerate(terms):
        values = [term.coef, term.ci_low or 0, term.ci_high or 0]
        if max(map(abs, values)) < NEAR_ZERO * (high - low):
            ax.text(2 * side * NEAR_ZERO * (high - low), row, number(term.coef), **look)


def _labels(terms: list[Term]) -> list[str]:
    if terms[0].label is None:
        return style.short_names((term.name for term in terms), 28)
    names = style.short_names((term.name for term in terms), 18)
    classes = style.short_names((term.label for term in terms), 30 - max(map(width, names)))
    return [f"{name} · {label}" for name, label in zip(names, classes, strict=True)]
