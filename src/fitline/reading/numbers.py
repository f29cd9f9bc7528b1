"""Numbers as people write them: 1.5, 1,5, 1 234,50, (1,200), $5, 12% and 30 kg."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.linalg.arrays import Array
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.parts import BadCellError, Dialect, Note, quoted

SAMPLE = 200  # distinct cells that settle how a column is spelled
MAGNITUDES = frozenset(["k", "K", "M", "B", "bn", "mn", "万", "亿", "千"])

_SYMBOL = r"[A-Z]{0,2}[$¢£¥€₹₩₽₺₪₫฿₴₦₱￥￡]"
_CODE = "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|HKD|SGD|INR|KRW|BRL|MXN|ZAR|SEK|NOK|DKK|PLN|CZK"
_CURRENCY = rf"{_SYMBOL}|{_CODE}|kr\.?|Rs\.?|zł|元"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY})? ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf"(?P<gap> ?)(?P<after>%|{_CURRENCY}|(?:°|/?[^\W\d_])[^\s\d]{{0,11}}[23]?|[℃℉㎡])?"
)
# An accountant writes a minus as brackets, around the unit or within it, and zero as a dash.
_BRACKETED = re.compile(r"([^()\d]*)\(([^()]+)\)([^()\d]*)")
_NIL = re.compile(rf"(?:{_CURRENCY}) ?-|- ?(?:{_CURRENCY})")
# Typographic minus signs and spaces, and the full-width forms of a Chinese keyboard.
_PLAIN = str.maketrans("−–’\u00a0\u202f\u2009０１２３４５６７８９．，－％", "--'   0123456789.,-%")
_OTHER_MARK = {".": ",", ",": "."}
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)
_HUNDREDS = rf"(?:{_CURRENCY})? ?-?[1-9]\d\d(?: ?[^\d.,]+)?"  # 987, beside which 1.234 may be 1234
_LONGEST = 400  # characters in a number; 1e308 written out has 309


def _digits_pattern(mark: str) -> str:
    # Groups of two serve India's 12,34,567. A first group never starts with 0, so 0,123 is clear.
    other = re.escape(_OTHER_MARK[mark])
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    return rf"(?:(?:\d+|{grouped}{indian})(?:[{mark}]\d*)?|[{mark}]\d+)"


_DIGITS = {mark: re.compile(_digits_pattern(mark)) for mark in ".,"}


class Amount(NamedTuple):
    """A cell taken apart. `values` holds its value under each decimal mark that fits it."""

    values: dict[str, float]
    unit: str


def parse_amount(text: str) -> Amount | None:
    if len(text) > _LONGEST:
        return None
    if _INFINITE.fullmatch(text):
        return Amount(dict.fromkeys(".,", math.inf), "")
    text = re.sub(" +", " ", text.translate(_PLAIN))
    if _NIL.fullmatch(text):
        text = text.replace("-", "0")
    bracketed = _BRACKETED.fullmatch(text)
    if bracketed and not is_money_or_share(bracketed[3].strip()):
        return None  # "(1) Agree" is a label
    found = _AMOUNT.fullmatch("".join(bracketed.groups()) if bracketed else text)
    if not found:
        return None
    signs = "-" * bool(bracketed) + found["sign"] + found["late_sign"]
    after = found["after"] or ""
    if len(signs) > 1 or (not found["gap"] and _ends_a_code(after)):
        return None
    values = {
        mark: float(
            signs
            + re.sub(rf"[^\d{mark}]", "", found["digits"]).replace(",", ".")
            + (found["exponent"] or "")
        )
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(found["digits"])
    }
    # In $10k it is the k that matters.
    return Amount(values, after or found["before"] or "") if values else None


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


def decimal_evidence(amounts: Iterable[Amount | None]) -> Counter[str]:
    """Count the cells that can be read with only one of the two decimal marks."""
    return Counter(next(iter(a.values)) for a in amounts if a and len(a.values) == 1)


def likely_decimal(rows: Sequence[Sequence[str]]) -> str | None:
    """Return the decimal mark of a sample of rows, if they show one and only one."""
    marked = [cell.strip() for row in rows for cell in row if "." in cell or "," in cell]
    evidence = decimal_evidence(map(parse_amount, marked[:SAMPLE]))
    return next(iter(evidence)) if len(evidence) == 1 else None


class NumberSpelling:
    """How one column of one file writes its numbers. The first cells that show it, settle it."""

    def __init__(self, dialect: Dialect, note: Note) -> None:
        self._dialect, self._note = dialect, note
        self.mark = dialect.decimal
        self.unit: str | None = None  # "" for bare numbers; None until a cell has shown it

    @property
    def bare(self) -> bool:
        """Whether the cells have been numbers alone, without a unit."""
        return self.unit == ""

    def read_plain(self, text: Cells) -> Array | None:
        """Return the values if every cell is a bare number that leaves no doubt, else None."""
        if self.unit:
            return None
        if self.mark == ",":
            if arrow.to_mask(pc.match_substring(text, ".")).any():
                return None
            text = pc.replace_substring(text, ",", ".")
        try:
            text[:SAMPLE].cast(pa.float64())  # failing is slow, so fail early
            values = arrow.to_numpy(text.cast(pa.float64()))
        except pa.ArrowInvalid:
            return None
        if self.mark is None and arrow.to_mask(pc.match_substring(text, ".")).any():
            if self._mark_in_doubt(".", text[:SAMPLE]) != ".":
                return None
            self.mark = "."
        if text.null_count < len(text):
            self.unit = ""
        return values

    def read(self, words: Cells) -> Array:
        """Return the value of each distinct cell, or raise BadCellError."""
        self._learn([parse_amount(word) for word in words[:SAMPLE].to_pylist()])
        usual = arrow.matches(words, self._usual_pattern())
        digits = pc.replace_substring_regex(
            words.filter(arrow.from_numpy(usual)), rf"[^-\d{self.mark or ''}]", ""
        )
        values = np.empty(len(words))
        values[usual] = arrow.to_numpy(pc.replace_substring(digits, ",", "."))
        others = words.filter(arrow.from_numpy(~usual)).to_pylist()
        amounts = [parse_amount(word) for word in others]
        self._learn(amounts)
        for word, amount in zip(others, amounts, strict=True):
            if amount and self.mark is None and amount.values["."] != amount.values[","]:
                self._settle_mark(word, amount, words[:SAMPLE])
        values[~usual] = [self._value(*pair) for pair in zip(others, amounts, strict=True)]
        return values / 100 if self.unit == "%" else values

    def _usual_pattern(self) -> str:
        """Return the pattern of the cells that need only their unit and separators removed."""
        digits = _DIGITS[self.mark].pattern if self.mark else r"\d+"
        if not self.unit:
            return f"-?{digits}"
        if self.unit in MAGNITUDES or re.search(r"[-\d.,]", self.unit):
            return "0"
        unit = rf"\Q{self.unit}\E"
        return f"-?(?:{unit} ?{digits}|{digits} ?{unit})"

    def _learn(self, amounts: Sequence[Amount | None]) -> None:
        if self.mark is None and (evidence := decimal_evidence(amounts)):
            self.mark = evidence.most_common(1)[0][0]
        units = Counter(amount.unit for amount in amounts if amount)
        if self.unit is None and units:
            self.unit = next(filter(is_currency, units), units.most_common(1)[0][0])
            if self.unit == "%":
                self._note("holds percentages, which were read as fractions: 12% is 0.12.")
            elif self.unit and self.unit not in MAGNITUDES:
                self._note(f"holds amounts in {self.unit!r}, which were read as plain numbers.")

    def _mark_in_doubt(self, separator: str, column: Cells) -> str | None:
        """Return the decimal mark for a cell like 1,234 or 1.234, if the file suggests one."""
        if self._dialect.likely_decimal:
            return self._dialect.likely_decimal
        if separator == "," or self._dialect.points_may_group:
            return None
        return None if arrow.matches(column, _HUNDREDS).any() else "."

    def _value(self, word: str, amount: Amount | None) -> float:
        if amount is None:
            raise BadCellError(word, "is not a number. Correct it, or leave the cell empty")
        self._check_unit(word, amount)
        mark = self.mark or "."
        if mark not in amount.values:
            raise BadCellError(
                word,
                f"is not a number with {mark!r} as its decimal mark, as this column's are. "
                f"Correct it, or give --decimal {_OTHER_MARK[mark]!r}",
            )
        return amount.values[mark]

    def _settle_mark(self, word: str, amount: Amount, column: Cells) -> None:
        separator = "," if "," in word else "."
        self.mark = self._mark_in_doubt(separator, column)
        if self.mark is None:
            raise BadCellError(
                word,
                f"is ambiguous. Give --decimal '.' if it is {amount.values['.']:g}, "
                f"or --decimal ',' if it is {amount.values[',']:g}",
            )
        if self.mark != separator:
            self._note(
                f"has {quoted(word)}, which was read as {amount.values[self.mark]:g} because "
                f"other columns have {self.mark!r} as their decimal mark."
            )

    def _check_unit(self, word: str, amount: Amount) -> None:
        if amount.unit in MAGNITUDES:
            raise BadCellError(word, "is abbreviated. Write numbers in full, as 10000 for 10k")
        unit = self.unit or ""
        needs_none = is_currency(unit) or not any(amount.values.values())
        if amount.unit != unit and (amount.unit or not needs_none):
            usual = f"are in {unit!r}" if unit else "have no unit"
            raise BadCellError(
                word, f"differs from the numbers around it, which {usual}. Write them all alike"
            )


def is_number(text: str) -> bool:
    with suppress(ValueError):
        return math.isfinite(float(text))
    amount = parse_amount(text)
    return amount is not None and is_money_or_share(amount.unit)
