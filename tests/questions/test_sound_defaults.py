"""Under default settings, no test is a false alarm and no slope is made of rounding."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.CollinearityWarning")


@pytest.fixture
def table():
    x, z, e = np.random.default_rng(0).normal(size=(3, 240))
    frame = pd.DataFrame({"x": 20 + 5 * x, "z": z, "y": x + e, "firm": np.arange(240) % 6})
    return frame.assign(sold=frame.y > 0, w=np.exp(z) * 1000)


def test_a_clustered_test_has_a_degree_of_freedom_for_each_cluster_but_one(table):
    term = fitline.fit(table, "y ~ z", cluster="firm").summary.terms[1]
    assert term.p == pytest.approx(2 * stats.t(5).sf(abs(term.statistic)))


def test_the_scale_of_sampling_weights_changes_no_error(table):
    large, small = (
        fitline.fit(table.assign(w=table.w * scale), "sold ~ x", weights="w") for scale in (1, 1e-5)
    )
    assert_allclose(large.summary.to_frame(), small.summary.to_frame(), rtol=1e-7)
    with pytest.raises(fitline.InputError, match=r"counts='w'.*HC1"):
        fitline.fit(table.assign(w=table.w.round()), "sold ~ x", weights="w")


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ C(firm)", {"cluster": "firm"}),
        ("y ~ 0 + C(lone)", {"cov": "HC1"}),
        ("I(2 * x) ~ x", {}),
    ],
)
def test_a_variance_that_is_zero_by_construction_gives_no_p(table, formula, options):
    model = fitline.fit(table.assign(lone=table.index == 0), formula, **options)
    assert model.summary.terms[-1].p is None


def test_hc3_beside_a_far_outlier_is_the_jackknifes(table):
    table.loc[0, "x"] = 1e9
    slope = np.polyfit(table.x, table.y, 1)[0]
    without = [np.polyfit(table.x.drop(row), table.y.drop(row), 1)[0] for row in table.index]
    found = fitline.fit(table, "y ~ x", cov="HC3").summary.terms[1].se
    assert found == pytest.approx(np.linalg.norm(np.subtract(without, slope)), rel=1e-5)


@pytest.mark.parametrize(
    "rounded",
    [
        lambda values: values.astype(np.float32),
        lambda values: values.round(3),
        lambda values: values.astype(np.float32).map(lambda value: float(f"{value:.15g}")),
    ],
    ids=["float32", "three decimals", "float32 printed by R"],
)
def test_a_copy_in_other_units_is_aliased_despite_its_rounding(table, rounded):
    model = fitline.fit(table.assign(fahrenheit=rounded(1.8 * table.x + 32)), "y ~ x + fahrenheit")
    assert model.summary.aliased == ("fahrenheit",)
    assert model.coefficients["x"] == pytest.approx(np.polyfit(table.x, table.y, 1)[0])


def test_a_pair_of_levels_that_never_occurred_has_no_interval(table):
    rows = table[(table.firm != 5) | table.sold]
    model, new = fitline.fit(rows, "z ~ C(firm) * sold"), {"firm": [5, 5], "sold": [True, False]}
    with pytest.warns(fitline.CollinearityWarning, match="cannot determine"):
        assert np.isnan(model.predict_interval(new)[:, 0]).tolist() == [False, True]


def test_anova_uses_the_robust_errors_and_needs_the_same_weights(table):
    small, large = (fitline.fit(table, formula, cov="HC1") for formula in ("y ~ x", "y ~ x + z"))
    reference = sm.OLS(table.y, sm.add_constant(table[["x", "z"]])).fit(cov_type="HC1")
    assert fitline.anova(small, large).statistic == pytest.approx(reference.tvalues["z"] ** 2)
    with pytest.raises(fitline.InputError, match="weights"):
        fitline.anova(small, fitline.fit(table, "y ~ x + z", cov="HC1", weights="w"))
