"""Which of a sentence's words its row supports. The others may state a hidden fact: one that no column holds."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from t2t.data.markup import is_tag
from t2t.data.tokens import bare, is_word
from t2t.planning.alignment import Aligner, source_of
from t2t.planning.cues import has_stem_of, is_in_name
from t2t.planning.language import Language
from t2t.planning.templates import STOPS, Symbol, Symbols, Template, forms_of, said_in, word

OFTEN, ALWAYS = 0.1, 0.9  # shares of a fact's mentions that have a word
RARELY, FEWEST_ROWS = 0.3, 5  # a field that so few rows fill tells what kind of thing they are
IMPLIED, USUAL_KIND = 0.4, 0.75  # shares of such rows, and of all the texts that name a kind
RETRACTED = 0.16  # of a field's rows, above which its kind is not learned
FEWEST_WORDINGS = 4  # with the same beginning and the same end, before those are one paraphrase
DOUBT = 0.6  # mentions without the word, added to those that were seen
PLURAL = "\tplural"  # ends the name of a source
COMMAS = frozenset(",、，")
OPENING, CLOSING = frozenset(["(", "[", "（", "-lrb-"]), frozenset([")", "]", "）", "-rrb-"])
PLAIN_MARKS = COMMAS | OPENING | CLOSING | {"", "-", "'", "’"}


def segments(symbols: Symbols, language: Language) -> list[tuple[int, int]]:
    """The start and stop of each stretch between commas and conjunctions. Brackets hold theirs."""
    depths = itertools.accumulate((each.form in OPENING) - (each.form in CLOSING) for each in symbols)
    joints = COMMAS | {language.conjunction.strip()}
    is_joint = [
        each.form in joints and not depth and not each.says for each, depth in zip(symbols, depths, strict=True)
    ]
    runs = (list(run) for joins, run in itertools.groupby(range(len(symbols)), is_joint.__getitem__) if not joins)
    return [(run[0], run[-1] + 1) for run in runs]


def _sources(symbols: Symbols) -> set[str]:
    """A quoted cell brings its field's words, a list those of its plural too, and one in other words its value's."""
    quoted = {symbol.quoted.cell.field for symbol in symbols if symbol.quoted}
    quoted |= {f"{each.quoted.cell.field}{PLURAL}" for each in symbols if each.quoted and each.quoted.joints}
    return quoted | {source_of(cell, quoted=False) for each in symbols if not each.quoted for cell in each.says}


class Support:
    def __init__(self, templates: Sequence[Template], aligner: Aligner, language: Language) -> None:
        self.cues = aligner.cues
        self.fields = aligner.fields
        self.language = language
        self.mentions: Counter[str] = Counter()
        self.beside: Counter[tuple[str, str]] = Counter()  # a source and a word
        symbols = [symbol for template in templates for each in template.sentences for symbol in each.symbols]
        quoted = Counter(form for symbol in symbols if symbol.quoted for form in symbol.quoted.cell.forms)
        self.uses = Counter(forms_of(symbols))
        self.value_words = set(quoted - self.uses)  # more often in a value than outside one
        self.filled = Counter(field for template in templates for field in template.cells)
        self.together: Counter[tuple[str, str]] = Counter()  # a filled field and a word
        self.retracted: Counter[str] = Counter()  # rows with a field, whose text has a word such as `former`
        self.kinds: Counter[str] = Counter()  # the nouns in `is a ...` that no cell explains
        self.texts = len(templates)
        rare = {field for field, count in self.filled.items() if FEWEST_ROWS <= count < RARELY * len(templates)}
        for template in templates:
            words = {symbol.form for each in template.sentences for symbol in each.symbols if is_word(symbol.form)}
            if not any(self._retracts(each.symbols) for each in template.sentences):
                self.together.update(itertools.product(rare.intersection(template.cells), words))
            else:
                self.retracted.update({*template.cells})
            for symbols in (sentence.symbols for sentence in template.sentences):
                nouns = (
                    each.form
                    for index, each in enumerate(symbols)
                    if self._is_kind(symbols, index) and not each.is_wrong
                )
                self.kinds.update(
                    form for form in nouns if form not in self.value_words and form not in self.cues.owners
                )
                forms: dict[str, set[str]] = defaultdict(set)
                for start, stop, sources, _ in self._segments(symbols):
                    for source in (*sources, self._wording(symbols, start, stop)):
                        forms[source].update(symbol.form for symbol in symbols[start:stop])
                self.mentions.update(forms.keys())
                self.beside.update((source, form) for source, own in forms.items() for form in own)

    def _segments(self, symbols: Symbols) -> Iterator[tuple[int, int, set[str], bool]]:
        """Each with its sources, and whether they are its own. One that has none goes with its neighbour."""
        spans = segments(symbols, self.language)
        own = [_sources(symbols[start:stop]) for start, stop in spans]
        sources = next(filter(None, own), set())
        for (start, stop), found in zip(spans, own, strict=True):
            sources = found or sources
            yield start, stop, sources, bool(found)

    def _wording(self, symbols: Symbols, start: int, stop: int) -> str:
        """A segment's words up to its first fact, and whether it ends its sentence."""
        count = next((place for place in range(start, stop) if symbols[place].says or symbols[place].quoted), start)
        return "\t".join(("", str(stop == len(symbols)), *forms_of(symbols[start : count + 1])))

    def _ends_a_paraphrase(self, symbols: Symbols, start: int, stop: int, index: int) -> bool:
        """Whether a plain word after the facts always follows this beginning, as in `We get {notes} in the cup`."""
        form, wording = symbols[index].form, self._wording(symbols, start, stop)
        is_plain = form.isalpha() and form not in self.value_words and form not in self.language.negations
        is_name = bare(str(symbols[index].piece))[:1].isupper() and not self.language.capital_nouns
        is_last = said_in(symbols[start:index]) and not said_in(symbols[index:stop])
        is_always = FEWEST_WORDINGS <= self.beside[wording, form] >= ALWAYS * self.mentions[wording]
        return bool(is_plain and not is_name and is_last and is_always)

    def goes_with(self, form: str, symbols: Symbols) -> bool:
        """Whether the facts in these symbols often have the word."""
        return self._share(form, _sources(symbols)) >= OFTEN

    def _share(self, form: str, sources: set[str]) -> float:
        counts = ((self.beside[source, form], self.mentions[source]) for source in sources)
        # A word that other facts have too may be beside a few mentions by chance.
        shares = (count / (total + DOUBT * (count < self.uses[form])) for count, total in counts if count > 1)
        return max(shares, default=0)

    def marked(self, symbols: Symbols, filled: Iterable[str]) -> Symbols:
        """With each unsupported word marked as wrong."""
        marked = list(symbols)
        for start, stop, sources, has_facts in self._segments(symbols):
            for index, symbol in enumerate(symbols[start:stop], start):
                is_free = has_facts and not self._is_telling(symbols[start:stop], index - start, not index)
                if self._is_kind(symbols, index, quoted=True) and not all(map(self._is_steady, said_in([symbol]))):
                    marked[index] = symbol._replace(is_wrong=True)
                if not isinstance(symbol.piece, str) or self._supports(symbols, index, sources, is_free):
                    continue
                if self._is_kind(symbols, index) or not self._ends_a_paraphrase(symbols, start, stop, index):
                    least = IMPLIED if self._is_kind(symbols, index) else USUAL_KIND
                    field = self._implying(symbol.form, filled, least)
                    marked[index] = symbol._replace(
                        needs=(field, ()) if field else symbol.needs, is_wrong=symbol.is_wrong or not field
                    )
        return marked

    def _implying(self, form: str, filled: Iterable[str], least: float) -> str:
        """The field whose rows have the word most surely, as those with `caps` have `footballer`."""
        least = max(least, 2 * self.uses[form] / self.texts)
        counts = ((self.together[field, form], self.filled[field], field) for field in filter(self._is_steady, filled))
        rates = ((count / (rows + FEWEST_ROWS), field) for count, rows, field in counts if count >= least * (rows + 1))
        return max(rates, default=(0, ""))[1]

    def _retracts(self, symbols: Symbols) -> bool:
        places = (index for index, each in enumerate(symbols) if each.form in self.language.retracting)
        return any(self._is_attribute(symbols, index) for index in places)

    def _is_steady(self, field: str) -> bool:
        """Whether the kind that a field suggests still holds. Many rows with `caps` are of a former footballer."""
        return self.retracted[field] <= RETRACTED * self.filled[field]

    def _is_content(self, symbol: Symbol) -> bool:
        if symbol.quoted:
            return not symbol.quoted.cell.value[:1].isdigit()  # what follows a number is its unit
        return symbol.form == "-" or (is_word(symbol.form) and symbol.form not in self.language.function_words)

    def _before_phrase(self, symbols: Symbols, index: int) -> tuple[str, ...]:
        """The two forms before the run of content words that has this one, the nearest first."""
        return (*forms_of(itertools.dropwhile(self._is_content, reversed(symbols[:index]))), "", "")[:2]

    def _is_attribute(self, symbols: Symbols, index: int) -> bool:
        """As `sturdy` is in `a sturdy bag`."""
        is_followed = any(each.quoted or self._is_content(each) for each in symbols[index + 1 : index + 2])
        return is_followed and self._before_phrase(symbols, index)[0] in self.language.indefinite

    def _is_kind(self, symbols: Symbols, index: int, quoted: bool = False) -> bool:
        """As `bag` is in `is a sturdy bag`."""
        symbol, language = symbols[index], self.language
        article, verb = self._before_phrase(symbols, index)
        is_sought = bool(symbol.quoted) if quoted else not (symbol.quoted or symbol.says)
        is_noun = is_sought and self._is_content(symbol) and not self._is_attribute(symbols, index)
        return is_noun and article in language.indefinite and verb in language.verbs - language.having

    def _is_telling(self, segment: Symbols, index: int, is_first: bool) -> bool:
        """Whether a word looks like a fact of its own: a name, a number, an attribute, or part of an afterthought."""
        language = self.language
        token, form = bare(str(segment[index].piece)), segment[index].form
        is_name = token[:1].isupper() and not is_first and not language.capital_nouns
        last_fact = max(place for place, each in enumerate(segment) if each.says or each.quoted)
        is_afterthought = any(each.form in language.function_words for each in segment[last_fact + 1 : index])
        is_value = form in self.value_words or any(map(str.isdigit, form))
        return is_name or is_value or is_afterthought or self._is_attribute(segment, index)

    def _supports(self, symbols: Symbols, index: int, sources: set[str], is_free: bool) -> bool:
        form, language = symbols[index].form, self.language
        share = self._share(form, sources)
        if form in language.negations:
            return share >= ALWAYS or any("\n" in source for source in sources)
        if form in language.correlatives and any(each.quoted and each.quoted.joints for each in symbols[index:][:3]):
            return False  # another row's list has another length
        if form in language.pronouns and index and str(symbols[index].piece).istitle() and not language.capital_nouns:
            return not (symbols[index - 1].quoted or is_word(symbols[index - 1].form))  # or a stop is missing
        if share >= ALWAYS or form in language.function_words or form in PLAIN_MARKS or is_tag(form):
            return True
        if form in STOPS:
            return symbols[index - 1].form in language.abbreviations
        fields = {source.partition("\n")[0].removesuffix(PLURAL) for source in sources}
        if any(is_in_name(form, field) or has_stem_of(form, field) for field in fields):
            return True
        if self.cues.belongs(form, sources | fields) and (is_free or any("\n" in source for source in sources)):
            return not self._is_kind(symbols, index) or any("\n" in source for source in sources)
        if self.fields.with_value(form):  # as `restaurant` would be beside a row's `pub`
            return False
        if self._is_kind(symbols, index):
            return self.kinds[form] >= max(USUAL_KIND * self.kinds.total(), 2)
        before = itertools.dropwhile(lambda each: not each.quoted and self._is_content(each), reversed(symbols[:index]))
        counted = next(before, word("")).quoted
        number = counted.cell.value if counted else ""
        if number[:1].isdigit() and (form in language.ordinals or share >= OFTEN or number == "1"):
            return True  # a unit, whose singular is as rare as its number
        return is_free and share >= OFTEN and not self.cues.is_out_of_place(form, sources | fields)

    def repaired(self, symbols: Symbols) -> Symbols | None:
        """Without an unsupported attribute, bracket or ending. None if something else is unsupported."""
        kept: Symbols = []
        for index, symbol in enumerate(symbols):
            near = symbols[max(index - 1, 0) : index + 2]
            may_be_a_verb = sum(bool(each.quoted) for each in near) == 2
            is_alone = symbol.form not in self.language.retracting and not (
                symbol.says or symbol.quoted or may_be_a_verb or "-" in forms_of(near)
            )
            if symbol.is_wrong and is_alone and self._is_attribute(symbols, index):
                kept[-1] = self._article_before(kept[-1], symbols[index + 1])
            elif not (kept and kept[-1].form in OPENING and symbol.form in COMMAS | {";"}):
                kept.append(symbol)
            opened = next((place for place in reversed(range(len(kept))) if kept[place].form in OPENING), None)
            if symbol.form in CLOSING and opened and (_is_hidden(kept[opened:]) or opened == len(kept) - 2):
                del kept[opened:]
        wrong = next((index for index, symbol in enumerate(kept) if symbol.is_wrong), None)
        if wrong is None:
            return kept
        cut = wrong
        while cut and self._joins(kept[cut - 1]):
            cut -= 1
        starts = kept[cut].form in COMMAS | self.language.agents | self.language.relatives | self.language.conjunctions
        verbs = self.language.verbs.intersection(forms_of(kept[:cut]))
        has_verb = verbs or (cut > 1 and kept[0].form in self.language.indefinite)
        is_balanced = sum((each.form in OPENING) - (each.form in CLOSING) for each in kept[:cut]) == 0
        return kept[:cut] if starts and has_verb and is_balanced and _is_hidden(kept[cut:]) else None

    def _article_before(self, article: Symbol, following: Symbol) -> Symbol:
        for pair in self.language.before_vowels.items():
            if article.form in pair:
                form = pair[bool(not following.quoted and self.language.begins_with_vowel(str(following.piece)))]
                return word(form.capitalize() if str(article.piece).istitle() else form)
        return article

    def _joins(self, symbol: Symbol) -> bool:
        return not symbol.says and (symbol.form in self.language.function_words or symbol.form in COMMAS)


def _is_hidden(symbols: Symbols) -> bool:
    return any(symbol.is_wrong for symbol in symbols) and not said_in(symbols)
