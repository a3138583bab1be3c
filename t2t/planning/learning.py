"""From described rows to their phrasebook: align, collect the phrases, and generalise them."""

import itertools
import math
import statistics
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from t2t.data.corpus import Corpus, Record
from t2t.data.tokens import form_of, is_word
from t2t.planning.agreement import Agreement
from t2t.planning.alignment import Aligner, learn_aligner
from t2t.planning.collection import Collection
from t2t.planning.coordination import Coordinations
from t2t.planning.facts import Text
from t2t.planning.gender import Genders, learn_genders
from t2t.planning.grammar import counted_slots, governing_slots
from t2t.planning.inflection import learn_inflection
from t2t.planning.language import Language, identify_language
from t2t.planning.phrasebook import NOUNS, Field, Kind, Phrasebook
from t2t.planning.selection import learn_selection
from t2t.planning.spelling import join_of, learn_spelling
from t2t.planning.structure import OPENING, Structure, wording_of
from t2t.planning.support import Support
from t2t.planning.templates import Delexicaliser, Template, add_final_stops, said_in

SAMPLE = 8000  # rows; more would add only rare wording
FEW = 500  # rows, for what shows at once
COMMON = 0.01  # of the texts say a fact, before a doubtful wording for it is better than none
NAMING = 0.8  # of the texts quote a field that names the row
TEACHERS = 3  # texts that are remembered for a line


class Learned(NamedTuple):
    book: Phrasebook
    delexicaliser: Delexicaliser
    left_out: Counter[str]  # wording that may state hidden facts
    teachers: dict[str, list[int]]  # for each line, the fingerprints of some texts that have it


def fingerprint_of(text: Sequence[str]) -> int:
    """By which a text is known again, without keeping it."""
    return zlib.crc32(" ".join(filter(is_word, map(form_of, text))).encode())


def sample_of(corpus: Corpus, most: int = SAMPLE) -> Corpus:
    return corpus.select(range(0, len(corpus), max(math.ceil(len(corpus) / most), 1)))


def texts_of(corpus: Corpus) -> list[Text]:
    return [Text(corpus.text(example)) for example in range(len(corpus))]


def learn_phrasebook(described: Corpus, undescribed: Corpus, language_code: str | None = None) -> Learned:
    sample = sample_of(described)
    tables, texts = sample.tables(), texts_of(sample)
    language = Language(language_code or language_of(tables, texts), described.pretokenized)
    others = sample_of(undescribed).tables()
    aligner = learn_aligner(tables, texts, others, language.factless)
    delexicaliser = delexicaliser_for(aligner, tables, texts, language)
    templates = list(map(delexicaliser, tables, texts))
    genders = learn_genders(templates, aligner.fields.closed, language)
    # With the words that agree known, `hecha` no longer looks like a way of saying that the row is a table.
    if genders.lemmas or language.factless != aligner.factless:
        aligner = learn_aligner(tables, texts, others, language.factless, genders.lemmas)
        delexicaliser = replace(delexicaliser, aligner=aligner)
        templates = list(map(delexicaliser, tables, texts))
    book, left_out, uses = phrasebook_of(templates, delexicaliser, genders)
    teachers = {line.text: list(dict.fromkeys(uses.get(line.text, ())))[:TEACHERS] for line in book.lines()}
    marks = {line: [fingerprint_of(texts[index].tokens) for index in own] for line, own in teachers.items()}
    return Learned(book, delexicaliser, left_out, marks)


def language_of(tables: Sequence[list[Record]], texts: Sequence[Text]) -> str:
    """By the words that are in no cell, since names are in any language."""
    words: list[str] = []
    for table, text in zip(tables[:FEW], texts, strict=False):
        own = {form_of(token) for _, tokens in table for token in tokens}
        words += (word for word in text.words if word not in own)
    return identify_language(words)


def delexicaliser_for(
    aligner: Aligner, tables: Sequence[list[Record]], texts: Sequence[Text], language: Language
) -> Delexicaliser:
    """A row's names are the words that most first sentences quote."""
    quotes: Counter[str] = Counter()
    words: Counter[str] = Counter()  # of those quotes, the ones that are no numbers
    for table, text in zip(tables[:FEW], texts, strict=False):
        found, _ = aligner.quotes(aligner.fields.facts_of(table), text)
        early = (fact for fact, quote in found.items() if "." not in text.forms[: quote.start])
        single = {fact.field: fact.value for fact in early if not aligner.fields.is_list(fact)}
        quotes.update(single.keys())
        words.update(field for field, value in single.items() if value[:1].isalpha())
    least = NAMING * len(tables[:FEW])
    names = sorted(field for field, count in quotes.items() if least <= count < 2 * words[field])
    has_capitals = 2 * sum(any(map(str.isupper, "".join(text.tokens))) for text in texts) > len(texts)
    return Delexicaliser(aligner, language, names, has_capitals)


