"""missing="fill" and unseen="average", against tables that were filled beforehand."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import fitline
from fitline.design.changes import Reach
from fitline.design.encoding import Encoding
from fitline.storage.codec import decode, encode
from tests.tables.conftest import written_out


@pytest.fixture
def gappy(sales):
    rows = sales.index
    return sales.assign(
        x=sales.x.mask(rows % 9 == 0), g=sales.g.mask(rows % 7 == 0), shop=rows % 130
    )


def averaged(model, row, column, training):
    """The mean prediction for a row, as the column takes its value from each training row."""
    return model.predict(pd.DataFrame([row] * len(training)).assign(**{column: training})).mean()


def test_a_filled_fit_is_that_of_a_filled_table(forms, gappy, tmp_path):
    gappy.loc[:1, "y"] = np.nan
    mean = gappy.x[2:].mean()
    filled = gappy.assign(x=gappy.x.fillna(mean), gap=1 * gappy.x.isna(), g=gappy.g.fillna("~"))
    reference = smf.ols("y ~ np.log(x) * g + z + gap", filled).fit()
    for data in forms(gappy):
        fitline.fit(data, formula="y ~ log(x) * g + z", missing="fill").save(
            tmp_path / "model.json"
        )
        model = fitline.load(tmp_path / "model.json")
        assert_allclose(np.asarray(model.predict(data)), reference.predict(filled))
        assert model.evaluate(data)["mae"] == pytest.approx(abs(reference.resid).mean())
        assert model.coefficients["x[missing]"] == pytest.approx(reference.params["gap"])
        assert model.coefficients["g[T.(missing)]"] == pytest.approx(reference.params["g[T.~]"])
        assert (model.formula, model.summary.n_dropped) == ("y ~ log(x) + g + z + log(x):g", 2)
        assert any("Filled the gaps of 'g' in 57, 'x' in 44" in note for note in model.notes)


def test_a_first_gap_gets_the_mean_or_the_average_level(sales):
    model = fitline.fit(sales, formula="y ~ sqrt(x) * g + I(h == 'u') + flag", missing="fill")
    row = {"x": 2.0, "g": "a", "h": "u", "flag": True}
    new = pd.DataFrame([row | {name: None} for name in row])
    expected = [model.predict(pd.DataFrame([row | {"x": sales.x.mean()}]))[0]]
    expected += [averaged(model, row, name, sales[name]) for name in ("g", "h", "flag")]
    assert_allclose(model.predict(new), expected)
    with pytest.raises(fitline.InputError, match="'Riga' was not in the training rows"):
        model.predict(pd.DataFrame([row | {"g": "Riga"}]))


@pytest.mark.parametrize("terms", ["z * C(k, ref=2) + g", "0 + C(k):g", "C(shop) + z:C(shop) + g"])
def test_a_new_level_gets_the_mean_effect(forms, gappy, terms):
    column = "shop" if "shop" in terms else "k"
    model = fitline.fit(gappy, formula=f"y ~ {terms}", missing="fill", unseen="average")
    row = {"z": 0.5, "g": "b", "k": 1, "shop": 3, "y": 0.0}
    new = pd.DataFrame([row, row, row, row | {column: 999}, row | {"g": "Riga"}])
    expected = [*model.predict(new[:3])]
    expected += [averaged(model, row, name, gappy[name]) for name in (column, "g")]

    assert model.encoding.sparse == (column == "shop")
    for data in forms(new):
        assert_allclose(np.asarray(model.predict(data)), expected)
        assert model.evaluate(data)["mae"] == pytest.approx(np.abs(expected).mean())
    assert_allclose(model.predict_interval(new).mean(axis=1), expected)


def test_sparse_rows_of_the_average_level_stay_small(scan, read, gappy):
    encoding = scan(gappy, "y ~ z:C(shop):h", unseen="average").encoder.encoding
    rows = read(gappy.assign(shop=-1, z=2.0), encoding)
    shares = gappy.shop.value_counts(normalize=True).sort_index()
    expected = 2 * np.array([np.kron([h == "u", h == "v"], shares) for h in gappy.h])

    X = pickle.loads(pickle.dumps(encoding.matrix(rows)))

    assert X.cells == 400
    assert_allclose(X.dense(), expected)
    assert_allclose(X.sums(np.ones((1, 400)))[0], expected.sum(axis=0))
    assert_allclose(
        written_out(Reach.of_columns(encoding, ["z"]).derivative(rows, "z"), encoding, rows.n_rows),
        expected / 2,
    )


def test_counts_weigh_the_means_and_the_shares(gappy):
    options = {"formula": "y ~ x * g + h", "missing": "fill", "unseen": "average"}
    counted = fitline.fit(gappy, counts="w", **options)
    repeated = fitline.fit(gappy.loc[gappy.index.repeat(gappy.w)], **options)
    assert counted.coefficients == pytest.approx(repeated.coefficients)
    assert_allclose(counted.predict(gappy.assign(h="new")), repeated.predict(gappy.assign(h="new")))


def test_held_out_rows_teach_nothing_and_are_all_scored(gappy):
    frame = gappy.assign(t=gappy.index, h=gappy.h.mask(gappy.index >= 390, "late"))
    options = {"formula": "y ~ x * g + h", "missing": "fill", "unseen": "average"}
    model = fitline.fit(frame, test_size=0.25, test_latest="t", **options)
    early = fitline.fit(frame[:300], **options)
    assert model.coefficients == pytest.approx(early.coefficients)
    assert model.summary.test_metrics["mae"] == pytest.approx(early.evaluate(frame[300:])["mae"])


def test_a_filled_row_has_no_slope(scan, read, gappy):
    encoding = scan(gappy, "y ~ I(x ** 2)", missing="fill").encoder.encoding
    slopes = written_out(
        Reach.of_columns(encoding, ["x"]).derivative(rows := read(gappy, encoding), "x"),
        encoding,
        rows.n_rows,
    )
    assert_allclose(slopes.T, [2 * gappy.x.fillna(0), np.zeros(400)])
    assert encoding.indicators.tolist() == [False, True]


@pytest.mark.parametrize(
    ("formula", "missing", "named"),
    [
        ("y ~ x", "mean", "'drop', 'fill'"),
        ("y ~ void", "fill", "'void' has no value"),
        ("y ~ C(void)", "fill", "'void' has no value"),
    ],
)
def test_refusals_name_the_cause(gappy, formula, missing, named):
    with pytest.raises(fitline.InputError, match=named):
        fitline.fit(gappy.assign(void=np.nan), formula=formula, missing=missing)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("missing", "guess"),
        ("missing", "drop"),
        ("where.expression.operation", "sqrt"),
        ("where.expression.labels", []),
        ("design.absorbed", [[]]),
        ("design.target.missing_level", True),
        ("design.factors.0.boolean", True),
        ("design.factors.0.expression.constants", [9.0, 5.0, 1.0]),
        ("design.factors.0.expression.degree", 2),
        ("design.factors.0.expression.arguments.0.fill", None),
        ("design.factors.0.expression.arguments.0.fill", {"float": "nan"}),
        ("design.factors.1.shares", []),
        ("design.factors.1.shares", [0.5, 0.5]),
        ("design.factors.1.shares", [0.5, 0.5, 0.5, 0.5]),
    ],
)
def test_a_recipe_at_odds_with_itself_is_not_well_formed(scan, gappy, path, value):
    encoding = scan(gappy, "y ~ ns(x, 2) + g", missing="fill", where="h == 'u'").encoder.encoding
    part = content = json.loads(json.dumps(encode(encoding, Encoding, "")))
    assert decode(content, Encoding, "").well_formed
    *steps, last = path.split(".")
    for step in steps:
        part = part[int(step) if step.isdigit() else step]
    part[last] = value
    assert not decode(content, Encoding, "").well_formed
