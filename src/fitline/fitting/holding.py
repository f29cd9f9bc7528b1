"""Name the coefficients that have no finite estimate, and hold them finite."""

import numpy as np

from fitline.fitting.fitted import Separation
from fitline.fitting.pilot import Rows
from fitline.linalg.arrays import Array
from fitline.passes.moments import Moments
from fitline.penalties import Penalty

# The ridge on the summed loss that holds a separated column finite, per unit of its variance.
PARTIAL_HOLD = 1e-4
COMPLETE_HOLD = 1.0


def name_runaways(directions: Array | None, rows: Rows, dropped: tuple[int, ...]) -> Separation:
    """Return which coefficients the directions involve."""
    p = rows.source.n_columns
    scaling = rows.objective(None, dropped).scaling
    if directions is None:
        return Separation(True, np.tile(scaling.unit > 0, (len(rows.totals.class_weights) - 1, 1)))
    # How far each entry moves the scores, against the largest in its direction.
    reach = np.abs(directions) * np.r_[1.0, np.sqrt(rows.moments.variance[:p])]
    noise = 1e-6 * reach[:, :, 1:].max(axis=(1, 2), keepdims=True, initial=0.0)
    involved = reach > noise
    involved[:, :, 0] = reach[:, :, 0] > noise[:, :, 0] + 1e-9 * (
        np.abs(directions[:, :, 1:]) @ np.abs(scaling.center)
    )
    return Separation(False, involved.any(axis=0) & (scaling.unit > 0))


def holding_penalty(separation: Separation, moments: Moments) -> Penalty:
    """Return the ridge that keeps the separated columns finite, whatever their units."""
    l2 = np.zeros(1 + len(moments.mean))
    l2[1 + separation.columns] = moments.variance[separation.columns]
    # Weights below 1 on average are proportions, not counts, and must not strengthen the hold.
    hold = COMPLETE_HOLD if separation.complete else PARTIAL_HOLD
    return Penalty(np.zeros_like(l2), l2 * hold / max(moments.weight, moments.n_rows))
