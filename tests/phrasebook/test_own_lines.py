"""Lines that a user adds to a learned phrasebook are used where they suit, or are named with the reason."""

import random
import shutil

import pytest

import t2t as api
from tests import shop
from tests.tiny import write_csv


def lamps(count, seed):
    generator = random.Random(seed)
    for number in range(count):
        row = {
            "name": shop.english(generator)["name"],
            "kind": generator.choice(["desk lamp", "floor lamp", "lantern"]),
            "colours": ", ".join(generator.sample(["red", "green", "blue", "white"], generator.randint(1, 3))),
            "price": str(generator.randint(20, 200)),
            "dims": generator.choice(["yes", "no"]),
            "tags": ", ".join(generator.sample(["sale", "eco", "new"], 2)),
            "maker": generator.choice(["BRIGHT AND SONS", "LUMO WORKS"]),
            "cord": f"{2 + number % 3}mm cotton",
            "shop": "Porto",
        }
        colours = " or ".join(row["colours"].rsplit(", ", 1))
        text = f"The {row['name']} is a {row['kind']}. Choose from {colours}. Price: ${row['price']}."
        yield row | {"text": text + " Dimmer included." * (row["dims"] == "yes")}


NEW = list(lamps(24, 1))
PRICE, OPENING = '  { text = "Price: ', '  { text = "The {name} is'


