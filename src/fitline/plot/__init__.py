"""One function per picture. Each takes `ax=` and returns the matplotlib axes.

A picture of rows takes `(estimator, X, y)`, `(model, table)`, or a model of `fitline.fit` alone,
which shows the rows that it sampled. One that needs no model also takes `(y, predictions)`.
"""

from fitline.language import in_language
from fitline.plot.by_kind import (
    binned_predictions,
    cumulative_probabilities,
    deviance_residuals,
    rootogram,
    share_below,
)
from fitline.plot.classes import calibration, confusion_matrix, precision_recall, roc_curve
from fitline.plot.column_effects import effect
from fitline.plot.errors import predictions, qq, residuals
from fitline.plot.files import save
from fitline.plot.overview import write_overview
from fitline.plot.shapes import decision_regions, fitted_line, fitted_plane, sigmoid_curve
from fitline.plot.terms import coefficients
from fitline.plot.training import loss_curves, penalty_path, validation_curve

__all__ = [
    "binned_predictions",
    "calibration",
    "coefficients",
    "confusion_matrix",
    "cumulative_probabilities",
    "decision_regions",
    "deviance_residuals",
    "effect",
    "fitted_line",
    "fitted_plane",
    "in_language",
    "loss_curves",
    "penalty_path",
    "precision_recall",
    "predictions",
    "qq",
    "residuals",
    "roc_curve",
    "rootogram",
    "save",
    "share_below",
    "sigmoid_curve",
    "validation_curve",
    "write_overview",
]
