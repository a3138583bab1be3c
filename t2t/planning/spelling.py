"""How a quoted value is written in a sentence: its letter case, and its last word's ending."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from t2t.data.tokens import bare
from t2t.planning.alignment import Mention
from t2t.planning.facts import SENTENCE_ENDS, Fact, Text, form_of
from t2t.planning.fields import Fields

PRODUCTIVE = 3  # distinct words, before an ending is put on one that texts never inflected


def begins_sentence(before: Sequence[str]) -> bool:
    return not before or form_of(before[-1]) in SENTENCE_ENDS


def _is_plain(word: str) -> bool:
    """Unlike MDF, iPhone or X200, it can change its first letter and stay itself."""
    return len(word) > 1 and unicodedata.normalize("NFC", word).isalpha() and word[1:].islower()


def _recased(token: str) -> str:
    word = bare(token)
    return token.replace(word, word[0].swapcase() + word[1:])


def _case_key(field: str, word: str, starts: bool = False) -> str:
    return f"{field}\n{'start' if starts else 'inside'} {'upper' if word[0].isupper() else 'lower'}"


@dataclass
class Spelling:
    recases: dict[str, bool]  # whether texts change the first letter, for a kind of word in a field or for one word
    inflections: dict[str, list[str]]  # a field and an ending -> the words that took it

    def __post_init__(self) -> None:
        recased = (key for key, changes in self.recases.items() if changes)
        self._recased_inside = {key.partition("\n")[0] for key in recased if "\nstart " not in key}

    def spell(self, fact: Fact, ending: str, starts_sentence: bool) -> Sequence[str]:
        if not (ending or starts_sentence or fact.field in self._recased_inside):
            return fact.tokens
        tokens = list(fact.tokens)
        for index, token in enumerate(tokens):
            if _is_plain(word := bare(token)):
                starts = starts_sentence and index == 0
                usual = self.recases.get(_case_key(fact.field, word, starts), False)
                if usual if starts else self.recases.get(f"{fact.field}\n{word}", usual):
                    tokens[index] = _recased(token)
        if ending:
            tokens[-1] = self._inflected(fact, tokens[-1], ending)
        return tokens

    def allows(self, fact: Fact, ending: str) -> bool:
        dropped, _, added = ending.partition(">")
        took_it = self.inflections.get(f"{fact.field}\n{ending}", ())
        word = fact.forms[-1]
        fits = word.isalpha() and word.endswith(dropped) and not (added and word.endswith(added))
        return word in took_it or (fits and len(took_it) >= PRODUCTIVE)

    def _inflected(self, fact: Fact, token: str, ending: str) -> str:
        if not self.allows(fact, ending):
            return token
        dropped, _, added = ending.partition(">")
        word = bare(token)
        return token.replace(word, word[: len(word) - len(dropped)] + added)


def learn_spelling(rows: Sequence[tuple[Text, list[Mention]]], fields: Fields) -> Spelling:
    votes: dict[str, Counter[bool]] = defaultdict(Counter)
    kinds: dict[str, str] = {}  # of each single word
    endings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, mentions in rows:
        for fact, manner, start, stop, ending in mentions:
            if manner != "quoted":
                continue
            if ending:
                endings[f"{fact.field}\n{ending}"][fact.forms[-1]] += 1
            if stop - start != len(fact.tokens):
                continue
            for index, (word, written) in enumerate(zip(map(bare, fact.tokens), text.tokens[start:], strict=False)):
                if _is_plain(word) and bare(written):
                    starts = index == 0 and begins_sentence(text.tokens[:start])
                    changed = word[0] != bare(written)[0]
                    votes[_case_key(fact.field, word, starts)][changed] += 1
                    if not starts and (fields.is_closed(fact) or not changed):
                        kinds[f"{fact.field}\n{word}"] = _case_key(fact.field, word)
                    if not starts:
                        votes[f"{fact.field}\n{word}"][changed] += 1

    majority = {key: counts[True] > counts[False] for key, counts in votes.items()}
    recases = {key: True for key, changed in majority.items() if changed and " " in key.partition("\n")[2]}
    for key, kind in kinds.items():  # the exceptions
        if majority[key] != majority[kind] and (votes[key][True] > 1 or majority[kind]):
            recases[key] = majority[key]
    # A value that never began a sentence is capitalised there like any word, unless its field holds names.
    if sum(1 for text, _ in rows if bare(text.tokens[0])[:1].isupper()) > len(rows) / 2:
        for field in {mention.fact.field for _, mentions in rows for mention in mentions}:
            upper, lower = _case_key(field, "A"), _case_key(field, "a")
            opening = _case_key(field, "a", starts=True)
            names = votes[upper][False] + votes[_case_key(field, "A", starts=True)].total()
            if opening not in majority and names <= votes[lower].total() + votes[upper][True]:
                recases[opening] = True
    return Spelling(
        dict(sorted(recases.items())), {key: list(words) for key, words in endings.items() if words.total() > 1}
    )
