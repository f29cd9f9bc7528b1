"""What `fitline.fit` makes of a table's columns and rows. References are statsmodels' fits."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model

import fitline
from fitline.model import compare

FORMULA = "y ~ x + z + g"


def assert_matches(model, reference):
    terms = model.summary.to_frame()
    assert set(terms.index) == set(reference.params.index)
    assert_allclose(terms.coef, reference.params[terms.index], rtol=1e-7)
    assert_allclose(terms.se, reference.bse[terms.index], rtol=1e-6)


def noted(model, *words):
    return any(all(word in note for word in words) for note in model.notes)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_every_frame_gives_the_same_fit(sales, convert):
    model = fitline.fit(convert(sales[["g", "x", "y", "z"]]), "y")
    assert_matches(model, smf.ols(FORMULA, sales).fit())


def test_missing_rows_are_counted_explained_and_make_no_level(sales):
    sales.loc[:2, ["g", "x"]] = "only here", np.nan
    sales.loc[2:6, "y"] = np.nan
    model = fitline.fit(sales, formula=FORMULA)

    assert_matches(model, smf.ols(FORMULA, sales.dropna()).fit())
    assert model.summary.n_dropped == 7
    assert noted(model, "'y' in 5", "'x' in 3")
    assert_array_equal(np.isnan(model.predict(sales)), np.arange(len(sales)) < 3)


def test_declared_order_sets_the_reference_and_unused_levels_vanish(sales):
    sales["g"] = pd.Categorical(sales.g, ["unused", "b", "a", "C"])
    model = fitline.fit(sales, formula="y ~ g")
    assert list(model.coefficients) == ["Intercept", "g[T.a]", "g[T.C]"]
    assert model.coefficients["Intercept"] == pytest.approx(sales.y[sales.g == "b"].mean())


def test_identifiers_and_empty_columns_are_left_out_with_a_note(sales):
    rows = np.random.default_rng(1).permutation(len(sales))
    frame = sales[["x", "y"]].assign(ID=rows, code=[f"H{k}" for k in rows], void=np.nan)
    frame.loc[0, "code"] = None
    for model in (fitline.fit(frame, "y"), fitline.fit(frame, formula="y ~ .")):
        assert list(model.coefficients) == ["Intercept", "x"]
        assert model.summary.n_dropped == 0
        assert all(noted(model, name, "left out") for name in ("'ID'", "'code'", "'void'"))
    assert "ID" in fitline.fit(frame, formula="y ~ . + ID").coefficients


def test_drop_and_the_special_columns_are_no_features(sales):
    frame = sales[["x", "z", "w", "firm", "y"]]
    model = fitline.fit(frame, "y", drop="z", weights="w", cluster="firm")
    reference = smf.wls("y ~ x", sales, weights=sales.w)
    assert_matches(model, reference.fit(cov_type="cluster", cov_kwds={"groups": sales.firm}))


@pytest.mark.parametrize("target", ["y", "sold", "grade"])
def test_counts_equal_repeated_rows(sales, target):
    sales.loc[:1, ["g", "w"]] = "never", 0
    sales.loc[5:9, "x"] = np.nan
    options = {"formula": f"{target} ~ poly(x, 2) + scale(z) + g", "cov": "HC1"}
    options["kind"] = "linear" if target == "y" else "logistic"

    counted = fitline.fit(sales, counts="w", **options).summary
    repeated = fitline.fit(sales.loc[sales.index.repeat(sales.w)], **options).summary

    pd.testing.assert_frame_equal(counted.to_frame(), repeated.to_frame(), rtol=1e-6)
    assert (counted.n_rows, counted.n_dropped) == (repeated.n_rows, repeated.n_dropped)


@pytest.mark.parametrize("labels", [(False, True), (3, 7), ("no", "yes"), (0.5, 1.5)])
def test_two_values_are_classes_that_keep_their_type(sales, labels):
    frame = sales.assign(t=np.where(sales.sold == "yes", labels[1], labels[0]))
    model = fitline.fit(frame, formula="t ~ x")
    reference = smf.logit("t ~ x", sales.assign(t=1 * (sales.sold == "yes"))).fit(disp=0)

    assert_matches(model, reference)
    assert noted(model, "logistic")
    predicted = model.predict(frame).tolist()
    assert predicted == [labels[int(p > 0.5)] for p in reference.predict()]
    assert {type(label) for label in (*predicted, *model.classes)} == {type(labels[0])}
    assert pd.isna(model.predict(pd.DataFrame({"x": [1.0, np.nan]}))).tolist() == [False, True]


def test_a_few_whole_numbers_are_linear_with_a_hint(sales):
    model = fitline.fit(sales, formula="grade ~ x")
    assert model.kind == "linear"
    assert noted(model, "kind='logistic'")
    assert fitline.fit(sales, formula="C(grade) ~ x").classes == (1, 2, 3)


def test_levels_match_between_a_file_and_a_frame(sales, tmp_path):
    path = tmp_path / "sales.csv"
    sales.to_csv(path, index=False)
    floats, formula = sales.astype({"k": float}), "y ~ C(k) + flag + C(h)"
    expected = smf.ols(formula, sales).fit().fittedvalues

    from_file = fitline.fit(path, formula=formula)

    assert list(from_file.coefficients)[1:3] == ["C(k)[T.2]", "C(k)[T.10]"]
    assert_allclose(from_file.predict(floats), expected)
    assert_allclose(fitline.fit(floats, formula=formula).predict(path), expected)


def test_unseen_levels_are_refused_or_missing(sales):
    new = pd.DataFrame({"g": ["a", None, "Riga"], "y": 0.0})
    with pytest.raises(fitline.InputError, match=r"'g', row 2: 'Riga'"):
        fitline.fit(sales, formula="y ~ g").predict(new)

    model, mean = (
        fitline.fit(sales, formula="y ~ g", unseen="missing"),
        sales.y[sales.g == "a"].mean(),
    )
    assert_allclose(model.predict(new), [mean, np.nan, np.nan])
    assert model.evaluate(new)["mae"] == pytest.approx(mean)
    assert model.assess(new).n_dropped == 2


def test_many_levels_stay_sparse():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"shop": np.arange(6000) % 1200, "y": rng.normal(size=6000)})
    model = fitline.fit(frame, formula="y ~ C(shop)")
    assert model.encoding.sparse
    assert_allclose(model.predict(frame), frame.groupby("shop").y.transform("mean"), atol=1e-8)


def test_held_out_rows_are_stratified_seeded_and_scored(sales):
    model = fitline.fit(sales, formula="sold ~ x + z", test_size=0.25)
    held = model.diagnostics(sales).leverage.isna()
    reference = smf.logit("I(1 * (sold == 'yes')) ~ x + z", sales[~held]).fit(disp=0)
    right = (reference.predict(sales[held]) > 0.5) == (sales.sold[held] == "yes")

    assert_matches(model, reference)
    assert (abs(sales.sold[held].value_counts() - sales.sold.value_counts() / 4) <= 0.5).all()
    assert model.summary.test_metrics["accuracy"] == pytest.approx(right.mean())
    assert model.with_rows(None).checked.chunk.n_rows == held.sum()
    for seed, same in [(0, True), (1, False)]:
        again = fitline.fit(sales, formula="sold ~ x + z", test_size=0.25, random_state=seed)
        assert (again.coefficients == model.coefficients) == same


def test_a_level_that_is_only_held_out_makes_no_column(sales):
    held = fitline.fit(sales, formula="y ~ g", test_size=0.2).diagnostics(sales).leverage.isna()
    sales.loc[held.idxmax(), "g"] = "rare"
    model = fitline.fit(sales, formula="y ~ g", test_size=0.2)
    assert_matches(model, smf.ols("y ~ g", sales[~held]).fit())
    assert noted(model, "1 ", "not scored")


def test_diagnostics_line_up_with_the_input_rows(sales):
    sales.loc[4, "x"] = np.nan
    model, reference = fitline.fit(sales, formula=FORMULA), smf.ols(FORMULA, sales).fit()
    found = model.diagnostics(sales)

    assert found.loc[4].isna().all()
    assert_allclose(found.cooks_distance.drop(4), reference.get_influence().cooks_distance[0])
    r2 = smf.ols("x ~ z + g", sales).fit().rsquared
    assert model.variance_inflation(sales)["x"] == pytest.approx(1 / (1 - r2))


def test_penalties_standardise_and_take_dicts(sales):
    X = sales[["x", "z"]]
    model = fitline.fit(sales, formula="sold ~ x + z", C=0.1, class_weight={"yes": 3})
    weights = np.where(sales.sold == "yes", 3, 1)
    sd = np.sqrt(np.diag(np.cov(X.T, aweights=weights, ddof=0)))
    reference = linear_model.LogisticRegression(C=0.1, tol=1e-12).fit(X / sd, sales.sold, weights)
    assert_allclose(model.fitted.coef, reference.coef_ / sd, rtol=1e-5)

    lasso = fitline.fit(sales, formula=FORMULA, alpha=99, l1_ratio=1, penalty_factor={"g": 0})
    expected = {"x": 0, "z": 0, **smf.ols("y ~ g", sales).fit().params}
    assert lasso.coefficients == pytest.approx(expected, rel=1e-5)
    assert fitline.fit(sales, formula=FORMULA, alphas=[1e-3, 1e5]).fitted.tuning.grid.size == 2


def test_solvers_compared_reach_the_least_squares_loss(sales):
    trials = compare(sales, formula=FORMULA, solvers=["newton", "lbfgs"])
    loss = smf.ols(FORMULA, sales).fit().ssr / (2 * len(sales))
    assert [trial.history.loss[-1] for trial in trials] == pytest.approx([loss, loss])


def test_a_model_pickles_and_predicts_no_rows(sales):
    model = fitline.fit(sales, formula="y ~ poly(x, 2) * g")
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(sales), model.predict(sales))
    assert model.predict_interval(sales.iloc[:0]).shape == (0, 2)
    assert "y ~ poly(x, 2) + g + poly(x, 2):g" in repr(model)


@pytest.mark.parametrize(
    ("change", "options", "named"),
    [
        ({"w": -1}, {"weights": "w"}, "'w', row 7: the weight -1"),
        ({"w": 1.5}, {"counts": "w"}, "'w', row 7: 1.5 is not a whole"),
        ({"x": np.inf}, {}, "'x', row 7"),
        ({}, {"weights": "zero"}, "every weight is zero"),
        ({}, {"formula": "y ~ void"}, "No rows are left.*'void'"),
        ({}, {"formula": "zero ~ x", "kind": "logistic"}, "only one class"),
        ({}, {"kind": "logistic"}, "fractions"),
        ({}, {"formula": "C(row) ~ x"}, "400 different values in 400 rows"),
        ({}, {"formula": "sold ~ x", "kind": "linear"}, "'sold'"),
        ({}, {"kind": "cubic"}, "cubic"),
        ({}, {"target": "y"}, "not both"),
        ({}, {"alpah": 1}, "Did you mean 'alpha'"),
        ({}, {"Cs": [1]}, "logistic"),
        ({}, {"l1_ratio": 1}, "Give alpha or cv"),
        ({}, {"cov": "cluster"}, "cluster='firm'"),
        ({}, {"drop": ["x"]}, "dropped and used"),
        ({}, {"test_size": 20}, "between 0 and 1"),
        ({}, {"test_size": 1e-4}, "holds out none"),
        ({}, {"weights": [1, 2]}, "name of a column"),
        ({}, {"formula": "sold ~ x", "class_weight": {"Yes": 2}}, "'Yes'"),
        ({}, {"alpha": 1, "penalty_factor": {"q": 2}}, "'q'"),
    ],
)
def test_refusals_name_the_cause(sales, change, options, named):
    frame = sales.astype({"w": float}).assign(zero=0, void=np.nan, row=sales.index)
    for name, value in change.items():
        frame.loc[7, name] = value
    with pytest.raises(fitline.InputError, match=named):
        fitline.fit(frame, **{"formula": FORMULA} | options)


def test_limits_on_levels_and_classes():
    frame = pd.DataFrame({"x": np.arange(240_000) // 2, "y": np.arange(240_000) % 1500})
    with pytest.raises(fitline.InputError, match="'x' has more than 100,000"):
        fitline.fit(frame, formula="y ~ C(x)")
    with pytest.raises(fitline.InputError, match="1,000 classes"):
        fitline.fit(frame, "y", kind="logistic")


def test_a_small_file_loads_no_heavy_library(sales, tmp_path):
    sales[["x", "g", "flag", "sold"]].to_csv(tmp_path / "sales.csv", index=False)
    heavy = {"pandas", "sklearn", "formulaic", "numba", "matplotlib", "scipy.sparse"}
    code = (
        "import sys, fitline; fitline.fit('sales.csv', 'sold').save('model.json');"
        f"fitline.load('model.json').predict('sales.csv'); print({heavy} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"set()"


DAYS = {"day": ["2024-01-01", "2024-01-02", "2024-01-04"], "y": [1.0, 3.0, 7.0]}
SERIALS = {"day": [45292, 45293, 45295], "y": DAYS["y"]}


@pytest.mark.parametrize("formula", ["y ~ day", "y ~ center(day)"])
@pytest.mark.parametrize("method", ["predict", "evaluate", "diagnostics"])
@pytest.mark.parametrize(("old", "new"), [(DAYS, SERIALS), (SERIALS, DAYS)])
def test_dates_and_serial_numbers_do_not_stand_for_each_other(tmp_path, formula, method, old, new):
    fitline.fit(old, formula=formula).save(tmp_path / "model.json")
    model = fitline.load(tmp_path / "model.json")
    pd.DataFrame(new).to_csv(tmp_path / "new.csv", index=False)
    for data, place in ((new, "row 0"), (tmp_path / "new.csv", "line 2")):
        with pytest.raises(fitline.InputError, match=f"'day', {place}.* date"):
            getattr(model, method)(data)


def test_dates_may_change_their_spelling_or_be_missing():
    model = fitline.fit(DAYS, "y")
    for day in (["3 Jan 2024"], pd.to_datetime(["2024-01-03"])):
        assert_allclose(model.predict({"day": day}), [5])
    assert np.isnan(model.predict({"day": [np.nan]})).all()


def test_files_may_not_mix_dates_and_serial_numbers(tmp_path):
    pd.DataFrame(DAYS).to_csv(tmp_path / "a.csv", index=False)
    pd.DataFrame(SERIALS).to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(fitline.InputError, match=r"'day'.*is a date among numbers"):
        fitline.fit(tmp_path / "*.csv", "y")


def test_error_about_one_class_tells_of_the_rows_that_were_left_out():
    with pytest.raises(fitline.InputError, match=r"only one class.*2 of 4 rows.*'x' in 2"):
        fitline.fit({"x": [1, 2, None, None], "y": ["a", "a", "b", "b"]}, "y")


@pytest.mark.parametrize(("count", "is_few"), [(29, True), (30, False)])
def test_clusters_are_counted(count, is_few):
    rows = np.arange(90)
    model = fitline.fit({"x": rows, "y": np.sin(rows), "g": rows % count}, "y", cluster="g")
    assert noted(model, f"{count} clusters by 'g'")
    assert noted(model, "too small") == is_few
    assert "F statistic (classical)" in str(model.summary)


@pytest.mark.parametrize(("line", "name"), [("1e300,3", "x"), ("3,-1e300", "y")])
def test_value_too_large_to_fit_is_named_by_its_line(tmp_path, line, name):
    (tmp_path / "a.csv").write_text(f"x,y\n1,2\n,4\n2,5\n{line}\n4,9\n")
    with pytest.raises(fitline.InputError, match=f"Column '{name}', line 5: .*larger than"):
        fitline.fit(tmp_path / "a.csv", "y")


def test_columns_times_classes_have_a_limit():
    rows = np.arange(6000)
    with pytest.raises(fitline.InputError, match="2,999,000 coefficients, and the limit"):
        fitline.fit({"g": rows % 3000, "y": rows % 1000}, formula="C(y) ~ C(g)")


def line_through(cells):
    """A table on which y is 1, 3 and 7."""
    return {"x": cells, "y": [1.0, 3.0, 7.0]}


@pytest.mark.parametrize("method", ["predict", "evaluate", "diagnostics"])
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (["1 kg", "2 kg", "4 kg"], ["", "5 lb", "9 lb"], "row 1.*'lb'.*'kg'"),
        (["$1", "$2", "$4"], ["€1", "€2", "€4"], "row 0.*'€'"),
        (["10%", "20%", "40%"], [0, 20, 40], "row 1.*percentages"),
    ],
)
def test_a_model_refuses_another_unit(tmp_path, method, old, new, cause):
    fitline.fit(line_through(old), "y").save(tmp_path / "model.json")
    with pytest.raises(fitline.InputError, match=f"'x', {cause}"):
        getattr(fitline.load(tmp_path / "model.json"), method)(line_through(new))


@pytest.mark.parametrize(
    ("old", "new"),
    [(["1 kg", "2 kg", "4 kg"], 3), (["10%", "20%", "40%"], 0.3), (["10%", "20%", "40%"], "30 %")],
)
def test_a_bare_number_is_in_the_unit_of_the_fit(old, new):
    assert_allclose(fitline.fit(line_through(old), "y").predict({"x": [new]}), [5])


@pytest.mark.parametrize(("first", "second"), [(" kg", " lb"), ("%", "")])
def test_files_may_not_mix_units(tmp_path, first, second):
    for name, unit in (("a.csv", first), ("b.csv", second)):
        (tmp_path / name).write_text(f"x,y\n1{unit},1\n2{unit},3\n4{unit},6\n")
    with pytest.raises(fitline.InputError, match="one unit throughout"):
        fitline.fit(tmp_path / "*.csv", "y")


def test_levels_of_a_categorical_are_trimmed_as_text_is():
    g = pd.Categorical(["b ", "b", "a", "a", ""], ["b ", "", "a", "b"])
    model = fitline.fit({"g": g, "y": [1.0, 3.0, 6.0, 8.0, 99.0]}, "y")
    assert model.coefficients == pytest.approx({"Intercept": 2, "g[T.a]": 5})


def test_the_notes_name_the_weights_and_the_penalty():
    table = pd.DataFrame({"x": [1, 2, 4, 6], "y": [2.0, 5, 7, 9], "w": [1, 2, 1, 3]})
    notes = " ".join(fitline.fit(table, "y", weights="w", alpha=0.25, l1_ratio=1).notes)
    assert "weigh the rows by 'w'" in notes
    assert "alpha=0.25 and l1_ratio=1, on standardised columns" in notes


def test_a_row_that_is_skipped_after_the_fit_is_warned_of(tmp_path):
    model = fitline.fit(pd.DataFrame({"x": [1, 2, 4, 6], "y": [2.0, 5, 7, 9]}), "y")
    (path := tmp_path / "new.csv").write_text("name,x,y\na,1,3\nb,5,8\nTotal,6,11\n")
    with pytest.warns(fitline.FitlineWarning, match="Line 4 was skipped") as caught:
        model.evaluate(path)
    assert caught[0].filename == __file__
