"""The one place that turns what a fit found into words and warnings."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fitline.accuracy import WIDEST
from fitline.errors import CollinearityWarning, ConvergenceWarning, SeparationWarning, warn
from fitline.fitting.fitted import Fitted
from fitline.fitting.plan import Route
from fitline.text import listing


class Caution(NamedTuple):
    category: type[Warning]
    text: str


def cautions(
    fitted: Fitted, names: Sequence[str] | None, smallest_norm: bool = False
) -> list[Caution]:
    """Return each thing that a user must know about the fit.

    With `smallest_norm`, dependent columns share their effect, as they do in an estimator's `coef_`.
    """

    def named(columns: Iterable[int]) -> str:
        return listing([int(j) if names is None else str(names[j]) for j in columns])

    found = []
    if fitted.aliased:
        outcome = (
            "coef_ is the smallest that fits" if smallest_norm else "each has the coefficient 0"
        )
        effects = " and the absorbed effects" * (fitted.route == Route.ABSORBED)
        text = (
            f"These columns are constant or combinations of earlier ones{effects}: "
            f"{named(fitted.aliased)}. "
            f"The data cannot tell their effects apart, so {outcome}."
        )
        found.append(Caution(CollinearityWarning, text))
    rows, columns = fitted.fingerprint.n_rows, fitted.coef.shape[1]
    if fitted.method == "smallest_norm" and (fitted.aliased is not None or columns > rows):
        text = (
            f"There are more columns ({columns:,}) than distinct rows, so many fits are equally "
            "good. This is the one with the smallest coefficients; a ridge or lasso penalty "
            "(alpha) usually predicts better."
        )
        found.append(Caution(CollinearityWarning, text))
    if fitted.separation is not None:
        found.append(Caution(SeparationWarning, _separation(fitted, named)))
    elif fitted.method == "default_ridge":
        text = (
            f"With more than {WIDEST:,} coefficients the classes may be separated, and that cannot "
            f"be checked. {_RIDGE_TAKEN} Give C to choose the penalty yourself, or C=inf for none."
        )
        found.append(Caution(SeparationWarning, text))
    if not fitted.history.converged:
        found.append(Caution(ConvergenceWarning, _unconverged(fitted)))
    return found


_RIDGE_TAKEN = "The fit has taken a ridge penalty, and serves for prediction."


def _separation(fitted: Fitted, named: Callable[[Iterable[int]], str]) -> str:
    separation, family = fitted.separation, fitted.family
    assert separation is not None
    rest = [column for column in separation.columns.tolist() if column not in separation.leading]
    ranked = [*separation.leading, *rest]
    way_out = (
        f"A {'finite C' if family.strength_name == 'C' else 'penalty (alpha)'} gives a defined fit."
    )
    if fitted.method in ("penalised", "bounded"):
        way_out = "A penalty on those columns too gives a defined fit."
    elif family.allows_firth:
        way_out = "firth=True or a finite C gives a defined fit."
    elif family.own_parameters or not family.response.n_classes:
        way_out = "Merge such a level with another, or leave its rows out."
    if not separation.complete:
        what = (
            "rule a class in or out for them"
            if family.strength_name == "C" or family.response.n_classes
            else "mark rows whose target is zero,"
        )
        return (
            f"Some rows are separated: the columns {named(ranked)} {what} without exception. Those "
            "coefficients have no finite estimate or standard error, and the values shown are kept "
            f"finite; the other terms stand. {way_out}"
        )
    if fitted.aliased is None:
        return (
            "Every row is classified right, so the likelihood has no maximum and the size of the "
            "coefficients means nothing. Give a finite C, such as C=1."
        )
    if separation.first_suffices:
        cause = f"the column {named(ranked[:1])} alone"
        way_out = f"If it gives the answer away, leave it out. {way_out}"
    else:
        cause = (
            f"the columns together, most of all {named(ranked[:3])}"
            if len(ranked) > 3
            else f"the columns {named(ranked)}"
        )
    outcome = (
        _RIDGE_TAKEN if fitted.method == "default_ridge" else "The values shown are kept finite."
    )
    return (
        f"The classes are completely separated by {cause}, so the likelihood has no maximum and no "
        f"coefficient has a finite estimate or a standard error. {outcome} {way_out}"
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
    elif fitted.n_classes and fitted.aliased is None and fitted.method == "plain":
        advice = "With so many columns the classes may be separated: give a finite C, such as C=1."
    return f"{text} and has not converged. {advice}"


def warn_about(fitted: Fitted, names: Sequence[str] | None, smallest_norm: bool = False) -> None:
    for category, text in cautions(fitted, names, smallest_norm):
        warn(text, category)
