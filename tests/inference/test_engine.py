"""Wherever a step is computed, the texts are the reference's."""

import dataclasses

import numpy as np
import pytest
import torch

from t2t.config.hardware import Hardware
from t2t.data.builtin import invented_people
from t2t.data.sources import read_corpus
from t2t.errors import InputError
from t2t.inference.generation import generate
from t2t.inference.labels import predict_labels
from t2t.inference.loading import load_engine
from t2t.inference.pytorch.engine import TorchEngine
from t2t.inference.pytorch.loading import engine_of
from t2t.inference.runtime import RuntimeEngine
from t2t.inference.search import Search
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t_kernels import extension
from tests.gpu import GPU_DEVICE, require
from tests.simulated.device import Device
from tests.tiny import each_variant, tiny_model

NARROW = {"int8": ("T2T_INT8", "int8_instructions"), "bf16": ("T2T_BF16", "bfloat16_instructions")}


def assert_same(found, expected):
    assert [result.text for result in found] == [result.text for result in expected]
    assert [result.score for result in found] == pytest.approx([result.score for result in expected], abs=1e-4)


def replayed(model, rows, search, description=None):
    """Through simulated graphs."""
    with pytest.MonkeyPatch.context() as patch:
        device = Device().install(patch)
        results = generate(TorchEngine(model, Placement(Hardware(model.backend, "cpu")), description), rows, search)
    assert device.replays > device.recorded > 0
    return results


def twins(corpus, **variant):
    """The runtime, and the PyTorch model on the reference back end, with the same weights and no bias left at zero."""
    engines = []
    for backend in ("cpu", "reference"):
        model = tiny_model(corpus, backend=backend, **variant).eval()
        for parameter in model.parameters():
            parameter.data += 0.2 * torch.randn_like(parameter)
        if model.tags and model.tags.names:
            model.tags.names.weight.data[0] = 0  # padding
        engines.append(engine_of(model))
    assert [type(engine) for engine in engines] == [RuntimeEngine, TorchEngine]
    return engines


@each_variant
@pytest.mark.parametrize("beam", [1, 3])
def test_the_runtime_and_the_model_give_the_same_texts_and_scores_in_any_batch(corpus, variant, beam):
    runtime, reference = twins(corpus, **variant)
    rows = corpus.select(range(7))
    expected = generate(reference, rows, Search(beam, 6, batch_size=1))
    assert_same(generate(runtime, rows, Search(beam, 6)), expected)
    assert_same(replayed(reference.module(), rows, Search(beam, 6, batch_size=3)), expected)


@pytest.mark.parametrize("preset", ["default", "structure-aware", "hierarchical"])
@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("hidden_size", [21, 700], ids=["small", "large"])
def test_the_texts_do_not_depend_on_how_threads_share_the_work(corpus, preset, threads, hidden_size):
    runtime, reference = twins(corpus, preset=preset, hidden_size=hidden_size, attention_scale=0.02)
    assert runtime.compiled.is_small == (hidden_size == 21)
    rows = corpus.select(range(9))
    runtime.hardware = Hardware(threads=1)
    alone = generate(runtime, rows, Search(2, 3))
    runtime.hardware = Hardware(threads=threads)
    assert_same(generate(runtime, rows, Search(2, 3)), alone)
    assert [result.text for result in alone] == [result.text for result in generate(reference, rows, Search(2, 3))]


def test_a_rows_text_does_not_depend_on_the_words_that_came_before():
    """The runtime keeps the input products of about 6,000 of these words, so each order keeps others."""
    rows = [{"words": " ".join(f"w{row}x{word}" for word in range(90)), "text": "a b"} for row in range(90)]
    corpus = read_corpus(rows)
    model = tiny_model(corpus, word_size=64, hidden_size=256, min_tables=1).eval()
    assert model.vocabulary.word_count > 8000
    ahead, back = (engine_of(model, Placement(Hardware("cpu", "cpu", "int8"))) for _ in range(2))
    search = Search(2, 3, batch_size=8)
    assert generate(ahead, corpus, search) == generate(back, corpus.select(range(89, -1, -1)), search)[::-1]


@pytest.mark.parametrize("threads", [2, 3])
def test_a_large_int8_models_scores_are_the_same_alone_and_in_a_batch(corpus, threads):
    """The threads share out a lone table's hypotheses, and those with one parent share its recurrent product."""
    model = tiny_model(corpus, "structure-aware", hidden_size=1200, attention_scale=0.02).eval()
    engine = engine_of(model, Placement(Hardware("cpu", "cpu", "int8", threads)))
    assert not engine.compiled.is_small
    rows = corpus.select(range(5))
    assert generate(engine, rows, Search(5, 6, batch_size=1)) == generate(engine, rows, Search(5, 6))


@each_variant
def test_the_runtime_and_the_model_give_the_same_heat_maps(corpus, variant):
    runtime, reference = twins(corpus, **variant)
    table = runtime.batcher(corpus).tables(corpus.select([2]))
    text = runtime.named(table)["ids"][:5].tolist()
    found, expected = (engine.heat_maps(table, text) for engine in (runtime, reference))
    assert list(found) == list(expected)
    for name, weights in expected.items():
        np.testing.assert_allclose(found[name], weights, atol=1e-4)


