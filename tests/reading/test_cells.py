"""What the cells of a text file mean."""

from datetime import date

import pytest

from fitline import InputError
from fitline.reading.formats import delimited

DAY = (date(2024, 1, 31) - date(1970, 1, 1)).days


@pytest.fixture
def column(read_text):
    def read(cells, expect=None, delimiter="\t", **options):
        text = "".join(f'"{cell}"{delimiter}row\n' for cell in ["x", *cells])
        table = read_text(text, ["x"], {"x": expect}, **options)
        return table["x"], table.notes

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e3", "+2", ".5", "-7.", "1.234"], [1000, 2, 0.5, -7, 1.234]),
        (["1,234", "1,234.5", "12,34,567"], [1234, 1234.5, 1234567]),
        (["1.234", "1.234,5", "-0,125", "1,5E2"], [1234, 1234.5, -0.125, 150]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1 234,5", "2\u00a0000", "3'000"], [1234.5, 2000, 3000]),
        (["(1,200.5)", "−3", "１２．５"], [-1200.5, -3, 12.5]),
        (["1", "", "NA", "#DIV/0!", "--", "?", "NaN", "2"], [1, *[None] * 6, 2]),
        (["TRUE", "false", "True", ""], [True, False, True, None]),
        (["None", "-", "NA", "a"], ["None", "-", None, "a"]),
        (["1st", "2nd", "3rd", "4th"], ["1st", "2nd", "3rd", "4th"]),
        (["2003-04", "2004-05", "2005-06"], ["2003-04", "2004-05", "2005-06"]),
        (["2010-11", "2011-12", "2012-13"], ["2010-11", "2011-12", "2012-13"]),
        (["1.5e1", "1.234"], [15, 1.234]),
        (["1.5", "1,234"], [1.5, 1234]),
        (["1.2.3", "1.10.12"], ["1.2.3", "1.10.12"]),
        (["18-24", "25-34"], ["18-24", "25-34"]),
        (["(1) Agree", "(2) Agree"], ["(1) Agree", "(2) Agree"]),
        (["987", "1.234", "0.5"], [987, 1.234, 0.5]),
        (["987", "1.234", "1.234.567"], [987, 1234, 1234567]),
        (["New\u00a0York", "New York"], ["New York", "New York"]),
        (["Sa\u0303o", "São "], ["São", "São"]),
    ],
)
def test_cells_that_need_no_remark(column, cells, values):
    assert column(cells) == (values, "")


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["12.5%", "-50 %", "0"], [0.125, -0.5, 0], "percentages"),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5], "'$'"),
        (["1.200,50 €", "3 €"], [1200.5, 3], "'€'"),
        ([" $1,200.00 ", " $-   ", " $(1,300.00)", " $   5.00 "], [1200, 0, -1300, 5], "'$'"),
        (["1.200,50 €", " -   € "], [1200.5, 0], "'€'"),
        (["(2.5)%", "(50%)", "4%"], [-0.025, -0.5, 0.04], "percentages"),
        ([" 1.50 ", " -   ", " 2.50 "], [1.5, None, 2.5], "means zero"),
        (["$5/hr", "$6.50/hr"], [5, 6.5], "'/hr'"),
        (["PLN 5", "PLN 6.5"], [5, 6.5], "'PLN'"),
        (["10001", "02134"], [10001, 2134], "'02134'"),
        (["1 year", "2 years", "10+ years"], ["1 year", "2 years", "10+ years"], "categories"),
        (["2003-04", "2003-05"], [12143, 12173], "dates"),
        (["Feb-24", "Jan-70"], [DAY + 1, 0], "earliest_year="),
        (["36 months", "60 months"], [36, 60], "'months'"),
        (["50 m2", "7.5 m2"], [50, 7.5], "'m2'"),
        (["2024-01-31", "2024-01-31 06:00:00"], [DAY, DAY + 0.25], "dates"),
        (["2024-01-31T08:00:00+02:00", "2024-01-31T12:00Z"], [DAY + 0.25, DAY + 0.5], "dates"),
        (["01/02/2024", "31/01/2024"], [DAY + 1, DAY], "dates"),
        (["2/1/24", "1/31/24 6:00 PM"], [DAY + 1, DAY + 0.75], "dates"),
        (["01.02.2024", "2024/1/31", "2024年1月31日"], [DAY + 1, DAY, DAY], "dates"),
        (
            ["31 Jan 2024", "January 31, 2024", "31-JAN-24", "Feb 2024"],
            [DAY] * 3 + [DAY + 1],
            "dates",
        ),
        (["2024-02", "2024-01"], [DAY + 1, DAY - 30], "dates"),
        (["2024 Feb", "2024 Q1", "Q2 2024"], [DAY + 1, DAY - 30, DAY + 61], "dates"),
        (["0", "1", "2+"] * 3, ["0", "1", "2+"] * 3, "categories"),
        (["100m", "200m", "mile"] * 3, ["100m", "200m", "mile"] * 3, "categories"),
        (["06:00", "12:00"], [0.25, 0.5], "clock='m:ss'"),
        (["06:00:00", "36:00:00"], [0.25, 1.5], "times"),
        (["6:00 pm", "6:00"], [0.75, 0.25], "times"),
        (["22:30.0", "45:00"], [1 / 64, 1 / 32], "times"),
        (["1", "2", "3", "4+", "no"] * 3, ["1", "2", "3", "4+", "no"] * 3, "categories"),
        (["NO", "NA", "ZA"], ["NO", None, "ZA"], "read as missing"),
    ],
)
def test_cells_that_are_read_with_a_note(column, cells, values, note):
    found, notes = column(cells)
    assert found == values
    assert note in notes


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["three", "4", "5"], "line 2: 'three' is not a number"),
        (["1", "2", "<0.01"] * 3, "line 4: '<0.01'"),
        (["4", "None", "5"], "line 3: 'None'"),
        (["7", "1,234"], "line 3: '1,234' is ambiguous.*--decimal"),
        (["987", "1.234", "2.500"], "line 3: '1.234' is ambiguous.*--decimal"),
        (["987 €", "1.234 €"], "line 3: '1.234 €' is ambiguous.*--decimal"),
        (["1/31/75", "2/3/55"], "line 3.*earliest_year=1930"),
        (["1.5", "2,5", "3.5"], "line 3: '2,5'.*--decimal"),
        (["1", "-inf"], "line 3.*infinite"),
        (["1", "1e999"], "line 3.*infinite"),
        (["900", "10k", "800"], "line 3: '10k'.*in full"),
        (["$10k", "$1.5M"], "line 2.*in full"),
        (["5%", "6%", "0.07"], "line 4.*'%'"),
        (["$5", "€6"], "line 3"),
        ([f"{n} kg" for n in range(30)] + ["300 g"], "line 32: '300 g'"),
        (["01/02/2024", "03/04/2024"], "line 2: '01/02/2024' is ambiguous.*dayfirst=True"),
        (["31/01/2024", "01/31/2024"], "line 3"),
        (["2024-01-31", "2024-02-30"], "line 3: '2024-02-30' is not a date"),
        (["58:00", "1:02:00"], "line 2: '58:00' is ambiguous.*clock="),
        (["52:00", "54:00"], "line 2: '52:00' is ambiguous.*clock="),
        (["8.990", "45"], "line 2: '8.990' is ambiguous"),
        (["2024-01-31", "45322", "2024-02-01"], "line 3: '45322' is a number among dates"),
        (["2024-01-31", "soon", "2024-02-01"], "line 3: 'soon' is not a date"),
    ],
)
def test_cells_that_are_refused_by_line(column, cells, message):
    with pytest.raises(InputError, match=f"Column 'x', {message}"):
        column(cells)


