"""Workbooks, Parquet, several files, pipes and data frames."""

import io
import re
import subprocess
import sys
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter
from pyarrow import parquet

from fitline import InputError
from fitline.reading import open_table
from fitline.reading.formats import part, workbook_xml
from fitline.reading.wanted import Wanted

SAVED = Path(__file__).parent / "saved"
COLUMNS = {"x": [0.1 + 0.2, None, 3], "g": ["a", "NA", None], "flag": [True, None, False]}


def batches(table, names, raw=False):
    return list(Wanted.of(table, dict.fromkeys(names)).batches(table, raw))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_workbook_with_a_title_and_totals(read, tmp_path):
    rows = [
        ["Sales"],
        [],
        ["g", "x", "day", "flag"],
        ["a", 1.234, date(1970, 1, 11), True],
        [],
        [7, 1e-12, datetime(1970, 1, 2, 12), False],
        ["b", " 5 ", None, None],
        ["Total", 6.234],
    ]
    table = read(workbook(tmp_path / "a.xlsx", data=rows), places=True)
    assert table == {
        "g": ["a", "7", "b"],
        "x": [1.234, 1e-12, 5],
        "day": [10, 1.5, None],
        "flag": [True, False, None],
    }
    assert table.places == ["row 4", "row 6", "row 7"]
    assert "Row 8 was skipped" in table.notes


@pytest.mark.parametrize("name", ["table.xls", "table.ods"])
def test_other_workbook_formats(read, name):
    table = read(SAVED / name)
    assert table == {"g": ["Zürich", "Oslo"], "x": [1.25, 3], "day": [10, 1]}


def test_decimal_option_leaves_true_numbers_alone(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["x"], [1.234], ["2,5"]])
    assert read(path, decimal=",") == {"x": [1.234, 2.5]}
    with pytest.raises(InputError, match=r"row 3.*--decimal"):
        read(path)


def test_choice_of_sheet(read, tmp_path):
    path = workbook(
        tmp_path / "a.xlsx", About=[["Hello"]], Old=[["x", "y"], [1, 2]], New=[["x", "y"], [3, 4]]
    )
    assert read(path)["x"] == [1]
    assert "'Old' was read" in read(path).notes
    assert read(path, sheet="new")["x"] == read(path, sheet="3")["x"] == [3]
    with pytest.raises(InputError, match="The sheets are 'About', 'Old', 'New'"):
        read(path, sheet="Newer")


def test_stray_cell_in_the_far_corner_is_refused_before_the_sheet_is_loaded(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1, 2])
        sheet.write(9_999, 9_999, "oops")
    with pytest.raises(InputError, match="limit of 20,000,000 cells"):
        read(tmp_path / "a.xlsx")


def ods_with_a_far_cell(path, cell):
    """The saved table, and then a cell in row 9,004 and column 9,001."""
    rows = (
        '<table:table-row table:number-rows-repeated="9000"><table:table-cell/></table:table-row>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="9000"/>{cell}'
        "</table:table-row></table:table>"
    )
    with zipfile.ZipFile(SAVED / "table.ods") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</table:table>", rows.encode()))
    return path


def test_far_cell_of_an_ods_sheet_counts_only_if_it_has_a_value(read, tmp_path):
    assert read(ods_with_a_far_cell(tmp_path / "a.ods", "<table:table-cell/>"))["x"] == [1.25, 3]
    value = '<table:table-cell office:value-type="float" office:value="1"/>'
    with pytest.raises(InputError, match="limit of 20,000,000 cells"):
        read(ods_with_a_far_cell(tmp_path / "b.ods", value))


