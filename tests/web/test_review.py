"""`t2t review`, through its server and without a browser."""

import csv
import re
import shutil

import openpyxl
import pytest

from t2t.web import teaching
from tests.tiny import write_csv
from tests.web.reviewing import MUGS, RIGHT, Refused, blanked, counts_of, files_in, text_of


def test_from_no_texts_the_answers_to_its_questions_fill_the_rest(review, filled):
    client = review(blanked(MUGS, 0))
    assert client.overview["counts"] == {"held": 90}
    for _ in range(20):
        texts = client.texts()
        wrong = [at for at in client.overview["confirm"] if texts[at] != RIGHT[at]]
        for at in [*wrong, *client.examples()][:1]:
            client.change("Describe", product=at, text=RIGHT[at])
    assert client.texts() == filled() == RIGHT
    assert client.overview["counts"]["written"] >= 70


def test_a_line_with_slots_needs_no_example(review, filled):
    client = review(blanked(MUGS, 0))
    assert counts_of(client.change("AddLine", group=-1, text="The {name} is a {clay} mug.")) == {"gained": 90}
    effect = client.change("AddLine", group=-1, text="It ships free.", when="{price} >= 40")
    assert counts_of(effect) == {"changed": sum(int(row["price"]) >= 40 for row in MUGS)}
    assert client.texts() == filled() == [re.sub(r" in \w+\. .*£\d+", "", text) for text in RIGHT]


def test_a_description_adds_its_wording_behind_the_users_lines(review, filled):
    client = review(blanked(MUGS, 0))
    client.change("AddLine", group=-1, text="{name}, in black.", when="{glaze} = 'BLK'")
    for at in 1, 2, 4, 5, 7, 8:
        client.change("Describe", product=at, text=f"{MUGS[at]['name']} is a mug.")
    assert filled()[9:11] == [f"{MUGS[9]['name']}, in black.", f"{MUGS[10]['name']} is a mug."]


def test_a_line_that_no_product_would_use_says_why(review):
    effect = review(blanked(MUGS, 30)).propose("AddLine", group=-1, text="It is huge.", when="{capacity} > 900")
    assert effect["unusedLines"] == ['No row uses your line "It is huge.": no row meets `{capacity} > 900`.']


def test_a_phrasebook_alone_is_opened_as_it_is_and_grows_into_a_model(review, filled, tmp_path):
    (tmp_path / "model").mkdir()
    lines = (
        '[[parts]]\nlines = [{ text = "{Name}." }]\n[[parts]]\nlines = [{ text = "£{price}." }, { text = "{clay}." }]'
    )
    (tmp_path / "model" / "phrasebook.toml").write_text(lines, "utf-8")
    client = review(blanked(MUGS, 0))
    before = filled()
    assert client.texts() == before and [*files_in(tmp_path / "model")] == ["phrasebook.toml"]
    client.change("AddLine", group=-1, text="It holds {capacity} ml.")
    assert (
        client.texts()
        == filled()
        == [f"{x} It holds {row['capacity']} ml." for x, row in zip(before, MUGS, strict=True)]
    )
    client.undo()
    assert client.texts() == filled() == before


def test_the_effect_is_what_fill_then_does_and_nothing_is_saved_before_it_is_kept(review, filled, tmp_path):
    client = review(blanked(MUGS, 30))
    before, files = filled(), files_in(tmp_path / "model")
    line = client.line("mug in")
    effect = client.propose("Reword", line=line, text="The {name} is a [glaze] mug of {clay}.")
    assert files_in(tmp_path / "model") == files
    client.keep(effect)
    after = filled()
    assert counts_of(effect) == {"changed": sum(old != new for old, new in zip(before, after, strict=True))}
    for example in effect["changed"]["examples"]:
        assert "".join(words for words, _ in example["before"]) == before[example["product"]]
        assert "".join(words for words, _ in example["after"]) == after[example["product"]]
    assert "is a white mug" in after[31] and "is an olive mug" in after[32]


