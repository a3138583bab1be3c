"""How the texts write each slot's values: their case, their numbers' format, their endings and their lists' joints."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from t2t.data.markup import TAGS
from t2t.data.quotes import ending_between
from t2t.phrasebook import numbers, values
from t2t.phrasebook.book import Field
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.alignment import Indexed, Mention
from t2t.phrasebook.learning.symbols import COMMAS, STOPS
from t2t.phrasebook.notation import CASES, Slot
from t2t.phrasebook.values import Row, Speller
from t2t.phrasebook.words import Word, plain_words


class Quote(NamedTuple):
    row: Row
    text: Indexed
    mention: Mention

    @property
    def context(self) -> str:
        """The word before it, or nothing at the start of a sentence."""
        before = "".join(self.text.forms[: self.mention.start][-1:])
        return "" if before in STOPS or before in TAGS or before == "\n" else before

    def items(self) -> Iterator[tuple[Row, str]]:
        """Each as the only one in its cell, with what the text has for it."""
        name, mention = self.mention.slot.field, self.mention
        if not mention.items:
            yield self.row, self.text.between(mention.start, mention.stop)
        for item, start, stop in mention.items:
            yield {name: values.items_as_list(self.row[name])[item]}, self.text.between(start, stop)


def decimal_marks(
    rows: Sequence[Row], texts: Sequence[str], others: Sequence[Row], language: Language
) -> dict[str, str]:
    """Of the columns of numbers. A cell such as `1,5` shows it, and so does a text with 1293 for `1.293`."""
    from babel.numbers import get_decimal_symbol

    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for row, text in itertools.zip_longest([*rows, *others], texts, fillvalue=""):
        for name, tokens in (cell for cell in dict(row).items() if values.is_number(cell[1])):  # type: ignore[arg-type]
            readings = numbers.readings_of(values.numbers_in(tokens)[0])
            votes[name].update(list(readings) * (len(readings) == 1))
            if text and len(set(readings.values())) > 1:
                written = {numbers.amount_of(each, "") for each in numbers.NUMBER.findall(text)}
                shown = [mark for mark, amount in readings.items() if amount in written]
                votes[name].update(shown or {get_decimal_symbol(language.locale): 0.1})
    return {name: max(own, key=own.__getitem__, default="") for name, own in votes.items()}


def learn_spelling(quotes: Sequence[Quote], speller: Speller) -> tuple[list[Slot], dict[str, Field]]:
    """Each quote's slot, and the fields with what those slots need."""
    fields = {name: replace(field) for name, field in speller.fields.items()}
    speller = Speller(fields, speller.language)
    by_slot: dict[Slot, list[int]] = defaultdict(list)
    for index, quote in enumerate(quotes):
        by_slot[quote.mention.slot].append(index)
    slots: dict[int, Slot] = {}
    for slot, indices in by_slot.items():
        own = [quotes[index] for index in indices]
        field = fields[slot.field] = _described(fields.get(slot.field) or Field(), slot, own)
        forms = [_form(quote, field) for quote in own]
        plain = [quote for quote, form in zip(own, forms, strict=True) if not form]
        variants = iter(_variants(slot, plain, speller))
        joins = _joins(own, speller.language) if slot.join else defaultdict(str)
        for index, quote, form in zip(indices, own, forms, strict=True):
            variant = slot._replace(form=form) if form else next(variants)
            slots[index] = variant._replace(join=_continued(quote, speller.language) or joins[quote.context])
    return [slots[index] for index in range(len(quotes))], fields


def _described(field: Field, slot: Slot, quotes: list[Quote]) -> Field:
    cells = [quote.row[slot.field] for quote in quotes]
    items = [item for cell in cells for item in (values.items_as_list(cell) if slot.join else [cell])]
    field = replace(field, is_list=field.is_list or bool(slot.join), forms=dict(field.forms))
    if all(map(values.is_number, items)):  # a cell with a unit of its own would not suit these lines
        is_whole = not slot.functions and all(written.isdecimal() for each in quotes for _, written in each.items())
        shapes = sorted({*field.shapes, *map(values.shape_of, items)})
        return replace(field, shapes=shapes, whole=field.whole or is_whole)
    return field


