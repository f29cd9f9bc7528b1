"""What all fits share: a penalty of some strength goes in, and a `Fitted` comes out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.families import Family
from fitline.fitting.fitted import Fingerprint, Fitted
from fitline.fitting.plan import Route
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import EPS, Array
from fitline.linalg.spectrum import Spectrum
from fitline.objectives.objective import Objective
from fitline.passes.factor import Columns
from fitline.passes.moments import Moments
from fitline.penalties import Penalty
from fitline.solvers.driver import PREDICTABLE, Solution
from fitline.solvers.history import History
from fitline.sources.source import Source


class Problem(ABC):
    """Rows and settings, with the statistics that every strength of the penalty can reuse."""

    source: Source
    family: Family
    settings: Settings
    route: Route
    n_rows: int  # of non-zero weight
    weight: float
    curvature_scale = 1.0
    spectrum: Spectrum | None = (
        None  # of the centred X, where a plain least-squares fit factored it
    )

    @abstractmethod
    def solve(self, penalty: Penalty | None, start: Array | None) -> Fitted:
        """`start` holds coefficients of [1, x], of shape (K, 1 + p)."""

    @abstractmethod
    def column_moments(self) -> Moments:
        """Return the moments of all rows, about the mean."""

    def fit(self) -> Fitted:
        """Solve for the settings' own penalty, from their own starting point."""
        return self.solve(self.penalty(self.settings.strength), self.given_start())

    def exact_columns(self) -> Columns | None:
        """Return the moments and factor that a plain least-squares fit has left, in full precision."""
        return None

    def quick_path(self, unit: Penalty, strengths: Sequence[float]) -> list[Array]:
        """Return the fits for the first of some falling strengths, where that beats one at a time."""
        return []

    def strength_that_zeroes(self, unit: Penalty) -> float:
        """Return the least multiple of a penalty at which every penalised coefficient is zero."""
        raise NotImplementedError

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
            # Standardising an indicator would all but free a rare level from the penalty.
            found = self.column_moments()
            variance = np.where(found.indicators(), 1.0, found.variance)[:p]
            l1[1:] *= np.sqrt(variance)
            l2[1:] *= variance
        share = l1_ratio or 0.0
        return Penalty(share * l1, (1 - share) * l2, settings.positive)

    def on_mean_loss(self, strength: float) -> float:
        """Return the multiplier of the unit penalty, beside the mean loss, for this strength."""
        return strength / self.weight if self.settings.scale.on_sum else strength

    def penalty(self, strength: float, unit: Penalty | None = None) -> Penalty | None:
        """Return the penalty of this strength, or None if it has no effect."""
        if strength == 0 and not self.settings.positive:
            return None
        unit = unit or self.unit_penalty(self.settings.l1_ratio)
        penalty = unit.times(self.on_mean_loss(strength))
        return penalty if penalty.l2.any() or not penalty.smooth else None

    def given_start(self) -> Array | None:
        coef, intercept = self.settings.coef_init, self.settings.intercept_init
        if coef is None and intercept is None:
            return None
        w = np.zeros((self.family.n_scores, 1 + self.source.n_columns))
        if coef is not None:
            w[:, 1:] = _numbers("coef_init", coef, w[:, 1:].shape)
        if intercept is not None:
            w[:, 0] = _numbers("intercept_init", intercept, (len(w),))
        return w

    def record(self, w: Array, history: History, loss: float, scale: float, **more: Any) -> Fitted:
        """Return the fit whose mean loss, without the penalty, is `loss`.

        `scale` is the objective's `loss_scale`, and `more` holds further fields of the fit.
        """
        # Rounding moves a score by a share of its largest term, and so the loss by this much.
        rounding = 100 * EPS * max(map(abs, w[:, 0].tolist())) * scale**0.5
        slack = PREDICTABLE * abs(loss) + 1e-10 * scale + rounding
        more = {"family": self.family, "route": self.route.value} | more
        return Fitted(
            coef=w[:, 1:].copy(),
            intercept=w[:, 0].copy(),
            fit_intercept=bool(self.settings.fit_intercept),
            history=history,
            fingerprint=Fingerprint(self.n_rows, self.weight, loss, slack),
            threshold=float(self.settings.threshold),
            **more,
        )

    def record_solution(self, objective: Objective, solution: Solution, **more: Any) -> Fitted:
        theta, history = solution
        loss = history.loss[-1] - (objective.penalty.value(theta) if objective.penalised else 0)
        w = objective.scaling.to_raw(theta)
        return self.record(w, history, loss, objective.loss_scale, **more)


def zeroing_strength(objective: Objective, theta: Array) -> float:
    """Return `strength_that_zeroes`, from the optimum `theta` of the unpenalised columns alone."""
    l1 = objective.penalty.l1
    pull = objective.penalty.pull(objective.mean_loss(theta, False)[1])
    return float((pull[:, l1 > 0] / l1[l1 > 0]).max(initial=0.0))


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