def test_striking_a_line_counts_the_products_that_lose_their_text_and_says_why(review, filled):
    client = review(blanked(MUGS, 30))
    written = client.overview["counts"]["written"]
    effect = client.change("StrikeLine", line=client.line("It holds"))
    assert counts_of(effect) == {"lost": written}
    assert "capacity" in effect["lost"]["examples"][0]["why"]
    assert filled()[30:] == [""] * 60
    assert counts_of(client.change("NeverMention", column=client.question("capacity")["column"])) == {"gained": written}


@pytest.mark.parametrize(
    ("text", "when", "cause"),
    [
        ("It holds {capacity ml.", "", "no partner"),
        ("It holds {capacty} ml.", "", "closest is 'capacity'"),
        ("It holds [things].", "", "no phrases"),
        ("", "", "strike it out"),
        ("It holds {capacity} ml.", "{price} >", "guard"),
    ],
)
def test_a_mistake_is_named_and_never_saved(review, tmp_path, text, when, cause):
    client = review(blanked(MUGS, 30))
    files = files_in(tmp_path / "model")
    with pytest.raises(Refused, match=f"422: .*{cause}"):
        client.propose("Reword", line=client.line("It holds"), text=text, when=when)
    assert files_in(tmp_path / "model") == files


def test_questions_come_largest_first_and_each_has_its_own_answers(review):
    rows = [row | {"lid": ""} for row in blanked(MUGS, 30)]
    for at in range(30, 90):
        rows[at] |= {"glaze": "RED"} if at < 40 else {"price": "39"} if at < 45 else {"lid": "cork"} if at < 47 else {}
    client = review(rows)
    code, price, lid = (client.question(words) for words in ("glaze", "price", "lid"))
    assert [code, price, lid] == client.overview["questions"]
    assert [code["products"], lid["products"], lid["column"]] == [[*range(30, 40)], [45, 46], "lid"]

    asked = client.asking(price)
    short = text_of(rows[asked["example"]])
    assert sorted(each["text"] for each in asked["choices"]) == [short, f"{short} It ships free."]
    assert code["code"]["examples"] == {"BLK": "black", "WHT": "white", "OLV": "olive"}
    assert counts_of(client.change("GiveWords", **code["code"], words="crimson [sic]")) == {"gained": 10}
    assert all("mug in crimson [sic]." in text for text in client.texts()[30:40])
    assert counts_of(client.change("NeverMention", column="lid")) == {"gained": 2}
    client.change("Describe", product=60, text=RIGHT[60])
    assert client.texts()[45:47] == RIGHT[45:47] and all("crimson" in text for text in client.texts()[30:40])


def test_a_question_about_a_range_asks_about_its_middle(review):
    rows = blanked(MUGS, 30)
    for at, price in enumerate([31, 47, 33, 39, 45], 30):
        rows[at] |= {"price": str(price)}
    client = review(rows)
    assert client.asking(client.question("price"))["example"] == 33


def test_a_description_can_start_from_the_nearest_one_with_its_own_cells(review):
    rows = [{"name": "Pell", "clay": "Bone", "ml": "20", "text": "<b>Pell</b> is bone, 20ml, for £20.50. Pellets!"}]
    client = review([*rows, {"name": "A & b", "clay": "Red", "ml": "35", "lid": "cork", "text": ""}][::-1])
    start = client.asking(client.overview["questions"][0])["start"]
    assert start["text"] == "<b>A &amp; b</b> is red, 35ml, for £20.50. Pellets!"


def test_words_that_no_column_holds_are_given_or_left_out(review):
    potters = ["Ines", "Tom", "Mara", "Joon", "Abel", "Rhea", "Olu"]
    rows = [x | {"text": f"{x['text']} Thrown by {potters[at % 7]}."} for at, x in enumerate(MUGS)]
    client = review(blanked(rows, 40))
    title, gap = map(client.question("missing words").get, ("title", "gap"))
    assert title == "What goes in the gap of “Thrown by ___.”?"
    client.change("AddLine", group=gap["group"], text="hand")
    assert client.texts()[40] == f"{RIGHT[40]} Thrown by hand."
    client.undo()
    client.change("StrikeLine", line=gap["line"])
    assert client.texts()[40] == RIGHT[40]


