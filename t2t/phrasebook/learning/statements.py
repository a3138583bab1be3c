"""What each word asks of a row, learned from all the texts that have it.

`Sie` asks for a feminine noun, and `waterproof` for a cell that says so.
"""

import functools
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from t2t.data.field_names import name_words
from t2t.data.quotes import SHORTEST_STEM
from t2t.phrasebook.guards import Guard, Test
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.constants import IMPLIED, MANY_VALUES
from t2t.phrasebook.learning.features import Candidate, head_of, plural_of
from t2t.phrasebook.learning.guarding import Explanation, GuardLearner
from t2t.phrasebook.learning.symbols import (
    Rows,
    Symbol,
    Symbols,
    Text,
    is_few,
    is_mostly,
    marker,
    segments,
)
from t2t.phrasebook.learning.word_classes import is_in_name, is_kind
from t2t.phrasebook.notation import Slot

_ENDS_IN_NUMBER = re.compile(r"(?<![^\W\d])\b\d+$")  # and not in a code, such as i5


class Key(NamedTuple):
    """Something that a text has or lacks."""

    kind: str
    slot: Slot | None
    form: str


class Statements:
    def __init__(self, texts: Sequence[Text], learner: GuardLearner, language: Language, is_open_ended: bool) -> None:
        self.learner = learner
        self.language = language
        self.is_open_ended = is_open_ended
        self.cells = [slot for slot in learner.features if not slot.functions]
        self.by_stem: dict[str, list[tuple[Slot, str]]] = defaultdict(list)  # the values that recur
        for slot, feature in ((x, learner.features[x]) for x in self.cells if learner.features[x].recurs):
            for value in map(str, feature.typed.values()):
                for stem in {word[:SHORTEST_STEM] for word in name_words(value) if word.isalpha()}:
                    self.by_stem[stem].append((slot, value))
        self.word_keys = functools.lru_cache(1 << 16)(self._word_keys)
        self.named = functools.cache(self._named)
        self.implying = functools.cache(self._implying)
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
        # Many rows with `years` are of a former footballer, so that field does not tell what a row is now.
        self.retracted = functools.reduce(
            int.__or__, (self.having.get(Key("word", None, x), 0) for x in language.retracting), 0
        )
        self.steady = [x for x in self.cells if is_mostly(~self.retracted, learner.features[x].filled)]
        self.explained = dict(self._beyond_chance())
        self.explained |= dict(self._other_tenses())
        self.agreements = dict(self._agreements())
        self.guarded = functools.lru_cache(1 << 17)(self._guarded)

    def _keys(self, symbols: Symbols) -> list[list[Key]]:
        """For each symbol, what about it may depend on the row."""
        keys = self.keys_of_words(symbols)
        padded = (marker(), *symbols, marker())
        for index, (before, symbol, after) in enumerate(zip(padded, symbols, padded[2:], strict=False)):
            if symbol.is_word:
                if after.slot and (noun := self._governed(symbols, index)):
                    keys[index].append(Key("article", noun, symbol.form))
            elif slot := symbol.slot:
                cell, head = Slot(slot.field), head_of(slot)
                keys[index] += [Key("slot", cell, ""), Key("form", cell, slot.form)]
                if (
                    not slot.functions
                    and self.learner.features[head].recurs
                    and not self.learner.features[head].numeric
                ):
                    sides = (x.form * bool(x.is_word or x.slot) for x in (before, after))
                    keys[index] += (Key("beside", head, each) for each in map(str.__add__, "<>", sides))
                    keys[index] += [Key("role", head, role)] if (role := self._role(symbols, index)) else []
                keys[index] += [Key("kind", cell, "")] * (self.is_open_ended and is_kind(symbols, index, self.language))
        return keys

    def keys_of_words(self, symbols: Symbols) -> list[list[Key]]:
        """All those by which a word may state a cell."""
        keys: list[list[Key]] = [[] for _ in symbols]
        before = ""
        for index, symbol in enumerate(symbols):
            if is_word := symbol.is_word:
                keys[index] += self.word_keys(before, symbol.form)
            elif slot := symbol.slot:
                for place in self._counted(symbols, index):
                    keys[place].append(Key("counted", plural_of(slot), symbols[place].form))
            before = symbol.form * is_word
        return keys

    def _word_keys(self, before: str, form: str) -> list[Key]:
        is_pair = before and before not in self.language.conjunctions
        pair, pronoun = [Key("pair", None, f"{before} {form}")], [Key("pronoun", None, form)]
        return [Key("word", None, form), *pair * bool(is_pair), *pronoun * (form in self.language.pronouns)]

    def _role(self, symbols: Symbols, index: int) -> str:
        """After an article: whether the value is the noun, as in `a shooter`, or qualifies one."""
        before = next((each.form for each in reversed(symbols[:index]) if not each.slot and each.form != ","), "")
        after = symbols[index + 1] if symbols[index + 1 :] else marker()
        if before not in self.language.indefinite or is_in_name(after.form, symbols[index].form.strip("{}")):
            return ""
        is_tie = after.form in self.language.function_words or self.language.linking.fullmatch(after.form)
        return "attribute" if after.slot else after.form if after.is_word and not is_tie else "noun"

    def _counted(self, symbols: Symbols, index: int) -> Iterator[int]:
        """The words that may change with a number or a list's length. Units such as kg do not."""
        slot, language = symbols[index].slot, self.language
        assert slot

        def is_content(place: int) -> bool:
            symbol = symbols[place]
            return symbol.form == "-" or (symbol.is_word and symbol.form not in language.function_words)

        if plural_of(slot) not in self.learner.features or not (
            slot.join or _ENDS_IN_NUMBER.search(symbols[index].written)
        ):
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
        for (kind, slot, form), rows in self.having.items():
            if kind == "article" and slot and self.learner.features[slot].recurs and form in self.language.articles:
                counts[slot] += rows.bit_count()
        return max(counts, key=counts.__getitem__, default=None)

    def _named(self, form: str) -> list[Slot]:
        """The columns that have the word in their name, or as a word of a value that recurs."""
        if form in self.language.function_words:
            return []
        near = self.by_stem.get(form[:SHORTEST_STEM], ())
        return list(
            dict.fromkeys(
                [
                    *(
                        x
                        for x in self.cells
                        if form[:SHORTEST_STEM] in x.field.casefold() and is_in_name(form, x.field)
                    ),
                    *(slot for slot, value in near if is_in_name(form, value)),
                ]
            )
        )

    def _beyond_chance(self) -> Iterator[tuple[Key, Explanation]]:
        """The more words come and go for no reason, the more will go with some cell by chance."""
        tried = {key: found for key in self.having if (found := self._explained(key))}
        loose = (key for key, x in tried.items() if 1 < x.uses.bit_count() < x.population.bit_count() and not x.is_sure)
        counts = Counter(key.kind for key in loose)
        return ((key, x) for key, x in tried.items() if x.is_significant and x.gain > math.log2(counts[key.kind] + 1))

    def _other_tenses(self) -> Iterator[tuple[Key, Explanation]]:
        """Where a guard tells that rows take `is`, the few texts with `was` know something that their rows do not."""
        keys = [Key("word", None, form) for form in sorted(self.language.copulas)]
        for found in sorted(filter(None, map(self.explained.get, keys)), key=lambda each: -each.gain)[:1]:
            bits, rows, (test, *others), _ = found.rivals[0]
            opposite = Candidate(bits, self.learner.everything & ~rows, (test.opposite,), (test.opposite,))
            for key in (key for key in keys if key in self.having and not others and is_mostly(found.uses, rows)):
                if self.explained.get(key) is not found and is_mostly(self.having[key], opposite.rows):
                    yield key, found._replace(rivals=[opposite], uses=self.having[key] & opposite.rows)

    def _explained(self, key: Key) -> Explanation | None:
        (kind, slot, form), rows, learner = key, self.having[key], self.learner
        if kind in ("word", "pair") and not self._may_vary(form.rpartition(" ")[2]):
            return None
        if kind == "word":
            own = learner.having({form} - self.language.function_words)
            found = learner.explain(rows, self._population(form, rows), self.named(form), own, rows.bit_count() < 2)
        elif kind == "pair" and not is_few(rows.bit_count() - 1, learner.everything.bit_length()):
            if any(
                self.having.get(Key("word", None, each)) == rows for each in form.split(" ") if self._may_vary(each)
            ):
                return None
            first, second = (self._population(each, rows) for each in form.split(" "))
            return found if (found := learner.explain(rows, first & second)).is_sure else None
        elif slot and kind in ("form", "beside"):
            quoting = self.having[Key("slot", Slot(slot.field), "")]
            found = learner.explain(rows, quoting, [slot] * (kind == "beside"), only_likely=kind == "beside")
        else:
            return None
        return found

    def _may_vary(self, form: str) -> bool:
        """Of the function words, only those that agree depend on a row by themselves."""
        language = self.language
        agreeing = language.agreeing, language.pronouns, language.referring, language.verbs, language.plurals
        is_function_word = form in language.function_words or form in language.negations
        return not is_function_word or any(form in each for each in agreeing)

    def _population(self, form: str, rows: Rows) -> Rows:
        """The texts that could have a word: those that quote the cells which it always stands beside."""
        population = self.learner.everything
        for name in (name for name, own in self.beside[form].items() if not rows & ~own):
            population &= self.having[Key("slot", Slot(name), "")]
        return population

    def _agreements(self) -> Iterator[tuple[Key, Test]]:
        """A word that the language is known to inflect suits only the classes or nouns that it was seen with.

        So does a value's rarer role: `a shooter` is right, and `a sport` is not.
        """
        rivals: dict[object, list[Rows]] = defaultdict(list)
        for key, rows in self.having.items():
            rivals[key[:2]].append(rows)
        for key, rows in self.having.items():
            kind, slot, own = key.kind, self.noun if key.kind == "pronoun" else key.slot, rivals[key[:2]]
            if not (slot and kind in ("pronoun", "article", "counted", "role")):
                continue
            feature = self.learner.features[slot]
            seen = [feature.typed[value] for value, each in feature.by_key.items() if each & rows]
            is_free = {
                "pronoun": not own[1:],
                "article": not own[1:] and len(seen) >= MANY_VALUES,
                "counted": len(seen) > (1 if "count" in slot.functions else len(self.language.locale.plural_form.tags)),
                "role": rows == max(own, key=int.bit_count),
            }
            if seen and not is_free[kind]:
                yield key, Test(slot, "=", tuple(sorted(seen, key=str)))

    def __call__(self, text: Text, index: int) -> Text:
        """A described row's text with its words' guards. Words whose guards the row breaks are hidden."""
        marked = []
        for sentence in text:
            symbols, keys = list(sentence.symbols), self._keys(sentence.symbols)
            for place, own in self.places(sentence.symbols):
                guarded, found = self.guarded(symbols[place], tuple(keys[place]), own)
                if any(not each.rivals[0].rows >> index & 1 for each in found):
                    symbols[place] = symbols[place]._replace(agrees=guarded.agrees, is_hidden=True)
                elif self.is_open_ended and is_kind(sentence.symbols, place, self.language):
                    symbols[place] = self._as_kind(symbols[place])
                elif found or guarded.agrees:
                    symbols[place] = guarded
            marked.append(sentence._replace(symbols=tuple(symbols)))
        return marked

    def places(self, symbols: Symbols) -> Iterator[tuple[int, frozenset[str]]]:
        """Each place in a segment, with the fields that the segment quotes."""
        for start, stop in segments(symbols, self.language):
            own = frozenset(each.slot.field for each in symbols[start:stop] if each.slot)
            yield from zip(range(start, stop), itertools.repeat(own))

    def _guarded(self, symbol: Symbol, keys: tuple[Key, ...], own: frozenset[str]) -> tuple[Symbol, list[Explanation]]:
        """`own` are the fields that are quoted beside it."""
        found = list(self.explanations(symbol, keys, own))
        agrees = tuple(self.agreements[key] for key in keys if key in self.agreements) + self._in_every_cell(symbol)
        guards = tuple(self._beyond(each, own) for each in found)
        return symbol._replace(guards=guards, agrees=agrees, is_decided=any(each.is_exact for each in found)), found

    def _in_every_cell(self, symbol: Symbol) -> tuple[Test, ...]:
        """A word that is in one column of every row may have come from there."""
        having = self.learner.having({symbol.form} - self.language.function_words)
        return tuple(test for each in having if each.rows == self.learner.everything for test in each.sure)

    def _as_kind(self, symbol: Symbol) -> Symbol:
        """Where each kind of row has fields of its own, those tell its kind, as `caps` tells a footballer."""
        if symbol.slot:
            cell = Slot(symbol.slot.field)
            is_shown = self.having.get(Key("kind", cell, ""), 0).bit_count() >= MANY_VALUES
            return symbol._replace(is_hidden=not (is_shown and cell in self.steady))
        guard = tuple((Test(slot, "is filled"),) for slot in self.implying(symbol.form))
        return symbol._replace(guards=(guard,) * bool(guard), is_decided=bool(guard))

    def _implying(self, noun: str) -> list[Slot]:
        """Each must imply it in the rows that lack the earlier ones. `office` does so only beside `party`."""
        rows, rest = self.having.get(Key("word", None, noun), 0) & ~self.retracted, self.learner.everything
        least = max(IMPLIED, 2 * rows.bit_count() / rest.bit_count())

        def share(slot: Slot) -> float:
            own = self.learner.features[slot].filled & rest
            return (own & rows).bit_count() / (own.bit_count() + MANY_VALUES)

        found = []
        while self.steady and share(best := max(self.steady, key=share)) >= least:
            found.append(best)
            rest &= ~self.learner.features[best].filled
        return found

    def explanations(self, symbol: Symbol, keys: tuple[Key, ...], own: frozenset[str]) -> Iterator[Explanation]:
        """A guard that only some of its rows bear out counts only if it is of the word's own cells.

        Columns go together, and most words would otherwise be tied to some column that they have nothing to do with.
        """
        named = {slot.field for slot in self.named(symbol.form)} if symbol.is_word else set()
        near = own if named & own else {*own, *named, *([self.noun.field] if self.noun else [])}
        for key in (
            key for key in keys if key in self.explained and not (key.kind == "pair" and keys[0] in self.explained)
        ):
            found = self.explained[key]
            rivals = [
                each for each in found.rivals if near.issuperset(each.fields) or self.is_yes_or_no(each, symbol.form)
            ]
            is_general = found.is_exact or is_mostly(found.uses, found.rivals[0].rows & found.population)
            is_general |= (
                self.is_open_ended and found.rivals[0].sure[0].relation == "is filled"
            )  # as `plays` needs a club
            if is_general and not (named and rivals) and not named & own:
                yield found
            elif rivals := [
                x if found.is_exact else self._widened(x)
                for x in rivals
                if found.is_exact or symbol.slot or self._has_few_values(x)
            ]:
                yield found._replace(rivals=rivals)

    def _has_few_values(self, guard: Candidate) -> bool:
        """Or it is of one word in them. A long list of names only records which rows happened to have the wording."""
        return all(len(test.operands) <= MANY_VALUES for test in (*guard.sure, *guard.possible))

    def _widened(self, guard: Candidate) -> Candidate:
        """A paraphrase that suits most values is taken to suit new ones, unless they are nouns of unknown gender."""
        sure, possible = guard.sure[-1], guard.possible[-1]
        is_usual = possible.relation == "!=" and len(sure.operands) > len(possible.operands) and sure.slot != self.noun
        return guard._replace(sure=guard.possible) if is_usual else guard

    def is_yes_or_no(self, guard: Candidate, form: str) -> bool:
        """Whether it is of one column with few values, which texts must say in words of their own."""
        feature = self.learner.features[Slot(guard.fields[0])]
        is_unquoted = guard.fields[0] not in self.learner.quoted and not guard.fields[1:]
        return is_unquoted and len(feature.by_key) <= 3 and form not in self.language.function_words

    @staticmethod
    def _beyond(found: Explanation, own: frozenset[str]) -> Guard:
        """Its guard, less what a slot beside the word already asks for."""

        def is_implied(each: Candidate) -> bool:
            return all(test.relation == "is filled" and test.slot.field in own for test in each.sure)

        rivals = [] if is_implied(found.rivals[0]) else [each for each in found.rivals if not is_implied(each)]
        return found._replace(rivals=rivals).when
