"""What each word asks of a row, learned from all the texts that have it, and which cells the words state.

`Sie` asks for a feminine noun, and `waterproof` states a cell that no slot quotes.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from t2t.data.field_names import name_words
from t2t.data.quotes import ending_between
from t2t.phrasebook.guards import Guard, Test
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.features import Candidate, plural_of
from t2t.phrasebook.learning.guarding import Explanation, GuardLearner
from t2t.phrasebook.learning.symbols import Rows, Sentence, Symbol, Symbols, Text, said_in, segments
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row

MANY_VALUES = 8  # that all take one article, before it is trusted with others

Key = tuple[object, ...]


def is_in_name(form: str, field: str) -> bool:
    """As `rated` is in `customer rating`. A long word may be part of a name that is written without spaces."""
    words = name_words(field)
    return form in words or (len(form) > 4 and form in field.casefold()) or any(ending_between(form, x) for x in words)


def is_name(symbols: Symbols, index: int, language: Language) -> bool:
    """Or a number."""
    word = str(symbols[index].piece)
    is_first = not any(each.is_word or each.slot for each in symbols[:index])
    is_capital = word[:1].isupper() and not (is_first or language.capital_nouns)
    is_code = word[1:] != word[1:].lower()
    return symbols[index].is_word and (
        word[0].isdigit() or is_code or (is_capital and word.lower() not in language.function_words)
    )


class Statements:
    def __init__(self, texts: Sequence[Text], learner: GuardLearner, language: Language, is_open_ended: bool) -> None:
        self.learner = learner
        self.language = language
        self.is_open_ended = is_open_ended
        self.cells = [slot for slot in learner.features if not slot.functions]
        having: dict[Key, Rows] = defaultdict(int)
        self.beside: dict[str, dict[str, Rows]] = defaultdict(lambda: defaultdict(int))  # by word and quoted field
        for index, text in enumerate(texts):
            for symbols in (each.symbols[slice(*span)] for each in text for span in segments(each.symbols, language)):
                for word, slot in itertools.product(symbols, {each.slot for each in symbols if each.slot}):
                    self.beside[word.form][slot.field] |= 1 << index
            for key in {key for sentence in text for keys in self._keys(sentence.symbols) for key in keys}:
                having[key] |= 1 << index
        self.having = dict(having)
        self.noun = self._noun()
        self.explained = {key: found for key in self.having if (found := self._explained(key))}
        self.agreements = {key: test for key in self.having if (test := self._agreement(key))}

    def _keys(self, symbols: Symbols) -> list[list[Key]]:
        """For each symbol, the features of it that may depend on the row."""
        keys: list[list[Key]] = [[] for _ in symbols]
        for index, symbol in enumerate(symbols):
            before, after = (symbols[at] if 0 <= at < len(symbols) else None for at in (index - 1, index + 1))
            if symbol.is_word:
                keys[index] += [
                    ("word", symbol.form),
                    *[("pair", before and before.form, symbol.form)] * bool(before and before.is_word),
                ]
                keys[index] += [("pronoun", symbol.form)] * (symbol.form in self.language.pronouns)
            if slot := symbol.slot:
                sides = (
                    (side, each.form if each and (each.is_word or each.slot) else "")
                    for side, each in enumerate((before, after))
                )
                keys[index] += [("slot", slot.field), ("form", slot.field, slot.form)]
                keys[index] += (("beside", slot.field, *side) for side in sides if not (slot.join or slot.functions))
                for place in self._counted(symbols, index):
                    keys[place].append(("counted", plural_of(slot), symbols[place].form))
            elif (noun := self._governed(symbols, index)) is not None:
                keys[index].append(("article", noun, symbol.form))
        return keys

    def _counted(self, symbols: Symbols, index: int) -> Iterator[int]:
        """The words that may change with a number or a list's length. Units such as kg do not."""
        slot, language = symbols[index].slot, self.language
        assert slot

        def is_content(place: int) -> bool:
            symbol = symbols[place]
            return symbol.form == "-" or (symbol.is_word and symbol.form not in language.function_words)

        if plural_of(slot) not in self.learner.features or not (slot.join or symbols[index].written[-1:].isdigit()):
            return
        after = list(itertools.takewhile(is_content, range(index + 1, len(symbols))))
        yield from (place for place in after[:2] if symbols[place].form[2:] and symbols[place].form.isalpha())
        if slot.join:
            start = next((start for start, stop in segments(symbols, language) if start <= index < stop), index)
            lead = itertools.takewhile(lambda place: not symbols[place].slot, reversed(range(start, index)))
            yield from filter(is_content, lead)
        following = symbols[index + 1 : index + 2]
        if following and (
            (following[0].slot and following[0].slot.form)
            or (slot.join and following[0].form in language.verbs | language.plurals)
        ):
            yield index + 1

    def _governed(self, symbols: Symbols, index: int) -> Slot | None:
        """The noun whose gender an article may follow. Of a language that is not described, any short word is one."""
        form, language = symbols[index].form, self.language
        is_short = not language.function_words and form.isalpha() and form.isascii() and len(form) <= 3
        if not (is_short or form.rstrip("'") in language.agreeing):
            return None
        run = [
            Slot(each.slot.field)
            for each in itertools.takewhile(lambda x: x.slot, symbols[index + 1 :])
            if each.slot and each.written[:1].isalpha()
        ]
        closed = [slot for slot in run if self.learner.features[slot].recurs] or run[: not is_short]
        return closed[-1 if language.verb_last else 0] if closed else None

    def _noun(self) -> Slot | None:
        """The column that the row's pronouns may agree with."""
        counts = Counter[Slot]()
        for key, rows in self.having.items():
            if key[0] == "article" and isinstance(key[1], Slot) and self.learner.features[key[1]].recurs:
                counts[key[1]] += rows.bit_count() * (key[2] in self.language.articles)
        return max(counts, key=counts.__getitem__, default=None)

    def _explained(self, key: Key) -> Explanation | None:
        kind, rows, learner = key[0], self.having[key], self.learner
        if kind == "word":
            form = str(key[1])
            named = [
                slot for slot in self.cells if form not in self.language.function_words and is_in_name(form, slot.field)
            ]
            own = learner.having({form} - self.language.function_words)
            found = learner.explain(rows, self._population(form, rows), named, own, only_likely=rows.bit_count() < 2)
        elif kind == "pair" and rows.bit_count() > 2 and all(self.having["word", each] != rows for each in key[1:]):
            found = learner.explain(rows, self._population(str(key[1]), rows) & self._population(str(key[2]), rows))
            return found if found.is_significant and found.is_exact else None
        elif kind == "form":
            found = learner.explain(rows, self.having["slot", key[1]])
        elif (
            kind == "beside"
            and learner.features[own_slot := Slot(str(key[1]))].recurs
            and not learner.features[own_slot].amounts
        ):
            found = learner.explain(rows, self.having["slot", key[1]], [own_slot], only_likely=True)
        else:
            return None
        return found if found.is_significant else None

    def _population(self, form: str, rows: Rows) -> Rows:
        """The texts that could have a word: those that quote the cells which it always stands beside."""
        population = self.learner.everything
        for name in (name for name, own in self.beside[form].items() if not rows & ~own):
            population &= self.having["slot", name]
        return population

    def _agreement(self, key: Key) -> Test | None:
        """A word that the language is known to inflect suits only the classes or nouns that it was seen with."""
        rivals = sum(other[:-1] == key[:-1] for other in self.having) - 1 if key[0] in ("article", "pronoun") else 0
        slot = self.noun if key[0] == "pronoun" else key[1] if key[0] in ("counted", "article") else None
        if not isinstance(slot, Slot) or (key[0] == "pronoun" and not rivals):
            return None
        feature = self.learner.features[slot]
        seen = [feature.typed[value] for value, rows in feature.by_key.items() if rows & self.having[key]]
        is_free = key[0] == "article" and not rivals and len(seen) >= MANY_VALUES
        is_any_length = "count" in slot.functions and len(seen) > 1
        return None if is_free or is_any_length or not seen else Test(slot, "=", tuple(sorted(seen, key=str)))

    def __call__(self, text: Text, row: Row, index: int | None = None) -> Text:
        """With the words' guards, and with each cell that no slot quotes on the word that is likeliest to state it.

        A described row has an `index`, and its words are hidden if it breaks their guards.
        """
        quoted = {name for sentence in text for name in said_in(sentence.symbols)}
        marked = [list(sentence.symbols) for sentence in text]
        claims: dict[str, list[tuple[float, int, int]]] = defaultdict(list)
        for number, symbols in enumerate(each.symbols for each in text):
            keys = self._keys(symbols)
            for start, stop in segments(symbols, self.language):
                own = {each.slot.field for each in symbols[start:stop] if each.slot}
                for place in range(start, stop):
                    found = self._explanations(symbols[place], keys[place], own)
                    agrees = tuple(self.agreements[key] for key in keys[place] if key in self.agreements)
                    if index is not None and any(not each.rivals[0].rows >> index & 1 for each in found):
                        marked[number][place] = symbols[place]._replace(agrees=agrees, is_hidden=True)
                    elif found or agrees:
                        guards = tuple(self._beyond(each, own) for each in found)
                        is_decided = any(each.is_exact for each in found)
                        marked[number][place] = symbols[place]._replace(
                            guards=guards, agrees=agrees, is_decided=is_decided
                        )
                        for name, strength in self._claims(symbols[place], found, quoted):
                            claims[name].append((strength + (not own), number, place))
        for name in (name for name in claims if name in row and not self.is_open_ended):
            _, number, place = max(claims[name], key=lambda claim: claim[0])
            marked[number][place] = marked[number][place]._replace(says=(*marked[number][place].says, name))
        return [Sentence(tuple(symbols), *sentence[1:]) for symbols, sentence in zip(marked, text, strict=True)]

    def _explanations(self, symbol: Symbol, keys: list[Key], own: set[str]) -> list[Explanation]:
        """A word in the name of a cell that is quoted beside it belongs to that cell, whatever other rows have it."""
        found = {key[0]: self.explained[key] for key in keys if key in self.explained and key[0] != "beside"}
        if "word" in found:
            found.pop("pair", None)
        if symbol.is_word and any(is_in_name(symbol.form, name) for name in own):
            return [each for each in found.values() if own.issuperset(each.fields)]
        return [*found.values(), *(self.explained[key] for key in keys if key[0] == "beside" and key in self.explained)]

    @staticmethod
    def _beyond(found: Explanation, own: set[str]) -> Guard:
        """Its guard, less what a slot beside the word already asks for."""

        def is_implied(each: Candidate) -> bool:
            return all(test.relation == "is filled" and test.slot.field in own for test in each.sure)

        rivals = [] if is_implied(found.rivals[0]) else [each for each in found.rivals if not is_implied(each)]
        return found._replace(rivals=rivals).when

    def _claims(self, symbol: Symbol, found: list[Explanation], quoted: set[str]) -> Iterator[tuple[str, float]]:
        """A word states a cell if that cell alone decides it, or if it names the cell or is a usual way to say it.

        The surest is that which most of the texts with such a cell have.
        """
        form, language = symbol.form, self.language
        is_factless = form in language.articles | language.pronouns | language.agreeing | language.referring
        for each in found if symbol.is_word and not is_factless else ():
            best = each.rivals[0]
            names = [name for name in best.fields if name not in quoted]
            if len(names) != 1 or not all(map(self._is_of_a_value, best.sure)):
                continue
            feature, share = self.learner.features[Slot(names[0])], each.uses.bit_count() / best.rows.bit_count()
            is_named = is_in_name(form, names[0]) or any(
                is_in_name(form, str(x)) for x, own in feature.by_key.items() if own & best.rows
            )
            is_decided = (
                each.is_exact and each.uses.bit_count() > 1 and all(names[0] in rival.fields for rival in each.rivals)
            )
            is_usual = len(feature.by_key) <= 3 and share > 1 / 4 and not form[0].isdigit()
            if is_decided or ((is_named or is_usual) and form not in language.function_words):
                yield names[0], share + is_in_name(form, names[0]) - 2 * (form in language.function_words)

    def _is_of_a_value(self, test: Test) -> bool:
        """And not of a blank, of two cells, or of one item among a list's."""
        is_of_an_item = test.relation == "has" and self.learner.features[test.slot].is_list
        return not (is_of_an_item or test.slots[1:] or test.relation in ("lacks", "is blank"))
