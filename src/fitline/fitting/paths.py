"""Fits along a grid of penalties, each starting from the one before."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.fitting.posing import working_on
from fitline.fitting.problem import Problem
from fitline.linalg.arrays import Array
from fitline.penalties import Penalty


class PenaltyPath(NamedTuple):
    w: Array  # (values, K, 1 + p): the coefficients of [1, x]
    n_iter: Array  # (values,); 1 where the fits were found together


def solve_path(problem: Problem, unit: Penalty, strengths: Sequence[float]) -> PenaltyPath:
    """Return the fit for each multiple of the `unit` penalty."""
    with np.errstate(all="ignore"):
        path = problem.quick_path(unit, strengths)
    n_iter = [1] * len(path)
    for strength in strengths[len(path) :]:
        fitted = problem.solve(problem.penalty(strength, unit), path[-1] if path else None)
        path.append(fitted.w)
        n_iter.append(fitted.history.n_iter)
    return PenaltyPath(np.array(path), np.array(n_iter))


def grid_of(problem: Problem, l1_ratio: float | None, span: float = 1e-3) -> Array:
    """Return the values of alpha or C to try, strongest penalty first.

    An L1 grid falls from the strength that zeroes every coefficient to the share `span` of it.
    """
    settings, source, family = problem.settings, problem.source, problem.family
    given, inverse = settings.grid, settings.scale.name == "C"
    if given is not None and not isinstance(given, Integral):
        values = np.sort(check_grid(given, f"{settings.scale.name}s", zero=not inverse))
        return values if inverse else values[::-1]
    usual = 10 if inverse else 100 if family.constant_curvature else 30
    if (count := int(usual if given is None else given)) < 1:
        raise InputError(f"The number of penalties to try must be 1 or more, not {count}.")
    if inverse:
        return np.logspace(-4, 4, count)
    unit = problem.unit_penalty(l1_ratio)
    with working_on(source, family.n_scores):
        if l1_ratio:
            largest = problem.strength_that_zeroes(unit)
            # Where no column has any pull, every strength gives the same fit.
            return (
                np.geomspace(largest, largest * span, count) if largest else np.full(count, 1e-15)
            )
        # A ridge has no largest useful strength, so its range is wide.
        about = problem.column_moments().about(settings.fit_intercept)
        typical = float(about.variance[: source.n_columns].sum() / (unit.l2.sum() or 1)) or 1.0
        typical *= problem.curvature_scale / problem.on_mean_loss(1.0)
    return np.geomspace(1e3, 1e-6, count) * typical


def check_grid(values: Any, name: str, zero: bool) -> Array:
    try:
        grid = np.ravel(np.asarray(values, dtype=float))
    except (TypeError, ValueError):
        grid = np.empty(0)
    if not grid.size:
        raise InputError(f"{name} must be a list of numbers, not {values!r:.60}.")
    finite = np.isfinite(grid) | (name == "Cs")  # an infinite C is no penalty
    if not (valid := finite & (grid >= 0 if zero else grid > 0)).all():
        at = int(valid.argmin())
        value, least = np.ravel(values)[at], ">=" if zero else ">"
        raise InputError(f"{name}[{at}] == {value}, must be {least} 0.0 and finite.")
    return grid
