"""CuPy arrays are fitted where they are, with the answers of the host."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import metrics as reference
from sklearn.base import clone, is_classifier

import fitline
from fitline import InputError, LinearRegression, LogisticRegression
from fitline.linalg.dense import Dense
from fitline.sources import memory
from fitline.sources.block import Block

MODELS = [
    (LinearRegression(), 0),
    (LinearRegression(solver="sgd", tol=0.01), 0),
    (fitline.Ridge(3), 0),
    (fitline.Lasso(0.05), 0),
    (fitline.RidgeCV(), 0),
    (fitline.LassoCV(alphas=3, cv=2), 0),
    (LogisticRegression(), 2),
    (LogisticRegression(), 3),
    (LogisticRegression(solver="lbfgs"), 3),
    (LogisticRegression(solver="cd"), 2),
    (LogisticRegression(firth=True), 2),
    (LogisticRegression(C=0.1, class_weight="balanced"), 3),
    (LogisticRegression(C=0.1, l1_ratio=1), 2),
    (fitline.LogisticRegressionCV(Cs=[0.01, 1], cv=2), 2),
]


@pytest.mark.parametrize("n", [300, 12_000])
@pytest.mark.parametrize(("model", "n_classes"), MODELS, ids=repr)
def test_fits_and_predictions_are_those_of_the_host(book, cupy, model, n_classes, n):
    X = book.columns(n, 3) + np.array([0, 1, 100])
    y, weights = book.target(X, n_classes), book.rng.exponential(size=n) if n > 300 else None
    host, on_gpu = clone(model).fit(X, y, weights), cupy.asarray(X)
    model = clone(model).fit(on_gpu, cupy.asarray(y), weights)
    assert_allclose(book.w(model), book.w(host), rtol=1e-5)
    assert_allclose(model.predict(on_gpu).get(), host.predict(X), atol=1e-5)
    assert model.score(on_gpu, cupy.asarray(y)) == pytest.approx(host.score(X, y))
    if is_classifier(model):
        assert_allclose(model.predict_proba(on_gpu).get(), host.predict_proba(X), atol=1e-6)
        assert_allclose(model.predict_log_proba(on_gpu).get(), host.predict_log_proba(X), atol=1e-5)


@pytest.mark.parametrize("n", [300, 12_000])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("count ~ x + z + offset(log(w))", {"kind": "poisson"}),
        ("count ~ x + z", {"kind": "poisson", "alpha": 0.01, "l1_ratio": 1}),
        ("count ~ x + z", {"kind": "negative_binomial", "cluster": "g"}),
        ("count ~ x + z", {"power": 1.4, "cov": "HC3"}),
        ("w ~ x + C(g)", {"kind": "gamma", "solver": "lbfgs"}),
        ("I(count > 1) ~ x", {"link": "probit", "weights": "w"}),
        ("cbind(count, g) ~ x", {"link": "cloglog"}),
        ("g ~ x + z", {"kind": "ordinal"}),
        ("log(w) ~ x + z", {"time": "x"}),
    ],
    ids=str,
)
def test_table_fits_are_those_of_the_host(book, cupy, formula, options, n):
    x, z = book.columns(n, 2).T
    table = {"x": x, "z": z, "w": book.rng.gamma(3, 1, n), "g": book.rng.integers(1, 5, n)}
    table["count"] = book.rng.poisson(table["w"] * np.exp(x / 4))
    host, found = (fitline.fit(table, formula, **options, device=on) for on in ("cpu", "cuda"))
    assert_allclose(found.summary.to_frame(), host.summary.to_frame(), rtol=1e-4, atol=1e-6)


def test_weights_on_the_device_go_with_labels_on_the_host(book, cupy):
    X, weights = book.columns(300, 3), book.rng.exponential(size=300)
    y = np.array(["a", "b", "c"])[book.target(X, 3)]
    model = LogisticRegression().fit(cupy.asarray(X), y, cupy.asarray(weights))
    assert_allclose(model.coef_, LogisticRegression().fit(X, y, weights).coef_)


def test_rows_on_a_second_gpu_are_fitted_there(book, cupy):
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("There is one GPU.")
    X = book.columns(300, 3)
    y = book.target(X, 3)
    with cupy.cuda.Device(1):
        rows, labels = cupy.asarray(X), cupy.asarray(y)
    model = LogisticRegression().fit(rows, labels)
    assert_allclose(book.w(model), book.newton(X, y).w, rtol=1e-8)
    assert model.predict_proba(X=rows).device.id == 1
    assert model.summary(rows, labels).metrics["accuracy"] == model.score(rows, labels)
    assert fitline.metrics.accuracy_score(labels, labels) == 1


def test_a_summarys_calls_do_not_grow_with_the_rows_and_blocks_allow_for_classes(
    book, cupy, monkeypatch
):
    if not hasattr(cupy, "calls"):
        pytest.skip("Only the stand-in counts calls.")
    calls = []
    for n in (2000, 60_000):
        X = book.columns(n, 12)
        model = LogisticRegression().fit(X, y := book.target(X, 6))
        cupy.calls = 0
        model.summary(cupy.asarray(X), y)
        calls.append(cupy.calls)
    assert calls[1] <= calls[0] < 500

    monkeypatch.setattr(memory, "GPU_CELLS", 100_000)
    block = Block(Dense(cupy.asarray(X)), cupy.asarray(np.arange(n) % 500))
    assert memory.MemorySource(block).fold(lambda rows: rows.n_rows, max) * 500 <= 100_000


def test_many_rows_without_weights(book, cupy):
    X = book.columns(3000, 3)
    y = book.target(X, 2)
    model = LogisticRegression().fit(cupy.asarray(X), cupy.asarray(y))
    assert_allclose(book.w(model), book.newton(X, y).w, rtol=1e-9)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("cov", ["classical", "HC1", "HC3", "cluster"])
def test_summaries_are_those_of_the_host(book, cupy, cov, n_classes):
    X = book.columns(300, 3, raw=True)
    cov = "HC0" if (cov, n_classes) == ("HC3", 3) else cov
    data = X, book.target(X, n_classes), book.rng.uniform(1, 2, 300)
    groups = np.arange(300) % 17 if cov == "cluster" else None
    model = LogisticRegression() if n_classes else LinearRegression()
    host = model.fit(*data).summary(*data, cov=cov, groups=groups)
    data = [cupy.asarray(values) for values in data]
    found = model.fit(*data).summary(*data, cov=cov, groups=groups)
    assert_allclose(found.to_frame(), host.to_frame(), rtol=1e-6)
    assert found.statistics == pytest.approx(host.statistics)
    for name, value in host.metrics.items():
        assert_allclose(found.metrics[name], value)


@pytest.mark.parametrize("n_classes", [0, 2])
def test_diagnostics_are_those_of_the_host(book, cupy, n_classes):
    X = book.columns(200, 3)
    y = book.target(X, n_classes)
    model = (LogisticRegression() if n_classes else LinearRegression()).fit(X, y)
    found = model.diagnostics(cupy.asarray(X), cupy.asarray(y))
    assert_allclose(found.cooks_distance, model.diagnostics(X, y).cooks_distance)


@pytest.mark.parametrize("n", [300, 40_000])
def test_ill_conditioned_and_dependent_columns(book, cupy, n):
    X = book.rng.uniform(200, 260, (n, 1)) ** np.arange(1, 6)
    X, y = np.c_[X, 2 * X[:, 0]], book.target(X)
    with pytest.warns(fitline.CollinearityWarning):
        found, host = (LinearRegression().fit(rows, y) for rows in (cupy.asarray(X), X))
    assert_allclose(found.coef_, host.coef_, rtol=1e-8)


@pytest.mark.parametrize("n", [300, 12_000])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_separation_is_named(book, cupy, n, n_classes):
    X = book.columns(n, 2)
    y = book.target(X, n_classes)
    X, y[:5] = np.c_[X, np.arange(n) < 5], 1
    with pytest.warns(fitline.SeparationWarning):
        model = LogisticRegression().fit(cupy.asarray(X), y)
    assert model.separated_.tolist() == [2]


@pytest.mark.parametrize("model", [fitline.Lasso(0.1), fitline.Ridge()], ids=repr)
def test_wide_fits_are_those_of_the_host(book, cupy, model):
    X = book.columns(40, 300)
    y = book.target(X)
    assert_allclose(model.fit(cupy.asarray(X), y).coef_, model.fit(X, y).coef_, atol=1e-6)


def test_device_cuda_takes_host_data_and_text_labels(book, cupy):
    X = book.columns(300, 3, raw=True).astype(np.float32)
    y = book.target(X, 3)
    model = LogisticRegression(device="cuda").fit(X, np.array(["a", "b", "c"])[y])
    assert_allclose(book.w(model), book.newton(X.astype(float), y).w, rtol=1e-8)
    assert_array_equal(model.predict(cupy.asarray(X)), model.predict(X))


def test_bad_input_is_named(book, cupy):
    X, y = book.columns(50, 3), np.arange(50.0)
    with pytest.raises(InputError, match="dense"):
        LinearRegression(device="cuda").fit(sparse.csr_array(X), y)
    with pytest.raises(InputError, match="row 0: the weight -1"):
        LinearRegression().fit(cupy.asarray(X), y, cupy.asarray(y - 1))
    X[7, 1] = np.nan
    with pytest.raises(InputError, match="Column 1, row 7"):
        LinearRegression().fit(cupy.asarray(X), y)


@pytest.mark.parametrize(
    "name",
    [
        "mean_squared_error",
        "mean_absolute_error",
        "r2_score",
        "log_loss",
        "roc_auc_score",
        "accuracy_score",
        "f1_score",
        "confusion_matrix",
    ],
)
def test_metrics_have_scikit_learns_values(book, cupy, name):
    y, p, weights = book.rng.integers(0, 2, 99), *book.rng.uniform(size=(2, 99))
    p = p.round().astype(int) if name.startswith(("acc", "f1", "conf")) else p
    found = getattr(fitline.metrics, name)(
        cupy.asarray(y), cupy.asarray(p), sample_weight=cupy.asarray(weights)
    )
    assert_allclose(found, getattr(reference, name)(y, p, sample_weight=weights))


def test_functions_stay_on_the_device(book, cupy):
    z = book.columns(5, 3)
    assert_allclose(fitline.sigmoid(cupy.asarray(z)).get(), special.expit(z))
    assert_allclose(fitline.softmax(cupy.asarray(z)).get(), special.softmax(z, axis=1))


def test_without_cupy_the_error_names_the_way_out(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(InputError, match=r"CuPy.*device='cpu'"):
        LinearRegression(device="cuda").fit([[1], [2]], [1, 2])
