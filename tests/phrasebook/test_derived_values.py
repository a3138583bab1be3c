"""Values that a text derives from its cells are learned as slots, and written for rows that no text has shown."""

import datetime

import babel
import openpyxl
import pytest

from tests.phrasebooks import by_counts, described
from tests.tiny import write_csv

MAKERS = {"BRAMLEY": "Bramley", "OSTE": "Oste", "VAN LOO": "Van Loo", "QUILL": "Quill"}


def text_of(model, **cells):
    [result] = model.generate([{"name": "Kit", **cells}])
    return result.text


def day(draw):
    return datetime.date(2028, 1, 1) + datetime.timedelta(draw.randrange(700))


def ordinal(number):
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


@pytest.mark.parametrize(("cell", "written"), [("HOLT", "Holt"), ("O'NEARY", "O'Neary"), ("MCTAVIE", "McTavie")])
def test_a_cell_in_capitals_is_recased_as_the_texts_do(cell, written):
    def make(draw):
        maker = draw.choice(list(MAKERS))
        return {"maker": maker, "_maker": MAKERS[maker]}

    model = by_counts(described(make, "The {name} stool comes from {_maker}."))
    assert text_of(model, maker=cell) == f"The Kit stool comes from {written}."


@pytest.mark.parametrize(("code", "bore"), [("PX/22/918", "22"), ("PX/7.5/104", "7.5")])
def test_a_part_of_a_cell_is_found_by_its_position(code, bore):
    def make(draw):
        bore = draw.choice([10, 15, 20, 25, 32])
        return {"code": f"PX/{bore}/{draw.randint(100, 999)}", "_bore": bore}

    model = by_counts(described(make, "The {name} pipe has a bore of {_bore} mm."))
    assert text_of(model, code=code) == f"The Kit pipe has a bore of {bore} mm."


def test_a_cell_that_the_title_holds_is_not_said_twice():
    def make(draw):
        shade, thing = draw.choice(["Teal", "Rust", "Sand"]), draw.choice(["Mug", "Jug", "Bowl"])
        is_named = draw.random() < 0.5
        title = f"{shade} {thing}" if is_named else thing
        return {"title": title, "shade": shade, "_shade": "" if is_named else f" / {shade}"}

    model = by_counts(described(make, "{name} {title}{_shade} / Stoneware"))
    assert text_of(model, title="Plum Cup", shade="Plum") == "Kit Plum Cup / Stoneware"
    assert text_of(model, title="Cup", shade="Plum") == "Kit Cup / Plum / Stoneware"


@pytest.mark.parametrize(
    ("style", "written"),
    [
        (lambda x: f"{ordinal(x.day)} {x:%B %Y}", ["1st May 2031", "22nd July 2031", "13th March 2031"]),
        (lambda x: f"{x:%B} {ordinal(x.day)}", ["May 1st", "July 22nd", "March 13th"]),
    ],
)
@pytest.mark.parametrize("time", ["", " 0:00:00", " 23:59:59"])
def test_a_day_is_an_ordinal_and_the_cells_time_does_not_matter(style, written, time):
    def make(draw):
        date = day(draw)
        return {"opens": f"{date}{time}", "_date": style(date)}

    model = by_counts(described(make, "The {name} fair opens on {_date}."))
    found = [text_of(model, opens=date + time) for date in ("2031-05-01", "2031-07-22", "2031-03-13")]
    assert found == [f"The Kit fair opens on {date}." for date in written]


def test_french_has_an_ordinal_only_for_the_first_day():
    months = {3: "mars", 5: "mai", 6: "juin", 10: "octobre"}

    def make(draw):
        date = datetime.date(2028, draw.choice(list(months)), draw.choice([1, *range(1, 29, 3)]))
        return {"début": str(date), "_date": f"{'1er' if date.day == 1 else date.day} {months[date.month]} 2028"}

    model = by_counts(described(make, "La foire {name} ouvre le {_date} et elle est gratuite."))
    found = [text_of(model, début=date) for date in ("2031-04-01", "2031-04-21")]
    assert found == [f"La foire Kit ouvre le {x} avril 2031 et elle est gratuite." for x in ("1er", "21")]


def test_a_workbooks_short_date_is_written_as_the_texts_write_it(t2t, tmp_path):
    def make(draw):
        date = day(draw)
        return {"opens": date, "_date": f"{date:%B} {date.day}, {date.year}"}

    book = openpyxl.Workbook()
    book.active.append(["name", "opens", "description"])
    for row in [*described(make, "The {name} fair opens on {_date}."), {"name": "Kit", "x": datetime.date(2031, 2, 3)}]:
        book.active.append(list(row.values()))
        book.active.cell(book.active.max_row, 2).number_format = "mm-dd-yy"
    book.save(tmp_path / "fairs.xlsx")
    t2t("train", tmp_path / "fairs.xlsx", "--out", tmp_path / "model")
    printed = t2t("generate", tmp_path / "model", tmp_path / "fairs.xlsx").out
    assert printed.splitlines()[-1] == "The Kit fair opens on February 3, 2031."


def test_spanish_o_becomes_u_before_an_o():
    def make(draw):
        tones = draw.sample(["negro", "gris", "crema", "lila"], draw.randint(1, 3))
        return {"tonos": ", ".join(tones), "_tonos": " o ".join(filter(None, [", ".join(tones[:-1]), tones[-1]]))}

    model = by_counts(described(make, "El cojín {name} se ofrece en {_tonos} y es de algodón."))
    assert text_of(model, tonos="gris, oliva") == "El cojín Kit se ofrece en gris u oliva y es de algodón."
    assert text_of(model, tonos="oliva, gris") == "El cojín Kit se ofrece en oliva o gris y es de algodón."


