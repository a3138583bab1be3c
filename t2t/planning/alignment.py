"""Where a text mentions each fact of its row, and what it says that the row does not."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from t2t.data.corpus import Record
from t2t.data.tokens import GLUE, is_word
from t2t.planning.cues import NULL, Cues, field_of, has_stem_of, is_in_name, learn_cues
from t2t.planning.facts import SENTENCE_ENDS, STEM, Fact, Quote, Text, assign_quotes
from t2t.planning.fields import Fields, learn_fields
from t2t.planning.wording import AFTER, Worded, Wording, learn_wording

QUOTE = "\n"  # stands for a quote among a text's words
MOST_ROWS = 3000  # to learn cues from
NEAR = 4  # words between a quote and a cue that speaks for it
GLUE_SHARE = 0.1  # of the texts; a word that is commoner than this proves no partial quote

Manner = Literal["quoted", "worded", "loose"]  # whole, in other words, or by some of its tokens


class Mention(NamedTuple):
    fact: Fact
    manner: Manner
    start: int
    stop: int  # equal to start unless it is quoted
    ending: str = ""


class Reading(NamedTuple):
    mentions: list[Mention]  # in the text's order
    misstated: list[Mention]  # those whose wording is another value's
    strays: dict[int, str]  # by place, the cues of facts that were not mentioned
    repeats: list[Quote]  # further quotes of a fact
    wordings: list[Worded]


def source_of(fact: Fact, quoted: bool) -> str:
    return f"{fact.field}\n{'=' if quoted else '~'}{fact.value}"


def sources_of(facts: Iterable[Fact], quoted: Collection[Fact]) -> list[str]:
    return [source for fact in facts for source in (fact.field, source_of(fact, fact in quoted))]


def _neighbours(fact: Fact, quote: Quote, text: Text) -> Iterator[tuple[str, int, str]]:
    for distance, place in ((-2, quote.start - 2), (-1, quote.start - 1), (1, quote.stop), (2, quote.stop + 1)):
        if 0 <= place < len(text.forms):
            yield fact.field, distance, text.forms[place][:STEM]


def _is_labelled(fact: Fact, quote: Quote, text: Text) -> bool:
    """Whether a number has its field's name after it, as `2 drawers` has in a column named `drawers`."""
    return any(has_stem_of(form, fact.field) for form in text.forms[quote.stop : quote.stop + 1])


class Rest:
    """A text's words and marks once each quote has become one placeholder, and hyphens have gone."""

    def __init__(self, text: Text, quotes: Iterable[Quote], lemmas: Mapping[str, str]) -> None:
        forms: list[str | None] = [lemmas.get(form, form) for form in text.forms]
        for start, stop, _ in quotes:
            forms[start:stop] = [QUOTE, *[None] * (stop - start - 1)]
        self.places = [
            place
            for place, (form, token) in enumerate(zip(forms, text.tokens, strict=True))
            if form and (is_word(form) or form == QUOTE or form in SENTENCE_ENDS or not token.endswith(GLUE))
        ]
        self.words: list[str] = [forms[place] or "" for place in self.places]

    def cues(self) -> Iterable[tuple[int, str]]:
        """Each word and each pair of words, with the index of its last."""
        before = ""
        for index, word in enumerate(self.words):
            if not is_word(word):
                before = ""
                continue
            yield index, word
            if before:
                yield index, f"{before} {word}"
            before = word

    def is_beside_a_quote(self, index: int) -> bool:
        sides = (reversed(self.words[:index]), self.words[index:])
        return any(QUOTE in itertools.takewhile(lambda word: word not in SENTENCE_ENDS, side) for side in sides)

    def wordings(self, places: dict[Fact, int]) -> Iterator[tuple[Fact, Worded]]:
        earlier = {index: fact.value for fact, index in places.items()}
        for fact, index in places.items():
            start = index
            while start and self.words[start - 1] not in SENTENCE_ENDS and start - 1 not in earlier:
                start -= 1
            is_followed = any(index + ahead in earlier for ahead in range(1, AFTER + 1))
            after = itertools.takewhile(is_word, [] if is_followed else filter(":".__ne__, self.words[index + 1 :]))
            yield (
                fact,
                Worded(
                    field=fact.field,
                    value=fact.value,
                    before=self.words[start:index],
                    word=self.words[index],
                    after=list(after),
                    earlier_value=earlier.get(start - 1, ""),
                ),
            )


