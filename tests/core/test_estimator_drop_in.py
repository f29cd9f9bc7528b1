"""A scikit-learn program gives the same numbers with only its import changed."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import exceptions, linear_model
from sklearn.base import clone, is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitline
from fitline import InputError

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
RNG = np.random.default_rng(0)
X = RNG.normal(0.5, 1, (120, 5))
SIGNAL = X @ [1, -1, 0.5, 0, 0]
Y = SIGNAL + RNG.normal(size=120)
TARGETS = np.column_stack([Y, RNG.normal(size=120), SIGNAL])
THREE = np.array(["a", "b", "c"])[np.digitize(Y, [-0.5, 1])]
TWO = np.where(Y > 0.8, "yes", "no")
WEIGHTS, GROUPS = RNG.uniform(0.2, 3, 120), np.arange(120) // 8
TIGHT = {"tol": 1e-12, "max_iter": 100_000}
SHARED = [name for name in fitline.__all__ if name in linear_model.__all__]


def both(name, *data, **options):
    """Return our fit and scikit-learn's, which is taken to the optimum."""
    theirs = getattr(linear_model, name)(**options)
    theirs.set_params(**{key: TIGHT[key] for key in TIGHT.keys() & theirs.get_params()})
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(*data)
    return getattr(fitline, name)(**options).fit(*data), theirs


def assert_same(ours, theirs, *attributes, error=1e-6):
    for name in attributes:
        found, expected = getattr(ours, name), getattr(theirs, name)
        if isinstance(expected, dict):
            assert list(found) == list(expected)
            found, expected = list(found.values()), list(expected.values())
        assert np.shape(found) == np.shape(expected), name
        assert_allclose(found, expected, error, error, err_msg=name)


def target_for(model):
    return TWO if is_classifier(model) else np.exp(Y / 3)


@pytest.mark.parametrize("name", SHARED)
def test_every_parameter_of_scikit_learns_is_taken_with_its_default(name):
    model = getattr(fitline, name)(**getattr(linear_model, name)().get_params())
    assert model.fit(X, target_for(model)).converged_


@pytest.mark.parametrize(
    ("options", "C", "l1_ratio"),
    [
        ({"penalty": "l2"}, 1, 0),
        ({"penalty": "l1", "C": 0.1}, 0.1, 1),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, 1, 0.3),
        ({"penalty": None}, np.inf, 0),
        ({"C": np.inf, "l1_ratio": 1}, np.inf, 0),
        ({"alpha": 4, "l1_ratio": 1}, 0.25, 1),
        ({"alpha": 0, "C": "deprecated"}, np.inf, 0),
        ({"alpha": 1.0, "C": 0.1}, 0.1, 0),
    ],
    ids=str,
)
def test_each_spelling_of_a_penalty_names_the_same_objective(options, C, l1_ratio):
    theirs = both("LogisticRegression", X, TWO, solver="saga", C=C, l1_ratio=l1_ratio)[1]
    assert_same(fitline.LogisticRegression(**options).fit(X, TWO), theirs, "coef_")


def test_alphas_are_the_inverses_of_Cs():
    options = {"cv": 3, "scoring": "neg_log_loss"}
    theirs = both("LogisticRegressionCV", X, TWO, Cs=[0.05, 2], solver="newton-cg", **options)[1]
    ours = fitline.LogisticRegressionCV(alphas=[20, 0.5], **options).fit(X, TWO)
    assert_same(ours, theirs, "coef_", "Cs_")
    assert ours.alpha_ == pytest.approx(1 / np.ravel(theirs.C_)[0])


