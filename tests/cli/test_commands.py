"""The four commands, against closed forms."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pyarrow import parquet

import fitline

X, Y = np.array([1.0, 2, 4, 6, 8]), np.array([2.0, 5, 7, 8, 9])
SLOPE, INTERCEPT = np.polyfit(X, Y, 1)
SXX, SXY = ((X - X.mean()) ** 2).sum(), (X - X.mean()) @ Y
PIPES = "fit pipes.csv --target cost"
ILL = "fit ill.csv --target ill --counts n"


def coefficients(outcome):
    return [term["coef"] for term in outcome.json()["terms"]]


@pytest.mark.parametrize(
    ("options", "slope"),
    [
        ("", SLOPE),
        ("--solver cd --tol 1e-12 --max-iter 500 --n-jobs 1", SLOPE),
        ("--no-intercept", X @ Y / (X @ X)),
        ("--alpha 2 --no-standardize", SXY / (SXX + 2)),
        ("--alpha 2", SXY / (SXX + 2 * X.var())),
        ("--alpha 0.5 --l1-ratio 1 --no-standardize", (SXY - 5 * 0.5) / SXX),
        ("--alpha 2 --penalty-factor length=3 --no-standardize", SXY / (SXX + 6)),
        (
            "--solver gd --learning-rate 0.01 --max-iter 1 --coef-init 1 --intercept-init 0",
            1 + 0.01 * np.mean((Y - X) * X),
        ),
    ],
)
def test_options_reach_the_linear_fit(run, options, slope):
    assert coefficients(run(f"{PIPES} --json {options}"))[-1] == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize(
    ("options", "odds"),
    [
        ("", [10 / 40, 6]),
        ("--class-weight yes=2", [20 / 40, 6]),
        ("--class-weight balanced", [10 / 40 * 60 / 40, 6]),
        ("--firth", [10.5 / 40.5, 30.5 / 20.5 * 40.5 / 10.5]),
    ],
)
def test_options_reach_the_logistic_fit(run, options, odds):
    assert coefficients(run(f"{ILL} --json {options}")) == pytest.approx(np.log(odds), rel=1e-5)


def test_robust_errors_and_level(run):
    terms = run(f"{PIPES} --cov HC3 --level 0.8 --json").json()["terms"]
    reference = sm.OLS(Y, sm.add_constant(X)).fit(cov_type="HC3", use_t=True)
    assert [term["ci_low"] for term in terms] == pytest.approx(reference.conf_int(0.2)[:, 0])


def test_held_out_rows_cross_validation_and_dropped_columns(run):
    rows = "".join(f"{k},{k % 3},{k % 7},{2 * k + k % 2}\n" for k in range(50))
    Path("a.csv").write_text('x,"a, b",c,y\n' + rows)
    line = "fit a.csv --target y --test-size 0.2 --seed 3 --cv 3 --alphas 0.1,1 --json --drop"
    summary = run(line, '"a, b",c').json()
    assert [term["name"] for term in summary["terms"]] == ["Intercept", "x"]
    assert summary["n_rows"] == 40
    assert summary["test_metrics"]["r2"] > 0.99


def test_results_and_remarks_go_to_their_own_streams_once(run):
    Path("a.csv").write_text("Title\nx,twice,y\n1,2,1.5\n2,4,3.5\n3,6,4.5\n5,10,4\n")
    status, out, err = run("fit a.csv --target y")
    assert status == 0
    assert "Intercept" in out
    assert "linear" in err
    assert (out + err).count("'Title'") == 1
    [warning] = [line for line in err.splitlines() if "twice" in line]
    assert warning.startswith("Warning: ")


def test_report_and_plot_are_written(run):
    assert run(f"{PIPES} --report r.html --plot p.png").status == 0
    assert "length" in Path("r.html").read_text("utf-8")
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_prediction_intervals(run):
    run(f"{PIPES} --out m.json")
    rows = run("predict m.json pipes.csv --interval prediction --level 0.9").rows()
    reference = sm.OLS(Y, sm.add_constant(X)).fit().get_prediction()
    assert list(rows[0]) == ["length", "cost", "prediction", "lower", "upper"]
    limits = np.array([[row["lower"], row["upper"]] for row in rows], float)
    assert limits == pytest.approx(reference.conf_int(obs=True, alpha=0.1))


def test_classes_probabilities_and_gaps(run):
    run(f"{ILL} --out m.json")
    Path("new.csv").write_text("exposed,prediction\n0,a\n1,b\nNA,c\n")
    outcome = run("predict m.json new.csv --probabilities")
    rows = outcome.rows()
    assert [row["prediction"] for row in rows] == ["a", "b", "c"]
    assert [row["prediction_2"] for row in rows] == ["no", "yes", ""]
    assert [float(row["probability_yes_2"]) for row in rows[:2]] == pytest.approx([0.2, 0.6])
    assert "1 of 3 rows" in outcome.err


def test_new_level_is_refused_or_left_empty(run):
    run("fit ill.csv --formula n~ill --out m.json")
    Path("new.csv").write_text("ill\nyes\nmaybe\n")
    assert "'maybe'" in run("predict m.json new.csv").err
    first, second = run("predict m.json new.csv --unseen missing").rows()
    assert (float(first["prediction"]), second["prediction"]) == (pytest.approx(20), "")


def test_copied_cells_cannot_run_in_a_spreadsheet(run):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "=a\nb"]
    safe = ["-5", "+1.5e3", "-1.234,5", "-5%", "-", "", 'a "b", c', "007", "x=1", "上海"]
    run(f"{PIPES} --out m.json")
    with open("new.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["length", "=note"], *([-9, cell] for cell in risky + safe)])
    rows = run("predict m.json new.csv").rows()
    assert [row["'=note"] for row in rows] == ["'" + cell for cell in risky] + safe
    assert rows[0]["length"] == "-9"
    assert float(rows[0]["prediction"]) == pytest.approx(INTERCEPT - 9 * SLOPE)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("p.csv", pd.read_csv),
        ("p.tsv", pd.read_table),
        ("p.csv.gz", lambda path: pd.read_csv(gzip.open(path))),  # noqa: SIM115
        ("p.parquet", lambda path: parquet.read_table(path).to_pandas()),
    ],
)
def test_output_formats(run, name, read):
    run(f"{PIPES} --out m.json")
    pd.DataFrame({"length": X, "tags": [[1]] * 5, "note": [None, *"abcd"]}).to_parquet("new.pq")
    assert run(f"predict m.json new.pq new.pq --out {name}").status == 0
    assert read(name)["prediction"].tolist() == pytest.approx(np.tile(INTERCEPT + SLOPE * X, 2))


def test_table_without_rows_keeps_its_header(run):
    run(f"{PIPES} --out m.json")
    Path("new.csv").write_text("length\n")
    assert run("predict m.json new.csv").out == "length,prediction\n"


def test_evaluate(run):
    run(f"{PIPES} --out m.json")
    mse = np.mean((Y - INTERCEPT - SLOPE * X) ** 2)
    assert run("evaluate m.json pipes.csv --json").json()["mse"] == pytest.approx(mse)
    assert "Rows: 5" in run("evaluate m.json pipes.csv").out


def test_compare_reaches_the_entropy_of_the_table(run):
    line = "compare ill.csv --target ill --counts n --solvers newton,lbfgs"
    results = run(f"{line} --json --plot losses.svg").json()
    entropy = -np.array([40, 10, 20, 30]) @ np.log([0.8, 0.2, 0.4, 0.6]) / 100
    assert {r["solver"]: r["loss"] for r in results} == pytest.approx(
        {"newton": entropy, "lbfgs": entropy}
    )
    assert "<svg" in Path("losses.svg").read_text("utf-8")
    assert "final loss" in run(line).out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Name a command"),
        ("fit pipes.csv", "--target"),
        ("fit absent.csv --target y", "absent.csv"),
        ("fit pipes.csv --target price", "'price'"),
        (f"{PIPES} --alpha lots", "--alpha"),
        (f"{PIPES} --class-weight yes", "--class-weight"),
        (f"{PIPES} --solver gd --learning-rate 50", "rate"),
        (f"{PIPES} --out ./pipes.csv", "also an input"),
        (f"{PIPES} --out a --report a", "also the file of --out"),
        ("fit pipes.csv --target price --out no/m.json", "folder does not exist"),
        ("fit pipes.csv --target price --plot p.docx", "p.docx"),
        ("predict pipes.csv ill.csv", "pipes.csv"),
        ("predict m.json pipes.csv --out m.json", "also an input"),
        ("predict m.json pipes.csv --out p.ods", ".csv"),
        ("predict m.json pipes.csv --out p.csv.zip", ".csv.gz"),
        ("predict m.json pipes.csv --probabilities", "linear"),
        ("predict m.json pipes.csv --level 0.9", "--interval"),
        ("predict m.json ill.csv", "'length'"),
        ("evaluate estimator.json pipes.csv", "estimator"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(run, line, cause):
    run(f"{PIPES} --out m.json")
    if "estimator" in line:
        fitline.LinearRegression().fit(X[:, None], Y).save("estimator.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_data_cannot_command_the_terminal(run):
    Path("a.csv").write_text("x\x1b[2J,y\n1,1.5\n2,3\n3,7\n")
    for line in ("fit a.csv --target y", "fit a.csv --target z"):
        _, out, err = run(line)
        assert "[2J" in out + err
        assert "\x1b" not in out + err


@pytest.mark.parametrize("command", ["", "fit", "predict", "evaluate", "compare"])
def test_help_has_examples(run, command):
    status, out, _ = run(f"{command} --help")
    assert status == 0
    assert f"examples:\n  fitline {command}" in out


def test_version(run):
    assert run("--version").out == f"fitline {fitline.__version__}\n"


@pytest.mark.parametrize(
    ("data", "options", "note"),
    [
        ("pipes.csv", "--formula log(cost)~length", "on the scale of log(cost)"),
        ("ill.csv", "--target ill --counts n --threshold 0.2", "probability is above 0.2"),
    ],
)
def test_each_command_tells_of_a_scale_or_a_threshold(run, data, options, note):
    assert run(f"fit {data} {options} --out m.json").err.count(note) == 1
    assert run(f"predict m.json {data}").err.count(note) == 1
    assert run(f"evaluate m.json {data}").err.count(note) == 1


def test_report_sets_accuracy_beside_that_of_guessing(run):
    run("fit ill.csv --target ill --counts n --report r.html")
    page = Path("r.html").read_text("utf-8")
    assert "<strong>70.0%</strong> of the rows are classified right" in page  # 40 + 30 of 100
    assert "<strong>60.0%</strong> would be, by always guessing" in page  # 40 + 20 are "no"


def test_row_of_totals_is_not_fitted_but_gets_a_prediction(run):
    Path("a.csv").write_text("a,b,y\n1,7,8\n5,3,8\n2,4,6\n9,8,17\n3,9,12\n20,31,51\n")
    assert run("fit a.csv --target y --out m.json --json").json()["n_rows"] == 5
    rows = run("predict m.json a.csv").rows()
    assert [float(row["prediction"]) for row in rows] == pytest.approx([8, 8, 6, 17, 12, 51])


@pytest.mark.parametrize(
    "options",
    [
        "--header 1 --na -999 --na x --dayfirst --footer 1",
        "--header=1 --na=-999,x --dayfirst --footer 1 --totals keep",
        "--header 1 --na 900=-999 --na 900=x --dayfirst --footer 1 --no-quotes",
    ],
)
def test_options_reach_the_reader(run, options):
    days = "01/01/70,1\n02/01/70,3\n03/01/70,-999\n04/01/70,x\n05/01/70,9\n"
    Path("a.csv").write_text(f"450,900\n{days}06/01/70,5\n")
    assert coefficients(run(f"fit a.csv --target 900 --json {options}")) == pytest.approx([1, 2])
