"""`t2t review` in a real browser: the answers that a catalogue takes, and how soon an effect is shown.

python -m bench.review answers FORMULA.csv...
python -m bench.review speed CATALOGUE.csv TEXT_COLUMN [--products N] [--texts N] [--network]
"""

import argparse
import csv
import io
import itertools
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

MOST_ANSWERS = 25
ENOUGH = 0.95  # of the rows
REPEATS = 5
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
SETTLED = "() => !waiting && !document.querySelector('[aria-busy=true]')"

Row = dict[str, str]


def rows_in(text: str) -> list[Row]:
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def settle(page: Page) -> None:
    while not page.evaluate(SETTLED):
        page.wait_for_timeout(5)


@contextmanager
def reviewing(browser: Browser, rows: list[Row], column: str, network: bool = False) -> Iterator[Page]:
    with tempfile.TemporaryDirectory() as folder:
        export, model = Path(folder, "export.csv"), Path(folder, "model")
        with export.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        t2t, data = [sys.executable, "-m", "t2t"], [export, "--text-column", column]
        if network:
            subprocess.run([*t2t, "train", *data, "--out", model, "--max-steps", "20"], check=True, capture_output=True)
        command = [*t2t, "review", *data, "--model", model, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                page = browser.new_page()
                page.set_default_timeout(300_000)
                page.goto(server.stdout.readline().strip())
                page.locator("main[aria-busy=false]").wait_for()
                yield page
                page.close()
            finally:
                server.kill()


def answer(page: Page, asked: Locator, right: list[str]) -> None:
    """From the right text of the product that the page shows. A confirmation counts as an answer too."""
    text = right[int(re.search(r"row (\d+)", asked.locator("h3").inner_text())[1]) - 2]
    if asked.locator(".text").all_text_contents() == [text]:
        asked.locator(".confirm").click()
    else:
        asked.press("e")
        asked.locator(".description").fill(text)
    settle(page)
    if page.locator(".keep:visible").count():
        page.locator(".keep:visible").click()
        settle(page)


def answers(browser: Browser, path: Path) -> str:
    """From no texts, always to the first thing on the page, until all are right. Each count is of the import file."""
    rows = rows_in(path.read_text("utf-8"))
    right = [row["description"] for row in rows]
    counts = []
    with reviewing(browser, [row | {"description": ""} for row in rows], "description") as page:
        while len(counts) < MOST_ANSWERS and page.locator("article").count():
            answer(page, page.locator("article").first, right)
            filled = rows_in(page.evaluate("() => request('import').then((file) => file.text())"))
            texts = [row["description"] for row in filled]
            same = sum(map(str.__eq__, texts, right))
            counts.append((same, sum(map(bool, texts)) - same))
            if same == len(rows):
                break
    needed = next((at for at, (same, _) in enumerate(counts, 1) if same >= ENOUGH * len(rows)), "never")
    steps = " ".join(f"{same}/{wrong}" for same, wrong in counts)
    most = max(wrong for _, wrong in counts)
    return f"{path.stem}: 95% after {needed}, at most {most} wrong. Right/wrong after each answer: {steps}"


def repeated(rows: list[Row], column: str, products: int, texts: int) -> list[Row]:
    """Each copy has other names. In Shopify's export, a product has several rows."""
    key, *others = rows[0]
    names = [key, *{"Title"}.intersection(others)]
    groups = [list(own) for _, own in itertools.groupby(rows, lambda row: row.get("Handle") or id(row))]
    described = set(random.Random(0).sample([at for at, own in enumerate(groups) if own[0][column]], texts))
    copies = []
    for at in range(products):
        for row in groups[at % len(groups)]:
            renamed = {name: f"{row[name]} {at // len(groups)}" for name in names if row[name] and at >= len(groups)}
            copies.append(row | renamed | ({} if at in described else {column: ""}))
    return copies


def seconds_to_effect(page: Page, holder: Locator) -> list[float]:
    """From a key to the effect's being on the page, with the pause for further keys."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        page.keyboard.type("s")
        settle(page)
        times.append(time.perf_counter() - start)
        assert holder.locator(".total").count(), holder.inner_text()
    return times


def speed(browser: Browser, rows: list[Row], column: str, network: bool) -> Iterator[str]:
    def told(name: str, times: list[float]) -> str:
        return f"{name}: first {times[0]:.2f} s, median {statistics.median(times):.2f} s"

    with reviewing(browser, rows, column, network) as page:
        yield " ".join(page.locator("#summary").inner_text().split())
        asked = page.locator(".confirmation").first
        asked.press("e")
        page.keyboard.press("ControlOrMeta+End")
        yield told("A new example", seconds_to_effect(page, asked))
        asked.locator(".discard").click()
        page.keyboard.press("2")
        line = page.locator("article.line").first
        line.press("e")
        page.keyboard.press("ControlOrMeta+End")
        yield told("An edit", seconds_to_effect(page, line))
        page.keyboard.type("s")
        page.wait_for_timeout(500)
        doing = page.locator("#working:visible").all_inner_texts()
        start = time.perf_counter()
        page.get_by_role("link", name="Products", exact=True).click()
        page.locator("#filter").wait_for()
        took, is_busy = time.perf_counter() - start, not page.evaluate(SETTLED)
        yield f"The products are shown in {took:.2f} s" + f", while it is at work: {doing}" * is_busy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    measures = parser.add_subparsers(dest="measure", required=True)
    measures.add_parser("answers").add_argument("formulas", type=Path, nargs="+")
    timing = measures.add_parser("speed")
    timing.add_argument("catalogue", type=Path)
    timing.add_argument("column")
    timing.add_argument("--products", type=int, default=5000)
    timing.add_argument("--texts", type=int, default=30)
    timing.add_argument("--network", action="store_true")
    given = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        if given.measure == "answers":
            lines = (answers(browser, path) for path in given.formulas)
        else:
            rows = repeated(rows_in(given.catalogue.read_text("utf-8")), given.column, given.products, given.texts)
            lines = speed(browser, rows, given.column, given.network)
        for line in lines:
            print(line, flush=True)


if __name__ == "__main__":
    main()
