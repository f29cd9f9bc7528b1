"""Give an estimator's training rows what its kind of standard errors needs, and summarise them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.estimators import inputs
from fitline.fitting.fitted import Fitted
from fitline.inference.covariance import SAMPLING_WEIGHTS, ErrorChoices, has_fractional_weights
from fitline.inference.summarize import Naming, summarize
from fitline.inference.summary import Summary
from fitline.language import Message
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.sources.block import Block
from fitline.sources.source import Source


def summary_of(
    fitted: Fitted, source: Source, naming: Naming, choices: ErrorChoices, groups: Any, time: Any
) -> Summary:
    if (choices.cov == "cluster") != (groups is not None):
        raise InputError("cov='cluster' and groups go together: give both, or neither.")
    if time is not None and choices.cov != "HAC":
        raise InputError("time does nothing without cov='HAC'.")
    if groups is not None:
        source = source.select(partial(_with_groups, inputs.read_groups(groups, source.n_rows)))
    elif choices.cov == "HAC":
        source = source.select(partial(_with_groups, _ranks(time, source.n_rows)))
    notes: tuple[Message, ...] = ()
    weighted = source.glimpse(1).weights is not None
    if weighted and choices.cov != "classical" and not fitted.family.estimates_dispersion:
        if not has_fractional_weights(source):
            source = source.select(_as_repeats)
        elif choices.cov is None:
            choices, notes = replace(choices, cov="HC1"), (SAMPLING_WEIGHTS,)
    summary = summarize(fitted, source, naming, choices)
    return replace(summary, notes=summary.notes + notes * (summary.uncertainty is not None))


def _as_repeats(block: Block) -> Block:
    return block._replace(counts=block.weights)


def _with_groups(groups: Array, block: Block) -> Block:
    own = groups[block.start : block.start + block.n_rows]
    return block._replace(groups=namespace(block.y).asarray(own))


def _ranks(time: Any, n_rows: int) -> Array:
    if time is None:
        return np.arange(n_rows)[:, None]
    times, ranks, counts = np.unique(
        inputs.vector(to_host(time), "time", n_rows), False, True, True
    )
    if counts.max() > 1 or times[-1] != times[-1]:
        raise InputError(
            f"time has {times[counts.argmax() if counts.max() > 1 else -1]} more than once, or is "
            "missing. Newey-West errors need one row for each time; for a panel, use clusters."
        )
    return ranks[:, None]
