"""Whole fits of a data frame that is already in memory. The answer is the slope of x0.

A model's `params` are those of `fitline.fit`. Its `name` is the R call that does the same.
"""

import os
import re
import shutil
import subprocess

import numpy as np

from benchmarks.case import Call, Contestant
from benchmarks.contestants.frames import read_frame


def _parts(model):
    """Return the target, the columns and the offset of a formula that has plain terms."""
    target, right = model.params["formula"].split(" ~ ")
    offset = re.search(r"offset\((\w+)\)", right)
    return target, re.findall(r"\b[xg]\d+\b", right), offset and offset[1]


def fit_fitline(data, model):
    from fitline import fit

    def slope(fitted):
        if not fitted.by:
            return fitted.coefficients["x0"]
        terms = fitted.to_frame()
        return terms.coef[terms.name == "x0"].median()

    table = read_frame(data, "pandas")
    return Call(lambda: fit(table, **model.params), slope)


def fit_glum(data, model):
    import glum

    table, (target, columns, offset) = read_frame(data, "pandas"), _parts(model)
    kind = model.params.get("kind", "binomial")
    family = glum.TweedieDistribution(model.params["power"]) if kind == "tweedie" else kind
    estimator = glum.GeneralizedLinearRegressor(
        family=family, alpha=0, drop_first=True, robust=False
    )
    X, y, options = table[columns], table[target], {"store_covariance_matrix": True}
    if offset:
        options["offset"] = table[offset]
    return Call(lambda: estimator.fit(X, y, **options), lambda fitted: fitted.coef_[0])


def fit_rustystats(data, model):
    import rustystats

    table, (target, columns, offset) = read_frame(data, "polars"), _parts(model)
    terms = {name: {"type": "linear" if name[0] == "x" else "categorical"} for name in columns}
    kind = model.params.get("kind", "binomial")
    options = {
        "tweedie": {"family": kind, "var_power": model.params.get("power")},
        "negative_binomial": {"family": "negbinomial", "theta": "estimate"},
    }.get(kind, {"family": kind})

    def run():
        fitted = rustystats.glm_dict(target, terms, table, offset=offset, **options).fit()
        fitted.bse()
        return fitted.params[1]

    return Call(run)


def fit_pyfixest(data, model, within):
    import pyfixest

    table, params = read_frame(data, "pandas"), model.params
    fit = pyfixest.fepois if params.get("kind") == "poisson" else pyfixest.feols
    options = {"vcov": {"CRV1": params["cluster"]}, "lean": True, "copy_data": False}
    if within:
        options["demeaner"] = pyfixest.LsmrDemeaner()
    return Call(
        lambda: fit(params["formula"], table, **options), lambda fitted: fitted.coef()["x0"]
    )


def fit_polars_ds(data, model):
    """It gives no standard errors."""
    import polars_ds

    table, (target, columns, _) = read_frame(data, "polars"), _parts(model)
    if table[target].dtype.is_integer():
        fit = polars_ds.logistic_reg(*columns, target=target)
    else:
        fit = polars_ds.lin_reg(*columns, target=target, add_bias=True)

    def slope(found):
        first = found["coef"].list.first()
        return (first.list.first() if first.dtype.is_nested() else first).median()

    return Call(lambda: table.group_by(model.params["by"]).agg(coef=fit), slope)


_SESSION = """
suppressMessages(library({package})); fixest::setFixest_nthreads(0)
d <- data.table::fread('{path}', stringsAsFactors = TRUE, data.table = FALSE)
requests <- file('stdin', 'r'); cat('ready\\n')
while (length(readLines(requests, 1))) cat(format(coef({call})[['x0']], digits = 15), '\\n')
"""
_running = []


def fit_r(data, model, package):
    """Keep one R process, which repeats the call on request. RSCRIPT names the program."""
    if not _running:
        if not (program := shutil.which(os.environ.get("RSCRIPT", "Rscript"))):
            raise ModuleNotFoundError("R")
        path = data["table"].with_name("for_r.csv")
        read_frame(data, "polars").write_csv(path)
        code = (
            _SESSION.format(package=package, path=path, call=model.name).strip().replace("\n", ";")
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        _running.append(subprocess.Popen([program, "-e", code], text=True, bufsize=1, **pipes))
        _running[0].stdout.readline()

    def run():
        _running[0].stdin.write("\n")
        return np.float64(_running[0].stdout.readline())

    return Call(run)


FITLINE = Contestant("fitline", fit_fitline, warm_up=90.0)
GLUM = Contestant("glum", fit_glum)
RUSTYSTATS = Contestant("rustystats", fit_rustystats)
PYFIXEST = tuple(
    Contestant("pyfixest", fit_pyfixest, {"within": w}, warm_up=20.0) for w in (True, False)
)
POLARS_DS = Contestant("polars-ds", fit_polars_ds)


def in_r(package):
    return Contestant("R", fit_r, {"package": package})
