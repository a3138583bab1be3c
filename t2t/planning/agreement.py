"""Words whose form depends on the sound that follows, as English has `a` and `an`.

The model sees only the commoner form, since it cannot see the value that will follow. The right one is put in
afterwards.
"""

import itertools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from t2t.data.tokens import bare
from t2t.planning.facts import Text, form_of, is_word

VOWELS = frozenset("aeiouаеиоуэαεηιουω")
LONGEST = 4  # letters


def begins_with_vowel(word: str) -> bool:
    return unicodedata.normalize("NFD", word[:1])[:1] in VOWELS


def _sounds(word: str) -> list[str]:
    """What could decide the form before a word, from the most exact. 18 and 180 are said differently."""
    if digits := re.match(r"\d+", word):
        return [f"{digits[0][:2]} of {len(digits[0])}", f"{word[0]} first"]
    return [word]


def _like(model: str, word: str) -> str:
    return word.capitalize() if model[0].isupper() else word


@dataclass
class Agreement:
    before_vowels: dict[str, str]  # a word's form before a consonant -> before a vowel
    exceptions: dict[str, bool]  # whether a word or number counts as a vowel, where its first letter does not tell

    def __post_init__(self) -> None:
        self._plain = {form: word for word, form in self.before_vowels.items()}

    def plain(self, token: str) -> str:
        word = bare(token)
        return token.replace(word, _like(word, self._plain[word.lower()])) if word.lower() in self._plain else token

    def agreeing(self, token: str, following: str) -> str:
        word = bare(token)
        if word.lower() not in self.before_vowels:
            return token
        known = (self.exceptions[sound] for sound in _sounds(form_of(following)) if sound in self.exceptions)
        is_vowel = next(known, begins_with_vowel(form_of(following)))
        return token.replace(word, _like(word, self.before_vowels[word.lower()])) if is_vowel else token


def learn_agreement(texts: Sequence[Text]) -> Agreement:
    after: dict[str, Counter[str]] = defaultdict(Counter)
    before: dict[str, Counter[str]] = defaultdict(Counter)
    for text in texts:
        for first, second in itertools.pairwise(["", *text.forms]):
            if is_word(second):
                after[first][second] += 1
                before[second][first] += 1

    def vowel_share(word: str) -> float:
        following = [other for other in after[word] if other.isalpha()]
        return sum(1 for other in following if begins_with_vowel(other)) / max(len(following), 1)

    short = [word for word, others in after.items() if word.isalpha() and len(word) <= LONGEST and len(others) > 1]
    pairs = {}
    for longer in short:
        word = longer[:-1]
        is_split = word in after and vowel_share(longer) >= 0.7 and vowel_share(word) <= 0.3
        if is_split and after[word].total() >= 10 and _similarity(before[word], before[longer]) >= 0.5:
            pairs[word] = longer

    votes: dict[str, Counter[bool]] = defaultdict(Counter)
    for word, longer in pairs.items():
        for is_vowel, form in ((False, word), (True, longer)):
            for following, count in after[form].items():
                for sound in _sounds(following):
                    votes[sound][is_vowel] += count
    # Writers forget the longer form far more often than they add it, so it takes less to believe in.
    exceptions = {}
    for sound, counts in votes.items():
        if begins_with_vowel(sound):
            if counts[False] >= 4 + 10 * counts[True]:
                exceptions[sound] = False
        elif counts[True] >= 0.3 * counts.total():
            exceptions[sound] = True
    return Agreement(pairs, exceptions)


def _similarity(first: Counter[str], second: Counter[str]) -> float:
    product = sum(count * second[word] for word, count in first.items())
    return product / (math.hypot(*first.values()) * math.hypot(*second.values()) or 1)
