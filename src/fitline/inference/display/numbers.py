"""How the numbers of a summary are written."""

import math

from fitline.inference.terms import Term

ABSENT = "-"
STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"))
STARS_KEY = ", ".join(f"{mark} p < {limit}" for limit, mark in STARS)


def number(value: float | None) -> str:
    """Return four significant digits, and every digit before the point."""
    if value is None or math.isnan(value):
        return ABSENT
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3e}"
    exponent = int(f"{value:.3e}".partition("e")[2])  # after rounding, so 9.9999 is 10.00
    return f"{value:,.{max(0, 3 - exponent)}f}"


def count(value: float) -> str:
    """Return a number of rows, which weights may have made fractional."""
    return f"{value:,.0f}" if value == round(value) else number(value)


def p_value(p: float | None) -> str:
    if p is None or math.isnan(p):
        return ABSENT
    return "<1e-16" if p < 1e-16 else f"{p:.1e}" if p < 1e-4 else f"{p:.4f}"


def stars(p: float | None) -> str:
    return next((mark for limit, mark in STARS if p is not None and p < limit), "")


def telling_decimals(term: Term) -> int:
    """Return the decimals that give a term two significant digits, and its error one."""
    places = [
        digits - 1 - math.floor(math.log10(size))
        for size, digits in ((max(abs(term.coef), term.se or 0), 2), (term.se, 1))
        if size and math.isfinite(size)
    ]
    # The error of a nearly perfect fit is only rounding, and deserves few more.
    return min(max(places), places[0] + 3) if places else 0


def ratio(log_ratio: float | None, term: Term) -> str:
    """Return the exponential of a term's estimate or limit, with the digits that tell it from 1."""
    if log_ratio is None:
        return ABSENT
    if abs(log_ratio) > 99 * math.log(10):  # further out, a float would show 0 or infinity
        return ">1e+99" if log_ratio > 0 else "<1e-99"
    value = math.exp(log_ratio)
    if abs(log_ratio) < 0.5 and (decimals := telling_decimals(term)) > 3:
        return f"{value:.{min(decimals, 15)}f}"
    return number(value) if value < 1e6 else f"{value:.3e}"  # so that a column stays narrow
