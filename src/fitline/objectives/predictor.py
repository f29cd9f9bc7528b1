"""The linear predictor, in the form that travels with a task to each block of rows."""

from typing import NamedTuple

from fitline.families.family import Family
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import Matrix
from fitline.sources.block import Block


class LinearPredictor(NamedTuple):
    """eta = w @ [1, x - center] + offset."""

    family: Family
    w: Array
    center: Array
    centre_first: bool  # whether taking the center off after a product would lose digits

    def view(self, block: Block) -> tuple[Matrix, Array]:
        """Return a matrix and the rest of the centring, which may wait until after a product."""
        return block.X.centred(self.center) if self.centre_first else (block.X, self.center)

    def scores(self, block: Block, view: tuple[Matrix, Array] | None = None) -> Array:
        eta = bordered_times(self.w, *(view or self.view(block)))
        return eta if block.offset is None else eta + block.offset

    def change(self, block: Block) -> Array:
        """Return how far the scores move, where w is a step and not a point."""
        return bordered_times(self.w, *self.view(block))

    def scores_for_curvature(self, block: Block, view: tuple[Matrix, Array] | None = None) -> Array:
        """Return the scores, or zeros where the curvature does not depend on them."""
        if self.family.constant_curvature:
            return namespace(block.y).zeros((1, block.n_rows))
        return self.scores(block, view)


def bordered_times(w: Array, X: Matrix, shift: Array) -> Array:
    """Return w @ [1, X - shift]', of shape (K, n). The shift is taken off afterwards."""
    slopes = w[:, 1:]
    eta = X.times_sparse(slopes)
    eta += namespace(eta).asarray(w[:, :1] - slopes @ shift[:, None])
    return eta
