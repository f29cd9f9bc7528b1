"""Very many rows of few columns take a compiled Gram."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fitline
from fitline.linalg.dense import FEWEST_NARROW_CELLS, Narrow


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("p", "n_targets"), [(1, 0), (4, 1), (9, 3)])
def test_the_kernel_equals_the_array_formula(p, n_targets, order):
    rng = np.random.default_rng(0)
    X, shift = np.asarray(rng.normal(size=(777, p)), order=order), rng.normal(size=p)
    targets, weights = rng.normal(size=(n_targets, 777)), rng.random(777)
    Z = np.column_stack([np.ones(777), X - shift, targets.T])

    assert_allclose(Narrow(X).gram(None, shift, targets), Z.T @ Z, atol=1e-10)
    assert_allclose(Narrow(X).gram(weights, shift, targets), Z.T * weights @ Z, atol=1e-10)


def test_a_fit_equals_lstsq():
    rng = np.random.default_rng(1)
    X = rng.normal(5, 1, size=(FEWEST_NARROW_CELLS // 10 + 3, 2))
    y = X @ [2.0, -1.0] + 3 + rng.normal(size=len(X))

    model = fitline.LinearRegression().fit(X, y)

    expected = np.linalg.lstsq(np.column_stack([np.ones(len(X)), X]), y)[0]
    assert_allclose([model.intercept_, *model.coef_], expected, rtol=1e-10)
