"""The classes of a row's noun, such as its gender or its number, and the words that agree with it.

Two words are twins if they stand in the same place and never go with the same noun, as `er` and `sie` do, or `hecho`
and `hecha`. Nouns that take the same twin are in one class.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from t2t.data.tokens import is_word
from t2t.planning.facts import SHORTEST_STEM, ending_between
from t2t.planning.language import Language
from t2t.planning.templates import Symbols, Template, forms_of, slots_in

CHANCE = math.log(0.01)  # that two paraphrases are kept apart by the nouns
WIDESPREAD = 0.3  # of the texts have one or the other of the twins that show that there are classes at all

Use = tuple[str, str]  # a place, and the word or the ending in it
Key = tuple[str, ...]


class Twins(NamedTuple):
    chance: float  # its logarithm
    uses: tuple[Use, Use]
    nouns: tuple[set[str], set[str]]


@dataclass
class Genders:
    language: Language
    noun: str = ""  # the field whose values have classes
    classes: dict[str, frozenset[str]] = field(default_factory=dict)  # of each value
    lemmas: dict[str, str] = field(default_factory=dict)  # one of each set of twins stands for all
    unexplained: set[str] = field(default_factory=set)  # pronouns that give a gender which no column does

    def class_of(self, template: Template) -> frozenset[str]:
        cell = template.cells.get(self.noun)
        return self.classes.get(cell.value, frozenset()) if cell else frozenset()

    def mark(self, templates: Sequence[Template]) -> None:
        """Limits each word that may agree to the classes that it was seen with, and gives twins one form."""
        found = [
            (template, sentence.symbols, index, key)
            for template in (templates if self.noun else ())
            for sentence in template.sentences
            for index, key in self._agreeing(sentence.symbols)
        ]
        suited: dict[Key, set[str]] = defaultdict(set)
        for template, _, _, key in found:
            goes_by_sound = key[1:] == (self.noun,) and (key[0] in self.language.by_sound or key[0].endswith("'"))
            own = self.class_of(template)
            suited[key] |= {template.cells[self.noun].value} if own and goes_by_sound else own
        for _, symbols, index, key in found:
            if suited[key] and (len(suited[key]) < len(self.classes) or self._is_article(symbols, index)):
                symbols[index] = symbols[index]._replace(needs=(self.noun, tuple(sorted(suited[key]))))
        for symbols in (sentence.symbols for template in templates for sentence in template.sentences):
            for index, symbol in enumerate(symbols):
                is_wrong = symbol.is_wrong or symbol.form in self.unexplained
                if is_wrong or symbol.form in self.lemmas:
                    symbols[index] = symbol._replace(form=self.lemmas.get(symbol.form, symbol.form), is_wrong=is_wrong)

    def leads(self, symbols: Symbols, start: int) -> bool:
        return _leads(symbols, start, self.noun)

    def _is_article(self, symbols: Symbols, index: int) -> bool:
        return symbols[index].form in self.language.agreeing and self.leads(symbols, index + 1)

    def _agreeing(self, symbols: Symbols) -> Iterator[tuple[int, Key]]:
        """With what each is known by. A function word has many roles, which its neighbours tell apart."""
        language = self.language
        forms = ("", *(self.lemmas.get(form, form) for form in forms_of(symbols)), "")
        determiners = (language.articles | language.agreeing) - language.pronouns
        is_about_a_part = forms[1] in determiners and is_word(forms[2])  # as `The lid is round` is
        has_own_noun = False  # as the words after `2` or `the` have
        for index, symbol in enumerate(symbols):
            before, form, following = forms[index], symbol.form, forms[index + 2]
            is_content = is_word(form) and form not in language.function_words
            is_possessive = form in language.agreeing - language.articles and not following.startswith("{")
            is_predicative = language.agreeing_predicates and not (has_own_noun or is_about_a_part)
            if self._is_article(symbols, index):
                quoted = symbols[index + 1].quoted
                yield index, (f"{form}'" if quoted and quoted.elided else form, self.noun)  # `l'` shows no gender
            elif form in language.pronouns or form in language.referring or is_possessive:
                yield index, (before, form, following if index else "")
            elif form in language.verbs or form in language.plurals:
                has_own_subject = is_word(before) and before not in language.function_words
                if not is_about_a_part and (language.agreeing_predicates or not has_own_subject):
                    yield index, (before, form, "")
            elif form in self.lemmas or (is_content and (is_predicative or self.leads(symbols, index + 1))):
                yield index, (form,)
            is_number = bool(symbol.quoted and symbol.quoted.cell.value[:1].isdigit())
            has_own_noun = is_number or form in determiners or (has_own_noun and is_content)


def _leads(symbols: Symbols, start: int, noun: str) -> bool:
    """Whether the slots from here on have the noun, as `{colour} {kind}` do."""
    slots = itertools.takewhile(bool, (symbol.quoted for symbol in symbols[start:]))
    return any(quoted and quoted.cell.field == noun for quoted in slots)


def learn_genders(templates: Sequence[Template], closed: Collection[str], language: Language) -> Genders:
    rows, pairs = _rivals(templates, language)
    least = WIDESPREAD * len(templates)
    pronouns = [pair for pair in pairs if {word for _, word in pair} <= language.pronouns]
    best: tuple[float, str, list[Twins]] = (0, "", [])
    for name, is_quoted in _nouns(templates, closed, language):
        values = [template.cells[name].value if name in template.cells else "" for template in templates]
        twins = sorted(_twins(pairs if is_quoted else pronouns, rows, values))
        # Where adjectives are known to agree, many doubtful twins will do.
        is_likely = language.agreeing_predicates and sum(each.chance for each in twins) < CHANCE
        sure = [each for each in twins if is_likely or each.chance < CHANCE or _is_grammar(each, name, language)]
        if any(sum(len(rows[use]) for use in each.uses) >= least for each in sure):
            best = min(best, (sum(each.chance for each in sure) - 1, name, twins))
    _, noun, twins = best
    if not noun:
        apart = (pair for pair in pronouns if rows[pair[0]].isdisjoint(rows[pair[1]]))
        words = {word for pair in apart if sum(len(rows[use]) for use in pair) >= least for _, word in pair}
        return Genders(language, unexplained=words)
    values = sorted({template.cells[noun].value for template in templates if noun in template.cells})
    return Genders(language, noun, _classes(values, twins, noun, language), _lemmas(twins, language))


def _nouns(templates: Sequence[Template], closed: Collection[str], language: Language) -> Iterator[tuple[str, bool]]:
    """The fields whose words recur. Each is quoted by most texts, or else by none, as a person's gender is."""
    values: dict[str, list[str]] = defaultdict(list)
    quoted: Counter[str] = Counter()
    common: Counter[str] = Counter()  # of the quotes, those that are no names
    for cells, sentences in templates:
        for name, cell in cells.items():
            values[name].append(cell.value)
        slots = [symbol.quoted for sentence in sentences for symbol in sentence.symbols if symbol.quoted]
        common.update(
            {each.cell.field for each in slots if each.items[0][1][0].islower() and not language.pretokenized}
        )
        quoted.update({each.cell.field for each in slots if not each.joints})
    for name, own in values.items():
        recurs = len(set(own)) < 0.8 * len(own) and all(value[:1].isalpha() for value in own)
        is_common = name in closed or language.capital_nouns or 2 * common[name] > len(own)
        if (
            recurs
            and is_common
            and 2 * len(own) > len(templates)
            and (not quoted[name] or quoted[name] > 0.8 * len(own))
        ):
            yield name, bool(quoted[name])


