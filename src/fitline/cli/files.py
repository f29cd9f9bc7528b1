"""The files that a command reads and writes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from fitline.errors import InputError
from fitline.loading import load
from fitline.model import Model
from fitline.model.predicting import Predicting
from fitline.output import check_page_name, check_writable
from fitline.reading import input_paths

Options: TypeAlias = dict[str, Any]


def take(options: Options, *names: str) -> Options:
    return {name: options.pop(name) for name in names if name in options}


def saved_models(path: str, unseen: str | None = None) -> Any:
    """Return the `Model` or the `Models` in a file."""
    model: Any = load(path)
    if not isinstance(model, Predicting):
        raise InputError(
            f"{path!r} holds an estimator, which works on arrays: open it with fitline.load. "
            "The command needs a model from 'fitline fit --out' or fitline.fit."
        )
    if unseen == "average" and model.encoding.unseen != "average":
        raise InputError("--unseen average needs the levels' shares. Give it to 'fitline fit' too.")
    found: Any = model
    return (
        found if unseen is None else replace(found, encoding=replace(model.encoding, unseen=unseen))
    )


def saved_model(options: Options, path: str | None = None) -> Model:
    """Return the one model that the options name. Of a file of groups, that takes `--group`."""
    path, group = path or options.pop("model"), options.pop("group", None)
    model = saved_models(path, options.pop("unseen", None))
    if isinstance(model, Model):
        if group is not None:
            raise InputError(f"{path!r} holds one model, so --group does nothing. Leave it out.")
        return model
    if group is None:
        raise InputError(f"{path!r} holds a model for each group. Choose one with --group.")
    for key in (*model, *model.failed):
        if list(map(str, key if isinstance(key, tuple) else [key])) == group:
            if key in model.failed:
                raise InputError(f"The group {key!r} could not be fitted. {model.failed[key]}")
            return model[key]
    raise InputError(f"{path!r} has no group {', '.join(group)!r} of {', '.join(model.by)}.")


def check_outputs(outputs: Mapping[str, str], inputs: Sequence[str]) -> None:
    """Refuse, before any long work, an output that cannot be written or would destroy a file."""
    taken = dict.fromkeys(input_paths(inputs), "is also an input")
    for option, path in outputs.items():
        flag = option.replace("_", "-")
        for other, use in taken.items():
            if _same_file(path, other):
                raise InputError(f"--{flag} {path!r} {use}. Choose another name.")
        if path == "-":
            raise InputError(f"--{flag} needs the name of a file, not '-'.")
        if option == "plot":
            from fitline.plot.files import image_format

            image_format(path)
        if option == "report":
            check_page_name(path)
        check_writable(path)
        taken[path] = f"is also the file of --{flag}"


def _same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.isfile(first) and os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)
