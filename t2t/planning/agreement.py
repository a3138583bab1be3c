"""The values that a line suits: `pockets` needs a plural, and `eine {kind}` a feminine noun."""

import itertools
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from t2t.data.tokens import is_word
from t2t.planning import values
from t2t.planning.association import g_statistic
from t2t.planning.cues import is_in_name
from t2t.planning.gender import Genders
from t2t.planning.phrasebook import Field, Place
from t2t.planning.support import COMMAS
from t2t.planning.templates import Quoted, Symbols, Template, forms_of
from t2t.planning.twins import CHANCE, Rivals

SHUFFLES = 10
LONGEST_UNIT = 2  # letters; kg and cm have no plural
MANY_VALUES = 8  # that all take one article, before it is trusted with others
DEPENDS = 0.25  # of the entropy of a slot's neighbours, which its value explains
MOST = 0.75  # of a field's mentions; words that suit that many suit any value


def explained_share(counts: Counter[tuple[str, str]]) -> float:
    """How much of the second's entropy the first explains. Shuffles show what chance does with so few counts."""
    firsts, seconds = (np.unique(names, return_inverse=True)[1] for names in zip(*counts.elements(), strict=True))

    def statistic(rows: np.ndarray) -> float:
        width = seconds.max() + 1
        cells = np.bincount(rows * width + seconds, minlength=(rows.max() + 1) * width)
        return float(g_statistic(cells.reshape(-1, width)))

    generator = np.random.default_rng(0)
    chance = statistics.fmean(statistic(generator.permutation(firsts)) for _ in range(SHUFFLES))
    beyond = statistic(firsts) - chance
    return beyond / (statistic(seconds) - chance) if beyond > 3 * math.sqrt(2 * chance + 2) else 0


