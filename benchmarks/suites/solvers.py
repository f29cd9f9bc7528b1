"""Each named solver beside scikit-learn's like one, both at their loosest sufficient setting."""

from functools import partial

from benchmarks.case import TOLERANCES, Model
from benchmarks.contestants.estimators import fitline, sklearn
from benchmarks.datasets import dense, few_causes
from benchmarks.suites.common import CHOLESKY, LBFGS, LINEAR, LOGISTIC, fitting

EPOCHS = tuple({"max_iter": epochs} for epochs in (1, 2, 3, 4, 6, 8, 12, 20, 30, 50, 100))
# Stochastic steps only come near the optimum.
SGD_SLACK = 1e-3

NUMBERS = partial(dense, rows=300_000, columns=50, correlation=0.5)
LABELS = partial(NUMBERS, classes=2)
CLASSES = partial(NUMBERS, rows=100_000, classes=5)
FEW_CAUSES = partial(few_causes, rows=50_000, columns=300)


def named(solver, kind, data, model, *peers):
    name, ours = f"{solver}-{kind}", fitline(TOLERANCES, solver=solver)
    return fitting(name, f"{solver}, {kind}", data, model, peers, ours=ours, reference=fitline())


def sgd(kind, data, model, **peer):
    plain = partial(sklearn, EPOCHS, **peer, penalty=None, tol=None, random_state=0)
    peers = (plain(learning_rate="constant", eta0=0.003, average=True), plain())
    more = {"ours": fitline(EPOCHS, solver="sgd", random_state=0), "reference": fitline()}
    return fitting(f"sgd-{kind}", f"sgd, {kind}", data, model, peers, slack=SGD_SLACK, **more)


CASES = [
    sgd("linear", NUMBERS, LINEAR, estimator="SGDRegressor"),
    sgd("binary", LABELS, LOGISTIC, estimator="SGDClassifier", loss="log_loss"),
    named("lbfgs", "binary", LABELS, LOGISTIC, LBFGS),
    named("newton", "binary", LABELS, LOGISTIC, CHOLESKY),
    named("lbfgs", "softmax", CLASSES, LOGISTIC, LBFGS),
    named("newton", "softmax", CLASSES, LOGISTIC, CHOLESKY),
    named("cd", "lasso", FEW_CAUSES, Model("Lasso", {"alpha": 0.01}), sklearn(TOLERANCES)),
]
