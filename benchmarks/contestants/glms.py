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


def fit_adelie(data, model, tol):
    import adelie
    import joblib

    alpha, _ = mean_penalty(data, model)
    # Column order is what it asks for, and the copy is made outside the timing.
    X, y = np.asfortranarray(data["X"]), data["y"].astype(float)
    family = adelie.glm.binomial if model.logistic else adelie.glm.gaussian

    def run():
        return adelie.grpnet(
            X,
            family(y),
            lmda_path=np.array([alpha]),
            tol=tol,
            irls_tol=tol,
            early_exit=False,
            progress_bar=False,
            n_threads=joblib.cpu_count(),
        )

    return Call(run, lambda state: Fit(state.betas[-1].toarray(), state.intercepts[-1]))


def fit_skglm_logistic(data, model, tol):
    from skglm import SparseLogisticRegression

    alpha, _ = mean_penalty(data, model)
    estimator = SparseLogisticRegression(alpha=alpha, tol=tol, max_iter=MANY_ITERATIONS)
    X, y = data["X"], data["y"]
    return Call(lambda: estimator.fit(X, y), read)


GLUM = Contestant("glum", fit_glum, ladder=TOLERANCES)
OLS = Contestant("statsmodels", fit_statsmodels)
LOGIT = Contestant("statsmodels", fit_statsmodels, ladder=TOLERANCES)
ADELIE = Contestant("adelie", fit_adelie, ladder=TOLERANCES[3:])
SKGLM_LOGISTIC = Contestant("skglm", fit_skglm_logistic, ladder=TOLERANCES, warm_up=90.0)
