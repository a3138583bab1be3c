"""Sorting the texts' sentences and phrases into the groups that become a phrasebook's parts and kinds."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from t2t.phrasebook.guards import Test
from t2t.phrasebook.learning.choices import Chooser, without_guards
from t2t.phrasebook.learning.constants import MOSTLY
from t2t.phrasebook.learning.coordination import NOUNS, Coordinations
from t2t.phrasebook.learning.deletion import is_damaged, without_hidden
from t2t.phrasebook.learning.features import Candidate
from t2t.phrasebook.learning.guarding import GuardLearner
from t2t.phrasebook.learning.reading import Reader
from t2t.phrasebook.learning.structure import Structure, boilerplate_of, whole, with_one_opening
from t2t.phrasebook.learning.symbols import TOPIC, Symbols, Text, Use, marker, rows_of, said_in
from t2t.phrasebook.learning.topics import Topic, topics_of
from t2t.phrasebook.notation import Place, Slot


class Grouping:
    """`groups` has the uses by a part's key, or by kind. `facts` has what each text says, in its order."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self.language = reader, reader.language
        self.subject = _subject(reader.texts)
        stating = [each.symbols for text in reader.texts for each in text if said_in(each.symbols)]
        self.coordinations = Coordinations(stating, reader.judge, self.subject)
        self.joints = self.coordinations.joints_by_kind()
        said = [{name for each in text for name in said_in(each.symbols)} for text in reader.texts]
        hidden = {each.form for symbols in stating for each in symbols if each.is_hidden}
        silences = list(_silences(set(self.coordinations.groups.values()), said, reader.learner))
        of_words = {key.form: x for key, x in reader.statements.explained.items() if key.kind == "word" and x.is_exact}
        self.chooser = Chooser(reader.learner, self.language, said, len(hidden), of_words, silences)
        self.topics: dict[str, Topic] = {}

        boilerplate = boilerplate_of(reader.texts, self.language)
        texts = [with_one_opening(text, self.subject) for text in self._with_sentence_topics(boilerplate)]
        self.structure = Structure(texts, boilerplate, self.language)
        groups: dict[Hashable, list[Use]] = defaultdict(list)
        self.facts: list[list[str]] = [[] for _ in texts]
        for key, use in self._pieces(texts):
            groups[key].append(use)
            self.facts[use.row] += (name.removeprefix(TOPIC) for name in said_in(use.symbols))
        if not reader.is_open_ended:
            groups = {key: self._with_choices(key, uses) for key, uses in groups.items()}
        every = itertools.chain(groups.items(), self.chooser.kinds.items())
        self.groups = {key: list(self._repaired(uses)) for key, uses in every}

    def _with_topics(self, uses: dict[tuple[int, int], Symbols]) -> dict[tuple[int, int], Symbols]:
        """Of wording that says no cell, by row and place. Each begins with its topic, or is left out and is empty."""
        own = [Use(row, symbols) for (row, _), symbols in uses.items()]
        found = topics_of(own, self.reader.learner, self.chooser.silences, self.language)
        self.topics.update((topic.name, topic) for topic in found if topic)
        self.chooser.left_out += (use for use, topic in zip(own, found, strict=True) if not topic)
        return {at: _with_topic(uses[at], topic) if topic else () for at, topic in zip(uses, found, strict=True)}

    def _with_sentence_topics(self, boilerplate: dict[str, list[str]]) -> Iterator[Text]:
        factless = {
            (row, at): each.symbols
            for row, text in enumerate(self.reader.texts)
            for at, each in enumerate(text)
            if not said_in(each.symbols) and whole(each, self.language) not in boilerplate
        }
        found = self._with_topics(factless)
        for row, text in enumerate(self.reader.texts):
            sentences = (each._replace(symbols=found.get((row, at), each.symbols)) for at, each in enumerate(text))
            yield [each for each in sentences if each.symbols]

    def _pieces(self, texts: Sequence[Text]) -> Iterator[tuple[Hashable, Use]]:
        """Each sentence's frame, and then the phrases that it lists."""
        pieces: list[tuple[Hashable, Use]] = []
        factless = {}
        for row, text in enumerate(texts):
            for key, sentence in (pair for pair in self.structure.keys(text) if said_in(pair[1].symbols)):
                has_topic = not all(each.form for each in sentence.symbols)
                for kind, symbols in (
                    [("", sentence.symbols)] if has_topic else self.coordinations.pieces(sentence.symbols)
                ):
                    if kind not in ("", NOUNS) and not _facts_and_places(symbols):
                        factless[row, len(pieces)] = symbols
                    pieces.append((kind or key, Use(row, symbols + (() if kind else sentence.end))))
        found = self._with_topics(factless)
        for at, (key, (row, symbols)) in enumerate(pieces):
            if own := found.get((row, at), symbols):
                yield key, Use(row, own)

    def _with_choices(self, key: Hashable, uses: list[Use]) -> list[Use]:
        rivals = _with_same_facts(uses) if key in self.joints else _with_shared_facts(uses)
        return [Use(use.row, symbols) for own in rivals for use, symbols in zip(own, self.chooser(own), strict=True)]

    def _repaired(self, uses: list[Use]) -> Iterator[Use]:
        """Without their hidden words, where a line can do without them."""
        for row, symbols in uses:
            if not is_damaged(symbols):
                yield Use(row, symbols)
                continue
            self.chooser.left_out.append(Use(row, tuple(each for each in symbols if each.is_hidden)))
            stop = itertools.takewhile(lambda x: not (x.is_word or x.form[1:] or x.form in ")"), reversed(symbols))
            length = len(symbols) - len(list(stop))
            if kept := without_hidden(symbols[:length], self.language):
                yield Use(row, kept + symbols[length:])


