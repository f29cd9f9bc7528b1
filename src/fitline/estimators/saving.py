"""An estimator to and from its record in a model file."""

import os
from typing import Any

import numpy as np

import fitline
from fitline.errors import InputError
from fitline.estimators.base import Estimator, Outcome
from fitline.storage import SavedEstimator, write_model

# What estimators know beyond their `Fitted`. `cv_results_` has an entry for every training row, and
# `coefs_paths_` is many models, so both stay out of the file.
_KEPT = (
    *("alpha_", "alphas_", "best_score_", "mse_path_", "dual_gap_", "solver_", "rank_"),
    *("C_", "Cs_", "l1_ratio_", "l1_ratios_", "scores_", "n_iter_"),
)


def _is_data(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return all(map(_is_data, value))
    return value is None or isinstance(value, (str, int, float, dict, np.ndarray, np.generic))


def _class_named(name: str) -> type[Estimator] | None:
    found = getattr(fitline, name) if name in fitline.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Estimator) else None


def _had_flat_target(estimator: Estimator) -> bool:
    if estimator._task.labels:
        return not getattr(estimator, "_multilabel", False)
    return np.ndim(estimator.intercept_) == 0 and np.ndim(estimator.coef_) == 1


def save(estimator: Estimator, path: str | os.PathLike[str]) -> None:
    """Parameters that are code, such as a splitter, a scorer or a generator, load as defaults."""
    fitted, state = estimator._as_fitted(), vars(estimator)
    name = next(
        kind.__name__ for kind in type(estimator).__mro__ if kind is _class_named(kind.__name__)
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
    attributes = {key: state[key] for key in state.get("_extras", ()) if key in _KEPT}
    attributes["flat"] = _had_flat_target(estimator)
    if hasattr(estimator, "singular_"):
        attributes["singular_"] = estimator.singular_
    classes = np.asarray(state["classes_"]) if "classes_" in state else None
    if classes is not None and not fitted.n_classes:  # the family of a ridge classifier has none
        attributes["classes_"], classes = classes, None
    names = tuple(state["feature_names_in_"]) if "feature_names_in_" in state else None
    write_model(path, SavedEstimator(name, parameters, fitted, classes, names, attributes))


def restore(saved: SavedEstimator) -> Estimator:
    kind, fitted, found = _class_named(saved.name), saved.fitted, saved.attributes
    if kind is None or saved.parameters.keys() - kind().get_params() or not _suits(kind, saved):
        raise InputError(
            f"The model file is damaged: {saved.name!r} is not an estimator of its kind."
        )
    estimator = kind(**saved.parameters)
    attributes = {key: found[key] for key in _KEPT if key in found}
    if isinstance(found.get("singular_"), np.ndarray):
        attributes["_singular"] = found["singular_"]
    classes = _classes(saved)
    flat = found.get("flat") is True and (len(fitted.coef) == 1 or classes is not None)
    estimator._adopt(Outcome(fitted, attributes), saved.feature_names, classes, flat)
    return estimator


def _classes(saved: SavedEstimator) -> Any:
    return saved.attributes.get("classes_") if saved.classes is None else saved.classes


def _suits(kind: type[Estimator], saved: SavedEstimator) -> bool:
    """Whether the fit is of the estimator's family, with the classes that it needs."""
    family, classes = saved.fitted.family, _classes(saved)
    if kind()._family(2).kind != family.kind or kind._task.labels != (classes is not None):
        return False
    if classes is None or family.response.n_classes:  # the record has checked those
        return classes is saved.classes
    shapes = (family.n_scores,), (max(2, family.n_scores),)
    return isinstance(classes, np.ndarray) and classes.shape in shapes
