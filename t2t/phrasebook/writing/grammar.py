"""A phrasebook as a context-free grammar, in the arrays that csrc/runtime/grammar.h searches."""

import functools
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from t2t.data.corpus import offsets_of
from t2t.data.vocabulary import Vocabulary
from t2t.phrasebook.book import PREDICATES, Line, Phrasebook
from t2t.phrasebook.guards import tests_in
from t2t.phrasebook.language import Language, language_of
from t2t.phrasebook.notation import Piece, Place, Slot, tokens_of
from t2t.phrasebook.values import Speller, compared, joints_of
from t2t.phrasebook.writing.own_lines import own_lines

WORD, SLOT, PLACE = range(3)
# Of a line's log-frequency beside the network's log-probability, at 100 texts. From more, the network knows better.
COUNTS_WEIGHT = 1.5
SPARE = 50.0  # added to a spare line's cost. It outweighs any difference between two texts of other lines.
COUNTS_ALONE = 100.0  # the network then only orders what the counts have chosen


class Condition(NamedTuple):
    """What a line asks of one cell."""

    field: str
    slots: tuple[Slot, ...]
    elides: bool  # a word before one of the slots depends on the value's first sound
    counts: bool  # one of them is the noun after an indefinite article
    governs: bool  # or stands before a singular verb
    says: str | None
    plurals: tuple[str, ...] | None
    when: tuple[str, ...]
    states: bool  # the line says the cell's fact
    is_added: bool = False  # by the user
    is_for_some: bool = False  # the line was added or is one of a choice, and names the rows that it suits


class RowCondition(NamedTuple):
    """What a line asks of the whole row."""

    guard: str
    maybe: str
    slots: tuple[Slot, ...]  # those that derive their value from several cells
    topic: str


class Rule(NamedTuple):
    head: str
    pieces: list[Piece]  # a place names a nonterminal
    line: Line | None = None
    part: int | None = None  # if it is a sentence
    cost: float = 0.0
    scored_as: list[Piece] | None = None


def phrase_of(kind: str) -> str:
    """The nonterminal of one phrase. The kind's own name is that of a list of them."""
    return f"\nphrase {kind}"


def _meaning(line: Line) -> object:
    return sorted(line.fields), line.places, line.says, line.guard


def _stand_ins(lines: list[Line], learned: list[Line]) -> list[Line]:
    """For each line, one whose words the network knows: itself, or else the line that it rewords."""
    learned = [line for line in learned if not line.spare]
    known = {line.text for line in learned}
    present = {line.text for line in lines}
    gone = [line for line in learned if line.text not in present]
    found = []
    for line in lines:
        others = (each for each in (*gone, *learned) if line.text not in known and _meaning(each) == _meaning(line))
        found.append(next(others, line))
        gone = [each for each in gone if each is not found[-1]]
    return found


def _rules_of_lines(head: str, lines: list[Line], learned: list[Line], part: int | None) -> list[Rule]:
    total = sum(max(line.seen, 1) for line in learned or lines if not line.spare) or 1
    rules = []
    for line, stand_in in zip(lines, _stand_ins(lines, learned), strict=True):
        slots = {slot.field for slot in line.slots} | set(line.says)
        scored = [piece for piece in stand_in.pieces if not isinstance(piece, Slot) or piece.field in slots]
        cost = max(math.log(total / max(line.seen, 1)), 0) + SPARE * line.spare
        rules.append(Rule(head, line.pieces, line, part, cost, scored))
    return rules


def rules_of(book: Phrasebook, learned: Phrasebook, weight: float | None) -> list[Rule]:
    """Nonterminals are numbered as their rules come, and the search for a derivation fills the highest first.

    So a list's phrase is filled, and takes a fact, before the list can grow again.
    """
    parts = [index for index, part in enumerate(book.parts) if part.lines]
    rules = []
    for index, following in itertools.zip_longest(parts, parts[1:]):
        rest: list[Piece] = [] if following is None else [Place(f"\nfrom {following}")]
        sentence = Place(f"\nsentence {index}")
        head = f"\nfrom {index}"
        bodies: list[list[Piece]] = [[sentence, *rest]] if index == parts[0] else [[sentence, Place(head)], rest]
        rules += [Rule(head, body) for body in bodies]
    for index in parts:
        texts = {line.text for line in book.parts[index].lines}
        own = max(learned.parts, key=lambda part: sum(line.text in texts for line in part.lines), default=None)
        if own is None or len(learned.parts) == len(book.parts):
            own = (learned.parts or book.parts)[index]
        rules += _rules_of_lines(f"\nsentence {index}", book.parts[index].lines, own.lines, index)
    lists = {name: [Place(f"\n{role} {name}") for role in ("phrase", "second", "later")] for name in book.phrases}
    for name, (phrase, second, later) in lists.items():
        middle, last, pair = joints_of(book.phrases[name].join or "A B C")
        more: list[list[Piece]] = [[pair, phrase], [middle, phrase, later]] if book.phrases[name].join else []
        rules += [Rule(second.kind, body) for body in ([], *more)]
        rules += [Rule(later.kind, [last, phrase]), Rule(later.kind, [middle, phrase, later])]
    rules += [Rule(name, [phrase, second]) for name, (phrase, second, _) in lists.items()]
    for name, kind in book.phrases.items():
        rules += _rules_of_lines(phrase_of(name), kind.lines, learned.phrases.get(name, kind).lines, None)
    if weight is None:
        return rules
    weight /= math.sqrt(max(sum(line.seen for line in learned.openings if not line.spare) / 100, 1))
    return [rule._replace(cost=weight * rule.cost) for rule in rules]


