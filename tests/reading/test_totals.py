"""Rows of totals are told by their numbers, and other rows are never left out."""

import numpy as np
import pytest

import fitline
from fitline import InputError

RNG = np.random.default_rng(0)
DATA = np.column_stack([RNG.integers(1, 90, 240), RNG.normal(50, 20, 240).round(2)])
COLUMNS = {"x": DATA[:, 0].tolist(), "y": DATA[:, 1].tolist()}


def lines(rows, label="shop"):
    return "".join(f"{label},{x:.10g},{y:.10g}\n" for x, y in np.atleast_2d(rows).round(2))


def with_subtotals(groups, statistic=np.sum):
    return "".join(lines(group) + lines(statistic(group, axis=0), "Yhteensä") for group in groups)


SUM, MEAN = lines(DATA.sum(axis=0), "Summa"), lines(DATA.mean(axis=0), "")
OTHERS = "".join(lines(f(DATA, axis=0), "-") for f in (np.min, np.max, np.std))
TABLES = {
    "sum": lines(DATA) + SUM,
    "mean": lines(DATA) + MEAN,
    "both, and other statistics": lines(DATA) + MEAN + SUM + OTHERS,
    "other statistics first": lines(DATA) + OTHERS + SUM,
    "above a footnote": lines(DATA) + "\n" + SUM + "\nSource: the census\n",
    "subtotals": with_subtotals(np.split(DATA, [5, 9, 10, 12, 100, 200])) + SUM,
    "means of groups": with_subtotals(np.split(DATA, 12), np.mean),
    "two levels of subtotals": "".join(
        with_subtotals(np.split(region, 4)) + lines(region.sum(axis=0), "Region")
        for region in np.split(DATA, 3)
    )
    + SUM
    + MEAN,
    "rows added below a total": with_subtotals([DATA[:200]]) + lines(DATA[200:]),
}


@pytest.mark.parametrize("size", [700, 2**20])
@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_totals_are_left_out_whatever_their_label(read_text, monkeypatch, text, size):
    monkeypatch.setattr("fitline.reading.formats.delimited.PIECE_BYTES", size)
    table = read_text("g,x,y\n" + text, ["x", "y"])
    assert table == COLUMNS
    assert "totals='keep'" in table.notes


def test_label_may_stand_in_any_column(read_text):
    text = "x,year,y\n1,2001,7\n5,2002,3\n2,2003,4\n9,2004,8\n17,Total,22\n"
    assert read_text(text)["year"] == [2001, 2002, 2003, 2004]
    assert read_text(text, ["year"])["year"] == [2001, 2002, 2003, 2004]


def test_totals_in_any_spelling_of_numbers(read_text):
    text = "g;x;y\na;900 €;1,5\nb;1.250,50 €;2\nc;30 €;7,25\n;2.180,50 €;10,75\n"
    assert read_text(text)["x"] == [900, 1250.5, 30]


@pytest.mark.parametrize(
    "rows",
    [
        [(2**k, 3 * 2**k) for k in range(25)],
        [(1, 2), (2, 4), (3, 6)],
        [(k, 0.25 * k) for k in range(4)],
        [(10, 3.1), (20, 7.9), (10, 2.8), (20, 8.3), (15, 4.4)],  # a centre point
        np.repeat(DATA, 2, axis=0).tolist(),
        RNG.integers(0, 2, (300, 2)).tolist(),
        RNG.integers(-2, 3, (300, 2)).tolist(),
    ],
    ids=["doubling", "counting", "from zero", "design", "repeats", "binary", "about zero"],
)
def test_rows_that_add_up_by_their_nature_are_data(read_text, rows):
    assert len(read_text("g,x,y\n" + lines(rows))["x"]) == len(rows)


@pytest.mark.parametrize("label", ["Total loss", "Total", "Average"])
def test_wording_leaves_no_row_out(read_text, label):
    assert read_text("g,x,y\n" + lines(DATA[:-1]) + lines(DATA[-1], label), ["x", "y"]) == COLUMNS


def test_a_sum_in_one_column_of_several_is_asked_about(read_text):
    text = "g,x,y\n" + lines(DATA) + lines([DATA[:, 0].sum(), 31.7])
    with pytest.raises(InputError, match=r"Line 242.*totals='skip'.*totals='keep'"):
        read_text(text)
    assert read_text(text, ["x", "y"], totals="skip") == COLUMNS
    assert len(read_text(text, totals="keep")["x"]) == 241


def test_a_total_above_its_rows_is_refused(read_text):
    with pytest.raises(InputError, match="Line 2 has the sums of the rows below"):
        read_text("g,x,y\n" + SUM + lines(DATA))


def test_subtotals_that_stop_adding_up_are_refused(read_text):
    groups = np.split(DATA, 24)
    text = with_subtotals(groups[:5]) + lines(DATA[0]) + with_subtotals(groups[5:])
    with pytest.raises(InputError, match="none that adds up"):
        read_text("g,x,y\n" + text)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("formula", ["y ~ year", "y ~ g"])
def test_a_total_that_cannot_be_predicted_gets_a_missing_result(tmp_path, formula):
    rows = "".join(f"{2000 + k},{'ab'[k % 2]},{k * k + 0.5}\n" for k in range(6))
    (path := tmp_path / "a.csv").write_text(f"year,g,y\n{rows}Total,All,58\n")
    model = fitline.fit(path, formula=formula)
    assert model.summary.n_rows == 6
    assert np.isnan(model.predict(path)).tolist() == [False] * 6 + [True]
