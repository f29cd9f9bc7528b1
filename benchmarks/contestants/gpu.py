"""Fits to CuPy arrays that are already on the device."""

import os
from functools import partial

from benchmarks.case import TOLERANCES, Call, Contestant, Fit
from benchmarks.contestants.estimators import build


def on_device(data, solve):
    """Time `solve(X, y) -> coef, intercept` until the device has finished."""
    import cupy

    if "device" not in data:
        data["device"] = cupy.asarray(data["X"]), cupy.asarray(data["y"])

    def run():
        answer = solve(*data["device"])
        cupy.cuda.Device().synchronize()
        return answer

    return Call(run, lambda answer: Fit(*map(cupy.asnumpy, answer)))


def fit_estimator(library, data, model, **settings):
    # SciPy reads this when it is imported, and scikit-learn needs it to take CuPy arrays.
    os.environ["SCIPY_ARRAY_API"] = "1"
    import sklearn

    sklearn.set_config(array_api_dispatch=library == "scikit-learn")
    estimator = build(library, model, **settings)
    return on_device(data, lambda X, y: (estimator.fit(X, y).coef_, estimator.intercept_))


def newton(xp, logistic, steps, X, y):
    """Undamped Newton from zeros. The first class of a softmax is the reference."""
    Y = y[:, None] == xp.arange(1, int(y.max()) + 1) if logistic else y[:, None]
    K, width = Y.shape[1], X.shape[1] + 1
    w = xp.zeros((K, width))
    for _ in range(steps):
        mean = X @ w[:, 1:].T + w[:, 0]
        if logistic:
            odds = xp.exp(mean)
            mean = odds / (1 + odds.sum(axis=1, keepdims=True))
        residual = mean - Y
        gradient = xp.column_stack([residual.sum(axis=0), residual.T @ X])
        hessian = xp.empty((K, width, K, width))
        for j in range(K):
            for k in range(j + 1):
                h = mean[:, j] * ((j == k) - mean[:, k]) if logistic else xp.ones(len(X))
                block = hessian[j, :, k]
                block[0, 0] = h.sum()
                block[0, 1:] = block[1:, 0] = h @ X
                block[1:, 1:] = (X * h[:, None] if logistic else X).T @ X
                hessian[k, :, j] = block
        w -= xp.linalg.solve(hessian.reshape(w.size, w.size), gradient.ravel()).reshape(w.shape)
    if K > 1:
        w = xp.vstack([xp.zeros(width), w])
    return w[:, 1:], w[:, 0]


def fit_newton(data, model, steps):
    import cupy

    return on_device(data, partial(newton, cupy, model.logistic, steps))


FITLINE = Contestant("fitline", partial(fit_estimator, "fitline"), warm_up=90.0)
LBFGS = Contestant("scikit-learn", partial(fit_estimator, "scikit-learn"), {}, TOLERANCES, 90.0)
NEWTON = Contestant("cupy", fit_newton, {}, tuple({"steps": n} for n in range(1, 13)), 90.0)
