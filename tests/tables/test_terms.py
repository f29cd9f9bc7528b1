"""Terms give R's columns, have the right derivatives, and print as they can be read."""

import json
from pathlib import Path

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fitline
from fitline.design import quantiles
from fitline.design.changes import Reach, with_values
from fitline.design.formula import parse_formula
from tests.tables.conftest import written_out

R = json.loads((Path(__file__).parent / "reference" / "matrices.json").read_text())
seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def parsed(formula, columns):
    def find(name):
        if name not in columns:
            raise fitline.InputError(name)
        return name

    return parse_formula(formula, find, columns, set())[0]


@pytest.mark.parametrize("terms", R["columns"])
def test_columns_are_rs_on_old_and_new_rows(scan, read, terms):
    rows, new = (pd.DataFrame(R[name]).assign(y=lambda d: d.x + d.z) for name in ("rows", "new"))
    encoding = scan(rows, f"y ~ {terms}").encoder.encoding
    X = encoding.matrix(read(new, encoding)).dense()
    assert_allclose(X.T, R["columns"][terms][encoding.design.intercept :], rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("x * flag", ["x", "flag", "x:flag"]),
        ("x:flag", ["x:flag[False]", "x:flag[True]"]),
        ("0 + flag", ["flag[False]", "flag[True]"]),
        ("I(x>2&h=='u') + np.log(x)", ["I(x > 2 and h == 'u')", "np.log(x)"]),
        ('Q("x") + factor(h) + ns(z,2)', ["x", "factor(h)[T.v]", "ns(z, 2)[1]", "ns(z, 2)[2]"]),
        ("C(k, levels=[10, 1, 2])", [f"C(k, levels=[10, 1, 2])[T.{k}]" for k in (1, 2)]),
    ],
)
def test_names(scan, sales, terms, names):
    assert list(scan(sales, f"y ~ {terms}").encoder.encoding.names) == names


def test_terms_multiply_out_as_in_formulaic():
    def joined(parts):
        return st.tuples(parts, st.sampled_from("++-*:/"), parts).map(" ".join)

    def extended(parts):
        return joined(parts) | st.builds(
            "({}){}".format, joined(parts), st.sampled_from(["", "^2"])
        )

    @seeded
    @given(st.sampled_from(["", "0 + ", "-1 + "]), st.recursive(st.sampled_from("abcde"), extended))
    def check(intercept, terms):
        formula = f"y ~ {intercept}{terms}"
        try:
            design = parsed(formula, "yabcde")
        except fitline.InputError as error:
            reason = str(error)
        else:
            ours = ["1"] * design.intercept + [":".join(term) for term in design.terms]
            assert ours == [str(term) for term in formulaic.Formula(formula).rhs]
            return
        assert any(
            words in reason for words in ("takes away", "is only", "several terms", "no term")
        )

    check()


def test_a_printed_formula_reads_back_whatever_the_names():
    name = st.text(min_size=1, max_size=5) | st.sampled_from(
        [
            "not",
            "in",
            "and",
            "True",
            "pi",
            ".",
            "1",
            "1e5",
            "Q",
            "log",
            "_0_",
            "a`b",
            "कीमत",
            "C(x)",
        ]
    )

    @seeded
    @given(st.lists(name, min_size=4, max_size=4, unique=True), st.text(max_size=5))
    def check(names, level):
        y, a, b, c = ("`" + name.replace("`", "``") + "`" for name in names)
        text = "'" + level.replace("'", "''") + "'"
        terms = f"{a} * C({b}, ref={text}) + I(-{a} ^ 2 > 1 & !({b} in [{text}, 'x']))"
        design = parsed(f"cbind({y}, 2 * {y}) ~ 1 + {terms} + offset({a}) | {c}:{b}", names)
        assert parsed(str(design), names) == design
        assert design.factors[1].reference == level

    check()


def test_the_formula_of_a_fit_gives_the_same_fit(sales):
    frame = sales[["x", "g", "flag", "sold"]].set_axis(
        ["价格（万元）", "a b", "2020", "x-y"], axis=1
    )
    model = fitline.fit(frame, "x-y", event="no")
    again = fitline.fit(frame, formula=model.formula)
    assert (again.coefficients, again.classes) == (model.coefficients, ("yes", "no"))


