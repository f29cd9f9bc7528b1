"""Standard errors, diagnostics and tests, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse
from statsmodels.stats.outliers_influence import variance_inflation_factor

import fitline
from fitline import InputError, LinearRegression, LogisticRegression

storages = pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])


def rows(book, n_classes, n=300):
    X = np.c_[book.columns(n, 2) + book.columns(n, 1) + 3, book.rng.uniform(size=n) < 0.2]
    return X, book.target(X, n_classes), LogisticRegression() if n_classes else LinearRegression()


@storages
@pytest.mark.parametrize("n", [300, 36_000])
@pytest.mark.parametrize("cov", ["classical", "HC0", "HC1", "HC2", "HC3", "cluster"])
def test_weighted_least_squares(book, cov, n, storage):
    (X, y, model), weights = rows(book, 0, n), book.rng.uniform(0.1, 3, n)
    groups = np.arange(n) % 23 if cov == "cluster" else None
    expected = sm.WLS(y, sm.add_constant(X), weights).fit(
        cov_type=cov.replace("classical", "nonrobust"),
        cov_kwds=None if groups is None else {"groups": groups},
    )
    found = model.fit(storage(X), y, weights).summary(storage(X), y, weights, cov, groups)
    assert_allclose(found.to_frame().se, expected.bse, rtol=1e-9)
    assert_allclose([found.r2, found.log_likelihood], [expected.rsquared, expected.llf])


@storages
@pytest.mark.parametrize("n", [300, 12_000])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("cov", ["classical", "HC0", "cluster"])
def test_logistic_sandwiches(book, cov, n_classes, n, storage):
    X, y, model = rows(book, n_classes, n)
    groups = np.arange(n) % 23 if cov == "cluster" else None
    expected = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    variance, scores = np.asarray(expected.cov_params()), expected.model.score_obs(expected.params)
    if groups is not None:
        scores = np.eye(23)[:, groups] @ scores * (23 / 22) ** 0.5
    if cov != "classical":
        variance = variance @ scores.T @ scores @ variance
    found = model.fit(storage(X), y).summary(storage(X), y, cov=cov, groups=groups)
    assert_allclose(found.to_frame().se, np.diag(variance) ** 0.5, rtol=1e-5)
    assert found.log_likelihood == pytest.approx(expected.llf)


@storages
def test_linear_diagnostics(book, storage):
    X, y, model = rows(book, 0)
    Z = sm.add_constant(X)
    expected = sm.OLS(y, Z).fit().get_influence()
    found = model.fit(storage(X), y).diagnostics(storage(X), y)
    assert_allclose(found.leverage, expected.hat_matrix_diag)
    assert_allclose(found.standardized_residuals, expected.resid_studentized_internal)
    assert_allclose(found.cooks_distance, expected.cooks_distance[0])
    factors = [variance_inflation_factor(Z, j) for j in (1, 2, 3)]
    assert_allclose(model.variance_inflation(storage(X), y), factors)


def test_logistic_diagnostics(book):
    X, y, model = rows(book, 2)
    expected = sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit(tol=1e-13).get_influence()
    found = model.fit(X, y).diagnostics(X, y)
    assert_allclose(found.leverage, expected.hat_matrix_diag, rtol=1e-6)
    assert_allclose(found.cooks_distance, expected.cooks_distance[0], rtol=1e-6)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_nested_models(book, n_classes):
    X, y, model = rows(book, n_classes)
    found = fitline.anova(*(model.fit(Z, y).summary(Z, y) for Z in (X, X[:, :1])))
    kind = sm.MNLogit if n_classes else sm.OLS
    large, small = (kind(y, sm.add_constant(Z)).fit(disp=0) for Z in (X, X[:, :1]))
    if n_classes:
        assert (found.statistic, found.df) == pytest.approx((2 * (large.llf - small.llf), 4))
    else:
        assert_allclose([found.statistic, found.p, found.df], large.compare_f_test(small))


def test_a_logistic_offset(book):
    X, y, _ = rows(book, 2)
    frame = pd.DataFrame({"x": X[:, 0], "o": X[:, 1], "y": y})
    found = fitline.fit(frame, formula="y ~ x + offset(o)").summary
    large, null = (
        sm.GLM(y, Z, sm.families.Binomial(), offset=X[:, 1]).fit(tol=1e-13)
        for Z in (sm.add_constant(X[:, 0]), np.ones(len(y)))
    )
    assert_allclose(found.to_frame()[["coef", "se"]].T, [large.params, large.bse], rtol=1e-6)
    assert_allclose([found.log_likelihood, found.null_log_likelihood], [large.llf, null.llf])


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_only_the_training_rows_are_summarised_in_any_order(book, n_classes):
    X, y, model = rows(book, n_classes)
    assert model.fit(X, y).summary(X[::-1], y[::-1]).n_rows == 300
    for other in [(X[1:], y[1:]), (X, y[::-1]), (X[:, ::-1], y), (X, y, np.full(300, 2))]:
        with pytest.raises(InputError):
            model.summary(*other)


@pytest.mark.parametrize(
    "model",
    [
        fitline.Ridge(),
        fitline.Lasso(0.01),
        LogisticRegression(C=1),
        LogisticRegression(class_weight="balanced"),
    ],
    ids=repr,
)
def test_penalised_and_class_weighted_fits_have_no_standard_errors(book, model):
    X, y, _ = rows(book, 2)
    assert {(term.se, term.p) for term in model.fit(X, y).summary(X, y).terms} == {(None, None)}
