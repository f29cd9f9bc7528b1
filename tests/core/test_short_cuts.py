"""Each short cut gives the answer of the long way round."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model as reference

from fitline import (
    CollinearityWarning,
    ElasticNetCV,
    InputError,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    SeparationWarning,
)
from fitline.families.binomial import Binary
from fitline.linalg import cholesky
from fitline.linalg.compiling import compiled
from fitline.linalg.dense import Dense
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.scaling import Scaling
from fitline.passes.single_precision import single_precision_columns
from fitline.solvers.l1 import sweeps
from fitline.solvers.l1.on_gram import descend_on_gram
from fitline.solvers.line_search import backtrack
from fitline.sources.block import Block
from fitline.sources.memory import MemorySource

TALL = (46_000, 90)  # enough rows for a trial of a few, and columns for single precision


@pytest.mark.parametrize(("intercept", "offset"), [(True, 0), (True, 1e5), (False, 0)])
def test_a_single_precision_gram_keeps_twelve_digits(book, intercept, offset):
    X = book.columns(*TALL, raw=intercept)
    X[:, 0] += offset * X[:, 0].std()
    y = np.column_stack([book.target(X), 1e6 * book.target(X)])
    assert single_precision_columns(MemorySource(Block(Dense(X), y)), True, intercept)

    model = LinearRegression(fit_intercept=intercept).fit(X, y)

    Z, centred = (X - intercept * X.mean(axis=0)) / X.std(axis=0), y - intercept * y.mean(axis=0)
    expected = np.linalg.lstsq(Z, centred)[0].T
    error = np.abs(model.coef_ * X.std(axis=0) - expected).max(axis=1)
    assert (error < 1e-12 * np.abs(expected).max(axis=1)).all()
    assert 2 * len(X) * model.history_.loss[-1] == pytest.approx(
        ((model.predict(X) - y) ** 2).sum()
    )


def test_a_level_that_the_trial_rows_miss(book):
    X = book.columns(*TALL)
    X[:, 5] = np.isin(np.arange(len(X)), [1, 2, 3])
    y = book.target(X)
    assert_allclose(book.w(LinearRegression().fit(X, y)), book.least_squares(X, y), rtol=1e-9)
    Z = X - X.mean(axis=0)
    ridged = np.linalg.solve(Z.T @ Z + 50 * np.eye(TALL[1]), y @ Z)
    assert_allclose(Ridge(50).fit(X, y).coef_, ridged, rtol=1e-9)


@pytest.mark.parametrize("row", [0, 30_001])
def test_a_bad_value_is_named_whether_or_not_the_trial_rows_meet_it(book, row):
    X = book.columns(*TALL)
    y = book.target(X)
    X[row, 7] = np.nan
    with pytest.raises(InputError, match=f"Column 7, row {row}: the value is NaN"):
        LinearRegression().fit(X, y)


def test_a_tall_lasso_from_a_single_precision_gram(book):
    X = book.columns(*TALL, raw=True)
    X /= X.std(axis=0)
    y = book.target(X[:, ::9])
    assert book.violation(Lasso(0.01).fit(X, y), X, y, 0.01, 1) < 1e-8


def test_a_lasso_of_correlated_columns_from_a_single_precision_gram(book):
    """Given the signs s, the coefficients that are used solve Z'Z w = Z'y - n alpha s."""
    X = book.columns(1700, 400) + 8 * book.columns(1700, 1)
    y = book.target(X[:, :30])
    coef = Lasso(1e-4).fit(X, y).coef_
    Z, coef = (X - X.mean(axis=0))[:, coef != 0], coef[coef != 0]
    slope = (Z @ coef - y + y.mean()) @ Z + 0.17 * np.sign(coef)
    assert np.abs(np.linalg.solve(Z.T @ Z, slope)).max() < 1e-11 * np.abs(coef).max()


def test_a_single_precision_gram_finds_a_copy_of_a_periodic_column(book):
    """The period is that of the rows which are glimpsed, so their median is far from the mean."""
    X = book.columns(1700, 400)
    y = book.target(X)
    for rare, usual in [(1000.1, 1), (0.7, 0.9), (1.1, 2.1), (0.7, 0.3), (0.7, 3.3), (1.1, 0.9)]:
        X[:, -3] = np.where(np.arange(1700) % 114, usual, rare)
        X[:, -1] = 1.8 * X[:, -3] + 32
        with pytest.warns(CollinearityWarning):
            assert LinearRegression().fit(X, y).aliased_.tolist() == [399]


def test_a_lasso_leaves_a_column_that_is_barely_dearer_than_those_it_repeats():
    """The third column is the sum of the others, and its penalty a little above their sum."""
    Z = np.array([[1.0, 0.0, 1.0], [0.0, 1.0, 1.0]])
    H, theta, l1 = Z.T @ Z, np.ones(3), np.array([1, 1, 2.0002])
    assert descend_on_gram(H, H @ theta - [3, 3] @ Z, theta, l1, np.full(3, -np.inf), True)
    assert_allclose(theta, [2, 2, 0])


def test_a_step_that_would_cost_the_scores_their_digits_is_cut():
    """One row is alone in its level and 40 on the wrong side, so Newton's step is exp(40) long."""
    source = MemorySource(Block(Dense(np.array([[0.0], [0.0], [1.0]])), np.array([0, 1, 1])))
    objective = RowObjective(Binary(), Scaling(np.zeros(1), np.ones(2)), None, source, 3)
    point = objective.evaluate(np.array([[0.0, -40.0]]))
    following = backtrack(objective, point, np.array([[0.0, np.exp(40)]]))
    assert following.loss == pytest.approx(2 / 3 * np.log(2))
    assert following.theta.max() < 1e4


