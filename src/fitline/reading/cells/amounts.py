"""Numbers as people write them: 1.5, 1,5, 1 234,50, (1,200), $5, 12% and 30 kg."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array

MARKS = (".", ",")
MAGNITUDES = frozenset(["k", "K", "M", "B", "bn", "mn", "万", "亿", "千"])
LONGEST = 400  # characters in a number; 1e308 written out has 309

_SYMBOL = r"[A-Z]{0,2}[$¢£¥€₹₩₽₺₪₫฿₴₦₱￥￡]"
_CODE = "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|HKD|SGD|INR|KRW|BRL|MXN|ZAR|SEK|NOK|DKK|PLN|CZK"
_CURRENCY = rf"{_SYMBOL}|{_CODE}|kr\.?|Rs\.?|zł|元"
_AMOUNT = re.compile(
    rf" *+(?P<sign>[-+]?) *+(?P<before>{_CURRENCY})? *+(?P<late_sign>-?)"
    r"(?P<number>(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?:[eE][-+]?[0-9]+)?|(?i:inf(inity)?))"
    rf"(?P<gap> *+)(?P<after>%|{_CURRENCY}|(?:°|/?[^\W\d_])[^\s\d]{{0,11}}[23]?|[℃℉㎡])? *"
)
# An accountant writes a minus as brackets, around the unit or within it, and zero as a dash.
_BRACKETED = re.compile(r"([^()\d]*)\(([^()]+)\)([^()\d]*)")
_NIL = re.compile(rf"({_CURRENCY})? *- *({_CURRENCY})?")
# Typographic minus signs and spaces, and the full-width forms of a Chinese keyboard.
_PLAIN = str.maketrans("−–’\u00a0\u202f\u2009０１２３４５６７８９．，－％", "--'   0123456789.,-%")
# A first group never starts with 0, so 0,123 is clear. Groups of two serve India's 12,34,567.
_DIGITS = {
    ".": re.compile(r"(\d+|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?|,\d+"),
}


class Amount(NamedTuple):
    """A cell, or the shape of many cells, taken apart."""

    marks: tuple[str, ...]  # the decimal marks that it can be read with
    separator: str  # the point or comma in its digits, if that may be either kind of mark
    unit: str
    sign: int
    number: range  # where its digits and exponent stand


def plain_characters(text: str) -> str:
    return text if text.isascii() else text.translate(_PLAIN)


@lru_cache(maxsize=4096)
def parse_amount(text: str) -> Amount | None:
    if len(text) > LONGEST:
        return None
    text = plain_characters(text)
    if nil := _NIL.fullmatch(text):
        return Amount(MARKS, "", nil[1] or nil[2] or "", 1, range(0))
    bracketed = _BRACKETED.fullmatch(text)
    if bracketed and not is_money_or_share(bracketed[3].strip()):
        return None  # "(1) Agree" is a label
    found = _AMOUNT.fullmatch(" ".join(bracketed.groups()) if bracketed else text)
    if not found:
        return None
    signs = "-" * bool(bracketed) + found["sign"] + found["late_sign"]
    digits, after = found["digits"] or "0", found["after"] or ""
    marks = tuple(mark for mark in MARKS if _DIGITS[mark].fullmatch(digits))
    is_name = bool(after) and (not found["digits"] or (not found["gap"] and _ends_a_code(after)))
    if len(signs) > 1 or not marks or is_name:
        return None
    separator = "".join(mark for mark in MARKS if mark in digits) if marks == MARKS else ""
    unit = after or found["before"] or ""  # in $10k it is the k that matters
    return Amount(marks, separator, unit, -1 if signs == "-" else 1, range(*found.span("number")))


def read_amounts(amount: Amount, characters: Array) -> Array:
    """Return the values of cells of one shape: a row for each of `MARKS`, NaN where it is unfit."""
    values = np.full((2, len(characters)), np.nan)
    for mark in amount.marks:
        grouping = "' ," if mark == "." else "' ."
        kept = [k for k in amount.number if chr(characters[0, k]) not in grouping]
        digits = np.ascontiguousarray(characters[:, kept], np.uint8)
        digits[digits == ord(",")] = ord(".")
        with np.errstate(over="ignore"):
            number = digits.view(f"S{len(kept)}")[:, 0].astype(float) if kept else 0.0
        values[MARKS.index(mark)] = amount.sign * number
    return values / 100 if amount.unit == "%" else values


def amount_values(text: str) -> list[float]:
    """Return each value that one cell may have."""
    if not (amount := parse_amount(text)) or not amount.number:
        return []
    values = read_amounts(amount, np.array([list(map(ord, plain_characters(text)))]))
    return list(dict.fromkeys(values[values == values].tolist()))


def _ends_a_code(suffix: str) -> bool:
    """Whether digits with this suffix are a name, such as 3rd or 12A, and not a quantity."""
    if suffix in ("st", "nd", "rd", "th"):
        return True
    return len(suffix) == 1 and suffix.isascii() and suffix not in "%$kKMBmgsh"


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


def is_money_or_share(unit: str) -> bool:
    """Whether this is no unit, a percent sign or a currency, which no label would carry."""
    return unit in ("", "%") or is_currency(unit)