def test_decimal_mark_comes_from_the_option_or_the_other_columns(column, read_text):
    assert column(["1,234"], decimal=",")[0] == [1.234]
    assert column(["1,234"], decimal=".")[0] == [1234]
    assert read_text("x;y\n1.234;2,5\n")["x"] == [1234]
    assert read_text("x;y\n1.234;2.5\n")["x"] == [1.234]
    assert "--decimal ," in read_text('x,y\n"1,234",2.5\n').notes
    assert read_text('x,y\n"1,234",2.5\n', ["x"])["x"] == [1234]
    with pytest.raises(InputError, match="ambiguous"):
        column(["1.234"], delimiter=";")
    with pytest.raises(InputError, match="ambiguous"):
        read_text('x,y\n1.234,"2,5"\n', ["x"])


def test_expected_kinds(column):
    assert column([" 007", "1.50", "NA"], "labels")[0] == ["007", "1.50", None]
    assert column(["0,5", "2"], "categories")[0] == [0.5, 2]
    assert column(["0,5", "2", "3+"], "categories")[0] == [0.5, 2, "3+"]
    assert column(["true", "FALSE"], "numbers")[0] == [1, 0]
    assert column(["2024-01-31"], "numbers")[0] == [DAY]
    with pytest.raises(InputError, match="line 2: 'many'"):
        column(["many"], "numbers")


def test_unused_column_causes_no_error(read_text):
    assert read_text("x,y\n1,1\n2,inf\n3,oops\n", ["x"]) == {"x": [1, 2, 3]}