def test_a_russian_fraction_takes_its_own_ending():
    words = {"1": "метр", "21": "метр", "3": "метра", "24": "метра", "7": "метров", "12": "метров", "2,5": "метра"}

    def make(draw):
        length = draw.choice(list(words))
        return {"длина": length, "_word": words[length]}

    model = by_counts(described(make, "Кабель {name} имеет длину {длина} {_word}."))
    assert text_of(model, длина="1,375") == "Кабель Kit имеет длину 1,375 метра."
    assert text_of(model, длина="31") == "Кабель Kit имеет длину 31 метр."


def test_slovene_has_its_own_plural_classes_and_not_a_neighbours(t2t, tmp_path):
    words = {1: "predal", 3: "predale", 4: "predale", 5: "predalov", 8: "predalov"}

    def make(draw):
        count = draw.choice(list(words))
        return {"število": str(count), "_word": words[count]}

    style = "Omara {name} ima {število} {_word}. Izdelana je iz masivnega lesa in je primerna za vsako dnevno sobo."
    model = by_counts(described(make, style))
    assert text_of(model, število="103").startswith("Omara Kit ima 103 predale.")
    assert not text_of(model, število="2"), "no text shows the dual"


@pytest.mark.parametrize(
    ("style", "code"),
    [
        ("Omara {name} je visoka {size} cm. Izdelana je iz masivnega lesa in je primerna za vsako dnevno sobo.", "sl"),
        ("Ang mesang {name} ay may habang {size} sentimetro. Ito ay gawa sa matibay na kahoy at mura.", "fil"),
    ],
)
def test_training_prints_the_language_that_it_identified(t2t, tmp_path, style, code):
    write_csv(tmp_path / "sheet.csv", described(lambda draw: {"size": draw.randint(50, 200)}, style))
    printed = t2t("train", tmp_path / "sheet.csv", "--out", tmp_path / "model")
    assert babel.Locale(code).english_name in printed.out + printed.err
    assert f'language = "{code}"' in (tmp_path / "model" / "phrasebook.toml").read_text("utf-8")


def test_digits_are_grouped_as_the_texts_group_them():
    def make(draw):
        lakhs, rest = draw.randint(1, 99), draw.randrange(10_000, 99_000, 500)
        return {"price": f"{lakhs}{rest}", "_price": f"{lakhs},{rest:,}"}

    model = by_counts(described(make, "The {name} tractor costs ₹{_price}."))
    assert text_of(model, price="123456789") == "The Kit tractor costs ₹12,34,56,789."


def test_a_point_in_a_column_of_whole_grams_parts_thousands_or_holds_the_row_back(t2t, tmp_path):
    rows = described(lambda draw: {"Gewicht": draw.randint(900, 2400)}, "Der Topf {name} wiegt {Gewicht} g.")
    lines = ["name;Gewicht;Beschreibung", *(";".join(map(str, row.values())) for row in rows), "Kit;1.475;"]
    (tmp_path / "töpfe.csv").write_text("\n".join(lines), "utf-8")
    t2t("train", tmp_path / "töpfe.csv", "--out", tmp_path / "model", "--text-column", "Beschreibung")
    printed = t2t("generate", tmp_path / "model", tmp_path / "töpfe.csv").out
    assert printed.split("\n")[len(rows)] in ("Der Topf Kit wiegt 1475 g.", "")


def test_an_entity_in_a_cell_is_its_character():
    def make(draw):
        cloth = draw.choice(["Aerix&reg; mesh", "Wool", "Duvel&trade; fleece", "Cotton"])
        price = draw.randrange(40, 180) / 2
        typed = cloth.replace("&reg;", "®").replace("&trade;", "™")
        return {"cloth": cloth, "price": f"{price:g}", "_cloth": typed, "_price": f"{price:.2f}"}

    model = by_counts(described(make, "<p>The {name} is sewn from {_cloth}.</p><p>It costs ${_price}.</p>"))
    assert text_of(model, cloth="Norva&reg; knit", price="41.5") == (
        "<p>The Kit is sewn from Norva® knit.</p><p>It costs $41.50.</p>"
    )


def test_a_sum_of_two_cells_and_a_scale_are_slots():
    def make(draw):
        crew, guests, grams = draw.randint(2, 9), draw.randint(10, 80), draw.randrange(1200, 90_000, 100)
        return {"crew": crew, "guests": guests, "grams": grams, "_all": crew + guests, "_kg": f"{grams / 1000:g}"}

    model = by_counts(described(make, "The {name} raft carries {_all} people. It weighs {_kg} kg."))
    assert text_of(model, crew=3, guests=104, grams=2500) == "The Kit raft carries 107 people. It weighs 2.5 kg."


def test_a_price_has_two_decimals_or_none_and_a_trade_mark_keeps_its_capital():
    def make(draw):
        cloth = draw.choice(["Wool", "Linen", "Cotton"])
        return {"cloth": cloth, "_cloth": cloth.lower(), "price": draw.randint(20, 90)}

    model = by_counts(described(make, "The {name} is sewn from {_cloth}. It costs ${price}."))
    assert text_of(model, cloth="Norva® Knit", price="41.5") == "The Kit is sewn from Norva® knit. It costs $41.50."
    assert text_of(model, cloth="Silk", price="41.0") == "The Kit is sewn from silk. It costs $41."
