"""How well a model fits its own rows: sums of squares, likelihoods and the tests built on them."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fitline.errors import InputError
from fitline.fitting.fit import fit_source, working_on
from fitline.fitting.fitted import Fitted
from fitline.fitting.logistic import weigh_classes
from fitline.fitting.settings import Settings
from fitline.inference.covariance import estimated, own_weights
from fitline.inference.evaluate import TALLY_CELLS, tally
from fitline.linalg.arrays import namespace
from fitline.passes.moments import class_totals, typical_row
from fitline.sources.block import Block
from fitline.sources.checks import explain_overflow
from fitline.sources.source import Source


class Goodness(NamedTuple):
    n_rows: int
    df_residual: int | None
    statistics: dict[str, float | None]
    metrics: dict[str, Any]


def _loss_sums(fitted: Fitted, eta: Any, block: Block) -> tuple[int, float, float]:
    weights = block.row_weights()
    loss = fitted.loss.evaluate(eta, block.y)[0] @ weights
    return int((weights > 0).sum()), float(weights.sum()), float(loss)


def _fingerprint_sums(fitted: Fitted, block: Block) -> tuple[int, float, float]:
    return _loss_sums(fitted, fitted.scores(block.X, block.offset), block)


def check_fingerprint(fitted: Fitted, source: Source) -> None:
    """Refuse rows other than those that the model was fitted to."""
    if fitted.kind == "linear" and source.glimpse(1).y.shape[1] != len(fitted.coef):
        raise InputError(f"The model was fitted to {len(fitted.coef)} target(s), and y has others.")
    weighted = weigh_classes(source, fitted.class_weights)
    with working_on(source):
        n_rows, weight, loss = weighted.fold(partial(_fingerprint_sums, fitted))
    stored = fitted.fingerprint
    if not np.isfinite(loss):
        raise explain_overflow(source)
    if n_rows != stored.n_rows:
        difference = f"it has {n_rows:,} rows of non-zero weight, not {stored.n_rows:,}"
    elif abs(weight - stored.weight) > 1e-9 * weight:
        difference = "its weights differ"
    elif abs(loss / weight - stored.loss) > stored.slack:
        difference = "its values differ"
    else:
        return
    raise InputError(
        f"This is not the data that the model was fitted to: {difference}. Standard errors and "
        "diagnostics need the training rows, with their targets and weights."
    )


def _goodness_sums(fitted: Fitted, n_rows: int, origin: float, block: Block) -> tuple[Any, ...]:
    """Return the observations, the weight, the loss, the metrics, and sums for a linear fit."""
    xp, eta = namespace(block.y), fitted.scores(block.X, block.offset)
    counts, weights = block.row_counts(), block.row_weights()
    common = (
        float(counts.sum()),
        *_loss_sums(fitted, eta, block)[1:],
        tally(fitted, n_rows, eta, block),
    )
    if fitted.kind != "linear":
        return (*common, None, None, None)
    both = xp.concatenate([block.y.T, eta]) - (
        origin if block.offset is None else block.offset + origin
    )
    logs = 0.0 if block.weights is None else xp.log(own_weights(block) + (counts == 0)) @ counts
    return (*common, both @ weights, both**2 @ weights, float(logs))


def goodness(fitted: Fitted, source: Source) -> Goodness:
    linear = fitted.kind == "linear"
    origin = float(typical_row(source, True)[-1]) if linear and fitted.fit_intercept else 0.0
    task = partial(_goodness_sums, fitted, source.n_rows, origin)
    n, weight, loss, tallied, sums, squares, logs = source.fold(task, cells=TALLY_CELLS)
    # A penalty takes away an unknown number of degrees of freedom.
    counted = fitted.method in ("plain", "firth") and fitted.aliased is not None
    rank = np.float64(estimated(fitted).sum() * max(1, fitted.n_classes - 1) if counted else np.nan)
    if linear:
        sst, ssr = np.maximum(squares - sums**2 / weight * fitted.fit_intercept, 0.0)
        if rank == fitted.fit_intercept:  # nothing is explained, whatever rounding says
            ssr, loss = 0 * ssr, float(sst) / 2
        statistics = _linear(n, rank, fitted.fit_intercept, np.float64(2 * loss), ssr, sst)
        likelihood = (logs - n * (np.log(4 * np.pi * loss / n) + 1)) / 2
        statistics["log_likelihood"], parameters = likelihood, rank + 1  # sigma counts
    else:
        likelihood, null, parameters = -loss, _null_log_likelihood(fitted, source), rank
        statistics = {"log_likelihood": likelihood, "null_log_likelihood": null}
        statistics["pseudo_r2"] = 1 - likelihood / null
    statistics["aic"] = 2 * parameters - 2 * likelihood
    statistics["bic"] = np.log(n) * parameters - 2 * likelihood
    plain = {key: float(value) if np.isfinite(value) else None for key, value in statistics.items()}
    return Goodness(round(n), round(n - rank) if counted else None, plain, tallied.metrics())


def _linear(n: float, rank: Any, intercept: bool, sse: Any, ssr: Any, sst: Any) -> dict[str, Any]:
    df = n - rank if n > rank else np.nan
    f = ssr / (rank - intercept) / (sse / df) if rank > intercept else np.nan
    return {
        "r2": 1 - sse / sst,
        "adjusted_r2": 1 - (sse / df) / (sst / (n - intercept)),
        "sse": sse,
        "ssr": ssr,
        "sst": sst,
        "sigma": np.sqrt(sse / df),
        "f_statistic": f,
        "f_p": special.fdtrc(rank - intercept, df, f),
    }


def _null_log_likelihood(fitted: Fitted, source: Source) -> float:
    """Return that of the model with only the intercept and the offset, whichever it has."""
    K = fitted.n_classes
    if source.glimpse(1).offset is not None:
        settings = Settings("logistic", fitted.fit_intercept)
        null = fit_source(source.without_columns(), settings, K).fingerprint
        return -null.loss * null.weight
    totals = class_totals(source, K)
    shares = totals.class_weights / totals.weight if fitted.fit_intercept else 1 / K
    return float(special.xlogy(totals.class_weights, shares).sum())
