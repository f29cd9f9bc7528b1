"""The headline cases. The likeliest winner comes first among the peers, and caps the others."""

from functools import partial

from benchmarks.case import TOLERANCES, Case, Model
from benchmarks.contestants.commands import PANDAS, POLARS
from benchmarks.contestants.estimators import celer, intelex, sklearn
from benchmarks.contestants.frames import RECORDS, SUMMARIES
from benchmarks.contestants.glms import ADELIE, GLUM, LOGIT, OLS, SKGLM
from benchmarks.datasets import (
    dense,
    digits,
    embeddings,
    few_causes,
    flights,
    mixed_table,
    new_rows,
    table,
    word_counts,
)
from benchmarks.objectives import checksum, squared_error
from benchmarks.suites.common import (
    CHOLESKY,
    INTELEX_LBFGS,
    INTELEX_STANDARDISED,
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

NORMAL_EQUATIONS = sklearn(estimator="Ridge", alpha=0, solver="cholesky")
LEAST_SQUARES = (intelex(), NORMAL_EQUATIONS, sklearn(), GLUM, OLS)

# fmt: off
CASES = [
    fitting("tall", "least squares, tall, raw",
            partial(dense, rows=900_000, columns=110, raw=True),
            LINEAR, LEAST_SQUARES, target=2.2),
    fitting("narrow", "least squares, narrow, raw",
            partial(dense, rows=8_000_000, columns=9, raw=True),
            LINEAR, LEAST_SQUARES[:3], target=3),
    fitting("broad", "least squares, broad",
            partial(dense, rows=60_000, columns=900),
            LINEAR, LEAST_SQUARES[:3], target=2.2),
    fitting("binary", "binary, independent columns",
            partial(dense, rows=900_000, columns=110, classes=2),
            LOGISTIC, (INTELEX_LBFGS, LBFGS, GLUM), target=2.2),
    fitting("binary-raw", "binary, raw",
            partial(dense, rows=900_000, columns=110, classes=2, raw=True),
            LOGISTIC, (CHOLESKY, GLUM, INTELEX_STANDARDISED), target=8),
    fitting("binary-flights", "binary, flights",
            partial(flights, classes=2),
            LOGISTIC, (CHOLESKY, GLUM, INTELEX_STANDARDISED, LOGIT), target=6),
    fitting("softmax", "softmax, 9 classes, correlated",
            partial(dense, rows=180_000, columns=56, classes=9, correlation=0.9),
            LOGISTIC, (INTELEX_LBFGS, LBFGS, CHOLESKY), target=20),
    fitting("softmax-flights", "softmax, 5 classes, flights",
            partial(flights, classes=5),
            LOGISTIC, (CHOLESKY, INTELEX_STANDARDISED), target=20),
    fitting("embeddings", "softmax, 90 classes, float32 embeddings",
            partial(embeddings, rows=28_000, columns=768, classes=90),
            USUAL_RIDGE, (NEWTON_CG, LBFGS), target=5, slack=SINGLE_PRECISION_SLACK),
    fitting("pixels", "softmax, MNIST pixels", digits, USUAL_RIDGE, (NEWTON_CG, LBFGS), target=2),
    fitting("words", "binary, word counts, L2",
            partial(word_counts, rows=150_000, columns=120_000),
            USUAL_RIDGE, (NEWTON_CG, LBFGS), target=15),
    fitting("lasso-tall", "lasso, tall",
            partial(few_causes, rows=90_000, columns=450),
            Model("Lasso", {"alpha": 0.01}),
            (sklearn(TOLERANCES, precompute=True), sklearn(TOLERANCES),
             SKGLM, celer(), *ADELIE), target=2),
    fitting("lasso-wide", "lasso, wide",
            partial(few_causes, rows=900, columns=18_000, density=0.005),
            Model("Lasso", {"alpha": 0.05}),
            (SKGLM, celer(), *ADELIE, sklearn(TOLERANCES)), target=2),
    # celer's LassoCV does not run with scikit-learn 1.9.
    fitting("lasso-cv", "LassoCV, 5 folds",
            partial(few_causes, rows=90_000, columns=220),
            Model("LassoCV", {"cv": 5}), (sklearn(TOLERANCES),), target=8),
    fitting("logistic-l1", "binary, L1",
            partial(dense, rows=90_000, columns=220, classes=2, correlation=0.5, density=0.1),
            Model("LogisticRegression", {"C": 0.01, "l1_ratio": 1.0}),
            (GLUM, *ADELIE, SKGLM, sklearn(TOLERANCES, solver="saga")), target=2),
    fitting("logistic-cv", "LogisticRegressionCV, 5 folds",
            partial(dense, rows=90_000, columns=56, classes=2, correlation=0.5),
            Model("LogisticRegressionCV", {"cv": 5, "scoring": "neg_log_loss"}),
            (LBFGS, CHOLESKY), target=2),
    fitting("small-linear", "small least squares",
            partial(dense, rows=700, columns=8),
            LINEAR, (OLS, sklearn(), intelex()), target=3),
    fitting("small-binary", "small binary",
            partial(dense, rows=700, columns=8, classes=2),
            LOGISTIC, (LOGIT, CHOLESKY, LBFGS), target=3),
    Case("small-formula", "small formula, with its summary",
         partial(mixed_table, rows=700, columns=3, levels=3),
         Model(LINEAR.name, {"formula": "y ~ x0 + x1 + x2 + g"}), squared_error, *SUMMARIES, target=15),
    Case("record", "one record from a dict", partial(mixed_table, rows=5000, columns=8, levels=40),
         LINEAR, checksum, *RECORDS, target=100, slack=1e-4),
    predicting("one-row", "predict_proba of one row",
               partial(new_rows, rows=1, columns=8, classes=2),
               LOGISTIC, "predict_proba", target=7),
    command("command-small", "command, small file, cold",
            partial(table, file="table.csv", rows=300, columns=19),
            (PANDAS, POLARS), target=2.5),
    command("command-large", "command, large CSV",
            partial(table, file="table.csv", rows=4_000_000, columns=19),
            (POLARS,), target=2),
]
# fmt: on
