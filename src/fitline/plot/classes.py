"""How well a classifier does. Each picture also takes plain `(y, predictions)`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from fitline import metrics
from fitline.errors import InputError
from fitline.inference.display import count
from fitline.inference.summary import Summary
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.metrics.classification import confusion_of
from fitline.metrics.rows import check_whole
from fitline.metrics.tallies import ratio
from fitline.plot import style
from fitline.plot.plot_data import CLASSES, is_model, is_table_model, plot_data
from fitline.text import printable, width

# A curve is thinned until its steps are about this long, as a share of the axes: under a pixel.
STEP = 1 / 1000
MOST_NUMBERED_CLASSES = 12
MOST_NAMED_CLASSES = 25


def confusion_matrix(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the counts by true and predicted class, shaded by their share of the true class.

    Plain predictions are labels here, not probabilities.

    >>> ax = confusion_matrix(["a", "a", "b"], ["a", "b", "b"])
    >>> [text.get_text() for text in ax.texts]
    ['1', '1', '0', '1']
    """
    if not is_model(model):
        if X is None or y is not None:
            raise InputError("Pass a fitted model and its data, or the true and predicted labels.")
        confusion = confusion_of(model, X, sample_weight)
        classes = confusion.classes
        return _draw_confusion(confusion.arranged(classes, classes), classes, None, ax)
    if is_table_model(model) and model.summary.classes and y is None and sample_weight is None:
        summary = model.summary  # these counts are of all the rows, where plots have a sample
        if X is None:
            return summary_confusion(summary, ax)
        return _draw_confusion(model.evaluate(X)["confusion"], summary.classes, summary.target, ax)
    data = plot_data(CLASSES, model, X, y, sample_weight)
    fitted, eta = data.model()
    counts = metrics.confusion_matrix(
        data.y,
        fitted.predicted(eta),
        labels=range(len(data.classes)),
        sample_weight=data.weights,
    )
    return _draw_confusion(counts, data.classes, data.target, ax)


def summary_confusion(summary: Summary, ax: Axes | None = None) -> Axes:
    """Draw a summary's own confusion matrix: that of the held-out rows, if it has any."""
    counts = (summary.test_metrics or summary.metrics)["confusion"]
    rows = Message("held-out rows") if summary.test_metrics else Message("training rows")
    return _draw_confusion(counts, summary.classes or (), summary.target, ax, rows)


