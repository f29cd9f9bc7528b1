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
# A new preconditioner is worth trying if the loss's fall shrinks by less than this factor a step.
SLOW_RATE = 0.45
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
        if self.pairs and not guess.is_accurate:  # only its shape is trusted, not its size
            _, y, bend = self.pairs[-1]
            q, of_y = guess.solve_each([q.reshape(gradient.shape), y.reshape(gradient.shape)])
            q = q.ravel() * (bend / np.vdot(y, of_y))
        else:
            q = guess.solve(q.reshape(gradient.shape)).ravel()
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
    renewal = max(3 * age, objective.preconditioner_cost)
    while True:
        step = memory.step(point.gradient)
        excess = -float(np.vdot(point.gradient, step)) / 2
        slow = excess > GOOD_RATE**2 * previous
        if slow and age >= max(3, objective.hessian_cost):
            memory.guess, age, previous = objective.curvature(point), 0, np.inf
            memory.pairs.clear()
            continue
        if age >= renewal and memory.guess.is_renewable and _rate(recent, 2) > SLOW_RATE:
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
    moved = recent[-1].theta - recent[0].theta
    # The falls of the loss shrink about as a geometric series does. Its rest is taken three times.
    rate = _rate(recent, DELAY // 2) ** (DELAY // 2)
    rest = 3 * _fall(recent[DELAY // 2], recent[-1]) * rate / (1 - rate) if rate < 1 else np.inf
    by_progress = ErrorEstimate(
        np.abs(moved) + np.abs(step), min(rest, 3 * _fall(recent[0], recent[-1])) + excess
    )
    return min(by_step, by_progress, key=lambda estimate: estimate.excess)


def _fall(first: Point, last: Point) -> float:
    """On a quadratic this is the fall of the loss, without the rounding of two losses."""
    return abs(float(np.vdot(first.gradient + last.gradient, last.theta - first.theta))) / 2


def _rate(recent: deque[Point], steps: int) -> float:
    """Return the factor by which the fall shrinks a step, from the last so many and those before."""
    if len(recent) <= 2 * steps:
        return 0.0
    earlier, middle = recent[-1 - 2 * steps], recent[-1 - steps]
    return (_fall(middle, recent[-1]) / (_fall(earlier, middle) or np.inf)) ** (1 / steps)