@pytest.mark.parametrize("changes", [{}, {"labeller": "crf"}, {"fields": "gating", "labelling": True}], ids=str)
def test_the_runtime_and_the_model_give_the_same_labels(corpus, changes):
    runtime, reference = twins(corpus, preset="labelling", **changes)
    tables = runtime.batcher(corpus).tables(corpus)
    np.testing.assert_allclose(runtime.label_scores(tables), reference.label_scores(tables), atol=1e-4)
    assert predict_labels(runtime, tables).tolist() == predict_labels(reference, tables).tolist()


@pytest.mark.parametrize("penalty", [0.0, 0.7, 3.0])
def test_stopping_a_beam_early_loses_nothing(unplanned_model, penalty):
    engine = load_engine(unplanned_model, Hardware(device="cpu"))
    rows = read_corpus(invented_people(40, seed=5))
    early, late = (generate(engine, rows, Search(5, 60, length_penalty=penalty, n_best=kept)) for kept in (1, 5))
    assert_same(early, late)


@pytest.mark.parametrize("faithful", [False, True])
@pytest.mark.parametrize("trained_model", ["people_model", "unplanned_model"])
def test_a_trained_models_texts_are_the_references(request, trained_model, faithful):
    """Here rows finish at different steps, and every constraint is in force."""
    folder = request.getfixturevalue(trained_model)
    rows, search = read_corpus(invented_people(30, seed=5)), Search(4, 60, faithful=faithful)
    fused, reference = (load_engine(folder, Hardware(backend, "cpu")) for backend in ("cpu", "reference"))
    expected = generate(reference, rows, search)
    assert_same(generate(fused, rows, search), expected)
    assert_same(
        replayed(reference.module(), rows, dataclasses.replace(search, batch_size=9), reference.description), expected
    )


@pytest.mark.parametrize("backend", ["triton", "cuda"])
@pytest.mark.parametrize("preset", ["default", "hierarchical"])
def test_a_gpu_back_end_replays_one_graph_for_batches_of_a_size(graphs_on, backend, preset):
    require(backend)
    rows = read_corpus([{"a": f"x {word}", "b": word, "text": f"x {word}"} for word in "pqrq"])
    model = tiny_model(rows, preset, backend, hidden_size=16).to(GPU_DEVICE).eval()
    engine, reference = (
        engine_of(model, Placement(Hardware(backend, GPU_DEVICE, "fp32"))),
        tiny_model(rows, preset, hidden_size=16).eval(),
    )
    assert_same(generate(engine, rows, Search(2, 2, batch_size=2)), generate(engine_of(reference), rows, Search(2, 2)))
    assert len(engine.searcher.graphs) == 1


def test_int8_writes_nearly_the_same_texts(people_model):
    rows = read_corpus(invented_people(50, seed=5))
    exact, rough = (
        generate(load_engine(people_model, Hardware("cpu", "cpu", p)), rows, Search(3, 60)) for p in ("fp32", "int8")
    )
    assert sum(a.text == b.text for a, b in zip(exact, rough, strict=True)) >= 45
    assert [result.score for result in exact] != [result.score for result in rough]


@pytest.mark.parametrize(("preset", "hidden"), [("default", 70), ("hierarchical", 70), ("structure-aware", 260)])
@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_a_narrow_precision_is_near_float32_on_any_instructions(corpus, monkeypatch, preset, hidden, precision):
    exact, _ = twins(corpus, preset=preset, hidden_size=hidden, word_size=64, attention_scale=0.02)
    rows, search = corpus.select(range(13)), Search(3, 2)
    expected, found = generate(exact, rows, search), []
    variable, available = NARROW[precision]
    for name in getattr(extension.library(), available)():
        monkeypatch.setenv(variable, name)
        engine = RuntimeEngine(exact.description, exact.weights, Hardware("cpu", "cpu", precision))
        assert f"{precision} ({name})" in engine.describe()
        results = generate(engine, rows, search)
        # Random weights leave near ties, after which the beam holds other texts.
        pairs = [(a.score, b.score) for a, b in zip(expected, results, strict=True) if a.text == b.text]
        exact_scores, scores = zip(*pairs, strict=True)
        assert len(pairs) >= 10
        assert exact_scores != scores == pytest.approx(exact_scores, rel=0.05)
        found.append([result.score for result in results])
        assert found[-1] == (found[0] if precision == "int8" else pytest.approx(found[0], rel=0.005))


def test_a_subclass_that_changes_the_step_is_obeyed(corpus):
    class Blind(TableToText):
        def read(self, states, layout, memory):
            outputs, attention = super().read(states, layout, memory)
            return 0 * outputs, attention

    model = tiny_model(corpus, model_class=Blind).eval()
    model.output.bias.data[9] = 1
    assert (
        generate(engine_of(model), corpus.select([0]), Search(1, 2))[0].text.split() == [model.vocabulary.words[5]] * 2
    )
    with pytest.raises(InputError, match="int8"):
        engine_of(model, Placement(Hardware("cpu", "cpu", "int8")))


def test_a_model_of_nans_gives_empty_texts(corpus):
    model = tiny_model(corpus, "default").eval()
    model.vocabulary = dataclasses.replace(model.vocabulary, quoted_fields=["name"])
    model.mix.bias.data[0] = torch.nan
    assert [result.text for result in generate(engine_of(model), corpus.select([0, 1]), Search(3, 5))] == ["", ""]
