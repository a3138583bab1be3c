"""Sheets and steps that could give a wrong text, a wrong row, a loss or a leak."""

import fcntl
import json
import random
import re
import resource
import shutil
import subprocess
import sys
import zipfile

import openpyxl
import pytest
from openpyxl.worksheet.formula import ArrayFormula

import t2t as api
from t2t.cli import streaming
from t2t.formats.files import write_text
from t2t.formats.reading import read_sheet
from t2t.formats.workbook_writing import for_excel
from tests.phrasebooks import by_counts, described
from tests.tiny import write_csv

STYLE = "The {name} is cut from {stuff} and weighs {weight_kg} kg."
HEADER = ["name", "stuff", "weight_kg", "text"]
KIT, PELL = ["Kit", "wool", 4], ["Pell", "silk", 7]
TEXTS = ["The Kit is cut from wool and weighs 4 kg.", "The Pell is cut from silk and weighs 7 kg."]


def coat(draw):
    return {
        "stuff": draw.choice(["wool", "silk", "denim"]),
        "weight_kg": str(draw.randint(2, 30)),
        "supplier": f"sales@mill{draw.randrange(10**6)}.example",
        "paid": str(draw.randrange(10**6, 10**7)),
    }


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coats")
    api.fit(described(coat, STYLE, 15), out=folder, fewest_examples=600)
    return folder


def sheet(path, *rows, change=lambda sheet: None):
    if path.suffix == ".csv":
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return path
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("rows", "texts"),
    [
        ([HEADER, KIT, PELL, ["Total", "", 11]], [*TEXTS, ""]),
        ([HEADER, KIT, PELL, ["Coats total", "", 11]], [*TEXTS, ""]),
        ([HEADER, KIT, ["Total Comfort", "", 9]], [TEXTS[0], "The Total Comfort weighs 9 kg."]),
        ([HEADER, ["Unit", "fibre", "kg"], KIT, PELL], ["", *TEXTS]),
        ([HEADER, KIT, HEADER, PELL], [TEXTS[0], "", TEXTS[1]]),
        ([["Type=coat", "Version=3", "Keep these rows"], ["Item", "Cloth", "Mass", "Copy"], HEADER, KIT, PELL], TEXTS),
        ([["Coats", "autumn"], ["name", "weight_kg"], ["Kit", 4]], ["The Kit weighs 4 kg."]),
    ],
    ids=["total", "subtotal", "a product named Total", "units", "header again", "three headers", "wide title"],
)
def test_only_products_get_a_text(t2t, model, tmp_path, kind, rows, texts):
    rows = [[*row, *[""] * (max(map(len, rows)) - len(row))] for row in rows]
    assert t2t("generate", model, sheet(tmp_path / f"in.{kind}", *rows)).out.splitlines() == texts


def test_training_finds_the_header_that_has_the_text_column(t2t, tmp_path):
    rows = [list(row.values()) for row in described(coat, STYLE, 12)]
    header = ["name", "stuff", "weight_kg", "supplier", "paid", "description"]
    path = sheet(tmp_path / "in.csv", ["Type=coat", "v3", "a", "b", "c", ""], header, *rows)
    assert "name, stuff, weight_kg" in t2t("train", path, "--out", tmp_path / "m", "--max-steps", 1).err


@pytest.mark.parametrize("blank", ["N/A", " tbd ", "-", "null", "NaN"])
def test_a_placeholder_is_a_blank_cell(model, blank):
    rows = [{"name": "Kit", "stuff": blank, "weight_kg": "4"}, {"name": "Nan", "stuff": "silk", "weight_kg": blank}]
    assert [each.text for each in api.load(model).generate(rows)] == [
        "The Kit weighs 4 kg.",
        "The Nan is cut from silk.",
    ]


def test_a_cells_own_unit_is_not_said_twice_and_another_is_held_back(model):
    results = api.load(model).generate([{"name": "Kit", "weight_kg": cell} for cell in ("4 kg", "4kg", "4 lb")])
    assert [result.text for result in results] == ["The Kit weighs 4 kg."] * 2 + [""]


def test_a_currency_sign_in_only_some_described_cells_is_said_once():
    def priced(draw):
        amount = draw.randint(10, 99)
        return {"price": draw.choice(["€{}", "{}"]).format(amount), "_amount": amount}

    results = by_counts(described(priced, "The {name} costs €{_amount}.")).generate(
        [{"name": "Kit", "price": cell} for cell in ("€7", "7", "$7")]
    )
    assert [result.text for result in results] == ["The Kit costs €7."] * 2 + [""]