class Agreement:
    def __init__(
        self, templates: Sequence[Template], fields: dict[str, Field], closed: dict[str, list[str]], genders: Genders
    ) -> None:
        self.fields = fields
        self.genders = genders
        self.language = genders.language
        self.classes: dict[tuple[str, str], set[str]] = defaultdict(set)  # by field and nearby word
        self.values: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.roles: dict[str, Counter[str]] = defaultdict(Counter)
        articles: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        neighbours: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
        for symbols in (sentence.symbols for template in templates for sentence in template.sentences):
            for index, quoted in _quotes(symbols):
                name, value = quoted.cell.field, self._head(quoted)
                sides = _sides(symbols, index)
                role = self._role(symbols, index)
                self.roles[name][role] += 1
                if plural := self._class_of(quoted):
                    for near in self._counted_words(symbols, index):
                        self.classes[name, near].add(plural)
                for near in ("", *sides, *self._governed(symbols, index), f"as {role}"):
                    self.values[name, near][value] += 1
                for near in self._governed(symbols, index):
                    articles[name][value, near] += 1
                if value in closed.get(name, ()) and not values.is_number(quoted.cell.tokens):
                    neighbours[name].append((value, "" if fields[name].is_list else sides[0], sides[1]))
        self.shares = {  # on each side
            name: [explained_share(Counter((each[0], each[side]) for each in own)) for side in (1, 2)]
            for name, own in neighbours.items()
        }
        self.deciding = {name: explained_share(counts) for name, counts in articles.items()}  # how far it decides those
        self.numbered = dict(self._numbered(templates))

    def _numbered(self, templates: Sequence[Template]) -> Iterator[tuple[str, tuple[str, set[str]]]]:
        """Words such as `authors` that follow a list's length from afar, each with that field and its classes."""
        lists = [name for name, field in self.fields.items() if field.is_list]
        rivals = Rivals(templates if lists else (), self.language)
        pairs = [pair for pair in rivals.pairs if pair[0].sort == "stem"]
        for name in lists:
            cells = (template.cells.get(name) for template in templates)
            lengths = [cell and values.plural_class(cell.tokens, self.fields[name], self.language) for cell in cells]
            for twins in rivals.twins([each or "" for each in lengths], pairs):
                for use, classes in zip(twins.uses, twins.values, strict=True) if twins.chance < CHANCE else ():
                    yield use.word, (name, classes)

    @staticmethod
    def _head(quoted: Quoted) -> str:
        return quoted.items[-1][0].value

    def _class_of(self, quoted: Quoted) -> str | None:
        field = self.fields[quoted.cell.field]
        if field.is_list:
            return "other" if quoted.joints else "one"
        return values.plural_class(quoted.cell.tokens, field, self.language)

    def _counted_words(self, symbols: Symbols, index: int) -> list[str]:
        """Those that may change with a list's length or a number."""
        quoted = symbols[index].quoted
        assert quoted

        def is_content(form: str) -> bool:
            is_counted_cell = form.startswith("{") and not form.endswith("}")  # as inflection.py marks it
            return form == "-" or is_counted_cell or (is_word(form) and form not in self.language.function_words)

        near = list(itertools.takewhile(is_content, forms_of(symbols[index + 1 :])))
        field = self.fields[quoted.cell.field]
        if field.is_list:
            before = forms_of(itertools.takewhile(lambda each: not each.says, reversed(symbols[:index])))
            lead = itertools.takewhile(lambda form: form not in COMMAS | self.language.conjunctions, before)
            verbs = (self.language.verbs | self.language.plurals).intersection(forms_of(symbols[index + 1 :][:1]))
            return [*near, *verbs, *filter(is_content, lead)]
        return near[:1] if field.ordinal else [form for form in near if form[LONGEST_UNIT:]]

    def _governed(self, symbols: Symbols, index: int) -> list[str]:
        """The word before a slot that may depend on the value's gender, or decide its case."""
        quoted = symbols[index].quoted
        if not (quoted and quoted.cell.value[:1].isalpha()):
            return []
        for place in reversed(range(index)):
            form = symbols[place].form
            if form in self.language.agreeing and (place == index - 1 or symbols[place + 1].quoted):
                return [] if self.genders.leads(symbols, place + 1) else [f"={form}"]
            if not symbols[place].quoted:
                break
        return []

    def _role(self, symbols: Symbols, index: int) -> str:
        """After an article: whether the value is the noun, as in `a shooter`, or qualifies one."""
        before = next((each.form for each in reversed(symbols[:index]) if not each.quoted and each.form != ","), "")
        after = "".join(forms_of(symbols[index + 1 : index + 2]))
        if before not in self.language.indefinite:
            return ""
        is_noun = not is_word(after) or after in self.language.function_words
        return "attribute" if after[:1] == "{" else "noun" if is_noun else f"before {after}"

    def count(self, symbols: Symbols) -> dict[str, list[str]]:
        numbered = (self.numbered[form] for form in forms_of(symbols) if form in self.numbered)
        found = {name: sorted(classes) for name, classes in numbered}
        for index, quoted in _quotes(symbols):
            name = quoted.cell.field
            seen = [self.classes[name, near] for near in self._counted_words(symbols, index)]
            if self._class_of(quoted) and any(seen):
                classes = set.intersection(*filter(None, seen))
                if not (self.fields[name].is_list and len(classes) == 2):
                    found[name] = sorted(classes)
        return found

    def is_bare(self, uses: Sequence[Symbols]) -> bool:
        """Whether a line needs its value to be a certain part of speech, as `a {design}` does, and few have been."""
        language = self.language
        empty = language.articles | language.pronouns | language.copulas | language.having
        quoted = [each for symbols in uses for _, each in _quotes(symbols)]
        words = (each.form for each in uses[0] if is_word(each.form) and not each.quoted)
        has_place = any(isinstance(each.piece, Place) for each in uses[0])
        if has_place or len(quoted) != len(uses) or not empty.issuperset(words):
            return False
        own, overall = set(map(self._head, quoted)), self.values[quoted[0].cell.field, ""]
        return len(own) < MANY_VALUES and sum(overall[value] for value in own) < MOST * overall.total()

    def _limits(self, symbols: Symbols, index: int, name: str) -> Iterator[Counter[str]]:
        """The values that were seen in each of this slot's surroundings, where those depend on the value."""
        others = (each.quoted.cell.field for each in symbols[max(index - 1, 0) : index + 2] if each.quoted)
        decides = self.deciding.get(name, 0) >= max(self.deciding.get(other, 0) for other in others)
        for near in self._governed(symbols, index) if decides else ():
            has_rival = any(self.values[name, f"={other}"] for other in self.language.agreeing if other != near[1:])
            if has_rival or len(self.values[name, near]) < MANY_VALUES:
                yield self.values[name, near]
        if name not in self.shares or name == self.genders.noun:
            return
        role, roles = self._role(symbols, index), self.roles[name]
        is_labelled = any(is_in_name(form, name) for form in forms_of(symbols[index + 1 : index + 3]))
        is_counted = role.startswith("before ") and self.fields[name].is_list  # its length decides, and not its items
        if role and not is_counted and roles[role] < max(roles.values()) and not is_labelled:
            yield self.values[name, f"as {role}"]
        overall = self.values[name, ""]
        for near, share in zip(_sides(symbols, index), self.shares[name], strict=True):
            own = self.values[name, near]
            suited = sum(overall[value] for value in own)
            is_choosy = own and (suited < MOST * overall.total() or own.total() == suited < overall.total())
            if share >= DEPENDS and is_choosy:
                yield own

    def when(self, symbols: Symbols) -> dict[str, list[str]] | None:
        """None if it suits no value."""
        needs = [symbol.needs for symbol in symbols if symbol.needs]
        limits = [(name, set(allowed)) for name, allowed in needs if allowed]
        for index, quoted in _quotes(symbols):
            limits += [(quoted.cell.field, set(own)) for own in self._limits(symbols, index, quoted.cell.field)]
        found = {name: set.intersection(*(own for other, own in limits if other == name)) for name, _ in limits}
        if not all(found.values()):
            return None
        return {name: [] for name, _ in needs} | {name: sorted(allowed) for name, allowed in found.items()}


def _quotes(symbols: Symbols) -> Iterator[tuple[int, Quoted]]:
    return ((index, symbol.quoted) for index, symbol in enumerate(symbols) if symbol.quoted)


def _sides(symbols: Symbols, index: int) -> tuple[str, str]:
    """The words next to a slot. All marks, and a phrase's ends, are alike."""
    before, after = (forms_of(part) for part in (symbols[max(index - 1, 0) : index], symbols[index + 1 : index + 2]))
    after = forms_of(symbols[index + 2 : index + 3]) if after == ("-",) else after
    left, right = (form if is_word(form) or form[:1] == "{" else "" for form in map("".join, (before, after)))
    return f"<{left}", f">{right}"
