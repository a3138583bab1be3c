"""Words that change with another cell. Every wording that a row may get must be right, not only the likeliest."""

import datetime
import itertools
import random

import pytest

import t2t
from t2t.inference.folder import read_description
from tests.phrasebooks import by_counts, described


def all_texts(model, **row):
    [result] = model.generate([{"name": "Kit"} | row], n_best=8)
    return {each.text for each in [result, *result.alternatives] if each.text}


def check(make, style, unseen=None, **settings):
    """New rows of the style get their own text and no other."""
    model = by_counts(described(make, style, 40), **settings)
    draw = random.Random(1)
    for cells in (make(draw) for _ in range(25)):
        row = {name: cell for name, cell in cells.items() if name[0] != "_"}
        assert all_texts(model, **row) == {style.format(name="Kit", **cells)}
    if unseen:
        assert all_texts(model, **row | unseen) == set()


def test_spanish_articles_adjectives_and_participles_follow_the_kind():
    def piece(draw):
        kind = draw.choice(["mesa", "silla", "banco", "estante"])
        ending, colour, built = "oa"[kind[-1] == "a"], draw.choice(["negr", "roj"]), draw.choice(["sí", "no"])
        words = f"Llega montad{ending}" if built == "sí" else f"Hay que armarl{ending} en casa"
        noun = f"{'una' if ending == 'a' else 'un'} {kind} {colour}{ending}"
        return {"tipo": kind, "color": colour + "o", "listo": built, "_noun": noun, "_words": words}

    check(piece, "{name} es {_noun}. {_words}.", {"tipo": "sofá"})


def test_german_pronouns_tell_apart_the_genders_that_share_an_article():
    def tool(draw):
        kind, article, pronoun = draw.choice(
            [("Hammer", "ein", "Er"), ("Hobel", "ein", "Er"), ("Beil", "ein", "Es"), ("Zange", "eine", "Sie")]
        )
        return {"Art": kind, "Gewicht": str(draw.randint(100, 900)), "_article": article, "_pronoun": pronoun}

    check(tool, "{name} ist {_article} {Art}. {_pronoun} wiegt {Gewicht} g.")


def test_a_pair_of_words_after_a_number_states_a_cell_that_neither_word_does(tmp_path):
    def hub(draw):
        kind = draw.choice(["k1", "k2", "k3"])
        turbo = "no" if kind == "k3" else draw.choice(["yes", "no"])
        speed = draw.choice(["rapid", "plain"]) if kind == "k3" else "rapid" if turbo == "yes" else "plain"
        noun = "slots" if kind == "k3" else "ports"
        return {"count": str(draw.randint(2, 9)), "kind": kind, "turbo": turbo, "_words": f"{speed} {noun}"}

    t2t.fit(described(hub, "{name} has {count} {_words}.", 90), out=tmp_path)
    assert read_description(tmp_path).book.fields["turbo"].required


def test_an_elided_article_says_nothing_of_the_gender():
    def seat(draw):
        kind, lead, ending = draw.choice(
            [("chaise", "La ", "e"), ("assise", "L'", "e"), ("banc", "Le ", ""), ("escabeau", "L'", "")]
        )
        return {"type": kind, "prix": str(draw.randint(20, 99)), "_lead": lead, "_ending": ending}

    check(seat, "{_lead}{type} {name} est vendu{_ending} à {prix} €.")


def test_a_plural_kind_takes_plural_verbs_and_pronouns():
    def garment(draw):
        kind = draw.choice(["coat", "shirt", "jeans", "shorts"])
        words = ("are", "They cost") if kind[-1] == "s" else ("is", "It costs")
        cells = {"kind": kind, "stuff": draw.choice(["wool", "linen"]), "price": str(draw.randint(20, 99))}
        return cells | dict(zip(("_is", "_costs"), words, strict=True))

    check(garment, "The {name} {kind} {_is} made of {stuff}. {_costs} ${price}.", {"kind": "gloves"})


def test_a_plural_kind_that_no_text_has_takes_no_singular_verb():
    rows = described(lambda draw: {"kind": draw.choice(["coat", "shirt"])}, "The {name} {kind} is here.")
    model = by_counts(rows)
    assert all_texts(model, name="Hermes", kind="scarf") == {"The Hermes scarf is here."}
    assert all_texts(model, kind="gloves") == set()


