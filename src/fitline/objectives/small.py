"""A binary objective on so few rows that calling NumPy costs more than the arithmetic."""

from functools import cached_property

from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Dense
from fitline.losses import wrong_side
from fitline.objectives.rows import RowObjective


class SmallBinaryObjective(RowObjective):
    """Keeps the standardised columns, so that an evaluation is just the textbook's formulas.

    Rows of the second class are negated. theta @ Z is then each row's log odds of being wrong.
    """

    @cached_property
    def prepared(self) -> tuple[Array, Array, Array | None, Array | None]:
        """Z of shape (1 + p, n), Z' times each row's share of the weight, the offset, the weights."""
        block = self.source.gather()
        sign = 1.0 - 2.0 * block.y
        Z = Dense(block.X.dense()).bordered(None, self.scaling.center, None).T
        Z *= self.scaling.unit[:, None] * sign
        share = (1.0 if block.weights is None else block.weights) / self.weight
        offset = None if block.offset is None else sign * block.offset
        return Z, (Z * share).T, offset, block.weights

    def mean_loss(self, theta: Array, hessian: bool) -> tuple[float, Array, Array | None]:
        Z, weighted, offset, weights = self.prepared
        z = theta.dot(Z) if offset is None else theta.dot(Z) + offset
        loss, wrong, over_right = wrong_side(z[0], weights)
        H = (Z * (wrong / over_right)).dot(weighted) if hessian else None
        return float(loss) / self.weight, wrong.dot(weighted)[None], H
