"""The lives of graphs, the check of their first replay, and planted faults that a recorded replay must catch."""

import gc
import itertools
import json
import threading
import time

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import t2t as api
from t2t.errors import InputError
from t2t.inference.generation import generate
from t2t.inference.pytorch.loading import engine_of
from t2t.inference.pytorch.searchers import _Graph
from t2t.inference.search import Search
from t2t.model.copying import Copier
from t2t.model.encoders import FlatEncoder
from t2t.model.graphs import Recorder
from t2t.model.placement import Placement
from t2t.model.stepping import Reply
from t2t.model.transfer import map_tensors
from t2t.training.graphed_step import GraphedStep
from t2t_kernels import barrier_timeouts
from tests import shop
from tests.simulated.device import Graph
from tests.simulated.recording import FreedBufferError, Recording
from tests.tiny import TINY_FLAGS, tiny_model

CPU = torch.device("cpu")
pytestmark = pytest.mark.usefixtures("simulated_gpu")


@pytest.mark.parametrize("read", [float, lambda x: x.tolist(), torch.nonzero, lambda x: x[x > 0]])
def test_a_host_read_in_a_captured_step_is_caught(read):
    values = torch.ones(1)
    with pytest.raises(InputError, match="which a capture forbids"):
        Recorder(CPU, "triton").record(lambda: (read(values), values * 2)[1])


def test_random_numbers_can_be_drawn_after_a_capture_has_failed(caplog):
    values = torch.ones(1)
    _, replay = Recorder(CPU).record(lambda: torch.rand(3) * float(values))
    assert "the capture failed" in caplog.text
    assert len(replay()) == 3
    assert Recorder(CPU, "triton").record(lambda: torch.rand(3))[1]().shape == (3,)


def test_a_python_value_is_frozen_at_capture():
    values, rates = torch.ones(2), [2.0]
    _, replay = Recorder(CPU).record(lambda: values * rates[0])
    values += 1
    rates[0] = 10.0
    assert replay().tolist() == [4, 4]  # and not 20, as the function would now give


def test_a_buffer_that_was_freed_before_a_replay_is_caught():
    buffers = [torch.ones(2)]
    _, replay = Recorder(CPU).record(lambda: buffers[0] * 2)
    buffers[0] = torch.ones(2)
    with pytest.raises(FreedBufferError):
        replay()


def test_recording_does_the_work_once_with_the_same_random_numbers():
    total = torch.zeros(50)
    torch.manual_seed(0)
    _, replay = Recorder(CPU, "triton").record(lambda: total.add_(torch.rand(50)).sum(), [[total]])
    replay()
    torch.manual_seed(0)
    assert torch.equal(total, torch.rand(50) + torch.rand(50))


def train(t2t, box_folder, out, *flags, status=0):
    printed = t2t(
        "train",
        box_folder,
        "--out",
        out,
        *TINY_FLAGS,
        "--max-length",
        4,
        "--max-table-tokens",
        4,
        *flags,
        status=status,
    )
    lines = (out / "metrics.jsonl").read_text().splitlines()
    return printed.err, [
        entry[name] for entry in map(json.loads, lines) for name in ("loss", "valid_loss", "valid_bleu")
    ]


@pytest.fixture
def auto_is_the_reference(monkeypatch):
    """The interpreter would take minutes."""
    monkeypatch.setattr("t2t_kernels.backends._choose", lambda *asked: "reference")