@pytest.mark.parametrize("name", ["价格（万元）", "floor area", "km/h", "width(cm)", "2020"])
@pytest.mark.parametrize("template", ["y ~ {}", "{} ~ z", "y ~ log({}) + z"])
def test_an_error_shows_the_backticks(sales, name, template):
    with pytest.raises(fitline.InputError) as caught:
        fitline.fit(sales.rename(columns={"x": name}), formula=template.format(name))
    assert f"`{name}`" in str(caught.value)


@pytest.mark.parametrize(
    ("formula", "options", "named"),
    [
        ("y ~ x - z", {}, "takes away 'z'"),
        ("y ~ x * g - x:h", {}, "takes away 'x:h'"),
        ("y ~ x * x", {}, "only 'x'"),
        ("y ~ (x)^2", {}, r"I\(x \*\* 2\)"),
        ("y ~ (x + z)^g", {}, "order from 1"),
        ("y ~ (x - x) / z", {}, "no term"),
        ("y ~ x", {"drop": ["z"]}, "drop does nothing"),
        ("y ~ I(g == 'B ')", {}, "never 'B '.*'a'"),
        ("y ~ I(g > 'a')", {}, "have an order"),
        ("y ~ I(x and flag)", {}, "'x', row 0.*neither true nor false"),
        ("y ~ I(x + 1 or flag)", {}, "A condition has to"),
        ("y ~ I(log(z) > 0)", {}, "not a finite number"),
        ("y ~ I(x > '2024-01-31')", {}, "compared with a date"),
        ("y ~ C(g, levels=['a', 'b'])", {}, "does not list 'C'"),
        ("y ~ C(g, levels=['a', 'a'])", {}, "each level once"),
        ("y ~ C(g, ref='a', base='b')", {}, "Write C"),
        ("y ~ C(x > 2)", {}, r"I\(x > 0\)"),
        ("y ~ bs(x, 2)", {}, "at least the degree"),
        ("y ~ ns(x, 3, knots=[4])", {}, "Write ns"),
        ("y ~ ns(x, knots=[99])", {}, "strictly between"),
        ("y ~ ns(x, 999)", {}, "100 knots"),
        ("y ~ ns(flag, 2)", {}, "strictly between"),
        ("y ~ log(ns(x, 2))", {}, "stand alone"),
        ("y ~ cbind(x, z)", {}, "only be the target"),
        ("log(y) ~ np.log(y)", {}, "both the target"),
        ("y ~ (" + "+".join(f"I(x+{k})" for k in range(200)) + ")^8", {}, "5,000 terms"),
        ("y ~ (x+z+g+h+k+w+firm+flag)" + "*(x+z+g+h+k+w+firm+flag)" * 1000, {}, "too large"),
        ("y ~ " + "/".join(f"I(x+{k})" for k in range(300)), {}, "too large"),
        ("y ~ I(" + "1 < (" * 60 + "x" + ") < 2" * 60 + ")", {}, "cannot hold"),
        ("y ~ I(" + "x > 1 or " * 200 + "flag)", {}, "100 operations"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_cause(sales, formula, options, named):
    with pytest.raises(fitline.InputError, match=named):
        fitline.fit(sales, formula=formula, **options)


def test_a_column_that_dot_skips_may_be_taken_away(scan, sales):
    scanned = scan(sales[["x", "w", "y"]], "y ~ . - w - y", weights="w")
    assert scanned.encoder.encoding.names == ("x",)


def test_any_text_is_scanned_or_refused(scan, sales):
    pieces = (
        "x z g flag `h` w . 0 1 2 - + * : ^ / ( ) ) , | & ! < >= == != [ ] 'a' '2024-01-31' in "
        "not and or pi df= knots= levels= I( C( ns( bs( c( Q( abs( cbind( np.power("
    )
    words = st.lists(st.sampled_from(pieces.split()), max_size=7).map(" ".join)
    templates = [
        "y ~ {}",
        "y ~ I({})",
        "y ~ bs(x, {})",
        "C(g, {}) ~ x",
        "{} ~ x",
        "y ~ x | {}",
        "{}",
    ]

    @settings(seeded, max_examples=700)
    @given(st.sampled_from(templates), words | st.text(max_size=8))
    def check(template, text):
        options = {"formula": "y ~ x", "where": text} if template == "{}" else {}
        try:
            scanned = scan(sales, **options or {"formula": template.format(text)})
            X = scanned.encoder.source(scanned.rows).gather().X.dense()
        except fitline.InputError:
            return
        assert np.isfinite(X).all()
        assert scanned.encoder.encoding.well_formed

    check()


@pytest.mark.parametrize("gathered", [quantiles.GATHERED, 50], ids=["sorted", "narrowed"])
@pytest.mark.parametrize("counts", [None, "w"])
def test_knots_are_the_quantiles_of_every_form(scan, forms, sales, monkeypatch, gathered, counts):
    monkeypatch.setattr(quantiles, "GATHERED", gathered)
    sales["z"] = (sales.z**5).round(3).mask(sales.index % 50 == 0)
    sales.loc[1:3, "z"] = -1e100, 1e100, -0.0
    repeated = sales.z.repeat(sales.w if counts else 1).dropna()
    for data in forms(sales):
        [factor] = scan(data, "y ~ ns(z, 7)", counts=counts).encoder.encoding.design.factors
        expected = np.quantile(repeated, np.arange(8) / 7)
        assert_allclose(factor.expression.constants, expected, rtol=1e-12)


@pytest.mark.parametrize(
    "terms",
    [
        "x * g * flag + z + offset(log(x)) + offset(x * z)",
        "poly(x, 3):h + poly(x, 3, raw=True) + x:scale(x):center(log(x))",
        "ns(x, 4) * bs(sqrt(x), 5) + ns(x, 2, Boundary.knots=[3, 6]) + bs(x, Boundary.knots=[3, 6])",
        "I(x ** z - z / x + 2 ** -x + x / (1 + x) + z ** 2 * x ** 0) + exp(x / 3):flag",
        "log1p(x) + log2(x) + log10(x) + abs(x - 5) + sin(x) + cos(x * z) + I(x > 4) + I(x * (z > 0))",
        "x:C(shop) + poly(x, 2) + z",
        "z + g",
    ],
)
def test_derivatives_match_finite_differences(scan, read, sales, terms):
    sales["shop"] = sales.index % 150
    encoding = scan(sales, f"y ~ {terms}").encoder.encoding
    step = 1e-6
    below, here, above = (read(sales.assign(x=sales.x + k * step), encoding) for k in (-1, 0, 1))

    found = Reach.of_columns(encoding, ["x"]).derivative(here, "x")

    difference = encoding.matrix(above).dense() - encoding.matrix(below).dense()
    assert_allclose(
        written_out(found, encoding, len(sales)), difference / (2 * step), rtol=1e-6, atol=1e-6
    )
    if "offset" in terms:
        assert_allclose(found.offset, 1 / sales.x + sales.z)
    else:
        assert found.offset == 0
    assert encoding.sparse == ("shop" in terms)


def test_an_infinite_slope_is_named(scan, read, sales):
    sales.loc[7, "x"] = 0
    encoding = scan(sales, "y ~ sqrt(x)").encoder.encoding
    with pytest.raises(fitline.InputError, match=r"slope of 'sqrt\(x\)' in 'x', row 7"):
        Reach.of_columns(encoding, ["x"]).derivative(read(sales, encoding), "x")


@pytest.mark.parametrize(("column", "value"), [("g", "b"), ("k", 10), ("flag", True), ("x", 2.5)])
def test_a_column_can_be_set_to_one_value(scan, read, sales, column, value):
    encoding = scan(sales, "y ~ log(x) * g + C(k):flag + I(k * x) + I(g == 'b')").encoder.encoding
    changed = with_values(read(sales, encoding), {column: value}, encoding.design.inputs)
    expected = encoding.matrix(read(sales.assign(**{column: value}), encoding))
    assert_array_equal(encoding.matrix(changed).dense(), expected.dense())


def test_terms_know_their_columns_and_which_are_indicators(scan, sales):
    formula = "y ~ poly(x, 2) + one + flag + I(z > 0) + g:h + z:flag"
    encoding = scan(sales.assign(one="a"), formula).encoder.encoding
    assert [(t.name, set(t.factors), t.columns.tolist()) for t in encoding.term_columns] == [
        ("poly(x, 2)", {"poly(x, 2)"}, [0, 1]),
        ("one", {"one"}, []),
        ("flag", {"flag"}, [2]),
        ("I(z > 0)", {"I(z > 0)"}, [3]),
        ("g:h", {"g", "h"}, [4, 5, 6, 7, 8]),
        ("z:flag", {"z", "flag"}, [9, 10]),
    ]
    assert encoding.indicators.tolist() == [False] * 2 + [True] * 7 + [False] * 2
