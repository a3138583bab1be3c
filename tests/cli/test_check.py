"""Finding and mending the texts that no longer agree with their rows."""

import random

import pytest

import t2t as api
from tests import shop
from tests.phrasebooks import by_counts, described
from tests.tiny import read_csv, write_csv

ROW = {
    "name": "Bako X12",
    "kind": "Desk",
    "material": "Pine",
    "colours": "red, blue",
    "price": "£120",
    "outdoor": "true",
    "folding": "no",
    "sku": "000001",
}
TEXT = "The Bako X12 is a pine desk. Our  favourite! It costs £120. It comes in red or blue. It can stay in the garden."


@pytest.fixture(scope="module")
def model(shop_model):
    return api.load(shop_model)


@pytest.mark.parametrize(
    ("field", "value", "old", "new"),
    [
        ("price", "£95", "£120", "£95"),
        ("material", "Oak", "a pine", "an oak"),
        ("colours", "red, green, white", "red or blue", "red, green or white"),
        ("outdoor", "false", "can stay", "can not stay"),
        ("name", "Limo X40", "Bako X12", "Limo X40"),
    ],
)
def test_only_the_stale_words_change(model, field, value, old, new):
    others = shop.catalogue(shop.english, 20, seed=4)
    finding, *rest = model.check([ROW | {field: value, "text": TEXT}, *others])
    assert (finding.stale, finding.fixed) == ([field], TEXT.replace(old, new))
    assert not any(each.stale for each in rest)


def test_every_change_is_found_and_every_mended_text_agrees_with_its_row(model):
    draw = random.Random(0)
    rows, donors = shop.catalogue(shop.english, 150, seed=5), shop.catalogue(shop.english, 150, seed=6)
    fields = [draw.choice(["kind", "material", "price", "outdoor"]) for _ in rows]
    changed = [row | {field: donor[field]} for row, donor, field in zip(rows, donors, fields, strict=True)]
    findings = model.check(changed)
    assert [each.stale for each in findings] == [[f] * (a != b) for f, a, b in zip(fields, rows, changed, strict=True)]
    mended = [row | {"text": each.fixed or row["text"]} for row, each in zip(changed, findings, strict=True)]
    assert not any(each.stale for each in model.check(mended))


def test_a_count_takes_its_noun_along():
    def cells(draw):
        count = draw.randint(1, 4)
        return {"pockets": str(count), "_noun": "pocket" if count == 1 else "pockets"}

    model = by_counts(described(cells, "The {name} has {pockets} {_noun}."))
    [finding] = model.check([{"name": "Bako", "pockets": "1", "text": "The Bako has 3 pockets."}])
    assert finding.fixed == "The Bako has 1 pocket."


def test_the_command_lists_stale_rows_and_mends_those_that_it_can(t2t, shop_model, tmp_path):
    rows = [ROW | change | {"text": TEXT} for change in ({}, {"price": "£95"}, {"price": ""})]
    sheet = write_csv(tmp_path / "in.csv", rows)
    assert t2t("check", shop_model, sheet, "--out", tmp_path / "a.csv", status=1).out == "row 3: price\nrow 4: price\n"
    assert [row["stale"] for row in read_csv(tmp_path / "a.csv")] == ["", "price", "price"]

    assert t2t("check", shop_model, sheet, "--fix", "--out", tmp_path / "b.csv", status=1).out == "row 4: price\n"
    rows[1]["text"] = TEXT.replace("£120", "£95")
    assert (tmp_path / "b.csv").read_bytes() == write_csv(tmp_path / "right.csv", rows).read_bytes()
    assert t2t("check", shop_model, write_csv(sheet, rows[:2])).out == ""


def test_a_model_without_a_phrasebook_cannot_check(t2t, unplanned_model, tmp_path):
    sheet = write_csv(tmp_path / "in.csv", [{"name": "Ada", "Description": "Ada."}])
    assert "this model has none" in t2t("check", unplanned_model, sheet, status=2).err
