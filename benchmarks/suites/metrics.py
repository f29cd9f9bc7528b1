"""Metrics of ten million rows, against scikit-learn's."""

from functools import partial

from benchmarks.case import Case, Model
from benchmarks.contestants.estimators import fitline, metric, sklearn
from benchmarks.datasets import outcomes
from benchmarks.objectives import checksum


def metrics(names, target, kind, classes=0, **params):
    data = partial(outcomes, rows=10_000_000, kind=kind, classes=classes)
    ours, peers = fitline(prepare=metric), (sklearn(prepare=metric),)
    for name in names.split():
        label = f"{name}-{classes}" if classes else name
        work = f"{name}, {classes} classes" if classes else name
        yield Case(label, work, data, Model(name, params), checksum, ours, peers, target)


CASES = [
    *metrics("mean_squared_error mean_absolute_error r2_score", 1, "numbers"),
    *metrics("log_loss roc_auc_score", 1, "probabilities", 2),
    *metrics("accuracy_score precision_score recall_score f1_score", 2, "labels", 2),
    *metrics("confusion_matrix", 2, "labels", 10),
    *metrics("f1_score", 2, "labels", 10, average="macro"),
]
