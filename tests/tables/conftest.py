import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def sales():
    """Numbers, text, codes and a boolean, with a target of each kind."""
    rng, n = np.random.default_rng(0), 400
    frame = pd.DataFrame(
        {
            "x": rng.uniform(1, 9, n),
            "z": rng.normal(size=n),
            "g": rng.choice(["a", "b", "C"], n),
            "h": rng.choice(["u", "v"], n),
            "k": rng.choice([2, 10, 1], n),
            "flag": rng.random(n) < 0.4,
            "w": rng.integers(1, 4, n),
            "firm": rng.integers(0, 30, n),
        }
    )
    signal = 0.4 * frame.x - frame.z + (frame.g == "b")
    return frame.assign(
        y=10 + signal + rng.normal(size=n),
        sold=np.where(signal + rng.logistic(size=n) > 2, "yes", "no"),
        grade=pd.cut(signal + 2 * rng.logistic(size=n), [-99, 1, 3, 99], labels=False) + 1,
    )
