"""The parts of a text, in their order: its opening, its later sentences, and its boilerplate."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from t2t.data.markup import HEADINGS
from t2t.planning.phrasebook import Part, text_of
from t2t.planning.templates import Sentence, Template, said_in

EVERY = 0.95  # of the texts have boilerplate
OPENING = "opening"

Node = tuple[str, str]  # the elements around a sentence, and one of its fields


def wording_of(sentence: Sentence) -> str:
    return text_of(symbol.piece for symbol in (*sentence.symbols, *sentence.end))


class Structure:
    def __init__(self, templates: Sequence[Template], subject: str) -> None:
        self.subject = subject
        ranks = _ranks([[_nodes(each) for each in self._stating(template)[1:]] for template in templates])
        self.ranks = ranks
        boilerplate = self._boilerplate(templates)
        self.boilerplate = set(boilerplate)
        self.parts: dict[Hashable, Part] = {key: Part() for key in (OPENING, *sorted(set(ranks.values())))}
        texts = [self.keys(template) for template in templates]
        order = list(self.parts)
        for wording, heads in boilerplate.items():
            order.insert(_best_place(wording, order, [[key for key, _ in text] for text in texts]), wording)
            self.parts[wording] = Part(boilerplate=wording, heads=heads)
        self.parts = {key: self.parts[key] for key in order}

        found: dict[tuple[Hashable, str], list[str]] = defaultdict(list)
        for text in texts:
            for (previous, _), (key, sentence) in itertools.pairwise([(None, text[0][1]), *text] if text else []):
                found[key, "within"].append(sentence.within)
                found[key, "between" if key == previous else "before"] += [sentence.before] * (previous is not None)
        for key, part in self.parts.items():
            part.within = statistics.mode(found[key, "within"] or [""])
            part.before = statistics.mode(found[key, "before"] or [" "])
            part.between = statistics.mode(found[key, "between"] or [part.before])

    def _stating(self, template: Template) -> list[Sentence]:
        """The sentences that say facts, from the one that names the subject."""
        stating = (sentence for sentence in template.sentences if said_in(sentence.symbols))
        return list(itertools.dropwhile(lambda each: self.subject not in ("", *said_in(each.symbols)), stating))

    def keys(self, template: Template) -> list[tuple[Hashable, Sentence]]:
        """The sentences that belong to a part, each with its key."""
        stating = list(map(id, self._stating(template)))
        found: list[tuple[Hashable, Sentence]] = []
        for sentence in template.sentences:
            if id(sentence) in stating:
                found.append((OPENING if id(sentence) == stating[0] else self.ranks[_nodes(sentence)[0]], sentence))
            elif wording_of(sentence) in self.boilerplate:
                found.append((wording_of(sentence), sentence))
        return found

    @staticmethod
    def _boilerplate(templates: Sequence[Template]) -> dict[str, list[str]]:
        """Sentences that say no fact and are in every text. A heading need only be wherever its facts are."""
        counts: Counter[str] = Counter()
        heads: dict[str, dict[str, None]] = defaultdict(dict)
        for sentences in (template.sentences for template in templates):
            factless = {wording_of(each): index for index, each in enumerate(sentences) if not said_in(each.symbols)}
            counts.update(factless.keys())
            for wording, index in factless.items():
                if (
                    sentences[index].within.endswith(HEADINGS)
                    or sentences[index].symbols[-1].form == ":"
                    or ":</" in wording
                ):
                    stated = itertools.takewhile(bool, (said_in(each.symbols) for each in sentences[index + 1 :]))
                    heads[wording] |= dict.fromkeys(itertools.chain.from_iterable(stated))
        said = [{field for each in template.sentences for field in said_in(each.symbols)} for template in templates]

        def chances(wording: str) -> int:
            return sum(not own.isdisjoint(heads[wording]) for own in said) if heads[wording] else len(templates)

        return {each: list(heads[each]) for each, count in counts.items() if 1 < count >= EVERY * chances(each)}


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
