"""Wide and sparse penalised fits meet their optimality conditions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import linear_model as reference
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import fitline
from fitline import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from fitline.linalg.compiling import compiled
from fitline.solvers.l1.sweeps import gram_sweeps

storages = pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])


def words(book, n, p, per_row):
    """Return counts of words, of which a few are common and most are rare."""
    columns = (p ** book.rng.uniform(size=n * per_row)).astype(int) - 1
    X = sparse.csr_array((np.ones(len(columns)), (np.arange(n).repeat(per_row), columns)), (n, p))
    return X, X @ book.rng.normal(size=(p, 3)) + book.rng.gumbel(size=(n, 3))


@storages
@pytest.mark.parametrize("alpha", [0.1, 0.001])
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_more_columns_than_rows(book, l1_ratio, alpha, storage):
    X = book.columns(40, 300) + book.columns(40, 1) + 5
    X[:, 1], X[:, 2] = X[:, 0], 1
    y = book.target(X[:, 3:9]) + X[:, 0]
    model = ElasticNet(alpha, l1_ratio=l1_ratio).fit(storage(X), y)
    assert book.violation(model, X, y, alpha, l1_ratio) < 1e-4


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_sparse_logistic_fits_with_hundreds_of_coefficients(book, l1_ratio, n_classes):
    X, scores = words(book, 1200, 5000, 20)
    y = scores[:, :n_classes].argmax(axis=1)
    model = LogisticRegression(C=3, l1_ratio=l1_ratio).fit(X, y)
    assert np.count_nonzero(model.coef_) > 300
    assert book.violation(model, X, y, 1 / (3 * len(y)), l1_ratio) < 1e-3


@pytest.mark.parametrize(
    ("model", "l1_ratio"),
    [
        (Ridge(1), 0),
        (Lasso(1 / 300), 1),
        (LogisticRegression(C=1), 0),
        (LogisticRegression(C=1, l1_ratio=1), 1),
    ],
    ids=repr,
)
def test_a_million_sparse_columns(book, model, l1_ratio):
    X, scores = words(book, 300, 1_000_000, 10)
    y = 1 * (scores[:, 0] > np.median(scores[:, 0]))
    assert book.violation(model.fit(X, y), X, y, 1 / 300, l1_ratio) < 1e-3


@storages
@pytest.mark.parametrize("p", [6, 150])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_penalty_factor(book, n_classes, l1_ratio, p, storage):
    X = book.columns(100, p) + 2
    y, factor = book.target(X[:, :6], n_classes), np.r_[0, book.rng.uniform(0.5, 2, p - 1)]
    if n_classes:
        model = LogisticRegression(C=0.2, l1_ratio=l1_ratio, penalty_factor=factor)
    else:
        model = ElasticNet(0.05, l1_ratio=l1_ratio, penalty_factor=factor)
    assert book.violation(model.fit(storage(X), y), X, y, 0.05, l1_ratio, factor) < 1e-4


@storages
@pytest.mark.parametrize("shape", [(60, 8), (3100, 305)])
def test_positive_is_non_negative_least_squares(book, shape, storage):
    X = book.columns(*shape)
    y = book.target(X)
    model = LinearRegression(positive=True).fit(storage(X), y)
    assert_allclose(model.coef_, optimize.nnls(X - X.mean(axis=0), y - y.mean())[0], atol=1e-7)


@storages
@pytest.mark.parametrize("shape", [(80, 6), (30, 120)])
@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV", "ElasticNetCV"])
def test_cross_validation_chooses_as_scikit_learn_does(book, name, shape, storage):
    X, weights = book.columns(*shape) + 1, book.rng.uniform(0.5, 2, shape[0])
    y, alphas = book.target(X[:, :3]), np.geomspace(0.03, 30, 8)
    tight = {} if name == "RidgeCV" else {"tol": 1e-10, "max_iter": 100_000}
    expected = getattr(reference, name)(alphas=alphas, **tight).fit(X, y, weights)
    model = getattr(fitline, name)(alphas=alphas).fit(storage(X), y, weights)
    assert model.alpha_ == pytest.approx(expected.alpha_)
    assert_allclose(model.coef_, expected.coef_, atol=1e-5)


def test_a_sweep_is_soft_thresholding_one_coefficient_at_a_time(book):
    X = book.columns(20, 6)
    H, start, l1, expected = X.T @ X, 9 * book.rng.normal(size=6), np.full(6, 2.0), np.zeros(6)
    for j in range(6):
        pull = -(start + H @ expected)[j]
        expected[j] = np.sign(pull) * max(abs(pull) - l1[j], 0) / H[j, j]
    found = []
    for sweep in (gram_sweeps, compiled(gram_sweeps)):
        found.append(np.zeros(6))
        sweep(H, start.copy(), found[-1], l1, np.full(6, -np.inf), np.arange(6)[None], 1, 0.0)
    assert_allclose(found[0], expected)
    assert_array_equal(*found)


@storages
@pytest.mark.parametrize("shape", [(40, 6), (20, 50)])
@pytest.mark.parametrize("scoring", ["r2", "neg_mean_absolute_error"])
def test_leave_one_out_scores_the_predictions_of_refits(book, scoring, shape, storage):
    X, weights = book.columns(*shape) + 1, book.rng.uniform(0.5, 2, shape[0])
    y, alphas, weights[3] = book.target(X[:, :3]), [0.1, 3, 100], 0
    scores = []
    for alpha in alphas:
        ridge, params = reference.Ridge(alpha), {"sample_weight": weights}
        left_out = cross_val_predict(ridge, X, y, cv=LeaveOneOut(), params=params)
        error = metrics.mean_absolute_error(y, left_out, **params)
        scores.append(metrics.r2_score(y, left_out, **params) if scoring == "r2" else -error)
    model = fitline.RidgeCV(alphas, scoring=scoring).fit(storage(X), y, weights)
    assert model.alpha_ == alphas[np.argmax(scores)]
    assert model.best_score_ == pytest.approx(max(scores))


@storages
@pytest.mark.parametrize("n", [300, 30_000])
@pytest.mark.parametrize(
    "settings",
    [
        {"positive": True},
        {"C": 1, "penalty_factor": [1, 1, 0]},
        {"C": 1, "l1_ratio": 1, "penalty_factor": [0, 1, 0]},
    ],
    ids=str,
)
def test_a_column_that_nothing_holds_can_separate(book, settings, n, storage):
    X = book.columns(n, 2)
    y = 1 * (X.sum(axis=1) + book.rng.logistic(size=n) > 0)
    level = y * (y.cumsum() <= 4)
    with pytest.warns(fitline.SeparationWarning, match="the columns 2 rule"):
        model = LogisticRegression(**settings).fit(storage(np.c_[X, level]), y)
    assert model.separated_.tolist() == [2]
    others = (
        settings | {"penalty_factor": settings["penalty_factor"][:2]} if "C" in settings else {}
    )
    limit = LogisticRegression(**others).fit(X[level == 0], y[level == 0])
    assert_allclose(model.coef_[0, :2], limit.coef_[0], rtol=0.01)


def test_a_bound_stops_a_separating_column_at_zero(book):
    X = book.columns(300, 1)
    y = 1 * (X[:, 0] + book.rng.logistic(size=300) > 0)
    model = LogisticRegression(positive=True).fit(np.c_[X, -y * (y.cumsum() <= 4)], y)
    assert model.separated_.size == 0
    assert_allclose(book.w(model), np.c_[book.newton(X, y).w, 0], rtol=1e-6)
