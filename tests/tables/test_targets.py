"""What is modelled: the order of the classes, events among trials, and absorbed effects."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fitline

# The odds of a case are 1/3 without exposure and 2 with it.
STUDY = pd.DataFrame(
    {"dose": [0] * 4 + [1] * 3, "who": ["case"] + ["control"] * 3 + ["case"] * 2 + ["control"]}
)


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "C(who, ref='control') ~ dose"},
        {"formula": "C(who, levels=['control', 'case']) ~ dose", "event": "case"},
        {"formula": "factor(who, levels=c('control', 'case')) ~ dose", "kind": "logistic"},
        {"target": "who", "event": "case"},
    ],
)
def test_the_modelled_class_can_be_chosen(forms, tmp_path, options):
    for data in forms(STUDY):
        fitline.fit(data, **options).save(tmp_path / "model.json")
        model = fitline.load(tmp_path / "model.json")
        assert model.coefficients["dose"] == pytest.approx(math.log(6))
        assert model.classes == ("control", "case")
        assert model.predict({"dose": [0, 1]}).tolist() == ["control", "case"]
        assert model.evaluate(STUDY)["precision"] == pytest.approx(2 / 3)
        assert any("modelled class is 'case'" in note for note in model.notes)


@pytest.mark.parametrize(("event", "sign"), [(0, 1), ("0", 1), (np.int64(1), -1)])
def test_an_event_may_be_a_number(event, sign):
    model = fitline.fit(STUDY.assign(who=1 * (STUDY.who == "control")), "who", event=event)
    assert model.coefficients["dose"] == pytest.approx(sign * math.log(6))


def test_a_condition_is_a_target():
    model = fitline.fit(STUDY, formula="I(who == 'case') ~ dose")
    assert repr(model.classes) == "(False, True)"
    assert model.coefficients["dose"] == pytest.approx(math.log(6))
    linear = fitline.fit(STUDY, formula="I(who == 'case') ~ dose", kind="linear")
    assert linear.coefficients["dose"] == pytest.approx(2 / 3 - 1 / 4)


@pytest.mark.parametrize(
    ("target", "classes", "ordered"),
    [
        ("C(grade)", (1, 2, 3), False),
        ("C(grade, ref=3)", (3, 1, 2), False),
        ("C(grade, levels=[2, 9, 3, 1])", (2, 3, 1), True),
        ("C(grade, levels=[2, 3, 1], ref=1)", (1, 2, 3), False),
        ("declared", (3, 2, 1), True),
    ],
)
def test_a_softmax_is_measured_from_its_first_class(sales, target, classes, ordered):
    sales["declared"] = pd.Categorical(sales.grade, [3, 2, 1], ordered=True)
    model, sizes = fitline.fit(sales, formula=f"{target} ~ 1"), sales.grade.value_counts()
    assert (model.classes, model.encoding.design.target.ordered) == (classes, ordered)
    for label in classes[1:]:
        odds = sizes[label] / sizes[classes[0]]
        assert model.coefficients[label]["Intercept"] == pytest.approx(math.log(odds))
    assert any("is 9" in note for note in model.notes) == ("9" in target)


@pytest.mark.parametrize(
    ("formula", "options", "named"),
    [
        ("C(sold, ref='maybe') ~ x", {}, "'maybe'.*'no', 'yes'"),
        ("C(grade, levels=[1, 2]) ~ x", {}, "does not list 3"),
        ("sold ~ x", {"event": "maybe"}, "'maybe' is not a class"),
        ("sold ~ x", {"event": ["yes"]}, "one class"),
        ("C(sold, ref='yes') ~ x", {"event": "yes"}, "contradicts"),
        ("C(sold, levels=['yes', 'no']) ~ x", {"event": "yes"}, "contradicts"),
        ("C(grade) ~ x", {"event": 1}, "has 3"),
        ("y ~ x", {"event": 1}, "one of two classes"),
        ("flag ~ x", {"event": True, "kind": "linear"}, "event is about classes"),
        ("C(grade) ~ x", {"kind": "linear"}, "about classes"),
        ("cbind(w, k) ~ x", {"kind": "linear"}, "make a logistic fit"),
        ("cbind(w, k) ~ x", {"event": 1}, "event is about classes"),
        ("cbind(w, k) ~ x", {"trials": "firm"}, "both give the trials"),
        ("cbind(w) ~ x", {}, "two counts"),
        ("cbind(x, k) ~ z", {}, "'x', row 0.*number of events"),
        ("w ~ z", {"trials": "x"}, "'x', row 0.*number of trials"),
        ("cbind(-w, k) ~ z", {}, "row 0.*number of events"),
        ("cbind(w, -1 * flag) ~ z", {}, r"row \d+: \d events are more than the \d trials"),
        ("cbind(0 * w, 0 * w) ~ z", {}, "0 trials"),
        ("y ~ 0 + x | firm", {}, "intercept's place"),
        ("y ~ x | log(firm)", {}, "list the columns"),
        ("y ~ x | firm | g", {}, "list the columns"),
        ("y ~ x | firm +", {}, "list the columns"),
        ("y ~ | firm", {}, "cannot be read"),
        ("y ~ x | y", {}, "both the target"),
    ],
)
def test_refusals_name_the_cause(scan, sales, formula, options, named):
    with pytest.raises(fitline.InputError, match=named):
        scan(sales, formula, **options)


@pytest.mark.parametrize(
    ("options", "printed"),
    [
        ({"formula": "cbind(dead, alive) ~ . - n"}, "cbind(dead, alive) ~ x"),
        ({"target": "dead", "trials": "n", "drop": ["alive"]}, "cbind(dead, n - dead) ~ x"),
        ({"formula": "cbind(dead, n - dead) ~ x", "trials": "n"}, "cbind(dead, n - dead) ~ x"),
    ],
)
def test_events_among_trials_are_shares_weighted_by_their_trials(scan, options, printed):
    table = pd.DataFrame({"dead": [1, 0, 3, 0, 2], "alive": [3, 0, 0, 5, None], "x": range(5)})
    scanned = scan(table.assign(n=table.dead + table.alive, w=2), weights="w", **options)
    block, encoding = scanned.encoder.source(scanned.rows).gather(), scanned.encoder.encoding

    assert block.y.tolist() == [[1 / 4], [1], [0]]
    assert block.weights.tolist() == [8, 6, 10]
    assert (encoding.classes, str(encoding.design), scanned.n_dropped) == (None, printed, 1)
    assert encoding.design.inputs == ("x",)
    assert encoding.well_formed
    assert any("1 of 5 rows for having no trials" in note for note in scanned.notes)


def test_groups_are_numbered_alike_in_every_form(scan, forms, sales):
    frame = sales[["y", "h", "firm", "k", "g"]].assign(g=sales.g.mask(sales.index < 3))
    frame = pd.concat([frame, frame], ignore_index=True)  # so that no row is alone in a level
    kept = frame.dropna()
    for data in forms(frame):
        scanned = scan(data, "y ~ . | firm + k:g^firm + firm")
        encoding = scanned.encoder.encoding
        assert str(encoding.design) == "y ~ h | firm + k:g:firm"
        assert (encoding.names, scanned.n_dropped) == (("h[T.v]",), 6)
        assert set(encoding.required) == {"h", "firm", "k", "g"}
        for levels in (effect.levels for effect in scanned.absorbed):
            codes, columns = np.concatenate(scanned.rows.each(levels.codes)), list(levels.columns)
            assert_array_equal(codes, kept.groupby(columns).ngroup())
            assert_array_equal(np.column_stack(levels.level_labels())[codes], kept[columns])
            assert levels.n_levels == codes.max() + 1


def test_a_new_absorbed_level_or_pair_has_no_code(scan, read):
    table = {"a": ["p", "p", "q"] * 2, "b": [1, 2, 1] * 2, "y": [1.0, 2.0, 4.0] * 2}
    scanned = scan(table, "y ~ 1 | a:b")
    new = read(
        {"a": ["q", "q", "r", "p"], "b": [1, 2, 1, 7], "y": [0] * 4}, scanned.encoder.encoding
    )
    assert scanned.absorbed[0].levels.codes(new).tolist() == [2, -1, -1, -1]


def test_absorbed_effects_have_no_limit_on_levels(scan):
    ids = np.arange(240_000)[::-1] // 2
    scanned = scan({"id": ids, "y": np.sin(ids)}, "y ~ 1 | id")
    assert_allclose(np.concatenate(scanned.rows.each(scanned.absorbed[0].levels.codes)), ids)
