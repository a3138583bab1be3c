"""Finding stale prose by the export that it was written for."""

import random

import pytest

import t2t as api
from tests import exports
from tests.phrasebooks import by_counts
from tests.shop import SYLLABLES
from tests.tiny import read_csv, write_csv
from tests.upkeep import BAG, BAG_TEXT, bags, loaves

NAMES = ["name", "wood", "colours", "drawers", "legs", "grams", "price", "from", "stock"]
DESK = dict(zip(NAMES, ["Pell desk", "Oak", "red, blue", "3", "4", "2500", "1299.00", "2027-03-22", "5"], strict=True))


def desks(count, seed=0):
    """Their texts quote cells among words that no two share."""
    draw = random.Random(seed)

    def words():
        return " ".join("".join(draw.sample(SYLLABLES, 2)) for _ in range(draw.randint(2, 5)))

    for _ in range(count):
        row = {
            "name": f"{''.join(draw.sample(SYLLABLES, 3)).title()} desk",
            "wood": draw.choice(["Oak", "Pine", "Elm", "Teak"]),
            "colours": ", ".join(draw.sample(["red", "blue", "green", "white"], 2)),
            "drawers": str(draw.randint(2, 6)),
            "legs": str(draw.randint(3, 6)),
            "grams": str(100 * draw.randint(11, 99)),
            "price": f"{draw.randint(200, 3000)}.00",
            "from": f"2027-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
            "stock": str(draw.randint(0, 40)),
        }
        wood = f"{('in', 'of', 'solid', 'an')[int(row['stock']) % 4]} {row['wood'].lower()}"
        facts = [row["name"], wood, f"{row['drawers']} drawers", f"{row['legs']} legs"]
        facts += [f"{int(row['grams']) / 1000:g} kg", f"only ${float(row['price']):,.0f}"]
        prose = " ".join(f"{words()} {fact} {words()}." for fact in draw.sample(facts, 5))
        yield row | {"text": f"{prose} Shipping costs $5."}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Of a model that knows the columns, and none of the wording."""
    folder = tmp_path_factory.mktemp("desks")
    api.fit([row | {"text": " ".join(row["text"].split()[:2])} for row in desks(12)], out=folder, language="en")
    return folder


@pytest.fixture(scope="module")
def check(folder):
    model, others = api.load(folder), list(desks(40, seed=1))

    def check(text, was=None, **cells):
        old = DESK | (was or {}) | {"text": text}
        *rest, finding = model.check([*others, old | cells], since=[old, *others])
        assert not any(each.stale or each.unchecked for each in rest)
        return finding

    return check


@pytest.mark.parametrize(
    ("cells", "text", "fixed"),
    [
        ({"price": "1450.00"}, "Yours for only $1,299!", "Yours for only $1,450!"),
        ({"price": "980.50"}, "Yours for only $1,299!", "Yours for only $980.50!"),
        ({"price": "2100.50"}, "Only $1299.00! Yes, only $1299.00.", "Only $2100.50! Yes, only $2100.50."),
        ({"grams": "3100"}, "A mere 2.5 kg to lift.", "A mere 3.1 kg to lift."),
        ({"wood": "Pine"}, "What an oak top!", "What a pine top!"),
        ({"wood": "Elm"}, "Oak lasts.", "Elm lasts."),
        ({"wood": "Elm"}, "SOLID OAK, see https://example.com/oak", "SOLID ELM, see https://example.com/oak"),
        ({"name": "Wren desk"}, "The Pell desk is here. Buy a Pell Desk.", "The Wren desk is here. Buy a Wren Desk."),
        ({"colours": "red, green, white"}, "Pick blue or red.", "Pick red, green or white."),
        ({"drawers": "5", "legs": "3"}, "With 3 drawers on 4 legs.", "With 5 drawers on 3 legs."),
    ],
)
def test_the_old_value_is_replaced_in_the_form_that_the_text_has(check, cells, text, fixed):
    finding = check(text, **cells)
    assert (finding.stale, finding.fixed) == (list(cells), fixed)


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        pytest.param({"drawers": "5"}, "Ready in 3 weeks.", id="a number among unknown words"),
        pytest.param({"drawers": "5"}, "With 3 drawers. All 3 lock.", id="and a second time"),
        pytest.param({"price": "99"}, "Only $1,299. Free shipping over $1,299.", id="one quote is not sure"),
        pytest.param({"wood": "Elm"}, "Older than any oak.", id="a word after one that leads no other quote"),
        pytest.param({"drawers": "5"}, "With three drawers.", id="in words"),
        pytest.param({"drawers": "1"}, "With 3 drawers.", id="its noun would have to change"),
        pytest.param({"stock": "9"}, "Lovely. Shipping costs $5.", id="a column that no text quotes"),
        pytest.param({"price": "0"}, "Yours for only $1,299!", id="zero"),
        pytest.param({"price": ""}, "Yours for only $1,299!", id="blank"),
        pytest.param({"price": "on request"}, "Yours for only $1,299!", id="no number"),
        pytest.param({"name": "Wren desk"}, "The Pell desk is here. Pell is a word.", id="a part of it is left"),
        pytest.param({"colours": "red, green"}, "We love the blue.", id="one item of a list"),
        pytest.param({"colours": "red"}, "Its colours are red and blue.", id="a list that becomes one item"),
        pytest.param({"from": "2027-04-02"}, "On sale from 22 March 2027.", id="a date"),
    ],
)
def test_a_quote_that_cannot_be_mended_surely_is_listed(check, cells, text):
    finding = check(text, **cells)
    assert (finding.stale, finding.fixed) == (list(cells), None)
    assert finding.unsure


def test_a_number_that_two_cells_had_is_told_by_the_words_beside_it(check):
    assert check("4 drawers, 4 legs.", {"drawers": "4"}, legs="6").fixed == "4 drawers, 6 legs."
    finding = check("It has 4 drawers.", {"drawers": "4"}, legs="6")
    assert (finding.stale, finding.fixed) == (["legs"], None)


def test_words_that_many_texts_have_are_no_quote(check):
    assert check("Only $5. Shipping costs $5.", {"price": "5"}, price="8").fixed == "Only $8. Shipping costs $5."


def test_a_part_of_a_cell_that_an_unchanged_cell_has_too_is_listed(folder):
    old = [
        row | {"name": f"D{row['grams']}-{at}", "stock": f"bay {row['grams']}", "text": f"The size {row['grams']} top."}
        for at, row in enumerate(desks(30))
    ]
    old = [row | {"grams": "1"} for row in old]
    finding = api.load(folder).check([old[0] | {"stock": "bay 77"}, *old[1:]], since=old)[0]
    assert (finding.stale, finding.fixed) == (["stock"], None)


def test_a_name_is_mended_though_many_old_texts_were_copied_from_another_product(folder):
    old = list(desks(30))
    old = [
        row | {"text": f"Meet {old[-1 if at % 4 else at]['name']}."} if at < 12 else row for at, row in enumerate(old)
    ]
    finding = api.load(folder).check([old[0] | {"name": "Wren desk"}, *old[1:]], since=old)[0]
    assert finding.fixed == "Meet Wren desk."


def test_a_word_that_another_rows_text_has_in_another_sense_is_listed(folder):
    old = [DESK | {"text": "Made in oak."}, DESK | {"name": "Wren desk", "wood": "Elm", "text": "Under an oak."}]
    old += desks(40)
    finding = api.load(folder).check([old[0] | {"wood": "Pine"}, *old[1:]], since=old)[0]
    assert (finding.stale, finding.fixed) == (["wood"], None)


def test_a_range_does_not_take_a_numbers_place(check):
    finding = check("Only about 3 cm thick.", {"stock": "3 cm"}, stock="3 to 5 cm")
    assert (finding.stale, finding.fixed) == (["stock"], None)


@pytest.mark.parametrize(("series", "fixed"), [("Lamps 380", None), ("Basic", "We call it a fan today.")])
def test_a_form_of_a_value_that_an_unchanged_cell_has_too_is_listed(tmp_path, series, fixed):
    book = tmp_path / "phrasebook.toml"
    forms = 'forms = { one = { Lamps = "lamp", Fans = "fan" } }'
    book.write_text(
        f'[[parts]]\nlines = [{{ text = "{{Name}}: {{Group|one}}, {{Series}}." }}]\n[fields.Group]\n{forms}'
    )
    old = [
        {"Name": f"N{at}", "Group": group, "Series": series, "text": f"We call it a {group[:-1].lower()} today."}
        for at, group in enumerate(["Lamps", "Fans"] * 3)
    ]
    finding = api.load(book).check([old[0] | {"Group": "Fans"}, *old[1:]], since=old)[0]
    assert (finding.stale, finding.fixed) == (["Group"], fixed)


def test_a_code_that_an_unchanged_cell_has_is_not_cut(check):
    finding = check("Solid oak, model OAK-12.", {"stock": "OAK-12-B"}, wood="Elm")
    assert (finding.stale, finding.fixed) == (["wood"], None)
    finding = check("The Pell R4-100 is here.", {"name": "Pell R4", "stock": "R4-100-B"}, name="Wren desk")
    assert (finding.stale, finding.fixed) == (["name"], None)


def test_a_part_of_an_unchanged_name_stays(check):
    text = "The Oak Hill desk has a top of oak."
    assert check(text, {"name": "Oak Hill desk"}, wood="Elm").fixed == "The Oak Hill desk has a top of elm."


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        ({"price": "1299"}, "Yours for only $1,299!"),
        ({"wood": "OAK"}, "Solid oak."),
        ({"wood": "Smoked oak"}, "Solid smoked oak."),
        ({"colours": "blue, red"}, "Pick red, blue."),
        ({"drawers": "5"}, "It is 13.3 cm deep, and 30 high."),
        ({"stock": "7"}, "Solid pine for only $1."),
    ],
)
def test_only_an_old_value_that_has_changed_makes_a_text_stale(check, cells, text):
    assert not check(text, **cells).stale


def test_the_phrasebooks_sentences_and_the_prose_between_them_are_mended_together():
    model, others = by_counts(bags(60)), bags(30, seed=1)
    old = BAG | {"text": f"{BAG_TEXT} Only $204!"}
    finding = model.check([old | {"price": "199", "pockets": "1"}, *others], since=[old, *others])[0]
    assert finding.fixed == old["text"].replace("204", "199").replace("3 pockets", "1 pocket")


def test_a_box_that_has_been_ticked_adds_its_words_and_an_unchanged_row_is_not_judged():
    model, old = by_counts(loaves(40)), loaves(30, seed=1)
    old[0]["grams"] = "1"
    new = [old[0], *(row | {"sesame": "" if row["sesame"] else "x"} for row in old[1:])]
    assert [each.fixed for each in model.check(new, since=old)] == [None, *map(loaves.text, new[1:])]


def test_the_command_fixes_prints_and_counts_the_rows_that_it_cannot_pair(t2t, folder, tmp_path):
    old = [*desks(30, seed=1), DESK | {"text": "A steal at only $1,299 this week, and then some."}]
    new = [*desks(1, seed=2), *old[:-1], old[-1] | {"price": "999.00"}]
    before, sheet, out = write_csv(tmp_path / "old.csv", old), write_csv(tmp_path / "new.csv", new), tmp_path / "o.csv"
    assert t2t("check", folder, sheet, "--since", before, status=1).out.endswith(": price\n")
    printed = t2t("check", folder, sheet, "--since", before, "--fix", "--out", out)
    assert printed.out.splitlines()[1:] == ["  - at only $1,299 this week, and", "  + at only $999 this week, and"]
    assert "is surely theirs: 1" in printed.err
    assert read_csv(out) == [*new[:-1], new[-1] | {"text": new[-1]["text"].replace("1,299", "999")}]
    assert t2t("check", folder, out, "--since", before).out == ""
    assert t2t("check", folder, sheet, "--since", before, "--fix", "--out", before, status=2).out == ""
    assert t2t("check", folder, sheet, "--since", tmp_path / "none.csv", status=2).out == ""


def test_an_earlier_export_need_not_have_the_texts(tmp_path):
    old = [row | {"id": f"k{index}"} for index, row in enumerate(desks(30))]
    model = by_counts(old[:12], key="id")
    new = [row | {"price": "77.00"} for row in old]
    bare = [{name: cell for name, cell in row.items() if name != "text"} for row in old]
    findings = model.check(write_csv(tmp_path / "new.csv", new), since=write_csv(tmp_path / "old.csv", bare))
    assert ["only $77 " in (each.fixed or "") for each in findings] == ["only $" in row["text"] for row in old]


def test_a_tag_an_attribute_and_an_entity_stay_as_they_were(tmp_path):
    def export(products):
        return list(exports.shopify(products))

    def text(name):
        return f'<p class="x"><img alt="{before[0]["name"]}">Meet&nbsp;the <b>{name}</b>.</p>'

    before = list(exports.products(12))
    before = [product | {"text": text(product["name"])} for product in before]
    old = write_csv(tmp_path / "old.csv", export(before))
    new = write_csv(tmp_path / "new.csv", export([before[0] | {"name": "Salt & Moss"}, *before[1:]]))
    findings = api.fit(old, out=tmp_path / "model").check(new, since=old)
    assert [each.fixed for each in findings if each.stale] == [text("Salt &amp; Moss")]
