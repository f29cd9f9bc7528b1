"""The four commands. Each takes the options that were given, named as `fitline.fit` names them."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from fitline import model as models
from fitline.cli.predictions import prediction_batches
from fitline.cli.terminal import ProgressBar, remarks
from fitline.cli.writing import table_writer
from fitline.errors import InputError
from fitline.inference.display import metrics_text
from fitline.inference.summary import strict
from fitline.loading import load
from fitline.model.choices import read_options
from fitline.output import check_writable
from fitline.reading import input_paths, open_table
from fitline.text import table

Options: TypeAlias = dict[str, Any]


def fit(options: Options) -> None:
    as_json = options.pop("json", False)
    outputs = _take(options, "out", "report", "plot")
    _check_outputs(outputs, options["data"])
    with remarks() as notes, ProgressBar("Fitting") as progress:
        model = models.fit(**options, progress=progress)
        notes += model.notes
        # The files come first, so that a closed pipe cannot cost them.
        writers: dict[str, Callable[[str], None]]
        writers = {"out": model.save, "report": model.report, "plot": model.plot}
        for name, path in outputs.items():
            writers[name](path)
    print(_json(model.summary.to_dict()) if as_json else replace(model.summary, notes=()))


def predict(options: Options) -> None:
    outputs = _take(options, "out")
    _check_outputs(outputs, [options["model"], *options["data"]])
    if "level" in options and "interval" not in options:
        raise InputError("--level is the level of an interval. Add --interval, or leave it out.")
    model, data = _saved_model(options), options.pop("data")
    extras = _take(options, "probabilities", "interval", "level")
    with (
        remarks() as notes,
        ProgressBar(hidden=not outputs and sys.stdout.isatty()) as progress,
        table_writer(outputs.get("out")) as write,
        open_table(data, read_options(options), progress) as rows,
    ):
        for batch in prediction_batches(model, rows, extras, notes):
            write(batch)


def evaluate(options: Options) -> None:
    as_json, model = options.pop("json", False), _saved_model(options)
    with remarks() as notes, ProgressBar("Measuring") as progress:
        result = model.assess(**options, progress=progress)
        notes += result.notes
    if as_json:
        print(_json(result.metrics))
    else:
        print(f"Rows: {result.n_rows:,}\n\n{metrics_text(result.metrics, model.classes)}")


def compare(options: Options) -> None:
    as_json, outputs = options.pop("json", False), _take(options, "plot")
    _check_outputs(outputs, options["data"])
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
    print(_json(results) if as_json else _comparison_text(results))


COMMANDS = {"fit": fit, "predict": predict, "evaluate": evaluate, "compare": compare}


def _comparison_text(results: Sequence[Mapping[str, Any]]) -> str:
    formats = {"solver": "", "iterations": ",", "seconds": ".4f", "loss": ".10g", "stopped_by": ""}
    rows = [[format(result[key], spec) for key, spec in formats.items()] for result in results]
    return table([["solver", "iterations", "seconds", "final loss", "stopped by"], *rows])


def _json(content: Any) -> str:
    return json.dumps(strict(content), indent=2, allow_nan=False)


def _take(options: Options, *names: str) -> Options:
    return {name: options.pop(name) for name in names if name in options}


def _saved_model(options: Options) -> models.Model:
    model = load(path := options.pop("model"))
    if not isinstance(model, models.Model):
        raise InputError(
            f"{path!r} holds an estimator, which works on arrays: open it with fitline.load. "
            "The command needs a model from 'fitline fit --out' or fitline.fit."
        )
    return replace(model, encoding=replace(model.encoding, **_take(options, "unseen")))


def _check_outputs(outputs: Mapping[str, str], inputs: Sequence[str]) -> None:
    """Refuse, before any long work, an output that cannot be written or would destroy a file."""
    taken = dict.fromkeys(input_paths(inputs), "is also an input")
    for option, path in outputs.items():
        for other, use in taken.items():
            if _same_file(path, other):
                raise InputError(f"--{option} {path!r} {use}. Choose another name.")
        if path == "-":
            raise InputError(f"--{option} needs the name of a file, not '-'.")
        if option == "plot":
            from fitline.plot.files import image_format

            image_format(path)
        check_writable(path)
        taken[path] = f"is also the file of --{option}"


def _same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.isfile(first) and os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)
