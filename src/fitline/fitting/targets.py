"""Take a linear fit with several targets apart, and put one together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.errors import InputError
from fitline.families.gaussian import Gaussian
from fitline.fitting.fit import fit_source
from fitline.fitting.fitted import Fitted
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import Array, namespace
from fitline.solvers.history import History
from fitline.sources.block import Block
from fitline.sources.source import Source


def _chosen_targets(targets: Array, block: Block) -> Block:
    return block._replace(y=block.y[:, namespace(block.y).asarray(targets)])


def only_targets(source: Source, targets: Array) -> Source:
    return source.select(partial(_chosen_targets, targets))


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
    return own, only_targets(source, np.array([target]))


def fit_by_target(source: Source, settings: Settings, strengths: Array) -> Fitted:
    """Fit each target with its own strength of the penalty. Those that share one share a fit."""
    groups = {value: np.flatnonzero(strengths == value) for value in set(strengths.tolist())}
    fits = [
        fit_source(only_targets(source, own), Gaussian(len(own)), replace(settings, strength=value))
        for value, own in groups.items()
    ]
    return _side_by_side(fits, np.argsort(np.concatenate(list(groups.values()))))


def _side_by_side(fits: Sequence[Fitted], order: Array) -> Fitted:
    """Return the fits as one, in this order of targets. Losses add up; the worst ending counts."""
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
        family=Gaussian(len(order)),
        coef=np.vstack([fit.coef for fit in fits])[order],
        intercept=np.concatenate([fit.intercept for fit in fits])[order],
        history=History(tuple(losses.tolist()), worst.history.stop_reason),
        fingerprint=fingerprint,
    )
