"""How far a sheet's own texts bear out each line of a phrasebook. One that many contradict is no evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from t2t.phrasebook.checking.habits import RELIABLE, Tally
from t2t.phrasebook.checking.judge import Judge
from t2t.phrasebook.checking.parser import BOILERPLATE, Phrase
from t2t.phrasebook.checking.reading import Reading
from t2t.phrasebook.notation import Slot

# Of the texts must agree with a phrasebook, or with one of its lines. Below that it only follows a writer's habits.
UPHELD = 0.8


class Support:
    def __init__(self, readings: Iterable[Reading]) -> None:
        self.suited: dict[int, Counter[bool]] = defaultdict(Counter)  # by rule
        self.quoted: dict[tuple[int, Slot], Tally] = defaultdict(lambda: Tally(Counter(), Counter()))
        for reading in readings:
            for phrase in _phrases(reading):
                self.suited[phrase.rule][phrase.rule in reading.judge.suiting] += 1
                for slot, start, stop, cost in phrase.quotes:
                    own, others = self.quoted[phrase.rule, slot]
                    (others if cost else own)[reading.text.forms[start:stop]] += 1

    def upholds(self, sentence: Phrase, judge: Judge) -> bool:
        """Whether other texts agree with their rows in each place where this sentence does not."""
        for phrase in (phrase for phrase in sentence.walk() if _is_learned(phrase, judge)):
            suited = self.suited[phrase.rule]
            is_unsuited = phrase.rule != BOILERPLATE and phrase.rule not in judge.suiting
            if is_unsuited and _share(suited[True], suited[False]) < UPHELD:
                return False
            for own, others in (self.quoted[phrase.rule, quote.slot] for quote in phrase.quotes if quote.cost):
                if len(own) < 2 or _share(own.total(), others.total()) < UPHELD:
                    return False
        return True

    def doubts(self, reading: Reading, is_upheld: bool) -> Iterator[str]:
        """Where replay upheld the phrasebook, every text may be stale at once, as after a rise in prices."""
        for phrase in (phrase for phrase in _phrases(reading) if _is_learned(phrase, reading.judge)):
            for quote in (quote for quote in phrase.quotes if quote in reading.misquoted):
                own, others = self.quoted[phrase.rule, quote.slot]
                is_reliable = _share(own.total(), others.total()) >= RELIABLE
                if is_reliable and len(own + others) == 1:
                    words = reading.text.spelled(quote.start, quote.stop)
                    yield f"every text has {words!r} there, so it may be no quote of {quote.slot.field}"
                if not (is_reliable or is_upheld):
                    yield f"too few other texts show that those words are {quote.slot.field}"


def _phrases(reading: Reading) -> Iterator[Phrase]:
    return (phrase for sentence in reading.sentences for phrase in sentence.walk())


def _is_learned(phrase: Phrase, judge: Judge) -> bool:
    """A user's own line needs no support."""
    return phrase.rule == BOILERPLATE or bool(judge.line(phrase.rule).seen)


def _share(agreeing: int, differing: int) -> float:
    """The text in question differs, whether or not it is in the sample."""
    return agreeing / (agreeing + max(differing, 1))
