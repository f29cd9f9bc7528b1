"""A summary's heading, facts, coefficients and statistics, as lines and tables of text."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from fitline.inference.display.numbers import (
    ABSENT,
    STARS_KEY,
    count,
    number,
    p_value,
    ratio,
    stars,
)
from fitline.inference.display.text_table import TextTable
from fitline.inference.results import FitResults
from fitline.inference.terms import Term
from fitline.language import Message

# A model of word counts has a hundred thousand terms, which nobody reads on a screen.
MOST_TERMS = 5_000

INTERCEPT = Message("Intercept")
ALIASED, SEPARATED = Message("aliased"), Message("separated")
_METHODS = {
    "firth": Message("Firth's bias reduction"),
    "penalised": Message("penalised"),
    "bounded": Message("coefficients kept from being negative"),
    "smallest_norm": Message("smallest-norm answer"),
    "default_ridge": Message("with a ridge penalty"),
}
_COVARIANCES = {
    "classical": Message("classical"),
    "cluster": Message("cluster-robust"),
    "quasi": Message("scaled for overdispersion"),
    "HAC": Message("Newey-West"),
}
STATISTICS = {
    "r2": Message("R-squared"),
    "adjusted_r2": Message("Adjusted R-squared"),
    "within_r2": Message("R-squared within groups"),
    "sigma": Message("Residual standard error"),
    "deviance": Message("Deviance"),
    "null_deviance": Message("Null deviance"),
    "dispersion": Message("Dispersion"),
    "theta": Message("Theta"),
    "lr_statistic": Message("Likelihood-ratio statistic"),
    "lr_p": Message("p of the likelihood-ratio test"),
    "f_statistic": Message("F statistic"),
    "f_p": Message("p of the F test"),
    "sst": Message("Total sum of squares (SST)"),
    "ssr": Message("Explained sum of squares (SSR)"),
    "sse": Message("Residual sum of squares (SSE)"),
    "pseudo_r2": Message("Pseudo R-squared"),
    "log_likelihood": Message("Log-likelihood"),
    "null_log_likelihood": Message("Null log-likelihood"),
    "aic": Message("AIC"),
    "bic": Message("BIC"),
}


def with_method(title: str, summary: FitResults) -> str:
    if summary.method not in _METHODS:
        return title
    return Message("{text} ({aside})", text=title, aside=_METHODS[summary.method])


def heading(summary: FitResults) -> str:
    kind, target = summary.family.title, summary.target
    if target is None:
        return with_method(Message("{kind} regression", kind=kind), summary)
    return with_method(Message("{kind} regression of {target}", kind=kind, target=target), summary)


def kind_of_errors(summary: FitResults) -> Message:
    if summary.cov == "classical" and summary.family.predicted_quantile is not None:
        return Message("kernel sandwich")
    return _COVARIANCES.get(summary.cov) or Message("robust ({cov})", cov=summary.cov)


def facts(summary: FitResults) -> list[str]:
    """Return a line each on the rows, the classes, the standard errors and a failure."""
    rows, family = Message("Rows: {n:,} fitted", n=summary.n_rows), summary.family
    if summary.n_dropped:
        rows = Message("{rows}, {n:,} left out", rows=rows, n=summary.n_dropped)
    if summary.df_residual is not None:
        rows = Message(
            "{rows}; {n:,} residual degrees of freedom", rows=rows, n=summary.df_residual
        )
    lines: list[str] = [rows]
    if classes := summary.classes:
        contrast = family.contrast(classes)
        lines.append(Message("{score!c} of {contrast}", score=family.score_name, contrast=contrast))
    if (events := summary.statistics.get("events")) is not None:
        lines.append(Message("Events: {n}", n=count(round(events, 6))))
    if has_errors(summary):
        lines.append(Message("Standard errors: {kind}", kind=kind_of_errors(summary)))
    if summary.intervals == "profile":
        lines.append(Message("Limits and p-values: profile likelihood"))
    if not summary.converged:
        lines.append(Message("The fit did not converge."))
    return lines


def has_errors(summary: FitResults) -> bool:
    return any(term.se is not None for term in summary.terms)


def marks(summary: FitResults, terms: Sequence[Term]) -> list[str]:
    """Return ALIASED or SEPARATED for each term without an estimate, and otherwise ""."""
    named: dict[str, str] = dict.fromkeys(summary.separated, SEPARATED)
    named |= dict.fromkeys(summary.aliased, ALIASED)
    # In a softmax, a term may be separated for one class and have an estimate for another.
    return [named.get(term.name, "") if term.se is None else "" for term in terms]


def term_tables(summary: FitResults) -> list[TextTable]:
    """Return the coefficients: one table, or for a softmax one for each class but the first."""
    ratio_name, tested = summary.family.ratio_name, has_errors(summary)
    normal = summary.uncertainty.df is None if summary.uncertainty else bool(summary.classes)
    header = ["", Message("estimate")]
    header += [Message("std. error"), "z" if normal else "t", "p"] if tested else []
    header += [ratio_name] if ratio_name else []
    if tested:
        level = 100 * summary.level
        header += [Message("{level:g}% low", level=level), Message("{level:g}% high", level=level)]
    shown = summary.terms[:MOST_TERMS]
    by_class: dict[Any, list[list[str]]] = {}
    for term, mark in zip(shown, marks(summary, shown), strict=True):
        name = INTERCEPT if term.name == INTERCEPT else term.name  # which has a translation
        cells = [name, *_term_cells(term, mark, bool(ratio_name), tested)]
        by_class.setdefault(term.label, []).append([*cells, mark or stars(term.p)])
    return [
        TextTable(_term_title(label, summary.classes), [*header, ""], rows)
        for label, rows in by_class.items()
    ]


def _term_title(label: Any, classes: Sequence[Any] | None) -> str:
    if label is None or not classes:
        return Message("Coefficients")
    return Message("Coefficients of {label!r} against {first!r}", label=label, first=classes[0])


def _term_cells(term: Term, mark: str, as_ratio: bool, tested: bool) -> Iterator[str]:
    yield ABSENT if mark == ALIASED else number(term.coef)
    if tested:
        statistic = term.statistic
        ordinary = statistic is not None and abs(statistic) < 1e6
        yield number(term.se)
        yield f"{statistic:,.2f}" if ordinary else number(statistic)
        yield p_value(term.p)
    if as_ratio:
        yield ABSENT if mark else ratio(term.coef, term)
    if tested:
        for limit in term.ci_low, term.ci_high:
            yield ratio(limit, term) if as_ratio else number(limit)


def legend(summary: FitResults) -> list[str]:
    """Return the lines that explain the coefficient tables' marks."""
    lines: list[str] = []
    if has_errors(summary):
        lines = [STARS_KEY]
        if name := summary.family.ratio_name:
            lines = [Message("{stars}. Intervals are of the {ratio}.", stars=STARS_KEY, ratio=name)]
    if summary.aliased:
        lines.append(
            Message("aliased: a combination of earlier terms, so it has no estimate of its own.")
        )
    if summary.separated:
        lines.append(
            Message("separated: no finite estimate exists, so the value shown is not one.")
        )
    if (n := len(summary.terms) - MOST_TERMS) > 0:
        lines.append(
            Message("{n:,} more terms are not shown. to_frame() and --json give them all.", n=n)
        )
    return lines


def statistic_tables(summary: FitResults) -> list[TextTable]:
    """Return the table of the fit's statistics, unless it has none."""
    rows = []
    for key, label in STATISTICS.items():
        if (value := summary.statistics.get(key)) is None or math.isnan(value):
            continue
        # The overall test compares deviances, whatever the covariance of the coefficients.
        if key.startswith("f_") and summary.cov not in ("classical", "quasi"):
            label = Message("{text} ({aside})", text=label, aside=_COVARIANCES["classical"])
        rows.append([label, p_value(value) if key.endswith("_p") else number(value)])
    return [TextTable(Message("Fit"), ["", ""], rows)] if rows else []
