"""Fits on the GPU, against scikit-learn on CuPy and plain CuPy Newton."""

from functools import partial

from benchmarks.contestants.gpu import FITLINE, LBFGS, NEWTON
from benchmarks.datasets import dense
from benchmarks.suites.common import LINEAR, LOGISTIC, fitting

ROWS = partial(dense, rows=10_000_000, columns=100)
on_gpu = partial(fitting, ours=FITLINE, needs_gpu=True)

CASES = [
    on_gpu("gpu-linear", "least squares on the GPU", ROWS, LINEAR, (NEWTON,)),
    *(
        on_gpu(
            f"gpu-{kind}-{columns}",
            f"{kind} on the GPU, {columns} columns",
            partial(ROWS, classes=classes, raw=columns == "raw"),
            LOGISTIC,
            (NEWTON, LBFGS),
            target=2,
        )
        for kind, classes in (("binary", 2), ("softmax", 5))
        for columns in ("independent", "raw")
    ),
]
