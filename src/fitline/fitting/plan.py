"""The one place that chooses how a fit is computed. All routes give the same answer.

Every constant here changes only the speed, and comes from timings on two cores.
"""

from enum import StrEnum
from typing import NamedTuple

from fitline.accuracy import WIDEST
from fitline.families import Family, Method
from fitline.fitting.settings import Settings
from fitline.objectives.curvature import WIDEST_PRECONDITIONER
from fitline.sources.source import LARGEST_COPY, Source


class Route(StrEnum):
    SMALL = "small"  # the textbook's formulas on one array, in few calls
    GRAM = "gram"  # least squares from X'X
    ROW_SPACE = "row space"  # least squares with one unknown for each row
    MATRIX_FREE = "matrix-free"  # least squares by products with X: conjugate gradients or sweeps
    NEWTON = "newton"  # the exact Hessian at every step
    PILOT = "pilot"  # start and Hessian from a sample, then L-BFGS on all rows
    QUASI_NEWTON = "quasi-newton"  # L-BFGS from a preconditioner
    ABSORBED = "absorbed"  # Newton's method, with the effects removed by conjugate gradients
    BY_GROUP = "by group"  # the normal equations, or Newton's method, for many groups at once
    INTERIOR_POINT = "interior point"  # quantiles: the linear programme of all rows
    PREPROCESSED = "preprocessed"  # quantiles: that of the rows near a sample's fit


class Plan(NamedTuple):
    route: Route
    gram: bool = False  # whether to compute the covariances of the columns
    single_precision: bool = False  # whether to try those in float32
    sample_rows: int = 0
    only_steers: bool = False  # whether the Gram is only a preconditioner, and proves nothing


# Past this many columns or values, a fit is bound by arithmetic, of which other routes do less.
WIDEST_SMALL, LARGEST_SMALL = 48, 100_000
# Past this many columns, a few passes beat the Gram when only a working set or products are needed.
WIDEST_OPTIONAL_GRAM = 1000
# Single precision saves more than a pass costs from this width and this many products.
NARROWEST_SINGLE, FEWEST_SINGLE_PRODUCTS = 90, 2e8
# Newton's method is the fastest while a Hessian takes no more multiplications than this.
CHEAP_HESSIAN = 2e8
# A pilot needs this many rows to choose from. It shrinks the error by sqrt(coefficients / its rows)
# in each pass, which the next two numbers keep small.
FEWEST_ROWS_FOR_PILOT = 10_000
PILOT_ROWS_PER_COLUMN, FEWEST_PILOT_ROWS_PER_COEFFICIENT = 250, 12
LARGEST_PILOT_CELLS = 1 << 22
FEWEST_ROWS_TO_PREPROCESS = 5000


def plan(source: Source, family: Family, settings: Settings, allow_small: bool = True) -> Plan:
    """Choose a route by the shape of the data. `settings.route` overrules the choice."""
    forced = None if settings.route is None else Route(settings.route)
    if allow_small and forced in (None, Route.SMALL) and _is_small(source, family, settings):
        return Plan(Route.SMALL)
    forced = None if forced is Route.SMALL else forced
    if family.method is Method.LEAST_SQUARES:
        return _least_squares(source, settings, forced)
    if family.method is Method.QUANTILE:
        many = source.n_rows >= max(FEWEST_ROWS_TO_PREPROCESS, 100 * source.n_columns)
        return Plan(forced or (Route.PREPROCESSED if many else Route.INTERIOR_POINT), gram=True)
    return _likelihood(source, family, settings, forced)


def _is_small(source: Source, family: Family, settings: Settings) -> bool:
    n, p = source.n_rows, source.n_columns
    if not (0 < p < min(n, WIDEST_SMALL) and n * p < LARGEST_SMALL and source.cheap_passes):
        return False
    usual = settings.leaves_method_open and settings.fit_intercept and settings.smooth
    has_more_steps = settings.class_weight is not None or settings.firth or family.has_shape
    smooth_loss = family.method in (Method.LEAST_SQUARES, Method.LIKELIHOOD)
    return usual and smooth_loss and family.n_scores == 1 and not (has_more_steps or source.sparse)


def single_precision_pays(source: Source) -> bool:
    n, p = source.n_rows, source.n_columns
    large = p >= NARROWEST_SINGLE and n >= 4 * p and n * p * p >= FEWEST_SINGLE_PRODUCTS
    if not (large and source.cheap_passes):
        return False
    rows = source.glimpse(1)
    return rows.weights is None and rows.X.cells == p


def _least_squares(source: Source, settings: Settings, forced: Route | None) -> Plan:
    n, p = source.n_rows, source.n_columns
    if not settings.smooth or (settings.penalised and source.sparse):
        has_gram = p <= min(WIDEST_OPTIONAL_GRAM, max(n, 100))
    else:
        has_gram = p <= min(WIDEST, n)
    route = forced or (Route.GRAM if has_gram else route_without_gram(source, settings))
    # Only the tuned solver mends an inexact Gram, and standardising needs exact deviations.
    needs_exact = settings.cv is not None or (settings.standardize and settings.penalised)
    mendable = route is Route.GRAM and settings.solver == "auto" and not needs_exact
    return Plan(route, route is Route.GRAM, mendable and single_precision_pays(source))


def route_without_gram(source: Source, settings: Settings) -> Route:
    n, p = source.n_rows, source.n_columns
    few_rows = not source.sparse and min(n, p) <= WIDEST and (n <= p or n * p <= LARGEST_COPY)
    direct = settings.smooth and settings.solver in ("auto", "analytic")
    return Route.ROW_SPACE if few_rows and direct else Route.MATRIX_FREE


def is_checkable(family: Family, n_columns: int) -> bool:
    """Whether the coefficients are few enough for a Hessian, and so for the checks that need one."""
    return family.n_contrasts * (1 + n_columns) <= WIDEST


def _likelihood(source: Source, family: Family, settings: Settings, forced: Route | None) -> Plan:
    n, p = source.n_rows, source.n_columns
    n_coefficients, checkable = family.n_scores * (1 + p), is_checkable(family, p)
    wanted = max(PILOT_ROWS_PER_COLUMN * (1 + p), 6000, n // 50)
    size = min(wanted, n // 6, LARGEST_PILOT_CELLS // max(1 + p, 32))
    if settings.firth or (
        checkable and n < FEWEST_ROWS_FOR_PILOT and n * n_coefficients**2 < CHEAP_HESSIAN
    ):
        route = Route.NEWTON
    elif n >= FEWEST_ROWS_FOR_PILOT and size >= FEWEST_PILOT_ROWS_PER_COEFFICIENT * n_coefficients:
        route = Route.PILOT
    else:
        route = Route.QUASI_NEWTON
    route = forced or route
    # The check for dependence needs the Gram. Otherwise it serves as a preconditioner.
    steers = route is Route.PILOT or (route is Route.QUASI_NEWTON and settings.smooth)
    gram = (checkable and p < n and not settings.penalised) or (
        steers and not source.sparse and p < WIDEST_PRECONDITIONER
    )
    only_steers = settings.penalised and settings.smooth
    return Plan(
        route, gram, sample_rows=size if route is Route.PILOT else 0, only_steers=only_steers
    )
