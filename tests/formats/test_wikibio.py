import pytest

from t2t.data.sources import read_corpus
from t2t.errors import InputError
from t2t.formats.folders import require_split
from t2t.formats.wikibio import read_vocabulary


def read(folder, **files):
    for suffix, content in files.items():
        (folder / f"a.{suffix}").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_corpus(folder / "a.box")


def test_cells_become_records(tmp_path):
    line = "name_1:ann\tname_2:lee\timage:<none>\ttime_1:10:30\tyears_1_1:a\u00a0b\tplain:x\t_1:y\tgap_1:\tplain:z\n"
    corpus = read(tmp_path, box=line, summary="ann\u00a0lee  a\u2028b\n")
    records = [
        ("name", ["ann", "lee"]),
        ("time", ["10:30"]),
        ("years_1", ["a\u00a0b"]),
        ("plain", ["x"]),
        ("plain", ["z"]),
    ]
    assert corpus.table(0) == records
    assert corpus.text(0) == ["ann\u00a0lee", "a\u2028b"]


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    clean = read(tmp_path, box="a_1:x\n\nb_1:y\n", summary="x .\n\ny .\n")
    saved = read(tmp_path, box="\ufeffa_1:x\r\n\r\nb_1:y", summary="\ufeffx .\r\n\r\ny .\r\n")
    assert saved.fingerprint() == clean.fingerprint()
    assert clean.table_lengths.tolist() == [1, 0, 1]


def test_the_official_layout_gives_each_articles_first_sentence(tmp_path):
    (tmp_path / "train").mkdir()
    for suffix, content in {"box": "a:1\nb:2\nc:3\n", "sent": "one\nmore\nthree\n", "nb": "2\n0\n1\n"}.items():
        (tmp_path / "train" / f"train.{suffix}").write_text(content)
    corpus = read_corpus(require_split(tmp_path, "train"))
    assert [corpus.text(example) for example in range(3)] == [["one"], [], ["three"]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"box": "a:1\nb:2\n", "summary": "x\n"}, "has 2 lines but .* has 1"),
        ({"box": "a:1\n", "summary": "x\ny\nz\n"}, "has 1 lines but .* has 3"),
        ({"box": "a:1\n", "sent": "x\ny\n", "nb": "3\n"}, "adds up to 3 sentences but .* has 2"),
        ({"box": "a:1\n", "sent": "x\ny\n", "nb": "1\n"}, "adds up to 1 sentences but .* has 2"),
        ({"box": "a:1\n", "sent": "x\n", "nb": "one\n"}, "line 1: 'one' is not a number"),
        ({"box": "a:1\nb:2\toops\n", "summary": "x\ny\n"}, "line 2: the cell 'oops' has no colon"),
        ({"box": "", "summary": ""}, "no usable rows"),
        ({"box": "a:1\n"}, "has no texts"),
        ({"box": "a:é\n".encode("utf-16"), "summary": "x\n"}, "not UTF-8"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, **files)


def test_a_vocabulary_file_may_have_an_empty_name(tmp_path):
    (tmp_path / "v.txt").write_text("a b\t9\n\t5\nc\t1\n")
    assert read_vocabulary(tmp_path / "v.txt") == ["a b", "c"]
