"""The page that explain writes, in a real browser."""

import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest

import t2t as api
from t2t.review import batch
from tests import shop
from tests.tiny import write_csv

ADA = {"name": "Ada Moor", "born": "4 May 1950", "job": "poet", "town": "São Paulo"}
HOSTILE = "</script><img src=x onerror=alert(1)>"
HELPERS = """
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const texts = (selector, root) => all(selector, root).map((each) => each.textContent);
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const shown = () => all("article").filter((article) => article.offsetHeight).map((article) => article.id);
const type = (box, value) => ((box.value = value), box.dispatchEvent(new Event("input")));
const back = () => new Promise((done) => (addEventListener("popstate", done, { once: true }), history.back()));
const lineWith = (words) => all("article").find((article) => article.querySelector("textarea").value.includes(words));
"""


def in_browser(page, script, width=1200):
    """What the script returns. The page is in a frame, since a headless window has a least width."""
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium")
    report = f"onload = async () => parent.postMessage(JSON.stringify(await (async () => {{ {script} }})()), '*')"
    inner = page.read_text("utf-8").replace("</body>", f"<script>{HELPERS}{report}</script></body>")
    page.with_name("inner.html").write_text(inner, "utf-8")
    outer = page.with_name("outer.html")
    outer.write_text(
        "<script>onmessage = ({ data }) => (document.title = 'FOUND' + encodeURIComponent(data))</script>"
        f'<iframe width={width} height=800 src="inner.html"></iframe>'
    )
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += [
        "--disable-component-update",
        "--disable-sync",
        "--dump-dom",
        "--virtual-time-budget=20000",
        f"--user-data-dir={page.parent / 'profile'}",
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    dump = subprocess.check_output([browser, *flags, outer.as_uri()], text=True, timeout=120, stderr=subprocess.DEVNULL)
    return json.loads(unquote(dump.split("<title>FOUND")[1].split("<")[0]))


@pytest.fixture
def explain(t2t, tmp_path):
    def run(model, rows, *flags):
        source = write_csv(tmp_path / "in.csv", rows) if isinstance(rows, list) else rows
        t2t("explain", model, source, "--out", tmp_path / "why.html", *flags)
        return tmp_path / "why.html"

    return run


def shop_rows(count, flagged):
    rows = [row | {"outdoor": "true"} for row in shop.undescribed(shop.catalogue(shop.english, count, seed=2))]
    return [row | {"outdoor": "maybe", "price": ""} if number in flagged else row for number, row in enumerate(rows, 1)]


@pytest.mark.parametrize("trained_model", ["people_model", "unplanned_model"])
def test_pointing_at_a_word_lights_the_cell_that_it_came_from(request, explain, trained_model):
    rows = [ADA | {"name": "São Paulo"}, {}, ADA | {"name": HOSTILE}]
    script = """
        visit({ view: "all" });
        all("article")[0].focus(), press("m");
        const lit = all(".word", all("article")[0]).filter((word) => word.textContent === "Paulo").map((word) => {
            word.dispatchEvent(new MouseEvent("mouseenter"));
            const fields = texts("tr.source th");
            word.dispatchEvent(new MouseEvent("mouseleave"));
            return fields;
        });
        const captions = all("figcaption").map((caption) => caption.firstChild.data);
        return [lit, texts("tr.source"), captions, document.images.length, texts("td", all("article")[2])[0]];
    """
    found = in_browser(explain(request.getfixturevalue(trained_model), rows), script)
    assert found == [[["name"], ["town"]], [], ["dual attention", "field attention", "word attention"], 0, HOSTILE]


def test_flagged_rows_pass_the_limit_and_can_be_reached_by_key(explain, shop_model):
    script = """
        visit({ view: "all" });
        const found = { summary: texts("#summary")[0], before: shown(), visited: [] };
        for (const key of "nnnpk") press(key), found.visited.push(document.activeElement.id);
        press("f");
        const row = document.getElementById("row-17");
        return { ...found, after: shown(), omitted: texts("tr.omitted td", row), blank: texts("tr.blank th", row) };
    """
    assert in_browser(explain(shop_model, shop_rows(40, {17, 33}), "--limit", 2), script) == {
        "summary": "Of 40 rows, 0 have a text and 2 are flagged. The other 38 get one, unless empty."
        " 4 are on this page.",
        "before": ["row-1", "row-2", "row-17", "row-33"],
        "visited": ["row-17", "row-33", "row-17", "row-33", "row-17"],
        "after": ["row-17", "row-33"],
        "omitted": ["maybe"],
        "blank": ["price"],
    }


def test_flagged_rows_beyond_the_maximum_are_counted(t2t, shop_model, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "MOST_FLAGGED", 2)
    sheet = write_csv(tmp_path / "in.csv", shop_rows(9, {3, 4, 5, 6, 7}))
    printed = t2t("explain", shop_model, sheet, "--limit", 1, "--out", tmp_path / "why.html")
    assert "3 flagged rows are not on the page" in printed.err


def test_a_row_is_one_tab_stop_and_fits_a_phone(explain, shop_model):
    script = """
        const fits = () => document.documentElement.scrollWidth <= innerWidth;
        const wordingFits = fits();
        visit({ view: "all" });
        all("article")[0].focus();
        press("ArrowRight"), press("ArrowRight"), press("m");
        const stops = all("main *").filter((each) => each.tabIndex >= 0).map((each) => each.tagName);
        return [stops, texts("tr.source th"), wordingFits && fits()];
    """
    assert in_browser(explain(shop_model, shop_rows(3, {2})), script, width=360) == [["ARTICLE"] * 3, ["name"], True]


def test_an_arabic_text_that_begins_with_a_latin_name_runs_from_the_right(explain, tmp_path):
    api.fit(shop.catalogue(shop.arabic, 40), out=tmp_path / "model", fewest_examples=1500)
    page = explain(tmp_path / "model", [{"name": "Zenith Mega Notebook Professional", "price": "75"}])
    lefts = in_browser(
        page, 'visit({ view: "all" }); return all(".word").map((word) => word.getBoundingClientRect().left);', 1600
    )
    name, rest = lefts[:4], lefts[4:]
    assert name == sorted(name)
    assert [name[0], *rest] == sorted([name[0], *rest], reverse=True)


def test_wikibios_brackets_show_as_brackets(explain, trained, tmp_path):
    (tmp_path / "a.box").write_text("name_1:ada\tname_2:-lrb-\tname_3:poet\tname_4:-rrb-\n")
    assert in_browser(explain(trained, tmp_path / "a.box"), 'return texts("td");') == ["ada ( poet )"]


def test_every_word_comes_from_a_cell_or_from_a_line_of_the_wording_view(explain, shop_model):
    rows = shop_rows(60, ())
    lines = in_browser(explain(shop_model, rows), 'return all("textarea").map((box) => box.value);')
    shown = set(re.findall(r"\w+", " ".join(lines).lower())) | {"a", "an", "or"}
    for row, result in zip(rows, api.load(shop_model).generate(rows), strict=True):
        assert set(re.findall(r"\w+", result.text.lower())) <= shown | set(re.findall(r"\w+", str(row).lower()))


def test_a_line_leads_to_its_products_and_a_word_back_to_its_line(explain, shop_model):
    rows = shop_rows(30, ())
    script = """
        const line = lineWith("packs flat");
        line.querySelector("button").click();
        const products = shown();
        all(".word").find((word) => word.textContent === "flat").click();
        const isBack = document.activeElement.id === line.id;
        await back();
        return [products, isBack, shown(), element("view").value];
    """
    folding = [f"row-{number}" for number, row in enumerate(rows, 1) if row["folding"] == "yes"]
    assert in_browser(explain(shop_model, rows), script) == [folding, True, folding, "all"]


@pytest.mark.parametrize(
    "edit", ['type(line.querySelector("textarea"), \'It "folds" away.\')', 'line.querySelector(".strike").click()']
)
def test_the_saved_phrasebook_gives_the_texts_that_the_page_showed(explain, shop_model, tmp_path, edit):
    rows = shop_rows(30, ())
    script = f"""
        const line = lineWith("packs flat");
        {edit};
        visit({{ view: "changed" }});
        isSaved = true;
        return [editedFile(), shown(), texts(".text")];
    """
    file, changed, previews = in_browser(explain(shop_model, rows), script)
    edited = shutil.copytree(shop_model, tmp_path / "edited")
    (edited / "phrasebook.toml").write_text(file, "utf-8")
    before, after = (api.load(folder).generate(rows) for folder in (shop_model, edited))
    differing = {
        f"row-{n}": new for n, (old, new) in enumerate(zip(before, after, strict=True), 1) if old.text != new.text
    }
    assert changed == list(differing) != []
    if "strike" in edit:
        assert all(result.held_back or "packs flat" not in result.text for result in after)
    else:
        assert previews == [result.text for result in differing.values()]


def test_a_reworded_line_must_keep_its_slots(explain, shop_model):
    script = (
        'type(lineWith("{price").querySelector("textarea"), "Cheap."); return [texts(".warning").join(""), edits.size];'
    )
    assert in_browser(explain(shop_model, shop_rows(5, ())), script) == ["Keep its slots as they are: {price}.", 0]


def test_the_page_agrees_with_fill_and_finds_a_product_by_name(explain, shop_model):
    rows = [row | {"text": ""} for row in shop_rows(9, {4})]
    rows[1] |= {"name": "Crème X1", "text": "Its own text."}
    script = """
        type(element("search"), "creme");
        return [texts("#summary")[0], texts("article h2"), texts(".present"), texts(".text")];
    """
    summary = "Of 9 rows, 1 have a text and 1 are flagged. The other 7 get one, unless empty."
    assert in_browser(explain(shop_model, rows), script) == [summary, ["Crème X1 · row 3"], ["Its own text."], []]


def test_keys_go_on_from_where_the_reader_has_scrolled_to(explain, shop_model):
    script = """
        visit({ view: "all" });
        press("j");
        element("row-20").scrollIntoView();
        press("n");
        return document.activeElement.id;
    """
    assert in_browser(explain(shop_model, shop_rows(40, {5, 30})), script) == "row-30"
