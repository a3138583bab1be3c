"""From a shop's export, in which a product is several rows, to a file that is ready to import."""

import shlex

import pytest

import t2t as api
from t2t.data.columns import Schema
from t2t.data.sources import read_corpus
from t2t.data.tokens import describe_table
from t2t.formats.filling import bare_starts_of, fill_delimited, guarded
from tests import shop
from tests.tiny import read_csv, write_csv

VARIANTS = [
    {"handle": "pell-stool", "title": "Pell Stool", "size": "S", "link": "a.png", "text": ""},
    {"handle": "x1", "title": "Desk", "size": "M", "link": "b.png", "text": "A desk."},
    {"handle": "pell-stool", "title": "", "size": "L", "link": "c.png", "text": "A stool."},
    {"handle": "pell-stool", "title": "", "size": "S", "link": "d.png", "text": ""},
    {"handle": "", "title": "Lamp", "size": "", "link": "", "text": ""},
    {"handle": "", "title": "Rug", "size": "", "link": "", "text": ""},
]


def test_rows_that_share_a_key_are_one_table():
    corpus = read_corpus(VARIANTS, Schema(key="Handle", ignore="link"))
    assert list(map(describe_table, corpus.tables())) == [
        "title: Pell Stool | size: S, L",
        "handle: x1 | title: Desk | size: M",
        "title: Lamp",
        "title: Rug",
    ]
    assert corpus.text(0)[:2] == ["A", "stool"]


def test_columns_are_chosen_by_name_and_a_wrong_name_is_refused():
    rows = [row | {"a, b": "1"} for row in VARIANTS]
    assert read_corpus(rows, Schema(columns='TITLE, "a, b"')).fields == ["title", "a, b"]
    for schema in (Schema(columns="titel"), Schema(ignore="titel"), Schema(key="titel")):
        with pytest.raises(api.InputError, match="names 'titel', which The data lacks"):
            read_corpus(rows, schema)


def export_of(products):
    """A row for each colour, with everything else on the first."""
    rows = []
    for number, product in enumerate(products):
        first, *others = product["colours"].split(", ")
        rows += [{"handle": f"h{number}", **product, "colours": first}]
        rows += [{"handle": f"h{number}", "colours": colour} for colour in others]
    return rows


def test_a_grouped_sheet_without_a_key_gets_a_hint(caplog):
    products = shop.catalogue(shop.english, 30)
    read_corpus(products)
    assert not caplog.text
    read_corpus(export_of(products))
    assert "train with --key 'handle'" in caplog.text


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    api.fit(export_of(shop.catalogue(shop.english, 100)), out=folder, key="handle", ignore=["sku"])
    return folder


def test_fill_puts_a_text_on_each_blank_products_first_row_and_changes_nothing_else(t2t, model, tmp_path):
    products = shop.catalogue(shop.english, 12, seed=3)
    for product in products[::2]:
        product |= {"text": "", "sku": "=1+1"}
    products[0]["outdoor"] = "maybe"
    export = write_csv(tmp_path / "export.csv", export_of(products))
    printed = t2t("generate", model, export, "--fill", "--out", tmp_path / "import.csv").err
    assert "Filled in 5 texts" in printed
    assert "1 flagged texts were left out" in printed
    assert "never saw" not in printed

    for before, after in zip(read_csv(export), read_csv(tmp_path / "import.csv"), strict=True):
        assert before | {"text": ""} == after | {"text": ""}
        if before["text"] or not before["name"] or before["outdoor"] == "maybe":
            assert after["text"] == before["text"]
        else:
            product = products[int(before["handle"][1:])]
            assert all(value in after["text"] for value in (product["name"], *product["colours"].split(", ")))

    t2t("generate", model, tmp_path / "import.csv", "--fill", "--out", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "import.csv").read_bytes()
    assert (
        "Filled in 6" in t2t("generate", model, export, "--fill", "--keep-flagged", "--out", tmp_path / "all.csv").err
    )
    _, *explain = shlex.split(printed.partition("To see them: ")[2])
    assert "1 of 12 rows are held back" in t2t(*explain, "--out", tmp_path / "why.html").err


