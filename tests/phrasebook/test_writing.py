"""From a hundred described rows to texts that say every fact and nothing else."""

import csv
import json
import random
import re

import pytest

import t2t as api
from t2t.data.tokens import tokenize
from t2t.inference.pytorch.loading import engine_of
from tests import shop
from tests.phrasebooks import by_counts, described
from tests.tiny import write_csv

ROWS = shop.undescribed(shop.catalogue(shop.english, 60, seed=1))
ROW = ROWS[0] | {"outdoor": "true", "folding": "no"}


@pytest.fixture(scope="module", params=["shop_model", "shop_network"])
def model(request):
    return api.load(request.getfixturevalue(request.param))


def test_every_fact_is_said_once_and_truly(model):
    for row, result in zip(ROWS, model.generate(ROWS), strict=True):
        text = result.text
        assert (result.omitted, result.unsupported, result.truncated) == ([], [], False)
        for value in (row["name"], row["kind"].lower(), row["price"], *row["colours"].split(", ")):
            assert len(re.findall(rf"(?<!\w){re.escape(value)}\b", text)) == 1
        assert ("It can stay" if row["outdoor"] == "true" else "It can not stay") in text
        assert ("packs flat" in text) == (row["folding"] == "yes")
        assert not re.search(rf"true|false|\ba [aeiou]|\ban [^aeiouM]|{row['sku']}", text)
        assert all(
            text[span.start : span.end].lower() in row[span.field].lower() or span.field == "colours"
            for span in result.spans
        )


@pytest.mark.parametrize(
    ("material", "written"), [("Iroko", "iroko"), ("Black Cherry", "black cherry"), ("PVC", "PVC")]
)
def test_a_new_value_takes_the_texts_case_unless_it_is_a_code(model, material, written):
    [result] = model.generate([ROW | {"name": "iSit McFlair 007", "kind": "Umbrella Stand", "material": material}])
    assert result.text.startswith("The iSit McFlair 007 is a")
    assert f" {written}" in result.text
    assert " umbrella stand" in result.text
    assert not re.search(r"\ba [iu]|\ban [bP]", result.text)


def test_a_list_may_be_longer_than_any_in_training(model):
    [result] = model.generate([ROW | {"colours": "ochre, teal, pink, mauve, tan"}])
    assert "ochre, teal, pink, mauve or tan" in result.text


def test_endings_and_articles_agree_in_spanish_or_the_row_is_held_back(tmp_path):
    model = api.fit(shop.catalogue(shop.spanish, 100), out=tmp_path)
    pairs = [("mesa", "rojo"), ("banco", "rojo"), ("banco", "dorado"), ("mesa", "dorado"), ("lámpara", "rojo")]
    rows = [{"nombre": "Sol", "tipo": kind, "color": colour, "precio": "9"} for kind, colour in pairs]
    right = [f"Sol es {words} que cuesta 9 euros." for words in ("una mesa roja", "un banco rojo", "un banco dorado")]
    assert [result.text for result in model.generate(rows)] == [*right, "", ""]


def test_a_script_without_spaces_is_planned_too(tmp_path):
    model = api.fit(shop.catalogue(shop.chinese, 100), out=tmp_path)
    rows = shop.catalogue(shop.chinese, 20, seed=1)
    assert [result.text for result in model.generate(shop.undescribed(rows))] == [row["text"] for row in rows]


def test_what_cannot_be_said_is_listed(model):
    assert model.generate([ROW | {"outdoor": "maybe"}])[0].omitted == ["outdoor"]
    assert model.generate([ROW], require="SKU, price")[0].omitted == ["sku"]
    assert model.generate([ROW], require="all")[0].omitted == ["folding", "sku"]
    assert model.generate([ROW | {"sku": ""}], require=["sku"])[0].omitted == []
    [result] = model.generate([{"sku": "1"}], require="sku")
    assert (result.text, result.omitted) == ("", ["name", "sku"])
    with pytest.raises(api.InputError, match="'size', which is not a field"):
        model.generate([ROW], require="size")


def test_a_row_without_what_every_text_begins_with_is_flagged(model):
    assert model.generate([ROW | {"name": ""}])[0].omitted[0] == "name"


def test_a_model_without_plans_omits_only_what_was_required(unplanned_model):
    model = api.load(unplanned_model)
    rows = [{"name": "Ada Moor", "born": "4 May 1950", "job": "poet"}]
    assert model.generate(rows, max_length=3)[0].omitted == []
    assert model.generate(rows, max_length=3, require="name,job")[0].omitted == ["job"]


def test_lengths_count_the_texts_own_tokens(model):
    [short] = model.generate([ROW | {"name": "A B C D E F"}], max_length=12)
    assert len(tokenize(short.text)) <= 12
    assert short.truncated
    assert short.flagged
    [long] = model.generate([ROW], min_length=500)
    assert long.held_back == "its longest text is below --min-length"


