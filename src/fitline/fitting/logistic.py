"""Logistic fits: check that a maximum exists, then find it."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.fitting import separation
from fitline.fitting.fitted import Fitted, Separation
from fitline.fitting.holding import holding_penalty, name_runaways
from fitline.fitting.overlap import Runaway, classifies_all, quick_maximum
from fitline.fitting.pilot import SMALL_ROWS, Lead, Rows, draw_pilot, settle, tuned_fit
from fitline.fitting.problem import Problem, method_of
from fitline.fitting.settings import Settings
from fitline.fitting.solving import run_solver, stop_rules
from fitline.linalg.arrays import Array, namespace
from fitline.losses import cross_entropy
from fitline.objectives.curvature import WIDEST_PRECONDITIONER
from fitline.objectives.firth import FirthObjective
from fitline.objectives.rows import RowObjective
from fitline.passes.factor import WIDEST, Factor, factorize
from fitline.passes.moments import Moments, class_totals, moments
from fitline.penalties import Penalty
from fitline.solvers.driver import Solution
from fitline.sources.block import Block
from fitline.sources.checks import rows_named_as_in
from fitline.sources.source import Source

# Above this condition number of the columns, Newton's method works on uncorrelated combinations.
WORST_HESSIAN = 1e7
# Plain Newton is the fastest method while a Hessian takes no more multiplications than this.
CHEAP_HESSIAN = 2e8


def _class_weighted(multipliers: Array, block: Block) -> Block:
    return block._replace(
        weights=block.row_weights() * namespace(block.y).asarray(multipliers)[block.y]
    )


def weigh_classes(source: Source, multipliers: Array | None) -> Source:
    return source if multipliers is None else source.select(partial(_class_weighted, multipliers))


def class_multipliers(source: Source, class_weight: Any, n_classes: int) -> Array | None:
    """Return each class's multiplier; "balanced" gives every class the same total weight."""
    if class_weight is None:
        return None
    if isinstance(class_weight, str):
        if class_weight != "balanced":
            raise InputError(f"class_weight must be 'balanced' or a dict, not {class_weight!r}.")
        totals = class_totals(source, n_classes)
        return totals.weight / n_classes / np.where(totals.class_weights, totals.class_weights, 1)
    multipliers = np.asarray(class_weight, dtype=float)
    if multipliers.shape != (n_classes,) or not ((multipliers > 0) & (multipliers < np.inf)).all():
        raise InputError("class_weight needs a finite weight above zero for each class.")
    return multipliers


