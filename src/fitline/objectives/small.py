"""A binary objective on so few rows that calling NumPy costs more than the arithmetic."""

from functools import cached_property

import numpy as np

from fitline.linalg.arrays import EPS, Array
from fitline.linalg.matrix import Dense
from fitline.objectives.rows import RowObjective
from fitline.sources.block import Block


class SmallBinaryObjective(RowObjective):
    """Keeps the standardised columns Z, so that an evaluation is just the textbook's formulas."""

    @cached_property
    def prepared(self) -> tuple[Block, Array, Array]:
        """The rows, Z of shape (1 + p, n), and Z with each row's share of the weight."""
        block = self.source.gather()
        Z = Dense(block.X.dense()).bordered(None, self.scaling.center, None).T
        Z *= self.scaling.unit[:, None]
        share = (1.0 if block.weights is None else block.weights) / self.weight
        return block._replace(y=block.y.astype(float)), Z, Z * share

    def mean_loss(self, theta: Array, hessian: bool) -> tuple[float, Array, Array | None]:
        block, Z, weighted = self.prepared
        eta = np.dot(theta, Z) if block.offset is None else np.dot(theta, Z) + block.offset
        loss, residuals = self.loss.total(eta, block.y, block.weights)
        H = None
        if hessian:  # p (1 - p) from the residuals, which saves a second exp
            wrong = np.abs(residuals)
            H = np.dot(weighted * (wrong * (1 + EPS - wrong)), Z.T)
        return float(loss) / self.weight, np.dot(residuals, weighted.T), H
