"""The tables of a model's metrics, on the training rows and on held-out ones."""

import heapq
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fitline.inference.display.numbers import ABSENT, count, number
from fitline.inference.display.text_table import TextTable
from fitline.inference.results import FitResults
from fitline.language import Message
from fitline.metrics.tallies import RATES, Outcomes

# A wider confusion matrix would wrap, so its largest mistakes are listed instead.
MOST_CONFUSION_CLASSES = 12
MOST_LISTED_CLASSES = 50

_METRICS = {
    "r2": Message("R-squared"),
    "rmse": Message("Root mean squared error"),
    "mae": Message("Mean absolute error"),
    "mse": Message("Mean squared error"),
    "accuracy": Message("Accuracy"),
    "precision": Message("Precision"),
    "recall": Message("Recall"),
    "f1": Message("F1"),
    "roc_auc": Message("ROC AUC"),
    "log_loss": Message("Log loss"),
    "mean_deviance": Message("Mean deviance"),
    "pinball_loss": Message("Pinball loss"),
    "share_below": Message("Share of rows below the fit"),
    "mean_class_error": Message("Mean error, in classes"),
}
_TRAINING, _HELD_OUT = Message("training"), Message("held-out")


def summary_metric_tables(summary: FitResults, confusion: bool = True) -> list[TextTable]:
    metrics, held_out = summary.metrics, summary.test_metrics
    return metric_tables(metrics, held_out, summary.classes, _TRAINING, confusion)


def metric_tables(
    metrics: Mapping[str, Any],
    held_out: Mapping[str, Any] | None,
    classes: Sequence[Any] | None,
    alone: str = "",
    confusion: bool = True,
) -> list[TextTable]:
    """Return the table of metrics, and then those by class. `alone` names a lone set of rows."""
    samples = {alone: metrics} if held_out is None else {_TRAINING: metrics, _HELD_OUT: held_out}
    classes = classes or range(len(metrics.get("confusion", ())))
    rows = [
        [_label(key, classes), *(number(found.get(key)) for found in samples.values())]
        for key in _METRICS
        if key in metrics
    ]
    tables, names = [TextTable(Message("Metrics"), ["", *samples], rows)], list(map(str, classes))
    for sample, found in samples.items():
        if "confusion" in found and len(names) <= MOST_LISTED_CLASSES:
            tables.append(_rates_table(found["confusion"], names, sample))
        if "confusion" in found and confusion:
            tables.append(_confusion_table(found["confusion"], names, sample))
    return tables


def _label(key: str, classes: Sequence[Any]) -> Message:
    if key not in RATES:
        return _METRICS[key]
    if len(classes) == 2:
        return Message("{metric} (of {label!r})", metric=_METRICS[key], label=classes[1])
    return Message("{metric} (mean over classes)", metric=_METRICS[key])


def _of_rows(title: Message, sample: str) -> Message:
    return Message("{title}, {sample} rows", title=title, sample=sample) if sample else title


def _rate_text(rate: float) -> str:
    return ABSENT if np.isnan(rate) else f"{rate:.4f}"


def _rates_table(counts: Sequence[Sequence[float]], names: list[str], sample: str) -> TextTable:
    outcomes = Outcomes.of(np.array(counts, float))
    columns = (map(_rate_text, outcomes.rate(rate)) for rate in RATES)
    rows = list(zip(names, map(count, outcomes.actual.tolist()), *columns, strict=True))
    header = ["", Message("rows"), *(_METRICS[rate] for rate in RATES)]
    return TextTable(_of_rows(Message("By class"), sample), header, rows)


def _confusion_table(counts: Sequence[Sequence[float]], names: list[str], sample: str) -> TextTable:
    if len(names) <= MOST_CONFUSION_CLASSES:
        rows = [[name, *map(count, row)] for name, row in zip(names, counts, strict=True)]
        title = _of_rows(Message("Confusion matrix"), sample)
        return TextTable(title, [Message("true \\ predicted"), *names], rows)
    mistakes = [
        (weight, names[true], names[predicted])
        for true, row in enumerate(counts)
        for predicted, weight in enumerate(row)
        if weight and true != predicted
    ]
    rows = [
        [Message("{true} as {predicted}", true=true, predicted=predicted), count(weight)]
        for weight, true, predicted in heapq.nlargest(10, mistakes)
    ]
    header = [Message("true as predicted"), Message("rows")]
    title = _of_rows(Message("Commonest mistakes"), sample)
    return TextTable(title, header, rows or [[Message("none"), "0"]])
