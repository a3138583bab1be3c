"""A catalogue over time: more examples, varied wording, and several kinds of text."""

import shutil

import pytest

import t2t as api
from tests import shop
from tests.tiny import read_csv, write_csv

TAUGHT = shop.catalogue(shop.english, 100)
NEW = shop.undescribed(shop.catalogue(shop.english, 120, seed=3))
QUICK = ["--fewest-examples", 500]


def texts_of(folder, rows=NEW, **flags):
    return [result.text for result in api.load(folder).generate(rows, **flags)]


def test_vary_spreads_the_wordings_whatever_the_order_of_the_rows(shop_model):
    varied = texts_of(shop_model, vary=True)
    assert varied == texts_of(shop_model, NEW[::-1], vary=True)[::-1]
    for wording in "It costs", "The price is", "It comes in", "Choose from", "made of":
        assert 0.2 < sum(wording in text for text in varied) / len(NEW) < 0.8
    assert not any(
        each.stale for each in api.load(shop_model).check([r | {"text": t} for r, t in zip(NEW, varied, strict=True)])
    )


@pytest.fixture
def go_on(t2t, tmp_path):
    def run(model, rows):
        sheet = write_csv(tmp_path / "more.csv", rows)
        return t2t("train", sheet, "--start-from", model, "--out", tmp_path / "next").err, tmp_path / "next"

    return run


def test_more_examples_free_the_rows_that_they_bear_on_and_change_no_other(t2t, go_on, shop_model, tmp_path):
    def shaded(row):
        text = row["text"].replace("can not stay", "can stay").replace("in the garden", "under a roof")
        return row | {"outdoor": "sheltered", "text": text}

    waiting = [row | {"outdoor": "sheltered"} for row in NEW[:4]]
    sheet = write_csv(tmp_path / "in.csv", [row | {"text": ""} for row in NEW[4:] + waiting])
    advice = t2t("generate", shop_model, sheet, "--fill", "--out", tmp_path / "out.csv").err
    assert f"row 118: {waiting[0]['name']}, which may free 3 more" in advice
    assert "Describe a product" in api.load(shop_model).generate(waiting)[0].cure

    more = shop.catalogue(shop.english, 10, seed=7)
    _, model = go_on(shop_model, [*TAUGHT, *map(shaded, more[:3]), *more[3:]])
    assert texts_of(model) == texts_of(shop_model)
    assert all("under a roof" in text for text in texts_of(model, waiting))


def test_edits_and_deletions_outlast_more_training(go_on, shop_model, tmp_path):
    edited = shutil.copytree(shop_model, tmp_path / "edited")
    book = edited / "phrasebook.toml"
    kept = [line for line in book.read_text("utf-8").splitlines() if "The price is" not in line]
    book.write_text("\n".join(kept).replace("It packs flat.", "It folds away."), "utf-8")
    _, model = go_on(edited, TAUGHT + shop.catalogue(shop.english, 10, seed=7))
    assert texts_of(model) == texts_of(edited)
    written = " ".join(texts_of(model, vary=True))
    assert ("It folds away." in written, "packs flat" in written, "The price is" in written) == (True, False, False)


def test_a_models_own_texts_teach_it_nothing(go_on, shop_model):
    filled = [row | {"text": text} for row, text in zip(NEW, texts_of(shop_model), strict=True)]
    printed, model = go_on(shop_model, TAUGHT + filled)
    assert f"{len(NEW)} texts that the model itself wrote" in printed
    assert (model / "phrasebook.toml").read_text("utf-8") == (shop_model / "phrasebook.toml").read_text("utf-8")


def test_one_train_and_one_fill_give_every_kind_of_text(t2t, tmp_path):
    def title(row):
        return f"{row['name']} | {row['kind']} for {row['price']}"

    rows = [row | {"Meta title": title(row)} for row in TAUGHT[:40]]
    rows += [row | {"text": "", "Meta title": ""} for row in NEW[:10]]
    rows[-1]["Meta title"] = "Its own"
    sheet, model = write_csv(tmp_path / "in.csv", rows), tmp_path / "model"
    t2t("train", sheet, "--out", model, "--more-texts", "Meta title", *QUICK)
    t2t("generate", model, sheet, "--fill", "--out", tmp_path / "out.csv")
    filled = read_csv(tmp_path / "out.csv")
    assert [row["Meta title"] for row in filled] == [*map(title, rows[:-1]), "Its own"]
    assert all(row["text"].startswith(f"The {row['name']} is") for row in filled)
    assert api.load(model, text_column="meta_title").generate(NEW[:1])[0].text == title(NEW[0])

    filled[0]["price"] = "£1"
    assert t2t("check", model, write_csv(sheet, filled), status=1).out.endswith(": text: price, Meta title: price\n")
