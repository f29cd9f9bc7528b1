"""Decides whether the target holds classes, and puts them in order with the reference first."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.design import Design, Factor
from fitline.design.encoding import Encoding
from fitline.design.evaluation import finite_values
from fitline.design.levels import check_reference, in_order, seen_labels
from fitline.design.limits import MAX_CLASSES
from fitline.design.tokens import written_name
from fitline.errors import InputError
from fitline.language import Message, remark, sentences
from fitline.reading.chunks import Chunk, Chunks
from fitline.reading.columns import Label
from fitline.reading.labels import Lookup, sort_labels
from fitline.text import listing

# The kinds of model whose target holds classes. In any other it is a quantity.
KINDS_WITH_CLASSES = ("logistic", "ordinal")
# A target with at most this many whole values may well be classes that were given numbers.
FEW_VALUES = 10


def is_quantity(design: Design, kind: str | None) -> bool:
    """Whether the target has to hold numbers, whatever its values turn out to be."""
    return design.trials is not None or kind not in (None, *KINDS_WITH_CLASSES)


def check_target(design: Design, kind: str | None, event: Label | None) -> None:
    """Refuse what would have no effect on this kind of target, before any row is read."""
    target = design.target
    if design.trials is not None and kind not in (None, "logistic"):
        raise InputError(f"Events among trials make a logistic fit. Leave out kind={kind!r}.")
    if is_quantity(design, kind) and (target.categorical or event is not None):
        fit = "a fit of events among trials" if design.trials else f"a {kind} fit"
        part = repr(target.name) if target.categorical else "event"
        raise InputError(
            f"{part} is about classes, and the target of {fit} is a number. Leave one of them out."
        )


def with_classes(
    encoding: Encoding,
    kind: str | None,
    event: Label | None,
    chunks: Chunks,
    untyped: Collection[str],
) -> tuple[Factor, list[Message]]:
    """Return the target, with its classes if it has any, and notes on what is modelled."""
    design, target = encoding.design, encoding.design.target
    if design.trials is not None:
        return target, [
            Message(
                "Fitting a logistic model of the share of trials that are {name!r}.",
                name=target.name,
            )
        ]
    if is_quantity(design, kind):
        return target, []
    if kind == "logistic" and encoding.weights is not None and _holds_fractions(target, chunks):
        if event is not None:
            raise InputError(f"event names a class, and {target.name!r} holds proportions.")
        note = Message(
            "{name!r} is the share of events in {trials!r} trials.",
            name=target.name,
            trials=encoding.weights,
        )
        return target, [note]
    labelled = target.categorical or kind is not None
    [seen] = seen_labels([target], chunks, MAX_CLASSES if labelled else FEW_VALUES)
    if target.expression.column in untyped:
        seen = seen.respelled()
    if not (labelled or target.expression.is_condition) and len(seen.labels or ()) != 2:
        if event is not None:
            raise InputError(
                f"event names one of two classes, and {target.name!r} holds other numbers than two. "
                f"Leave it out, or make two classes, as in 'I({target.written} > 0) ~ ...'."
            )
        return target, [_linear_note(target.name, sort_labels(seen.labels or ()))]
    _check_classes(target.name, sort_labels(seen.labels or ()), kind)
    classes, notes = in_order(target, seen)
    is_declared = bool(target.levels or (seen.declared_order and not seen.unranked))
    if kind == "ordinal":
        _check_order(target, classes, is_declared)
    target = replace(target, categorical=True, levels=classes)
    check_reference(target)
    if event is not None:
        target = _with_event(target, event, is_listed=bool(design.target.levels))
    first = target.reference_position
    classes = (classes[first], *classes[:first], *classes[first + 1 :])
    target = replace(target, levels=classes, ordered=is_declared and first == 0)
    return target, [_classes_note(target, kind), *notes]


def _holds_fractions(target: Factor, chunks: Chunks) -> bool:
    return not target.categorical and chunks.fold(partial(_count_fractions, target)) > 0


def _count_fractions(target: Factor, chunk: Chunk) -> int:
    values = finite_values(target.expression, chunk, target.name)
    return int(np.count_nonzero((values > 0) & (values < 1)))


def _check_order(target: Factor, classes: Sequence[Label], is_declared: bool) -> None:
    if target.reference is not None:
        raise InputError(
            f"{target.name!r}: ordered classes have no reference. List them from the lowest, with "
            "levels=[...]."
        )
    if not is_declared and any(isinstance(label, str) for label in classes):
        raise InputError(
            f"The order of the classes of {target.name!r} is not known: {listing(classes)}. List "
            f"them from the lowest, as in C({written_name(target.expression.column)}, levels=[...]) "
            "~ ..., or make the column an ordered categorical."
        )


def _with_event(target: Factor, event: Label, is_listed: bool) -> Factor:
    """Make the other class the reference."""
    classes = target.levels
    if len(classes) > 2:
        raise InputError(
            f"event names one of two classes, and {target.name!r} has {len(classes):,}. Write "
            f"C(y, ref=...) to choose their reference, or I(y == {event!r}) for one against the rest."
        )
    if (position := Lookup(classes).code(event)) < 0:
        raise InputError(
            f"event={event!r} is not a class of {target.name!r}. Use {listing(classes)}."
        )
    if position != target.reference_position:
        return target
    if is_listed or target.reference is not None:
        raise InputError(
            f"event={event!r} contradicts {target.name!r}, which makes that class the reference. "
            "Leave one of them out."
        )
    return replace(target, reference=classes[1 - position])


def _linear_note(name: str, values: Sequence[Label]) -> Message:
    fact = Message("Fitting a linear model, since {name!r} holds numbers.", name=name)
    if len(values) <= 2 or not all(isinstance(value, int) for value in values):
        return fact
    advice = Message(
        "They are only {values}: if these stand for classes, use kind='logistic' (--kind logistic), "
        "or 'ordinal' for ordered ones.",
        values=listing(values, FEW_VALUES),
    )
    return remark(fact, advice)


def _classes_note(target: Factor, kind: str | None) -> Message:
    name, classes = target.name, target.levels
    if kind == "ordinal":
        return Message(
            "From the lowest, the classes of {name!r} are {classes}.",
            name=name,
            classes=listing(classes),
        )
    advice = ""
    if len(classes) == 2:
        model = Message("a logistic")
        modelled = Message("The modelled class is {label!r}.", label=classes[1])
    else:
        model = Message("a softmax (multinomial logistic)")
        modelled = Message("Each class is compared with {label!r}.", label=classes[0])
        if target.ordered:
            advice = Message(
                "If they rise in this order, kind='ordinal' uses that, with far fewer terms."
            )
    reason = Message(
        "Fitting {model} model, since {name!r} has the classes {classes}.",
        model=model,
        name=name,
        classes=listing(classes),
    )
    return remark(modelled if kind else sentences(reason, modelled), advice)


def _check_classes(name: str, classes: Sequence[Label], kind: str | None) -> None:
    if not classes:
        raise InputError(
            f"The target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
            "Merge the rare ones, or use kind='linear' if it is a quantity."
        )
    if len(classes) == 1:
        raise InputError(
            f"The target {name!r} has only one class, {classes[0]!r}, in the rows that are "
            "fitted. A model of classes needs rows of at least two."
        )
    has_fractions = any(isinstance(value, float) and value % 1 for value in classes)
    if has_fractions and len(classes) > 2 and kind != "ordinal":
        raise InputError(
            f"The target {name!r} holds fractions ({listing(classes, 4)}), which are not classes. "
            "Use kind='linear'. For proportions, name the column of their trials in weights=."
        )
