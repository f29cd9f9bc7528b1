"""The command that writes a saved model as SQL or ONNX."""

import sys

from fitline.cli.files import Options, check_outputs, saved_model, saved_models, take
from fitline.cli.terminal import remarks
from fitline.errors import InputError
from fitline.output import atomic
from fitline.text import printable


def export(options: Options) -> None:
    outputs, of_sql = take(options, "out"), take(options, "dialect", "table", "schema")
    is_sql, to_terminal = options["to"] == "sql", not outputs and sys.stdout.isatty()
    if of_sql and not is_sql:
        raise InputError(f"--{min(of_sql)} belongs to --to sql. Leave it out.")
    if to_terminal and not is_sql:
        raise InputError("An ONNX model is not text. Name its file, as in --out model.onnx.")
    check_outputs(outputs, [options["model"]])
    if "group" in options:
        model = saved_model(options)
    else:
        model = saved_models(options["model"], options.get("unseen"))

    extras = take(options, "back_transform")
    with remarks() as notes:
        notes += [] if extras else model.prediction_notes
        if is_sql:
            statement = model.to_sql(of_sql.pop("table", "data"), **of_sql, **extras)
            content = f"{statement}\n".encode()
        else:
            content = model.to_onnx(**extras).SerializeToString()
        if outputs:
            with atomic(outputs["out"]) as file:
                file.write(content)
        elif to_terminal:
            print(*map(printable, content.decode().split("\n")), sep="\n", end="")
        else:  # as UTF-8, since a level that was written with escapes would match nothing
            sys.stdout.buffer.write(content)
