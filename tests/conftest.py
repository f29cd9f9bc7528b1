"""The awkward columns on which fits and exports are tried. FITLINE_SEEDS asks for more cases."""

import os

import numpy as np
import pytest


def _nasty_columns(rng, n, p):
    """Return the columns, and tame versions of them for the target to depend on."""
    tame = rng.normal(size=(n, p)) + rng.choice([0, 1]) * rng.normal(size=(n, 1))
    X = tame.copy()
    for j in rng.choice(p, min(p, 4), replace=False):
        match rng.choice(["skew", "offset", "unit", "rare level"]):
            case "skew":
                X[:, j] = np.exp(rng.choice([1, 2]) * rng.normal(size=n))
                tame[:, j] = np.minimum(X[:, j], 3) - 1
            case "offset":
                X[:, j] += rng.choice([1e3, 1e6])
            case "unit":
                X[:, j] *= rng.choice([1e-7, 1e7])
            case _:
                tame[:, j] = X[:, j] = rng.permutation(n) < 12
    return X, tame


@pytest.fixture
def nasty_columns():
    return _nasty_columns


@pytest.fixture(params=range(int(os.environ.get("FITLINE_SEEDS", "5"))))
def nasty_seed(request):
    return request.param
