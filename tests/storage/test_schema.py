"""The schema names every field of every record, and the stored files hold it to its keys."""

import dataclasses
import json
from collections import defaultdict
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from fitline.families import FAMILIES, Family
from fitline.families.links import Link
from fitline.storage import VERSION, SavedEstimator, SavedGroups, SavedModel, codec, read_model
from fitline.storage.schema import SCHEMA

SAVED = Path(__file__).parent / "saved"


def fields(record):
    return [field.name for field in dataclasses.fields(record) if field.init]


def test_the_schema_has_each_record_that_a_file_can_hold():
    found, waiting = set(), [SavedModel, SavedGroups, SavedEstimator, *FAMILIES.values()]
    while waiting:
        hint = waiting.pop()
        waiting += get_args(hint)
        is_record = dataclasses.is_dataclass(hint) and not issubclass(hint, Link)
        if is_record and hint is not Family and hint not in found:
            found.add(hint)
            waiting += map(get_type_hints(hint).get, fields(hint))
    assert found == set(SCHEMA)


@pytest.mark.parametrize("record", SCHEMA, ids=lambda record: record.__name__)
def test_each_field_has_one_key(record):
    assert sorted(SCHEMA[record].values()) == sorted(fields(record))


def test_the_stored_files_use_every_key(monkeypatch):
    """So no key can change unseen. After adding one, store a file that has it."""
    used, decode = defaultdict(set), codec.decode

    def watched(content, hint, path):
        value = decode(content, hint, path)
        if type(value) in SCHEMA:
            used[type(value)] |= content.keys() & SCHEMA[type(value)].keys()
        return value

    monkeypatch.setattr(codec, "decode", watched)
    monkeypatch.setattr("fitline.storage.decode", watched)
    for path in SAVED.glob(f"*-{VERSION}.json"):
        read_model(path)
    assert used == {record: set(keys) for record, keys in SCHEMA.items()}


def test_a_renamed_field_keeps_its_key(monkeypatch):
    @dataclasses.dataclass
    class Renamed:
        estimate: float

    monkeypatch.setitem(SCHEMA, Renamed, {"coef": "estimate"})
    assert json.dumps(codec.encode(Renamed(2.0), Renamed, "")) == '{"coef": 2.0}'
    assert codec.decode({"coef": 2.0}, Renamed, "") == Renamed(2.0)
