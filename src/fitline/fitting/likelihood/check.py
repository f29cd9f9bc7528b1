"""Step 2: find out whether the likelihood has a maximum.

If the rows overlap in a pilot of full rank, they overlap in the whole. So the pilot is searched
first, and where it seems separated, the rows that say otherwise join it.
"""

from functools import partial
from itertools import islice

from fitline.fitting.likelihood.prepare import Prepared
from fitline.fitting.likelihood.solve import approach
from fitline.fitting.plan import Route
from fitline.fitting.solving import first_point
from fitline.linalg import cholesky
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.curvature import DenseCurvature
from fitline.passes.sample import reweighted
from fitline.separation.proof import gradient_proves_overlap, gradient_size
from fitline.separation.search import Separated, contradicting_rows, search
from fitline.solvers.quasi_newton import CurvatureMemory, WarmStart, quasi_newton
from fitline.sources.block import stack

# Speed only. A Hessian that costs more evaluations than this is worth avoiding. A pilot's may cost
# more, since it also steers the fit.
COSTLY_HESSIAN, COSTLY_PILOT_HESSIAN = 10, 80
MOST_ROUNDS = 4


def check_maximum(rows: Prepared, route: Route) -> tuple[Prepared, WarmStart | Separated]:
    """Return the rows, with the pilot that settled the question, and the answer."""
    for round_number in range(MOST_ROUNDS + 1):
        objective = rows.objective(None)
        assert isinstance(objective.surrogate, RowObjective)
        found = _search(rows, objective.surrogate, route)
        if rows.pilot is None or (isinstance(found, WarmStart) and not found.held_back):
            break
        if isinstance(found, WarmStart) or round_number == MOST_ROUNDS - 1:
            rows = rows.with_pilot(None)
            continue
        pilot = objective.surrogate.source.gather()
        against = contradicting_rows(
            objective, found, max(5, pilot.n_rows * 2000 // rows.source.n_rows)
        )
        if not against.n_rows:
            break
        share = rows.moments.weight / rows.totals.weight
        rows = rows.with_pilot(stack([reweighted(pilot, 1.0), reweighted(against, share)]))
    return rows, found


def _search(rows: Prepared, objective: RowObjective, route: Route) -> WarmStart | Separated:
    if route is Route.NEWTON or objective.has_far_rows:
        return search(objective, first_point(objective, rows.null_theta()).theta)
    if objective.hessian_cost < (COSTLY_HESSIAN if rows.pilot is None else COSTLY_PILOT_HESSIAN):
        return search(objective, approach(rows, objective))
    reached = _without_hessian(rows, objective)
    return reached if reached.memory is not None else search(objective, reached.theta)


def _without_hessian(rows: Prepared, objective: RowObjective) -> WarmStart:
    """Try the proof by the gradient, for at most a Hessian's price. Only success leaves a memory."""
    start = first_point(objective, rows.null_theta())
    guess = rows.null_curvature(objective, start)
    if isinstance(guess, DenseCurvature):  # which is a multiple of the Gram
        R = guess.R / rows.totals.null.curvature.item() ** 0.5
    else:
        R = cholesky.damped_cholesky(rows.gram(objective, 1.0))
    worth_trying, memory = 1e-4 * objective.curvature_scale, CurvatureMemory(guess)
    for point, _ in islice(quasi_newton(objective, start, memory), int(objective.hessian_cost)):
        if (size := gradient_size(objective, point, R)) < worth_trying:
            if gradient_proves_overlap(objective, point, R, partial(rows.gram, objective)):
                return WarmStart(point.theta, memory)
            worth_trying = size / 30
        if point.loss * objective.weight < 0.3:  # every row is classified right
            break
    return WarmStart(point.theta)
