"""The Python examples of every page run, top to bottom, in an empty folder, and print what it shows."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
BREAK = "-- next example --"


def examples(page):
    """Return each example's code, with the output that the page shows for it, if it does."""
    return EXAMPLE.findall(page.read_text(encoding="utf-8"))


def outputs(page, folder):
    script = folder / "examples.py"
    between = f"if __name__ == '__main__':\n    print({BREAK!r}, flush=True)\n"
    script.write_text(between.join(code for code, _ in examples(page)), encoding="utf-8")
    environment = os.environ | {"MPLBACKEND": "Agg", "PYTHONUTF8": "1"}
    run = subprocess.run(
        [sys.executable, script], cwd=folder, capture_output=True, encoding="utf-8", env=environment
    )
    assert run.returncode == 0, run.stderr
    return run.stdout.split(BREAK)


def agrees(printed, shown):
    """Spacing does not count, and a line of three dots stands for any lines."""
    parts = (re.escape(" ".join(part.split())) for part in re.split(r"^\.\.\.$", shown, flags=re.M))
    return re.fullmatch(".*".join(parts), " ".join(printed.split()))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run_and_print_what_is_shown(page, tmp_path):
    for (_, shown), printed in zip(examples(page), outputs(page, tmp_path), strict=True):
        assert not shown or agrees(printed, shown), printed


def test_the_reference_is_that_of_the_docstrings():
    made = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["reference"]()
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == made


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
