"""Find out whether the likelihood has a maximum, and if not, which coefficients run away.

1. If the classes overlap in a sample of full rank, they overlap in all the rows. `overlap.py` has
   the proofs, and for healthy data that is all.
2. Otherwise Newton's method drives the separated probabilities to zero. What the remaining ones
   cannot determine, the null space of their Hessian, has no finite estimate.
"""

from functools import partial

import numpy as np

from fitline.fitting.overlap import MOST_STEPS, Runaway, Unsettled, chase, converge, misplaced
from fitline.fitting.pilot import Lead, Rows, approach
from fitline.functions import class_probabilities
from fitline.linalg.arrays import Array, to_host
from fitline.objectives.rows import Model, RowObjective
from fitline.objectives.scaling import Scaling
from fitline.passes.information import softmax_information
from fitline.passes.moments import Moments, class_totals, moments
from fitline.solvers.driver import StopRules, minimize
from fitline.solvers.newton import newton
from fitline.sources.block import Block, stack
from fitline.sources.source import Source

# An eigenvalue this far below the largest is a zero of the standardised Hessian.
NULL = 1e-11
# A Hessian that costs more evaluations than this is worth avoiding. A pilot's also steers the fit.
COSTLY_HESSIAN, COSTLY_PILOT_HESSIAN = 10, 80
MOST_ROUNDS = 4


def _on(source: Source, like: RowObjective, scaling: Scaling, weight: float) -> RowObjective:
    return RowObjective(like.loss, scaling, None, 1.0, source, weight)


def _evenly_weighted(block: Block) -> Block:
    return block._replace(weights=1.0 * (block.row_weights() > 0))


def _possible(model: Model, vanished: float, block: Block) -> Array:
    """Return the mask of the classes that each row may still have, of shape (classes, n)."""
    return class_probabilities(model.scores(block, *model.view(block))) > vanished


def _only_overlapping(model: Model, vanished: float, block: Block) -> Block:
    torn = _possible(model, vanished, block).sum(axis=0) > 1
    return block._replace(weights=block.row_weights() * torn)


def _search(rows: Rows, objective: RowObjective, theta: Array) -> tuple[Rows, Lead | Runaway]:
    """Return what the objective's rows show, and `rows` with a better scaling if they need one."""
    found, source = chase(objective, theta), objective.source
    if not isinstance(found, Unsettled):
        return rows, found
    stuck, even = found.theta, objective
    if source.glimpse(1).weights is not None:  # light rows separate as truly as heavy ones do
        even = _on(source.map(_evenly_weighted), objective, objective.scaling, rows.moments.n_rows)
        found = chase(even, stuck)
        if not isinstance(found, Unsettled):
            return rows, Lead(stuck) if isinstance(found, Lead) else found
    # The separated rows' losses add up to about the gap, so each lies well below this.
    vanished = min(1e3 * max(found.gap, 1e-15) * even.weight, 1e-3)
    overlapping = partial(_only_overlapping, even.model(found.theta), vanished)
    if not class_totals(source.map(overlapping), len(rows.totals.class_weights)).n_rows:
        return rows, Runaway(None, found.theta)
    overlap = moments(even.source.map(overlapping), False, full=False)
    if runaway := _null_space(even, found.theta, vanished, overlap):
        return rows, runaway
    return _lead_without_outliers(rows, objective, source.map(overlapping), stuck)


def _lead_without_outliers(
    rows: Rows, objective: RowObjective, others: Source, stuck: Array
) -> tuple[Rows, Lead]:
    """Start from the fit of the other rows, which may classify some far outliers with ease.

    The outliers' curvature held Newton's steps back, and their size spoilt the scaling.
    """
    bulk = moments(others, False).about(rows.intercept)
    scaling = _scaling_for(objective.scaling, bulk)
    fit = _on(others, objective, scaling, bulk.weight)
    theta = minimize(
        newton(fit, fit.evaluate(rows.null_theta())), fit, StopRules(1e-6, MOST_STEPS)
    ).theta
    rescaled = _on(objective.source, objective, scaling, objective.weight)
    if rescaled.evaluate(theta).loss > objective.evaluate(stuck).loss:
        return rows, Lead(stuck, needed=True)
    bulk = rows.moments._replace(mean=bulk.mean, spread=bulk.spread)
    return rows._replace(moments=bulk, factor=None), Lead(theta, needed=True)


