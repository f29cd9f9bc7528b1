"""Which rows and columns a fit leans on. The values are those of R, for `lm` and `glm`."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.errors import InputError
from fitline.families.gaussian import Gaussian
from fitline.fitting.fitted import Fitted
from fitline.fitting.posing import working_on
from fitline.inference.covariance import why_no_inference
from fitline.inference.goodness import goodness
from fitline.inference.information import (
    InverseInformation,
    estimated,
    inverse_information,
    leverage,
    row_derivatives,
)
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.sources.block import Block
from fitline.sources.source import Source


@dataclass(frozen=True)
class Diagnostics:
    """One entry per row. A row of weight zero or leverage 1 has NaN for the last two.

    The standardised residuals are deviance residuals, as in R's `rstandard`.
    """

    leverage: Array
    standardized_residuals: Array
    cooks_distance: Array


def _as_diagnosed(fitted: Fitted) -> Fitted:
    reason: str | None = why_no_inference(fitted)
    if len(fitted.coef) > 1:
        reason = "it has several targets, or a score for each class"
    if reason:
        raise InputError(f"This fit has no diagnostics, because {reason}.")
    # A loss without a curvature gives no leverages, so its residuals are measured as a linear fit's.
    return fitted if fitted.family.has_likelihood else replace(fitted, family=Gaussian())


def residuals(fitted: Fitted, block: Block, kind: str) -> Array:
    """Return one residual for each row, or a row of them where there are more than two classes.

    A "response" residual is the observed less the expected. The two others include the weights.
    """
    xp, family, eta = namespace(block.y), fitted.family, fitted.block_scores(block)
    if kind == "response":
        expected = family.expected(eta)
        observed = block.y == xp.arange(len(expected))[:, None] if fitted.n_classes else block.y.T
        return (observed - expected).T if fitted.n_classes > 2 else (observed - expected)[-1]
    (losses, derivative), weights = family.losses(eta, block.y), block.copy_weights()
    if kind == "deviance":
        return -xp.sign(derivative[0]) * xp.sqrt(2 * xp.maximum(losses, 0.0) * weights)
    return -derivative[0] * xp.sqrt(weights / family.information_weights(eta, block.y))


def _row_measures(fitted: Fitted, inverse: InverseInformation, block: Block) -> list[Array]:
    """Return the leverage, the deviance residual, and the squared length of the row's gradient."""
    xp, eta, side = namespace(block.y), fitted.block_scores(block), 1 + block.X.shape[1]
    root, shift = inverse.basis.to_shifted(inverse.root, 1), inverse.basis.shift
    by_score, own = (part * block.copy_weights() for part in row_derivatives(fitted, eta, block))
    pull = block.X.affine(root[:, :side], shift) * by_score + xp.asarray(root[:, side:]) @ own
    deviance = xp.where(block.row_weights() > 0, residuals(fitted, block, "deviance"), np.nan)
    measures = (
        leverage(fitted, inverse, eta, block),
        deviance,
        (pull * pull).sum(axis=0) + 0 * deviance,
    )
    return [to_host(xp.stack(measures))]


def diagnose(fitted: Fitted, source: Source, scaled: bool = False) -> Diagnostics:
    """`scaled` says that counts take Pearson's dispersion, as their errors do."""
    fitted = _as_diagnosed(fitted)
    with working_on(source):
        inverse, fit = inverse_information(fitted, source), goodness(fitted, source)
        h, deviance, pull = np.hstack(source.fold(partial(_row_measures, fitted, inverse)))
        dispersion = (fit.pearson_dispersion if scaled else fit.dispersion) or np.nan
        free = np.where(h < 1 - 1e-10, 1 - h, np.nan)
        cook = pull / free**2 / dispersion / len(inverse.root)
        return Diagnostics(h, deviance / np.sqrt(dispersion * free), cook)


def variance_inflation(fitted: Fitted, source: Source) -> Array:
    """Return 1 / (1 - R²) of each column on the others; infinity for a dependent column."""
    with working_on(source):
        inverse = inverse_information(_as_diagnosed(fitted), source)
    root = inverse.basis.to_shifted(inverse.root, 1)[:, 1 : 1 + source.n_columns]
    kept = estimated(fitted)[1:]
    # It is the diagonal of the inverse of the slopes' correlation matrix.
    R = np.linalg.qr(root[:, kept] / np.linalg.norm(root[:, kept], axis=0), mode="r")
    factors = np.full(len(kept), np.inf)
    factors[kept] = (np.linalg.inv(R) ** 2).sum(axis=1)
    return factors
