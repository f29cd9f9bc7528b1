"""Step 3: find the maximum. A large fit takes its start and its curvature from the pilot."""

import numpy as np

from fitline.accuracy import (
    LARGE_EXCESS,
    LARGE_PRODUCT,
    LARGE_ROWS,
    SINGLE_PRECISION_EXCESS,
    SMALL_ROWS,
    STANDARD_ERRORS,
    WIDEST,
)
from fitline.fitting.likelihood.prepare import Prepared
from fitline.fitting.plan import Route, single_precision_pays
from fitline.fitting.settings import Settings
from fitline.fitting.solving import first_point, run_solver, starting_theta, stop_rules
from fitline.linalg.arrays import Array, largest
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.curvature import Curvature
from fitline.objectives.objective import Objective, Point
from fitline.solvers.driver import Solution, StopRules, minimize
from fitline.solvers.history import History
from fitline.solvers.l1.proximal import proximal_newton
from fitline.solvers.newton import newton
from fitline.solvers.quasi_newton import CurvatureMemory, WarmStart, quasi_newton

# Speed only. A gradient of this many standard errors shows that the pilot has missed a far row.
SURPRISE = 20.0
# Speed only. Steps in float32 go no nearer to the minimum of the loss than this.
SINGLE_PRECISION_FLOOR = 1e-11


def approach(rows: Prepared, objective: Objective) -> Array:
    """Return the optimum of the pilot's objective to a tenth of a standard error."""
    point, n, errors = first_point(objective, rows.null_theta()), rows.moments.n_rows, 0.1
    if objective.penalty.smooth:
        memory = CurvatureMemory(rows.null_curvature(objective, point))
        steps = quasi_newton(objective, point, memory, trust_estimate=True)
    else:  # these steps are dearer, and only give a start, so each coefficient may err by as much
        steps = proximal_newton(objective, point, True, rows.null_hessian(objective))
        errors *= point.theta.size**0.5
    # Only separable classes have a summed loss below log 2, and they have no optimum to approach.
    separable = 0.3 / n if rows.family.response.n_classes else -np.inf
    excess = errors**2 / 2 / n * _dispersion(objective, point)
    return minimize(steps, objective, StopRules(1e-4, 200, separable, excess)).theta


def settle(rows: Prepared, objective: Objective) -> WarmStart:
    """Return the pilot's optimum even along directions so flat that `approach` leaves them."""
    steps = newton(objective, objective.evaluate(approach(rows, objective), hessian=True))
    theta = minimize(steps, objective, StopRules(1e-3, 50)).theta
    return WarmStart(theta, CurvatureMemory(objective.curvature(objective.evaluate(theta, True))))


def maximize(
    rows: Prepared,
    objective: RowObjective,
    settings: Settings,
    route: Route,
    start: Array | None,
    warm: WarmStart | None = None,
) -> Solution:
    """Minimise the objective from the user's `start`, or else from what the check left."""
    if warm is not None and warm.held_back:
        objective.has_far_rows = True
    if settings.solver == "auto" and route is not Route.NEWTON and not objective.has_far_rows:
        return _by_quasi_newton(rows, objective, settings, start, warm)
    # A named solver starts from zeros, as in the textbook, unless it would get nowhere from there.
    carries_on = settings.leaves_method_open or (
        objective.has_far_rows and settings.solver == "auto"
    )
    if start is None and warm is not None and carries_on:
        start = objective.scaling.to_raw(warm.theta)
    elif start is None and not rows.family.bounded_curvature:
        start = rows.null_theta()
    return run_solver(objective, settings, start)


