"""Telling a paraphrase from a fact that no column holds, for the words that no guard explains."""

import itertools
from collections import Counter
from collections.abc import Sequence

from t2t.data.markup import TAGS
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.constants import ALWAYS, MOSTLY
from t2t.phrasebook.learning.statements import is_in_name, is_kind, is_name
from t2t.phrasebook.learning.symbols import (
    CLOSING_BRACKETS,
    COMMAS,
    OPENING_BRACKETS,
    TOPIC,
    Sentence,
    Symbol,
    Symbols,
    Text,
    said_in,
    segments,
)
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
        if any(is_in_name(form, fact) for fact in facts if not fact.startswith(TOPIC)):
            return True
        if symbol.is_decided and is_kind(symbols, index, language):
            return True
        if is_kind(symbols, index, language) and not symbol.is_decided:
            return self.kinds[form] >= max(MOSTLY * self.kinds.total(), 2)
        if is_name(symbols, index, language) or form in self.value_words:
            return self.share(form, {x for x in facts if not x.startswith(TOPIC)}) >= ALWAYS and not form[0].isdigit()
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


def _is_content(symbol: Symbol, language: Language) -> bool:
    if symbol.slot:
        return not symbol.written[:1].isdigit()  # what follows a number is its unit
    return symbol.form == "-" or (symbol.is_word and symbol.form not in language.function_words)


def is_attribute(symbols: Symbols, index: int, language: Language) -> bool:
    """As `sturdy` is in `a sturdy bag`, and `solid` in `of solid {wood}`."""
    own, *after = symbols[index : index + 2]
    is_followed = any((x.slot or _is_content(x, language)) and not language.linking.fullmatch(x.form) for x in after)
    before = itertools.dropwhile(lambda each: _is_content(each, language), reversed(symbols[:index]))
    lead = next((each.form for each in before), "")
    if lead in language.articles | language.referring:
        return is_followed
    is_before_a_value = is_followed and bool(after[0].slot) and not language.linking.fullmatch(own.form)
    return is_before_a_value and lead in language.function_words - language.pronouns - language.speakers


def is_damaged(symbols: Symbols) -> bool:
    """Whether it has a hidden word, or a bracket whose first words someone has removed."""
    pairs = itertools.pairwise(each.form for each in symbols)
    is_emptied = any(a in OPENING_BRACKETS and b in CLOSING_BRACKETS | COMMAS | {";"} for a, b in pairs)
    return is_emptied or any(each.is_hidden for each in symbols)


def without_hidden(symbols: Symbols, language: Language) -> Symbols | None:
    """Without a hidden attribute, bracket or last clause. None if something else is hidden."""
    kept: list[Symbol] = []
    for index, symbol in enumerate(symbols):
        if symbol.is_hidden and kept and _can_go(symbols, index, kept[-1], language):
            kept[-1] = _article_before(kept[-1], symbols[index + 1], language)
        elif not (kept and kept[-1].form in OPENING_BRACKETS and symbol.form in COMMAS | {";"}):
            kept.append(symbol)
        opened = next((place for place in reversed(range(len(kept))) if kept[place].form in OPENING_BRACKETS), None)
        if symbol.form in CLOSING_BRACKETS and opened and (_is_only_hidden(kept[opened:]) or opened == len(kept) - 2):
            del kept[opened:]
    cut = next((index for index, symbol in enumerate(kept) if symbol.is_hidden), None)
    if cut is None:
        return tuple(kept)
    while cut and not kept[cut - 1].says and kept[cut - 1].form in language.function_words | COMMAS:
        cut -= 1
    starts = kept[cut].form in COMMAS | language.agents | language.relatives | language.conjunctions
    has_verb = any(each.form in language.verbs for each in kept[:cut]) or (
        cut > 1 and kept[0].form in language.indefinite
    )
    is_balanced = sum((each.form in OPENING_BRACKETS) - (each.form in CLOSING_BRACKETS) for each in kept[:cut]) == 0
    return tuple(kept[:cut]) if starts and has_verb and is_balanced and _is_only_hidden(kept[cut:]) else None


def _can_go(symbols: Symbols, index: int, before: Symbol, language: Language) -> bool:
    """As an attribute right after its article can, unless it belongs to words that state a cell."""
    phrase = list(itertools.takewhile(lambda each: _is_content(each, language), symbols[index:]))
    words = [each for each in phrase if not each.slot]
    is_guarded = any(test.relation != "is filled" for each in words for test in each.tests)
    is_stating = is_guarded or any(each.says or each.form == "-" for each in words)
    is_plain = symbols[index].form.isalpha() and symbols[index].form not in language.retracting
    return bool(phrase[1:]) and before.form in language.indefinite and is_plain and not is_stating


def _article_before(article: Symbol, following: Symbol, language: Language) -> Symbol:
    if article.form not in language.before_vowels or not isinstance(following.piece, str):
        return article
    word = language.before_vowels[article.form] if language.begins_with_vowel(following.piece) else article.form
    return article._replace(piece=word.capitalize() if str(article.piece).istitle() else word)


def _is_only_hidden(symbols: Sequence[Symbol]) -> bool:
    return any(symbol.is_hidden for symbol in symbols) and not said_in(symbols)
