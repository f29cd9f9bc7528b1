"""Changes to the data or to the machinery that must leave the answer alone."""

import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import fitline
from fitline import CollinearityWarning, InputError, LinearRegression, LogisticRegression

kinds = pytest.mark.parametrize("n_classes", [0, 2, 3])
sizes = pytest.mark.parametrize("n", [300, 36_000])


def fit(X, y, weights=None, **parameters):
    kind = LinearRegression if y.dtype == float else LogisticRegression
    return kind(**parameters).fit(X, y, weights)


def digits(n, n_classes):
    return 2e-6 if n_classes and n >= 10_000 else 1e-10


@kinds
@sizes
def test_the_order_of_rows_and_the_threads_do_not_matter(book, n, n_classes):
    X = book.columns(n, 4, raw=True)
    y, order = book.target(X, n_classes), book.rng.permutation(n)
    expected = book.w(fit(X, y, n_jobs=3))
    assert_array_equal(book.w(fit(X, y, n_jobs=3)), expected)
    assert_allclose(book.w(fit(X[order], y[order], n_jobs=1)), expected, digits(n, n_classes))


@kinds
def test_the_size_of_blocks_does_not_matter(book, n_classes, monkeypatch):
    X = book.columns(36_000, 3, raw=True)
    y = book.target(X, n_classes)
    expected = book.w(fit(X, y))
    monkeypatch.setattr("fitline.sources.memory.block_count", lambda block, cells: 7)
    assert_allclose(book.w(fit(X, y)), expected, digits(len(X), n_classes))


@kinds
@sizes
def test_units_and_origins_change_only_what_they_must(book, n, n_classes):
    X = book.columns(n, 3).round(2) * 100 // 1
    y, units = book.target(X, n_classes), np.array([1e-100, 1, -1e100])
    moved = X * units + np.array([0, 1e13, 0])
    plain, model = fit(X, y), fit(moved, y)
    assert_allclose(model.coef_ * units, plain.coef_, digits(n, n_classes))
    tests = [m.summary(rows, y).to_frame() for m, rows in ((model, moved), (plain, X))]
    tests = [frame.query("name != 'Intercept'").statistic.abs() for frame in tests]
    assert_allclose(*tests, rtol=1e-4)


@pytest.mark.parametrize(
    ("n_classes", "cov"),
    [*product([0, 2, 3], ["classical", "HC0", "HC1", "cluster"]), *product([0, 2], ["HC2", "HC3"])],
)
def test_counts_are_repeated_rows(book, n_classes, cov):
    X = book.columns(90, 2)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(
        y=book.target(X, n_classes),
        n=book.rng.integers(0, 4, 90),
        w=book.rng.uniform(1, 2, 90),
        g=np.arange(90) % 9,
    )
    options = {"formula": "y ~ a + b", "weights": "w", "cov": cov}
    options |= {"kind": "logistic" if n_classes else "linear"}
    options |= {"cluster": "g"} if cov == "cluster" else {}
    counted = fitline.fit(frame, counts="n", **options).summary
    repeated = fitline.fit(frame.loc[frame.index.repeat(frame.n)], **options).summary
    assert_allclose(counted.to_frame(), repeated.to_frame(), rtol=1e-8)
    assert counted.statistics == pytest.approx(repeated.statistics)
    assert (counted.n_rows, counted.df_residual) == (repeated.n_rows, repeated.df_residual)


def test_concurrent_fits_agree_and_leave_blas_as_it_was(book):
    X = book.columns(36_000, 4)
    y = book.target(X, 2)
    expected = fit(X, y, n_jobs=2).coef_
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        for model in pool.map(lambda _: fit(X, y, n_jobs=2), range(8)):
            assert_array_equal(model.coef_, expected)
        assert threadpool_info() == before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="No fork.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits_without_its_parents_threads(book):
    X = book.columns(36_000, 4)
    y = book.target(X)
    model = fit(X, y, n_jobs=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(model.fit, (X, y)).get(60).coef_, model.coef_)


@kinds
@sizes
@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_a_column_beyond_the_range_of_squares_is_refused_by_name(book, unit, n, n_classes):
    X = book.columns(n, 2)
    with pytest.raises(InputError, match=r"Column 1.*unit"):
        fit(X * np.array([1, unit]), book.target(X, n_classes))


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
@pytest.mark.parametrize("unit", [1e-300, 1e-130, 1e130, 1e300])
def test_an_extreme_target_is_fitted_and_summarised_or_else_refused(book, unit, solver):
    X = book.columns(100, 2)
    y = book.target(X)
    try:
        model = fit(X, y * unit, solver=solver)
    except InputError:
        assert not 1e-140 < unit < 1e140
    else:
        assert_allclose(book.w(model) / unit, book.least_squares(X, y), rtol=1e-5)
        assert model.summary(X, y * unit).r2 == pytest.approx(fit(X, y).score(X, y))


@sizes
@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "cd", "gd"])
def test_constant_columns_leave_the_intercept_alone(n, solver):
    X, y = np.full((n, 2), [0.1, 0]), np.arange(n) % 4 == 0
    with pytest.warns(CollinearityWarning):
        linear, logistic = (fit(X, target, solver=solver) for target in (y * 1.0, y))
    assert linear.intercept_ == pytest.approx(1 / 4, rel=1e-5)
    assert logistic.intercept_ == pytest.approx(np.log(1 / 3), rel=1e-5)
    assert not np.any([linear.coef_, logistic.coef_[0]])


@pytest.mark.parametrize("kind", [LinearRegression, fitline.Ridge, fitline.Lasso])
@pytest.mark.parametrize(("n", "p"), [(1, 1), (1, 3), (50, 3)])
def test_one_row_or_a_constant_target_is_its_own_prediction(book, kind, n, p):
    X, y = book.columns(n, p), np.full(n, 0.7)
    with warnings.catch_warnings(action="ignore", category=CollinearityWarning):
        model = kind().fit(X, y)
    assert_allclose(model.predict(X + 1), y)
    assert model.summary(X, y).to_dict()["n_rows"] == n