@dataclass
class Aligner:
    fields: Fields
    cues: Cues
    wording: Wording
    glue: list[str]
    neighbours: Counter[tuple[str, int, str]] = field(default_factory=Counter)  # a field, a distance and a word
    factless: Collection[str] = ()  # words that few texts can make look like cues
    lemmas: Mapping[str, str] = field(default_factory=dict)  # of words that agree with the row's noun

    def read(self, facts: list[Fact], text: Text) -> Reading:
        quotes, repeats = self.quotes(facts, text)
        return self.read_around(quotes, facts, text)._replace(repeats=repeats)

    def quotes(self, facts: list[Fact], text: Text) -> tuple[dict[Fact, Quote], list[Quote]]:
        """Longer values choose first. Between equal words, the cues nearby decide, and then the usual neighbours."""
        sought = (fact for fact in facts if self.fields.is_quotable(fact) or fact.value.isdecimal())
        found = [(fact, quote) for fact in sought for quote in text.quotes(fact)]
        found = [pair for pair in found if self.fields.is_quotable(pair[0]) or _is_labelled(*pair, text)]
        found = [
            (fact, quote) for fact, quote in found if not (quote.ending and text.forms[quote.start] in self.factless)
        ]
        words = (pair for pair in found if self.fields.is_closed(pair[0]) and not pair[0].value.isdecimal())
        fits = {pair: self._fit(*pair, text) for pair in words}
        found = [pair for pair in found if fits.get(pair, 0) > -0.5]
        fits |= {pair: _is_labelled(*pair, text) for pair in found if pair[0].value.isdecimal()}
        usual = {pair: math.prod(self.neighbours[key] + 1 for key in _neighbours(*pair, text)) for pair in found}
        found.sort(key=lambda pair: (-len(pair[0].forms), bool(pair[1].ending), -fits.get(pair, 0), -usual[pair]))
        chosen = assign_quotes(found)
        taken = {place for quote in chosen.values() for place in range(quote.start, quote.stop)}
        repeats = []
        for fact, quote in found:
            may_be_a_word = self.fields.is_closed(fact) and len(fact.forms) == 1
            if not may_be_a_word and taken.isdisjoint(range(quote.start, quote.stop)):
                repeats.append(quote)
                taken.update(range(quote.start, quote.stop))
        return chosen, repeats

    def _fit(self, fact: Fact, quote: Quote, text: Text) -> float:
        """Above 0 if the neighbouring words are this field's, and below if they are those of another with this word."""
        if len(fact.forms) > 1:
            return 0
        rivals = self.fields.with_value(fact.value).union(map(field_of, self.cues.rates.get(fact.value, ()))) - {
            NULL,
            fact.field,
        }
        fit = 0.0
        for place in range(max(quote.start - NEAR, 0), min(quote.stop + NEAR, len(text.forms))) if rivals else ():
            if place != quote.start and (rates := self.cues.rates.get(text.forms[place])):
                closeness = 1 / (place - quote.start if place > quote.start else quote.start - place + 0.5)
                rival = max(rates.get(other, 0) for other in rivals)
                fit += closeness * (rates.get(fact.field, 0) - rival) / max(rates.values())
        return fit

    def read_around(self, quotes: dict[Fact, Quote], facts: list[Fact], text: Text) -> Reading:
        """Find the facts that are not quoted."""
        rest = Rest(text, quotes.values(), self.lemmas)
        mentions = [Mention(fact, "quoted", *quote) for fact, quote in quotes.items()]
        places = self._partial_quotes(
            [fact for fact in facts if fact not in quotes and fact.field not in self.fields.echoes], rest
        )
        unplaced = [fact for fact in facts if fact not in quotes and fact not in places]
        unplaced = list(filter(self.fields.may_be_worded, unplaced))
        worded = self._wordings([] if self.fields.selective else unplaced, rest, set(sources_of(facts, quotes)))
        places |= worded
        for fact, index in places.items():
            place = rest.places[index]
            mentions.append(Mention(fact, "worded" if self.fields.is_closed(fact) else "loose", place, place))
        wordings = dict(rest.wordings({fact: index for fact, index in worded.items() if not self.fields.is_list(fact)}))
        misstated = [each for each in mentions if each.fact in wordings and self.wording.doubts(wordings[each.fact])]

        said = set(sources_of([*quotes, *places], quotes))
        own = {form for fact in places for form in fact.forms}
        strays = {
            rest.places[index - back]: cue
            for index, cue in rest.cues()
            if cue not in own and cue not in self.factless and self.cues.is_out_of_place(cue, said)
            for back in range(len(cue.split(" ")))
        }
        return Reading(
            sorted(mentions, key=lambda mention: (mention.start, mention.stop)),
            misstated,
            strays,
            [],
            list(wordings.values()),
        )

    def _partial_quotes(self, facts: list[Fact], rest: Rest) -> dict[Fact, int]:
        """The fact with the most of its words in the text takes them, and so on."""
        if not facts:
            return {}
        free = set(filter(is_word, rest.words)).difference(self.glue)
        wanted = {fact: found for fact in facts if len(fact.forms) > 1 and (found := free.intersection(fact.forms))}
        places = {}
        while wanted:
            fact = max(wanted, key=lambda fact: (len(wanted[fact]), -len(fact.forms)))
            found = wanted.pop(fact)
            if 3 * len(found) >= sum(1 for form in set(fact.forms) if is_word(form) and form not in self.glue):
                places[fact] = min(map(rest.words.index, found))
                wanted = {other: left for other, words in wanted.items() if (left := words - found)}
        return places

    def _wordings(self, facts: list[Fact], rest: Rest, sources: set[str]) -> dict[Fact, int]:
        """Each fact goes to its most telling cue. A field's own word says more about the place than a value's."""
        if not facts:
            return {}
        cues = [(index, cue) for index, cue in rest.cues() if rest.words[index] not in self.factless]
        places = {}
        for fact in facts:
            value = source_of(fact, quoted=False)
            known = self.cues.of_source.get(fact.field, ()), self.cues.of_source.get(value, ())
            best = 0.0
            for index, cue in cues:
                if cue not in known[0] and cue not in known[1]:
                    continue
                if " " in cue and self.cues.has_anothers_word(cue, fact.field):
                    continue
                rates = self.cues.rates[cue]
                total = self.cues.rate(cue, sources)
                of_field = 0 if self.fields.is_list(fact) else rates.get(fact.field, 0)
                of_value = rates.get(value, 0)
                if of_field + of_value <= total / (3 if is_in_name(cue, fact.field) else 2):
                    continue
                strength = (of_field + of_value / 2) * (of_field + of_value) / total
                if " " in cue:
                    strength /= 2
                elif is_in_name(cue, fact.field):
                    strength *= 2
                if not rest.is_beside_a_quote(index):  # a sentence with no other fact needs this one
                    strength *= 2
                if strength > best:
                    places[fact] = index
                    best = strength
        return places