def test_a_column_that_is_added_to_the_export_is_learned_from(review, filled, tmp_path):
    client = review(blanked(MUGS, 0))
    rows = [x | {"potter": x["name"][::-1].title()} for x in MUGS]
    write_csv(tmp_path / "export.csv", blanked(rows, 0))
    client.refresh()
    for at in 0, 1, 2:
        client.change("Describe", product=at, text=f"{rows[at]['name']} is by {rows[at]['potter']}.")
    assert client.texts() == filled()
    assert filled()[3] == f"{rows[3]['name']} is by {rows[3]['potter']}."


def test_a_phrasebook_alone_can_go_on_to_name_the_parts_of_a_packed_column(review, filled, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "phrasebook.toml").write_text('[[parts]]\nlines = [{ text = "{name}." }]')
    client = review([{"name": x["name"], "more": f"clay={x['clay']},ml={x['capacity']}", "text": ""} for x in MUGS])
    client.change("AddLine", group=-1, text="It holds {more.ml} ml.")
    assert client.texts() == filled() == [f"{x['name']}. It holds {x['capacity']} ml." for x in MUGS]


def test_the_word_for_a_code_can_go_in_a_table_of_forms(review, filled, tmp_path):
    client = review(blanked(MUGS, 0))
    (tmp_path / "model" / "phrasebook.toml").write_text(
        '[[parts]]\nlines = [{ text = "{name}, in {glaze|words}." }]\n[fields.name]\nrequired = true\n'
        '[fields.glaze]\nrequired = true\nforms = { words = { BLK = "black", WHT = "white" } }\n'
    )
    [question] = client.refresh()["questions"]
    assert counts_of(client.change("GiveWords", **question["code"], words="olive")) == {"gained": 30}
    assert filled()[2] == f"{MUGS[2]['name']}, in olive."


def test_it_asks_to_confirm_the_product_least_like_the_described_ones(review):
    rows = blanked(MUGS, 30)
    rows[77] |= {"clay": "enamel", "capacity": "2000"}
    assert review(rows).overview["confirm"][0] == 77


def test_a_typed_text_stands_as_typed_and_the_import_file_is_that_of_fill(review, filled, tmp_path):
    client = review(blanked(MUGS, 30))
    export = (tmp_path / "export.csv").read_bytes()
    typed = 'Our  "best",\n<b>bar none</b> & more '
    client.change("Describe", product=50, text=typed)
    assert filled()[50] == typed
    assert client.send("import") == (tmp_path / "filled.csv").read_bytes()
    assert (tmp_path / "export.csv").read_bytes() == export
    client.change("Describe", product=50, text="")
    assert filled()[50] == RIGHT[50]


def test_a_typed_text_follows_its_product_until_a_cell_that_texts_use_changes(review, filled, tmp_path):
    rows = [row | {"bin": str(at)} for at, row in enumerate(blanked(MUGS, 30))]
    client = review(rows)
    for at in 50, 51:
        client.change("Describe", product=at, text=f"{RIGHT[at]}  ")
    rows[50]["bin"], rows[51]["capacity"] = "moved", "205"
    write_csv(tmp_path / "export.csv", rows[::-1])
    texts = filled()[::-1]
    assert texts[50] == f"{RIGHT[50]}  "
    assert texts[51] == text_of(rows[51])
    assert client.refresh()["astray"] == [f"{RIGHT[51]}  "]


def test_a_typed_text_outlasts_start_from_and_is_not_astray_once_imported(t2t, review, filled, tmp_path):
    review(blanked(MUGS, 30)).change("Describe", product=50, text="A gem.")
    t2t("train", tmp_path / "export.csv", "--start-from", tmp_path / "model", "--out", tmp_path / "new")
    shutil.rmtree(tmp_path / "model")
    (tmp_path / "new").rename(tmp_path / "model")
    assert filled()[50] == "A gem."
    assert review(tmp_path / "filled.csv").overview["astray"] == []