@pytest.fixture(
    scope="module", params=[{}, {"max_steps": 2, "fewest_examples": 50, "validate_every": 0}], ids=["counts", "network"]
)
def learned(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lamps")
    results = api.fit(list(lamps(40, 0)), out=folder, **request.param).generate(shop.undescribed(NEW))
    assert [result.text for result in results] == [row["text"] for row in NEW]
    return folder


@pytest.fixture
def write(learned, tmp_path, t2t):
    """The texts and the warnings, with lines beside the one that begins so, or else in a new last part."""

    def run(*lines, beside=None):
        folder = shutil.copytree(learned, tmp_path / "model", dirs_exist_ok=True)
        text, added = (folder / "phrasebook.toml").read_text("utf-8"), "".join(f"  {line},\n" for line in lines)
        assert not beside or beside in text
        text = text.replace(beside, added + beside, 1) if beside else f"{text}\n[[parts]]\nlines = [\n{added}]\n"
        (folder / "phrasebook.toml").write_text(text, "utf-8")
        printed = t2t("generate", folder, write_csv(tmp_path / "new.csv", shop.undescribed(NEW)))
        return printed.out.splitlines(), printed.err

    return run


def with_price(wording):
    return [row["text"].replace(f"Price: ${row['price']}.", wording(row).format(**row)) for row in NEW]


def with_ending(wording):
    return [f"{row['text']} {wording(row).format(**row)}".strip() for row in NEW]


def test_a_line_beside_a_learned_one_takes_its_place(write):
    texts, warnings = write('{ text = "Yours for ${price}." }', beside=PRICE)
    assert texts == with_price(lambda row: "Yours for ${price}.")
    assert "No row uses" not in warnings


def test_an_opening_beside_a_learned_one_takes_its_place(write):
    texts, _ = write('{ text = "Meet {name}, our {kind}." }', beside=OPENING)
    assert texts == [row["text"].replace("The ", "Meet ").replace(" is a ", ", our ") for row in NEW]


@pytest.mark.parametrize("when", ['{ kind = ["lantern"] }', "\"{kind} = 'lantern'\""])
def test_a_line_with_when_takes_only_its_rows(write, when):
    texts, _ = write(f'{{ text = "Just ${{price}}.", when = {when} }}', beside=PRICE)
    assert texts == with_price(lambda row: "Just ${price}." if row["kind"] == "lantern" else "Price: ${price}.")


@pytest.mark.parametrize("step", [1, -1])
def test_the_narrower_line_wins_wherever_it_stands(write, step):
    lines = [
        '{ text = "Yours for ${price}." }',
        '{ text = "A treat at ${price}.", when = "{price} >= 80" }',
        '{ text = "An heirloom at ${price}.", when = "{price} >= 150" }',
    ]
    texts, _ = write(*lines[::step], beside=PRICE)
    words = ["Yours for", "A treat at", "An heirloom at"]
    assert texts == with_price(lambda row: words[sum(int(row["price"]) >= x for x in (80, 150))] + " ${price}.")


@pytest.mark.parametrize("condition", ['says = { kind = "lantern" }', 'when = { kind = ["lantern"] }'])
def test_a_remark_for_one_category_wins_over_one_for_all(write, condition):
    texts, _ = write('{ text = "Plug it in." }', f'{{ text = "Take it outside.", {condition} }}')
    assert texts == with_ending(lambda row: "Take it outside." if row["kind"] == "lantern" else "Plug it in.")


def test_a_new_part_says_a_value_that_the_texts_pass_over(write):
    texts, _ = write('{ text = "It has one brightness.", says = { dims = "no" } }')
    assert texts == with_ending(lambda row: "It has one brightness." * (row["dims"] == "no"))


def test_a_new_part_takes_a_fact_from_a_learned_one(write):
    texts, _ = write('{ text = "Turn it low.", says = { dims = "yes" } }')
    assert texts == [row["text"].replace("Dimmer included.", "Turn it low.") for row in NEW]


def test_a_part_may_only_name_the_product(write):
    assert write('{ text = "Order the {name} today." }')[0] == with_ending(lambda row: "Order the {name} today.")


def test_a_later_sentence_may_repeat_the_name(write):
    texts, _ = write('{ text = "The {name} costs ${price}." }', beside=PRICE)
    assert texts == with_price(lambda row: "The {name} costs ${price}.")


@pytest.mark.parametrize(
    "condition", ['says = { colours = "red" }', 'when = { colours = ["red"] }', "when = \"{colours} has 'red'\""]
)
def test_a_line_may_go_by_an_item_of_a_list_which_is_still_said_whole(write, condition):
    texts, _ = write(f'{{ text = "Red is rare.", {condition} }}')
    assert texts == with_ending(lambda row: "Red is rare." * ("red" in row["colours"]))


def test_each_item_of_a_set_aside_list_gets_its_line(write):
    texts, _ = write(
        '{ text = "On sale.", says = { tags = "sale" } }', '{ text = "Recycled.", says = { tags = "eco" } }'
    )
    said = {"sale": "On sale.", "eco": "Recycled."}
    expected = with_ending(lambda row: " ".join(words for tag, words in said.items() if tag in row["tags"]))
    assert [sorted(text.split()) for text in texts] == [sorted(text.split()) for text in expected]


def test_columns_that_no_text_says_can_be_quoted_and_recased(write):
    texts, _ = write('{ text = "By {maker|title}, with {cord|title}, from {shop}." }')
    makers = {"BRIGHT AND SONS": "Bright And Sons", "LUMO WORKS": "Lumo Works"}
    assert texts == with_ending(lambda row: f"By {makers[row['maker']]}, with {row['cord'][0]}mm Cotton, from Porto.")


def test_a_text_may_be_one_slot(learned, tmp_path):
    folder = shutil.copytree(learned, tmp_path / "model")
    (folder / "phrasebook.toml").write_text('[[parts]]\nlines = [{ text = "{name}" }]\n', "utf-8")
    assert [result.text for result in api.load(folder).generate(NEW)] == [row["name"] for row in NEW]


@pytest.mark.parametrize(
    ("lines", "beside", "reason"),
    [
        (['{ text = "Rare: ${price}.", when = "{price} > 900" }'], PRICE, "no row meets `{price} > 900`"),
        (['{ text = "Rare.", says = { kind = "torch" } }'], None, "no row has kind = torch"),
        (['{ text = "Rare.", when = "{tags} = \'eco\'" }'], None, "write `has` in place of `=`"),
        (['{ text = "Rare {name}." }'], OPENING, "it would leave no line to say kind"),
        (
            ['{ text = "Only ${price}." }', '{ text = "Rare: ${price}." }'],
            PRICE,
            'your "Only ${price}." is used instead',
        ),
    ],
)
def test_a_line_that_no_row_uses_is_named_with_the_reason(write, lines, beside, reason):
    texts, warnings = write(*lines, beside=beside)
    [warning] = [line for line in warnings.splitlines() if "No row uses" in line]
    assert 'your line "Rare' in warning
    assert reason in warning
    assert all(texts)
