"""What is known about a fit: its terms, their uncertainty, and how well it does."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from fitline.inference import display
from fitline.inference.intervals import Uncertainty


@dataclass(frozen=True)
class Term:
    """One coefficient, with Wald's test and interval. A number that does not exist is None."""

    name: str
    label: Any  # with three or more classes, the one that is contrasted with the first; else None
    coef: float
    se: float | None = None
    statistic: float | None = None
    p: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None


@dataclass(frozen=True, repr=False)
class Summary:
    """The coefficient table and the statistics of a fit. Print it, or call `to_dict`.

    The entries of `statistics` are attributes too, as in `summary.r2`.
    """

    kind: str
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
    notes: tuple[str, ...] = ()  # warnings and remarks, in plain words
    uncertainty: Uncertainty | None = field(default=None, compare=False)

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("statistics", ()):
            return self.statistics[name]
        raise AttributeError(f"A Summary has no attribute {name!r}.")

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that `json.dumps` writes as strict JSON."""
        content = {
            "kind": self.kind,
            "n_rows": self.n_rows,
            "n_dropped": self.n_dropped,
            "df_residual": self.df_residual,
            "converged": self.converged,
            **({} if self.classes is None else {"classes": self.classes}),
            "terms": [_term_entries(term) for term in self.terms],
            "aliased": self.aliased,
            "separated": self.separated,
            **self.statistics,
            "metrics": self.metrics,
            **({} if self.test_metrics is None else {"test_metrics": self.test_metrics}),
            "cov": self.cov,
            "level": self.level,
            "notes": self.notes,
        }
        return strict(content)

    def to_frame(self) -> Any:
        """Return the terms as a pandas data frame, indexed by name (and class, for a softmax)."""
        import pandas as pd

        frame = pd.DataFrame([_term_entries(term) for term in self.terms])
        return frame.set_index(["class", "name"] if "class" in frame else "name").astype(float)

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


def _term_entries(term: Term) -> dict[str, Any]:
    entries = {"class" if key == "label" else key: value for key, value in vars(term).items()}
    if term.label is None:
        del entries["class"]
    return entries


def strict(value: Any) -> Any:
    """Return nested values as JSON has them: tuples as lists, and NaN and infinity as None."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
