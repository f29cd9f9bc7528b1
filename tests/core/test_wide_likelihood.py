"""Wide fits take most steps in float32, and still keep their promise. The judge is scikit-learn."""

import numpy as np
import pytest
from scipy import special
from sklearn import linear_model
from sklearn.datasets import load_digits

import fitline
from fitline.fitting import plan
from fitline.fitting.likelihood import solve
from fitline.objectives import by_rows

PIXELS, DIGITS = load_digits(return_X_y=True)
X = np.c_[PIXELS, PIXELS[:, 10:50] * PIXELS[:, 11:51] / 16] / 16


@pytest.fixture(autouse=True)
def all_is_large(monkeypatch):
    monkeypatch.setattr(plan, "FEWEST_SINGLE_PRODUCTS", 0)
    monkeypatch.setattr(plan, "CHEAP_HESSIAN", 0)


def objective(model, X, y):
    scores = X.astype(float) @ model.coef_.T + model.intercept_
    scores = scores if scores.shape[1] > 1 else np.c_[0 * scores, scores]
    return -special.log_softmax(scores, 1)[np.arange(len(y)), y].sum() + (model.coef_**2).sum() / 2


@pytest.fixture(scope="module", params=[2, 10])
def solved(request):
    y = DIGITS % request.param
    return y, linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)


@pytest.mark.parametrize("blocks", [0, np.inf], ids=["Kronecker", "blocks"])
@pytest.mark.parametrize("shift", [0, 1e7])
def test_six_digits(solved, blocks, shift, monkeypatch):
    monkeypatch.setattr(by_rows, "MOST_BLOCK_ENTRIES", blocks)
    y, reference = solved
    model = fitline.LogisticRegression(C=1).fit(X + shift, y)
    assert model.converged_
    np.testing.assert_allclose(model.coef_, reference.coef_, atol=2e-5)


@pytest.mark.parametrize(("dtype", "share"), [(np.float64, 3e-7), (np.float32, 5e-6)])
def test_a_large_fit_is_within_its_share_of_the_loss(solved, dtype, share, monkeypatch):
    monkeypatch.setattr(solve, "LARGE_PRODUCT", 0)
    monkeypatch.setattr(solve, "SMALL_ROWS", 0)
    y, reference = solved
    model = fitline.LogisticRegression(C=1).fit(X.astype(dtype), y)
    assert objective(model, X, y) < (1 + share) * objective(reference, X, y)
