"""Jobs on two hosts, each with a folder of its own, that lose a worker or their link.

The hosts are network namespaces with one link between them, which take root. Without them, loopback stands in.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from t2t.training.ranks import Ranks
from t2t.training.restarts import how_to_start
from tests.tiny import SIZE_FLAGS, assert_same_run
from tests.training.test_ranks import ENVIRONMENT, finish, free_port, start

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

FLAGS = ["--preset", "structure-aware", *SIZE_FLAGS, "--dropout", 0.2, "--sampled-words", 9, "--device", "cpu"]
FLAGS += ["--epochs", 1000, "--max-steps", 200, "--validate-every", 40, "--max-length", 4]
IMPATIENT = """
import sys
from t2t.__main__ import main
from t2t.training import process_group
process_group.SECONDS_OF_SILENCE, process_group.SECONDS_TO_UNWIND = 10, 1
main(["train", *sys.argv[1:]])
"""


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True)


class Hosts:
    def __init__(self, folder):
        self.folder = folder
        self.namespaces = []
        self.jobs = []

    def separate(self):
        for _ in range(2):
            ip("netns", "add", name := f"t2t-{uuid.uuid4().hex[:8]}")
            self.namespaces.append(name)
        first, second = self.namespaces
        ip("-n", first, "link", "add", "link0", "type", "veth", "peer", "name", "link0", "netns", second)
        for host, name in enumerate(self.namespaces):
            ip("-n", name, "address", "add", f"10.0.0.{host + 1}/24", "dev", "link0")
            ip("-n", name, "link", "set", "lo", "up")
            ip("-n", name, "link", "set", "link0", "up")

    def close(self):
        for job in self.jobs:
            if job.poll() is None:
                for worker in self.workers_of(job):
                    os.kill(worker, signal.SIGKILL)
                job.kill()
        for name in self.namespaces:
            ip("netns", "delete", name)

    def train(self, data, *options):
        script, port = self.folder / "train.py", free_port()
        script.write_text(IMPATIENT)
        for host in range(2):
            inside = ["ip", "netns", "exec", self.namespaces[host]] if self.namespaces else []
            first, own = ("10.0.0.1", f"10.0.0.{host + 1}") if self.namespaces else ["127.0.0.1"] * 2
            torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes", 2, *options, "--local-addr", own]
            torchrun += ["--rdzv-backend", "c10d", "--rdzv-endpoint", f"{first}:{port}", "--rdzv-id", "test"]
            torchrun += ["--rdzv-conf", f"is_host={int(not host)},read_timeout=120,keep_alive_max_attempt=24"]
            command = [*inside, *torchrun, script, data, *FLAGS, "--out", self.folder / f"host{host}"]
            environment = ENVIRONMENT | ({"GLOO_SOCKET_IFNAME": "link0"} if self.namespaces else {})
            self.jobs.append(subprocess.Popen([*map(str, command)], env=environment, stderr=subprocess.PIPE, text=True))

    def leader(self):
        """Once it has a checkpoint."""
        while not (saved := list(self.folder.glob("host?/last.safetensors"))):
            assert self.jobs[0].poll() is None, self.jobs[0].communicate()[1]
            time.sleep(0.01)
        return int(saved[0].parent.name[-1])

    @staticmethod
    def workers_of(job):
        return [*map(int, Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split())]

    def set_link(self, state):
        ip("-n", self.namespaces[1], "link", "set", "link0", state)


@pytest.fixture
def hosts(tmp_path):
    with contextlib.closing(Hosts(tmp_path)) as hosts:
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            hosts.separate()
        yield hosts


@pytest.fixture(scope="module")
def unbroken(box_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    finish(start(box_folder, *FLAGS, "--out", folder))
    return folder


@pytest.mark.parametrize("victim", ["leader", pytest.param("follower", marks=pytest.mark.slow)])
def test_a_job_goes_on_by_itself_after_a_worker_is_killed(hosts, box_folder, unbroken, victim):
    hosts.train(box_folder, "--max-restarts", 3)
    leader = hosts.leader()
    [worker] = hosts.workers_of(hosts.jobs[leader if victim == "leader" else 1 - leader])
    os.kill(worker, signal.SIGKILL)
    printed = "".join(map(finish, hosts.jobs))
    assert printed.count("Back end") == 2
    assert printed.count("step 40  epoch") == 1
    assert_same_run(unbroken, hosts.folder / f"host{leader}")
    assert not (hosts.folder / f"host{1 - leader}").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("seconds", "starts"), [(2, 1), (20, 2)])
def test_a_job_outlives_a_cut_link(hosts, box_folder, unbroken, seconds, starts):
    if not hosts.namespaces:
        pytest.skip("it needs network namespaces")
    hosts.train(box_folder, "--max-restarts", 3)
    leader = hosts.leader()
    hosts.set_link("down")
    time.sleep(seconds)
    hosts.set_link("up")
    printed = "".join(map(finish, hosts.jobs))
    assert printed.count("Back end") == starts
    assert ("cannot be reached" in printed) == (starts > 1)
    assert_same_run(unbroken, hosts.folder / f"host{leader}")


@pytest.mark.slow
def test_a_silent_peer_ends_in_a_message(hosts, box_folder):
    hosts.train(box_folder)
    leader = hosts.leader()
    os.kill(*hosts.workers_of(hosts.jobs[leader]), signal.SIGSTOP)
    assert "Error: Another process of this job has stopped" in finish(hosts.jobs[1 - leader], status=1)


def launch(monkeypatch, launcher, attempt):
    monkeypatch.setenv("TORCHELASTIC_ERROR_FILE", f"/logs/{launcher}/attempt_{attempt}/0/error.json")


def test_a_restart_takes_over_only_what_its_own_job_wrote(tmp_path, monkeypatch):
    def flags(overwrite=False):
        start = how_to_start(tmp_path, Ranks(), False, overwrite)
        return start.resume, start.overwrite

    launch(monkeypatch, "first", 0)
    how_to_start(tmp_path, Ranks(), False, False).mark(tmp_path)
    launch(monkeypatch, "first", 1)
    assert flags() == (False, True)  # it had saved nothing yet
    (tmp_path / "last.safetensors").touch()
    assert flags() == flags(overwrite=True) == (True, False)
    launch(monkeypatch, "second", 1)
    assert (flags(), flags(overwrite=True)) == ((False, False), (False, True))


def test_the_rank_that_has_the_checkpoint_leads(tmp_path):
    class SecondOfTwo(Ranks):
        def gathered(self, value):
            return [(False, False) if isinstance(value, tuple) else "", value]

    assert not how_to_start(tmp_path, SecondOfTwo(1, 2), True, False).ranks.leads
    (tmp_path / "last.safetensors").touch()
    assert how_to_start(tmp_path, SecondOfTwo(1, 2), True, False).ranks.leads
