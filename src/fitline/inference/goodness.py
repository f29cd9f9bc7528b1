"""How well a model fits its own rows: deviances, likelihoods and the tests built on them."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fitline.families.family import Family, FitSums, weighted_sum
from fitline.fitting.fit import fit_source
from fitline.fitting.fitted import Fitted
from fitline.fitting.settings import Settings
from fitline.inference.absorption import Absorption
from fitline.inference.evaluate import TALLY_CELLS, tally
from fitline.inference.fingerprint import DataSums
from fitline.inference.information import estimated
from fitline.linalg.arrays import namespace
from fitline.sources.block import Block
from fitline.sources.source import Source

# Rows vary more than their model allows if Pearson's statistic has a p-value below this.
OVERDISPERSED = 0.01
# Under separation, a row whose residual is below this is one of the separated, and has no variance.
SEPARATED_RESIDUAL = 1e-3


class Goodness(NamedTuple):
    n_rows: int
    df_residual: int | None
    statistics: dict[str, float | None]
    metrics: dict[str, Any]
    data: DataSums
    dispersion: float  # the family's own: 1, or an estimate
    pearson_dispersion: float
    overdispersed: bool
    perfect: bool  # whether the residuals are only rounding


class _Sums(NamedTuple):
    n: float
    weight: float
    loss: float
    pearson: float
    pearson_variance: float
    own: Any
    tally: Any
    data: DataSums


def _sums(fitted: Fitted, all_rows: int, block: Block) -> tuple[Any, ...]:
    family, eta = fitted.family, fitted.block_scores(block)
    (losses, derivatives), counts = family.losses(eta, block.y), block.row_counts()
    squares, variance = family.pearson_squares(eta, block.y, losses), 0.0
    if (variances := family.pearson_variance(eta, block.copy_weights())) is not None:
        varies = counts > 0
        if fitted.separation is not None:
            varies &= ~family.on_bound(block.y) | (abs(derivatives[0]) > SEPARATED_RESIDUAL)
        # A row that is certain, and right, has an infinite variance here and none in truth.
        variance = float(namespace(eta).where(varies & (variances < 1e12), variances, 0.0) @ counts)
    return (
        float(counts.sum()),
        float(block.n_rows if block.weights is None else block.weights.sum()),
        float(weighted_sum(losses, block.weights)),
        np.nan if squares is None else float(weighted_sum(squares, block.weights)),
        variance,
        family.own_sums(block, eta),
        tally(fitted, all_rows, eta, losses, block),
        DataSums.of(block),
    )


def goodness(fitted: Fitted, source: Source, absorbed: Absorption | None = None) -> Goodness:
    family = fitted.family
    sums = _Sums(*source.fold(partial(_sums, fitted, source.n_rows), cells=TALLY_CELLS))
    # A penalty takes away an unknown number of degrees of freedom.
    counted = fitted.method in ("plain", "firth") and fitted.aliased is not None
    rank = (
        int(estimated(fitted).sum()) * family.n_contrasts
        + len(family.own_parameters)
        + (absorbed.rank if absorbed else 0)
    )
    null_model = (absorbed.original, True) if absorbed else (source, fitted.fit_intercept)
    null_deviance = partial(_null_deviance, family, *null_model)
    totals = FitSums(
        sums.n,
        sums.weight,
        rank if counted else np.nan,
        fitted.fit_intercept,
        2 * sums.loss,
        sums.pearson,
        sums.own,
        null_deviance,
        absorbed.rank if absorbed else 0,
    )
    statistics = {
        key: float(value) if abs(value) < np.inf else None
        for key, value in family.statistics(totals).items()
    }
    df, metrics = sums.n - totals.rank, sums.tally.metrics()
    return Goodness(
        n_rows=round(sums.n),
        df_residual=round(df) if counted else None,
        statistics=statistics,
        metrics=metrics,
        data=sums.data,
        dispersion=family.dispersion(totals),
        pearson_dispersion=sums.pearson / df if df > 0 else np.nan,
        overdispersed=df > 0 and _pearson_p(sums, df) < OVERDISPERSED,
        perfect=family.estimates_dispersion and _is_rounding(fitted, sums),
    )


def _pearson_p(sums: _Sums, df: float) -> float:
    """Return the p-value of Pearson's statistic, as a multiple of a chi-squared of the same variance.

    For rare counts its variance is far above the 2 df of the plain chi-squared test.
    """
    if not sums.pearson_variance > 0:
        return 1.0
    scale = sums.pearson_variance / sums.n / 2
    return float(special.chdtrc(df / scale, sums.pearson / scale))


def _is_rounding(fitted: Fitted, sums: _Sums) -> bool:
    """Whether the errors are no larger than the rounding of the target and of the coefficients."""
    found = sums.tally.of_response
    level = max(
        found.spread.mean**2, fitted.intercept.item() ** 2 * fitted.family.constant_curvature
    )
    return bool(found.squared.sum <= 1e-21 * found.spread.squares + 1e-29 * level * sums.weight)


def _null_deviance(family: Family, source: Source, intercept: bool) -> float:
    """Return that of the model with only the intercept and the offset, whichever it has."""
    loss = None if source.glimpse(1).offset is not None else family.null_loss(source, intercept)
    if loss is None:
        null = fit_source(source.without_columns(), family, Settings(intercept, fixed_shape=True))
        loss = null.fingerprint.loss * null.fingerprint.weight
    return 2 * loss
