"""Which rows and columns a fit leans on. The values are those of R, for `lm` and binary `glm`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.errors import InputError
from fitline.fitting.fit import working_on
from fitline.fitting.fitted import Fitted
from fitline.inference import covariance as covariances
from fitline.inference.covariance import FULL_LEVERAGE, Covariance, estimated
from fitline.inference.goodness import goodness
from fitline.inference.summarize import why_no_inference
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.sources.block import Block
from fitline.sources.source import Source


@dataclass(frozen=True)
class Diagnostics:
    """One entry per row. A row of weight zero or leverage 1 has NaN for the last two.

    A logistic fit's standardised residuals are deviance residuals, as in R's `rstandard`.
    """

    leverage: Array
    standardized_residuals: Array
    cooks_distance: Array


def _classical(fitted: Fitted, source: Source) -> Covariance:
    reason = why_no_inference(fitted)
    if len(fitted.coef) > 1:
        reason = "it has several targets or more than two classes"
    if reason:
        raise InputError(f"This fit has no diagnostics, because {reason}.")
    return covariances.inverse_information(fitted, source)


def _row_measures(fitted: Fitted, classical: Covariance, block: Block) -> list[Array]:
    """Return the leverage, and the deviance and Pearson residuals."""
    xp, eta = namespace(block.y), fitted.scores(block.X, block.offset)
    losses, derivative = fitted.loss.evaluate(eta, block.y)
    weights = xp.where(block.row_weights() > 0, covariances.own_weights(block), np.nan)
    deviance = -xp.sign(derivative[0]) * xp.sqrt(2 * losses * weights)
    pearson = derivative[0] * xp.sqrt(weights / fitted.loss.curvature(eta)[0])
    leverage = covariances.leverage(fitted, classical, eta, block)
    return [to_host(xp.stack([leverage, deviance, pearson]))]


def diagnose(fitted: Fitted, source: Source) -> Diagnostics:
    with working_on(source):
        classical = _classical(fitted, source)
        h, deviance, pearson = np.hstack(source.fold(partial(_row_measures, fitted, classical)))
        sigma = goodness(fitted, source).statistics.get("sigma", 1.0) or np.nan
        free = np.where(h < FULL_LEVERAGE, 1 - h, np.nan)
        cook = (pearson / (sigma * free)) ** 2 * h / len(classical.root)
        return Diagnostics(h, deviance / (sigma * np.sqrt(free)), cook)


def variance_inflation(fitted: Fitted, source: Source) -> Array:
    """Return 1 / (1 - R²) of each column on the others; infinity for a dependent column."""
    with working_on(source):
        root = _classical(fitted, source).shifted_root()[:, 0, 1:]
    kept = estimated(fitted)[1:]
    # It is the diagonal of the inverse of the slopes' correlation matrix.
    R = np.linalg.qr(root[:, kept] / np.linalg.norm(root[:, kept], axis=0), mode="r")
    factors = np.full(len(kept), np.inf)
    factors[kept] = (np.linalg.inv(R) ** 2).sum(axis=1)
    return factors
