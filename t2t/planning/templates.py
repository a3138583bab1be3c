"""An aligned text as sentences, in which each quoted cell has become a slot."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from t2t.data.corpus import Record
from t2t.data.markup import BLOCK_TAGS, EMPTY, is_tag
from t2t.data.tokens import GLUE, LINE_BREAK, bare, detokenize, form_of, is_word
from t2t.planning.alignment import Aligner, Mention
from t2t.planning.facts import Fact, Text, facts_of
from t2t.planning.language import Language
from t2t.planning.phrasebook import TOUCHING, Piece, Slot

STOPS = frozenset(".!?。！？।؟")
UNSPACED_STOPS = frozenset("。！？")
QUOTES = frozenset(["``", "''", *'"“”«»'])
FIRST = "first"
TABLE_CELLS = ("td", "th", "dt", "dd")  # a label and its value are one sentence


class Quoted(NamedTuple):
    cell: Fact
    items: list[tuple[Fact, tuple[str, ...]]]  # each with its tokens in the text
    joints: list[str]  # between them
    ending: str = ""  # as a Quote has it
    elided: str | None = None  # after a word such as `de`: its form before a vowel, or empty if it kept its usual one


class Symbol(NamedTuple):
    piece: Piece
    form: str  # by which it is compared
    says: tuple[Fact, ...] = ()  # cells. A slot that says none only refers to one again.
    quoted: Quoted | None = None
    is_wrong: bool = False  # the row does not support it
    needs: tuple[str, tuple[str, ...]] | None = None  # a field, and the values that support it, or none for any


Symbols = list[Symbol]


@dataclass
class Sentence:
    symbols: Symbols
    within: str  # as in a phrasebook's Part
    before: str
    end: Symbols = field(default_factory=list)  # its stop, and what closes after that


class Template(NamedTuple):
    cells: dict[str, Fact]
    sentences: list[Sentence]


def word(token: str) -> Symbol:
    return Symbol(token, form_of(token))


def said_in(symbols: Iterable[Symbol]) -> list[str]:
    return [cell.field for symbol in symbols for cell in symbol.says]


def forms_of(symbols: Iterable[Symbol]) -> tuple[str, ...]:
    return tuple(symbol.form for symbol in symbols)


def slots_in(symbols: Symbols, language: Language) -> Iterator[tuple[int, str, Quoted]]:
    """Each with its index, and its context: the noun that it qualifies, or else the word before it."""
    before = ""
    for index, (symbol, following) in enumerate(itertools.pairwise([*symbols, word("")])):
        if symbol.quoted:
            qualifies = is_word(following.form) and not (following.form in language.function_words or language.inflects)
            yield (
                index,
                FIRST if not before else f"before {following.form}" if qualifies else f"after {before}",
                symbol.quoted,
            )
        before = symbol.quoted.cell.field if symbol.quoted else symbol.form if is_word(symbol.form) else before


def cells_of(table: list[Record]) -> dict[str, Fact]:
    return {cell.field: cell for cell in reversed(facts_of(table, ()))}


@dataclass
class Delexicaliser:
    aligner: Aligner
    language: Language
    names: Collection[str]  # the fields by which texts refer to a row, as its name and its kind
    has_capitals: bool

    def __call__(self, table: list[Record], text: Text) -> Template:
        reading = self.aligner.read(self.aligner.fields.facts_of(table), text)
        cells = cells_of(table)
        symbols: list[Symbol | None] = list(map(word, text.tokens))
        faults = {mention.start for mention in reading.misstated}
        by_record = defaultdict(list)
        for mention in reading.mentions:
            by_record[mention.fact.record].append(_widened(mention, text) if mention.manner == "loose" else mention)

        def put(cell: Fact, run: list[Mention], says: tuple[Fact, ...]) -> bool:
            start, stop = run[0].start, run[-1].stop
            if any(each is None or each.quoted for each in symbols[start:stop]):
                return False
            items = [(each.fact, tuple(text.tokens[each.start : each.stop])) for each in run]
            joints = [self._joint(text, run, index) for index in range(1, len(run))]
            quoted = Quoted(cell, items, joints, max(each.ending for each in run))
            slot = Symbol(Slot(cell.field), f"{{{cell.field}}}", says, quoted)
            if QUOTES.intersection(text.forms[start:stop]).difference(cell.forms):  # its partner is outside
                faults.add(start)
            symbols[start:stop] = [slot, *[None] * (stop - start - 1)]
            return True

        for own in sorted(by_record.values(), key=lambda own: own[0].manner != "quoted"):
            cell = cells[own[0].fact.field]
            run = max(self._runs(own, text), key=len, default=[])
            is_said = cell.record == own[0].fact.record and bool(run) and put(cell, run, (cell,))
            cue = symbols[own[0].start]
            if own[0].manner == "worded" and own[0].fact.value == cell.value and cue and not cue.quoted:
                symbols[own[0].start] = cue._replace(says=(*cue.says, cell))
            else:
                faults.update(each.start for each in own if not (is_said and each in run))
        for cell in (cells[name] for name in self.names if name in cells and not cells[name].value.isdecimal()):
            for quote in text.quotes(cell):
                if not quote.ending or self.language.agreeing or self.language.inflects:
                    put(cell, [Mention(cell, "quoted", *quote)], ())
        marked = [each._replace(is_wrong=place in faults) for place, each in enumerate(symbols) if each]
        return Template(cells, list(self._sentences(self._without_elision(_with_glue_on_words(marked)))))

    def _runs(self, mentions: list[Mention], text: Text) -> Iterator[list[Mention]]:
        """Of a list's items that stand together."""
        run: list[Mention] = []
        for mention in (each for each in mentions if each.manner == "quoted"):
            gap = list(filter(None, text.forms[run[-1].stop : mention.start])) if run else []
            if run and (count := self._repeated(text, run[0].start, mention.start)):
                del gap[-count:]
            words = set(filter(is_word, gap)) - self.language.conjunctions
            if words or len(gap) > 2 or not STOPS.isdisjoint(gap):
                yield run
                run = []
            run.append(mention)
        yield run

    def _word_before(self, text: Text, place: int) -> tuple[str, int]:
        """In its usual form, as `de` for `d'`, and the number of its tokens."""
        for usual, elided in self.language.before_vowels.items():
            count = 1 + elided.endswith("'")
            if "".join(text.forms[max(place - count, 0) : place]).replace("’", "'") == elided:
                return usual, count
        return "".join(text.forms[max(place - 1, 0) : place]), 1

    def _repeated(self, text: Text, first: int, later: int) -> int:
        """The tokens of a word that stands before a later item as before the first, as in `a lid and an oven`."""
        form, count = self._word_before(text, later)
        is_repeated = form == self._word_before(text, first)[0] and form in self.language.function_words
        return count if is_repeated and form not in self.language.agreeing | self.language.conjunctions else 0

    def _joint(self, text: Text, run: list[Mention], index: int) -> str:
        """With its spaces, between this item and the one before."""
        start, stop = run[index - 1].stop, run[index].start
        count = self._repeated(text, run[0].start, stop)
        repeated = [self._word_before(text, stop)[0]] if count else []
        tokens = [text.tokens[start - 1], *text.tokens[start : stop - count], *repeated, text.tokens[stop]]
        return detokenize(tokens)[len(bare(tokens[0])) : -len(bare(tokens[-1]))]

    def _without_elision(self, symbols: Symbols) -> Symbols:
        """`an` and `d'` before a slot become `a` and `de`. Filling the slot chooses again."""
        plain: Symbols = []
        for symbol in symbols:
            quoted = symbol.quoted
            for usual, elided in self.language.before_vowels.items() if quoted else ():
                assert quoted
                count = 1 + elided.endswith("'")
                written = "".join(bare(str(each.piece)) for each in plain[-count:])
                if written.lower().replace("’", "'") == elided:
                    plain[-count:] = [word(usual.capitalize() if written[0].isupper() else usual)]
                    symbol = symbol._replace(quoted=quoted._replace(elided=written))
                    break
                if forms_of(plain[-1:]) == (usual,):
                    symbol = symbol._replace(quoted=quoted._replace(elided=""))
            plain.append(symbol)
        return plain

    def _sentences(self, symbols: Symbols) -> Iterator[Sentence]:
        elements: list[str] = []
        current: Sentence | None = None
        breaks = ""
        fewest_open = 0  # since the last sentence
        for index, symbol in enumerate(symbols):
            name = symbol.form.strip("</>")
            is_block = symbol.form in BLOCK_TAGS and name not in TABLE_CELLS
            if is_block or symbol.piece == LINE_BREAK:
                yield from [current] if current else ()
                current = None
                if name in EMPTY or not is_block:
                    breaks += symbol.form
                elif symbol.form.startswith("</"):
                    del elements[-1:]
                    fewest_open = min(fewest_open, len(elements))
                else:
                    elements.append(name)
                continue
            if current and (current.end or current.symbols[-1].form == "</dd>") and not _closes(symbol):
                yield current
                current = None
            if not current and symbol.form:
                closed = len(elements) - fewest_open
                space = "" if index and symbols[index - 1].form in UNSPACED_STOPS else " "
                before = "\n" * (1 + (closed > 1 and not fewest_open)) if closed else breaks or space
                current = Sentence([self._capitalised(symbol)], " ".join(elements), before)
                breaks, fewest_open = "", len(elements)
            elif current:
                # A question about a fact has its answer after it, as in `Tools? None needed.`
                is_question = symbol.form == "?" and any(each.says and not each.quoted for each in current.symbols)
                ends = current.end or (self._ends(symbols, index) and not (is_question and symbols[index + 1 :]))
                (current.end if ends else current.symbols).append(symbol)
        yield from [current] if current else ()

    def _ends(self, symbols: Symbols, index: int) -> bool:
        if symbols[index].form not in STOPS:
            return False
        following = next((each for each in symbols[index + 1 :] if each.form and not _closes(each)), None)
        if following is None or symbols[index].form != "." or following.piece == LINE_BREAK or "<" in following.form:
            return True
        first = bare(following.quoted.items[0][1][0] if following.quoted else str(following.piece))
        is_inside_a_word = str(symbols[index].piece).endswith(GLUE) and len(symbols[index - 1].form) < 3
        goes_on = self.has_capitals and first[:1].islower() and following.form not in self.language.pronouns
        last = symbols[index - 1].form
        is_unit = index > 1 and symbols[index - 2].quoted and not self.language.capital_nouns
        may_end = first[:1].isupper() and (is_unit or last in self.language.negations)  # as `5 min.` and `no.` do
        return not (goes_on or is_inside_a_word or (last in self.language.abbreviations and not may_end))

    def _capitalised(self, symbol: Symbol) -> Symbol:
        is_lower = isinstance(symbol.piece, str) and symbol.form in self.language.function_words
        return symbol._replace(piece=str(symbol.piece).capitalize()) if is_lower and self.has_capitals else symbol


