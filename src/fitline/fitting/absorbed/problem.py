"""Newton's method in the slopes and all effects together.

Each step is a weighted least-squares fit. By Frisch, Waugh and Lovell's theorem, its slopes are
those of the columns less their fits to the effects. A linear model needs one step.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.families import Family
from fitline.fitting.absorbed.demeaning import Demeaner
from fitline.fitting.absorbed.levels import Levels
from fitline.fitting.fitted import Fingerprint, Fitted
from fitline.fitting.plan import Route
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array
from fitline.passes.by_level import ALL_CELLS, LevelSums
from fitline.passes.moments import typical_row
from fitline.passes.totals import totals
from fitline.separation.hold import Separation
from fitline.solvers.history import History
from fitline.sources.block import Block
from fitline.sources.checks import explain_overflow
from fitline.sources.source import Source

# The squared error of the last fit to the effects, beside what they leave; and of the first.
ACCURACY, FIRST_ACCURACY = 1e-14, 1e-5
# The effects and the earlier columns explain a column if they leave less than this of its squares.
EXPLAINED = 1e-13
# The optimum is reached when a step would lower the squared residuals by less than this share,
# and move no score by more than the second number.
LAST_GAIN, LAST_MOVE = 1e-12, 1e-5
# The normal equations need a second step, as refinement, past this condition number.
WORST_CONDITION = 1e3
# A count whose mean is all but zero would swamp the other rows' working residuals. More curvature
# for that row changes the steps, and not the optimum.
LONGEST_WORKING_RESIDUAL = 1e8
MOST_STEPS, MOST_HALVINGS = 100, 30
# Separated rows keep falling by about 1 a step, when all else has settled.
STILL_FALLING = 0.1


@dataclass(frozen=True)
class Scores:
    """eta = slopes @ (x - shift) + the effects of the row's levels + offset."""

    levels: Levels
    shift: Array
    slopes: Array
    effects: Array

    def change(self, block: Block) -> Array:
        eta = block.X.affine(np.r_[0.0, self.slopes][None], self.shift)
        eta += self.levels.gathered(self.effects, block)
        return eta

    def of(self, block: Block) -> Array:
        return self.change(block) if block.offset is None else self.change(block) + block.offset

    def after(self, step: "Scores", share: float) -> "Scores":
        slopes, effects = self.slopes + share * step.slopes, self.effects + share * step.effects
        return replace(self, slopes=slopes, effects=effects)


class AbsorbedFit(NamedTuple):
    fitted: Fitted  # which has no intercept
    effects: list[Array]  # for each effect, in the order given
    within: (
        Source  # X less its fit to the effects, with an offset that keeps the scores as they are
    )
    centre: Array  # the mean of X, weighted as the information is
    information: float  # the sum of those weights


class _Step(NamedTuple):
    change: Scores
    explained: Array  # (levels, p): the fit of X - shift to the effects
    kept: Array
    gain: float  # by how large a share it lowers the squared working residuals
    condition: float
    converged: bool
    sums: Array  # of the weights, and of the weighted X - shift


