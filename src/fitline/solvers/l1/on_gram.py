"""Minimise a quadratic plus an L1 penalty, given its Gram."""

import numpy as np

from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, submatrix
from fitline.linalg.compiling import compiled_when_it_pays
from fitline.solvers.l1.sweeps import gram_sweeps, sweep_orders

# A coefficient whose column is this nearly explained by the others stays where sweeps put it.
DEPENDENT_PIVOT = 1e-13
# Its slope is taken for rounding if it is below this share of its penalty.
LEVEL = 1e-8
MOST_ROUNDS = 100
# Up to this size a solve costs less than an interpreted sweep, so guessing the signs comes first.
WIDEST_GUESS, MOST_GUESSES = 300, 8
SAFE_PIVOT = 1e-6
# After this many solves that end at a change of sign, sweeps are the faster way on.
MOST_CROSSINGS = 5
MOST_SWEEPS = 300
# A descent that need not be exact ends when sweeps move this share of what the first did.
LOOSE = 0.03


def descend_on_gram(
    H: Array,
    gradient: Array,
    theta: Array,
    l1: Array,
    lowest: Array,
    exact: bool,
    enough: float = 0.0,
) -> bool:
    """Move `theta`, and the `gradient` at it, towards the minimum. Return whether they reach it.

    Sweeps find which coefficients are zero long before they settle the others. So an `exact`
    descent then solves for the others at once, and checks that no zero wants to move. It also
    ends at a sweep that moves nothing by more than `enough`.
    """
    H, size = np.ascontiguousarray(H), len(theta)

    def sweep(count: int, enough: float) -> float:
        kernel = compiled_when_it_pays(gram_sweeps, count * size * (size + 10))
        return kernel(H, gradient, theta, l1, lowest, sweep_orders(size), count, enough)

    if exact and size <= WIDEST_GUESS and _guess_signs(H, gradient, theta, l1, lowest):
        return True
    first = sweep(1, 0.0)
    if not exact:
        return sweep(MOST_SWEEPS, LOOSE * first) == 0
    if first <= enough:
        return True
    enough = max(enough, 1e-10 * first, 1e-16 * np.abs(theta).max())
    for round_number in range(MOST_ROUNDS):
        last = sweep(min(max(1, round_number), 30) * (2 + size // 32), enough)
        if last <= enough or (round_number == 0 and _guess_signs(H, gradient, theta, l1, lowest)):
            return True
        if _solve_active(H, gradient, theta, l1, lowest):
            return True
    return False


def _guess_signs(H: Array, gradient: Array, theta: Array, l1: Array, lowest: Array) -> bool:
    """Solve for a guess at the signs, and guess again from the result, until the two agree.

    That often takes a few solves and no sweep. If it fails, nothing is changed.
    """
    at_zero, diagonal = gradient - H.dot(theta), H.diagonal()
    # A pull between `below` and `above` leaves a zero. A free coefficient counts as positive.
    unbounded = lowest < 0
    above = np.where(unbounded & (l1 == 0), -np.inf, l1)
    below = np.where(unbounded & (l1 > 0), -l1, -np.inf)
    new, slope, last = theta, gradient, None
    for _ in range(MOST_GUESSES):
        pull = diagonal * new - slope
        signs = np.subtract(pull > above, pull < below, dtype=float)
        if last is not None:
            if signs.tobytes() == last.tobytes():
                theta[:], gradient[:] = new, slope
                return True
            signs[signs * last < 0] = 0.0  # a sign that turns over at once tends to turn back
        active, last = signs.nonzero()[0], signs
        R = cholesky.cholesky(submatrix(H, active))
        if R is None or np.count_nonzero(R.diagonal() ** 2 < SAFE_PIVOT * diagonal[active]):
            return False
        new = np.zeros(len(theta))
        new[active] = -cholesky.solve(R, (at_zero + l1 * signs)[active])
        slope = at_zero + H.dot(new)
    return False


def _solve_active(H: Array, gradient: Array, theta: Array, l1: Array, lowest: Array) -> bool:
    """Minimise over the non-zero coefficients, as far as their signs hold; return if optimal."""
    kinked = (l1 > 0) | (lowest == 0)
    crossings = 0
    for _ in range(len(theta) + 1):
        active = np.flatnonzero((theta != 0) | ~kinked)
        inner, now = submatrix(H, active), theta[active]
        slope, step = gradient[active] + l1[active] * np.sign(now), np.zeros(len(active))
        R, kept = cholesky.skipping_cholesky(inner, DEPENDENT_PIVOT * inner.diagonal())
        step[kept] = -cholesky.solve(R, slope[kept])
        left_over = np.abs(slope[~kept] + inner[~kept] @ step)
        noise = LEVEL * l1[active[~kept]] + 1e-13 * np.abs(now).max(initial=0.0)
        if (left_over > noise).any() and l1.any():
            # The loss is flat in some direction, as when a softmax's column moves in all classes
            # alike, but the penalty falls. Run along it until a coefficient reaches zero.
            damped = inner + np.diag(DEPENDENT_PIVOT * inner.diagonal())
            step = -cholesky.solve(cholesky.damped_cholesky(damped), slope)
        elif (crossings := crossings + 1) > MOST_CROSSINGS:
            break
        crossing = np.flatnonzero(kinked[active] & ((now + step) * now < 0))
        if crossing.size:
            first = crossing[np.argmin(-now[crossing] / step[crossing])]
            step *= -now[first] / step[first]
            step[first] = -now[first]
        move = np.zeros_like(theta)
        move[active] = step
        theta += move
        gradient += H @ move
        if not crossing.size:
            pull = np.where(lowest == 0, -gradient, np.abs(gradient))
            excess = np.where(theta == 0, pull - l1, np.abs(gradient + l1 * np.sign(theta)))
            return bool(excess.max() <= 1e-12 * (l1.max() + np.abs(theta).max()))
    return False
