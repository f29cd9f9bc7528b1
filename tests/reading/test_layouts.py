"""Where the table lies in a text file, and how it is cut into cells."""

import bz2
import csv
import gzip
import io
import lzma
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fitline import InputError
from fitline.reading.formats import delimited

HEADER = "area,city,price\n"
BODY = "30.5,Oslo,1200\n41,Bari,900.25\n52.25,Oslo,1500\n"
TIDY = HEADER + BODY
COLUMNS = {
    "area": [30.5, 41, 52.25],
    "city": ["Oslo", "Bari", "Oslo"],
    "price": [1200, 900.25, 1500],
}
fuzzing = settings(
    max_examples=150,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)

UNTIDY = {
    "tabs": TIDY.replace(",", "\t"),
    "bars": TIDY.replace(",", "|"),
    "semicolons and decimal commas": TIDY.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + TIDY.replace(",", ";"),
    "windows": "\ufeff" + TIDY.replace("\n", "\r\n"),
    "old mac": TIDY.replace("\n", "\r"),
    "no last line end": TIDY.rstrip(),
    "padding": TIDY.replace(",", " ,  "),
    "quotes after spaces": TIDY.replace("Oslo", ' "Oslo"'),
    "separator ends every line": TIDY.replace("\n", ",\n"),
    "separator ends the rows": HEADER + BODY.replace("\n", ",\n"),
    "separator ends the header": HEADER.replace("\n", ",\n") + BODY,
    "empty first column": "".join("," + line for line in TIDY.splitlines(keepends=True)),
    "blank rows": "\n" + TIDY.replace("\n41", "\n\n,,\n   \n41") + ",,\n\n",
    "gzip": gzip.compress(TIDY.encode()),
    "bzip2": bz2.compress(TIDY.encode()),
    "bzip2 at its lowest level": bz2.compress(TIDY.encode(), 1),
    "aligned": "".join(f"{a:>7}{b:>6}{c:>9}\n" for a, b, c in csv.reader(TIDY.splitlines())),
    "spaces": TIDY.replace(",", " "),
    "xz": lzma.compress(TIDY.encode()),
}
FRAMED = {
    "title": ("Sales\n\n" + TIDY, "line 3"),
    "padded title": ("Sales,,\n,,\n" + TIDY, "line 3"),
    "details": ("Exported,2024-01-31\nBy,Ann\n" + TIDY, "line 3"),
    "title as wide as the table": ("Sales, north, March\n\n" + TIDY, "line 3"),
    "group names": ("Place,,Money\n" + TIDY, "line 2"),
    "total": (TIDY + "Total,,3600.25\n", "Line 5"),
    "total and mean": (TIDY + "\nSum:,-,3600.25\nAverage,,1200.08\n", "Line 6, line 7"),
    "footnote": (TIDY + "\nSource: the land registry\n", "Line 6"),
    "padded footnote": (TIDY + "* estimated,,\n", "Line 5"),
    "short footnote below a total": (TIDY + "Total,,3600.25\nIn euros,,\n", "Line 6"),
    "numbered footnotes": (TIDY + ",,\nNotes,,\n1. Estimated,,\n", "Line 6"),
    "footnote in two cells": (TIDY + "\nSource:,the land registry,\n", "Line 6"),
    "footnote with commas": (TIDY + "\nSource: Smith, Jones, 2024\n", "Line 6"),
    "short footnote with a comma": (TIDY + "Source: Smith, 2024\n", "Line 5"),
    "indented footnote": (TIDY + "\n,,* estimated\n", "Line 6"),
    "rounded mean": (TIDY + "Average,,1200\nStd dev,,300\nMax,,1500\n", "line 7"),
    "named total": (TIDY + "Total sales,,3600.25\n", "Line 5"),
    "header in two rows": ("area,Place,\n,city,price\n" + BODY, "line 2"),
    "comments": ("# made, by, Ann\n# in 2024\n" + TIDY, "line 3"),
    "code fence": ("```csv\n" + TIDY + "```\n", "Line 6"),
}


@pytest.mark.parametrize("text", UNTIDY.values(), ids=UNTIDY)
def test_untidy_file_reads_as_the_tidy_one(read_text, text):
    table = read_text(text)
    assert (table, table.notes) == (COLUMNS, "")


