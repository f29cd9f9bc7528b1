"""Every metric and option against scikit-learn, in one block and in many."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn import metrics as reference

from fitline import metrics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning:sklearn")

N = 300
rng = np.random.default_rng(0)
WEIGHTS = rng.integers(0, 4, N) * 0.5
AMOUNTS = rng.normal(size=(N, 3)) * [1, 10, 100]
GUESSES = AMOUNTS + rng.normal(size=(N, 3))
CODES = np.sort(rng.integers(0, 4, N))  # sorted, so that blocks see different classes
PROBABILITIES = softmax(np.eye(4)[CODES] + rng.normal(size=(N, 4)), axis=1)
CHOICES = PROBABILITIES[:, :3].argmax(axis=1)  # the last class is never predicted
WORDS = np.array(["ash", "birch", "cedar", "橡树"])
IS_FIRST, TIED_SCORES = CODES == 0, PROBABILITIES[:, 0].round(1)
RATES = ["precision_score", "recall_score", "f1_score"]


@pytest.fixture(autouse=True, params=["one block", "many blocks"])
def _blocks(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr("fitline.metrics.rows.BLOCK_CELLS", 64)


def agree(name, truth, predicted, weights=(None, WEIGHTS), convert=lambda array: array, **options):
    for weight in weights:
        expected = getattr(reference, name)(truth, predicted, sample_weight=weight, **options)
        actual = getattr(metrics, name)(
            convert(truth), convert(predicted), sample_weight=weight, **options
        )
        pairs = zip(actual, expected, strict=True) if "curve" in name else [(actual, expected)]
        for ours, theirs in pairs:
            assert np.shape(ours) == np.shape(theirs)
            assert_allclose(ours, theirs, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("multioutput", ["uniform_average", "raw_values", [1, 2, 5]], ids=str)
@pytest.mark.parametrize(
    "name", ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error", "r2_score"]
)
def test_amounts(name, multioutput):
    agree(name, AMOUNTS, GUESSES, multioutput=multioutput)
    agree(name, AMOUNTS[:, 0], GUESSES[:, :1])


@pytest.mark.parametrize("force_finite", [True, False])
def test_r2_of_constant_targets(force_finite):
    truth = np.column_stack([np.full(N, 2.0), np.full(N, 2.0), AMOUNTS[:, 0]])
    guess = np.column_stack([np.full(N, 2.0), GUESSES[:, 1], GUESSES[:, 0]])
    agree("r2_score", truth, guess, multioutput="raw_values", force_finite=force_finite)
    agree("r2_score", truth, guess, multioutput="variance_weighted")


@pytest.mark.parametrize(
    "labels",
    [
        np.arange(4),
        np.array([-128, 0, 5, 127], np.int8),
        np.array([7, 10**6, 10**12, 2**63 + 1], np.uint64),
        np.array([-1.0, 0.0, 2.0, 3.0]),
        WORDS,
        WORDS.astype(object),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_any_type_of_label(labels):
    for name in ("accuracy_score", "confusion_matrix"):
        agree(name, labels[CODES], labels[CHOICES])
    agree("f1_score", labels[CODES], labels[CHOICES], average=None)
    agree("log_loss", labels[CODES], PROBABILITIES)


@pytest.mark.parametrize("count", [3, 40])
def test_rare_words_between_the_sampled_rows(count):
    truth = np.array([f"class {k % count}" for k in range(2000)])
    truth[[1, 1003]] = ["zebra", "aardvark"]
    agree("confusion_matrix", truth, np.roll(truth, 1), weights=[None])


@pytest.mark.parametrize("zero_division", ["warn", 1, np.nan])
@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
def test_averages(average, zero_division):
    for name in RATES:
        for labels in (None, [3, 9, 1], [9]):
            options = {"average": average, "zero_division": zero_division, "labels": labels}
            agree(name, CODES, CHOICES, **options)


@pytest.mark.parametrize("name", RATES)
def test_two_classes(name):
    agree(name, IS_FIRST, CHOICES == 0)
    agree(name, IS_FIRST * 1, CHOICES == 0, pos_label=0)
    agree(name, WORDS[IS_FIRST * 1], WORDS[(CHOICES == 0) * 1], pos_label="birch")
    agree(name, np.zeros(N, int), np.zeros(N, int))


@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
def test_confusion_options(normalize):
    agree("confusion_matrix", CODES, CHOICES, labels=[3, 0, 8], normalize=normalize)


@pytest.mark.parametrize("weights", [None, [1, 2], pl.Series([1, 2]), [1.0, 2.0]])
def test_whole_weights_give_whole_counts(weights):
    ours, theirs = (
        m.confusion_matrix([0, 1], [1, 1], sample_weight=weights) for m in (metrics, reference)
    )
    assert ours.dtype == theirs.dtype


def test_sums_instead_of_means():
    agree("accuracy_score", CODES, CHOICES, normalize=False)
    agree("log_loss", CODES, PROBABILITIES, normalize=False)


def test_log_loss_of_certain_mistakes_and_absent_classes():
    agree("log_loss", IS_FIRST, TIED_SCORES)
    agree("log_loss", CODES.clip(0, 2), PROBABILITIES, labels=[0, 1, 2, 3])


def test_log_loss_of_one_hot_rows():
    agree("log_loss", np.eye(4)[CODES], PROBABILITIES)


@pytest.mark.parametrize("max_fpr", [None, 0.3, 1])
def test_area_with_ties(max_fpr):
    agree("roc_auc_score", IS_FIRST, TIED_SCORES, max_fpr=max_fpr)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro", None])
def test_area_of_several_classes(average):
    agree("roc_auc_score", WORDS[CODES], PROBABILITIES, multi_class="ovr", average=average)
    if average in ("macro", "weighted"):
        agree("roc_auc_score", CODES, PROBABILITIES, [None], multi_class="ovo", average=average)


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_an_absent_class_is_in_no_pair(average):
    options = {"multi_class": "ovo", "average": average, "labels": [0, 1, 2, 3]}
    agree("roc_auc_score", CODES.clip(0, 2), PROBABILITIES, [None], **options)


@pytest.mark.parametrize("drop", [True, False])
@pytest.mark.parametrize("name", ["roc_curve", "precision_recall_curve"])
def test_curves(name, drop):
    agree(name, IS_FIRST, TIED_SCORES, drop_intermediate=drop)
    agree(name, WORDS[CODES], PROBABILITIES[:, 1], pos_label="birch", drop_intermediate=drop)


@pytest.mark.parametrize(
    "options",
    [{}, {"labels": [2, 0], "digits": 4}, {"target_names": WORDS, "sample_weight": WEIGHTS}],
    ids=["plain", "labels", "weights"],
)
def test_report(options):
    ours, theirs = (m.classification_report for m in (metrics, reference))
    assert ours(CODES, CHOICES, **options).split() == theirs(CODES, CHOICES, **options).split()
    actual = ours(CODES, CHOICES, output_dict=True, **options)
    expected = theirs(CODES, CHOICES, output_dict=True, **options)
    assert actual == {key: pytest.approx(value) for key, value in expected.items()}


CONTAINERS = {
    "list": np.ndarray.tolist,
    "pandas": pd.Series,
    "categorical": lambda values: pd.Series(values, dtype="category"),
    "nullable": lambda values: pd.Series(values).convert_dtypes(),
    "polars": pl.Series,
    "dask": lambda values: da.from_array(values, chunks=((100, 0, 50, 150),)),
    "dask of unknown length": lambda values: da.from_array(values, 90)[da.ones(N, chunks=90) > 0],
}


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_any_container(convert):
    agree("r2_score", AMOUNTS[:, 0], GUESSES[:, 0], convert=convert)
    agree("f1_score", WORDS[CODES], WORDS[CHOICES], convert=convert, average="macro")
    agree("accuracy_score", IS_FIRST, CHOICES == 0, convert=convert)
    agree("roc_auc_score", IS_FIRST, TIED_SCORES, convert=convert)


def test_dask_arrays_cut_in_different_ways():
    actual = metrics.log_loss(da.from_array(CODES, 70), da.from_array(PROBABILITIES, (110, 2)))
    assert actual == pytest.approx(reference.log_loss(CODES, PROBABILITIES), rel=1e-12)
