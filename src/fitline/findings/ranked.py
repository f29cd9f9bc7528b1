"""Sorts a model's columns into those with a finding, ranked, and those without."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.findings.analysis import Analysis
from fitline.findings.column_tests import ColumnTests
from fitline.findings.contrasts import Chosen, chosen_contrasts
from fitline.findings.covariates import Covariate
from fitline.findings.importance import importances
from fitline.findings.model_rows import Interval

MOST_FINDINGS = 10
# Where nothing is clear, this many columns are still described, so that a reader sees why.
MOST_UNCLEAR = 3
MOST_STRATA = 5
# Without a test to sift them, a column needs this share of the first one's importance for a finding.
SMALLEST_UNTESTED = 0.05


class Support(Enum):
    """What the data says of a column, by all the terms that use it."""

    CLEAR = auto()
    UNCLEAR = auto()
    UNTESTED = auto()  # it has no standard errors
    ZERO = auto()  # a penalty or a bound has removed it
    ALIASED = auto()


class Tested(NamedTuple):
    support: Support
    p: float
    may_be_chance: bool = False  # clear alone, but not once the number of columns is allowed for


class Moderation(NamedTuple):
    """The column with the clearest interaction, and the finding's difference at some of its values."""

    moderator: Covariate
    p: float
    differences: list[tuple[float, Interval]]  # where it is lowest and highest; or none


@dataclass(frozen=True)
class Finding:
    covariate: Covariate
    tested: Tested
    importance: float
    chosen: Chosen | None
    moderation: Moderation | None


class Findings(NamedTuple):
    ranked: list[Finding]
    others: dict[Support, list[str]]  # the columns without a finding, the most important first


def tested_columns(tests: ColumnTests, columns: dict[str, list[str]]) -> dict[str, Tested]:
    """`columns` lists, under each name, those that are tested together."""
    found = {name: _tested(tests, tests.using(own)) for name, own in columns.items()}
    # Benjamini and Hochberg's (1995) rule: the largest p-value that is below its rank's share.
    ps = np.sort([own.p for own in found.values() if not math.isnan(own.p)])
    allowed = (1 - tests.summary.level) * np.arange(1, len(ps) + 1) / max(1, len(ps))
    limit = ps[ps <= allowed].max(initial=0.0)
    return {
        name: own._replace(may_be_chance=own.support is Support.CLEAR and own.p > limit)
        for name, own in found.items()
    }


def _tested(tests: ColumnTests, positions: list[int]) -> Tested:
    summary, p = tests.summary, tests.p(positions)
    terms = [term for term in tests.terms(positions) if term.name not in summary.aliased]
    if not terms:
        return Tested(Support.ALIASED, p)
    if p < 1 - summary.level:
        return Tested(Support.CLEAR, p)
    if not any(term.coef for term in terms) and math.isnan(p):
        return Tested(Support.ZERO, p)
    is_separated = any(term.name in summary.separated for term in terms)
    return Tested(Support.UNTESTED if is_separated or math.isnan(p) else Support.UNCLEAR, p)


def split_by_support(
    names: list[str], tested: dict[str, Tested], slight: Collection[str] = ()
) -> tuple[list[str], dict[Support, list[str]]]:
    """Return the ranked names that get a finding, and the others."""
    shown = [n for n in names if tested[n].support in (Support.CLEAR, Support.UNTESTED)]
    shown = [n for n in shown if tested[n].support is Support.CLEAR or n not in slight]
    unclear = [name for name in names if tested[name].support is Support.UNCLEAR]
    shown = shown[:MOST_FINDINGS] or unclear[:MOST_UNCLEAR]
    others: dict[Support, list[str]] = {}
    for name in names:
        if name not in shown:
            others.setdefault(tested[name].support, []).append(name)
    return shown, others


def findings_of(analysis: Analysis) -> Findings:
    covariates = analysis.covariates
    tested = tested_columns(analysis.tests, {name: own.columns for name, own in covariates.items()})
    sizes: dict[str, float] = {}
    # Apart, so that in a wide model a large but doubtful column cannot crowd out a clear one.
    for is_unclear in False, True:
        names = (n for n in covariates if (tested[n].support is Support.UNCLEAR) == is_unclear)
        sizes |= importances(analysis.scale, [covariates[name] for name in names])
    least = SMALLEST_UNTESTED * max(sizes.values(), default=0.0)
    slight = {name for name, size in sizes.items() if size < least}
    shown, others = split_by_support(
        sorted(covariates, key=lambda name: -sizes[name]), tested, slight
    )
    ranked = [_finding(analysis, covariates[name], tested[name], sizes[name]) for name in shown]
    return Findings(ranked, others)


def _finding(analysis: Analysis, covariate: Covariate, tested: Tested, size: float) -> Finding:
    chosen = moderation = None
    # Giving every row one value may leave a term such as log(a - b) without any.
    with suppress(InputError):
        if len(covariate.levels or covariate.distinct) > 1:
            chosen = chosen_contrasts(analysis, covariate)
    if moderators := analysis.moderators(covariate):
        moderation = Moderation(*moderators[0], [])
        with suppress(InputError):
            if chosen is not None:
                differences = _differences(analysis, covariate, chosen, moderation.moderator)
                moderation = moderation._replace(differences=differences)
    return Finding(covariate, tested, size, chosen, moderation)


def _differences(
    analysis: Analysis, covariate: Covariate, chosen: Chosen, moderator: Covariate
) -> list[tuple[float, Interval]]:
    contrast, strata = chosen.contrasts[0], moderator.strata(MOST_STRATA)[0]
    means = analysis.means(covariate, [contrast.first, contrast.second], moderator, strata)
    found = means.difference(0, 1).at(contrast.quantity)
    known = np.flatnonzero(np.isfinite(found.value))
    if len(known) < 2:
        return []
    ends = np.sort(known[np.argsort(found.value[known], kind="stable")[[0, -1]]])
    return [(float(strata[at]), found.at(at)) for at in ends]
