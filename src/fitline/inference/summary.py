"""What is known about a fit: its terms, their uncertainty, and how well it does."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitline.inference import display, hypotheses
from fitline.inference.results import FitResults
from fitline.inference.terms import Term
from fitline.language import checked_language, in_language


@dataclass(frozen=True, repr=False)
class Summary(FitResults):
    """The coefficient table and the statistics of a fit. Print it, or call `to_dict`.

    The entries of `statistics` are attributes too, as in `summary.r2`.
    """

    # The language in which it prints. This is no result of the fit, so no file keeps it.
    language: str = field(default="en", init=False)

    @property
    def kind(self) -> str:
        return self.family.kind

    @property
    def covariance(self) -> Any:
        """The covariance of the terms as a data frame, with NaN for a term without an error."""
        import pandas as pd

        matrix = hypotheses.uncertainty_of(self).covariance()
        unknown = np.array([term.se is None for term in self.terms])
        matrix[unknown] = matrix[:, unknown] = np.nan
        index = self.to_frame().index
        return pd.DataFrame(matrix, index, index)

    def test(self, *statements: str) -> hypotheses.Test:
        """Return Wald's test of some whole terms, or of linear equations in the coefficients.

        >>> import fitline
        >>> summary = fitline.fit({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}, "y").summary
        >>> round(summary.test("x = 1").estimate, 6)
        -0.4
        """
        return hypotheses.test(self, statements)

    def __call__(self, *, language: str | None = None) -> Summary:
        """Return the summary. With `language="zh"` it prints in Chinese; its values stay English.

        >>> import fitline
        >>> model = fitline.fit({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}, "y")
        >>> str(model.summary(language="zh")).splitlines()[0]
        'y 的线性回归'
        """
        if language is None:
            return self
        translated = copy.copy(self)
        object.__setattr__(translated, "language", checked_language(language))
        return translated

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
            "intervals": self.intervals,
            "notes": [str(note) for note in self.notes],
        }
        return strict(content)

    def to_frame(self) -> Any:
        """Return the terms as a pandas data frame, indexed by name (and class, for a softmax)."""
        import pandas as pd

        frame = pd.DataFrame([_term_entries(term) for term in self.terms])
        return frame.set_index(["class", "name"] if "class" in frame else "name").astype(float)

    def __repr__(self) -> str:
        with in_language(self.language):
            return display.as_text(self)

    def _repr_html_(self) -> str:
        with in_language(self.language):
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
