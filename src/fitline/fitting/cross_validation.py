"""Choose the penalty's strength by cross-validation, along warm-started paths."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.accuracy import FOLD_EXCESS, FOLD_TOL
from fitline.errors import InputError
from fitline.families.family import Family
from fitline.fitting.fitted import Fitted, Tuning
from fitline.fitting.least_squares.problem import LeastSquaresProblem
from fitline.fitting.likelihood.class_weights import NEGLIGIBLE, class_multipliers
from fitline.fitting.paths import PenaltyPath, grid_of, solve_path
from fitline.fitting.plan import Route, plan
from fitline.fitting.posing import pose, working_on
from fitline.fitting.problem import Problem
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import row_chunks
from fitline.objectives.predictor import bordered_times
from fitline.passes.moments import Moments, moments, pooled
from fitline.passes.sample import fold_numbers
from fitline.passes.totals import strata_weights
from fitline.penalties import Penalty
from fitline.sources.block import Block
from fitline.sources.checks import rows_named_as_in
from fitline.sources.source import LIGHT_CELLS, Source, Transform
from fitline.sources.threads import ordered_map, thread_count

# Speed only: with fewer rows, threads would mostly wait for the interpreter.
FEWEST_ROWS_SIDE_BY_SIDE = 20_000

# Returns the weighted sum of a measure over a block that has these scores.
Summed = Callable[[Family, Array, Block], float]


class Judge(NamedTuple):
    """What cross-validation chooses by. Lower is better."""

    measure: str
    losses: Callable[[PenaltyPath, int], Array]  # held out, of a path on the fold with that number


class Folds(NamedTuple):
    train: Sequence[Transform]
    test: Sequence[Transform]
    partition: bool  # whether each fold trains on just the other folds' test rows


def _spread_fold(count: int, fold: int, held_out: bool, block: Block) -> Block:
    rows = block.start + np.arange(block.n_rows)
    return block.take((fold_numbers(rows, count) == fold) == held_out)


def spread_folds(source: Source, count: int) -> Folds:
    """Return folds that each draw evenly from the whole table."""
    if count > source.n_rows:
        raise InputError(f"cv={count} needs at least {count} rows, and there are {source.n_rows}.")
    train, test = (
        [partial(_spread_fold, count, k, held) for k in range(count)] for held in (False, True)
    )
    return Folds(train, test, True)


def _listed_rows(rows: Array, block: Block) -> Block:
    low, high = np.searchsorted(rows, [block.start, block.start + block.n_rows])
    chosen = rows[low:high] - block.start
    if len(chosen) and chosen[-1] - chosen[0] == len(chosen) - 1 and (np.diff(chosen) == 1).all():
        return block.take(slice(int(chosen[0]), int(chosen[-1]) + 1))
    return block.take(chosen)


def listed_folds(splits: Sequence[tuple[Array, Array]], n_rows: int) -> Folds:
    """Return the folds of a scikit-learn splitter's (train, test) row numbers."""
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise InputError("cv must give at least one split, each with rows to train and to test on.")
    once = np.ones(n_rows, np.intp)
    partition = all(
        np.array_equal(np.bincount(np.concatenate(rows), minlength=n_rows), once)
        for rows in ([test for _, test in splits], *splits)
    )
    train, test = (
        [partial(_listed_rows, np.sort(rows, kind="stable")) for rows in side]
        for side in zip(*splits, strict=True)
    )
    return Folds(train, test, partition)