@pytest.mark.usefixtures("small_pieces")
class TestLateInALargeFile:
    @pytest.mark.parametrize(
        ("early", "first", "late", "last"),
        [
            ("1", 1, "1.5", 1.5),
            ("1", 1, "1,5", 1.5),
            ("0,5", 0.5, "1.234,5", 1234.5),
            ("1.5", 1.5, "1,234", 1234),
            ("1", 1, "-", None),
            ("", None, "Oslo", "Oslo"),
            ("", None, "2.5", 2.5),
            ("", None, "true", True),
            ("A1", "A1", "7", "7"),
            ("1.234", 1234, "1.234,5", 1234.5),
            ("01/02/1970", 31, "13/01/1970", 12),
            ("01/02/1970", 1, "01/13/1970", 12),
            ("007", "007", "3+", "3+"),
            ("true", "true", "maybe", "maybe"),
        ],
    )
    def test_another_spelling(self, column, early, first, late, last):
        values, _ = column([early] * 400 + [late] * 3 + [early] * 100)
        assert values == [first] * 400 + [last] * 3 + [first] * 100

    @pytest.mark.parametrize(
        ("early", "late"),
        [
            ("1", "x"),
            ("1", "1,234"),
            ("1.5", "2,5"),
            ("1,5", "2.5"),
            ("5%", "5"),
        ],
    )
    def test_a_cell_that_does_not_fit(self, column, early, late):
        with pytest.raises(InputError, match=f"line 402: '{late}'"):
            column([early] * 400 + [late] + [early] * 100)


@pytest.mark.usefixtures("small_pieces")
def test_numbers_below_a_long_run_of_one_word_make_no_categories(column):
    with pytest.raises(InputError, match=r"na=\['not measured in this year'\]"):
        column(["not measured in this year"] * 3000 + [str(k) for k in range(1000)])


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["01/02/1970"], {"dayfirst": True}, [31]),
        (["01.02.1970"], {"dayfirst": False}, [1]),
        (["1/13/55"], {"earliest_year": 1930}, [(date(1955, 1, 13) - date(1970, 1, 1)).days]),
        (["45:00", "1:30:00"], {"clock": "m:ss"}, [1 / 32, 1 / 16]),
        (["36:00", "1:30:00"], {"clock": "h:mm"}, [1.5, 1 / 16]),
        (["1", "-999.0", "-999", "***"], {"na": [-999, "***"]}, [1, None, None, None]),
        (["1,5", "-99,99", "-99.99"], {"na": "-99.99"}, [1.5, None, None]),
        (["a", "none"], {"na": {"X": ["none"]}}, ["a", None]),
        (["NO", "NA"], {"not_na": ["NA"]}, ["NO", "NA"]),
        (["1.5", "-"], {"not_na": ["-"]}, [1.5, 0]),
    ],
)
def test_an_option_overrules_each_guess(column, cells, options, values):
    assert column(cells, **options)[0] == values


def test_cell_that_contradicts_an_option_is_refused(column):
    with pytest.raises(InputError, match="line 3: '01/31/2024' does not fit dayfirst=True"):
        column(["01/02/2024", "01/31/2024"], dayfirst=True)


@pytest.mark.parametrize("text", ["x;y\n8.990;1.2\n", "x\ty\n8.990\t1.2\n990\t1.2\n"])
def test_an_unused_column_settles_no_decimal_mark(read_text, text):
    with pytest.raises(InputError, match=r"'8\.990' is ambiguous"):
        read_text(text, ["x"])


@pytest.mark.parametrize("size", [256, 2**20])
@pytest.mark.parametrize(
    "cells",
    [
        [f"{k:,}".replace(",", ".") for k in range(300, 9000, 70)],
        [*(f"{k}.250" for k in range(1, 99)), "1.000.000"],
        [*map(str, range(1000, 1100)), *(f"KL {k}" for k in range(20))],
        [*["0", "1", "2"] * 40, "3+"],
        [*(f"{k}/1/2024" for k in range(1, 13) for _ in range(9)), "13/1/2024"],
        [*map(str, range(100)), "many"],
        [*(f"{k}:00" for k in range(10, 24) for _ in range(9)), "1:02:00"],
    ],
    ids=lambda cells: cells[-1],
)
def test_neither_the_order_of_rows_nor_the_size_of_pieces_matters(column, monkeypatch, cells, size):
    def outcome(order):
        try:
            return dict(zip(order, column(order)[0], strict=True))
        except InputError:
            return "refused"

    expected = outcome(cells)
    monkeypatch.setattr(delimited, "PIECE_BYTES", size)
    assert outcome(cells) == outcome(cells[::-1]) == expected
