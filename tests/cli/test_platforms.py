"""An export of each platform, trained on and filled with no other flag."""

import pytest

from t2t.data.packing import attribute_pairs
from t2t.formats.filling import guarded_for_a_shop
from tests import exports
from tests.tiny import read_csv, write_csv

QUICK = "--fewest-examples", 600
PLATFORMS = {
    "Shopify": (exports.shopify, "Title", "Body (HTML)"),
    "Shopify, new names": (exports.new_shopify, "Title", "Description"),
    "WooCommerce": (exports.woocommerce, "Name", "Description"),
    "WooCommerce, in German": (
        lambda products: exports.translated(exports.woocommerce(products), exports.WOOCOMMERCE_HEADERS["de"]),
        "Name",
        "Beschreibung",
    ),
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


def filled_column(t2t, tmp_path, rows, column):
    export = write_csv(tmp_path / "export.csv", rows)
    t2t("train", export, "--out", tmp_path / "shop", "--text-column", column, *QUICK)
    t2t("generate", tmp_path / "shop", export, "--fill", "--out", tmp_path / "import.csv")
    return [row[column] for row in read_csv(tmp_path / "import.csv")]


def test_a_bullet_gets_no_guard_though_the_exports_own_have_one(t2t, tmp_path):
    rows, wanted = [], []
    for product in exports.products():
        text = rf"- Style: {product['name']}\n- Price: ${(price := product['variants'][0][1])}"
        present = product["text"] and "'" + text
        rows.append({"Type": "simple", "Name": product["name"], "Regular price": price, "Description": present})
        wanted.append(present or text)
    assert filled_column(t2t, tmp_path, rows, "Description") == wanted


def test_a_guarded_number_keeps_its_sign_though_the_texts_show_only_a_plus(t2t, tmp_path):
    rows, wanted = [], []
    for number, product in enumerate(exports.products()):
        strength = f"{(1 + number % 7) / (4 if product['text'] else -4):+.2f}"
        wanted.append(f"The {product['name']} has lenses of {strength} dioptres.")
        own = {"Type": "simple", "Name": product["name"], "Regular price": "20", "Strength": "'" + strength}
        rows.append(own | {"Description": product["text"] and wanted[-1]})
    assert filled_column(t2t, tmp_path, rows, "Description") == wanted


@pytest.mark.parametrize(
    ("text", "guard"),
    [("- Size(s): M", ""), ("+2.5 lenses", ""), ("@home", ""), ("=A1", "'"), ("-SUM(A1)", "'"), ("+a|'b'!A1", "'")],
)
def test_only_what_could_do_harm_is_guarded_for_a_shop(text, guard):
    assert guarded_for_a_shop(text) == guard + text


def test_a_guarded_part_number_is_said_without_its_guard(t2t, tmp_path):
    rows, wanted = [], []
    for number, product in enumerate(exports.products()):
        wanted.append(f"<p>The {product['name']} has the part number {(code := f'{317 * number + 101:06}')}.</p>")
        own = {"Handle": product["slug"], "Title": product["name"], "Variant SKU": "'" + code}
        rows.append(own | {"Body (HTML)": product["text"] and wanted[-1]})
    assert filled_column(t2t, tmp_path, rows, "Body (HTML)") == wanted


def test_each_image_gets_its_alternative_text(t2t, tmp_path):
    rows, wanted = [], []
    for number, product in enumerate(exports.products()):
        for place in range(1, 4):
            row = {"Handle": product["slug"], "Title": product["name"] * (place == 1), "Body (HTML)": ""}
            has_image = place <= number % 3
            wanted.append(f"{product['name']}, view {place}" * has_image)
            image = {"Image Src": f"{number}{'abc'[place - 1]}.png", "Image Position": place} if has_image else {}
            rows.append(row | image | {"Image Alt Text": product["text"] and wanted[-1]})
    assert filled_column(t2t, tmp_path, rows, "Image Alt Text") == wanted


@pytest.mark.parametrize(
    "columns", [("Attribut 1 Name", "Attribut 1 Wert(e)"), ("Nombre del atributo 1", "Valor(es) del atributo 1")]
)
def test_attributes_pair_up_in_other_languages(columns):
    assert attribute_pairs(["Name", *columns]) == [(1, 2)]
