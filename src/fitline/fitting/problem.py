"""What linear and logistic problems share: a penalty of some strength goes in, a fit comes out."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.fitting.fitted import Fingerprint, Fitted
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import EPS, Array
from fitline.objectives.objective import Objective
from fitline.passes.moments import Moments
from fitline.penalties import Penalty
from fitline.solvers.driver import PREDICTABLE, Solution
from fitline.solvers.history import History
from fitline.sources.source import Source


class Problem(ABC):
    """Rows and settings, with the statistics that every strength of the penalty can reuse."""

    source: Source
    settings: Settings
    n_rows: int  # of non-zero weight
    weight: float
    n_scores: int

    @abstractmethod
    def solve(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        """`start` holds coefficients of [1, x], of shape (K, 1 + p)."""

    @abstractmethod
    def column_moments(self) -> Moments:
        """Return the moments of all rows, about the mean."""

    def unit_penalty(self, l1_ratio: float | None) -> Penalty:
        """Return the penalty of strength 1."""
        p, settings = self.source.n_columns, self.settings
        l1 = np.ones(1 + p)
        l1[0] = 0.0
        if settings.penalty_factor is not None:
            l1[1:] = _numbers("penalty_factor", settings.penalty_factor, (p,))
            if (l1 < 0).any():
                raise InputError("penalty_factor must be zero or more for every column.")
        l2 = l1.copy()
        if settings.standardize:
            variance = self.column_moments().variance[:p]
            l1[1:] *= np.sqrt(variance)
            l2[1:] *= variance
        share = l1_ratio or 0.0
        return Penalty(share * l1, (1 - share) * l2, settings.positive)

    def strength(self, value: float) -> float:
        """Return the multiplier on the mean loss that a value of alpha or C stands for."""
        if self.settings.kind == "logistic":
            return 1 / (value * self.weight)
        return value / self.weight if self.settings.l1_ratio is None else value

    def penalty(self, value: float, unit: Penalty | None = None) -> Penalty | None:
        """Return the penalty for a value of alpha or C, or None if it has no effect."""
        strength = self.strength(value)
        if strength == 0 and not self.settings.positive:
            return None
        penalty = (unit or self.unit_penalty(self.settings.l1_ratio)).times(strength)
        return penalty if penalty.l2.any() or not penalty.smooth else None

    def given_start(self) -> Array | None:
        coef, intercept = self.settings.coef_init, self.settings.intercept_init
        if coef is None and intercept is None:
            return None
        w = np.zeros((self.n_scores, 1 + self.source.n_columns))
        if coef is not None:
            w[:, 1:] = _numbers("coef_init", coef, w[:, 1:].shape)
        if intercept is not None:
            w[:, 0] = _numbers("intercept_init", intercept, (len(w),))
        return w

    def record(
        self, w: Array, history: History, loss: float, size: float, **findings: Any
    ) -> Fitted:
        return record(self.settings, self.n_rows, self.weight, w, history, loss, size, **findings)

    def record_solution(self, objective: Objective, solution: Solution, **findings: Any) -> Fitted:
        theta, history = solution
        loss = history.loss[-1] - (objective.penalty.value(theta) if objective.penalised else 0)
        return self.record(
            objective.scaling.to_raw(theta), history, loss, objective.size, **findings
        )


def record(
    settings: Settings,
    n_rows: int,
    weight: float,
    w: Array,
    history: History,
    loss: float,
    size: float,
    **findings: Any,
) -> Fitted:
    """Return the fit whose mean loss, without the penalty, is `loss`. `size` is that of a score."""
    # Rounding moves a score by a share of its largest term, and so the loss by this much.
    slack = PREDICTABLE * loss + size * (1e-10 * size + 100 * EPS * max(map(abs, w[:, 0].tolist())))
    return Fitted(
        settings.kind,
        w[:, 1:].copy(),
        w[:, 0].copy(),
        bool(settings.fit_intercept),
        history,
        Fingerprint(n_rows, weight, loss, slack),
        threshold=float(settings.threshold),
        **findings,
    )


def method_of(penalty: Penalty | None) -> str:
    if penalty is None:
        return "plain"
    return "penalised" if penalty.l1.any() or penalty.l2.any() else "bounded"


def _numbers(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    try:
        numbers = np.broadcast_to(np.asarray(value, dtype=float), shape)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers of shape {shape}, not {value!r:.60}.") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} holds NaN or infinity.")
    return numbers
