"""The file that explain writes, and the ways of moving about that it shares with review, in a real browser."""

import json
import re
import shutil

import pytest

import t2t as api
from t2t.web import report
from tests import shop
from tests.tiny import write_csv
from tests.web.reviewing import blanked, mugs, settled, texts_in

ADA = {"name": "Ada Moor", "born": "4 May 1950", "job": "poet", "town": "São Paulo"}
HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    out = tmp_path_factory.mktemp("mugs") / "model"
    api.fit(mugs(90), out=out)
    return out


@pytest.fixture
def written(t2t, tmp_path):
    def run(model, rows, *flags):
        source = write_csv(tmp_path / "in.csv", rows) if isinstance(rows, list) else rows
        t2t("explain", model, source, "--out", tmp_path / "why.html", *flags)
        return tmp_path / "why.html"

    return run


@pytest.fixture
def explain(written, tab):
    """Opens the file at its products."""
    return lambda *arguments, **options: tab(f"{written(*arguments).as_uri()}#view=products", **options)


@pytest.fixture(params=["explain", "review"])
def either(request, explain, review, tab, tmp_path):
    """Opens one of the two pages at its products."""

    def live(model, rows, **options):
        shutil.copytree(model, tmp_path / "model")
        return tab(f"{review(rows).address}#view=products", **options)

    return explain if request.param == "explain" else live


def rows_with(count, held=()):
    """Row 2 is the first below the header."""
    return [row | {"glaze": "RED"} if line in held else row for line, row in enumerate(blanked(mugs(count), 0), 2)]


def shown(page):
    return [int(name[4:]) for name in settled(page).locator("article").evaluate_all("all => all.map(x => x.id)")]


def focused(page):
    return settled(page).evaluate("document.activeElement.id")