@pytest.mark.parametrize("name", ["table.xls", "table.ods"])
def test_workbook_of_too_many_bytes(read, monkeypatch, name):
    monkeypatch.setattr(workbook_xml, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        read(SAVED / name)


def test_cell_merged_across_rows_counts_for_each(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet, plain = book.add_worksheet(), book.add_format()
        sheet.merge_range("A1:C2", "Flats", plain)
        sheet.merge_range("A3:A4", "city", plain)
        sheet.merge_range("B3:C3", "Size", plain)
        sheet.write_row("B4", ["area", "rooms"])
        sheet.merge_range("A5:A6", "Oslo", plain)
        sheet.merge_range("A7:A8", "Bari", plain)  # one tall row
        sheet.write_column("B5", [30, 40, 50])
        sheet.write_column("C5", [1, 2, 3])
    table = read(tmp_path / "a.xlsx")
    assert table == {"city": ["Oslo", "Oslo", "Bari"], "area": [30, 40, 50], "rooms": [1, 2, 3]}
    assert "merged" in table.notes


def test_numbers_typed_as_text_take_the_decimal_mark_of_the_other_columns(read, tmp_path):
    rows = [["x", "y"], ["1.234", "2,5"], ["2.500", "3,25"]]
    assert read(workbook(tmp_path / "a.xlsx", data=rows)) == {"x": [1234, 2500], "y": [2.5, 3.25]}


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_file_that_is_cut_short(read, tmp_path, name):
    workbook(tmp_path / "a.xlsx", data=[["x"], [1]])
    parquet.write_table(pa.table(COLUMNS), tmp_path / "a.parquet")
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-30])
    with pytest.raises(InputError, match=name):
        read(tmp_path / name)


def test_parquet(read, tmp_path, monkeypatch):
    monkeypatch.setattr(part, "BLOCK_CELLS", 1)
    repeated = {name: values * 1000 for name, values in COLUMNS.items()}
    parquet.write_table(pa.table(repeated), tmp_path / "a.parquet", row_group_size=700)
    table = read(tmp_path / "a.parquet", places=True)
    assert table == repeated
    assert table.places[-1] == "row 3000"


def test_files_may_differ_in_order_dialect_and_format(read, tmp_path):
    (tmp_path / "1").write_text("x,g\n1,\n")
    (tmp_path / "2").write_text("G;X;more\na;2,5;0\nb;4;0\n")
    parquet.write_table(pa.table({"g": [7], "x": [3]}), tmp_path / "3")
    table = read(tmp_path / "*", places=True)
    assert table == {"x": [1, 2.5, 4, 3], "g": [None, "a", "b", "7"]}
    assert table.places[1] == f"line 2 of {str(tmp_path / '2')!r}"
    assert "'more'" in table.notes

    with open_table(tmp_path / "[12]") as rows:
        cells = [batch.cells.to_pydict() for batch in batches(rows, ["x"], raw=True)]
    assert cells == [{"x": ["1"], "g": [""]}, {"x": ["2,5", "4"], "g": ["a", "b"]}]


@pytest.mark.parametrize(
    ("text", "message"), [("x\nword\n", r"line 2 of .*b\.csv"), ("y\n1\n", r"b\.csv.*no column")]
)
def test_error_names_the_file_among_several(read, tmp_path, text, message):
    (tmp_path / "a.csv").write_text("x\n1\n")
    (tmp_path / "b.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "*.csv")


@pytest.mark.parametrize(
    ("name", "message"), [("a.csv", "no file"), ("*.csv", "No file matches"), ("", "is a folder")]
)
def test_missing_file(read, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_standard_input_leaves_nothing_behind(read, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"x\n1\n2\n")))
    assert read("-") == {"x": [1, 2]}
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("small_pieces")
def test_progress_rises_to_the_size_of_the_file(tmp_path):
    size = (tmp_path / "a.csv").write_text("x\n" + "1\n" * 999)
    calls = []
    with open_table(tmp_path / "a.csv", progress=lambda *call: calls.append(call)) as table:
        assert len(batches(table, ["x"])) == len(calls) > 1
    assert calls == sorted(calls)
    assert calls[-1] == (size, size)


