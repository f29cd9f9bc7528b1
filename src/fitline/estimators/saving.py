"""An estimator to and from its record in a model file."""

import os
from typing import Any

import numpy as np

import fitline
from fitline.errors import InputError
from fitline.estimators.base import Estimator
from fitline.storage import SavedEstimator, write_model

# What the cross-validated estimators know beyond their `Fitted`.
_TUNED = "alpha_ alphas_ best_score_ C_ Cs_ l1_ratio_ l1_ratios_ mse_path_ scores_"


def _is_data(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return all(map(_is_data, value))
    return value is None or isinstance(value, (str, int, float, dict, np.ndarray, np.generic))


def _class_named(name: str) -> type[Estimator] | None:
    found = getattr(fitline, name) if name in fitline.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Estimator) else None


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
    attributes = {key: state[key] for key in _TUNED.split() if key in state}
    attributes["flat"] = np.ndim(estimator.intercept_) == 0
    names = tuple(state["feature_names_in_"]) if "feature_names_in_" in state else None
    write_model(
        path, SavedEstimator(name, parameters, fitted, state.get("classes_"), names, attributes)
    )


def restore(saved: SavedEstimator) -> Estimator:
    kind = _class_named(saved.name)
    if (
        kind is None
        or kind._kind != saved.fitted.family.kind
        or saved.parameters.keys() - kind().get_params()
    ):
        raise InputError(
            f"The model file is damaged: {saved.name!r} is not an estimator of its kind."
        )
    estimator = kind(**saved.parameters)
    flat = saved.attributes.get("flat") is True and len(saved.fitted.coef) == 1
    estimator._adopt(saved.fitted, saved.feature_names, saved.classes, flat)
    estimator.__dict__.update(
        {key: saved.attributes[key] for key in _TUNED.split() if key in saved.attributes}
    )
    return estimator
