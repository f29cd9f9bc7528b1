"""The commands that ask a saved model a question."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from fitline.cli.files import Options, check_outputs, saved_model, take
from fitline.cli.showing import as_json, show_frame
from fitline.cli.terminal import remarks
from fitline.cli.writing import write_frame
from fitline.errors import InputError
from fitline.inference.hypotheses import Test
from fitline.model.anova import anova as anova_of


def _how_to_show(options: Options) -> Options:
    inputs = [options[name] for name in ("model", "other") if name in options]
    outputs = {"out": options["out"]} if "out" in options else {}
    check_outputs(outputs, [*inputs, *options.get("data", ())])
    return take(options, "out", "json")


def _show_test(found: Test, how: Options) -> None:
    entries = {name: value for name, value in asdict(found).items() if value is not None}
    if "json" in how:
        print(as_json(entries))
    if "json" not in how or "out" in how:
        show_frame(pd.DataFrame([entries]), take(dict(how), "out"))


def test(options: Options) -> None:
    how = _how_to_show(options)
    _show_test(saved_model(options).test(*options["hypotheses"]), how)


def anova(options: Options) -> None:
    how = _how_to_show(options)
    if "other" in options:
        other = saved_model(dict(options), options["other"])
        _show_test(anova_of(saved_model(options), other), how)
    else:
        show_frame(anova_of(saved_model(options)).reset_index(), how)


def covariance(options: Options) -> None:
    how, matrix = _how_to_show(options), saved_model(options).covariance
    names = [name if isinstance(name, str) else ":".join(map(str, name)) for name in matrix.index]
    frame = pd.DataFrame(matrix.to_numpy(), columns=names)
    frame.insert(0, "", names)
    show_frame(frame, how)


def fixed_effects(options: Options) -> None:
    how, effects = _how_to_show(options), saved_model(options).fixed_effects
    if not effects:
        raise InputError("The model has no absorbed effects, which follow a | in its formula.")
    rows = [
        (name, ":".join(map(str, level)) if isinstance(level, tuple) else str(level), value)
        for name, values in effects.items()
        for level, value in values.items()
    ]
    show_frame(pd.DataFrame(rows, columns=["effect", "level", "estimate"]), how)


def effects(options: Options) -> None:
    how, model = _how_to_show(options), saved_model(options)
    with remarks():
        frame = model.effects(options.pop("data"), *options.pop("columns", ()), **_dicts(options))
    show_frame(frame, how)


def means(options: Options) -> None:
    how, model = _how_to_show(options), saved_model(options)
    columns = options.pop("columns", None) or [name for name, _ in options.get("at", ())]
    with remarks():
        frame = model.means(options.pop("data"), *columns, **_dicts(options))
    show_frame(frame, how)


def _dicts(options: Options) -> dict[str, Any]:
    return {name: dict(v) if name in ("at", "between") else v for name, v in options.items()}


def residuals(options: Options) -> None:
    how, model = _how_to_show(options), saved_model(options)
    with remarks():
        values = model.residuals(**options)
    names = ["residual"] if values.ndim == 1 else [f"residual_{c}" for c in model.classes or ()]
    _by_row(pd.DataFrame(values, columns=names), how)


def diagnostics(options: Options) -> None:
    how, model = _how_to_show(options), saved_model(options)
    with remarks():
        if options.pop("inflation", False):
            factors = model.variance_inflation(**options).items()
            show_frame(pd.DataFrame(factors, columns=["name", "variance_inflation"]), how)
        else:
            _by_row(model.diagnostics(**options), how)


def _by_row(frame: pd.DataFrame, how: Options) -> None:
    """Number the rows from 1. So many are printed as CSV, and not as a table of text."""
    frame.insert(0, "row", range(1, len(frame) + 1))
    if how:
        show_frame(frame, how)
    else:
        write_frame(frame, None)
