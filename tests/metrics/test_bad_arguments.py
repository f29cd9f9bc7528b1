"""A metric refuses what it cannot measure, and names the argument, the row and the cause."""

import math

import numpy as np
import pandas as pd
import pytest

from fitline import FitlineWarning, InputError, metrics

LATE_GAP = np.r_[np.zeros(200_000), np.nan]

CASES = [
    ("mean_squared_error", [1, 2], [1, 2, 3], {}, "y_true has 2 rows, but y_pred has 3"),
    ("mean_squared_error", [], [], {}, "no rows"),
    ("mean_squared_error", 1, 1, {}, "a list or a table"),
    ("mean_squared_error", [[1, 2], [3]], [1, 2], {}, "differ in length"),
    ("mean_squared_error", [[1, 2]], [1], {}, "same targets"),
    ("mean_squared_error", [1j], [1], {}, "real numbers"),
    ("mean_squared_error", [1], [1], {"multioutput": "all"}, "multioutput must be one of"),
    ("mean_squared_error", [1], [1], {"multioutput": [1, 2]}, "each of the 1 targets"),
    ("mean_absolute_error", [1, "two"], [1, 2], {}, "y_true, row 1: 'two' is not a number"),
    ("r2_score", np.zeros(200_001), LATE_GAP, {}, "y_pred, row 200000: NaN is missing"),
    ("r2_score", [1, 2], [1, np.inf], {}, "y_pred, row 1: inf"),
    ("r2_score", [1, 2], [1, 2], {"sample_weight": [1, -1]}, "sample_weight, row 1: -1 is neg"),
    ("r2_score", [1, 2], [1, 2], {"sample_weight": [0, 0]}, "Every sample_weight is zero"),
    ("accuracy_score", [0, 1], [0, 0.7], {}, "row 1: 0.7 is not a class label"),
    ("accuracy_score", ["a", math.nan], ["a", "b"], {}, "y_true, row 1: NaN"),
    ("accuracy_score", ["a", None], ["a", "b"], {}, "y_true, row 1: None"),
    ("accuracy_score", pd.array([True, None]), [1, 0], {}, "y_true, row 1: <NA>"),
    ("accuracy_score", ["0", "1"], [0, 1], {}, "mix words and numbers"),
    ("accuracy_score", np.eye(2), np.eye(2), {}, "one value per row"),
    ("confusion_matrix", [0, 1], [0, 1], {"labels": [5]}, "None of the labels"),
    ("confusion_matrix", [0, 1], [0, 1], {"labels": [0, 0]}, "each once"),
    ("confusion_matrix", np.arange(6000), np.arange(6000), {}, "5,000 distinct labels"),
    ("f1_score", [0, 1, 2], [0, 1, 2], {}, "average='macro'"),
    ("f1_score", ["a", "b"], ["a", "b"], {}, "pos_label=1 is not one of the labels"),
    ("f1_score", [0, 1], [0, 1], {"zero_division": 2}, "zero_division must be"),
    ("log_loss", [0, 1], [0.5, 1.5], {}, "row 1: 1.5 is not a probability"),
    ("log_loss", [0, 1], [[0.5, 0.5], [0.25, 0.25]], {}, "row 1: 0.5 is its sum"),
    ("log_loss", [1, 1], [0.5, 0.5], {}, "labels="),
    ("log_loss", [0, 2], [0.5, 0.5], {"labels": [0, 1]}, "row 1: 2 is not one of the labels"),
    ("log_loss", [0, 1], [0.5, 0.5], {"labels": [1, 0]}, "must be sorted"),
    ("roc_auc_score", [0, 1], np.eye(2), {}, "second column alone"),
    ("roc_auc_score", [0, 1, 2], [1, 2, 3], {}, "3 classes"),
    ("roc_curve", ["a", "b"], [1, 2], {"pos_label": "c"}, "not one of the labels"),
    ("classification_report", [0, 1], [0, 1], {"target_names": ["a"]}, "1 target_names"),
    ("classification_report", [0, 1], [0, 1], {"target_names": "ab"}, "a list of names"),
    ("classification_report", [0, 1], [0, 1], {"digits": -1}, "digits must be a whole number"),
    ("confusion_matrix", [0, 1], [0, 1], {"labels": [0, [1]]}, "must list one or more classes"),
    ("roc_auc_score", [0, 1], [0, 1], {"max_fpr": "0.1"}, "max_fpr must be"),
    ("r2_score", np.ma.masked_less([5, 7, -9], 0), [5, 7, 6], {}, "row 2: NaN is missing"),
    ("accuracy_score", np.ma.masked_less([1, -9], 0), [1, 0], {}, "row 1: NaN is not a class"),
    ("log_loss", [[1, 0], [1, 1]], np.eye(2), {}, "row 1: 2.0 is its sum"),
    ("log_loss", [[1, 0], [0.5, 0.5]], np.eye(2), {}, "row 1: 0.5 is not 0 or 1"),
]


@pytest.mark.parametrize(
    ("name", "truth", "predicted", "options", "message"), CASES, ids=[case[-1] for case in CASES]
)
def test_refusal(name, truth, predicted, options, message):
    with pytest.raises(InputError, match=message):
        getattr(metrics, name)(truth, predicted, **options)


def test_small_integers_do_not_wrap_around():
    assert metrics.mean_absolute_error(np.uint8([0, 255]), np.uint8([255, 0])) == 255
    assert metrics.mean_squared_error(np.int8([-128]), np.int8([127])) == 255**2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e160, 1e300])
def test_values_whose_squares_leave_the_range_of_floats(unit):
    truth, guess = np.outer([1, 2, 3], [unit, 1]), np.outer([1, 2, 4], [unit, 1])
    assert metrics.r2_score(truth[:, 0], guess[:, 0]) == pytest.approx(1 - 1 / 2)
    assert metrics.r2_score(truth, guess, multioutput="variance_weighted") == pytest.approx(1 / 2)
    errors = metrics.root_mean_squared_error(truth, guess, multioutput="raw_values")
    assert errors / [unit, 1] == pytest.approx(math.sqrt(1 / 3))


def test_values_that_do_not_exist_come_with_a_warning():
    with pytest.warns(FitlineWarning, match="never predicted"):
        assert metrics.precision_score([0, 1], [0, 0]) == 0
    with pytest.warns(FitlineWarning, match="each class"):
        assert math.isnan(metrics.roc_auc_score([1, 1], [0.2, 0.4]))
    with pytest.warns(FitlineWarning, match="each class"):
        assert np.isnan(metrics.roc_curve([1, 1], [0.2, 0.4])[0]).all()
    with pytest.warns(FitlineWarning, match="No row is positive"):
        metrics.precision_recall_curve([0, 0], [0.2, 0.4])
    with pytest.warns(FitlineWarning, match="single row"):
        assert math.isnan(metrics.r2_score([1], [1]))
