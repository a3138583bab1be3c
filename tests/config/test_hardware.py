import ctypes
import sys
from types import SimpleNamespace

import pytest

from t2t.config import hardware
from t2t.config.hardware import Hardware


@pytest.mark.parametrize(("cores", "asked", "threads"), [(8, "", 8), (2, "6", 2), (8, "4", 4)])
def test_the_default_threads_are_the_usable_cores_or_fewer(monkeypatch, cores, asked, threads):
    monkeypatch.delitem(sys.modules, "torch")
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setattr("loky.cpu_count", lambda: cores)
    assert Hardware().thread_count() == threads
    assert Hardware(threads=16).thread_count() == 16


@pytest.mark.parametrize(("status", "has_gpu"), [(0, True), (100, False), (None, False)])
def test_without_torch_the_driver_says_whether_there_is_a_gpu(monkeypatch, status, has_gpu):
    def driver(name):
        if status is None:
            raise OSError(name)
        return SimpleNamespace(cuInit=lambda flags: status)

    monkeypatch.delitem(sys.modules, "torch")
    monkeypatch.setattr(ctypes, "CDLL", driver)
    assert hardware.may_have_gpu() is has_gpu


def test_only_a_machine_that_may_have_a_gpu_has_to_ask_torch(monkeypatch):
    monkeypatch.setattr(hardware, "may_have_gpu", lambda: True)
    assert not Hardware().surely_on_cpu
    assert all(each.surely_on_cpu for each in (Hardware("cpu"), Hardware(device="cpu"), Hardware(precision="int8")))
