"""A phrasebook.toml alone is a model."""

import json
import pickle

import pytest

import t2t as api
from tests.tiny import read_csv, write_csv

TEMPLATE = """\
[[parts]]
lines = [{ text = "The {Title} comes in {Colours|lower|A, B and C}." }]

[[parts]]
lines = [
  { text = "It has {Pockets} {Pockets|plural:pocket,pockets}." },
  { text = "It is made of {Fabric|lower}." },
]
"""
ROWS = [
    {"Title": "Harbour Coat", "Colours": "Navy, Olive, Sand", "Pockets": "4", "Fabric": "Wool", "Cost": "31"},
    {"Title": "Dune Vest", "Colours": "Sand", "Pockets": "1", "Fabric": "", "Cost": "12"},
    {"Title": "Fell Scarf", "Colours": "Red|Grey", "Pockets": "", "Fabric": "Silk", "Cost": "9"},
    {"Title": "Tarn Cap", "Colours": "Red", "Pockets": "", "Fabric": "n/a", "Cost": "4"},
]
TEXTS = [
    "The Harbour Coat comes in navy, olive and sand. It has 4 pockets. It is made of wool.",
    "The Dune Vest comes in sand. It has 1 pocket.",
    "The Fell Scarf comes in red and grey. It is made of silk.",
    "The Tarn Cap comes in red.",
]


@pytest.fixture
def template(tmp_path):
    def written(text=TEMPLATE):
        (tmp_path / "model").mkdir(exist_ok=True)
        (tmp_path / "model" / "phrasebook.toml").write_text(text, "utf-8")
        return tmp_path / "model" / "phrasebook.toml"

    return written


@pytest.fixture
def sheet(tmp_path):
    return write_csv(tmp_path / "in.csv", [row | {"Description": ""} for row in ROWS])


def texts_of(path, rows):
    return [result.text for result in api.load(path).generate(rows)]


def one_part(*lines):
    return f"[[parts]]\nlines = [{', '.join(f'{{ text = {json.dumps(line)} }}' for line in lines)}]\n"


def test_three_lines_get_lists_plurals_and_blank_cells_right(template):
    assert texts_of(template(), ROWS) == texts_of(template().parent, ROWS) == TEXTS
    assert [x.text for x in pickle.loads(pickle.dumps(api.load(template()))).generate(ROWS)] == TEXTS


def test_every_command_takes_it(t2t, template, sheet, tmp_path):
    filled = tmp_path / "filled.csv"
    printed = t2t("generate", template(), sheet, "--fill", "--out", filled)
    assert [row["Description"] for row in read_csv(filled)] == TEXTS
    assert "Warning" not in printed.err
    t2t("explain", template(), sheet, "--out", tmp_path / "page.html")
    assert "Harbour Coat" in (tmp_path / "page.html").read_text("utf-8")
    assert "100.0" in t2t("evaluate", filled, "--model", template()).out
    t2t("check", template(), filled)
    rows = read_csv(filled)
    rows[0]["Pockets"] = "1"
    for flags in [], ["--since", filled]:
        changed = write_csv(tmp_path / "changed.csv", rows)
        assert "Pockets" in t2t("check", template(), changed, *flags, status=1).out
    assert [path.name for path in template().parent.iterdir()] == ["phrasebook.toml"]


def test_training_may_start_from_it(template, tmp_path):
    path = template("# Ours.\n" + one_part("Meet the {Title}."))
    rows = [{"Title": f"Coat {name}", "Cost": str(cost)} for cost, name in enumerate("ABCDEFGHJKLM", 20)]
    rows = [row | {"text": f"Here is the {row['Title']}. Price: ${row['Cost']}."} for row in rows]
    model = api.fit(rows, out=tmp_path / "trained", start_from=path)
    assert model.generate(ROWS[:1])[0].text == "Meet the Harbour Coat. Price: $31."
    assert "# Ours." in (tmp_path / "trained" / "phrasebook.toml").read_text("utf-8")


