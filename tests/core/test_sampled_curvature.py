"""A sample sets the speed of a large logistic fit, never its optimum."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import fitline
from fitline import InputError, LinearRegression, LogisticRegression

CASES = [
    "raw",
    "sorted by class",
    "sorted by column",
    "rare class",
    "rare level",
    "rare reference level",
    "uneven weights",
    "tiny weights",
    "mostly zero weights",
    "heavy tails",
]


def awkward(book, case, n, n_classes):
    X, weights = book.columns(n, 3, raw=True), None
    y = book.target(X, n_classes)
    if case.startswith("sorted"):
        order = np.argsort(y if case == "sorted by class" else X[:, 0])
        X, y = X[order], y[order]
    elif case == "rare class":
        y[y == n_classes - 1] = 0
        y[book.rng.choice(n, max(5, n // 10_000), replace=False)] = n_classes - 1
    elif case.endswith("level"):
        level, rows = book.rng.integers(1, 3, n), book.rng.choice(n, 5, replace=False)
        level[rows], y[rows] = 0, np.arange(5) % n_classes
        X = np.c_[X, level == 1, level == (2 if "reference" in case else 0)]
    elif case == "uneven weights":
        weights = np.exp(4 * book.rng.normal(size=n))
    elif case == "tiny weights":
        weights = book.rng.uniform(size=n) * 1e-9
    elif case == "mostly zero weights":
        weights = 1.0 * (book.rng.uniform(size=n) < 0.01)
    elif case == "heavy tails":
        X = np.c_[X, book.rng.standard_cauchy(n), np.exp(3 * book.rng.normal(size=n))]
    return X, y, weights


def assert_as_promised(found, optimum, X, mean_weight=1.0):
    if len(X) >= 100_000:
        assert (np.abs(found - optimum.w) / optimum.se).max() < 0.01 * min(1, mean_weight) ** 0.5
    else:
        spread = np.r_[1, X.std(axis=0)]
        assert_allclose(found * spread, optimum.w * spread, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(("n_classes", "n"), [(2, 12_000), (3, 12_000), (2, 100_000)])
@pytest.mark.parametrize("case", CASES)
def test_awkward_rows_reach_newtons_optimum(book, case, n_classes, n):
    X, y, weights = awkward(book, case, n, n_classes)
    model = LogisticRegression(n_jobs=2).fit(X, y, weights)
    mean_weight = 1.0 if weights is None else weights[weights > 0].mean()
    assert_as_promised(book.w(model), book.newton(X, y, weights), X, mean_weight)


@pytest.mark.parametrize("case", ["raw", "rare level", "rare reference level"])
def test_sparse_rows_reach_newtons_optimum(book, case):
    X, y, _ = awkward(book, case, 12_000, 3)
    model = LogisticRegression().fit(sparse.csr_array(X), y)
    assert_as_promised(book.w(model), book.newton(X, y), X)


@pytest.mark.parametrize(("case", "n"), [*product(CASES, [12_000]), ("rare class", 100_000)])
def test_ridge_reaches_newtons_optimum(book, case, n):
    X, y, weights = awkward(book, case, n, 2)
    model = LogisticRegression(C=10).fit(X, y, weights)
    assert_as_promised(book.w(model), book.newton(X, y, weights, ridge=0.1), X)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("case", ["sorted by class", "rare class", "rare reference level"])
def test_penalised_fits_meet_the_optimality_conditions(book, case, n_classes, l1_ratio):
    X, y, _ = awkward(book, case, 12_000, n_classes)
    X[:, :3] = (X[:, :3] - X[:, :3].mean(axis=0)) / X[:, :3].std(axis=0)
    model = LogisticRegression(C=2, l1_ratio=l1_ratio).fit(X, y)
    assert book.violation(model, X, y, 1 / (2 * len(y)), l1_ratio) < 0.01


@pytest.mark.parametrize("n", [12_000, 100_000])
@pytest.mark.parametrize("shift", [0, -30])
def test_an_offset_reaches_newtons_optimum(book, n, shift):
    x, offset = book.rng.normal(size=n), 3 * book.rng.normal(size=n)
    y = (x + offset + book.rng.logistic(size=n) > 0).astype(int)
    frame = pd.DataFrame({"x": x, "o": offset + shift, "y": y})
    terms = fitline.fit(frame, formula="y ~ x + offset(o)").summary.terms
    found = np.array([[terms[0].coef + shift, terms[1].coef]])
    assert_as_promised(found, book.newton(x[:, None], y, offset=offset), x[:, None])


def test_a_softmax_class_of_one_in_ten_thousand(book):
    X, y, _ = awkward(book, "rare class", 100_000, 3)
    assert_as_promised(book.w(LogisticRegression().fit(X, y)), book.newton(X, y), X)


def test_a_far_start_reaches_newtons_optimum(book):
    X, y, _ = awkward(book, "raw", 12_000, 2)
    model = LogisticRegression(coef_init=[1, 1, 0.01]).fit(X, y)
    assert_as_promised(book.w(model), book.newton(X, y), X)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("rows", [[31_234], slice(31_234, None)], ids=["one", "many"])
@pytest.mark.parametrize(
    "model",
    [LinearRegression(), LogisticRegression(), LogisticRegression(C=1, l1_ratio=1)],
    ids=repr,
)
def test_a_bad_value_is_named_by_its_true_row(book, model, rows, value, storage):
    X = book.columns(40_000, 4)
    y = book.target(X, 2)
    X[rows, 2] = value
    with pytest.raises(InputError, match="Column 2, row 31234"):
        model.set_params(n_jobs=2).fit(storage(X), y)
