import numpy as np
import torch

from t2t.data.corpus import Corpus, Example
from t2t.data.renaming import Renamer
from t2t.data.vocabulary import UNKNOWN
from t2t.model.batch import TensorBatcher
from t2t.model.copying import copied_tags
from tests.tiny import batch_of, tiny_model

PAIR = Corpus.from_examples(
    [Example([("a", ["x", "rare"]), ("b", ["x"])], ["x", "rare", "y", "odd"]), Example([("a", ["x", "odd2"])], ["y"])]
)


def test_the_loss_mixes_writing_and_copying():
    model = tiny_model(PAIR, "default").eval()
    batch, (x, y) = batch_of(model, PAIR, [0]), model.vocabulary.word_ids(["x", "y"])
    memory, texts = model.encode(batch.tables), batch.texts
    tags, none = memory.tags, torch.zeros(model.tags.size)
    fed = torch.stack([none, (tags[0] + tags[2]) / 2, tags[1], none, none])
    torch.testing.assert_close(copied_tags(batch, tags), fed)
    states, _ = model.decoder(torch.cat([model.words(texts.inputs), fed], 1), None, texts.layout, memory.encoding.last)
    outputs, gamma = model.read(states, texts.layout, memory)
    k, p = model.copier.gate(outputs).sigmoid()[:, 0], model.output(outputs).softmax(1)
    probabilities = [
        k[0] * p[0, x] + (1 - k[0]) * (gamma[0, 0] + gamma[0, 2]),
        (1 - k[1]) * gamma[1, 1],
        k[2] * p[2, y],
        k[3] * p[3, UNKNOWN],
        k[4] * p[4, texts.targets[4]],
    ]
    torch.testing.assert_close(model(batch)["text"], -torch.stack(probabilities).log().sum())


def test_an_unseen_field_lands_nearest_the_known_one_with_a_like_name():
    known = Corpus.from_examples([Example([(name, ["x"]) for name in ("birth_date", "unit price", "colour")], ["x"])])
    unseen = Corpus.from_examples([Example([(name, ["x"]) for name in ("DateOfBirth", "price", "color")], [])])
    model = tiny_model(known, "default", field_size=64).eval()
    model.tags.field.weight.data.zero_()
    model.tags.names.weight.data[1:].normal_()
    old, new = (model.tags(batch_of(model, corpus, [0]).tables)[:, :64] for corpus in (known, unseen))
    assert (new @ old.T).argmax(1).tolist() == [0, 1, 2]


def test_renaming_changes_a_table_and_its_text_together(corpus):
    model = tiny_model(corpus, "default")
    renamed = Renamer(corpus, model.vocabulary, 0.9)(corpus, np.random.default_rng(0))
    batch = TensorBatcher(corpus, model.vocabulary, model.settings).batch_of(renamed)
    assert (batch.tables.symbols >= len(corpus.words)).sum() > 40
    cells = batch.tables.symbols.split(batch.tables.layout.lengths.tolist())
    texts = batch.texts.target_symbols.split(batch.texts.layout.lengths.tolist())
    assert all(set(table.tolist()) <= set(text.tolist()) for table, text in zip(cells, texts, strict=True))