def test_a_noun_from_a_cell_follows_its_count():
    def ring(draw):
        count, stone = draw.choice([1, 1, 2, 3]), draw.choice(["opal", "pearl"])
        return {"count": str(count), "stone": stone, "_s": "s" * (count > 1)}

    check(ring, "The {name} is set with {count} {stone}{_s}.", {"stone": "ruby", "count": "2"})


def test_an_ordinal_takes_its_own_ending():
    def flat(draw):
        floor, ending = draw.choice([(1, "st"), (2, "nd"), (4, "th"), (7, "th")])
        return {"floor": str(floor), "_ending": ending}

    model = by_counts(described(flat, "{name} is on the {floor}{_ending} floor."))
    for floor, written in {"21": "21st", "11": "11th", "32": "32nd", "3": "3rd", "0": None}.items():
        assert all_texts(model, floor=floor) == ({f"Kit is on the {written} floor."} if written else set())


def test_equal_counts_keep_their_own_nouns():
    def flat(draw):
        counts = {room: draw.choice([1, 1, 2]) for room in ("bedrooms", "bathrooms")}
        words = " and ".join(f"{count} {room[: -1 if count == 1 else None]}" for room, count in counts.items())
        return {room: str(count) for room, count in reversed(counts.items())} | {"_words": words}

    model = by_counts(described(flat, "{name} has {_words}.", 20))
    found = all_texts(model, bedrooms="1", bathrooms="2")
    assert found and all("1 bedroom" in text and "2 bathrooms" in text for text in found)


def listed(items, last=" and "):
    return last.join(filter(None, [", ".join(items[:-1]), items[-1]]))


def some_of(words):
    return lambda draw: draw.sample(words.split(), draw.randint(1, 3))


@pytest.mark.parametrize(
    ("items", "wording"),
    [
        ("Merlot Syrah Malbec Gamay", lambda own: f"It is {'a blend of' if own[1:] else 'made from'} {listed(own)}"),
        (
            "red blue green white",
            lambda own: f"It comes in {listed(own)} versions" if own[1:] else f"It comes in one {own[0]} version",
        ),
        ("pink blue white mauve", lambda own: f"{listed(own).capitalize()} flowers open in May"),
        ("oak ash elm yew", lambda own: f"It smells {listed([f'of {each}' for each in own])}"),
    ],
)
def test_a_list_has_the_wording_of_its_length(items, wording):
    def make(draw):
        own = some_of(items)(draw)
        return {"price": str(draw.randint(20, 99)), "sorts": ", ".join(own), "_words": wording(own)}

    check(make, "{name} costs ${price}. {_words}.")


def test_a_negation_or_a_both_never_reaches_another_phrase():
    wordings = {
        ("yes", "yes"): "both organic and vegan",
        ("yes", "no"): "organic but not vegan",
        ("no", "yes"): "vegan but not organic",
        ("yes", ""): "organic",
        ("no", ""): "not organic",
        ("", "yes"): "vegan",
    }

    def wine(draw):
        (organic, vegan), words = draw.choice(list(wordings.items()))
        return {"price": str(draw.randint(8, 99)), "organic": organic, "vegan": vegan, "_words": words}

    model = by_counts(described(wine, "{name} costs ${price}. It is {_words}.", 60))
    for organic, vegan in itertools.product(["yes", "no", ""], ["yes", ""]):
        found = all_texts(model, price="9", organic=organic, vegan=vegan)
        assert found and not any("not organic and" in text or "both organic." in text for text in found)


@pytest.mark.parametrize(
    ("style", "pattern"),
    [
        ("{name} opens on {_day}.", "{0.day} {0:%B %Y}"),
        ("{name} opens on {_day}.", "{0:%B} {0.day}, {0.year}"),
        ("{name} beginnt am {_day} in der Stadt.", "{0:%d.%m.%Y}"),
    ],
)
def test_a_date_is_written_as_the_texts_write_it(style, pattern):
    def course(draw):
        day = datetime.date(2027, draw.randint(1, 12), draw.randint(1, 28))
        return {"start": str(day), "_day": pattern.format(day)}

    check(course, style, {"start": "soon"})