def _by_quasi_newton(
    rows: Prepared,
    objective: RowObjective,
    settings: Settings,
    start: Array | None,
    warm: WarmStart | None,
) -> Solution:
    if start is not None:
        warm = WarmStart(starting_theta(objective, start))
    elif warm is None and rows.pilot is not None:
        warm = WarmStart(approach(rows, objective.surrogate))
    rounded = objective.in_single_precision() if _rounding_pays(rows, objective, warm) else None
    first = rounded or objective
    point = first_point(first, rows.null_theta()) if warm is None else first.evaluate(warm.theta)
    if start is None and rows.pilot is not None and _contradicts_pilot(rows, objective, point):
        return Solution(point.theta, History((point.loss,), "stalled"))
    if not np.isfinite(point.loss + point.gradient.sum()):  # the given start overflows
        warm, point = None, first_point(first, rows.null_theta())
    rules = accuracy_rules(rows, objective, point, settings)
    if not objective.penalty.smooth:
        return minimize(proximal_newton(objective, point, reuse_hessian=True), objective, rules)
    carried = None if warm is None else warm.memory
    memory = carried or CurvatureMemory(_first_guess(rows, objective, point, warm))
    trusted = carried is not None and rows.pilot is None
    if rounded is None:
        return minimize(quasi_newton(objective, point, memory, trusted), objective, rules)
    # Most steps are taken in float32. Exact ones then confirm the optimum, or add the digits.
    floor = SINGLE_PRECISION_FLOOR * objective.loss_scale
    rough_rules = rules._replace(excess=max(rules.excess, floor))
    theta, rough = minimize(quasi_newton(rounded, point, memory, trusted), rounded, rough_rules)
    trusted = rough.converged and rough_rules == rules
    rules = rules._replace(max_iter=max(rules.max_iter - rough.n_iter, 0))
    steps = quasi_newton(objective, objective.evaluate(objective.balanced(theta)), memory, trusted)
    theta, exact = minimize(steps, objective, rules)
    return Solution(theta, History(rough.loss[:-1] + exact.loss, exact.stop_reason))


def _rounding_pays(rows: Prepared, objective: Objective, warm: WarmStart | None) -> bool:
    many_steps = (
        rows.pilot is None and (warm is None or warm.memory is None)
    ) or objective.family.coupled
    return many_steps and objective.penalty.smooth and single_precision_pays(rows.source)


def _first_guess(
    rows: Prepared, objective: Objective, point: Point, warm: WarmStart | None
) -> Curvature:
    surrogate = objective.surrogate
    if warm is None:
        return rows.null_curvature(objective, point)
    if surrogate.hessian_cost * rows.moments.n_rows < 20 * rows.totals.n_rows:
        return surrogate.curvature(point)
    return surrogate.preconditioner(point)


def _contradicts_pilot(rows: Prepared, objective: Objective, point: Point) -> bool:
    """Whether the gradient of all rows, at the pilot's optimum, is more than sampling explains."""
    slope = objective.penalty.violation(point.theta, point.gradient)
    variance = objective.curvature_scale * max(1.0, 2 * point.loss) / rows.moments.n_rows
    return not largest(abs(slope)) < SURPRISE * variance**0.5 < np.inf


def _dispersion(objective: Objective, point: Point) -> float:
    """Return about the dispersion, by which a loss turns into squared standard errors."""
    return 2 * abs(point.loss) if objective.family.estimates_dispersion else 1.0


def accuracy_rules(
    rows: Prepared, objective: Objective, point: Point, settings: Settings
) -> StopRules:
    """Return the rules that keep the promise of docs/accuracy.md for this many rows."""
    n, n_coefficients = rows.totals.n_rows, point.theta.size
    if n < SMALL_ROWS and n_coefficients <= WIDEST:
        return stop_rules(settings, tol=1e-10)
    if n < LARGE_ROWS and (rows.source.sparse or n * n_coefficients < LARGE_PRODUCT):
        return stop_rules(settings, tol=3e-7)
    # A loss that exceeds its minimum by e is sqrt(2 n e) standard errors from it. With many
    # coefficients that distance is shared among them.
    distance = STANDARD_ERRORS * float(np.clip(n_coefficients**0.5 / 10, 1, 10))
    excess = distance**2 / 2 / max(n, rows.totals.weight) * _dispersion(objective, point)
    rules = stop_rules(settings, 1e-7, excess)
    if (
        settings.tol is None
        and objective.penalised
        and rows.source.glimpse(1).X.data.dtype == np.float32
    ):
        return rules._replace(share=SINGLE_PRECISION_EXCESS)
    return rules._replace(ceiling=LARGE_EXCESS)
