"""From a user's sheet to descriptions, with the default preset and no other flag."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import t2t as api
from t2t.data.builtin import invented_people
from t2t.formats.workbook import read_workbook
from t2t.inference.pytorch.loading import engine_of
from tests.tiny import TINY, write_csv

ADA = {"name": "Ada Moor", "born": "4 May 1950", "job": "poet", "town": "São Paulo"}
HOSTILE = {
    "name": "</script><img src=x onerror=alert(1)>",
    "born": "=1+1",
    "job": "<unk>",
    "town": "-5",
    "award": "a\x07b",
}


def test_training_shows_what_it_understood(t2t, tmp_path):
    sheet = write_csv(tmp_path / "a.csv", [{"size": n, "blurb": f"It is {n} cm"} for n in range(20)])
    printed = t2t("train", sheet, "--out", tmp_path / "m", "--text-column", "Blurb", "--max-steps", 2).err
    assert all(part in printed for part in ("Text column: blurb", "1: size", "size: 0", "It is 0 cm", "25% of the"))
    config = json.loads((tmp_path / "m" / "config.json").read_text())
    assert f"length penalty {config['length_penalty']:g}, fact bonus {config['fact_bonus']:g}" in printed


def test_unseen_values_are_copied_intact_with_their_fields(people_model):
    [result] = api.load(people_model).generate([ADA])
    assert result.text == "Ada Moor (born 4 May 1950) is a poet from São Paulo."
    assert {span.field: span.text for span in result.spans} == ADA
    assert (result.unsupported, result.truncated) == ([], False)


def test_column_order_spelling_and_the_text_column_change_nothing(people_model):
    other = {name.upper() + " ": value for name, value in reversed(ADA.items())} | {"description": "Ignore me 99."}
    model = api.load(people_model)
    assert model.generate([other]) == model.generate([ADA])


def test_a_data_frame_is_read_as_its_rows(people_model):
    pandas = pytest.importorskip("pandas")
    rows, model = [ADA | {"died": 2001}, ADA], api.load(people_model)
    assert model.generate(pandas.DataFrame(rows)) == model.generate(rows)


def test_more_hypotheses_keep_the_first(unplanned_model):
    model = api.load(unplanned_model)
    [one], [three] = (model.generate([ADA], beam=4, n_best=n) for n in (1, 3))
    assert (one.text, one.score) == (three.text, three.score)
    assert len({three.text, *(other.text for other in three.alternatives)}) == 3


def test_an_unsupported_fact_is_listed_and_faithful_avoids_it(unplanned_model, caplog):
    model = api.load(unplanned_model)
    model.module.output.bias.data[model.module.vocabulary.word_ids(["chemist"])] = 100
    model.module.copier.gate.bias.data += 30
    model = api.Model(engine_of(model.module))
    assert model.generate([ADA])[0].unsupported[0].startswith("chemist")
    assert "1 texts state something" in caplog.text
    [faithful] = model.generate([ADA], faithful=True)
    assert faithful.text
    assert not faithful.unsupported
    assert "chemist" not in faithful.text


def test_one_model_serves_several_threads(people_model):
    model, rows = api.load(people_model), invented_people(8, seed=3)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.generate, rows)) == [model.generate(row) for row in rows]


def test_fit_takes_rows_and_a_subclass(tmp_path):
    class Regularised(api.TableToText):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.extra = torch.nn.Parameter(torch.ones(()))
            self.loss_weights["extra"] = 1.0

        def forward(self, batch):
            return super().forward(batch) | {"extra": self.extra.square()}

    model = api.fit(invented_people(30), out=tmp_path, model_class=Regularised, max_steps=3, **TINY)
    assert isinstance(model.module, Regularised)
    assert model.module.extra < 1
    with pytest.raises(api.InputError, match="closest is 'epochs'"):
        api.fit(invented_people(30), out=tmp_path / "other", epoch=3)


def test_a_resumed_default_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    def fit(out, **options):
        return api.fit(
            invented_people(30), out=tmp_path / out, max_steps=16, validate_every=3, **TINY, **options
        ).module.state_dict()

    with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
        replace, saves = type(tmp_path).replace, iter(range(99))

        def fill_the_disk(source, target):
            if target.name == "last.safetensors" and next(saves) == 3:
                raise OSError("the disk is full")
            return replace(source, target)

        patch.setattr(type(tmp_path), "replace", fill_the_disk)
        fit("broken")
    torch.testing.assert_close(fit("broken", resume=True), fit("whole"), rtol=0, atol=0)


def test_outputs_keep_the_columns_the_rows_and_text_as_text(t2t, people_model, tmp_path):
    rows = [ADA | {"Description": "Written."}, {}, HOSTILE, ADA]
    sheet = write_csv(tmp_path / "in.csv", rows)
    for kind in ("csv", "xlsx", "jsonl"):
        printed = t2t("generate", people_model, sheet, "--out", tmp_path / f"out.{kind}", "--only-missing")
    assert "1 rows are empty" in printed.err
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = list(csv.DictReader(file))
    assert list(written[0]) == [*ADA, "Description", "award", "generated", "unsupported", "omitted"]
    assert [bool(row["generated"]) for row in written] == [False, False, True, True]
    assert (written[0]["Description"], written[2]["born"], written[2]["town"]) == ("Written.", "'=1+1", "-5")
    workbook = read_workbook(tmp_path / "out.xlsx", None)
    assert HOSTILE.items() <= dict(zip(workbook.columns, list(workbook.rows())[2], strict=True)).items()
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[3])["spans"][0]["field"] == "name"
    assert "the input itself" in t2t("generate", people_model, sheet, "--out", sheet, status=2).err


def test_a_heat_map_can_be_a_picture(t2t, people_model, tmp_path):
    sheet = write_csv(tmp_path / "in.csv", [ADA, ADA | {"job": "$^$"}])
    t2t("explain", people_model, sheet, "--row", 2, "--out", tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
