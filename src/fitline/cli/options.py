"""Groups of options that several commands share."""

import argparse
from typing import Any

from fitline.cli import values
from fitline.families import KINDS
from fitline.language import LANGUAGES


def data(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "data", nargs="+", metavar="DATA", help="files, a glob, or - for standard input"
    )


def model(command: argparse.ArgumentParser) -> Any:
    data(command)
    group = command.add_argument_group("model")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--target", metavar="COLUMN", help="the column to explain by all the others")
    add("--formula", help="such as 'price ~ area + C(rooms)'")
    add = group.add_argument
    add("--kind", choices=KINDS, help="by default, chosen from the target")
    add("--link", help="of a logistic fit: logit, probit or cloglog (logit)")
    add("--power", type=float, help="of a Tweedie fit's variance (1.5)")
    add("--quantile", type=float, metavar="Q", help="which quantile to fit (0.5)")
    add("--event", metavar="CLASS", help="the class of two whose probability is modelled")
    add("--trials", metavar="COLUMN", help="the trials among which the target counts events")
    add("--where", metavar="CONDITION", help="keep only these rows, as in 'year >= 2000'")
    add("--missing", choices=("drop", "fill"), help="what becomes of rows with gaps (drop)")
    add(
        "--drop",
        action="extend",
        type=values.words,
        metavar="COLUMN,...",
        help="columns to leave out",
    )
    add("--weights", metavar="COLUMN", help="weights of the rows, as in R's lm and glm")
    add("--counts", metavar="COLUMN", help="how many times each row occurred")
    add(
        "--class-weight",
        type=lambda text: text if text == "balanced" else values.named_numbers(text),
        metavar="CLASS=W,...",
        help="weights of the classes, or 'balanced'",
    )
    add("--no-intercept", dest="fit_intercept", action="store_false", help="fit through zero")
    return add


def penalty(command: argparse.ArgumentParser) -> Any:
    add = command.add_argument_group("penalty").add_argument
    add("--alpha", type=float, help="strength, for any fit but a logistic one")
    add("--C", type=float, help="inverse strength, for a logistic fit")
    add("--l1-ratio", type=float, metavar="R", help="1 is the lasso; leave it out for ridge")
    add("--penalty-factor", type=values.named_numbers, metavar="TERM=F,...", help="0 spares a term")
    add("--positive", action="store_true", help="keep the coefficients at zero or above")
    add(
        "--no-standardize",
        dest="standardize",
        action="store_false",
        help="penalise coefficients in the columns' own units",
    )
    return add


def solving(command: argparse.ArgumentParser) -> Any:
    add = command.add_argument_group("solver").add_argument
    add("--tol", type=float, help="stop this close to the optimum")
    add("--max-iter", type=int, metavar="N", help="stop after N iterations")
    add("--loss-threshold", type=float, metavar="LOSS", help="stop at this loss")
    add("--learning-rate", type=float, metavar="RATE", help="a fixed step for gd and sgd")
    add("--batch-size", type=int, metavar="ROWS", help="rows in each step of sgd")
    add(
        "--coef-init", type=values.rows, metavar="B,...", help="starting point; ';' between classes"
    )
    add("--intercept-init", type=values.numbers, metavar="B,...", help="starting intercepts")
    add("--seed", dest="random_state", type=int, metavar="N", help="for the split and sgd (0)")
    add("--n-jobs", type=int, metavar="N", help="threads (all cores)")
    add("--device", help="cpu, or cuda for an NVIDIA GPU")
    return add


def reading(command: argparse.ArgumentParser) -> None:
    either = argparse.BooleanOptionalAction
    add = command.add_argument_group("reading: where the table lies").add_argument
    add("--encoding", metavar="NAME", help="of a text file, such as cp1252 or gbk (utf-8)")
    add("--delimiter", metavar="CHAR", help="between cells, such as ';', tab or space")
    add("--quotes", action=either, help="whether a quotation mark may enclose a cell")
    add("--sheet", metavar="NAME", help="of a workbook, by name or number (the first table)")
    add(
        "--header",
        type=values.line,
        metavar="LINE",
        help="the line with the columns' names, from 1",
    )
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
        add(flag, action="extend", type=values.spellings, metavar="CELL,...", help=purpose)
    add("--similar-labels", choices=("merge", "keep"), help="such as Aa and AA")


def saved_model(
    command: argparse.ArgumentParser, more: str = "", of_one_group: bool = True
) -> None:
    command.usage = f"{command.prog} MODEL {more}[options]"
    add = command.add_argument
    add("model", metavar="MODEL", help="a file from 'fitline fit --out'")
    if of_one_group:
        add("--group", type=values.words, metavar="LABEL,...", help="which model, after a fit --by")


def model_and_data(command: argparse.ArgumentParser, of_one_group: bool = True) -> None:
    saved_model(command, "DATA ", of_one_group)
    data(command)
    choices = ("error", "missing", "average")
    command.add_argument("--unseen", choices=choices, help="what a new level gives (as fitted)")
    reading(command)


def result(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--out", metavar="FILE", help="write the table as .csv, .tsv, .xlsx or .parquet")
    add("--json", action="store_true", help="print it as JSON")


def language(add: Any) -> None:
    add("--language", choices=LANGUAGES, help="of what is written for people: zh is Chinese (en)")


def back_transform(command: argparse.ArgumentParser) -> None:
    purpose = "for a target such as log(y), answer in the unit of y"
    command.add_argument("--back-transform", action="store_true", help=purpose)


def report(command: argparse.ArgumentParser) -> None:
    saved_model(command, "[DATA] --out FILE ")
    add = command.add_argument
    add("data", nargs="*", metavar="DATA", help="the rows to average over and to draw")
    add("--out", metavar="FILE", help="write a self-contained HTML page")
    add("--plot", metavar="FILE", help="draw the fit as PNG, SVG or PDF")
    add("--title", help="in the place of the model's name")
    language(add)
    add("--where", metavar="CONDITION", help="use only these rows")
    add(
        "--unseen",
        choices=("error", "missing", "average"),
        help="what a new level gives (as fitted)",
    )
    reading(command)


def table(command: argparse.ArgumentParser) -> None:
    command.usage = "fitline table MODEL... [options]"
    add = command.add_argument
    add("models", nargs="+", metavar="MODEL", help="files from 'fitline fit --out'")
    add("--out", metavar="FILE", help="write .txt, .md, .html, .tex, .docx or .xlsx")
    add("--names", type=values.words, metavar="NAME,...", help="of the models (those of the files)")
    add("--uncertainty", choices=("errors", "limits", "p"), help="what stands under an estimate")
    add("--no-ratios", dest="ratios", action="store_false", help="give logarithms, as fitted")
    add("--no-stars", dest="stars", action="store_false", help="mark no p-values")
    add("--digits", type=int, metavar="N", help="decimals (three, or as many as a term needs)")
    add(
        "--label",
        dest="labels",
        action="append",
        type=values.new_name,
        metavar="COLUMN=NAME",
        help="rename a column",
    )
    add(
        "--drop",
        action="extend",
        type=values.words,
        metavar="COLUMN,...",
        help="leave their rows out",
    )
    add("--title", help="the caption")
    language(add)
