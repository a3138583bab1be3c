import itertools
from functools import partial
from pathlib import Path

import pytest
import torch

from bench.gpu_report import say
from bench.plot import draw_decoding
from bench.race import Race, heading
from bench.workload import Workload
from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware
from t2t.model.placement import Placement


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="a WikiBio folder; default: a generated corpus of its shape")
    parser.addoption("--small-data", type=Path, help="data for the default preset; default: the built-in corpus")
    parser.addoption("--trained", type=Path, help="a structure-aware model to decode with; default: random weights")
    parser.addoption("--report", type=Path, help="where to write the Markdown report")
    parser.addoption("--backend", default="auto")
    parser.addoption("--device", default="cpu")
    parser.addoption("--toy", action="store_true", help="rehearse at a tiny size")


@pytest.fixture(scope="session")
def workload(pytestconfig):
    prepare_to_train(Hardware())
    option = pytestconfig.option
    return Workload(option.data, Placement(Hardware(option.backend, option.device)), option.toy)


@pytest.fixture(scope="session")
def finished_races():
    return []


@pytest.fixture
def race(benchmark, workload, finished_races, pytestconfig, capsys):
    """Time functions of the round's number. pytest-benchmark records `fused`, and the rest run in its set-up."""

    def run(title, contenders, rounds=21, warm_up=(0, 0), **facts):
        result, numbers = Race(title, workload.placement.device, **facts), itertools.count()
        size = 16 if workload.toy else 4096 if result.device.type == "cuda" else 1024
        square = torch.randn(size, size, device=result.device, dtype=workload.placement.dtype)
        square @ square
        large = torch.ones(size * size * 64) if result.streamed_bytes else None
        for work, number in itertools.product(contenders.values(), warm_up):
            work(number)

        def rivals():
            number = next(numbers)
            result.time_matrix_product(square)
            if large is not None:
                result.time_memory(large)
            for name, work in contenders.items():
                if name != "fused":
                    result.time(name, partial(work, number))
            return ("fused", partial(contenders["fused"], number)), {}

        benchmark.pedantic(result.time, setup=rivals, rounds=2 if workload.toy else rounds)
        benchmark.extra_info["seconds"] = result.seconds
        finished_races.append(result)
        with capsys.disabled():
            print()
            say(result.in_one_line())
        if report := pytestconfig.option.report:
            report.parent.mkdir(parents=True, exist_ok=True)
            report.write_text("\n".join([heading(workload, finished_races), *(r.markdown() for r in finished_races)]))
            if result.streamed_bytes:
                draw_decoding([r for r in finished_races if r.streamed_bytes], report.with_suffix(".png"))

    return run
