"""`fitline.anova`: the tests of one model's terms, or of one model against a larger one."""

from typing import Any

from fitline.errors import InputError
from fitline.inference.hypotheses import Test, tests_by_term
from fitline.inference.nested import nested_test
from fitline.inference.summary import Summary
from fitline.linalg.arrays import Array
from fitline.model.embedding import embedding
from fitline.model.model import Model


def anova(first: Any, second: Any = None) -> Any:
    """Test each term of a model, or compare two nested fits to the same rows, in any order.

    Each is a table model or a summary. One model gives a data frame of type II Wald tests. Two give
    the F or likelihood-ratio test of R's `anova`, or with robust errors Wald's test.

    >>> import fitline
    >>> data = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}
    >>> flat, line = fitline.fit(data, formula="y ~ 1"), fitline.fit(data, formula="y ~ x")
    >>> round(fitline.anova(flat, line).statistic, 6)
    4.5
    >>> fitline.anova(line).round(4)  # doctest: +NORMALIZE_WHITESPACE
          statistic  df      p
    term
    x           4.5   1  0.124
    """
    if second is not None:
        return _compare(first, second)
    import pandas as pd

    tests = tests_by_term(_summary(first))
    rows = [(test.statistic, test.df, test.p) for test in tests.values()]
    return pd.DataFrame(rows, pd.Index(tests, name="term"), ["statistic", "df", "p"])


def _compare(first: Any, second: Any) -> Test:
    summaries = _summary(first), _summary(second)
    if not (isinstance(first, Model) and isinstance(second, Model)):
        return nested_test(*summaries)
    effects = (
        {frozenset(effect) for effect in m.encoding.design.absorbed} for m in (first, second)
    )
    if next(effects) != next(effects):
        raise InputError("The two models must absorb the same effects. Test the others as terms.")

    def by_encodings(small: Summary, large: Summary) -> Array | None:
        inner, outer = (first, second) if small is first.summary else (second, first)
        return embedding(inner.encoding, outer.encoding, large)

    return nested_test(*summaries, by_encodings)


def _summary(model: Any) -> Summary:
    summary = model if isinstance(model, Summary) else getattr(model, "summary", None)
    if not isinstance(summary, Summary):
        raise InputError(
            "anova takes table models or summaries. For an estimator, pass model.summary(X, y)."
        )
    return summary
