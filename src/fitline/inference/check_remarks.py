"""What each failed check of a fit says: the fact, its cure, and what it means to a reader."""

from collections.abc import Sequence

from fitline.inference.checks import SIGNIFICANT
from fitline.language import Message, remark
from fitline.text import listing

# An interval that should be this many times as wide misleads, even if its verdict stands.
MUCH_WIDER = 2.0


def serial_correlation(correlation: float) -> Message:
    fact = Message(
        "Each residual resembles that of the row before (autocorrelation {correlation:.2f}), so "
        "the standard errors are too small.",
        correlation=correlation,
    )
    advice = Message(
        "If the rows follow in time, give cov='HAC' and time=; if they come in groups, give cluster=."
    )
    caveat = Message(
        "Neighbouring rows resemble each other, and the intervals treat them as independent. The "
        "findings are less certain than they look."
    )
    return remark(fact, advice, caveat)


def unequal_variance(name: str, ratio: float, statistic: float) -> Message:
    """`statistic` is the term's estimate over the error that is too small."""
    fact = Message(
        "The residuals have unequal variance, and the standard error of {name!r} should be about "
        "{ratio:.1f} times as large.",
        name=name,
        ratio=ratio,
    )
    caveat = Message(
        "Some rows scatter much more than others, so the interval for {name!r} should be about "
        "{ratio:.1f} times as wide as it is shown.",
        name=name,
        ratio=ratio,
    )
    matters = ratio >= MUCH_WIDER or abs(statistic) / ratio < SIGNIFICANT < abs(statistic)
    return remark(fact, Message("cov='robust' (HC3) allows for that."), caveat if matters else "")


def deciding_row(place: str, name: str, coef: float, without: float) -> Message:
    fact = Message(
        "One row ({place}) decides the coefficient of {name!r}: it is {coef:.3g}, and without that "
        "influential row about {without:.2g}.",
        place=place,
        name=name,
        coef=coef,
        without=without,
    )
    caveat = Message(
        "What is said of {name!r} rests on a single row ({place}), and would be quite different "
        "without it.",
        name=name,
        place=place,
    )
    return remark(fact, Message("Check the row, or transform the column."), caveat)


def collinear(names: Sequence[str], inflation: float) -> Message:
    fact = Message(
        "Other columns nearly determine {names} (collinearity, with a variance inflation factor of "
        "{inflation:,.0f}), so a large p does not show that there is no effect.",
        names=listing(names, 4),
        inflation=inflation,
    )
    caveat = Message(
        "Other columns carry nearly the same information as {names}. A column like that can matter, "
        "and yet show no clear association of its own.",
        names=listing(names, 4),
    )
    return remark(fact, Message("Test such columns together, or keep one of them."), caveat)


def codes_as_numbers(name: str, written: str, low: int, high: int) -> Message:
    """`written` is the name as a formula has to write it."""
    fact = Message(
        "{name!r} holds only the whole numbers {low} to {high}, and their effects are far from a line.",
        name=name,
        low=low,
        high=high,
    )
    caveat = Message(
        "The model takes each step of {name!r} to make the same difference, and the data says "
        "otherwise. Its finding may mislead.",
        name=name,
    )
    return remark(fact, Message("If they are codes, write C({name}).", name=written), caveat)
