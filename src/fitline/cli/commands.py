"""The commands that fit and predict. Each takes its options, named as `fitline.fit` names them."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fitline import model as models
from fitline.cli.files import Options, check_outputs, saved_model, saved_models, take
from fitline.cli.predictions import prediction_batches
from fitline.cli.showing import as_json, show_frame
from fitline.cli.terminal import ProgressBar, remarks
from fitline.cli.writing import table_writer, write_frame
from fitline.errors import InputError
from fitline.inference.display import metrics_text
from fitline.language import Message, language_in_use, translated
from fitline.model.choices import read_options
from fitline.output import is_table_name
from fitline.reading import open_table
from fitline.text import table


def fit(options: Options) -> None:
    how, outputs = take(options, "json"), take(options, "out", "terms", "report", "plot")
    check_outputs(outputs, options["data"])
    look = take(options, "title") | {"language": language_in_use()}
    if "title" in look and not outputs.keys() & {"report", "plot"}:
        raise InputError("--title is that of a report or a plot. Add --report, or leave it out.")
    if "by" in options and (pictures := outputs.keys() & {"report", "plot"}):
        raise InputError(f"--{min(pictures)} is of one model, and --by makes many. Leave one out.")
    with remarks() as notes, ProgressBar("Fitting") as progress:
        model = models.fit(**options, progress=progress)
        notes += model.notes
        # The files come first, so that a closed pipe cannot cost them.
        for name, path in outputs.items():
            if name == "terms" or (name == "out" and is_table_name(path)):
                write_frame(_terms(model), path)
            elif name == "out":
                model.save(path)
            else:
                getattr(model, name)(path, **look)
    if model.by and outputs and not how:
        print(repr(model).strip("<>"))
    else:
        _show_summary(model, how)


def summary(options: Options) -> None:
    how = take(options, "json", "out")
    check_outputs(take(dict(how), "out"), [options["model"]])
    model = saved_model(options) if "group" in options else saved_models(options["model"])
    with remarks() as notes:
        notes += model.notes
        if "out" in how:
            write_frame(_terms(model), how.pop("out"))
    _show_summary(model, how)


def _terms(model: Any) -> Any:
    return model.to_frame() if model.by else model.summary.to_frame().reset_index()


def _show_summary(model: Any, how: Options) -> None:
    if model.by:
        show_frame(model.to_frame(), how)
    else:
        shown = replace(model.summary, notes=())(language=language_in_use())
        print(as_json(model.summary.to_dict()) if how else shown)


def predict(options: Options) -> None:
    outputs = take(options, "out")
    check_outputs(outputs, [options["model"], *options["data"]])
    if "level" in options and "interval" not in options:
        raise InputError("--level is the level of an interval. Add --interval, or leave it out.")
    model, data = (
        saved_models(options.pop("model"), options.pop("unseen", None)),
        options.pop("data"),
    )
    extras = take(options, "probabilities", "interval", "level", "back_transform")
    with (
        remarks() as notes,
        ProgressBar(hidden=not outputs and sys.stdout.isatty()) as progress,
        table_writer(outputs.get("out")) as write,
        open_table(data, read_options(options), progress) as rows,
    ):
        for batch in prediction_batches(model, rows, extras, notes):
            write(batch)


def evaluate(options: Options) -> None:
    wants_json, model = options.pop("json", False), saved_model(options)
    with remarks() as notes, ProgressBar("Measuring") as progress:
        result = model.assess(**options, progress=progress)
        notes += result.notes
    if wants_json:
        print(as_json(result.metrics))
    else:
        rows = translated(Message("Rows: {n:,}", n=result.n_rows))
        print(f"{rows}\n\n{metrics_text(result.metrics, model.classes)}")


def compare(options: Options) -> None:
    wants_json, outputs = options.pop("json", False), take(options, "plot")
    check_outputs(outputs, options["data"])
    with remarks() as notes, ProgressBar("Fitting") as progress:
        trials = models.compare(**options, progress=progress)
        notes += trials.notes
        if outputs:
            from fitline import plot

            losses = {trial.solver: trial.history.loss for trial in trials}
            plot.save(plot.loss_curves(losses), outputs["plot"])
    results = [
        {
            "solver": trial.solver,
            "iterations": trial.history.n_iter,
            "seconds": trial.seconds,
            "loss": trial.history.loss[-1],
            "stopped_by": trial.history.stop_reason,
        }
        for trial in trials
    ]
    print(as_json(results) if wants_json else _comparison_text(results))


def _comparison_text(results: Sequence[Mapping[str, Any]]) -> str:
    formats = {"solver": "", "iterations": ",", "seconds": ".4f", "loss": ".10g", "stopped_by": ""}
    rows = [[format(result[key], spec) for key, spec in formats.items()] for result in results]
    return table([["solver", "iterations", "seconds", "final loss", "stopped by"], *rows])