def _subject(texts: Sequence[Text]) -> str:
    """The field that most first sentences have, and of equals the earliest, if texts hardly ever do without it."""
    firsts: Counter[str] = Counter()
    anywhere: Counter[str] = Counter()
    for text in texts:
        quoted = [own for each in text if (own := [x.slot.field for x in each.symbols if x.slot and x.says])]
        firsts.update(quoted[0] if quoted else ())
        anywhere.update({field for own in quoted for field in own})
    return next((field for field, _ in firsts.most_common(1) if anywhere[field] >= MOSTLY * len(texts)), "")


def _silences(lists: Iterable[frozenset[str]], said: list[set[str]], learner: GuardLearner) -> Iterator[Candidate]:
    """For each set of fields that texts list together, the guard that none of them has a value that is said."""
    for fields in sorted(map(sorted, lists)):
        silent = rows_of(row for row, own in enumerate(said) if own.isdisjoint(fields))
        tests = []
        for feature in (learner.features[Slot(name)] for name in fields):
            stating = rows_of(row for row, own in enumerate(said) if feature.slot.field in own)
            stated = tuple(feature.typed[key] for key, own in feature.by_key.items() if own & stating)
            tests.append(
                Test(feature.slot, "!=", stated) if feature.filled & silent else Test(feature.slot, "is blank")
            )
        yield Candidate(learner.naming_bits, silent, tuple(tests), tuple(tests))


def _with_topic(symbols: Symbols, topic: Topic) -> Symbols:
    return (marker(topic.when, says=(topic.name,)), *without_guards(symbols))


def _facts_and_places(symbols: Symbols) -> set[str]:
    return {*said_in(symbols), *(each.form for each in symbols if isinstance(each.piece, Place))}


def _with_same_facts(uses: list[Use]) -> list[list[Use]]:
    """A list's phrases come and go whole, so only those that say the same are rivals."""
    groups = defaultdict(list)
    for use in uses:
        groups[frozenset(_facts_and_places(use.symbols))].append(use)
    return list(groups.values())


def _with_shared_facts(uses: list[Use]) -> list[list[Use]]:
    """Lines can be rivals only if they share a fact or a place, directly or through others."""
    groups: list[tuple[set[str], list[Use]]] = []
    for use in uses:
        facts = _facts_and_places(use.symbols) or {""}
        first, *later = [each for each in groups if each[0] & facts] or [(facts, [])]
        groups += [first] * (not first[1])
        for other in later:
            first[0].update(other[0])
            first[1].extend(other[1])
            groups.remove(other)
        first[0].update(facts)
        first[1].append(use)
    return [own for _, own in groups]
