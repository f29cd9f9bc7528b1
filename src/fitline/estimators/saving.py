"""An estimator as a record in a model file."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

import fitline
from fitline.storage import SavedEstimator, write_model

if TYPE_CHECKING:
    from fitline.estimators.base import Estimator

# What estimators know beyond their `Fitted`. `cv_results_` has an entry for every training row, and
# `coefs_paths_` is many models, so both stay out of the file.
KEPT = (
    *("alpha_", "alphas_", "best_score_", "mse_path_", "dual_gap_", "solver_", "rank_"),
    *("C_", "Cs_", "l1_ratio_", "l1_ratios_", "scores_", "n_iter_"),
)


def _is_data(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return all(map(_is_data, value))
    return value is None or isinstance(value, (str, int, float, dict, np.ndarray, np.generic))


def class_named(name: str) -> type[Estimator] | None:
    found = getattr(fitline, name) if name in fitline.__all__ else None
    return found if isinstance(found, type) and hasattr(found, "_task") else None


def _had_flat_target(estimator: Estimator) -> bool:
    if estimator._task.labels:
        return not getattr(estimator, "_multilabel", False)
    return np.ndim(estimator.intercept_) == 0 and np.ndim(estimator.coef_) == 1


def save(estimator: Estimator, path: str | os.PathLike[str]) -> None:
    """Parameters that are code, such as a splitter, a scorer or a generator, load as defaults."""
    fitted, state = estimator._as_fitted(), vars(estimator)
    name = next(
        kind.__name__ for kind in type(estimator).__mro__ if kind is class_named(kind.__name__)
    )
    parameters = {}
    for key in getattr(fitline, name)().get_params():
        value = getattr(estimator, key)
        value = (
            np.asarray(value) if hasattr(value, "to_numpy") or isinstance(value, range) else value
        )
        # A list of splits has an entry for every training row, and those stay out of the file.
        if _is_data(value) and not (key == "cv" and isinstance(value, (list, tuple))):
            parameters[key] = value
    attributes = {key: state[key] for key in state.get("_extras", ()) if key in KEPT}
    attributes["flat"] = _had_flat_target(estimator)
    if hasattr(estimator, "singular_"):
        attributes["singular_"] = estimator.singular_
    classes = np.asarray(state["classes_"]) if "classes_" in state else None
    if classes is not None and not fitted.n_classes:  # the family of a ridge classifier has none
        attributes["classes_"], classes = classes, None
    names = tuple(state["feature_names_in_"]) if "feature_names_in_" in state else None
    write_model(path, SavedEstimator(name, parameters, fitted, classes, names, attributes))
