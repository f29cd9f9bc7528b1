"""Choose the penalty's strength by cross-validation, along warm-started paths."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.fitting.fit import check_classes, pose, working_on
from fitline.fitting.fitted import Fitted, Tuning
from fitline.fitting.linear import LinearProblem, wants_gram
from fitline.fitting.problem import Problem
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import Array
from fitline.losses import Loss, SquaredLoss, cross_entropy
from fitline.objectives.rows import linear
from fitline.passes.leverage import row_chunks
from fitline.passes.moments import Moments, moments, pooled
from fitline.passes.sample import uniform
from fitline.penalties import Penalty
from fitline.solvers.path import lasso_path, screened_path
from fitline.sources.block import Block
from fitline.sources.checks import rows_named_as_in
from fitline.sources.source import Source, Transform
from fitline.sources.threads import ordered_map, thread_count

# Fits on folds only rank the strengths. With their last step, this leaves them about five digits.
FOLD_TOL = 1e-4
# Returns the held-out loss of the coefficients w of [1, x] on the fold with that number.
Judge = Callable[[Array, int], float]


class Folds(NamedTuple):
    train: Sequence[Transform]
    test: Sequence[Transform]
    partition: bool  # whether each fold trains on just the other folds' test rows


def _spread_fold(count: int, fold: int, held_out: bool, block: Block) -> Block:
    rows = block.start + np.arange(block.n_rows)
    turn = (uniform(rows // count) * count).astype(np.intp)
    return block.take(((rows + turn) % count == fold) == held_out)


def spread_folds(source: Source, count: int) -> Folds:
    """Deal each run of `count` rows to the folds from a random one, so that sorted files are safe."""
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

    def __init__(self, source: Source, settings: Settings, n_classes: int, folds: Folds) -> None:
        self.source, self.settings, self.n_classes, self.folds = source, settings, n_classes, folds
        self.held_out: list[Moments] | None = None
        self.whole: Problem
        with working_on(source, n_classes), rows_named_as_in(source):
            if settings.kind == "linear" and folds.partition and wants_gram(source, settings):
                # Moments merge, so one pass over the rows serves every fold and the final fit.
                self.held_out = [moments(source.map(test), True) for test in folds.test]
                self.whole = LinearProblem(source, settings, pooled(self.held_out))
            else:
                self.whole = pose(source, settings, n_classes)
                check_classes(self.whole)

    def best_fit(self) -> Fitted:
        ratio = self.settings.l1_ratio
        return self.refit(self.run(self.grid(ratio), ratio), ratio)

    def refit(self, tuning: Tuning, l1_ratio: float | None) -> Fitted:
        whole = self.whole
        with working_on(self.source, self.n_classes):
            penalty = whole.penalty(float(tuning.grid[tuning.best]), whole.unit_penalty(l1_ratio))
            return replace(whole.solve(penalty, None), tuning=tuning)

    def grid(self, l1_ratio: float | None, span: float = 1e-3) -> Array:
        """Return the values of alpha or C to try, strongest penalty first."""
        given, logistic = self.settings.grid, self.settings.kind == "logistic"
        if given is not None and not isinstance(given, Integral):
            values = np.sort(check_grid(given, "Cs" if logistic else "alphas", zero=not logistic))
            return values if logistic else values[::-1]
        count = int((10 if logistic else 100) if given is None else given)
        if count < 1:
            raise InputError(f"The number of penalties to try must be 1 or more, not {count}.")
        if logistic:
            return np.logspace(-4, 4, count)
        assert isinstance(self.whole, LinearProblem)
        unit = self.whole.unit_penalty(l1_ratio)
        if not l1_ratio:  # a ridge has no largest useful strength, so its range is wide
            variance = self.whole.moments.variance[: self.source.n_columns]
            typical = float(variance.sum() / (unit.l2.sum() or 1)) or 1.0
            return np.geomspace(1e3, 1e-6, count) * typical / self.whole.strength(1.0)
        with working_on(self.source, self.n_classes):
            largest = max(self.whole.strength_that_zeroes(unit), 1e-15)
        return np.geomspace(largest, largest * span, count)

    def run(
        self,
        grid: Array,
        l1_ratio: float | None,
        judge: Judge | None = None,
        measure: str | None = None,
    ) -> Tuning:
        """Fit each fold's path and score it, by `judge` or else by the loss that is fitted."""
        unit, logistic = self.whole.unit_penalty(l1_ratio), self.settings.kind == "logistic"
        count = len(self.folds.test)
        # Folds run side by side when they no longer read the rows, which have the threads.
        on_grams = self.held_out is not None and not unit.smooth and self.source.n_columns > 100
        threads = thread_count(self.source.n_jobs) if on_grams else 1
        losses, total = np.empty((len(grid), count)), np.zeros(1)
        with working_on(self.source, self.n_classes), rows_named_as_in(self.source):
            paths = ordered_map(partial(self._path, grid, unit), range(count), threads)
            for fold, path in enumerate(paths):
                losses[:, fold] = (
                    [judge(w, fold) for w in path] if judge else self._losses(path, fold)
                )
                total = total + path[:, :, 1:] / count
        if np.isnan(losses).all():
            raise InputError("Cross-validation has no score on any fold. Use fewer folds.")
        best = int(np.argmin(np.nanmean(losses, axis=1)))
        measure = measure or ("log loss" if logistic else "mean squared error")
        return Tuning("C" if logistic else "alpha", grid, losses, measure, best, total)

    def _path(self, grid: Array, unit: Penalty, fold: int) -> Array:
        """Return the coefficients of [1, x] for each strength, of shape (values, K, 1 + p)."""
        settings, train = self.settings, self.folds.train[fold]
        problem: Problem
        if self.held_out is None:
            if settings.tol is None and settings.solver == "auto":
                settings = replace(settings, tol=FOLD_TOL)
            problem = pose(self.source.select(train), settings, self.n_classes)
        else:
            others = pooled(self.held_out[:fold] + self.held_out[fold + 1 :])
            problem = LinearProblem(self.source.map(train), settings, others)
        path: list[Array] = []
        if isinstance(problem, LinearProblem) and not unit.smooth and settings.solver == "auto":
            objective = problem.objective(unit._replace(l2=0 * unit.l2))
            strengths = [problem.strength(value) for value in grid]
            with np.errstate(all="ignore"):
                if problem.has_gram:
                    return lasso_path(objective, unit, strengths)
                if problem.n_scores == 1 and unit.l1.any():
                    path = screened_path(objective, unit, strengths, problem.means_only())
        for value in grid[len(path) :]:
            path.append(problem.solve(problem.penalty(value, unit), path[-1] if path else None).w)
        return np.array(path)

    def _losses(self, path: Array, fold: int) -> Array:
        if self.held_out is not None:
            return _mean_squared_errors(path, self.held_out[fold])
        K, logistic = path.shape[1], self.settings.kind == "logistic"
        loss = cross_entropy(self.n_classes) if logistic else SquaredLoss(K)
        weight, sums = self.source.map(self.folds.test[fold]).fold(
            partial(_path_losses, loss, path)
        )
        return sums / weight * (1 if logistic else 2 / K)


