"""Writes the model files that every later version must still open, and what they must predict.

It writes only the files that are absent, so run it when the format gains a version or a record.
The expected values come from statsmodels and scikit-learn.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import QuantileRegressor, Ridge, RidgeCV
from statsmodels.miscmodels.ordinal_model import OrderedModel

import fitline
from fitline.storage import VERSION


def other_kinds(frame, new):
    """Yield a name, a model, and what its methods must give for the new rows."""
    families, log, probit = sm.families, sm.families.links.Log(), sm.families.links.Probit()
    for name, formula, options, family in [
        ("poisson", "visits ~ x + city", {"kind": "poisson"}, families.Poisson()),
        ("gamma", "cost ~ x + city", {"kind": "gamma"}, families.Gamma(log)),
        ("tweedie", "cost ~ x", {"power": 1.3}, families.Tweedie(log, 1.3)),
    ]:
        expected = smf.glm(formula, frame, family=family).fit(tol=1e-13).predict(new)
        yield name, fitline.fit(frame, formula, **options), {"predict": expected}

    shares = smf.glm("I(wins / 8) ~ x", frame, family=families.Binomial(probit)).fit(tol=1e-13)
    model = fitline.fit(frame, "cbind(wins, 8 - wins) ~ x", link="probit")
    yield "trials", model, {"predict": shares.predict(new)}

    counts = smf.negativebinomial("visits ~ x", frame).fit(disp=0, gtol=1e-9, maxiter=500)
    model = fitline.fit(frame, "visits ~ x", kind="negative_binomial")
    yield "negative_binomial", model, {"predict": counts.predict(new)}

    ordered = OrderedModel(frame.grade, frame[["x", "z"]], distr="logit")
    expected = ordered.fit(method="newton", disp=0).predict(new[["x", "z"]]).to_numpy()
    model = fitline.fit(frame, "grade ~ x + z", kind="ordinal")
    yield "ordinal", model, {"predict_proba": expected}

    expected = (
        QuantileRegressor(quantile=0.31, alpha=0).fit(frame[["x"]], frame.y).predict(new[["x"]])
    )
    yield "quantile", fitline.fit(frame, "y ~ x", quantile=0.31), {"predict": expected}


def other_records(frame, new):
    """Yield models that hold the records which plain ones lack."""
    # Each firm lies in one city, so the two effects fall into three connected sets.
    expected = smf.ols("y ~ x + z + firm", frame).fit().predict(new)
    yield "absorbed", fitline.fit(frame, "y ~ x + z | firm + city"), {"predict": expected}

    expected = smf.ols("y ~ x * city", frame).fit().predict(new)
    yield "groups", fitline.fit(frame, "y ~ x", by="city"), {"predict": expected}

    rng = np.random.default_rng(8)
    long = pd.DataFrame({"shop": np.arange(600) % 100, "x": rng.random(600), "y": rng.random(600)})
    long = pd.concat([long, long[:1].assign(shop=100, x=np.nan)], ignore_index=True)
    expected = smf.ols("y ~ x * C(shop)", long[:600]).fit().predict(new)
    yield "many_groups", fitline.fit(long, "y ~ x", by="shop"), {"predict": expected}

    gappy = frame.assign(x=frame.x.mask(frame.z < -1))
    rules = {"missing": "fill", "unseen": "average", "test_size": 0.25, "test_latest": "z"}
    model = fitline.fit(gappy, "y ~ ns(x, 1) + city + I(2 * x)", where="z > -2", **rules)
    kept = gappy[gappy.z > -2].sort_values("z")[: model.summary.n_rows]
    kept = kept.assign(x=kept.x.fillna(0), gap=1.0 * kept.x.isna())
    expected = smf.ols("y ~ x + gap + city", kept).fit().predict(new.assign(gap=0.0))
    yield "gaps", model, {"predict": expected}

    # Under partial separation, the other rows get nearly the fit that they would have alone.
    sold = frame.sold.mask(frame.z > 1.3, 0)
    expected = smf.logit("sold ~ x", frame[frame.z <= 1.3]).fit(disp=0).predict(new)
    model = fitline.fit(frame.assign(sold=sold), "sold ~ x + I(z > 1.3)")
    yield "separated", model, {"predict": 1 * (expected > 0.5)}

    X, alphas = frame[["x", "z"]], [0.1, 3, 100]
    expected = RidgeCV(alphas).fit(X, frame.y).predict(new[["x", "z"]])
    yield "estimator_cv", fitline.RidgeCV(alphas).fit(X, frame.y), {"predict": expected}


def main() -> None:
    warnings.simplefilter("ignore", fitline.FitlineWarning)
    rng, n = np.random.default_rng(7), 120
    frame = pd.DataFrame({"x": rng.uniform(1, 5, n), "z": rng.normal(size=n)})
    frame["city"] = rng.choice(["Bari", "Cork", "上海"], n)
    signal = frame.x - frame.z + (frame.city == "Cork") - 3
    frame["y"] = signal + rng.normal(size=n)
    frame["sold"] = 1 * (signal + rng.logistic(size=n) > 0)
    frame["grade"] = np.digitize(signal + rng.logistic(size=n), [-1, 1])
    frame["cost"] = rng.gamma(2, np.exp(signal / 3))
    frame["visits"] = rng.poisson(2 * frame.cost)
    frame["wins"] = rng.binomial(8, 1 / (1 + np.exp(-signal)))
    frame["firm"], frame["shop"] = frame.city + rng.choice(["1", "2"], n), np.arange(n) % 100
    X, new = frame[["x", "z"]], frame[["x", "z", "city", "firm", "shop"]].head(4)

    models = {
        "linear": fitline.fit(frame, formula="y ~ poly(x, 2) + scale(z) * city"),
        "binary": fitline.fit(frame, formula="sold ~ log(x) + z + city"),
        "softmax": fitline.fit(frame, formula="grade ~ x + city", kind="logistic"),
        "estimator": fitline.Ridge(alpha=3.0).fit(X, frame.y),
    }
    line = smf.ols("y ~ x + I(x**2) + z * city", frame).fit().get_prediction(new)
    binary = smf.logit("sold ~ np.log(x) + z + city", frame).fit(disp=0).predict(new)
    softmax = smf.mnlogit("grade ~ x + city", frame).fit(disp=0).predict(new)
    ridge = Ridge(alpha=3.0).fit(X, frame.y).predict(X.head(4))
    expected = {
        "linear": {"predict": line.predicted_mean, "predict_interval": line.conf_int(obs=True)},
        "binary": {"predict_proba": np.column_stack([1 - binary, binary])},
        "softmax": {"predict_proba": softmax.to_numpy()},
        "estimator": {"predict": ridge},
    }
    for name, model, methods in [*other_kinds(frame, new), *other_records(frame, new)]:
        models[name], expected[name] = model, methods

    folder = Path(__file__).parent
    for name, model in models.items():
        if not (path := folder / f"{name}-{VERSION}.json").exists():
            model.save(path)
    content = {"rows": new.to_dict("list"), "models": expected}
    text = json.dumps(content, default=lambda values: values.tolist())
    (folder / "expected.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