def _form(quote: Quote, field: Field) -> str:
    """If the text has given the value another ending: the name of the table, which now has it."""
    slot = quote.mention.slot
    if quote.mention.is_exact or slot.join:
        return ""
    typed, written = values.text_of(quote.row[slot.field]), quote.text.between(quote.mention.start, quote.mention.stop)
    if not (ending := ending_between(plain_words(typed)[-1], plain_words(written)[-1])) or ending == ">":
        return ""
    name = f"-{ending.partition('>')[2]}" + " with a capital" * (written[0].isupper() and not quote.context)
    field.forms[name] = field.forms.get(name, {}) | {values.pattern_of(typed): values.pattern_of(written)}
    return name


def _of_money(quotes: list[Quote], language: Language) -> list[tuple[str, ...]]:
    """An amount beside a currency's sign has two decimals or none, unless the texts show otherwise."""
    from babel.numbers import get_decimal_symbol

    _, text, mention = quotes[0]
    beside = "".join(text.forms[max(mention.start - 1, 0) : mention.stop + 1])
    marks = [get_decimal_symbol(language.locale)] * any(unicodedata.category(each) == "Sc" for each in beside)
    return [(f"format:0{mark}00", "whole") for mark in marks if mark in ".,"]


def _formats(written: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """Those with a fixed number of decimals come first, since prices such as 9.50 show a format even as typed."""
    samples = set(written)
    fractions = {match.groups() for each in samples if (match := re.search(r"([.,])(\d+)$", each))}
    decimals = sorted({mark + "0" * len(digits) for mark, digits in fractions}, key=lambda each: (-len(each), each))
    marks = sorted({mark for each in samples for mark in re.findall(r"\d(\D)\d{3}\b", each)})
    widths = sorted({len(each) for each in samples if each.isdecimal() and each[0] == "0" != each})
    wholes = ["0", *(f"#{mark}##0" for mark in marks), *(f"#{x}##{x}##0" for x in marks), *("0" * n for n in widths)]
    dashes = sorted({each[-2:] for each in samples if each[-1] in "-–—"})
    yield from ((f"format:0{each}",) for each in decimals if each[2:] and each[2:] != "00")
    yield ()
    for whole, fraction in itertools.product(wholes, dict.fromkeys([*(x[0] + "#" for x in decimals), *decimals, ""])):
        if not fraction or fraction[0] not in whole:
            yield (f"format:{whole}{fraction}",)
            endings = ["whole", *(f"whole:{dash}" for dash in dashes)] if fraction[1:] == "00" else []
            yield from ((f"format:{whole}{fraction}", ending) for ending in endings)


def _variants(slot: Slot, quotes: list[Quote], speller: Speller) -> list[Slot]:
    """For each quote, the spelling that gives most quotes in its context, or else most quotes at all."""
    slot = slot._replace(join="")
    pairs = [next(quote.items()) for quote in quotes]
    if quotes and isinstance(quotes[0].mention.key, Decimal):
        formats = [*_of_money(quotes, speller.language), *_formats(written for _, written in pairs)]
        options = [slot._replace(functions=slot.functions + each) for each in formats]
    else:
        options = [slot._replace(case=case) for case in ("", *CASES)]
        options += (slot._replace(functions=(*slot.functions, "small"), case=case) for case in ("", "capital"))
    exact = Speller({slot.field: replace(speller.field(slot.field), keep_case=[], is_list=False)}, speller.language)
    known: dict[object, list[bool]] = {}
    fits: dict[str | None, list[float]] = defaultdict(lambda: [0] * len(options))  # by context, and in all
    for quote, (row, written) in zip(quotes, pairs, strict=True):
        key = written, *(row.get(name) for name in (slot.field, *slot.others))
        own = known.get(key) or known.setdefault(key, [exact.joined(each, row) == written for each in options])
        for context in (quote.context, None) if quote.context else ("",):
            fits[context] = list(map(sum, zip(fits[context], own, strict=True)))

    def best(context: str) -> Slot:
        """A sentence's first word has a capital, though the cells seen so far have one too."""
        inside = options[max(range(len(options)), key=fits[None].__getitem__)]
        first = inside._replace(case={"": "capital", "lower": "sentence"}.get(inside.case, inside.case))
        is_usual = [
            each == (inside if context or speller.language.pretokenized or not any(fits[None]) else first)
            for each in options
        ]
        # One text's slip does not outweigh the usual spelling.
        slack = 1 if context and max(fits[None]) > 2 * max(fits[context]) else 0.5
        return options[
            max(range(len(options)), key=lambda at: (fits[context][at] + slack * is_usual[at], is_usual[at]))
        ]

    variants = {context: best(context) for context in {quote.context for quote in quotes}}
    field = speller.field(slot.field)
    field.keep_case = sorted({*field.keep_case, *_kept_words(quotes, variants, exact)})
    return [variants[quote.context] for quote in quotes]


def _kept_words(quotes: list[Quote], variants: dict[str, Slot], speller: Speller) -> Iterator[str]:
    """Those that the texts leave as they are typed, such as names, where the slot's case would change them."""
    lead: Counter[str] = Counter()
    for quote in (quote for quote in quotes if variants[quote.context].case in ("lower", "title")):
        for row, written in quote.items():
            typed = values.text_of(row[quote.mention.slot.field])
            changed = speller.joined(variants[quote.context], row) or typed
            for own, other in zip(re.findall(r"\w+", typed), re.findall(r"\w+", changed), strict=False):
                lead[own] += (own in written) - (other in written)
    return (word for word, count in lead.items() if count > 0)


def _joins(quotes: list[Quote], language: Language) -> dict[str, str]:
    """By context."""
    lists: dict[str, list[list[str]]] = defaultdict(list)
    for text, mention, context in ((x.text, x.mention, x.context) for x in quotes if not _continued(x, language)):
        pairs = itertools.pairwise(mention.items)
        joints = [text.text[text.words[first[2] - 1].stop : text.words[second[1]].start] for first, second in pairs]
        lists[context] += [[_in_usual_form(joint, language) for joint in joints]] * bool(joints)
    usual = join_of([each for own in lists.values() for each in own], language) or language.join
    return {context: join_of(own, language) or usual if own[2:] else usual for context, own in lists.items()}


def _continued(quote: Quote, language: Language) -> str:
    """Its join, if the text adds a name to the list, as in `on {platforms} and Steam`. Its conjunction comes later."""
    text, (slot, start, stop, *_) = quote.text, quote.mention
    if not slot.join or language.capital_nouns or language.conjunctions.intersection(text.forms[start:stop]):
        return ""

    def is_name(word: Word) -> bool:
        return text.text[word.start].isupper() and word.form not in language.function_words

    rest = list(
        itertools.takewhile(lambda x: x.form in COMMAS | language.conjunctions or is_name(x), text.words[stop:])
    )
    goes_on = any(first.form in language.conjunctions and is_name(x) for first, x in itertools.pairwise(rest))
    return f"A{language.comma}B{language.comma}C" * (goes_on and not is_name(rest[0]))


def _in_usual_form(joint: str, language: Language) -> str:
    """`y` for `e`, and `de` for `d'`. Filling the slot chooses again."""
    forms = language.usual_forms
    return re.sub(r"(\w+['’]?) ?$", lambda x: f"{forms[y]} " if (y := x[1].replace("’", "'")) in forms else x[0], joint)


def join_of(lists: list[list[str]], language: Language) -> str:
    """The commonest last joint decides. Longer lists with that joint show the commas."""
    for last, _ in Counter(values.for_two(joints[-1]) for joints in lists).most_common(1):
        longer = Counter(
            (each[0], each[-1])
            for each in lists
            if each[1:] and values.for_two(each[-1]) == last and not each[0].strip().isalpha()
        )
        conjunction, *repeated = last.split() or [""]  # as `of` is in `of A, of B and of C`
        usual = (language.comma + "".join(f"{word} " for word in repeated) if conjunction.isalpha() else last, last)
        middle, last = max(longer, key=longer.__getitem__, default=usual)
        return f"A{middle}B{last}C" if middle and last else ""
    return ""