def test_words_for_small_numbers_are_not_said_of_large_ones():
    def food(draw):
        stock = draw.choice([draw.randint(1, 9)] * 2 + [draw.randint(40, 900)])
        return {
            "price": str(draw.randint(10, 39)),
            "stock": str(stock),
            "_words": f"Only {stock} left!" if stock < 10 else "",
        }

    model = by_counts(described(food, "{name} costs ${price}. {_words}"))
    assert "Kit costs $12. Only 4 left!" in all_texts(model, price="12", stock="4")
    assert all_texts(model, price="12", stock="250") <= {"Kit costs $12."}


@pytest.mark.parametrize("mark", " .")
def test_a_price_with_a_mark_in_its_thousands_is_kept(mark):
    def desk(draw):
        price = draw.randint(1000, 9000)
        return {"trä": draw.choice(["ek", "furu"]), "pris": str(price), "_price": f"{price:,}".replace(",", mark)}

    check(desk, "{name} är av {trä}. Den kostar {_price} kr.")


def test_sentences_without_spaces_get_none_between_them():
    def bag(draw):
        return {"重さ": str(draw.randint(100, 900)), "価格": str(draw.randint(10, 99))}

    check(bag, "{name}の重さは{重さ}グラムです。価格は{価格}円です。")


def test_a_word_follows_the_length_of_a_list_in_another_sentence():
    def book(draw):
        own = some_of("Ames Bell Cole Dunn")(draw)
        cells = {"by": ", ".join(own), "copies": str(draw.randint(20, 99))}
        return cells | {"_by": listed(own), "_authors": "authors" if own[1:] else "author"}

    check(book, "{name} is by {_by}. We have {copies} signed {_authors} copies.")


def test_a_thousand_grams_are_no_quote_of_one():
    def bag(draw):
        grams = draw.choice([250, 500, 1000])
        return {"grams": str(grams), "_size": "1 kg" if grams == 1000 else f"{grams} g"}

    model = by_counts(described(bag, "{name} comes in a {_size} bag."))
    assert all_texts(model, grams="300") == {"Kit comes in a 300 g bag."}
    assert all_texts(model, grams="750") == set()


def test_only_a_whole_price_ends_with_a_dash():
    def plant(draw):
        price = f"{draw.randint(3, 40)}.{draw.choice(['00', '00', '50', '95'])}"
        return {"prijs": price, "_price": price.replace(".00", ",-").replace(".", ",")}

    check(plant, "De {name} is nu voor € {_price} te koop.")


def test_the_articles_of_a_language_that_is_not_described_are_learned():
    def toy(draw):
        kind, article, pronoun = draw.choice(
            [("bil", "en", "Den"), ("båd", "en", "Den"), ("tog", "et", "Det"), ("fly", "et", "Det")]
        )
        return {"type": kind, "pris": str(draw.randint(20, 99)), "_article": article, "_pronoun": pronoun}

    check(toy, "{name} er {_article} {type}. {_pronoun} koster {pris} kroner.", language="da")


def test_a_fix_never_leaves_a_word_that_agreed_with_the_old_value():
    def tool(draw):
        kind, article, ending = draw.choice([("Hammer", "ein", "er"), ("Hobel", "ein", "er"), ("Beil", "ein", "es")])
        colour = draw.choice(["rot", "blau"])
        cells = {"Art": kind, "Farbe": colour, "Gewicht": str(draw.randint(100, 900))}
        return cells | {"_noun": f"{article} {colour}{ending} {kind}", "_pronoun": ending.capitalize()}

    model = by_counts(described(tool, "{name} ist {_noun}. {_pronoun} wiegt {Gewicht} g.", 40))
    row = {
        "name": "Kit",
        "Art": "Beil",
        "Farbe": "rot",
        "Gewicht": "7",
        "text": "Kit ist ein rotes Beil. Es wiegt 7 g.",
    }
    colour, kind = model.check([row | {"Farbe": "blau"}, row | {"Art": "Hammer"}])
    assert (colour.fixed, kind.stale, kind.fixed) == (
        "Kit ist ein blaues Beil. Es wiegt 7 g.",
        ["Art"],
        "Kit ist ein roter Hammer. Er wiegt 7 g.",
    )
