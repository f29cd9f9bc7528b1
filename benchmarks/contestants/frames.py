"""Linear fits of y to a data frame that is already in memory. The answer is the predictions."""

from importlib import import_module

from benchmarks.case import Call, Contestant

READERS = {
    "pandas": ("pandas", "read_parquet"),
    "polars": ("polars", "read_parquet"),
    "arrow": ("pyarrow.parquet", "read_table"),
}


def read_frame(data, frame):
    module, function = READERS[frame]
    return getattr(import_module(module), function)(data["table"])


def fit_fitline(data, model, frame):
    from fitline import fit

    table = read_frame(data, frame)
    request = model.params or {"target": "y"}
    return Call(lambda: fit(table, **request), lambda fitted: fitted.predict(table))


def fit_statsmodels(data, model):
    from statsmodels.formula.api import ols

    table = read_frame(data, "pandas")
    formula = model.params.get("formula") or "y ~ " + " + ".join(table.columns.drop("y"))
    return Call(lambda: ols(formula, table).fit(), lambda fitted: fitted.fittedvalues.to_numpy())


def fit_pipeline(data, model, frame, **settings):
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    table, y = read_frame(data, frame), data["y"]
    columns = make_column_transformer(
        (OneHotEncoder(drop="first"), ["g"]), ("drop", ["y"]), remainder="passthrough"
    )
    pipeline = make_pipeline(columns, LinearRegression(**settings))
    return Call(lambda: pipeline.fit(table, y), lambda fitted: fitted.predict(table))


def fitline(frame):
    return Contestant("fitline", fit_fitline, {"frame": frame}, warm_up=90.0)


def pipeline(frame, ladder=({},)):
    return Contestant("scikit-learn", fit_pipeline, {"frame": frame}, ladder)


FORMULA = Contestant("statsmodels", fit_statsmodels)
