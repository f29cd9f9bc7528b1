"""Test a model against a larger one that contains it."""

import math
from dataclasses import dataclass
from typing import Any

from scipy import special

from fitline.errors import InputError
from fitline.inference.summary import Summary


@dataclass(frozen=True)
class NestedTest:
    """A small `p` says that the larger model's extra terms explain more than chance would."""

    test: str  # "F" or "likelihood ratio"
    statistic: float
    df: int  # the number of extra coefficients
    df_residual: int
    p: float


def anova(first: Any, second: Any) -> NestedTest:
    """Compare two nested fits to the same rows, given as table models or summaries in any order.

    Linear fits get the F test and logistic fits the likelihood-ratio test, as in R's `anova`.

    >>> import fitline
    >>> data = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}
    >>> flat, line = fitline.fit(data, formula="y ~ 1"), fitline.fit(data, formula="y ~ x")
    >>> round(fitline.anova(flat, line).statistic, 6)
    4.5
    """
    small, large = sorted(map(_summary, (first, second)), key=lambda s: -(s.df_residual or 0))
    if (small.kind, small.n_rows, small.classes) != (large.kind, large.n_rows, large.classes):
        raise InputError(
            f"The two models must be of one kind and fitted to the same rows, but they have "
            f"{small.n_rows:,} and {large.n_rows:,}. Drop the rows with missing values first."
        )
    if small.target != large.target:
        raise InputError(
            f"The two models have different targets: {small.target!r} and {large.target!r}."
        )
    assert small.df_residual is not None
    assert large.df_residual is not None
    df = small.df_residual - large.df_residual
    linear = small.kind == "linear"
    gain = small.sse - large.sse if linear else 2 * (large.log_likelihood - small.log_likelihood)
    if df == 0 or gain < -1e-7 * abs(small.sse if linear else small.log_likelihood):
        raise InputError(
            "The models are not nested: one must have all the other's terms, and more."
        )
    gain = max(gain, 0.0)
    if not linear:
        return NestedTest(
            "likelihood ratio", gain, df, large.df_residual, float(special.chdtrc(df, gain))
        )
    f = gain / df / (large.sse / large.df_residual) if large.sse and large.df_residual else math.nan
    return NestedTest("F", f, df, large.df_residual, float(special.fdtrc(df, large.df_residual, f)))


def _summary(model: Any) -> Summary:
    summary = model if isinstance(model, Summary) else getattr(model, "summary", None)
    if not isinstance(summary, Summary):
        raise InputError(
            "anova takes table models or summaries. For an estimator, pass model.summary(X, y)."
        )
    if summary.method != "plain" or (summary.terms and all(t.se is None for t in summary.terms)):
        raise InputError("anova needs converged, unpenalised fits that have standard errors.")
    return summary
