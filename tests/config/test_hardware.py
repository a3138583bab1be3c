import math
import os
import sys

import pytest

from t2t.config import hardware
from t2t.config.hardware import Hardware, cpu_quota


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/web/worker", {"web/cpu.max": "200000 100000", "web/worker/cpu.max": "400000 100000"}, 2),
        ("3:cpu,cpuacct:/docker/ab", {"cpu,cpuacct/cpu.cfs_quota_us": "5", "cpu,cpuacct/cpu.cfs_period_us": "10"}, 0.5),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
    ],
)
def test_the_quota_is_the_tightest_above_the_process(tmp_path, groups, files, cores):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path) == cores


def test_a_system_without_control_groups_has_no_quota(tmp_path):
    assert cpu_quota(tmp_path) == math.inf


@pytest.mark.parametrize(
    ("affinity", "quota", "asked", "threads"),
    [(8, math.inf, "", 8), (8, 2.5, "", 3), (8, 0.2, "", 1), (2, 6, "", 2), (8, 6, "4", 4)],
)
def test_the_default_threads_respect_affinity_and_quota(monkeypatch, affinity, quota, asked, threads):
    monkeypatch.delitem(sys.modules, "torch")
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(affinity)), raising=False)
    monkeypatch.setattr(hardware, "cpu_quota", lambda: quota)
    assert Hardware().thread_count() == threads
    assert Hardware(threads=16).thread_count() == 16


def test_only_a_machine_that_may_have_a_gpu_has_to_ask_torch(monkeypatch):
    monkeypatch.setattr(hardware, "may_have_gpu", lambda: True)
    assert not Hardware().surely_on_cpu
    assert all(each.surely_on_cpu for each in (Hardware("cpu"), Hardware(device="cpu"), Hardware(precision="int8")))
