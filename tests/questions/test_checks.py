"""A fault that matters gets a note with its cure, and a sound model gets none."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import fitline

CURES = ("cov='HAC'", "cov='robust'", "Check the row", "collinearity", "write C(")


def cures(table, formula="y ~ x + z", **options):
    notes = " ".join(fitline.fit(table, formula, **options).notes)
    return [cure for cure in CURES if cure in notes]


def sound(n, seed=0):
    x, z, e = np.random.default_rng(seed).normal(size=(3, n))
    return pd.DataFrame({"x": x, "z": z, "e": e, "y": x + e, "day": np.arange(n)})


@pytest.mark.parametrize("n", [30, 300, 20_000])
def test_a_sound_model_gets_no_note(n):
    assert sum(bool(cures(sound(n, seed))) for seed in range(60)) <= 1
    assert cures(sound(n).sort_values("y")) == []


@pytest.mark.parametrize("n", [300, 20_000])
def test_each_fault_gets_its_own_cure(n):
    table = sound(n)
    x, e = (signal.lfilter([1], [1, -0.8], table[name]) for name in "xe")
    drifting = table.assign(x=x, y=x + e)
    assert cures(drifting) == ["cov='HAC'"]
    assert cures(drifting, time="day") == []

    fanning = table.assign(y=table.x + table.e * table.x.abs())
    assert cures(fanning) == ["cov='robust'"]
    assert cures(fanning, cov="robust") == []

    mistyped = table.assign(x=table.x.mask(table.index == 123 + n // 3, 1e4))
    assert cures(mistyped, cov="HC0") == ["Check the row"]
    assert f"row {123 + n // 3})" in fitline.fit(mistyped, "y ~ x").notes[-1]

    assert cures(table.assign(z=table.x + table.z / n**0.5 / 2)) == ["collinearity"]
    assert cures(table.assign(x=table.x + 100), "y ~ x + I(x**2)") == []

    codes = 1 + table.index % 4
    assert cures(table.assign(z=codes, y=table.y + (codes == 2))) == ["write C("]
    assert cures(table.assign(z=codes, y=table.y + codes)) == []


def test_a_better_kind_is_named():
    table = sound(50).assign(claims=np.arange(50) % 4, years=np.arange(1, 51))
    assert "kind='poisson'" in fitline.fit(table, "claims ~ x + offset(log(years))").notes[-1]
    table["grade"] = pd.Categorical.from_codes(
        table.claims % 3, ["low", "mid", "high"], ordered=True
    )
    assert "kind='ordinal'" in fitline.fit(table, "grade ~ x").notes[0]
    with pytest.raises(fitline.InputError, match="order of the classes of 'grade' is not known"):
        fitline.fit(table.assign(grade=table.grade.cat.as_unordered()), "grade ~ x", kind="ordinal")


@pytest.mark.filterwarnings("ignore")
def test_a_factor_that_costs_the_errors_is_offered_absorption():
    table = sound(10_000).assign(firm=np.arange(10_000) // 2)
    assert fitline.fit(table, "y ~ x + C(firm)").notes[-1].endswith("| firm.")