def counted_slots(pieces: Sequence[Piece], language: Language) -> Iterator[Slot]:
    """As the last is in `a {colour} leather {kind} from`."""
    symbols: list[Piece] = []
    for piece in pieces:
        symbols += re.findall(r"[\w-]+|\S", re.sub("<.*?>", "", piece).lower()) if isinstance(piece, str) else [piece]

    def is_content(symbol: Piece) -> bool:
        return not isinstance(symbol, str) or (symbol[0].isalnum() and symbol not in language.function_words)

    for start in (index for index, symbol in enumerate(symbols, 1) if symbol in language.indefinite):
        phrase = list(itertools.takewhile(is_content, symbols[start:]))
        yield from (symbol for symbol in phrase[-1:] if isinstance(symbol, Slot))


def governing_slots(pieces: Sequence[Piece], language: Language) -> Iterator[Slot]:
    """As the last is in `The {name} {kind} is`. Nothing in texts without capitals tells a name from a plural."""
    words = [piece for piece in pieces if not (isinstance(piece, str) and piece.isspace())]
    for slot, following in itertools.pairwise([] if language.pretokenized else words):
        is_verb = isinstance(following, str) and "".join(following.split()[:1]) in language.verbs
        is_predicate = isinstance(following, Place) and following.kind.startswith(PREDICATES)
        if isinstance(slot, Slot) and (is_verb or is_predicate):
            yield slot


def _eliding(pieces: Sequence[Piece], language: Language, is_eliding: bool) -> Iterator[Slot | Place]:
    """Those whose first sound may change the word before, as it does `a`. A place may stay empty, and pass that on."""
    for piece in pieces:
        if isinstance(piece, str):
            is_eliding = piece.lower().split()[-1] in language.before_vowels if piece.strip() else is_eliding
            continue
        if is_eliding:
            yield piece
        is_eliding = is_eliding and isinstance(piece, Place)


def conditions_of(line: Line, language: Language, follows_eliding: bool = False) -> list[Condition]:
    slots: dict[str, list[Slot]] = defaultdict(list)
    for slot in line.slots:
        slots[slot.field] += [] if slot.others else [slot]
    eliding = {each.field for each in _eliding(line.pieces, language, follows_eliding) if isinstance(each, Slot)}
    counted = {slot.field for slot in counted_slots(line.pieces, language)}
    governing = {slot.field for slot in governing_slots(line.pieces, language)}
    return [
        Condition(
            field=name,
            slots=tuple(slots.get(name, ())),
            elides=name in eliding,
            counts=name in counted,
            governs=name in governing,
            says=compared(line.stated[name]) if name in line.stated else None,
            plurals=tuple(line.count[name]) if name in line.count else None,
            when=tuple(map(compared, line.suited.get(name, ()))),
            states=name in line.fields,
        )
        for name in dict.fromkeys([*slots, *line.says, *line.count, *line.suited])
    ]


