"""What the cells and rows of an export are read as."""

import datetime
from dataclasses import replace

import openpyxl
import pytest

from t2t.data.columns import Schema
from t2t.data.sources import read_input
from t2t.data.tokens import detokenize
from tests import exports

LEARN = Schema(layout=None)


def tables(rows, schema=LEARN):
    return [{name: detokenize(tokens) for name, tokens in table} for table, _ in read_input(rows, schema).examples]


def values(cells, column="code", text="x"):
    return [table.get(column) for table in tables([{column: cell, "text": text} for cell in cells])]


def as_trained_on(rows, **changes):
    return Schema(layout=replace(read_input(rows, LEARN).layout, **changes))


@pytest.mark.parametrize("language", exports.WOOCOMMERCE_HEADERS)
def test_woocommerce_is_known_in_any_language(language):
    english = list(exports.woocommerce(exports.products()))
    rows = list(exports.translated(english, exports.WOOCOMMERCE_HEADERS[language]))
    schema = replace(LEARN, text_column="Opis" if language == "pl" else None)
    opened = read_input(rows, schema)
    assert opened.layout.platform == "WooCommerce"
    assert opened.is_first == read_input(english, LEARN).is_first
    assert [list(each.values()) for each in tables(rows, schema)] == [list(each.values()) for each in tables(english)]


def test_a_model_reads_its_shops_export_after_the_language_has_changed():
    english = list(exports.woocommerce(exports.products()))
    opened = read_input(english, LEARN)
    schema = Schema("Description", list(opened.fields), layout=opened.layout)
    german = tables(exports.translated(english, exports.WOOCOMMERCE_HEADERS["de"]), schema)
    for name in ("Name", "Regular price", "Size"):
        assert [each.get(name) for each in german] == [each.get(name) for each in tables(english)]


def test_a_sheet_that_only_has_a_platforms_words_is_a_plain_one():
    rows = [{"loan": "Fixit", "rate": rate, "term": "5", "text": "x"} for rate in ("simple", "variable")]
    assert not read_input(rows, LEARN).layout.platform


def test_a_woocommerce_variation_is_known_by_its_parent():
    english = list(exports.woocommerce(exports.products()))
    rows = [row | {"Type": row["Type"].replace("variation, virtual", "Variante")} for row in english]
    assert read_input(rows, LEARN).is_first == read_input(english, LEARN).is_first


@pytest.mark.parametrize(
    ("shown", "hidden", "in_search"),
    [("Catalog, Search", "Not Visible Individually", "Search"), ("Katalog, Suche", "Einzeln nicht sichtbar", "Suche")],
)
def test_a_magento_variation_is_no_product_unless_it_is_shown(shown, hidden, in_search):
    rows = [
        {"sku": "a-1", "visibility": hidden, "price": "5"},
        {"sku": "a-2", "visibility": in_search, "price": "5"},
        {"sku": "a", "visibility": shown, "configurable_variations": "sku=a-1,size=1|sku=a-2,size=2"},
        {"sku": "b", "visibility": hidden, "store_view_code": "", "description": "x"},
    ]
    assert read_input(rows, LEARN).is_first == [False, True, True, True]
    assert tables(rows)[1]["price"] == "5"


def test_an_escaped_slash_parts_no_path():
    [_, table] = tables([{"in": f"Root/Water/{last}", "text": "x"} for last in ("Oars", r"Sail\/Surf,Root/A\/B/Fins")])
    assert (table["in.2"], table["in.last"]) == ("Water, A/B", "Sail/Surf, Fins")


def test_a_guard_is_no_part_of_a_number_or_an_identifier():
    assert values(["'00731", "'-1.25", '="0042"', "'0171-22"]) == ["00731", "-1.25", "0042", "0171-22"]
    assert values(["'07X", "'12"], "Variant SKU") == ["07X", "12"]
    typed = ["'90s Jacket", "'47", "'1920s'", "'s-Gravenzande"]
    assert values(typed) == typed


def test_an_entity_in_a_cell_is_its_character_unless_plain_texts_have_entities_too():
    cells = ["Drytex&reg; mesh", "Salt &amp; Oak", "R&D; Co", "&#189; inch"]
    assert values(cells) == ["Drytex® mesh", "Salt & Oak", "R&D; Co", "½ inch"]
    assert values(cells, text="Salt &amp; Oak") == cells
    [table] = tables([{"more": "cloth=Drytex&reg; mesh|Wool,fit=slim", "text": "x"}])
    assert table["more.cloth"] == "Drytex® mesh, Wool"


