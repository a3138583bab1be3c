"""Wherever a step is computed, the texts are the reference's."""

import dataclasses

import pytest
import torch

from t2t.data.builtin import invented_people
from t2t.data.sources import read_corpus
from t2t.errors import InputError
from t2t.inference import searchers
from t2t.inference.decoder import AttentionDecoder
from t2t.inference.engine import Engine
from t2t.inference.generation import generate
from t2t.inference.loading import load_engine
from t2t.inference.search import Search
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from tests.gpu import GPU_DEVICE, require
from tests.tiny import each_variant, tiny_model
from tests.training.test_gpu_path import HostWaits


def assert_same(found, expected):
    assert [result.text for result in found] == [result.text for result in expected]
    assert [result.score for result in found] == pytest.approx([result.score for result in expected], abs=1e-4)


def graphed(model):
    engine = Engine(model)
    engine.searcher = searchers.GraphedSearcher(AttentionDecoder(model), model.device)
    return engine


@each_variant
@pytest.mark.parametrize("beam", [1, 3])
def test_a_rows_text_does_not_depend_on_its_batch_or_back_end(corpus, variant, beam):
    fused, reference = (tiny_model(corpus, backend=backend, **variant).eval() for backend in ("cpu", "reference"))
    rows, search = corpus.select(range(7)), Search(beam, 6)
    expected = generate(Engine(reference), rows, search, batch_size=1)
    assert isinstance(Engine(fused).searcher, searchers.PackedSearcher)
    assert_same(generate(Engine(fused), rows, search), expected)
    assert_same(generate(graphed(fused), rows, search, batch_size=3), expected)


@pytest.mark.parametrize("faithful", [False, True])
def test_a_trained_models_texts_are_the_references(people_model, faithful):
    """Here rows finish at different steps, and every constraint is in force."""
    rows, search = read_corpus(invented_people(30, seed=5)), Search(4, 60, faithful=faithful)
    fused, reference = (load_engine(people_model, Placement(backend, "cpu")) for backend in ("cpu", "reference"))
    expected = generate(reference, rows, search)
    assert_same(generate(fused, rows, search), expected)
    assert_same(generate(graphed(fused.model), rows, search, batch_size=9), expected)


@pytest.mark.parametrize("backend", ["triton", "cuda"])
@pytest.mark.parametrize("preset", ["default", "hierarchical"])
def test_a_gpu_back_end_replays_one_graph_for_batches_of_a_size(backend, preset):
    require(backend)
    rows = read_corpus([{"a": f"x {word}", "b": word, "text": f"x {word}"} for word in "pqrq"])
    model = tiny_model(rows, preset, backend, hidden_size=16).to(GPU_DEVICE).eval()
    engine, reference = (
        Engine(model, Placement(backend, GPU_DEVICE, "fp32")),
        tiny_model(rows, preset, hidden_size=16).eval(),
    )
    assert_same(generate(engine, rows, Search(2, 2), 2), generate(Engine(reference), rows, Search(2, 2)))
    assert len(engine.searcher.graphs) == 1


@each_variant
def test_a_recorded_step_never_reads_a_value_on_the_host(corpus, variant):
    engine = graphed(tiny_model(corpus, **variant).eval())
    generate(engine, corpus.select(range(3)), Search(2, 2))
    [graph] = engine.searcher.graphs.values()
    with torch.inference_mode(), HostWaits() as waits:
        graph.replay()
    assert waits.found == set()


@pytest.mark.parametrize("fewest", [0, searchers.FEWEST_WEIGHTS_FOR_INT8], ids=["every layer", "output layer"])
def test_int8_writes_nearly_the_same_texts(people_model, monkeypatch, fewest):
    monkeypatch.setattr(searchers, "FEWEST_WEIGHTS_FOR_INT8", fewest)
    rows = read_corpus(invented_people(50, seed=5))
    exact, rough = (
        generate(load_engine(people_model, Placement("cpu", "cpu", p)), rows, Search(3, 60)) for p in ("fp32", "int8")
    )
    assert sum(a.text == b.text for a, b in zip(exact, rough, strict=True)) >= 45
    assert [result.score for result in exact] != [result.score for result in rough]


def test_a_subclass_that_changes_the_step_is_obeyed(corpus):
    class Blind(TableToText):
        def read(self, states, layout, memory):
            outputs, attention = super().read(states, layout, memory)
            return 0 * outputs, attention

    model = tiny_model(corpus, model_class=Blind).eval()
    model.output.bias.data[9] = 1
    assert generate(Engine(model), corpus.select([0]), Search(1, 2))[0].text.split() == [model.vocabulary.words[5]] * 2
    with pytest.raises(InputError, match="int8"):
        Engine(model, Placement("cpu", "cpu", "int8"))


def test_a_model_of_nans_gives_empty_texts(corpus):
    model = tiny_model(corpus, "default").eval()
    model.vocabulary = dataclasses.replace(model.vocabulary, quoted_fields=["name"])
    model.mix.bias.data[0] = torch.nan
    assert [result.text for result in generate(Engine(model), corpus.select([0, 1]), Search(3, 5))] == ["", ""]
