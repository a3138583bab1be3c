"""Telling a paraphrase from a fact that no column holds, for the words that no guard explains."""

import itertools
from collections import Counter
from collections.abc import Sequence

from t2t.data.field_names import name_words
from t2t.data.markup import TAGS
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.constants import ALWAYS, MOSTLY
from t2t.phrasebook.learning.symbols import (
    CLOSING_BRACKETS,
    COMMAS,
    OPENING_BRACKETS,
    TOPIC,
    Sentence,
    Symbols,
    Text,
    said_in,
    segments,
)
from t2t.phrasebook.learning.word_classes import is_attribute, is_in_name, is_kind, is_name
from t2t.phrasebook.words import plain_words


class Judge:
    def __init__(self, texts: Sequence[Text], names: Sequence[str], language: Language) -> None:
        """`names` are the fields by which texts refer to a row."""
        self.language = language
        self.names = names
        self.mentions: Counter[str] = Counter()
        self.beside: Counter[tuple[str, str]] = Counter()  # a fact and a word
        in_values: Counter[str] = Counter()
        self.uses: Counter[str] = Counter()
        self.kinds: Counter[str] = Counter()  # the nouns in `is a ...`
        pronouns = []
        for text in texts:
            pronouns.append({each.form for sentence in text for each in sentence.symbols} & language.pronouns)
            for symbols in (sentence.symbols for sentence in text):
                in_values.update(word for each in symbols for word in plain_words(each.written))
                self.uses.update(each.form for each in symbols)
                self.kinds.update(
                    x.form for at, x in enumerate(symbols) if x.is_word and is_kind(symbols, at, language)
                )
                for start, stop in segments(symbols, language):
                    facts = self._facts(symbols, start, stop)
                    self.mentions.update(facts)
                    self.beside.update(itertools.product(facts, {each.form for each in symbols[start:stop]}))
        self.value_words = set(in_values - self.uses)  # more often in a value than outside one
        self.kinds = Counter({x: n for x, n in self.kinds.items() if n > in_values[x]})  # or it is a cell's word
        usual = Counter(frozenset(each) for each in pronouns if each)
        self.rival_pronouns = {
            x for a, b in itertools.permutations(usual, 2) if len(a | b) == 2 == len(a) + len(b) for x in a
        }
        self.rival_pronouns -= {
            x
            for x in self.rival_pronouns
            if self.uses[x] >= ALWAYS * sum(map(self.uses.__getitem__, self.rival_pronouns))
        }

    @staticmethod
    def _facts(symbols: Symbols, start: int, stop: int) -> set[str]:
        """With its lead: its words up to the first fact, which may call for their own ending."""
        own = symbols[start:stop]
        facts = {*said_in(own), *(each.slot.field for each in own if each.slot)}
        lead = list(itertools.takewhile(lambda each: not (each.slot or each.says), own))
        return facts | ({TOPIC + " ".join(each.form for each in own[: len(lead) + 1])} if facts and lead[1:] else set())

    def share(self, form: str, facts: set[str]) -> float:
        counts = ((self.beside[fact, form], self.mentions[fact]) for fact in facts)
        return max(
            (count / (total + (count < self.uses[form])) for count, total in counts if count > 1),
            default=0,
        )

    def goes_with(self, form: str, symbols: Symbols) -> bool:
        return self.share(form, set(said_in(symbols))) >= 1 - ALWAYS

    def __call__(self, sentence: Sentence) -> Sentence:
        """With each word hidden that may be a fact of its own."""
        symbols = sentence.symbols
        marked = list(symbols)
        for start, stop in segments(symbols, self.language):
            for index in range(start, stop):
                if not self._is_paraphrase(symbols, start, index, stop):
                    marked[index] = symbols[index]._replace(is_hidden=True)
        return sentence._replace(symbols=tuple(marked))

    def _is_paraphrase(self, symbols: Symbols, start: int, index: int, stop: int) -> bool:
        """Whether a row needs nothing to bear the symbol out, beyond its guards and the facts beside it."""
        symbol, language = symbols[index], self.language
        form, facts = symbol.form, self._facts(symbols, start, stop)
        share = self.share(form, facts)
        tests = symbol.tests
        if symbol.slot:
            return bool(symbol.says or symbol.slot.others) or symbol.slot.field in self.names
        if not symbol.is_word:
            return form in COMMAS | OPENING_BRACKETS | CLOSING_BRACKETS | TAGS | set("-'’") or share >= 1 - ALWAYS
        if symbol.says or any(test.relation == "has" and test.operands == (form,) for test in tests):
            return True
        if form in language.negations:
            return share >= ALWAYS or any(each.says and not each.slot for each in symbols)
        if form in language.pronouns:
            return form not in self.rival_pronouns or bool(symbol.agrees) or symbol.is_decided
        if form in language.function_words:  # but another row's list has another length than `both` needs
            return not (form in language.correlatives and any(x.slot and x.slot.join for x in symbols[index:][:3]))
        cells = {fact for fact in facts if not fact.startswith(TOPIC)}
        if is_kind(symbols, index, language) and all(form not in name_words(name) for name in cells):
            return symbol.is_decided or self.kinds[form] >= max(MOSTLY * self.kinds.total(), 2)
        if any(is_in_name(form, name) for name in cells):
            return True
        if is_name(symbols, index, language) or form in self.value_words:
            return self.share(form, cells) >= ALWAYS and not form[0].isdigit()
        worded = {name for each in symbols[start:stop] if not each.slot for name in each.says}
        if symbol.is_decided or share >= ALWAYS or (tests and worded.issuperset(test.slot.field for test in tests)):
            return True
        is_stray = any(test.slot.field not in facts for test in tests) and not language.linking.fullmatch(form)
        if is_stray or is_attribute(symbols, index, language):
            return False
        before = list(itertools.takewhile(lambda each: not (each.slot or each.says), reversed(symbols[start:index])))
        is_last = len(before) < index - start and not said_in(symbols[index:stop])
        is_afterthought = is_last and any(each.form in language.function_words for each in before)
        is_singular_unit = not before and index > start and symbols[index - 1].written == "1"
        is_its_own = any(self.beside[fact, form] > max(self.uses[form] / 2, 2) for fact in facts)
        return is_singular_unit or ((share >= 1 - ALWAYS or is_its_own) and not is_afterthought)
