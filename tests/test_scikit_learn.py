"""The estimators keep scikit-learn's protocol, and its objectives."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")

ESTIMATORS = [
    fitline.LinearRegression(),
    fitline.Ridge(),
    fitline.Lasso(),
    fitline.ElasticNet(),
    fitline.LogisticRegression(),
    fitline.LogisticRegression(C=1, l1_ratio=0.5),
    fitline.RidgeCV(),
    fitline.RidgeClassifier(),
    fitline.RidgeClassifierCV(),
    fitline.LassoCV(),
    fitline.ElasticNetCV(),
    fitline.LogisticRegressionCV(),
    fitline.PoissonRegressor(),
    fitline.NegativeBinomialRegressor(),
    fitline.GammaRegressor(),
    fitline.TweedieRegressor(power=1.5),
    fitline.OrdinalRegression(),
    fitline.QuantileRegressor(),
]
X, Y = load_diabetes(return_X_y=True)
WINE, CULTIVAR = load_wine(return_X_y=True)
WINE = StandardScaler().fit_transform(WINE)[:, :6]
TIGHT = {"tol": 1e-13, "max_iter": 100_000}


def weights(n):
    return np.random.default_rng(0).uniform(0.2, 3, n)


@parametrize_with_checks(ESTIMATORS)
def test_protocol(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LinearRegression", {}),
        ("LinearRegression", {"positive": True}),
        ("Ridge", {"alpha": 0.3}),
        ("Ridge", {"alpha": np.array([0.01, 2.0])}),
        ("Lasso", {"alpha": 0.2}),
        ("Lasso", {"alpha": 0.2, "positive": True}),
        ("ElasticNet", {"alpha": 0.01, "l1_ratio": 0.7}),
    ],
    ids=str,
)
def test_linear_objectives(name, options, intercept, storage):
    y, w = np.column_stack([Y, X[:, 0] * 300 + Y[::-1]]), weights(len(Y))
    tight = TIGHT if name in ("Lasso", "ElasticNet") else {}
    theirs = getattr(linear_model, name)(fit_intercept=intercept, **options, **tight)
    ours = getattr(fitline, name)(fit_intercept=intercept, **options)

    theirs.fit(X + 0.02, y, w)
    ours.fit(storage(X + 0.02), y, w)

    assert ours.converged_
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-7, atol=1e-7)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-7)


@pytest.mark.parametrize("solver", ["auto", "cd"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_logistic_objectives(l1_ratio, n_classes, solver):
    y, w = CULTIVAR % n_classes, weights(len(WINE))
    options = {"C": 0.2, "l1_ratio": l1_ratio, "class_weight": {0: 2.0}}
    theirs = linear_model.LogisticRegression(
        solver="saga" if l1_ratio else "newton-cholesky", random_state=0, **options, **TIGHT
    )

    theirs.fit(WINE, y, w)
    ours = fitline.LogisticRegression(solver=solver, **options).fit(WINE, y, w)

    assert ours.converged_
    assert_allclose(ours.coef_, theirs.coef_, atol=2e-6)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert_allclose(ours.predict_log_proba(WINE), theirs.predict_log_proba(WINE), atol=2e-5)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso", "ElasticNet"])
def test_shapes_for_a_target_of_one_column(name):
    ours, theirs = (
        getattr(module, name)().fit(X, Y[:, None]) for module in (fitline, linear_model)
    )
    assert ours.coef_.shape == theirs.coef_.shape
    assert np.shape(ours.intercept_) == np.shape(theirs.intercept_)
    assert ours.predict(X).shape == theirs.predict(X).shape


@pytest.mark.parametrize("rows", [442, 9])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"cv": 3}], ids=str)
def test_ridge_cv(options, storage, rows):
    alphas, w = np.geomspace(1e-3, 10, 9), weights(rows)
    theirs = linear_model.RidgeCV(alphas, **options).fit(X[:rows], Y[:rows], w)
    ours = fitline.RidgeCV(alphas, **options).fit(storage(X[:rows]), Y[:rows], w)
    assert ours.alpha_ == theirs.alpha_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, rel=1e-7)
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-6)


@pytest.mark.parametrize(
    "cv",
    [
        None,
        KFold(4, shuffle=True, random_state=0),
        ShuffleSplit(3, random_state=0),
        TimeSeriesSplit(3),
    ],
)
@pytest.mark.parametrize(
    ("name", "options"), [("LassoCV", {}), ("ElasticNetCV", {"l1_ratio": [0.5, 0.99]})]
)
def test_lasso_cv(name, options, cv):
    w = weights(len(Y))
    theirs = getattr(linear_model, name)(cv=cv, alphas=30, **options, **TIGHT).fit(X, Y, w)
    ours = getattr(fitline, name)(cv=cv, alphas=30, **options).fit(X, Y, w)
    assert_allclose(ours.alphas_, theirs.alphas_, rtol=1e-10)
    assert_allclose(ours.mse_path_, theirs.mse_path_, rtol=1e-6)
    assert ours.alpha_ == pytest.approx(theirs.alpha_)
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_cv(n_classes, scoring):
    y = np.array(["a", "b", "c"])[CULTIVAR % n_classes]
    Cs = np.logspace(-4, 2, 7)  # beyond this, scikit-learn's log loss clips tiny probabilities
    theirs = linear_model.LogisticRegressionCV(
        Cs=Cs,
        scoring=scoring,
        l1_ratios=(0,),
        use_legacy_attributes=False,
        solver="newton-cholesky",
        tol=1e-11,
    ).fit(WINE, y)
    ours = fitline.LogisticRegressionCV(Cs=Cs, scoring=scoring, use_legacy_attributes=False).fit(
        WINE, y
    )
    assert pytest.approx(theirs.C_) == ours.C_
    assert_allclose(ours.scores_, theirs.scores_, rtol=1e-4)
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-5)


def test_grid_search_in_worker_processes():
    def search(model):
        pipeline = make_pipeline(StandardScaler(), model)
        return GridSearchCV(pipeline, {"ridge__alpha": [1, 30, 1000]}, n_jobs=2).fit(X, Y)

    ours, theirs = search(fitline.Ridge()), search(linear_model.Ridge())
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_calibration_clone_and_pickle():
    ours, theirs = (
        CalibratedClassifierCV(clone(model)).fit(WINE, CULTIVAR)
        for model in (fitline.LogisticRegression(C=1), linear_model.LogisticRegression(**TIGHT))
    )
    restored = pickle.loads(pickle.dumps(ours))
    assert_allclose(restored.predict_proba(WINE), theirs.predict_proba(WINE), atol=1e-5)
