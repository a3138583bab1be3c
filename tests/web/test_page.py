"""The page that review serves, in a real browser."""

import random
import re

import pytest

from tests.tiny import write_csv
from tests.web.reviewing import blanked, mugs, settled, text_of, texts_on

MUGS = mugs(60)
RIGHT = [row["text"] for row in MUGS]
HOSTILE = "<img src=x onerror=alert(1)></script>"
WARNS = "() => !dispatchEvent(new Event('beforeunload', { cancelable: true }))"


def view(page, name):
    page.locator("nav a", has_text=name).click()
    return settled(page)


def line_with(page, words):
    index = page.locator("article .wording").evaluate_all("(all, x) => all.findIndex(y => y.value.includes(x))", words)
    return page.locator("article").nth(index)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settled(page)


def retype(page, box, text):
    box.press("ControlOrMeta+a")
    page.keyboard.type(text)
    settled(page)


def row_of(title):
    return int(re.search(r"row (\d+)", title)[1]) - 2


def foretold(holder, before):
    """How many texts the effect says will change, and the new text of each product that it shows."""
    count = sum(int(total.split()[0]) for total in holder.locator("section .total").all_inner_texts())
    read = "all => all.map(x => [x.firstChild.textContent, x.querySelector('.after > span')?.textContent ?? ''])"
    texts = {row_of(title): text for title, text in holder.locator(".effect section > div").evaluate_all(read)}
    if holder.locator(".description").count() and (typed := holder.locator(".description").input_value()):
        at = row_of(holder.locator("h3").inner_text())
        count, texts[at] = count + (typed != before[at]), typed
    return count, texts


def random_edit(page, generator):
    """Returns where its effect is shown, or None if it has none."""
    kind = generator.choice(["reword", "reword", "mistype", "guard", "add", "strike", "describe", "answer", "undo"])
    words = generator.choice(["olive", "fine", "old {clay|upper}", '"so-called"', "{sku}", "ünique"])
    lines = view(page, "Wording").locator("article")
    if kind == "undo" or not lines.count():
        return press(page, "u")
    holder = lines.nth(generator.randrange(lines.count()))
    if kind == "strike":
        holder.locator(".strike").click()
    elif kind == "describe":
        at = generator.randrange(24)
        holder = view(page, "Products").locator("article").nth(at)
        holder.locator(".edit").click()
        retype(page, holder.locator(".description"), generator.choice([RIGHT[at], f"{RIGHT[at]} A gem.", "Plain."]))
    elif kind == "answer":
        holder = view(page, "Questions").locator("article").first
        holder.press("e")
        offered = settled(page).locator(".choice, .start, .instead")
        if offered.count():
            offered.nth(generator.randrange(offered.count())).click()
        else:
            retype(page, holder.locator(".description"), RIGHT[row_of(holder.locator("h3").inner_text())])
    elif kind == "add":
        holder = page.locator(".adding").nth(generator.randrange(page.locator(".adding").count()))
        holder.locator(".wording").is_visible() or holder.locator("summary").click()
        retype(page, holder.locator(".wording"), f"It is a {words} one for {{price}}.")
    elif kind == "guard":
        holder.locator(".wording").focus()
        if holder.locator(".when").is_visible():
            retype(page, holder.locator(".when"), f"{{capacity}} > {generator.randrange(200, 400)}")
    else:
        pieces = holder.locator(".wording").input_value().split(" ")
        pieces.insert(generator.randrange(len(pieces) + 1), words + "{" * (kind == "mistype"))
        retype(page, holder.locator(".wording"), " ".join(pieces))
    return holder


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 10))])
def test_after_any_edits_the_page_shows_what_fill_writes(review, filled, tab, tmp_path, seed):
    page, generator = tab(review(blanked(MUGS, 15)).address), random.Random(seed)
    after = filled()
    for _ in range(10):
        holder, before, (count, texts) = random_edit(page, generator), after, (0, {})
        settled(page)
        if holder and holder.locator(".keep:visible:enabled").count():
            count, texts = foretold(holder, before)
            holder.locator(".keep:visible").click()
        elif holder and holder.locator(".discard:visible").count():
            press(page, "Enter")
            holder.locator(".discard:visible").click()
        settled(page)
        after = filled()
        assert texts_on(page) == after
        assert {at: after[at] for at in texts} == texts
        assert not holder or count == sum(old != new for old, new in zip(before, after, strict=True))
    with page.expect_download() as saved:
        page.locator("#import").click()
    assert saved.value.suggested_filename == "export-import.csv"
    assert saved.value.path().read_bytes() == (tmp_path / "filled.csv").read_bytes()


def test_from_no_texts_to_the_import_file_by_keyboard_on_a_phone(review, filled, tab):
    page = tab(review(blanked(MUGS, 0)).address, width=375)
    press(page, "j", "e")
    for _ in range(10):
        right = RIGHT[row_of(page.locator("article:focus-within h3").inner_text())]
        if not page.locator(":focus.description").count():
            press(page, "Escape", "e")
        if page.locator(":focus").input_value() == right:
            press(page, "Shift+Tab", "Shift+Tab", "Enter")
        else:
            retype(page, page.locator(":focus"), right)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        if page.locator(".keep:visible").count():
            press(page, "Enter")
    assert "10 typed here" in page.locator("#summary").inner_text()
    press(page, "Escape")
    for key in "12345":
        press(page, key)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert texts_on(page) == filled()
    with page.expect_download():
        page.locator("#import").press("Enter")


