"""The parts of a text, in their order: its opening, its later sentences, and its boilerplate."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from t2t.data.markup import HEADINGS
from t2t.phrasebook.book import Part
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.symbols import Sentence, Symbol, Text, said_in, wording_of

OPENING = "opening"

Node = tuple[str, str]  # the elements around a sentence, and one of its facts


def boilerplate_of(texts: Sequence[Text], language: Language) -> dict[str, list[str]]:
    """Sentences that say no fact and are in every text. A heading need only be wherever the facts that it heads are."""
    counts: Counter[str] = Counter()
    heads: dict[str, dict[str, None]] = defaultdict(dict)
    for text in texts:
        factless = {whole(each, language): index for index, each in enumerate(text) if not said_in(each.symbols)}
        counts.update(factless.keys())
        for wording, index in factless.items():
            if text[index].within.endswith(HEADINGS) or wording.endswith(":") or ":</" in wording:
                stated = itertools.takewhile(bool, (said_in(each.symbols) for each in text[index + 1 :]))
                heads[wording] |= dict.fromkeys(itertools.chain.from_iterable(stated))
    said = [{field for each in text for field in said_in(each.symbols)} for text in texts]

    def is_everywhere(wording: str) -> bool:
        chances = sum(not own.isdisjoint(heads[wording]) for own in said) if heads[wording] else len(texts)
        return counts[wording] > 1 and counts[wording] >= chances

    return {wording: list(heads[wording]) for wording in counts if is_everywhere(wording)}


def whole(sentence: Sentence, language: Language) -> str:
    return wording_of(sentence.symbols + sentence.end, language)


def with_one_opening(text: Text, subject: str) -> Text:
    """Sentences that say something before the subject is named become part of the opening, if they can."""
    stating = [index for index, each in enumerate(text) if said_in(each.symbols)]
    last = next((index for index in stating if subject in ("", *said_in(text[index].symbols))), None)
    if last is None:
        return [each for each in text if not said_in(each.symbols)]
    opening = text[last]
    for each in reversed(text[stating[0] : last]):
        if each.within != opening.within or (each.within and "\n" in opening.before):
            return [*(each for each in text[:last] if not said_in(each.symbols)), *text[last:]]
        first = opening.symbols[0]._replace(space=opening.before == " ")
        breaks = [Symbol(opening.before, opening.before, False)] * (opening.before not in ("", " "))
        opening = each._replace(
            symbols=(*each.symbols, *each.end, *breaks, first, *opening.symbols[1:]), end=opening.end
        )
    return [*text[: stating[0]], opening, *text[last + 1 :]]


class Structure:
    def __init__(self, texts: Sequence[Text], boilerplate: dict[str, list[str]], language: Language) -> None:
        self.language = language
        self.boilerplate = boilerplate
        self.ranks = _ranks([[_nodes(each) for each in text if said_in(each.symbols)][1:] for text in texts])
        self.parts: dict[Hashable, Part] = {key: Part() for key in (OPENING, *sorted(set(self.ranks.values())))}
        keyed = list(map(self.keys, texts))
        order = list(self.parts)
        for wording, heads in boilerplate.items():
            order.insert(_best_place(wording, order, [[key for key, _ in text] for text in keyed]), wording)
            self.parts[wording] = Part(boilerplate=wording, heads=heads)
        self.parts = {key: self.parts[key] for key in order}

        found: dict[tuple[Hashable, str], list[str]] = defaultdict(list)
        for text in keyed:
            for (previous, _), (key, sentence) in itertools.pairwise([(None, text[0][1]), *text] if text else []):
                found[key, "within"].append(sentence.within)
                found[key, "between" if key == previous else "before"] += [sentence.before] * (previous is not None)
        for key, part in self.parts.items():
            part.within = statistics.mode(found[key, "within"] or [""])
            part.before = statistics.mode(found[key, "before"] or [" "])
            part.between = statistics.mode(found[key, "between"] or [part.before])

    def keys(self, text: Text) -> list[tuple[Hashable, Sentence]]:
        """The sentences that belong to a part, each with its key."""
        found: list[tuple[Hashable, Sentence]] = []
        has_opened = False
        for sentence in text:
            if said_in(sentence.symbols):
                found.append((self.ranks[_nodes(sentence)[0]] if has_opened else OPENING, sentence))
                has_opened = True
            elif (wording := whole(sentence, self.language)) in self.boilerplate:
                found.append((wording, sentence))
        return found


def _nodes(sentence: Sentence) -> list[Node]:
    return [(sentence.within, field) for field in said_in(sentence.symbols)]


def _ranks(texts: list[list[list[Node]]]) -> dict[Node, int]:
    """Fields share a part if texts put them in one sentence, or in either order."""
    earlier: dict[Node, set[Node]] = defaultdict(set)
    for text in texts:
        for before, nodes in itertools.pairwise([[], *text]):
            for node in nodes:
                earlier[node].update(before, nodes)
    for middle in earlier:
        for own in earlier.values():
            if middle in own:
                own |= earlier[middle]
    keys = {
        node: (len(own), min(own, key=lambda other: (node not in earlier[other], other)), node[0])
        for node, own in earlier.items()
    }
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys.values())))}
    return {node: ranks[key] for node, key in keys.items()}


def _best_place(wording: str, order: list[Hashable], texts: list[list[Hashable]]) -> int:
    """That at which the fewest sentences are on the wrong side of it."""
    lead: Counter[Hashable] = Counter()
    for keys in (keys for keys in texts if wording in keys):
        lead.update(keys[: keys.index(wording)])
        lead.subtract(keys[keys.index(wording) + 1 :])
    gains = list(itertools.accumulate((lead[key] for key in order), initial=0))
    return gains.index(max(gains))
