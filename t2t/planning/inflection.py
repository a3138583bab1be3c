"""Values that change their ending with their place, as in `z oceli`, or with another cell, as in `mesa roja`."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from t2t.data.tokens import detokenize
from t2t.planning.facts import ending_between
from t2t.planning.gender import Genders
from t2t.planning.language import Language
from t2t.planning.phrasebook import Field, Slot
from t2t.planning.templates import Quoted, Symbols, Template, slots_in
from t2t.planning.values import is_number, pattern_of, plural_class

INFLECTED = 0.2  # of the values in a place; fewer are writers' slips


class Use(NamedTuple):
    template: Template
    symbols: Symbols
    place: int
    quoted: Quoted

    @property
    def ending(self) -> str:
        """What is added, such as `-a`."""
        return self.quoted.ending and "-" + self.quoted.ending.partition(">")[2]

    def change(self, **changes: object) -> None:
        self.symbols[self.place] = self.symbols[self.place]._replace(**changes)  # type: ignore[arg-type]


def learn_inflection(templates: Sequence[Template], fields: dict[str, Field], genders: Genders) -> None:
    """Gives such slots a table of the forms that the texts attest."""
    language = genders.language
    by_context: dict[tuple[str, str], list[Use]] = defaultdict(list)
    for template in templates:
        for sentence in template.sentences:
            for place, context, quoted in slots_in(sentence.symbols, language):
                by_context[quoted.cell.field, context].append(Use(template, sentence.symbols, place, quoted))
    _part_by_count(by_context, fields, language)
    for (name, context), uses in by_context.items():
        inflected = [use for use in uses if use.quoted.ending]
        if len(inflected) < max(INFLECTED * len(uses), 1 if language.inflects or genders.noun else 2):
            for use in inflected:
                use.change(is_wrong=True)
            continue
        changing = {use.quoted.cell.value for use in inflected}
        spellings = {(use.quoted.cell.value, use.ending) for use in uses if use.quoted.cell.value in changing}
        is_varied = len(spellings) > (1 + INFLECTED) * len(changing)
        if genders.noun not in ("", name) and (len(spellings) > len(changing) or _is_beside(uses[0], genders)):
            _inflect_by_class(uses, changing, genders, fields[name], context)
        elif is_varied and (language.agreeing or language.inflects):  # no cell decides the ending
            for use in uses:
                use.change(is_wrong=True)
        else:
            _inflect(uses, fields[name], context)
    for field in fields.values() if genders.noun else ():
        _complete([table for form, table in field.forms.items() if ", as with " in form])


def _part_by_count(by_context: dict[tuple[str, str], list[Use]], fields: dict[str, Field], language: Language) -> None:
    """A value that a number counts has a context, and a form, for each of the number's plural classes."""
    for (name, context), uses in list(by_context.items()):
        if any(use.ending for use in uses) and all(plurals := [_plural_before(use, fields, language) for use in uses]):
            del by_context[name, context]
            for use, plural in zip(uses, plurals, strict=True):
                use.change(form=f"{{{name}}} {plural}")
                by_context[name, f"{context}, {plural}"].append(use)


def _plural_before(use: Use, fields: dict[str, Field], language: Language) -> str | None:
    """The class of the number that counts a value, as in `{stones} {stone}`."""
    before = use.symbols[use.place - 1].quoted if use.place else None
    is_count = before and is_number(before.cell.tokens)
    return plural_class(before.cell.tokens, fields[before.cell.field], language) if before and is_count else None


def _is_beside(use: Use, genders: Genders) -> bool:
    return any(genders.leads(use.symbols, start) for start in (max(use.place - 1, 0), use.place))


def _inflect(uses: list[Use], field: Field, form: str) -> None:
    items = (pair for use in uses for pair in use.quoted.items)
    counts = Counter(tuple(pattern_of(detokenize(list(each))) for each in (item.tokens, own)) for item, own in items)
    field.forms[form] = {typed: written for (typed, written), _ in reversed(counts.most_common())}
    for use in uses:
        slot = use.symbols[use.place].piece
        assert isinstance(slot, Slot)
        use.change(piece=slot._replace(case="", form=form))


def _inflect_by_class(uses: list[Use], changing: set[str], genders: Genders, field: Field, context: str) -> None:
    """A class takes any value as it is typed only if it does so with one that changes for another class."""
    by_class = defaultdict(list)
    for use in uses:
        nouns = tuple(sorted(genders.class_of(use.template)))
        use.change(needs=(genders.noun, nouns)) if nouns else use.change(is_wrong=True)
        by_class[nouns].append(use)
    for nouns, own in by_class.items():
        is_plain = not any(use.ending for use in own) and any(use.quoted.cell.value in changing for use in own)
        if nouns and not is_plain:
            _inflect(own, field, f"{context}, as with {nouns[0]}")


def _complete(tables: list[dict[str, str]]) -> None:
    """By analogy: if `blau` is `blaue` and `blauer`, and `rot` is `rote`, then it is `roter` too."""
    endings = [
        {typed: ending_between(typed.lower(), written.lower()) for typed, written in table.items()} for table in tables
    ]
    for (table, own), other in itertools.product(zip(tables, endings, strict=True), endings):
        for typed, ending in other.items():
            alike = {(each, own[each]) for each in own if other.get(each) == ending != ">"}
            if typed not in table and ending and len({change for _, change in alike}) == 1:
                model, change = min(alike)
                dropped, _, added = (change or "").partition(">")
                if change and typed.endswith(dropped) and table[model][0] == model[0]:
                    table[typed] = typed.removesuffix(dropped) + added
