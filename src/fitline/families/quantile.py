"""A quantile of the target, such as its median (Koenker and Bassett, 1978)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from fitline.errors import InputError
from fitline.families.family import Family, FitSums, Method, NullModel, information_criteria
from fitline.families.responses import Amounts
from fitline.graph import Node, PredictionNodes
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace
from fitline.sources.block import Block
from fitline.sources.source import Source

# A residual this small beside the target is that of a row through which the fit passes.
ON_THE_LINE = 1e-11


@dataclass(frozen=True)
class Quantile(Family):
    """The loss is the residual times `quantile` above the fit, and times 1 - `quantile` below it.

    It has no curvature, but its mean does: the density of the residuals at zero. The information
    estimates that with a normal kernel of this `bandwidth` (Powell, 1991), as R's `se="ker"`.
    """

    quantile: float = 0.5
    bandwidth: float = 0.0
    kind = "quantile"
    method = Method.QUANTILE
    response = Amounts()
    pictures = ("predictions", "share_below")
    estimates_dispersion = True
    has_likelihood, identity_link = False, True

    def __post_init__(self) -> None:
        if not (isinstance(self.quantile, Real) and 0 < self.quantile < 1):
            raise InputError(
                f"quantile must lie between 0 and 1, such as 0.5, not {self.quantile!r}."
            )

    @property
    def title(self) -> str:
        if self.quantile == 0.5:
            return Message("Median")
        return Message("Quantile ({quantile:g})", quantile=self.quantile)

    @property
    def predicted_quantile(self) -> float:
        return self.quantile

    def losses(self, eta: Array, y: Array) -> tuple[Array, Array]:
        error = eta - y.T
        derivative = (error > 0) - self.quantile
        # Rounding must not choose the side of a row that lies on the fit.
        on_the_line = abs(error) <= ON_THE_LINE * abs(y.T)
        return (error * derivative)[0], namespace(eta).where(
            on_the_line, 0.5 - self.quantile, derivative
        )

    def curvature(self, eta: Array, y: Array) -> Array:
        distance = (eta - y.T) / self.bandwidth
        return namespace(eta).exp(-distance * distance / 2) / (self.bandwidth * math.tau**0.5)

    def information(self, block: Block, eta: Array, shift: Array) -> Array:
        """As in R, a row of weight w is the row (w x, w y)."""
        weights = block.copy_weights()
        density = self.curvature(weights * eta, (weights * block.y.T).T)[0]
        return block.X.gram(block.weighted(weights * density), shift)

    def model_meat(self, block: Block, shift: Array) -> Array:
        weights = None if block.weights is None else block.weights * block.copy_weights()
        return self.quantile * (1 - self.quantile) * block.X.gram(weights, shift)

    def null_sums(self, block: Block) -> Array:
        return block.row_weights().sum()[None]

    def null_model(self, sums: Array) -> NullModel:
        """A quantile is no sum of the rows, and its fit needs no start."""
        return NullModel(np.zeros(1), np.ones((1, 1)))

    def null_loss(self, source: Source, intercept: bool) -> float | None:
        """Of unweighted rows in memory, the null model is one of the targets in sorted order."""
        if not (intercept and source.cheap_passes) or (rows := source.gather()).weights is not None:
            return None
        level = np.sort(rows.y[:, 0])[int(self.quantile * rows.n_rows)]
        return float(self.total(np.full((1, rows.n_rows), level), rows.y, None)[0])

    def expected(self, eta: Array) -> Array:
        return eta

    def prediction_nodes(self, eta: Sequence[Node], threshold: float) -> PredictionNodes:
        return PredictionNodes(eta[0])

    def expected_slopes(self, eta: Array) -> Array:
        return namespace(eta).ones_like(eta)[None]

    def expected_bends(self, eta: Array, change: Array) -> Array:
        return namespace(eta).zeros_like(eta)[None]

    def row_metrics(self, y: Array, predicted: Array, losses: Array) -> dict[str, Array]:
        return {"pinball_loss": losses, "share_below": (y[:, 0] < predicted) * 1.0}

    def dispersion(self, sums: FitSums) -> float:
        return 1.0 if sums.n > sums.rank else math.nan

    def statistics(self, sums: FitSums) -> dict[str, float]:
        """Return Koenker and Machado's (1999) R¹, and the asymmetric Laplace likelihood of `rq`."""
        mean_loss = np.float64(sums.deviance / 2 / sums.n)
        likelihood = sums.n * (np.log(self.quantile * (1 - self.quantile) / mean_loss) - 1)
        explained = 1 - np.divide(sums.deviance, sums.null_deviance())
        return {"pseudo_r2": explained} | information_criteria(likelihood, sums.rank, sums.n)
