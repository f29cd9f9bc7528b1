"""Large logistic fits take their start and their curvature from a sample of the rows."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.fitting.settings import Settings
from fitline.fitting.solving import first_point, starting_theta, stop_rules
from fitline.linalg.arrays import Array
from fitline.losses import Loss
from fitline.objectives.curvature import Curvature, DenseCurvature, KroneckerCurvature
from fitline.objectives.objective import Objective, Point
from fitline.objectives.rows import RowObjective
from fitline.objectives.scaling import Scaling, standardised_gram
from fitline.objectives.small import SmallBinaryObjective
from fitline.passes.factor import WIDEST, Factor, whiten
from fitline.passes.moments import Moments, Totals
from fitline.passes.rough import quick_moments
from fitline.passes.sample import sample
from fitline.penalties import Penalty
from fitline.solvers.coordinate import proximal_newton
from fitline.solvers.driver import Solution, StopRules, minimize
from fitline.solvers.newton import newton
from fitline.solvers.quasi_newton import Memory, quasi_newton
from fitline.sources.block import Block
from fitline.sources.memory import MemorySource
from fitline.sources.source import Source

# Below this many rows a fit is taken to rounding, and from the next to a share of a standard error.
SMALL_ROWS = 10_000
LARGE_ROWS = 100_000
# Half of the hundredth of a standard error that is promised, in any direction.
STANDARD_ERRORS = 0.005
# The error shrinks by about sqrt(coefficients / sample rows) a pass.
ROWS_PER_COLUMN = 250
FEWEST_ROWS_PER_COEFFICIENT = 12
LARGEST_SAMPLE_CELLS = 1 << 22


def draw_pilot(source: Source, loss: Loss, totals: Totals) -> Block | None:
    """Return a sample of the rows, or None where one would not pay."""
    side = 1 + source.n_columns
    wanted = max(ROWS_PER_COLUMN * side, 6000, source.n_rows // 50)
    size = min(wanted, source.n_rows // 6, LARGEST_SAMPLE_CELLS // max(side, 32))
    if source.n_rows < SMALL_ROWS or size < FEWEST_ROWS_PER_COEFFICIENT * side * loss.n_scores:
        return None
    pilot = sample(source, size, totals)
    if pilot is None or not np.bincount(pilot.y, pilot.weights, len(totals.class_weights)).all():
        return None
    return pilot


def _whitened(T: Array, mean: Array, block: Block) -> Block:
    return block._replace(X=whiten(T, mean, block.X))


class Rows(NamedTuple):
    """A classification problem's rows, their pilot sample if any, and the smaller one's moments."""

    source: Source
    pilot: Source | None
    loss: Loss
    totals: Totals
    intercept: bool
    moments: Moments
    factor: Factor | None = None  # of those moments, if it has been made already

    @classmethod
    def of(
        cls,
        source: Source,
        pilot: Block | None,
        loss: Loss,
        totals: Totals,
        intercept: bool,
        full: bool,
    ) -> Rows:
        held = None if pilot is None else MemorySource(pilot, source.n_jobs)
        found, factor = quick_moments(held or source, False, full, intercept)
        return cls(source, held, loss, totals, intercept, found.about(intercept), factor)

    def with_pilot(self, pilot: Block | None) -> Rows:
        full = self.moments.spread.ndim == 2
        return Rows.of(self.source, pilot, self.loss, self.totals, self.intercept, full)

    def whitened(self, factor: Factor) -> tuple[Rows, Array]:
        """Return these rows in uncorrelated columns, and B, where their [1, z] is B [1, x]."""
        T, mean = factor.whitener(self.source.n_columns), self.moments.mean
        transform = partial(_whitened, T, mean)
        source = self.source.map(transform, len(T))
        source.sparse = False
        pilot = None if self.pilot is None else transform(self.pilot.gather())
        B = np.block([[1.0, np.zeros(len(mean))], [-(T @ mean)[:, None], T]])
        return self._replace(source=source).with_pilot(pilot), B

    def objective(
        self,
        penalty: Penalty | None,
        dropped: tuple[int, ...] = (),
        kind: type[RowObjective] | None = None,
    ) -> RowObjective:
        p = self.source.n_columns
        # A row's curvature is at most a quarter, against which the ridge counts four times.
        ridge = np.zeros(p) if penalty is None else 4 * penalty.l2[1:]
        scaling = Scaling.of(self.moments, p, self.intercept, ridge, dropped)
        if kind is None:
            source = self.source
            small = source.small and p < 32 and not (self.loss.coupled or source.sparse)
            kind = SmallBinaryObjective if small else RowObjective
        objective = kind(self.loss, scaling, penalty, 1.0, self.source, self.totals.weight)
        if self.pilot is not None:
            guide = RowObjective(self.loss, scaling, penalty, 1.0, self.pilot, self.moments.weight)
            # A penalised fit proves nothing by this Hessian, and the factor shows that it is tame.
            guide.rough = penalty is not None and not penalty.smooth and self.factor is not None
            objective.stand_in = guide
        return objective

    def null_theta(self) -> Array:
        """Return the fit that has only an intercept: the log of each class's share."""
        theta = np.zeros((self.loss.n_scores, 1 + self.source.n_columns))
        if self.intercept:
            logs = np.log(np.maximum(self.totals.class_weights / self.totals.weight, 1e-12))
            theta[:, 0] = logs - logs.mean() if self.loss.coupled else logs[1] - logs[0]
        return theta

    def null_curvature(self, objective: Objective, point: Point) -> Curvature:
        """Return the curvature where all rows have the same probabilities. It needs no pass."""
        if self.moments.spread.ndim == 1:
            return objective.rough_curvature(point)
        if (H := self.null_hessian(objective)) is not None:
            return DenseCurvature(H, faithful=False)
        shares = self.totals.class_weights / self.totals.weight
        classes = np.diag(shares) - np.outer(shares, shares)
        return KroneckerCurvature(
            classes, standardised_gram(self.moments, objective.scaling), objective.ridge
        )

    def null_hessian(self, objective: Objective) -> Array | None:
        """Return that curvature as a matrix, for two classes whose moments hold it."""
        if self.loss.coupled or self.moments.spread.ndim == 1:
            return None
        return self.gram(objective, self.null_variance())

    def null_variance(self) -> float:
        """Return p (1 - p), where p is the share of one of two classes."""
        return float((self.totals.class_weights / self.totals.weight).prod())

    def gram(self, objective: Objective, curvature: float) -> Array:
        """Return the Hessian of one score, if every row had this curvature."""
        H = standardised_gram(self.moments, objective.scaling)
        H *= curvature
        H.flat[:: len(H) + 1] += objective.ridge
        return H