def test_a_pair_of_columns_is_a_field_whichever_pair_holds_it():
    def paired(draw):
        facts = {"Shade": draw.choice(["red", "teal", "plum"]), "Cloth": draw.choice(["wool", "silk", "felt"])}
        (a, one), (b, other) = draw.sample(list(facts.items()), 2)
        cells = {"spec_name_1": a, "spec_value_1": one, "spec_name_2": b, "spec_value_2": other}
        return cells | {f"_{name}": value for name, value in facts.items()}

    model = by_counts(described(paired, "The {name} is cut from {_Cloth}. It comes in {_Shade}."))
    row = {
        "name": "Kit",
        "spec_name_1": "shade",
        "spec_value_1": "jade",
        "spec_name_3": "Cloth",
        "spec_value_3": "jute",
    }
    assert model.generate([row])[0].text == "The Kit is cut from jute. It comes in jade."


def test_prices_that_differ_are_held_back_where_no_text_shows_how_to_say_them():
    model = by_counts(
        described(lambda draw: {"price": str(draw.randint(10, 99))}, "The {name} costs ${price}."), key="name"
    )
    assert not model.generate([{"name": "Kit", "price": price} for price in ("56", "61")])[0].text


def test_a_column_is_never_taken_for_a_near_one_unless_it_is_mapped(t2t, model, tmp_path):
    path = sheet(tmp_path / "in.csv", ["name", "stuff", "weight_lb"], KIT)
    printed = t2t("generate", model, path)
    assert printed.out == "The Kit is cut from wool.\n"
    assert "--rename 'weight_lb=weight_kg'" in printed.err
    assert api.load(model).generate(path, rename={"weight_lb": "weight_kg"})[0].text == TEXTS[0]


def test_fill_writes_into_another_column_only_if_it_is_named(t2t, model, tmp_path):
    path, out = sheet(tmp_path / "in.csv", [*HEADER[:3], "summary"], [*KIT, ""]), tmp_path / "out.csv"
    printed = t2t("generate", model, path, "--fill", "--out", out, status=2).err
    assert "'text'" in printed and "--text-column" in printed and not out.exists()
    t2t("generate", model, path, "--fill", "--out", out, "--text-column", "summary")
    assert TEXTS[0] in out.read_text()


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("later", [[PELL, KIT], []], ids=["sorted", "emptied"])
def test_fill_refuses_a_file_that_changed_while_it_ran(t2t, model, tmp_path, monkeypatch, kind, later):
    path, results_of = sheet(tmp_path / f"in.{kind}", HEADER, KIT, PELL), streaming.results_of
    monkeypatch.setattr(streaming, "results_of", lambda *given: (sheet(path, HEADER, *later), results_of(*given))[1])
    assert "changed while" in t2t("generate", model, path, "--fill", "--out", tmp_path / f"out.{kind}", status=2).err
    assert list(tmp_path.iterdir()) == [path]


def test_a_merged_cell_gets_no_text(t2t, model, tmp_path):
    path = sheet(tmp_path / "in.xlsx", HEADER, KIT, PELL, KIT, change=lambda sheet: sheet.merge_cells("D2:D3"))
    assert "row 3 gets no text" in t2t("generate", model, path, "--fill", "--out", tmp_path / "out.xlsx").err
    assert [row[3] for row in read_sheet(tmp_path / "out.xlsx", None).rows()] == ["", "", TEXTS[0]]


def rewritten(path, part, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, change(content) if part in name else content)
    return path


def test_a_cell_in_an_array_formulas_range_is_not_replaced(t2t, model, tmp_path):
    def formula(sheet):
        sheet["D2"] = ArrayFormula("D2:D3", '=IF(A2:A3="Kit","old","")')

    path = sheet(tmp_path / "in.xlsx", HEADER, KIT, PELL, change=formula)
    rewritten(path, "sheet1", lambda xml: re.sub(b'(r="D2")(.*</f>).*?</c>', rb'\1 t="str"\2<v>old</v></c>', xml))
    printed = t2t("generate", model, path, "--fill", "--out", tmp_path / "out.xlsx", status=2).err
    assert "cell D3: it holds a formula" in printed


def test_an_escaped_escape_is_undone_once(tmp_path):
    path = sheet(tmp_path / "in.xlsx", ["a", "b"], ["_x005F_x000D_", "1_x000D_2"])
    assert list(read_sheet(path, None).rows()) == [["_x000D_", "1\r2"]]


def test_excels_limit_counts_an_emoji_as_two():
    assert for_excel(0, ["🙂" * 16_383])
    with pytest.raises(api.InputError, match="32,767"):
        for_excel(0, ["🙂" * 20_000])


