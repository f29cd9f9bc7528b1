"""Model files: strict JSON that names its format and version. Reading one runs no code."""

import json
import os
from typing import Any, NoReturn

from fitline.errors import InputError
from fitline.output import atomic, is_table_name
from fitline.storage.codec import Malformed, decode, encode
from fitline.storage.migration import migrate
from fitline.storage.records import SavedEstimator, SavedGroups, SavedModel

__all__ = ["SavedEstimator", "SavedGroups", "SavedModel", "read_model", "write_model"]

FORMAT = "fitline-model"
VERSION = 2
_RECORDS = {"model": SavedModel, "estimator": SavedEstimator, "models": SavedGroups}
Record = SavedModel | SavedEstimator | SavedGroups


def write_model(path: str | os.PathLike[str], record: Record) -> None:
    """Write the file whole or not at all."""
    if is_table_name(path):
        raise InputError(
            f"A model file is JSON, and {os.fspath(path)!r} is the name of a table. End it in .json, "
            "or write the table of terms that to_frame() gives."
        )
    key = next(key for key, kind in _RECORDS.items() if isinstance(record, kind))
    content = {"format": FORMAT, "version": VERSION, key: encode(record, _RECORDS[key], key)}
    text = json.dumps(content, ensure_ascii=False, allow_nan=False)
    with atomic(path) as file:
        # A lone surrogate has no UTF-8, and its backslash form is also its JSON escape.
        file.write(text.encode(errors="backslashreplace") + b"\n")


def read_model(path: str | os.PathLike[str]) -> Record:
    if not isinstance(path, (str, os.PathLike)):
        raise InputError(f"Give the path of a model file, not a {type(path).__name__}.")
    name = repr(os.fspath(path))
    content = _read_json(path, name)
    if content.get("format") != FORMAT or type(content.get("version")) is not int:
        raise _foreign(name)
    if content["version"] > VERSION:
        raise InputError(
            f"{name} is a model file of version {content['version']}, and this fitline reads up "
            f"to version {VERSION}. Upgrade to a newer fitline to open it."
        )
    key = next((key for key in _RECORDS if key in content), "model")
    try:
        migrate(content[key], content["version"])
    except (AttributeError, LookupError, TypeError, ValueError):
        raise _damaged(name, f"{key!r} is missing or wrong") from None
    try:
        record = decode(content.get(key), _RECORDS[key], key)
        for sound, part in record.checks():
            if not sound:
                raise Malformed(f"{key}.{part}")
    except Malformed as error:
        raise _damaged(name, f"{str(error)[:200]!r} is missing or wrong") from None
    except RecursionError:
        raise _damaged(name, "it is nested too deeply") from None
    return record


def _read_json(path: str | os.PathLike[str], name: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            # A table given by mistake may be huge, so look before reading it all.
            head = file.read(4096)
            if not head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
                raise _foreign(name) if head else _damaged(name, "it is empty")
            text = head + file.read()
    except OSError as error:
        raise InputError(f"Cannot read the model file {name}: {error.strerror}.") from None
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        if FORMAT.encode() in head or len(text) < len(f'{{"format": "{FORMAT}'):
            raise _damaged(name, "it is cut short or is not valid JSON") from None
        raise _foreign(name) from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _foreign(name: str) -> InputError:
    return InputError(
        f"{name} is not a fitline model file. Give one that `save` or `fitline fit --out` wrote."
    )


def _damaged(name: str, cause: str) -> InputError:
    return InputError(
        f"The model file {name} is damaged: {cause}. Restore it from a copy, or fit it again."
    )
