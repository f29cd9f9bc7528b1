"""Libraries that share scikit-learn's estimator names."""

from functools import partial
from importlib import import_module

import numpy as np

from benchmarks.case import TOLERANCES, Call, Contestant, Fit

MODULES = {
    "fitline": "fitline",
    "scikit-learn": "sklearn.linear_model",
    "scikit-learn-intelex": "sklearnex.linear_model",
    "celer": "celer",
}
# So many that a peer stops at its tolerance or the time cap, and at nothing else.
MANY_ITERATIONS = 100_000


def build(library, model, estimator=None, **settings):
    """Make the estimator. A peer's defaults give way where they would change the problem."""
    made = getattr(import_module(MODULES[library]), estimator or model.name)()
    params = model.params | settings
    if library != "fitline":
        same_problem = {
            "C": np.inf,
            "max_iter": MANY_ITERATIONS,
            "use_legacy_attributes": False,
            "l1_ratios": (0,),
        }
        params = {k: v for k, v in same_problem.items() if k in made.get_params()} | params
    return made.set_params(**params)


def read(fitted):
    chosen = {
        name: float(np.ravel(getattr(fitted, f"{name}_"))[0])
        for name in ("alpha", "C")
        if hasattr(fitted, f"{name}_")
    }
    return Fit(fitted.coef_, fitted.intercept_, chosen)


def fit(library, data, model, standardised=False, **settings):
    estimator = build(library, model, **settings)
    X, y = data["X"], data["y"]
    weights = {} if data["weights"] is None else {"sample_weight": data["weights"]}
    if not standardised:
        return Call(lambda: estimator.fit(X, y, **weights), read)

    def standardise_and_fit():
        mean = X.mean(axis=0)
        Z = X - mean
        deviation = np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z))
        Z /= deviation
        coef = estimator.fit(Z, y, **weights).coef_ / deviation
        return Fit(coef, estimator.intercept_ - coef @ mean)

    return Call(standardise_and_fit)


def predict(library, data, model, method):
    """Time `method` on X, with a model that was fitted to other rows."""
    exact = {"tol": 1e-12, "solver": "newton-cholesky"}
    settings = exact if model.logistic and library != "fitline" else {}
    fitted = build(library, model, **settings).fit(data["X_train"], data["y_train"])
    return Call(partial(getattr(fitted, method), data["X"]))


def summarise(library, data, model, cov):
    estimator, X, y, groups = build(library, model), data["X"], data["y"], data["groups"]

    def run():
        str(estimator.fit(X, y).summary(X, y, cov=cov, groups=groups))
        return estimator

    return Call(run, read)


def metric(library, data, model):
    module = import_module("fitline.metrics" if library == "fitline" else "sklearn.metrics")
    return Call(partial(getattr(module, model.name), data["y"], data["X"], **model.params))


def contestant(library, ladder=({},), prepare=fit, **settings):
    # On a fresh install, fitline's first call compiles its kernels.
    warm_up = 90.0 if library == "fitline" else Contestant.warm_up
    return Contestant(library, partial(prepare, library), settings, ladder, warm_up)


fitline = partial(contestant, "fitline")
sklearn = partial(contestant, "scikit-learn")
intelex = partial(contestant, "scikit-learn-intelex")
celer = partial(contestant, "celer", TOLERANCES)
