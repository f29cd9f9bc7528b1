"""Find out whether the likelihood has a maximum, and if not, which coefficients run away.

It has none when some direction raises a row's margin, its own class's score less another's, and
lowers none. Three facts make the search cheap.

1. If Newton's step moves no margin by 1, there is no such direction: the step turns the
   residuals into weights, all of the right sign, under which the rows balance exactly.
2. If a sample of full rank has no such direction, neither have all the rows.
3. Otherwise Newton's method drives the separated probabilities to zero. What the remaining ones
   cannot determine, the null space of their Hessian, has no finite estimate.
"""

from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from fitline.fitting.pilot import Lead, Rows, approach
from fitline.fitting.solving import first_point
from fitline.functions import class_probabilities
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.objectives.curvature import DenseCurvature
from fitline.objectives.rows import Model, RowObjective, linear
from fitline.objectives.scaling import Scaling
from fitline.solvers.driver import StopRules, minimize
from fitline.solvers.line_search import backtrack
from fitline.solvers.newton import FLAT, newton
from fitline.solvers.quasi_newton import quasi_newton
from fitline.sources.block import Block, stack
from fitline.sources.source import Source
from fitline.statistics.information import softmax_information
from fitline.statistics.moments import Moments, class_totals, gram_cells, moments

# Past this condition number, rounding may hide the curvature of a separated direction.
WORST_PROOF = 1e11
# An eigenvalue this far below the largest is a zero of the standardised Hessian.
NULL = 1e-11
# A Hessian that costs more evaluations than this is worth avoiding. A pilot's also steers the fit.
COSTLY_HESSIAN = 20
MOST_STEPS = 100
MOST_ROUNDS = 4


class Runaway(NamedTuple):
    """Directions without a finite estimate, as coefficients of [1, x] against the first class."""

    directions: Array | None  # (count, K - 1, 1 + p); None when separation is complete
    theta: Array  # a direction in which no margin falls


def _margins(model: Model, block: Block) -> Array:
    """Return each row's own score less that of each class, of shape (classes, n)."""
    eta = linear(model.w, *model.view(block))
    xp = namespace(eta)
    if len(eta) == 1:
        eta = xp.concatenate([xp.zeros_like(eta), eta])
    return eta[block.y, xp.arange(block.n_rows)] - eta


def _misplaced(model: Model, complete: bool, block: Block) -> Array:
    """Return the mask of the used rows that contradict a direction of separation."""
    margins = _margins(model, block)
    wrong = (margins <= 0).sum(axis=0) > 1 if complete else margins.min(axis=0) < -1e-6
    return wrong & (block.row_weights() > 0)


def _count_misplaced(model: Model, block: Block) -> int:
    return int(_misplaced(model, True, block).sum())


def classifies_all(objective: RowObjective, theta: Array) -> bool:
    return objective.source.fold(partial(_count_misplaced, objective.model(theta))) == 0


def _largest_move(model: Model, block: Block) -> float:
    moves = _margins(model, block) * (block.row_weights() > 0)
    return float((moves.max(axis=0) - moves.min(axis=0)).max()) if block.n_rows else 0.0


class Unsettled(NamedTuple):
    """Where Newton's method gained no more, although its steps were still large."""

    theta: Array
    gap: float


def _chase(objective: RowObjective, theta: Array) -> Lead | Runaway | Unsettled:
    """Take Newton's steps until they prove that there is a maximum, or separate every row."""
    point, previous = objective.evaluate(theta, hessian=True), np.inf
    for _ in range(MOST_STEPS):
        assert point.hessian is not None
        curvature = DenseCurvature(point.hessian)
        step = curvature.solve(-point.gradient)
        gap = -float(np.vdot(point.gradient, step)) / 2
        move = objective.source.fold(partial(_largest_move, objective.model(step)), max)
        if move < 0.5 and cholesky.condition(curvature.R) * point.hessian.max() < WORST_PROOF:
            return Lead(point.theta + step, curvature)
        if classifies_all(objective, point.theta):
            return Runaway(None, point.theta)
        if gap < FLAT:
            break
        # When only separated rows are left to gain, each step divides the gap by e. Skip ahead.
        stride = 6 if 0.3 < gap / previous < 0.42 and gap > 1e3 * FLAT else 1
        if (following := backtrack(objective, point, stride * step, hessian=True)) is None:
            break
        point, previous = following, gap
    return Unsettled(point.theta, gap)