@pytest.mark.parametrize(
    ("cells", "read"),
    [
        (["3/4/2031", "3/14/2031 9:30"], ["2031-03-04", "2031-03-14 9:30"]),
        (["03.04.2031", "14.03.2031", "soon"], ["2031-04-03", "2031-03-14", "soon"]),
        (["3/4/2031", "5/6/2031"], None),
        (["3/4/2031", "3/14/2031", "14/3/2031"], None),
    ],
)
def test_a_date_is_read_in_the_order_that_its_column_proves_and_never_guessed(cells, read):
    assert values(cells) == (read or cells)


def test_a_model_of_iso_dates_reads_other_certain_ones():
    schema = as_trained_on([{"day": "2031-03-14", "text": "x"}])
    assert tables([{"day": "14.3.2031", "text": "x"}], schema) == [{"day": "2031-03-14"}]


def test_a_date_that_texts_quote_stays_as_it_is():
    assert values(["3/14/2031"], text="It ships on 3/14/2031.") == ["3/14/2031"]


def test_a_later_file_has_the_trainings_order_unless_it_proves_another():
    schema = as_trained_on([{"day": "3/14/2031", "text": "x"}])
    assert tables([{"day": "3/4/2031", "text": "x"}], schema) == [{"day": "2031-03-04"}]
    assert tables([{"day": day, "text": "x"} for day in ("3/4/2031", "14/3/2031")], schema)[0] == {"day": "2031-04-03"}


@pytest.mark.parametrize(
    ("number_format", "read"),
    [
        ("mm-dd-yy", "2031-03-04"),
        ("dd/mm/yy", "2031-03-04"),
        ("d-mmm-yyyy", "2031-03-04"),
        ("m/d/yy h:mm", "2031-03-04 09:30"),
        ("mmm-yy", "Mar-31"),
    ],
)
def test_a_workbooks_date_needs_no_order(tmp_path, number_format, read):
    book = openpyxl.Workbook()
    book.active.append(["day", "text"])
    book.active.append([datetime.datetime(2031, 3, 4, 9, 30), "It ships in spring."])
    book.active["A2"].number_format = number_format
    book.save(tmp_path / "book.xlsx")
    assert tables(tmp_path / "book.xlsx") == [{"day": read}]


def test_each_image_is_a_table_with_its_products_values_and_a_row_without_one_is_none():
    product = {"Handle": "a", "Title": "Cup", "Body (HTML)": "", "Option1 Name": "Size"}
    rows = [
        product | {"Option1 Value": "S", "Image Src": "a.png", "Image Position": "1", "Image Alt Text": "A cup"},
        {"Handle": "a", "Option1 Value": "M", "Image Src": "b.png", "Image Position": "2"},
        {"Handle": "a", "Option1 Value": "L"},
        {"Handle": "b", "Title": "Jug"},
    ]
    schema = replace(LEARN, text_column="Image Alt Text", columns="Title,Size,Image Position")
    assert read_input(rows, schema).is_first == [True, True, False, False]
    assert tables(rows, schema) == [{"Title": "Cup", "Image Position": each, "Size": "S, M, L"} for each in "12"]
    assert [bool(text) for _, text in read_input(rows, schema).examples] == [True, False]


def test_a_magento_label_belongs_to_each_row_with_its_image():
    rows = [
        {"sku": "a-1", "store_view_code": "", "base_image": "1.png", "base_image_label": "One"},
        {"sku": "a", "base_image": "", "configurable_variations": "sku=a-1"},
    ]
    assert read_input(rows, replace(LEARN, text_column="base_image_label")).is_first == [True, False]


def test_a_model_of_format_3_reads_as_it_did():
    """Or its checkpoint would be refused, for changed data."""
    schema = as_trained_on([{"a": "1", "text": "x"}], revision=0, reads_entities=False)
    cells = {"a": "'00731", "b": r"Sail\/Surf", "c": "Drytex&reg;"}
    assert tables([cells | {"text": "x"}], schema) == [cells]
    french = exports.translated(exports.woocommerce(exports.products()), exports.WOOCOMMERCE_HEADERS["fr"])
    assert read_input(french, schema).is_first is None
    rows = [
        {"sku": "a-1", "store_view_code": "", "visibility": "Einzeln nicht sichtbar"},
        {"sku": "a-2", "visibility": "Not Visible Individually"},
        {"sku": "a", "configurable_variations": "sku=a-1|sku=a-2", "description": "x"},
    ]
    assert read_input(rows, schema).is_first == [True, False, True]
