"""Labels that differ only in case, width or spacing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from fitline.errors import InputError
from fitline.language import Message, remark
from fitline.reading.columns import Label, Note, quoted
from fitline.reading.options import option

_SPACES = re.compile(r"(?<![\d\s])\s++|\s++(?!\d)")  # a space between digits parts two numbers
# Case carries meaning in ratings (Aaa, AAA), genotypes (AaBb) and symbols (Co, CO; m, M).
_CODE = re.compile(r"(.)\1*|(?:(.)\2)+|(?!no$|ok$)..")


def _unspaced(label: str) -> str:
    return _SPACES.sub("", unicodedata.normalize("NFKC", label))


def letters(label: str) -> str:
    """Return what a label has in common with those that are similar to it."""
    return _unspaced(label).casefold()


def by_letters(labels: Iterable[Label]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for label in labels:
        if isinstance(label, str):
            groups[letters(label)].append(label)
    return groups


def are_one_word(similar: Sequence[str]) -> bool:
    """Whether similar labels are plainly one: their case is the same, or is a matter of style."""
    if len(set(map(_unspaced, similar))) == 1:
        return True
    word = "".join(filter(str.isalpha, letters(similar[0])))
    if word.isascii() and _CODE.fullmatch(word):
        return False
    styles = (str.lower, str.upper, str.title, str.capitalize)
    mixed = [label for label in similar if all(label != style(label) for style in styles)]
    # A long word may have a style of its own, as McDonald has, or a slip, as LEeds has.
    return not mixed or (len(word) > 4 and not any(map(str.isdigit, similar[0])))


def merges(
    name: str, rows: Mapping[Label, int], will_merge: bool, choice: str | None, note: Note
) -> dict[str, str]:
    """Map each label to the commonest of those similar to it. `rows` counts each label's rows."""
    merged: dict[str, str] = {}
    for similar in sorted(sorted(group) for group in by_letters(rows).values() if len(group) > 1):
        usual, *others = sorted(similar, key=lambda text: (-rows[text], not text.istitle()))
        pair = Message(
            "Column {name!r} has both {one} and {other}",
            name=name,
            one=quoted(usual),
            other=quoted(others[0]),
        )
        merge, keep = option("similar_labels", "merge"), option("similar_labels", "keep")
        if not will_merge:
            fact = Message("{pair}, which were kept apart.", pair=pair)
            note(remark(fact, Message("If they are one level, give {option}.", option=merge)))
            break
        if choice is None and not are_one_word(similar):
            raise InputError(f"{pair}. Give {merge} if they are one level, or {keep} if two.")
        if not merged:
            fact = Message("{pair}. Such labels were read as one level.", pair=pair)
            note(remark(fact, Message("{option} keeps them apart.", option=keep)))
        merged |= dict.fromkeys(others, usual)
    return merged
