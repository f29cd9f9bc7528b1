"""Dask arrays on worker processes give the answers of arrays in memory."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

import fitline
from fitline import InputError, LinearRegression, LogisticRegression

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def passes(monkeypatch):
    """Record each pass over the cluster, and first call whatever `before` holds for its number."""
    from fitline.sources.cluster import ClusterSource

    fold, record = ClusterSource.fold, {"count": 0, "before": {}}

    def counted(*arguments, **keywords):
        record["count"] += 1
        if action := record["before"].pop(record["count"], None):
            action()
        return fold(*arguments, **keywords)

    monkeypatch.setattr(ClusterSource, "fold", counted)
    return record


def spread(values, sizes=None):
    """Cut rows into uneven chunks, of which the first is empty."""
    n = len(values)
    return da.from_array(values, (sizes or (0, n // 3, n - n // 3), *values.shape[1:]))


@pytest.mark.parametrize(
    ("n_classes", "cov"), [(0, "classical"), (0, "HC3"), (0, "cluster"), (2, "HC2"), (3, "cluster")]
)
def test_summaries_with_empty_chunks_and_absent_classes(book, n_classes, cov):
    X = book.columns(400, 3, raw=True)
    y = book.target(X, n_classes)
    data = X[y.argsort()], np.sort(y), book.rng.uniform(1, 2, 400)
    groups = np.arange(400) % 17 if cov == "cluster" else None
    model = LogisticRegression() if n_classes else LinearRegression()
    expected = model.fit(*data).summary(*data, cov=cov, groups=groups)
    data, groups = list(map(spread, data)), None if groups is None else spread(groups)
    found = model.fit(*data).summary(*data, cov=cov, groups=groups)
    assert_allclose(found.to_frame(), expected.to_frame(), rtol=1e-8)
    assert found.statistics == pytest.approx(expected.statistics)
    for name, value in expected.metrics.items():
        assert_allclose(found.metrics[name], value)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (fitline.Ridge(5), 0),
        (fitline.Lasso(0.1), 0),
        (fitline.RidgeCV(), 0),
        (fitline.LassoCV(alphas=4, cv=3), 0),
        (LogisticRegression(C=0.1, l1_ratio=1, class_weight="balanced"), 2),
        (fitline.LogisticRegressionCV(Cs=[1e-4, 1], cv=2), 2),
    ],
    ids=repr,
)
def test_penalties_and_cross_validation(book, model, n_classes):
    X = book.columns(300, 3)
    y = book.target(X, n_classes)
    found = clone(model).fit(spread(X), spread(y))
    assert_allclose(book.w(found), book.w(model.fit(X, y)), rtol=1e-6)


def test_unknown_sizes_and_chunked_columns(book):
    X = book.columns(300, 4)
    y, keep = book.target(X), X[:, 0] > 0
    rows, target = da.from_array(X, (100, 2)), da.from_array(y, 100)
    rows, target = rows[rows[:, 0] > 0], target[rows[:, 0] > 0]
    model = LinearRegression().fit(rows, target)
    assert_allclose(book.w(model), book.least_squares(X[keep], y[keep]))
    assert model.score(rows, target) == pytest.approx(model.score(X[keep], y[keep]))


def test_one_number_weighs_every_row(book):
    X = book.columns(60, 2)
    y = book.target(X)
    assert_allclose(fitline.Ridge(6).fit(spread(X), y, 2).coef_, fitline.Ridge(3).fit(X, y).coef_)


def test_sparse_chunks_and_several_targets(book):
    X = book.columns(300, 3)
    Y = np.c_[book.target(X), book.target(X)]
    rows = spread(X).map_blocks(sparse.csr_array)
    model = LinearRegression().fit(rows, spread(Y))
    assert_allclose(book.w(model), np.vstack([book.least_squares(X, y) for y in Y.T]))
    assert_allclose(model.predict(rows).compute(), X @ model.coef_.T + model.intercept_)


def test_predictions_are_lazy_and_labels_may_be_text(book):
    X = book.columns(300, 3)
    y = np.array(["a", "bb", "ccc"])[book.target(X, 3)]
    model = LogisticRegression().fit(spread(X), spread(y))
    labels, probabilities = model.predict(spread(X)), model.predict_proba(spread(X))
    assert (labels.shape, probabilities.shape) == ((300,), (300, 3))
    assert labels.compute().tolist() == model.predict(X).tolist()
    assert_allclose(probabilities.compute(), model.predict_proba(X))
    assert model.score(spread(X), spread(y)) == pytest.approx(np.mean(model.predict(X) == y))


def test_a_bad_value_is_named_by_its_true_row(book):
    X = book.columns(300, 3)
    y = book.target(X)
    model = LinearRegression().fit(X, y)
    X[250, 1] = np.nan
    with pytest.raises(InputError, match="Column 1, row 250"):
        LinearRegression().fit(spread(X), spread(y))
    with pytest.raises(InputError, match="Column 1, row 250"):
        model.predict(spread(X)).compute()


def test_a_pure_level_is_found_in_many_rows(book):
    X = book.columns(12_000, 2)
    y = book.target(X, 2)
    X, y[-5:] = np.c_[X, np.arange(12_000) >= 11_995], 1
    with pytest.warns(fitline.SeparationWarning):
        model = LogisticRegression().fit(spread(X), spread(y))
    assert model.separated_.tolist() == [2]


def test_least_squares_takes_two_passes_and_a_logistic_fit_about_ten(book, passes):
    X = book.columns(100_000, 4, raw=True)
    y, labels = book.target(X), book.target(X, 2)
    assert_allclose(book.w(LinearRegression().fit(spread(X), spread(y))), book.least_squares(X, y))
    assert passes["count"] <= 2
    passes["count"] = 0
    model, optimum = LogisticRegression().fit(spread(X), spread(labels)), book.newton(X, labels)
    assert (np.abs(book.w(model) - optimum.w) < 0.01 * optimum.se).all()
    assert passes["count"] <= 10


def test_a_fit_survives_the_loss_of_a_worker(book, client, passes):
    def kill_the_fullest_worker():
        held = client.has_what()
        address = max(held, key=lambda worker: len(held[worker]))
        (nanny,) = (n for n in client.cluster.workers.values() if n.worker_address == address)
        client.sync(nanny.process.process.kill)

    X = book.columns(400, 3, raw=True)
    y = book.target(X, 2)
    passes["before"][4] = kill_the_fullest_worker
    model = LogisticRegression().fit(spread(X, (100,) * 4), spread(y, (100,) * 4))
    assert not passes["before"]
    assert_allclose(book.w(model), book.newton(X, y).w, rtol=1e-8)
