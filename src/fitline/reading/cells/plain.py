"""The usual case of `parsing`, columns of bare numbers, done for many columns at once."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.linalg.arrays import Array
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.cells.evidence import Sign
from fitline.reading.cells.parsing import Parsed, Sighting, signs_of_grouping, some_of
from fitline.reading.cells.words import Missing
from fitline.reading.columns import Numbers, numbers_by_row

_PLAIN = r"-?(\d+([.,]\d+)?|\.\d+)([eE][-+]?\d+)?"
_DASH = arrow.strings(["-"])


def parse_plain(columns: Sequence[Cells], missing: Missing) -> Iterator[Parsed | None]:
    """Parse those columns of text that hold only bare numbers. The others give None."""

    def table(found: Cells) -> Array:
        """Return a result for each cell, with a row for each column, and -1 for nulls."""
        return arrow.to_numpy(found, np.int32, -1).reshape(len(columns), -1)

    cells = pc.ascii_trim_whitespace(pa.concat_arrays(columns))
    is_gap = table(pc.is_in(cells, value_set=missing.cells)) != 0
    is_number = (table(pc.match_substring_regex(cells, f"^(?:{_PLAIN})$")) > 0) & ~is_gap
    text = arrow.with_nulls(cells, ~is_number.ravel())
    point, comma = table(pc.find_substring(text, ".")), table(pc.find_substring(text, ","))
    length, has_zero = table(pc.binary_length(text)), table(pc.starts_with(text, "0")) > 0
    text = pc.replace_substring(text, ",", ".") if comma.max() >= 0 else text
    values, mark = arrow.to_numpy(text).reshape(point.shape), np.maximum(point, comma)
    size = np.abs(values)

    is_either = (mark > 0) & (length - mark == 4) & (size >= 1) & (size < 1000) & ~has_zero
    if is_either.any():  # 1.5e1 has the length of 1.234
        is_either &= table(pc.match_substring(text, "e", ignore_case=True)) == 0
    is_proved = ((mark >= 0) & ~is_either).any(axis=1, keepdims=True)
    is_doubt, is_whole = is_either & ~is_proved, is_number & (mark < 0) & ~is_proved
    masks = {
        Sign.NUMBER: is_number,
        Sign.TEXT: is_number,
        Sign.UNIT: is_number & (size > 0).any(axis=1, keepdims=True),
        Sign.POINT: (point >= 0) & ~is_either,
        Sign.COMMA: (comma >= 0) & ~is_either,
        Sign.EITHER_POINT: is_doubt & (point > 0),
        Sign.EITHER_COMMA: is_doubt & (comma > 0),
        Sign.DIGITS: is_whole & (values >= 0),
        Sign.PADDED: is_whole & has_zero & (length > 3),
        Sign.DASH: is_gap & (table(pc.is_in(cells, value_set=_DASH)) > 0)
        if is_gap.any()
        else is_gap,
        **signs_of_grouping(size, is_whole, is_doubt),
    }
    has_both_marks = (point.max(axis=1) >= 0) & (comma.max(axis=1) >= 0)
    is_other = has_both_marks | np.any(~(is_number | is_gap), axis=1)
    for k, (signs, numbers) in enumerate(zip(_signs(masks), numbers_by_row(values), strict=True)):
        readings = numbers, numbers
        if Sign.EITHER_POINT in signs or Sign.EITHER_COMMA in signs:
            grouped = np.rint(1000 * values[k])
            with_point, with_comma = (
                np.where(at[k] > 0, grouped, values[k]) for at in (comma, point)
            )
            readings = Numbers(with_point), Numbers(with_comma)
        sample = some_of(numbers.values)
        yield (
            None
            if is_other[k]
            else Parsed(columns[k], signs, readings, None, {Sign.NUMBER: sample})
        )


def _signs(masks: Mapping[str, Array]) -> list[dict[str, Sighting]]:
    signs: list[dict[str, Sighting]] = [{} for _ in masks[Sign.NUMBER]]
    for sign, mask in masks.items():
        if mask.any():
            counts, firsts = np.count_nonzero(mask, axis=1).tolist(), mask.argmax(axis=1).tolist()
            for found, count, first in zip(signs, counts, firsts, strict=True):
                if count:
                    found[sign] = count, first
    return signs
