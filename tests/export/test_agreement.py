"""SQLite, DuckDB, ONNX Runtime and plain records give what `predict` gives for a table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")

KINDS = {
    "linear": ("y", {}),
    "no intercept": ("y", {"fit_intercept": False}),
    "lasso": ("y", {"alpha": 0.3, "l1_ratio": 1}),
    "logit": ("sold", {}),
    "threshold": ("sold", {"threshold": 0.3}),
    "probit": ("sold", {"link": "probit"}),
    "cloglog": ("I(y > 1)", {"link": "cloglog"}),
    "trials": ("wins", {"trials": "tries"}),
    "softmax": ("brand", {}),
    "poisson": ("visits", {"kind": "poisson"}),
    "negative binomial": ("visits", {"kind": "negative_binomial"}),
    "gamma": ("amount", {"kind": "gamma"}),
    "tweedie": ("amount", {"kind": "tweedie"}),
    "ordinal": ("grade", {"kind": "ordinal"}),
    "quantile": ("y", {"quantile": 0.8}),
}
TERMS = [
    "log(z) + log1p(x / 9) + log2(z + 1) + log10(k) + sqrt(z) + abs(x) + sin(x) + cos(x) + exp(-x)",
    "I(k / j) + I(x ** 3) + I(z ** x) + I(-(-x) - (z - k)) + I(1 / 3 * x * open) + I(2 ** -z)",
    "poly(x, 5) + poly(z, 3, raw=True) + scale(k) + center(j) + offset(log(z))",
    "ns(x, 4) + bs(z, 6) + ns(k, 1) + bs(j, degree=1, knots=[2])",
    "ns(x, 3) * city + bs(z, 4):poly(k, 2)",
    "I(x > 0 or z <= 1) + I(k != 2 and not open) + I(j in [1, 3]) + I(city in ['Oslo', 'Bari'])",
    "I(x / (k - 1) > 1) + I(log10(1000 * (j - 1)) >= 3) + I(1 / (1 + exp(-x))) + I(1 < z < 2)",
    "I(k == j) + I(city == home)",
    "I(k == j) + k + I(city == home) + home",
    "day + I(day >= '2024-01-10 08:00') + I(day in ['2024-01-02', '2024-01-03'])",
    "C(city, ref='Oslo') * C(k) * x + home:z + C(open):home",
    "0 + x:open + city:home + k + C(j):j",
    "x + city | firm + k:home",
]


def new_rows(table):
    """Some training rows, each again with a gap, and then values that training never saw."""
    first = table.iloc[:12].astype({"open": "boolean"})
    columns = ["x", "z", "k", "j", "city", "home", "open", "day", "firm"]
    rows = [first[columns].copy() for _ in range(2)]
    for k, name in enumerate(columns):
        rows[1][name] = rows[1][name].mask(np.arange(12) == k)
    changes = [
        *({"x": value} for value in (0, -9, 25, -25, 3000, -3000, 1e-9)),
        *({"z": value} for value in (0, -1, 40)),
        *({"city": value} for value in ("Rome", " Oslo ", "Sa\u0303o Paulo", "")),
        {"city": "OSLO", "home": "Bari"},
        {"k": 9},
        {"firm": 99},
        {"city": "Rome", "home": "Rome", "k": 9},
    ]
    rows += [rows[0].iloc[[1]].assign(**change) for change in changes]
    return pd.concat(rows, ignore_index=True)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind(agree, shops, kind):
    target, options = KINDS[kind]
    agree(fitline.fit(shops, f"{target} ~ x + z + city", **options), new_rows(shops))


@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize("rules", [{"unseen": "missing"}, {"missing": "fill", "unseen": "average"}])
def test_every_term(agree, shops, terms, rules):
    table = shops.astype({"open": "boolean"})
    for k, name in enumerate(["x", "k", "city", "open"]):
        table[name] = table[name].mask(table.index % 17 == 16 - k)
    found = agree(fitline.fit(table, f"y ~ {terms}", **rules), new_rows(shops))
    assert np.isfinite(found[:12]).all()


@pytest.mark.parametrize("rules", [{"missing": "fill"}, {"unseen": "average"}, {}])
def test_each_rule_alone(agree, shops, rules):
    agree(fitline.fit(shops, "brand ~ x * city + city:home", **rules), new_rows(shops))


def test_absorbed_level_whose_rows_were_left_out(agree, shops):
    table = shops.assign(visits=shops.visits * (shops.firm != shops.firm[0]))
    for unseen in ("error", "average"):
        model = fitline.fit(table, "visits ~ x | firm", kind="poisson", unseen=unseen)
        assert np.isnan(agree(model, new_rows(shops))[0]) == (unseen == "error")


@pytest.mark.parametrize("target", ["log(amount)", "log10(amount + 2)"])
def test_back_transform(agree, shops, target):
    agree(fitline.fit(shops, f"{target} ~ x + city"), new_rows(shops), back_transform=True)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ ns(x, 3) + poly(z, 2) + city:home", {"by": "firm", "unseen": "average"}),
        ("y ~ x + C(firm)", {"by": ["city", "k"], "missing": "fill", "unseen": "missing"}),
        ("grade ~ x + city", {"by": "home", "kind": "ordinal"}),
        ("y ~ x | firm", {"by": "k"}),
    ],
)
def test_groups_that_each_have_their_own_levels_and_constants(agree, shops, formula, options):
    table = shops[(shops.firm != 3) | (shops.city != "Bari")]
    table = table.assign(x=table.x.mask((table.k == 2) & (table.z > 2.7)))
    found = agree(fitline.fit(table, formula, **options), new_rows(shops))
    assert pd.notna(found[:12]).sum() > 8


def test_groups_that_were_fitted_together(agree):
    random, n = np.random.default_rng(1), 6000
    table = pd.DataFrame({"shop": random.integers(0, 250, n), "x": random.normal(size=n)})
    table["size"], table["y"] = random.choice(["S", "M", "L"], n), np.exp(random.normal(size=n))
    table.loc[table.shop == 7, "size"] = "S"
    models = fitline.fit(table, "log(y) ~ x + size", by="shop")
    assert models.together is not None
    new = pd.concat([table[:30], table[:3].assign(shop=[7, 999, None], size="S")])
    agree(models, new.astype({"shop": float}))
    agree(models, table[:5], ["onnx"], back_transform=True)


def test_what_reading_decided(agree, tmp_path):
    rows = ["Leeds,1,5%,1", "LEEDS,2,7%,3", "York,-999,9%,2", "York,4,2%,7", "***,3,4%,5"] * 3
    (tmp_path / "a.csv").write_text("\n".join(["town,x,rate,y", *rows, "Leeds,9,1%,1"]))
    model = fitline.fit(tmp_path / "a.csv", "y", na=["-999", "***"], missing="fill")
    towns, rates = ["LEEDS", "***", "York", "York"], [0.05, 0.05, 0.05, 5]
    found = agree(model, pd.DataFrame({"town": towns, "x": [1, 2, -999, 1], "rate": rates}))
    assert np.isnan(found).tolist() == [False, False, False, True]


def test_levels_that_are_numbers(agree):
    ids = [2**60 + 1, 2**60 + 2, 2**60 + 3]
    table = pd.DataFrame(
        {"id": ids * 4, "dose": [0.1, 0.1 + 0.2, 0.3, -0.0] * 3, "y": np.arange(12)}
    )
    model = fitline.fit(table, "I(y ** 2) ~ C(id) + C(dose)")
    assert np.isfinite(agree(model, table)).all()


def test_a_factor_of_one_level_is_still_needed(agree, shops):
    model = fitline.fit(shops[shops.city == "Oslo"], "y ~ x + city")
    agree(model, new_rows(shops))


def test_a_click_table_loses_no_row(agree):
    """Thousands of levels, of which most are rare, and a fifth of each column is missing."""
    random, n = np.random.default_rng(2), 12_000

    def rows(n):
        sites = np.char.add("s", (random.pareto(0.3, n) % 20_000).astype(int).astype(str))
        table = pd.DataFrame(
            {"site": sites, "ad": random.integers(0, 300, n), "x": random.random(n)}
        )
        return table.mask(random.random(table.shape) < 0.2).assign(click=random.random(n) < 0.2)

    table, new = rows(n), rows(300)
    rules = {"missing": "fill", "unseen": "average"}
    model = fitline.fit(table, "click ~ site + C(ad) + x", C=1, **rules)
    assert table.site.nunique() > 1000
    assert set(new.site.dropna()) - set(table.site)
    assert model.summary.n_rows == n
    assert pd.notna(agree(model, new)).all()


def test_wide_and_deep_formulas(agree):
    random = np.random.default_rng(3)
    table = pd.DataFrame(random.normal(size=(40, 1100))).add_prefix("x").assign(y=np.arange(40))
    agree(fitline.fit(table, "y", alpha=1), table[:3], ["sqlite", "onnx", "records"])
    nested = "x0"
    for _ in range(24):
        nested = f"sin(x1 - {nested})"
    agree(fitline.fit(table, f"y ~ {nested} + poly(x2, 20)"), table[["x0", "x1", "x2"]][:3])


PIECES = [*"'\"`\\;%_?:$.,[]{}\n aA1é管😀", "--", "/*", "NULL", "_fit1", "prediction", "t"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join).map(str.strip)
NUMBERS = st.floats(-1e30, 1e30).filter(lambda x: not 0 < abs(x) < 1e-30)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    names=st.lists(TEXTS.filter(bool), min_size=2, max_size=2, unique_by=str.lower),
    levels=st.lists(TEXTS.filter(bool), min_size=3, max_size=4, unique=True),
    values=st.lists(NUMBERS | st.just(np.nan), min_size=6, max_size=6),
)
def test_any_name_level_and_value(agree, names, levels, values):
    random, n = np.random.default_rng(0), 60
    labels = [f"<{level}>" for level in levels[:-1]] + levels[-1:]
    table = pd.DataFrame({names[0]: np.resize(labels, n), names[1]: random.normal(size=n)})
    model = fitline.fit(table.assign(y=random.choice(labels[:3], n)), "y", C=1)
    new = pd.DataFrame({names[0]: np.resize([*labels, "new"], 6), names[1]: values})
    agree(model, new)


@pytest.mark.parametrize("terms", ["a * center(b) + c", "ns(a, 3) + poly(b, 1) + c | firm"])
def test_nasty_columns_are_scored_alike(agree, nasty_columns, nasty_seed, terms):
    random = np.random.default_rng(nasty_seed)
    X, tame = nasty_columns(random, 300, 3)
    table = pd.DataFrame(X, columns=[*"abc"]).assign(firm=random.integers(0, 9, 300))
    table.a += random.normal(size=300) * table.a.std() / 100  # so that knots differ
    table["y"] = random.poisson(np.exp(tame.mean(axis=1) + 1))
    model = fitline.fit(table, f"y ~ {terms}", kind="poisson")
    assert agree(model, table).mean() == pytest.approx(table.y.mean(), rel=1e-3)
