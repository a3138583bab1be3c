import csv
import json
import tracemalloc

import pytest

from t2t.data.builtin import invented_people
from t2t.formats import spool
from tests.tiny import write_csv


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr("t2t.data.sources.WINDOW", 16)
    monkeypatch.setattr(spool, "CHUNK", 5)


def test_windows_keep_the_order_and_give_one_warning(t2t, people_model, tmp_path, request):
    rows = [{} if n % 9 == 4 else row | ({"text": ""} if n % 2 else {}) for n, row in enumerate(invented_people(51, 3))]
    command = "generate", people_model, write_csv(tmp_path / "in.csv", rows), "--only-missing"
    whole = t2t(*command)
    request.getfixturevalue("small_windows")
    windowed = t2t(*command, "--out", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = list(csv.DictReader(file))
    assert [row["generated"] for row in written] == whole.out.splitlines()
    assert [row["name"] for row in written] == [row.get("name", "") for row in rows]
    assert windowed.err.count("Warning: 6 rows are empty") == 1


def test_a_column_that_only_a_late_row_has_is_kept(t2t, people_model, tmp_path, small_windows):
    rows = [{"name": "Ada Moor"}] * 30 + [{"job": "poet", "name": "Bo Reed"}]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    t2t("generate", people_model, tmp_path / "in.jsonl", "--out", tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert [line.split(",")[:2] for line in (lines[0], lines[1], lines[-1])] == [
        ["name", "job"], ["Ada Moor", ""], ["Bo Reed", "poet"],
    ]  # fmt: skip


def test_a_bad_last_row_is_refused_before_any_text_is_written(t2t, trained, tmp_path, small_windows):
    (tmp_path / "in.box").write_text("name_1:ada\n" * 40 + "oops\n")
    printed = t2t("generate", trained, tmp_path / "in.box", status=2)
    assert "line 41" in printed.err
    assert printed.out == ""


@pytest.mark.parametrize("model", ["unplanned_model", pytest.param("people_model", marks=pytest.mark.slow)])
def test_memory_does_not_grow_with_the_file(t2t, model, tmp_path, monkeypatch, request):
    folder = request.getfixturevalue(model)
    monkeypatch.setattr("t2t.data.sources.WINDOW", 100)
    monkeypatch.setattr(spool, "CHUNK", 100)

    def peak(count):
        path = write_csv(tmp_path / "in.csv", [{"name": f"Ada{n} " + "x" * 500} for n in range(count)])
        tracemalloc.start()
        t2t("generate", folder, path, "--out", tmp_path / "out.csv", "--beam", 1, "--max-length", 2)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(10)  # imports
    assert peak(15_000) < 1.25 * peak(5000)  # by then the caches of words are full
