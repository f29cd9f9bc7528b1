"""How much each column matters: how far predictions move when rows swap their values of it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fitline.design.assembly import Entry, Values, entries_of
from fitline.design.changes import ChangedColumns, Reach
from fitline.errors import InputError
from fitline.findings.covariates import Covariate
from fitline.findings.outcome_scale import OutcomeScale
from fitline.reading.columns import Batch, cut

N_SWAPS = 5_000
# A swap costs a walk through all the terms, so in a wide model only the likeliest columns get one.
MOST_SWAPPED = 40


def importances(scale: OutcomeScale, covariates: Sequence[Covariate]) -> dict[str, float]:
    """Return each column's root mean squared change of the prediction, on the outcome's scale.

    In a linear model without interactions, that ranks numbers as standardised coefficients do.
    """
    found = dict.fromkeys((str(covariate.name) for covariate in covariates), 0.0)
    if len(covariates) > MOST_SWAPPED:
        spreads = _score_spreads(scale)
        covariates = sorted(covariates, key=lambda own: -sum(spreads[name] for name in own.columns))
    rows, rng = scale.rows, np.random.default_rng(0)
    takers = np.resize(rng.permutation(rows.sample.chunk.n_rows), N_SWAPS)
    givers, columns = rng.permutation(takers), rows.sample.chunk.columns
    weights, eta = scale.weights[takers] * rows.weights[givers], rows.eta[:, takers]
    for covariate in covariates[:MOST_SWAPPED]:
        reach = Reach.of_columns(rows.encoding, covariate.columns)
        own = {name: cut(columns[name], takers) for name in reach.inputs}
        swapped = own | {name: cut(columns[name], givers) for name in covariate.columns}
        with suppress(InputError):  # a swap may leave a term such as log(a - b) without a value
            before, after = (
                reach.at(Batch(cells, N_SWAPS, str)).scores(rows.fitted.coef)
                for cells in (own, swapped)
            )
            change = scale.of_scores(eta + (after - before), takers) - scale.predicted[:, takers]
            size = np.average((change**2).sum(axis=0), weights=weights) ** 0.5
            found[covariate.name] = float(np.nan_to_num(size))
    return found


def _score_spreads(scale: OutcomeScale) -> dict[str, float]:
    """Return, by column, the summed standard deviations of what its terms add to the scores."""
    encoding, chunk = scale.rows.encoding, scale.rows.sample.chunk
    factors = {factor.name: encoding.values(factor, chunk) for factor in encoding.design.factors}
    values, start = Values(factors, chunk.n_rows), 0
    spreads: dict[str, float] = defaultdict(float)
    for span in encoding.spans:
        entries = [
            Entry(start + at, value) for at, value in entries_of(span, values, widened=False)
        ]
        spread = float(ChangedColumns(entries).scores(scale.rows.fitted.coef).std(axis=1).sum())
        for coding in span.codings:
            for name in coding.factor.expression.columns:
                spreads[name] += spread
        start += span.width
    return spreads
