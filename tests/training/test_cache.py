import os
import shutil

import pytest

from t2t.data.columns import Schema
from t2t.data.sources import read_corpus
from t2t.errors import InputError
from t2t.training import cache
from tests.tiny import write_csv


@pytest.fixture(autouse=True)
def parses(monkeypatch, tmp_path):
    """The files that were really parsed."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "SMALLEST_CACHED_BYTES", 0)
    seen, read = [], cache.read_input
    monkeypatch.setattr(cache, "read_input", lambda source, schema: seen.append(source) or read(source, schema))
    return seen


@pytest.fixture
def box(box_folder, tmp_path):
    return shutil.copytree(box_folder, tmp_path / "data") / "train.box"


def content(path, schema=None):
    return cache.read_cached(path, schema or Schema())[0].fingerprint()


def test_a_second_read_maps_the_first_ones_result(box, parses):
    content(box)
    corpus = cache.read_cached(box, Schema()).corpus
    assert (corpus.fingerprint(), corpus.pretokenized, parses) == (read_corpus(box).fingerprint(), True, [box])
    with open("/proc/self/maps") as maps:  # noqa: PTH123
        spans = [line.split()[0].split("-") for line in maps if str(cache.cache_folder()) in line]
    assert any(int(start, 16) <= corpus.table_symbols.ctypes.data < int(end, 16) for start, end in spans)


@pytest.mark.parametrize("suffix", [".box", ".summary"])
def test_an_edit_is_noticed_even_with_the_same_size_and_date(box, suffix):
    before, edited = content(box), box.with_suffix(suffix)
    state = edited.stat()
    edited.write_bytes(edited.read_bytes().replace(b"19", b"20"))
    os.utime(edited, ns=(state.st_atime_ns, state.st_mtime_ns))
    assert before != content(box) == read_corpus(box).fingerprint()
    assert len(list(cache.cache_folder().glob("*.safetensors"))) == 1


def test_another_text_column_is_noticed(tmp_path):
    path = write_csv(tmp_path / "rows.csv", [{"a": "x", "b": "y"}])
    results = [cache.read_cached(path, Schema(column)) for column in "aba"]
    assert [(each.corpus.text(0), each.text_column) for each in results] == [(["x"], "a"), (["y"], "b"), (["x"], "a")]


def test_a_damaged_entry_is_replaced(box, parses):
    expected = content(box)
    [entry] = cache.cache_folder().glob("*.safetensors")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert [content(box), content(box), len(parses)] == [expected, expected, 2]


def test_a_cache_that_cannot_be_written_only_warns(box, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file in the way")
    assert content(box) == read_corpus(box).fingerprint()
    assert "could not be cached" in caplog.text


def test_a_bad_file_still_gets_its_message(box):
    content(box)
    box.with_suffix(".summary").write_text("one line\n")
    with pytest.raises(InputError, match="has 48 lines"):
        content(box)