def test_undo_goes_back_through_everything(review, tmp_path):
    client = review(blanked(MUGS, 30))
    steps = [
        lambda: client.change("Reword", line=client.line("It holds"), text="It takes {capacity} ml."),
        lambda: client.change("Describe", product=40, text=RIGHT[40] + " A gem."),
        lambda: client.change("AddLine", group=-1, text="Order {sku}."),
        lambda: client.change("StrikeLine", line=client.line("It costs")),
    ]
    history = []
    for step in steps:
        history.append((client.texts(), (tmp_path / "model" / "phrasebook.toml").read_bytes()))
        step()
    for earlier in reversed(history):
        client.undo()
        assert (client.texts(), (tmp_path / "model" / "phrasebook.toml").read_bytes()) == earlier
    assert not client.overview["undo"]


def test_edits_and_comments_outlast_a_new_description(review, tmp_path):
    client = review(blanked(MUGS, 30))
    path = tmp_path / "model" / "phrasebook.toml"
    path.write_text(path.read_text("utf-8") + "# Ask the potter.\n", "utf-8")
    client.refresh()
    client.change("Reword", line=client.line("It holds"), text="It takes {capacity} ml.")
    client.change("AddLine", group=-1, text="Order {sku}.")
    client.change("Describe", product=40, text=RIGHT[40])
    assert client.texts()[41] == RIGHT[41].replace("holds", "takes") + " Order MG-1041."
    assert "# Ask the potter." in path.read_text("utf-8")


@pytest.mark.parametrize("comment", ["", "# Ask the potter.\n"])
def test_sentences_take_the_order_that_later_descriptions_show(review, filled, tmp_path, comment):
    def text(row):
        return f"{row['name']}." + "".join(f" Its {x} is {row[x]}." for x in ("rim", "base") if row[x])

    cells = [("", "cork"), ("", "felt"), ("gold", ""), ("blue", ""), ("red", "oak"), ("pink", "ash"), ("tan", "elm")]
    rows = [{"name": x["name"], "base": base, "rim": rim} for x, (rim, base) in zip(MUGS, cells, strict=False)]
    client = review(blanked([row | {"text": text(row)} for row in rows], 4))
    path = tmp_path / "model" / "phrasebook.toml"
    path.write_text(comment + (first := path.read_text("utf-8")), "utf-8")
    assert first.index("Its base") < first.index("Its rim")
    client.refresh()
    for at in 4, 5:
        client.change("Describe", product=at, text=text(rows[at]))
    assert filled() == list(map(text, rows))
    assert path.read_text("utf-8").startswith(comment)


def test_a_model_of_another_sheet_keeps_its_wording_and_learns_more(t2t, review, filled, tmp_path):
    t2t("train", write_csv(tmp_path / "old.csv", MUGS[:40]), "--out", tmp_path / "model")
    rows = [row | {"glaze": "RED"} if at < 10 else row for at, row in enumerate(blanked(MUGS[40:], 0))]
    client = review(rows)
    red = [re.sub(r"mug in \w+", "mug in red", text) for text in RIGHT[40:50]]
    client.change("Describe", product=0, text=red[0])
    assert client.texts() == filled()
    assert client.texts()[10:] == RIGHT[50:]
    assert all(ours in ("", right) for ours, right in zip(client.texts(), red, strict=False))


def test_a_new_text_is_learned_with_a_few_of_many_and_what_the_rest_taught_stays(review, filled, monkeypatch):
    monkeypatch.setattr(teaching, "MOST_TEXTS", 16)
    rows = [row | {"glaze": "RED"} if at >= 80 else row for at, row in enumerate(blanked(MUGS, 60))]
    right = [*RIGHT[:80], *(re.sub(r"mug in \w+", "mug in red", text) for text in RIGHT[80:])]
    client = review(rows)
    for at in 80, 81:
        client.change("Describe", product=at, text=right[at])
    assert client.texts() == filled() == right


