"""With `by`, each group gets the fit that it would get alone, whichever route computes it."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import fitline
from fitline.model.groups import together
from fitline.reading import spill

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")


@pytest.fixture(autouse=True)
def many_groups(monkeypatch):
    monkeypatch.setattr(together, "FEWEST_GROUPS", 5)


@pytest.fixture(scope="module")
def shops():
    """Shop 0 has a constant column, 1 a far outlier, 2 lacks a level, and 3 is separated."""
    rng, n = np.random.default_rng(0), 1400
    table = pd.DataFrame({"shop": rng.integers(0, 14, n), "x": rng.normal(size=n)})
    table["day"] = 1e4 * table.shop + rng.uniform(0, 30, n)
    table["size"], table["w"] = rng.choice(["S", "M", "L"], n), rng.uniform(0.5, 2, n)
    score = table.x * np.cos(table.shop) + (table["size"] == "L") / 2
    extra = np.where(table.shop % 2, rng.gamma(1, 1, n), 1)
    table["y"] = np.exp(score / 2 + rng.normal(size=n) / 3)
    table["sold"] = np.where(table.shop == 3, table.x, score + rng.logistic(size=n)) > 0
    table["visits"] = rng.poisson(3 * table.w * np.exp(score / 2) * extra)
    table["n"] = table.visits + rng.integers(1, 9, n)
    table["grade"] = np.digitize(score + rng.logistic(size=n), [-1, 1])
    table.loc[table.shop == 0, "x"] = 0.7
    table.loc[(table.shop == 1).idxmax(), "day"] = 1e9
    table.loc[table.shop == 2, "size"] = table["size"].replace("L", "M")
    table.loc[::97, "x"] = np.nan
    return table


TOGETHER = {
    "linear": ("log(y) ~ x + day + size", {}),
    "weighted": ("y ~ x * size", {"weights": "w", "cov": "HC1", "level": 0.9}),
    "logit": ("sold ~ x + size", {"threshold": 0.3}),
    "sampled probit": ("sold ~ x + day", {"link": "probit", "weights": "w"}),
    "trials": ("visits ~ x", {"trials": "n"}),
    "poisson": ("visits ~ x + size + offset(log(w))", {"kind": "poisson"}),
    "gamma": ("y ~ x + offset(w)", {"kind": "gamma", "cov": "HC0"}),
    "tweedie": ("visits ~ x", {"power": 1.3}),
}
ONE_BY_ONE = {
    "splines": ("y ~ ns(day, 2) + size", {"cov": "HC3"}),
    "ridge": ("sold ~ x + size", {"C": 1}),
    "ordinal": ("grade ~ x", {"kind": "ordinal"}),
    "softmax": ("grade ~ x", {"kind": "logistic"}),
    "quantile": ("y ~ x", {"quantile": 0.3}),
    "negative binomial": ("visits ~ x", {"kind": "negative_binomial"}),
    "absorbed": ("y ~ x | size", {}),
    "series": ("y ~ x", {"time": "day", "test_size": 0.2}),
}


def flat(summary):
    """Return its real numbers, and its other entries."""
    content = summary.to_dict()
    del content["notes"]
    content["cov"] = summary.uncertainty and content["cov"]
    for metrics in (content["metrics"], content.get("test_metrics", {})):
        metrics.pop("roc_auc", None)
        metrics["confusion"] = dict(enumerate(np.ravel(metrics.get("confusion", []))))
    content["terms"] = dict(enumerate(content["terms"]))
    entries = pd.json_normalize(content).iloc[0].to_dict().items()
    numbers = {key: value for key, value in entries if isinstance(value, float)}
    return numbers, {key: value for key, value in entries if key not in numbers}


@pytest.mark.parametrize("case", [*TOGETHER, *ONE_BY_ONE])
def test_each_group_has_the_summary_and_predictions_that_it_would_alone(shops, case, tmp_path):
    formula, options = (TOGETHER | ONE_BY_ONE)[case]
    fitline.fit(shops, formula, by="shop", **options).save(tmp_path / "models.json")
    models = fitline.load(tmp_path / "models.json")
    terms, score = models.to_frame(), "predict_proba" if models.classes else "predict"
    predictions = getattr(models, score)(shops)
    assert (len(models), models.failed) == (14, {})
    assert (len(models.codes) >= 9) == (case in TOGETHER)
    for shop, rows in shops.groupby("shop"):
        alone = fitline.fit(rows, formula, **options)
        (numbers, others), expected = flat(models[shop].summary), flat(alone.summary)
        assert (numbers, others) == (pytest.approx(expected[0], rel=1e-6, abs=1e-12), expected[1])
        expected = alone.summary.to_frame()
        assert_allclose(terms[terms.shop == shop][list(expected)], expected, rtol=1e-6)
        assert_allclose(predictions[rows.index], getattr(alone, score)(rows), rtol=1e-6)


def test_the_slopes_and_errors_are_statsmodels(shops):
    table = shops[shops.shop > 3].dropna()
    found = fitline.fit(table, "visits ~ x + day", kind="poisson", cov="HC0", by="shop").to_frame()
    for shop, rows in table.groupby("shop"):
        reference = smf.poisson("visits ~ x + I(day - 1e4 * shop)", rows).fit(
            cov_type="HC0", disp=0
        )
        own = found[found.shop == shop][1:]
        assert_allclose(own[["coef", "se"]], np.c_[reference.params, reference.bse][1:], rtol=1e-6)


@pytest.mark.filterwarnings("always")
def test_a_bad_group_fails_alone_and_warnings_are_counted(shops):
    row = (shops.shop == 7).idxmax()
    table = shops.assign(y=shops.y.mask(shops.index == row, 0).mask(shops.shop == 13))
    with pytest.warns(fitline.FitlineWarning) as caught:
        models = fitline.fit(table, "log(y) ~ x", by="shop")
    assert set(models.failed) == {7, 13}
    assert f"row {row}:" in models.failed[7]
    assert len(models.codes) >= 11
    assert [str(warning.message)[:14] for warning in caught] == ["1 of 14 groups", "2 of 14 groups"]
    assert np.isnan(models.predict(table)[table.shop == 13]).all()
    with pytest.raises(KeyError, match="could not be fitted"):
        models[13]
    with pytest.raises(fitline.InputError, match="row 0: the group 99 was not in the training"):
        models.predict(table.assign(shop=99))


def test_a_group_without_a_class_fails(shops):
    models = fitline.fit(shops.assign(sold=shops.sold & (shops.shop != 4)), "sold ~ x", by="shop")
    assert models.failed == {4: "No row of this group has the class True."}


def test_several_columns_files_and_dask(shops, tmp_path, monkeypatch):
    expected = fitline.fit(shops, "sold ~ x", by=["size", "shop"])
    assert expected["M", 5].summary.n_rows == len(shops.query("size == 'M' and shop == 5").dropna())
    for part in range(3):
        shops[part::3].to_csv(tmp_path / f"part{part}.csv", index=False)
    monkeypatch.setattr(spill, "MEMORY_BYTES", 1200)
    for data in (str(tmp_path / "part*.csv"), dd.from_pandas(shops, npartitions=2)):
        found = fitline.fit(data, "sold ~ x", by=["size", "shop"])
        pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), rtol=1e-5)
    lazy = pickle.loads(pickle.dumps(found)).predict_proba(data).compute()
    assert_allclose(lazy, expected.predict_proba(shops), rtol=1e-5)


def test_intervals_and_back_transforms_are_each_groups_own(shops):
    models, rows = fitline.fit(shops, "log(y) ~ x", by="shop"), shops[shops.shop == 7]
    alone = fitline.fit(rows, "log(y) ~ x")
    assert_allclose(models.predict_interval(shops)[rows.index], alone.predict_interval(rows))
    assert_allclose(
        models.predict(rows, back_transform=True), alone.predict(rows, back_transform=True)
    )
