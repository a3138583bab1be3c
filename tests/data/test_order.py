"""The order of a table's records."""

import json

import pytest

import t2t as api
from t2t.config.hardware import Hardware
from t2t.config.presets import preset_settings
from t2t.config.settings import Settings
from t2t.data.builtin import invented_people
from t2t.data.columns import Schema
from t2t.data.sources import read_corpus
from t2t.experiments.corpora import Corpora
from t2t.formats.json_rows import write_json_lines
from t2t.inference.loading import load_engine
from tests.tiny import TINY, write_csv

MIXED = [{"a": "1", "b": "2", "text": "x"}, {"text": "y", "c": "3", "B": "4", "a": "5"}]
ALIKE = [{"a": "1", "b": "2", "c": "3", "text": "x"}, {"text": "y", "a": "4", "c": "5"}]
ON_CPU = Hardware(device="cpu")


def orders(corpus):
    return [[field for field, _ in table] for table in corpus.tables()]


def schema_of(preset, **changes):
    return Schema.of(Settings(**preset_settings(preset) | changes))


def trained_on(rows, folder, preset="structure-aware"):
    api.fit(rows, out=folder, preset=preset, max_steps=1, validate_every=0, planning=False, device="cpu", **TINY)
    return load_engine(folder, ON_CPU)


def test_a_papers_preset_keeps_each_rows_own_order():
    assert orders(read_corpus(MIXED, schema_of("hierarchical"))) == [["a", "b"], ["c", "b", "a"]]


@pytest.mark.parametrize("tidying", [True, False])
def test_default_has_one_order(tidying):
    assert orders(read_corpus(MIXED, schema_of("default", tidying=tidying))) == [["a", "b"], ["a", "b", "c"]]


@pytest.mark.parametrize(("rows", "expected"), [(MIXED, ["b", "c", "a"]), (ALIKE, ["a", "b", "c"])])
def test_later_rows_keep_their_order_only_if_the_training_rows_differed(tmp_path, rows, expected):
    schema = trained_on(rows, tmp_path / "model").schema()
    later = [{"b": "1", "c": "2", "a": "3"}]
    for source in (later, write_csv(tmp_path / "later.csv", later)):
        assert orders(read_corpus(source, schema, with_texts=False)) == [expected]


def test_a_model_from_before_format_4_reads_as_it_did(tmp_path):
    trained_on(MIXED, tmp_path)
    saved = json.loads((tmp_path / "vocabulary.json").read_text())
    del saved["layout"]["keeps_order"]
    (tmp_path / "vocabulary.json").write_text(json.dumps(saved))
    engine = load_engine(tmp_path, ON_CPU)
    first, second = orders(read_corpus([dict.fromkeys(x, "1") for x in ("abc", "cba")], engine.schema(), False))
    assert first == second == engine.vocabulary.fields


@pytest.mark.parametrize("preset", ["flat", "default"])
def test_reproduce_gives_each_model_its_tables_as_it_reads_them(tmp_path, preset):
    people = invented_people(20)
    rows = people[:10] + [dict(reversed(row.items())) for row in people[10:]]
    for split in ("train", "test"):
        write_json_lines(tmp_path / f"{split}.jsonl", rows)
    engine = trained_on(rows, tmp_path / "model", preset)
    given = Corpora(tmp_path, Settings(), "utf-8").as_read_by(engine, "test")
    assert orders(given) == orders(read_corpus(tmp_path / "test.jsonl", engine.schema()))
