"""The options of each command. Their names are those of `fitline.fit`."""

import argparse
import csv
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from fitline import __version__
from fitline.errors import InputError
from fitline.families import KINDS
from fitline.fitting.settings import SOLVERS

_EXAMPLES = {
    "fit": """
        fitline fit houses.csv --target price
        fitline fit houses.xlsx --formula "log(price) ~ area + C(rooms)" --cov HC3
        fitline fit "loans/*.csv" --target repaid --test-size 0.2 --report report.html
        fitline fit houses.csv --target price --l1-ratio 1 --cv 5 --out model.json""",
    "predict": """
        fitline predict model.json new.csv --out predictions.csv
        fitline predict model.json new.csv --interval prediction --level 0.9
        cat new.csv | fitline predict model.json - --probabilities""",
    "evaluate": """
        fitline evaluate model.json test.csv --json""",
    "compare": """
        fitline compare loans.csv --target repaid --solvers gd,newton --plot losses.png""",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def parse(arguments: Sequence[str] | None) -> dict[str, Any]:
    """Return the options that were given. The others keep the library's defaults."""
    parser = _Parser(
        prog="fitline",
        description="Linear, logistic and softmax regression on CSV, Parquet, xlsx and other files.",
        **_style("\n".join(text.splitlines()[1] for text in _EXAMPLES.values())),
    )
    parser.add_argument("--version", action="version", version=f"fitline {__version__}")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, purpose, declare in (
        ("fit", "fit a model, and print its coefficients and metrics", _fit),
        ("predict", "add a saved model's predictions to a table", _predict),
        ("evaluate", "measure a saved model on a table", _evaluate),
        ("compare", "run the solvers side by side on a table", _compare),
    ):
        description = f"{purpose.capitalize()}."
        command = commands.add_parser(
            name, help=purpose, description=description, **_style(_EXAMPLES[name])
        )
        declare(command)
        _reading(command)
    options = vars(parser.parse_args(arguments))
    if options["command"] is None:
        parser.error("Name a command: fit, predict, evaluate or compare")
    return options


def _style(examples: str) -> dict[str, Any]:
    return {
        "epilog": "examples:\n" + textwrap.indent(textwrap.dedent(examples).strip(), "  "),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "argument_default": argparse.SUPPRESS,
        "allow_abbrev": False,  # or a new option would break scripts that shorten an old one
    }


def _fit(command: argparse.ArgumentParser) -> None:
    command.usage = "fitline fit DATA (--target COLUMN | --formula FORMULA) [options]"
    add = _model(command)
    add("--threshold", type=float, metavar="P", help="predict the second class above P (0.5)")
    add("--firth", action="store_true", help="Firth's bias-reduced fit of two classes")
    add("--unseen", choices=("error", "missing"), help="how to predict a new level (error)")
    add("--test-size", type=float, metavar="SHARE", help="hold out rows, and measure on them")

    add = command.add_argument_group("output").add_argument
    add("--out", metavar="FILE", help="save the model as JSON")
    add("--report", metavar="FILE", help="write a self-contained HTML page")
    add("--plot", metavar="FILE", help="draw the fit as PNG, SVG or PDF")
    add("--json", action="store_true", help="print the summary as JSON")

    add = command.add_argument_group("inference").add_argument
    add("--cov", metavar="KIND", help="standard errors: classical, HC0 to HC3, or cluster")
    add("--cluster", metavar="COLUMN", help="cluster the standard errors by this column")
    add("--level", type=float, help="confidence level of the intervals (0.95)")

    add = _penalty(command)
    add("--cv", type=int, metavar="FOLDS", help="choose alpha or C by cross-validation")
    add("--alphas", type=_grid, metavar="A,...", help="the alphas to try, or how many")
    add("--Cs", type=_grid, metavar="C,...", help="the values of C to try, or how many")

    _solving(command)("--solver", choices=SOLVERS, help="the method (auto)")


def _compare(command: argparse.ArgumentParser) -> None:
    command.usage = "fitline compare DATA (--target COLUMN | --formula FORMULA) [options]"
    _model(command)
    add = command.add_argument_group("output").add_argument
    add("--plot", metavar="FILE", help="draw each solver's loss per iteration")
    add("--json", action="store_true", help="print the results as JSON")
    _penalty(command)
    add = _solving(command)
    add("--solvers", type=_words, metavar="NAME,...", help="which to run (all that suit)")


def _predict(command: argparse.ArgumentParser) -> None:
    _saved_model(command)
    add = command.add_argument
    add("--out", metavar="FILE", help="write .csv, .tsv, .csv.gz or .parquet (standard output)")
    add("--probabilities", action="store_true", help="add each class's probability")
    add("--interval", choices=("prediction", "confidence"), help="add lower and upper limits")
    add("--level", type=float, help="confidence level of the interval (0.95)")
    add("--unseen", choices=("error", "missing"), help="how to predict a new level (as fitted)")


def _evaluate(command: argparse.ArgumentParser) -> None:
    _saved_model(command)
    add = command.add_argument
    add("--json", action="store_true", help="print the metrics as JSON")
    add("--unseen", choices=("error", "missing"), help="how to treat a new level (as fitted)")


def _saved_model(command: argparse.ArgumentParser) -> None:
    command.usage = f"{command.prog} MODEL DATA [options]"
    command.add_argument("model", metavar="MODEL", help="a file from 'fitline fit --out'")
    _data(command)


def _data(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "data", nargs="+", metavar="DATA", help="files, a glob, or - for standard input"
    )


def _model(command: argparse.ArgumentParser) -> Any:
    _data(command)
    group = command.add_argument_group("model")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--target", metavar="COLUMN", help="the column to explain by all the others")
    add("--formula", help="such as 'price ~ area + C(rooms)'")
    add = group.add_argument
    add("--kind", choices=KINDS, help="by default, chosen from the target")
    add("--drop", action="extend", type=_words, metavar="COLUMN,...", help="columns to leave out")
    add("--weights", metavar="COLUMN", help="weights of the rows, as in R's lm and glm")
    add("--counts", metavar="COLUMN", help="how many times each row occurred")
    add(
        "--class-weight",
        type=lambda text: text if text == "balanced" else _named_numbers(text),
        metavar="CLASS=W,...",
        help="weights of the classes, or 'balanced'",
    )
    add("--no-intercept", dest="fit_intercept", action="store_false", help="fit through zero")
    return add


def _penalty(command: argparse.ArgumentParser) -> Any:
    add = command.add_argument_group("penalty").add_argument
    add("--alpha", type=float, help="strength, for a linear fit")
    add("--C", type=float, help="inverse strength, for a logistic fit")
    add("--l1-ratio", type=float, metavar="R", help="1 is the lasso; leave it out for ridge")
    add("--penalty-factor", type=_named_numbers, metavar="TERM=F,...", help="0 spares a term")
    add("--positive", action="store_true", help="keep the coefficients at zero or above")
    add(
        "--no-standardize",
        dest="standardize",
        action="store_false",
        help="penalise coefficients in the columns' own units",
    )
    return add


def _solving(command: argparse.ArgumentParser) -> Any:
    add = command.add_argument_group("solver").add_argument
    add("--tol", type=float, help="stop this close to the optimum")
    add("--max-iter", type=int, metavar="N", help="stop after N iterations")
    add("--loss-threshold", type=float, metavar="LOSS", help="stop at this loss")
    add("--learning-rate", type=float, metavar="RATE", help="a fixed step for gd and sgd")
    add("--batch-size", type=int, metavar="ROWS", help="rows in each step of sgd")
    add("--coef-init", type=_rows, metavar="B,...", help="starting point; ';' between classes")
    add("--intercept-init", type=_numbers, metavar="B,...", help="starting intercepts")
    add("--seed", dest="random_state", type=int, metavar="N", help="for the split and sgd (0)")
    add("--n-jobs", type=int, metavar="N", help="threads (all cores)")
    add("--device", help="cpu, or cuda for an NVIDIA GPU")
    return add


def _reading(command: argparse.ArgumentParser) -> None:
    either = argparse.BooleanOptionalAction
    add = command.add_argument_group("reading: where the table lies").add_argument
    add("--encoding", metavar="NAME", help="of a text file, such as cp1252 or gbk (utf-8)")
    add("--delimiter", metavar="CHAR", help="between cells, such as ';', tab or space")
    add("--quotes", action=either, help="whether a quotation mark may enclose a cell")
    add("--sheet", metavar="NAME", help="of a workbook, by name or number (the first table)")
    add("--header", type=_line, metavar="LINE", help="the line with the columns' names, from 1")
    add("--no-header", dest="header", action="store_false", help="the first row is data")
    add("--footer", type=int, metavar="N", help="skip the last N lines, and no footnotes")
    add("--totals", choices=("skip", "keep"), help="rows that may be totals of those above")

    add = command.add_argument_group("reading: what the cells mean").add_argument
    add("--decimal", metavar="MARK", help="'.' or ','")
    add("--dayfirst", action=either, help="whether 01/02/2024 is in February")
    add("--earliest-year", type=int, metavar="YEAR", help="that two digits may stand for")
    add("--clock", choices=("h:mm", "m:ss"), help="what 58:00 counts")
    for flag, purpose in (("--na", "cells that are missing"), ("--not-na", "cells that are data")):
        purpose += "; COLUMN=CELL for one column"
        add(flag, action="extend", type=_spellings, metavar="CELL,...", help=purpose)
    add("--similar-labels", choices=("merge", "keep"), help="such as Aa and AA")


def _line(text: str) -> int:
    if text.lower() in ("false", "none"):
        return False
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not the number of a line")
    return int(text)


def _spellings(text: str) -> list[str | dict[str, str]]:
    pairs = [word.rpartition("=") for word in _words(text)]
    return [
        {column: cell} if column and cell else column + sign + cell for column, sign, cell in pairs
    ]


def _words(text: str) -> list[str]:
    """Split at commas. A word that holds one goes in double quotes, as in CSV."""
    return [word.strip() for word in next(csv.reader([text], skipinitialspace=True), []) if word]


def _numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 0.1,1,10") from None


def _rows(text: str) -> list[float] | list[list[float]]:
    return [_numbers(row) for row in text.split(";")] if ";" in text else _numbers(text)


def _grid(text: str) -> int | list[float]:
    return int(text) if text.isdecimal() else _numbers(text)


def _named_numbers(text: str) -> dict[str, float]:
    pairs = [word.rpartition("=") for word in _words(text)]
    with suppress(ValueError):
        if pairs and all(name for name, _, _ in pairs):
            return {name.strip(): float(number) for name, _, number in pairs}
    raise argparse.ArgumentTypeError(f"{text!r} is not a list such as yes=3,no=1")
