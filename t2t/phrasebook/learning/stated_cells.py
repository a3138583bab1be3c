"""The cells that a text states in words of its own, as `waterproof` states one that no slot quotes."""

import functools
from collections import defaultdict
from collections.abc import Iterator

from t2t.phrasebook.guards import Test
from t2t.phrasebook.learning.constants import SELDOM
from t2t.phrasebook.learning.guarding import Explanation
from t2t.phrasebook.learning.statements import Key, Statements
from t2t.phrasebook.learning.symbols import Sentence, Symbol, Text, said_in
from t2t.phrasebook.learning.word_classes import is_in_name
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row


class StatedCells:
    def __init__(self, statements: Statements) -> None:
        self.statements = statements
        self.features = statements.learner.features
        self.language = language = statements.language
        self.factless = language.articles | language.pronouns | language.agreeing | language.referring
        self.of_word = functools.lru_cache(1 << 17)(self._of_word)

    def __call__(self, text: Text, row: Row) -> Text:
        """With each cell that no slot quotes on the word that is likeliest to state it."""
        quoted = {name for sentence in text for name in said_in(sentence.symbols)}
        if self.statements.is_open_ended or quoted.issuperset(row):
            return text
        marked = [list(sentence.symbols) for sentence in text]
        claims: dict[str, list[tuple[float, int, int]]] = defaultdict(list)
        for number, symbols in enumerate(each.symbols for each in text):
            keys = self.statements.keys_of_words(symbols)
            for place, own in self.statements.places(symbols):
                word = symbols[place]
                if word.is_word and not (word.is_hidden or word.form in self.factless):
                    found = self.of_word(word.form, tuple(keys[place]), own)
                    for name, strength in self._claims(word.form, found, quoted):
                        claims[name].append((strength + (not own), number, place))
        for name in (name for name in claims if name in row):
            _, number, place = max(claims[name], key=lambda claim: claim[0])
            marked[number][place] = marked[number][place]._replace(says=(*marked[number][place].says, name))
        return [Sentence(tuple(symbols), *sentence[1:]) for symbols, sentence in zip(marked, text, strict=True)]

    def _of_word(self, form: str, keys: tuple[Key, ...], own: frozenset[str]) -> list[Explanation]:
        return list(self.statements.explanations(Symbol(form, form), keys, own))

    def _claims(self, form: str, found: list[Explanation], quoted: set[str]) -> Iterator[tuple[str, float]]:
        """A word states a cell if that cell alone decides it, or if it names the cell or is a usual way to say it.

        The surest is that which most of the texts with such a cell have.
        """
        for each in found:
            best = each.rivals[0]
            names = [name for name in best.fields if name not in quoted]
            if len(names) != 1 or not all(map(self._is_of_a_value, best.sure)):
                continue
            cell = Slot(names[0])
            share = each.uses.bit_count() / best.rows.bit_count()
            is_decided = each.is_exact and each.uses.bit_count() > 1 and all(names[0] in x.fields for x in each.rivals)
            is_usual = self.statements.is_yes_or_no(best, form) and share > SELDOM and not form[0].isdigit()
            # `priced` alone says nothing of a price, but `friendly` says which of two values a cell has.
            is_telling = best.sure[0].relation != "is filled" or len(self.features[cell].by_key) <= 3
            is_whole = not self.features[cell].is_list
            if is_decided or (is_whole and (is_usual or (is_telling and cell in self.statements.named(form)))):
                yield names[0], share + is_in_name(form, names[0]) - 2 * (form in self.language.function_words)

    def _is_of_a_value(self, test: Test) -> bool:
        """And not of a blank, of two cells, or of one item among a list's."""
        is_of_an_item = test.relation == "has" and self.features[test.slot].is_list
        return not (is_of_an_item or test.slots[1:] or test.relation in ("lacks", "is blank"))
