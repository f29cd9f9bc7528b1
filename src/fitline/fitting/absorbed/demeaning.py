"""The weighted least-squares fit of some columns to the effects alone.

Each level of the largest effect is the mean of its rows, given the others, so that effect is removed
exactly. What remains is the Schur complement S, and conjugate gradients solve it by products, each
of two passes, or one of sorted rows. Where the levels mix poorly, a sparse copy of S is their
preconditioner.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.fitting.absorbed.conjugate_gradients import conjugate_gradients
from fitline.fitting.absorbed.levels import WIDEST_UNROLLED, Levels
from fitline.linalg.arrays import Array
from fitline.passes.by_level import ALL_CELLS, LevelSums
from fitline.sources.block import Block
from fitline.sources.source import Source

# Rounding hides an error whose square is below this share of a column's whole sum of squares.
ROUNDING = 1e-19
MOST_STEPS = 2000
# Speed only: if the first steps do not shrink the squared error by this factor each, they mix poorly.
TRIAL_STEPS, GOOD_RATE = 3, 0.1


class Demeaned(NamedTuple):
    effects: Array  # (levels, columns)
    converged: bool


class Demeaner:
    """Solves for rows whose X holds the columns. It remembers whether their levels mix poorly."""

    def __init__(self, levels: Levels) -> None:
        self.levels, self.mixes_poorly = levels, False

    def solve(self, rows: Source, start: Array, squares: Array, accuracy: float) -> Demeaned:
        """Bring the squared error down to the share `accuracy` of what is left of each column.

        `squares` are the columns' own weighted sums of squares.
        """
        weights = rows.fold(partial(_weights, self.levels), cells=ALL_CELLS).whole()
        self._inverse = np.divide(1, weights, out=np.zeros_like(weights), where=weights > 0)
        self._sparse: Callable[[Array], Array] | None = None
        batches = np.array_split(np.arange(len(squares)), -(-len(squares) // WIDEST_UNROLLED))
        found = [
            self._solve(
                rows
                if len(batches) == 1
                else rows.select(partial(Block.only, columns=at), len(at)),
                np.ascontiguousarray(start[:, at]),
                ROUNDING * squares[at],
                accuracy,
            )
            for at in batches
        ]
        return Demeaned(np.hstack([d.effects for d in found]), all(d.converged for d in found))

    def _solve(self, rows: Source, effects: Array, floor: Array, accuracy: float) -> Demeaned:
        within_sums = partial(self.levels.within_sums, rows, inverse_weights=self._inverse)
        residual, left = within_sums(effects, with_data=True)
        if self.levels.n_effects == 1:
            return Demeaned(effects, True)
        rest, moved = slice(self.levels.span(0).stop, None), np.zeros(effects.shape)

        def times(direction: Array) -> Array:
            moved[rest] = direction
            return -within_sums(moved, with_data=False)[0]

        def iterate() -> bool | None:
            """Return whether the steps converged, or None as soon as they show poor mixing."""
            previous, enough = np.full(len(floor), np.inf), accuracy * np.maximum(left, 0) + floor
            steps = conjugate_gradients(times, self._preconditioner(rows, rest), residual, enough)
            for count, (lengths, gains, errors) in enumerate(steps, 1):
                effects[rest] += moved[rest] * lengths
                left[:] -= gains
                enough[:] = accuracy * np.maximum(left, 0) + floor
                slow = ((errors > enough) & (errors > GOOD_RATE * previous)).any()
                if count >= MOST_STEPS:
                    return False
                if slow and count >= TRIAL_STEPS and not self.mixes_poorly:
                    return None
                previous = errors
            return True

        if (converged := iterate()) is None:
            self.mixes_poorly = True
            converged = iterate()
        within_sums(effects, with_data=True)
        return Demeaned(effects, bool(converged))

    def _preconditioner(self, rows: Source, rest: slice) -> Callable[[Array], Array]:
        if self.mixes_poorly and self._sparse is None:
            from fitline.fitting.absorbed.schur import schur_preconditioner

            self._sparse = schur_preconditioner(self.levels, rows, self._inverse[:, 0])
        return self._sparse or partial(np.multiply, self._inverse[rest])


def _weights(levels: Levels, block: Block) -> LevelSums:
    return levels.sums(block.row_weights()[None], block)
