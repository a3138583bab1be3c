"""One invented catalogue, as each platform exports it."""

import random

from tests.shop import SYLLABLES


def products(count=48):
    """Every fourth has no description. Some have several sizes, and some of those several prices."""
    draw = random.Random(0)
    for number in range(count):
        name = f"{''.join(draw.sample(SYLLABLES, 2)).capitalize()} {draw.choice(['Kilt', 'Robe', 'Smock'])}"
        sizes, price = ["XS", "M", "XL"][: number % 3 + 1], draw.randint(20, 90)
        varies = len(sizes) > 1 and number % 5 < 2
        prices = [f"{price + 4 * place * varies}.50" for place in range(len(sizes))]
        cloth = "wool, boiled" if number == 7 else draw.choice(["wool", "silk", "tweed"])
        listed = f"sizes {', '.join(sizes[:-1])} and {sizes[-1]}" if sizes[1:] else "size XS"
        cost = f"Prices start at ${prices[0]}." if varies else f"It costs ${prices[0]}."
        right = f"<p>The {name} is cut from {cloth}. {cost}</p><p>It comes in {listed}.</p>"
        yield {
            "name": name,
            "slug": name.lower().replace(" ", "-"),
            "cloth": cloth,
            "variants": list(zip(sizes, prices, strict=True)),
            "right": right,
            "text": "" if number % 4 == 3 else right,
        }


def shopify(catalogue):
    for number, product in enumerate(catalogue):
        options = [("Cloth", product["cloth"]), ("Size", None)][:: 1 if number % 2 else -1]
        for place, (size, price) in enumerate(product["variants"]):
            own = {"Title": product["name"], "Body (HTML)": product["text"], "Status": "active"}
            row = {"Handle": product["slug"]} | (dict.fromkeys(own, "") if place else own)
            for index, (name, value) in enumerate(options, 1):
                row |= {f"Option{index} Name": "" if place else name, f"Option{index} Value": value or size}
            yield row | {"Variant SKU": f"S{number}-{size}", "Variant Price": price, "Cost per item": "11.25"}
        yield {"Handle": product["slug"], "Image Src": f"https://shop.example/{product['slug']}.jpg"}


NEW_SHOPIFY = {"Handle": "URL handle", "Body (HTML)": "Description", "Variant SKU": "SKU", "Variant Price": "Price"}


def new_shopify(catalogue):
    for row in shopify(catalogue):
        yield {NEW_SHOPIFY.get(column, column.replace(" Value", " value")): cell for column, cell in row.items()}


def woocommerce(catalogue):
    """Variations come after all the products, and name theirs in both ways."""
    variations = []
    for number, product in enumerate(catalogue, 100):
        sizes, prices = zip(*product["variants"], strict=True)
        yield {
            "ID": number,
            "Type": "variable" if sizes[1:] else "simple",
            "SKU": product["slug"],
            "Name": product["name"],
            "Description": product["text"].replace("</p><p>", r"</p>\n<p>"),
            "Regular price": "" if sizes[1:] else prices[0],
            "Parent": "",
            "Attribute 1 name": "Cloth",
            "Attribute 1 value(s)": product["cloth"].replace(",", r"\,"),
            "Attribute 2 name": "Size",
            "Attribute 2 value(s)": ", ".join(sizes),
        }
        for size, price in product["variants"] if sizes[1:] else ():
            parent = f"id:{number}" if number % 2 else product["slug"]
            own = {"Type": "variation, virtual", "Name": f"{product['name']} - {size}", "Regular price": price}
            variations.append(own | {"Parent": parent, "Attribute 1 name": "Size", "Attribute 1 value(s)": size})
    yield from variations


WOOCOMMERCE_HEADERS = {
    "de": "ID|Typ|Artikelnummer|Name|Beschreibung|Regulärer Preis|Übergeordnetes Produkt|"
    "Attribut {} Name|Attribut {} Wert(e)",
    "es": "ID|Tipo|SKU|Nombre|Descripción|Precio normal|Principal|Nombre del atributo {}|Valor(es) del atributo {}",
    "fr": "ID|Type|UGS|Nom|Description|Tarif régulier|Parent|Nom de l’attribut {}|Valeur(s) de l’attribut {}",
    "pl": "Identyfikator|Rodzaj|SKU|Nazwa|Opis|Cena|Nadrzędny|Nazwa atrybutu {}|Wartości atrybutu {}",
}


def translated(rows, header):
    """A WooCommerce export, under another language's names for its columns."""
    rows = list(rows)
    *single, name, value = header.split("|")
    names = [*single, *(each.format(number) for number in (1, 2) for each in (name, value))]
    for row in rows:
        yield {theirs: row.get(ours, "") for ours, theirs in zip(rows[0], names, strict=True)}


def magento(catalogue):
    """A product's variations come before it, with a copy of its description."""
    for product in catalogue:
        slug, variants = product["slug"], product["variants"]
        row = {"sku": slug, "store_view_code": "", "name": product["name"], "description": product["text"]}
        row |= {"visibility": "Catalog, Search", "url_key": slug, "configurable_variations": ""}
        for size, price in variants:
            own = {"price": price, "additional_attributes": f"cloth={product['cloth']},size={size}"}
            hidden = {
                "sku": f"{slug}-{size}",
                "name": f"{row['name']}-{size}",
                "visibility": "Not Visible Individually",
            }
            yield row | own | (hidden if variants[1:] else {})
        if variants[1:]:
            yield row | {"configurable_variations": "|".join(f"sku={slug}-{x},size={x}" for x, _ in variants)}
        yield {"sku": slug, "store_view_code": "outlet", "name": product["name"], "price": "9.50"}