def test_a_line_is_written_with_slots_from_the_columns(review, filled, tab):
    page = tab(review(blanked(MUGS, 0)).address)
    page.get_by_text("write a line with slots").click()
    settled(page).locator(".adding .wording").click()
    page.locator(".columns button", has_text="name").click()
    page.keyboard.type(" in ")
    page.locator(".columns select").select_option("upper")
    page.locator(".columns button", has_text="clay").click()
    page.keyboard.type(".")
    assert settled(page).locator(".total").inner_text() == "60 products gain a text."
    press(page, "Enter")
    assert filled() == [f"{row['name']} in {row['clay'].upper()}." for row in MUGS]
    assert "{clay|upper} is clay, in capitals." in page.locator("article").inner_text()


def test_a_half_typed_line_is_never_saved_and_only_a_draft_warns(review, filled, tab):
    page, before = tab(review(blanked(MUGS, 30)).address), filled()
    line = line_with(view(page, "Wording"), "It holds")
    assert not page.evaluate(WARNS)
    retype(page, line.locator(".wording"), "It takes {capacity} ml.")
    page.keyboard.type(" And {pri")
    press(page, "Enter", "Enter")
    assert "no partner" in line.locator(".mistake").inner_text()
    assert page.evaluate(WARNS) and filled() == before
    line.locator(".discard").click()
    assert not page.evaluate(WARNS)
    retype(page, line.locator(".wording"), "It takes {capacity} ml.")
    press(page, "Enter")
    assert not page.evaluate(WARNS) and "It takes" in filled()[40]
    press(page, "u")
    assert filled() == before


def test_each_kind_of_question_is_answered_in_place(review, filled, tab):
    rows = [row | {"lid": ""} for row in blanked(MUGS, 30)]
    for at in range(30, 45):
        rows[at] |= {"glaze": "RED"} if at < 38 else {"price": "39"} if at < 43 else {"lid": "cork"}
    page = tab(review(rows).address)
    page.locator(".word-for").first.press_sequentially("crimson")
    assert settled(page).locator(".total").inner_text() == "8 products gain a text."
    press(page, "Enter")
    page.locator(".question").first.locator(".choice", has_text="ships free").click()
    settled(page)
    press(page, "Enter")
    page.get_by_text("Never mention lid").click()
    settled(page)
    press(page, "Enter")
    confirmed = page.locator(".confirmation").first.get_attribute("id")
    page.locator(".confirm").first.click()
    assert not settled(page).locator(f"#{confirmed}").count()
    texts = filled()
    assert all("in crimson" in text for text in texts[30:38])
    assert texts[38:45] == [text_of(row) + " It ships free." * (row["price"] == "39") for row in rows[38:45]]


def test_a_held_back_product_leads_to_its_question_which_opens_by_keyboard(review, tab):
    rows = [row | {"lid": ""} for row in blanked(MUGS, 30)]
    for at in range(30, 40):
        rows[at] |= {"glaze": "RED"} if at < 38 else {"lid": "cork"}
    page = tab(review(rows).address)
    assert page.locator(".description").count() == 1
    press(page, "j", "j", "Enter", "e")
    assert page.locator("article:has(:focus.description) tr.blamed").all_inner_texts() == ["lid\tcork"]
    press(page, "Escape", "n", "p")
    page.locator(":focus").get_by_text("Should the texts mention lid?").click()
    assert "Never mention lid" in settled(page).locator("article:focus").inner_text()


def test_wording_that_was_left_out_becomes_a_line(review, filled, tab):
    rows = blanked(MUGS, 50)
    for at in 3, 17, 28, 41:
        rows[at] = rows[at] | {"text": f"{RIGHT[at]} Our potter loves it."}
    page = view(tab(review(rows).address), "Left out")
    page.locator("tr", has_text="potter").get_by_text("Add a line").click()
    settled(page)
    press(page, "End", ".", "Enter")
    assert all(ours in ("", f"{x} Our potter loves it.") for ours, x in zip(filled()[50:], RIGHT[50:], strict=True))
    assert any(filled()[50:])


def test_a_users_text_stays_text(review, tab):
    rows = [row | {"name": f"{HOSTILE}{at}", HOSTILE: "x"} for at, row in enumerate(blanked(MUGS, 0))]
    page = tab(review(rows).address)
    page.locator(".description").fill(f"{rows[0]['name']} is {HOSTILE}.")
    settled(page)
    press(page, "Enter")
    for name in "Questions", "Wording", "Left out", "Stale", "Products":
        assert not view(page, name).locator("img, main script").count()
    assert page.locator("th", has_text=HOSTILE).count()


def test_a_stale_tab_says_so_and_keeps_what_was_typed(review, filled, tab):
    client = review(blanked(MUGS, 30))
    page = view(tab(client.address), "Wording")
    retype(page, line_with(page, "It costs").locator(".wording"), "Only £{price}.")
    client.change("Reword", line=client.line("It holds"), text="It takes {capacity} ml.")
    press(page, "Enter")
    assert "Nothing was saved" in page.locator("#alert").inner_text()
    assert "It takes" in filled()[40] and "Only" not in filled()[40]
    line_with(page, "Only £").locator(".wording").focus()
    settled(page)
    press(page, "Enter")
    assert "It takes" in filled()[40] and "Only" in filled()[40]


def test_stale_texts_are_mended_against_an_earlier_export(review, filled, tab, tmp_path):
    rows = [row | {"capacity": str(301 + at)} if at in (4, 8, 12) else row for at, row in enumerate(MUGS)]
    page = view(tab(review(rows).address), "Stale")
    page.locator("#since").set_input_files(write_csv(tmp_path / "may.csv", MUGS))
    page.get_by_text("Compared with may.csv").wait_for()
    assert page.locator("ins").all_inner_texts() == [" 305", " 309", " 313"]
    page.locator("#row-10 .refuse").click()
    settled(page).locator(".accept-all").click()
    settled(page)
    assert filled() == [text_of(row) if at != 8 else RIGHT[8] for at, row in enumerate(rows)]
