"""`t2t review` under other writers, failures, kills, strangers and bad input."""

import re
import subprocess
import sys
import threading

import filelock
import pytest

from t2t.formats import staging
from t2t.web import state
from tests import shop
from tests.tiny import write_csv
from tests.web.reviewing import MUGS, RIGHT, Client, Refused, blanked, counts_of, files_in


def test_a_stale_tab_overwrites_nothing(review, tmp_path):
    first = review(blanked(MUGS, 30))
    second = Client(first.address)
    waiting = second.propose("StrikeLine", line=second.line("It costs"))
    first.change("Reword", line=first.line("It holds"), text="It takes {capacity} ml.")
    files = files_in(tmp_path / "model")
    for step in lambda: second.keep(waiting), lambda: second.propose("StrikeLine", line=0), second.undo:
        with pytest.raises(Refused, match="409"):
            step()
    assert files_in(tmp_path / "model") == files


@pytest.mark.parametrize("edit", [("It costs", "Only"), ("lines = [", "lines = [[")], ids=["sound", "broken"])
def test_a_file_that_changed_meanwhile_is_not_overwritten(review, tmp_path, edit):
    client = review(blanked(MUGS, 30))
    waiting = client.propose("StrikeLine", line=client.line("It holds"))
    path = tmp_path / "model" / "phrasebook.toml"
    path.write_text(edited := path.read_text("utf-8").replace(*edit), "utf-8")
    with pytest.raises(Refused, match=r"Nothing was saved|not valid TOML"):
        client.keep(waiting)
    assert path.read_text("utf-8") == edited


def test_a_changed_export_is_read_again_before_anything_is_downloaded(review, tmp_path):
    client = review(blanked(MUGS, 30))
    write_csv(tmp_path / "export.csv", blanked(MUGS[:50], 30))
    with pytest.raises(Refused, match="409"):
        client.send("import")
    assert len(client.refresh()["statuses"]) == 50


def test_nothing_is_saved_while_a_run_has_the_folder(review, tmp_path):
    client = review(blanked(MUGS, 30))
    with filelock.FileLock(tmp_path / "model" / ".lock"), pytest.raises(Refused, match="Another run"):
        client.change("StrikeLine", line=0)


def test_a_save_that_fails_leaves_the_old_files_and_can_be_tried_again(review, filled, monkeypatch):
    client = review(blanked(MUGS, 30))
    effect = client.propose("Describe", product=40, text="A gem.")

    def fail(folder):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(Refused, match="No space"):
        patch.setattr(staging, "commit", fail)
        client.keep(effect)
    assert filled()[40] == RIGHT[40]
    client.keep(effect)
    assert filled()[40] == "A gem."


def test_a_kill_loses_nothing_that_was_kept(review, tmp_path):
    export = write_csv(tmp_path / "export.csv", blanked(MUGS, 30))
    command = [sys.executable, "-m", "t2t.review", export, "--model", tmp_path / "model", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            client = Client(process.stdout.readline().strip())
            client.change("Reword", line=client.line("It holds"), text="It takes {capacity} ml.")
            client.change("Describe", product=40, text="A gem.")
            texts = client.texts()
        finally:
            process.kill()
    assert review(export).texts() == texts
    assert texts[40] == "A gem." and "It takes" in texts[41]


def test_it_answers_while_it_works_and_drops_work_that_nobody_waits_for(review, monkeypatch):
    client = review(blanked(MUGS, 30))
    begun, released, outcomes_of, answers = threading.Event(), threading.Event(), state.outcomes_of, []

    def slowly(*arguments):
        begun.set()
        released.wait(60)
        return outcomes_of(*arguments)

    def propose(text):
        try:
            answers.append(counts_of(client.propose("AddLine", group=-1, text=text)))
        except Refused as refusal:
            answers.append(refusal.status)

    monkeypatch.setattr(state, "WINDOW", 1)
    monkeypatch.setattr(state, "outcomes_of", slowly)
    first, second = (threading.Thread(target=propose, args=[text]) for text in ("A", "A gem."))
    first.start()
    begun.wait(60)
    second.start()
    assert client.send("progress") == {"progress": ["Writing the texts", 0]}
    assert client.texts()[:30] == RIGHT[:30]
    released.set()
    first.join()
    second.join()
    assert {"changed": client.overview["counts"]["written"]} in answers
    assert 410 in answers


def test_it_needs_its_token_and_refuses_other_hosts_and_origins(review, tmp_path):
    client = review(blanked(MUGS, 30))
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", client.address)
    keeping = {"proposal": client.propose("StrikeLine", line=0)["proposal"]}
    files = files_in(tmp_path / "model")
    for name, body, headers in [
        ("/", None, {}),
        ("/overview", None, {}),
        (f"/{'x' * 32}/overview", None, {}),
        ("", None, {"Host": "shop.example"}),
        ("overview", None, {"Host": "127.0.0.1.shop.example"}),
        ("keep", keeping, {"Origin": "https://shop.example"}),
        ("keep", keeping, {"Origin": "http://127.0.0.1:1"}),
        ("keep", keeping, {"Origin": "null"}),
    ]:
        with pytest.raises(Refused, match="403"):
            client.send(name, body, headers)
    assert files_in(tmp_path / "model") == files
    assert not re.search(rb"https?://", client.send(""))


@pytest.mark.parametrize(
    "change",
    [{"kind": "Other"}, {"kind": "Reword"}, {"kind": "StrikeLine", "line": "0"}, {"kind": "StrikeLine", "line": 99}],
)
def test_a_request_that_the_page_cannot_make_is_refused(review, change):
    with pytest.raises(Refused, match=r"400|422: There is no number 99"):
        review(blanked(MUGS, 30)).send("propose", change)


def test_bad_input_gets_one_message(t2t, review, trained, tmp_path):
    def error(export, model, *flags):
        return t2t("review", export, "--model", model, "--no-browser", *flags, status=2).err

    port = review(MUGS).address.split(":")[2].partition("/")[0]
    export, model, new = tmp_path / "export.csv", tmp_path / "model", tmp_path / "new"
    assert "does not exist" in error(tmp_path / "none.csv", model)
    assert "lacks the text column" in error(write_csv(tmp_path / "bare.csv", shop.undescribed(MUGS)), new)
    assert "no usable rows" in error(write_csv(tmp_path / "empty.csv", [dict.fromkeys(MUGS[0], "")]), new)
    assert not new.exists()
    assert "Use t2t explain" in error(export, trained)
    assert "--key is for a new model" in error(export, model, "--key", "sku")
    assert "Choose another --port" in error(export, model, "--port", port)
    (model / "descriptions.json").write_text('{"descriptions": [1]}')
    assert "Restore it" in error(export, model)