class Grammar:
    def __init__(
        self,
        book: Phrasebook,
        learned: Phrasebook | None = None,
        pretokenized: bool = False,
        weight: float | None = None,
    ) -> None:
        """`learned` is the phrasebook as training wrote it, and `weight` that of its counts beside a network."""
        self._arguments = book, learned, pretokenized, weight
        book, self.added, self.reworded = own_lines(book, learned) if learned else (book, [], [])
        self.book = book
        self._turns = {id(line): turn for turn, line in enumerate(self.added)}
        self.language = language_of(book.language, pretokenized)
        self.speller = Speller(book.fields, self.language)
        self.rules = rules_of(book, learned or book, weight)
        self.heads = {name: index for index, name in enumerate(dict.fromkeys(rule.head for rule in self.rules))}
        places = (each for line in book.lines() for each in _eliding(line.pieces, self.language, False))
        self._elided = {phrase_of(each.kind) for each in places if isinstance(each, Place)}
        self._choices = {phrase_of(name) for name, kind in book.phrases.items() if not kind.join}
        self._with_facts = book.kinds_with_facts()
        self.needs = list(map(self._needs, self.rules))
        self.conditions = {each: index for index, each in enumerate(dict.fromkeys(itertools.chain(*self.needs)))}
        # A text is to have each of these rules where it can, as it is a fact. Each has a further condition for that.
        self.preferred = {rule: index for index, rule in enumerate(self._preferred(), len(self.conditions))}

    def __reduce__(self) -> tuple[Any, ...]:
        return Grammar, self._arguments

    def _needs(self, rule: Rule) -> list[Condition | RowCondition]:
        if not (line := rule.line):
            return []
        is_later = rule.part is not None and self.book.parts[rule.part].lines is not self.book.openings
        needs_topic = is_later and not (line.fields or self._with_facts.intersection(line.places))
        topic = line.topic or (f"part {(rule.part or 0) + 1}" if needs_topic else "")
        of_row = RowCondition(line.guard, line.maybe, tuple(slot for slot in line.slots if slot.others), topic)
        of_cells = conditions_of(line, self.language, rule.head in self._elided)
        if id(line) in self._turns:
            is_for_some = bool(line.when or line.says or line.count)
            of_cells = [each._replace(is_added=True, is_for_some=is_for_some) for each in of_cells]
        elif line.guard and rule.head in self._choices:
            of_cells = [each._replace(is_for_some=True) for each in of_cells]
        return [*of_cells, *[of_row] * any(of_row)]

    def is_choice(self, rule: int) -> bool:
        """Whether its line is one of some that exclude each other, as openings do."""
        own = self.rules[rule]
        if own.part is not None:
            return self.book.parts[own.part].lines is self.book.openings
        return any(own.head == phrase_of(name) for name, kind in self.book.phrases.items() if not kind.join)

    def _preferred(self) -> list[int]:
        """The added lines, narrowest first. One without a rival is left out, since a plan holds only 64 facts."""

        def facts(rule: int) -> list[str]:
            topics = (each.topic for each in self.needs[rule] if isinstance(each, RowCondition) and each.topic)
            return [*(line.fields if (line := self.rules[rule].line) else ()), *topics]

        added = {self._turns[id(rule.line)]: at for at, rule in enumerate(self.rules) if id(rule.line) in self._turns}
        sayers = Counter(fact for rule in range(len(self.rules) if added else 0) for fact in facts(rule))
        return [
            rule
            for _, rule in sorted(added.items())
            if self.is_choice(rule) or any(sayers[fact] > 1 or fact in self.book.fields for fact in facts(rule))
        ]

    @functools.cached_property
    def guards(self) -> list[str]:
        own = [guard for line in self.book.lines() for guard in (line.guard, line.maybe)]
        own += (doubt.when for doubt in self.book.doubts)
        return list(filter(None, dict.fromkeys([*own, *(field.unless for field in self.book.fields.values())])))

    @functools.cached_property
    def fields(self) -> list[str]:
        """Every column that a line or a guard names."""
        of_cells = (each.field for each in self.conditions if isinstance(each, Condition))
        others = (name for line in self.book.lines() for slot in line.slots for name in slot.others)
        tested = (name for guard in self.guards for test in tests_in(guard) for name in test.fields)
        return list(dict.fromkeys([*of_cells, *others, *tested]))

    def arrays(self, vocabulary: Vocabulary | None = None) -> dict[str, Any]:
        """Without a vocabulary they have no words, which a search by counts does not read."""
        heads = dict(self.heads)
        needs: list[list[tuple[int, bool]]] = []
        symbols: list[list[tuple[int, int]]] = []
        for index, (rule, own) in enumerate(zip(self.rules, self.needs, strict=True)):
            ids = {each.field: self.conditions[each] for each in own if isinstance(each, Condition)}
            needs.append([(self.conditions[x], x.states if isinstance(x, Condition) else bool(x.topic)) for x in own])
            needs[-1] += [(self.preferred[index], True)] if index in self.preferred else []
            symbols.append([])
            for token in self._tokens(rule) if vocabulary else rule.pieces:
                if isinstance(token, Place):
                    symbols[-1].append((PLACE, heads.setdefault(token.kind, len(heads))))
                elif vocabulary:
                    is_slot = isinstance(token, Slot)
                    symbols[-1].append((SLOT, ids[token[0]]) if is_slot else (WORD, vocabulary.id_of(str(token))))
        return {
            "nonterminals": len(heads),
            "conditions": len(self.conditions) + len(self.preferred),
            "heads": np.array([heads[rule.head] for rule in self.rules], np.int64),
            "costs": np.array([rule.cost for rule in self.rules], np.float32),
            **ragged(symbols, "symbol_offsets", "symbol_types", "symbols"),
            **ragged(needs, "need_offsets", "needs", "need_says"),
        }

    def _tokens(self, rule: Rule) -> list[Piece]:
        if rule.scored_as is not None:
            return tokens_of(rule.scored_as, self.language.pretokenized)
        return tokens_of([Place(""), *rule.pieces], self.language.pretokenized)[1:]  # a comma is glued to its phrase


def ragged(rows: Sequence[Sequence[tuple[int, ...]]], offsets: str, *names: str) -> dict[str, np.ndarray]:
    """The rows' offsets, and a flat array for each place in their tuples."""
    columns = np.array(list(itertools.chain.from_iterable(rows)), np.int64).reshape(-1, len(names)).T.copy()
    return {offsets: offsets_of(np.array(list(map(len, rows)), np.int64))} | dict(zip(names, columns, strict=True))
