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
    rows[0]["text"] = TEXT.replace("! ", "!\n")  # a cell's own lines are no rows
    sheet = write_csv(tmp_path / "in.csv", rows)
    listed = ["row 3 (Bako X12): price\n", "row 4 (Bako X12): price\n"]
    assert t2t("check", shop_model, sheet, "--out", tmp_path / "a.csv", status=1).out == "".join(listed)
    assert [row["stale"] for row in read_csv(tmp_path / "a.csv")] == ["", "price", "price"]

    assert t2t("check", shop_model, sheet, "--fix", "--out", tmp_path / "b.csv", status=1).out == listed[1]
    rows[1]["text"] = TEXT.replace("£120", "£95")
    assert (tmp_path / "b.csv").read_bytes() == write_csv(tmp_path / "right.csv", rows).read_bytes()
    assert t2t("check", shop_model, write_csv(sheet, rows[:2])).out == ""


def test_a_model_without_a_phrasebook_cannot_check(t2t, unplanned_model, tmp_path):
    sheet = write_csv(tmp_path / "in.csv", [{"name": "Ada", "Description": "Ada."}])
    assert "this model has none" in t2t("check", unplanned_model, sheet, status=2).err


def test_a_list_is_mended_whole_or_not_at_all():
    def cells(draw):
        sizes = ["XS", "S", "M", "L", "XL"][draw.randint(0, 2) :][: draw.randint(1, 3)]
        return {"size": ", ".join(sizes), "_label": "Sizes" if sizes[1:] else "Size"}

    rows = described(cells, "Meet the {name}. {_label}: {size}.")
    model, stale = by_counts(rows), {"name": "Bako", "size": "XL", "text": "Meet the Bako. Sizes: S, M, L."}
    assert model.check([stale, *rows])[0].fixed == "Meet the Bako. Size: XL."
    assert model.check([stale, {"name": "Limo", "size": "S, M", "text": ""}])[0].fixed is None


def test_a_value_that_goes_unsaid_is_not_read_into_the_rest_of_its_line():
    def cells(draw):
        organic = draw.choice(["yes", "no"])
        kind = "an organic" if organic == "yes" else "a"
        return {
            "organic": organic,
            "kind": draw.choice(["tea", "blend", "tisane"]),
            "_a": kind,
            "g": str(draw.randint(50, 99)),
        }

    rows = described(cells, "{name} is {_a} {kind}, packed loose by {g} grams.")
    model = by_counts(rows)
    assert not any(each.stale for each in model.check(rows))
    findings = model.check([row | {"organic": "no"} for row in rows])
    assert [each.stale for each in findings] == [["organic"] * (row["organic"] == "yes") for row in rows]


def test_a_shortened_name_is_not_stale(model):
    assert not model.check([ROW | {"text": TEXT.replace("Bako X12", "Bako")}])[0].stale