def _settled_gram(model: Model, least: float, block: Block) -> Array:
    """Return the Gram of the rows that give some wrong class less than the `least` probability."""
    p = class_probabilities(model.scores(block, *model.view(block)))
    xp = namespace(p)
    p[block.y, xp.arange(block.n_rows)] = 1.0
    settled = block.take(p.min(axis=0) * xp.sqrt(block.row_weights()) < least)
    return settled.X.gram(settled.weights, model.center)


def _size(gradient: Array, R: Array, weight: float) -> float:
    return float(weight * np.vdot(gradient.T, cholesky.solve(R, gradient.T))) ** 0.5


def _converge(rows: Rows, objective: RowObjective) -> Lead:
    """Try to prove that there is a maximum without a Hessian, for at most the price of one.

    Take the rows whose residuals are all above some value. Along a separating direction, the
    gradient would be at least that value times the size of their margins. So a smaller gradient,
    measured by their Gram, rules one out. The Lead has a curvature only if it does.
    """
    start, gram = first_point(objective, rows.null_theta()), rows.gram(objective, 1.0)
    guess, R = rows.null_curvature(objective, start), cholesky.damped_cholesky(gram)
    worth_trying, cells = 1e-4, gram_cells(len(gram))
    for point, _ in islice(quasi_newton(objective, start, guess), int(objective.hessian_cost)):
        if (size := _size(point.gradient, R, objective.weight)) < worth_trying:
            least, worth_trying = 10 * size + 1e-12, size / 30
            task = partial(_settled_gram, objective.model(point.theta), least)
            settled = objective.scaled_hessian(objective.source.fold(task, cells=cells))
            # The margin of 1% covers a Gram of single precision.
            rest = cholesky.cholesky(0.99 * gram - settled) if settled.any() else R
            if rest is not None and _size(point.gradient, rest, objective.weight) < least / 2:
                guess.faithful = rows.pilot is None  # so little is left that any guess tells it
                return Lead(point.theta, guess)
        if point.loss * objective.weight < 0.3:
            break
    return Lead(point.theta)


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
    found, source = _chase(objective, theta), objective.source
    if not isinstance(found, Unsettled):
        return rows, found
    stuck, even = found.theta, objective
    if source.glimpse(1).weights is not None:  # light rows separate as truly as heavy ones do
        even = _on(source.map(_evenly_weighted), objective, objective.scaling, rows.moments.n_rows)
        found = _chase(even, stuck)
        if not isinstance(found, Unsettled):
            return rows, Lead(stuck) if isinstance(found, Lead) else found
    # The separated rows' losses add up to about the gap, so each lies well below this.
    vanished = min(1e3 * max(found.gap, 1e-15) * even.weight, 1e-3)
    overlapping = partial(_only_overlapping, even.model(found.theta), vanished)
    if not class_totals(source.map(overlapping), len(rows.totals.class_weights)).n_rows:
        return rows, Runaway(None, found.theta)
    if runaway := _null_space(
        even, found.theta, vanished, moments(even.source.map(overlapping), False, False)
    ):
        return rows, runaway
    # The vanished rows are outliers that the others' fit classifies with ease. Their curvature
    # held Newton's steps back and their size spoilt the scaling, so start from the others alone.
    bulk = moments(source.map(overlapping), False).about(rows.intercept)
    scaling = _scaling_for(objective.scaling, bulk)
    others = _on(source.map(overlapping), objective, scaling, bulk.weight)
    steps = newton(others, others.evaluate(rows.null_theta()))
    theta = minimize(steps, others, StopRules(1e-6, MOST_STEPS)).theta
    if (
        _on(source, objective, scaling, objective.weight).evaluate(theta).loss
        > objective.evaluate(stuck).loss
    ):
        return rows, Lead(stuck, needed=True)
    bulk = rows.moments._replace(mean=bulk.mean, spread=bulk.spread)
    return rows._replace(moments=bulk), Lead(theta, needed=True)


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
    rows = np.flatnonzero(to_host(_misplaced(model, complete, block)))
    return [stack([block.take(rows[:: 1 + len(rows) // most])])]


def examine(rows: Rows, dropped: tuple[int, ...]) -> tuple[Rows, Lead | Runaway]:
    """Search the pilot, adding the rows that contradict what it finds, or else search all rows.

    Return the rows with the pilot that settled it, and the finding.
    """
    for round_number in range(MOST_ROUNDS + 1):
        objective = rows.objective(None, dropped)
        guide = objective.guide
        assert isinstance(guide, RowObjective)
        if guide.hessian_cost < COSTLY_HESSIAN * (1 if rows.pilot is None else 4):
            theta = approach(rows, guide)
        else:
            lead = _converge(rows, guide)
            if lead.curvature is not None:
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
