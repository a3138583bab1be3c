"""An export of each platform, trained on and filled with no other flag."""

import pytest

from t2t.data.packing import attribute_pairs
from tests import exports
from tests.tiny import read_csv, write_csv

QUICK = "--fewest-examples", 600
PLATFORMS = {
    "Shopify": (exports.shopify, "Title", "Body (HTML)"),
    "Shopify, new names": (exports.new_shopify, "Title", "Description"),
    "WooCommerce": (exports.woocommerce, "Name", "Description"),
    "Magento": (exports.magento, "name", "description"),
}


def assert_filled(export, filled, name, text):
    """Each blank product has its right text on its own row, and no other cell has changed."""
    wanted = {product["name"]: product["right"] for product in exports.products() if not product["text"]}
    for before, after in zip(read_csv(export), read_csv(filled), strict=True):
        is_product = before[name] in wanted and not before.get("store_view_code")
        assert after == before | ({text: wanted.pop(before[name])} if is_product else {})
    assert not wanted


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_product_is_filled_and_nothing_else_changes(t2t, tmp_path, platform):
    rows, name, text = PLATFORMS[platform]
    export = write_csv(tmp_path / "export.csv", list(rows(exports.products())))
    assert platform.partition(",")[0] in t2t("train", export, "--out", tmp_path / "shop", *QUICK).err
    printed = t2t("generate", tmp_path / "shop", export, "--fill", "--out", tmp_path / "import.csv").err
    assert "Warning" not in printed
    assert_filled(export, tmp_path / "import.csv", name, text)


@pytest.fixture(scope="module")
def shopify_model(tmp_path_factory):
    import t2t

    folder = tmp_path_factory.mktemp("shopify")
    t2t.fit(list(exports.shopify(exports.products())), out=folder, fewest_examples=600)
    return folder


def test_shopifys_old_and_new_names_are_the_same_columns(t2t, shopify_model, tmp_path):
    export = write_csv(tmp_path / "export.csv", list(exports.new_shopify(exports.products())))
    t2t("generate", shopify_model, export, "--fill", "--out", tmp_path / "import.csv")
    assert_filled(export, tmp_path / "import.csv", "Title", "Description")


def test_a_file_without_the_key_is_refused_until_it_is_mapped(t2t, shopify_model, tmp_path):
    rows = [{k.replace("Handle", "Group"): v for k, v in row.items()} for row in exports.shopify(exports.products())]
    export, out = write_csv(tmp_path / "export.csv", rows), tmp_path / "import.csv"
    assert "lacks the column 'Handle'" in t2t("generate", shopify_model, export, status=2).err
    assert "must be a column of" in t2t("generate", shopify_model, export, "--rename", "Group=Hand", status=2).err
    t2t("generate", shopify_model, export, "--rename", "Group=Handle", "--fill", "--out", out)
    assert_filled(export, out, "Title", "Body (HTML)")


def test_a_slug_is_no_fact_however_few_the_texts(t2t, tmp_path):
    export = write_csv(tmp_path / "export.csv", list(exports.magento(exports.products(14))))
    t2t("train", export, "--out", tmp_path / "shop", "--max-steps", 1)
    book = (tmp_path / "shop" / "phrasebook.toml").read_text()
    assert "{name}" in book
    assert "sku" not in book and "url_key" not in book


@pytest.mark.parametrize(
    "columns", [("Attribut 1 Name", "Attribut 1 Wert(e)"), ("Nombre del atributo 1", "Valor(es) del atributo 1")]
)
def test_attributes_pair_up_in_other_languages(columns):
    assert attribute_pairs(["Name", *columns]) == [(1, 2)]