def fit_absorbed(
    source: Source, family: Family, sizes: Sequence[int], max_iter: int | None
) -> AbsorbedFit:
    """The first columns of the rows' `groups` are their levels, of which there are `sizes`."""
    order = np.argsort([-size for size in sizes], kind="stable")
    levels = Levels.of([sizes[effect] for effect in order], source)
    found, rows = totals(source, family), levels.arranged(source, order)
    start = np.zeros(levels.total)
    start[levels.span(0)] = found.null.scores[0]
    scores = Scores(levels, typical_row(rows, False), np.zeros(rows.n_columns), start)
    if not family.constant_curvature:
        scores = _matching_totals(rows, family, scores)
    scores, step, losses, reason = _newton(rows, family, scores, max_iter or MOST_STEPS)

    history = History(tuple(loss / found.weight for loss in losses), reason)
    loss = history.loss[-1]
    fitted = Fitted(
        family,
        scores.slopes[None],
        np.zeros(1),
        False,
        history,
        Fingerprint(found.n_rows, found.weight, loss, 1e-9 * loss),
        aliased=tuple(np.flatnonzero(~step.kept).tolist()),
        separation=_separation(rows, family, step) if history.converged else None,
        route=Route.ABSORBED.value,
    )
    effects = scores.effects.copy()
    effects[levels.span(0)] -= scores.slopes @ scores.shift
    of_levels = replace(scores, effects=scores.effects + step.explained @ scores.slopes)
    within = rows.stored(partial(_within, of_levels, step.explained))
    in_order = [effects[levels.span(at)] for at in np.argsort(order)]
    return AbsorbedFit(
        fitted, in_order, within, scores.shift + step.sums[1:] / step.sums[0], step.sums[0]
    )


def _matching_totals(rows: Source, family: Family, scores: Scores) -> Scores:
    """Under a log link, scale each level's means to its total, one effect after another."""
    for effect in range(scores.levels.n_effects):
        task = partial(_level_totals, family, scores, effect)
        observed, expected = rows.fold(task, cells=ALL_CELLS).whole().T
        ratios = np.divide(observed, expected, out=np.ones_like(observed), where=observed > 0)
        scores = replace(scores, effects=scores.effects + np.log(ratios))
    return scores


def _level_totals(family: Family, scores: Scores, effect: int, block: Block) -> LevelSums:
    both = np.concatenate([block.y.T, family.expected(scores.of(block))])
    return scores.levels.sums(block.weighted(both), block, slice(effect, effect + 1))


def _loss(family: Family, scores: Scores, block: Block) -> float:
    return float(family.total(scores.of(block), block.y, block.weights)[0])


def _newton(
    rows: Source, family: Family, scores: Scores, most_steps: int
) -> tuple[Scores, _Step, list[float], str]:
    demeaner, is_linear = Demeaner(scores.levels), family.constant_curvature
    losses = [rows.fold(partial(_loss, family, scores))]
    explained = np.zeros((scores.levels.total, rows.n_columns))
    accuracy = ACCURACY if is_linear else FIRST_ACCURACY
    for count in range(most_steps):
        step = _newton_step(rows, family, scores, demeaner, explained, accuracy)
        for share in 0.5 ** np.arange(MOST_HALVINGS):
            trial = scores.after(step.change, share)
            if (loss := rows.fold(partial(_loss, family, trial))) <= losses[-1] + 1e-12 * losses[0]:
                break
        else:
            return scores, step, losses, "stalled"
        scores, explained = trial, step.explained
        losses.append(loss)
        if accuracy == ACCURACY and not step.converged:
            return scores, step, losses, "stalled"
        if is_linear and (count or step.condition < WORST_CONDITION):
            return scores, step, losses, "tol"
        has_settled = accuracy == ACCURACY and step.gain < LAST_GAIN
        if (
            has_settled
            and rows.fold(partial(_largest_move, family, step.change, False), max) < LAST_MOVE
        ):
            return scores, step, losses, "tol"
        # Newton's method squares the gain, and the error of a step should stay below the next one.
        accuracy = max(min(accuracy, step.gain**2 / 100), ACCURACY)
    return scores, step, losses, "max_iter"


def _working(family: Family, scores: Scores, block: Block) -> Block:
    """Return the rows of the step's least-squares fit: X - shift, and last the working residual."""
    eta, Z = scores.of(block), np.empty((block.n_rows, 1 + len(scores.shift)), order="F")
    np.subtract(block.X.dense(), scores.shift, out=Z[:, :-1])
    derivative, weights = family.total(eta, block.y, None)[1][0], block.weights
    if not family.constant_curvature:
        curvature = family.curvature(eta, block.y)[0]
        np.maximum(curvature, abs(derivative) / LONGEST_WORKING_RESIDUAL + 1e-200, out=curvature)
        derivative, weights = derivative / curvature, block.weighted(curvature)
    np.negative(derivative, out=Z[:, -1])
    return Block(scores.levels.matrix(Z), block.y, weights, groups=block.groups)


