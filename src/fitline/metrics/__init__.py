"""How good the predictions are, with scikit-learn's values and options.

Each metric is a fold of a mergeable tally over blocks of rows, so the same code measures a list,
a Dask or CuPy array, and the rows of a summary.
"""

from fitline.metrics.classification import (
    accuracy_score,
    confusion_matrix,
    f1_score,
    precision_score,
    recall_score,
)
from fitline.metrics.classification_table import classification_report
from fitline.metrics.probability import log_loss, precision_recall_curve, roc_auc_score, roc_curve
from fitline.metrics.regression import (
    mean_absolute_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
    sums_of_squares,
)

__all__ = [
    "accuracy_score",
    "classification_report",
    "confusion_matrix",
    "f1_score",
    "log_loss",
    "mean_absolute_error",
    "mean_squared_error",
    "precision_recall_curve",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "sums_of_squares",
]
