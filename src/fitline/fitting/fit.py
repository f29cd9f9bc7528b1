"""The one way in: a source, a family and settings give a fitted model."""

from contextlib import suppress
from typing import NamedTuple

from fitline.families import Family
from fitline.fitting.fitted import Fitted
from fitline.fitting.plan import Route, plan
from fitline.fitting.posing import pose, working_on
from fitline.fitting.problem import Problem
from fitline.fitting.settings import Settings
from fitline.fitting.small import SmallProblem, Unhealthy
from fitline.passes.factor import Columns
from fitline.sources.source import Source


class Result(NamedTuple):
    fitted: Fitted
    columns: Columns | None = None  # where least squares has them, so a summary need not make them


def fit_source(source: Source, family: Family, settings: Settings) -> Fitted:
    """Fit a model. Nothing is printed or warned: `warnings.warn_about` reads the result."""
    return fit_with_problem(source, family, settings)[0]


def fit_with_columns(
    source: Source, family: Family, settings: Settings, exact_gram: bool = True
) -> Result:
    fitted, problem = fit_with_problem(source, family, settings, exact_gram)
    return Result(fitted, problem.exact_columns() if settings.cv is None else None)


def fit_with_problem(
    source: Source, family: Family, settings: Settings, exact_gram: bool = False
) -> tuple[Fitted, Problem]:
    """Return the fit and the problem as solved, which knows more than the coefficients."""
    if settings.cv is not None:
        from fitline.fitting.cross_validation import Validation, spread_folds

        validation = Validation(source, family, settings, spread_folds(source, settings.cv))
        return validation.best_fit(), validation.whole
    with working_on(source, family.n_scores):
        chosen = plan(source, family, settings)
        if chosen.route is Route.SMALL:
            with suppress(Unhealthy):
                small = SmallProblem(source, family, settings)
                return small.fit(), small
            chosen = plan(source, family, settings, allow_small=False)
        if exact_gram:
            chosen = chosen._replace(single_precision=False)
        problem = pose(source, family, settings, chosen)
        return problem.fit(), problem