def _closes(symbol: Symbol) -> bool:
    """As a bracket or `</b>` does after a full stop."""
    token = symbol.piece
    if not isinstance(token, str) or not symbol.form or is_word(symbol.form) or symbol.piece == LINE_BREAK:
        return False
    if is_tag(token):
        return symbol.form.startswith("</") and (symbol.form not in BLOCK_TAGS or symbol.form[2:-1] in TABLE_CELLS)
    return token.startswith(GLUE) and (symbol.form in STOPS or symbol.form in ")]\"'”’»」』")


def _widened(mention: Mention, text: Text) -> Mention:
    """Half of a value in one stretch counts as a quote, as a date does in another order."""
    own = set(mention.fact.forms)
    inside = own.union(",", "-", "")
    start = stop = mention.start
    while stop < len(text.forms) and text.forms[stop] in inside:
        stop += 1
    while stop > start and not is_word(text.forms[stop - 1]):
        stop -= 1
    is_most = 2 * len(set(filter(is_word, text.forms[start:stop]))) >= len(set(filter(is_word, own)))
    return mention._replace(manner="quoted", stop=stop) if is_most and stop > start else mention


def _with_glue_on_words(symbols: Symbols) -> Symbols:
    """A value in a script without spaces brings its glue along, and another value would not."""
    glued: Symbols = []
    for before, symbol in itertools.pairwise([word(""), *symbols]):
        is_touched = before.quoted and before.quoted.items[-1][1][-1].endswith(GLUE)
        touches = glued and symbol.quoted and symbol.quoted.items[0][1][0].startswith(GLUE)
        if (is_touched or touches) and before.quoted and symbol.quoted:
            glued.append(word(TOUCHING))
        elif is_touched:
            symbol = symbol._replace(piece=GLUE + str(symbol.piece).removeprefix(GLUE))
        elif touches:
            glued[-1] = glued[-1]._replace(piece=str(glued[-1].piece).removesuffix(GLUE) + GLUE)
        glued.append(symbol)
    return glued


def add_final_stops(templates: Sequence[Template]) -> bool:
    """Any sentence may come to stand before another, so each needs its stop. Returns whether most texts had it."""
    ends = Counter(each.end[0] for template in templates for each in template.sentences if each.end)
    lasts = [template.sentences[-1] for template in templates if template.sentences]
    lacking = [last for last in lasts if not last.end and last.before == " " and not last.within]
    for stop, _ in ends.most_common(1):
        for sentence in lacking:
            sentence.end.append(stop)
    return not ends or 2 * len(lacking) < len(lasts)
