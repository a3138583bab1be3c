import itertools
import subprocess
import sys
from pathlib import Path

import pytest

from examples import language_model, new_attention
from tests.tiny import TINY

SERVE = """
import sys
sys.modules["torch"] = None
from examples.server import serving
client = serving(sys.argv[1]).test_client()
print(client.post("/describe", json=[{"name": "Ada Moor", "born": "4 May 1950", "job": "poet"}]).json[0]["text"])
print(*(client.post("/describe", json=bad).status_code for bad in ("rows.csv", [1])))
"""


def test_the_fused_language_model_has_the_same_loss_curve():
    stock, fused = (list(itertools.islice(language_model.losses(flag), 4)) for flag in (False, True))
    assert fused == pytest.approx(stock, rel=1e-4)
    assert fused[-1] < fused[0]


def test_a_subclass_is_a_row_beside_the_papers(box_folder, tmp_path):
    page = new_attention.race(box_folder, seeds=1, out=tmp_path, epochs=1, max_length=8, **TINY)
    assert "| structure-aware |" in page
    assert "| added-gated |" in page
    assert "GatedAttention" in (tmp_path / "added-gated" / "seed-0" / "vocabulary.json").read_text("utf-8")
    header, *rows = (tmp_path / "table-1.3.csv").read_text("utf-8-sig").splitlines()
    assert header.startswith("row,bleu,bleu_sd,")
    assert [row.split(",")[0] for row in rows] == ["structure-aware", "added-gated"]
    assert r"omitted\_values" in (tmp_path / "table-1.3.tex").read_text("utf-8")


def test_the_server_answers_without_torch(people_model):
    printed = subprocess.check_output(
        [sys.executable, "-c", SERVE, people_model], cwd=Path(__file__).parents[1], text=True
    )
    text, statuses = printed.splitlines()
    assert "Ada Moor" in text
    assert statuses == "400 400"
