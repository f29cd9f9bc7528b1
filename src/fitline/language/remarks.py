"""A note on a fit speaks to two people: the analyst who made it, and the reader of its report."""

from typing import NamedTuple

from fitline.language.message import Message, sentences


class RemarkParts(NamedTuple):
    fact: str
    advice: str  # for the analyst: the options that would change it
    caveat: str  # for the reader, and only where the fact changes the conclusions


def remark(fact: str, advice: str = "", caveat: str = "") -> Message:
    """Return the note that reads as the fact and then the advice.

    A report lists the fact without the advice. It shows the caveat, which must make sense alone,
    as a warning.
    """
    if not fact:
        return Message("{advice}", fact="", advice=advice)
    if advice:
        return Message("{fact} {advice}", fact=fact, advice=advice, caveat=caveat)
    return Message("{fact}", fact=fact, caveat=caveat) if caveat else sentences(fact)


def parts_of(note: str) -> RemarkParts:
    """Return what `remark` was given. Any other note is all fact."""
    if not (isinstance(note, Message) and "fact" in note.fields):
        return RemarkParts(note, "", "")
    return RemarkParts(*(note.fields.get(part, "") for part in RemarkParts._fields))
