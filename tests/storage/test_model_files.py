"""A model file gives back the same bits, or one clear message."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fitline
from fitline.storage import SavedEstimator, read_model, write_model
from fitline.storage.codec import decode

SAVED = Path(__file__).parent / "saved"
EXPECTED = json.loads((SAVED / "expected.json").read_text())
ROWS = pd.DataFrame(EXPECTED["rows"])


def saved_content(name):
    return json.loads((SAVED / f"{name}.json").read_bytes())


def estimator_with(**attributes):
    fitted = read_model(SAVED / "linear-1.json").fitted
    return SavedEstimator("Ridge", {}, fitted, None, None, attributes)


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_files_of_every_version_still_predict(name):
    paths = sorted(SAVED.glob(f"{name}-*.json"))
    assert paths
    for path in paths:
        rows = ROWS[["x", "z"]] if name.startswith("estimator") else ROWS
        for method, expected in EXPECTED["models"][name].items():
            assert_allclose(getattr(fitline.load(path), method)(rows), expected, rtol=1e-6)


@pytest.mark.parametrize("n_levels", [3, 150])
def test_a_round_trip_keeps_every_bit_and_no_row(tmp_path, n_levels):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(900), "k": np.arange(900) % n_levels})
    frame["y"] = rng.normal(size=900)
    model = fitline.fit(frame, formula="y ~ poly(x, 3) + C(k, ref=1)", cov="HC1", test_size=0.1)
    model.save(tmp_path / "model.json")

    loaded, text = fitline.load(tmp_path / "model.json"), (tmp_path / "model.json").read_text()

    assert_array_equal(loaded.predict(frame), model.predict(frame))
    assert_array_equal(loaded.predict_interval(frame), model.predict_interval(frame))
    assert loaded.summary.to_dict() == model.summary.to_dict()
    assert loaded.preview is None
    assert not any(repr(value) in text for value in frame.y.tolist())


def test_free_form_values_keep_their_types(tmp_path):
    plain = [None, True, 2**70, -np.inf, "上\ud800", (1, [2.0]), {1: "a", (2,): {"float": "inf"}}]
    arrays = [
        np.array([[np.nan, 0.1], [np.inf, -0.0]], np.float32, order="F"),
        np.array([2**64 - 1], np.uint64),
        np.array([True]),
        np.array(["a", "上海"]),
        np.array(["a", "b"], object),
        np.empty((0, 3)),
        np.random.default_rng(1).random((200, 90)),
    ]
    write_model(tmp_path / "model.json", estimator_with(plain=plain, arrays=arrays))

    json.loads((tmp_path / "model.json").read_bytes(), parse_constant=pytest.fail)
    saved = read_model(tmp_path / "model.json")
    assert isinstance(saved, SavedEstimator)
    assert repr(saved.attributes["plain"]) == repr(plain)
    for actual, expected in zip(saved.attributes["arrays"], arrays, strict=True):
        assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("value", [print, {1}, np.array([1j]), np.array([print])])
def test_other_values_are_refused_and_the_old_file_stays(tmp_path, value):
    path = tmp_path / "model.json"
    path.write_text("old")
    with pytest.raises(fitline.InputError, match="odd"):
        write_model(path, estimator_with(odd=value))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: b"", "empty"),
        (lambda text: b"x,y\n1,2\n", "not a fitline model"),
        (lambda text: b'{"cells": []}', "not a fitline model"),
        (lambda text: text.replace(b'"version": 1', b'"version": 99'), "version 99.*Upgrade"),
        (lambda text: text.replace(b'"poly"', b'"eval"'), "encoding"),
        (lambda text: text.replace(b'"Cork"', b'"Cork", "Riga"', 1), "encoding"),
        (lambda text: text.replace(b'"float64"', b'"object"', 1), "coef"),
        (lambda text: text.replace(b'"threshold": 0.5', b'"threshold": "0.5"'), "threshold"),
        (lambda text: text[:60] + b"[" * 100_000, "damaged"),
    ],
)
def test_bad_files_are_refused(tmp_path, change, named):
    (tmp_path / "model.json").write_bytes(change((SAVED / "linear-1.json").read_bytes()))
    with pytest.raises(fitline.InputError, match=named):
        fitline.load(tmp_path / "model.json")


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(fitline.InputError, match=r"absent\.json"):
        fitline.load(tmp_path / "absent.json")


def places(value):
    """Every container and key within nested lists and dicts."""
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def use(model):
    """Do with a model what a file's reader would. Each use works, or raises InputError."""
    assert model.predict(ROWS).shape == model.predict(ROWS.to_dict("records")).shape == (len(ROWS),)
    for own in [model[key] for key in list(model)[:1]] if model.by else [model]:
        assert repr(own.summary)
    assert len(model.predict_interval(ROWS)) == len(ROWS)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::fitline.FitlineWarning")
@pytest.mark.parametrize(
    "name",
    ["linear-1", "binary-1", "softmax-1", "gaps-2", "ordinal-2", "absorbed-2", "groups-2"],
)
def test_any_change_is_refused_or_leaves_a_working_model(tmp_path, name):
    values = [None, True, 0, -1, 3, 10**9, 10**400, 0.5, 1e308, "", "x", "log", [], [1], {}]

    @settings(max_examples=100, derandomize=True, deadline=None, database=None)
    @given(st.randoms(use_true_random=True), st.sampled_from([*values, {"float": "nan"}, ...]))
    def check(random, value):
        content = saved_content(name)
        container, key = random.choice(list(places(content)))
        if value is ...:
            del container[key]
        else:
            container[key] = value
        (tmp_path / "model.json").write_text(json.dumps(content))
        with suppress(fitline.InputError):
            use(fitline.load(tmp_path / "model.json"))

    check()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("value", [0.0, -1.0, 1e12, 1e308, {"float": "nan"}, ...])
def test_the_sums_of_many_groups_are_checked_on_opening(tmp_path, value):
    for name in saved_content("many_groups-2")["models"]["together"]["sums"]:
        content = saved_content("many_groups-2")
        sums = content["models"]["together"]["sums"]
        if value is ...:
            del sums[name]
        else:
            sums[name]["array"]["values"][0] = value
        (tmp_path / "model.json").write_text(json.dumps(content))
        with suppress(fitline.InputError):
            models = fitline.load(tmp_path / "model.json")
            assert len(models.to_frame()) == 200
            assert repr(models[0].summary)


def test_a_wide_dtype_cannot_fill_the_memory():
    array = {"dtype": "U999999", "shape": [200], "order": "C", "values": ["a"] * 200}
    assert decode({"array": array}, Any, "").nbytes < 1000


def test_a_loaded_model_reports_with_and_without_rows(tmp_path):
    model = fitline.load(SAVED / "linear-1.json")
    model.report(tmp_path / "bare.html")
    model.report(tmp_path / "full.html", ROWS.assign(y=[0.0, 1, 2, 3]))
    bare, full = ((tmp_path / f"{name}.html").read_text("utf-8") for name in ("bare", "full"))
    assert "上海" in bare
    assert full.count("<svg") > bare.count("<svg")
