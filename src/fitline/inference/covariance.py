"""Choose the kind of standard errors, and make the covariance of that kind."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fitline.accuracy import WIDEST
from fitline.errors import InputError
from fitline.families import Family
from fitline.fitting.fitted import Fitted
from fitline.inference import clusters, sandwich
from fitline.inference.absorption import Absorption
from fitline.inference.goodness import Goodness
from fitline.inference.information import InverseInformation, inverse_information
from fitline.inference.uncertainty import Uncertainty, check_level
from fitline.language import Message, remark
from fitline.linalg.arrays import Array, namespace
from fitline.passes.factor import Columns
from fitline.sources.block import Block
from fitline.sources.source import LARGE_CELLS, Source
from fitline.text import listing

COVARIANCES = ("classical", "quasi", "robust", "HC0", "HC1", "HC2", "HC3", "cluster", "HAC")
# A fit further than this from the optimum, in standard errors, is given none.
NEAR_ENOUGH = 0.1

_REASONS = {
    "penalised": Message("a penalty biases the coefficients on purpose"),
    "bounded": Message("the coefficients are bounded at zero"),
    "smallest_norm": Message("the data does not determine the coefficients"),
}
SAMPLING_WEIGHTS = remark(
    Message(
        "The weights are fractions, so they are taken as sampling weights, and the standard errors "
        "are robust (HC1)."
    ),
    Message("cov='classical' takes them as frequencies."),
)
_SHORT = Message("the solver stopped short of the optimum")


@dataclass(frozen=True)
class ErrorChoices:
    """What the user asked of the standard errors. None leaves a choice open. Making one checks it."""

    cov: str | None = None
    level: float = 0.95
    intervals: str | None = None
    lags: int | None = None

    def __post_init__(self) -> None:
        check_level(self.level)
        if self.cov is not None and not (isinstance(self.cov, str) and self.cov in COVARIANCES):
            raise InputError(f"cov must be one of {listing(COVARIANCES, 20)}, not {self.cov!r}.")
        if self.intervals not in (None, "wald", "profile"):
            raise InputError(f"intervals must be 'wald' or 'profile', not {self.intervals!r}.")
        if self.intervals == "profile" and self.cov not in (None, "classical", "quasi"):
            raise InputError(
                f"Profile limits rest on the likelihood, so they cannot use cov={self.cov!r}."
            )
        if self.lags is not None and self.cov != "HAC":
            raise InputError("lags does nothing without cov='HAC'.")
        if self.lags is not None and not (isinstance(self.lags, Integral) and self.lags >= 0):
            raise InputError(f"lags must be a whole number, zero or more, not {self.lags!r}.")


def why_no_inference(fitted: Fitted) -> Message | None:
    """Return the reason that a fit has no standard errors, if it has none."""
    if fitted.aliased is None and fitted.method in ("plain", "smallest_norm", "default_ridge"):
        return Message("the limit for them is {most:,} coefficients", most=WIDEST)
    if fitted.method in _REASONS:
        return _REASONS[fitted.method]
    if fitted.class_weights is not None:
        return Message("class weights change what is estimated")
    if fitted.separation is not None and fitted.separation.complete:
        return Message("the classes are completely separated")
    return None if fitted.history.stop_reason in ("tol", "exact") else _SHORT


def _fractions(block: Block) -> int:
    weights = block.copy_weights()
    return int((abs(weights - namespace(weights).rint(weights)) > 1e-9 * weights).sum())


def has_fractional_weights(source: Source) -> bool:
    return source.fold(_fractions, cells=LARGE_CELLS) > 0


def resolved_cov(cov: str | None, family: Family, fit: Goodness, absorbs: bool = False) -> str:
    """Return the covariance that a name stands for, or by default the one that suits the data."""
    if cov == "quasi" and np.isnan(fit.pearson_dispersion):
        raise InputError("cov='quasi' needs counts, or events of trials, and more rows than terms.")
    if cov == "robust":
        return "HC3" if family.has_leverage and not absorbs else "HC1"
    return cov or ("quasi" if fit.overdispersed else "classical")


class Errors(NamedTuple):
    """The covariance, or else the reason that there is none."""

    uncertainty: Uncertainty | None
    reason: Message | None = None
    n_clusters: int | None = None


def errors_of(
    fitted: Fitted,
    source: Source,
    fit: Goodness,
    choices: ErrorChoices,
    first_terms: Array,
    columns: Columns | None,
    absorbed: Absorption | None = None,
) -> Errors:
    """Return the covariance of the kind `choices.cov`, which has been resolved."""
    family, cov = fitted.family, choices.cov
    if reason := why_no_inference(fitted):
        return Errors(None, reason)
    if np.isnan(dispersion := fit.pearson_dispersion if cov == "quasi" else fit.dispersion):
        return Errors(None, Message("there are no more rows than coefficients"))
    if fit.perfect and not family.has_likelihood:
        return Errors(None, Message("the fit is perfect"))
    inverse = inverse_information(fitted, source, columns)
    if absorbed is not None:
        rank = absorbed.rank_beside_clusters if cov == "cluster" else absorbed.rank
        inverse = inverse._replace(absorbed=rank)
    beside_optimum = fitted.method == "firth" or fitted.separation is not None
    nearly_exact = (fit.metrics.get("r2") or 0) > 1 - 1e-9
    if not (beside_optimum or nearly_exact) and inverse.newton_step > NEAR_ENOUGH * dispersion**0.5:
        return Errors(None, _SHORT)
    meat = _meat(fitted, source, inverse, fit.n_rows, choices)
    df = fit.df_residual if family.estimates_dispersion or cov == "quasi" else None
    if meat is None:
        parts: dict[str, Any] = {"root": inverse.root * dispersion**0.5}
    elif not np.isfinite(meat.matrix).all():
        return Errors(None, Message("there are no more rows than coefficients"))
    else:
        parts = _roots(meat, inverse)
        df = df if df is None or meat.n_clusters is None else meat.n_clusters - 1
    parts = {
        name: inverse.basis.to_shifted(part, family.n_contrasts) for name, part in parts.items()
    }
    if meat is not None and meat.outliers is not None:
        parts["root"] = np.concatenate([parts["root"], meat.outliers])
    sigma = fit.statistics.get("sigma")
    uncertainty = Uncertainty(
        inverse.basis.shift, sigma=sigma, df=df, first_terms=first_terms, **parts
    )
    if absorbed is not None:
        uncertainty = _about_the_centre(uncertainty, absorbed, dispersion)
    return Errors(uncertainty, None, meat and meat.n_clusters)


def _about_the_centre(within: Uncertainty, absorbed: Absorption, dispersion: float) -> Uncertainty:
    """Return it for the original columns. The effects' mean level does the work of an intercept."""
    level = np.eye(1, within.root.shape[1]) * (dispersion / absorbed.information) ** 0.5
    return replace(within, shift=absorbed.centre, root=np.concatenate([within.root, level]))


