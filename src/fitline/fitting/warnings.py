"""The one place that turns what a fit found into words and warnings."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fitline.accuracy import WIDEST
from fitline.errors import CollinearityWarning, ConvergenceWarning, SeparationWarning, warn
from fitline.fitting.fitted import Fitted
from fitline.fitting.plan import Route
from fitline.language import Message, remark, sentences
from fitline.text import listing


class Caution(NamedTuple):
    category: type[Warning]
    text: Message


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
        found.append(Caution(CollinearityWarning, _aliased(fitted, named, smallest_norm)))
    rows, columns = fitted.fingerprint.n_rows, fitted.coef.shape[1]
    if fitted.method == "smallest_norm" and (fitted.aliased is not None or columns > rows):
        text = remark(
            Message(
                "There are more columns ({columns:,}) than distinct rows, so many fits are equally "
                "good. This is the one with the smallest coefficients.",
                columns=columns,
            ),
            Message("A ridge or lasso penalty (alpha) usually predicts better."),
            Message(
                "There are more terms than rows to learn them from, so quite different findings "
                "would fit the data equally well."
            ),
        )
        found.append(Caution(CollinearityWarning, text))
    if fitted.separation is not None:
        found.append(Caution(SeparationWarning, _separation(fitted, named)))
    elif fitted.method == "default_ridge":
        unchecked = Message(
            "With more than {most:,} coefficients the classes may be separated, and that cannot "
            "be checked.",
            most=WIDEST,
        )
        advice = Message("Give C to choose the penalty yourself, or C=inf for none.")
        found.append(Caution(SeparationWarning, remark(sentences(unchecked, _RIDGE_TAKEN), advice)))
    if not fitted.history.converged:
        found.append(Caution(ConvergenceWarning, _unconverged(fitted)))
    return found


def _aliased(fitted: Fitted, named: Callable[[Iterable[int]], str], smallest_norm: bool) -> Message:
    names = named(fitted.aliased or ())
    others = Message("earlier ones")
    if fitted.route == Route.ABSORBED:
        others = Message("earlier ones and the absorbed effects")
    outcome = Message("each has the coefficient 0")
    if smallest_norm:
        outcome = Message("coef_ is the smallest that fits")
    return Message(
        "These columns are constant or combinations of {others}: {names}. The data cannot tell "
        "their effects apart, so {outcome}.",
        others=others,
        names=names,
        outcome=outcome,
    )


_RIDGE_TAKEN = Message("The fit has taken a ridge penalty, and serves for prediction.")


def _way_out_of_separation(fitted: Fitted) -> Message:
    family = fitted.family
    if fitted.method in ("penalised", "bounded"):
        return Message("A penalty on those columns too gives a defined fit.")
    if family.allows_firth:
        return Message("firth=True or a finite C gives a defined fit.")
    if family.own_parameters or not family.response.n_classes:
        return Message("Merge such a level with another, or leave its rows out.")
    return Message("A finite C gives a defined fit.")


def _separation(fitted: Fitted, named: Callable[[Iterable[int]], str]) -> Message:
    separation, family = fitted.separation, fitted.family
    assert separation is not None
    rest = [column for column in separation.columns.tolist() if column not in separation.leading]
    ranked, way_out = [*separation.leading, *rest], _way_out_of_separation(fitted)
    if not separation.complete:
        what = Message("mark rows whose target is zero,")
        if family.strength_name == "C" or family.response.n_classes:
            what = Message("rule a class in or out for them")
        fact = Message(
            "Some rows are separated: the columns {names} {what} without exception. Those "
            "coefficients have no finite estimate or standard error, and the values shown are kept "
            "finite; the other terms stand.",
            names=named(ranked),
            what=what,
        )
        caveat = Message(
            "For some rows, the outcome follows from {names} without exception. The data shows the "
            "direction of such an association but not its size, so it has no interval.",
            names=named(ranked),
        )
        return remark(fact, way_out, caveat)
    if fitted.aliased is None:
        return remark(
            Message(
                "Every row is classified right, so the likelihood has no maximum and the size of "
                "the coefficients means nothing."
            ),
            Message("Give a finite C, such as C=1."),
            _predicted_perfectly(Message("the columns together")),
        )
    cause = Message("the columns {names}", names=named(ranked))
    if separation.first_suffices:
        cause = Message("the column {name} alone", name=named(ranked[:1]))
        way_out = sentences(Message("If it gives the answer away, leave it out."), way_out)
    elif len(ranked) > 3:
        cause = Message("the columns together, most of all {names}", names=named(ranked[:3]))
    fact = Message(
        "The classes are completely separated by {cause}, so the likelihood has no maximum and no "
        "coefficient has a finite estimate or a standard error.",
        cause=cause,
    )
    kept_finite = Message("The values shown are kept finite.")
    outcome = _RIDGE_TAKEN if fitted.method == "default_ridge" else kept_finite
    return remark(sentences(fact, outcome), way_out, _predicted_perfectly(cause))


def _predicted_perfectly(cause: Message) -> Message:
    return Message(
        "The outcome of every row can be told from {cause}. Either the answer has leaked into the "
        "data, or there are too few rows. The sizes in this report are not reliable.",
        cause=cause,
    )


def _unconverged(fitted: Fitted) -> Message:
    history, n = fitted.history, fitted.history.n_iter
    if history.stop_reason == "stalled":
        fact = Message(
            "The solver could not get further after {n:,} iterations and has not converged.", n=n
        )
        advice = Message("Try solver='auto', or drop columns that nearly repeat others.")
    else:
        fact = Message("The solver reached max_iter={n:,} and has not converged.", n=n)
        advice = Message("Raise max_iter, or use solver='auto'.")
    if history.loss[-1] > history.loss[0]:
        advice = Message("The loss rose, so lower learning_rate or leave it out.")
    elif fitted.n_classes and fitted.aliased is None and fitted.method == "plain":
        advice = Message(
            "With so many columns the classes may be separated: give a finite C, such as C=1."
        )
    caveat = Message(
        "The computation stopped before it found the best fit, so any number here may be wrong."
    )
    return remark(fact, advice, caveat)


def warn_about(fitted: Fitted, names: Sequence[str] | None, smallest_norm: bool = False) -> None:
    for category, text in cautions(fitted, names, smallest_norm):
        warn(text, category)
