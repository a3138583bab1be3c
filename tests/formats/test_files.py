import contextlib
import os
import stat

import pytest

from t2t.formats import staging
from t2t.formats.files import replacing, write_text


def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    target, link = tmp_path / "target.txt", tmp_path / "link.txt"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_text(link, "new")
    assert (link.is_symlink(), target.read_text(), stat.S_IMODE(target.stat().st_mode)) == (True, "new", 0o640)


def test_of_two_writers_one_wins_whole(tmp_path):
    with replacing(tmp_path / "a") as first:
        first.write_text("first")
        write_text(tmp_path / "a", "second")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "first"}


@pytest.mark.parametrize("fails_at", range(4))
def test_a_folder_is_all_old_or_all_new_wherever_the_change_stops(tmp_path, monkeypatch, fails_at):
    staging.begin(tmp_path)
    for name in "abc":
        (tmp_path / name).write_text("old")
        staging.latest(tmp_path, name).write_text("new")
    assert {staging.current(tmp_path, name).read_text() for name in "abc"} == {"old"}
    room = iter(range(fails_at))
    with monkeypatch.context() as patch, contextlib.suppress(StopIteration, RuntimeError):
        patch.setattr(os, "fsync", lambda file: next(room))
        staging.commit(tmp_path)
    assert {staging.current(tmp_path, name).read_text() for name in "abc"} == {"new"}
    staging.finish(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys("abc", "new")
