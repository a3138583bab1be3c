import numpy as np

from t2t.config.settings import Settings
from t2t.data.arrays import epoch_batches, shuffle_records
from t2t.data.corpus import Corpus, Example
from t2t.data.splits import hold_out
from t2t.data.vocabulary import END, START, UNKNOWN, Vocabulary, frequent_words
from t2t.model.batch import TensorBatcher


def test_positions_are_capped_and_assigned_before_the_cut():
    table = [("a", ["x", "<unk>"]), ("b", ["y"] * 40), ("c", ["x"])]
    corpus = Corpus.from_examples([Example(table, ["x", "new"]), Example([("c", ["x"])], ["x"])])
    batcher = TensorBatcher(corpus, Vocabulary(["x", "<unk>"], ["a", "b"]), Settings(max_table_tokens=34))
    batch = batcher.batch(np.array([1, 0]))
    tables = batch.tables
    assert tables.layout.lengths.tolist() == [1, 34]
    assert tables.words[:4].tolist() == [4, 4, 5, UNKNOWN]
    assert tables.from_start.tolist() == [1, 1, 2, *range(1, 31), 30, 30]
    assert tables.from_end.tolist() == [1, 2, 1, *[30] * 10, *range(30, 8, -1)]
    assert tables.record_fields.tolist() == [0, 1, 2]
    assert (tables.records.lengths.tolist(), tables.record_tokens.lengths.tolist()) == ([1, 2], [1, 2, 32])
    assert batch.texts.inputs.tolist() == [START, 4, START, 4, UNKNOWN]
    assert batch.texts.targets.tolist() == [4, END, 4, UNKNOWN, END]


def test_an_epoch_is_seeded_complete_and_of_similar_lengths():
    lengths = np.random.default_rng(0).integers(1, 100, 1000)
    first, again, second = (epoch_batches(lengths, 32, 7, epoch) for epoch in (0, 0, 1))
    assert sorted(np.concatenate(first)) == list(range(1000))
    assert np.array_equal(np.concatenate(first), np.concatenate(again))
    assert not np.array_equal(np.concatenate(first), np.concatenate(second))
    assert max(np.ptp(lengths[batch]) for batch in first) < 10


def test_a_tables_shuffle_depends_on_the_seed_and_not_on_its_place(corpus):
    shuffled = shuffle_records(corpus, 1)
    tables = [shuffled.table(example) for example in range(len(corpus))]
    assert all(sorted(table) == sorted(corpus.table(example)) for example, table in enumerate(tables))
    assert tables != [shuffle_records(corpus, 2).table(example) for example in range(len(corpus))]
    assert shuffle_records(Corpus.from_examples([Example(corpus.table(5), [])]), 1).table(0) == tables[5]


def test_the_texts_of_a_table_stay_on_one_side(corpus):
    train, valid = hold_out(corpus.select(np.tile(np.arange(40), 3)), "people")
    assert (len(train), len(valid)) == (108, 12)
    assert not {str(train.table(n)) for n in range(108)} & {str(valid.table(n)) for n in range(12)}


def test_a_word_counts_once_per_distinct_table():
    examples = [Example([("a", ["x"])], ["often", "both"])] * 5 + [Example([("a", ["both"])], ["y"])]
    assert frequent_words(Corpus.from_examples(examples), 10, min_tables=2) == ["both"]