@pytest.mark.parametrize("lost", ["aten._fused_adam_", "aten.tanh"])
def test_a_wrong_replay_warns_under_auto_and_stops_a_named_back_end(
    t2t, box_folder, tmp_path, monkeypatch, auto_is_the_reference, lost
):
    _, expected = train(t2t, box_folder, tmp_path / "sound", "--max-steps", 3)

    def replay_without_an_operator(graph):
        graph.recording.calls = [call for call in graph.recording.calls if not call.name.startswith(lost)]
        Recording.replay(graph.recording)

    monkeypatch.setattr(Graph, "replay", replay_without_an_operator)
    printed, found = train(t2t, box_folder, tmp_path / "auto", "--max-steps", 3)
    assert printed.count("Going on without CUDA graphs") == (2 if lost == "aten.tanh" else 1)  # validation has no Adam
    assert found == pytest.approx(expected)
    printed, _ = train(t2t, box_folder, tmp_path / "named", "--max-steps", 3, "--backend", "reference", status=2)
    assert "The reference back end cannot use CUDA graphs: a replay" in printed


def time_out_once(monkeypatch, owner, method, call, spoil):
    """As a persistent kernel whose barrier is not reached."""
    sound, calls = getattr(owner, method), itertools.count(1)

    def timing_out(*arguments):
        if next(calls) != call:
            return sound(*arguments)
        barrier_timeouts(CPU).add_(1)
        return spoil(sound, *arguments)

    monkeypatch.setattr(owner, method, timing_out)


def test_training_makes_up_the_steps_that_a_barriers_timeout_lost(t2t, box_folder, tmp_path, monkeypatch):
    def diverge(sound, graphed, *batches):
        graphed.step.adam.diverged.fill_(1)
        return sound(graphed, *batches)

    flags = "--backend", "reference", "--max-steps", 4
    _, expected = train(t2t, box_folder, tmp_path / "sound", *flags)
    time_out_once(monkeypatch, GraphedStep, "__call__", 3, diverge)
    printed, found = train(t2t, box_folder, tmp_path / "timed-out", *flags)
    assert "timed out on the GPU" in printed
    assert found == pytest.approx(expected)


def test_generation_writes_its_texts_after_a_barriers_timeout(corpus, monkeypatch):
    def encode_nan(sound, encoder, *inputs):
        return map_tensors(lambda part: part * torch.nan, sound(encoder, *inputs))

    engine, rows = engine_of(tiny_model(corpus, backend="reference").eval()), corpus.select(range(2))
    expected = generate(engine, rows, Search(1, 3))
    time_out_once(monkeypatch, FlatEncoder, "forward", 1, encode_nan)
    with pytest.warns(UserWarning, match="timed out on the GPU"):
        assert generate(engine, rows, Search(1, 3)) == expected


def test_forty_validations_share_one_engine_that_sees_the_new_weights(t2t, tmp_path, simulated_gpu, monkeypatch):
    engines = []
    monkeypatch.setattr(
        "t2t.training.validation.engine_of", lambda *given: engines.append(engine_of(*given)) or engines[-1]
    )
    for split in ("train", "valid"):
        (tmp_path / f"{split}.box").write_text("a:x\nb:y\n")
        (tmp_path / f"{split}.summary").write_text("x\ny\n")
    _, scores = train(t2t, tmp_path, tmp_path / "run", "--backend", "reference", "--epochs", 40)
    assert (len(scores), len(engines), simulated_gpu.recorded, simulated_gpu.alive) == (3 * 40, 1, 2, 0)


def test_an_engine_follows_the_weights(corpus):
    model = tiny_model(corpus, backend="reference").eval()
    engine = engine_of(model)
    rows = corpus.select(range(2))
    generate(engine, rows, Search(1, 2))
    model.output.bias.data[9] = 100
    assert engine.follow_weights()
    assert generate(engine, rows, Search(1, 2)) == generate(engine_of(model), rows, Search(1, 2))


def test_an_engine_casts_and_pads_a_copy_of_the_weights_once(corpus, simulated_gpu, monkeypatch):
    monkeypatch.setattr(Placement, "dtype", torch.bfloat16)
    model = tiny_model(corpus, backend="reference").eval()
    engine = engine_of(model)
    assert (engine.decoding.output.weight.dtype, engine.decoding.output.weight.shape[1]) == (torch.bfloat16, 32)
    assert (engine.module().output.weight.dtype, engine.module().output.weight.shape[1]) == (torch.float32, 20)
    assert generate(engine, corpus.select([0]), Search(1, 2))[0].text


