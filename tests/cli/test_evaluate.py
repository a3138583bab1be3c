import json

import pytest

from t2t.metrics.facts import FACT_METRICS
from t2t.metrics.scores import METRICS
from tests import shop
from tests.tiny import write_csv


@pytest.fixture
def score_lines(t2t, tmp_path):
    (tmp_path / "data.csv").write_text("mr,ref\na[x],x is a b c\na[y],y was d e f\na[x],x has g h i\n")

    def run(lines, status=0):
        (tmp_path / "lines.txt").write_text(lines)
        return t2t("evaluate", tmp_path / "data.csv", "--predictions", tmp_path / "lines.txt", "--json", status=status)

    return run


def test_predictions_come_one_per_table_or_one_per_row(score_lines):
    per_table, per_row = (json.loads(score_lines("X has g h i\ny was d e f\n" + more).out) for more in ("", "unused\n"))
    assert per_table == per_row
    assert (per_row["bleu"], per_row["tables"]) == (pytest.approx(100), 2)


def test_another_number_of_lines_is_refused_with_the_counts(score_lines):
    assert "has 1 lines, but the data has 3 rows and 2 distinct tables" in score_lines("x\n", status=2).err


def test_a_model_scores_as_its_own_predictions_do(t2t, trained, box_folder, tmp_path):
    t2t("generate", trained, box_folder / "test.box", "--out", tmp_path / "out.txt")
    direct = t2t("evaluate", box_folder, "--model", trained).out
    assert direct == t2t("evaluate", box_folder, "--predictions", tmp_path / "out.txt").out
    assert [line.split()[0] for line in direct.splitlines()[:-1]] == [*METRICS, *FACT_METRICS]
    assert "tok:13a" in direct


def scores_of(t2t, folder, rows, *systems, flags=()):
    (folder / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    files = []
    for number, lines in enumerate(systems):
        (folder / f"{number}.txt").write_text("".join(line + "\n" for line in lines), "utf-8")
        files += ["--predictions", folder / f"{number}.txt"]
    return json.loads(t2t("evaluate", folder / "data.jsonl", *files, "--json", "--resamples", 200, *flags).out)


def test_a_list_holds_several_references(t2t, tmp_path):
    rows = [{"a": "x", "text": ["x is a b c", "x has g h i"]}, {"a": "y", "text": "y was d e f"}] * 2
    assert scores_of(t2t, tmp_path, rows, ["x has g h i", "y was d e f", "", ""])["bleu"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [("这把椅子是用松木做的，非常结实耐用。", "zh"), ("この椅子は松でできていて、とても丈夫です。", "char")],
)
def test_a_script_without_spaces_is_scored_by_characters(t2t, tmp_path, text, tokens):
    scores = scores_of(t2t, tmp_path, [{"a": "松", "text": text}], [text.replace("椅", "桌")])
    assert f"tok:{tokens}" in scores["bleu_signature"]
    assert all(70 < scores[name] < 100 for name in ("bleu", "bleu_tokens", "rouge4"))


def test_several_systems_are_each_scored_and_tested_against_the_first(t2t, tmp_path):
    rows = [{"a": f"x{n}", "text": f"x{n} is a b c d"} for n in range(20)]
    right = [row["text"] for row in rows]
    systems = right, ["it is a b c d", *right[1:]], ["it is a b c d"] * 20
    first, near, far = scores_of(t2t, tmp_path, rows, *systems, flags=("--per-example", tmp_path / "each.jsonl"))
    assert first["bleu"] > near["bleu"] > far["bleu"]
    assert far["p_values"]["bleu"] < 0.01 < 0.05 < near["p_values"]["bleu"]
    each = list(map(json.loads, (tmp_path / "each.jsonl").read_text().splitlines()))
    assert [row["rouge4"] == 100 for row in each] == [True] * 20 + [False] + [True] * 19 + [False] * 20


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".tsv", ".xlsx"])
def test_generates_output_serves_as_predictions_and_as_input(t2t, shop_model, tmp_path, suffix):
    rows = shop.catalogue(shop.english, 4, seed=3)
    rows[0]["name"], rows[1]["name"] = "=Pell", "'- Wren"
    source = data = write_csv(tmp_path / "data.csv", rows)
    texts = t2t("generate", shop_model, data).out
    (tmp_path / "texts.txt").write_text(texts, "utf-8")
    expected = t2t("evaluate", data, "--predictions", tmp_path / "texts.txt", "--resamples", 0).out
    for turn in range(1 if suffix == ".jsonl" else 3):
        printed = t2t("generate", shop_model, source, "--out", out := tmp_path / f"{turn}{suffix}")
        assert "never saw" not in printed.err
        assert t2t("evaluate", source, "--predictions", out, "--resamples", 0).out == expected
        source = out