def test_a_network_is_not_trained_again(review, people_model, filled, tmp_path):
    shutil.copytree(people_model, tmp_path / "model")
    weights = (tmp_path / "model" / "model.safetensors").read_bytes()
    shutil.copy(people_model.parent / "people.csv", tmp_path / "export.csv")
    with (tmp_path / "export.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    client = review([row | {"Description": ""} if at > 280 else row for at, row in enumerate(rows)])
    client.change("Describe", product=290, text=rows[290]["Description"])
    client.change("AddLine", group=-1, text="More soon.")
    assert client.texts() == filled("Description")
    assert client.products()[291]["maps"]
    assert (tmp_path / "model" / "model.safetensors").read_bytes() == weights


def test_what_is_left_out_comes_with_its_rows(review):
    rows = [row | {"bin": str(at % 7)} for at, row in enumerate(blanked(MUGS, 50))]
    for at in 3, 17, 28, 41:
        rows[at]["text"] += " Our potter loves it."
    rows[9]["text"] = text_of(rows[9] | {"glaze": "OLV"})
    client = review(rows)
    found = client.send("leftOut")
    assert {"text": "Our potter loves it", "products": [3, 17, 28, 41]} in found["wording"]
    written = [at for at, status in enumerate(client.overview["statuses"]) if status == "w"]
    assert {each["name"]: each["products"] for each in found["columns"]} == {"sku": written, "bin": written}
    assert found["disagreeing"] == [9]
    assert [words for words, differs in found["instead"]["9"] if differs] == [" black"]


def test_each_fix_is_accepted_or_refused(review, filled, tmp_path):
    review(MUGS)
    rows = [row | {"capacity": "995"} if at in (4, 8, 12) else row for at, row in enumerate(MUGS)]
    client = review(rows)
    stale = client.send("stale")["texts"]
    assert [(each["product"], each["fields"]) for each in stale] == [(at, ["capacity"]) for at in (4, 8, 12)]
    client.change("Mend", lines=[stale[0]["line"]], accept=True)
    client.change("Mend", lines=[stale[1]["line"]], accept=False)
    assert [each["answer"] for each in review(rows).send("stale")["texts"]] == ["accepted", "refused", ""]
    assert client.texts() == filled() == [*RIGHT[:4], text_of(rows[4]), *RIGHT[5:]]


def test_an_earlier_export_finds_stale_prose(review, tmp_path):
    words = ["Pour", "Sip", "Savour", "Enjoy", "Brew", "Share", "Drink"]
    old = [x | {"text": f"{words[at % 7]} {x['capacity']} ml with {x['name']}, no. {at}!"} for at, x in enumerate(MUGS)]
    client = review([old[0] | {"capacity": "995"}, *old[1:]], "--since", write_csv(tmp_path / "old.csv", old))
    [entry] = client.send("stale")["texts"]
    assert "".join(words for words, _ in entry["after"]) == f"Pour 995 ml with {old[0]['name']}, no. 0!"


def test_a_shop_export_keeps_its_variants_and_its_html(review, filled):
    def variants(row):
        first = {"Handle": row["sku"], "Title": row["name"], "Body (HTML)": "", "Vendor": row["clay"]}
        first |= {"Option1 Name": "Size", "Option1 Value": "S", "Variant Price": row["price"]}
        return [first, dict.fromkeys(first, "") | {"Handle": row["sku"], "Option1 Value": "L"}]

    client = review([each for row in MUGS[:30] for each in variants(row)])
    right = [f"<p>{row['name']} &amp; friends, by {row['clay']}.</p>" for row in MUGS[:30]]
    for _ in range(6):
        for at in client.examples():
            client.change("Describe", product=at, text=right[at])
    assert client.overview["isHtml"]
    assert "Option1 Name" in client.overview["housekeeping"] and "Vendor" not in client.overview["housekeeping"]
    assert client.texts() == filled("Body (HTML)")[::2] == right


def test_a_workbook_comes_back_as_one(review, tmp_path):
    book = openpyxl.Workbook()
    for row in [MUGS[0].keys(), *(row.values() for row in blanked(MUGS, 30))]:
        book.active.append([cell or None for cell in row])
    book.save(tmp_path / "export.xlsx")
    client = review(tmp_path / "export.xlsx")
    client.change("Describe", product=40, text="=1+1, as typed")
    (tmp_path / "import.xlsx").write_bytes(client.send("import"))
    cells = openpyxl.load_workbook(tmp_path / "import.xlsx").active["G"][1:]
    assert [cell.value or "" for cell in cells] == client.texts()
    assert (cells[40].value, cells[40].data_type) == ("=1+1, as typed", "s")
