import pytest

from t2t.data.columns import Schema
from t2t.data.sources import read_input
from t2t.data.tokens import describe_table, detokenize


def tables(rows, **schema):
    return [describe_table(table) for table, _ in read_input(rows, Schema(layout=None, **schema)).examples]


@pytest.mark.parametrize(
    ("cell", "facts"),
    [
        ("material=Cotton|Wool,climate=Cool", "more.material: Cotton, Wool | more.climate: Cool"),
        ('material="Cotton"|"Wool",note=warm, soft', "more.material: Cotton, Wool | more.note: warm, soft"),
        ("Material: oak; Width: 3", "more.material: oak | more.width: 3"),
        ("Men > Tops", "more: Men > Tops | more.1: Men | more.last: Tops"),
        ("https://a.example/b?c=d", "more: https://a.example/b?c=d"),
        ("Zelda: Link", "more: Zelda: Link"),
    ],
)
def test_a_packed_column_is_unpacked(cell, facts):
    assert tables([{"more": cell, "text": "x"}]) == [facts]


def test_a_column_that_is_seldom_packed_stays_whole():
    rows = [{"name": name, "text": "x"} for name in ("A|B Works", "E=mc2", "Pell", "Wren")]
    assert tables(rows)[:2] == ["name: A|B Works", "name: E=mc2"]


def test_variants_names_are_the_products_but_other_values_are_a_list():
    rows = [
        {"id": "1", "name": f"Chaz Hoodie-{size}", "size": size, "colour": colour, "text": "x"}
        for size, colour in (("XS", "Blue"), ("XL", "Blue Grey"))
    ]
    assert tables(rows, key="id", ignore="id") == ["name: Chaz Hoodie | size: XS, XL | colour: Blue, Blue Grey"]


def test_escaped_line_breaks_are_read_as_such_or_named(caplog):
    rows = [{"name": "a", "text": r"One.\nTwo in C:\new."}]
    [(_, text)] = read_input(rows, Schema(layout=None)).examples
    assert detokenize(text) == "One.\n" + r"Two in C:\new."
    assert not caplog.text
    read_input(rows, Schema())
    assert r"has \n in its texts" in caplog.text


def test_escaped_line_breaks_are_undone_in_the_cells_too():
    assert tables([{"care": r"wash\ndry", "more": r"a=1\nb=2", "text": r"One.\nTwo."}]) == [
        "care: wash dry | more.a: 1 | more.b: 2"
    ]


@pytest.mark.parametrize(
    ("cell", "read"),
    [("a<b and c>d", "a<b and c>d"), ("<Deluxe>", "<Deluxe>"), ('<b class="x">The</b> <Deluxe>', "The <Deluxe>")],
)
def test_text_that_is_not_markup_stays_in_a_cell(cell, read):
    assert tables([{"name": cell, "text": "<p>x</p>"}]) == [f"name: {read}"]


def test_a_packed_value_may_hold_the_separator_or_a_colon():
    assert tables([{"more": "care=wash, then dry,fit=slim, note: tight", "text": "x"}]) == [
        "more.care: wash, then dry | more.fit: slim, note: tight"
    ]
