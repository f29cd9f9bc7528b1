"""The objective of a family that has parameters of its own, as an ordinal model has cut points."""

from functools import partial
from typing import Any

import numpy as np

from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import bordered_sums
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.predictor import LinearPredictor
from fitline.sources.block import Block


def _sums(predictor: LinearPredictor, hessian: bool, block: Block) -> tuple[Any, ...]:
    family, view = predictor.family, predictor.view(block)
    eta = predictor.scores(block, view)
    total, derivatives, own = family.total_with_own(eta, block.y, block.weights)
    gradient = bordered_sums(block.weighted(derivatives), *view)
    return (
        total,
        namespace(eta).concatenate([gradient, own[None]], axis=1),
        family.information(block, eta, predictor.center) if hessian else None,
    )


class OwnParameterObjective(RowObjective):
    """The own parameters follow the coefficients in theta, and in the scaling, as if they were
    columns with the center 0 and the unit 1."""

    def predictor(self, theta: Array) -> LinearPredictor:
        whole, p = super().predictor(theta), self.source.n_columns
        family = self.family.with_own_parameters(whole.w[0, 1 + p :])
        return whole._replace(family=family, w=whole.w[:, : 1 + p], center=whole.center[:p])

    def mean_loss(self, theta: Array, hessian: bool) -> tuple[float, Array, Array | None]:
        task = partial(_sums, self.predictor(theta), hessian)
        loss, gradient, H = self.source.fold(task, cells=self.cells)
        H = None if H is None else self.scaled_hessian(H)
        return float(loss) / self.weight, gradient * self.to_mean, H

    def loss_hessian(self, theta: Array, columns: Array | None) -> Array:
        H = self.mean_loss(theta, True)[2]
        assert H is not None
        return H if columns is None else H[np.ix_(columns, columns)]
