"""The kinds of case that several suites use."""

from benchmarks import objectives
from benchmarks.case import TOLERANCES, Case, Model
from benchmarks.contestants import commands
from benchmarks.contestants.estimators import fitline, intelex, predict, sklearn

OBJECTIVES = {
    "LinearRegression": objectives.squares,
    "Ridge": objectives.ridge,
    "Lasso": objectives.lasso,
    "LogisticRegression": objectives.cross_entropy,
}
LINEAR, LOGISTIC = Model("LinearRegression"), Model("LogisticRegression")
USUAL_RIDGE = Model("LogisticRegression", {"C": 1.0})
# On float32 data, an objective this near the best one counts as the same answer.
SINGLE_PRECISION_SLACK = 1e-5

CHOLESKY = sklearn(TOLERANCES, solver="newton-cholesky")
NEWTON_CG = sklearn(TOLERANCES, solver="newton-cg")
LBFGS = sklearn(TOLERANCES, solver="lbfgs")
INTELEX_LBFGS = intelex(TOLERANCES, solver="lbfgs")
INTELEX_STANDARDISED = intelex(TOLERANCES, solver="lbfgs", standardised=True)


def fitting(name, work, data, model, peers, target=1, ours=None, **more):
    """A fit to arrays, by default with fitline's default settings."""
    objective = OBJECTIVES[model.name.removesuffix("CV")]
    return Case(name, work, data, model, objective, ours or fitline(), peers, target, **more)


def predicting(name, work, data, model, method, target=1):
    ours, peer = (library(prepare=predict, method=method) for library in (fitline, sklearn))
    return Case(name, work, data, model, objectives.checksum, ours, (peer,), target)


def command(name, work, data, peers, target=1):
    return fitting(name, work, data, LINEAR, peers, target, ours=commands.FITLINE)