def check_grid(values: Any, name: str, zero: bool) -> Array:
    try:
        grid = np.ravel(np.asarray(values, dtype=float))
    except (TypeError, ValueError):
        grid = np.empty(0)
    if not (grid.size and np.isfinite(grid).all() and (grid >= 0 if zero else grid > 0).all()):
        least = "zero or more" if zero else "above zero"
        raise InputError(f"{name} must be a list of finite numbers, {least}, not {values!r:.60}.")
    return grid


def _mean_squared_errors(path: Array, held_out: Moments) -> Array:
    """Return the error's variance plus its squared mean: it is a combination of [X, y]."""
    K = path.shape[1]
    combination = np.concatenate(
        [path[:, :, 1:], np.broadcast_to(-np.eye(K), (len(path), K, K))], 2
    )
    flat = combination.reshape(-1, combination.shape[2])
    variance = ((flat @ held_out.spread) * flat).sum(axis=1).reshape(-1, K)
    return (variance + (combination @ held_out.mean + path[:, :, 0]) ** 2).mean(axis=1)


def _path_losses(loss: Loss, path: Array, block: Block) -> tuple[float, Array]:
    count, K, side = path.shape
    sums = np.zeros(count)
    for rows in row_chunks(block.n_rows, count * K):
        part = block.take(rows)
        eta = linear(path.reshape(-1, side), part.X, np.zeros(side - 1)).reshape(count, K, -1)
        if part.offset is not None:
            eta = eta + part.offset
        sums += [float(loss.evaluate(scores, part.y)[0] @ part.row_weights()) for scores in eta]
    return float(block.row_weights().sum()), sums
