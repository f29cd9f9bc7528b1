"""How the command shows a result: as text, as JSON, or in a file."""

import json
import math
from collections.abc import Mapping
from typing import Any

from fitline.cli.writing import write_frame
from fitline.inference.display import number, p_value
from fitline.inference.summary import strict
from fitline.text import table


def as_json(content: Any) -> str:
    return json.dumps(strict(content), indent=2, allow_nan=False)


def show_frame(frame: Any, how: Mapping[str, Any]) -> None:
    """Write a data frame to the file `out`, or print it: as `json`, or as a table of text."""
    if "out" in how:
        write_frame(frame, how["out"])
    records = frame.to_dict("records") if "json" in how or "out" not in how else None
    if "json" in how:
        print(as_json(records))
    elif records is not None:
        names = [name for name in frame if len(frame) == 0 or frame[name].notna().any()]
        print(table([names, *([_cell(name, row[name]) for name in names] for row in records)]))


def _cell(name: str, value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not isinstance(value, float):
        return str(value)
    return p_value(value) if name == "p" else number(value)
