"""The held-back products, grouped by the question that would free them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from t2t.data.corpus import Record
from t2t.data.markup import without_markup
from t2t.inference.results import Written
from t2t.phrasebook import values
from t2t.phrasebook.writing import reasons
from t2t.web.catalogue import Outcome
from t2t.web.wording import Wording


class Question(NamedTuple):
    cause: str
    products: list[int]
    freed: list[int]  # those for which it is the only question


def causes_of(written: Written) -> Sequence[str]:
    result = written.result
    if written.causes or result.held_back:
        return written.causes or [result.held_back]
    return ["its text states something that its row lacks" if result.unsupported else "its text leaves out a column"]


def questions_of(outcomes: Sequence[Outcome]) -> list[Question]:
    """Largest first."""
    causes = {index: causes_of(each.written) for index, each in enumerate(outcomes) if each.status == "held"}
    groups = defaultdict(list)
    for index, own in causes.items():
        for cause in own:
            groups[cause].append(index)
    return [
        Question(cause, own, [index for index in own if len(causes[index]) == 1])
        for cause, own in sorted(groups.items(), key=lambda pair: -len(pair[1]))
    ]


def columns_in(cause: str, columns: Iterable[str]) -> list[str]:
    """Those that it names, apart from the user's own words that it quotes."""
    names = "|".join(re.escape(name) for name in sorted(columns, key=len, reverse=True) if name in cause)
    pattern = rf'".*"|(?<!\w)({names})(?!\w)'
    return list(dict.fromkeys(filter(None, re.findall(pattern, cause)))) if names else []


def about(cause: str, table: list[Record], columns: list[str], wording: Wording) -> dict[str, Any]:
    """The question in words, with any answer that it has besides a description. `columns` are those it names."""
    for name in (name for name in columns if name not in wording.said):
        if cause in (reasons.unmentioned(name, ""), reasons.unworded(name)):
            return {"title": f"Should the texts mention {name}?", "column": name}
    if code := code_of(cause, table, wording):
        return {"title": f"What is the word for {code.column} = {code.value}?", "code": code._asdict()}
    for at, doubt in enumerate(wording.book.doubts):
        if cause == reasons.doubted(doubt.text, doubt.when):
            return {"title": f"Does “{without_markup(doubt.text)}” go with {doubt.when}?", "doubt": at}
    sentence = cause.partition('"')[2].removesuffix('"')
    if cause == reasons.gap(sentence, [], "", texts=1):
        return {"title": f"Describe another product, to show what goes in the gap of “{without_markup(sentence)}”"}
    if gap := gap_of(cause, sentence, wording):
        return {"title": f"What goes in the gap of “{without_markup(sentence)}”?", "gap": gap._asdict()}
    if cause.startswith(lacking := reasons.unworded("")):
        return {"title": f"What should a text say for {cause.removeprefix(lacking)}?"}
    return {}


class Gap(NamedTuple):
    """A place in a line, for words that no column holds."""

    examples: list[str]
    group: int  # of the phrases that would fill it
    line: int | None  # that has it, unless texts begin with that one


def gap_of(cause: str, sentence: str, wording: Wording) -> Gap | None:
    book = wording.book
    for group, (name, kind) in enumerate(book.phrases.items(), len(book.parts)):
        if getattr(cause, "cure", "") == reasons.gap(sentence, kind.examples, name, reasons.ENOUGH).cure:
            having = (at for at, x in enumerate(wording.entries) if name in x.line.places)
            line = next((at for at in having if wording.entries[at].line not in book.openings), None)
            return Gap(kind.examples, group, line)
    return None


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
