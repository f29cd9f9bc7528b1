"""Spilled files and Dask frames give the answer of the same rows in memory."""

import tempfile

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import fitline
from fitline.design import encoding
from fitline.reading import spill

CASES = {
    "linear": {"formula": "y ~ poly(x, 2) * g + flag", "weights": "w", "cluster": "firm"},
    "sparse": {"formula": "y ~ x + C(shop)", "cov": "HC1"},
    "binary": {"formula": "sold ~ scale(x) + g + offset(z)", "counts": "w", "test_size": 0.3},
    "softmax": {"formula": "C(grade) ~ x + h", "test_size": 0.2},
}


@pytest.fixture
def sorted_sales(sales):
    """Sorted, so that most parts of it lack some level and some class."""
    sales.loc[::37, "x"] = np.nan
    return sales.assign(shop=np.arange(len(sales)) % 130).sort_values(
        ["grade", "g"], ignore_index=True
    )


@pytest.fixture
def spilled(sorted_sales, tmp_path, monkeypatch):
    """A glob of five files, none of which may stay in memory."""
    for part in range(5):
        sorted_sales[80 * part : 80 * part + 80].to_csv(tmp_path / f"{part}.csv", index=False)
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    monkeypatch.setattr(encoding, "PIECE_CELLS", 200)
    return str(tmp_path / "*.csv")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def assert_same_model(data, frame, options):
    model, expected = fitline.fit(data, **options), fitline.fit(frame, **options)
    ours, theirs = model.summary, expected.summary
    pd.testing.assert_frame_equal(ours.to_frame(), theirs.to_frame(), rtol=1e-5, atol=1e-7)
    assert (ours.n_rows, ours.n_dropped) == (theirs.n_rows, theirs.n_dropped)
    pairs = (
        (model.evaluate(data), expected.evaluate(frame)),
        (ours.test_metrics, theirs.test_metrics),
    )
    for actual, wanted in pairs:
        for name in wanted or ():
            assert_allclose(actual[name], wanted[name], rtol=1e-6)
    assert_allclose(model.with_rows(None).eta, expected.with_rows(None).eta, atol=1e-6)
    return model, expected


@pytest.mark.parametrize("case", CASES)
def test_a_spilled_file(spilled, sorted_sales, case):
    model, expected = assert_same_model(spilled, sorted_sales, CASES[case])
    assert pd.Series(model.predict(spilled)).isna().equals(sorted_sales.x.isna())
    assert expected.formula == model.formula


def test_a_late_error_names_the_line_and_leaves_no_file(spilled, tmp_path, monkeypatch):
    folder = tmp_path / "spill"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    last = pd.read_csv(tmp_path / "4.csv")
    last.loc[50, "w"] = -1
    last.to_csv(tmp_path / "4.csv", index=False)

    with pytest.raises(fitline.InputError, match=r"line 52\b"):
        fitline.fit(spilled, formula="y ~ z + log(w)")
    assert list(folder.iterdir()) == []


def test_nowhere_to_spill_is_explained(spilled, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(fitline.InputError, match="TMPDIR"):
        fitline.fit(spilled, formula="y ~ x")


@pytest.mark.parametrize("case", CASES)
def test_a_dask_frame_with_an_empty_partition(client, sorted_sales, case):
    frame = dd.from_pandas(sorted_sales, npartitions=4)
    kept = sorted_sales[(sorted_sales.index < 100) | (sorted_sales.index >= 200)]
    assert_same_model(frame.loc[(frame.index < 100) | (frame.index >= 200)], kept, CASES[case])


def test_dask_predictions_are_lazy(client, sorted_sales):
    frame = dd.from_pandas(sorted_sales, npartitions=3)
    model = fitline.fit(sorted_sales, formula="sold ~ x + g")
    labels, chances = model.predict(frame), model.predict_proba(frame)

    assert isinstance(labels, da.Array)
    assert labels.compute().tolist() == model.predict(sorted_sales).tolist()
    assert_allclose(chances.compute(), model.predict_proba(sorted_sales))


def test_an_error_on_a_worker_names_the_partition(client, sorted_sales):
    sorted_sales.loc[250, "w"] = -2
    with pytest.raises(fitline.InputError, match="row 50 of partition 1"):
        fitline.fit(dd.from_pandas(sorted_sales, npartitions=2), formula="y ~ x", weights="w")
