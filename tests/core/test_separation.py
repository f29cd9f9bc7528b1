"""Likelihoods without a maximum are found, named and held finite."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special

from fitline import ConvergenceWarning, FitlineWarning, LogisticRegression, SeparationWarning

sizes = pytest.mark.parametrize("n", [300, 12_000])


def separated_fit(X, y, weights=None, **parameters):
    with pytest.warns(SeparationWarning):
        model = LogisticRegression(**parameters).fit(X, y, weights)
    assert np.isfinite(model.coef_).all()
    return model


def without_errors(model, X, y):
    return [(term.name, term.label) for term in model.summary(X, y).terms if term.se is None]


def with_pure_level(book, n, size=5):
    X = book.columns(n, 2, raw=True)
    y, level = book.target(X, 2), np.zeros(n)
    level[book.rng.choice(n, size, replace=False)] = 1
    return np.c_[X, level], np.where(level, 1, y)


def has_no_maximum(X, y):
    """Ask a linear programme for a direction that raises some margin and lowers none."""
    unit, Z = np.eye(y.max() + 1), np.c_[np.ones(len(X)), X]
    A = np.array([np.kron(unit[k] - other, z) for z, k in zip(Z, y, strict=True) for other in unit])
    return optimize.linprog(-A.sum(axis=0), -A, np.zeros(len(A)), bounds=(-1, 1)).fun < -1e-6


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_verdict_is_that_of_a_linear_programme(book, n_classes):
    found, expected = [], []
    for _ in range(60):
        X = book.rng.integers(0, 3, (6 * n_classes, 3)).astype(float)
        y = np.unique(book.target(X, n_classes), return_inverse=True)[1]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SeparationWarning)
            found.append(LogisticRegression().fit(X, y).separated_.size > 0)
        expected.append(has_no_maximum(X, y))
    assert found == expected


@sizes
@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "cd"])
def test_complete_separation_gets_a_ridge_in_units_of_each_columns_spread(book, n, solver):
    """At a ridge's optimum the gradient of the loss is -strength × spread² × coef."""
    X = book.columns(n, 3, raw=True)
    y = (book.scores(X, 1)[:, 0] > 0.1).astype(int)
    model = separated_fit(X, y, solver=solver, tol=1e-9)
    gradient = (model.predict_proba(X)[:, 1] - y) @ (X - X.mean(axis=0))
    spread = np.abs(X - np.median(X, axis=0)).mean(axis=0)
    strengths = -gradient / model.coef_[0] / spread**2
    assert_allclose(strengths, strengths.mean(), rtol=0.02)
    assert 0.009 < strengths.mean() < 101
    assert model.score(X, y) > 0.98
    assert len(without_errors(model, X, y)) == 4


def test_the_default_ridge_does_not_depend_on_units(book):
    X = book.columns(400, 6)
    y, units = X.sum(axis=1) > 0, np.geomspace(1e-6, 1e6, 6)
    assert_allclose(separated_fit(X * units, y).coef_ * units, separated_fit(X, y).coef_, rtol=1e-6)


@sizes
@pytest.mark.parametrize("skew", [2, 4])
def test_a_skewed_column_that_separates_is_still_predicted(book, n, skew):
    x = np.exp(skew * book.columns(n, 1))
    assert separated_fit(x, x[:, 0] > 1).score(x, x[:, 0] > 1) > 0.97


