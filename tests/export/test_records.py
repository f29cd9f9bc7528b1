"""Plain records get the answers, the errors and the warnings that a table of them gets."""

import copy
import datetime
import decimal
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitline
from fitline.model import predicting

USUAL = {"x": 0.5, "k": 2, "city": "Oslo", "open": True, "day": datetime.date(2024, 1, 9)}
CELLS = [
    *(None, np.nan, pd.NA, pd.NaT, np.inf, 0, 3, -2.5, 2**53 + 1, 10**400, True, np.True_),
    *(np.float32(0.1), np.int64(1), decimal.Decimal("2"), b"Oslo"),
    *("", " ", "NA", "2", "1,5", "true", "Bari", " Bari\t", "BARI", "Rome", "Sa\u0303o Paulo"),
    *("2024-01-20", "2024-02-30", "2024-01-20 08:00", "20/01/2024"),
    *(datetime.datetime(2024, 1, 5, 8), pd.Timestamp("2024-01-05 08:00", tz="Europe/Oslo")),
]


@pytest.fixture(scope="module")
def models(shops):
    terms = "log(x + 9) + C(k) + city + open + day"
    return [
        fitline.fit(shops, f"y ~ {terms}"),
        fitline.fit(shops, f"sold ~ {terms}", unseen="missing"),
        fitline.fit(shops, f"grade ~ {terms}", kind="ordinal", missing="fill", unseen="average"),
        fitline.fit(shops, "y ~ x + I(open or day > '2024-01-10') + city", by="k"),
    ]


def outcome(predict, data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = predict(data)
        except fitline.InputError as error:
            return str(error)
    cells = [pytest.approx(v, nan_ok=True) if isinstance(v, float) else v for v in found.flat]
    return found.shape, found.dtype, [str(w.message) for w in caught], cells, list(found.flat)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    changes=st.lists(
        st.dictionaries(st.sampled_from(list(USUAL)), st.sampled_from(CELLS), max_size=2),
        min_size=1,
        max_size=2,
    )
)
def test_any_cells(models, changes):
    records = [USUAL | change for change in changes]
    columns = {name: [record[name] for record in records] for name in USUAL}
    for model in models:
        for predict in [model.predict, model.predict_proba][: 1 + bool(model.classes)]:
            expected = outcome(predict, columns)
            found = outcome(predict, records if len(records) > 1 else records[0])
            if isinstance(expected, str):
                assert found == expected
            else:
                assert (*found[:3], found[4]) == expected[:4]


def test_usual_records_make_no_table(models, monkeypatch):
    monkeypatch.delattr(predicting, "opened")
    for model in models:
        assert model.predict([USUAL, USUAL | {"city": "Bari", "more": [1, 2]}]).shape == (2,)
    for model in models[1:3]:
        assert model.predict_proba(USUAL | {"x": None, "city": "Rome"}).shape[0] == 1


def test_a_dict_of_lists_is_a_table(shops):
    model = fitline.fit(shops, "y ~ x")
    assert model.predict({"x": [1, 2, 3]}).shape == (3,)
    assert model.predict({"x": np.ones(1)}) == pytest.approx(model.predict({" X": 1}))
    with pytest.raises(fitline.InputError, match="has 2 rows"):
        model.predict({"x": 1, "id": [1, 2]})


@pytest.mark.parametrize(
    ("record", "options", "message"),
    [
        ({"xx": 1}, {}, "no column 'x'"),
        ({"x": 1, "x ": 2}, {}, "fits 2 columns"),
        ({"x": 1}, {"back_transform": True}, "undoes the logarithm"),
        ({"x": 1}, {"nonsense": 1}, "no setting 'nonsense'"),
    ],
)
def test_errors(shops, record, options, message):
    with pytest.raises(fitline.InputError, match=message):
        fitline.fit(shops, "y ~ x").predict(record, **options)


@pytest.mark.filterwarnings("ignore::fitline.CollinearityWarning")
@pytest.mark.parametrize("formula", ["y ~ x + a + b", "y ~ x | a + b"])
def test_a_combination_that_training_leaves_open_warns(shops, formula):
    model = fitline.fit(shops.assign(a=shops.home, b=shops.home + "!"), formula)
    assert outcome(model.predict, {"x": 1, "a": "Oslo", "b": "Oslo!"})[2] == []
    with pytest.warns(fitline.CollinearityWarning, match="cannot determine"):
        model.predict({"x": 1, "a": "Oslo", "b": "Bari!"})


def test_a_model_that_has_scored_records_can_be_copied(models):
    for model in models:
        expected = model.predict(USUAL)
        assert pickle.loads(pickle.dumps(model)).predict(USUAL) == expected
        assert copy.deepcopy(model).predict(USUAL) == expected
