"""Tests of hypotheses and of nested models, and the ways in which people first try to fit."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import fitline

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RNG.uniform(1, 9, 200), "k": RNG.integers(1, 5, 200)})
TABLE["g"], TABLE["y"] = RNG.choice(["a", "b", "c"], 200), np.sin(TABLE.x) + RNG.normal(size=200)
MODEL = fitline.fit(TABLE, "y ~ x * g")


@pytest.mark.parametrize(
    ("small", "large", "by_hand"),
    [
        ("x", "poly(x, 3)", ("x", "I(x**2) + I(x**3)")),
        ("scale(x) + g", "poly(x, 2) + C(g, ref='b')", ("x + g", "I(x**2)")),
        ("k + x", "C(k) + x", ("k + x", "I(k**2) + I(k**3)")),
        ("poly(x, 2)", "bs(x, 3)", ("x + I(x**2)", "I(x**3)")),
    ],
)
@pytest.mark.parametrize("cov", [None, "HC1"])
def test_a_model_is_nested_in_any_that_spans_it(small, large, by_hand, cov):
    reference = smf.ols(f"y ~ {' + '.join(by_hand)}", TABLE).fit(cov_type=cov or "nonrobust")
    count = by_hand[1].count("I(")
    expected = reference.f_test(np.eye(len(reference.params))[-count:])
    found = fitline.anova(
        *(fitline.fit(TABLE, f"y ~ {terms}", cov=cov) for terms in (small, large))
    )
    assert (found.statistic, found.df) == pytest.approx((expected.fvalue, count), rel=1e-6)


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("log(x)", "poly(x, 3)"),
        ("ns(x, 2)", "ns(x, 3)"),
        ("I(x > 5)", "poly(x, 2)"),
        ("x | k", "x + g | g:k"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_models_that_are_not_nested_are_refused(small, large):
    with pytest.raises(fitline.InputError, match=r"not nested|same effects"):
        fitline.anova(fitline.fit(TABLE, f"y ~ {small}"), fitline.fit(TABLE, f"y ~ {large}"))


@pytest.mark.parametrize("terms", ["poly(x, 2)", "I(x) + log(x)"])
def test_a_column_stands_for_its_transforms(terms):
    by_hand = terms.replace("poly(x, 2)", "x + I(x**2)").replace("log", "np.log")
    expected = smf.ols(f"y ~ g + {by_hand}", TABLE).fit().f_test(np.eye(5)[-2:])
    found = fitline.fit(TABLE, f"y ~ g + {terms}").test("x")
    assert (found.statistic, found.df) == pytest.approx((expected.fvalue, 2))
    assert str(found).startswith(f"F = {expected.fvalue:#.4g} on 2 and 195 degrees of freedom, p")


PIECES = [
    "x",
    "g",
    "g[T.b]",
    "`x:g[T.c]`",
    "Intercept",
    *"=+-*/(), `",
    "0",
    "2",
    "1e308",
    "1e-320",
    "**",
]


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.one_of(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), st.text(max_size=12)))
def test_any_hypothesis_is_tested_or_refused(text):
    try:
        found = MODEL.test(text)
    except fitline.InputError:
        return
    assert 0 <= found.p <= 1


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: fitline.fit(TABLE, "y ~ x"),
        lambda: fitline.fit("y ~ x", TABLE),
        lambda: fitline.fit("y ~ x", data=TABLE),
        lambda: fitline.fit(formula="y ~ x", data=TABLE),
        lambda: fitline.fit(data=TABLE[["x", "y"]], target="y"),
    ],
)
def test_first_attempts_work(attempt):
    assert attempt().summary().terms[1].coef == pytest.approx(np.polyfit(TABLE.x, TABLE.y, 1)[0])


def test_a_model_is_not_saved_under_a_tables_name(tmp_path):
    with pytest.raises(fitline.InputError, match="is the name of a table"):
        MODEL.save(tmp_path / "coef.xlsx")


def test_repeated_times_are_refused_by_name():
    with pytest.raises(fitline.InputError, match=r"'k' has the same time in row \d+ and row \d+"):
        fitline.fit(TABLE, "y ~ x", time="k")
