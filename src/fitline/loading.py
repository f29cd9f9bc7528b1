"""Opens a model file as whichever kind of model it holds."""

import os
from dataclasses import replace
from typing import Any

from fitline.model import Model
from fitline.model.posing import naming_of
from fitline.storage import SavedEstimator, SavedGroups, SavedModel, read_model


def load(path: str | os.PathLike[str]) -> Any:
    """Return the `Model`, the `Models` or the estimator that `save` wrote. No code in the file can run.

    >>> import fitline, pandas, tempfile
    >>> pipes = pandas.DataFrame({"length": [1, 2, 3], "cost": [3, 5, 7]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fitline.fit(pipes, target="cost").save(f"{folder}/model.json")
    ...     fitline.load(f"{folder}/model.json").predict(pipes).round(6)
    array([3., 5., 7.])
    """
    saved = read_model(path)
    if isinstance(saved, SavedEstimator):
        from fitline.estimators.restoring import restore  # scikit-learn takes a second to import

        return restore(saved)
    if isinstance(saved, SavedGroups):
        from fitline.model.groups.models import Models

        parts = saved.groups, saved.encoding, saved.together, saved.codes, saved.shared_notes
        alone = {code: _model(own) for code, own in saved.alone}
        return Models(*parts, alone, dict(saved.failed), saved.notes)
    return _model(saved)


def _model(saved: SavedModel) -> Model:
    summary = saved.summary
    if summary.groups is None:  # version 1 did not list each term's columns
        summary = replace(summary, groups=naming_of(saved.encoding).groups)
    return Model(saved.encoding, saved.fitted, summary, saved.split)
