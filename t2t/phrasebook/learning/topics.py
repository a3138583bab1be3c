"""Sentences and phrases that say no cell of their own, such as `Ships free.` Each is kept if a guard explains it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from t2t.phrasebook.guards import Guard
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.features import Candidate
from t2t.phrasebook.learning.guarding import Explanation, GuardLearner
from t2t.phrasebook.learning.statements import is_name
from t2t.phrasebook.learning.symbols import TOPIC, Symbols, Use, is_few, rows_of, wording_of


class Topic(NamedTuple):
    name: str  # as a fact
    when: Guard
    maybe: Guard


def _frame(symbols: Symbols, language: Language) -> tuple[str, ...]:
    """What is left without the words that may vary from row to row."""
    varying = language.agreeing | language.pronouns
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

    topics: list[Topic | None] = [None] * len(uses)
    keys: list[list[object]] = [[_frame(use.symbols, language) for use in uses], [None] * len(uses)]
    keys += [[tuple(each.form for each in use.symbols[:2]) if use.symbols[2:] else None for use in uses]]
    for own in keys:
        groups = defaultdict(list)
        for index, key in enumerate(own):
            groups[key] += [index] * (not topics[index])
        for group in (group for key, group in groups.items() if key and group):
            found = explained(group)
            is_everywhere = is_few((found.population & ~found.uses).bit_count(), found.population.bit_count())
            is_decided = found.is_significant and found.is_exact
            name = TOPIC + wording_of(uses[group[0]].symbols[:4], language)
            for index in group if len(group) == found.uses.bit_count() else ():
                if is_decided or (is_everywhere and (len(group) > 1 or learner.everything == 1)):
                    topics[index] = Topic(name, found.when, found.maybe) if is_decided else Topic(name, ((),), ())
                elif found.is_significant:
                    keys[1][index] = tuple((test.slot, test.relation) for test in found.rivals[0].sure)
    return topics
