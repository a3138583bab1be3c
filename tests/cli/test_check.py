"""Finding and mending stale texts by the phrasebook alone."""

import random

import pytest

import t2t as api
from tests.phrasebooks import by_counts, described
from tests.tiny import read_csv, write_csv
from tests.upkeep import BAG, BAG_TEXT, LOAF, bags, loaves


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    api.fit(bags(60), out=folder)
    return folder


@pytest.fixture(scope="module")
def check(folder):
    """Of one text, in a sheet whose other texts are right."""
    model, others = api.load(folder), bags(60, seed=1)

    def check(text=BAG_TEXT, **cells):
        finding, *rest = model.check([BAG | cells | {"text": text}, *others])
        assert not any(each.stale or each.unchecked for each in rest)
        return finding

    return check


@pytest.mark.parametrize(
    ("field", "value", "old", "new"),
    [
        ("price", "95", "$204", "$95"),
        ("colour", "olive", "a navy", "an olive"),
        ("sizes", "34, 38, 40", "34 and 36", "34, 38 and 40"),
        ("sizes", "38", "sizes 34 and 36", "size 38"),
        ("pockets", "1", "3 pockets", "1 pocket"),
        ("lined", "no", "is lined throughout", "has no lining"),
        ("name", "Limo X40", "Bako X12", "Limo X40"),
    ],
)
@pytest.mark.parametrize("prose", ["", " Our  favourite!"])
def test_only_the_stale_words_change(check, field, value, old, new, prose):
    text = BAG_TEXT.replace("felt.", "felt." + prose)
    finding = check(text, **{field: value})
    assert (finding.stale, finding.text, finding.fixed) == ([field], text, text.replace(old, new))
    assert finding.unchecked == bool(prose)
    [(before, after)] = finding.changes
    assert text.replace("  ", " ").replace(before, after) == finding.fixed.replace("  ", " ")


def test_every_change_is_found_and_every_mended_text_is_the_one_that_its_row_would_have(folder):
    draw, rows, donors = random.Random(0), bags(200, seed=5), bags(200, seed=6)
    fields = [draw.choice(list(BAG)) for _ in rows]
    changed = [row | {field: donor[field]} for row, donor, field in zip(rows, donors, fields, strict=True)]
    findings = api.load(folder).check(changed)
    assert [each.stale for each in findings] == [[f] * (a != b) for f, a, b in zip(fields, rows, changed, strict=True)]
    assert [each.fixed or row["text"] for row, each in zip(changed, findings, strict=True)] == list(
        map(bags.text, changed)
    )


@pytest.mark.parametrize(
    "text",
    [
        "The strap is made of leather. Shipping costs $5.",
        f"{BAG_TEXT} The strap is made of leather. Shipping costs $5.",
        f"{BAG_TEXT} It is made of the best that money can buy. The bag is a lovely gift.",
        BAG_TEXT.replace("Bako X12", "Bako"),
        BAG_TEXT.replace("34 and 36", "36 and 34"),
        BAG_TEXT.replace("$204", "$204.00"),
        BAG_TEXT.replace("900", "about 900"),
        BAG_TEXT.upper(),
    ],
)
def test_a_right_text_is_not_stale(check, text):
    assert not check(text).stale


def test_two_cells_that_have_changed_places_are_stale(check):
    finding = check(weight="204", price="900")
    assert (finding.stale, finding.fixed) == (
        ["weight", "price"],
        BAG_TEXT.replace("900 g and costs $204", "204 g and costs $900"),
    )


def test_a_value_inside_another_is_stale_and_is_mended_only_if_a_row_has_the_longer_one(check):
    assert check(BAG_TEXT.replace("felt", "waxed cotton"), material="cotton").fixed == BAG_TEXT.replace(
        "felt", "cotton"
    )
    finding = check(BAG_TEXT.replace("felt", "faux leather"), material="leather")
    assert (finding.stale, finding.fixed) == (["material"], None)
    assert check(BAG_TEXT.replace("felt", "leather"), material="faux leather").stale == ["material"]


def test_an_old_value_that_an_unread_sentence_has_too_is_listed(check):
    finding = check(f"{BAG_TEXT} Only $204!", price="199")
    assert (finding.stale, finding.fixed) == (["price"], None)
    assert "'204'" in finding.unsure


def test_a_list_is_mended_whole(check):
    text = BAG_TEXT.replace("34 and 36", "34, 36 and 38")
    assert not check(text, sizes="34, 36, 38").stale
    assert check(text, sizes="34, 36").fixed == BAG_TEXT


@pytest.mark.parametrize(
    ("field", "value"),
    [("kind", "overalls"), ("price", "0"), ("price", ""), ("price", "on request"), ("lined", "partly")],
)
def test_a_value_that_the_phrasebook_would_not_write_is_listed(check, field, value):
    finding = check(**{field: value})
    assert (finding.stale, finding.fixed) == ([field], None)


def test_nothing_is_concluded_from_a_column_that_the_sheet_lacks(folder):
    rows = [{name: cell for name, cell in row.items() if name not in ("price", "lined")} for row in bags(20)]
    assert not any(each.stale for each in api.load(folder).check(rows))


@pytest.fixture(scope="module")
def bakery():
    return by_counts(loaves(40))


@pytest.mark.parametrize("ticked", ["nuts", "sesame", "milk", "vegan"])
def test_a_box_that_is_ticked_or_cleared_adds_or_removes_its_words(bakery, ticked):
    rows = [row | {ticked: "" if row[ticked] else "x"} for row in loaves(30, seed=1)]
    findings = bakery.check(rows)
    assert [each.stale for each in findings] == [[ticked]] * len(rows)
    assert [each.fixed for each in findings] == list(map(loaves.text, rows))