@pytest.mark.parametrize(("text", "line"), FRAMED.values(), ids=FRAMED)
def test_what_surrounds_the_table_is_skipped_with_a_note(read_text, text, line):
    table = read_text(text)
    assert table == COLUMNS
    assert line in table.notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ('x\n1\n""\n2\n""\n\n', {"x": [1, None, 2, None]}),
        ("Lengths\n\nx\n1\n2\n", {"x": [1, 2]}),
        ("x, cm;y, kg\n1,5;2,5\n", {"x, cm": [1.5], "y, kg": [2.5]}),
        (",y\n0,5\n1,7\n", {"column_1": [0, 1], "y": [5, 7]}),
        (",a,b\nr,x,y\ns,z,w\n", {"column_1": ["r", "s"], "a": ["x", "z"], "b": ["y", "w"]}),
        ("land,2020,2021\nPeru,1,2\n", {"land": ["Peru"], "2020": [1], "2021": [2]}),
        ("0,1\n5,6\n7,8\n", {"0": [5, 7], "1": [6, 8]}),
        ("city      x\nNew York  1\nBari      2\n", {"city": ["New York", "Bari"], "x": [1, 2]}),
        ("x y\n1,5 2,5\n3,5 4\n", {"x": [1.5, 3.5], "y": [2.5, 4]}),
        ("x y\n58 115\n59 117\n", {"x": [58, 59], "y": [115, 117]}),
        ("full name\nAnn Lee\nBob Ray\n", {"full name": ["Ann Lee", "Bob Ray"]}),
        ("g,n\na,1\n\nB: 1,2\nB: 2,5\n", {"g": ["a", "B: 1", "B: 2"], "n": [1, 2, 5]}),
        ("# x y\n1.0e+00 2.5e+00\n3.0e+00 4.0e+00\n", {"x": [1, 3], "y": [2.5, 4]}),
        ("# of rooms,y\n1,2\n", {"# of rooms": [1], "y": [2]}),
        ("a,b\n", {"a": [], "b": []}),
        ("a,b\n1,\n2,\n3,\n", {"a": [1, 2, 3], "b": [None] * 3}),
        ("a,b,c\nx,y,z\n\nu,v,w\n", {"a": ["x", "u"], "b": ["y", "v"], "c": ["z", "w"]}),
        ('pipe,n\n5" wide,1\n6",2\n', {"pipe": ['5" wide', '6"'], "n": [1, 2]}),
        ("grade,n\naverage,1\naverage,2\n", {"grade": ["average"] * 2, "n": [1, 2]}),
        ("film,n\nUp,1\nTotal Recall,2\n", {"film": ["Up", "Total Recall"], "n": [1, 2]}),
        (
            "grade,n\nGood,5\nPoor,6\nAverage,9\n",
            {"grade": ["Good", "Poor", "Average"], "n": [5, 6, 9]},
        ),
        ("claim,n\nFire,5\nTotal loss,7\n", {"claim": ["Fire", "Total loss"], "n": [5, 7]}),
        ("name,n\nAnn,5\nBob,6\nMax,6\n", {"name": ["Ann", "Bob", "Max"], "n": [5, 6, 6]}),
        (
            "film,n\nUp,1\nRio,3\nAlien: Covenant,2\n",
            {"film": ["Up", "Rio", "Alien: Covenant"], "n": [1, 3, 2]},
        ),
        ("g,n\n\na,1\n\nb,2\n\nc,\n", {"g": ["a", "b", "c"], "n": [1, 2, None]}),
        ("q,n\nA: u,1\nB: v,\nC: w,3\n", {"q": ["A: u", "B: v", "C: w"], "n": [1, None, 3]}),
        ("g,Jan 2024\na,1\nb,2\n", {"g": ["a", "b"], "Jan 2024": [1, 2]}),
        (
            "g,Size,,y\n,a,b,\nu,1,2,3\nv,4,5,6\n",
            {"g": ["u", "v"], "a": [1, 4], "b": [2, 5], "y": [3, 6]},
        ),
        ("g,,x\na,NA,1\nb,2,3\n", {"g": ["a", "b"], "column_2": [None, 2], "x": [1, 3]}),
        ("id,n\nA-1,1\nA-2,\n", {"id": ["A-1", "A-2"], "n": [1, None]}),
        ("to,n\nRio,1\nRio de Janeiro,\n", {"to": ["Rio", "Rio de Janeiro"], "n": [1, None]}),
    ],
)
def test_odd_but_ordinary_tables(read_text, text, expected):
    assert read_text(text) == expected


