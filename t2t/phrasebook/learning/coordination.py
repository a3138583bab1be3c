"""Cutting a sentence into a frame and the phrases that it lists, as in `It | weighs 2 kg | and | costs $5`.

Phrases can take each other's place if they follow the same sort of lead, and the texts list their fields together.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from t2t.data.field_names import name_words
from t2t.data.markup import is_tag
from t2t.data.tokens import is_word
from t2t.phrasebook.book import OBJECTS, PREDICATES
from t2t.phrasebook.learning.constants import RARE, SELDOM
from t2t.phrasebook.learning.paraphrase import Judge
from t2t.phrasebook.learning.symbols import Symbols, forms_of, marker, notation_of_symbols, place_of, said_in, segments
from t2t.phrasebook.learning.word_classes import is_in_name
from t2t.phrasebook.values import for_two

NOUNS = "nouns"
START, PRONOUN = "^", "{pronoun}"

Forms = tuple[str, ...]


class Cut(NamedTuple):
    sort: str  # PREDICATES, OBJECTS or the word that the phrases follow, and any last words that they share
    spans: list[tuple[int, int]]  # of the phrases


class Coordinations:
    def __init__(self, sentences: Sequence[Symbols], judge: Judge, subject: str) -> None:
        self.judge = judge
        self.language = judge.language
        self.names = judge.names
        self.subject = subject
        self.fields = {field for symbols in sentences for field in said_in(symbols)}
        self.words = {word for field in self.fields for word in name_words(field)}
        self.first_fields: dict[Forms, set[str]] = defaultdict(set)  # a lead's end -> the next facts'
        self.followers: dict[Forms, Counter[Forms]] = defaultdict(Counter)  # and the next words
        for symbols in sentences:
            for start, stop in segments(symbols, self.language):
                for place in range(start + 1, stop):
                    self.followers[self._context(symbols, place)][forms_of(symbols[place : min(place + 2, stop)])] += 1
                    self.first_fields[self._context(symbols, place)].update(said_in(symbols[place:stop])[:1])
        self.least = max(RARE * len(sentences), 1)  # uses that attest something
        pairs = Counter[Forms](pair for symbols in sentences for pair in itertools.pairwise(forms_of(symbols)))
        self.pairs = self._attested(pairs)
        self.endings = self._attested(Counter(forms_of(each[-count:]) for each in sentences for count in range(2, 7)))
        self.had = self._after(self.language.having) - self.language.function_words  # words that begin an object
        self.verbs = self.language.verbs | self._verbs_in(pairs)
        self.subjects = set(filter(self._verbs_follow, self.followers))  # the contexts that end one

        self.groups: dict[tuple[str, str], frozenset[str]] = {}  # a sort and a field -> the fields listed with it
        self.joints: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
        self.leads: set[Forms] = set()
        for symbols in sentences:
            self._learn(symbols, is_sentence=True)
        # Where rows have no one subject, as infoboxes have none, any lead goes with any `a ...`.
        leads = {forms_of(each[:start]) for each in sentences if (start := self._noun_start(each))}
        self.shares_nouns = not subject and len(leads) > 1

    def _context(self, symbols: Symbols, place: int) -> Forms:
        """The two forms before a place. All pronouns are alike."""
        forms = forms_of(symbols[max(place - 2, 0) : place])
        return (START, *(PRONOUN if form in self.language.pronouns else form for form in forms))[-2:]

    def _attested(self, counts: Counter[Forms]) -> set[Forms]:
        return {forms for forms, count in counts.items() if count >= self.least}

    def _after(self, forms: Collection[str]) -> set[str]:
        return {second for first, second in self.pairs if first in forms and is_word(second)}

    def _verbs_in(self, pairs: Counter[Forms]) -> set[str]:
        """Words that follow both a subject and a conjunction, and seldom anything else."""
        language = self.language
        subjects = language.pronouns | {f"{{{name}}}" for name in self.names}
        conjunction = {language.conjunction.strip()}
        before_verbs = {first for first, second in self.pairs if second in language.verbs} - conjunction - {","}
        leads = before_verbs | subjects | conjunction | language.relatives | {","}
        balance: dict[str, float] = defaultdict(float)
        for (first, second), count in pairs.items():
            balance[second] += count if first in leads else -count / SELDOM
        found = (
            {word for word, lead in balance.items() if lead > 0} & self._after(before_verbs) & self._after(conjunction)
        )
        return found - language.function_words - language.negations

    def _learn(self, symbols: Symbols, is_sentence: bool) -> None:
        cut = next((cut for cut in self._cuts(symbols, is_sentence) if cut.spans[1:]), None)
        if cut is None:
            return
        fields = said_in(symbols[cut.spans[0][0] :])
        joints = [self._joint(symbols, a[1], b[0]) for a, b in itertools.pairwise(cut.spans)]
        if not joints[1:] and for_two(joints[0]) != joints[0]:  # `A, and B` joins two clauses
            return
        group = frozenset(fields).union(*(self.groups.get((cut.sort, field), ()) for field in fields))
        self.groups |= {(cut.sort, field): group for field in group}
        self.leads.add(self._context(symbols, cut.spans[0][0]))
        self.joints[cut.sort, fields[0]].append(joints)
        for start, stop in cut.spans:
            self._learn(symbols[start:stop], is_sentence=False)

    def _joint(self, symbols: Symbols, start: int, stop: int) -> str:
        return notation_of_symbols(symbols[start:stop], self.language) + " " * symbols[stop].space

    def kind_of(self, sort: str, group: frozenset[str]) -> str:
        is_only = all(other == group for (own, _), other in self.groups.items() if own == sort)
        return sort if is_only else f"{sort} ({', '.join(sorted(group)[:3])})"

    def joints_by_kind(self) -> dict[str, list[list[str]]]:
        found: dict[str, list[list[str]]] = defaultdict(list)
        for (sort, field), joints in self.joints.items():
            found[self.kind_of(sort, self.groups[sort, field])] += joints
        return found

    def pieces(self, symbols: Symbols, kind: str = "") -> Iterator[tuple[str, Symbols]]:
        """The frame, and then each phrase with its kind."""
        if self.shares_nouns and not kind and (start := self._noun_start(symbols)):
            yield kind, (*symbols[:start], place_of(NOUNS))
            has_clause = not self.language.relatives.isdisjoint(forms_of(symbols[start:]))
            tense = [marker(*symbols[start - 1].guards)] * has_clause  # `who plays` goes only with `is`
            yield NOUNS, (*symbols[start:], *tense)
            return
        for sort, spans in self._cuts(symbols, is_sentence=not kind):
            keys = {(sort, field) for field in said_in(symbols[spans[0][0] :])}
            groups = {self.groups[key] for key in keys & self.groups.keys()}
            if len(groups) == 1:
                inner = self.kind_of(sort, *groups)
                place = place_of(inner, symbols[spans[0][0]].space)
                yield kind, (*symbols[: spans[0][0]], place, *symbols[spans[-1][1] :])
                for start, stop in spans:
                    yield from self.pieces(symbols[start:stop], inner)
                return
        yield kind, symbols

    def _noun_start(self, symbols: Symbols) -> int:
        """Of `a ...` in `{name} (born {date}) is a ...`, or 0."""
        for place, (verb, article) in enumerate(itertools.pairwise(forms_of(symbols)), 1):
            if verb in self.verbs:
                is_copula = verb not in self.language.having and article in self.language.indefinite
                return place if is_copula and symbols[0].says else 0
        return 0

    def _cuts(self, symbols: Symbols, is_sentence: bool) -> Iterator[Cut]:
        for cut in itertools.chain(self._predicates(symbols, is_sentence), self._complements(symbols, is_sentence)):
            start = cut.spans[0][0]
            fields = said_in(symbols[start:])
            is_whole = all(_is_balanced(symbols[start:stop]) for start, stop in cut.spans)
            if fields and self.subject not in fields and is_whole and self._can_lead(symbols, start):
                yield cut

    def _predicates(self, symbols: Symbols, is_sentence: bool) -> Iterator[Cut]:
        """After the sentence's subject, or after a relative pronoun that refers to it."""
        spans = segments(symbols, self.language)
        verbs = [place for place, symbol in enumerate(symbols) if place and symbol.form in self.verbs]
        for place in verbs:
            if symbols[place - 1].form in self.language.relatives:
                is_subject = self._is_the_row(symbols, place - 2)
            else:
                is_subject = is_sentence and place == verbs[0] and self._is_the_row(symbols, place - 1)
            if is_subject:
                later = [pair for pair in itertools.pairwise(spans) if pair[1][0] > place and pair[1][0] in verbs]
                starts = [place, *(second[0] for _, second in later)]
                yield Cut(PREDICATES, list(zip(starts, [*(first[1] for first, _ in later), len(symbols)], strict=True)))

    def _is_the_row(self, symbols: Symbols, place: int) -> bool:
        """Whether a noun phrase that ends here stands for the row, and not for a part such as its battery."""
        symbol = symbols[max(place, 0)]
        if is_tag(symbol.form) and place > 0:
            return self._is_the_row(symbols, place - 1)
        if symbol.slot:
            return symbol.slot.field in self.names and place >= 0
        language = self.language
        if symbol.form in language.function_words - language.pronouns - language.referring and place < 2:
            return place == 1 and symbols[0].form in language.referring  # `This one is`, and not `There is`
        if symbol.says or not is_word(symbol.form) or self._names_a_field(symbol.form, ()):
            return False
        return self._context(symbols, place + 1) in self.subjects or symbol.form in language.pronouns

    def _verbs_follow(self, context: Forms) -> bool:
        followers = self.followers[context]
        verbs = [first for first, *_ in followers.elements() if first in self.verbs]
        return len(set(verbs)) > 1 and len(verbs) > SELDOM * (followers.total() - len(verbs))

    def _complements(self, symbols: Symbols, is_sentence: bool) -> Iterator[Cut]:
        """Phrases without a verb, at the end. They follow a word such as `has`, or one that they follow elsewhere."""
        language = self.language
        *earlier, (start, stop) = segments(symbols, language) or [(0, 0)]
        later: list[tuple[int, int]] = []
        while earlier and not self._has_verb(symbols[start:stop], self.verbs | language.having):
            later.insert(0, (start, stop))
            start, stop = earlier.pop()
        joint = forms_of(symbols[(later[-2:-1] or [(start, stop)])[0][1] : later[-1][0]]) if later else ()
        if later and is_sentence and language.conjunction.strip() not in joint:
            return
        if any(symbol.form in language.negations for symbol in symbols[start:stop]) and later:
            return
        beginnings = {forms_of(symbols[first : min(first + 2, last)]) for first, last in later}
        places = range(start + 1, stop)
        attested = [
            place
            for place in places
            if any(self.followers[self._context(symbols, place)][each] >= self.least for each in beginnings)
        ]
        known = [place for place in places if not later and self._context(symbols, place) in self.leads]
        having = [place for place in places if self._follows_having(symbols, place, stop, later)]
        for place in (*reversed(attested), *having, *reversed(known)):
            lead = symbols[place - 1]
            spans = self._without_tail(symbols, [(place, stop), *later])
            is_predicate = self._has_verb(symbols[place:stop], self.verbs)
            # `is not A and B` would deny both.
            denies = lead.form in language.copulas and any(symbols[at].form in language.negations for at, _ in spans)
            if spans and not (is_predicate or denies) and isinstance(lead.piece, str):
                sort = OBJECTS if lead.form in language.having else f"after {lead.form}"
                if is_sentence and symbols[0].form in language.articles and not self._has_verb(symbols, self.verbs):
                    sort += " as its subject"  # so the phrase has a verb, though not a known one
                tail = " ".join(filter(is_word, forms_of(symbols[spans[-1][1] :])))  # which the phrases need
                yield Cut(f"{sort} before {tail}" if tail else sort, spans)

    def _has_verb(self, symbols: Symbols, verbs: Collection[str]) -> bool:
        own = itertools.takewhile(lambda symbol: symbol.form not in self.language.relatives, symbols)
        return any(symbol.form in verbs for symbol in own)

    def _follows_having(self, symbols: Symbols, place: int, stop: int, later: list[tuple[int, int]]) -> bool:
        language = self.language
        is_preposition = symbols[place].form in language.function_words - language.articles
        if is_preposition or symbols[place - 1].form not in language.having:
            return False
        if symbols[place - 1].form not in self.verbs:  # as in `comes with`, and not `a drive with`
            before = symbols[max(place - 2, 0)]
            if not (before.form in self.verbs or self._is_the_row(symbols, place - 2)):
                return False
        for start, _ in later:  # as `but no lid` and `made in Italy` are not
            first = symbols[start]
            if not (first.says or first.form in language.articles | language.negations or first.form in self.had):
                return False
        # In `has room for A and B`, the list may begin later.
        until_fact = itertools.takewhile(lambda symbol: not symbol.says, symbols[place + 1 : stop])
        has_preposition = any(symbol.form in language.function_words for symbol in until_fact)
        return not has_preposition or not any(symbols[start].slot or end == start + 1 for start, end in later)

    def _without_tail(self, symbols: Symbols, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Last words that the phrases share belong to the frame. Empty if it is unclear where the phrases end."""
        *others, (start, stop) = spans
        last_fact = max((place for place in range(start, stop) if symbols[place].says), default=stop)
        for end in range(last_fact + 1, stop) if others else ():
            lasts = [symbols[last - 1] for _, last in others]
            is_shared = any(forms_of([each, *symbols[end:stop]]) in self.endings for each in lasts)
            if is_shared and symbols[stop - 1].form not in forms_of(lasts):
                return [*others, (start, end)]
        lead = symbols[spans[0][0] - 1].form
        if any(
            last - first == 1 and not symbols[first].says and (lead, symbols[first].form) not in self.pairs
            for first, last in spans
        ):
            return []
        for first, last in others:
            is_bare = sum(symbol.form not in self.language.articles for symbol in symbols[first:last]) == 1
            may_lack_verb = self.language.verb_last and str(symbols[stop - 1].piece).islower()
            if (is_bare or may_lack_verb) and forms_of(symbols[last - 2 : last]) not in self.endings:
                return []
        return spans

    def _names_a_field(self, form: str, but: Collection[str]) -> bool:
        if form in self.language.function_words or not is_word(form) or any(is_in_name(form, field) for field in but):
            return False
        return any(is_in_name(form, field) for field in self.fields)

    def _can_lead(self, symbols: Symbols, place: int) -> bool:
        """Whether the words before this place suit other facts than those that follow them here."""
        language, lead = self.language, symbols[:place]
        if lead[-1].form in language.articles or any(symbol.form in language.negations for symbol in lead):
            return False
        if language.correlatives.intersection(forms_of(symbols[: place + 1])):
            return False
        is_shared = len(self.first_fields[self._context(symbols, place)]) > 1
        words = [each.form for each in lead if is_word(each.form) and each.form not in language.function_words]
        is_own = all(form in self.verbs or self.judge.goes_with(form, lead) for form in words)
        # A likeness to a field's name, as of `find` to `finish`, counts only if that field follows.
        named = (x for x in words if any(is_in_name(x, name) for name in said_in(symbols[place:])) or x in self.words)
        return (is_shared or is_own) and not any(self._names_a_field(form, said_in(lead)) for form in named)


def _is_balanced(symbols: Symbols) -> bool:
    return sum(-1 if each.form.startswith("</") else 1 for each in symbols if is_tag(each.form)) == 0
