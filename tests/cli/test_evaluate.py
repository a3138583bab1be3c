import json

import pytest

from t2t.metrics.facts import FACT_METRICS
from t2t.metrics.scores import METRICS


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
