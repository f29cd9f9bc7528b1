"""A parser for large files of short, bare numbers, which is three times as fast as Arrow's."""

import numpy as np

from fitline.linalg.arrays import Array

_LF, _CR, _MINUS, _ZERO = b"\n\r-0"
_POWERS_OF_TEN = 10.0 ** np.arange(16)


def parse_rows(data: Array, delimiter: int, slots: Array, marks: Array, out: Array) -> bool:
    """Write the cells of column k to out[slots[k]], where that is not -1. An empty cell is NaN.

    `data` is whole lines, and `marks[k]` is the column's decimal mark, or -1 if it has none. Return
    False at anything else, such as a word, an exponent, a blank line or more than 15 digits. Up
    to there the digits and the power of ten are exact, so their quotient is correctly rounded.
    """
    one = np.uint64(1)  # an unsigned index spares the test for a negative one
    at, last = np.uint64(0), len(slots) - 1
    for row in range(out.shape[1]):
        is_blank = True
        for column in range(last + 1):
            start, slot, mark = at, slots[column], marks[column]
            if slot < 0:
                while data[at] != delimiter and data[at] != _LF and data[at] != _CR:
                    at += one
            else:
                is_negative = data[at] == _MINUS
                at += np.uint64(is_negative)
                digits, n_digits, n_whole = 0, 0, -1
                while True:
                    byte = int(data[at])
                    if 0 <= byte - _ZERO <= 9:
                        digits = 10 * digits + byte - _ZERO
                        n_digits += 1
                    elif byte == mark and n_whole < 0:
                        n_whole = n_digits
                    else:
                        break
                    at += one
                if n_digits > 15 or (n_digits == 0 and at > start):
                    return False
                value = digits / _POWERS_OF_TEN[0 if n_whole < 0 else n_digits - n_whole]
                out[slot, row] = value * (1 - 2 * is_negative) if n_digits else np.nan
                is_blank = is_blank and n_digits == 0
            if column == last and data[at] == _CR:
                at += one
            if data[at] != (_LF if column == last else delimiter):
                return False
            at += one
        if is_blank or (at == len(data) and row + 1 < out.shape[1]):
            return False
    return bool(at == len(data))
