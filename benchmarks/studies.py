"""Made-up tables for whole fits, from a data frame to standard errors. Each has the column x0."""

import numpy as np
import pandas as pd

from benchmarks.datasets import dense, scaled

FILE = "table.parquet"


def _measurements(rng, scale, rows, columns):
    """Return a frame of raw columns x0, x1, ..., and a score of deviation 1 to which x0 adds much."""
    X = dense(rng, scale, rows, columns, raw=True)["X"]
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    score = 2 * standard[:, 0] + standard[:, 1:] @ rng.uniform(-1, 1, columns - 1)
    return pd.DataFrame(X).add_prefix("x"), score / score.std()


def _data(table, columns):
    """The results give the shape of X, which is all that is read of it."""
    return {FILE: table, "X": np.zeros((len(table), columns), np.uint8)}


def insurance(rng, scale):
    """Eight numbers and four factors, with a target of each kind that an insurer models."""
    table, score = _measurements(rng, scale, 1_100_000, 8)
    for at, count in enumerate((40, 25, 12, 7)):
        codes = (count * rng.random(len(table)) ** 1.6).astype(int)
        table[f"g{at}"] = pd.Categorical.from_codes(codes, [f"level {k:02}" for k in range(count)])
        score += rng.normal(0, 0.4, count)[codes]
    rate, years = np.exp(score / 2 - 1.2), rng.uniform(0.2, 1, len(table))
    targets = {
        "log_years": np.log(years),
        "claims": rng.poisson(rate * years),
        "calls": rng.negative_binomial(2, 2 / (2 + 8 * rate)),
        "cost": rng.gamma(1.5, 900 * rate),
        "paid": rng.gamma(2.0 * rng.poisson(rate), 400),
        "left": 1 * (score + rng.logistic(size=len(table)) > 1),
    }
    return _data(table.assign(**targets), 12)


def questionnaire(rng, scale):
    """Twenty numbers, an answer on a scale of five, and a skewed amount."""
    table, score = _measurements(rng, scale, 450_000, 20)
    answer = np.searchsorted([-1.8, -0.4, 0.9, 2.2], score + rng.logistic(size=len(table)))
    amount = score + np.exp(score / 4 + rng.normal(size=len(table)) / 2)
    return _data(table.assign(answer=answer, amount=amount), 20)


def employment(rng, scale, move_anywhere):
    """Nine years of workers, who move to any firm each year, or now and then to a nearby one."""
    workers = scaled(230_000, scale)
    firms, shape = workers // 20, (workers, 9)
    table, score = _measurements(rng, 1.0, workers * 9, 4)
    hops = rng.integers(firms, size=shape)
    if not move_anywhere:
        hops[:, 1:] = rng.integers(-4, 5, (workers, 8)) * (rng.random((workers, 8)) < 0.06)
    worker, year = np.indices(shape).reshape(2, -1)
    firm = hops.cumsum(axis=1).ravel() % firms
    effects = rng.normal(size=workers)[worker] + np.cos(7 * firm / firms) + year / 8
    effects += rng.normal(0, 0.6, firms)[firm]
    table["x0"] += table.x0.std() * effects / 3
    wage = score + effects + rng.normal(size=len(table))
    table = table.assign(worker=worker, firm=firm, year=year, wage=wage)
    table["absences"] = rng.poisson(2 * np.exp((score + effects) / 3))
    return _data(table.iloc[rng.permutation(len(table))].reset_index(drop=True), 7)


def chain_of_shops(rng, scale):
    """About 110 rows for each of many shops, in no order."""
    table, score = _measurements(rng, scale, 5_000_000, 3)
    shop = rng.integers(len(table) // 110, size=len(table))
    score *= rng.uniform(0.4, 1.1, shop.max() + 1)[shop]
    sales, sold = score + rng.normal(size=len(table)), score + rng.logistic(size=len(table)) > 0
    return _data(table.assign(shop=shop, sales=sales, sold=1 * sold), 4)
