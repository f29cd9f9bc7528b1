"""Finds columns that were computed from another before the fit, such as `expersq` from `exper`.

Changing the one while holding the other fixed would describe rows that cannot exist.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np

from fitline.linalg.arrays import Array

Formula: TypeAlias = Callable[[float], float]

# A column stored in single precision agrees with its formula to about this share of its spread.
AGREEMENT = 1e-5
# A cubic passes through any four points, so it proves a dependence only on far more.
FEWEST_VALUES = 8
MOST_COLUMNS, MOST_ROWS = 100, 1000


def derived_columns(columns: Mapping[str, Array]) -> dict[str, dict[str, Formula]]:
    """Return, by column, the others that are a polynomial or a logarithm of it, with that function."""
    if not 1 < len(columns) <= MOST_COLUMNS:
        return {}
    names, values = list(columns), np.array(list(columns.values()))
    values = values[:, :: 1 + values.shape[1] // MOST_ROWS]
    values = values[:, np.isfinite(values).all(axis=0)]
    free = [k for k, x in enumerate(values) if len(np.unique(x)) >= FEWEST_VALUES]
    found: dict[str, dict[str, Formula]] = {}

    for transform, degree in (np.positive, 3), (np.log, 1):
        for source in list(free):
            others = [k for k in free if k != source and names[k] not in found]
            if (
                source not in free
                or not others
                or (transform is np.log and values[source].min() <= 0)
            ):
                continue
            x = transform(values[source])
            centre, unit = x.mean(), x.std()
            basis = np.vander((x - centre) / unit, degree + 1)
            coef = np.linalg.lstsq(basis, values[others].T, rcond=None)[0]
            misses = np.abs(basis @ coef - values[others].T).max(axis=0)
            for at in np.flatnonzero(misses < AGREEMENT * values[others].std(axis=1)):
                formula = partial(_polynomial, transform, centre, unit, coef[:, at])
                found.setdefault(names[source], {})[names[others[at]]] = formula
                free.remove(others[at])
    return found


def _polynomial(transform: np.ufunc, centre: float, unit: float, coef: Array, x: float) -> float:
    return float(np.polyval(coef, (transform(x) - centre) / unit))
