"""The commands that make something for other people to read: a report, or a table of models."""

from collections import Counter
from pathlib import Path
from typing import Any

from fitline.cli.files import Options, check_outputs, saved_model, saved_models, take
from fitline.cli.terminal import remarks
from fitline.design.tokens import written_name, written_value
from fitline.errors import InputError
from fitline.language import language_in_use


def report(options: Options) -> None:
    outputs, data = take(options, "out", "plot"), options.pop("data", None) or None
    if not outputs:
        raise InputError("Name the page to write with --out report.html, or a picture with --plot.")
    named = {"report" if name == "out" else name: path for name, path in outputs.items()}
    check_outputs(outputs, [options["model"], *(data or ())])
    if data is None and "unseen" in options:
        raise InputError("--unseen applies to a table, and none is given. Leave it out.")
    path, group = options["model"], options.get("group")
    model = saved_model(options)
    if group is not None and data is not None:
        options["where"] = _rows_of_group(saved_models(path).by, group, options.get("where"))
    with remarks():
        for name, target in named.items():
            getattr(model, name)(target, data, language=language_in_use(), **options)


def _rows_of_group(by: tuple[str, ...], group: list[str], where: str | None) -> str:
    """A group's model is shown with that group's rows alone."""
    pairs = zip(map(written_name, by), map(written_value, group), strict=True)
    conditions = [f"{column} == {label}" for column, label in pairs]
    return " and ".join(conditions if where is None else [*conditions, f"({where})"])


def table(options: Options) -> None:
    from fitline.model.side_by_side import table as side_by_side

    paths, outputs = options.pop("models"), take(options, "out")
    check_outputs(outputs, paths)
    names = options.pop("names", None) or _names_of_files(paths)
    if len(set(names)) != len(names) or len(names) != len(paths):
        raise InputError(f"--names needs a different name for each of the {len(paths)} files.")
    models: dict[Any, Any] = {}
    for name, path in zip(names, paths, strict=True):
        if not (model := saved_models(path)).by:
            models[name] = model
        elif len(paths) == 1:
            models = model
        else:
            raise InputError(f"{path!r} holds a model for each group. Give it a table of its own.")
    labels = dict(options.pop("labels", ()))
    found = side_by_side(models, labels=labels, language=language_in_use(), **options)
    if outputs:
        found.save(outputs["out"])
    else:
        print(found)


def _names_of_files(paths: list[str]) -> list[str]:
    stems = [Path(path).stem for path in paths]
    counts = Counter(stems)
    return [stem if counts[stem] == 1 else f"{stem} ({at})" for at, stem in enumerate(stems, 1)]
