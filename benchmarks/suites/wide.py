"""A survey of other shapes and ways in, each against the tool that a user would otherwise pick."""

from functools import partial

from benchmarks import datasets
from benchmarks.case import TOLERANCES, Case, Model
from benchmarks.contestants import frames
from benchmarks.contestants.commands import PANDAS, POLARS
from benchmarks.contestants.estimators import intelex, sklearn
from benchmarks.datasets import altered, dense, few_causes, mixed_table, new_rows, table
from benchmarks.objectives import squared_error
from benchmarks.suites.common import (
    CHOLESKY,
    LBFGS,
    LINEAR,
    LOGISTIC,
    NEWTON_CG,
    SINGLE_PRECISION_SLACK,
    USUAL_RIDGE,
    command,
    fitting,
    predicting,
)

USUAL = {"rows": 200_000, "columns": 40, "correlation": 0.5}
ROWS = partial(dense, **USUAL)
WIDE = partial(ROWS, rows=1000, columns=5000)
FRAME = partial(mixed_table, rows=500_000, columns=10, levels=12)
FORMULA = "y ~ x0 * x1 + I(x2 ** 2) + x3:g + C(g)"


def changed(change):
    return partial(altered, change=change, **USUAL)


def linear(name, work, data):
    return fitting(f"linear-{name}", f"least squares, {work}", data, LINEAR, (sklearn(),))


def logistic(name, work, data, classes=2, peers=(LBFGS, CHOLESKY)):
    data = partial(data, classes=classes)
    return fitting(f"logistic-{name}", f"logistic, {work}", data, LOGISTIC, peers)


def both(name, work, data, **more):
    return linear(name, work, data), logistic(name, work, data, **more)


def framed(name, work, data, frame, *peers, **request):
    model = Model(LINEAR.name, request)
    return Case(name, work, data, model, squared_error, frames.fitline(frame), peers, target=1)


# fmt: off
CASES = [
    *both("fortran", "Fortran order", changed(datasets.fortran_order)),
    *both("float32", "float32", changed(datasets.single_precision)),
    *both("weights", "weights", changed(datasets.weighted)),
    *both("dummies", "full dummies", changed(datasets.full_dummies)),
    *both("5-columns", "5 columns", partial(ROWS, rows=1_000_000, columns=5)),
    *both("2000-columns", "2,000 columns", partial(ROWS, rows=20_000, columns=2000),
          peers=(LBFGS,)),
    *both("1000-rows", "1,000 rows", partial(ROWS, rows=1000, columns=20)),
    *both("20000-rows", "20,000 rows", partial(ROWS, rows=20_000)),
    linear("targets", "8 targets", partial(ROWS, targets=8)),
    logistic("3-classes", "3 classes", ROWS, classes=3),
    logistic("100-classes", "100 classes", partial(ROWS, rows=30_000, columns=20), classes=100,
             peers=(LBFGS,)),
    logistic("rare-class", "a class of 1 in 1,000", partial(ROWS, shift=-8.0)),
    logistic("sorted", "sorted rows", changed(datasets.sorted_rows)),
    logistic("separated", "a separated rare level", changed(datasets.separated_level)),
    fitting("ridge", "ridge", ROWS, Model("Ridge", {"alpha": 100.0}), (sklearn(),)),
    fitting("ridge-cv", "RidgeCV, leave one out", ROWS, Model("RidgeCV"), (sklearn(),)),
    fitting("lasso-small", "small lasso", partial(few_causes, rows=500, columns=30),
            Model("Lasso", {"alpha": 0.01}), (sklearn(TOLERANCES),)),
    fitting("linear-intelex", "least squares, too small for Numba",
            partial(ROWS, rows=1_000_000, columns=10), LINEAR, (intelex(), sklearn())),
    logistic("800-columns", "800 columns", partial(ROWS, rows=50_000, columns=800), peers=(LBFGS,)),
    fitting("softmax-ridge", "softmax, 10 classes, L2",
            partial(ROWS, rows=20_000, columns=784, classes=10),
            Model("LogisticRegression", {"C": 0.1}), (LBFGS,)),
    fitting("pixels-raw", "softmax, pixels of 0 to 255", partial(datasets.digits, brightest=255.0),
            Model("LogisticRegression", {"C": 1e-4}), (NEWTON_CG, LBFGS)),
    fitting("probe", "binary, float32 embeddings",
            partial(datasets.embeddings, rows=60_000, columns=768, classes=2),
            USUAL_RIDGE, (LBFGS, NEWTON_CG, CHOLESKY), slack=SINGLE_PRECISION_SLACK),
    fitting("ridge-targets", "ridge, 100 targets", partial(ROWS, rows=30_000, columns=768, targets=100),
            Model("Ridge", {"alpha": 1.0}), (sklearn(),)),
    fitting("ridge-sparse", "ridge, word counts",
            partial(datasets.with_amounts, make=datasets.word_counts, rows=60_000, columns=30_000),
            Model("Ridge", {"alpha": 10.0}), (sklearn(TOLERANCES),)),
    fitting("logistic-cv-one-hot", "LogisticRegressionCV, one-hot columns",
            partial(datasets.one_hot, rows=40_000, levels=(800, 300, 100, 40, 12, 5)),
            Model("LogisticRegressionCV", {"cv": 5, "scoring": "neg_log_loss"}), (LBFGS, NEWTON_CG)),
    fitting("ridge-wide", "ridge, wide", WIDE, Model("Ridge", {"alpha": 100.0}), (sklearn(),)),
    fitting("ridge-cv-wide", "RidgeCV, wide", WIDE, Model("RidgeCV"), (sklearn(),)),
    fitting("lasso-cv-wide", "LassoCV, wide", partial(few_causes, rows=200, columns=5000, density=0.005),
            Model("LassoCV", {"cv": 5}), (sklearn(TOLERANCES[3:]),)),
    framed("pandas", "fitline.fit on pandas", FRAME, "pandas",
           frames.pipeline("pandas"), frames.FORMULA),
    framed("polars", "fitline.fit on Polars", FRAME, "polars", frames.pipeline("polars")),
    framed("arrow", "fitline.fit on Arrow", FRAME, "arrow", frames.pipeline("pandas")),
    framed("formula", "a formula", FRAME, "pandas", frames.FORMULA, formula=FORMULA),
    framed("levels", "a column of 2,000 levels", partial(FRAME, rows=200_000, levels=2000),
           "pandas", frames.pipeline("pandas", TOLERANCES)),
    command("command-parquet", "command, Parquet",
            partial(table, file="table.parquet", rows=1_000_000, columns=19), (POLARS, PANDAS)),
    predicting("predict", "predict", partial(new_rows, rows=2_000_000, columns=20),
               LINEAR, "predict"),
    predicting("predict-proba", "predict_proba, 5 classes",
               partial(new_rows, rows=2_000_000, columns=20, classes=5), LOGISTIC, "predict_proba"),
]
# fmt: on
