"""From what predicts for a table's rows, to the description that exports are made from."""

import numpy as np

from fitline.export.description import Description, GroupFit, describe, describe_groups
from fitline.model.groups.predictor import GroupPredictor
from fitline.model.predictions import Predictions, Predictor
from fitline.reading.chunks import Task


def description_of(predictor: Task[Predictions]) -> Description:
    if isinstance(predictor, Predictor):
        return describe(predictor.encoding, predictor.fitted)
    assert isinstance(predictor, GroupPredictor)
    fits, routes = [], predictor.routes
    if (shared := predictor.shared) is not None:
        codes = np.flatnonzero(routes == GroupPredictor.SHARED)
        if len(codes):
            fits.append(
                GroupFit(codes, shared.encoding, shared.fitted, shared.table[codes].T[None])
            )
    for code in np.flatnonzero(routes == GroupPredictor.OWN).tolist():
        own = predictor.own(code)
        assert isinstance(own, Predictor)
        fits.append(GroupFit(np.array([code]), own.encoding, own.fitted, own.fitted.w))
    return describe_groups(predictor.groups, fits)
