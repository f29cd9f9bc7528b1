"""Run a solver by name, under the stopping rules of the settings."""

import numpy as np

from fitline.accuracy import SGD_TOL, TOL
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import Array
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.objective import Objective, Point
from fitline.solvers import gradient
from fitline.solvers.convergence import with_convergence_check
from fitline.solvers.driver import Solution, Steps, StopRules, minimize
from fitline.solvers.l1.proximal import coordinate_descent, proximal_newton
from fitline.solvers.newton import newton
from fitline.solvers.quasi_newton import lbfgs
from fitline.sources.checks import explain_overflow

MAX_ITER = {"auto": 1000, "newton": 100, "lbfgs": 5000, "gd": 20_000, "cd": 1000, "sgd": 200}


def stop_rules(settings: Settings, tol: float = TOL, excess: float = 0.0) -> StopRules:
    """Return the user's rules. `tol` and `excess` apply unless the user gave a tolerance."""
    if settings.tol is not None:
        tol, excess = settings.tol, 0.0
    threshold = -np.inf if settings.loss_threshold is None else settings.loss_threshold
    max_iter = settings.max_iter or MAX_ITER.get(settings.solver, 1000)
    return StopRules(tol, max_iter, threshold, excess, settings.excess_share)


def first_point(objective: Objective, theta: Array, hessian: bool = False) -> Point:
    """Evaluate a starting point, or raise the error that names the value that spoils it."""
    point = objective.evaluate(theta, hessian)
    if not np.isfinite(point.loss + point.gradient.sum()) and isinstance(objective, RowObjective):
        raise explain_overflow(objective.source)
    return point


def starting_theta(objective: Objective, start: Array | None, as_given: bool = False) -> Array:
    if start is None:
        return np.zeros(objective.shape)
    theta = objective.scaling.from_raw(start)
    return np.maximum(theta if as_given else objective.balanced(theta), objective.penalty.lowest())


def new_descent(settings: Settings) -> gradient.StochasticState:
    seed = settings.random_state
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31 - 1)
    order = np.random.default_rng(0 if seed is None else seed)
    return gradient.StochasticState(order, settings.batch_size, settings.learning_rate)


def run_solver(objective: Objective, settings: Settings, start: Array | None) -> Solution:
    """Run the settings' solver. For "auto" that is Newton's method, proximal if need be."""
    solver, rate, rules = settings.solver, settings.learning_rate, stop_rules(settings)
    theta = starting_theta(objective, start, as_given=rate is not None)
    if solver in ("auto", "newton") and objective.penalty.smooth:
        point = first_point(objective, theta, hessian=objective.hessian_cost < np.inf)
        return minimize(newton(objective, point), objective, rules)
    point = first_point(objective, theta)
    steps: Steps
    if solver == "auto":
        return minimize(
            proximal_newton(objective, point, reuse_hessian=objective.family.constant_curvature),
            objective,
            rules,
        )
    if solver == "sgd":
        assert isinstance(objective, RowObjective)
        share = SGD_TOL if settings.tol is None else settings.tol
        rules = rules._replace(tol=0.0, share=share)
        steps = gradient.stochastic_descent(objective, point, new_descent(settings))
    elif rate is not None:
        steps = gradient.fixed_rate_descent(objective, point, rate)
    else:
        named = {
            "gd": gradient.gradient_descent,
            "lbfgs": lbfgs,
            "cd": coordinate_descent,
        }
        steps = named[solver](objective, point)
    may_stall = solver != "sgd" and rate is None
    return minimize(with_convergence_check(steps, objective, rules, may_stall), objective, rules)
