"""`where`, and holding out groups or the latest rows: the same for a frame, files and Dask."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitline
from fitline.design.new_rows import rescan
from fitline.reading import ReadOptions
from fitline.reading.staging import opened


@pytest.fixture
def dated(sales):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(sales.index * 7 % 100, "D")
    return sales.assign(day=days, other=sales.g[::-1].to_numpy(), row=sales.index)


def fitted_rows(model, data):
    return model.diagnostics(data).leverage.notna().to_numpy()


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("x >= 3 and g != 'b'", None),
        ("g in ['a', 'C'] or not flag", None),
        ("k not in [1, 2] | -1 < z <= 0.5", "k not in [1, 2] or -1 < z <= 0.5"),
        ("day >= '2024-02-01' AND '2024-03-15' > day", "'2024-02-01' <= day < '2024-03-15'"),
        ("day != '2024-01-08' & g == other", "day.dt.day_of_year != 8 and g == other"),
        ("flag == TRUE && log(x) > z", "flag and log(x) > z"),
    ],
)
def test_where_is_a_fit_of_the_kept_rows(forms, dated, tmp_path, where, query):
    formula, kept = "y ~ ns(x, 3) + scale(z) + g + C(k)", dated.query(query or where)
    expected = fitline.fit(kept, formula=formula)
    for data in forms(dated):
        fitline.fit(data, formula=formula, where=where).save(tmp_path / "model.json")
        model = fitline.load(tmp_path / "model.json")
        assert model.coefficients == pytest.approx(expected.coefficients)
        assert np.flatnonzero(fitted_rows(model, data)).tolist() == kept.row.tolist()
        assert any(f"Kept the {len(kept)} of 400 rows" in note for note in model.notes)


def test_any_condition_keeps_the_rows_of_three_valued_logic(scan):
    grid = pd.MultiIndex.from_product([[0, 1, None], [1, 2, None], ["u", "v", None]])
    frame = grid.to_frame(index=False, name=["a", "b", "g"]).assign(y=np.arange(27) / 7)
    a, b, g = frame.a.astype("Float64"), frame.b.astype("Float64"), frame.g.astype("string[python]")
    atoms = [("a", a == 1), ("b > 1", b > 1), ("a == b", a == b), ("g != 'u'", g != "u")]

    def extended(parts):
        return (
            parts.map(lambda p: (f"not ({p[0]})", ~p[1]))
            | st.builds(lambda p, q: (f"({p[0]}) & ({q[0]})", p[1] & q[1]), parts, parts)
            | st.builds(lambda p, q: (f"({p[0]}) or ({q[0]})", p[1] | q[1]), parts, parts)
        )

    @settings(max_examples=100, derandomize=True, deadline=None, database=None)
    @given(st.recursive(st.sampled_from(range(4)).map(atoms.__getitem__), extended, max_leaves=5))
    def check(condition):
        text, expected = condition[0], frame.y[condition[1].fillna(False).astype(bool)]
        if expected.empty:
            with pytest.raises(fitline.InputError, match="None of the 27 rows"):
                scan(frame, "y ~ 1", where=text)
        else:
            scanned = scan(frame, "y ~ 1", where=text, kind="linear")
            assert scanned.encoder.source(scanned.rows).gather().y[:, 0].tolist() == list(expected)

    check()


def test_where_chooses_no_later_rows_unless_it_is_given_again(sales):
    model, new = fitline.fit(sales, formula="y ~ x", where="g == 'a'"), sales[["x", "y"]]
    assert np.isfinite(model.predict(new)).sum() == model.assess(new).n_rows == 400
    with opened(sales.rename(columns={"x": "X"}), ReadOptions()) as table:
        rows = rescan(table, model.encoding, where="x > 5 and h == 'u'").rows
    assert rows.starts()[1] == len(sales.query("x > 5 and h == 'u'"))


def test_columns_are_judged_by_the_kept_rows(sales):
    frame = sales[["x", "y"]].assign(year=sales.index % 8, shop=[f"s{k // 8}" for k in range(400)])
    frame["late"] = sales.z.where(frame.year > 0)
    model = fitline.fit(frame, "y", drop="year", where="year == 0")
    assert (model.formula, model.summary.n_rows) == ("y ~ x", 50)


def test_dates_can_be_levels_and_choose_rows(forms, dated):
    for data in forms(dated):
        model = fitline.fit(data, formula="y ~ 0 + C(day)", where="day < '2024-01-03'")
        assert [name[7:17] for name in model.coefficients] == ["2024-01-01", "2024-01-02"]


def test_groups_are_held_out_whole(forms, sales):
    options = {"formula": "sold ~ x", "test_size": 0.25, "test_by": "FIRM"}
    held, *others = (~fitted_rows(fitline.fit(data, **options), data) for data in forms(sales))

    assert all((other == held).all() for other in others)
    assert not set(sales.firm[held]) & set(sales.firm[~held])
    assert abs(held.sum() - 100) <= sales.firm.value_counts().max() / 2
    assert (fitted_rows(fitline.fit(sales, **options, random_state=1), sales) == held).any()
    assert (
        "firm"
        not in fitline.fit(sales[["x", "y", "firm"]], "y", **options | {"formula": None}).formula
    )


@pytest.mark.parametrize(("share", "days"), [(0.2, 20), (0.203, 20), (0.208, 21), (0.001, 1)])
def test_the_latest_rows_are_held_out_with_their_ties(forms, dated, tmp_path, share, days):
    late = dated.day > dated.day.max() - pd.Timedelta(days=days)
    line = np.polyfit(dated.x[~late], dated.y[~late], 1)
    for data in forms(dated):
        fitline.fit(data, formula="y ~ x", test_size=share, test_latest="day").save(tmp_path / "m")
        model = fitline.load(tmp_path / "m")
        assert (fitted_rows(model, data) == ~late).all()
        error = abs(np.polyval(line, dated.x[late]) - dated.y[late]).mean()
        assert model.summary.test_metrics["mae"] == pytest.approx(error)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"where": "g != 'Oslo'"}, "never 'Oslo'.*'C', 'a', 'b'"),
        ({"where": "x = 2"}, "compare with =="),
        ({"where": "x"}, "neither true nor false"),
        ({"where": "x + 1"}, "A condition"),
        ({"where": "h > 1"}, "'h', row 0.*not a number"),
        ({"where": "x > 99"}, "None of the 400 rows"),
        ({"where": "day > 2024-10-10"}, "date in quotes"),
        ({"where": "day > '2024-13-01'"}, "have an order"),
        ({"where": "scale(x) < 2"}, "scale"),
        ({"where": "g == 'a"}, "lone"),
        ({"where": "__import__('os')"}, "cannot call"),
        ({"where": [True]}, "as text"),
        ({"where": "x > 1 " * 10_000}, "50,000"),
        ({"test_by": "firm"}, "do nothing alone"),
        ({"test_size": 0.2, "test_by": "firm", "test_latest": "day"}, "Choose one"),
        ({"test_size": 0.2, "test_by": "g", "where": "g == 'a'"}, "one value"),
        ({"test_size": 0.2, "test_latest": "k", "where": "k == 1"}, "one value"),
        ({"test_size": 0.2, "test_latest": "g"}, "no place in time"),
        ({"test_size": 0.4, "test_latest": "grade", "formula": "C(grade) ~ x"}, "class 3 would be"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_refusals_name_the_cause(dated, options, named):
    with pytest.raises(fitline.InputError, match=named):
        fitline.fit(dated, **{"formula": "y ~ x"} | options)


def test_an_identifier_of_too_many_levels_must_be_dropped_to_choose_rows():
    rows = np.arange(400_000)
    table = pd.DataFrame(
        {"name": pd.array(rows).astype("string") + "n", "y": np.sin(rows), "x": rows % 7}
    )
    with pytest.raises(fitline.InputError, match=r"'name' chooses rows.*drop"):
        fitline.fit(table, "y", where="name != '7n'")
