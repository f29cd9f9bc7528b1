"""What is made of a training table as a whole, and what a model remembers of it."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fitline
from fitline import InputError

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")

X = np.random.default_rng(0).normal(20, 5, 60).round(1)


@pytest.fixture
def write(tmp_path):
    def written(name="a.tsv", **columns):
        pd.DataFrame(columns).to_csv(tmp_path / name, sep="\t", index=False)
        return tmp_path / name

    return written


@pytest.fixture
def saved(tmp_path):
    def fit_save_and_load(data, *arguments, **options):
        fitline.fit(data, *arguments, **options).save(tmp_path / "model.json")
        return fitline.load(tmp_path / "model.json")

    return fit_save_and_load


@pytest.mark.parametrize(
    ("cells", "values", "options", "new", "value"),
    [
        (["1.000", "2.000", "4.000"], [1000, 2000, 4000], {"decimal": ","}, "3.000", 3000),
        (["1,5", "2", "4"], [1.5, 2, 4], {}, "3,125", 3.125),
        (["1,5", "2", "4"], [1.5, 2, 4], {}, "3.5", 3.5),
        (["1.5", "2", "4"], [1.5, 2, 4], {}, "3,125", 3125),
        (["13/01/1970", "14/01/1970", "16/01/1970"], [12, 13, 15], {}, "01/02/1970", 31),
        (["01/13/1970", "01/14/1970", "01/16/1970"], [12, 13, 15], {}, "01/02/1970", 1),
        (["1:00:00", "2:00:00", "4:00:00"], [60, 120, 240], {"clock": "m:ss"}, "20:00", 20),
        (["1", "2", "4"], [1, 2, 4], {"na": ["-999"]}, "-999.0", np.nan),
    ],
)
def test_a_model_reads_new_cells_as_it_read_the_old(
    write, saved, cells, values, options, new, value
):
    model = saved(write(x=cells, y=[int(2 * v) for v in values]), "y", **options)
    assert model.predict(write(x=[new], z=["a"])) == pytest.approx([2 * value], nan_ok=True)


@pytest.mark.parametrize(
    ("cells", "new", "cause"),
    [
        (["5", "10", "12"], {"x": ["12%"]}, "fitted on bare numbers"),
        (["5", "10", "12"], {"x": ["0:12:00"]}, "fitted on numbers"),
        (["1:00:00", "2:00:00", "4:00:00"], {"x": ["20:00"]}, "clock="),
        (["1.5", "2", "4"], {"x": ["1,250"], "z": ["2,5"]}, "decimal="),
    ],
)
def test_a_model_refuses_cells_on_another_scale(write, saved, cells, new, cause):
    model = saved(write(x=cells, y=[1, 3, 4]), "y")
    with pytest.raises(InputError, match=cause):
        model.predict(write(**new))


def test_a_model_remembers_a_header_of_numbers(write, saved):
    path = write(**{"450": [0.1, 0.2, 0.4], "900": [0.2, 0.4, 0.8]})
    assert saved(path, "900", header=1).predict(path) == pytest.approx([0.2, 0.4, 0.8])


def test_one_file_settles_the_decimal_mark_of_another(write, tmp_path):
    write("a.tsv", x=["1.200", "1.500"], y=[1200, 1500])
    write("b.tsv", x=["2.100,0", "7,0"], y=[2100, 7])
    assert fitline.fit(tmp_path / "*.tsv", "y").coefficients["x"] == pytest.approx(1)


def test_dask_partitions_are_one_table():
    prices = ["1.200 €", "1.500 €"] * 4 + ["7,5 €"]
    cells = pd.DataFrame({"x": prices, "unused": 0, "y": [1200, 1500] * 4 + [7.5]})

    def load(start, columns=None):
        assert "unused" not in columns
        return cells[columns][start : start + 3]

    frame = dd.from_map(load, [0, 3, 6], meta=cells[:0])
    model = fitline.fit(frame, formula="y ~ x")
    assert model.coefficients["x"] == pytest.approx(1)
    assert any("'€'" in note for note in model.notes)
    of_numbers = fitline.fit({"x": [1, 2, 4], "y": [1, 2, 4]}, "y")
    assert of_numbers.predict(frame).compute() == pytest.approx(cells.y)


@pytest.mark.parametrize("fitted_on_file", [True, False])
def test_whole_numbers_of_19_digits_stay_apart_as_levels(write, saved, fitted_on_file):
    columns = {"g": [2**60, 2**60 + 1] * 2, "y": [1.0, 5, 3, 7]}
    model = saved(write(**columns) if fitted_on_file else columns, formula="y ~ C(g)")
    for data in (write(**columns), pd.DataFrame(columns)):
        assert model.predict(data) == pytest.approx([2, 6, 2, 6])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("code", [-99.99, -999, -9999, 999, 99, 9999.9, -200, 1e20])
def test_a_recurring_far_off_code_is_refused_until_it_is_declared(code, dtype):
    table = {"x": np.r_[X, code, code].astype(dtype), "y": np.r_[2 * X, 1, 2]}
    with pytest.raises(InputError, match=r"'x', row 60: .* 2 rows have it.*na=.*not_na="):
        fitline.fit(table, "y")
    assert fitline.fit(table, "y", na=[code]).coefficients["x"] == pytest.approx(2, rel=1e-5)
    assert fitline.fit(table, "y", not_na=[code]).summary.n_rows == 62


@pytest.mark.parametrize(
    "values",
    [
        [*range(18, 100), 99],
        [9.99, 19.99, 14.99, 99.99, 99.99],
        [0, 0, *range(500, 540)],
        [-80, -80, 4, 20, 25, 37],
        [*X, -999],
    ],
)
def test_extremes_that_are_no_code_are_fitted(values):
    table = {"x": values, "y": np.sin(np.arange(len(values)))}
    assert fitline.fit(table, "y").summary.n_rows == len(values)


@pytest.mark.parametrize(
    ("name", "step", "is_left_out"),
    [
        *((name, 1, True) for name in ("序号", "编号", "No", "No.", "index", "RowNumber")),
        *((name, 7, True) for name in ("Employee No", "customer_id", "PassengerId")),
        *((name, 7, False) for name in ("NO", "index")),
        *((name, 1, False) for name in ("paid", "casino", "No of rooms", "year")),
    ],
)
def test_a_column_named_as_a_row_number_is_left_out(name, step, is_left_out):
    model = fitline.fit({name: step * np.arange(60), "x": X, "y": np.sin(X)}, "y")
    assert (name not in model.coefficients) == is_left_out


def test_recurring_codes_of_digits_and_letters_are_left_out(write):
    tickets = [f"PC {k // 2}" if k % 8 < 2 else str(17000 + k // 2) for k in range(60)]
    path = write(ticket=tickets, x=X, y=2 * X)
    assert list(fitline.fit(path, "y").coefficients) == ["Intercept", "x"]
    assert len(fitline.fit(path, formula="y ~ ticket").coefficients) == 30


def test_dates_without_separators_get_a_note():
    model = fitline.fit({"day": [20240130, 20240131, 20240201], "y": [1, 3, 4]}, "y")
    assert any("If these are dates" in note for note in model.notes)


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("Leeds", "LEEDS"),
        ("no", "No"),
        ("New York", "new  york"),
        ("北京", "北 京"),
        ("A1", "Ａ１"),
    ],
)
def test_labels_that_are_plainly_one_word_are_one_level(write, saved, usual, other):
    path = write(g=[other, usual, usual, "0x", "0x"], y=[1.0, 2, 6, 10, 12])
    model = saved(path, "y")
    assert model.coefficients == pytest.approx({"Intercept": 11, f"g[T.{usual}]": -8})
    assert model.predict({"g": [other]}) == pytest.approx([3])
    assert len(fitline.fit(path, "y", similar_labels="keep").coefficients) == 3


@pytest.mark.parametrize(
    ("usual", "other"), [("AA", "Aa"), ("AAA", "Aaa"), ("AABB", "AaBb"), ("M", "m")]
)
def test_labels_whose_case_may_matter_are_asked_about(write, saved, usual, other):
    path = write(g=[other, usual, usual, "0x", "0x"], y=[1.0, 2, 6, 10, 12])
    with pytest.raises(InputError, match=r"similar_labels='merge'.*similar_labels='keep'"):
        fitline.fit(path, "y")
    assert saved(path, "y", similar_labels="merge").predict(path)[0] == pytest.approx(3)
    assert saved(path, "y", similar_labels="keep").predict(path)[0] == pytest.approx(1)


def test_a_known_level_in_another_case_is_no_new_level():
    model = fitline.fit({"g": ["Leeds", "Leeds", "Aa", "Aa"], "y": [1.0, 3, 7, 9]}, "y")
    assert model.predict({"g": ["LEEDS"]}) == pytest.approx([2])
    with pytest.raises(InputError, match="'AA'"):
        model.predict({"g": ["AA"]})


def test_a_file_with_only_a_header_has_no_rows(write):
    with pytest.raises(InputError, match="no rows"):
        fitline.fit(write(x=[], y=[]), formula="y ~ x")


@pytest.mark.parametrize("levels", [["987", "1.234"], ["1.000", "2.000"], ["0,5", "1,5"]])
@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_levels_that_spell_numbers_are_found_again(write, saved, levels, options):
    path = write(g=levels * 2, y=[1, 5, 3, 7])
    model = saved(path, formula="y ~ C(g)", **options)
    assert model.predict(path, **options) == pytest.approx([2, 6, 2, 6])