def test_a_workbook_that_unpacks_to_a_huge_size_is_refused(tmp_path):
    path = rewritten(sheet(tmp_path / "in.xlsx", HEADER, KIT), "sheet1", lambda xml: xml + b" " * 60_000_000)
    with pytest.raises(api.InputError, match="unpacks to over 50 MB"):
        read_sheet(path, None)


@pytest.mark.parametrize("item", [1, "a, b", {}, {"a": 1}])
@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
def test_a_cell_of_too_many_items_is_refused(tmp_path, name, item):
    def rows(count):
        row = {"name": "Kit", "sizes": [item] * count}
        (tmp_path / name).write_text(json.dumps([row] if name == "in.json" else row))
        return read_sheet(tmp_path / name, None).numbered_rows

    assert len(rows(10_000)) == 1
    with pytest.raises(api.InputError, match="over 10,000 items"):
        rows(10_001)


@pytest.mark.parametrize("flags", [[], ["--fill"]])
def test_a_full_disk_gives_one_message_and_leaves_the_old_workbook(model, tmp_path, flags):
    draw = random.Random(0)
    path = sheet(tmp_path / "in.xlsx", HEADER, *([f"K{draw.random()}", "wool", 4] for _ in range(900)))
    (tmp_path / "out.xlsx").write_text("old")
    command = [sys.executable, "-m", "t2t", "generate", model, path, "--out", tmp_path / "out.xlsx", *flags]
    ran = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert (ran.returncode, ran.stderr.count("Error:"), "Traceback" in ran.stderr) == (2, 1, False), ran.stderr
    assert sorted(each.name for each in tmp_path.iterdir()) == ["in.xlsx", "out.xlsx"]
    assert (tmp_path / "out.xlsx").read_text() == "old"


def test_a_write_clears_what_a_killed_one_left_but_not_a_live_ones_file(tmp_path):
    dead, live, other = (tmp_path / f".partial-{digit * 16}-{name}" for digit, name in zip("012", "aab", strict=True))
    dead.touch()
    other.touch()
    with live.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        write_text(tmp_path / "a", "new")
    assert set(tmp_path.iterdir()) == {tmp_path / "a", live, other}


def test_one_changed_byte_in_the_weights_is_refused(t2t, trained, tmp_path):
    weights = shutil.copytree(trained, tmp_path / "m") / "model.safetensors"
    content = bytearray(weights.read_bytes())
    content[len(content) // 8 * 4] ^= 1
    weights.write_bytes(content)
    assert "damaged" in t2t("generate", tmp_path / "m", sheet(tmp_path / "in.csv", HEADER, [*KIT, ""]), status=2).err


def test_a_cut_text_leaves_by_no_way_unless_it_is_asked_for(t2t, model, tmp_path):
    path, cut = sheet(tmp_path / "in.csv", HEADER, [*KIT, ""]), ("--max-length", 5)
    printed = t2t("generate", model, path, *cut)
    assert printed.out == "\n" and "1 row is held back" in printed.err
    t2t("generate", model, path, *cut, "--fill", "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == path.read_bytes()
    assert api.load(model).generate(path, max_length=5)[0].text == ""
    assert t2t("generate", model, path, *cut, "--keep-flagged").out == "The Kit is cut from\n"


def test_n_best_raises_the_beam(trained):
    assert len(api.load(trained).generate([{"name": "ada"}], n_best=8)[0].alternatives) == 7


@pytest.mark.parametrize("planning", ["--planning", "--no-planning"])
def test_neither_the_folder_nor_the_page_holds_a_value_that_no_text_uses(t2t, tmp_path, planning):
    rows = described(coat, STYLE, 15)
    path = write_csv(tmp_path / "in.csv", [*rows, rows[0] | {"text": ""}])
    t2t("train", path, "--out", tmp_path / "m", "--max-steps", 2, "--min-tables", 1, planning)
    t2t("explain", tmp_path / "m", path, "--out", tmp_path / "m" / "why.html")
    kept = b"".join(file.read_bytes() for file in (tmp_path / "m").iterdir())
    assert not [row for row in rows if row["paid"].encode() in kept or row["supplier"][6:16].encode() in kept]


def test_a_row_with_no_fact_that_the_texts_mention_does_not_stop_training():
    rows = described(lambda draw: {"preis": str(draw.randint(10, 99))}, "Das Modell {name} kostet {preis} Euro.")
    model = by_counts([*rows, {"lager": "Süd", "text": "Es ist sehr schön und das ist gut."}])
    assert model.generate([{"name": "Kit", "preis": "7"}])[0].text == "Das Modell Kit kostet 7 Euro."
