"""What a phrasebook writes for sheets as shops keep them. There is no network, so the counts choose."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.phrasebooks import by_counts, described, texts
from tests.shop import SYLLABLES

STUFFS = ["wool", "silk", "denim", "tweed"]


def coat(draw):
    return {"stuff": draw.choice(STUFFS), "price": str(draw.randint(20, 99))}


def test_a_blank_cell_drops_its_phrase_and_a_name_alone_gets_nothing():
    model = by_counts(described(coat, "The {name} is cut from {stuff} and costs ${price}."))
    rows = [{"name": "Kit", "price": "7"}, {"name": "Kit", "stuff": "felt"}, {"name": "Kit"}, {"price": "7"}]
    assert texts(model, *rows) == ["The Kit costs $7.", "The Kit is cut from felt.", "", ""]
    assert [result.held_back for result in model.generate(rows)[2:]] == ["too few cells are filled", "name is blank"]


def chest(draw):
    drawers, depth = draw.randint(1, 4), draw.choice([8, 12, 18, 20])
    words = f"{drawers} drawer{'s' * (drawers > 1)} and {'an' if depth in (8, 18) else 'a'} {depth} inch shelf"
    return {"drawers": str(drawers), "depth": str(depth), "_words": words}


@pytest.fixture(scope="module")
def chests():
    return by_counts(described(chest, "The {name} has {_words}."))


@given(drawers=st.integers(1, 10**4), depth=st.integers(2, 999))
@settings(max_examples=60, derandomize=True, deadline=None)
def test_plurals_and_articles_follow_the_number(chests, drawers, depth):
    [text] = texts(chests, {"name": "Kit", "drawers": str(drawers), "depth": str(depth)})
    article = "an" if str(depth)[0] == "8" or depth in (11, 18) else "a"
    phrases = [f"{drawers} drawer{'s' * (drawers > 1)}", f"{article} {depth} inch shelf"]
    assert text in [f"The Kit has {first} and {second}." for first, second in itertools.permutations(phrases)]


def test_a_singular_that_no_text_has_holds_the_row_back():
    model = by_counts(described(lambda draw: {"n": str(draw.randint(2, 9))}, "The {name} has {n} hooks."))
    [result] = model.generate([{"name": "Kit", "n": "1"}])
    assert (result.text, result.omitted, result.held_back) == ("", ["name", "n"], "no wording for n in the singular")


def test_french_elides_and_holds_back_where_spelling_does_not_tell():
    def table(draw):
        wood = draw.choice(["pin", "orme", "noyer", "hêtre", "acacia"])
        return {"bois": wood, "_de": f"d’{wood}" if wood[0] in "ao" else f"de {wood}"}

    model = by_counts(described(table, "La table {name} est faite {_de} et se monte sans outil."))
    found = texts(model, *({"name": "Kit", "bois": wood} for wood in ("ébène", "teck", "hêtre", "hévéa")))
    assert found == [
        f"La table Kit est faite {de} et se monte sans outil." for de in ("d’ébène", "de teck", "de hêtre")
    ] + [""]


def test_a_czech_value_is_inflected_only_as_the_texts_attest():
    forms = {"ocel": "oceli", "bavlna": "bavlny", "sklo": "skla"}

    def cup(draw):
        stuff = draw.choice(list(forms))
        return {"materiál": stuff, "_z": forms[stuff]}

    model = by_counts(described(cup, "Model {name} je z {_z}."), language="cs")
    assert texts(model, *({"name": "Kit", "materiál": stuff} for stuff in ("sklo", "vlna"))) == [
        "Model Kit je z skla.",
        "",
    ]


def test_a_pronoun_follows_the_cell_that_decides_it():
    def seat(draw):
        kind = draw.choice(["Stuhl", "Hocker", "Bank", "Liege"])
        article, pronoun = ("ein", "Er") if kind in ("Stuhl", "Hocker") else ("eine", "Sie")
        return {"art": kind, "preis": str(draw.randint(20, 99)), "_ein": article, "_er": pronoun}

    model = by_counts(described(seat, "{name} ist {_ein} {art}. {_er} kostet {preis} Euro."))
    assert texts(model, *({"name": "Kit", "art": kind, "preis": "5"} for kind in ("Bank", "Stuhl", "Sofa"))) == [
        "Kit ist eine Bank. Sie kostet 5 Euro.",
        "Kit ist ein Stuhl. Er kostet 5 Euro.",
        "",
    ]


@pytest.mark.parametrize(
    ("style", "whole", "short"),
    [
        ("* {name}\n* Cut from {stuff}\n* Only ${price}", "* Kit\n* Cut from felt\n* Only $7", "* Kit\n* Only $7"),
        ("{name}.\n\nCut from {stuff}. Only ${price}.", "Kit.\n\nCut from felt. Only $7.", "Kit.\n\nOnly $7."),
        (
            "<p><b>{name}</b> is here.</p><ul><li>Cut from {stuff}</li><li>Only ${price}</li></ul>",
            "<p><b>Kit</b> is here.</p><ul><li>Cut from felt</li><li>Only $7</li></ul>",
            "<p><b>Kit</b> is here.</p><ul><li>Only $7</li></ul>",
        ),
        (
            "<p>{name} costs ${price}.</p><h3>Cloth:</h3><p>Cut from {stuff}.<br>Returns are free.</p>",
            "<p>Kit costs $7.</p><h3>Cloth:</h3><p>Cut from felt.<br>Returns are free.</p>",
            "<p>Kit costs $7.</p><p>Returns are free.</p>",
        ),
    ],
)
def test_line_breaks_markup_and_boilerplate_stay(style, whole, short):
    model = by_counts(described(coat, style))
    assert texts(model, {"name": "Kit", "stuff": "felt", "price": "7"}, {"name": "Kit", "price": "7"}) == [whole, short]


def test_a_value_stays_text_in_html():
    model = by_counts(described(coat, "<p>{name} is cut from {stuff}.</p>"))
    assert texts(model, {"name": "A <5 & B", "stuff": "felt"}) == ["<p>A &lt;5 &amp; B is cut from felt.</p>"]


@pytest.mark.parametrize("count", [2, 3, 40])
def test_a_list_has_every_item_in_the_cells_order(count):
    def shoe(draw):
        sizes = list(map(str, sorted(draw.sample(range(30, 50), draw.randint(2, 3)))))
        return {"sizes": ", ".join(sizes), "_list": f"{', '.join(sizes[:-1])} and {sizes[-1]}"}

    sizes = list(map(str, random.Random(0).sample(range(100), count)))
    [text] = texts(
        by_counts(described(shoe, "The {name} comes in sizes {_list}.")), {"name": "Kit", "sizes": ", ".join(sizes)}
    )
    assert text == f"The Kit comes in sizes {', '.join(sizes[:-1])} and {sizes[-1]}."


UNHELD = [
    "The {name} costs ${price}. It is woven in {_word}.",
    "The {name} costs ${price} and is woven in {_word}.",
    "The {name} costs ${price} (in {_word}).",
    "The {name} costs ${price} from {_word}.",
]


@pytest.mark.parametrize(
    ("style", "words"),
    [*((style, ["Leek", "Leek", "Otley"]) for style in UNHELD), ("{name} is a {_word} coat.", ["light", "warm"])],
)
def test_a_fact_that_every_text_has_and_no_column_holds_is_asked_for(style, words):
    rows = described(lambda draw: coat(draw) | {"_word": draw.choice(words)}, style)
    [result] = by_counts(rows).generate([{"name": "Kit", "price": "7", "stuff": "felt"}])
    assert not result.text
    assert style.split(". ")[-1].replace("{_word}", "___")[-12:-1] in result.held_back
    assert all(words in result.cure for words in (*words, "Add a column"))


@pytest.mark.parametrize("style", UNHELD)
def test_a_fact_that_only_some_texts_have_and_no_column_holds_is_not_learned(style):
    def make(draw):
        cells = coat(draw)
        wording = draw.choice([style, *["The {name} costs ${price}."] * 2])
        return cells | {"_rest": wording[11:].format(_word=draw.choice(["Leek", "Leek", "Otley"]), **cells)}

    rows = described(make, "The {name} {_rest}")
    assert texts(by_counts(rows), {"name": "Kit", "price": "7", "stuff": "wool"}) == ["The Kit costs $7."]


def test_an_attribute_that_only_some_texts_have_and_no_column_holds_is_not_learned():
    rows = described(
        lambda draw: coat(draw) | {"_how": draw.choice(["an airy", "a warm", "a", "a"])},
        "{name} is {_how} coat of {stuff}.",
    )
    assert texts(by_counts(rows), {"name": "Kit", "stuff": "felt"}) == ["Kit is a coat of felt."]


@pytest.mark.parametrize(
    ("typed", "written", "cell", "expected"),
    [
        ("{:.6f}".format, "{:.2f}".format, "15.500000", "15.50"),
        ("{:.2f}".format, "{:.2f}".format, "15.5", "15.50"),
        ("{:g}".format, lambda price: f"{price:.2f}".replace(".", ","), "7", "7,00"),
        ("{:g}".format, "{:,.2f}".format, "12345.5", "12,345.50"),
        ("{:.6f}".format, "{:.2f}".format, "15.555000", None),
        ("{:g}".format, "{:g}".format, "N/A", None),
    ],
)
def test_a_number_takes_the_texts_format_and_is_never_rounded(typed, written, cell, expected):
    def priced(draw):
        price = draw.randint(40, 4000) / 2
        return {"price": typed(price), "_price": written(price)}

    model = by_counts(described(priced, "The {name} costs ${_price}."))
    assert texts(model, {"name": "Kit", "price": cell}) == [f"The Kit costs ${expected}." if expected else ""]


def test_equal_numbers_go_to_their_own_slots():
    rows = described(
        lambda draw: {key: str(draw.randint(2, 4)) for key in "ab"}, "{name} weighs {b} kg. It costs ${a}."
    )
    assert texts(by_counts(rows), {"name": "Kit", "a": "8", "b": "9"}) == ["Kit weighs 9 kg. It costs $8."]


def test_texts_that_ignore_their_rows_give_no_text():
    rows = described(lambda draw: {"_words": " ".join(draw.choices(STUFFS, k=9))}, "{_words}.")
    [result] = by_counts(rows).generate([{"name": "Kit"}])
    assert (result.text, result.held_back) == ("", "no sentence of the texts follows from its row")


def test_a_value_with_words_of_its_own_is_never_quoted():
    def chest(draw):
        count = draw.choice([0, 0, 2, 3, 4])
        return {"drawers": str(count), "_words": f"{count} drawers hide inside." if count else "Drawers? None."}

    model = by_counts(described(chest, "{name} is here. {_words}"))
    found = texts(model, *({"name": "Kit", "drawers": count} for count in "07"))
    assert found == ["Kit is here. Drawers? None.", "Kit is here. 7 drawers hide inside."]


def test_an_adjective_takes_the_ending_that_its_noun_asks_for():
    endings = {"Tisch": "er", "Stuhl": "er", "Bett": "es", "Regal": "es"}

    def piece(draw):
        kind, colour = draw.choice(list(endings)), draw.choice(["grün", "blau", "braun"])
        return {"art": kind, "farbe": colour, "_farbe": colour + endings[kind]}

    model = by_counts(described(piece, "{name} ist ein {_farbe} {art}.", 50))
    found = texts(model, *({"name": "Kit", "art": kind, "farbe": "blau"} for kind in ("Bett", "Stuhl", "Sofa")))
    assert found == ["Kit ist ein blaues Bett.", "Kit ist ein blauer Stuhl.", ""]


@pytest.mark.parametrize(
    ("style", "joint"), [("<p>{name}.</p><ul><li>{_items}</li></ul>", "</li><li>"), ("{name}\n- {_items}", "\n- ")]
)
def test_a_list_may_have_a_line_for_each_item(style, joint):
    def kit(draw):
        items = draw.sample(STUFFS, draw.randint(1, 3))
        return {"items": ", ".join(items), "_items": joint.join(items)}

    [text] = texts(by_counts(described(kit, style)), {"name": "Kit", "items": "pins, tape, chalk, thread"})
    assert text == style.format(name="Kit", _items=joint.join(["pins", "tape", "chalk", "thread"]))


def test_phrases_that_share_their_last_words_never_go_without_them():
    def radio(draw):
        band, plug = draw.choice(["medium", "long", "short"]), draw.choice(["mains", "car", "solar"])
        style = draw.choice(
            ["has a {0} and {1} mode", "has a {0} mode", "has a {1} mode", "has a {0} mode and a {1} mode"]
        )
        cells = {"band": band * ("{0}" in style), "plug": plug * ("{1}" in style)}
        return cells | {"_words": style.format(band, plug)}

    model = by_counts(described(radio, "The {name} {_words}."))
    rows = [{"name": "Kit", "band": band, "plug": plug} for band, plug in (("long", "car"), ("long", ""), ("", "car"))]
    for result in model.generate(rows, n_best=10):
        assert all(each.text.endswith(" mode.") for each in [result, *result.alternatives])


def test_a_line_that_is_only_its_value_gives_way_unless_most_values_have_had_it():
    def lamp(draw):
        finish, is_bare = draw.choice(SYLLABLES) + "ne", draw.random() < 0.15
        return coat(draw) | {"finish": finish, "_words": f"has a {finish}" if is_bare else f"has a {finish} finish"}

    model = by_counts(described(lamp, "The {name} costs ${price}. It {_words}."))
    [result] = model.generate([{"name": "Kit", "price": "7", "finish": "green"}], n_best=5)
    assert [each.text for each in [result, *result.alternatives]] == ["The Kit costs $7. It has a green finish."]


def test_features_that_are_said_only_when_present_combine_freely():
    features = {"tub": "a hot tub", "wifi": "free internet", "parking": "private parking"}

    def cottage(draw):
        cells = {name: draw.choice(["yes", "no"]) for name in features}
        *others, last = [words for name, words in features.items() if cells[name] == "yes"] or [""]
        words = " and ".join(filter(None, [", ".join(others), last]))
        return coat(draw) | cells | {"_words": words and f"We provide {words}."}

    model = by_counts(described(cottage, "{name} costs ${price}. {_words}", 100))
    for answers in itertools.product(["yes", "no"], repeat=3):
        [text] = texts(model, {"name": "Kit", "price": "7"} | dict(zip(features, answers, strict=True)))
        assert text and [words in text for words in features.values()] == [each == "yes" for each in answers]


def test_last_words_that_always_follow_their_beginning_are_a_paraphrase():
    def coffee(draw):
        note = draw.choice(["cherry", "cocoa", "lemon", "plum"])
        return coat(draw) | {"note": note, "_words": draw.choice(["Expect {}", "We get {} in the cup"]).format(note)}

    model = by_counts(described(coffee, "{name} costs ${price}. {_words}."))
    [result] = model.generate([{"name": "Kit", "price": "7", "note": "fig"}], n_best=5)
    assert "Kit costs $7. We get fig in the cup." in [each.text for each in [result, *result.alternatives]]


def stocked(draw):
    left = draw.choice([2, 3, *range(20, 90, 9)])
    return {"price": str(draw.randint(20, 99)), "stock": str(left), "_left": "In stock" if left > 5 else "Going fast"}


def test_a_sentence_that_a_few_texts_cannot_place_is_never_just_dropped():
    rows = described(stocked, "The {name} costs ${price}. {_left}.", 5)
    assert len({row["text"].split(". ")[1] for row in rows}) == 2
    found = texts(by_counts(rows), *({"name": "Kit", "price": "7", "stock": left} for left in ("1", "47")))
    assert found[0] in ("", "The Kit costs $7. Going fast.") and found[1] in ("", "The Kit costs $7. In stock.")


def test_constant_wording_that_names_a_column_suits_only_the_values_that_it_had():
    rows = described(lambda draw: coat(draw) | {"stock": str(draw.randint(20, 90))}, "{name} costs ${price}. In stock.")
    found = texts(by_counts(rows), *({"name": "Kit", "price": "7", "stock": left} for left in ("50", "0")))
    assert found == ["Kit costs $7. In stock.", ""]


def test_a_difference_of_nought_that_no_text_has_holds_the_row_back():
    def make(draw):
        wool = draw.randrange(30, 95, 5)
        return {"wool": str(wool), "_rest": 100 - wool}

    model = by_counts(described(make, "The {name} is {wool}% wool and {_rest}% nylon."))
    found = texts(model, {"name": "Kit", "wool": "96"}, {"name": "Kit", "wool": "100"})
    assert found == ["The Kit is 96% wool and 4% nylon.", ""]


def test_marks_that_blank_cells_bring_together_absorb_each_other():
    given = [
        ("Red", "9"),
        ("Tan", "8"),
        ("Red", ""),
        ("", "7"),
        ("Grey", "6"),
        ("Tan", ""),
        ("Grey", "8"),
        ("Red", "7"),
    ]
    details = iter(given)

    def make(draw):
        shade, size = next(details)
        return {"shade": shade, "size": size, "_both": ", ".join(filter(None, [shade, size and f"UK {size}"]))}

    model = by_counts(described(make, "{name} Boot - {_both} | Tread", len(given)))
    assert texts(model, {"name": "Kit", "size": "5"})[0] in ("Kit Boot - UK 5 | Tread", "")
    assert texts(model, {"name": "Kit"})[0] in ("Kit Boot | Tread", "")


def test_a_list_that_the_text_adds_a_name_to_has_one_conjunction():
    def make(draw):
        shops = draw.sample(["Leek", "Otley", "Ripon", "Thirsk"], draw.randint(1, 3))
        return {"shops": ", ".join(shops)}

    model = by_counts(described(make, "The {name} is sold in {shops} and Etsy."))
    assert texts(model, {"name": "Kit", "shops": "Hull, York"}) == ["The Kit is sold in Hull, York and Etsy."]


def test_each_family_of_products_keeps_its_own_style():
    styles = {
        "lamp": "{name} lamp\nPower: {size} W\nFitting: {stuff}",
        "rug": "Warm your floor with the {name}, a rug of {stuff} that is {size} cm long. Shake it out weekly.",
        "vase": "Hand-thrown {stuff} vase, {size} cm tall, from the {name} range.",
    }

    def make(draw):
        cells = {"kind": draw.choice(list(styles)), "size": str(draw.randint(10, 99)), "stuff": draw.choice(STUFFS)}
        return cells | {"_text": styles[cells["kind"]]}

    rows = [row | {"text": row["text"].format(**row)} for row in described(make, "{_text}", 45)]
    new = [{"name": "Kit", "kind": kind, "size": "7", "stuff": "felt"} for kind in (*styles, "chair")]
    assert texts(by_counts(rows), *new) == [*(styles[row["kind"]].format(**row) for row in new[:3]), ""]


def test_texts_that_were_cut_at_one_length_teach_no_broken_word():
    style = (
        "The {name} is cut from {stuff} and costs ${price}. It is lined throughout, and finished by hand in our shop."
    )
    rows = [row | {"text": row["text"][:90]} for row in described(coat, style)]
    found = texts(by_counts(rows), {"name": "Kit", "stuff": "felt", "price": "7"})
    assert found == ["The Kit is cut from felt and costs $7."]


def test_a_gap_in_a_few_texts_asks_for_more_of_them_and_not_for_a_column():
    rows = described(lambda draw: coat(draw) | {"_town": draw.choice(["Leek", "Otley"])}, "{name} is from {_town}.", 4)
    [result] = by_counts(rows).generate([{"name": "Kit", "price": "7"}])
    assert "too few texts" in result.held_back and "Describe more" in result.cure


@pytest.mark.parametrize("lead", ["Inside you will find", "Ask about the finish of"])
def test_a_sentence_is_not_begun_for_a_row_that_has_nothing_to_put_in_it(lead):
    def make(draw):
        cells = {"finish": draw.choice(STUFFS), "pegs": draw.randint(2, 9), "cord": draw.randint(20, 70)}
        cells[draw.choice(["pegs", "cord", "_none"])] = ""
        things = [f"{cells['pegs']} pegs"] * bool(cells["pegs"]) + [f"{cells['cord']} cm of cord"] * bool(cells["cord"])
        return cells | {"_things": " and ".join(things)}

    model = by_counts(described(make, f"The {{name}} tent is made of {{finish}}. {lead} {{_things}}."))
    assert texts(model, {"name": "Kit", "finish": "silk"}, {"name": "Kit", "finish": "silk", "pegs": "4"}) == [
        "The Kit tent is made of silk.",
        f"The Kit tent is made of silk. {lead} 4 pegs.",
    ]