def test_it_fills_a_known_export_with_no_flags(t2t, template, tmp_path):
    columns = (
        "Handle",
        "Title",
        "Body (HTML)",
        "Vendor",
        "Option1 Name",
        "Option1 Value",
        "Variant SKU",
        "Variant Price",
    )
    cells = [
        ("coat", "Salt & Sea Coat", "", "Norde", "Size", "S", "C-1", "80.00"),
        ("coat", "", "", "", "", "M", "C-2", "80.00"),
        ("coat", "", "", "", "", "L", "C-3", "95.00"),
        ("cap", "Tarn Cap", "<p>Its own.</p>", "Norde", "Title", "Default Title", "T-1", "12.00"),
        ("vest", "Dune Vest", "", "Alba", "Title", "Default Title", "V-1", "30.00"),
    ]
    export = write_csv(tmp_path / "export.csv", [dict(zip(columns, row, strict=True)) for row in cells])
    later = one_part("Sizes: {Size|A, B or C}.", "${Variant Price}.", "From ${Variant Price.lowest}.")
    path = template(one_part("{Title}, by {Vendor}.") + 'within = "p"\n' + later + 'within = "p"\n')
    t2t("generate", path, export, "--fill", "--out", tmp_path / "out.csv")
    assert [row["Body (HTML)"] for row in read_csv(tmp_path / "out.csv")] == [
        "<p>Salt &amp; Sea Coat, by Norde. Sizes: S, M or L. From $80.00.</p>",
        "",
        "",
        "<p>Its own.</p>",
        "<p>Dune Vest, by Alba. $30.00.</p>",
    ]


def test_the_opening_that_uses_most_cells_is_taken(template):
    texts = texts_of(template(one_part("{Title}", "{Title} in {Fabric}")), ROWS[:2])
    assert texts == ["Harbour Coat in Wool", "Dune Vest"]


def test_a_blank_cell_that_every_opening_needs_is_named(template):
    [result] = api.load(template()).generate([ROWS[0] | {"Colours": ""}])
    assert (result.text, result.held_back) == ("", "Colours is blank")


def test_a_cell_that_its_slot_cannot_take_holds_the_row_back(template):
    [result] = api.load(template()).generate([ROWS[0] | {"Pockets": "several"}])
    assert not result.text
    assert "Pockets" in result.held_back


def test_a_plural_has_a_form_for_each_class_of_its_language(template):
    path = template('language = "cs"\n' + one_part("{n} {n|plural:hrnek,hrnky,hrnků}"))
    assert texts_of(path, [{"n": n} for n in "135"]) == ["1 hrnek", "3 hrnky", "5 hrnků"]


def test_another_text_column_can_be_named(t2t, template, tmp_path):
    rows = [{"Title": "Tarn Cap", "Description": "Warm", "Label": ""}]
    path, sheet = template(one_part("{title}: {description}")), write_csv(tmp_path / "in.csv", rows)
    t2t("generate", path, sheet, "--fill", "--text-column", "Label", "--out", tmp_path / "out.csv")
    assert read_csv(tmp_path / "out.csv")[0]["Label"] == "Tarn Cap: Warm"


def test_a_second_opening_is_named_as_unused(t2t, template, sheet):
    printed = t2t("generate", template(one_part("Buy the {Title}.", "Wear the {Title}.")), sheet)
    assert 'No row uses your line "Wear the {Title}."' in printed.err
    assert "one line of the first part" in printed.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (one_part("The {Titel}."), "'Titel', which .* lacks. The closest is 'Title'"),
        (one_part("The {Title."), "line 2: its { has no partner"),
        (one_part("Hello."), "names no column"),
        ("", "has no lines"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(template, sheet, text, cause):
    with pytest.raises(api.InputError, match=cause):
        texts_of(template(text), sheet)


def test_a_file_that_is_not_there_is_named(tmp_path):
    with pytest.raises(api.InputError, match="does not exist"):
        api.load(tmp_path / "phrasebook.toml")