def test_a_sentence_comes_and_goes_with_its_own_tags():
    def as_list(row):
        first, *later = loaves.text(row).replace(". ", ".\n").splitlines()
        return f"<p>{first}</p><ul>{''.join(f'<li>{each}</li>' for each in later)}</ul>"

    model = by_counts([row | {"text": as_list(row)} for row in loaves(40)])
    plain, vegan = LOAF, LOAF | {"vegan": "x"}
    findings = model.check([plain | {"text": as_list(vegan)}, vegan | {"text": as_list(plain)}])
    assert [each.fixed for each in findings] == [as_list(plain), as_list(vegan)]


def test_a_guard_that_fails_is_evidence_only_where_the_texts_showed_otherwise():
    def cells(draw):
        price = draw.choice([*range(10, 30), *range(60, 80)])
        return {"price": str(price), "_ships": " Ships free." * (price > 50)}

    model = by_counts(described(cells, "The {name} costs ${price}.{_ships}", 40))
    rows = [{"name": "Bako", "price": price, "text": "The Bako costs $70. Ships free."} for price in ("20", "45", "75")]
    assert [each.fixed for each in model.check(rows)] == [
        "The Bako costs $20.",
        None,
        "The Bako costs $75. Ships free.",
    ]


def test_words_that_every_text_has_are_not_replaced_by_one_rows_cell():
    def cells(draw):
        return {"brand": draw.choice(["Arvo", "Lumi", "Sefa"]), "price": str(draw.randint(10, 99))}

    style = "The {name} costs ${price}. Ask {brand} about it."
    model, old = by_counts(described(cells, style)), described(lambda draw: cells(draw) | {"brand": "Arvo"}, style)
    for since in None, old:
        finding = model.check([old[0] | {"brand": "Lumi"}, *old[1:]], since=since)[0]
        assert (finding.stale, finding.fixed) == (["brand"], None)
    renamed = model.check([row | {"brand": "Lumi"} for row in old], since=old)
    assert [each.fixed for each in renamed] == [row["text"].replace("Arvo", "Lumi") for row in old]


def reports(count):
    """Where the outlook is rain or fog, the sky is in no column. So replay cannot uphold their phrasebook."""

    def cells(draw):
        sky, outlook = draw.choice(["Sunny", "Cloudy", "Clear"]), draw.choice(["", "", "", "Rain", "Fog"])
        opening = outlook and {"Rain": "Expect showers. ", "Fog": "Expect mist. "}[outlook]
        return {"outlook": outlook or sky, "high": str(draw.randint(5, 35)), "_start": opening + sky}

    return described(cells, "{_start} in {name}. The high is {high} degrees.", count)


def test_a_line_that_many_texts_contradict_is_no_evidence_and_the_others_still_are():
    rows = reports(120)
    model = by_counts(rows[:60])
    assert not any(each.stale for each in model.check(rows))
    findings = model.check([rows[0] | {"high": "39"}, *rows[1:]])
    assert [each.fixed for each in findings if each.stale] == [rows[0]["text"].replace(rows[0]["high"], "39")]


def test_the_command_lists_stale_rows_and_prints_each_change(t2t, folder, tmp_path):
    rows = [BAG | change | {"text": BAG_TEXT} for change in ({}, {"price": "95"}, {"price": ""})]
    rows[0]["text"] += "\nA classic."  # a cell's own lines are no rows
    sheet = write_csv(tmp_path / "in.csv", rows)
    printed = t2t("check", folder, sheet, "--out", tmp_path / "a.csv", status=1)
    assert printed.out == "row 3 (Bako X12): price\nrow 4 (Bako X12): price\n"
    assert "cannot check: 1. To check any text, pass --since" in printed.err
    assert [row["stale"] for row in read_csv(tmp_path / "a.csv")] == ["", "price", "price"]

    assert t2t("check", folder, sheet, "--fix", "--out", tmp_path / "b.csv", status=1).out.splitlines() == [
        "row 3 (Bako X12): price",
        "  - and costs $204.",
        "  + and costs $95.",
        "row 4 (Bako X12): price",
        "  not fixed: price is blank",
    ]
    rows[1]["text"] = BAG_TEXT.replace("$204", "$95")
    assert (tmp_path / "b.csv").read_bytes() == write_csv(tmp_path / "right.csv", rows).read_bytes()
    assert t2t("check", folder, write_csv(sheet, rows[:2])).out == ""


@pytest.mark.parametrize("guard", ["", "'"])
def test_a_mended_text_neither_gains_nor_loses_a_formula_guard(t2t, tmp_path, guard):
    book = tmp_path / "phrasebook.toml"
    book.write_text('[[parts]]\nlines = [{ text = "{Low} to {High} degrees(C) for the {Name}." }]')
    row = {"Name": "Pell", "Low": "-5", "High": "40", "text": guard + "-5 to 30 degrees(C) for the Pell."}
    old = write_csv(tmp_path / "old.csv", [row | {"High": "30"}])
    t2t("check", book, write_csv(tmp_path / "in.csv", [row]), "--since", old, "--fix", "--out", tmp_path / "out.csv")
    right = write_csv(tmp_path / "right.csv", [row | {"text": row["text"].replace("30", "40")}])
    assert (tmp_path / "out.csv").read_bytes() == right.read_bytes()


def test_a_model_without_a_phrasebook_checks_only_against_an_earlier_export(t2t, unplanned_model, tmp_path):
    old = write_csv(tmp_path / "old.csv", [{"name": "Ada", "Description": "Meet Ada."}])
    new = write_csv(tmp_path / "new.csv", [{"name": "Ida", "Description": "Meet Ada."}])
    assert "this model has none" in t2t("check", unplanned_model, new, status=2).err
    assert t2t("check", unplanned_model, new, "--since", old, status=1).out == "row 2: name\n"