def _scaling_for(whole: Scaling, part: Moments) -> Scaling:
    """Return the scaling that suits some of the rows. A column constant in them keeps its unit."""
    intercept, p = bool(whole.unit[0]), len(whole.center)
    own = Scaling.of(part.about(intercept), p, intercept, np.zeros(p))
    return own._replace(unit=np.where((own.unit > 0) & (whole.unit > 0), own.unit, whole.unit))


def _overlap_sums(model: Model, vanished: float, center: Array, block: Block) -> Array:
    """Return a Hessian in which each row is torn evenly among the classes that it may still have."""
    possible = _possible(model, vanished, block)
    return softmax_information(block.X, possible / possible.sum(axis=0), block.weights, center)


def _null_space(
    objective: RowObjective, theta: Array, vanished: float, overlap: Moments
) -> Runaway | None:
    scaling, side = _scaling_for(objective.scaling, overlap), objective.shape[1]
    task = partial(_overlap_sums, objective.model(theta), vanished, scaling.center)
    H = objective.source.fold(task)[side:, side:]
    unit = np.tile(scaling.unit, len(H) // side)
    free = np.flatnonzero(unit)
    values, vectors = np.linalg.eigh((H * unit * unit[:, None])[free][:, free])
    null = np.zeros((int((values <= NULL * values[-1]).sum()), len(unit)))
    if not len(null):
        return None
    null[:, free] = vectors[:, : len(null)].T
    null[np.abs(null) < 1e-7] = 0.0
    theta = scaling.from_raw(objective.scaling.to_raw(theta))
    contrasts = theta[1:] - theta[0] if objective.loss.coupled else theta
    along = (null.T @ (null @ contrasts.ravel())).reshape(contrasts.shape)
    along = np.vstack([np.zeros(side), along]) if objective.loss.coupled else along
    directions = scaling.to_raw(null.reshape(-1, side)).reshape(len(null), -1, side)
    return Runaway(directions, objective.scaling.from_raw(scaling.to_raw(along)))


def _contradicting(model: Model, complete: bool, most: int, block: Block) -> list[Block]:
    rows = np.flatnonzero(to_host(misplaced(model, complete, block)))
    return [stack([block.take(rows[:: 1 + len(rows) // most])])]


def examine(rows: Rows, dropped: tuple[int, ...]) -> tuple[Rows, Lead | Runaway]:
    """Search the pilot, adding the rows that contradict what it finds, or else search all rows.

    Return the rows with the pilot that settled it, and the finding.
    """
    for round_number in range(MOST_ROUNDS + 1):
        objective = rows.objective(None, dropped)
        guide = objective.guide
        assert isinstance(guide, RowObjective)
        if guide.hessian_cost < (COSTLY_HESSIAN if rows.pilot is None else COSTLY_PILOT_HESSIAN):
            theta = approach(rows, guide)
        else:
            lead = converge(rows, guide)
            if lead.memory is not None:
                return rows, lead
            theta = lead.theta
        rows, found = _search(rows, guide, theta)
        if rows.pilot is None or isinstance(found, Lead):
            break
        pilot = rows.pilot.gather()
        most = max(5, pilot.n_rows * 2000 // rows.source.n_rows)
        task = partial(_contradicting, objective.model(found.theta), found.directions is None, most)
        against = stack(rows.source.fold(task))
        if not against.n_rows:
            break
        share = rows.moments.weight / rows.totals.weight
        grown = stack([_weighing(pilot, 1.0), _weighing(against, share)])
        rows = rows.with_pilot(grown if round_number < MOST_ROUNDS - 1 else None)
    return rows, found


def _weighing(block: Block, share: float) -> Block:
    return Block(block.X, block.y, block.row_weights() * share, offset=block.offset)
