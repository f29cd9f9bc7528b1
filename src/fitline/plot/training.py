"""How a model came about: the solver's losses, and what cross-validation tried."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fitline.errors import InputError
from fitline.fitting.fitted import Tuning
from fitline.language import Message
from fitline.linalg.arrays import EPS, Array
from fitline.metrics.rows import Piece
from fitline.plot import style
from fitline.plot.plot_data import column_names, fitted_of, is_model

# Paths beyond the named ones are grey, and more of them than this would be a solid blot.
MOST_PATHS = 300
# A fit names its measure in English. Each equals its Message, which has a translation.
_MEASURES: dict[str, str] = {
    name: name
    for name in (
        Message("mean squared error"),
        Message("mean deviance"),
        Message("log loss"),
        Message("minus accuracy"),
    )
}


def loss_curves(runs: Any, *, excess: bool = False, ax: Axes | None = None) -> Axes:
    """Draw the loss per iteration of one model, or of several in a dict by name.

    A run is a fitted model, its history or a list of losses. `excess` draws the distance above
    the lowest loss of all on a log scale, which shows each solver's rate of convergence.

    >>> ax = loss_curves({"gd": [4, 2, 1.5, 1.2], "newton": [4, 1]})
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['gd', 'newton']
    """
    named = runs if isinstance(runs, Mapping) else {"": runs}
    losses = {str(name): _losses(str(name), run) for name, run in named.items()}
    if not losses:
        raise InputError("There are no runs to draw. Pass a dict such as {'gd': model}.")
    lowest = min(values.min() for values in losses.values())
    if excess:  # a log scale has no zero, so the lowest loss is drawn at the size of rounding
        floor = EPS * (abs(lowest) or 1.0)
        losses = {name: np.maximum(values - lowest, floor) for name, values in losses.items()}
    ax = style.axes_or_new(ax)
    entries = []
    looks = zip(style.colours(len(losses)), cycle("os^Dv"), strict=False)
    for (name, values), (colour, marker) in zip(losses.items(), looks, strict=True):
        # Runs often coincide, so each has a marker of its own on its early steps and its last.
        marked = sorted({*range(min(len(values), 10)), len(values) - 1})
        look = {"marker": marker, "markevery": marked, "markersize": 5, "fillstyle": "none"}
        (line,) = ax.plot(values, color=colour, **look)
        entries += [(line, style.short(name))] if name else []
    if excess:
        ax.set_yscale("log")
    if (longest := max(map(len, losses.values()))) > 50:  # or a run of five steps would be a dot
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(-0.2, 1.3 * longest)
        ax.xaxis.set_major_formatter("{x:,.0f}")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.legend(ax, entries, loc="best")
    measure = Message("loss above the lowest") if excess else Message("loss per row")
    return style.finish(ax, Message("Loss per iteration"), Message("iteration"), measure)


def penalty_path(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a cross-validated model's coefficients against the penalty, and name the largest.

    >>> from fitline import LassoCV
    >>> X = np.random.default_rng(0).normal(size=(40, 3))
    >>> penalty_path(LassoCV().fit(X, X @ [2, 0, -1])).get_ylabel()
    'coefficient, mean of 5 folds'
    """
    return draw_path(_tuning(model), column_names(model), _classes(model), ax)


def draw_path(tuning: Tuning, names: Any, classes: Any, ax: Axes | None = None) -> Axes:
    _, n_scores, n_columns = tuning.path.shape
    paths = tuning.path.reshape(len(tuning.grid), -1)
    # By size at the chosen penalty, and among the zeros there by size anywhere.
    largest = np.lexsort((-np.abs(paths).max(axis=0), -np.abs(paths[tuning.best])))[:MOST_PATHS]
    ax = style.axes_or_new(ax)
    if len(others := largest[len(style.PALETTE) :]):
        ax.plot(tuning.grid, paths[:, others], color="#c4c4c4", linewidth=0.6)
    named = largest[: len(style.PALETTE)]
    scores, columns = np.divmod(named, n_columns)
    labels = style.short_names((names[column] for column in columns), 18 if n_scores == 1 else 14)
    if n_scores > 1:
        owners = style.short_names(classes or range(n_scores), 10)
        labels = [f"{label} · {owners[k]}" for label, k in zip(labels, scores, strict=True)]
    entries = [
        (ax.plot(tuning.grid, paths[:, index], color=colour)[0], label)
        for index, label, colour in zip(named, labels, style.PALETTE, strict=False)
    ]
    entries.append(_mark_choice(ax, tuning))
    style.legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.2)
    # Each fold has its own path, so at the chosen penalty these are not the final coefficients.
    folds = tuning.losses.shape[1]
    measure = (
        Message("coefficient, mean of {n:,} folds", n=folds)
        if folds > 1
        else Message("coefficient")
    )
    return style.finish(ax, Message("Penalty path"), _penalty_label(tuning), measure)


def validation_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a cross-validated model's held-out loss against the penalty, ± a standard error.

    >>> from fitline import LassoCV
    >>> X = np.random.default_rng(0).normal(size=(40, 3))
    >>> validation_curve(LassoCV().fit(X, X @ [2, 0, -1])).get_xscale()
    'log'
    """
    tuning = _tuning(model)
    mean, folds = tuning.losses.mean(axis=1), tuning.losses.shape[1]
    ax = style.axes_or_new(ax)
    (line,) = ax.plot(tuning.grid, mean, ".-", color=style.BLUE, markersize=4)
    entries: list[tuple[Any, str]] = (
        [(line, Message("mean of {n:,} folds", n=folds))] if folds > 1 else []
    )
    if folds > 1:
        error = tuning.losses.std(axis=1, ddof=1) / np.sqrt(folds)
        look = {"color": style.BLUE, "alpha": 0.15, "linewidth": 0}
        band = ax.fill_between(tuning.grid, mean - error, mean + error, **look)
        entries.append((band, Message("± 1 standard error")))
    style.legend(ax, [*entries, _mark_choice(ax, tuning)], loc="best")
    return style.finish(
        ax,
        Message("Cross-validation"),
        _penalty_label(tuning),
        _MEASURES.get(tuning.measure, tuning.measure),
    )


def _losses(name: str, run: Any) -> Array:
    history = fitted_of(run).history if is_model(run) else getattr(run, "history", run)
    values = np.asarray(getattr(history, "loss", history))
    if values.ndim != 1 or len(values) == 0:
        raise InputError(f"The run {name!r} must be a fitted model or a list of its losses.")
    return Piece(f"The run {name!r}", values).numbers()


def _tuning(model: Any) -> Tuning:
    if (tuning := fitted_of(model).tuning) is None:
        raise InputError(
            "This picture needs a cross-validated model, such as LassoCV or fitline.fit with cv=5."
        )
    return tuning


def _classes(model: Any) -> list[Any]:
    classes = getattr(model, "classes_", getattr(model, "classes", None))
    return [] if classes is None else list(classes)


def _mark_choice(ax: Axes, tuning: Tuning) -> tuple[Any, str]:
    """Scale the axis of the penalty, and return the legend's entry for the chosen value."""
    if tuning.grid.min() > 0:
        ax.set_xscale("log")
    chosen = tuning.grid[tuning.best]
    return ax.axvline(chosen, **style.GUIDE), f"{tuning.parameter} = {chosen:.3g}"


def _penalty_label(tuning: Tuning) -> str:
    if tuning.parameter == "C":
        return Message("{name} (larger is a weaker penalty)", name=tuning.parameter)
    return Message("{name} (larger is a stronger penalty)", name=tuning.parameter)
