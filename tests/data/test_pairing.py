import pytest

from t2t.data.columns import Schema
from t2t.data.pairing import identities, paired
from t2t.data.sources import read_input
from tests import exports


def pairs_of(new, old, subject="name", **schema):
    sources = (read_input(rows, Schema(layout=None, **schema), with_texts=False) for rows in (new, old))
    return paired(*(identities(source, source.examples, subject) for source in sources))


def rows(*lines):
    return [dict(zip(("name", "price", "text", "id"), line.split(","), strict=False)) for line in lines]


@pytest.mark.parametrize(
    ("new", "old", "pairs"),
    [
        pytest.param(["Jug,6,B", "CUP,2,C"], ["Cup,1,A", "Jug,5,B"], [1, 0], id="by the subject"),
        pytest.param(["Beaker,2,A", "Vase,3,V"], ["Cup,1,A", "Jug,5,B"], [0, None], id="renamed, and new"),
        pytest.param(["Jug,1,A", "Cup,5,B"], ["Cup,1,A", "Jug,5,B"], [0, 1], id="names swapped"),
        pytest.param(["Cup,2,A", "Jug,6,A"], ["Cup,1,A", "Jug,5,B"], [0, 1], id="a text pasted into another row"),
        pytest.param(["Cup,2,A", "Mug,2,A"], ["Cup,1,A"], [0, None], id="a row copied"),
        pytest.param(["Cup,6,B", "Cup,2,A"], ["Cup,1,A", "Cup,5,B", "Jug,5,B"], [1, 0], id="one name, two texts"),
        pytest.param(["Cup,2,A", "Cup,6,A"], ["Cup,1,A", "Cup,5,A"], [None, None], id="ambiguous"),
        pytest.param(["Cup,1,A", "Cup,7,C"], ["Cup,1,A", "Cup,5,B"], [0, None], id="not by elimination"),
        pytest.param(["Cup,1,A", "Cup,1,A"], ["Cup,1,A", "Cup,1,A"], [1, 1], id="unchanged copies"),
        pytest.param([",2,", ",,"], [",1,", ",,"], [None, None], id="blanks are not equal"),
    ],
)
def test_without_a_key(new, old, pairs):
    assert pairs_of(rows(*new), rows(*old)) == pairs


def test_tables_with_one_name_and_one_text_are_told_apart_by_their_other_cells():
    old = rows("Cup,1,A,k1", "Cup,5,A,k2", "Cup,9,A,k3")
    assert pairs_of(rows("Cup,6,A,k2", "Cup,2,A,k1", "Cup,9,A,k3", "Cup,3,A,k4"), old) == [1, 0, 2, None]


def test_the_key_comes_first_and_a_table_whose_key_has_changed_is_still_found():
    old = rows("Cup,1,A,k1", ",2,,k1", "Jug,5,B,k2", "Pot,8,C,k3")
    new = rows("Cup,1,A,k2", "Jug,5,B,k1", "Pot,9,C,k9", "Cup,3,D,")
    assert pairs_of(new, old, key="id") == [1, 0, 2, None]


@pytest.mark.parametrize("export", [exports.shopify, exports.woocommerce, exports.magento])
def test_an_exports_products_are_paired_though_their_names_texts_and_order_have_changed(export):
    before = list(exports.products(9))
    after = [product | {"name": "Gown", "text": "New."} for product in reversed(before[1:])]
    assert pairs_of(list(export(after)), list(export(before)), subject="") == list(range(8, 0, -1))
