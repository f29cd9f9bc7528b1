"""A fit with absorbed effects is the fit with a dummy for each level, here made by statsmodels."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import linalg, sparse

import fitline
from fitline.fitting.absorbed import levels, schur
from fitline.linalg import level_kernels
from fitline.passes import by_level
from fitline.reading import spill


def panel(shape, seed=0, workers=150, firms=25, years=5):
    rng = np.random.default_rng(seed)
    home, size = rng.integers(0, firms, (workers, 1)), (workers, years)
    firm = {
        "mixed": rng.integers(0, firms, size),
        "chain": (home + (rng.random(size) < 0.15).cumsum(axis=1)).clip(max=firms - 1),
        "islands": home // 5 * 5 + rng.integers(0, 5, size),
    }[shape]
    worker, year = np.divmod(np.arange(workers * years), years)
    table = pd.DataFrame({"worker": worker, "year": year, "firm": firm.ravel()})
    effects = rng.normal(size=workers)[worker] + np.sin(table.firm) + year / 5
    table["x"] = 1e6 + effects + rng.normal(size=len(table))
    table["z"] = rng.lognormal(size=len(table)) * 1e-6
    table["w"], table["hours"] = rng.uniform(0.2, 3, (2, len(table)))
    score = (table.x - 1e6) / 3 + effects / 2
    table["y"] = score + rng.normal(size=len(table)) * table.w
    table["visits"] = 1 + rng.poisson(table.hours * np.exp(score))
    return table.groupby("firm").filter(lambda rows: len(rows) > 1).sample(frac=1, random_state=0)


def with_dummies(table, effects):
    """Return x and z, and then a basis of the dummies."""
    dummies = [pd.get_dummies(table.groupby(e.split(":")).ngroup(), dtype=float) for e in effects]
    return np.c_[table.x - 1e6, table.z * 1e6, linalg.orth(np.hstack(dummies), 1e-10)]


def assert_same(model, reference, rows):
    terms = model.summary.to_frame()
    assert_allclose(terms.coef * [1, 1e-6], reference.params[:2], rtol=1e-7)
    assert_allclose(terms.se * [1, 1e-6], reference.bse[:2], rtol=1e-6)
    assert_allclose(model.predict(rows), reference.fittedvalues, rtol=1e-6, atol=1e-6)
    assert model.summary.df_residual == reference.df_resid
    assert model.summary.converged


@pytest.fixture(params=["arrays", "sorted", "unsorted", "short blocks"])
def route(request, monkeypatch):
    if request.param != "arrays":
        monkeypatch.setattr(levels, "FEWEST_COMPILED_ROWS", 0)
    if request.param in ("unsorted", "short blocks"):
        monkeypatch.setattr(levels.Levels, "is_sorted", False)
    if request.param == "short blocks":
        monkeypatch.setattr(by_level, "LEVELS_PER_ROW", 0)


@pytest.mark.parametrize("effects", ["worker", "firm + worker", "worker + firm + year"])
@pytest.mark.parametrize("shape", ["mixed", "chain", "islands"])
def test_a_linear_fit(shape, effects, route):
    table = panel(shape)
    X = with_dummies(table, effects.split(" + "))
    model = fitline.fit(table, f"y ~ x + z | {effects}")
    reference = sm.OLS(table.y.to_numpy(), X, hasconst=True).fit()
    assert_same(model, reference, table)
    summary = model.summary
    assert (summary.r2, summary.adjusted_r2) == pytest.approx(
        (reference.rsquared, reference.rsquared_adj)
    )
    assert summary.within_r2 == pytest.approx(
        1 - reference.ssr / sm.OLS(table.y, X[:, 2:]).fit().ssr
    )


@pytest.mark.parametrize("shape", ["mixed", "chain", "islands"])
def test_weights_and_robust_errors(shape):
    table = panel(shape, seed=1)
    model = fitline.fit(table, "y ~ x + z | worker + firm", weights="w", cov="HC1")
    X = with_dummies(table, ["worker", "firm"])
    assert_same(model, sm.WLS(table.y.to_numpy(), X, table.w.to_numpy()).fit(cov_type="HC1"), table)


@pytest.mark.parametrize("shape", ["mixed", "chain", "islands"])
def test_a_poisson_fit_with_an_exposure(shape, route):
    table = panel(shape, seed=2)
    formula = "visits ~ x + z + offset(log(hours)) | worker + firm + year"
    model = fitline.fit(table, formula, kind="poisson", cov="classical")
    X, family = with_dummies(table, ["worker", "firm", "year"]), sm.families.Poisson()
    glm = sm.GLM(table.visits.to_numpy(), X, family, exposure=table.hours.to_numpy())
    reference = glm.fit(tol=1e-13)
    assert_same(model, reference, table)
    assert (model.summary.deviance, model.summary.aic) == pytest.approx(
        (reference.deviance, reference.aic)
    )


def test_pairs_and_nested_effects_cost_only_their_own_parameters():
    table = panel("mixed", firms=8).assign(industry=lambda rows: rows.firm // 3)
    model = fitline.fit(table, "y ~ x + z | industry + firm:year + worker + year")
    reference = sm.OLS(table.y.to_numpy(), with_dummies(table, ["firm:year", "worker"])).fit()
    assert_same(model, reference, table)
    effects = model.fixed_effects
    total = effects["firm:year"][list(zip(table.firm, table.year, strict=True))].to_numpy()
    total = total + sum(
        effects[name][table[name]].to_numpy() for name in ("industry", "worker", "year")
    )
    slopes = list(model.coefficients.values())
    assert_allclose(total + table[["x", "z"]] @ slopes, reference.fittedvalues, atol=1e-6)


def test_effects_within_the_clusters_cost_no_degrees_of_freedom():
    table = panel("mixed").assign(team=lambda rows: rows.worker // 3)
    model = fitline.fit(table, "y ~ x + z | worker + year", cluster="team")
    options = {"groups": table.team, "use_correction": False}
    X = with_dummies(table, ["worker", "year"])
    reference = sm.OLS(table.y.to_numpy(), X).fit(cov_type="cluster", cov_kwds=options)
    factor = 50 / 49 * (len(table) - 1) / (len(table) - 2 - 5)
    assert_allclose(
        model.summary.to_frame().se * [1, 1e-6], reference.bse[:2] * factor**0.5, rtol=1e-6
    )


@pytest.mark.parametrize("factoring", [np.inf, 0])
def test_a_long_chain_of_firms_is_solved(factoring, monkeypatch):
    """Each worker joins two neighbouring firms, so the firms' effects are sums of differences."""
    monkeypatch.setattr(schur, "MOST_FACTORING", factoring)
    rng, n = np.random.default_rng(0), 1800
    worker = np.arange(4 * n) // 2
    table = pd.DataFrame({"worker": worker, "firm": worker // 2 + np.arange(4 * n) % 2})
    table["x"] = rng.normal(size=4 * n) + np.sqrt(table.firm)
    table["y"] = 2 * table.x + table.firm / 10 + rng.normal(size=4 * n)
    dx, dy = (table[name].to_numpy().reshape(n, 2, 2) @ [-1, 1] @ [-1, 1] for name in "xy")
    model = fitline.fit(table, "y ~ x | worker + firm")
    slope = dx @ dy / (dx @ dx)
    assert model.coefficients["x"] == pytest.approx(slope, rel=1e-9)
    steps = ((table.y - slope * table.x).to_numpy().reshape(n, 2, 2) @ [-1, 1]).mean(axis=1)
    assert_allclose(model.fixed_effects["firm"], np.r_[0, steps.cumsum()], atol=1e-5)


def test_files_larger_than_memory_and_dask_give_the_same(tmp_path, monkeypatch):
    table, formula = panel("chain"), "visits ~ x + z | worker + firm"
    expected = fitline.fit(table, formula, kind="poisson", cluster="firm")
    for part in range(3):
        table[part::3].to_parquet(tmp_path / f"part{part}.parquet")
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    for data in (str(tmp_path / "part*.parquet"), dd.from_pandas(table, npartitions=2)):
        model = fitline.fit(data, formula, kind="poisson", cluster="firm")
        assert_allclose(model.summary.to_frame(), expected.summary.to_frame(), rtol=1e-6)


def test_a_column_that_the_effects_explain_has_no_test():
    table = panel("chain").assign(
        born=lambda rows: 1950 + rows.worker % 37,
        age=lambda rows: rows.year - rows.born + np.sqrt(rows.firm),
        twin=lambda rows: 1e6 * rows.z + np.cos(rows.firm),
    )
    with pytest.warns(fitline.CollinearityWarning, match="absorbed effects: 'born', 'age', 'twin'"):
        model = fitline.fit(table, "y ~ born + x + age + z + twin | worker + firm + year")
    reference = sm.OLS(table.y.to_numpy(), with_dummies(table, ["worker", "firm", "year"])).fit()
    terms = model.summary.to_frame()
    assert_allclose(terms.se[["x", "z"]] * [1, 1e-6], reference.bse[:2], rtol=1e-6)
    assert terms.p.isna().tolist() == model.effects(table).estimate.isna().tolist()
    assert model.summary.aliased == ("born", "age", "twin")


def test_singletons_and_levels_of_zeros_are_left_out_in_turn(tmp_path):
    table = panel("mixed")
    extra = table[:5].assign(
        worker=[900, 900, 901, 901, 901], firm=[70, 71, 71, 0, 1], visits=[3, 2, 0, 0, 0]
    )
    whole, formula = pd.concat([table, extra]), "visits ~ x + z | worker + firm"
    fitline.fit(whole, formula, kind="poisson").save(tmp_path / "model.json")
    model, expected = (
        fitline.load(tmp_path / "model.json"),
        fitline.fit(table, formula, kind="poisson"),
    )
    assert_allclose(model.summary.to_frame(), expected.summary.to_frame(), rtol=1e-6)
    assert "Left out 3 rows whose level has only zeros." in model.notes
    assert any(note.startswith("Left out 2 rows that are alone") for note in model.notes)
    assert np.isnan(model.predict(whole)).tolist() == [False] * len(table) + [True] * 5
    with pytest.raises(fitline.InputError, match="'worker', row 0: 999 was not in the training"):
        model.predict(table.reset_index().assign(worker=999))


def test_a_column_that_marks_only_zeros_is_separated():
    table = panel("mixed")
    closed = (table.year == 0) & (table.worker < 20)
    table = table.assign(closed=closed, visits=table.visits * ~closed)
    with pytest.warns(fitline.SeparationWarning, match="'closed'"):
        model = fitline.fit(
            table, "visits ~ x + closed | worker + firm", kind="poisson", cov="classical"
        )
    expected = fitline.fit(
        table[~closed], "visits ~ x | worker + firm", kind="poisson", cov="classical"
    )
    found = model.summary.to_frame()
    assert_allclose(found.loc[["x"]], expected.summary.to_frame(), rtol=1e-5)
    assert np.isnan(found.se["closed"])


def test_a_prediction_across_two_islands_is_called_undetermined():
    table = panel("islands")
    model = fitline.fit(table, "y ~ x | worker + firm")
    assert any("5 sets" in note for note in model.notes)
    with pytest.warns(fitline.CollinearityWarning, match="for 3 row"):
        model.predict(table[:3].assign(firm=(table.firm[:3] + 5) % 25))


@pytest.mark.parametrize("seed", range(20))
def test_connected_sets_are_scipys(seed):
    rng = np.random.default_rng(seed)
    left, right = rng.integers(0, 60, (2, rng.integers(20, 90)))
    level_kernels.join(roots := np.arange(60), left, right)
    for _ in range(6):
        roots = roots[roots]
    graph = sparse.coo_array((np.ones(len(left)), (left, right)), shape=(60, 60))
    labels = sparse.csgraph.connected_components(graph)[1]
    assert np.array_equal(roots[:, None] == roots, labels[:, None] == labels)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("I(y > 0) ~ x | worker", {}, "only by linear and Poisson"),
        ("visits ~ x | worker", {"kind": "gamma"}, "only by linear and Poisson"),
        ("y ~ x | worker", {"alpha": 1}, "A penalty cannot go"),
        ("y ~ x | worker", {"solver": "gd"}, "solver cannot go"),
        ("y ~ x | worker", {"cov": "HC3"}, "needs leverages"),
        ("y ~ x | worker:year", {}, "No rows are left"),
    ],
)
def test_what_cannot_work_is_refused(formula, options, message):
    with pytest.raises(fitline.InputError, match=message):
        fitline.fit(panel("mixed"), formula, **options)
