"""Build the Summary of a fit from its training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.fitting.posing import working_on
from fitline.fitting.warnings import cautions
from fitline.inference.absorption import Absorption
from fitline.inference.covariance import ErrorChoices, Errors, errors_of, resolved_cov
from fitline.inference.goodness import Goodness, goodness
from fitline.inference.information import estimated
from fitline.inference.summary import Summary
from fitline.inference.terms import Term, TermGroup
from fitline.inference.uncertainty import critical_value, two_sided_p
from fitline.language import Message, remark
from fitline.linalg.arrays import Array
from fitline.passes.factor import Columns
from fitline.sources.source import Source

# Firth's fit has profile limits by default, while rows × terms³ stays below this: about ten seconds.
MOST_PROFILE_WORK = 3e9


class Naming(NamedTuple):
    """What a summary calls things."""

    columns: Sequence[str]
    classes: Sequence[Any] | None = None
    target: str | None = None
    groups: tuple[TermGroup, ...] | None = None  # by default, each column is one


class TermLayout(NamedTuple):
    """The summary's terms, in arrays with a row for each contrast."""

    names: list[str]
    labels: Sequence[Any]
    first_terms: Array  # as in Uncertainty
    coef: Array
    infinite: Array
    estimated: Array


def term_layout(fitted: Fitted, naming: Naming) -> TermLayout:
    family, classes = fitted.family, naming.classes
    first = family.intercept_terms(classes) if fitted.fit_intercept else {}
    combinations = np.array([*first.values()]).reshape(len(first), 1 + len(family.own_parameters))
    w = family.contrasts(fitted.w)
    own = np.array([family.own_parameters] * len(w))
    coef = np.concatenate(
        [np.concatenate([w[:, :1], own], axis=1) @ combinations.T, w[:, 1:]], axis=1
    )
    of_w = np.arange(1 - len(first), w.shape[1]).clip(0)  # the entry of w behind each term
    infinite = (
        np.zeros(coef.shape, bool)
        if fitted.separation is None
        else fitted.separation.infinite[:, of_w]
    )
    labels = classes[1:] if classes is not None and len(w) > 1 else [None]
    return TermLayout(
        [*first, *naming.columns], labels, combinations, coef, infinite, estimated(fitted)[of_w]
    )


def summarize(
    fitted: Fitted,
    source: Source,
    naming: Naming,
    choices: ErrorChoices,
    columns: Columns | None = None,
    absorbed: Absorption | None = None,
) -> Summary:
    """Return the summary of a fit with one target."""
    layout = term_layout(fitted, naming)
    with working_on(source, fitted.family.n_scores):
        fit = goodness(fitted, source, absorbed)
        asked = choices
        choices = replace(asked, cov=resolved_cov(asked.cov, fitted.family, fit, bool(absorbed)))
        errors = errors_of(fitted, source, fit, choices, layout.first_terms, columns, absorbed)
        table = wald_table(layout, errors, fit.perfect, choices.level)
        profiled = errors.uncertainty is not None and _wants_profile(fitted, choices, fit.n_rows)
        if profiled:
            from fitline.inference.profile import profile_table

            dispersion = fit.pearson_dispersion if choices.cov == "quasi" else fit.dispersion
            profile_table(fitted, source, layout.first_terms, table, dispersion, choices.level)
    summary = assemble(fitted, naming, layout, fit, errors, table, choices)
    notes = [*summary.notes]
    if asked.cov is None and choices.cov == "quasi" and errors.uncertainty is not None:
        fact = Message(
            "The target is overdispersed: it varies {ratio:.3g} times as much as a {kind} model "
            "allows. The standard errors are scaled to match.",
            ratio=fit.pearson_dispersion,
            kind=fitted.family.title,
        )
        notes.append(remark(fact, Message("cov='classical' leaves them unscaled.")))
    if fitted.method == "firth" and not profiled and asked.intervals is None and errors.uncertainty:
        fact = Message("The limits and p-values are Wald's.")
        notes.append(remark(fact, Message("intervals='profile' gives profile ones.")))
    return replace(summary, notes=tuple(notes), intervals="profile" if profiled else "wald")


def _wants_profile(fitted: Fitted, choices: ErrorChoices, n_rows: int) -> bool:
    if choices.intervals is None:
        affordable = n_rows * (1 + fitted.coef.size) ** 3 < MOST_PROFILE_WORK
        return fitted.method == "firth" and choices.cov in ("classical", "quasi") and affordable
    if choices.intervals == "profile" and not fitted.family.has_likelihood:
        raise InputError(f"A {fitted.family.kind} fit has no likelihood to profile.")
    # The profile of a quadratic loss is the t interval.
    return choices.intervals == "profile" and not fitted.family.constant_curvature


