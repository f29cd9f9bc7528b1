"""The one way from a column and some of its values to mean predictions with their intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.errors import InputError
from fitline.findings.column_tests import ColumnTests
from fitline.findings.covariates import Covariate, covariates_of
from fitline.findings.model_rows import Interval, ModelRows
from fitline.findings.outcome_scale import OutcomeScale
from fitline.linalg.arrays import Array
from fitline.text import listing

# So many of a factor's commonest levels are compared: fewer where each takes a pass over the rows.
MOST_LEVELS, MOST_COSTLY_LEVELS = 500, 40
# A level of very few rows is not put forward as the highest or the lowest. The first of these sizes
# that half of the levels have is asked for.
FEWEST_ROWS = (10, 5, 3, 0)


@dataclass(frozen=True)
class AdjustedMeans:
    """`estimates` has the shape (quantities, strata, values, 1 + parameters).

    A stratum is a value of the moderator. Without one there is a single stratum.
    """

    rows: ModelRows
    columns: Sequence[str]  # those that were set
    estimates: Array

    @cached_property
    def intervals(self) -> Interval:
        return self._intervals(self.estimates)

    def difference(self, first: int, second: int) -> Interval:
        """Return the second value's mean less the first's, of shape (quantities, strata)."""
        return self._intervals(self.estimates[:, :, second] - self.estimates[:, :, first])

    def _intervals(self, estimates: Array) -> Interval:
        found = self.rows.means.intervals(estimates.reshape(-1, estimates.shape[-1]), self.columns)
        if self.rows.summary.perfect:
            found = Interval(found.value, found.low * math.nan, found.high * math.nan)
        return Interval(*(part.reshape(estimates.shape[:-1]) for part in found))


class Analysis:
    """What all the findings of one model and one sample share."""

    def __init__(self, rows: ModelRows) -> None:
        self.rows, self.scale = rows, OutcomeScale(rows)
        self.covariates = covariates_of(rows)
        self.tests = ColumnTests(rows.encoding, rows.summary)

    def covariate(self, name: object) -> Covariate:
        """Return the column of this name, or the one that it was computed from."""
        for covariate in self.covariates.values():
            if name in covariate.columns:
                return covariate
        raise InputError(
            f"{name!r:.80} is in none of the model's terms, which use {listing(list(self.covariates))}."
        )

    def is_clear(self, p: float) -> bool:
        return p < 1 - self.rows.summary.level

    def moderators(self, covariate: Covariate) -> list[tuple[Covariate, float]]:
        """Return the columns that share a term with it, by the p-value of those terms."""
        others = dict.fromkeys(map(self.covariate, self.tests.partners(covariate.columns)))
        found = [
            (other, self.tests.p(self.tests.using(covariate.columns, other.columns)))
            for other in others
            if len(other.distinct) > 1
        ]
        return sorted(found, key=lambda pair: np.nan_to_num(pair[1], nan=1.0))

    def compared_levels(self, covariate: Covariate) -> Array:
        """Return the positions of the levels that have rows enough to be compared."""
        rows = self.rows
        is_costly = rows.fitted.family.n_scores > 1 or self.tests.partners(covariate.columns)
        levels = covariate.commonest(MOST_COSTLY_LEVELS if is_costly else MOST_LEVELS)
        if rows.encoding.design.trials is not None or self.scale.exposure is not None:
            return levels  # a row holds many observations
        sizes = (covariate.values == levels[:, None]) @ rows.counts
        sizes *= rows.sample.drawn_from / rows.sample.chunk.n_rows
        kept = (levels[sizes >= fewest] for fewest in FEWEST_ROWS)
        return next((own for own in kept if len(own) >= max(2, len(levels) / 2)), levels)

    def means(
        self,
        covariate: Covariate,
        values: Sequence[float] | Array,
        moderator: Covariate | None = None,
        strata: Sequence[float] | Array = (),
    ) -> AdjustedMeans:
        """Average the prediction over the sample, with every row given each value in turn."""
        given = [{}] if moderator is None else [moderator.setting(float(value)) for value in strata]
        settings = [covariate.setting(float(value)) | also for also in given for value in values]
        estimates = self.scale.of_means(self.rows.means.under(settings))
        shape = len(estimates), len(given), len(values), -1
        return AdjustedMeans(self.rows, list(settings[0]), estimates.reshape(shape))