def _meat(
    fitted: Fitted, source: Source, inverse: InverseInformation, n: int, choices: ErrorChoices
) -> sandwich.Meat | None:
    if choices.cov in ("classical", "quasi"):
        return sandwich.model_based(fitted, source, inverse)
    if choices.cov == "cluster":
        return clusters.clustered(fitted, source, inverse, n)
    if choices.cov == "HAC":
        lags = clusters.default_lags(n) if choices.lags is None else choices.lags
        return clusters.autocorrelated(fitted, source, inverse, n, lags)
    return sandwich.heteroskedastic(fitted, source, inverse, str(choices.cov), n)


def _roots(meat: sandwich.Meat, inverse: InverseInformation) -> dict[str, Array]:
    """Return the fields of an Uncertainty that hold this sandwich."""
    values, vectors = np.linalg.eigh(meat.matrix)
    largest = np.abs(values).max(initial=0.0)
    rows = (vectors * np.sqrt(np.abs(values))).T @ inverse.root
    parts = {"root": rows[values > 0]}
    if (negative := values < -1e-9 * largest).any():
        parts["less"] = rows[negative]
    if len(meat.blind):
        typical = np.median(values[values > 1e-9 * largest]) if largest else 1.0
        parts["blind"] = meat.blind @ inverse.root * typical**0.5
    return parts
