"""Made-up data, textbook fits in plain NumPy, and the places where rows can live."""

import runpy
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from scipy import special
from threadpoolctl import threadpool_limits

from fitline import FitlineWarning


class Optimum(NamedTuple):
    """Coefficients of [1, x], against the first class if there are classes."""

    w: np.ndarray
    se: np.ndarray


class Textbook:
    """What the tests share. All draws come from one seeded generator."""

    def __init__(self):
        self.rng = np.random.default_rng(7)

    def columns(self, n, p, raw=False):
        """Return normal columns; `raw` ones are correlated, with their own units and offsets."""
        X = self.rng.normal(size=(n, p))
        if raw:
            for j in range(1, p):
                X[:, j] = 0.9 * X[:, j - 1] + 0.19**0.5 * X[:, j]
            X = (X + self.rng.uniform(-20, 20, p)) * np.geomspace(0.01, 1000, p)
        return X

    def scores(self, X, count):
        p = X.shape[1]
        slopes = self.rng.uniform(0.5, 1.5, (p, count)) * self.rng.choice([-1, 1], (p, count))
        return (X - X.mean(axis=0)) / X.std(axis=0) @ slopes / p**0.5

    def target(self, X, n_classes=0):
        """Return numbers, or labels from 0, that depend on every column."""
        if not n_classes:
            return 3 + self.scores(X, 1)[:, 0] + self.rng.normal(size=len(X))
        eta = np.c_[np.zeros(len(X)), self.scores(X, n_classes - 1)]
        return (eta + self.rng.gumbel(size=eta.shape)).argmax(axis=1)

    @staticmethod
    def w(model):
        """Return an estimator's coefficients in the form of `Optimum.w`."""
        w = np.column_stack([np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)])
        return w[1:] - w[0] if len(getattr(model, "classes_", ())) > 2 else w

    @staticmethod
    def least_squares(X, y, weights=None):
        weights = np.ones(len(X)) if weights is None else weights
        mean, scale = np.average(X, 0, weights), X.std(axis=0)
        Z = np.c_[np.ones(len(X)), (X - mean) / scale] * weights[:, None] ** 0.5
        w = np.linalg.lstsq(Z, y * weights**0.5)[0]
        return np.r_[w[0] - w[1:] / scale @ mean, w[1:] / scale][None]

    @staticmethod
    def newton(X, y, weights=None, offset=0.0, ridge=0.0):
        """Minimise the summed cross-entropy plus sum(ridge coef²) / 2."""
        (n, p), K = X.shape, y.max()
        weights = np.ones(n) if weights is None else weights
        mean, scale = X.mean(axis=0), X.std(axis=0)
        Z, Y = np.c_[np.ones(n), (X - mean) / scale].T, np.eye(K + 1)[:, y]
        l2 = np.tile(np.r_[0, ridge / scale**2], K)

        def measure(w):
            eta = np.vstack([np.zeros(n), w.reshape(K, -1) @ Z + offset])
            logs = special.log_softmax(eta, axis=0)
            return -(logs * Y).sum(axis=0) @ weights + l2 @ w**2 / 2, np.exp(logs[1:])

        w = np.zeros(K * (1 + p))
        loss, P = measure(w)
        for _ in range(60):
            gradient = ((P - Y[1:]) * weights @ Z.T).ravel() + l2 * w
            H = np.diag(l2) + np.block(
                [
                    [Z * (weights * P[j] * ((j == k) - P[k])) @ Z.T for k in range(K)]
                    for j in range(K)
                ]
            )
            step = np.linalg.solve(H, gradient)
            while (trial := measure(w - step))[0] > loss * (1 + 1e-12):
                step /= 2
            w, (loss, P) = w - step, trial
            if np.abs(step).max() < 1e-8:
                B = np.diag(np.r_[1, 1 / scale])
                B[0, 1:] = -mean / scale
                B = np.kron(np.eye(K), B)
                se = np.diag(B @ np.linalg.inv(H) @ B.T) ** 0.5
                return Optimum((B @ w).reshape(K, -1), se.reshape(K, -1))
        raise AssertionError("The reference did not converge.")

    @staticmethod
    def violation(model, X, y, strength, l1_ratio, factor=1.0):
        """Return the largest breach of the optimality conditions, as a share of the strength.

        The objective is the mean loss plus `strength` times the elastic-net penalty.
        """
        coef = np.atleast_2d(model.coef_)
        eta = X @ coef.T + model.intercept_
        if not hasattr(model, "classes_"):
            errors = eta - y.reshape(eta.shape)
        elif len(coef) == 1:
            errors = special.expit(eta) - y[:, None]
        else:
            errors = special.softmax(eta, axis=1) - np.eye(len(coef))[y]
        slope = (X.T @ errors).T / len(y) / strength + factor * (1 - l1_ratio) * coef
        l1 = factor * l1_ratio
        breach = np.where(coef == 0, np.abs(slope) - l1, np.abs(slope + l1 * np.sign(coef)))
        return max(breach.max(), np.abs(errors.mean(axis=0)).max() / strength)


@pytest.fixture
def book():
    return Textbook()


@pytest.fixture(scope="module", autouse=True)
def quiet_blas():
    """BLAS's own threads make the references crawl on a busy machine. Tests of threads set n_jobs."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def unexpected_warnings_fail():
    with warnings.catch_warnings():
        warnings.simplefilter("error", FitlineWarning)
        warnings.simplefilter("error", RuntimeWarning)
        yield


@pytest.fixture(params=["stand-in", "real"])
def cupy(request, monkeypatch):
    if request.param == "stand-in":
        module = runpy.run_path(str(Path(__file__).with_name("cupy_stand_in.py")))["module"]
        monkeypatch.setitem(sys.modules, "cupy", module)
        return module
    module = pytest.importorskip("cupy")
    if not module.cuda.is_available():
        pytest.skip("There is no GPU.")
    return module
