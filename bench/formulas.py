"""The right text for any row of the ten formula catalogues, changed or not. None if the row makes no sense."""

import datetime
from collections.abc import Callable

Row = dict[str, str]

GENDERS = {"Regal": ("Das", "Es"), "Schrank": ("Der", "Er"), "Kommode": ("Die", "Sie"), "Vitrine": ("Die", "Sie")}
DEPARTMENTS = {"M": "Men's", "W": "Women's", "U": "Unisex"}
COLOURS = {"BLK": "black", "BRG": "burgundy", "GRY": "grey", "NVY": "navy", "OLV": "olive", "WHT": "white"}


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def bakery(row: Row) -> str:
    allergens = [name for name in ("nuts", "sesame", "milk") if row[name]]
    warning = f"Contains {listed(allergens)}." if allergens else "Free from listed allergens."
    return f"Our {row['item']} weighs {row['grams']}g. {warning}" + " Suitable for vegans." * bool(row["vegan"])


def courses(row: Row) -> str:
    start = datetime.datetime.fromisoformat(f"{row['date']} {row['start']}")
    time = f"{start.hour % 12 or 12}:{start:%M} {'pm' if start.hour > 11 else 'am'}"
    when = f"{start:%A} {start.day} {start:%B %Y} at {time}"
    fee = "is free" if row["fee"] == "0" else f"costs £{row['fee']}"
    return f"{row['course']} runs on {when}. It {fee}, and there are {row['places']} places."


def kyusu(row: Row) -> str:
    washing = "使えます" if row["食洗機"] == "可" else "使えません"
    figures = f"容量は{row['容量']}ml、価格は{int(row['価格']):,}円です。"
    return f"{row['商品名']}は{row['産地']}の急須です。{figures}食洗機は{washing}。"


def meta_titles(row: Row) -> str:
    details = ", ".join(filter(None, [row["Colour"].title(), row["Size"] and f"EU {row['Size']}"]))
    return f"{row['Vendor']} {row['Title']}{details and ' - ' + details} | Stride Shoes"


def regale(row: Row) -> str:
    article, pronoun = GENDERS[row["Art"]]
    shelves = "ein Fach" if row["Fächer"] == "1" else f"{row['Fächer']} Fächer"
    price = f"{float(row['Preis']):,.2f}".translate(str.maketrans(",.", ".,"))
    opening = f"{article} {row['Art']} {row['Name']} ist aus {row['Holz']}nholz."
    return f"{opening} {pronoun} hat {shelves} und kostet {price} €."


def sale(row: Row) -> str | None:
    price, before = int(row["price"]), int(row["compare_at"] or 0)
    offer = f"Now ${price}, down from ${before}: save ${before - price}" if before else f"Price: ${price}"
    return None if 0 < before <= price else f"{row['title']} in {row['fabric']}. {offer}."


def shirts(row: Row) -> str:
    cotton = int(row["cotton_pct"])
    fabric = "pure cotton" if cotton == 100 else f"{cotton}% cotton, {100 - cotton}% polyester"
    shirt = f"{DEPARTMENTS[row['dept']]} {row['style']} shirt in {COLOURS[row['col']]}"
    return f"{shirt}. Made of {fabric}. Wash at {row['wash']}°C."


def stock(row: Row) -> str:
    count = int(row["stock"])
    left = "In stock" if count > 5 else f"Only {count} left" if count else "Sold out"
    shipping = " Ships free." * (float(row["price"]) >= 40)
    return f"The {row['title']} holds {row['capacity']} ml and costs ${row['price']}. {left}.{shipping}"


def tables(row: Row) -> str | None:
    shape = "square" if row["length"] == row["width"] else "rectangular"
    size = f"{row['length']} x {row['width']} x {row['height']} cm and weighs {int(row['grams']) / 1000:g} kg"
    text = f"{row['name']} is a {shape} table in solid {row['wood'].lower()}. It measures {size}."
    return text if int(row["length"]) >= int(row["width"]) else None


def wine(row: Row) -> str:
    grapes = row["grapes"].split("; ")
    kind = "is a non-vintage red" if row["vintage"] == "NV" else f"{row['vintage']} is a red"
    blend = f"a blend of {listed(grapes)}" if grapes[1:] else f"100% {grapes[0]}"
    organic = " Certified organic." * (row["organic"] == "Y")
    return f"{row['wine']} {kind} from {row['region']}. It is {blend}. {row['abv']}% ABV.{organic}"


FORMULAS: dict[str, Callable[[Row], str | None]] = {
    each.__name__.replace("_", "-"): each
    for each in (bakery, courses, kyusu, meta_titles, regale, sale, shirts, stock, tables, wine)
}