def _rivals(templates: Sequence[Template], language: Language) -> tuple[dict[Use, set[int]], list[tuple[Use, Use]]]:
    """The rows that have each use, and the pairs of uses that could be twins."""
    rows: dict[Use, set[int]] = defaultdict(set)
    neighbours: dict[str, set[str]] = defaultdict(set)
    endings: dict[tuple[str, str], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for row, template in enumerate(templates):
        for symbols in (sentence.symbols for sentence in template.sentences):
            forms = ("", *forms_of(symbols), "")
            for index, form in enumerate(forms[1:-1]):
                slots = list(itertools.takewhile(bool, (each.quoted for each in symbols[index + 1 :])))
                if language.may_agree(form) and not (slots and slots[0] and slots[0].elided):
                    is_article = form not in language.verbs | language.plurals and slots
                    places = (
                        [f"before {each.cell.field}" for each in slots if each]
                        if is_article
                        else [f"after {forms[index]}"]
                    )
                    for place in places:
                        rows[place, form].add(row)
                if form.isalpha() and (form not in language.function_words or form in language.verbs):
                    rows[form[:SHORTEST_STEM], form].add(row)
                    neighbours[form] |= {f"<{forms[index]}", f">{forms[index + 2]}"}
            for _, context, quoted in slots_in(symbols, language):
                endings[f"{quoted.cell.field} {context}", quoted.cell.value]["-" + quoted.ending.partition(">")[2]].add(
                    row
                )
    for (place, _), own in endings.items():
        for ending in own if len(own) > 1 else ():
            rows[f"ending {place}", ending] |= own[ending]
    by_place = defaultdict(list)
    for use in sorted(rows):
        by_place[use[0]].append(use)

    def are_alike(place: str, first: str, second: str) -> bool:
        if " " not in place:
            is_inflected = ending_between(first, second) or ending_between(second, first)
            return bool(is_inflected and neighbours[first] & neighbours[second])
        verbs = (language.verbs | language.plurals) & {first, second}
        return not verbs or (len(verbs) == 2 and bool(verbs & language.plurals or verbs <= language.copulas))

    pairs = (pair for uses in by_place.values() for pair in itertools.combinations(uses, 2))
    return rows, [(first, second) for first, second in pairs if are_alike(*first, second[1])]


def _twins(pairs: list[tuple[Use, Use]], rows: dict[Use, set[int]], values: list[str]) -> Iterator[Twins]:
    counts = {use: Counter(filter(None, map(values.__getitem__, rows[use]))) for pair in pairs for use in pair}
    for pair in pairs:
        first, second = (counts[use] for use in pair)
        if first and second and first.keys().isdisjoint(second):
            share = first.total() / (first.total() + second.total())
            chances = (share**count + (1 - share) ** count for count in (first + second).values())
            yield Twins(sum(math.log(max(each, 1e-99)) for each in chances), pair, (set(first), set(second)))


def _is_grammar(twins: Twins, noun: str, language: Language) -> bool:
    """Whether the language is known to choose between them by the noun, however few the texts are."""
    (place, first), (_, second) = twins.uses
    if place == f"after {{{noun}}}":
        return (first in language.plurals) != (second in language.plurals)
    return place == f"before {noun}" and {first, second} <= language.agreeing


def _classes(values: list[str], twins: list[Twins], noun: str, language: Language) -> dict[str, frozenset[str]]:
    """The surest twins join nouns first, and none joins two that other twins keep apart."""
    sure = [each for each in twins if each.chance < CHANCE or _is_grammar(each, noun, language)]
    apart = [each.nouns for each in sure if not any(word in language.by_sound for _, word in each.uses)]

    def is_split(nouns: frozenset[str] | set[str]) -> bool:
        return any(nouns & first and nouns & second for first, second in apart)

    classes = {value: frozenset([value]) for value in values}
    for each in sure:
        for (_, word), nouns in zip(each.uses, each.nouns, strict=True):
            joined = frozenset().union(*map(classes.__getitem__, nouns))
            if word not in language.of_any_gender and not is_split(joined):
                classes |= dict.fromkeys(joined, joined)
    return classes


def _lemmas(twins: list[Twins], language: Language) -> dict[str, str]:
    """A function word keeps its form, by which its language knows it."""
    lemmas: dict[str, str] = {}
    for (place, first), (_, second) in sorted(each.uses for each in twins):
        if " " not in place:
            words = sorted((first, second), key=lambda word: word not in language.verbs)
            lemma = next((lemmas[word] for word in words if word in lemmas), words[0])
            lemmas |= dict.fromkeys(words, lemma)
    return lemmas
