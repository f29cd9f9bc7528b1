"""Linear fits of y to a data frame that is already in memory. The answer is the predictions."""

from functools import partial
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


def summarise_fitline(data, model):
    from fitline import fit

    table = read_frame(data, "pandas")

    def run():
        fitted = fit(table, **model.params)
        str(fitted.summary)
        return fitted

    return Call(run, lambda fitted: fitted.predict(table))


def summarise_statsmodels(data, model):
    from statsmodels.formula.api import ols

    table = read_frame(data, "pandas")

    def run():
        fitted = ols(model.params["formula"], table).fit()
        str(fitted.summary())
        return fitted

    return Call(run, lambda fitted: fitted.fittedvalues.to_numpy())


def predict_record(data, model, make):
    """Time the prediction of one row that comes as a dict, as it does in a web service."""
    import pandas as pd

    table = read_frame(data, "pandas")
    record, fitted = table.iloc[0].to_dict(), make(data, model, "pandas").run()
    if make is fit_fitline:
        return Call(lambda: fitted.predict(record))
    return Call(lambda: fitted.predict(pd.DataFrame([record])))


def fitline(frame):
    return Contestant("fitline", fit_fitline, {"frame": frame}, warm_up=90.0)


def pipeline(frame, ladder=({},)):
    return Contestant("scikit-learn", fit_pipeline, {"frame": frame}, ladder)


FORMULA = Contestant("statsmodels", fit_statsmodels)
SUMMARIES = (
    Contestant("fitline", summarise_fitline),
    (Contestant("statsmodels", summarise_statsmodels),),
)
RECORDS = (
    Contestant("fitline", partial(predict_record, make=fit_fitline)),
    (Contestant("scikit-learn", partial(predict_record, make=fit_pipeline)),),
)
