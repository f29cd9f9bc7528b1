"""Estimators in other people's tools: pickle, MLflow and skl2onnx. The last two are optional."""

import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitline

RNG = np.random.default_rng(0)
X = RNG.normal(1, 2, (150, 3))
SIGNAL = X @ [0.3, -0.2, 0.1]
AMOUNT = RNG.poisson(np.exp(SIGNAL + RNG.normal(0, 0.5, 150))) + 1.0
THREE = np.digitize(SIGNAL + RNG.logistic(size=150), [-0.5, 1]) * 2 + 1
WORDS = np.array(["low", "中", "top"])[THREE // 2]
CASES = [
    (fitline.LinearRegression(), AMOUNT),
    (fitline.Ridge(), np.column_stack([AMOUNT, SIGNAL])),
    (fitline.RidgeCV(), AMOUNT),
    (fitline.Lasso(0.1), AMOUNT),
    (fitline.ElasticNetCV(alphas=3), AMOUNT),
    (fitline.PoissonRegressor(), AMOUNT),
    (fitline.NegativeBinomialRegressor(), AMOUNT),
    (fitline.GammaRegressor(), AMOUNT),
    (fitline.TweedieRegressor(), AMOUNT),
    (fitline.QuantileRegressor(), AMOUNT),
    (fitline.LogisticRegression(), THREE > 2),
    (fitline.LogisticRegression(link="probit", threshold=0.7), THREE > 2),
    (fitline.LogisticRegression(link="cloglog"), np.where(THREE > 2, "yes", "no")),
    (fitline.LogisticRegression(), WORDS),
    (fitline.LogisticRegressionCV(Cs=2), THREE),
    (fitline.OrdinalRegression(), THREE),
    (fitline.RidgeClassifier(), WORDS),
    (fitline.RidgeClassifierCV(), THREE > 2),
]
each_case = pytest.mark.parametrize(("model", "y"), CASES, ids=[repr(case[0]) for case in CASES])


def fitted_pipeline(model, y):
    return make_pipeline(StandardScaler(), clone(model)).fit(X, y)


@each_case
def test_a_pickle_names_no_class_of_ours_but_the_estimator(model, y):
    """skops, which is MLflow's format, must be told to trust each class that a file names."""
    named = set()

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module.partition(".")[0], name))
            return super().find_class(module, name)

    model = clone(model).fit(X, y)
    loaded = Unpickler(io.BytesIO(pickle.dumps(model))).load()
    assert {name for package, name in named if package != "numpy"} == {type(model).__name__}
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert loaded.history_ == model.history_


@pytest.mark.parametrize("serialization", ["skops", "cloudpickle"])
@each_case
def test_mlflow_saves_and_loads(model, y, serialization, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    mlflow = pytest.importorskip("mlflow", "3.19")
    pipeline, kind = fitted_pipeline(model, y), type(model)
    mlflow.sklearn.save_model(
        pipeline,
        tmp_path / "model",
        serialization_format=serialization,
        skops_trusted_types=[f"{kind.__module__}.{kind.__name__}"],
        pip_requirements=["fitline"],
    )
    for flavour in (mlflow.sklearn, mlflow.pyfunc):
        loaded = flavour.load_model(str(tmp_path / "model"))
        assert_array_equal(loaded.predict(X), pipeline.predict(X))


def run_onnx(graph, rows):
    runtime = pytest.importorskip("onnxruntime")
    return runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 2e-5), (np.float64, 2e-7)])
@each_case
def test_skl2onnx_converts_a_pipeline(model, y, dtype, error):
    skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
    pipeline, rows = fitted_pipeline(model, y), X.astype(dtype)
    options = {"zipmap": False} if is_classifier(model) else None
    found = run_onnx(skl2onnx.to_onnx(pipeline, rows[:1], options=options), rows)
    if not is_classifier(model):
        assert_allclose(found[0], pipeline.predict(X).reshape(len(X), -1), error, error)
        return
    assert_array_equal(found[0], pipeline.predict(X))
    if hasattr(model, "predict_proba"):
        assert_allclose(found[1], pipeline.predict_proba(X), atol=error)


def test_skl2onnx_gives_a_dict_of_probabilities_by_default_and_scores_on_request():
    skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
    pipeline, rows = fitted_pipeline(fitline.LogisticRegression(), WORDS), X.astype(np.float32)
    first = run_onnx(skl2onnx.to_onnx(pipeline, rows[:1]), rows)[1][0]
    expected = dict(zip(pipeline.classes_, pipeline.predict_proba(X)[0], strict=True))
    assert first == pytest.approx(expected, abs=1e-5)
    options = {id(pipeline[-1]): {"zipmap": False, "raw_scores": True}}
    raw = skl2onnx.to_onnx(pipeline, rows[:1], options=options)
    assert_allclose(run_onnx(raw, rows)[1], pipeline.decision_function(X), atol=1e-5)


def test_skl2onnx_may_be_imported_first():
    pytest.importorskip("skl2onnx", exc_type=ImportError)
    program = (
        "import skl2onnx, fitline, numpy; X = numpy.eye(3);"
        "skl2onnx.to_onnx(fitline.Ridge().fit(X, [1, 2, 4]), X)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
