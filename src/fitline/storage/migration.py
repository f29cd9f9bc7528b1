"""Brings the JSON of an older model file up to the present version, one version at a time."""

from typing import Any


def migrate(record: Any, version: int) -> None:
    """Change the file's `model` or `estimator` in place."""
    for step in (_from_version_1,)[version - 1 :]:
        step(record)


def _from_version_1(record: Any) -> None:
    if encoding := record.get("encoding"):
        encoding["conventions"] = {
            key: encoding.pop(key) for key in ("dates", "units") if key in encoding
        }
