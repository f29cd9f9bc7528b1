"""Wald's tests of linear hypotheses, on a summary's own covariance."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from fitline.errors import InputError
from fitline.inference.display.numbers import number, p_value
from fitline.inference.equations import parse_equation
from fitline.inference.terms import Term, TermGroup
from fitline.inference.uncertainty import Uncertainty, critical_value
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array
from fitline.text import listing

# An eigenvalue of the estimates' correlations below this is a zero: they cannot be tested together.
SINGULAR = 1e-12


class Estimates(Protocol):
    """The part of a Summary that tests need."""

    @property
    def terms(self) -> tuple[Term, ...]: ...
    @property
    def groups(self) -> tuple[TermGroup, ...] | None: ...
    @property
    def aliased(self) -> tuple[str, ...]: ...
    @property
    def separated(self) -> tuple[str, ...]: ...
    @property
    def uncertainty(self) -> Uncertainty | None: ...
    @property
    def level(self) -> float: ...
    @property
    def perfect(self) -> bool: ...
    @property
    def notes(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Test:
    """A small `p` speaks against the hypothesis.

    A single equation also has an `estimate` of its left side less its right, with its uncertainty.
    """

    __test__ = False  # pytest would otherwise collect it wherever it is imported

    test: str  # "F", "chi-squared" or "likelihood ratio"
    statistic: float
    df: int  # the number of restrictions
    df_residual: int | None
    p: float
    estimate: float | None = None
    se: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None

    def __str__(self) -> str:
        df = f"{self.df:,}" + (f" and {self.df_residual:,}" if self.df_residual else "")
        p = p_value(self.p)
        text = f"{self.test} = {number(self.statistic)} on {df} degrees of freedom, p "
        text += f"< {p[1:]}" if p.startswith("<") else f"= {p}"
        if self.estimate is None:
            return text
        limits = f"{number(self.ci_low)} to {number(self.ci_high)}"
        return f"{text}\nestimate {number(self.estimate)}, std. error {number(self.se)}, limits {limits}"


def uncertainty_of(summary: Estimates) -> Uncertainty:
    if summary.uncertainty is None:
        notes = [
            note
            for note in summary.notes
            if note.startswith(("There are no st", "The fit is perfect"))
        ]
        older = "This model was saved without its covariance. Fit it again."
        raise InputError(f"This needs standard errors. {notes[0] if notes else older}")
    return summary.uncertainty


def from_chi_squared(statistic: float, df: int, df_residual: int | None) -> Test:
    """Return the F test where there are residual degrees of freedom, and else the chi-squared test."""
    from scipy import special

    if not df:
        return Test("F" if df_residual else "chi-squared", math.nan, 0, df_residual, math.nan)
    if df_residual is None:
        return Test("chi-squared", statistic, df, None, float(special.chdtrc(df, statistic)))
    f = statistic / df
    return Test("F", f, df, df_residual, float(special.fdtrc(df, df_residual, f)))


def wald_statistic(summary: Estimates, L: Array, right: Array | float = 0.0) -> float:
    """Return the chi-squared statistic of L @ terms = right, or NaN if the data cannot give one."""
    terms, uncertainty = summary.terms, uncertainty_of(summary)
    if not len(L):
        return 0.0
    separated = [term.se is None and term.name in summary.separated for term in terms]
    V = uncertainty.covariance(L)
    if summary.perfect or L[:, separated].any() or not (V.diagonal() > 0).all():
        return math.nan
    se = np.sqrt(V.diagonal())
    values, vectors = np.linalg.eigh(V / se / se[:, None])
    distance = vectors.T @ ((L @ [term.coef for term in terms] - right) / se)
    return float(distance**2 @ (1 / values)) if values[0] > SINGULAR else math.nan


def term_groups(summary: Estimates) -> tuple[TermGroup, ...]:
    if summary.groups is not None:
        return summary.groups
    names = column_names(summary)
    return tuple(TermGroup(name, (name,), (column,)) for column, name in enumerate(names))


def column_names(summary: Estimates) -> list[str]:
    """Return the names of the columns of X, which are the last of each contrast's terms."""
    count = len(uncertainty_of(summary).shift)
    return [term.name for term in summary.terms[len(summary.terms) - count :]]


def selection(summary: Estimates, columns: Sequence[int]) -> Array:
    """Return the rows of L that pick these columns' coefficients, in every class, unless aliased."""
    names = column_names(summary)
    chosen = {names[column] for column in columns} - set(summary.aliased)
    at = [k for k, term in enumerate(summary.terms) if term.name in chosen]
    L = np.zeros((len(at), len(summary.terms)))
    L[np.arange(len(at)), at] = 1.0
    return L


