"""The cases, by suite."""

from benchmarks.suites import cluster, core, gpu, inference, metrics, solvers, wide

SUITES = {
    "core": core.CASES,
    "solvers": solvers.CASES,
    "inference": inference.CASES,
    "metrics": metrics.CASES,
    "dask": cluster.CASES,
    "wide": wide.CASES,
    "gpu": gpu.CASES,
}
