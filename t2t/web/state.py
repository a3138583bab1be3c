"""One version of a model's files, with all that follows from them for the sheet."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from t2t.data.markup import visible
from t2t.data.sources import Input
from t2t.data.tokens import fingerprint_of
from t2t.inference.checking import Finding, check
from t2t.inference.descriptions import Typed, cells_of
from t2t.inference.engine import Engine
from t2t.inference.planned import PlannedWriter
from t2t.inference.search import search_of
from t2t.training.study import Study
from t2t.web.answers import Answerer, adapted
from t2t.web.catalogue import WINDOW, Outcome, Progress, as_read, outcomes_of, shown_text
from t2t.web.changes import numbered
from t2t.web.effect import Marked, differences
from t2t.web.export import Catalogue
from t2t.web.questions import columns_in
from t2t.web.store import Files
from t2t.web.teaching import fingerprint
from t2t.web.view import Json, View

TO_CONFIRM = 5  # texts that the page asks about at a time
MOST_KNOWN = 2000  # products whose cells are tried in a held-back one


@dataclass
class State:
    files: Files
    engine: Engine
    catalogue: Catalogue
    descriptions: list[Typed]
    typed: dict[int, Typed]  # by row number
    view: View
    unused_lines: list[str]  # for each of the user's own that no product has, why not

    @classmethod
    def of(
        cls, files: Files, engine: Engine, catalogue: Catalogue, descriptions: list[Typed], progress: Progress
    ) -> "State":
        search, products = search_of(engine.settings), catalogue.narrowed(engine.named_fields)
        write, typed = PlannedWriter(engine, search, ()), catalogue.places(descriptions, engine)
        outcomes: list[Outcome] = []
        for start in range(0, len(products), WINDOW):
            progress("Writing the texts", start / len(products))
            outcomes += outcomes_of(products[start : start + WINDOW], engine, search, write, typed)
        view = View(engine, catalogue.products, outcomes, catalogue.source.fields)
        return cls(files, engine, catalogue, descriptions, typed, view, list(write.unused_lines))

    @property
    def texts(self) -> dict[int, str]:
        return {line: each.text for line, each in self.typed.items()}

    def describing(self, product: int, text: str) -> dict[int, Typed | None]:
        line, key, table, own = numbered(self.catalogue.products, product)
        cells = {name: value for name, value in cells_of(table).items() if not self.catalogue.is_private(name)}
        typed = Typed(self.engine.layout.escaped(text), self.catalogue.places.digests[line], own, key, cells)
        return {line: typed if text.strip() else None}

    def mending(self, findings: dict[int, Finding], accept: bool) -> dict[int, Typed | None]:
        digests = self.catalogue.places.digests
        return {at: Typed((accept and x.fixed) or x.text, digests[at], x.text) for at, x in findings.items()}

    def with_typed(self, typed: dict[int, Typed | None]) -> list[Typed]:
        """The descriptions, with these in place of their rows' own. None takes one back."""
        gone = {id(self.typed[line]) for line in typed if line in self.typed}
        return [*(each for each in self.descriptions if id(each) not in gone), *filter(None, typed.values())]

    def astray(self) -> list[str]:
        """The typed texts that have no product here, unless they have been imported since."""
        placed = set(map(id, self.typed.values()))
        lost = [each.text for each in self.descriptions if id(each) not in placed and each.text != each.replaces]
        imported = {shown_text(x.text, self.engine) for x in self.catalogue.products if x.text} if lost else set()
        return [text for text in lost if shown_text(text, self.engine) not in imported]

    def to_confirm(self) -> list[int]:
        """The written products that are least like any described one."""
        written = self.view.having("written")
        return self.catalogue.likeness.farthest(written, self.view.having("own", "typed"), TO_CONFIRM)

    def asking(self, number: int) -> Json:
        """The product that a question asks about, with the wordings to choose from and a text to start from."""
        products, likeness, described = (
            self.catalogue.products,
            self.catalogue.likeness,
            self.view.having("own", "typed"),
        )
        cause, held, freed = numbered(self.view.questions, number)
        rows = freed if 2 * len(freed) > len(held) else held  # wordings can be offered where nothing else is open
        if not described:
            return {"example": max(rows, key=lambda at: len(products[at].table)), "choices": []}
        for name in columns_in(cause, likeness.fields)[:1]:
            rows = likeness.middle(rows, name)
        [example] = likeness.farthest(rows, described, 1) or rows[:1]
        like, layout = likeness.nearest(example, described)[0], self.engine.layout
        text = visible(self.view.outcomes[like].text, False, layout.escapes_breaks)[0]
        start = adapted(text, products[like].table, products[example].table, layout.is_html)
        choices = self._choices(example)
        shown = [visible(each, layout.is_html)[0].strip() for each in choices]
        return {
            "example": example,
            "choices": [{"text": x, "shown": differences(shown[at], shown[at - 1])[0]} for at, x in enumerate(choices)],
            "start": {"title": self.view.title(like), "text": start},
        }

    def _choices(self, index: int) -> list[str]:
        search, known = search_of(self.engine.settings), self.view.having("written", "own", "typed")
        tables = [self.catalogue.products[at].table for at in known[:: len(known) // MOST_KNOWN + 1]]
        [table] = as_read([self.catalogue.products[index].table], self.engine, search)
        return Answerer(PlannedWriter(self.engine, search, ()), tables, self.engine.named_fields)(table)

    def left_out(self, study: Study | None) -> Json:
        """The wording that was not learned, the columns that no text says, and the texts that disagree."""
        having = defaultdict(list)
        for index in self.view.having("own", "typed"):
            having[fingerprint(self.view.outcomes[index].text, self.engine.layout)].append(index)

        def products(rows: list[int]) -> list[int]:
            marks = {fingerprint_of(study.sample.text(row)) for row in rows if study}
            return sorted(index for mark in marks for index in having[mark])

        wording = (
            [{"text": x, "products": products(rows)} for x, rows in study.learned.left_out.items()] if study else []
        )
        differing = [row for row, verdict in enumerate(study.replayed) if verdict == "differs"] if study else []
        disagreeing = products(differing)
        return {
            "wording": sorted(wording, key=lambda each: -len(each["products"])),
            "columns": self.view.unsaid_columns(),
            "disagreeing": disagreeing,
            "instead": dict(zip(disagreeing, self._instead(disagreeing), strict=True)),
        }

    def _instead(self, indices: list[int]) -> Iterator[Marked]:
        """What these products would get if they had no text."""
        search = search_of(self.engine.settings)
        tables = as_read([self.catalogue.products[at].table for at in indices], self.engine, search)
        for at, written in zip(indices, PlannedWriter(self.engine, search, ())(tables), strict=True):
            yield differences(
                *(shown_text(x, self.engine) for x in (self.view.outcomes[at].text, written.result.text))
            )[1]

    def findings(self, since: Input | None, progress: Progress) -> dict[int, Finding]:
        """Of the sheet's own texts that are stale or could not be read, by row number."""
        source, found = self.catalogue.source, {}
        for done, (line, finding) in enumerate(zip(source.lines(), check(self.engine, source, since), strict=True)):
            if not done % WINDOW:
                progress("Checking the texts", done / source.row_count)
            if finding.stale or finding.unchecked:
                found[line] = finding
        return found

    def stale(self, findings: dict[int, Finding]) -> Json:
        source = self.catalogue.source
        products = dict(zip(source.lines(), source.examples_of_rows(), strict=False))

        def entry(line: int, finding: Finding) -> Json:
            typed, product = self.typed.get(line), products[line] or 0
            new = typed.text if typed and typed.text != typed.replaces else finding.fixed or finding.text
            before, after = differences(shown_text(finding.text, self.engine), shown_text(new, self.engine))
            return {
                "line": line,
                "product": product,
                "title": self.view.title(product),
                "fields": finding.stale,
                "before": before,
                "after": after if new != finding.text else None,
                "unsure": finding.unsure,
                "answer": ("refused" if typed.text == typed.replaces else "accepted") if typed else "",
            }

        entries = [entry(line, finding) for line, finding in findings.items() if finding.stale]
        return {"texts": entries, "unchecked": sum(finding.unchecked for finding in findings.values())}
