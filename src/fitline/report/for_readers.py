"""Sorts a fit's notes into warnings and background, in the reader's words."""

from collections.abc import Iterator, Mapping

from fitline.design.encoding import Encoding
from fitline.findings.outcome_scale import target_name
from fitline.findings.term_labels import full_label, term_labels
from fitline.fitting.fitted import Fitted
from fitline.fitting.warnings import cautions
from fitline.inference.summary import Summary
from fitline.language import Message, parts_of, translated


def warnings_and_notes(
    encoding: Encoding, fitted: Fitted, summary: Summary
) -> tuple[list[str], list[str]]:
    """Return what changes the conclusions, and every note without its advice on options."""
    # A file of version 1 has its notes as plain text, so the fit is asked again for its troubles.
    troubles = [caution.text for caution in cautions(fitted, encoding.names)]
    caveats = [parts_of(note).caveat for note in (*troubles, *summary.notes)]
    caveats += _of_the_method(fitted)
    facts = [parts_of(note).fact for note in summary.notes]
    said = " ".join([*caveats, *facts])
    names = {repr(encoding.design.target.name): str(target_name(encoding))}
    if "[" in said:
        for name, label in zip(encoding.names, term_labels(encoding), strict=True):
            if "[" in name and repr(name) in said:
                names[repr(name)] = full_label(label)
    warnings, notes = (
        [_renamed(text, names) for text in dict.fromkeys(own) if text] for own in (caveats, facts)
    )
    return warnings, notes


def _of_the_method(fitted: Fitted) -> Iterator[str]:
    if fitted.class_weights is not None:
        yield Message(
            "The classes were given weights, so the chances here are not how often each class "
            "really occurs."
        )


def _renamed(text: str, names: Mapping[str, str]) -> str:
    """Call each term what the table of coefficients calls it."""
    text = translated(text)
    for quoted, label in names.items():
        text = text.replace(quoted, repr(translated(label)))
    return text