def content_of(path):
    return json.loads(re.search('type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])


@pytest.mark.parametrize("trained_model", ["people_model", "unplanned_model"])
def test_pointing_at_a_word_lights_the_cell_that_it_came_from(request, explain, trained_model):
    page = explain(request.getfixturevalue(trained_model), [ADA | {"name": "São Paulo"}, {}, ADA | {"name": HOSTILE}])
    lit = []
    for word in page.locator("#row-2 .word", has_text="Paulo").all():
        word.hover()
        lit += page.locator("tr.source th").all_inner_texts()
    assert lit == ["name", "town"]
    assert page.locator("#row-4 td").first.inner_text() == HOSTILE
    assert not page.locator("img").count()


def test_heat_maps_have_a_legend_and_upright_labels(explain, people_model):
    page = explain(people_model, [ADA | {"name": "梅雲"}])
    page.locator("article").press("m")
    captions = page.locator("figcaption").evaluate_all("all => all.map(x => x.firstChild.data)")
    assert captions == ["dual attention", "field attention", "word attention"]
    assert page.locator(".legend span").all_inner_texts() == ["0", "25", "50", "75", "100"]
    style = "x => { const { writingMode, rotate } = getComputedStyle(x); return [writingMode, rotate]; }"
    assert page.locator(".map thead span", has_text="梅").first.evaluate(style) == ["vertical-rl", "none"]
    with page.expect_download() as saved:
        page.get_by_text("Save PNG").first.click()
    assert saved.value.path().read_bytes().startswith(b"\x89PNG")


def test_a_word_that_states_a_fact_lights_its_own_cell_and_a_tap_stays(either, model):
    page = either(model, rows_with(3), width=375, has_touch=True)
    page.locator("#row-3 .word", has_text="white").tap()
    assert page.locator("tr.source th").all_inner_texts() == ["glaze"]
    assert "“white” states glaze: WHT" in page.locator("#row-3 .origin").inner_text()
    assert shown(page) == [2, 3, 4]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_cell_that_only_a_guard_names_is_not_said(explain, model, tmp_path):
    (shutil.copytree(model, tmp_path / "model") / "phrasebook.toml").write_text(
        '[[parts]]\nlines = [{ text = "{name}, in fine {clay}.", when = "{price} > 0" }]\n'
        "[fields.name]\nrequired = true\n[fields.clay]\nrequired = true\n"
    )
    page = explain(tmp_path / "model", rows_with(1))
    assert page.locator("tr", has_text="price").locator(".badge").inner_text() == "decides the wording"


def test_the_file_names_the_columns_that_it_leaves_off(written, tmp_path):
    rows = [row | {"cost": f"{at}.4321"} for at, row in enumerate(mugs(60))]
    api.fit(rows, out=tmp_path / "model")
    path = written(tmp_path / "model", blanked(rows, 0))
    assert content_of(path)["overview"]["hiddenColumns"] == ["cost"]
    assert ".4321" not in path.read_text("utf-8")


@pytest.mark.parametrize("flags", [(), ("--faithful",), ("--faithful", "--require", "price")])
def test_its_counts_are_those_of_fill(t2t, written, model, tmp_path, flags):
    rows = [row | {"price": "ask"} if at % 3 else row for at, row in enumerate(rows_with(12, {5}))]
    content = content_of(written(model, rows, *flags))
    t2t("generate", model, tmp_path / "in.csv", "--fill", "--out", tmp_path / "filled.csv", *flags)
    texts = texts_in(tmp_path / "filled.csv")
    assert [each.get("text", "") for each in content["products"]] == texts
    assert content["overview"]["counts"]["held"] == texts.count("")


def test_held_back_rows_pass_the_limit_and_the_rest_are_counted(t2t, model, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_HELD", 2)
    sheet = write_csv(tmp_path / "in.csv", rows_with(9, {4, 5, 6, 7, 8}))
    assert "3 held-back rows are not on" in t2t("explain", model, sheet, "--limit", 1, "--out", tmp_path / "a.html").err
    assert [each["line"] for each in content_of(tmp_path / "a.html")["products"]] == [2, 4, 5]


def test_next_held_back_advances_by_key_and_by_button(either, model):
    page = either(model, rows_with(80, {5, 18, 70}))
    visited = []
    for key in "nnnnp":
        page.keyboard.press(key)
        visited.append(focused(page))
    for _ in range(3):
        page.locator("#next").click()
        visited.append(focused(page))
    assert visited[:5] == ["row-5", "row-18", "row-70", "row-5", "row-70"]
    assert len(set(visited[5:])) == 3


def test_going_back_from_the_first_row_stays_there(either, model):
    page = either(model, rows_with(300))
    for key in "jkk":
        page.keyboard.press(key)
    assert (focused(page), len(shown(page))) == ("row-2", 24)


def test_keys_go_on_from_where_the_reader_has_scrolled_to(explain, model):
    page = explain(model, rows_with(24, {5, 22}))
    page.keyboard.press("j")
    page.locator("#row-15").evaluate("x => x.scrollIntoView()")
    page.keyboard.press("n")
    assert focused(page) == "row-22"


def test_a_word_leads_to_its_line_and_back_restores_the_place(either, model):
    rows = rows_with(80)
    page = either(model, rows)
    for _ in range(27):
        page.keyboard.press("j")
        settled(page)
    for key in "ArrowRight", "Enter":
        page.keyboard.press(key)
    assert "{name}" in settled(page).locator(":focus .slot").all_inner_texts()
    page.go_back()
    assert focused(page) == "row-28"
    page.keyboard.press("2")
    page.locator("article:has(.lit:text('ships'))").get_by_role("link").click()
    assert shown(page) == [line for line, row in enumerate(rows, 2) if int(row["price"]) >= 40][:24]


def test_the_file_changes_nothing_and_explains_its_words(explain, model):
    page = explain(model, rows_with(3, {3}))
    for key in "1234":
        page.keyboard.press(key)
        assert not settled(page).locator("textarea, #undo:visible, #import:visible").count()
    page.keyboard.press("?")
    explained = page.locator("#help").inner_text().lower()
    assert all(each in explained for each in ("flagged", "held back", "omitted", "[objects]", "|capital"))
    page.keyboard.press("Escape")
    assert not page.locator("#help").is_visible()


def test_search_finds_article_numbers_and_folds_accents_and_escape_ends_it(either, model):
    rows = rows_with(9)
    for row, name in zip(rows, ["Crème", "Søren", "Straße", "Łódź"], strict=False):
        row["name"] = name
    page = either(model, rows)
    for sought, line in {"creme": 2, "soren": 3, "strasse": 4, "lodz": 5, "MG-1006": 8, "mg1007": 9}.items():
        page.keyboard.press("/")
        page.keyboard.type(sought)
        assert shown(page) == [line]
        page.keyboard.press("Escape")
        assert (len(shown(page)), page.locator("#search").input_value()) == (9, "")


def test_an_arabic_text_that_begins_with_a_latin_name_runs_from_the_right(explain, tmp_path):
    api.fit(shop.catalogue(shop.arabic, 40), out=tmp_path / "model")
    page = explain(tmp_path / "model", [{"name": "Zenith Mega Notebook Professional", "price": "75"}], width=1600)
    lefts = [word.bounding_box()["x"] for word in page.locator(".word").all()]
    name, rest = lefts[:4], lefts[4:]
    assert name == sorted(name)
    assert [name[0], *rest] == sorted([name[0], *rest], reverse=True)


def test_wikibios_brackets_show_as_brackets(written, trained, tmp_path):
    (tmp_path / "a.box").write_text("name_1:ada\tname_2:-lrb-\tname_3:poet\tname_4:-rrb-\n")
    [product] = content_of(written(trained, tmp_path / "a.box"))["products"]
    assert product["records"] == [["name", "ada ( poet )"]]


def test_every_word_comes_from_a_cell_or_from_its_line(written, shop_model):
    content = content_of(written(shop_model, shop.undescribed(shop.catalogue(shop.english, 60, seed=2))))
    lines = content["overview"]["wording"]["lines"]
    for product in (each for each in content["products"] if each["status"] == "written"):
        for word, source, owner in zip(product["words"], product["sources"], product["owners"], strict=True):
            origin = lines[owner]["text"] + " an" if source is None else product["records"][source][1] + " or"
            assert word.strip().lower() in origin.lower()
