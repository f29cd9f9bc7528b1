"""A fit and its printed summary, against statsmodels."""

from dataclasses import replace
from functools import partial

from benchmarks.contestants.estimators import fitline, summarise
from benchmarks.contestants.glms import LOGIT, OLS
from benchmarks.datasets import altered, clustered, dense
from benchmarks.suites.common import LINEAR, LOGISTIC, fitting

ROWS = {"classical": dense, "cluster": partial(altered, change=clustered)}

CASES = [
    fitting(
        f"summary-{kind}-{cov}",
        f"{kind} fit and summary, {cov} errors",
        partial(make, rows=1_000_000, columns=30, raw=True, classes=classes),
        model,
        (replace(peer, settings={"summary": True}),),
        target=5,
        ours=fitline(prepare=summarise, cov=cov),
    )
    for kind, model, classes, peer in (("linear", LINEAR, 0, OLS), ("logistic", LOGISTIC, 2, LOGIT))
    for cov, make in ROWS.items()
]
