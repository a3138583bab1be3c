"""A shop of mugs, and a client of the review server."""

import csv
import http.client
import json
import random
import time
from urllib.parse import urlencode, urlsplit

from tests.shop import SYLLABLES

GLAZES = {"BLK": "black", "WHT": "white", "OLV": "olive"}


def mugs(count, seed=0):
    """A formula wrote each text, so a row has one right text."""
    generator = random.Random(seed)
    rows = []
    for number in range(count):
        row = {
            "sku": f"MG-{1000 + number}",
            "name": "".join(generator.sample(SYLLABLES, 3)).capitalize(),
            "clay": generator.choice(["stoneware", "porcelain", "earthenware"]),
            "glaze": list(GLAZES)[number % 3],
            "capacity": str(generator.randrange(200, 500, 5)),
            "price": str(generator.choice([*range(8, 30), *range(50, 70)])),
        }
        rows.append(row | {"text": text_of(row)})
    return rows


def text_of(row):
    clay = f"{'an' if row['clay'][0] == 'e' else 'a'} {row['clay']}"
    text = f"The {row['name']} is {clay} mug in {GLAZES[row['glaze']]}. It holds {row['capacity']} ml."
    return f"{text} It costs £{row['price']}." + " It ships free." * (int(row["price"]) >= 40)


def blanked(rows, described):
    return [row if index < described else row | {"text": ""} for index, row in enumerate(rows)]


def texts_in(path, column="text"):
    with path.open(newline="", encoding="utf-8") as file:
        return [row[column] for row in csv.DictReader(file)]


class Refused(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


class Client:
    """What one tab does."""

    def __init__(self, address):
        self.address = address
        self.overview = {}
        self.refresh()

    def send(self, name, body=None, headers=(), **query):
        address = urlsplit(self.address)
        query = urlencode({"version": self.overview.get("version"), **query}, doseq=True)
        path = name if name.startswith("/") else f"{address.path}{name}?{query}"
        connection = http.client.HTTPConnection(address.hostname, address.port, timeout=300)
        try:
            content = body if body is None or isinstance(body, bytes) else json.dumps(body)
            headers = {"Content-Type": "application/json", **dict(headers)}
            connection.request("GET" if body is None else "POST", path, content, headers)
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        answer = json.loads(content) if response.headers.get_content_type() == "application/json" else content
        if response.status != 200:
            raise Refused(response.status, answer["error"])
        return answer

    def refresh(self):
        self.overview = self.send("overview")
        return self.overview

    def propose(self, kind, **change):
        return self.send("propose", {"kind": kind, **change})

    def keep(self, effect):
        self.send("keep", {"proposal": effect["proposal"]})
        self.refresh()
        return effect

    def change(self, kind, **change):
        return self.keep(self.propose(kind, **change))

    def undo(self):
        self.send("undo", {})
        self.refresh()

    def products(self):
        every = range(len(self.overview["statuses"]))
        return [each for start in every[::500] for each in self.send("products", at=every[start : start + 500])]

    def texts(self):
        return [each.get("text", "") if each["status"] != "held" else "" for each in self.products()]

    def line(self, words):
        return next(at for at, line in enumerate(self.overview["wording"]["lines"]) if words in line["text"])

    def asking(self, question):
        return self.send("asking", question=self.overview["questions"].index(question))

    def examples(self):
        """The product that the first question asks about, if there is a question."""
        return [self.asking(each)["example"] for each in self.overview["questions"][:1]]

    def question(self, words):
        return next(each for each in self.overview["questions"] if words in each["cause"])


def settled(page):
    """Once the page has laid out what it was asked for, and waits for nothing."""
    deadline = time.monotonic() + 300
    while not page.evaluate("() => !waiting && !document.querySelector('[aria-busy=true]')"):
        assert time.monotonic() < deadline, "the page is still busy"
        page.wait_for_timeout(10)
    return page


def texts_on(page):
    """Each product's text as the list of products shows it, from page to page."""
    page.locator("nav a", has_text="Products").click()
    read = "all => all.map(x => x.querySelector('.text')?.textContent ?? '')"
    texts = settled(page).locator("article").evaluate_all(read)
    while (later := page.get_by_role("button", name="Later")).count():
        later.click()
        texts += settled(page).locator("article").evaluate_all(read)
    return texts


MUGS = mugs(90)
RIGHT = [row["text"] for row in MUGS]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def counts_of(effect):
    return {kind: effect[kind]["count"] for kind in ("lost", "changed", "gained") if effect[kind]["count"]}