def test_a_parameter_that_penalty_overrules_is_warned_of():
    with pytest.warns(UserWarning, match="ignore the C"):
        plain = fitline.LogisticRegression(None, C=0.01).fit(X, TWO)
    assert_same(plain, fitline.LogisticRegression().fit(X, TWO), "coef_")
    with pytest.warns(UserWarning, match="only used when penalty is 'elasticnet'"):
        ridge = fitline.LogisticRegression("l2", l1_ratio=0.5).fit(X, TWO)
    assert_same(ridge, fitline.LogisticRegression(C=1).fit(X, TWO), "coef_")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fitline.Lasso(selection="greedy"), "selection must be"),
        (fitline.Ridge(solver="qr"), "solver must be"),
        (fitline.LogisticRegression(penalty="l3"), "penalty must be"),
        (fitline.LogisticRegression(alpha=2, C=2), "alpha or C, not both"),
        (fitline.LogisticRegression(alpha=-1), "alpha must be"),
        (fitline.LogisticRegressionCV(alphas=3, Cs=4), "alphas or Cs, not both"),
        (fitline.LogisticRegressionCV(penalty="elasticnet"), "needs l1_ratios"),
        (fitline.LogisticRegression(class_weight={"yes": 0, "no": 0}), "not all zero"),
        (fitline.RidgeCV(cv=3, store_cv_results=True), "needs leave-one-out"),
        (fitline.RidgeCV([1, -2]), r"alphas\[1\]"),
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, target_for(model))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", ["small", "dependent", "ill-conditioned", "wide", "wide repeats"])
def test_rank_and_singular_values(shape, intercept, weighted):
    warnings.simplefilter("ignore", fitline.CollinearityWarning)
    columns = {
        "small": X,
        "dependent": np.column_stack([X[:, 0] - X[:, 1], X]),
        "ill-conditioned": np.vander(X[:, 0] + 5, 7)[:, :-1],
        "wide": X.reshape(12, 50),
        "wide repeats": X.reshape(12, 50)[np.arange(16) % 12],
    }[shape]
    n = len(columns)
    weights = WEIGHTS[:n] if weighted else np.ones(n)
    model = fitline.LinearRegression(fit_intercept=intercept)
    model.fit(columns, Y[:n], weights if weighted else None)
    centred = columns - intercept * np.average(columns, axis=0, weights=weights)
    expected = np.linalg.svd(centred * np.sqrt(weights)[:, None], compute_uv=False)
    expected[expected < 1e-13 * expected[0]] = 0
    assert model.rank_ == np.count_nonzero(expected)
    assert_allclose(pickle.loads(pickle.dumps(model)).singular_, expected, rtol=1e-6)
    assert not hasattr(model.set_params(positive=True).fit(columns, Y[:n]), "singular_")


@pytest.mark.parametrize("rows", [120, 4])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"solver": "cd", "loss_threshold": 1e9}], ids=str)
def test_the_duality_gap_is_primal_less_dual(options, storage, rows):
    columns, y = np.tile(X, 30)[:rows, : 5 if rows > 5 else 150], TARGETS[:rows]
    model = fitline.Lasso(0.05, coef_init=0.1, fit_intercept=False, **options)
    model.fit(storage(columns), y)
    residuals = y - model.predict(columns)
    primal = (residuals**2).mean(axis=0) / 2 + 0.05 * abs(model.coef_).sum(axis=1)
    point = residuals / np.maximum(1, abs(columns.T @ residuals).max(axis=0) / rows / 0.05)
    dual = (y**2 - (y - point) ** 2).mean(axis=0) / 2
    assert_allclose(model.dual_gap_, primal - dual, atol=1e-12)
    assert (model.dual_gap_.max() > 0.1) == bool(options)


def test_the_duality_gap_bounds_an_elastic_nets_excess():
    def objective(model):
        penalty = 0.1 * (abs(model.coef_).sum() / 2 + (model.coef_**2).sum() / 4)
        return ((Y - model.predict(X)) ** 2).mean() / 2 + penalty

    best = fitline.ElasticNet(0.1).fit(X, Y)
    early = fitline.ElasticNet(0.1, coef_init=0.9 * best.coef_, loss_threshold=1e9).fit(X, Y)
    assert best.dual_gap_ < 1e-14 < objective(early) - objective(best) <= early.dual_gap_


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet", "LassoCV", "ElasticNetCV"])
def test_path(name):
    alphas, coefs, gaps = getattr(fitline, name).path(X, Y, alphas=8, eps=0.01)
    expected = getattr(linear_model, name).path(X, Y, alphas=alphas, **TIGHT)[1]
    assert_allclose(coefs, expected, atol=1e-8)
    assert not coefs[:, 0].round(12).any()
    assert coefs[:, 1].any()
    assert gaps.max() < 1e-8


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_legacy_attributes": False, "scoring": "balanced_accuracy"},
        {"scoring": "neg_log_loss", "l1_ratios": [0, 0.5], "fit_intercept": False},
        {"scoring": "neg_log_loss", "class_weight": "balanced", "refit": False, "l1_ratios": [0]},
        {"scoring": None, "use_legacy_attributes": True},
    ],
    ids=str,
)
def test_logistic_cv_attributes_and_score(y, options):
    has_changed = "class_weight" in options or not options or options["scoring"] is None
    if has_changed and "alphas" in linear_model.LogisticRegressionCV().get_params():
        pytest.skip("scikit-learn 1.10 changed its legacy axes, and its scores under class weights")
    solver = "saga" if len(options.get("l1_ratios", [])) > 1 else "newton-cg"
    options = {"scoring": "neg_log_loss", "use_legacy_attributes": True} | options
    ours, theirs = both("LogisticRegressionCV", X, y, Cs=[1, 0.05], cv=3, solver=solver, **options)
    assert_same(ours, theirs, "Cs_", "C_", "scores_", "coefs_paths_", "coef_", error=1e-4)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), rel=1e-5)


