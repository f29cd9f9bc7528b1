"""Joint tests of all the terms that use some columns."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from fitline.design.encoding import Encoding
from fitline.inference.hypotheses import Test, from_chi_squared, selection, wald_statistic
from fitline.inference.summary import Summary
from fitline.inference.terms import Term


class ColumnTests:
    """Positions are those of the columns of X. Each test is Wald's, and is computed once."""

    def __init__(self, encoding: Encoding, summary: Summary) -> None:
        self.encoding, self.summary = encoding, summary
        self._statistics: dict[frozenset[int], tuple[float, int]] = {}

    @cached_property
    def by_columns(self) -> dict[frozenset[str], list[int]]:
        """The positions, by the set of the table's columns that each is made from."""
        reads = {factor.name: factor.expression.columns for factor in self.encoding.design.factors}
        found: dict[frozenset[str], list[int]] = defaultdict(list)
        for term in self.encoding.term_columns:
            columns = frozenset(name for factor in term.factors for name in reads[factor])
            found[columns] += term.columns.tolist()
        return dict(found)

    @cached_property
    def _sets_with(self) -> dict[str, list[frozenset[str]]]:
        found = defaultdict(list)
        for columns in self.by_columns:
            for name in columns:
                found[name].append(columns)
        return found

    @cached_property
    def _terms_by_name(self) -> dict[str, list[Term]]:
        found = defaultdict(list)
        for term in self.summary.terms:
            found[term.name].append(term)
        return found

    def terms(self, positions: Iterable[int]) -> list[Term]:
        """Return their coefficients: one for each, or in a softmax one for each class but the first."""
        return [term for at in positions for term in self._terms_by_name[self.encoding.names[at]]]

    def partners(self, columns: Collection[str]) -> list[str]:
        """Return the other columns that share a term with one of these."""
        shared = (name for own in columns for both in self._sets_with[own] for name in sorted(both))
        return [name for name in dict.fromkeys(shared) if name not in columns]

    def using(self, columns: Collection[str], also: Collection[str] | None = None) -> list[int]:
        """Return the positions that use one of the columns, and if given one of `also` as well."""
        sets = dict.fromkeys(both for name in columns for both in self._sets_with[name])
        chosen = (both for both in sets if also is None or not both.isdisjoint(also))
        return [at for both in chosen for at in self.by_columns[both]]

    def p(self, positions: Collection[int]) -> float:
        """Return the p-value that all those with a standard error are zero, or NaN if none has one."""
        tested = [term.p for term in self.terms(positions) if term.p is not None]
        if len(tested) <= 1:
            return tested[0] if tested else math.nan
        with_errors = [at for at in positions if all(t.se is not None for t in self.terms([at]))]
        joint = self._test(*self._statistic(with_errors)).p
        # With fewer clusters than terms there is no joint test, but Bonferroni's bound holds.
        return min(1.0, len(tested) * min(tested)) if math.isnan(joint) else joint

    def type_two(self, columns: frozenset[str]) -> Test | None:
        """Test the terms of just these columns after all that do not contain them, as `anova` does."""
        own, sets = self.by_columns[columns], self._sets_with[next(iter(columns))]
        higher = [at for other in sets if columns < other for at in self.by_columns[other]]
        (both, df), (without, df_without) = (
            self._statistic([*own, *higher]),
            self._statistic(higher),
        )
        test = self._test(float(np.maximum(both - without, 0.0)), df - df_without)
        return None if math.isnan(test.p) else test

    def _test(self, statistic: float, df: int) -> Test:
        known = self.summary.uncertainty
        return from_chi_squared(statistic, df, None if known is None else known.df)

    def _statistic(self, positions: Collection[int]) -> tuple[float, int]:
        if self.summary.uncertainty is None:
            return math.nan, 0
        if (key := frozenset(positions)) not in self._statistics:
            L = selection(self.summary, list(positions))
            self._statistics[key] = wald_statistic(self.summary, L), len(L)
        return self._statistics[key]
