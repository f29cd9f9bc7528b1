"""Effects and means, against their definitions: predictions for changed rows, and differences."""

from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fitline


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(1), 1500
    table = pd.DataFrame(
        {
            "age": rng.uniform(20, 70, n),
            "dose": rng.gamma(4, 1, n),
            "city": rng.choice(["Bari", "Oslo", "Riga"], n),
            "ward": rng.integers(0, 30, n),
            "smoker": rng.integers(0, 2, n),
            "retired": rng.random(n) < 0.3,
            "years": rng.uniform(1, 3, n),
            "copies": rng.integers(1, 4, n),
        }
    )
    score = (table.age - 45) / 20 + 0.5 * table.smoker + (table.city == "Oslo") - table.dose / 4
    score += np.sin(table.ward) / 2
    return table.assign(
        cost=np.exp(score / 2 + rng.normal(size=n) / 2),
        ill=score + rng.logistic(size=n) > 0,
        visits=rng.poisson(table.years * np.exp(score / 2) * rng.gamma(3, 1 / 3, n)),
        grade=np.digitize(score + rng.logistic(size=n), [-1, 1]),
    )


KINDS = {
    "linear": ("cost", {}),
    "quantile": ("cost", {"quantile": 0.7}),
    "logit": ("ill", {"cov": "HC1"}),
    "probit": ("ill", {"link": "probit"}),
    "cloglog": ("ill", {"link": "cloglog"}),
    "poisson": ("visits", {"kind": "poisson"}),
    "negative binomial": ("visits", {"kind": "negative_binomial"}),
    "gamma": ("cost", {"kind": "gamma"}),
    "softmax": ("grade", {"kind": "logistic"}),
    "ordinal": ("grade", {"kind": "ordinal"}),
}
TERMS = {
    "additive": "age + smoker + city + retired",
    "interacting": "ns(age, 2) * smoker + city:log(dose) + city + retired:dose",
}


def mean_prediction(model, rows):
    if not model.classes:
        return np.array([model.predict(rows).mean()])
    return model.predict_proba(rows).mean(axis=0)[-1 if len(model.classes) == 2 else 0 :]


def by_definition(model, rows):
    """Return the effects of age, smoker, city and retired, in this order."""

    def contrast(name, high, low):
        above, below = (mean_prediction(model, rows.assign(**{name: v})) for v in (high, low))
        return above - below

    slope = contrast("age", rows.age + 1e-3, rows.age - 1e-3) / 2e-3
    cities = [contrast("city", city, "Bari") for city in ("Oslo", "Riga")]
    return np.concatenate(
        [slope, contrast("smoker", 1, 0), *cities, contrast("retired", True, False)]
    )


def with_terms(model, terms):
    """Return the model whose summary would show these coefficients."""
    fitted, family = model.fitted, model.fitted.family
    if cuts := len(family.own_parameters):
        family = family.with_own_parameters(terms[1 : 1 + cuts] - terms[0])
        w = np.r_[-terms[0], terms[1 + cuts :]][None]
    else:
        w = terms.reshape(family.n_contrasts, -1)
        w = np.vstack([0 * w[:1], w]) if len(w) > 1 else w
    return replace(model, fitted=replace(fitted, family=family, intercept=w[:, 0], coef=w[:, 1:]))


@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize("kind", KINDS)
def test_effects_and_their_errors_follow_the_definition(people, kind, terms):
    target, options = KINDS[kind]
    model, rows = fitline.fit(people, f"{target} ~ {TERMS[terms]}", **options), people[:150]

    found = model.effects(rows, "age", "smoker", "city", "retired")

    assert_allclose(found.estimate, by_definition(model, rows), rtol=1e-6, atol=1e-10)
    coef, root = model.summary.to_frame().coef.to_numpy(), np.linalg.cholesky(model.covariance)
    moved = [
        by_definition(with_terms(model, coef + step), rows) - found.estimate
        for step in 1e-4 * root.T
    ]
    assert_allclose(found.se, np.linalg.norm(moved, axis=0) / 1e-4, rtol=1e-3)
    assert found.level.drop_duplicates().tolist()[:4] == [None, 1, "Oslo", "Riga"]


@pytest.mark.parametrize("kind", ["linear", "logit", "cloglog", "poisson", "ordinal"])
def test_the_means_of_many_levels_are_each_levels_own(people, kind):
    target, options = KINDS[kind]
    model = fitline.fit(people, f"{target} ~ age + C(ward)", **options)
    expected = [mean_prediction(model, people.assign(ward=ward)) for ward in range(30)]
    found = model.means(people, "ward")
    assert_allclose(found.estimate, np.ravel(expected), rtol=1e-7)
    assert_allclose(found.se[found.level == 7], model.means(people, "ward", at=[7]).se, rtol=1e-6)


def test_a_risk_difference_and_its_error_are_the_textbooks():
    table = {"exposed": [0, 0, 1, 1], "ill": [0, 1, 0, 1], "n": [40, 10, 20, 30]}
    [effect] = fitline.fit(table, "ill ~ exposed", counts="n").effects(table).itertuples()
    assert (effect.estimate, effect.se**2) == pytest.approx((0.4, 0.2 * 0.8 / 50 + 0.6 * 0.4 / 50))


