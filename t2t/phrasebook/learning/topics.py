"""Sentences and phrases that say no cell of their own, such as `Ships free.` Each is kept if a guard explains it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from t2t.data.markup import TAGS
from t2t.phrasebook.guards import Guard
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.features import Candidate
from t2t.phrasebook.learning.guarding import Explanation, GuardLearner
from t2t.phrasebook.learning.symbols import TOPIC, Symbols, Use, forms_of, is_few, is_mostly, rows_of, wording_of
from t2t.phrasebook.learning.word_classes import is_name


class Topic(NamedTuple):
    name: str  # as a fact
    when: Guard
    maybe: Guard


def _frame(symbols: Symbols, language: Language) -> tuple[str, ...]:
    """What is left without the words that may vary from row to row."""
    meaningful = language.negations | language.verbs - language.copulas - language.having
    varying = language.agreeing | language.pronouns | language.function_words - meaningful
    kept = (x for at, x in enumerate(symbols) if not (is_name(symbols, at, language) or x.form in varying))
    return tuple(each.form for each in kept if each.is_word or each.slot) or tuple(each.form for each in symbols)


def topics_of(
    uses: Sequence[Use], learner: GuardLearner, silences: Sequence[Candidate], language: Language
) -> list[Topic | None]:
    """For each use. Wordings are tried alone, then with those that differ only in names and numbers, and then with
    those that the same cells seem to explain, or that begin alike."""

    def explained(group: list[int]) -> Explanation:
        rows = rows_of(uses[index].row for index in group)
        population = learner.filling(uses[index].symbols for index in group)
        return learner.explain(rows, population, extra=silences, only_likely=rows.bit_count() < 2)

    def topic(group: list[int], found: Explanation) -> Topic | None:
        """If its words vary with no guard, most texts are enough. It then has a gap, which holds such rows back."""
        name = TOPIC + wording_of(uses[group[0]].symbols[:4], language)
        varies = len({forms_of(uses[index].symbols) for index in group}) > 2
        is_everywhere = is_few((found.population & ~found.uses).bit_count(), found.population.bit_count())
        if len(group) > found.uses.bit_count() or (len(group) == 1 and learner.everything > 1):
            return None
        if found.is_sure or (
            varies and found.is_significant and is_mostly(found.uses, found.rivals[0].rows & found.population)
        ):
            return Topic(name, found.when, found.maybe)
        return Topic(name, ((),), ()) if is_everywhere or (varies and is_mostly(found.uses, found.population)) else None

    topics: list[Topic | None] = [None] * len(uses)
    by_guard: list[object] = [None] * len(uses)
    by_start = [tuple(x.form for x in use.symbols if x.form not in TAGS)[:2] * bool(use.symbols[2:]) for use in uses]
    for keys in ([_frame(use.symbols, language) for use in uses], by_guard, by_start):
        groups: dict[object, list[int]] = defaultdict(list)
        for index in (index for index, key in enumerate(keys) if key and not topics[index]):
            groups[keys[index]].append(index)
        for group in groups.values():
            found = explained(group)
            own = topic(group, found)
            for index in group:
                topics[index] = own
                by_guard[index] = found.is_significant and tuple(test[:2] for test in found.rivals[0].sure)
    return topics