def test_file_without_a_header_keeps_its_first_row(read_text):
    table = read_text(BODY)
    assert list(table.values()) == list(COLUMNS.values())
    assert "no header" in table.notes
    with pytest.raises(InputError, match="no header"):
        read_text(BODY, ["price"])


@pytest.mark.parametrize("first", [",Oslo,1200", "NA,Oslo,1200", "30.5,,", ",Oslo,", "-,Oslo,NA"])
def test_a_gap_in_the_first_row_makes_it_no_header(read_text, first):
    table = read_text(f"{first}\n{BODY}")
    assert table["column_1"][1:] == COLUMNS["area"]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("g,450,900\na,1,2\n", {"header": 1}, {"g": ["a"], "450": [1], "900": [2]}),
        ("a,b\nx,y\n1,2\n", {"header": 2}, {"x": [1], "y": [2]}),
        ("a;b;c\n" * 300 + "x,y\n1,2\n", {"header": 301}, {"x": [1], "y": [2]}),
        ("Title\na,b\nc,d\n", {"header": False}, {"column_1": ["a", "c"], "column_2": ["b", "d"]}),
        ("0,1\n5,6\n", {"header": False}, {"column_1": [0, 5], "column_2": [1, 6]}),
        ("x,y\n1,2\n3,4,5\nn,2\n\n", {"footer": 2}, {"x": [1], "y": [2]}),
        ("g,y\na,2\nb,3\n\nc,\n", {"footer": 0}, {"g": ["a", "b", "c"], "y": [2, 3, None]}),
        ('x,g\n1,"\n2,a\n3,"\n', {"quotes": False}, {"x": [1, 2, 3], "g": ['"', "a", '"']}),
        ('x,g\n1,"a\n2,b\n3,c"\n', {"quotes": True}, {"x": [1], "g": ["a\n2,b\n3,c"]}),
        (
            "x y z\n1  3\n4 5 6\n",
            {"delimiter": "space"},
            {"x": [1, 4], "y": [None, 5], "z": [3, 6]},
        ),
    ],
)
def test_an_option_overrules_each_guess_about_the_layout(read_text, text, options, expected):
    assert read_text(text, **options) == expected


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_write_table_of_r_has_no_name_for_its_row_names(read_text, separator):
    text = '"x"|"g"\n"1"|1.5|"New York"\n"2"|NA|"Bari"\n'.replace("|", separator)
    assert read_text(text) == {"column_1": [1, 2], "x": [1.5, None], "g": ["New York", "Bari"]}


