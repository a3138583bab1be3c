"""What the page shows of one model and one sheet. `review` serves it in parts, and `explain` writes it whole."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from t2t.data.corpus import Record
from t2t.data.markup import visible
from t2t.data.tokens import detokenize
from t2t.formats.sheet import field_name
from t2t.inference.engine import Engine
from t2t.web.catalogue import Outcome, Product, shown_text
from t2t.web.explanation import explain
from t2t.web.questions import Question, about, causes_of, columns_in, questions_of
from t2t.web.wording import Wording

Json = dict[str, Any]


class View:
    """Products go by their index here."""

    def __init__(
        self, engine: Engine, products: Sequence[Product], outcomes: Sequence[Outcome], columns: Sequence[str]
    ) -> None:
        """`columns` are those that may be shown."""
        self.engine = engine
        self.products = products
        self.outcomes = outcomes
        self.columns = dict.fromkeys(columns)
        naming = (name for name in columns if field_name(name) in ("name", "title"))
        self.subject = (engine.grammar.book.subject if engine.grammar else "") or next(naming, "")

    @cached_property
    def wording(self) -> Wording | None:
        return Wording(self.engine) if self.engine.grammar else None

    @cached_property
    def uses(self) -> list[tuple[int, ...]]:
        """The numbers of the lines in each product's text."""
        if not (wording := self.wording):
            return [()] * len(self.products)
        pairs = zip(self.products, self.outcomes, strict=True)
        return [wording.derived(product.table, outcome.written).lines for product, outcome in pairs]

    def having(self, *statuses: str) -> list[int]:
        return [index for index, outcome in enumerate(self.outcomes) if outcome.status in statuses]

    def _table(self, index: int) -> list[Record]:
        return [record for record in self.products[index].table if record[0] in self.columns or not self.wording]

    def index(self) -> list[tuple[int, str, str]]:
        """Each product's row, key and cells, which the page searches."""
        cells = ("\n".join(detokenize(tokens) for _, tokens in self._table(at)) for at in range(len(self.products)))
        return [(product.line, product.key, own) for product, own in zip(self.products, cells, strict=True)]

    def title(self, index: int) -> str:
        line, key, table, _ = self.products[index]
        name = detokenize(dict(table).get(self.subject, []))
        is_slug = re.sub(r"\W", "", key).casefold() == re.sub(r"\W", "", name).casefold()
        return " · ".join(filter(None, [name, "" if is_slug else key, f"row {line}"]))

    def counts(self) -> Counter[str]:
        return Counter(outcome.status for outcome in self.outcomes)

    def overview(self) -> Json:
        distinct = {uses: number for number, uses in enumerate(dict.fromkeys(self.uses))}
        return {
            "counts": self.counts(),
            "statuses": "".join(outcome.status[0] for outcome in self.outcomes),
            "lineSets": list(distinct),
            "lineSetOf": list(map(distinct.__getitem__, self.uses)),
            "wording": self.wording.content() if self.wording else None,
            "questions": list(map(self._question, self.questions)),
            "columns": list(self.columns),
            "isHtml": self.engine.layout.is_html,
        }

    @cached_property
    def questions(self) -> list[Question]:
        return questions_of(self.outcomes)

    def _question(self, question: Question) -> Json:
        cause, products, freed = question
        named = columns_in(cause, self.columns)
        return {
            "cause": cause,
            "products": products,
            "frees": len(freed),
            "columns": named,
            "cure": getattr(cause, "cure", ""),
            "isTaught": bool(getattr(cause, "need", "")),
        } | (about(cause, self._table(products[0]), named, self.wording) if self.wording else {})

    def product(self, index: int, with_maps: bool = True) -> Json:
        table, (status, text, written) = self._table(index), self.outcomes[index]
        causes = causes_of(written) if status == "held" and written.result.held_back else []
        details = vars(explain(self.engine, table, written, with_maps)) | {
            "title": self.title(index),
            "status": status,
            "line": self.products[index].line,
            "text": visible(text, False, self.engine.layout.escapes_breaks)[0],  # as it is edited
            "shown": shown_text(text, self.engine) if status in ("own", "typed") else "",
            "replaces": shown_text(self.products[index].text, self.engine) if status == "typed" else "",
            "omitted": written.result.omitted,
            "causes": [(each, getattr(each, "cure", "")) for each in causes],
            "blamed": [name for cause in causes for name in columns_in(cause, self.columns)],
            "owners": self.wording.owners(self.products[index].table, written) if self.wording else [],
        }
        return {"index": index} | {name: value for name, value in details.items() if value}

    def unsaid_columns(self) -> list[Json]:
        """Those that no line says, with the written products that have a cell in each."""
        if not self.wording:
            return []
        filled = defaultdict(list)
        for index in self.having("written"):
            for name, _ in self._table(index):
                filled[name].append(index)
        tested = {name for entry in self.wording.entries for name in entry.tests}
        return [
            {"name": name, "products": own, "isTested": name in tested}
            for name, own in sorted(filled.items(), key=lambda pair: -len(pair[1]))
            if name not in self.wording.said
        ]
