"""Frozen records to JSON values and back, under the keys of `schema`, led by their annotations.

Decoding builds only the types that the annotations name, so a file cannot choose what runs.
Where an annotation is `Any`, a value that JSON lacks becomes an object with one key, its tag.
"""

import base64
import math
import re
from collections.abc import Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

from fitline.errors import InputError
from fitline.families import FAMILIES
from fitline.families.family import Family
from fitline.families.links import LINKS, Link
from fitline.language.message import Message, as_json, from_json, verbatim
from fitline.linalg.arrays import Array
from fitline.storage.schema import SCHEMA

# Larger arrays of numbers are written as base64: a third of the size, and fifty times as fast.
_LISTED_VALUES = 10_000
_DTYPE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|object|U\d{1,6}")
# What a JSON value must be, for each kind of dtype, so that NumPy converts nothing in silence.
_ENTRIES: dict[str, Any] = {"b": bool, "i": int, "u": int, "f": float, "U": str}
_SCALARS = frozenset([NoneType, bool, int, float, str])
# NumPy pads each text to the width of the dtype, which a file must not use to fill the memory.
_LARGEST_TEXT_ARRAY, _MOST_SPARE_WIDTH = 1 << 30, 100  # bytes, characters


class Malformed(Exception):
    """A JSON value is not what its annotation says. The message is its path."""


class _Form(NamedTuple):
    """What an annotation allows. Taking one apart is slow, so that is done once."""

    choices: frozenset[Any]
    only: Any  # the one choice other than None, or Any if there are several
    container: Any  # tuple, list or dict, if that choice is one
    items: tuple[Any, ...]  # the annotations within it

    @property
    def is_uniform(self) -> bool:
        return self.container is list or self.items[-1] is ...

    def item_hints(self, count: int) -> tuple[Any, ...]:
        return self.items[:1] * count if self.is_uniform else self.items

    def are_plain(self, values: Sequence[Any]) -> bool:
        """Whether a list's items are the same in JSON. This saves a call for each of many levels."""
        kinds = set(map(type, values))
        if not (self.is_uniform and kinds <= _form(self.items[0]).choices & _SCALARS):
            return False
        return float not in kinds or all(math.isfinite(v) for v in values if type(v) is float)


@cache
def _form(hint: Any) -> _Form:
    choices = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    others = [choice for choice in choices if choice is not NoneType]
    only = others[0] if len(others) == 1 else Any
    allowed = frozenset(choices) | (_SCALARS if Any in choices else frozenset())
    return _Form(allowed, only, get_origin(only), get_args(only))


@cache
def _fields(record: type) -> dict[str, tuple[str, Any]]:
    """Return the field that each key holds, with its annotation."""
    hints = get_type_hints(record)
    return {key: (name, hints[name]) for key, name in SCHEMA[record].items()}


def encode(value: Any, hint: Any, path: str) -> Any:
    """Return the value as plain lists, dicts and scalars. `path` names it in messages."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if hint is Message:
        return as_json(value)
    if value is None or isinstance(value, (int, float, str)):
        return value
    if isinstance(value, Link):
        return value.name
    form = _form(hint)
    if form.only is Family:
        name = next(name for name, family in FAMILIES.items() if type(value) is family)
        return {"name": name} | encode(value, type(value), path)
    if form.only in SCHEMA:
        fields = _fields(form.only).items()
        return {key: encode(getattr(value, name), h, f"{path}.{key}") for key, (name, h) in fields}
    if form.container in (tuple, list):
        if form.are_plain(value):
            return list(value)
        pairs = zip(value, form.item_hints(len(value)), strict=True)
        return [encode(item, h, path) for item, h in pairs]
    if form.container is dict and all(isinstance(key, str) for key in value):
        return {key: encode(v, form.items[1], f"{path}.{key}") for key, v in value.items()}
    match value:
        case list():
            return encode(value, list[Any], path)
        case tuple():
            return {"tuple": encode(value, list[Any], path)}
        case dict() if form.only is Any:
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
    form = _form(hint)
    choices, hint = form.choices, form.only
    if type(content) in choices:
        return content
    try:
        if isinstance(hint, type) and issubclass(hint, Link):
            return LINKS[content]
        if hint is Message:
            return verbatim(from_json(content))
        if hint is Family and isinstance(content, dict):
            content = dict(content)
            hint = FAMILIES[content.pop("name")]
        if hint in SCHEMA and isinstance(content, dict):
            found = ((key, *_fields(hint)[key], item) for key, item in content.items())
            return hint(**{name: decode(item, h, f"{path}.{key}") for key, name, h, item in found})
        if form.container in (tuple, list) and isinstance(content, list):
            if form.are_plain(content):
                return form.container(content)
            pairs = zip(content, form.item_hints(len(content)), strict=True)
            return form.container(decode(item, h, path) for item, h in pairs)
        if form.container is dict and isinstance(content, dict):
            return {k: decode(v, form.items[1], f"{path}.{k}") for k, v in content.items()}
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
    if dtype.kind == "U" and 4 * max(map(len, values), default=0) > dtype.itemsize:
        raise Malformed(path)
    hint = _ENTRIES.get(dtype.kind, Any)
    entries = (v if type(v) is hint else decode(v, hint, path) for v in values)
    if dtype.kind == "U":
        texts = np.array(list(entries), str)
        is_snug = dtype.itemsize <= texts.itemsize + 4 * _MOST_SPARE_WIDTH
        return texts.astype(dtype) if is_snug else texts
    return np.fromiter(entries, dtype, len(values))
