"""Libraries with their own way to state a generalised linear model."""

import numpy as np

from benchmarks.case import TOLERANCES, Call, Contestant, Fit
from benchmarks.contestants.estimators import MANY_ITERATIONS, read


def mean_penalty(data, model):
    """The strength and L1 share of the penalty, as it is added to the mean loss."""
    if model.name == "Lasso":
        return model.params["alpha"], 1.0
    return 1 / (model.params.get("C", np.inf) * len(data["y"])), model.params.get("l1_ratio", 0.0)


def fit_glum(data, model, tol):
    from glum import GeneralizedLinearRegressor

    alpha, l1_ratio = mean_penalty(data, model)
    family = "binomial" if model.logistic else "normal"
    glm = GeneralizedLinearRegressor(
        family=family, alpha=alpha, l1_ratio=l1_ratio, gradient_tol=tol
    )
    X, y, weights = data["X"], data["y"], data["weights"]
    return Call(lambda: glm.fit(X, y, sample_weight=weights), read)


def fit_statsmodels(data, model, summary=False, **settings):
    import statsmodels.api as sm

    # The constant is added outside the timing, which favours statsmodels.
    X, y = np.column_stack([np.ones(len(data["y"])), data["X"]]), data["y"]
    if data["groups"] is not None:
        settings |= {"cov_type": "cluster", "cov_kwds": {"groups": data["groups"]}}

    def run():
        if model.logistic:
            fitted = sm.Logit(y, X).fit(disp=False, **settings)
        else:
            fitted = sm.OLS(y, X).fit(**settings)
        if summary:
            str(fitted.summary())
        return fitted.params

    return Call(run, lambda params: Fit(params[1:], params[0]))


def fit_adelie(data, model, order, tol):
    import adelie
    import joblib

    alpha, _ = mean_penalty(data, model)
    X, y = data["X"], data["y"].astype(float)
    family = adelie.glm.binomial if model.logistic else adelie.glm.gaussian
    threads = joblib.cpu_count()

    def run():
        return adelie.grpnet(
            np.asarray(X, order=order),
            family(y),
            lmda_path=np.array([alpha]),
            tol=tol,
            irls_tol=tol,
            early_exit=False,
            progress_bar=False,
            n_threads=threads,
        )

    return Call(run, lambda state: Fit(state.betas[-1].toarray(), state.intercepts[-1]))


def fit_skglm(data, model, tol):
    from skglm import Lasso, SparseLogisticRegression

    alpha, _ = mean_penalty(data, model)
    make = SparseLogisticRegression if model.logistic else Lasso
    X, y = data["X"], data["y"]
    # Compile all its kernels first: a loose tolerance may stop before it has used some.
    make(alpha=1e-3).fit(X[:200, :10].copy(), y[:200])
    estimator = make(alpha=alpha, tol=tol, max_iter=MANY_ITERATIONS)
    return Call(lambda: estimator.fit(X, y), read)


GLUM = Contestant("glum", fit_glum, ladder=TOLERANCES)
OLS = Contestant("statsmodels", fit_statsmodels)
LOGIT = Contestant("statsmodels", fit_statsmodels, ladder=TOLERANCES)
# It is faster on Fortran order, but that takes a copy: both ways are tried.
ADELIE = tuple(Contestant("adelie", fit_adelie, {"order": order}, TOLERANCES) for order in "FC")
SKGLM = Contestant("skglm", fit_skglm, ladder=TOLERANCES)