def _gram(levels: Levels, effects: Array | None, block: Block) -> Array:
    if effects is None:
        return block.X.gram(block.weights)
    Z = levels.gathered(effects, block)
    return levels.matrix(np.subtract(block.X.dense(), Z, out=Z)).gram(block.weights)


def _newton_step(
    rows: Source,
    family: Family,
    scores: Scores,
    demeaner: Demeaner,
    explained: Array,
    accuracy: float,
) -> _Step:
    levels, p = scores.levels, rows.n_columns
    working = rows.stored(partial(_working, family, scores), 1 + p)
    raw = working.fold(partial(_gram, levels, None))
    if not np.isfinite(raw).all():
        raise explain_overflow(rows)
    squares = raw.diagonal()[1:]
    start = np.pad(explained, ((0, 0), (0, 1)))
    effects, converged = demeaner.solve(working, start, squares, accuracy)
    gram = working.fold(partial(_gram, levels, effects))[1:, 1:]
    # An inexact fit to the effects leaves a little of a column that they explain.
    floor = EXPLAINED * squares[:p] + 1e3 * accuracy * gram.diagonal()[:p] * (accuracy < 1e-9)
    R, kept = cholesky.skipping_cholesky(gram[:p, :p], floor)
    slopes = np.where(
        kept, 0.0, -scores.slopes
    )  # a column that turns out aliased goes back to zero
    pull = gram[:p, p] - gram[:p, :p] @ slopes
    slopes[kept] = cholesky.solve(R, pull[kept])
    change = replace(scores, slopes=slopes, effects=effects[:, p] - effects[:, :p] @ slopes)
    left = gram[p, p] - slopes @ (2 * gram[p, :p] - gram[:p, :p] @ slopes)
    gain = max(squares[p] - left, 0.0) / (squares[p] + 1e-18 * raw[0, 0])
    condition = cholesky.condition(R / np.sqrt(gram.diagonal()[:p][kept]))
    return _Step(change, effects[:, :p].copy(), kept, gain, condition, converged, raw[0, : 1 + p])


def _largest_move(family: Family, change: Scores, on_bound: bool, block: Block) -> float:
    """Return that of the rows that lie on a bound, such as a count of zero; or that of the others."""
    chosen = family.on_bound(block.y) == on_bound if family.can_separate else True
    return float(np.abs(change.change(block)[0] * chosen).max(initial=0.0))


def _separation(rows: Source, family: Family, last: _Step) -> Separation | None:
    """Name the columns whose slopes the last step still moved, if it moved rows towards a bound."""
    moving = partial(_largest_move, family, last.change, True)
    if not family.can_separate or rows.fold(moving, max) < STILL_FALLING:
        return None
    ranges = np.max(rows.fold(partial(_ranges, last.change.shift)), axis=0)
    infinite = np.abs(last.change.slopes) * ranges > STILL_FALLING / 100
    return Separation(False, np.r_[False, infinite][None]) if infinite.any() else None


def _ranges(shift: Array, block: Block) -> list[Array]:
    return [np.abs(block.X.dense() - shift).max(axis=0, initial=0.0)]


def _within(scores: Scores, explained: Array, block: Block) -> Block:
    levels = scores.levels
    X = block.X.dense() - scores.shift
    X -= levels.gathered(explained, block)
    offset = levels.gathered(scores.effects, block)
    assert block.groups is not None
    groups = block.groups[:, levels.n_effects :]
    return block._replace(
        X=levels.matrix(X),
        offset=offset if block.offset is None else offset + block.offset,
        groups=groups if groups.shape[1] else None,
    )