def learn_aligner(
    tables: Sequence[list[Record]],
    texts: Sequence[Text],
    undescribed: Sequence[list[Record]],
    factless: Collection[str] = (),
    lemmas: Mapping[str, str] | None = None,
) -> Aligner:
    fields = learn_fields(tables, texts, undescribed)
    stride = math.ceil(len(texts) / MOST_ROWS)
    rows = list(zip(map(fields.facts_of, tables[::stride]), texts[::stride], strict=True))
    aligner = Aligner(fields, Cues({}, []), Wording({}, []), _glue(rows), factless=factless, lemmas=lemmas or {})
    for facts, text in rows:
        found = [(fact, quote) for fact in facts for quote in text.quotes(fact)]
        rivals = Counter(fact.value for fact, _ in found)
        aligner.neighbours.update(
            key for pair in found if rivals[pair[0].value] == 1 for key in _neighbours(*pair, text)
        )
    for _ in range(2):  # the first round's cues settle the second's doubtful quotes
        sources, words = [], []
        for facts, text in rows:
            quotes, repeats = aligner.quotes(facts, text)
            closed = (fact for fact in facts if (fields.is_closed if fact in quotes else fields.may_be_worded)(fact))
            sources.append([*(fact.field for fact in facts), *sources_of(closed, quotes)])
            words.append([cue for _, cue in Rest(text, [*quotes.values(), *repeats], aligner.lemmas).cues()])
        aligner.cues = learn_cues(sources, words)

    readings = [aligner.read(*row) for row in rows]
    aligner.wording = learn_wording([worded for reading in readings for worded in reading.wordings])
    return aligner


def _glue(rows: Sequence[tuple[list[Fact], Text]]) -> list[str]:
    """The words that many texts use when their row does not have them."""
    uses = Counter[str]()
    for facts, text in rows:
        own = set(itertools.chain.from_iterable(fact.forms for fact in facts))
        uses.update(word for word in dict.fromkeys(text.words) if word not in own)
    return [word for word, count in uses.items() if count > GLUE_SHARE * len(rows)]
