"""Tallies give the metrics of all the rows, however those are cut into blocks."""

import json
import math
import pickle
from functools import reduce
from operator import add

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as reference

from fitline.metrics.tallies import ClassificationTally, RegressionTally

CUTS = [slice(0, 0), slice(0, 20), slice(20, 20), slice(20, 21), slice(21, None)]


def weights_of(n, weighted):
    """The first block that has rows has no weight."""
    return np.r_[np.zeros(20), np.arange(n - 20) % 3 + 0.5] if weighted else None


def merged(tallies):
    return reduce(add, (pickle.loads(pickle.dumps(tally)) for tally in tallies))


def classification(codes, probabilities, weights, cuts, exact_auc=True):
    chosen = probabilities.argmax(axis=0)
    return merged(
        ClassificationTally.of(
            codes[cut],
            probabilities[:, cut],
            chosen[cut],
            None if weights is None else weights[cut],
            exact_auc,
        )
        for cut in cuts
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_regression_blocks_far_from_zero(weighted):
    rng = np.random.default_rng(1)
    y, guess = rng.integers(0, 99, (2, 200)).astype(float)
    w = weights_of(200, weighted)
    tally = merged(
        RegressionTally.of(y[cut] + 1e9, guess[cut] + 1e9, None if w is None else w[cut])
        for cut in CUTS
    )
    expected = {
        "mse": reference.mean_squared_error(y, guess, sample_weight=w),
        "rmse": reference.root_mean_squared_error(y, guess, sample_weight=w),
        "mae": reference.mean_absolute_error(y, guess, sample_weight=w),
        "r2": reference.r2_score(y, guess, sample_weight=w),
    }
    assert tally.metrics() == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_classification_blocks(n_classes, weighted):
    rng = np.random.default_rng(2)
    y, w = rng.integers(0, n_classes, 200), weights_of(200, weighted)
    p = softmax(np.eye(n_classes)[y] + rng.normal(size=(200, n_classes)), axis=1)
    chosen = p.argmax(axis=1)
    options = {"sample_weight": w, "average": "binary" if n_classes == 2 else "macro"}
    expected = {
        "accuracy": reference.accuracy_score(y, chosen, sample_weight=w),
        "precision": reference.precision_score(y, chosen, **options),
        "recall": reference.recall_score(y, chosen, **options),
        "f1": reference.f1_score(y, chosen, **options),
        "log_loss": reference.log_loss(y, p, sample_weight=w),
    }
    if n_classes == 2:
        expected["roc_auc"] = reference.roc_auc_score(y, p[:, 1], sample_weight=w)

    actual = json.loads(json.dumps(classification(y, p.T, w, CUTS).metrics()))

    counts = reference.confusion_matrix(y, chosen, sample_weight=w)
    assert actual.pop("confusion") == counts.tolist()
    assert actual == pytest.approx(expected, rel=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("exact_auc", [True, False])
def test_no_rows_have_no_metrics(exact_auc):
    none = np.zeros(0, int)
    values = classification(none, np.zeros((2, 0)), None, CUTS, exact_auc).metrics()
    assert values.pop("confusion") == [[0, 0], [0, 0]]
    values |= RegressionTally.of(none * 1.0, none * 1.0, None).metrics()
    assert all(map(math.isnan, values.values()))


def test_a_constant_target_has_no_r2():
    y = np.full(7, 0.1)
    tally = RegressionTally.of(y, y + 1, None) + RegressionTally.of(y[:3], y[:3], None)
    assert math.isnan(tally.metrics()["r2"])


@pytest.mark.parametrize(
    ("centre", "scale"),
    [(0, 1), (-40, 1), (25, 1), (-1, 1e-9), (0, 100)],
    ids=["ordinary", "all tiny", "all near one", "nearly constant", "extreme"],
)
def test_binned_area_is_close_bounded_and_independent_of_the_blocks(centre, scale):
    n = 400_000
    rng = np.random.default_rng(3)
    y = (rng.random(n) < 0.02).astype(int)
    signal = y + rng.normal(size=n)
    eta = centre + scale * signal
    p = expit([-eta, eta])

    small = classification(y, p, None, [slice(k, k + 8000) for k in range(0, n, 8000)], False)
    whole = classification(y, p, None, [slice(None)], False)

    area = small.metrics()["roc_auc"]
    assert area == pytest.approx(reference.roc_auc_score(y, signal), abs=1e-5)
    assert area == pytest.approx(whole.metrics()["roc_auc"], abs=1e-12)
    assert len(pickle.dumps(whole)) < 1 << 20