def test_reading_a_file_does_not_import_pandas(tmp_path):
    (tmp_path / "a.csv").write_text("x;g;d;b\n1,5;é;2024-01-31;true\n;;;\n$2;NA;;\n", "utf-8")
    program = (
        "import sys; from fitline.reading import open_table, wanted\n"
        "with open_table(sys.argv[1]) as t:\n"
        "    list(wanted.Wanted.of(t, dict.fromkeys(t.names)).batches(t, raw=True))\n"
        "print('pandas' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.csv"]).strip()
        == b"False"
    )


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pd.DataFrame,
        lambda c: pd.DataFrame(c).convert_dtypes(),
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        pa.record_batch,
    ],
)
def test_frames_agree(read, make):
    assert read(make(COLUMNS)) == COLUMNS


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"g": pd.Categorical(["hi", None], ["lo", "hi"])}),
        pl.DataFrame({"g": ["hi", None]}, {"g": pl.Enum(["lo", "hi"])}),
        pa.table({"g": pa.DictionaryArray.from_arrays([1, None], ["lo", "hi"], ordered=True)}),
    ],
)
def test_declared_levels_keep_their_order(frame):
    [batch] = batches(open_table(frame), ["g"])
    column = batch.columns["g"]
    assert (column.levels, column.codes.tolist(), column.declared) == (("lo", "hi"), [1, -1], True)


def test_float_column_is_not_copied():
    frame = pd.DataFrame({"x": np.arange(5.0)})
    [batch] = batches(open_table(frame), ["x"])
    assert np.shares_memory(batch.columns["x"].values, frame["x"].to_numpy())


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pd.to_datetime(["1970-01-02 12:00", None]), [1.5, None]),
        (pd.to_timedelta(["36h"]), [1.5]),
        ([date(1970, 1, 3)], [2]),
        ([Decimal("0.3")], [0.3]),
        (np.array([1, 2], np.float16), [1, 2]),
        (np.ma.array([1, 2], mask=[0, 1]), [1, None]),
        (pd.Series([1, "2.5", None], dtype=object), [1, 2.5, None]),
        (pd.Series([0, 1.5], dtype="Sparse[float]"), [0, 1.5]),
        (pd.Series(pd.period_range("1970-01", periods=2, freq="M")), [0, 31]),
        (["0150", "0151"], ["0150", "0151"]),
        (pd.cut([1], [0, 2]), ["(0, 2]"]),
        (pl.Series(["a", "b"], dtype=pl.Categorical), ["a", "b"]),
    ],
)
def test_column_types(read, column, values):
    assert read({"x": column})["x"] == values


def test_large_whole_numbers_stay_apart_as_labels(read):
    ids = [2**60, 2**60 + 1]
    assert read(pd.DataFrame({"id": ids}), expect={"id": "labels"})["id"] == ids


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"x": [1, 2, "n.k."]}), "'x', row 2: 'n.k.'"),
        ({"x": [1, np.inf]}, "'x', row 1.*infinite"),
        ({"x": [[1], [2]]}, "neither numbers nor labels"),
        ({"x": [1, 2], "y": [1]}, "'y' has 1 rows"),
        ({"x": pd.Series([1, 2]), "y": pd.Series([1, 2], [1, 0])}, "differ in their index"),
        (np.zeros((2, 2)), "estimator"),
    ],
)
def test_bad_frame(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_true_number_in_a_sheet_says_nothing_of_another_column_that_is_text(read, tmp_path):
    path = workbook(
        tmp_path / "a.xlsx", data=[["x", "y"], ["8.990", 1.2], ["990", 8.991], ["1", 990]]
    )
    assert read(path, ["y"]) == {"y": [1.2, 8.991, 990]}
    with pytest.raises(InputError, match="ambiguous"):
        read(path)


def test_cell_merged_across_rows_of_an_ods_sheet_counts_for_each(read, tmp_path):
    with (
        zipfile.ZipFile(SAVED / "table.ods") as old,
        zipfile.ZipFile(tmp_path / "a.ods", "w") as new,
    ):
        for name in old.namelist():
            cell = "<table:table-cell([^>]*><text:p>{}</text:p></table:table-cell>)"
            spanning = r'<table:table-cell table:number-rows-spanned="2"\1'
            text = re.sub(cell.format("Zürich"), spanning, old.read(name).decode())
            new.writestr(name, re.sub(cell.format("Oslo"), "<table:covered-table-cell/>", text))
    assert read(tmp_path / "a.ods")["g"] == ["Zürich", "Zürich"]


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_of_stata_and_spss(read, tmp_path, write):
    frame = pd.DataFrame({"g": [2, 1, 9], "age": [30, 99, 41], "x": [0.5, None, 2]})
    labels = {"g": {1: "low", 2: "high", 9: "refused"}, "age": {99: "unknown"}}
    write(frame, str(tmp_path / "a"), variable_value_labels=labels)
    table = read(tmp_path / "a")
    assert table == {"g": ["high", "low", "refused"], "age": [30, 99, 41], "x": [0.5, None, 2]}
    assert "99 = unknown" in table.notes
    assert read(tmp_path / "a", expect={"g": "numbers"})["g"] == [2, 1, 9]
    for gap in ("refused", 9):
        assert read(tmp_path / "a", na=[gap])["g"] == ["high", "low", None]
    [batch] = batches(open_table(tmp_path / "a"), ["g"], raw=True)
    assert batch.columns["g"].levels == ("low", "high", "refused")


def test_sas_transport_file(read, tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"g": ["a", "b"], "x": [0.5, None]}), str(tmp_path / "a"))
    assert read(tmp_path / "a") == {"g": ["a", "b"], "x": [0.5, None]}


