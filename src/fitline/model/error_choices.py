"""Which standard errors a table's fit gets, from its options and its weights."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fitline.design.encoding import Encoding
from fitline.errors import InputError
from fitline.families import Family
from fitline.inference.covariance import SAMPLING_WEIGHTS, ErrorChoices
from fitline.language import Message
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.labels import numbers


def error_choices(
    cov: str | None, cluster: Any, time: Any, lags: Any, level: float, intervals: Any
) -> ErrorChoices:
    if cov is None and (cluster is not None or time is not None):
        cov = "HAC" if cluster is None else "cluster"
    choices = ErrorChoices(cov, level, intervals, lags)
    for name, column, owner, example in (
        ("cluster", cluster, "cluster", "firm"),
        ("time", time, "HAC", "date"),
    ):
        if cov == owner and column is None:
            raise InputError(f"cov={owner!r} needs a column, as in {name}={example!r}.")
        if cov != owner and column is not None:
            raise InputError(f"{name} does nothing with cov={cov!r}. Leave one of them out.")
    return choices


def _count_weights(name: str, chunk: Chunk) -> tuple[int, int]:
    """Return how many weights are fractions, and how many are not 1."""
    weights = numbers(chunk, name)
    return int((weights != np.rint(weights)).sum()), int((weights != 1).sum())


def errors_for_weights(
    choices: ErrorChoices, family: Family, encoding: Encoding, rows: Chunks
) -> tuple[ErrorChoices, list[Message]]:
    """Where the dispersion is fixed, the errors depend on what the weights are."""
    if encoding.weights is None or choices.cov or family.estimates_dispersion:
        return choices, []
    if family.weights_are_trials and encoding.design.trials is None:
        return choices, []
    fractions, others = rows.fold(partial(_count_weights, encoding.weights))
    if fractions:
        return replace(choices, cov="HC1"), [SAMPLING_WEIGHTS]
    if others:
        raise InputError(
            f"The weights in {encoding.weights!r} are whole numbers, so they may be frequencies or "
            f"sampling weights, and the standard errors differ. Use counts={encoding.weights!r} if "
            "each row stands for so many observations, or add cov='HC1' for sampling weights."
        )
    return choices, []