def test_a_network_that_leans_to_a_falsehood_cannot_write_it(shop_network):
    model = api.load(shop_network)
    model.module.output.bias.data[model.module.vocabulary.word_ids(["not"])] = -100
    leaning = api.Model(engine_of(model.module, None, model._engine.description))
    assert "It can not stay in the garden." in leaning.generate([ROW | {"outdoor": "false"}])[0].text


def test_what_cannot_be_derived_is_held_back_left_out_or_attempted(model):
    row = ROW | {"outdoor": "maybe"}
    [usual], [faithful], [kept] = (
        model.generate([row], **flags) for flags in ({}, {"faithful": True}, {"keep_flagged": True})
    )
    assert (usual.text, usual.held_back) == ("", "no wording for outdoor = maybe")
    assert (faithful.omitted, faithful.held_back) == (["outdoor"], "")
    assert row["price"] in faithful.text
    assert "garden" not in faithful.text
    assert row["name"] in kept.text
    assert kept.held_back == usual.held_back


@pytest.mark.parametrize("most", [45, 70, 100])
def test_a_text_is_shortened_by_whole_phrases(model, most):
    for row, result in zip(ROWS, model.generate(ROWS, max_characters=most, require="price"), strict=True):
        assert len(result.text) <= most
        assert result.held_back or (result.text.endswith(".") and row["price"] in result.text)
        assert most < 70 or not result.flagged


def test_alternatives_differ_in_order_or_wording(model):
    [one], [result] = (model.generate([ROW], beam=4, n_best=count) for count in (1, 4))
    assert result.text == one.text
    assert len({tuple(re.findall(r"\w+", each.text)) for each in (result, *result.alternatives)}) == 4
    assert not any(each.flagged for each in result.alternatives)


def test_a_rows_text_does_not_depend_on_its_neighbours(model):
    assert [model.generate([row])[0].text for row in ROWS[:12]] == [result.text for result in model.generate(ROWS)[:12]]


def test_a_column_is_never_taken_for_one_of_nearly_its_name(model, caplog):
    rest = {field: value for field, value in ROW.items() if field != "colours"}
    assert model.generate([rest | {"colours 2": ROW["colours"]}]) == model.generate([rest])
    assert "'colours 2'. Texts leave it out; the closest known one is 'colours'" in caplog.text


