"""The sentences that give a finding's numbers, rounded to the digits that the data supports."""

import math
from collections.abc import Iterator

from fitline.findings.contrasts import Chosen, Contrast, Shape
from fitline.findings.covariates import Covariate
from fitline.findings.model_rows import Interval
from fitline.findings.notation import Notation, decimals_for, rounded_text
from fitline.findings.outcome_scale import OutcomeScale
from fitline.language import Message


def decimals_of(difference: Interval, notation: Notation) -> int:
    """Return the decimals that give a difference two digits, and keep its limits apart from it."""
    value, low, high = (abs(float(part)) * notation.multiple for part in difference)
    if math.isnan(low + high):
        return max(decimals_for(value, 2), 0 if notation.unit == "%" else -99)
    margin = abs(float(difference.high - difference.low)) * notation.multiple / 2
    decimals = decimals_for(max(value, margin), 2)
    wanted = [decimals, decimals_for(margin, 1), 0 if notation.unit == "%" else decimals]
    if difference.excludes_zero:  # so that a limit is not rounded to zero
        wanted.append(decimals_for(2 * min(low, high), 1))
    return min(max(wanted), decimals + 2)


def difference_text(difference: Interval, notation: Notation, decimals: int) -> Message:
    """Return such words as "19 points higher (14 to 25)"."""
    value, low, high = map(float, difference)
    size = notation.difference(abs(value), decimals)
    change = (
        Message("{size} lower", size=size) if value < 0 else Message("{size} higher", size=size)
    )
    if not round(value * notation.multiple, decimals):
        change = Message("about the same")
    if math.isnan(low + high):
        return change
    ends = [rounded_text(abs(limit) * notation.multiple, decimals) for limit in (low, high)]
    if not difference.excludes_zero:
        return Message(
            "{change} (from {below} lower to {above} higher)",
            change=change,
            below=ends[0],
            above=ends[1],
        )
    near, far = ends if value > 0 else ends[::-1]
    return Message("{change} ({near} to {far})", change=change, near=near, far=far)


def _decimals_that_add_up(contrasts: list[Contrast], notation: Notation) -> int:
    """Take one more digit where whole numbers would read like 32 - 10 = 21."""
    least = max(decimals_of(own.difference, notation) for own in contrasts)

    def add_up(decimals: int) -> bool:
        unit = notation.multiple * 10.0**decimals
        return all(
            round(own.after * unit) - round(own.before * unit)
            == round(float(own.difference.value) * unit)
            for own in contrasts
        )

    return least + 1 if least <= 0 and not add_up(least) else least


def _mean_text(scale: OutcomeScale, mean: float, decimals: int) -> str:
    notation = scale.notation
    if not scale.is_share:  # a small mean beside a large one keeps a digit of its own
        own = decimals_for(abs(mean) * notation.multiple, 1)
        return notation.value(mean, max(decimals, min(decimals + 2, own)))
    least = 10.0**-decimals / 100
    if min(mean, 1 - mean) >= least / 2:
        return notation.value(mean, decimals)
    if mean < 0.5:
        return Message("under {share}", share=notation.value(least, decimals))
    return Message("over {share}", share=notation.value(1 - least, decimals))


def _with_ratio(change: Message, ratio: float) -> Message:
    if ratio >= 2:
        times = rounded_text(ratio, decimals_for(ratio, 2))
        return Message("{change}, or {times} times as much", change=change, times=times)
    size = 100 * abs(ratio - 1)
    percent = rounded_text(
        size, max(0, decimals_for(100 - size, 1) if size > 99 else decimals_for(size, 2))
    )
    if ratio < 1:
        return Message("{change}, or {percent}% less", change=change, percent=percent)
    return Message("{change}, or {percent}% more", change=change, percent=percent)


def _words(
    scale: OutcomeScale, covariate: Covariate, contrast: Contrast, decimals: int
) -> dict[str, str]:
    change = difference_text(contrast.difference, scale.notation, decimals)
    is_telling = contrast.difference.excludes_zero or math.isnan(contrast.difference.low)
    if scale.is_multiplicative and is_telling and min(contrast.before, contrast.after) > 0:
        change = _with_ratio(change, contrast.after / contrast.before)
    return {
        "column": covariate.name,
        "first": covariate.written(contrast.first),
        "second": covariate.written(contrast.second),
        "before": _mean_text(scale, contrast.before, decimals),
        "after": _mean_text(scale, contrast.after, decimals),
        "change": change,
    }


def comparisons(scale: OutcomeScale, covariate: Covariate, chosen: Chosen) -> Iterator[Message]:
    """Yield the finding's main sentence, and after a turn that of the way back."""
    decimals = _decimals_that_add_up(chosen.contrasts, scale.notation)
    words, *onward = (_words(scale, covariate, own, decimals) for own in chosen.contrasts)
    if covariate.levels and chosen.shape is Shape.EXTREMES:
        yield Message(
            "It runs from {before} where {column} is {first} up to {after} for {second}: {change}.",
            **words,
        )
    elif covariate.levels:
        yield Message(
            "It is {after} where {column} is {second}, against {before} for {first}: {change}.",
            **words,
        )
    else:
        yield Message(
            "It is {after} where {column} is {second}, against {before} at {first}: {change}.",
            **words,
        )
    for words in onward:
        yield Message("By {second} it is back at {after}: {change}.", **words)


def opposite_class(scale: OutcomeScale, covariate: Covariate, chosen: Chosen) -> str:
    if (contrast := chosen.opposite) is None:
        return ""
    words = _words(scale, covariate, contrast, _decimals_that_add_up([contrast], scale.notation))
    return Message(
        "{outcome!c} goes the other way: {after} against {before}, or {change}.",
        outcome=scale.quantities[contrast.quantity].phrase,
        **words,
    )
