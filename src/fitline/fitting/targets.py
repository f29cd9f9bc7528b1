"""Take a linear fit with several targets apart, and put one together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.errors import InputError
from fitline.families.gaussian import Gaussian
from fitline.fitting.fitted import Fitted
from fitline.solvers.history import History
from fitline.sources.block import Block
from fitline.sources.source import Source


def _one_target(target: int, block: Block) -> Block:
    return block._replace(y=block.y[:, target : target + 1])


def only_target(source: Source, target: int) -> Source:
    return source.select(partial(_one_target, target))


def one_target(fitted: Fitted, source: Source, target: int | None) -> tuple[Fitted, Source]:
    """Return the fit and the rows of one of a linear model's targets."""
    count = fitted.family.n_targets
    if count == 1 and not target:
        return fitted, source
    if target is None or target not in range(count):
        raise InputError(f"The model has {count} target(s). Choose one: target=0 to {count - 1}.")
    own = replace(
        fitted, family=Gaussian(), coef=fitted.coef[[target]], intercept=fitted.intercept[[target]]
    )
    return own, only_target(source, target)


def side_by_side(fits: Sequence[Fitted]) -> Fitted:
    """Return the fits to single targets as one. Their losses add up, and the worst ending counts."""
    worst = max(fits, key=lambda fit: (not fit.history.converged, fit.method != "plain"))
    length = max(len(fit.history.loss) for fit in fits)
    losses = np.sum(
        [np.pad(fit.history.loss, (0, length), "edge")[:length] for fit in fits], axis=0
    )
    fingerprint = replace(
        worst.fingerprint,
        loss=sum(fit.fingerprint.loss for fit in fits),
        slack=sum(fit.fingerprint.slack for fit in fits),
    )
    return replace(
        worst,
        family=Gaussian(len(fits)),
        coef=np.vstack([fit.coef for fit in fits]),
        intercept=np.concatenate([fit.intercept for fit in fits]),
        history=History(tuple(losses.tolist()), worst.history.stop_reason),
        fingerprint=fingerprint,
    )
