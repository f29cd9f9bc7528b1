"""The linear model: a normal target of constant variance, fitted by least squares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.families.family import Family, FitSums, Method, NullModel, f_test, information_criteria
from fitline.families.responses import Amounts
from fitline.graph import Node, PredictionNodes
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace
from fitline.sources.block import Block


@dataclass(frozen=True)
class Gaussian(Family):
    """The loss is (eta - y)² / 2, summed over the targets."""

    targets: int = 1
    kind = "linear"
    title = Message("Linear")
    method = Method.LEAST_SQUARES
    response = Amounts()
    pictures = ("predictions", "residuals", "qq")
    loss_name = "mean squared error"
    ridge_is_on_sum = True  # as in scikit-learn's Ridge
    identity_link = can_absorb = True
    constant_curvature = bounded_curvature = estimates_dispersion = True

    @property
    def n_scores(self) -> int:
        return self.targets

    def losses(self, eta: Array, y: Array) -> tuple[Array, Array]:
        error = eta - y.T
        return (error * error).sum(axis=0) / 2, error

    def total(self, eta: Array, y: Array, weights: Array | None) -> tuple[Any, Array]:
        error = eta - y.T
        return namespace(eta).vdot(error, error if weights is None else error * weights) / 2, error

    def curvature(self, eta: Array, y: Array) -> Array:
        return namespace(eta).ones((1, eta.shape[1]))

    def hessian(
        self, block: Block, eta: Array, shift: Array, single_precision: bool = False
    ) -> Array:
        return block.X.gram(block.weights, shift)

    def information(self, block: Block, eta: Array, shift: Array) -> Array:
        return block.X.gram(block.weights, shift)

    def null_sums(self, block: Block) -> Array:
        weights = block.row_weights()
        return namespace(block.y).concatenate([weights.sum()[None], block.targets() @ weights])

    def null_model(self, sums: Array) -> NullModel:
        return NullModel(sums[1:] / sums[0], np.eye(self.n_targets))

    def expected(self, eta: Array) -> Array:
        return eta

    def prediction_nodes(self, eta: Sequence[Node], threshold: float) -> PredictionNodes:
        return PredictionNodes(eta[0])

    def expected_slopes(self, eta: Array) -> Array:
        return namespace(eta).ones_like(eta)[None]

    def expected_bends(self, eta: Array, change: Array) -> Array:
        return namespace(eta).zeros_like(eta)[None]

    def pearson_squares(self, eta: Array, y: Array, losses: Array) -> Array:
        return 2 * losses

    def row_statistics(self, block: Block) -> list[Array]:
        """Return the logarithms of the weights, if there are any."""
        if block.weights is None:
            return []
        counts = block.row_counts()
        return [namespace(counts).log(block.copy_weights() + (counts == 0)) * counts]

    def statistics(self, sums: FitSums) -> dict[str, float]:
        assert sums.squares is not None
        (sst, ssr), log_weights, n, rank = sums.squares, sums.own.sum(), sums.n, sums.rank
        sse = np.float64(sums.deviance)
        if (
            n_slopes := rank - sums.intercept - sums.absorbed
        ) == 0:  # nothing is explained, whatever rounding says
            ssr, sse = 0 * ssr, sst
        variance = sse / (n - rank) if n > rank else math.nan
        likelihood = (log_weights - n * (np.log(2 * np.pi * sse / n) + 1)) / 2
        f, within = f_test(ssr, n_slopes, variance, n - rank), {}
        if sums.absorbed:  # they are in the offset, so the sums so far are of what they leave
            within, sst = {"within_r2": 1 - sse / sst}, sums.null_deviance()
            ssr = sst - sse
        return {
            "r2": 1 - sse / sst,
            "adjusted_r2": 1 - variance / (sst / (n - (sums.intercept or bool(sums.absorbed)))),
            **within,
            "sse": sse,
            "ssr": ssr,
            "sst": sst,
            "sigma": np.sqrt(variance),
            **f,
            **information_criteria(likelihood, rank + 1, n),  # sigma counts
        }
