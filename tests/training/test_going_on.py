"""--start-from, --resume and --overwrite with a phrasebook that belongs to its user."""

import logging
import random

import pytest

import t2t as api
from t2t.training import fit, run_folder
from tests import shop


def mugs(count, seed=0, text=None, **cells):
    """No described price lies between 39 and 60."""
    generator = random.Random(seed)
    rows = []
    for _ in range(count):
        row = {
            "name": shop.english(generator)["name"],
            "glaze": generator.choice(["matt", "gloss"]),
            "handles": str(generator.randint(1, 3)),
            "price": str(generator.choice([*range(10, 40), *range(60, 90)])),
            "lid": "",
        } | cells
        rows.append(row | {"text": (text or described)(row)})
    return rows


def described(row):
    feel = {"matt": "It is soft to hold.", "gloss": "It catches the light.", "raw": "It shows the bare clay."}
    sentences = [
        f"The {row['name']} costs ${row['price']}.",
        f"It has {row['handles']} handle{'s' * (row['handles'] != '1')}.",
        feel[row["glaze"]],
        *["A lid keeps tea warm."] * bool(row["lid"]),
        *["Ships free."] * (int(row["price"]) >= 50),
        "Made in Porto.",
    ]
    return " ".join(sentences)


TAUGHT = mugs(30) + mugs(1, 1, price="39") + mugs(1, 2, price="60")
UNSEEN = mugs(30, 3)
NETWORK = {"max_steps": 2, "fewest_examples": 50, "validate_every": 0}


def texts_of(model, rows=UNSEEN):
    return [result.text for result in model.generate(shop.undescribed(rows))]


def own_texts(rows):
    return [row["text"] for row in rows]


def edit(folder, *changes):
    path = folder / "phrasebook.toml"
    text = path.read_text("utf-8")
    for before, after in changes:
        assert before in text
        text = text.replace(before, after, 1)
    path.write_text(text, "utf-8")
    return text


def book_in(folder):
    return (folder / "phrasebook.toml").read_text("utf-8")


@pytest.fixture
def old(tmp_path):
    api.fit(TAUGHT, out=tmp_path / "old")
    return tmp_path / "old"


@pytest.fixture
def go_on(old, tmp_path):
    return lambda rows, **flags: api.fit(rows, out=tmp_path / "new", start_from=old, **flags)


@pytest.mark.parametrize(
    ("answers", "asked"),
    [
        (mugs(1, 4, price="52"), mugs(4, 5, price="55")),
        (mugs(1, 4, price="47"), mugs(4, 5, price="44")),
        (mugs(3, 4, glaze="raw"), mugs(4, 5, glaze="raw")),
        (mugs(3, 4, lid="yes"), mugs(4, 5, lid="yes")),
    ],
    ids=["guard widens", "maybe narrows", "new value", "new column"],
)
def test_a_described_answer_frees_its_rows_and_changes_no_other(old, go_on, answers, asked):
    assert not any(texts_of(api.load(old), asked))
    model = go_on(TAUGHT + answers)
    assert texts_of(model, asked) == own_texts(asked)
    assert texts_of(model) == texts_of(api.load(old)) == own_texts(UNSEEN)


def test_an_answer_leaves_the_rows_that_are_still_in_doubt(go_on):
    assert not any(texts_of(go_on(TAUGHT + mugs(1, 4, price="52")), mugs(2, 5, price="45")))


def test_a_doubt_comes_with_one_text_and_goes_with_more(go_on, tmp_path):
    asked = mugs(4, 5, lid="yes")
    assert texts_of(go_on(TAUGHT + mugs(1, 4, lid="yes")), asked) in ([""] * 4, own_texts(asked))
    model = api.fit(TAUGHT + mugs(3, 4, lid="yes"), out=tmp_path / "third", start_from=tmp_path / "new")
    assert texts_of(model, asked) == own_texts(asked)
    assert "\n[[doubts]]" not in book_in(tmp_path / "third")