@sizes
def test_holding_a_skewed_column_leaves_the_other_terms_standing(book, n):
    """Every row that spent anything is an event, and some spent a million times more than others."""
    X, y = with_pure_level(book, n, n // 4)
    rest = X[:, 2] == 0
    X[:, 2] *= np.exp(4 * book.rng.normal(size=n))
    expected = book.newton(X[rest, :2], y[rest])
    assert (np.abs(book.w(separated_fit(X, y))[:, :3] - expected.w) < 0.1 * expected.se).all()


def test_the_column_that_separates_alone_is_the_one_named(book):
    X = book.columns(200, 6)
    with pytest.warns(SeparationWarning, match="by the column 4 alone"):
        LogisticRegression().fit(X, X[:, 4] > 0.3)


@pytest.mark.parametrize(
    ("n", "p", "n_classes"), [(40_000, 3, 4), (12_000, 40, 5), (60_000, 25, 9)]
)
@pytest.mark.parametrize("size", [3, 40])
def test_a_large_softmax_finds_an_empty_cell(book, n, p, n_classes, size):
    X = book.columns(n, p)
    y = book.target(X, n_classes)
    X[:, 0] = np.isin(np.arange(n), book.rng.choice(np.flatnonzero(y != 1), size * n_classes))
    assert separated_fit(X, y).separated_.tolist() == [0]


@pytest.mark.parametrize(
    ("n", "size"), [(300, 1), (300, 100), (12_000, 1), (12_000, 100), (100_000, 5)]
)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_pure_level_leaves_the_other_terms_standing(book, n, size, storage):
    X, y = with_pure_level(book, n, size)
    model, rest = separated_fit(storage(X), y), X[:, 2] == 0
    assert model.separated_.tolist() == [2]
    assert_allclose(book.w(model)[:, :3], book.newton(X[rest, :2], y[rest]).w, rtol=0.01)
    assert without_errors(model, storage(X), y) == [("x2", None)]


@sizes
@pytest.mark.parametrize("solver", ["newton", "lbfgs", "cd", "gd", "sgd"])
def test_named_solvers_name_the_pure_level(book, n, solver):
    X, y = with_pure_level(book, n)
    with pytest.warns(FitlineWarning) as caught:
        model = LogisticRegression(solver=solver, max_iter=10).fit(X, y)
    assert SeparationWarning in [warning.category for warning in caught]
    assert model.separated_.tolist() == [2]


@sizes
@pytest.mark.parametrize("weight", [1e-8, 1e6])
def test_the_scale_of_the_weights_does_not_hide_separation(book, n, weight):
    X, y = with_pure_level(book, n)
    assert separated_fit(X, y, np.full(n, weight)).separated_.tolist() == [2]


@sizes
def test_a_row_of_weight_zero_does_not_undo_separation(book, n):
    X, y = with_pure_level(book, n)
    row = X[:, 2].argmax()
    y[row] = 0
    assert separated_fit(X, y, np.arange(n) != row).separated_.tolist() == [2]


@sizes
def test_a_pure_reference_level_makes_the_intercept_infinite(book, n):
    X, y = with_pure_level(book, n)
    level = np.where(X[:, 2], 0, book.rng.integers(1, 3, n))
    X = np.c_[X[:, :2], level == 1, level == 2]
    model = separated_fit(X, y)
    assert model.separated_.tolist() == [2, 3]
    assert [name for name, _ in without_errors(model, X, y)] == ["Intercept", "x2", "x3"]


@sizes
@pytest.mark.parametrize(("absent", "infinite"), [(2, [2]), (0, [1, 2])])
def test_an_empty_softmax_cell_goes_by_term_and_class(book, n, absent, infinite):
    X = book.columns(n, 2, raw=True)
    y = book.target(X, 3)
    X = np.c_[X, (book.rng.uniform(size=n) < 30 / n) & (y != absent)]
    model = separated_fit(X, y)
    assert without_errors(model, X, y) == [("x2", label) for label in infinite]


@sizes
def test_ties_on_the_boundary_leave_the_other_column_standing(book, n):
    X = np.c_[book.rng.integers(0, 9, n), book.rng.normal(size=n)]
    tied = X[:, 0] == 4
    y = np.where(tied, book.target(X[:, 1:], 2), X[:, 0] > 4)
    model = separated_fit(X, y)
    assert model.separated_.tolist() == [0]
    assert model.coef_[0, 1] == pytest.approx(book.newton(X[tied, 1:], y[tied]).w[0, 1], rel=0.01)


@sizes
def test_one_class_apart_from_two_that_overlap(book, n):
    X = book.columns(n, 2)
    y = np.where(X[:, 0] > 1, 2, book.target(X, 2))
    model = separated_fit(X, y)
    assert without_errors(model, X, y) == [("Intercept", 2), ("x0", 2), ("x1", 2)]


@sizes
@pytest.mark.parametrize("distance", [1, 50])
def test_one_swapped_pair_is_enough_for_a_maximum(book, n, distance):
    X, y = np.linspace(-1, 1, n)[:, None], (np.arange(n) >= n // 3).astype(int)
    y[[n // 3 - distance, n // 3 + distance]] = 1, 0
    assert_allclose(book.w(LogisticRegression().fit(X, y)), book.newton(X, y).w, rtol=1e-6)


@sizes
def test_without_an_intercept_only_planes_through_zero_separate(book, n):
    X = book.columns(n, 1)
    assert LogisticRegression(fit_intercept=False).fit(X, X[:, 0] > 1).separated_.size == 0
    assert separated_fit(X, X[:, 0] > 0, fit_intercept=False).intercept_ == 0


@sizes
def test_ill_conditioned_columns_are_not_blamed(book, n):
    X, y = with_pure_level(book, n)
    X = np.c_[X, X[:, 0] + 1e-7 * book.rng.normal(size=n)]
    assert separated_fit(X, y).separated_.tolist() == [2]


def test_a_fixed_rate_stays_the_plain_rule():
    X, y, w = np.array([[-2.0], [-1], [1], [3]]), np.array([0, 0, 1, 1]), np.zeros(2)
    Z = np.c_[np.ones(4), X]
    for _ in range(20):
        w -= 0.5 * Z.T @ (special.expit(Z @ w) - y) / 4
    with pytest.warns(ConvergenceWarning):
        model = separated_fit(X, y, solver="gd", learning_rate=0.5, max_iter=20)
    assert_allclose([model.intercept_[0], model.coef_[0, 0]], w, rtol=1e-10)


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "newton"])
def test_past_the_width_limit_a_perfect_fit_names_a_finite_c(book, solver):
    X, y = sparse.random_array((100, 6000), density=0.01, rng=book.rng), np.arange(100) % 2
    with pytest.warns(FitlineWarning, match="finite C"):
        model = LogisticRegression(C=np.inf, solver=solver).fit(X, y)
    assert (model.separated_, model.aliased_, model.score(X, y)) == (None, None, 1)
    with pytest.warns(SeparationWarning, match="taken a ridge"):
        assert LogisticRegression(solver=solver).fit(X, y).converged_


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    X, y = np.repeat([[0], [0], [1]], [7, 3, 5], axis=0), np.repeat([0, 1, 1], [7, 3, 5])
    model = LogisticRegression(firth=True).fit(X, y)
    assert model.coef_[0, 0] == pytest.approx(np.log(5.5 / 0.5 * 7.5 / 3.5))


@sizes
@pytest.mark.parametrize("complete", [False, True])
def test_firth_solves_the_modified_score_equations(book, n, complete):
    X, y = with_pure_level(book, n)
    y = (X[:, 0] > X[:, 0].mean()) if complete else y
    p = LogisticRegression(firth=True).fit(X, y).predict_proba(X)[:, 1]
    Z = np.c_[np.ones(n), (X - X.mean(axis=0)) / X.std(axis=0)]
    leverage = (np.linalg.qr(Z * np.sqrt(p * (1 - p))[:, None])[0] ** 2).sum(axis=1)
    assert_allclose(Z.T @ (y - p + leverage * (0.5 - p)), 0, atol=1e-4)


@sizes
@pytest.mark.parametrize("far", [1e6, 999_999_999])
def test_one_far_row_on_its_own_side_is_not_separation(book, n, far):
    X = book.columns(n, 2)
    y = book.target(X, 2)
    expected = book.newton(X[1:], y[1:]).w
    X[0, 0], y[0] = far * np.sign(expected[0, 1]), 1
    assert_allclose(book.w(LogisticRegression().fit(X, y)), expected, rtol=1e-6)


@sizes
@pytest.mark.parametrize("weight", [1e-4, 1e-8])
def test_a_pure_level_of_light_rows_is_named(book, n, weight):
    X, y = with_pure_level(book, n)
    assert separated_fit(X, y, np.where(X[:, 2], weight, 1)).separated_.tolist() == [2]
