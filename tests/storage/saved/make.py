"""Writes the model files that every later version must still open, and what they must predict.

Run it only when the format gains a version, and keep the older files. The expected values come
from statsmodels and scikit-learn.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from sklearn.linear_model import Ridge

import fitline
from fitline.storage import VERSION


def main() -> None:
    rng, n = np.random.default_rng(7), 120
    frame = pd.DataFrame({"x": rng.uniform(1, 5, n), "z": rng.normal(size=n)})
    frame["city"] = rng.choice(["Bari", "Cork", "上海"], n)
    signal = frame.x - frame.z + (frame.city == "Cork") - 3
    frame["y"] = signal + rng.normal(size=n)
    frame["sold"] = 1 * (signal + rng.logistic(size=n) > 0)
    frame["grade"] = np.digitize(signal + rng.logistic(size=n), [-1, 1])
    X, new = frame[["x", "z"]], frame[["x", "z", "city"]].head(4)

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

    folder = Path(__file__).parent
    for name, model in models.items():
        model.save(folder / f"{name}-{VERSION}.json")
    content = {"rows": new.to_dict("list"), "models": expected}
    (folder / "expected.json").write_text(json.dumps(content, default=np.ndarray.tolist) + "\n")


if __name__ == "__main__":
    main()
