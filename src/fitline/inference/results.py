"""The fields of a summary, apart from the ways of showing and questioning it."""

from dataclasses import dataclass, field
from typing import Any

from fitline.families.family import Family
from fitline.inference.fingerprint import DataSums
from fitline.inference.terms import Term, TermGroup
from fitline.inference.uncertainty import Uncertainty
from fitline.language import Message


@dataclass(frozen=True, repr=False)
class FitResults:
    family: Family
    n_rows: int
    n_dropped: int
    df_residual: int | None
    converged: bool
    classes: tuple[Any, ...] | None
    terms: tuple[Term, ...]
    aliased: tuple[str, ...]
    separated: tuple[str, ...]
    statistics: dict[str, float | None]  # r2, sigma, log_likelihood, aic and their like
    metrics: dict[str, Any]  # on the training rows
    cov: str
    level: float
    method: str  # as in Fitted
    target: str | None = None
    test_metrics: dict[str, Any] | None = None  # on rows that were held out
    notes: tuple[Message, ...] = ()  # warnings and remarks, in plain words
    uncertainty: Uncertainty | None = field(default=None, compare=False)
    groups: tuple[TermGroup, ...] | None = None  # None where each column is a term of its own
    data: DataSums | None = field(default=None, compare=False)
    intervals: str = "wald"  # or "profile"
    perfect: bool = False  # whether the residuals are only rounding