def test_logistic_cv_defaults_to_log_loss_and_one_number():
    model = fitline.LogisticRegressionCV(Cs=[1, 0.05], cv=3).fit(X, TWO)
    assert isinstance(model.C_, float)
    assert model.score(X, TWO) == pytest.approx(
        np.log(
            model.predict_proba(X)[np.arange(len(X)), np.searchsorted(model.classes_, TWO)]
        ).mean()
    )


def test_a_fold_that_trains_on_one_class_predicts_it():
    order = np.argsort(TWO)
    cv = [(order[:50], order[50:]), (order[::2], order[1::2])]
    model = fitline.LogisticRegressionCV(Cs=2, cv=cv, scoring=None, use_legacy_attributes=False)
    assert_allclose(model.fit(X, TWO).scores_[0], np.mean(TWO[order[50:]] == "no"))


@pytest.mark.parametrize("name", [name for name in SHARED if name.endswith("CV")])
def test_groups_reach_the_splitter(name):
    model = getattr(fitline, name)(cv=GroupKFold(3))
    y, scaled = target_for(model), StandardScaler().fit_transform(X)
    listed = clone(model).set_params(cv=list(model.cv.split(X, y, GROUPS))).fit(scaled, y)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(StandardScaler(), clone(model)).fit(X, y, groups=GROUPS)[-1]
    for found in (routed, model.fit(scaled, y, groups=GROUPS)):
        assert_array_equal(found.fitted_.tuning.losses, listed.fitted_.tuning.losses)
    with pytest.raises(InputError, match="enable_metadata_routing"):
        model.fit(X, y, other=GROUPS)


@pytest.mark.parametrize("requested", [True, False])
@pytest.mark.parametrize("cv", [None, KFold(3)], ids=["leave-one-out", "folds"])
def test_a_scorer_gets_the_weights_that_it_requests(cv, requested):
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer("r2").set_score_request(sample_weight=requested)
        assert_same(*both("RidgeCV", X, Y, WEIGHTS, cv=cv, scoring=scorer), "best_score_")


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
@pytest.mark.parametrize(("y", "each"), [(Y, False), (TARGETS, False), (TARGETS, True)])
@pytest.mark.parametrize("rows", [120, 5])
def test_ridge_cv_results(rows, y, each, scoring):
    options = {"store_cv_results": True, "alpha_per_target": each, "scoring": scoring}
    data = X[:rows], y[:rows], WEIGHTS[:rows]
    fits = both("RidgeCV", *data, alphas=[0.01, 3, 500], **options)
    assert_same(*fits, "cv_results_", "alpha_", "best_score_", "coef_", "intercept_")


def word_counts(n, p):
    words = np.random.default_rng(1).zipf(1.3, (n, 40)) % p
    entries = np.ones(words.size), (np.arange(n).repeat(40), words.ravel())
    return sparse.csr_array(entries, shape=(n, p))


@pytest.mark.parametrize("count", [3, 9])
def test_ridge_cv_on_word_counts(count):
    options = {"alphas": np.geomspace(0.1, 100, count), "store_cv_results": True}
    fits = both("RidgeCV", word_counts(120, 9000), Y, **options)
    assert_same(*fits, "cv_results_", "alpha_", "coef_", "intercept_")


@pytest.mark.parametrize("alpha", [1e-16, 1e-9])
def test_a_weak_ridge_on_wide_sparse_rows_has_the_smallest_norm(alpha):
    counts = word_counts(30, 400)
    expected = np.linalg.pinv(counts.toarray() - counts.mean(axis=0), 1e-10) @ Y[:30]
    assert_allclose(fitline.Ridge(alpha).fit(counts, Y[:30]).coef_, expected, atol=1e-8)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("y", [TWO, THREE, (TARGETS > 0) * 1], ids=["two", "three", "multilabel"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RidgeClassifier", {"alpha": 30}),
        ("RidgeClassifierCV", {"alphas": [1, 30, 900]}),
        ("RidgeClassifierCV", {"alphas": [1, 30, 900], "cv": 3}),
    ],
    ids=str,
)
def test_ridge_classifiers(name, options, y, class_weight, tmp_path):
    ours, theirs = both(name, X, y, WEIGHTS, class_weight=class_weight, **options)
    ours.save(tmp_path / "model.json")
    for model in (ours, fitline.load(tmp_path / "model.json")):
        assert_same(model, theirs, "coef_", "intercept_", *["best_score_"] * name.endswith("CV"))
        assert_array_equal(model.predict(X), theirs.predict(X))
        assert model.score(X, y) == pytest.approx(theirs.score(X, y))


