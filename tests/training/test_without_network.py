"""When `default` trains no network, and what such a model does."""

import itertools
import json
import os
import shutil

import pytest

import t2t as api
from t2t.cli.demo import demo
from t2t.config.hardware import Hardware
from t2t.training import fit
from tests import shop
from tests.tiny import write_csv

ROW = {"name": "Sol Pro", "price": "9"}


class Asked(BaseException):
    pass


class Killed(BaseException):
    pass


def rows_of(verb, count=30):
    rows = shop.undescribed(shop.catalogue(shop.arabic, count))
    return [
        row | {"text": f"The {row['name']} {verb} {row['price']} euros.", "title": f"{row['name']} for {row['price']}"}
        for row in rows
    ]


def train(folder, verb="costs", **options):
    return api.fit(rows_of(verb), out=folder, **{"ignore": "title"} | options)


def text_of(folder, **options):
    return api.load(folder, **options).generate([ROW])[0].text


def edit(folder):
    path = folder / "phrasebook.toml"
    path.write_text(path.read_text("utf-8").replace("costs", "is only"), "utf-8")


def names_in(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


@pytest.fixture
def no_network(monkeypatch):
    """Training raises Asked where it would start on a network."""

    def fit_network(*arguments, **named):
        raise Asked

    monkeypatch.setattr("t2t.training.network.fit_network", fit_network)


@pytest.fixture(scope="module")
def with_network(tmp_path_factory):
    train(folder := tmp_path_factory.mktemp("network"), max_steps=2, fewest_examples=0)
    return folder


@pytest.mark.parametrize(
    "options",
    [
        *({name: 8} for name in ("hidden_size", "word_size", "field_size", "batch_size", "epochs", "max_steps")),
        {"learning_rate": 5e-4},
        {"model_class": api.TableToText},
        {"planning": False},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_size_a_rate_a_length_or_a_class_asks_for_a_network(tmp_path, no_network, options):
    with pytest.raises(Asked):
        train(tmp_path, **options)


def test_the_demo_asks_for_one(no_network, monkeypatch):
    monkeypatch.setattr("t2t.cli.demo.invented_people", lambda: rows_of("costs"))
    with pytest.raises(Asked):
        demo()


@pytest.mark.parametrize("options", [{}, {"seed": 3}, {"max_minutes": 1}])
def test_a_seed_and_a_time_limit_do_not(tmp_path, options):
    assert train(tmp_path, **options).generate([ROW])[0].text == "The Sol Pro costs 9 euros."
    assert names_in(tmp_path) == ["config.json", "phrasebook.toml", "vocabulary.json"]


def test_many_texts_get_a_network_only_where_paraphrases_leave_a_choice(tmp_path, no_network):
    verbs = itertools.cycle(["costs", "sells for", "is priced at"])
    varied = [row | {"text": row["text"].replace("costs", next(verbs))} for row in rows_of("costs", 200)]
    for rows in (rows_of("costs", 200), varied[:100]):
        api.fit(rows, out=tmp_path, ignore="title", overwrite=True)
        assert "model.safetensors" not in names_in(tmp_path)
    with pytest.raises(Asked):
        api.fit(varied, out=tmp_path, ignore="title", overwrite=True)


def test_keep_flagged_and_evaluate_take_what_faithful_writes(t2t, tmp_path):
    rows = shop.catalogue(shop.english, 60)
    model = api.fit(rows, out=tmp_path / "model")
    odd = [row | {"folding": "maybe"} for row in rows[:3]]
    texts = [result.text for result in model.generate(odd, faithful=True)]
    assert all(row["price"] in text for row, text in zip(odd, texts, strict=True))
    assert not any(result.text for result in model.generate(odd))
    kept = model.generate(odd, keep_flagged=True)
    assert [(each.text, each.flagged) for each in kept] == [(text, True) for text in texts]
    scored = tmp_path / "scored.jsonl"
    t2t("evaluate", write_csv(tmp_path / "odd.csv", odd), "--model", tmp_path / "model", "--per-example", scored)
    assert [json.loads(line)["text"] for line in scored.read_text("utf-8").splitlines()] == texts


def test_whatever_needs_a_network_says_how_to_get_it(t2t, tmp_path):
    sheet, folder = write_csv(tmp_path / "rows.csv", rows_of("costs")), tmp_path / "model"
    printed = t2t("train", sheet, "--out", folder, "--valid", sheet, "--tensorboard", tmp_path / "log").err
    for flag in ("--valid", "--tensorboard"):
        assert f"{flag} is for a network, and none is trained. --epochs N" in printed
    assert "--epochs" in t2t("explain", folder, sheet, "--out", tmp_path / "map.png", status=2).err
    with pytest.raises(api.InputError, match="--epochs"):
        api.load(folder).module  # noqa: B018


@pytest.mark.parametrize("options", [{}, {"tidying": False}, {"text_column": "stock"}])
def test_no_column_of_the_training_file_is_new_to_generate(tmp_path, caplog, options):
    rows = [row | {"notes": "", "stock": "7"} for row in rows_of("costs")]
    rows.append(ROW | {"supplier": "Acme"})
    api.fit(rows, out=tmp_path, ignore="title", **options).generate(rows)
    assert "never saw" not in caplog.text
    api.load(tmp_path).generate([ROW | {"weight": "2"}])
    assert "never saw the column 'weight'" in caplog.text


@pytest.mark.parametrize(
    ("device", "trained", "generating"), [("cuda", "fp32", "fp32"), ("cuda", "bf16", "bf16"), ("cpu", "bf16", "auto")]
)
def test_fit_returns_a_model_of_the_precision_that_was_asked_for(tmp_path, monkeypatch, device, trained, generating):
    monkeypatch.setattr(fit, "fit", lambda *arguments, **named: None)
    monkeypatch.setattr("t2t.api.load_engine", lambda folder, hardware, model_class: hardware)
    assert train(tmp_path, device=device, precision=trained)._engine == Hardware("auto", device, generating)


def test_only_overwrite_replaces_the_model(tmp_path):
    train(tmp_path)
    edit(tmp_path)
    with pytest.raises(api.InputError, match="holds an earlier run"):
        train(tmp_path)
    for options in ({}, {"max_steps": 1}):
        with pytest.raises(api.InputError, match="the data has changed"):
            train(tmp_path, "sells for", resume=True, **options)
    with pytest.raises(api.InputError, match="--language was None"):
        train(tmp_path, resume=True, language="de")
    train(tmp_path, resume=True)
    assert text_of(tmp_path) == "The Sol Pro is only 9 euros."
    train(tmp_path, "sells for", overwrite=True)
    assert text_of(tmp_path) == "The Sol Pro sells for 9 euros."


def test_resuming_with_epochs_adds_a_network_and_keeps_the_edits(tmp_path):
    train(tmp_path)
    edit(tmp_path)
    assert train(tmp_path, resume=True, max_steps=2, fewest_examples=0).module
    assert text_of(tmp_path) == "The Sol Pro is only 9 euros."


def test_resuming_brings_back_a_lost_phrasebook_and_a_missing_further_text(tmp_path):
    train(tmp_path, ignore=None, more_texts="title")
    (tmp_path / "phrasebook.toml").unlink()
    shutil.rmtree(tmp_path / "text-2")
    api.fit(rows_of("costs"), out=tmp_path, resume=True)
    assert (text_of(tmp_path), text_of(tmp_path, text_column="title")) == (
        "The Sol Pro costs 9 euros.",
        "Sol Pro for 9",
    )
    edit(tmp_path)
    api.fit(rows_of("costs"), out=tmp_path, resume=True)
    assert text_of(tmp_path) == "The Sol Pro is only 9 euros."


def kills(monkeypatch, source, folder, run):
    """Stops `run` on a copy of `source` before its first change to a name in a folder, then its second, and so on."""
    for fatal in itertools.count():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(source, folder)
        calls = itertools.count()

        def dying(call):
            def wrapped(*arguments, **named):
                if next(calls) >= fatal:  # noqa: B023
                    raise Killed
                return call(*arguments, **named)

            return wrapped

        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "unlink", "rmdir"):
                patch.setattr(os, name, dying(getattr(os, name)))
            try:
                run()
                assert fatal > 5
                return
            except Killed:
                pass
        yield


def test_a_kill_leaves_the_old_model_or_the_new_and_no_mixture(with_network, tmp_path, monkeypatch):
    monkeypatch.setattr("t2t.training.report.report", lambda engine, study: "")
    folder = tmp_path / "model"
    for _ in kills(monkeypatch, with_network, folder, lambda: train(folder, "sells for", overwrite=True)):
        if text_of(folder) == "The Sol Pro costs 9 euros.":
            assert api.load(folder).module
            continue
        assert text_of(folder) == "The Sol Pro sells for 9 euros."
        path = next(folder.glob(".ready/phrasebook.toml"), folder / "phrasebook.toml")
        path.write_text(path.read_text("utf-8").replace("sells for", "is only"), "utf-8")
        train(folder, "sells for", resume=True)
        assert text_of(folder) == "The Sol Pro is only 9 euros."
        assert names_in(folder) == ["config.json", "phrasebook.toml", "vocabulary.json"]


def test_a_kill_while_resuming_loses_no_edit(tmp_path, monkeypatch):
    monkeypatch.setattr("t2t.training.report.report", lambda engine, study: "")
    train(source := tmp_path / "source")
    edit(source)
    folder = tmp_path / "model"
    for _ in kills(monkeypatch, source, folder, lambda: train(folder, resume=True)):
        assert text_of(folder) == "The Sol Pro is only 9 euros."
        train(folder, resume=True)
        assert text_of(folder) == "The Sol Pro is only 9 euros."
