import pytest

from t2t import Result


def test_lines_stay_aligned_with_the_input(t2t, trained, box_folder, tmp_path):
    first, second, *_ = (box_folder / "test.box").read_text().splitlines()
    (tmp_path / "gap.box").write_text(f"{second}\n\n{first}\n")
    whole, gap = (t2t("generate", trained, path) for path in (box_folder / "test.box", tmp_path / "gap.box"))
    lines = whole.out.splitlines()
    assert len(lines) == 5
    assert gap.out.splitlines() == [lines[1], "", lines[0]]
    assert "1 rows are empty" in gap.err


def test_a_failed_run_leaves_a_good_output_alone(t2t, trained, box_folder, tmp_path):
    out = tmp_path / "out.txt"
    t2t("generate", trained, box_folder / "test.box", "--out", out, "--beam", 3)
    good = out.read_text()
    (tmp_path / "bad.box").write_text("a:b\nno colon\n")
    assert "line 2" in t2t("generate", trained, tmp_path / "bad.box", "--out", out, status=2).err
    assert out.read_text() == good != ""


def test_truncated_texts_are_counted_once(t2t, trained, box_folder):
    printed = t2t("generate", trained, box_folder / "test.box", "--max-length", 2)
    assert printed.err.count("5 rows were truncated") == 1
    assert {len(line.split()) for line in printed.out.splitlines()} == {2}


@pytest.mark.parametrize("kind", [".txt", ".jsonl", ".csv", ".xlsx"])
def test_a_run_that_fails_while_writing_leaves_a_good_output_alone(
    t2t, trained, box_folder, tmp_path, monkeypatch, kind
):
    command = "generate", trained, box_folder / "test.box", "--out", tmp_path / f"out{kind}"
    t2t(*command)
    good = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def failing(*arguments):
        yield Result("the first")
        raise OSError("No space left on device")

    monkeypatch.setattr("t2t.cli.streaming.results_of", failing)
    assert "No space left" in t2t(*command, status=2).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == good
