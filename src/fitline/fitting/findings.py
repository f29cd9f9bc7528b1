"""The one place that turns what a fit found into words and warnings."""

import os
import sys
import warnings
from collections.abc import Iterable, Sequence

from fitline.errors import CollinearityWarning, ConvergenceWarning, SeparationWarning
from fitline.fitting.fitted import Fitted
from fitline.text import listing

Finding = tuple[type[Warning], str]


def findings(fitted: Fitted, names: Sequence[str] | None) -> list[Finding]:
    """Return each thing that a user must know about the fit, with its class of warning."""

    def named(columns: Iterable[int]) -> str:
        return listing([int(j) if names is None else str(names[j]) for j in columns])

    found: list[Finding] = []
    if fitted.aliased:
        text = (
            f"These columns are constant or combinations of earlier ones: {named(fitted.aliased)}. "
            "The data cannot tell their effects apart, so each has the coefficient 0."
        )
        found.append((CollinearityWarning, text))
    rows, columns = fitted.fingerprint.n_rows, fitted.coef.shape[1]
    if fitted.method == "smallest_norm" and (fitted.aliased is not None or columns > rows):
        text = (
            f"There are more columns ({columns:,}) than distinct rows, so many fits are equally "
            "good. This is the one with the smallest coefficients; a ridge or lasso penalty "
            "(alpha) usually predicts better."
        )
        found.append((CollinearityWarning, text))
    if fitted.separation is not None:
        found.append((SeparationWarning, _separation(fitted, named(fitted.separation.columns))))
    if not fitted.history.converged:
        found.append((ConvergenceWarning, _unconverged(fitted)))
    return found


def _separation(fitted: Fitted, columns: str) -> str:
    assert fitted.separation is not None
    if fitted.aliased is None:
        return (
            "Every row is classified right, so the likelihood has no maximum and the size of the "
            "coefficients means nothing. Give a finite C, such as C=1."
        )
    way_out = "firth=True or a finite C" if fitted.n_classes == 2 else "A finite C"
    if fitted.method in ("penalised", "bounded"):
        way_out = "A penalty on those columns too"
    if fitted.separation.complete:
        return (
            f"The classes are completely separated by the columns {columns}, so the likelihood has "
            "no maximum and no coefficient has a finite estimate or a standard error. The values "
            f"shown are kept finite, and serve for prediction. {way_out} gives a defined fit."
        )
    return (
        f"Some rows are separated: the columns {columns} rule a class in or out for them without "
        "exception. Those coefficients have no finite estimate or standard error, and the values "
        f"shown are kept finite; the other terms stand. {way_out} gives a defined fit."
    )


def _unconverged(fitted: Fitted) -> str:
    history = fitted.history
    if history.stop_reason == "stalled":
        text = f"The solver could not get further after {history.n_iter:,} iterations"
        advice = "Try solver='auto', or drop columns that nearly repeat others."
    else:
        text = f"The solver reached max_iter={history.n_iter:,}"
        advice = "Raise max_iter, or use solver='auto'."
    if history.loss[-1] > history.loss[0]:
        advice = "The loss rose, so lower learning_rate or leave it out."
    elif fitted.kind == "logistic" and fitted.aliased is None:
        advice = "With so many columns the classes may be separated: give a finite C, such as C=1."
    return f"{text} and has not converged. {advice}"


def warn_about(fitted: Fitted, names: Sequence[str] | None) -> None:
    for category, text in findings(fitted, names):
        warn(text, category)


def warn(text: str, category: type[Warning]) -> None:
    """Warn at the line of the user's own code that called fitline."""
    package, level = os.path.dirname(os.path.dirname(__file__)) + os.sep, 1
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)
