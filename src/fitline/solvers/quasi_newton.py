"""L-BFGS (Nocedal, 1980): correct a guess at the Hessian by how the gradient changed lately."""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy

from fitline.linalg.arrays import Array
from fitline.objectives.curvature import Curvature, DiagonalCurvature
from fitline.objectives.objective import Objective, Point
from fitline.solvers.convergence import newton_estimate
from fitline.solvers.driver import NO_ESTIMATE, ROUNDING_EXCESS, ErrorEstimate, Steps, share_left
from fitline.solvers.line_search import backtrack

# Without an accurate Hessian, the distance covered by this many steps estimates the distance left.
DELAY = 8
# The next step times this factor estimates it too, which serves when the steps shrink fast.
CAUTION = 1e4
# The error shrinks by at least this factor a step when the curvature is good.
GOOD_RATE = 0.3


class CurvatureMemory:
    """A guess at the Hessian, the last steps s, and the changes y of the gradient along them."""

    def __init__(self, guess: Curvature) -> None:
        self.guess = guess
        self.pairs: deque[tuple[Array, Array, float]] = deque()

    def learn(self, before: Point, after: Point) -> None:
        s, y = (after.theta - before.theta).ravel(), (after.gradient - before.gradient).ravel()
        if (bend := float(s.dot(y))) > 0:
            self.pairs.append((s, y, bend))
        # Wide problems keep fewer pairs: each costs four sweeps over theta a step.
        if len(self.pairs) > (30 if s.size < 20_000 else 8):
            self.pairs.popleft()

    def step(self, gradient: Array) -> Array:
        """Return -B⁻¹ gradient by the two-loop recursion, where B is the corrected guess."""
        guess, q, shares = self.guess, -gradient.ravel(), []
        for s, y, bend in reversed(self.pairs):
            shares.append(s.dot(q) / bend)
            q = daxpy(y, q, a=-shares[-1])
        q = guess.solve(q.reshape(gradient.shape)).ravel()
        if self.pairs and not guess.is_accurate:  # only its shape is trusted, not its size
            _, y, bend = self.pairs[-1]
            q *= bend / np.vdot(y, guess.solve(y.reshape(gradient.shape)))
        for (s, y, bend), share in zip(self.pairs, reversed(shares), strict=True):
            q = daxpy(s, q, a=share - y.dot(q) / bend)
        return q.reshape(gradient.shape)


class WarmStart(NamedTuple):
    """A point near the optimum, and what is known of the curvature there."""

    theta: Array
    memory: CurvatureMemory | None = None
    held_back: bool = False  # whether far rows slowed Newton's method on the way here


def lbfgs(objective: Objective, point: Point) -> Steps:
    """Yield the textbook iterates, whose first guess is the identity."""
    memory = CurvatureMemory(DiagonalCurvature(objective.curvature_scale))
    while True:
        yield point, NO_ESTIMATE
        following = backtrack(objective, point, memory.step(point.gradient))
        if following is None:
            return
        memory.learn(point, following)
        point = following


def quasi_newton(
    objective: Objective, point: Point, memory: CurvatureMemory, trust_estimate: bool = False
) -> Steps:
    """Yield L-BFGS iterates from a good guess, such as the Hessian of a sample of the rows.

    Once slow steps have cost as much as the exact Hessian would, it replaces the guess. So a
    poor guess costs time, about double at worst, and never accuracy. With `trust_estimate`, the next
    step counts as the error even under a poor guess. That suits a search for a starting point, and
    a run that carries on another's `memory` near the optimum.
    """
    age, previous, recent = len(memory.pairs), np.inf, deque([point], maxlen=DELAY + 1)
    renewal = max(3 * age, memory.guess.renewal_cost)
    while True:
        step = memory.step(point.gradient)
        excess = -float(np.vdot(point.gradient, step)) / 2
        slow = excess > GOOD_RATE**2 * previous
        if slow and age >= max(3, objective.hessian_cost):
            memory.guess, age, previous = objective.curvature(point), 0, np.inf
            memory.pairs.clear()
            continue
        if slow and age >= renewal and memory.guess.renewal_cost < np.inf:
            memory.guess, renewal = objective.surrogate.preconditioner(point), 3 * age
            continue
        if memory.guess.is_accurate or trust_estimate:
            yield point, ErrorEstimate(step, excess, step).times(share_left(excess, previous))
        else:
            yield point, _progress(recent, step, excess)
        following = backtrack(objective, point, step)
        if following is None or excess < 1e-10 * ROUNDING_EXCESS * objective.loss_scale:
            # The loss is flat to rounding. Only Newton's step can say whether this is the optimum.
            yield point, newton_estimate(objective, point)
            return
        memory.learn(point, following)
        point, previous, age = following, excess, age + 1
        recent.append(point)


def _progress(recent: deque[Point], step: Array, excess: float) -> ErrorEstimate:
    by_step = ErrorEstimate(CAUTION * step, CAUTION**2 * excess)
    if len(recent) <= DELAY:
        return by_step
    first, last = recent[0], recent[-1]
    moved = last.theta - first.theta
    # On a quadratic this is the drop of the loss, without the rounding of two losses.
    drop = -float(np.vdot(first.gradient + last.gradient, moved)) / 2
    by_progress = ErrorEstimate(np.abs(moved) + np.abs(step), abs(drop) + excess)
    return min(by_step, by_progress, key=lambda estimate: estimate.excess)
