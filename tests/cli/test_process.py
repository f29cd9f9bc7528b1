"""The command as a process: signals, pipes, terminals and what it imports."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fitline.cli import terminal

COMMAND = [sys.executable, "-m", "fitline"]
PIPED = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_leaves_the_old_output_and_no_temporary_files(run, number):
    run("fit pipes.csv --target cost --out m.json")
    Path("out.csv").write_text("old")
    Path("scratch").mkdir()
    before = set(Path().rglob("*"))
    with subprocess.Popen(
        [*COMMAND, "predict", "m.json", "-", "--out", "out.csv"],
        env={**os.environ, "TMPDIR": "scratch"},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a runner may ignore it
        **PIPED,
    ) as process:
        # More than a pipe holds, so that this returns only once the command is reading.
        process.stdin.write(b"length\n" + b"1\n" * 200_000)
        process.stdin.flush()
        assert set(Path().rglob("*")) > before
        process.send_signal(number)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert b"Traceback" not in err
    assert set(Path().rglob("*")) == before
    assert Path("out.csv").read_text() == "old"


def test_closed_pipe_is_quiet(run):
    run("fit pipes.csv --target cost --out m.json")
    Path("new.csv").write_text("length\n" + "1\n" * 200_000)
    with subprocess.Popen([*COMMAND, "predict", "m.json", "new.csv"], **PIPED) as process:
        assert process.stdout.readline() == b"length,prediction\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 141)


def test_fit_of_a_csv_file_loads_no_heavy_library_and_suits_an_ascii_terminal():
    Path("a.csv").write_text("长度,g,y\n1,a,2\n2,b,5\n4,a,7\n6,b,8\n8,a,9.5\n", "utf-8")
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "fit", "a.csv", "--target", "y"],
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"pandas", "sklearn", "matplotlib", "formulaic", "numba", "tqdm"}
    assert "Intercept" in result.stdout


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(run, monkeypatch, on_terminal):
    monkeypatch.setattr(terminal, "PATIENCE", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    assert ("100%" in run("fit pipes.csv --target cost").err) == on_terminal


def test_kill_during_a_write_leaves_the_old_file():
    Path("out.csv").write_text("old")
    before = set(Path().iterdir())
    script = (
        "import os, fitline.output\n"
        "with fitline.output.atomic('out.csv') as file:\n"
        "    file.write(b'half'), file.flush(), os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    assert Path("out.csv").read_text() == "old"
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        return  # without nameless files, the draft stays
    assert set(Path().iterdir()) == before
