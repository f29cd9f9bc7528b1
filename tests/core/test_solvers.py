"""Each classical method reaches the one optimum, and stops by the rule that it was given."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fitline import (
    ConvergenceWarning,
    DivergenceError,
    InputError,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
)

ITERATIVE = ["gd", "newton", "lbfgs", "cd"]
kinds = pytest.mark.parametrize("n_classes", [0, 2, 3])


def posed(book, n_classes, n=300, raw=True):
    X = book.columns(n, 3, raw)
    y = book.target(X, n_classes)
    if n_classes:
        return LogisticRegression, X, y, book.newton(X, y).w
    return LinearRegression, X, y, book.least_squares(X, y)


@kinds
@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("solver", ITERATIVE)
def test_five_digits_in_raw_units(book, solver, storage, n_classes):
    kind, X, y, expected = posed(book, n_classes)
    model = kind(solver=solver).fit(storage(X), y)
    assert_allclose(book.w(model), expected, rtol=1e-5)
    assert len(model.history_.loss) == np.max(model.n_iter_) + 1
    assert np.diff(model.history_.loss).max() < 1e-12


@kinds
@pytest.mark.parametrize("gap", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("solver", ITERATIVE)
def test_five_digits_or_a_warning_on_nearly_equal_columns(book, solver, gap, n_classes):
    kind, X, y, expected = posed(book, n_classes, raw=False)
    X[:, 2] = X[:, 1] + gap * X[:, 2]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        model = kind(solver=solver, max_iter=60).fit(X, y)
    assert model.converged_ == (not caught)
    assert caught or np.allclose(book.w(model)[:, 3] * gap, expected[:, 3], rtol=1e-5, atol=0)


@pytest.mark.parametrize("solver", ["auto", "analytic", *ITERATIVE])
@pytest.mark.parametrize("intercept", [True, False])
def test_weighted_ridge_of_several_targets(book, solver, intercept):
    X, weights = book.columns(200, 3) * np.array([0.1, 1, 10]) + 1, book.rng.uniform(size=200)
    Y, factor = np.c_[book.target(X), 1e-4 * book.target(X)], np.array([1, 0, 3])
    Z = np.c_[np.full(200, intercept), X]
    penalty = np.diag(np.r_[not intercept, 5 * factor])
    expected = np.linalg.solve(Z.T * weights @ Z + penalty, Z.T * weights @ Y).T
    model = Ridge(5, solver=solver, fit_intercept=intercept, penalty_factor=factor)
    assert_allclose(book.w(model.fit(X, Y, weights)), expected, rtol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("solver", ITERATIVE)
def test_penalised_logistic_fits_have_no_gradient(book, solver, n_classes):
    _, X, y, _ = posed(book, n_classes, raw=False)
    model = LogisticRegression(C=0.1, solver=solver).fit(X, y)
    assert book.violation(model, X, y, 10 / len(y), 0) < 1e-4


@kinds
def test_sgd_comes_near_and_follows_its_seed(book, n_classes):
    kind, X, y, _ = posed(book, n_classes, 2000)
    first, again, other = (kind(solver="sgd", random_state=s).fit(X, y) for s in (1, 1, 2))
    assert first.history_.loss[-1] == pytest.approx(kind().fit(X, y).history_.loss[-1], rel=1e-3)
    assert_array_equal(first.coef_, again.coef_)
    assert (first.coef_ != other.coef_).any()


@kinds
def test_partial_fit_approaches_the_fit_of_all_rows(book, n_classes):
    kind, X, y, _ = posed(book, n_classes, 4000)
    model, classes = kind(solver="sgd"), [range(n_classes)] if n_classes else []
    for rows in np.split(np.arange(4000), 20) * 3:
        model.partial_fit(X[rows], y[rows], *classes)
    assert model.score(X, y) == pytest.approx(kind().fit(X, y).score(X, y), abs=0.02)


@kinds
@pytest.mark.parametrize("solver", ITERATIVE)
def test_a_warm_start_begins_where_the_last_fit_ended(book, solver, n_classes):
    kind, X, y, expected = posed(book, n_classes, raw=False)
    model = kind(solver=solver, warm_start=True).fit(X, y)
    last = model.history_.loss[-1]
    assert model.fit(X, y).history_.loss[0] == pytest.approx(last, rel=1e-9)
    assert_allclose(book.w(model), expected, rtol=1e-5)


@pytest.mark.parametrize("solver", [*ITERATIVE, "sgd"])
def test_stopping_rules(book, solver):
    kind, X, y, _ = posed(book, 2)
    with pytest.warns(ConvergenceWarning):
        short = kind(solver=solver, max_iter=1).fit(X, y)
    assert (short.history_.stop_reason, short.converged_) == ("max_iter", False)
    assert short.history_.loss[0] == pytest.approx(np.log(2))
    threshold = (np.log(2) + 9 * kind().fit(X, y).history_.loss[-1]) / 10
    early = kind(solver=solver, loss_threshold=threshold).fit(X, y)
    assert (early.history_.stop_reason, early.converged_) == ("loss_threshold", True)
    assert early.history_.loss[-1] <= threshold < early.history_.loss[-2]
    for model in (short, early):
        assert all(term.se is None for term in model.summary(X, y).terms)


@pytest.mark.parametrize("solver", ["gd", "sgd"])
def test_too_high_a_rate_is_an_error(book, solver):
    kind, X, y, _ = posed(book, 0)
    with pytest.raises(DivergenceError):
        kind(solver=solver, learning_rate=0.1).fit(X, y)


@pytest.mark.parametrize(
    ("model", "way_out"),
    [
        (LogisticRegression(solver="analytic"), "newton"),
        (Lasso(solver="lbfgs"), "cd"),
        (LinearRegression(solver="gd", positive=True), "cd"),
        (LogisticRegression(C=np.inf, penalty_factor=2), "finite C"),
        (LogisticRegression(firth=True, solver="sgd"), "newton"),
        (LinearRegression(learning_rate=0.1), "gd"),
        (LinearRegression(solver="adam"), "lbfgs"),
    ],
    ids=repr,
)
def test_a_combination_that_cannot_work_names_one_that_can(model, way_out):
    with pytest.raises(InputError, match=way_out):
        model.fit([[0], [1], [2]], [0, 1, 0])
