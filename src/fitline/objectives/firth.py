"""Firth's objective: the binary loss less half the log determinant of the Fisher information."""

from functools import partial

import numpy as np

from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace
from fitline.objectives.rows import Model, RowObjective, pull_back
from fitline.passes.leverage import quadratic_form
from fitline.sources.block import Block


def _correction_sums(model: Model, root: Array, block: Block) -> tuple[Array, Array]:
    """Return the sums of h (p - 1/2) z and of h p (1 - p) z z', where h is a row's leverage."""
    X, rest = model.view(block)
    eta = model.scores(block, X, rest)
    curvature = model.loss.curvature(eta)[0]
    leverage = curvature * block.row_weights() * quadratic_form(block.X, model.center, root)
    pull = leverage * namespace(eta).tanh(eta / 2) / 2
    return pull_back(pull, X, rest), block.X.gram(leverage * curvature, model.center)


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
        pull, extra = self.source.fold(partial(_correction_sums, self.model(theta), root))
        loss -= float(np.log(R.diagonal()).sum()) / self.weight
        return loss, gradient + pull * self.to_mean, H + self.scaled_hessian(extra)
