"""A weak L1 penalty leaves a softmax almost free to move a column in all classes alike."""

import numpy as np
import pytest

import fitline


@pytest.mark.parametrize("n_classes", [3, 6])
def test_it_meets_the_optimality_conditions_in_few_steps(n_classes):
    rng = np.random.default_rng(3)
    Z = rng.normal(size=(12_000, 8)) + 2 * rng.normal(size=(12_000, 1))
    scores = Z @ rng.normal(size=(8, n_classes))
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    X = Z * np.logspace(-3, 4, 8)

    model = fitline.LogisticRegression(C=1, l1_ratio=1, max_iter=30).fit(X, y)

    gradient = (model.predict_proba(X) - np.eye(n_classes)[y]).T @ X
    coef = model.coef_
    excess = np.where(coef == 0, np.maximum(abs(gradient) - 1, 0), gradient + np.sign(coef))
    assert model.converged_
    assert abs(excess / np.linalg.norm(X, axis=0)).max() < 1e-5
    # The least L1 norm over such moves puts a median class at zero.
    assert ((coef > 0).sum(axis=0) <= n_classes / 2).all()
    assert ((coef < 0).sum(axis=0) <= n_classes / 2).all()
