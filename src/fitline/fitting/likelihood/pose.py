"""Turn what the check finds into an objective that has an optimum.

Overlapping rows need nothing. Partly separated rows get a weak hold on the columns without an
estimate, and completely separated rows get the default ridge.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitline.families.family import Family
from fitline.fitting.fitted import Fitted
from fitline.fitting.likelihood.check import check_maximum
from fitline.fitting.likelihood.default_ridge import default_ridge
from fitline.fitting.likelihood.prepare import Prepared, prepare, well_conditioned, with_rank
from fitline.fitting.likelihood.solve import approach
from fitline.fitting.plan import Route, is_checkable, plan
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import Array
from fitline.passes.moments import Moments, moments
from fitline.passes.spread import RobustScale, robust_scale
from fitline.penalties import Penalty
from fitline.separation.hold import Separation, holding_penalty, without_estimate
from fitline.separation.search import Separated, separates_every_row, separating_levels
from fitline.solvers.quasi_newton import WarmStart
from fitline.sources.source import Source

# Under complete separation, this many of the strongest columns are tried by themselves.
SUSPECTS = 3


@dataclass(frozen=True)
class Posed:
    """An objective that has an optimum, and what was found on the way to it."""

    rows: Prepared
    penalty: Penalty | None
    method: str
    aliased: tuple[int, ...] | None = ()  # None where the fit is too wide to check
    separation: Separation | None = None
    hold: Penalty | None = None  # added to the penalty, to keep separated columns finite
    warm: WarmStart | None = None

    @property
    def whole_penalty(self) -> Penalty | None:
        if self.hold is None or self.penalty is None:
            return self.hold or self.penalty
        return self.penalty._replace(l2=self.penalty.l2 + self.hold.l2)


def separation_of(source: Source, family: Family, settings: Settings) -> Separation | None:
    """Return what the check finds, without a fit."""
    if not is_checkable(family, source.n_columns):
        return None
    chosen = plan(source, family, settings, allow_small=False)
    ranked = with_rank(prepare(source, family, settings.fit_intercept, chosen))
    rows, found = check_maximum(well_conditioned(ranked), chosen.route)
    if isinstance(found, WarmStart):
        return None
    free = None if found.free is None else rows.to_columns(found.free)
    return without_estimate(free, ranked.scaling(), family.n_contrasts)


class Examination:
    """The questions about a maximum's existence that a fit asks of its rows."""

    def __init__(self, rows: Prepared, settings: Settings, route: Route) -> None:
        self.rows, self.settings, self.route = rows, settings, route
        self.source, self.family = rows.source, rows.family
        self._separations: dict[bytes, Separation | None] = {}  # by the mask of the columns tried

    @cached_property
    def column_moments(self) -> Moments:
        return moments(self.source, False, full=False)

    @cached_property
    def _robust_scale(self) -> RobustScale:
        return robust_scale(self.source)

    def pose(self) -> Posed:
        """Return the problem to solve when the user has asked for no penalty."""
        if not is_checkable(self.family, self.source.n_columns):
            return self._pose_unchecked()
        if self._has_room_to_separate():
            return self._pose_separated(self.rows, None)
        ranked = with_rank(self.rows)
        rows = well_conditioned(ranked)
        found: WarmStart | Separated | None = None
        if self.family.can_separate and not self.settings.firth:
            rows, found = check_maximum(rows, self.route)
        if isinstance(found, Separated):
            free = None if found.free is None else rows.to_columns(found.free)
            return self._pose_separated(ranked if rows.basis is not None else rows, free)
        if rows.basis is not None and self.settings.solver not in ("auto", "newton"):
            # Other columns change no step of Newton's method, but would make another method of these.
            rows, found = ranked, None
        method = "firth" if self.settings.firth else "plain"
        return Posed(rows, None, method, ranked.aliased, warm=found)

    def _has_room_to_separate(self) -> bool:
        """Whether there are so many columns that a few cheap steps classify every row right."""
        wide = self.source.n_columns >= self.rows.totals.n_rows and self.family.response.n_classes
        if not wide or self.settings.firth:
            return False
        objective = self.rows.objective(None)
        return separates_every_row(objective, approach(self.rows, objective))

    def _pose_separated(self, rows: Prepared, free: Array | None) -> Posed:
        """`free` holds the directions along which the likelihood rises for ever; None is all."""
        separation = without_estimate(free, rows.scaling(), self.family.n_contrasts)
        if self.settings.learning_rate is not None:  # a fixed rate's plain rule stays plain
            return Posed(rows, None, "plain", rows.aliased, separation)
        if separation.complete:
            ridge = default_ridge(self.rows, self._robust_scale)
            everything = without_estimate(None, self.rows.scaling(), self.family.n_contrasts)
            return Posed(self.rows, ridge, "default_ridge", separation=everything)
        return Posed(rows, None, "plain", rows.aliased, separation, self.hold(separation))

    def _pose_unchecked(self) -> Posed:
        """Without a Hessian, only a level that separates by itself can be found."""
        settings, rows = self.settings, self.rows
        if settings.learning_rate is not None or not self.family.can_separate:
            return Posed(rows, None, "plain", None)
        if settings.ridge_if_unchecked:
            return Posed(rows, default_ridge(rows, self._robust_scale), "default_ridge", None)
        levels = separating_levels(self.source, self.family, self.column_moments.indicators())
        if not len(levels):
            return Posed(rows, None, "plain", None)
        infinite = np.isin(np.arange(1 + rows.source.n_columns), 1 + levels)
        separation = Separation(False, infinite[None])
        return Posed(rows, None, "plain", None, separation, self.hold(separation))

    def hold(self, separation: Separation) -> Penalty:
        columns, about = separation.columns, self.column_moments.about(self.rows.intercept)
        robust = robust_scale(self.source.only(columns))
        return holding_penalty(columns, about, robust, self.rows.curvature_scale)

    def separation_by(self, chosen: Array) -> Separation | None:
        """Return the separation that the columns of a mask cause by themselves."""
        if (key := chosen.tobytes()) not in self._separations:
            columns, settings = np.flatnonzero(chosen), Settings(self.rows.intercept)
            if found := separation_of(self.source.only(columns), self.family, settings):
                infinite = np.zeros((len(found.infinite), 1 + len(chosen)), bool)
                infinite[:, np.r_[True, chosen]] = found.infinite
                found = Separation(found.complete, infinite)
            self._separations[key] = found
        return self._separations[key]

    def with_leading_columns(self, fitted: Fitted) -> Fitted:
        """Rank the separated columns by their effects, and see if one gives the answer away alone."""
        assert fitted.separation is not None
        separation, columns = fitted.separation, fitted.separation.columns
        if separation.complete:
            spread = self._robust_scale.spread[columns]
        else:
            spread = 1 / self.rows.scaling().unit[1 + columns]
        effects = np.abs(fitted.coef[:, columns]).max(axis=0) * spread
        leading = columns[np.argsort(-effects, kind="stable")].tolist()
        for column in leading[:SUSPECTS] if separation.complete else ():
            alone = self.separation_by(np.arange(self.source.n_columns) == column)
            if alone is not None and alone.complete:
                named = replace(separation, leading=(column,), first_suffices=True)
                return replace(fitted, separation=named)
        return replace(fitted, separation=replace(separation, leading=tuple(leading[:100])))
