"""The held-back products, grouped by the question that would free them, and the answers that the engine can offer."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from t2t.data.corpus import Record
from t2t.data.tokens import detokenize
from t2t.inference.planned import PlannedWriter
from t2t.inference.results import Written
from t2t.phrasebook import numbers, values
from t2t.phrasebook.writing import reasons
from t2t.phrasebook.writing.derivation import draft_of
from t2t.phrasebook.writing.planner import Cells, row_of
from t2t.web.catalogue import Outcome, Product
from t2t.web.wording import Wording

MOST_VALUES = 4  # of a column, that are tried in a held-back product's cell
MOST_CHOICES = 4


class Question(NamedTuple):
    cause: str
    products: list[int]
    frees: int  # of them, for which it is the only question
    example: int  # the one whose description would teach the most


def causes_of(written: Written) -> Sequence[str]:
    result = written.result
    if written.causes or result.held_back:
        return written.causes or [result.held_back]
    return ["its text states something that its row lacks" if result.unsupported else "its text leaves out a column"]


def questions_of(products: Sequence[Product], outcomes: Sequence[Outcome]) -> list[Question]:
    """Largest first."""
    causes = {index: causes_of(each.written) for index, each in enumerate(outcomes) if each.status == "held"}
    groups = defaultdict(list)
    for index, own in causes.items():
        for cause in own:
            groups[cause].append(index)

    def reach(index: int) -> tuple[int, int]:
        return sum(len(groups[cause]) for cause in causes[index]), len(products[index].table)

    return [
        Question(cause, own, sum(not causes[index][1:] for index in own), max(own, key=reach))
        for cause, own in sorted(groups.items(), key=lambda pair: -len(pair[1]))
    ]


class Code(NamedTuple):
    """A cell's value that has no words yet, though others of its column have."""

    column: str
    value: str
    examples: dict[str, str]  # those values, and their words
    line: int = -1  # one that gives such a value its words
    form: str = ""  # or else the table of forms that does


def code_of(cause: str, table: list[Record], wording: Wording) -> Code | None:
    """The one that a question is about, if it is about one."""
    row = {name: tuple(tokens) for name, tokens in table}
    speller = wording.realiser.grammar.speller
    for name, tokens in row.items():
        cell, field = values.text_of(tokens), speller.field(name)
        cases = [f"{name} = {value}" for value in (cell, values.value_of(tokens))]
        if cause in [reasons.unworded(case) for case in cases] and not field.is_list:
            stating = {at: x.line for at, x in enumerate(wording.entries) if x.says == [*x.line.stated] == [name]}
            plain = {at: x for at, x in stating.items() if x.text.strip() and not (x.slots or x.places)}
            if plain:
                return Code(name, cell, {x.stated[name]: x.text.strip() for x in plain.values()}, max(plain))
        if cause in [reasons.unshown(f"how to inflect {case}") for case in cases]:
            for slot in (slot for x in wording.entries for slot in x.line.slots if slot.field == name and slot.form):
                items = speller.spelled(slot._replace(form="", case=""), row) or ()
                if item := next((each for each in items if each not in field.forms[slot.form]), None):
                    return Code(name, item, field.forms[slot.form], form=slot.form)
    return None


class Answerer:
    """Asks the writer what it would say if one cell of a product were like another product's."""

    def __init__(self, writer: PlannedWriter, known: Sequence[list[Record]], fields: Sequence[str]) -> None:
        """`known` are tables that have a text."""
        self.writer = writer
        rows = list(map(dict, known))
        self.values = {name: Counter(tuple(row.get(name, ())) for row in rows) for name in fields}

    def __call__(self, table: list[Record]) -> list[str]:
        """Wordings of this product's own cells, of which one may be right."""
        cells, _ = self.writer.planner(table)
        texts = (text for name in self.values for text in self._texts(table, cells, name))
        return list(dict.fromkeys(texts))[:MOST_CHOICES]

    def _others(self, name: str, own: values.Tokens) -> list[values.Tokens]:
        """The nearest numbers on each side, or else the commonest values."""
        common = [value for value, _ in self.values[name].most_common() if value != own]
        if (amount := _amount(own)) is None:
            return common[:MOST_VALUES]
        amounts = sorted((other, value) for value in common if (other := _amount(value)) is not None)
        below = [value for other, value in amounts if other <= amount]
        return below[-1:] + [value for _, value in amounts[len(below) :][:1]]

    def _texts(self, table: list[Record], cells: Cells, name: str) -> Iterator[str]:
        realiser, speller = self.writer.writer.realiser, self.writer.grammar.speller
        others = self._others(name, cells[name].tokens if name in cells else ())
        tables = [[x for x in (dict(table) | {name: list(other)}).items() if x[1]] for other in others]
        for changed, written in zip(tables, self.writer(tables), strict=True):
            if written.result.text and not written.result.flagged:
                form = draft_of(written.derivation, self.writer.planner(changed)[1], realiser, 0).form()
                if all(speller.spelled(gap.slot, row_of(cells)) for gap in form.gaps):
                    yield realiser.fill(form, cells)[0]


def _amount(tokens: values.Tokens) -> Decimal | None:
    text = detokenize(list(tokens))
    return None if text[:1].isalpha() else numbers.amount_of(text, ".")