class LogisticProblem(Problem):
    def __init__(self, source: Source, settings: Settings, n_classes: int) -> None:
        self.multipliers = class_multipliers(source, settings.class_weight, n_classes)
        self.source, self.settings = weigh_classes(source, self.multipliers), settings
        loss, totals = cross_entropy(n_classes), class_totals(self.source, n_classes)
        self.n_rows, self.weight, self.n_scores = totals.n_rows, totals.weight, loss.n_scores
        self.separations: dict[bytes, Separation | None] = {}  # by the mask of the columns tried
        p = source.n_columns
        self.second_order = settings.solver in ("auto", "newton")
        self.checkable = (n_classes - 1) * (1 + p) <= WIDEST
        self.tiny = totals.n_rows < SMALL_ROWS and (
            totals.n_rows * (loss.n_scores * (1 + p)) ** 2 < CHEAP_HESSIAN and self.checkable
        )
        if settings.firth and not (n_classes == 2 and self.checkable):
            raise InputError(
                f"firth=True needs two classes and fewer than {WIDEST:,} columns. "
                "A finite C also keeps every coefficient finite."
            )
        pilot = None if settings.firth else draw_pilot(self.source, loss, totals)
        steers = (settings.smooth or pilot is not None) and not (self.tiny or source.sparse)
        full = (self.checkable and not settings.penalised) or (steers and p < WIDEST_PRECONDITIONER)
        with nullcontext() if pilot is None else rows_named_as_in(self.source):
            self.rows = Rows.of(self.source, pilot, loss, totals, settings.fit_intercept, full)
        if pilot is not None and self._pilot_misses_a_column():
            self.rows = self.rows.with_pilot(None)

    def _pilot_misses_a_column(self) -> bool:
        """Whether a column only seems constant, and so would be held at zero."""
        unseen = ~self.rows.moments.varying()
        return bool(
            unseen.any()
            and self.column_moments().about(self.rows.intercept).varying()[unseen].any()
        )

    def column_moments(self) -> Moments:
        return moments(self.source, False, full=False)

    def solve(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        if penalty is not None:
            return self._fit_penalised(penalty, start)
        if not self.checkable:
            return self._fit_unchecked(start)
        factor = self._factor()
        aliased = factor.dropped(self.source.n_columns)
        if factor.condition <= WORST_HESSIAN:
            outcome = self._fit_checked(self.rows, aliased, start)
        else:
            outcome = self._fit_whitened(factor, aliased, start)
        return (
            outcome if isinstance(outcome, Fitted) else self._fit_separated(outcome, aliased, start)
        )

    def record(self, *arguments: Any, **findings: Any) -> Fitted:
        return super().record(*arguments, class_weights=self.multipliers, **findings)

    def _fit_penalised(self, penalty: Penalty, start: Array | None) -> Fitted:
        """The columns that neither the penalty nor a bound holds may still separate the classes."""
        method, rows = method_of(penalty), self.rows
        fitted = self._fit(rows, penalty, start, method=method)
        free = (penalty.l1 + penalty.l2)[1:] == 0
        if penalty.positive:
            free &= fitted.coef.any(axis=0)
        if not free.any() or (found := self._separation_by(free)) is None:
            return fitted
        if (hold := self._hold(found)) is None:
            return replace(fitted, separation=found)
        held = penalty._replace(l2=penalty.l2 + hold.l2)
        return self._fit(rows, held, start, method=method, separation=found)

    def _separation_by(self, free: Array) -> Separation | None:
        """Return what a plain fit to these columns alone finds."""
        if (key := free.tobytes()) not in self.separations:
            source, intercept = self.source.only(np.flatnonzero(free)), self.settings.fit_intercept
            n_classes = len(self.rows.totals.class_weights)
            plain = LogisticProblem(source, Settings("logistic", intercept), n_classes)
            if found := plain.solve(None, None).separation:
                infinite = np.zeros((len(found.infinite), 1 + len(free)), bool)
                infinite[:, np.r_[True, free]] = found.infinite
                found = Separation(found.complete, infinite)
            self.separations[key] = found
        return self.separations[key]

    def _factor(self) -> Factor:
        """Return the factor of the columns. A pilot of full rank proves that none is dependent."""
        rows = self.rows
        if rows.moments.spread.ndim == 1:
            self.rows = rows = rows._replace(
                moments=moments(rows.pilot or rows.source, False).about(rows.intercept)
            )
        factor = rows.factor or factorize(rows.pilot or rows.source, rows.moments, rows.intercept)
        if rows.pilot is None or len(factor.kept) == self.source.n_columns:
            return factor
        whole = rows.with_pilot(None)
        exact = factorize(whole.source, whole.moments, rows.intercept)
        if np.array_equal(exact.kept, factor.kept):
            return factor
        self.rows = whole  # the pilot misses a direction, so it would mislead
        return exact

    def _fit_checked(
        self, rows: Rows, aliased: tuple[int, ...], start: Array | None
    ) -> Fitted | Runaway:
        """Return the maximum-likelihood fit, or what shows that there is none."""
        settings = self.settings
        if settings.firth:
            return self._fit_firth(rows, aliased, start)
        if self.tiny and self.second_order and start is None and settings.tol is None:
            objective = rows.objective(None, aliased)
            if solution := quick_maximum(objective, stop_rules(settings)):
                return self.record_solution(objective, solution, aliased=aliased)
        rows, found = separation.examine(rows, aliased)
        if isinstance(found, Runaway):
            return found
        if found.needed and self.second_order:
            start = rows.objective(None, aliased).scaling.to_raw(found.theta)
        return self._fit(rows, None, start, found, aliased=aliased)

    def _fit_whitened(
        self, factor: Factor, aliased: tuple[int, ...], start: Array | None
    ) -> Fitted | Runaway:
        """Do the same on uncorrelated combinations of the columns.

        That changes no step of Newton's method. It would make another method of a first-order
        one, so for those it serves only the check.
        """
        rows, B = self.rows.whitened(factor)
        outcome: Fitted | Lead | Runaway
        if self.second_order:
            outcome = self._fit_checked(
                rows, (), None if start is None else np.linalg.lstsq(B.T, start.T)[0].T
            )
        else:
            outcome = separation.examine(rows, ())[1]
        if isinstance(outcome, Lead):
            return self._fit(self.rows, None, start, aliased=aliased)
        if isinstance(outcome, Runaway):
            return (
                outcome
                if outcome.directions is None
                else outcome._replace(directions=outcome.directions @ B)
            )
        w, loss = outcome.w @ B, outcome.fingerprint.loss
        return self.record(w, outcome.history, loss, 1.0, method=outcome.method, aliased=aliased)

    def _fit_separated(
        self, runaway: Runaway, aliased: tuple[int, ...], start: Array | None
    ) -> Fitted:
        rows, lead = self.rows, None
        hold = self._hold(found := name_runaways(runaway.directions, rows, aliased))
        if rows.pilot is not None and self.settings.solver == "auto":
            lead = settle(rows, rows.objective(hold, aliased).guide)
        return self._fit(rows, hold, start, lead, aliased=aliased, separation=found)

    def _hold(self, found: Separation) -> Penalty | None:
        """Return what keeps the separated columns finite. A fixed rate's plain rule stays plain."""
        if self.settings.learning_rate is not None:
            return None
        return holding_penalty(found, self.column_moments().about(self.rows.intercept))

    def _minimize(
        self,
        rows: Rows,
        objective: RowObjective,
        settings: Settings,
        start: Array | None,
        lead: Lead | None = None,
    ) -> Solution:
        if self.tiny or settings.solver != "auto":
            return run_solver(objective, settings, start)
        return tuned_fit(rows, objective, settings, start, lead)

    def _fit(
        self,
        rows: Rows,
        penalty: Penalty | None,
        start: Array | None,
        lead: Lead | None = None,
        **findings: Any,
    ) -> Fitted:
        objective = rows.objective(penalty, findings.get("aliased", ()))
        solution = self._minimize(rows, objective, self.settings, start, lead)
        return self.record_solution(objective, solution, **findings)

    def _fit_firth(self, rows: Rows, aliased: tuple[int, ...], start: Array | None) -> Fitted:
        # Convergence is only linear, so the last step adds fewer digits than Newton's would.
        tol = 1e-9 if self.settings.tol is None else self.settings.tol
        settings = replace(self.settings, tol=tol, max_iter=self.settings.max_iter or 1000)
        objective = rows.objective(None, aliased, FirthObjective)
        theta, history = run_solver(objective, settings, start)
        loss = rows.objective(None, aliased).evaluate(theta).loss
        w = objective.scaling.to_raw(theta)
        return self.record(w, history, loss, 1.0, method="firth", aliased=aliased)

    def _fit_unchecked(self, start: Array | None) -> Fitted:
        """Fit without a Hessian. Stop once the loss shows that every row is classified right."""
        settings, objective, found = self.settings, self.rows.objective(None), None
        if settings.loss_threshold is None and settings.learning_rate is None:
            settings = replace(settings, loss_threshold=0.1 / self.n_rows)
        theta, history = self._minimize(self.rows, objective, settings, start)
        if history.stop_reason == "loss_threshold" and self.settings.loss_threshold is None:
            history = replace(history, stop_reason="stalled")
        if classifies_all(objective, theta):
            found = Separation(True, np.ones((max(1, len(theta) - 1), theta.shape[1]), bool))
        solution = Solution(theta, history)
        return self.record_solution(objective, solution, aliased=None, separation=found)