def wald_table(layout: TermLayout, errors: Errors, perfect: bool, level: float) -> Array:
    """Return each term's estimate, error, statistic, p-value and limits, of shape (terms, 6)."""
    table = np.full((layout.coef.size, 6), np.nan)
    table[:, 0] = coef = layout.coef.ravel()
    if (uncertainty := errors.uncertainty) is not None:
        has_error = (layout.estimated & ~layout.infinite).ravel()
        table[:, 1] = se = np.where(has_error, uncertainty.of_terms(), np.nan)
        margin = critical_value(level, uncertainty.df) * se
        table[:, 4], table[:, 5] = coef - margin, coef + margin
        if not perfect:
            table[:, 2] = statistic = coef / se
            table[:, 3] = two_sided_p(statistic, uncertainty.df)
    return table


def assemble(
    fitted: Fitted,
    naming: Naming,
    layout: TermLayout,
    fit: Goodness,
    errors: Errors,
    table: Array,
    choices: ErrorChoices,
) -> Summary:
    cells = np.where(np.isfinite(table), table, None).tolist()  # type: ignore[call-overload]
    names = ((name, label) for label in layout.labels for name in layout.names)
    statistics = dict(fit.statistics)
    if "lr_p" in statistics and not fitted.n_classes:
        statistics["dispersion"] = fit.pearson_dispersion if choices.cov == "quasi" else 1.0
    if (
        choices.cov != "classical" or fitted.method != "plain"
    ):  # the test would trust the likelihood
        statistics = {key: value for key, value in statistics.items() if not key.startswith("lr_")}
    if fit.perfect:
        statistics |= dict.fromkeys(statistics.keys() & {"f_statistic", "f_p"})
    return Summary(
        family=fitted.family,
        n_rows=fit.n_rows,
        n_dropped=0,
        df_residual=fit.df_residual,
        converged=fitted.history.converged,
        classes=None if naming.classes is None else tuple(naming.classes),
        terms=tuple(Term(*named, *numbers) for named, numbers in zip(names, cells, strict=True)),
        aliased=tuple(naming.columns[column] for column in fitted.aliased or ()),
        separated=tuple(layout.names[at] for at in np.flatnonzero(layout.infinite.any(axis=0))),
        statistics=statistics,
        metrics=fit.metrics,
        cov=str(choices.cov),
        level=choices.level,
        method=fitted.method,
        target=naming.target,
        notes=tuple(_notes(fitted, naming, layout, fit, errors, table, str(choices.cov))),
        uncertainty=None if fit.perfect and choices.cov != "classical" else errors.uncertainty,
        groups=naming.groups,
        data=fit.data,
        perfect=fit.perfect,
    )


def _notes(
    fitted: Fitted,
    naming: Naming,
    layout: TermLayout,
    fit: Goodness,
    errors: Errors,
    table: Array,
    cov: str,
) -> Iterator[Message]:
    yield from (caution.text for caution in cautions(fitted, naming.columns))
    yield from fitted.family.remarks()
    if (tuning := fitted.tuning) is not None:
        yield Message(
            "Cross-validation chose {name}={value:.4g}.",
            name=tuning.parameter,
            value=tuning.grid[tuning.best],
        )
    if errors.uncertainty is None:
        yield Message(
            "There are no standard errors or p-values, because {reason}.", reason=errors.reason
        )
    elif fit.perfect:
        yield remark(
            Message(
                "The fit is perfect: its residuals are only rounding, so there is nothing to test."
            ),
            caveat=Message(
                "The model reproduces every row exactly. That usually means that the outcome was "
                "computed from these columns."
            ),
        )
    elif (np.isnan(table[:, 1]) & (layout.estimated & ~layout.infinite).ravel()).any():
        unit = Message("cluster") if cov == "cluster" else Message("row of leverage 1")
        if errors.uncertainty.less is not None:
            unit = Message("{unit}, or whose variance comes out negative,", unit=unit)
        yield Message(
            "Terms that rest on one {unit} have no {cov} standard error: the fit leaves no residual "
            "there to estimate one from.",
            unit=unit,
            cov=Message("cluster") if cov == "cluster" else cov,
        )
