"""The one way in: a source and settings give a fitted model."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.fitting.linear import LinearProblem
from fitline.fitting.logistic import LogisticProblem
from fitline.fitting.problem import Problem
from fitline.fitting.settings import Settings
from fitline.fitting.textbook import LARGEST_TEXTBOOK, WIDEST_TEXTBOOK, textbook_fit
from fitline.passes.factor import Columns
from fitline.sources.block import Block
from fitline.sources.source import Source
from fitline.sources.threads import one_blas_thread


def working_on(source: Source, n_classes: int = 0) -> AbstractContextManager[None]:
    """Let overflow show in totals, not in warnings, and keep BLAS's threads off our cores."""
    # BLAS keeps a small Hessian to one thread by itself.
    small = source.small and (1 + source.n_columns) * max(1, n_classes) < 48
    return np.errstate(all="ignore") if small else _threaded()


@contextmanager
def _threaded() -> Iterator[None]:
    with np.errstate(all="ignore"), one_blas_thread():
        yield


def pose(source: Source, settings: Settings, n_classes: int) -> Problem:
    if settings.kind == "linear":
        return LinearProblem(source, settings)
    return LogisticProblem(source, settings, n_classes)


def check_classes(problem: Problem) -> None:
    if isinstance(problem, LogisticProblem) and not problem.rows.totals.class_weights.all():
        empty = int(np.argmin(problem.rows.totals.class_weights))
        raise InputError(
            f"Class {empty + 1} in sorted order has no row of non-zero weight, so it cannot be "
            "fitted. Drop its rows, or give them weight."
        )


def _textbook_rows(source: Source, settings: Settings, n_classes: int) -> Block | None:
    """Return the rows, if they and the settings are the kind that `textbook_fit` takes."""
    n, p = source.n_rows, source.n_columns
    if source.sparse or not (source.small and source.cheap_passes and settings.usual):
        return None
    block = source.gather()
    plain = block.weights is None and block.offset is None and block.y.size == n and n_classes <= 2
    return block if plain and 0 < p < min(n, WIDEST_TEXTBOOK, LARGEST_TEXTBOOK / n) else None


def fit_source(source: Source, settings: Settings, n_classes: int = 0) -> Fitted:
    """Fit a model. Nothing is printed or warned: `findings.warn_about` reads the result."""
    if settings.cv is not None:
        from fitline.fitting.tuning import Validation, spread_folds

        return Validation(source, settings, n_classes, spread_folds(source, settings.cv)).best_fit()
    with working_on(source, n_classes):
        block = _textbook_rows(source, settings, n_classes)
        if block is not None and (fitted := textbook_fit(block, settings)):
            return fitted
        problem = pose(source, settings, n_classes)
        check_classes(problem)
        penalty = problem.penalty(settings.alpha if settings.kind == "linear" else settings.C)
        return problem.solve(penalty, problem.given_start())


def fit_for_summary(
    source: Source, settings: Settings, n_classes: int
) -> tuple[Fitted, Columns | None]:
    """Fit a model. Least squares also gives its factor, so that a summary need not make another."""
    if not (settings.kind == "linear" and settings.usual):
        return fit_source(source, settings, n_classes), None
    with working_on(source):
        problem = LinearProblem(source, settings, exact=True)
        fitted, factor = problem.solve(None, None), problem.plain_factor
    return fitted, factor and Columns(problem.moments, factor)
