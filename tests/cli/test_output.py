"""Outputs appear whole or not at all."""

import errno
import os
import stat

import pytest

from fitline import InputError
from fitline.output import atomic, check_writable


@pytest.fixture(autouse=True, params=["nameless draft", "named draft"])
def _either_kind_of_draft(request, monkeypatch):
    if request.param == "named draft":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure, seen):
    def write():
        with atomic(tmp_path / "out") as file:
            file.write(b"half")
            raise failure

    (tmp_path / "out").write_bytes(b"old")
    before = set(tmp_path.iterdir())
    with pytest.raises(seen):
        write()
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "out").read_bytes() == b"old"


def test_link_is_followed_and_the_mode_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    with atomic(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (b"new", 0o640)


def test_new_file_has_the_usual_mode(tmp_path):
    (tmp_path / "usual").write_bytes(b"")
    with atomic(tmp_path / "new"):
        pass
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_named_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with atomic(tmp_path / "pipe") as file:
            file.write(b"new")
        assert reader.read() == b"new"


@pytest.mark.parametrize(("name", "cause"), [("no/out", "folder does not exist"), ("", "a folder")])
def test_unwritable_path_is_explained(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        check_writable(tmp_path / name)