def test_a_gap_goes_when_a_column_holds_its_words(tmp_path):
    def with_volume(rows):
        volumes = random.Random(0).sample(range(100, 999), len(rows))
        sentences = (
            f"The {row['name']} holds {ml} ml and costs ${row['price']}." for row, ml in zip(rows, volumes, strict=True)
        )
        return [
            {"name": row["name"], "price": row["price"], "volume": str(ml), "text": text}
            for row, ml, text in zip(rows, volumes, sentences, strict=True)
        ]

    rows = with_volume(TAUGHT)
    lacking = [{name: cell for name, cell in row.items() if name != "volume"} for row in rows]
    assert not any(texts_of(api.fit(lacking, out=tmp_path / "old"), lacking))
    model = api.fit(rows, out=tmp_path / "new", start_from=tmp_path / "old")
    assert texts_of(model, with_volume(UNSEEN)) == own_texts(with_volume(UNSEEN))


def test_a_column_that_the_new_rows_bring_holds_back_no_row_that_had_a_text(go_on):
    model = go_on(TAUGHT + [row | {"supplier": "Alves"} for row in mugs(5, 4)])
    assert texts_of(model, [row | {"supplier": "Brito"} for row in UNSEEN]) == own_texts(UNSEEN)


def test_a_contradicted_sentence_follows_the_new_texts_and_training_says_so(go_on, caplog):
    def from_braga(row):
        return described(row).replace("Made in Porto.", "Fired in Braga.")

    raw, asked = mugs(8, 4, from_braga, glaze="gloss", handles="3"), mugs(3, 5, from_braga, glaze="gloss", handles="3")
    others = [row for row in TAUGHT if row["handles"] != "3"]
    with caplog.at_level(logging.INFO, "t2t"):
        model = go_on(others + raw + shop.undescribed(asked))
    assert texts_of(model, asked) == own_texts(asked)
    unchanged = [row for row in UNSEEN if row["handles"] != "3"]
    assert texts_of(model, unchanged) == own_texts(unchanged)
    assert f'The text of {raw[0]["name"]} contradicts "Made in Porto."' in caplog.text
    assert "3 changed" in caplog.text


def test_a_threshold_that_new_texts_contradict_moves(go_on):
    def dearer(row):
        return described(row).replace(" Ships free.", "" if int(row["price"]) < 75 else " Ships free.")

    model = go_on(mugs(40, 0, dearer))
    asked = [row for row in mugs(30, 3, dearer) if not 70 < int(row["price"]) < 80]
    assert texts_of(model, asked) == own_texts(asked)


def test_a_cell_that_further_texts_pass_over_holds_no_row_back(go_on):
    def reticent(row):
        return described(row | {"glaze": "matt"}).replace(" It is soft to hold.", "")

    asked = mugs(4, 5, reticent, glaze="raw")
    model = go_on(TAUGHT + mugs(4, 4, reticent, glaze="raw"))
    assert texts_of(model, asked + UNSEEN) == own_texts(asked + UNSEEN)


def test_one_slip_among_the_new_texts_changes_nothing(go_on):
    slip = mugs(
        1, 4, lambda row: described(row).replace("is soft to hold", "catches the light"), glaze="matt", price="30"
    )
    assert texts_of(go_on(TAUGHT + slip + mugs(5, 6))) == own_texts(UNSEEN)


def test_a_line_goes_with_the_texts_that_taught_it(go_on, tmp_path):
    def reworded(row):
        return described(row).replace("soft to hold", "warm in the hand")

    model = go_on([row | {"text": reworded(row)} for row in TAUGHT])
    assert texts_of(model) == list(map(reworded, UNSEEN))
    assert "soft to hold" not in book_in(tmp_path / "new")


EDITS = [
    (
        "[fields.price]\n",
        '# Prices are checked by hand.\n[fields.price]\nleast = "15"  # or a digit is missing\nmost = "80"\n',
    ),
    ('[fields.handles]\nrequired = true\nunquoted = ["0"', '[fields.handles]\nrequired = true\nunquoted = ["3", "0"'),
    ("Ships free.", "We pay the postage."),
    ("Made in Porto.", "Thrown in Porto."),
]