def phrasebook_of(
    templates: Sequence[Template], delexicaliser: Delexicaliser, genders: Genders
) -> tuple[Phrasebook, Counter[str], dict[str, list[int]]]:
    """With the wording that was left out, and for each line the indices of the templates that have it."""
    aligner, language = delexicaliser.aligner, delexicaliser.language
    book = Phrasebook(language.code, final_stop=add_final_stops(templates))
    said = [[field for each in template.sentences for field in said_in(each.symbols)] for template in templates]
    book.fields = {field: Field(is_list=field in aligner.fields.lists) for own in said for field in own}
    book.fewest_facts = min(statistics.median_low(map(len, said)), 2) or 1
    learn_spelling(templates, book.fields, language)
    learn_inflection(templates, book.fields, genders)
    genders.mark(templates)
    _learn_sounds(book, templates, language)
    book.countable = sorted(set(_countable(templates, language)))

    support = Support(templates, aligner, language)
    sentences = [sentence for template in templates for sentence in template.sentences]
    for template in templates:
        for sentence in template.sentences:
            sentence.symbols = support.marked(sentence.symbols, template.cells)
    subject = book.subject = _subject(templates)
    structure = Structure(templates, subject)
    stating = [sentence.symbols for sentence in sentences if said_in(sentence.symbols)]
    coordinations = Coordinations(stating, support, delexicaliser.names, subject)
    agreement = Agreement(templates, book.fields, aligner.fields.closed, genders)
    collection = Collection(support, agreement)
    for index, template in enumerate(templates):
        for key, sentence in structure.keys(template):
            for kind, symbols in coordinations.pieces(sentence.symbols) if said_in(sentence.symbols) else ():
                collection.add(kind or key, symbols, [] if kind else sentence.end, index)
    factless = (wording_of(each) for each in sentences if not said_in(each.symbols))
    left_out = collection.left_out + Counter(each for each in factless if each not in structure.boilerplate)

    learn_selection(book, templates, structure.boilerplate, collection.misread(), aligner.fields)
    common = {name for name, count in Counter(itertools.chain(*said)).items() if count >= COMMON * len(templates)}
    lines = collection.lines(len(templates), {name for name in common if book.fields[name].required})
    for key, part in structure.parts.items():
        part.lines = lines.get(key, [])
    has_opening = bool(lines.get(OPENING))
    book.parts = [part for part in structure.parts.values() if has_opening and (part.lines or part.boilerplate)]
    if NOUNS in lines:
        book.phrases[NOUNS] = Kind("", lines[NOUNS])
    for kind, joints in coordinations.joints_by_kind().items():
        if any(kind in line.places for own in lines.values() for line in own):
            listed = [each for each in joints if language.conjunction.strip() in each[-1]]
            book.phrases[kind] = Kind(join_of(listed, language) or language.join, lines[kind])
    worded = {name for line in book.lines() for name in line.says}
    for name in book.fields.keys() & aligner.fields.closed.keys():
        if name in worded or any(agreement.shares.get(name, ())):
            book.fields[name].known = aligner.fields.closed[name]
    return book, left_out, collection.teachers


def _subject(templates: Sequence[Template]) -> str:
    """The field that most first sentences have, and of equals the earliest, if they hardly ever do without it."""
    firsts: Counter[str] = Counter()
    anywhere: Counter[str] = Counter()
    for template in templates:
        stated = [fields for each in template.sentences if (fields := said_in(each.symbols))]
        firsts.update(stated[0] if stated else ())
        anywhere.update({field for fields in stated for field in fields})
    return next((field for field, _ in firsts.most_common(1) if anywhere[field] >= NAMING * len(templates)), "")


def _countable(templates: Sequence[Template], language: Language) -> Iterator[str]:
    for symbols in (sentence.symbols for template in templates for sentence in template.sentences):
        pieces = [symbol.piece for symbol in symbols]
        counted = {slot.field for slot in counted_slots(pieces, language)}
        governing = {slot.field for slot in governing_slots(pieces, language)}
        for quoted in (symbol.quoted for symbol in symbols if symbol.quoted):
            item, written = quoted.items[-1]
            noun, name = item.forms[-1], quoted.cell.field
            looks_plural = noun.endswith("s") and written[-1].islower()
            if language.uncounted.fullmatch(noun) and (name in counted or (name in governing and looks_plural)):
                yield noun


def _learn_sounds(book: Phrasebook, templates: Sequence[Template], language: Language) -> None:
    """Of values such as `hêtre`, whose spelling does not tell whether the word before is elided."""
    votes: dict[str, Counter[bool]] = defaultdict(Counter)
    apostrophes = Counter("'")
    for template in templates:
        for symbol in (symbol for sentence in template.sentences for symbol in sentence.symbols):
            if symbol.quoted and symbol.quoted.elided is not None:
                first = symbol.quoted.items[0][0].forms[0]
                apostrophes.update(mark for mark in symbol.quoted.elided if mark in "'’")
                if language.begins_with_vowel(first) is None:
                    votes[first][bool(symbol.quoted.elided)] += 1
    book.vowel_sounds = {first: counts[True] > counts[False] for first, counts in votes.items()}
    book.apostrophe = "’" if apostrophes["’"] >= apostrophes["'"] else "'"
