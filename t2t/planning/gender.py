"""The classes of a row's noun, such as its gender or its number, and the words that agree with it.

Nouns that take the same one of two twins are in one class.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from t2t.data.tokens import is_word
from t2t.planning.language import Language
from t2t.planning.templates import Symbols, Template, forms_of
from t2t.planning.twins import CHANCE, Rivals, Twins

WIDESPREAD = 0.3  # of the texts have one or the other of the twins that show that there are classes at all
RECURRING = 0.8  # distinct values for each row, at most

Key = tuple[str, ...]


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
        """Whether the slots from here on have the noun, as `{colour} {kind}` do."""
        slots = itertools.takewhile(bool, (symbol.quoted for symbol in symbols[start:]))
        return any(quoted and quoted.cell.field == self.noun for quoted in slots)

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
                    yield index, (before * (before.startswith("{") or before in language.negations), form, "")
            elif form in self.lemmas or (is_content and (is_predicative or self.leads(symbols, index + 1))):
                yield index, (form,)
            is_number = bool(symbol.quoted and symbol.quoted.cell.value[:1].isdigit())
            has_own_noun = is_number or form in determiners or (has_own_noun and is_content)


def learn_genders(templates: Sequence[Template], closed: Collection[str], language: Language) -> Genders:
    rivals = Rivals(templates, language)
    widespread = [pair for pair in rivals.pairs if rivals.count(pair) >= WIDESPREAD * len(templates)]
    pronouns = [pair for pair in widespread if {use.word for use in pair} <= language.pronouns]
    found = []
    for name, is_quoted in _nouns(templates, closed, language):
        values = [template.cells[name].value if name in template.cells else "" for template in templates]
        twins = sorted(rivals.twins(values, rivals.pairs if is_quoted else pronouns))
        # Where adjectives are known to agree, many doubtful twins will do.
        is_likely = language.agreeing_predicates and sum(each.chance for each in twins) < CHANCE
        sure = [each for each in twins if is_likely or _is_sure(each, name, language)]
        if any(each.uses in widespread and not _follow_a_preposition(each, language) for each in sure):
            found.append((sum(each.chance for each in sure), name, sorted(set(filter(None, values))), twins))
    if not found:
        apart = (pair for pair in pronouns if rivals.rows[pair[0]].isdisjoint(rivals.rows[pair[1]]))
        return Genders(language, unexplained={use.word for pair in apart for use in pair})
    _, noun, nouns, twins = min(found)
    sure = [each for each in twins if _is_sure(each, noun, language)]
    if not language.function_words:
        uses = [use for each in sure for use in each.uses if use.sort in ("before", "after")]
        language.add_agreeing({use.word for use in uses}, {use.word for use in uses if not use.place})
    return Genders(language, noun, _classes(nouns, sure, language), _lemmas(twins, language))


def _nouns(templates: Sequence[Template], closed: Collection[str], language: Language) -> Iterator[tuple[str, bool]]:
    """The fields whose words recur, and whether most texts quote each. If not, none does, as with a person's gender."""
    values: dict[str, list[str]] = defaultdict(list)
    quotes: Counter[str] = Counter()
    small: Counter[str] = Counter()  # of the quotes, those that are no names by their case
    for cells, sentences in templates:
        for name, cell in cells.items():
            values[name].append(cell.value)
        slots = [symbol.quoted for sentence in sentences for symbol in sentence.symbols if symbol.quoted]
        quotes.update({each.cell.field for each in slots if not each.joints})
        small.update({each.cell.field for each in slots if each.items[0][1][0].islower()})
    for name, own in values.items():
        recurs = len(set(own)) < RECURRING * len(own) and all(value[:1].isalpha() for value in own)
        is_common = (
            name in closed or language.capital_nouns or (2 * small[name] > len(own) and not language.pretokenized)
        )
        is_quoted = quotes[name] > RECURRING * len(own)
        if recurs and is_common and 2 * len(own) > len(templates) and (is_quoted or not quotes[name]):
            yield name, is_quoted


def _is_sure(twins: Twins, noun: str, language: Language) -> bool:
    """Beyond chance, or because the language is known to choose between them by the noun."""
    first, second = twins.uses
    words = {first.word, second.word}
    are_articles = first[:2] == ("before", noun) and words <= language.agreeing
    are_verbs = first[:2] == ("after", f"{{{noun}}}") and len(words & language.plurals) == 1
    return twins.chance < CHANCE or are_articles or are_verbs


def _follow_a_preposition(twins: Twins, language: Language) -> bool:
    """As in `du {wood}`. That value has a gender, but it is not the row's."""
    articles = language.articles - language.contractions
    return any(use.sort == "before" and use.word in language.agreeing - articles for use in twins.uses)


def _classes(nouns: list[str], twins: list[Twins], language: Language) -> dict[str, frozenset[str]]:
    """The surest twins join nouns first, and none joins two that other twins keep apart."""
    apart = [each.values for each in twins if not any(use.word in language.by_sound for use in each.uses)]
    classes = {noun: frozenset([noun]) for noun in nouns}
    for use, own in (pair for each in twins for pair in zip(each.uses, each.values, strict=True)):
        joined = frozenset().union(*map(classes.__getitem__, own))
        is_split = any(joined & first and joined & second for first, second in apart)
        if use.word not in language.of_any_gender and not is_split:
            classes |= dict.fromkeys(joined, joined)
    return classes


def _lemmas(twins: list[Twins], language: Language) -> dict[str, str]:
    """A verb that the language knows stands for its twins. Other function words keep their forms."""
    lemmas: dict[str, str] = {}
    for pair in sorted(each.uses for each in twins if each.uses[0].sort == "stem"):
        words = sorted((use.word for use in pair), key=lambda word: word not in language.verbs)
        lemmas |= dict.fromkeys(words, next((lemmas[word] for word in words if word in lemmas), words[0]))
    return lemmas
