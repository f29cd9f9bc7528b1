"""Every kind of Matrix gives the products that NumPy gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fitline.linalg.coded import Coded
from fitline.linalg.dense import Dense, Narrow
from fitline.linalg.sparse import Sparse

N, P, NUMERIC = 60, 8, np.array([1, 4, 7])
RNG = np.random.default_rng(0)
# Two factors, whose indicators are the columns 0, 2, 3 and 5, 6. P stands for the reference level.
CODES = np.array([RNG.choice([0, 2, 3, P], N), RNG.choice([5, 6, P], N)], np.uint16)
VALUES = 1.0 * (CODES[:, :, None] == np.arange(P)).any(axis=0)
VALUES[:, NUMERIC] = RNG.integers(-8, 9, (N, 3)) / 4 + [0, 100, 0]
WEIGHTS, SHIFT, COEF = RNG.random((2, N)), RNG.normal(size=P), RNG.normal(size=(2, 1 + P))
KINDS = {
    "dense": Dense,
    "by column": lambda X: Dense(np.asfortranarray(X)),
    "float32": lambda X: Dense(X.astype(np.float32)),
    "narrow": Narrow,
    "sparse": lambda X: Sparse(sparse.csr_array(X)),
    "coded": lambda X: Coded(X[:, NUMERIC], NUMERIC, CODES, P),
}


@pytest.fixture(params=KINDS)
def make(request):
    return KINDS[request.param]


@pytest.fixture
def X(make):
    return make(VALUES)


def test_products(X):
    Z = np.c_[np.ones(N), VALUES - SHIFT]
    assert_allclose(X.times(COEF[:, 1:]), COEF[:, 1:] @ VALUES.T)
    assert_allclose(X.times_sparse(COEF[:, 1:]), COEF[:, 1:] @ VALUES.T)
    assert_allclose(X.sums(WEIGHTS), WEIGHTS @ VALUES)
    assert_allclose(X.squares(WEIGHTS), WEIGHTS @ VALUES**2)
    assert_allclose(X.affine(COEF, SHIFT), COEF @ Z.T)
    assert_allclose(X.squared_lengths(COEF, SHIFT), ((COEF @ Z.T) ** 2).sum(axis=0))
    assert_allclose(X.column_sums(WEIGHTS[0], SHIFT), [WEIGHTS[0] @ Z[:, 1:] ** k for k in (1, 2)])


@pytest.mark.parametrize("weights", [None, WEIGHTS[0]])
def test_gram(X, weights):
    Z = np.c_[np.ones(N), VALUES - SHIFT, WEIGHTS.T]
    assert_allclose(X.gram(weights, SHIFT, WEIGHTS), Z.T * (1 if weights is None else weights) @ Z)


def test_centring_and_groups(X):
    centred, rest = X.centred(SHIFT)
    assert_allclose(centred.dense() - rest, VALUES - SHIFT)
    groups = np.arange(N) % 5
    assert_allclose(X.group_sums(WEIGHTS[0], groups, 6), np.eye(6)[groups].T * WEIGHTS[0] @ VALUES)


def test_entries(X):
    usual = np.r_[0, 0, 1, 0, 100, 0, 0, 0.0]
    assert sorted(zip(*X.differing(usual), strict=True)) == list(
        map(tuple, np.argwhere(VALUES != usual))
    )
    caps = np.linspace(0.5, 1, P)
    capped = X.distances(usual, lambda values, column: np.minimum(values, caps[column]))
    assert_allclose(capped.dense(), np.minimum(np.abs(VALUES - usual), caps))


def test_the_first_bad_value(make):
    spoilt = VALUES.copy()
    spoilt[[9, 30], [7, 1]] = np.inf
    assert make(VALUES).first_beyond(1e3) is None
    assert make(spoilt).first_beyond(1e3) == (9, 7, np.inf)


@pytest.mark.parametrize("rows", [slice(5, 20), slice(0, 0), np.array([7, 3, 3]), VALUES[:, 0] > 0])
@pytest.mark.parametrize("columns", [[0, 4, 6], [7, 1], [2], []])
def test_parts(X, rows, columns):
    part, expected = X.rows(rows).columns(np.array(columns, np.intp)), VALUES[rows][:, columns]
    assert_array_equal(part.dense(), expected)
    assert_array_equal(part.stack([part]).dense(), np.vstack([expected, expected]))
    Z = np.c_[np.ones(len(expected)), expected]
    assert_allclose(part.gram(None), Z.T @ Z)
