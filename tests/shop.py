"""Invented catalogues in several languages, whose texts follow from their rows."""

import random

SYLLABLES = [onset + vowel for onset in "bdfklmnprstv" for vowel in "aeiou"]


def _name(generator):
    return "".join(generator.sample(SYLLABLES, 3)).capitalize()


def english(generator):
    """Every row has every column. Cells are capitalised and texts are not, and a `no` to folding goes unsaid."""
    row = {
        "name": f"{_name(generator)} X{generator.randint(10, 99)}",
        "kind": generator.choice(["Desk", "Armchair", "Ottoman", "Stool", "Easel", "Bench"]),
        "material": generator.choice(["Oak", "Ash", "Pine", "Elm", "Walnut", "Steel", "MDF", "Birch"]),
        "colours": ", ".join(generator.sample(["red", "green", "blue", "white", "black"], generator.randint(1, 3))),
        "price": f"£{generator.randint(20, 900)}",
        "outdoor": generator.choice(["true", "false"]),
        "folding": generator.choice(["yes", "no"]),
        "sku": f"{generator.randrange(10**6):06}",
    }
    kind = row["kind"].lower()
    material = row["material"] if row["material"].isupper() else row["material"].lower()
    *others, last = generator.sample(row["colours"].split(", "), row["colours"].count(",") + 1)
    colours = f"{', '.join(others)} or {last}" if others else last

    def one(words):
        return f"{'an' if words[0] in 'aeiouM' else 'a'} {words}"

    opening = generator.choice([one(f"{material} {kind}"), f"{one(kind)} made of {material}"])
    rest = [
        generator.choice([f"It comes in {colours}.", f"Choose from {colours}."]),
        generator.choice([f"It costs {row['price']}.", f"The price is {row['price']}."]),
        "It can stay in the garden." if row["outdoor"] == "true" else "It can not stay in the garden.",
        *(["It packs flat."] if row["folding"] == "yes" else []),
    ]
    generator.shuffle(rest)
    return row | {"text": " ".join([f"The {row['name']} is {opening}.", *rest])}


def spanish(generator):
    """The colour's ending and the article agree with the kind."""
    kind = generator.choice(["mesa", "silla", "armario", "banco"])
    row = {
        "nombre": _name(generator),
        "tipo": kind,
        "color": generator.choice(["rojo", "negro", "blanco", "amarillo", "morado"]),
        "precio": str(generator.randint(20, 900)),
    }
    article, colour = ("una", row["color"][:-1] + "a") if kind.endswith("a") else ("un", row["color"])
    return row | {"text": f"{row['nombre']} es {article} {kind} {colour} que cuesta {row['precio']} euros."}


def chinese(generator):
    row = {
        "名称": "".join(generator.sample("山水云林风月星海天明华安", 3)),
        "材质": generator.choice(["橡木", "松木", "不锈钢", "玻璃"]),
        "价格": str(generator.randint(20, 900)),
        "防水": generator.choice(["是", "否"]),
    }
    proof = "可以防水" if row["防水"] == "是" else "不能防水"
    return row | {"text": f"{row['名称']}是一张{row['材质']}桌子，售价{row['价格']}元，{proof}。"}


def arabic(generator):
    row = {"name": f"{_name(generator)} Pro", "price": str(generator.randint(20, 900))}
    return row | {"text": f"{row['name']} حاسوب محمول سعره {row['price']} دولار."}


def catalogue(language, count, seed=0):
    generator = random.Random(seed)
    return [language(generator) for _ in range(count)]


def undescribed(rows):
    return [{field: value for field, value in row.items() if field != "text"} for row in rows]
