"""Fits on a local Dask cluster, against dask-glm."""

from functools import partial

from benchmarks.contestants.cluster import FITLINE, LBFGS, NEWTON
from benchmarks.datasets import dense
from benchmarks.suites.common import LINEAR, LOGISTIC, fitting

ROWS = partial(dense, rows=2_000_000, columns=50, correlation=0.5)
on_dask = partial(fitting, peers=(NEWTON, LBFGS), target=2, ours=FITLINE)

CASES = [
    on_dask("dask-linear", "least squares on Dask", ROWS, LINEAR),
    on_dask("dask-binary", "binary on Dask", partial(ROWS, classes=2), LOGISTIC),
]
