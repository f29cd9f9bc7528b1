"""An estimator from its record in a model file."""

from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.estimators.base import Estimator, Outcome
from fitline.estimators.saving import KEPT, class_named
from fitline.storage import SavedEstimator


def restore(saved: SavedEstimator) -> Estimator:
    kind, fitted, found = class_named(saved.name), saved.fitted, saved.attributes
    if kind is None or saved.parameters.keys() - kind().get_params() or not _suits(kind, saved):
        raise InputError(
            f"The model file is damaged: {saved.name!r} is not an estimator of its kind."
        )
    estimator = kind(**saved.parameters)
    attributes = {key: found[key] for key in KEPT if key in found}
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