@pytest.mark.usefixtures("small_pieces")
def test_quoted_line_break_after_a_space_survives_the_edge_of_a_piece(read_text):
    notes = [f"{'a' * (k % 17)}\nb, c" for k in range(1, 300)]
    text = "x, note\n" + "0, plain\n" * 300 + "".join(f'1, "z{note}"\n' for note in notes)
    assert read_text(text)["note"][300:] == [f"z{note}" for note in notes]


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(("mark", "delimiter", "end"), [(".", ",", "\n"), (",", ";", "\r\n")])
def test_compiled_parser_gives_the_floats_of_python(read_text, monkeypatch, mark, delimiter, end):
    monkeypatch.setattr(delimited, "COMPILED_FROM_BYTES", 0)
    rng = random.Random(0)
    cells = [f"{rng.gauss(0, 10 ** rng.randint(0, 8)):.{rng.randint(4, 7)}f}" for _ in range(900)]
    cells[200::100] = ["", "NA", "1e3", ".5", "-7.", "0.1234567890123456789", "-0"]
    rows = [f"{cell}|word|{k}".replace(".", mark) for k, cell in enumerate(cells)]
    rows[450:450] = ["", "||"]
    text = end.join(["x|g|k", *rows, ""]).replace("|", delimiter)
    table = read_text(text, ["x", "k"])
    assert table["x"] == [None if cell in ("", "NA") else float(cell) for cell in cells]
    assert table["k"] == list(range(900))
    with pytest.raises(InputError, match="Line 602 has 4 cells"):
        read_text(text.replace(f"{delimiter}598", f"{delimiter}598{delimiter}1"), ["x", "k"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (TIDY + "\n60,5,Oslo,1\n", "Line 6 has 4 cells"),
        (TIDY + "60,Oslo\n70,Bari,1\n", "Line 5 has 2 cells"),
        ('x,g\n1,a\n2,"b\n3,c\n', "Line 3: a quote"),
        ('x,g\n1,"a\n2,b\n3,"c"\n', "Line 2: a quote"),
        ('x,g\n1,"\n2,"\n3,c\n', "Line 2: a quote.*quotes=False"),
        ('x,g\n1,"about\n2,b\n3,5"\n', "Line 2: a quote.*quotes=False"),
        ("x,y\n1,2,5\n2,4,5\n", "Line 2 has 3 cells"),
        (
            'g   x   y\na   1   2\n"   2   3\nb   3   5\n"   4   7\n' + "c   5   9\n" * 5,
            "Line 3: a quote",
        ),
        (TIDY + TIDY, "line 5.*copy of the header"),
        (HEADER + "m2,,EUR\n" + BODY, "line 2.*units"),
        (TIDY.replace("Bari", "Malmö").encode("cp1252"), "line 3.*--encoding"),
        (TIDY.encode("utf-16"), "--encoding"),
        (gzip.compress(TIDY.encode())[:-12], "cut short"),
        ('[{"area": 1}]', "JSON"),
        ("x" * 5_000_000, "limit of 4 MB"),
        ("x," * 50_001 + "\n", "limit is 50,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_broken_file_is_refused_with_the_line_and_the_cause(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_named_encoding(read_text, encoding):
    text = "城市,价格\n" + "上海,1\n" * 300
    table = read_text(text.encode(encoding), encoding=encoding)
    assert table == {"城市": ["上海"] * 300, "价格": [1] * 300}


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"delimiter": "ab"},
        {"decimal": ";"},
        {"header": 0},
        {"header": 9},
        {"footer": -1},
        {"sheet": 1},
        {"totals": "drop"},
        {"na": [None]},
    ],
)
def test_bad_option_is_named(read_text, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        read_text(TIDY, **options)


def test_names_match_loosely_only_where_one_column_fits(read_text):
    text = " Price ,x,X,n,n\n1,2,3,4,5\n"
    assert read_text(text, ["price", "x", "X"]) == {"price": [1], "x": [2], "X": [3]}
    with pytest.raises(InputError, match="'n' fits 2 columns"):
        read_text(text, ["n"])
    with pytest.raises(InputError, match="Did you mean 'Price'"):
        read_text(text, ["prise"])


@pytest.mark.usefixtures("small_pieces")
def test_late_cell_beyond_the_last_column_is_not_dropped(read_text):
    with pytest.raises(InputError, match="Line 302 has '5'"):
        read_text("x,y,\n" + "1,2,\n" * 300 + "1,2,5\n" + "1,2,\n" * 300)


@pytest.mark.usefixtures("small_pieces")
@fuzzing
@given(
    rows=st.lists(
        st.tuples(
            st.floats(allow_nan=False, allow_infinity=False) | st.integers(-99, 99) | st.none(),
            st.text('ab,;"\n\ré ', max_size=12).map(lambda text: f"<{text}>"),
            st.sampled_from(["", "", "", "blank line", "bare separator"]),
        ),
        min_size=1,
        max_size=12,
    ),
    delimiter=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_whatever_the_csv_module_writes_is_read_back_with_its_lines(
    read_text, rows, delimiter, line_end
):
    rows = rows * 8
    text, lines = f"x{delimiter}note{line_end}", []
    for number, note, gap in rows:
        text += {"": "", "blank line": line_end, "bare separator": delimiter + line_end}[gap]
        lines.append(f"line {len(text.encode().splitlines()) + 1}")
        written = io.StringIO()
        csv.writer(written, delimiter=delimiter).writerow([number, note])
        text += written.getvalue().removesuffix("\r\n") + line_end

    table = read_text(text, delimiter=delimiter, decimal=".", quotes=True, places=True)

    assert table == {"x": [row[0] for row in rows], "note": [row[1] for row in rows]}
    assert table.places == lines


@fuzzing
@given(
    st.lists(
        st.sampled_from([*',,;\t\n\n\n\r" .-%$(/:\0é1120', "a", "NA", "Total", "1/2/2024", "e9"]),
        max_size=40,
    )
)
def test_any_text_is_a_rectangle_or_a_message(read_text, parts):
    try:
        table = read_text("".join(parts), places=True)
    except InputError:
        return
    assert {len(column) for column in table.values()} == {len(table.places)}


def test_row_past_the_limit_is_named_by_its_own_line(read_text):
    with pytest.raises(InputError, match="Line 4 is longer than the limit"):
        read_text("x,y\n1,2\n3,4\n" + "9" * 2**24 + ",5\n")
