"""One model in several threads and processes."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import t2t
from t2t.data.builtin import invented_people

ROWS = invented_people(40, seed=3)
each_engine = pytest.mark.parametrize("backend", ["cpu", "reference"])

FORKING = """
import multiprocessing, sys, t2t
from t2t.data.builtin import invented_people

def texts(seed):
    return [result.text for result in model.generate(invented_people(70, seed))]

model = t2t.load(sys.argv[1], backend=sys.argv[2], device="cpu", threads=2)
expected = [texts(seed) for seed in range(3)]  # so that the parent's threads exist before it forks
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(texts, range(3)).get(120) == expected
assert texts(0) == expected[0]
"""


@each_engine
def test_a_pickled_model_writes_the_same_texts(people_model, backend):
    model = t2t.load(people_model, backend=backend, device="cpu")
    assert pickle.loads(pickle.dumps(model)).generate(ROWS) == model.generate(ROWS)


@each_engine
def test_a_model_works_in_a_forked_child(people_model, backend):
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    finished = subprocess.run([sys.executable, "-c", FORKING, people_model, backend], env=environment, timeout=300)
    assert finished.returncode == 0


def test_one_model_serves_several_threads_at_once(people_model):
    model = t2t.load(people_model, device="cpu", threads=2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.generate, [ROWS] * 8)) == [model.generate(ROWS)] * 8


def test_a_models_threads_leave_torchs_count_alone(people_model):
    before = torch.get_num_threads()
    t2t.load(people_model, backend="reference", device="cpu", threads=before + 1).generate(ROWS[:2])
    assert torch.get_num_threads() == before


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True, 10**6])
def test_a_bad_thread_count_is_refused(people_model, threads):
    with pytest.raises(t2t.InputError, match="threads must be"):
        t2t.load(people_model, threads=threads)