@pytest.mark.parametrize("flags", [{}, NETWORK], ids=["counts", "network"])
def test_bounds_rewordings_and_comments_outlive_more_texts(tmp_path, flags):
    old, new = tmp_path / "old", tmp_path / "new"
    api.fit(TAUGHT, out=old, **flags)
    text = edit(old, *EDITS)
    before = texts_of(api.load(old))
    assert 0 < before.count("") < len(before)
    model = api.fit(TAUGHT + mugs(1, 4, price="52", handles="3") + mugs(3, 7, glaze="raw"), out=new, start_from=old)
    assert texts_of(model) == before
    assert "We pay the postage." in texts_of(model, mugs(1, 5, price="55", handles="2"))[0]
    assert all(row in book_in(new) for row in text.splitlines() if "postage" not in row)


def test_a_struck_line_stays_struck_through_two_runs(old, go_on, tmp_path):
    (old / "phrasebook.toml").write_text("".join(x for x in book_in(old).splitlines(True) if "the light" not in x))
    go_on(TAUGHT + mugs(5, 4))
    model = api.fit(TAUGHT + mugs(10, 4), out=tmp_path / "third", start_from=tmp_path / "new")
    assert [bool(text) for text in texts_of(model)] == [row["glaze"] == "matt" for row in UNSEEN]


def test_resuming_a_finished_model_keeps_its_file(old):
    text = edit(old, *EDITS)
    api.fit(TAUGHT, out=old, resume=True)
    assert book_in(old) == text
    assert not list(old.glob("*edited*"))


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("module", "step", "calls", "overwrite", "flags"),
    [
        pytest.param(fit, "read_model", 1, False, {}, id="at once"),
        pytest.param(fit, "read_model", 1, True, {}, id="at once, over another model"),
        pytest.param(fit, "read_model", 2, False, {}, id="between the texts"),
        pytest.param(fit, "read_model", 2, True, {}, id="between the texts, over another model"),
        pytest.param(run_folder.RunFolder, "publish", 0, True, {}, id="before publishing"),
        pytest.param(run_folder.RunFolder, "save_state", 0, False, NETWORK, id="before a network's first checkpoint"),
        pytest.param(fit, "read_model", 2, False, NETWORK, id="between two networks"),
    ],
)
def test_a_killed_run_resumes_with_every_texts_edits(tmp_path, monkeypatch, flags, module, step, calls, overwrite):
    rows = [row | {"title": f"{row['name']} for ${row['price']}"} for row in TAUGHT]
    old, new = tmp_path / "old", tmp_path / "new"
    for folder in [old, new][: 1 + overwrite]:
        api.fit(rows, out=folder, more_texts="title", **flags)
    texts = edit(old, *EDITS), edit(old / "text-2", (" for $", ", only $"))
    real, left = getattr(module, step), iter(range(calls))

    def dying(*arguments):
        if next(left, None) is None:
            raise Killed
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(module, step, dying)
        api.fit(rows, out=new, start_from=old, overwrite=overwrite)
    api.fit(rows, out=new, resume=True)
    assert (book_in(new), book_in(new / "text-2")) == texts
    assert not (new / ".unfinished.json").exists()
    if flags:
        assert (new / "model.safetensors").read_bytes() == (old / "model.safetensors").read_bytes()


def test_overwriting_keeps_a_copy_of_each_edited_file_and_says_where(old, caplog):
    api.fit(TAUGHT, out=old, overwrite=True)
    assert not list(old.glob("*edited*"))
    for number, change in enumerate(EDITS[:2], 1):
        text = edit(old, change)
        api.fit(TAUGHT, out=old, overwrite=True)
        assert (old / f"phrasebook.edited-{number}.toml").read_text("utf-8") == text != book_in(old)
        assert str(old / f"phrasebook.edited-{number}.toml") in caplog.text