def test_omitted_is_the_last_column_and_a_users_own_stays_a_field(t2t, shop_model, tmp_path):
    sheet = write_csv(tmp_path / "in.csv", [ROW])
    t2t("generate", shop_model, sheet, "--require", "sku", "--out", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        header, row = csv.reader(file)
    assert (header[-1], row[-1]) == ("omitted", "sku")
    assert "never saw" not in t2t("generate", shop_model, tmp_path / "out.csv").err
    own = write_csv(tmp_path / "own.csv", [ROW | {"omitted": "legs"}])
    t2t("generate", shop_model, own, "--require", "omitted", "--out", tmp_path / "out.jsonl")
    assert list(json.loads((tmp_path / "out.jsonl").read_text()).items())[-1] == ("omitted", ["omitted"])


def test_training_ends_with_what_fill_will_do(t2t, tmp_path):
    rows = shop.catalogue(shop.english, 40)
    for row, town in zip(rows, ["Leek", "Otley"] * 5, strict=False):
        row["text"] += f" It is built in {town}."
    sheet = write_csv(tmp_path / "in.csv", [*rows, *ROWS[:8], ROW | {"outdoor": "maybe"}, ROW | {"name": ""}])
    printed = t2t("train", sheet, "--out", tmp_path / "model").err
    assert "40 texts were left out in turn" in printed
    assert 'no column explains it: "It is built in Leek" (5), "It is built in Otley" (5)' in printed
    assert "Of the 10 rows without a text, --fill will fill 8 (80%)." in printed
    filled = t2t("generate", tmp_path / "model", sheet, "--fill", "--out", tmp_path / "out.csv").err
    assert "Filled in 8 texts" in filled
    for reason in ("1: no wording for outdoor = maybe", "1: name is blank"):
        assert reason in printed
        assert reason in filled


def test_evaluate_counts_facts_without_the_model(t2t, tmp_path):
    rows = shop.catalogue(shop.spanish, 50)
    texts = [row["text"] for row in rows]
    texts[0] = texts[0].partition(" que")[0]
    texts[1] = texts[1].replace(rows[1]["precio"], "1234")
    (tmp_path / "texts.txt").write_text("\n".join(texts) + "\n", "utf-8")
    sheet = write_csv(tmp_path / "in.csv", rows)
    scores = json.loads(t2t("evaluate", sheet, "--predictions", tmp_path / "texts.txt", "--json").out)
    assert [scores[name] for name in ("omitted_values", "unsupported_values", "clean_rows")] == [1, 0.5, 96]


@pytest.mark.parametrize(
    ("change", "written"),
    [({"name": "坎嘲"}, "The 坎嘲 is "), ({"colours": "misc."}, " misc."), ({"kind": "Cafe\u0301"}, " cafe\u0301")],
)
def test_an_unusual_value_joins_cleanly(model, change, written):
    [result] = model.generate([ROW | change])
    assert written in result.text
    assert ".." not in result.text


def test_texts_that_no_row_explains_give_a_model_that_writes_none_and_says_why(t2t, tmp_path):
    draw = random.Random(0)
    words = [f"{first}{second}ish" for first in "bcdfgklm" for second in ("ar", "el", "im", "on", "ut")]
    rows = [
        {
            "name": f"Kit{n}",
            "price": n,
            "text": f"{' '.join(draw.sample(words, 6))} Kit{n} {' '.join(draw.sample(words, 6))}.",
        }
        for n in range(40)
    ]
    sheet = write_csv(tmp_path / "kits.csv", [*rows, {"name": "Pell", "price": 5}])
    assert "no sentence of the texts follows" in t2t("train", sheet, "--out", tmp_path / "m", "--max-steps", 2).err
    assert not t2t("generate", tmp_path / "m", sheet).out.strip()


@pytest.mark.parametrize(
    ("cell", "written"),
    [("1.0", "1 pocket."), ("3,00", "3 pockets."), ("2.5", "2.5 pockets."), ("\uff11", "\uff11 pocket.")],
)
def test_a_whole_number_is_known_however_it_is_typed(cell, written):
    def cells(draw):
        count = draw.randint(1, 4)
        return {"pockets": str(count), "_noun": "pocket" if count == 1 else "pockets"}

    model = by_counts(described(cells, "The {name} has {pockets} {_noun}."))
    assert model.generate([{"name": "Bako", "pockets": cell}])[0].text == f"The Bako has {written}"


@pytest.mark.parametrize(
    ("change", "written"),
    [
        ({"kind": "Dress"}, "The <b>Bako</b> is a linen dress. Made in Peru."),
        ({"kind": "Trousers"}, ""),
        ({"kind": "Knitwear"}, ""),
        ({"kind": "Lens"}, "The <b>Bako</b> is a linen lens. Made in Peru."),
        ({"name": "The Weekender"}, "<b>The Weekender</b> is a linen apron. Made in Peru."),
        ({"origin": "United Kingdom"}, "The <b>Bako</b> is a linen apron. Made in the United Kingdom."),
        ({"material": "European Flax"}, "The <b>Bako</b> is a European flax apron. Made in Peru."),
    ],
)
def test_a_new_value_gets_the_articles_and_capitals_that_it_needs(change, written):
    def cells(draw):
        kind, material = draw.choice(["Apron", "Jacket", "Lens"]), draw.choice(["Linen", "Wool", "Hemp"])
        return {
            "kind": kind,
            "material": material,
            "origin": draw.choice(["Peru", "Italy"]),
            "_both": f"{material} {kind}".lower(),
        }

    model = by_counts(described(cells, "The <b>{name}</b> is a {_both}. Made in {origin}."))
    row = {"name": "Bako", "kind": "Apron", "material": "Linen", "origin": "Peru"}
    assert model.generate([row | change])[0].text == written


def test_a_kind_that_the_name_holds_is_not_read_into_other_words():
    draw, rows = random.Random(0), []
    for number in range(60):
        kind, colour, width = (
            draw.choice(["Desk", "Shelf", "Bench"]),
            draw.choice(["red", "grey", "blue"]),
            draw.randint(40, 99),
        )
        name = f"{kind} {shop.SYLLABLES[number].capitalize()}na"
        opening = draw.choice([f"The {name} is painted {colour} by hand.", f"The {name} is a {colour} {kind.lower()}."])
        cells = {"name": name, "category": f"Furniture > {kind}", "colour": colour, "width": str(width)}
        rows.append(cells | {"text": f"{opening} It is {width} cm wide."})
    results = by_counts(rows[:50]).generate(shop.undescribed(rows[50:]))
    assert all(f"{row['width']} cm wide" in result.text for row, result in zip(rows[50:], results, strict=True))


def test_a_column_that_follows_from_another_keeps_its_own_words():
    def cells(draw):
        kind = draw.choice(["tea", "oolong", "tisane"])
        is_free = kind == "tisane"
        return {
            "kind": kind,
            "caffeine free": "yes" if is_free else "no",
            "_more": " Naturally caffeine free." * is_free,
        }

    model = by_counts(described(cells, "{name} is our {kind}.{_more}", 45))
    [result] = model.generate([{"name": "Bako", "kind": "tisane", "caffeine free": "yes"}])
    assert result.text == "Bako is our tisane. Naturally caffeine free."
