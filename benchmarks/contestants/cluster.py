"""Fits to Dask arrays that are already held by two worker processes on this machine."""

from functools import cache
from time import perf_counter
from unittest.mock import patch

import numpy as np

from benchmarks.case import TOLERANCES, Call, Contestant, Fit
from benchmarks.contestants.estimators import MANY_ITERATIONS, build, read

WORKERS, PARTITIONS = 2, 8
# An empty pass is also timed over this many partitions, to find the cost of each further one.
MANY_PARTITIONS = 128


@cache
def client():
    from dask.distributed import Client

    return Client(
        n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


def distribute(data, constant=False):
    """Return X and y on the workers. They are sent once, however many rungs follow."""
    import dask.array as da
    from dask.distributed import wait

    def scatter(array):
        parts = np.array_split(array, PARTITIONS)
        futures = client().scatter(parts, hash=False)
        pairs = zip(futures, parts, strict=True)
        whole = da.concatenate([da.from_delayed(f, part.shape, part.dtype) for f, part in pairs])
        whole = whole.persist()
        wait(whole)
        return whole

    if "distributed" not in data:
        X, y = data["X"], data["y"]
        X = np.column_stack([np.ones(len(y)), X]) if constant else X
        data["distributed"] = scatter(X), scatter(y)
    return data["distributed"]


@cache
def empty_pass(partitions):
    """The seconds that a fold takes when it has nothing to compute."""
    import dask

    from fitline.linalg.wrapping import as_matrix
    from fitline.sources.block import Block
    from fitline.sources.cluster import ClusterSource

    block = Block(as_matrix(np.zeros((1, 1))), np.zeros(1))
    parts = [dask.delayed(lambda: block, pure=False)() for _ in range(partitions)]
    source, times = ClusterSource(parts, partitions, 1), []
    for _ in range(5):
        start = perf_counter()
        source.fold(lambda block: 0)
        times.append(perf_counter() - start)
    return min(times)


def fit_fitline(data, model):
    from fitline.sources.cluster import ClusterSource

    X, y = distribute(data)
    estimator = build("fitline", model)
    few, many = empty_pass(PARTITIONS), empty_pass(MANY_PARTITIONS)
    each = (many - few) / (MANY_PARTITIONS - PARTITIONS)

    def note():
        with patch.object(
            ClusterSource, "fold", autospec=True, side_effect=ClusterSource.fold
        ) as f:
            estimator.fit(X, y)
        return (
            f"Passes: {f.call_count}. An empty pass over {PARTITIONS} partitions takes "
            f"{1e3 * few:.1f} ms, and {1e3 * each:.2f} ms for each further one. "
            "Memory is the client's only."
        )

    return Call(lambda: estimator.fit(X, y), read, note)


def fit_dask_glm(data, model, solver, **settings):
    from dask_glm import algorithms, families

    # The constant is added outside the timing, which favours dask-glm.
    X, y = distribute(data, constant=True)
    family = families.Logistic if model.logistic else families.Normal
    solve = getattr(algorithms, solver)
    settings = {"max_iter": MANY_ITERATIONS} | settings
    return Call(lambda: solve(X, y, family=family, **settings), lambda w: Fit(w[1:], w[0]))


FITLINE = Contestant("fitline", fit_fitline, warm_up=90.0)
# Its Newton takes max_iter + 1 steps. Its L-BFGS measures the gradient of the summed loss.
STEPS = tuple({"max_iter": steps} for steps in range(10))
GRADIENTS = ({"tol": 1e3}, {"tol": 1e2}, {"tol": 10.0}, {"tol": 1.0}, *TOLERANCES)
NEWTON = Contestant("dask-glm", fit_dask_glm, {"solver": "newton", "normalize": False}, STEPS, 10.0)
LBFGS = Contestant("dask-glm", fit_dask_glm, {"solver": "lbfgs"}, GRADIENTS, 10.0)
