"""The commands that question a saved model, and the tables that they write."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

SHOPS = "shop,price,sold\n=a,1,9\n=a,2,8\n=a,3,4\n007,1,5\n007,2,5\n007,3,2\n"
SLOPES = {"007": -1.5, "=a": -2.5}


def sheet(path):
    return (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )


@pytest.fixture
def ill(run):
    assert run("fit ill.csv --target ill --counts n --out ill.json").status == 0


def test_effects_and_means_of_a_two_by_two_table(run, ill):
    [effect] = run("effects ill.json ill.csv --json").json()
    assert (effect["estimate"], effect["se"] ** 2) == pytest.approx((0.4, (0.16 + 0.24) / 50))
    means = run("means ill.json ill.csv --at exposed=1,0 --json").json()
    assert [mean["estimate"] for mean in means] == pytest.approx([0.6, 0.2])
    assert "0.4000" in run("effects ill.json ill.csv").out


def test_tests_and_covariance_are_woolfs(run, ill):
    variance = 1 / 40 + 1 / 10 + 1 / 20 + 1 / 30
    found = run("test ill.json --json", "exposed = 1").json()
    assert (found["estimate"], found["se"] ** 2) == pytest.approx((np.log(6) - 1, variance))
    [term] = run("anova ill.json --json").json()
    assert term["statistic"] == pytest.approx(np.log(6) ** 2 / variance)
    assert run("covariance ill.json --json").json()[1]["exposed"] == pytest.approx(variance)
    run("fit ill.csv --counts n --out null.json --formula", "ill ~ 1")
    observed, expected = np.array([40, 10, 20, 30]), np.array([30, 20, 30, 20])
    ratio = run("anova null.json ill.json --json").json()["statistic"]
    assert ratio == pytest.approx(2 * observed @ np.log(observed / expected))


def test_residuals_and_diagnostics_have_a_line_for_each_row(run):
    run("fit pipes.csv --target cost --out pipes.json")
    x, y = np.array([1.0, 2, 4, 6, 8]), np.array([2.0, 5, 7, 8, 9])
    residuals = [float(row["residual"]) for row in run("residuals pipes.json pipes.csv").rows()]
    assert residuals == pytest.approx(y - np.polyval(np.polyfit(x, y, 1), x))
    leverages = [row["leverage"] for row in run("diagnostics pipes.json pipes.csv --json").json()]
    assert leverages == pytest.approx(1 / 5 + (x - x.mean()) ** 2 / (5 * x.var()))


@pytest.mark.parametrize("name", ["terms.xlsx", "terms.parquet"])
def test_a_tables_name_gets_the_terms_of_each_group(run, name):
    Path("shops.csv").write_text(SHOPS)
    assert run(f"fit shops.csv --target sold --by shop --out {name}").status == 0
    rows = sheet(name) if name.endswith("xlsx") else None
    terms = pd.DataFrame(rows[1:], columns=rows[0]) if rows else pd.read_parquet(name)
    assert dict(terms[terms.name == "price"][["shop", "coef"]].values) == pytest.approx(SLOPES)


def test_each_row_goes_to_its_groups_model(run):
    Path("shops.csv").write_text(SHOPS)
    run("fit shops.csv --target sold --by shop --out shops.json")
    assert run("predict shops.json shops.csv --out new.xlsx").status == 0
    header, *rows = sheet("new.xlsx")
    assert (header[-1], rows[0][:3], rows[3][0]) == ("prediction", ["=a", 1, 9], "007")
    assert [row[-1] for row in rows] == pytest.approx([9.5, 7, 4.5, 5.5, 4, 2.5])
    assert run("test shops.json price --group 007 --json").json()["estimate"] == pytest.approx(-1.5)
    assert "--group" in run("test shops.json price").err


def test_absorbed_effects_are_the_shops_own_levels(run):
    Path("shops.csv").write_text(SHOPS)
    run("fit shops.csv --out panel.json --formula", "sold ~ price | shop")
    found = {row["level"]: row["estimate"] for row in run("fixed-effects panel.json --json").json()}
    assert found == pytest.approx({"007": 4 + 2 * 2, "=a": 7 + 2 * 2})


def test_markup_in_a_cell_stays_text(run):
    Path("odd.csv").write_text("length,remark\n1,<r><t>x</t></r>\n2,http://example.org\n3,{=1+1}\n")
    run("fit pipes.csv --target cost --out pipes.json")
    run("predict pipes.json odd.csv --out odd.xlsx")
    assert [row[1] for row in sheet("odd.xlsx")[1:]] == [
        "<r><t>x</t></r>",
        "http://example.org",
        "{=1+1}",
    ]
