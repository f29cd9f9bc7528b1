"""Fits many groups at once, where they all have the same columns and need only the plain method."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.design.design import Factor
from fitline.design.encoding import Encoding
from fitline.design.evaluation import raw_values
from fitline.design.expressions import SPLINES
from fitline.design.grouping import Grouping
from fitline.design.scan import learn
from fitline.design.table import TrainingTable
from fitline.design.training import usable
from fitline.errors import InputError
from fitline.families import Family, Method
from fitline.fitting.by_group import fit_groups
from fitline.fitting.posing import working_on
from fitline.fitting.settings import Settings
from fitline.inference.by_group import COVARIANCES, GroupSummaries, summarize_groups
from fitline.inference.covariance import ErrorChoices
from fitline.linalg.arrays import Array
from fitline.model.back_transform import Unlogged
from fitline.model.choices import settings_for, without_dicts
from fitline.model.groups.rows import in_groups
from fitline.model.posing import Job, check_target
from fitline.reading.chunks import Chunk

# Speed only. Fewer groups are fitted one by one in the time that Numba takes to start.
FEWEST_GROUPS = 100
# The most columns, and the most entries of all the groups' Grams together: 256 MB.
WIDEST, MOST_ENTRIES = 60, 1 << 25
_LEARNED = (*SPLINES, "center", "scale", "poly")


class Together(NamedTuple):
    encoding: Encoding
    summaries: GroupSummaries
    codes: Array  # of the groups that it holds


def fit_together(
    table: TrainingTable,
    job: Job,
    errors: ErrorChoices,
    target: Factor,
    family: Family,
    groups: Grouping,
) -> Together | None:
    """Return the fits of the groups that are plainly healthy, if this route suits the job."""
    if groups.n_levels < FEWEST_GROUPS or not _has_one_encoding(table, family, errors):
        return None
    if not _is_plain(settings_for(table.encoding, family, without_dicts(job.given)), job):
        return None
    try:
        return _fit(table, job, errors, target, family, groups)
    except InputError:  # a value that cannot be fitted spoils only its own group
        is_clean = np.ones(groups.n_levels, bool)
    try:
        is_clean[table.chunks.fold(partial(_spoilt, table.encoding, family, groups))] = False
        clean = table.chunks.where(partial(in_groups, groups, is_clean))
        return _fit(replace(table, chunks=clean), job, errors, target, family, groups)
    except InputError:
        return None


def _has_one_encoding(table: TrainingTable, family: Family, errors: ErrorChoices) -> bool:
    encoding, design = table.encoding, table.encoding.design
    factors = (*design.outcomes, *design.factors, *design.offsets)
    learns = any(part.operation in _LEARNED for f in factors for part in f.expression.walk())
    learns = learns or encoding.missing == "fill" or encoding.unseen == "average"
    has_more_steps = table.split or design.absorbed or encoding.counts or family.has_shape
    smooth = family.method in (Method.LEAST_SQUARES, Method.LIKELIHOOD) and family.n_scores == 1
    usual = errors.cov in COVARIANCES and errors.intervals != "profile" and design.intercept
    shifted_target = family.constant_curvature and design.offsets
    return smooth and usual and not (learns or has_more_steps or shifted_target)


def _is_plain(settings: Settings, job: Job) -> bool:
    changed = settings.penalised or settings.positive or settings.firth
    unweighted = job.given.get("class_weight") is None and job.given.get("penalty_factor") is None
    return settings.leaves_method_open and unweighted and job.device == "cpu" and not changed


def _fit(
    table: TrainingTable,
    job: Job,
    errors: ErrorChoices,
    target: Factor,
    family: Family,
    groups: Grouping,
) -> Together | None:
    scanned = learn(table, job.request, target)
    encoding, count = scanned.encoder.encoding, groups.n_levels
    if not 0 < (p := len(encoding.names)) <= WIDEST or count * (p + 2) ** 2 > MOST_ENTRIES:
        return None
    if family.response.is_bounded:
        scanned.rows.each(partial(check_target, encoding, family))
    source = replace(scanned.encoder, groups=(groups.codes,)).source(scanned.rows)
    link, threshold = (
        Unlogged.of(target, family),
        settings_for(encoding, family, job.given).threshold,
    )
    with working_on(source):
        fits = fit_groups(source, family, count)
        summaries, healthy = summarize_groups(
            fits, family, errors, threshold, None if link is None else link.unit
        )
    if errors.cov == "quasi" and "pearson" not in summaries.sums:
        return None
    return Together(encoding, summaries, np.flatnonzero(healthy))


def _spoilt(encoding: Encoding, family: Family, groups: Grouping, chunk: Chunk) -> list[int]:
    """Return the groups that have a term that is not finite, or a target outside its range."""
    rows, design = chunk.take(usable(encoding).mask(chunk)), encoding.design
    wrong = np.zeros(rows.n_rows, bool)
    for factor in (*design.outcomes, *design.factors, *design.offsets):
        if not factor.categorical:
            values = np.atleast_2d(raw_values(factor.expression, rows))
            wrong |= ~np.isfinite(values).all(axis=0)
            if factor is design.target and design.trials is None:
                wrong |= family.response.refuses(values.T)
    return np.unique(groups.codes(rows)[wrong]).tolist()
