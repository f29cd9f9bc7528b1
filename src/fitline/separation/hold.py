"""Name the coefficients that have no finite estimate, and hold them finite with a weak ridge."""

from dataclasses import dataclass

import numpy as np

from fitline.linalg.arrays import Array
from fitline.objectives.scaling import Scaling
from fitline.passes.moments import Moments
from fitline.passes.spread import RobustScale
from fitline.penalties import Penalty

# The ridge on the summed loss that holds a separated column finite, per unit of its variance.
HOLD = 1e-4
# It is weakened until it adds no more than this to the summed loss. The likelihood is then nearer
# still to its supremum, so no other term is moved by a tenth of its standard error.
MOST_COST = 5e-3


@dataclass(frozen=True)
class Separation:
    """Where the likelihood has no maximum.

    `infinite` marks the coefficients without a finite estimate. It has a row for each contrast,
    and a column for the intercept followed by one for each column of X.
    """

    complete: bool
    infinite: Array
    # The columns to name, the most telling first, and whether the first separates by itself.
    leading: tuple[int, ...] = ()
    first_suffices: bool = False

    @property
    def columns(self) -> Array:
        return np.flatnonzero(self.infinite[:, 1:].any(axis=0))


def without_estimate(free: Array | None, scaling: Scaling, n_contrasts: int) -> Separation:
    """Return which coefficients the free directions involve. None stands for all directions."""
    estimated = scaling.unit > 0
    if free is None:
        return Separation(True, np.tile(estimated, (n_contrasts, 1)))
    # How far each entry moves the scores, against the largest in its direction.
    reach = np.abs(free) / np.where(estimated, scaling.unit, np.inf)
    noise = 1e-6 * reach[:, :, 1:].max(axis=(1, 2), keepdims=True, initial=0.0)
    involved = reach > noise
    of_centring = 1e-9 * (np.abs(free[:, :, 1:]) @ np.abs(scaling.center))
    involved[:, :, 0] = reach[:, :, 0] > noise[:, :, 0] + of_centring
    return Separation(False, involved.any(axis=0) & estimated)


def holding_penalty(columns: Array, moments: Moments, robust: RobustScale, scale: float) -> Penalty:
    """Return the ridge on these columns, whatever their units and skew.

    `robust` is of these columns only, and `scale` is the typical curvature of a row's loss.
    """
    l2 = np.zeros(1 + len(moments.mean))
    l2[1 + columns] = np.minimum(moments.variance[columns], (2 * robust.spread) ** 2)
    # Weights below 1 on average are proportions, not counts, and must not strengthen the hold.
    return Penalty(np.zeros_like(l2), l2 * HOLD * scale / max(moments.weight, moments.n_rows))