def _draw_confusion(
    table: Any, classes: Sequence[Any], target: str | None, ax: Axes | None, rows: str = ""
) -> Axes:
    counts = np.asarray(table, dtype=float)
    shares = ratio(counts, counts.sum(axis=1, keepdims=True), fill=0.0)
    ax = style.axes_or_new(ax)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if len(classes) <= MOST_NUMBERED_CLASSES:
        cells = {place: count(value) for place, value in np.ndenumerate(counts)}
        size = min(12, 400 / len(classes) / max(map(len, cells.values())))
        for (row, column), cell in cells.items():
            ink = "white" if shares[row, column] > 0.6 else "#222222"
            ax.text(column, row, cell, ha="center", va="center", color=ink, fontsize=size)
    else:
        ax.figure.colorbar(image, ax=ax).set_label(
            printable(Message("share of the true class")), **style.literal()
        )
    ticks = range(0, len(classes), -(-len(classes) // MOST_NAMED_CLASSES))
    names = style.short_names((classes[tick] for tick in ticks), 18)
    text = style.literal() | {"fontsize": 10 if len(names) <= 10 else 7}
    crowded = len(names) * max(map(width, names)) > 44
    slant = (
        {"rotation": 30 if len(names) <= 6 else 50, "ha": "right", "rotation_mode": "anchor"}
        if crowded
        else {}
    )
    ax.set_xticks(ticks, names, **text, **slant)
    ax.set_yticks(ticks, names, **text)
    title, what = Message("Confusion matrix"), style.short(target or Message("class"), 20)
    title = Message("{text} ({aside})", text=title, aside=rows) if rows else title
    across, down = Message("predicted {name}", name=what), Message("true {name}", name=what)
    return style.finish(ax, title, across, down, grid=None)


def roc_curve(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the true against the false positive rate, for `pos_label` against the rest.

    By default that is the second of two classes, or each of more.

    >>> roc_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).get_legend().get_texts()[0].get_text()
    '1 (AUC 0.750)'
    """
    data = plot_data(CLASSES, model, X, y, sample_weight, pos_label)
    each = pos_label is None and len(data.classes) != 2
    codes = range(len(data.classes)) if each else [data.class_code(pos_label)]
    codes = [code for code in codes if 0 < np.count_nonzero(data.y == code) < len(data.y)]
    if not codes:
        raise InputError("A ROC curve needs rows of at least two classes.")
    ax = style.axes_or_new(ax)
    ax.plot([0, 1], [0, 1], **style.GUIDE)
    few, entries, areas = len(codes) <= len(style.PALETTE), [], []
    names, colours = style.short_names(data.classes, 20), style.colours(len(data.classes))
    for code in codes:
        false, true, _ = metrics.roc_curve(
            data.y == code, data.predicted[code], sample_weight=data.weights
        )
        areas.append(np.trapezoid(true, false))
        colour = colours[code] if each else style.BLUE
        look = {"color": colour} if few else {"color": style.BLUE, "alpha": 0.3, "linewidth": 0.7}
        (line,) = ax.plot(*_thinned(false, true), **look)
        entries.append((line, f"{names[code]} (AUC {areas[-1]:.3f})"))
    if not few:
        entries = [
            (
                line,
                Message(
                    "{n:,} classes (AUC {low:.3f} to {high:.3f})",
                    n=len(codes),
                    low=min(areas),
                    high=max(areas),
                ),
            )
        ]
    style.legend(ax, entries, loc="lower right")
    return style.finish(
        ax,
        data.title(Message("ROC curve")),
        Message("false positive rate"),
        Message("true positive rate"),
    )


def precision_recall(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw precision, recall and F1 against the threshold, for `pos_label` or the second class.

    >>> ax = precision_recall([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['precision', 'recall', 'F1']
    """
    data = plot_data(CLASSES, model, X, y, sample_weight, pos_label)
    code = data.class_code(pos_label)
    precision, recall, thresholds = metrics.precision_recall_curve(
        data.y == code, data.predicted[code], sample_weight=data.weights
    )
    f1 = ratio(2 * precision * recall, precision + recall, fill=0.0)
    ax = style.axes_or_new(ax)
    entries = []
    rates = {Message("precision"): precision, Message("recall"): recall, Message("F1"): f1}
    for (name, rate), colour in zip(rates.items(), style.PALETTE, strict=False):
        (line,) = ax.plot(*_thinned(thresholds, rate[:-1]), color=colour, drawstyle="steps-pre")
        entries.append((line, name))
    if data.fitted is not None and len(data.classes) == 2 and code == 1:
        entries.append(
            (ax.axvline(data.fitted.threshold, **style.GUIDE), Message("threshold in use"))
        )
    ax.set_ylim(-0.03, 1.03)
    measure = Message("score") if data.fitted is None else Message("probability")
    label = Message(
        "threshold on the {measure} of {label}",
        measure=measure,
        label=style.short(data.classes[code], 20),
    )
    return style.finish(
        ax, data.title(Message("Precision and recall")), label, Message("rate"), key=entries
    )


def calibration(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    pos_label: Any = None,
    bins: int = 10,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often an outcome came true against its probability, in groups of equal size.

    The outcome is `pos_label`; by default the second of two classes, or of more the likeliest.
    Bars are Wilson's 95% intervals.

    >>> calibration(["no", "no", "yes", "yes"], [0.1, 0.4, 0.35, 0.8]).get_xlabel()
    'predicted probability of yes'
    """
    data = plot_data(CLASSES, model, X, y, sample_weight, pos_label)
    if data.predicted.min() < 0 or data.predicted.max() > 1:
        raise InputError("Calibration needs probabilities from 0 to 1, not scores.")
    check_whole("bins", bins, 2)
    outcome: str
    if pos_label is None and len(data.classes) > 2:
        outcome, chance = Message("the likeliest class"), data.predicted.max(axis=0)
        happened = data.y == data.predicted.argmax(axis=0)
    else:
        code = data.class_code(pos_label)
        outcome, chance = style.short(data.classes[code], 20), data.predicted[code]
        happened = data.y == code
    expected, observed, sizes = data.groups(chance, happened, bins)
    low, high = wilson_limits(observed, sizes)
    ax = style.axes_or_new(ax)
    top = min(1.0, 1.1 * max(expected.max(), high.max()))  # a rare class fills the picture too
    ax.plot([0, top], [0, top], **style.GUIDE)
    ax.plot(expected, observed, "o-", color=style.BLUE, markersize=5, linewidth=1.2)
    ax.vlines(expected, low, high, color=style.BLUE, alpha=0.45, linewidth=1.2)
    title = data.title(Message("Calibration"))
    return style.finish(
        ax,
        title,
        Message("predicted probability of {label}", label=outcome),
        Message("observed share"),
    )


def wilson_limits(share: Array, size: Array) -> tuple[Array, Array]:
    pull = ndtri(0.975) ** 2 / size
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - margin) / (1 + pull), (share + pull / 2 + margin) / (1 + pull)


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """Return the points of a curve less those in the middle of a stretch shorter than STEP."""
    travelled = np.cumsum(np.abs(np.diff(x)) / (np.ptp(x) or 1) + np.abs(np.diff(y)))
    crosses = np.diff(np.append(0, travelled) // STEP) > 0
    kept = np.append(True, crosses) | np.append(crosses, True)
    return x[kept], y[kept]
