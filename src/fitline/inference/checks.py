"""What a careful statistician would look at after a fit, and mention only if it matters.

Each check asks whether a fault is beyond chance, and whether it would change a conclusion.
"""

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from fitline.fitting.fitted import Fitted
from fitline.inference.information import estimated
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, largest
from fitline.linalg.dense import Dense
from fitline.sources.block import Block

# A fault is beyond chance at this many standard errors, which is about one time in 2,000.
SURE = 3.3
# A standard error matters if it should be this many times as large.
UNDERSTATED = 1.3
# Neighbouring residuals matter from this correlation. Rows sorted by the target always have one.
SERIAL, SORTED = 0.3, 0.9
# Rules of thumb put a troubling variance inflation factor at 10. It is mentioned from twice that.
INFLATED = 20.0
MOST_CODES = 7
SIGNIFICANT = 2.0  # standard errors from zero


class Influence(NamedTuple):
    row: int
    column: int
    without: float  # about what the coefficient would be


class Checks:
    """Looks at some rows of a fit with one score. Each `stands_for` so many rows of the whole."""

    def __init__(
        self, fitted: Fitted, block: Block, errors: Array, stands_for: Array | float
    ) -> None:
        """`errors` are those of the slopes, and NaN where there is none."""
        self.fitted, self.block, self.errors, self.stands_for = fitted, block, errors, stands_for
        eta, free, first = fitted.block_scores(block), estimated(fitted), int(fitted.fit_intercept)
        self.columns = np.flatnonzero(free[1:])
        self.pulls = -block.weighted(fitted.family.total(eta, block.y, None)[1][0])
        self.curvature = block.weighted(fitted.family.information_weights(eta, block.y))
        self._residuals = self.pulls / np.sqrt(self.curvature + 1e-300)
        X = block.X.dense()
        Z = Dense(X).bordered(None, X[len(X) // 2] * first, None).T[free]
        self.H = H = (Z * (self.curvature * stands_for)) @ Z.T
        unit = 1 / (np.sqrt(H.diagonal()) + 1e-150)
        V = cholesky.solve(cholesky.damped_cholesky(H * unit * unit[:, None]), np.diag(unit))
        V *= unit[:, None]
        levers = V @ Z  # how far a row's pull moves each coefficient
        self.leverage = self.curvature * np.einsum("ij,ij->j", levers, Z)
        self.levers, self._variances = levers[first:], V.diagonal()[first:]

    def serial_correlation(self) -> float | None:
        """Return the correlation of neighbouring residuals, if it makes some error too small."""
        e, n = self._residuals, self.block.n_rows
        correlation = float(e[1:] @ e[:-1] / (e @ e))
        if not correlation > max(SERIAL, SURE / n**0.5):
            return None
        steps = np.diff(self.block.y.ravel())
        if (
            min((steps > 0).sum(), (steps < 0).sum())
            < (1 - SORTED) / 2 * np.count_nonzero(steps) + 2
        ):
            return None
        changes = self.levers * self.pulls
        own = (changes[:, 1:] * changes[:, :-1]).sum(axis=1) / (changes * changes).sum(axis=1)
        return correlation if ((1 + own) > UNDERSTATED**2 * (1 - own)).any() else None

    def unequal_variance(self) -> tuple[int, float] | None:
        """Return the column whose robust error most exceeds the classical one, and their ratio."""
        usable: Any = self.leverage < 0.99
        usable = slice(None) if usable.all() else usable
        squares = self._residuals[usable] ** 2 / (1 - self.leverage[usable])
        shares = self.levers[:, usable] ** 2 * self.curvature[usable]
        shares /= shares.sum(axis=1, keepdims=True)
        ratios = shares @ squares / squares.mean()
        if not (ratios > UNDERSTATED**2).any():
            return None
        # Koenker's (1981) test, of the squares against each slope's shares. Where few rows have
        # the shares, the ratio is skewed, and its cube root is nearer normal (Wilson and Hilferty).
        chance = (
            ((shares * shares).sum(axis=1) - 1 / len(squares)) * squares.var() / squares.mean() ** 2
        )
        ratios = np.where(
            3 * (np.cbrt(ratios) - 1) + chance / 3 > SURE * np.sqrt(chance), ratios, 0.0
        )
        at = int(ratios.argmax())
        return (
            (int(self.columns[at]), float(ratios[at]) ** 0.5)
            if ratios[at] > UNDERSTATED**2
            else None
        )

    def deciding_row(self) -> Influence | None:
        """Return a row without which a slope would move by a whole error, and read differently."""
        free = np.maximum(1 - self.leverage, 1e-12)
        # No row moves a slope by more errors than Cook's distance allows.
        cook = largest(self.leverage * (self._residuals / free) ** 2)
        if not (cook * self._variances > self.errors[self.columns] ** 2).any():
            return None
        X = self.block.X.dense()[:, self.columns]
        at = np.flatnonzero(((X != 0) & (X != 1)).any(axis=0))  # a level of few rows is no surprise
        columns = self.columns[at]
        coef, errors = self.fitted.coef[0, columns, None], self.errors[columns, None]
        moves = self.levers[at] * (self.pulls / free) / errors
        # A row with a term of its own has the leverage 1, and moves no other term.
        moves *= (free > 1e-7) | (
            self.levers[at] ** 2 * self.curvature > self._variances[at, None] / 2
        )
        if not (abs(moves) > 1).any():
            return None
        before, after = coef / errors, coef / errors - moves
        verdicts = [np.sign(t) * (abs(t) > SIGNIFICANT) for t in (before, after)]
        sizes = abs(moves) * (
            (verdicts[0] != verdicts[1]) | (abs(moves) > np.maximum(3, abs(before) / 2))
        )
        k, row = np.unravel_index(np.nanargmax(sizes), sizes.shape)
        if not sizes[k, row] > 1.5:
            return None
        return Influence(int(row), int(columns[k]), float(after[k, row] * errors[k, 0]))

    def hidden_by_others(self, among: Container[int]) -> list[tuple[int, float]]:
        """Return the columns that fail their test for a large variance inflation factor, with it."""
        if not self.fitted.fit_intercept:
            return []
        H = self.H
        factors = self._variances * (H.diagonal()[1:] - H[0, 1:] ** 2 / H[0, 0])
        coef, errors = self.fitted.coef[0], self.errors
        return [
            (column, factor)
            for column, factor in zip(self.columns.tolist(), factors.tolist(), strict=True)
            if factor > INFLATED
            and column in among
            and SURE / factor**0.5 < abs(coef[column] / errors[column]) < SIGNIFICANT
        ]

    def codes_off_the_line(self, column: int) -> tuple[int, int] | None:
        """Return the range of a column of a few whole numbers, if a line through them misses much."""
        x = self.block.X.dense()[:, column]
        if x.item(0) not in range(MOST_CODES + 1):
            return None
        low, high = x.min(), x.max()
        if low not in (0, 1) or not 2 <= high - low < MOST_CODES or (x != np.rint(x)).any():
            return None
        codes = (x - low).astype(np.intp)
        weights = np.bincount(codes, self.curvature)
        if not weights.all():
            return None
        dispersion = np.mean(self._residuals**2)
        missed = (np.bincount(codes, self.pulls) ** 2 / weights).sum() / dispersion
        [at] = np.flatnonzero(self.columns == column)
        on_line = self.fitted.coef[0, column] ** 2 / self._variances[at] / dispersion
        on_line /= np.mean(self.stands_for)
        df = high - low - 1
        beyond_chance = missed**0.5 > (df - 1) ** 0.5 * 0.7 + SURE
        return (int(low), int(high)) if beyond_chance and missed > on_line / 2 else None