@pytest.mark.parametrize("name", ["LogisticRegression", "RidgeClassifier"])
@pytest.mark.parametrize(("y", "label"), [(TWO, "no"), (THREE, "b")], ids=["two", "three"])
def test_a_class_of_weight_zero_stays_a_class(name, y, label):
    options = {"C": 1} if name == "LogisticRegression" else {}
    ours, theirs = both(name, X, y, class_weight={label: 0}, **options)
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)


@pytest.mark.parametrize("model", [fitline.OrdinalRegression(), fitline.LogisticRegressionCV(Cs=3)])
@pytest.mark.parametrize("label", ["a", "b"])
def test_a_class_of_weight_zero_gets_no_probability(model, label):
    model = clone(model).set_params(class_weight={label: 0}).fit(X, THREE)
    assert model.converged_
    assert model.predict_proba(X)[:, "abc".index(label)].max() < 1e-5


def test_an_ordinal_class_of_weight_zero_is_as_good_as_absent():
    model = fitline.OrdinalRegression(class_weight={"b": 0}).fit(X, THREE)
    without = fitline.LogisticRegression().fit(X[THREE != "b"], THREE[THREE != "b"])
    assert_same(model, without, "coef_")


@pytest.mark.parametrize("name", [*SHARED, "NegativeBinomialRegressor", "OrdinalRegression"])
def test_coefficients_set_by_hand_predict_and_save(name, tmp_path):
    blank = getattr(fitline, name)()
    y = THREE if is_classifier(blank) else np.exp(Y).round() + 1
    fitted = clone(blank).fit(X, y)
    for attribute in ("coef_", "thresholds_", "theta_", "intercept_", "classes_"):
        if hasattr(fitted, attribute):
            setattr(blank, attribute, np.asarray(getattr(fitted, attribute)).tolist())
    blank.save(tmp_path / "model.json")
    for model in (blank, fitline.load(tmp_path / "model.json")):
        assert_array_equal(model.predict(X), fitted.predict(X))
        assert model.score(X, y) == pytest.approx(fitted.score(X, y))
    fitted.coef_[..., 0] += 1
    assert_allclose(
        (fitted.linear_predictor(X) - blank.linear_predictor(X)).T - X[:, 0], 0, 0, 1e-12
    )
    with pytest.raises(InputError, match="set by hand"):
        fitted.summary(X, y)


def test_what_is_missing_from_a_model_set_by_hand_is_named():
    model = fitline.LogisticRegression()
    model.coef_, model.intercept_ = np.ones((2, 5)), 0.0
    with pytest.raises(exceptions.NotFittedError, match="no classes_"):
        model.predict(X)
    model.classes_ = [0, 1, 2]
    with pytest.raises(InputError, match="3 row"):
        model.predict(X)


def test_sparse_coefficients_predict_alike():
    model = fitline.LogisticRegression(C=0.05, l1_ratio=1).fit(X, THREE)
    dense, expected = model.coef_, model.predict_proba(X)
    assert model.sparsify().coef_.nnz == np.count_nonzero(dense) < dense.size
    assert_array_equal(model.predict_proba(X), expected)
    assert model.summary(X, THREE).classes == ("a", "b", "c")
    assert_array_equal(model.densify().coef_, dense)


def test_ransac_takes_our_linear_regression_for_its_own():
    ours, theirs = (
        linear_model.RANSACRegressor(module.LinearRegression(), random_state=0).fit(X, Y)
        for module in (fitline, linear_model)
    )
    assert_allclose(ours.predict(X), theirs.predict(X))


def test_a_table_fit_joins_scikit_learns_warning_without_importing_it():
    program = """
import sys, warnings, fitline, pandas
table = pandas.DataFrame({"x": [1, 2, 3, 4, 5], "y": list("abaab")})
fit = lambda: fitline.fit(table, target="y", solver="gd", max_iter=1)
fit()
assert "sklearn" not in sys.modules
from sklearn.exceptions import ConvergenceWarning
warnings.simplefilter("error", ConvergenceWarning)
try:
    fit()
except fitline.ConvergenceWarning:
    print("caught")
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout.split() == ["caught"], run.stderr
