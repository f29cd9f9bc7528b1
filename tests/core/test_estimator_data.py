"""What estimators read, what they refuse, and what they save."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fitline
from fitline import InputError, LinearRegression, LogisticRegression

FRAMES = {
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow-backed": lambda columns: pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_frames_of_mixed_types(book, make):
    columns = {"a": book.rng.normal(size=80), "b": np.arange(80), "c": np.arange(80) % 3 == 0}
    X = np.column_stack(list(columns.values()))
    y = book.target(X, 2)
    frame, target = make(columns), make({"y": np.array(["no", "yes"])[y]})["y"]
    model = LogisticRegression().fit(frame, target)
    assert_allclose(book.w(model), book.newton(X, y).w)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert model.score(frame, target) == np.mean((model.decision_function(frame) > 0) == y)
    with pytest.raises(InputError, match="Column 'b', row 2"):
        LinearRegression().fit(make({"a": [1.5, 2, 4], "b": [1, 2, None]}), [1, 2, 3])


@pytest.mark.parametrize("dtype", ["<f4", ">f8"])
def test_a_read_only_memory_map(book, tmp_path, dtype):
    X = book.columns(36_000, 3).astype(dtype)
    y = book.target(X.astype(float))
    np.save(tmp_path / "X.npy", X)
    model = LinearRegression().fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    assert_allclose(book.w(model), book.least_squares(X.astype(float), y), rtol=1e-11)


@pytest.mark.parametrize("model", [LinearRegression(), fitline.Ridge(1e-9), fitline.Lasso(1e-11)])
def test_repeated_sparse_entries_add_up_and_stay_as_they_were(book, model):
    values, columns = book.rng.normal(size=600), book.rng.integers(0, 4, 600)
    X = sparse.csr_array((values.copy(), columns.copy(), np.arange(0, 601, 3)), (200, 4))
    y = book.target(X.toarray())
    assert_allclose(book.w(model.fit(X, y)), book.least_squares(X.toarray(), y), rtol=1e-6)
    assert_array_equal(X.data, values)
    assert_array_equal(X.indices, columns)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (([[1], [2], ["x"]], [1, 2, 3]), "row 2.*'x'"),
        (([[1], [2], [3]], [1, np.nan, 3]), "row 1.*NaN"),
        (([[1], [2], [3]], [1, 2]), "3 rows.*2"),
        (([[1], [2], [3]], [1, 2, 3], [1, -1, 1]), "row 1.*negative"),
        (([[1], [2], [3]], [1, 2, 3], [0, 0, 0]), "weight is zero"),
        (([1, 2, 3], [1, 2, 3]), "2D"),
    ],
)
@pytest.mark.parametrize("kind", [LinearRegression, LogisticRegression])
def test_bad_input_is_named(kind, data, message):
    with pytest.raises(InputError, match=message):
        kind().fit(*data)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (LinearRegression(), 0),
        (fitline.SimpleLinearRegression(), 0),
        (fitline.Ridge(penalty_factor=np.array([0, 1.5])), 0),
        (fitline.Lasso(0.1), 0),
        (fitline.ElasticNet(0.1), 0),
        (fitline.RidgeCV(), 0),
        (fitline.LassoCV(alphas=3), 0),
        (fitline.ElasticNetCV(alphas=3, l1_ratio=[0.5, 1]), 0),
        (LogisticRegression(class_weight={0: 2}, threshold=0.3), 2),
        (LogisticRegression(), 3),
        (fitline.LogisticRegressionCV(Cs=2), 3),
    ],
    ids=repr,
)
def test_a_saved_model_comes_back_to_the_bit(book, tmp_path, model, n_classes):
    X = book.columns(100, 2)
    y = book.target(X, n_classes)
    X = X[:, 0] if isinstance(model, fitline.SimpleLinearRegression) else X
    model.fit(X, y).save(tmp_path / "model.json")
    loaded = fitline.load(tmp_path / "model.json")
    assert type(loaded) is type(model)
    assert_array_equal(book.w(loaded), book.w(model))
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert loaded.summary(X, y).to_dict() == model.summary(X, y).to_dict()
    assert_array_equal(book.w(loaded.fit(X, y)), book.w(model))
