"""How well a model fits its own rows: deviances, likelihoods and the tests built on them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fitline.families.family import Family, FitSums, weighted_sum
from fitline.fitting.fit import fit_source
from fitline.fitting.fitted import Fitted
from fitline.fitting.settings import Settings
from fitline.inference.absorption import Absorption
from fitline.inference.evaluate import TALLY_CELLS, Tally, tally
from fitline.inference.fingerprint import DataSums
from fitline.inference.information import estimated
from fitline.linalg.arrays import Array, namespace
from fitline.metrics.tallies import Spread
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
    data: DataSums | None
    dispersion: float  # the family's own: 1, or an estimate
    pearson_dispersion: float
    overdispersed: bool
    perfect: bool  # whether the residuals are only rounding


class RowSums(NamedTuple):
    n: float
    weight: float
    loss: float
    pearson: float
    pearson_variance: float
    own: Array
    spread: Spread | None  # of the target and of the fit, less the offset, for a quadratic loss
    tally: Tally
    data: DataSums | None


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
        np.array([float(values.sum()) for values in family.row_statistics(block)]),
        _spread(block, eta) if family.constant_curvature else None,
        tally(fitted, all_rows, eta, losses, block),
        DataSums.of(block),
    )


def _spread(block: Block, eta: Array) -> Spread:
    both = namespace(eta).concatenate([block.y.T, eta])
    return Spread.of(both if block.offset is None else both - block.offset, block.weights)


def goodness(fitted: Fitted, source: Source, absorbed: Absorption | None = None) -> Goodness:
    sums = RowSums(*source.fold(partial(_sums, fitted, source.n_rows), cells=TALLY_CELLS))
    null_model = (absorbed.original, True) if absorbed else (source, fitted.fit_intercept)
    null_deviance = partial(_null_deviance, fitted.family, *null_model)
    return goodness_of(fitted, sums, null_deviance, absorbed.rank if absorbed else 0)


def goodness_of(
    fitted: Fitted, sums: RowSums, null_deviance: Callable[[], float], absorbed_rank: int = 0
) -> Goodness:
    family, spread = fitted.family, sums.spread
    # A penalty takes away an unknown number of degrees of freedom.
    counted = fitted.method in ("plain", "firth") and fitted.aliased is not None
    rank = (
        int(estimated(fitted).sum()) * family.n_contrasts
        + len(family.own_parameters)
        + absorbed_rank
    )
    totals = FitSums(
        sums.n,
        sums.weight,
        rank if counted else np.nan,
        fitted.fit_intercept,
        2 * sums.loss,
        sums.pearson,
        sums.own,
        None if spread is None else spread.squares_about(spread.mean * fitted.fit_intercept),
        null_deviance,
        absorbed_rank,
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
        overdispersed=df > 0
        and bool(is_overdispersed(sums.n, df, sums.pearson, sums.pearson_variance)),
        perfect=family.estimates_dispersion and _is_rounding(fitted, sums),
    )


def is_overdispersed(n: Any, df: Any, pearson: Any, variance: Any) -> Any:
    """Test Pearson's statistic as a multiple of a chi-squared that has its variance.

    For rare counts that is far above the 2 df of the plain chi-squared test.
    """
    scale = np.where(variance > 0, variance / n / 2, np.nan)
    return special.chdtrc(df / scale, pearson / scale) < OVERDISPERSED


def _is_rounding(fitted: Fitted, sums: RowSums) -> bool:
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