def test_an_l1_logistic_fit_leaves_a_pilot_that_misses_outliers(book):
    for _ in range(25):
        X = book.columns(12_000, 6)
        y = 1 * (4 * X[:, 0] + book.rng.logistic(size=len(X)) > 0)
        X[1:3, 4:] += 1e5 * np.eye(2)
        X /= X.std(axis=0)
        model = LogisticRegression(C=0.1, l1_ratio=1, max_iter=50).fit(X, y)
        assert book.violation(model, X, y, 10 / len(y), 1) < 1e-3


@pytest.mark.parametrize("unit", [1e-21, 1e-22, 5e-23])
def test_squares_that_single_precision_cannot_hold(book, unit):
    X = book.columns(1700, 400) + 3 * book.columns(1700, 1)
    y = book.target(X)
    coef = LinearRegression().fit(unit * X, y).coef_
    assert_allclose(unit * coef, book.least_squares(X, y)[0, 1:], rtol=0, atol=1e-12)


def test_sweeps_on_a_root_reach_the_minimum_of_its_gram(book):
    Z, ridge, gradient = book.columns(12, 30) / 5, np.full(12, 0.1), book.rng.normal(size=12)
    theta, l1 = np.zeros(12), np.full(12, 0.5)
    run = compiled(sweeps.root_sweeps, reorder=True)
    run(
        Z,
        ridge,
        gradient,
        theta,
        l1,
        np.full(12, -np.inf),
        sweeps.sweep_orders(12),
        1000,
        1e-14,
        1.4,
    )
    slope, used = gradient + (Z @ Z.T + np.diag(ridge)) @ theta, theta != 0
    assert 0 < used.sum() < 12
    assert_allclose(slope[used], -0.5 * np.sign(theta[used]))
    assert (np.abs(slope[~used]) <= 0.5).all()


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"fit_intercept": False},
        # Before 1.9, scikit-learn's own grid takes no account of `positive`.
        {"l1_ratio": 1, "positive": True, "alphas": np.geomspace(0.5, 0.01, 20)},
    ],
)
def test_a_screened_path_is_that_of_scikit_learn(book, more, storage):
    X, weights = book.columns(45, 1300) + book.columns(45, 1), book.rng.uniform(0.5, 2, 45)
    X[:, 9] = 0.0
    y, settings = book.target(X[:, :5]), {"alphas": 20, "eps": 0.03, "cv": 3} | more
    expected = reference.ElasticNetCV(tol=1e-11, max_iter=10**6, **settings).fit(X, y, weights)
    model = ElasticNetCV(**settings).fit(storage(X), y, weights)
    assert_allclose(model.mse_path_, expected.mse_path_, rtol=1e-5)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_a_wide_l1_logistic_fit(book, l1_ratio):
    X = book.columns(600, 2500) + 3
    y = book.target(X[:, :20], 2)
    model = LogisticRegression(C=0.3, l1_ratio=l1_ratio).fit(X, y)
    assert np.count_nonzero(model.coef_) > 250
    assert book.violation(model, X, y, 1 / (0.3 * len(y)), l1_ratio) < 1e-8


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("alpha", [0.3, 0.03])
def test_a_wide_lasso_is_solved_to_rounding(book, alpha, order):
    X = np.asarray(book.columns(400, 3000) + 3, order=order)
    y = np.column_stack([book.target(X[:, :9]), book.target(X[:, -9:])])
    assert book.violation(Lasso(alpha).fit(X, y), X, y, alpha, 1) < 1e-10


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_large_l1_logistic_fit(book, n_classes):
    X = book.columns(20_000, 30) + book.columns(20_000, 1)
    y = book.target(X[:, :8], n_classes)
    model = LogisticRegression(C=0.02, l1_ratio=1).fit(X, y)
    assert 0 < np.count_nonzero(model.coef_) < model.coef_.size
    assert book.violation(model, X, y, 1 / (0.02 * len(y)), 1) < 1e-5


