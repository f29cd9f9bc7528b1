"""The commands and their options. An option has the name that it has in Python."""

import argparse
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from fitline import __version__
from fitline.cli import options, values
from fitline.errors import InputError
from fitline.fitting.settings import CV_RULES, SOLVERS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


class _Command(NamedTuple):
    runs: str  # a module of this package, and the function in it whose name the command has
    purpose: str
    declare: Callable[[argparse.ArgumentParser], None]
    examples: str  # one in each line, after the command's name

    @property
    def name(self) -> str:
        return self.runs.rpartition(".")[2].replace("_", "-")

    @property
    def example_lines(self) -> list[str]:
        return [
            f"fitline {self.name} {line.strip()}" for line in self.examples.strip().splitlines()
        ]


def parse(arguments: Sequence[str] | None) -> dict[str, Any]:
    """Return the options that were given. The others keep the library's defaults."""
    parser = _Parser(
        prog="fitline",
        description="Regression on CSV, Parquet, xlsx and other files.",
        **_style([command.example_lines[0] for command in _COMMANDS[:4]]),
    )
    parser.add_argument("--version", action="version", version=f"fitline {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in _COMMANDS:
        description = f"{command.purpose[0].upper()}{command.purpose[1:]}."
        own = commands.add_parser(
            command.name,
            help=command.purpose,
            description=description,
            **_style(command.example_lines),
        )
        own.set_defaults(command=command.runs)
        command.declare(own)
    given = vars(parser.parse_args(arguments))
    if "command" not in given:
        parser.error("Name a command, such as fit, predict or evaluate")
    return given


def _style(examples: list[str]) -> dict[str, Any]:
    return {
        "epilog": "examples:\n" + textwrap.indent("\n".join(examples), "  "),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "argument_default": argparse.SUPPRESS,
        "allow_abbrev": False,  # or a new option would break scripts that shorten an old one
    }


def _fit(command: argparse.ArgumentParser) -> None:
    command.usage = "fitline fit DATA (--target COLUMN | --formula FORMULA) [options]"
    columns: dict[str, Any] = {"action": "extend", "type": values.words, "metavar": "COLUMN,..."}
    add = options.model(command)
    add("--by", **columns, help="fit each group of rows alone")
    add("--threshold", type=float, metavar="P", help="predict the second class above P (0.5)")
    add("--firth", action="store_true", help="Firth's bias-reduced fit of two classes")
    add("--unseen", choices=("error", "missing", "average"), help="what a new level gives (error)")
    add("--test-size", type=float, metavar="SHARE", help="hold out rows, and measure on them")
    add("--test-by", metavar="COLUMN", help="hold out whole groups of this column")
    add("--test-latest", metavar="COLUMN", help="hold out the latest rows by this column")

    add = command.add_argument_group("output").add_argument
    add("--out", metavar="FILE", help="save the model as JSON; under a table's name, as --terms")
    add("--terms", metavar="FILE", help="write the coefficients as .csv, .tsv, .xlsx or .parquet")
    add("--report", metavar="FILE", help="write a self-contained HTML page")
    add("--plot", metavar="FILE", help="draw the fit as PNG, SVG or PDF")
    add("--title", help="of the report and the plot")
    options.language(add)
    add("--json", action="store_true", help="print the summary as JSON")

    add = command.add_argument_group("inference").add_argument
    add("--cov", metavar="KIND", help="classical, robust, HC0 to HC3, quasi, cluster or HAC")
    add("--cluster", **columns, help="cluster the standard errors by one column or two")
    add("--time", metavar="COLUMN", help="the order of the rows, for Newey-West errors")
    add("--lags", type=int, metavar="N", help="how many earlier rows those allow for")
    add("--intervals", choices=("wald", "profile"), help="how limits and p-values are found")
    add("--level", type=float, help="confidence level of the intervals (0.95)")

    add = options.penalty(command)
    add("--cv", type=int, metavar="FOLDS", help="choose alpha or C by cross-validation")
    add("--cv-rule", choices=CV_RULES, help="1se takes the strongest within an error of the best")
    add("--alphas", type=values.grid, metavar="A,...", help="the alphas to try, or how many")
    add("--Cs", type=values.grid, metavar="C,...", help="the values of C to try, or how many")

    options.solving(command)("--solver", choices=SOLVERS, help="the method (auto)")
    options.reading(command)


def _compare(command: argparse.ArgumentParser) -> None:
    command.usage = "fitline compare DATA (--target COLUMN | --formula FORMULA) [options]"
    options.model(command)
    add = command.add_argument_group("output").add_argument
    add("--plot", metavar="FILE", help="draw each solver's loss per iteration")
    add("--json", action="store_true", help="print the results as JSON")
    options.penalty(command)
    add = options.solving(command)
    add("--solvers", type=values.words, metavar="NAME,...", help="which to run (all that suit)")
    options.reading(command)


def _predict(command: argparse.ArgumentParser) -> None:
    options.model_and_data(command, of_one_group=False)
    add = command.add_argument
    add(
        "--out",
        metavar="FILE",
        help="write .csv, .tsv, .csv.gz, .xlsx or .parquet (standard output)",
    )
    add("--probabilities", action="store_true", help="add each class's probability")
    add("--interval", choices=("prediction", "confidence"), help="add lower and upper limits")
    add("--level", type=float, help="confidence level of the interval (0.95)")
    options.back_transform(command)


def _evaluate(command: argparse.ArgumentParser) -> None:
    options.model_and_data(command)
    command.add_argument("--where", metavar="CONDITION", help="measure only on these rows")
    command.add_argument("--json", action="store_true", help="print the metrics as JSON")
    options.language(command.add_argument)


def _summary(command: argparse.ArgumentParser) -> None:
    _of_model(command)
    options.language(command.add_argument)


def _of_model(command: argparse.ArgumentParser) -> None:
    options.saved_model(command)
    options.result(command)


def _test(command: argparse.ArgumentParser) -> None:
    options.saved_model(command, "HYPOTHESIS... ")
    command.add_argument(
        "hypotheses", nargs="+", metavar="HYPOTHESIS", help="a term or an equation"
    )
    options.result(command)


def _anova(command: argparse.ArgumentParser) -> None:
    options.saved_model(command, "[OTHER] ")
    command.add_argument("other", nargs="?", metavar="OTHER", help="a smaller or a larger model")
    options.result(command)


def _averages(command: argparse.ArgumentParser, flag: str, purpose: str) -> None:
    options.model_and_data(command)
    add = command.add_argument
    add("--column", dest="columns", action="extend", type=values.words, metavar="COLUMN,...")
    add(flag, action="append", type=values.column_values, metavar="COLUMN=A,B", help=purpose)
    options.back_transform(command)
    options.result(command)


def _effects(command: argparse.ArgumentParser) -> None:
    _averages(command, "--between", "contrast two values, in the place of a slope")


def _means(command: argparse.ArgumentParser) -> None:
    _averages(command, "--at", "the values to set (the levels, or the quartiles)")


def _residuals(command: argparse.ArgumentParser) -> None:
    options.model_and_data(command)
    command.add_argument("--kind", choices=("response", "deviance", "pearson"), help="(as in R)")
    options.result(command)


def _diagnostics(command: argparse.ArgumentParser) -> None:
    options.model_and_data(command)
    purpose = "give each column's variance inflation factor instead"
    command.add_argument("--inflation", action="store_true", help=purpose)
    options.result(command)


def _export(command: argparse.ArgumentParser) -> None:
    options.saved_model(command, "--to {sql,onnx} ")
    add = command.add_argument
    add("--to", required=True, choices=("sql", "onnx"), help="a SELECT statement, or a graph")
    add("--out", metavar="FILE", help="the file to write (standard output)")
    add("--unseen", choices=("missing", "average"), help="what a new level gives (as fitted)")
    options.back_transform(command)
    add = command.add_argument_group("SQL").add_argument
    add("--dialect", help="sqlite, duckdb, postgres, mysql, bigquery, snowflake or spark (sqlite)")
    add("--table", metavar="NAME", help="the table or view that holds the rows (data)")
    add("--schema", metavar="NAME", help="where it lies, such as sales or warehouse.sales")


_COMMANDS = (
    _Command(
        "commands.fit",
        "fit a model, and print its coefficients and metrics",
        _fit,
        """houses.csv --target price
        houses.xlsx --formula "log(price) ~ area + C(rooms)" --cov robust
        "loans/*.csv" --target repaid --test-size 0.2 --report report.html
        claims.csv --formula "claims ~ age + offset(log(years))" --kind poisson
        sales.csv --formula "sold ~ price" --by store --out terms.xlsx
        houses.csv --target price --l1-ratio 1 --cv 5 --out model.json""",
    ),
    _Command(
        "commands.predict",
        "add a saved model's predictions to a table",
        _predict,
        """model.json new.csv --out predictions.csv
        model.json new.csv --interval prediction --level 0.9
        model.json - --probabilities < new.csv""",
    ),
    _Command(
        "commands.evaluate", "measure a saved model on a table", _evaluate, "model.json test.csv"
    ),
    _Command(
        "questions.effects",
        "give each column's average effect on the prediction",
        _effects,
        """model.json loans.csv
        model.json loans.csv --between age=30,40""",
    ),
    _Command(
        "questions.means",
        "give the mean prediction at each level of a column",
        _means,
        "model.json loans.csv --column city",
    ),
    _Command(
        "questions.test",
        "test whole terms, or equations in the coefficients",
        _test,
        '''model.json city
        model.json "age = 0.1" "2 * income = savings"''',
    ),
    _Command(
        "questions.anova",
        "test each term, or one model against a larger one",
        _anova,
        """model.json
        small.json large.json""",
    ),
    _Command(
        "handing_over.report",
        "write a page that states a saved model's findings",
        options.report,
        """model.json loans.csv --out report.html --title "Who repays"
        model.json loans.csv --out report.html --language zh""",
    ),
    _Command(
        "handing_over.table",
        "put saved models side by side, for a paper",
        options.table,
        """plain.json adjusted.json --out table.docx
        plain.json adjusted.json --uncertainty limits --drop year""",
    ),
    _Command("commands.summary", "print a saved model's summary", _summary, "model.json"),
    _Command("questions.covariance", "give the coefficients' covariance", _of_model, "model.json"),
    _Command("questions.fixed_effects", "give the absorbed effects", _of_model, "model.json"),
    _Command("questions.residuals", "give each row's residual", _residuals, "model.json loans.csv"),
    _Command(
        "questions.diagnostics",
        "give each training row's leverage and influence",
        _diagnostics,
        "model.json loans.csv --out influence.csv",
    ),
    _Command(
        "exporting.export",
        "write a saved model as SQL or ONNX, to predict without Python",
        _export,
        """model.json --to sql --dialect postgres --table customers
        model.json --to onnx --out model.onnx""",
    ),
    _Command(
        "commands.compare",
        "run the solvers side by side on a table",
        _compare,
        "loans.csv --target repaid --solvers gd,newton --plot losses.png",
    ),
)