def test_engines_free_their_graphs_at_once_and_never_take_a_live_stream(corpus, simulated_gpu):
    values = torch.ones(1)
    _, replay = Recorder(CPU).record(lambda: values * 2)
    model = tiny_model(corpus, backend="reference", max_table_tokens=2).eval()
    gc.disable()
    try:
        for _ in range(33):
            generate(engine_of(model), corpus.select([0]), Search(1, 1))
            assert simulated_gpu.alive == 1
    finally:
        gc.enable()
    assert replay() == 2


def test_more_models_than_streams_go_on_without_graphs(caplog):
    values = torch.ones(1)
    replays = [Recorder(CPU).record(lambda: values * 2)[1] for _ in range(33)]
    assert [replay().item() for replay in replays] == [2] * 33
    assert "every CUDA stream has another model's graphs" in caplog.text


def test_no_thread_captures_or_frees_a_graph_during_anothers_capture(simulated_gpu):
    values = torch.ones(1)
    old = Recorder(CPU)
    old.record(lambda: values * 2)
    others = [threading.Thread(target=old.close), threading.Thread(target=lambda: Recorder(CPU).record(values.neg))]

    def work():
        if simulated_gpu.captures_under_way:
            assert not gc.isenabled()
            for thread in others:
                thread.start()
            time.sleep(0.2)
        return values + 1

    Recorder(CPU).record(work)
    for thread in others:
        thread.join()
    assert simulated_gpu.recorded == 3


def test_copying_takes_memory_in_proportion_to_the_table():
    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, op, types, arguments=(), keywords=None):
            result = op(*arguments, **keywords or {})
            self.size = max(self.size, result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    cells, attention = torch.randint(50, (4, 300)), torch.rand(4, 300).softmax(1)
    copier, outputs = Copier(3), torch.zeros(4, 3)
    with Largest() as largest:
        reply = copier.mix_into(
            Reply(torch.zeros(4, 1), cells[:, :1], torch.full((4, 300), -torch.inf), attention), outputs, cells
        )
    assert largest.size <= 4 * 300
    mass = (attention[:, None] * (cells[:, :, None] == cells[:, None])).sum(2)
    torch.testing.assert_close(reply.cell_scores.exp(), mass * (-copier.gate(outputs)).sigmoid())


@pytest.mark.parametrize("faithful", [False, True])
def test_the_bans_that_the_device_builds_are_those_of_the_search(corpus, monkeypatch, faithful):
    step, sent = _Graph.step, []

    def compared(graph, table_bans, changed):
        step(graph, table_bans, changed)
        rows = graph.exchange.request.offsets[-1]
        assert graph.device_request.banned[:rows].equal(graph.exchange.request.banned[:rows])
        sent.append(len(changed) / rows)

    monkeypatch.setattr(_Graph, "step", compared)
    model = tiny_model(corpus, backend="reference", no_repeat=2, max_table_tokens=6).eval()
    model.vocabulary.facts.extend(model.vocabulary.words[::2])
    generate(engine_of(model), corpus.select(range(3)), Search(2, 6, min_length=3, faithful=faithful))
    assert 0 < max(sent) <= 8


def test_planned_texts_are_those_of_the_runtime(shop_network, simulated_gpu):
    rows = shop.undescribed(shop.catalogue(shop.english, 3, seed=1))
    rows[0]["outdoor"] = "maybe"  # so that one row gets a free attempt
    expected = api.load(shop_network, device="cpu").generate(rows, beam=2, n_best=2, keep_flagged=True)
    found = api.load(shop_network, backend="reference", device="cpu").generate(
        rows, beam=2, n_best=2, keep_flagged=True
    )
    assert [(each.text, each.omitted) for each in found] == [(each.text, each.omitted) for each in expected]
    assert found[0].held_back and found[0].text and simulated_gpu.replays
