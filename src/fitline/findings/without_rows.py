"""The findings of a model that has no rows, as far as its coefficients alone can give them."""

import math

import numpy as np

from fitline.design.encoding import Encoding
from fitline.findings.column_tests import ColumnTests
from fitline.findings.figures import decimals_of, difference_text
from fitline.findings.model_rows import Interval
from fitline.findings.notation import Notation, UsersWord, decimals_for, rounded_text
from fitline.findings.outcome_scale import quantities_of, target_name
from fitline.findings.ranked import Support, Tested, split_by_support, tested_columns
from fitline.findings.term_labels import TermLabel, term_labels
from fitline.findings.wording import (
    Statement,
    doubts,
    higher_or_lower,
    no_clear_association,
    rises_or_falls,
    varies_with,
)
from fitline.inference.summary import Summary
from fitline.inference.terms import Term
from fitline.language import Message, sentences

# A ratio is given for 10, 100 or more units, until it is this far from 1.
SMALLEST_LOG_RATIO = 0.01


def statements_without_rows(
    encoding: Encoding, summary: Summary, tests: ColumnTests
) -> tuple[list[Statement], dict[Support, list[str]]]:
    """Rank the columns by their p-values, and size those that are a single straight term or a factor."""
    names = dict.fromkeys(
        n for factor in encoding.design.factors for n in factor.expression.columns
    )
    tested = tested_columns(tests, {name: [name] for name in names})
    ranked = sorted(names, key=lambda name: np.nan_to_num(tested[name].p, nan=1.0))
    shown, others = split_by_support(ranked, tested)
    labels, found = term_labels(encoding), []
    for name in shown:
        own = [labels[at] for at in tests.using([name])]
        found.append(_statement(encoding, summary, tests, UsersWord(name), own, tested[name]))
    return found, others


def _statement(
    encoding: Encoding,
    summary: Summary,
    tests: ColumnTests,
    name: UsersWord,
    labels: list[TermLabel],
    tested: Tested,
) -> Statement:
    family, target = summary.family, target_name(encoding)
    quantities = quantities_of(encoding, family, target)
    outcome = quantities[0].phrase if len(quantities) == 1 else target
    headline, detail = (
        varies_with(outcome, name),
        Message("Its size cannot be given without the rows."),
    )
    # Only then does a coefficient say the same of every row.
    stands_alone = all(
        [part.name for part in label.parts] == [name]
        and (label.parts[0].reference is not None or len(labels) == 1)
        for label in labels
    )
    if stands_alone and family.n_contrasts == 1 and (family.identity_link or family.ratio_name):
        pairs = zip(labels, tests.terms(label.position for label in labels), strict=True)
        label, term = max(pairs, key=lambda pair: abs(pair[1].statistic or 0))
        if term.name not in (*summary.separated, *summary.aliased):
            detail = _size(encoding, summary, name, label, term)
        if label.parts[0].level is None:
            is_date = name in encoding.conventions.dates
            headline = Message(
                "{what}.", what=rises_or_falls(outcome, name, term.coef > 0, is_date)
            )
        elif len(labels) == 1:
            headline = higher_or_lower(
                outcome, name, term.coef > 0, UsersWord(label.parts[0].level)
            )
    if tested.support is Support.UNCLEAR:
        headline = no_clear_association(outcome, name)
    return Statement(
        name, headline, sentences(detail, doubts(tested)), tested.support is Support.UNCLEAR
    )


def _size(encoding: Encoding, summary: Summary, name: str, label: TermLabel, term: Term) -> Message:
    part, ratio_name = label.parts[0], summary.family.ratio_name
    found = Interval(*np.array([term.coef, term.ci_low, term.ci_high], float))
    if part.level is not None:
        level, reference = (UsersWord(word) for word in (part.level, part.reference))
        step = Message("for {level} against {reference}", level=level, reference=reference)
    else:
        notation = Notation.of_column(encoding.conventions, name)
        units = 1 / notation.multiple
        if ratio_name and term.coef:
            units *= 10.0 ** max(0, decimals_for(abs(term.coef) * units / SMALLEST_LOG_RATIO, 1))
        found = Interval(*(value * units for value in found))
        step = Message("for a rise of {size} in {name}", size=notation.difference(units), name=name)
    if not ratio_name:
        notation = Notation.of_column(encoding.conventions, target_name(encoding))
        change = difference_text(found, notation, decimals_of(found, notation))
        return Message("It is {change} {step}.", change=change, step=step)
    decimals = max(
        2,
        decimals_for(abs(float(found.value)), 2),
        decimals_for(math.exp(min(float(found.value), 0)), 2),
    )
    value, low, high = (rounded_text(math.exp(min(float(part), 700)), decimals) for part in found)
    if term.ci_low is not None and term.ci_high is not None:
        value = Message("{change} ({near} to {far})", change=value, near=low, far=high)
    return Message("The {ratio} is {value} {step}.", ratio=ratio_name, value=value, step=step)
