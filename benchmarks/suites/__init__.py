"""The cases, by suite."""

from benchmarks.suites import cluster, core, gpu, inference, metrics, solvers, tables, wide

SUITES = {
    "core": core.CASES,
    "tables": tables.CASES,
    "solvers": solvers.CASES,
    "inference": inference.CASES,
    "metrics": metrics.CASES,
    "dask": cluster.CASES,
    "wide": wide.CASES,
    "gpu": gpu.CASES,
}
