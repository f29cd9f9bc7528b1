"""Precision, recall and F1 of every class, as one table."""

from collections.abc import Iterable
from typing import Any

from fitline import text
from fitline.errors import InputError
from fitline.metrics.classification import averaged, confusion_of, outcomes_of
from fitline.metrics.labels import listed
from fitline.metrics.rows import check_whole
from fitline.metrics.tallies import RATES

HEADINGS = ("precision", "recall", "f1-score", "support")


def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Any = None,
    sample_weight: Any = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: Any = "warn",
) -> Any:
    """Return each class's precision, recall, F1 and size, and their averages, as text or a dict.

    >>> print(classification_report(["no", "no", "yes", "yes"], ["no", "yes", "yes", "yes"]))
                  precision  recall  f1-score  support
    no                 1.00    0.50      0.67        2
    yes                0.67    1.00      0.80        2
    <BLANKLINE>
    accuracy                             0.75        4
    macro avg          0.83    0.75      0.73        4
    weighted avg       0.83    0.75      0.73        4
    """
    check_whole("digits", digits, 0)
    if isinstance(target_names, str) or not isinstance(target_names, Iterable | None):
        raise InputError(f"target_names must be a list of names, not {target_names!r}.")
    confusion = confusion_of(y_true, y_pred, sample_weight)
    classes = confusion.classes if labels is None else listed(labels)
    names = [str(name) for name in (classes if target_names is None else target_names)]
    if len(names) != len(classes):
        raise InputError(f"There are {len(classes)} classes, but {len(names)} target_names.")
    outcomes = outcomes_of(confusion, classes)

    rates = [averaged(rate, outcomes, None, zero_division).tolist() for rate in RATES]
    by_class = list(zip(names, *rates, outcomes.actual.tolist(), strict=True))
    quiet = 0 if zero_division == "warn" else zero_division
    averages = [
        (
            f"{average} avg",
            *(averaged(rate, outcomes, average, quiet) for rate in RATES),
            outcomes.actual.sum().item(),
        )
        for average in ("micro", "macro", "weighted")
    ]
    if set(classes) >= set(confusion.classes):  # then every micro average is the accuracy
        averages[0] = ("accuracy", None, None, *averages[0][3:])

    if output_dict:
        return {name: _entries(values) for name, *values in by_class + averages}
    cells = [[_cells(row, digits) for row in rows] for rows in (by_class, averages)]
    return text.table([["", *HEADINGS], *cells[0], [""] * 5, *cells[1]])


def _entries(values: list[Any]) -> Any:
    return values[2] if values[0] is None else dict(zip(HEADINGS, map(float, values), strict=True))


def _cells(row: tuple[Any, ...], digits: int) -> list[str]:
    name, *rates, support = row
    shown = ["" if rate is None else f"{rate:.{digits}f}" for rate in rates]
    return [name, *shown, str(round(support, 6))]
