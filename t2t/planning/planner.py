"""Which of a row's facts a text will say, and in what manner. ordering.py then puts them in order."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from t2t.planning.alignment import Manner, Mention, source_of
from t2t.planning.facts import Fact, is_word
from t2t.planning.fields import Fields

USUALLY = 0.35  # low, because the aligner misses some mentions
WITHOUT_A_SUBJECT = 0.03  # the share of texts that may lack it
LAST_ITEM = 3  # a list's later items count as this one


class Step(NamedTuple):
    fact: Fact
    manner: Manner

    @property
    def sources(self) -> tuple[str, str]:
        return self.fact.field, source_of(self.fact, self.manner == "quoted")


Plan = tuple[Step, ...]


def value_key(fact: Fact) -> str:
    return f"{fact.field}\n={fact.value}"


def _item_key(fact: Fact) -> str:
    return f"{fact.field}\n#{min(fact.item, LAST_ITEM)}" if fact.item else fact.field


def _echo_key(fact: Fact) -> str:
    return f"{fact.field}\necho"


def _echoes(fact: Fact, others: Iterable[Fact]) -> bool:
    """Whether another cell has much the same words, as a name has a full name's."""
    words = set(filter(is_word, fact.forms))
    return any(
        2 * len(words.intersection(other.forms)) > min(len(words), len(other.forms))
        for other in others
        if other.record != fact.record
    )


@dataclass
class Planner:
    rates: dict[str, float]  # how often texts mention a field, a later item of it, a value, or an echo
    manners: dict[str, Manner]  # of a field, or of a value
    longest: dict[str, int]  # tokens in a value that texts would still quote
    subject: str | None = None  # the field that texts begin with and cannot do without

    def steps(self, facts: list[Fact], required: Collection[str] = ()) -> list[Step]:
        """The usual facts and the required ones. A row that has none gives its likeliest."""
        kept: list[Fact] = []
        for fact in sorted(facts, key=self._rate, reverse=True):
            if fact.field in required or self._is_usual(fact, kept):
                kept.append(fact)
        if not kept and facts and self._rate(likeliest := max(facts, key=self._rate)):
            kept.append(likeliest)
        kept.sort(key=lambda fact: (fact.record, fact.item))
        return [Step(fact, self._manner(fact)) for fact in kept]

    def usual_fields(self) -> list[str]:
        return [key for key, rate in self.rates.items() if "\n" not in key and rate >= USUALLY]

    def _rate(self, fact: Fact) -> float:
        rates = self.rates
        return rates.get(value_key(fact)) or rates.get(_item_key(fact)) or rates.get(fact.field, 0)

    def _is_usual(self, fact: Fact, kept: list[Fact]) -> bool:
        if self._rate(fact) < USUALLY or len(fact.tokens) > self.longest.get(fact.field, len(fact.tokens)):
            return False
        return self.rates.get(_echo_key(fact), 1) >= USUALLY or not _echoes(fact, kept)

    def _manner(self, fact: Fact) -> Manner:
        return self.manners.get(value_key(fact)) or self.manners.get(fact.field, "quoted")


def learn_planner(rows: Sequence[tuple[list[Fact], list[Mention]]], fields: Fields) -> Planner:
    chances: Counter[str] = Counter()
    uses: Counter[str] = Counter()
    manners: Counter[tuple[str, Manner]] = Counter()
    longest: dict[str, int] = {}
    priors: dict[str, str] = {}  # the wider key that each leans on while it has few examples
    for facts, mentions in rows:
        said = {mention.fact: mention.manner for mention in mentions}
        for fact in facts:
            keys = [_echo_key(fact)] if _echoes(fact, said) else ["", _item_key(fact)]
            if fields.is_closed(fact) and not fields.is_list(fact):
                keys.append(value_key(fact))
            chances.update(keys)
            priors |= {key: fact.field for key in keys if "\n" in key}
            if fact in said:
                uses.update(keys)
                manners.update([(fact.field, said[fact]), (value_key(fact), said[fact])])
                longest[fact.field] = max(longest.get(fact.field, 0), len(fact.tokens))

    overall = uses[""] / max(chances[""], 1)
    rates = {field: (uses[field] + overall) / (chances[field] + 1 + 2 * (1 - overall)) for field in longest}
    for key, field in priors.items():
        if field in longest:
            rates[key] = (uses[key] + 3 * rates[field]) / (chances[key] + 3)

    chosen: dict[str, Manner] = {}
    for (key, manner), count in manners.items():
        # A quote cannot be wrong, so it is used wherever texts quote at all often.
        fits = manner == ("worded" if "\n" in key else "loose")
        if fits and count >= max(3 * manners[key, "quoted"], 2):
            chosen[key] = manner
    is_choosy = overall < 0.6  # such texts leave a long cell out, where a product's text would give it
    limits = {field: 2 * size + 2 for field, size in longest.items()} if is_choosy else {}
    rounded = {key: round(rate, 4) for key, rate in rates.items()}
    return Planner(rounded, chosen, limits, _subject([mentions for _, mentions in rows]))


def _subject(texts: Sequence[list[Mention]]) -> str | None:
    openings = Counter(mentions[0].fact.field for mentions in texts if mentions)
    for field, _ in openings.most_common(1):
        lacking = sum(1 for mentions in texts if all(mention.fact.field != field for mention in mentions))
        if lacking <= WITHOUT_A_SUBJECT * len(texts):
            return field
    return None
