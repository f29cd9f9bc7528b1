"""Dependent, nearly dependent and too many columns."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fitline import CollinearityWarning, LinearRegression, LogisticRegression, Ridge

storages = pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])


def exact_least_squares(X, y):
    """Solve the normal equations of whole numbers in fractions."""
    Z = np.c_[np.ones(len(X), int), X, y].astype(object)
    A = (Z.T @ Z)[:-1] * Fraction(1)
    for j in range(len(A)):
        pivot = A[j] / A[j, j]
        A -= np.outer(A[:, j], pivot)
        A[j] = pivot
    return A[:, -1].astype(float)


@pytest.mark.parametrize(
    ("n", "storage"), [(200, np.asarray), (200, sparse.csr_array), (33_000, np.asarray)]
)
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("case", ["sum", "constant", "all levels", "timestamps"])
def test_the_later_of_dependent_columns_is_aliased(book, case, n_classes, n, storage):
    X = book.columns(n, 3, raw=True)
    if case == "all levels":
        X[:, :2] = np.eye(3)[book.rng.integers(0, 3, n), :2]
        extra = 1 - X[:, 0] - X[:, 1]
    elif case == "timestamps":
        X[:, 0] = 1.7e9 + book.rng.integers(0, 10**7, n)
        X[:, 1] = X[:, 0] + book.rng.integers(0, 600, n)
        extra = X[:, 1] - X[:, 0]
    else:
        extra = 0.3 * X[:, 0] + 0.7 * X[:, 1] if case == "sum" else np.full(n, 0.1)
    y = book.target(X, n_classes)
    model = LogisticRegression() if n_classes else LinearRegression()
    with pytest.warns(CollinearityWarning):
        model.fit(storage(np.insert(X, 2, extra, axis=1)), y)
    if n_classes:
        # Newton's reference needs well-conditioned columns, and the fit follows a change of basis.
        B = np.eye(3)
        B[0, 1] = -1 if case == "timestamps" else 0
        expected = book.newton(X @ B, y).w
        expected[:, 1:] = expected[:, 1:] @ B.T
    else:
        expected = book.least_squares(X, y)
    assert model.aliased_.tolist() == [2]
    # The summary has R's form, in which the later column has the coefficient 0.
    wide = np.insert(X, 2, extra, axis=1)
    terms = [term.coef for term in model.summary(storage(wide), y).terms]
    assert_allclose(terms, np.insert(expected, 3, 0, axis=1).ravel(), rtol=1e-5)
    # coef_ gives the same scores, and has no part along the relation between the columns.
    w = book.w(model)
    scores = X @ expected[:, 1:].T + expected[:, 0]
    assert_allclose(wide @ w[:, 1:].T + w[:, 0], scores, atol=1e-5)
    relation = {"sum": [0.3, 0.7, -1, 0], "constant": [0, 0, 1, 0], "all levels": [1, 1, 1, 0]}
    along = w[:, 1:] @ relation.get(case, [1, -1, 1, 0])
    assert_allclose(along, 0, atol=1e-6 * np.abs(w[:, 1:4]).max())


@storages
@pytest.mark.parametrize("n", [100, 40_000])
@pytest.mark.parametrize("degree", [2, 3, 5])
def test_an_ill_conditioned_polynomial_has_the_exact_solution(book, degree, n, storage):
    X = book.rng.integers(200, 260, (n, 1)) ** np.arange(1, degree + 1)
    y = X[:, 1] + book.rng.integers(-500, 500, n)
    model = LinearRegression().fit(storage(X), y)
    assert_allclose(book.w(model)[0], exact_least_squares(X, y), rtol=1e-9)


@pytest.mark.parametrize("n", [500, 12_000])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("gap", [1e-3, 1e-5, 1e-8])
def test_nearly_equal_columns_give_the_fit_of_their_difference(book, gap, n_classes, n):
    Z = book.columns(n, 2)
    X, y = np.c_[Z[:, 0], Z[:, 0] + gap * Z[:, 1]], book.target(Z, n_classes)
    model, expected = LogisticRegression().fit(X, y), book.newton(Z, y)
    assert_allclose(book.w(model)[:, 2] * gap, expected.w[:, 2], rtol=1e-5)
    errors = [term.se for term in model.summary(X, y).terms if term.name == "x1"]
    assert_allclose(errors, expected.se[:, 2] / gap, rtol=1e-4)


@storages
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("p", "copies"), [(40, 1), (40, 5), (6000, 1), (6000, 2)])
def test_more_columns_than_distinct_rows_gives_the_smallest_norm(
    book, p, copies, intercept, storage
):
    X = np.tile(book.columns(15, p) * book.rng.uniform(0.1, 10, p), (copies, 1))
    y = book.target(X)
    with pytest.warns(CollinearityWarning):
        model = LinearRegression(fit_intercept=intercept).fit(storage(X), y)
    expected = np.linalg.lstsq(X - intercept * X.mean(axis=0), y - intercept * y.mean(), 1e-10)[0]
    assert_allclose(model.coef_, expected, atol=1e-8 * np.abs(expected).max())


@pytest.mark.parametrize("case", ["raw", "close pair", "huge", "tiny", "huge target"])
def test_broad_least_squares_keeps_double_precision(book, case):
    X = book.columns(3100, 305, raw=case == "raw")
    X *= {"huge": 1e25, "tiny": 1e-22}.get(case, 1)
    if case == "close pair":
        X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    y = book.target(X) * (1e30 if case == "huge target" else 1)
    spread = np.r_[1, X.std(axis=0)]
    expected = book.least_squares(X, y) * spread
    found = book.w(LinearRegression().fit(X, y)) * spread
    assert_allclose(found, expected, atol=1e-10 * np.abs(expected).max())


def test_broad_ridge_and_standard_errors_keep_double_precision(book):
    X = book.columns(3100, 305)
    X -= X.mean(axis=0)
    y = book.target(X)
    expected = np.linalg.solve(X.T @ X + 50 * np.eye(305), X.T @ y)
    assert_allclose(Ridge(50).fit(X, y).coef_, expected, atol=1e-11)
    model = LinearRegression().fit(X, y)
    variance = ((y - model.predict(X)) ** 2).sum() / (3100 - 306)
    errors = [term.se for term in model.summary(X, y).terms[1:]]
    assert_allclose(errors, np.sqrt(variance * np.diag(np.linalg.inv(X.T @ X))), rtol=1e-10)


@storages
@pytest.mark.parametrize("n", [300, 40_000])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int8, bool])
def test_narrow_types_lose_nothing(book, dtype, n, storage):
    X = (book.rng.uniform(20, 120, (n, 3)) * (book.rng.uniform(size=(n, 3)) < 0.6)).astype(dtype)
    wide = X.astype(float)
    y, labels = book.target(wide), book.target(wide, 2)
    found = book.w(LinearRegression().fit(storage(X), y))
    assert_allclose(found, book.least_squares(wide, y), rtol=1e-11)
    found = book.w(LogisticRegression().fit(storage(X), labels))
    assert_allclose(found, book.newton(wide, labels).w, rtol=1e-6)
