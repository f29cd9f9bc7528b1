"""Frozen records to JSON values and back, led by their type annotations.

Decoding builds only the types that the annotations name, so a file cannot choose what runs.
Where an annotation is `Any`, a value that JSON lacks becomes an object with one key, its tag.
"""

import base64
import dataclasses
import math
import re
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from fitline.errors import InputError
from fitline.families import FAMILIES
from fitline.families.family import Family
from fitline.families.links import LINKS, Link
from fitline.language.message import Message, as_json, from_json, verbatim
from fitline.linalg.arrays import Array

# Larger arrays of numbers are written as base64: a third of the size, and fifty times as fast.
_LISTED_VALUES = 10_000
_DTYPE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|object|U\d{1,6}")
# What a JSON value must be, for each kind of dtype, so that NumPy converts nothing in silence.
_ENTRIES: dict[str, Any] = {"b": bool, "i": int, "u": int, "f": float, "U": str}
_SCALARS = (NoneType, bool, int, float, str)
_LARGEST_TEXT_ARRAY = 1 << 30  # bytes; NumPy pads each entry to the width of the dtype


class Malformed(Exception):
    """A JSON value is not what its annotation says. The message is its path."""


def _is_record(hint: Any) -> bool:
    return dataclasses.is_dataclass(hint)


@cache
def _fields(record: Any) -> dict[str, Any]:
    hints = get_type_hints(record)
    return {field.name: hints[field.name] for field in dataclasses.fields(record) if field.init}


def _choices(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _required(hint: Any) -> Any:
    """Return the one type, other than None, that a hint allows; or Any if there are several."""
    choices = [choice for choice in _choices(hint) if choice is not NoneType]
    return choices[0] if len(choices) == 1 else Any


def _item_hints(hint: Any, count: int) -> tuple[Any, ...]:
    items = get_args(hint)
    return items[:1] * count if get_origin(hint) is list or items[-1] is ... else items


def encode(value: Any, hint: Any, path: str) -> Any:
    """Return the value as plain lists, dicts and scalars. `path` names it in messages."""
    hint = _required(hint)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if hint is Message:
        return as_json(value)
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, Link):
        return value.name
    if hint is Family:
        name = next(name for name, family in FAMILIES.items() if type(value) is family)
        return {"name": name} | encode(value, type(value), path)
    if _is_record(hint):
        return {k: encode(getattr(value, k), h, f"{path}.{k}") for k, h in _fields(hint).items()}
    if get_origin(hint) in (tuple, list):
        hints = _item_hints(hint, len(value))
        return [encode(item, h, path) for item, h in zip(value, hints, strict=True)]
    if get_origin(hint) is dict and all(isinstance(key, str) for key in value):
        return {key: encode(v, get_args(hint)[1], f"{path}.{key}") for key, v in value.items()}
    match value:
        case list():
            return [encode(item, Any, path) for item in value]
        case tuple():
            return {"tuple": encode(list(value), Any, path)}
        case dict() if hint is Any:
            return {"dict": encode([list(pair) for pair in value.items()], Any, path)}
        case np.ndarray():
            return {"array": _encode_array(value, path)}
    raise InputError(
        f"{path} holds a {type(value).__name__}, which a model file cannot store. Replace it with "
        "numbers, text, lists or arrays before saving."
    )


def _encode_array(array: Array, path: str) -> dict[str, Any]:
    dtype = f"U{array.itemsize // 4}" if array.dtype.kind == "U" else array.dtype.name
    if not _DTYPE.fullmatch(dtype):
        raise InputError(f"{path} holds {dtype} values, which a model file cannot store.")
    # BLAS sums in an order that depends on the layout, so the same bits need the same layout.
    order: Any = "F" if array.ndim == 2 and abs(array.strides[0]) < abs(array.strides[1]) else "C"
    if array.size > _LISTED_VALUES and array.dtype.kind in "iuf":
        content = array.astype(array.dtype.newbyteorder("<")).tobytes(order)
        values = base64.b64encode(content).decode()
    else:
        values = encode(array.ravel(order).tolist(), Any, path)
    return {"dtype": dtype, "shape": list(array.shape), "order": order, "values": values}


def decode(content: Any, hint: Any, path: str) -> Any:
    """Return the value that `encode` was given, or raise Malformed."""
    choices, hint = _choices(hint), _required(hint)
    if content is None and NoneType in choices:
        return None
    try:
        if isinstance(hint, type) and issubclass(hint, Link):
            return LINKS[content]
        if hint is Message:
            return verbatim(from_json(content))
        if hint is Family and isinstance(content, dict):
            content = dict(content)
            hint = FAMILIES[content.pop("name")]
        if _is_record(hint) and isinstance(content, dict):
            fields = _fields(hint)
            return hint(**{k: decode(v, fields[k], f"{path}.{k}") for k, v in content.items()})
        if get_origin(hint) in (tuple, list) and isinstance(content, list):
            pairs = zip(content, _item_hints(hint, len(content)), strict=True)
            return get_origin(hint)(decode(item, h, path) for item, h in pairs)
        if get_origin(hint) is dict and isinstance(content, dict):
            return {k: decode(v, get_args(hint)[1], f"{path}.{k}") for k, v in content.items()}
        value = _untagged(content, path)
        if Any in choices or type(value) in choices:
            return value
        if float in choices and type(value) is int:
            return float(value)
        if Array in choices and isinstance(value, np.ndarray):
            return value
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    raise Malformed(path)


def _untagged(content: Any, path: str) -> Any:
    match content:
        case list():
            return [_untagged(item, path) for item in content]
        case {"float": "inf" | "-inf" | "nan" as name}:
            return float(name)
        case {"tuple": list(items)}:
            return tuple(_untagged(items, path))
        case {"dict": list(pairs)}:
            return dict(_untagged(pairs, path))
        case {"array": {"dtype": str(dtype), "shape": list(shape), "order": "C" | "F" as order}}:
            flat = _decode_values(content["array"]["values"], dtype, path)
            if math.prod(decode(shape, list[int], path)) == flat.size:
                return flat.reshape(shape, order=order)
        case _ if not isinstance(content, dict):
            return content
    raise Malformed(path)


def _decode_values(values: Any, name: str, path: str) -> Array:
    if not _DTYPE.fullmatch(name):
        raise Malformed(path)
    dtype = np.dtype(name)
    if isinstance(values, str) and dtype.kind in "iuf":
        content = base64.b64decode(values, validate=True)
        return np.frombuffer(content, dtype.newbyteorder("<")).astype(dtype)
    if not isinstance(values, list) or len(values) * dtype.itemsize > _LARGEST_TEXT_ARRAY:
        raise Malformed(path)
    hint = _ENTRIES.get(dtype.kind, Any)
    entries = (v if type(v) is hint else decode(v, hint, path) for v in values)
    if dtype.kind == "U":
        return np.array(list(entries), dtype)
    return np.fromiter(entries, dtype, len(values))
