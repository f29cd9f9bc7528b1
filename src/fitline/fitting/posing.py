"""Make the problem that suits a family and a plan, and the conditions under which it is solved."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from fitline.families import Family, Method
from fitline.fitting.plan import Plan, plan
from fitline.fitting.problem import Problem
from fitline.fitting.settings import Settings
from fitline.sources.source import Source
from fitline.sources.threads import one_blas_thread


def pose(source: Source, family: Family, settings: Settings, chosen: Plan | None = None) -> Problem:
    """Return the problem for a general route. Each kind is imported when it is first needed."""
    chosen = chosen or plan(source, family, settings, allow_small=False)
    if family.method is Method.LEAST_SQUARES:
        from fitline.fitting.least_squares.problem import LeastSquaresProblem

        return LeastSquaresProblem(source, family, settings, chosen)
    if family.method is Method.ORDINAL:
        from fitline.fitting.ordinal import OrdinalProblem

        return OrdinalProblem(source, family, settings, chosen)
    if family.method is Method.QUANTILE:
        from fitline.fitting.quantile.problem import QuantileProblem

        return QuantileProblem(source, family, settings, chosen)
    from fitline.fitting.likelihood.problem import LikelihoodProblem

    return LikelihoodProblem(source, family, settings, chosen)


def working_on(source: Source, n_scores: int = 1) -> AbstractContextManager[object]:
    """Let overflow show in totals, not in warnings, and keep BLAS's threads off our cores."""
    # BLAS keeps a small Hessian to one thread by itself.
    small = source.small and (1 + source.n_columns) * n_scores < 48
    return np.errstate(all="ignore") if small else _threaded()


@contextmanager
def _threaded() -> Iterator[None]:
    with np.errstate(all="ignore"), one_blas_thread():
        yield