@pytest.mark.parametrize("strength", [0, 1, 8])
@pytest.mark.parametrize("shift", [0, 3])
def test_small_fits_reach_the_optimum_to_rounding(book, shift, strength):
    X = book.columns(400, 5, raw=True)
    X[:, 0] = np.exp(3 * book.rng.normal(size=400))
    eta = strength * book.scores(X[:, 1:], 1)[:, 0] + shift
    y, labels = eta + book.rng.normal(size=400), 1 * (eta + book.rng.logistic(size=400) > 0)

    assert_allclose(book.w(LinearRegression().fit(X, y)), book.least_squares(X, y), rtol=1e-10)
    model = LogisticRegression().fit(X, labels)
    assert_allclose(book.w(model), book.newton(X, labels).w, rtol=1e-9)
    assert model.history_.loss[0] == pytest.approx(np.log(2))
    assert (np.diff(model.history_.loss) < 1e-13).all()


def test_small_fits_still_find_a_constant_and_a_separated_level(book):
    X = book.columns(300, 3)
    y = book.target(X, 2)
    with pytest.warns(CollinearityWarning):
        assert LinearRegression().fit(np.c_[X, np.full(300, 0.1)], y).aliased_.tolist() == [3]
    with pytest.warns(SeparationWarning):
        assert LogisticRegression().fit(np.c_[X, y * (y.cumsum() < 3)], y).separated_.tolist() == [
            3
        ]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("weight", [None, 2.0])
def test_a_separated_level_that_one_long_step_flattens(book, weight, n_classes):
    """The level holds the least likely member of its class, so Newton's method overshoots it."""
    for _ in range(25):
        x = book.columns(1024, 1)[:, 0]
        y = 1 * (5 * x + book.rng.logistic(size=1024) > 0)
        y[::5] = np.maximum(y[::5], 2 * (n_classes - 2))
        level = np.isin(np.arange(1024), np.argsort(x)[[0, *range(-7, 0)]])
        y[level] = 1
        with pytest.warns(SeparationWarning):
            model = LogisticRegression().fit(np.c_[x, level], y, weight)
        assert model.separated_.tolist() == [1]


def test_the_condition_number_sees_two_like_columns():
    """For a correlation r, the inverse has the 1-norm 1 / (1 - r)."""
    for first in range(38):
        A = np.eye(40)
        A[first, first + 2] = A[first + 2, first] = 1 - 1e-7
        assert cholesky.condition(cholesky.cholesky(A)) == pytest.approx(1e7)


def test_a_sweep_of_columns_equals_a_sweep_of_their_gram(book):
    X = book.columns(30, 6) * (book.rng.uniform(size=(30, 6)) < 0.5)
    curvature, gradient = book.rng.uniform(0.5, 1, (1, 30)), 3 * book.rng.normal(size=6)
    H, l1, lowest, expected = X.T * curvature @ X, np.ones(6), np.full(6, -np.inf), np.zeros(6)
    for j in range(6):
        pull = -(gradient + H @ expected)[j]
        expected[j] = np.sign(pull) * max(abs(pull) - 1, 0) / H[j, j]

    stored, w, no_intercept = sparse.csc_array(X), np.zeros(6), np.zeros((6, 1))
    sweeps.column_sweep(
        (stored.indptr, stored.indices, stored.data),
        (curvature, np.empty((0, 0)), H.diagonal(), no_intercept, no_intercept),
        (l1, np.zeros(6), lowest),
        (w, gradient, np.zeros(1), np.zeros((1, 30)), np.zeros(30)),
        column=np.arange(6),
        score=np.zeros(6, int),
        order=np.arange(6),
    )

    assert 0 < np.count_nonzero(expected) < 6
    assert_allclose(w, expected)
