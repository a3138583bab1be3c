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

from bench.workload import Workload
from t2t.config.hardware import Hardware
from t2t.formats.tensors import read_tensors
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training.data import TrainingData
from t2t.training.graphed_step import GraphedStep
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks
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
atexit.register(lambda: sys.stderr.write(f"{[name.read_text() for name in threads.glob('*/comm')]} are left"))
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
# One write, since the pieces of two ranks' prints can interleave.
atexit.register(lambda: sys.stderr.write(f"{'replayed' * (device.replays > 2 * device.recorded)} {device.faults}"))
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


@pytest.mark.parametrize("preset", ["structure-aware", "auto-encoder"])
def test_two_sampled_ranks_make_the_sparse_update_of_one_process(t2t, box_folder, tmp_path, preset):
    flags = [box_folder, *SIZE_FLAGS, "--preset", preset, "--sampled-words", 9, "--batch-size", 5, "--max-steps", 6]
    finish(start(*flags, "--out", tmp_path / "two"))
    t2t("train", *flags, "--out", tmp_path / "one", "--device", "cpu")
    one, two = (read_tensors(tmp_path / name / "last.safetensors")[0] for name in ("one", "two"))
    assert len(two["adam.last_steps.output.weight"].unique()) > 2  # some rows sat steps out
    moments = [name for name in one if name.startswith("adam")]
    torch.testing.assert_close(*({name: run[name] for name in moments} for run in (one, two)), rtol=1e-3, atol=1e-6)


class OneOfMany(Ranks):
    """A rank whose peers add nothing. It notes what it would send."""

    def __init__(self, count):
        super().__init__(0, count)
        vars(self)["sent"] = []

    def start_sum(self, tensor):
        self.sent.append((tensor.nbytes, torch._C._current_graph_task_id() != -1))
        return lambda: None


def paper_1s_learner(ranks, backend="cpu", **changes):
    workload = Workload(None, Placement(Hardware(backend, "cpu")))
    corpus, vocabulary = workload.source
    model = TableToText(workload.settings("structure-aware").updated(changes), vocabulary, backend)
    return Learner(model, TrainingData(corpus, None, vocabulary, model.settings), workload.placement, ranks)


def test_paper_1s_sampled_step_sends_under_30_mb_and_nearly_all_during_backward():
    ranks = OneOfMany(2)
    paper_1s_learner(ranks, sampled_words=2000).learn(0, 0)
    total = sum(size for size, _ in ranks.sent)
    assert 20e6 < total < 30e6
    assert sum(size for size, during_backward in ranks.sent if during_backward) > 0.95 * total


@pytest.mark.parametrize("sampled_words", [0, 50])
def test_each_of_eight_gpus_has_an_eighth_of_the_tokens(simulated_gpu, monkeypatch, sampled_words):
    batches, record = [], GraphedStep._record
    monkeypatch.setattr(GraphedStep, "_record", lambda step, batch: batches.append(batch) or record(step, batch))
    for ranks in (Ranks(), OneOfMany(8)):
        sizes = {"hidden_size": 8, "word_size": 8, "max_table_tokens": 9, "sampled_words": sampled_words}
        assert paper_1s_learner(ranks, "reference", **sizes).learn(0, 0)["loss"].isfinite()
    alone, shared = batches
    assert len(alone.tables.words) == 8 * len(shared.tables.words)
    assert len(alone.texts.targets) == 8 * len(shared.texts.targets)
    assert not sampled_words or alone.sample.words.equal(shared.sample.words)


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