def _named_terms(text: str, groups: Sequence[TermGroup]) -> list[TermGroup]:
    """Return the term that the text names: its factors in any order, with or without C() and spaces.

    Failing that, a column's name stands for its transforms, as `age` does for `ns(age, 3)`.
    """

    def bare(name: str, functions: str) -> str:
        name = name.replace("`", "").replace(" ", "")
        return re.sub(rf"^(?:{functions})\(([^,]*).*\)$", r"\1", name)

    given = sorted(bare(part, "C|factor") for part in text.split(":"))

    def spelled(functions: str) -> list[TermGroup]:
        return [g for g in groups if given == sorted(bare(name, functions) for name in g.factors)]

    exact = [group for group in groups if group.name == text.strip("`")]
    return exact or spelled("C|factor")[:1] or spelled(r"\w+")


def _restrictions(summary: Estimates, statement: Any) -> Array:
    """Return the rows [L, right] of one statement. In a softmax, a bare name holds for each class."""
    if not isinstance(statement, str):
        raise InputError(f"A hypothesis is text, such as 'age = 0', not {statement!r:.60}.")
    if named := _named_terms(statement.strip(), term_groups(summary)):
        columns = [column for group in named for column in group.columns]
        return np.pad(selection(summary, columns), ((0, 0), (0, 1)))
    positions = defaultdict(list)
    for k, term in enumerate(summary.terms):
        positions[term.name].append(k)
    for k, term in enumerate(summary.terms):
        if term.label is not None:
            positions[f"{term.label}:{term.name}"] = [k]
    equation = parse_equation(statement, positions)
    if aliased := [
        name
        for name in equation
        if name and summary.terms[positions[name][0]].name in summary.aliased
    ]:
        raise InputError(
            f"{listing(aliased)} is aliased, so it has no estimate of its own to test."
        )
    rows = np.zeros(
        (max(len(positions[name]) for name in equation if name), len(summary.terms) + 1)
    )
    for name, multiple in equation.items():
        rows[np.arange(len(rows)), -1 if name is None else positions[name]] += (
            -multiple if name is None else multiple
        )
    return rows


def test(summary: Estimates, statements: Sequence[Any]) -> Test:
    uncertainty = uncertainty_of(summary)
    statements = [
        s for given in statements for s in (given if isinstance(given, (list, tuple)) else [given])
    ]
    if not statements:
        raise InputError("Name a term to test, or give an equation such as 'age = 0'.")
    rows = np.concatenate([_restrictions(summary, statement) for statement in statements])
    L, right = _independent(rows)
    statistic = wald_statistic(summary, L, right)
    if math.isnan(statistic) or not len(L):
        raise InputError(
            "This hypothesis cannot be tested: it involves a term that is aliased, separated or "
            "without a standard error, or has more restrictions than there are clusters."
        )
    found = from_chi_squared(statistic, len(L), uncertainty.df)
    if len(L) > 1:
        return found
    estimate = float(L[0] @ [term.coef for term in summary.terms] - right[0])
    se = float(uncertainty.covariance(L)[0, 0]) ** 0.5
    margin = critical_value(summary.level, uncertainty.df) * se
    return replace(
        found, estimate=estimate, se=se, ci_low=estimate - margin, ci_high=estimate + margin
    )


def _independent(rows: Array) -> tuple[Array, Array]:
    """Return L and the right sides, without the equations that follow from earlier ones."""
    L, right = rows[:, :-1], rows[:, -1]
    unit = np.abs(L).max(axis=0, initial=0.0)
    scaled = L[:, unit > 0] / unit[unit > 0]
    gram = scaled @ scaled.T
    R, kept = cholesky.skipping_cholesky(gram, 1e-12 * gram.diagonal())
    implied = gram[~kept][:, kept] @ cholesky.solve(R, right[kept])
    if not np.allclose(implied, right[~kept], 1e-8, 1e-8 * np.abs(right).max(initial=0.0)):
        raise InputError("The equations contradict one another.")
    return L[kept], right[kept]


def tests_by_term(summary: Estimates) -> dict[str, Test]:
    """Return each term's type II test (Fox, 2016): after all terms that do not contain it."""
    groups, df, tests = term_groups(summary), uncertainty_of(summary).df, {}
    for group in groups:
        higher = [
            c for other in groups if set(group.factors) < set(other.factors) for c in other.columns
        ]
        without, both = selection(summary, higher), selection(summary, [*group.columns, *higher])
        gain = wald_statistic(summary, both) - wald_statistic(summary, without)
        tests[group.name] = from_chi_squared(
            float(np.maximum(gain, 0.0)), len(both) - len(without), df
        )
    return tests
