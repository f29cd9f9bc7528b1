"""Puts a finding into words: a headline, and sentences with its numbers."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fitline.findings.analysis import Analysis
from fitline.findings.contrasts import Chosen, Shape, is_reversed
from fitline.findings.figures import comparisons, decimals_of, difference_text, opposite_class
from fitline.findings.notation import UsersWord
from fitline.findings.ranked import Finding, Moderation, Support, Tested
from fitline.language import Message, commas, sentences

MOST_NAMES = 12


class Statement(NamedTuple):
    column: str
    headline: str
    detail: str
    is_unclear: bool
    importance: float | None = None


def names_of(names: Sequence[str], either: bool = False) -> str:
    words, most = [UsersWord(name) for name in names], MOST_NAMES
    if len(words) > most:
        return Message("{shown} and {n:,} more", shown=commas(words[:most]), n=len(words) - most)
    if len(words) == 1:
        return words[0]
    if either:
        return Message("{first} or {last}", first=commas(words[:-1]), last=words[-1])
    return Message("{first} and {last}", first=commas(words[:-1]), last=words[-1])


def doubts(tested: Tested) -> str:
    if not tested.may_be_chance:
        return ""
    return Message("Among so many columns, a result this weak can arise by chance.")


def no_clear_association(outcome: str, column: str) -> Message:
    return Message(
        "{outcome!c} has no clear association with {column}.", outcome=outcome, column=column
    )


def varies_with(outcome: str, column: str) -> Message:
    return Message("{outcome!c} varies with {column}.", outcome=outcome, column=column)


def rises_or_falls(outcome: str, column: str, rises: bool, is_date: bool) -> Message:
    words = {"outcome": outcome, "column": column}
    if is_date and rises:
        return Message("{outcome!c} rises over time ({column})", **words)
    if is_date:
        return Message("{outcome!c} falls over time ({column})", **words)
    if rises:
        return Message("{outcome!c} rises with {column}", **words)
    return Message("{outcome!c} falls as {column} rises", **words)


def higher_or_lower(outcome: str, column: str, is_higher: bool, value: str) -> Message:
    words = {"outcome": outcome, "column": column, "value": value}
    if is_higher:
        return Message("{outcome!c} is higher where {column} is {value}.", **words)
    return Message("{outcome!c} is lower where {column} is {value}.", **words)


def statement_of(analysis: Analysis, finding: Finding) -> Statement:
    covariate, chosen, scale = finding.covariate, finding.chosen, analysis.scale
    is_unclear = finding.tested.support is Support.UNCLEAR
    if chosen is None:
        outcome = scale.quantities[0].phrase if len(scale.quantities) == 1 else scale.name
        headline = (no_clear_association if is_unclear else varies_with)(outcome, covariate.name)
        detail = Message(
            "No one size can be given, since the data cannot tell what would follow if it changed alone."
        )
        return Statement(covariate.name, headline, detail, is_unclear, finding.importance)
    parts = [*comparisons(scale, covariate, chosen), _moderation(analysis, finding.moderation)]
    parts += [opposite_class(scale, covariate, chosen), *_qualifications(analysis, finding, chosen)]
    headline = _headline(analysis, finding, chosen)
    return Statement(covariate.name, headline, sentences(*parts), is_unclear, finding.importance)


def _headline(analysis: Analysis, finding: Finding, chosen: Chosen) -> Message:
    covariate, contrast, moderation = finding.covariate, chosen.contrasts[0], finding.moderation
    outcome, column = analysis.scale.quantities[contrast.quantity].phrase, covariate.name
    words, change = {"outcome": outcome, "column": column}, contrast.difference
    if finding.tested.support is Support.UNCLEAR:
        return no_clear_association(outcome, column)
    has_direction = bool(change.excludes_zero) or (math.isnan(change.low) and change.value != 0)
    if moderation is not None and moderation.differences and not _is_doubtful(analysis, moderation):
        signs = {bool(own.value > 0) for _, own in moderation.differences}
        if len(signs) > 1 or not has_direction:
            other = moderation.moderator.name
            return Message(
                "How {outcome} varies with {column} depends on {other}.", other=other, **words
            )
    value = covariate.written(contrast.second)
    if chosen.shape is Shape.PEAK:
        return Message(
            "{outcome!c} is highest where {column} is about {value}.", value=value, **words
        )
    if chosen.shape is Shape.TROUGH:
        return Message(
            "{outcome!c} is lowest where {column} is about {value}.", value=value, **words
        )
    if chosen.shape is Shape.EXTREMES and has_direction and chosen.stands_out and covariate.levels:
        return Message("{outcome!c} is highest where {column} is {value}.", value=value, **words)
    if chosen.shape is Shape.EXTREMES or not has_direction:
        return varies_with(outcome, column)
    if covariate.levels:
        return higher_or_lower(outcome, column, bool(change.value > 0), value)
    trend = rises_or_falls(outcome, column, bool(change.value > 0), covariate.notation.is_date)
    if chosen.bend is None:
        return Message("{what}.", what=trend)
    bend = covariate.written(chosen.bend)
    if 2 * chosen.bend > contrast.first + contrast.second:
        return Message("{trend}, up to about {value}.", trend=trend, value=bend)
    return Message("{trend}, from about {value} on.", trend=trend, value=bend)


def _is_doubtful(analysis: Analysis, moderation: Moderation) -> bool:
    return not (math.isnan(moderation.p) or analysis.is_clear(moderation.p))


def _qualifications(analysis: Analysis, finding: Finding, chosen: Chosen) -> Iterator[str]:
    covariate, n_levels = finding.covariate, len(finding.covariate.levels)
    if n_levels > chosen.n_compared:
        yield Message(
            "{n:,} of its {total:,} values were compared; the data says less of the others.",
            n=chosen.n_compared,
            total=n_levels,
        )
    elif not n_levels and chosen.shape is Shape.EXTREMES:
        yield Message("The curve goes up and down, and those are its low and its high.")
    elif chosen.bend is not None:
        yield Message(
            "The curve turns near {value}, but the turn is not certain.",
            value=covariate.written(chosen.bend),
        )
    elif chosen.shape is Shape.STEP and covariate.is_curved and chosen.n_compared > 2:
        yield Message("The relation is not a straight line, so other steps give other differences.")
    if finding.tested.support is not Support.UNCLEAR and is_reversed(analysis, covariate, chosen):
        yield Message("Without the other columns held equal, the data points the opposite way.")
    if covariate.derived:
        names = names_of(list(covariate.derived))
        yield Message("What is computed from it ({names}) changes with it.", names=names)
    if analysis.rows.summary.uncertainty is not None and math.isnan(
        chosen.contrasts[0].difference.low
    ):
        yield Message("The data gives no interval for this.")
    yield doubts(finding.tested)


def _moderation(analysis: Analysis, moderation: Moderation | None) -> str:
    if moderation is None:
        return ""
    other, notation = moderation.moderator, analysis.scale.notation
    if _is_doubtful(analysis, moderation):
        return Message(
            "There is no clear sign that the difference depends on {other}.", other=other.name
        )
    if not moderation.differences:
        return Message("The difference depends on {other}.", other=other.name)
    (first, one), (second, another) = moderation.differences
    coarse, fine = sorted(decimals_of(own, notation) for own in (one, another))
    is_lost = any(
        own.excludes_zero and not np.round(np.abs(own[1:]).min() * notation.multiple, coarse)
        for own in (one, another)
    )
    decimals = fine if is_lost else coarse
    words = {
        "other": other.name,
        "first": other.written(first),
        "second": other.written(second),
        "one": difference_text(one, notation, decimals),
        "another": difference_text(another, notation, decimals),
    }
    if other.levels:
        return Message(
            "The difference depends on {other}: {one} for {first}, and {another} for {second}.",
            **words,
        )
    return Message(
        "The difference depends on {other}: {one} at {first}, and {another} at {second}.", **words
    )
