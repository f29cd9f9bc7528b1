"""Formulas give formulaic's columns, and nothing outside the closed set gets through."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fitline
from fitline.design.request import Request
from fitline.design.scan import learn
from fitline.design.table import read_table
from fitline.reading import ReadOptions
from fitline.reading.staging import opened


def encoded(frame, formula):
    """The model matrix, with a column of ones where the formula has an intercept."""
    with opened(frame, ReadOptions()) as table:
        scanned = learn(read_table(table, request := Request(formula=formula)), request)
        X = scanned.encoder.source(scanned.rows).gather().X.dense()
    encoding = scanned.encoder.encoding
    matrix = pd.DataFrame(X, columns=list(encoding.names))
    if encoding.design.intercept:
        matrix.insert(0, "Intercept", 1.0)
    return matrix


def assert_as_formulaic(frame, formula):
    expected = formulaic.model_matrix(formula, frame, context={"sqrt": np.sqrt}).rhs
    actual = encoded(frame, formula)
    assert list(actual) == list(expected)
    assert_allclose(actual, expected.to_numpy(dtype=float), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    "terms",
    [
        "x + g + flag",
        "0 + g + h",
        "g + h - 1",
        "x:g",
        "x + x:g",
        "g:h",
        "g * h * C(k)",
        "(x + z) * g - z:g",
        "C(flag) + C(k):x",
        "C(g, contr.treatment('b')) * x",
        "C(k, contr.treatment(base=10))",
        "0 + C(g, Treatment('b'))",
        "I(x**2) + I(-x/(z+9) - 1.5e0) + log(x) + exp(z) + sqrt(x+1)",
        "poly(x, 4) * g",
        "poly(x, 2):poly(z, degree=2)",
        "center(x) + scale(z) + I(center(log(x))**2)",
        "C(firm):C(k):g + poly(x, 2):C(firm)",
        ". - sold - grade",
    ],
)
def test_columns_and_names_are_formulaics(sales, terms):
    assert_as_formulaic(sales, f"y ~ {terms}")


def test_any_set_of_interactions_has_formulaics_rank_rules(sales):
    factor = st.sampled_from(["x", "g", "h", "C(k)", "poly(z, 2)"])
    term = st.lists(factor, min_size=1, max_size=4, unique=True).map(":".join)

    @settings(max_examples=40, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from(["0", "1"]), st.lists(term, min_size=1, max_size=4))
    def check(intercept, terms):
        assert_as_formulaic(sales, f"y ~ {' + '.join([intercept, *terms])}")

    check()


def test_unusual_names(sales):
    names = {"x": "管子的长度", "z": "class", "w": "µ", "k": "area （cm）", "firm": "Sepal.Length"}
    frame = sales.rename(columns=names | {"flag": "2020"})
    formula = "y ~ 管子的长度 + I(`class` * µ) + log(`area （cm）`) + `2020` + sqrt(sepal.length)"

    matrix = encoded(frame, formula)

    assert list(matrix)[1:] == [
        "管子的长度",
        "I(class * µ)",
        "log(`area （cm）`)",
        "2020",
        "sqrt(Sepal.Length)",
    ]
    assert_allclose(matrix["I(class * µ)"], sales.z * sales.w)


def test_caret_in_a_call_is_a_power_as_in_r(sales):
    assert_allclose(encoded(sales, "y ~ I(1 + x^2 * 3)").iloc[:, 1], 1 + sales.x**2 * 3)


def test_constants_come_from_training_and_not_from_new_rows(sales):
    model = fitline.fit(sales, formula="log(y) ~ poly(x, 3) + scale(z)")
    design = np.column_stack([np.vander(sales.x, 4), sales.z])
    expected = design @ np.linalg.lstsq(design, np.log(sales.y))[0]
    assert_allclose(model.predict(sales.iloc[:2]), expected[:2], rtol=1e-9)


def test_constants_use_rows_that_another_column_leaves_out(sales):
    gappy = sales.assign(z=sales.z.where(sales.x < 6))
    expected = (sales.x - sales.x.mean())[sales.x < 6]
    assert_allclose(encoded(gappy, "y ~ center(x) + z")["center(x)"], expected)


def test_offset_is_a_term_with_coefficient_one(sales):
    model = fitline.fit(sales, formula="y ~ z + offset(log(x)) + offset(w)")
    offset = np.log(sales.x) + sales.w
    line = np.polyfit(sales.z, sales.y - offset, 1)
    assert_allclose(model.predict(sales), np.polyval(line, sales.z) + offset, rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        ("y ~ x^2", r"I\(x \*\* 2\)"),
        ("y ~ x + (1 | g)", "Random effects"),
        ("y ~ 2:x", "'2'"),
        ("y ~ np.load(x)", "np.load"),
        ("y ~ x > 2", r"inside I\(\)"),
        ("y ~ I(x # z)", "#"),
        ("y ~ I(2)", "name a column"),
        ("y ~ {x}", "'{'"),
        ("y ~ log(x", "never closed"),
        ("y ~ x z", "cannot be read"),
        ("y ~ log(g)", "'g'"),
        ("y ~ C(g, ref='d')", "'d'"),
        ("y ~ poly(w, 3)", "4 clearly different"),
        ("y ~ poly(x, 99)", "degree from 1"),
        ("y ~ poly(x, 2, degree=3)", "degree from 1"),
        ("y ~ poly(degree=2)", "degree from 1"),
        ("y ~ x:offset(z)", "offset"),
        ("y ~ x - offset(z)", r"offset\(-x\)"),
        ("y ~ z + (x - 1)", "outside any bracket"),
        ("y ~ (0 + x) * g", "outside any bracket"),
        ("y ~ 0:x", "terms of their own"),
        ("y ~ width(cm)", "backticks"),
        ("grade ~ grade", "both the target"),
        ("C(grade) ~ x + offset(z)", "all classes"),
        ("y + z ~ x", "one target"),
        ("x + z", "one target"),
        ("y ~ 0", "No column"),
        ("y ~ nowhere", "nowhere"),
        ("y ~ " + " * ".join(f"I(x + {k})" for k in range(40)), "5,000 terms"),
        ("y ~ " + "(" * 500 + "x" + ")" * 500, "nested"),
        ("y ~ I(" + "x + " * 5000 + "x)", "cannot be read|deep"),
        ("y ~ " + "x + " * 20_000 + "x", "50,000"),
        ("y ~ C(x):C(z):g", "200,000"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals_name_the_cause(sales, formula, named):
    with pytest.raises(fitline.InputError, match=named):
        fitline.fit(sales, formula=formula)


def test_a_formula_runs_no_code(sales, tmp_path):
    witness = tmp_path / "ran"
    with pytest.raises(fitline.InputError, match="open"):
        fitline.fit(sales, formula=f"y ~ I(x + open('{witness}', 'w').fileno())")
    assert not witness.exists()


def test_log_of_a_negative_names_term_and_row(sales):
    sales.loc[123, "x"] = -4.0
    sales.loc[:5, "z"] = np.nan
    with pytest.raises(fitline.InputError, match=r"'log\(x\)', row 123.*-4"):
        fitline.fit(sales, formula="y ~ z + log(x)")


def test_any_text_is_encoded_or_refused(sales):
    pieces = "x z g `h` . 0 1 2.5 + + - * : ^ ** / ( ) ) , ~ = ' ` [ 'a' True ref= raw= \0 é"
    calls = "I( C( log( exp( poly( scale( offset( Treatment("
    words = st.lists(st.sampled_from(f"{pieces} {calls}".split()), max_size=9).map(" ".join)

    @settings(max_examples=500, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from(["y ~ {}", "y ~ I({})", "y ~ C(g, {})", "{} ~ x"]), words | st.text())
    def check(template, text):
        try:
            matrix = encoded(sales, template.format(text))
        except fitline.InputError:
            return
        assert np.isfinite(matrix.to_numpy()).all()

    check()
