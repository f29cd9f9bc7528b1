"""What is particular to SQL and to the command: tables as they really are, and refusals."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import numpy as np
import onnx
import pandas as pd
import pytest
import sqlglot

import fitline
from fitline.cli import main
from fitline.export.sql import steps

DIALECTS = ["sqlite", "duckdb", "postgres", "mysql", "bigquery", "snowflake", "spark"]
LINE = {"x": [1, 2, 3], "y": [3, 5, 7]}


@pytest.fixture(params=["sqlite", "duckdb"])
def database(request):
    connect = {"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect
    with closing(connect(":memory:")) as connection:
        yield connection, request.param


@pytest.fixture(params=["case", "join"])
def _either_lookup(request, monkeypatch):
    monkeypatch.setattr(steps, "MOST_KEYS_IN_A_CASE", 200 if request.param == "case" else 1)


@pytest.mark.usefixtures("_either_lookup")
@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_parses_with_its_names_and_levels_whole(shops, dialect):
    level, name = 'it\'s \\ "a" `b`; --\nc', 'the "shop\'s" name'
    table = shops[["sold", "x", "open", "day"]].assign(**{name: shops.city.replace("Oslo", level)})
    text = fitline.fit(table, "sold", link="probit").to_sql("a`b.c", dialect, schema="d.e")
    [tree] = sqlglot.parse(text, dialect)
    assert level in {literal.this for literal in tree.find_all(sqlglot.exp.Literal)}
    assert name in {column.name for column in tree.find_all(sqlglot.exp.Column)}
    assert tree.named_selects[-3:] == ["prediction", "probability_no", "probability_yes"]


@pytest.mark.usefixtures("_either_lookup")
def test_a_collation_has_no_say_and_the_rows_keep_their_order(database):
    connection, dialect = database
    model = fitline.fit({"g": ["aa", "Aa", "AA"] * 2, "y": [1, 2, 3] * 2}, "y")
    connection.execute("CREATE TABLE a (g TEXT COLLATE NOCASE)")
    connection.execute("INSERT INTO a VALUES ('AA'), ('aA'), ('Aa'), (NULL), ('aa')")
    connection.execute("CREATE VIEW _fit1 AS SELECT * FROM a")
    rows = connection.execute(model.to_sql("_fit1", dialect, schema="main")).fetchall()
    found = np.array([row[1] for row in rows], float)
    assert found == pytest.approx([3, np.nan, 2, np.nan, 1], nan_ok=True)


def test_nan_is_a_gap_and_infinity_has_no_prediction():
    model = fitline.fit({"x": [1, 2, 3, 4], "y": [-1, 1, 1, 2]}, "y ~ I(x > 2)", missing="fill")
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE a AS SELECT unnest(['nan', 'inf', '1'])::DOUBLE AS x")
        found = [row[1] for row in connection.execute(model.to_sql("a", "duckdb")).fetchall()]
    assert np.array(found, float) == pytest.approx([1.5, np.nan, 0], nan_ok=True)


def test_sqlite_never_takes_text_for_zero():
    model = fitline.fit(LINE, "y", missing="fill")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE a (x TEXT)")
        connection.execute("INSERT INTO a VALUES ('10'), ('2.5'), (''), ('ten'), ('1,5')")
        found = np.array([row[1] for row in connection.execute(model.to_sql("a"))], float)
        assert found == pytest.approx([21, 6, 5, np.nan, np.nan], nan_ok=True)
        connection.execute("CREATE TABLE b (other)")
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            connection.execute(model.to_sql("b"))


def test_an_input_called_prediction_keeps_its_name(database):
    connection, dialect = database
    model = fitline.fit({"prediction": [1, 2, 3], "y": [3, 5, 7]}, "y")
    connection.execute("CREATE TABLE a AS SELECT 4 AS prediction")
    cursor = connection.execute(model.to_sql("a", dialect))
    assert [column[0] for column in cursor.description] == ["prediction", "prediction_2"]
    assert cursor.fetchone() == pytest.approx((4, 9))
    assert [output.name for output in model.to_onnx().graph.output] == ["prediction_2"]


def test_a_model_without_columns(agree, shops):
    for target in ("y", "brand"):
        agree(fitline.fit(shops, f"{target} ~ 1"), shops[["x"]][:1])


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ({}, {"dialect": "oracle"}, "dialect must be one of 'sqlite'"),
        ({}, {"table": pd.DataFrame()}, "name of a table"),
        ({}, {"schema": "a..b"}, "schema must be"),
        ({}, {"back_transform": True}, "undoes the logarithm"),
        ({"X": [4, 1, 1]}, {}, "cannot tell the columns 'x' and 'X' apart"),
        ({"g": ["a\0b", "c", "c"]}, {}, "NUL"),
        ({}, {"table": "a\udce9"}, "not valid Unicode"),
        ({"lap": pd.to_timedelta([4, 1, 1], "s")}, {}, "'lap' holds times"),
        ({"g": ["管" * 1_100_000, "c", "c"]}, {"dialect": "BigQuery"}, "limit for BigQuery"),
    ],
)
def test_refusals(columns, arguments, message):
    model = fitline.fit(LINE | columns, "y")
    with pytest.raises(fitline.InputError, match=message):
        model.to_sql(**{"table": "a"} | arguments)


def test_the_command(shops, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = fitline.fit(shops, "sold ~ x + city", by="home")
    model.save("model.json")

    def export(options):
        return main(["export", "model.json", *options.split()])

    assert export("--to sql --dialect postgres --table shops") == 0
    assert capsys.readouterr().out == model.to_sql("shops", "postgres") + "\n"
    assert export("--to onnx --group Oslo --out m.onnx") == 0
    exported = onnx.load("m.onnx")
    assert [put.name for put in exported.graph.input] == ["x", "city"]
    assert json.loads(exported.metadata_props[0].value) == ["no", "yes"]
    for options, message in [
        ("--to onnx --dialect mysql", "belongs to --to sql"),
        ("--to sql --out model.json", "is also an input"),
    ]:
        assert export(options) == 2
        assert message in capsys.readouterr().err


def test_fitting_and_predicting_import_neither_library():
    script = (
        f"import fitline, sys; fitline.fit({LINE}, 'y').predict({{'x': 1}});"
        "print({'sqlglot', 'onnx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
