"""Build the Summary of a fit from its training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from fitline.errors import InputError
from fitline.fitting.findings import findings
from fitline.fitting.fit import working_on
from fitline.fitting.fitted import Fitted
from fitline.inference import covariance as covariances
from fitline.inference.covariance import Covariance, estimated
from fitline.inference.goodness import Goodness, goodness
from fitline.inference.intervals import Uncertainty, check_level, critical_value
from fitline.inference.summary import Summary, Term
from fitline.linalg.arrays import Array
from fitline.passes.factor import WIDEST, Columns
from fitline.sources.source import Source
from fitline.text import listing

COVARIANCES = ("classical", "HC0", "HC1", "HC2", "HC3", "cluster")
# A fit further than this from the optimum, in standard errors, is given none.
NEAR_ENOUGH = 0.1

_REASONS = {
    "penalised": "a penalty biases the coefficients on purpose",
    "bounded": "the coefficients are bounded at zero",
    "smallest_norm": "the data does not determine the coefficients",
}
_SHORT = "the solver stopped short of the optimum"


def check_cov(cov: object) -> None:
    if cov not in COVARIANCES:
        raise InputError(f"cov must be one of {listing(COVARIANCES)}, not {cov!r}.")


def why_no_inference(fitted: Fitted) -> str | None:
    """Return the reason that a fit has no standard errors, if it has none."""
    if fitted.aliased is None and fitted.method in ("plain", "smallest_norm"):
        return f"the limit for them is {WIDEST:,} coefficients"
    if fitted.method in _REASONS:
        return _REASONS[fitted.method]
    if fitted.class_weights is not None:
        return "class weights change what is estimated"
    if fitted.separation is not None and fitted.separation.complete:
        return "the classes are completely separated"
    return None if fitted.history.stop_reason in ("tol", "exact") else _SHORT


def _covariance(
    fitted: Fitted, source: Source, cov: str, fit: Goodness, columns: Columns | None
) -> Covariance | str:
    """Return the covariance of the coefficients, or the reason that there is none."""
    if reason := why_no_inference(fitted):
        return reason
    sigma = fit.statistics.get("sigma", 1.0)
    if sigma is None:
        return "there are no more rows than coefficients"
    classical = covariances.inverse_information(fitted, source, columns)
    at_optimum = fitted.method == "firth" or fitted.separation is not None
    exact_fit = (fit.statistics.get("r2") or 0) > 1 - 1e-9
    if not (at_optimum or exact_fit) and classical.newton_step > NEAR_ENOUGH * sigma:
        return _SHORT
    if cov == "classical":
        return classical._replace(root=classical.root * sigma)
    if cov == "cluster":
        return covariances.clustered(fitted, source, classical, fit.n_rows)
    return covariances.heteroskedastic(fitted, source, classical, cov, fit.n_rows)


def _terms(
    fitted: Fitted, names: list[str], labels: Sequence[Any], se: Array, df: int | None, level: float
) -> tuple[Term, ...]:
    coef = fitted.w[1:] - fitted.w[0] if fitted.loss.coupled else fitted.w
    statistic = coef / se
    p = 2 * (special.ndtr(-abs(statistic)) if df is None else special.stdtr(df, -abs(statistic)))
    margin = critical_value(level, df) * se
    table = np.stack([coef, se, statistic, p, coef - margin, coef + margin], axis=2)
    cells = np.where(np.isfinite(table), table, None).tolist()  # type: ignore[call-overload]
    return tuple(
        Term(name, label, *numbers)
        for label, rows in zip(labels, cells, strict=True)
        for name, numbers in list(zip(names, rows, strict=True))[not fitted.fit_intercept :]
    )


def summarize(
    fitted: Fitted,
    source: Source,
    names: Sequence[str],
    classes: Sequence[Any] | None = None,
    cov: str = "classical",
    level: float = 0.95,
    n_dropped: int = 0,
    target: str | None = None,
    columns: Columns | None = None,
) -> Summary:
    """Return the summary of a fit with one target. `names` are those of the columns of X."""
    check_cov(cov)
    check_level(level)
    notes, all_names = [text for _, text in findings(fitted, names)], ["Intercept", *names]
    if fitted.tuning is not None:
        tuning = fitted.tuning
        notes.append(f"Cross-validation chose {tuning.parameter}={tuning.grid[tuning.best]:.4g}.")
    labels = classes[1:] if classes is not None and len(classes) > 2 else [None]
    se, uncertainty = np.full((len(labels), len(all_names)), np.nan), None
    infinite = np.zeros(se.shape, bool) if fitted.separation is None else fitted.separation.infinite
    with working_on(source, fitted.n_classes):
        fit = goodness(fitted, source)
        df = fit.df_residual if fitted.kind == "linear" else None
        covariance = _covariance(fitted, source, cov, fit, columns)
        if isinstance(covariance, str):
            notes.append(f"There are no standard errors or p-values, because {covariance}.")
        else:
            se = np.where(estimated(fitted) & ~infinite, covariance.standard_errors(), np.nan)
            if covariance.undefined is not None:
                notes.append(
                    f"Terms that rest on one row of leverage 1 have no {cov} standard error."
                )
            elif len(labels) == 1 and not infinite.any():
                root, sigma = covariance.shifted_root()[:, 0], fit.statistics.get("sigma")
                uncertainty = Uncertainty(covariance.basis.shift, root, sigma, df)
        terms = _terms(fitted, all_names, labels, se, df, level)
    return Summary(
        kind=fitted.kind,
        n_rows=fit.n_rows,
        n_dropped=n_dropped,
        df_residual=fit.df_residual,
        converged=fitted.history.converged,
        classes=None if classes is None else tuple(classes),
        terms=terms,
        aliased=tuple(names[column] for column in fitted.aliased or ()),
        separated=tuple(all_names[at] for at in np.flatnonzero(infinite.any(axis=0))),
        statistics=fit.statistics,
        metrics=fit.metrics,
        cov=cov,
        level=level,
        method=fitted.method,
        target=target,
        notes=tuple(notes),
        uncertainty=uncertainty,
    )
