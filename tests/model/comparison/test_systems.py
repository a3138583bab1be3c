import json

import pytest
import torch

from t2t.data.builtin import invented_people
from t2t.data.sources import read_corpus
from t2t.data.vocabulary import START
from t2t.inference.pytorch.loading import engine_of
from t2t.inference.search import Search, tokens_of
from t2t.model.batch import TensorBatcher
from t2t.model.building import COMPARISON_SYSTEMS
from t2t.model.stepping import Rows
from t2t_kernels import Ragged
from tests.inference.test_search import log_probability
from tests.tiny import SIZE_FLAGS, batch_of, tiny_model, write_csv

each_system = pytest.mark.parametrize("name", COMPARISON_SYSTEMS)


def started(corpus, name):
    model = tiny_model(corpus, name, model_class=COMPARISON_SYSTEMS[name])
    model.start_from(corpus)
    return model.eval()


@each_system
def test_every_step_gives_a_distribution(corpus, name):
    model = started(corpus, name)
    tables = batch_of(model, corpus, range(5)).tables
    (memory, state), cells = model.start(tables), model.cells_of(tables)
    for previous in (torch.full((5,), START), *cells[:, :3].T):
        state, scores = model.predict(
            memory, state, Rows(Ragged.from_lengths([1] * 5), torch.arange(5), previous, cells, None, 1)
        )
        torch.testing.assert_close(scores.exp().sum(1), torch.ones(5))


@each_system
def test_the_searchs_scores_are_the_training_losses_whatever_the_batch(corpus, name):
    model = started(corpus, name)
    if hasattr(model, "output"):
        model.output.bias.data[2] = 4  # so that texts end
    batcher, ended = TensorBatcher(corpus.select(range(5)), model.vocabulary, model.settings), 0
    for _, table, [best, *_] in engine_of(model).search(batcher, Search(3, 40, min_length=3)):
        if best.ended:
            expected = log_probability(model, table, tokens_of(best, table, model.vocabulary))
            assert best.log_probability == pytest.approx(expected, rel=1e-4)
            ended += 1
    assert ended >= 3


def test_template_kn_fills_slots_with_values_that_it_never_saw():
    rows = [
        {"name": f"A{chr(97 + n)} B{chr(97 + n)}", "text": f"Meet B{chr(97 + n)} A{chr(97 + n)} today"}
        for n in range(9)
    ]
    model, new = started(read_corpus(rows), "template-kn"), read_corpus([{"name": "Zed Qux"}], with_texts=False)
    [(_, table, [best])] = engine_of(model).search(TensorBatcher(new, model.vocabulary, model.settings), Search(1, 9))
    assert tokens_of(best, table, model.vocabulary) == ["Meet", "Qux", "Zed", "today"]


def test_order_plannings_links_steer_its_attention(corpus):
    model = started(corpus, "order-planning")
    tables, count = batch_of(model, corpus, [0]).tables, model.vocabulary.field_count
    model.links.weight.data[tables.fields[0] * count + tables.fields[-1]] = 50
    memory, (h, c, attention) = model.start(tables)
    attention[0, 0] = 1
    *_, attention = model.advance(
        memory, (h[None], c[None], attention[None]), torch.zeros(1, 1, model.settings.word_size)
    )
    assert attention.sum().item() == pytest.approx(1)
    assert attention[0, 0, tables.fields == tables.fields[-1]].sum() >= 0.3


@pytest.mark.parametrize(("blind", "seeing"), [("kn", "template-kn"), ("nlm", "table-nlm"), ("nlm", "order-planning")])
def test_through_the_commands_a_system_that_sees_the_table_beats_one_that_does_not(t2t, tmp_path, blind, seeing):
    data, test = (write_csv(tmp_path / f"{n}.csv", invented_people(n, n)) for n in (200, 20))
    bleu = {}
    for name in (blind, seeing):
        t2t(
            "train",
            data,
            "--preset",
            name,
            "--out",
            tmp_path / name,
            *SIZE_FLAGS,
            "--epochs",
            6,
            "--validate-every",
            999,
        )
        bleu[name] = json.loads(t2t("evaluate", test, "--model", tmp_path / name, "--json").out)["bleu"]
        assert len(t2t("generate", tmp_path / name, test).out.splitlines()) == 20
    assert bleu[seeing] > bleu[blind] + 5
    t2t("explain", tmp_path / seeing, test, "--out", tmp_path / "page.html")
    assert "no heat map" in t2t("explain", tmp_path / seeing, test, "--out", tmp_path / "map.png", status=2).err


def test_a_setting_of_the_papers_model_is_refused(t2t, box_folder, tmp_path):
    assert "--copying" in t2t("train", box_folder, "--preset", "nlm", "--copying", "--out", tmp_path, status=2).err
