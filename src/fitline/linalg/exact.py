"""Products to about 27 digits, from ordinary float64 matrix products.

A matrix is cut into slices of few bits each. Products of the leading slices involve no rounding,
whatever the order in which BLAS adds them, and the others are too small for it to matter.
"""

from typing import TypeAlias

from fitline.linalg.arrays import Array, namespace

# A number held as the unrounded sum of a high and a low part.
Pair: TypeAlias = tuple[Array, Array]
Slices: TypeAlias = tuple[Array, Array, Array]


def two_sum(a: Array, b: Array) -> Pair:
    """Return a + b and its rounding error (Knuth)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def add_pairs(a: Pair, b: Pair) -> Pair:
    high, error = two_sum(a[0], b[0])
    return high, error + a[1] + b[1]


def power_above(A: Array, axis: int) -> Array:
    """Return the power of two that bounds A along an axis. Dividing by it rounds nothing."""
    xp = namespace(A)
    return xp.ldexp(1.0, xp.frexp(xp.abs(A).max(axis=axis, keepdims=True))[1])


def slices(A: Array, bound: Array | float, length: int) -> Slices:
    """Cut A, where |A| <= bound, into three parts for dot products of up to `length` terms."""
    bits = (52 - length.bit_length()) // 2
    # Adding a huge number and taking it away again rounds to a multiple of its last bit.
    huge = bound * 1.5 * 2.0 ** (52 - bits)
    first = (A + huge) - huge
    rest = A - first
    huge = huge * 2.0**-bits
    second = (rest + huge) - huge
    rest -= second
    return first, second, rest


def product(A: Array, B: Slices, length: int) -> Pair:
    """Return A @ B, where B was cut with the bound 1 and the same `length`."""
    a1, a2, a3 = slices(A, power_above(A, 1), length)
    b1, b2, b3 = B
    high, low = two_sum(a1 @ b1, a2 @ b1)
    return add_pairs((high, low), (a1 @ b2, a3 @ b1 + (a2 + a3) @ b2 + A @ b3))
