"""The ridge that a classifier takes where it has no maximum, or is too wide to check for one.

Each coefficient is penalised in units of its column's robust spread, so no unit matters, and a rare
indicator is held as firmly as a common one. The strength is the one that predicts held-out rows best.
"""

from collections.abc import Iterator

import numpy as np

from fitline.errors import InputError
from fitline.fitting.likelihood.prepare import Prepared, prepare
from fitline.fitting.plan import Plan, Route
from fitline.linalg.arrays import Array
from fitline.passes.sample import evenly_drawn, fold_numbers
from fitline.passes.spread import RobustScale
from fitline.penalties import Penalty
from fitline.solvers.driver import StopRules, minimize
from fitline.solvers.quasi_newton import CurvatureMemory, quasi_newton
from fitline.sources.block import Block
from fitline.sources.memory import MemorySource

# The search starts at a strength of 1 on the summed loss, and goes in steps of this factor.
FACTOR, MOST_STEPS = 10**0.5, 4
# A step must lower the held-out loss by this share.
LEAST_GAIN = 0.003
# Fewer rows than this cannot tell the strengths apart. The second number, held out, is enough.
FEWEST_ROWS, ENOUGH_HELD_OUT, FOLDS = 100, 500, 4
# The best strength on a summed loss hardly depends on the number of rows, so a sample finds it.
MOST_CELLS = 1 << 22


def default_ridge(rows: Prepared, robust: RobustScale) -> Penalty:
    l2 = np.r_[0.0, robust.spread**2]
    unit = Penalty(np.zeros_like(l2), l2)
    # Weights below 1 on average are proportions, not counts, and must not strengthen the ridge.
    weight = max(rows.totals.weight, rows.totals.n_rows)
    if rows.totals.n_rows < FEWEST_ROWS:
        return unit.times(1 / weight)
    folds = list(_folds(rows, unit, weight / rows.totals.n_rows))
    strength, loss = 1.0, sum(fold.held_out_loss(1.0) for fold in folds)
    for factor in (FACTOR, 1 / FACTOR):
        for _ in range(MOST_STEPS):
            trial = sum(fold.held_out_loss(strength * factor) for fold in folds)
            if not trial < (1 - LEAST_GAIN) * loss:
                break
            strength, loss = strength * factor, trial
        if strength != 1:
            break
    return unit.times(strength / weight)


class _Fold:
    """Rows to train on and rows to test on. Each fit starts from the one before."""

    def __init__(self, train: Prepared, test: Block, unit: Penalty) -> None:
        self.train, self.test, self.unit = train, test, unit
        self.w: Array = train.null_theta()

    def held_out_loss(self, strength: float) -> float:
        objective = self.train.objective(self.unit.times(strength))
        point = objective.evaluate(objective.scaling.from_raw(self.w))
        memory = CurvatureMemory(objective.preconditioner(point))
        steps = quasi_newton(objective, point, memory, trust_estimate=True)
        theta = minimize(steps, objective, StopRules(0.0, 200, share=1e-5)).theta
        self.w = objective.scaling.to_raw(theta)
        source = MemorySource(self.test, self.train.source.n_jobs)
        return objective.on(source, 1.0).evaluate(theta).loss


def _folds(rows: Prepared, unit: Penalty, mean_weight: float) -> Iterator[_Fold]:
    source = rows.source
    row_cells = max(1.0, (few := source.glimpse(100)).X.cells / few.n_rows)
    block = evenly_drawn(source, max(1, int(source.n_rows * row_cells / MOST_CELLS)))
    fold_of = fold_numbers(np.arange(block.n_rows), FOLDS)
    for fold in range(min(FOLDS, -(-ENOUGH_HELD_OUT * FOLDS // max(block.n_rows, 1)))):
        rest = MemorySource(block.take(fold_of != fold), source.n_jobs)
        try:
            train = prepare(rest, rows.family, rows.intercept, Plan(Route.QUASI_NEWTON))
        except InputError:  # the rest has one class, or no weight
            continue
        per_row = unit.times(1 / (mean_weight * train.totals.n_rows))
        yield _Fold(train, block.take(fold_of == fold), per_row)