class Validation:
    """The folds' problems, posed once and solved for as many grids as are asked for."""

    def __init__(self, source: Source, family: Family, settings: Settings, folds: Folds) -> None:
        if isinstance(settings.class_weight, str):  # balance all rows, not each fold by itself
            multipliers = class_multipliers(source, family, settings.class_weight)
            settings = replace(settings, class_weight=multipliers)
        self.source, self.family, self.settings, self.folds = source, family, settings, folds
        self.held_out: list[Moments] | None = None
        self.whole: Problem
        self.plan = plan(source, family, settings, allow_small=False)
        with working_on(source, family.n_scores), rows_named_as_in(source):
            if self.plan.route is Route.GRAM and folds.partition:
                # Moments merge, so one pass over the rows serves every fold and the final fit.
                self.held_out = [moments(source.map(test), True) for test in folds.test]
                self.whole = self._from_moments(source, self.held_out)
            else:
                self.whole = pose(source, family, settings)

    def _from_moments(self, source: Source, parts: Sequence[Moments]) -> Problem:
        return LeastSquaresProblem(source, self.family, self.settings, self.plan, pooled(parts))

    def best_fit(self) -> Fitted:
        ratio = self.settings.l1_ratio
        return self.refit(self.run(grid_of(self.whole, ratio), ratio), ratio)

    def refit(self, tuning: Tuning, l1_ratio: float | None) -> Fitted:
        whole, strength = self.whole, self.settings.scale.strength(float(tuning.grid[tuning.best]))
        with working_on(self.source, self.family.n_scores):
            penalty = whole.penalty(strength, whole.unit_penalty(l1_ratio))
            return replace(whole.solve(penalty, None), tuning=tuning)

    def run(self, grid: Array, l1_ratio: float | None, judge: Judge | None = None) -> Tuning:
        """Fit each fold's path and score it, by `judge` or else by the loss that is fitted."""
        judge = judge or self.by_loss()
        unit, count = self.whole.unit_penalty(l1_ratio), len(self.folds.test)
        strengths = [self.settings.scale.strength(value) for value in grid.tolist()]
        threads = thread_count(self.source.n_jobs) if self._folds_share_threads(unit) else 1
        losses, total = np.empty((len(grid), count)), np.zeros(1)
        with working_on(self.source, self.family.n_scores), rows_named_as_in(self.source):
            paths = ordered_map(partial(self._path, strengths, unit), range(count), threads)
            for fold, path in enumerate(paths):
                losses[:, fold] = judge.losses(path, fold)
                total = total + path.w[:, :, 1:] / count
        if np.isnan(losses).all():
            raise InputError("Cross-validation has no score on any fold. Use fewer folds.")
        best = _chosen(losses, strengths, self.settings.cv_rule)
        return Tuning(self.settings.scale.name, grid, losses, judge.measure, best, total)

    def _folds_share_threads(self, unit: Penalty) -> bool:
        """Folds run side by side if each has much to compute, and no passes that use the threads."""
        source = self.source
        if self.held_out is not None:
            return not unit.smooth and source.n_columns > 100
        is_light = source.cheap_passes and source.gather().X.cells <= LIGHT_CELLS
        return is_light and source.n_rows >= FEWEST_ROWS_SIDE_BY_SIDE

    @np.errstate(all="ignore")  # each thread has its own setting
    def _path(self, strengths: list[float], unit: Penalty, fold: int) -> PenaltyPath:
        settings, train = self.settings, self.folds.train[fold]
        if self.held_out is None:
            if settings.tol is None and settings.solver == "auto":
                settings = replace(settings, tol=FOLD_TOL, excess_share=FOLD_EXCESS)
            rows = self.source.select(train)
            if (constant := self._path_of_one_class(rows, len(strengths))) is not None:
                return constant
            problem = pose(rows, self.family, settings)
        else:
            others = self.held_out[:fold] + self.held_out[fold + 1 :]
            problem = self._from_moments(self.source.map(train), others)
        return solve_path(problem, unit, strengths)

    def _path_of_one_class(self, rows: Source, length: int) -> PenaltyPath | None:
        """If the rows have only one of two classes, return the fits that always predict it."""
        if self.family.response.n_classes != 2 or not self.settings.fit_intercept:
            return None
        if np.count_nonzero(weights := strata_weights(rows, self.family)) != 1:
            return None
        w = np.zeros((length, 1, 1 + rows.n_columns))
        w[:, 0, 0] = np.log(NEGLIGIBLE) * (1 if weights[0] else -1)
        return PenaltyPath(w, np.ones(length, int))

    def by_loss(self) -> Judge:
        return Judge(self.family.loss_name, self._losses)

    def by_accuracy(self) -> Judge:
        measure = partial(_minus_right, self.settings.threshold)
        return Judge("minus accuracy", partial(self._held_out_means, measure))

    def _losses(self, path: PenaltyPath, fold: int) -> Array:
        if self.held_out is not None:
            return _mean_squared_errors(path.w, self.held_out[fold])
        means = self._held_out_means(_summed_loss, path, fold)
        # The log loss of classes is the loss itself. Otherwise the measure is the mean deviance.
        return means * (1 if self.family.response.n_classes else 2 / self.family.n_scores)

    def _held_out_means(self, measure: Summed, path: PenaltyPath, fold: int) -> Array:
        test = self.source.map(self.folds.test[fold])
        weight, sums = test.fold(partial(_path_sums, measure, self.family, path.w))
        return sums / weight


def _chosen(losses: Array, strengths: Sequence[float], rule: str) -> int:
    """Return the best strength, or the strongest within a standard error of it (Breiman, 1984)."""
    means = np.nanmean(losses, axis=1)
    best = int(np.nanargmin(means))
    if rule == "best":
        return best
    scored = losses[best][~np.isnan(losses[best])]
    near = means <= means[best] + (
        scored.std(ddof=1) / len(scored) ** 0.5 if len(scored) > 1 else 0
    )
    return int(np.argmax(np.where(near, strengths, -1.0)))


def _mean_squared_errors(path: Array, held_out: Moments) -> Array:
    """Return the error's variance plus its squared mean: it is a combination of [X, y]."""
    K = path.shape[1]
    combination = np.concatenate(
        [path[:, :, 1:], np.broadcast_to(-np.eye(K), (len(path), K, K))], 2
    )
    flat = combination.reshape(-1, combination.shape[2])
    variance = ((flat @ held_out.spread) * flat).sum(axis=1).reshape(-1, K)
    return (variance + (combination @ held_out.mean + path[:, :, 0]) ** 2).mean(axis=1)


def _summed_loss(family: Family, eta: Array, block: Block) -> float:
    return float(family.total(eta, block.y, block.weights)[0])


def _minus_right(threshold: float, family: Family, eta: Array, block: Block) -> float:
    return -float(block.weighted(family.predicted(eta, None, threshold) == block.y).sum())


def _path_sums(measure: Summed, family: Family, path: Array, block: Block) -> tuple[float, Array]:
    count, K, side = path.shape
    sums = np.zeros(count)
    for rows in row_chunks(block.n_rows, count * K):
        part = block.take(rows)
        eta = bordered_times(path.reshape(-1, side), part.X, np.zeros(side - 1)).reshape(
            count, K, -1
        )
        if part.offset is not None:
            eta = eta + part.offset
        sums += [measure(family, scores, part) for scores in eta]
    return float(block.row_weights().sum()), sums
