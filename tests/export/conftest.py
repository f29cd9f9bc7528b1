"""Runs a model on a data frame in each place where it can be shipped."""

import sqlite3
import warnings
from contextlib import closing

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import fitline


def in_sqlite(model, table, **options):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("new rows", database, index=False)
        cursor = database.execute(model.to_sql("new rows", "sqlite", **options))
        return selected(model, table, cursor)


def in_duckdb(model, table, **options):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("new rows", table)
        return selected(
            model, table, database.execute(model.to_sql("new rows", "duckdb", **options))
        )


def selected(model, table, cursor):
    rows, width = np.array(cursor.fetchall(), object), table.shape[1]
    assert rows.shape == (len(table), width + 1 + len(model.classes or ()))
    return rows[:, width], rows[:, width + 1 :].astype(float)


def in_onnx(model, table, **options):
    exported = model.to_onnx(**options)
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    feed = {}
    for put in session.get_inputs():
        column = table[put.name]
        if put.type == "tensor(string)":
            feed[put.name] = column.to_numpy(object)
        elif column.dtype.kind == "M":
            feed[put.name] = ((column - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
        else:
            feed[put.name] = column.to_numpy(float, na_value=np.nan)
    values, *probabilities = session.run(None, feed)
    return values, probabilities[0] if probabilities else np.empty((len(table), 0))


def row_by_row(model, rows, **options):
    """A row that is refused has no prediction."""
    values, probabilities = [], np.full((len(rows), len(model.classes or ())), np.nan)
    for k, row in enumerate(rows):
        try:
            values.append(model.predict(row, **options)[0])
            probabilities[k] = model.predict_proba(row)[0] if model.classes else ()
        except fitline.InputError:
            values.append(None)
    return values, probabilities


def as_records(model, table, **options):
    return row_by_row(model, table.to_dict("records"), **options)


def as_a_table(model, table, **options):
    try:
        probabilities = model.predict_proba(table) if model.classes else np.empty((len(table), 0))
        return model.predict(table, **options), probabilities
    except fitline.InputError:
        return row_by_row(model, [table.iloc[[k]] for k in range(len(table))], **options)


PLACES = {"sqlite": in_sqlite, "duckdb": in_duckdb, "onnx": in_onnx, "records": as_records}


def assert_agree(model, table, places=PLACES, **options):
    """Assert that each place gives what `predict` gives for the table, and return that."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fitline.FitlineWarning)
        expected, probabilities = as_a_table(model, table, **options)
        found = {place: PLACES[place](model, table, **options) for place in places}
    for place, (values, own) in found.items():
        if model.classes:
            labels = [None if value == "" or value != value else value for value in values]
            assert labels == [None if v != v else v for v in expected], place
        else:
            values, expected = np.array(values, float), np.array(expected, float)
            np.testing.assert_allclose(values, expected, 1e-9, 1e-11, err_msg=place)
        np.testing.assert_allclose(own, probabilities, 1e-9, 1e-290, err_msg=place)
    return expected


@pytest.fixture(scope="session")
def agree():
    return assert_agree


@pytest.fixture(scope="session")
def shops():
    random, n = np.random.default_rng(0), 600
    table = pd.DataFrame(
        {
            "x": random.normal(size=n),
            "z": random.uniform(0.5, 3, n),
            "k": random.integers(1, 5, n),
            "j": random.integers(1, 5, n),
            "city": random.choice(["Oslo", "Bari", "São Paulo"], n),
            "home": random.choice(["Oslo", "Bari"], n),
            "open": random.random(n) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(8 * random.integers(0, 90, n), "h"),
            "firm": random.integers(0, 12, n),
        }
    )
    eta = 0.5 * table.x + 0.3 * table.z + 0.4 * (table.city == "Oslo")
    latent = eta + random.logistic(size=n)
    return table.assign(
        y=latent,
        amount=random.gamma(2, np.exp(eta) / 2),
        visits=random.poisson(random.gamma(2, np.exp(eta) / 2)),
        sold=np.where(latent > 1, "yes", "no"),
        grade=np.digitize(latent, [-0.5, 0.7, 2]),
        brand=np.array(["A", "B", "C"])[np.digitize(latent, [0, 1.5])],
        wins=random.binomial(8, 1 / (1 + np.exp(-eta))),
        tries=8,
    )
