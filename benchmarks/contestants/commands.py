"""Whole processes, from a cold start: read a file, fit y on its other columns, print."""

import json
import subprocess
import sys

from benchmarks.case import Call, Contestant, Fit

# Each script prints the intercept and the coefficients, as JSON, on its last line.
PANDAS_STATSMODELS = """
import sys, pandas, statsmodels.api as sm
table = pandas.read_{format}(sys.argv[1])
fitted = sm.OLS(table.pop("y"), sm.add_constant(table)).fit()
print(fitted.summary())
print(fitted.params.tolist())
"""
POLARS_SKLEARN = """
import sys, polars
from sklearn.linear_model import LinearRegression
table = polars.read_{format}(sys.argv[1])
fitted = LinearRegression().fit(table.drop("y").to_numpy(), table["y"].to_numpy())
print([float(fitted.intercept_), *fitted.coef_.tolist()])
"""


def command(arguments, parse):
    def run():
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
        return done.stdout

    def read(output):
        intercept, *coef = parse(output)
        return Fit(coef, intercept)

    return Call(run, read, whole_process=True)


def run_fitline(data, model):
    arguments = ["-m", "fitline", "fit", data["table"], "--target", "y", "--json"]
    return command(arguments, lambda output: [term["coef"] for term in json.loads(output)["terms"]])


def run_script(data, model, reader):
    script = {"pandas": PANDAS_STATSMODELS, "polars": POLARS_SKLEARN}[reader]
    arguments = ["-c", script.format(format=data["table"].suffix[1:]), data["table"]]
    return command(arguments, lambda output: json.loads(output.splitlines()[-1]))


# The first run of each may have to compile bytecode.
FITLINE = Contestant("fitline", run_fitline, warm_up=30.0)
PANDAS = Contestant("statsmodels", run_script, {"reader": "pandas"}, warm_up=10.0)
POLARS = Contestant("scikit-learn", run_script, {"reader": "polars"}, warm_up=10.0)
