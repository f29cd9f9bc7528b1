"""Small, healthy data with default settings, in as few calls of NumPy as the formulas need.

At this size the calls are the cost. Whatever is not plainly healthy is left to a general route,
which finds the cause and names it.
"""

import numpy as np

from fitline.accuracy import WORTH_REFINING_SMALL
from fitline.families import Family
from fitline.fitting.fitted import Fitted
from fitline.fitting.plan import Route
from fitline.fitting.problem import Problem, method_of
from fitline.fitting.settings import Settings
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, largest
from fitline.linalg.dense import Dense
from fitline.linalg.spectrum import Spectrum
from fitline.passes.moments import Moments, moments, used_rows
from fitline.penalties import Penalty
from fitline.solvers.history import History
from fitline.sources.checks import LARGEST, SMALLEST
from fitline.sources.source import Source

# A column whose mean is this many deviations from zero may be a constant, but for rounding.
FARTHEST = 1e6
# From a larger score, a separated row would have no curvature left by which to show itself.
SUREST_START = 12.0
MOST_STEPS = 14
# Newton's step squares the error, so one that moves no score by more than this is the last.
LAST_MOVE = 1e-6
# Past this condition number of the last Hessian, a short step does not rule out separation.
WORST_CURVATURE = 1e8


class Unhealthy(Exception):
    """The data needs a general route."""


class SmallProblem(Problem):
    """Dense rows, an intercept, one score, and no penalty but a ridge."""

    route = Route.SMALL

    def __init__(self, source: Source, family: Family, settings: Settings) -> None:
        self.source, self.family, self.settings = source, family, settings
        self.block = block = source.gather()
        self.n_rows = used_rows(block)
        self.weight = float(block.n_rows if block.weights is None else block.weights.sum())
        if not 0 < self.weight < LARGEST:
            raise Unhealthy

    def column_moments(self) -> Moments:
        return moments(self.source, False, full=False)

    def solve(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        block, quadratic = self.block, self.family.constant_curvature
        X, y = block.X.dense(), block.targets().ravel() if quadratic else block.y.ravel()
        shares = (
            np.full(len(y), 1 / len(y)) if block.weights is None else block.weights / self.weight
        )
        mean = np.concatenate([[0.0], shares.dot(X), [shares.dot(y)]])
        Z = Dense(X).bordered(None, mean[1:-1], (y - mean[-1])[None]).T
        gram = Z.dot(Z.T) if block.weights is None else (Z * block.weights).dot(Z.T)
        ridge = None if penalty is None else self.weight * penalty.l2
        variance = gram.item(-1) / self.weight
        if ridge is not None:
            gram.flat[: -1 : len(gram) + 1] += ridge
        length = np.sqrt(gram.diagonal())
        nearest_constant = largest((abs(mean) + SMALLEST * FARTHEST) / length) * self.weight**0.5
        if not (nearest_constant < FARTHEST and largest(length) < LARGEST):
            raise Unhealthy
        # With y as the last column, the factor also holds R w = Q'y, and the residual's length.
        R = cholesky.cholesky(gram / length / length[:, None])
        if R is None or not cholesky.condition(R) <= WORTH_REFINING_SMALL:
            raise Unhealthy
        w = cholesky.solve_triangle(R[:-1, :-1], R[:-1, -1]) * length[-1] / length[:-1]
        unexplained = R.item(-1) ** 2
        if quadratic:
            w[0] += mean[-1]
            losses: tuple[float, ...] = (
                (variance + mean.item(-1) ** 2) / 2,
                variance * unexplained / 2,
            )
            history, scale = History(losses, "exact"), variance
            if ridge is None:
                self.spectrum = Spectrum(R[1:-1, 1:-1], length[1:-1])
        else:
            w, losses, scale = self._start(Z[:-1], w, mean.item(-1), unexplained)
            w, history = self._newton(Z[:-1], length[:-1], ridge, w, list(losses), scale)
        loss = history.loss[-1] - (0.0 if penalty is None else penalty.value(w[None]))
        w[0] -= w[1:].dot(mean[1:-1])
        return self.record(w[None], history, loss, scale, method=method_of(penalty))

    def _start(
        self, Z: Array, line: Array, mean: float, unexplained: float
    ) -> tuple[Array, tuple[float, ...], float]:
        """Return a start from the least-squares line of y, the losses before it, and their scale."""
        family, block = self.family, self.block
        if family.response.first_refused(block.y):
            raise Unhealthy
        w = None if block.offset is not None else family.start_from_line(line, mean, unexplained)
        if w is not None and largest(abs(w.dot(Z))) < SUREST_START:
            return w, (family.loss_at_zero,), 1.0
        null = family.null_model(family.null_sums(block))
        w = np.zeros(len(line))
        w[0] = 0.0 if family.bounded_curvature else null.scores[0]
        return w, (), family.curvature_scale(null)

    def _newton(
        self,
        Z: Array,
        length: Array,
        ridge: Array | None,
        w: Array,
        losses: list[float],
        scale: float,
    ) -> tuple[Array, History]:
        """Return the optimum if full steps soon reach it. Under separation they would stay large.

        Z holds [1, x - mean], with a row of this `length` for each coefficient.
        """
        family, block = self.family, self.block
        y, weights, eta = block.y, block.weights, w.dot(Z)[None]
        if block.offset is not None:
            eta += block.offset
        for _ in range(MOST_STEPS):
            total, derivatives, curvature = family.newton_terms(eta, y, weights)
            gradient, H = Z.dot(derivatives), (Z * curvature).dot(Z.T)
            if ridge is not None:
                total += (ridge * w).dot(w) / 2
                gradient += ridge * w
                H.flat[:: len(H) + 1] += ridge
            losses.append(float(total) / self.weight)
            R = cholesky.cholesky(H)
            if R is None or not losses[-1] <= losses[-2:][0] + 1e-14 * scale:
                raise Unhealthy
            step = cholesky.solve(R, gradient)
            w, move = w - step, step.dot(Z)
            if largest(abs(move)) < LAST_MOVE:
                # A long step can take separated rows to where their curvature is lost in rounding.
                if cholesky.condition(R / length) * scale > WORST_CURVATURE:
                    raise Unhealthy
                return w, History(tuple(losses) if len(losses) > 1 else (*losses, *losses), "tol")
            eta -= move
        raise Unhealthy