def test_other_outputs_keep_a_line_for_each_row(t2t, model, tmp_path):
    rows = export_of(shop.undescribed(shop.catalogue(shop.english, 5, seed=3)))
    printed = t2t("generate", model, write_csv(tmp_path / "export.csv", rows))
    assert [bool(line) for line in printed.out.splitlines()] == ["name" in row for row in rows]
    assert [result.text for result in api.load(model).generate(rows)] == printed.out.splitlines()
    assert "Warning" not in printed.err


@pytest.mark.parametrize(
    ("mark", "codec", "encoding"),
    [
        ("", "utf-8", "utf-8"),
        ("\ufeff", "utf-8", "utf-8"),
        ("", "cp1252", "windows-1252"),
        ("\ufeff", "utf-16-be", "utf-16"),
    ],
)
def test_filling_keeps_every_other_byte(tmp_path, mark, codec, encoding):
    page = mark + 'name;note;text;end\r\n"Café";"two\r\nlines; ""so""";{};\'=1\r\n\r\n 5" rod;=A1;kept;x\nlast{}'
    (tmp_path / "in.csv").write_bytes(page.format('""', "").encode(codec))
    fill_delimited(tmp_path / "in.csv", tmp_path / "out.csv", encoding, [(2, 2, 'A "£"; b'), (5, 2, "'=x")])
    assert (tmp_path / "out.csv").read_bytes() == page.format('"A ""£""; b"', ";;'=x").encode(codec)


@pytest.mark.parametrize(("present", "guard"), [("- Oak", ""), ("'- Oak", "'"), ("Oak", "'")])
def test_a_bullet_is_guarded_unless_the_columns_own_are_bare(present, guard):
    bullets = bare_starts_of([present, ""])
    assert [guarded(text, bullets) for text in ("- Elm", "-A1")] == [f"{guard}- Elm", "'-A1"]


@pytest.mark.parametrize(("present", "guard"), [("-55°C to 90°C", ""), ("'-55°C to 90°C", "'"), ("- Oak", "'")])
def test_a_sign_is_guarded_unless_the_columns_own_are_bare_and_it_calls_nothing(present, guard):
    texts = [guarded(text, bare_starts_of([present])) for text in ("-40°C to 70°C", "-4+SUM(A1)")]
    assert texts == [f"{guard}-40°C to 70°C", "'-4+SUM(A1)"]


def test_a_text_that_the_encoding_cannot_hold_is_refused(tmp_path):
    (tmp_path / "in.csv").write_text("name,text\na,\n")
    with pytest.raises(api.InputError, match="row 2: its text has '坎'"):
        fill_delimited(tmp_path / "in.csv", tmp_path / "out.csv", "cp1252", [(2, 1, "坎")])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(t2t, model, tmp_path, encoding):
    [row] = shop.undescribed(shop.catalogue(shop.english, 1))
    clean = write_csv(tmp_path / "clean.csv", [row | {"name": "Café"}])
    other = tmp_path / "other.csv"
    other.write_text(clean.read_text("utf-8"), encoding)
    assert "--encoding" in t2t("generate", model, other, status=2).err
    assert t2t("generate", model, other, "--encoding", encoding).out == t2t("generate", model, clean).out
    assert "no encoding named 'rot13'" in t2t("generate", model, other, "--encoding", "rot13", status=2).err


def test_a_text_fits_by_saying_less(model):
    rows = shop.undescribed(shop.catalogue(shop.english, 10, seed=3))
    loaded = api.load(model)
    for row, result in zip(rows, loaded.generate(rows, max_characters=90, require="price"), strict=True):
        assert len(result.text) <= 90
        assert result.text.endswith(".")
        assert row["name"] in result.text
        assert (row["price"] in result.text) != ("price" in result.omitted)
    assert loaded.generate(rows, max_characters=1000) == loaded.generate(rows)
    [result] = loaded.generate(rows[:1], max_characters=5)
    assert (result.text, result.flagged) == ("", True)