def test_counts_files_and_dask_give_the_effects_of_the_repeated_rows(people, tmp_path):
    formula = "visits ~ age * city + smoker + offset(log(years))"
    repeated = people.loc[people.index.repeat(people.copies)]
    expected = fitline.fit(repeated, formula, kind="poisson").effects(repeated)
    model = fitline.fit(people, formula, kind="poisson", counts="copies")
    people.to_csv(tmp_path / "people.csv", index=False)
    for data in (people, tmp_path / "people.csv", dd.from_pandas(people, npartitions=3)):
        found = model.effects(data)
        assert found.column.tolist() == ["age", "city", "city", "smoker"]
        assert_allclose(found[["estimate", "se"]], expected[["estimate", "se"]], rtol=1e-6)


def test_the_training_table_gives_the_rows_that_were_fitted(people):
    gappy = people.assign(cost=people.cost.mask(people.age > 60))
    model = fitline.fit(gappy, "cost ~ poly(age, 2)", where="city != 'Oslo'")
    fitted = people[(people.age <= 60) & (people.city != "Oslo")]
    assert_allclose(model.effects(gappy).estimate, model.effects(fitted[["age"]]).estimate)


def test_a_step_is_an_effect_and_two_values_can_be_contrasted(people):
    model = fitline.fit(people, "cost ~ I(age > 50) + dose + I(dose**2)")
    b, found = model.coefficients, model.effects(people, "age", between={"dose": (2, 5)})
    assert found.column.tolist() == ["I(age > 50)", "dose"]
    expected = [b["I(age > 50)"], 3 * b["dose"] + 21 * b["I(dose ** 2)"]]
    assert_allclose(found.estimate, expected)
    assert found.se[1] == pytest.approx(model.test("3 * dose + 21 * `I(dose ** 2)` = 0").se)


def test_two_columns_are_set_together(people):
    model = fitline.fit(people, "cost ~ age * city")
    found = model.means(people, "age", "city", at=[30, 60])
    rows = found.rename(columns={"level": "age"})[["age", "city"]].astype({"age": float})
    assert len(found) == 6
    assert_allclose(found.estimate, model.predict(rows))
    assert_allclose(found[["ci_low", "ci_high"]], model.predict_interval(rows, "confidence"))


@pytest.mark.parametrize(
    ("target", "undo"),
    [
        ("log(cost)", np.exp),
        ("log2(cost)", np.exp2),
        ("log1p(cost)", np.expm1),
        ("log(cost + 1)", np.expm1),
    ],
)
def test_a_back_transformed_prediction_is_duans(people, target, undo):
    model = fitline.fit(people, f"{target} ~ age + city")
    scores, residuals = model.predict(people[:50]), model.residuals(people)
    smeared = undo(scores[:, None] + residuals).mean(axis=1)
    assert_allclose(model.predict(people[:50], back_transform=True), smeared)
    limits = model.predict_interval(people[:50], back_transform=True)
    assert_allclose(limits, undo(model.predict_interval(people[:50])))
    in_oslo = model.predict(people.assign(city="Oslo"), back_transform=True).mean()
    assert model.means(people, "city", back_transform=True).estimate[1] == pytest.approx(in_oslo)


@pytest.mark.filterwarnings("ignore")
def test_what_the_data_cannot_tell_is_missing(people):
    twins = people.assign(months=12 * people.age)
    found = fitline.fit(twins, "ill ~ age + months + dose + city").effects(twins)
    assert found.estimate.isna().tolist() == [True, True, False, False, False]

    no_cell = people[(people.city != "Riga") | (people.smoker == 0)]
    found = fitline.fit(no_cell, "cost ~ city * smoker").means(no_cell, "city")
    assert found.estimate.isna().tolist() == [False, False, True]

    healthy_riga = people.assign(ill=people.ill & (people.city != "Riga"))
    found = fitline.fit(healthy_riga, "ill ~ city + age").effects(healthy_riga)
    assert found.se.isna().tolist() == [False, True, False]
    assert fitline.fit(people, "ill ~ age", C=1).effects(people).se.isna().all()


def test_residuals_are_the_textbooks(people):
    gappy = people.assign(age=people.age.mask(people.index == 3))
    model = fitline.fit(gappy, "visits ~ age + offset(log(years))", kind="poisson")
    y, mean = people.visits.to_numpy(), model.predict(gappy)
    assert_allclose(model.residuals(gappy, "response"), y - mean)
    assert_allclose(model.residuals(gappy, "pearson"), (y - mean) / mean**0.5)
    assert np.nansum(model.residuals(gappy) ** 2) == pytest.approx(model.summary.deviance)
    assert np.isnan(model.residuals(gappy)).nonzero()[0].tolist() == [3]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m, d: m.means(d, "town"), "none of the model's terms"),
        (lambda m, d: m.means(d), "Name the column"),
        (lambda m, d: m.means(d, "city", at=["Rome"]), "no level 'Rome'"),
        (lambda m, d: m.means(d, "age", at=["old"]), "holds numbers"),
        (lambda m, d: m.effects(d, between={"age": 30}), "two values"),
        (lambda m, d: m.effects(d, back_transform=True), "undoes the logarithm"),
        (lambda m, d: m.residuals(d, "working"), "has the residuals"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(people, ask, message):
    with pytest.raises(fitline.InputError, match=message):
        ask(fitline.fit(people, "cost ~ age + city"), people)
