"""Choose the penalty's strength by cross-validation, along warm-started paths."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fitline.accuracy import FOLD_TOL
from fitline.errors import InputError
from fitline.families.family import Family
from fitline.fitting.fitted import Fitted, Tuning
from fitline.fitting.least_squares.problem import LeastSquaresProblem
from fitline.fitting.plan import Route, plan
from fitline.fitting.posing import pose, working_on
from fitline.fitting.problem import Problem
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import row_chunks
from fitline.objectives.predictor import bordered_times
from fitline.passes.moments import Moments, moments, pooled
from fitline.passes.sample import fold_numbers
from fitline.penalties import Penalty
from fitline.sources.block import Block
from fitline.sources.checks import rows_named_as_in
from fitline.sources.source import Source, Transform
from fitline.sources.threads import ordered_map, thread_count

# Returns the held-out loss of the coefficients w of [1, x] on the fold with that number.
Judge = Callable[[Array, int], float]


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
        return self.refit(self.run(self.grid(ratio), ratio), ratio)

    def refit(self, tuning: Tuning, l1_ratio: float | None) -> Fitted:
        whole, strength = self.whole, self.settings.scale.strength(float(tuning.grid[tuning.best]))
        with working_on(self.source, self.family.n_scores):
            penalty = whole.penalty(strength, whole.unit_penalty(l1_ratio))
            return replace(whole.solve(penalty, None), tuning=tuning)

    def grid(self, l1_ratio: float | None, span: float = 1e-3) -> Array:
        """Return the values of alpha or C to try, strongest penalty first."""
        given, inverse = self.settings.grid, self.settings.scale.name == "C"
        if given is not None and not isinstance(given, Integral):
            values = np.sort(check_grid(given, f"{self.settings.scale.name}s", zero=not inverse))
            return values if inverse else values[::-1]
        usual = 10 if inverse else 100 if self.family.constant_curvature else 30
        if (count := int(usual if given is None else given)) < 1:
            raise InputError(f"The number of penalties to try must be 1 or more, not {count}.")
        if inverse:
            return np.logspace(-4, 4, count)
        unit = self.whole.unit_penalty(l1_ratio)
        with working_on(self.source, self.family.n_scores):
            if l1_ratio:
                largest = max(self.whole.strength_that_zeroes(unit), 1e-15)
                return np.geomspace(largest, largest * span, count)
            # A ridge has no largest useful strength, so its range is wide.
            about = self.whole.column_moments().about(self.settings.fit_intercept)
            typical = (
                float(about.variance[: self.source.n_columns].sum() / (unit.l2.sum() or 1)) or 1.0
            )
            typical *= self.whole.curvature_scale / self.whole.on_mean_loss(1.0)
        return np.geomspace(1e3, 1e-6, count) * typical

    def run(
        self,
        grid: Array,
        l1_ratio: float | None,
        judge: Judge | None = None,
        measure: str | None = None,
    ) -> Tuning:
        """Fit each fold's path and score it, by `judge` or else by the loss that is fitted."""
        unit, count = self.whole.unit_penalty(l1_ratio), len(self.folds.test)
        strengths = [self.settings.scale.strength(value) for value in grid.tolist()]
        # Folds run side by side when they no longer read the rows, which have the threads.
        on_grams = self.held_out is not None and not unit.smooth and self.source.n_columns > 100
        threads = thread_count(self.source.n_jobs) if on_grams else 1
        losses, total = np.empty((len(grid), count)), np.zeros(1)
        with working_on(self.source, self.family.n_scores), rows_named_as_in(self.source):
            paths = ordered_map(partial(self._path, strengths, unit), range(count), threads)
            for fold, path in enumerate(paths):
                losses[:, fold] = (
                    [judge(w, fold) for w in path] if judge else self._losses(path, fold)
                )
                total = total + path[:, :, 1:] / count
        if np.isnan(losses).all():
            raise InputError("Cross-validation has no score on any fold. Use fewer folds.")
        best = _chosen(losses, strengths, self.settings.cv_rule)
        measure = measure or self.family.loss_name
        return Tuning(self.settings.scale.name, grid, losses, measure, best, total)

    def _path(self, strengths: list[float], unit: Penalty, fold: int) -> Array:
        """Return the coefficients of [1, x] for each strength, of shape (values, K, 1 + p)."""
        settings, train = self.settings, self.folds.train[fold]
        if self.held_out is None:
            if settings.tol is None and settings.solver == "auto":
                settings = replace(settings, tol=FOLD_TOL)
            problem = pose(self.source.select(train), self.family, settings)
        else:
            others = self.held_out[:fold] + self.held_out[fold + 1 :]
            problem = self._from_moments(self.source.map(train), others)
        with np.errstate(all="ignore"):
            path = problem.quick_path(unit, strengths)
        for strength in strengths[len(path) :]:
            path.append(
                problem.solve(problem.penalty(strength, unit), path[-1] if path else None).w
            )
        return np.array(path)

    def _losses(self, path: Array, fold: int) -> Array:
        if self.held_out is not None:
            return _mean_squared_errors(path, self.held_out[fold])
        test = self.source.map(self.folds.test[fold])
        weight, sums = test.fold(partial(_path_losses, self.family, path))
        # The log loss of classes is the loss itself. Otherwise the measure is the mean deviance.
        return sums / weight * (1 if self.family.response.n_classes else 2 / path.shape[1])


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


def _path_losses(family: Family, path: Array, block: Block) -> tuple[float, Array]:
    count, K, side = path.shape
    sums = np.zeros(count)
    for rows in row_chunks(block.n_rows, count * K):
        part = block.take(rows)
        eta = bordered_times(path.reshape(-1, side), part.X, np.zeros(side - 1)).reshape(
            count, K, -1
        )
        if part.offset is not None:
            eta = eta + part.offset
        sums += [float(family.total(scores, part.y, part.weights)[0]) for scores in eta]
    return float(block.row_weights().sum()), sums
