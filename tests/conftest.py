from importlib import import_module

import pytest
import torch

from t2t.__main__ import main
from t2t.data.builtin import invented_people
from t2t.data.sources import read_corpus
from t2t.data.tokens import bare
from t2t_kernels import persistence
from tests import gpu, shop
from tests.simulated.device import Device
from tests.tiny import TINY_FLAGS, write_csv


def write_box(path, corpus):
    examples = [(corpus.table(row), corpus.text(row)) for row in range(len(corpus))]
    lines = [
        "\t".join(f"{field}_{n}:{bare(token)}" for field, tokens in table for n, token in enumerate(tokens, 1))
        for table, _ in examples
    ]
    path.write_text("".join(line + "\n" for line in lines), "utf-8")
    texts = "".join(" ".join(map(bare, text)) + "\n" for _, text in examples)
    path.with_suffix(".summary").write_text(texts, "utf-8")


@pytest.fixture(scope="session")
def corpus():
    return read_corpus(invented_people(40))


@pytest.fixture(scope="session")
def box_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for seed, (split, count) in enumerate({"train": 48, "valid": 6, "test": 5}.items()):
        write_box(folder / f"{split}.box", read_corpus(invented_people(count, seed)))
    return folder


def run_command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


@pytest.fixture(autouse=True, scope="session")
def commands_leave_this_process_alone():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("t2t.cli.process.prepare_to_learn", lambda: None)
        patch.setattr("t2t.model.placement.take_over_torch", lambda hardware: None)
        patch.setattr("t2t.training.network.take_over_torch", lambda hardware: None)
        patch.setattr("t2t.cli.process.prepare_to_generate", lambda: None)
        yield


@pytest.fixture
def simulated_gpu(monkeypatch):
    """CPU tensors take the GPU's path, with graphs that are recorded and replayed."""
    device = Device().install(monkeypatch)
    yield device
    assert device.faults == []


@pytest.fixture
def driver(monkeypatch, tmp_path):
    """Triton's kernels are compiled for a GPU, and their PTX runs on CPU tensors."""
    if not gpu.RUNS_PTX:
        pytest.skip("it needs T2T_PTX=1")
    pytest.importorskip("triton")
    return import_module("tests.compiled.driver").Driver(monkeypatch, tmp_path).install()


@pytest.fixture(autouse=True)
def timeouts_stay_in_their_test():
    yield
    persistence.given_up.clear()
    persistence.barrier_timeouts(torch.device("cpu")).zero_()


@pytest.fixture
def matmul():
    """torch's settings for products on a GPU, which are put back afterwards."""
    settings = torch.backends.cuda.matmul
    before = settings.fp32_precision
    yield settings
    settings.fp32_precision = before


@pytest.fixture
def unchecked(monkeypatch):
    """A back end is taken as it is named, without the check on first use."""
    monkeypatch.setattr("t2t_kernels.backends._checking.active", True, raising=False)


@pytest.fixture
def graphs_on(request):
    """The device on which to test graphs: a GPU if there is one, and otherwise the simulation."""
    if gpu.GPU_DEVICE == "cpu":
        request.getfixturevalue("simulated_gpu")
    return gpu.GPU_DEVICE


@pytest.fixture
def t2t(capsys):
    """Run a command, check its exit status, and return what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        code, printed = run_command(*arguments), capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory, box_folder):
    out = tmp_path_factory.mktemp("model")
    assert run_command("train", box_folder, "--out", out, *TINY_FLAGS, "--epochs", 12, "--validate-every", 36) == 0
    return out


def train_on_people(tmp_path_factory, *flags):
    """The default preset, from a sheet in which some rows have no text."""
    folder = tmp_path_factory.mktemp("sheet")
    rows = invented_people(300) + [{"name": "No Text"}] * 3
    write_csv(folder / "people.csv", [{"Description" if k == "text" else k: v for k, v in row.items()} for row in rows])
    assert run_command("train", folder / "people.csv", "--out", folder / "model", *flags) == 0
    return folder / "model"


@pytest.fixture(scope="session")
def people_model(tmp_path_factory):
    return train_on_people(tmp_path_factory, "--epochs", 2)


@pytest.fixture(scope="session")
def unplanned_model(tmp_path_factory):
    return train_on_people(tmp_path_factory, "--no-planning", "--epochs", 20, "--hidden-size", 64)


def train_on_shop(tmp_path_factory, *flags):
    folder = tmp_path_factory.mktemp("shop")
    rows = shop.catalogue(shop.english, 100) + shop.undescribed(shop.catalogue(shop.english, 50, seed=9))
    assert run_command("train", write_csv(folder / "shop.csv", rows), "--out", folder / "model", *flags) == 0
    return folder / "model"


@pytest.fixture(scope="session")
def shop_model(tmp_path_factory):
    """A phrasebook alone."""
    return train_on_shop(tmp_path_factory)


@pytest.fixture(scope="session")
def shop_network(tmp_path_factory):
    return train_on_shop(tmp_path_factory, "--hidden-size", 32, "--word-size", 16, "--max-steps", 30)