@pytest.mark.parametrize("save", ["to_feather", "to_parquet"])
def test_categorical_in_a_file_keeps_its_order(tmp_path, save):
    frame = pd.DataFrame({"x": [1.5, 2], "g": pd.Categorical(["hi", "lo"], ["lo", "hi"])})
    getattr(frame, save)(tmp_path / "a")
    [batch] = batches(open_table(tmp_path / "a"), ["g"])
    assert (batch.columns["g"].levels, batch.columns["g"].declared) == (("lo", "hi"), True)


@pytest.mark.parametrize("pattern", ["", "**/*.parquet"])
def test_folders_of_partitioned_parquet_give_their_columns(read, tmp_path, pattern):
    table = pa.table({"x": [1.0, 2, 3], "year": [2023, 2024, 2024], "shop": ["a/b", "c d", None]})
    parquet.write_to_dataset(table, tmp_path / "sales", partition_cols=["year", "shop"])
    (tmp_path / "sales" / "_SUCCESS").touch()
    found = read(tmp_path / "sales" / pattern)
    assert set(zip(*found.values(), strict=True)) == {
        (1, 2023, "a/b"),
        (2, 2024, "c d"),
        (3, 2024, None),
    }
    assert sorted(read(tmp_path / "sales" / pattern, ["year"])["year"]) == [2023, 2024, 2024]


def test_old_timestamps_of_spark_do_not_wrap(read, tmp_path):
    table = pa.table({"t": [datetime(9999, 12, 31)]})
    parquet.write_table(
        table, tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read(tmp_path / "a")["t"] == [(date(9999, 12, 31) - date(1970, 1, 1)).days]


def test_lazy_frames_compute_only_the_columns_in_use(read):
    lazy = pl.LazyFrame({"x": [1, 2], "bad": ["a", "b"]}).with_columns(pl.col("bad").cast(int))
    assert read(lazy, ["x"]) == {"x": [1, 2]}


@pytest.mark.parametrize(
    "ids", [[5, 3, 4, 5], [7, -2, 100, 7], [0, 2**40, 0], np.int8([-128, 127])]
)
def test_whole_numbers_as_labels(read, ids):
    assert read({"id": np.array(ids)}, expect={"id": "labels"})["id"] == list(ids)


def test_option_that_does_nothing_to_a_frame_is_refused(read):
    with pytest.raises(InputError, match=r"header=.*does nothing"):
        read(COLUMNS, header=1)
