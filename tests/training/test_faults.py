"""Signals, kills and full disks. T2T_KILLS sets the number of kills."""

import itertools
import multiprocessing
import os
import random
import resource
import shutil
import signal
import time

import pytest

from t2t.formats.staging import current
from t2t.formats.tensors import read_tensors
from t2t.inference.pytorch.loading import load_model
from tests import shop
from tests.tiny import SIZE_FLAGS, assert_same_run, write_csv

KILLS = int(os.environ.get("T2T_KILLS", 6))
# Forks of a process that has only imported torch start at once, and inherit no threads.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["t2t.api", "t2t.__main__", "matplotlib.figure", "pytest"])


class Run:
    """The default preset, with its dropout, renaming, schedule and tuned search."""

    def __init__(self, data, folder, steps=60, mode="--resume"):
        self.folder, self.log, self.state = folder, folder.with_suffix(".log"), folder / "last.safetensors"
        flags = "--epochs", 10**6, "--max-steps", steps, "--validate-every", 4, "--patience", 10**6, "--threads", 1
        self.arguments = list(map(str, ["train", data, "--out", folder, mode, *SIZE_FLAGS, *flags]))

    def start(self, largest_file=resource.RLIM_INFINITY):
        process = PROCESSES.Process(target=exec, args=(CHILD, vars(self) | {"largest_file": largest_file}))
        process.start()
        return process

    def finish(self, process=None):
        process = process or self.start()
        process.join()
        return process.exitcode

    def saved_at(self):
        return self.state.exists() and self.state.stat().st_mtime_ns

    def saving(self):
        return any(self.folder.glob(".partial*"))


# As text, since a child cannot import this module by name.
CHILD = """
import resource, sys, t2t.__main__
sys.stderr = log.open("w", buffering=1)
resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, resource.RLIM_INFINITY))
t2t.__main__.main(arguments)
"""


def wait_until(condition, process):
    while not condition() and process.is_alive():
        time.sleep(0.0001)


@pytest.fixture(scope="module")
def unbroken(box_folder, tmp_path_factory):
    run = Run(box_folder, tmp_path_factory.mktemp("unbroken") / "run")
    assert run.finish() == 0
    return run.folder


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_says_how_to_resume(box_folder, tmp_path, unbroken, stop):
    run = Run(box_folder, tmp_path / "run")
    wait_until(run.saved_at, process := run.start())
    os.kill(process.pid, stop)
    assert run.finish(process) == 128 + stop
    assert "--resume" in run.log.read_text()
    assert run.finish() == 0
    assert_same_run(unbroken, run.folder)


def test_a_full_disk_leaves_the_last_checkpoint(box_folder, tmp_path, unbroken):
    run = Run(box_folder, tmp_path / "run")
    wait_until(run.saved_at, process := run.start())
    process.terminate()
    run.finish(process)
    saved = run.state.read_bytes()
    assert run.finish(run.start(largest_file=len(saved) // 2)) == 2
    assert "last.safetensors could not be written" in run.log.read_text()
    assert run.state.read_bytes() == saved
    assert run.finish() == 0
    assert_same_run(unbroken, run.folder)


def test_a_run_killed_at_random_moments_ends_with_the_same_bits(box_folder, tmp_path):
    run, whole = (Run(box_folder, tmp_path / name, steps=20 * KILLS) for name in ("run", "whole"))
    generator, during_saves = random.Random(0), 0
    for kill in range(KILLS):
        before, process = run.saved_at(), run.start()
        if kill % 3:  # the others fall anywhere from the start on
            wait_until(lambda: run.saved_at() != before, process)  # noqa: B023
        if kill % 3 == 1:
            wait_until(run.saving, process)
        else:
            time.sleep(generator.uniform(0, 0.05 if kill % 3 else 0.2))
        process.kill()
        assert run.finish(process) in (-signal.SIGKILL, 0)
        during_saves += run.saving()
        if (run.folder / "model.safetensors").exists():
            load_model(run.folder)
        if run.state.exists():
            read_tensors(run.state)
    print(f"{during_saves} of {KILLS} kills left a file half written")
    assert (run.finish(), whole.finish()) == (0, 0)
    assert_same_run(whole.folder, run.folder)
    assert (run.folder / "config.json").read_text() == (whole.folder / "config.json").read_text()
    assert not run.saving()


def kill_at_random_moments(run, prepare, state):
    """Half of the kills are spread over the run, and half fall as files change hands. Returns the states seen."""
    prepare()
    started = time.monotonic()
    assert run.finish() == 0
    seconds, new = time.monotonic() - started, state()
    generator, seen = random.Random(0), []
    for kill in range(KILLS):
        prepare()
        old, process = state(), run.start()
        if kill % 2:
            wait_until(lambda: run.saving() or (run.folder / ".ready").exists(), process)
        time.sleep(generator.uniform(0, 0.004 if kill % 2 else seconds))
        process.kill()
        process.join()
        assert old != new
        seen.append([old, new].index(state()))
    print(f"{seen.count(0)} kills left the old result, and {seen.count(1)} the new")
    prepare()
    assert run.finish(run.start(largest_file=2000)) == 2
    assert state() == old


def test_overwriting_leaves_the_old_model_or_the_new_one(box_folder, trained, tmp_path):
    run = Run(box_folder, tmp_path / "run", steps=4, mode="--overwrite")

    def prepare():
        shutil.rmtree(run.folder, ignore_errors=True)
        shutil.copytree(trained, run.folder)

    def model():
        load_model(run.folder)
        return [
            current(run.folder, name).read_bytes() for name in ("config.json", "vocabulary.json", "model.safetensors")
        ]

    kill_at_random_moments(run, prepare, model)


def test_an_interrupted_overwrite_resumes(box_folder, trained, tmp_path, unbroken):
    run = Run(box_folder, shutil.copytree(trained, tmp_path / "run"), mode="--overwrite")
    wait_until((run.folder / ".next" / "last.safetensors").exists, process := run.start())
    process.terminate()
    assert run.finish(process) == 128 + signal.SIGTERM
    assert_same_run(trained, run.folder)
    assert Run(box_folder, run.folder).finish() == 0
    assert_same_run(unbroken, run.folder)


def test_filling_leaves_the_old_file_or_the_new_one(shop_model, tmp_path):
    rows = [row | {"text": ""} for row in itertools.islice(itertools.cycle(shop.catalogue(shop.english, 5)), 2000)]
    out = tmp_path / "run" / "import.csv"
    run = Run(None, out.parent)
    run.arguments = list(
        map(str, ["generate", shop_model, write_csv(tmp_path / "a.csv", rows), "--fill", "--out", out])
    )

    def prepare():
        shutil.rmtree(run.folder, ignore_errors=True)
        run.folder.mkdir()
        out.write_text("old")

    kill_at_random_moments(run, prepare, out.read_bytes)
