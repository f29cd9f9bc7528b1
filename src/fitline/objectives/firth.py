"""Firth's (1993) objective: the logit's loss less half the log determinant of the Fisher information."""

from functools import partial

import numpy as np

from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import bordered_sums
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.predictor import LinearPredictor
from fitline.sources.block import Block


def _correction_sums(predictor: LinearPredictor, root: Array, block: Block) -> tuple[Array, Array]:
    """Return the sums of h (p - 1/2) z and of h p (1 - p) z z', where h is a row's leverage."""
    view = predictor.view(block)
    eta = predictor.scores(block, view)
    curvature = predictor.family.curvature(eta, block.y)[0]
    leverage = block.weighted(curvature) * block.X.squared_lengths(root, predictor.center)
    pull = leverage * namespace(eta).tanh(eta / 2) / 2
    return bordered_sums(pull, *view), block.X.gram(leverage * curvature, predictor.center)


class FirthObjective(RowObjective):
    """Its gradient is that of a plain fit to which each row adds h / 2 of each class.

    The Hessian is that of the same fit with h held still, so Newton's steps converge linearly.
    """

    slowest_gain = 1.0

    def mean_loss(self, theta: Array, hessian: bool) -> tuple[float, Array, Array | None]:
        loss, gradient, H = super().mean_loss(theta, True)
        assert H is not None
        R = cholesky.cholesky(H + np.diag(self.ridge))
        if R is None:
            return np.inf, gradient, H
        root = cholesky.invert_triangle(R).T * self.scaling.unit / np.sqrt(self.weight)
        pull, extra = self.source.fold(partial(_correction_sums, self.predictor(theta), root))
        loss -= float(np.log(R.diagonal()).sum()) / self.weight
        return loss, gradient + pull * self.to_mean, H + self.scaled_hessian(extra)
