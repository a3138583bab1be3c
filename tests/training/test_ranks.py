"""Real processes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from t2t.formats.tensors import read_tensors
from tests.tiny import SIZE_FLAGS, assert_same_run

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1"]
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def start(*arguments, launch=None):
    launch = launch or ["--nproc-per-node", 2, "--master-port", free_port()]
    command = map(str, [*TORCHRUN, *launch, "-m", "t2t.train", *arguments, "--device", "cpu"])
    return subprocess.Popen(list(command), env=ENVIRONMENT, stderr=subprocess.PIPE, text=True)


def finish(job, status=0):
    printed = job.communicate(timeout=300)[1]
    assert job.returncode == status, printed
    return printed


def on_two_machines(*arguments_of_each):
    """Two launchers, as on machines that share no disk."""
    port = free_port()
    launches = (["--nnodes", 2, "--node-rank", node, "--master-port", port] for node in range(2))
    return [start(*arguments, launch=launch) for arguments, launch in zip(arguments_of_each, launches, strict=True)]


def losses(folder):
    entries = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [{name: value for name, value in entry.items() if name != "seconds"} for entry in entries]


# Of the 48 examples, batches of 47 leave one rank idle in every other step, and batches of 9 split unevenly.
@pytest.mark.parametrize(
    "flags",
    [
        ["--preset", "hierarchical", "--labeller", "crf", "--copying", "--renaming", 0.5, "--batch-size", 47],
        ["--preset", "labelling", "--labeller-only", "--schedule", "linear", "--batch-size", 9],
    ],
    ids=["every loss", "unused weights"],
)
def test_two_ranks_match_one_on_the_same_batches(t2t, box_folder, tmp_path, flags):
    flags = [box_folder, *SIZE_FLAGS, *flags, "--max-steps", 6]
    assert finish(start(*flags, "--out", tmp_path / "two")).count("Back end") == 1
    t2t("train", *flags, "--out", tmp_path / "one", "--device", "cpu")
    one, two = (read_tensors(tmp_path / name / "last.safetensors")[0] for name in ("one", "two"))
    # Adam's moments are the gradients themselves, so they show a wrong scale that its updates would hide.
    moments = [name for name in one if name.startswith("adam")]
    torch.testing.assert_close(*({name: run[name] for name in moments} for run in (one, two)), rtol=1e-3, atol=1e-6)
    assert losses(tmp_path / "two") == [pytest.approx(entry, rel=1e-4) for entry in losses(tmp_path / "one")]


WATCHED = """
import atexit, pathlib, sys
from t2t.__main__ import main
threads = pathlib.Path("/proc/self/task")
atexit.register(lambda: print([name.read_text() for name in threads.glob("*/comm")], "are left", file=sys.stderr))
main(["train", *sys.argv[1:]])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_thread_of_the_group_outlives_python(box_folder, tmp_path):
    (tmp_path / "watched.py").write_text(WATCHED)
    flags = [box_folder, *SIZE_FLAGS, "--preset", "hierarchical", "--copying", "--max-steps", 1, "--device", "cpu"]
    command = [*TORCHRUN, "--nproc-per-node", 2, "--master-port", free_port(), tmp_path / "watched.py", *flags]
    command += ["--out", tmp_path / "model"]
    printed = finish(subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, stderr=subprocess.PIPE, text=True))
    assert printed.count("are left") == 2
    assert "pt_gloo" not in printed


SIMULATED = """
import atexit, sys, pytest
from t2t.__main__ import main
from tests.simulated.device import Device
device = Device().install(pytest.MonkeyPatch())
atexit.register(lambda: print("replayed" * (device.replays > 2 * device.recorded), device.faults, file=sys.stderr))
main(["train", *sys.argv[1:]])
"""


def test_two_ranks_replay_their_steps_as_graphs(t2t, box_folder, tmp_path, simulated_gpu):
    (tmp_path / "simulated.py").write_text(SIMULATED)
    flags = [box_folder, *SIZE_FLAGS, "--preset", "structure-aware", "--backend", "reference", "--device", "cpu"]
    flags += ["--batch-size", 47, "--max-steps", 8, "--validate-every", 0, "--max-table-tokens", 6]
    command = [*TORCHRUN, "--nproc-per-node", 2, "--master-port", free_port(), tmp_path / "simulated.py", *flags]
    environment = ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command += ["--out", tmp_path / "two"]
    printed = finish(subprocess.Popen(list(map(str, command)), env=environment, stderr=subprocess.PIPE, text=True))
    assert printed.count("replayed []") == 2
    t2t("train", *flags, "--out", tmp_path / "one")
    assert losses(tmp_path / "two") == [pytest.approx(entry, rel=1e-4) for entry in losses(tmp_path / "one")]


def test_two_ranks_draw_the_words_that_one_does(t2t, box_folder, tmp_path):
    """For one step, since ranks update every row at once, where one process lets rows catch up later."""
    flags = [box_folder, *SIZE_FLAGS, "--preset", "structure-aware", "--copying", "--sampled-words", 9]
    finish(start(*flags, "--max-steps", 1, "--out", tmp_path / "two"))
    t2t("train", *flags, "--max-steps", 1, "--out", tmp_path / "one", "--device", "cpu")
    one, two = (read_tensors(tmp_path / name / "last.safetensors")[0] for name in ("one", "two"))
    for name in ("adam.mean.output.weight", "adam.mean.words.weight"):
        torch.testing.assert_close(one[name], two[name], rtol=1e-3, atol=1e-6)
    t2t("train", *flags, "--max-steps", 3, "--out", tmp_path / "two", "--device", "cpu", "--resume")


@pytest.mark.slow
def test_a_killed_rank_ends_the_job_and_resuming_continues_it(box_folder, tmp_path):
    flags = [box_folder, "--preset", "structure-aware", *SIZE_FLAGS, "--dropout", 0.2, "--validate-every", 30]
    run, state = [*flags, "--out", tmp_path / "run"], tmp_path / "run" / "last.safetensors"

    def next_save(job):
        before = state.exists() and state.stat().st_mtime_ns
        while before == (state.exists() and state.stat().st_mtime_ns) and job.poll() is None:
            time.sleep(0.01)

    next_save(job := start(*run, "--epochs", 10**6))
    os.kill(int(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()[-1]), signal.SIGKILL)
    finish(job, status=1)

    next_save(job := start(*run, "--epochs", 10**6, "--resume"))
    job.terminate()
    assert "Saved at step" in finish(job, status=1)

    steps = ["--epochs", 10**6, "--max-steps", (int(read_tensors(state)[0]["adam.steps"]) // 30 + 1) * 30]
    for job in on_two_machines([*run, *steps, "--resume"], [*flags, *steps, "--resume", "--out", tmp_path / "unused"]):
        finish(job)
    finish(start(*flags, *steps, "--out", tmp_path / "whole"))
    assert_same_run(tmp_path / "whole", tmp_path / "run")
    assert not (tmp_path / "unused").exists()


def test_ranks_with_different_data_are_refused(box_folder, tmp_path):
    flags = ["--preset", "seq2seq", *SIZE_FLAGS, "--validate-every", 0, "--out", tmp_path]
    for job in on_two_machines([box_folder, *flags], [box_folder / "test.box", *flags]):
        assert "The ranks have different data or settings" in finish(job, status=1)
