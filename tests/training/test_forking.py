import multiprocessing
import os
import signal
import subprocess
import sys

import pytest

from t2t.config.hardware import Hardware
from t2t.config.presets import preset_settings
from t2t.data.builtin import invented_people
from t2t.training.data import prepare_data
from t2t.training.forking import map_in_forks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

ORPHANS = """
import os, time
from t2t.config.hardware import Hardware
from t2t.training.forking import map_in_forks
Hardware.thread_count = lambda self: 2
list(map_in_forks(lambda item: (os.write(1, b"busy\\n"), time.sleep(600)), range(4)))
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(Hardware, "thread_count", lambda self: 2)


def processes_of(count):
    return set(map_in_forks(lambda item: os.getpid(), range(count)))


def test_only_much_work_is_forked_and_never_from_a_pools_worker(monkeypatch):
    assert os.getpid() not in processes_of(4)
    assert processes_of(3) == {os.getpid()}
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert processes_of(4) == {os.getpid()}


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_in_forks(lambda item: 1 / item, range(4)))


def test_examples_are_the_same_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr("t2t.phrasebook.learning.examples.WINDOW", 5)
    rows, settings = list(invented_people(40)), preset_settings("default")
    forked = prepare_data(rows, None, settings).examples
    monkeypatch.setattr(Hardware, "thread_count", lambda self: 1)
    assert prepare_data(rows, None, settings).examples.fingerprint() == forked.fingerprint()


def test_workers_end_with_a_killed_parent():
    with subprocess.Popen([sys.executable, "-c", ORPHANS], stdout=subprocess.PIPE, bufsize=0) as parent:
        assert [parent.stdout.readline(), parent.stdout.readline()] == [b"busy\n"] * 2
        parent.send_signal(signal.SIGKILL)
        assert parent.communicate(timeout=60)[0] == b""  # the pipe closes once no worker holds it