class Lead(NamedTuple):
    """A point near the optimum, and what is known of the curvature there."""

    theta: Array
    memory: Memory | None = None
    needed: bool = False  # whether Newton's method from zeros would stall on the way


def approach(rows: Rows, guide: Objective) -> Array:
    """Return the guide's optimum to a tenth of a standard error, which is all that it can tell."""
    point, n, errors = first_point(guide, rows.null_theta()), rows.moments.n_rows, 0.1
    if guide.penalty.smooth:
        steps = quasi_newton(guide, point, Memory(rows.null_curvature(guide, point)), hasty=True)
    else:  # these steps are dearer and need prove nothing, so each coefficient may err by as much
        steps = proximal_newton(guide, point, frugal=True, first_hessian=rows.null_hessian(guide))
        errors *= point.theta.size**0.5
    # Only separable rows have a summed loss below log 2, and they have no optimum to approach.
    return minimize(steps, guide, StopRules(1e-4, 200, 0.3 / n, gap=errors**2 / 2 / n)).theta


def settle(rows: Rows, guide: Objective) -> Lead:
    """Return the guide's optimum even along directions so flat that `approach` leaves them."""
    steps = newton(guide, guide.evaluate(approach(rows, guide), hessian=True))
    theta = minimize(steps, guide, StopRules(1e-3, 50)).theta
    return Lead(theta, Memory(guide.curvature(guide.evaluate(theta, hessian=True))))


def tuned_fit(
    rows: Rows, objective: Objective, settings: Settings, start: Array | None, lead: Lead | None
) -> Solution:
    """Run the tuned path: from the pilot's optimum, steered by the pilot's Hessian."""
    guide, smooth = objective.guide, objective.penalty.smooth
    if start is not None:
        lead = Lead(starting_theta(objective, start))
    elif lead is None and rows.pilot is not None:
        lead = Lead(approach(rows, guide))
    point = first_point(objective, rows.null_theta() if lead is None else lead.theta)
    rules = _accuracy(rows.totals, point.theta.size, settings)
    if not smooth:
        return minimize(proximal_newton(objective, point, frugal=True), objective, rules)
    if lead is not None and lead.memory is not None:
        steps = quasi_newton(objective, point, lead.memory, hasty=rows.pilot is None)
        return minimize(steps, objective, rules)
    if lead is None:
        guess = rows.null_curvature(objective, point)
    elif guide.hessian_cost * rows.moments.n_rows < 20 * rows.totals.n_rows:
        guess = guide.curvature(point)
    else:
        guess = guide.rough_curvature(point)
    return minimize(quasi_newton(objective, point, Memory(guess)), objective, rules)


def _accuracy(totals: Totals, n_coefficients: int, settings: Settings) -> StopRules:
    if totals.n_rows < SMALL_ROWS and n_coefficients <= WIDEST:
        return stop_rules(settings, tol=1e-10)
    if totals.n_rows < LARGE_ROWS:
        return stop_rules(settings, tol=3e-7)
    # A loss `gap` above its minimum is sqrt(2 n gap) standard errors from it. With many
    # coefficients that distance is shared among them.
    distance = STANDARD_ERRORS * float(np.clip(n_coefficients**0.5 / 10, 1, 10))
    return stop_rules(settings, 1e-7, distance**2 / 2 / max(totals.n_rows, totals.weight))
