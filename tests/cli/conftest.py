import csv
import io
import json
from pathlib import Path
from typing import NamedTuple

import pytest

from fitline.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))


@pytest.fixture(autouse=True)
def _folder_with_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pipes.csv").write_text("length,cost\n1,2\n2,5\n4,7\n6,8\n8,9\n")
    Path("ill.csv").write_text("exposed,ill,n\n0,no,40\n0,yes,10\n1,no,20\n1,yes,30\n")


@pytest.fixture
def run(capsys):
    def run_command(line, *more):
        return Outcome(main([*line.split(), *more]), *capsys.readouterr())

    return run_command
