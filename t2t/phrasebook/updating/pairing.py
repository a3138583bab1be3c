"""Which lines, kinds and parts of two phrasebooks are the same. Each learning names and divides them in its own way."""

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from t2t.phrasebook.book import Kind, Line, Part, Phrasebook
from t2t.phrasebook.notation import Place, Slot

MOST_WORDINGS = 256  # of one line, since its choices multiply

Key = Callable[[Line], Hashable]


def wording(line: Line) -> str:
    """Its words, without its slots' functions and its kinds' names."""
    pieces = ("[]" if isinstance(x, Place) else f"{{{x.field}}}" if isinstance(x, Slot) else x for x in line.pieces)
    return "".join(pieces).casefold()


def is_choice(kind: str, book: Phrasebook) -> bool:
    return not book.phrases[kind].join and bool(book.phrases[kind].lines)


def wordings(line: Line, book: Phrasebook, inside: frozenset[str] = frozenset()) -> list[str]:
    """With each choice made in every way, so that `{n} [doors]` has `{n} door` in common with a line that says so."""
    first, *rest = wording(line).split("[]") if wording(line).count("[]") == len(line.places) else [wording(line)]
    options = [[first]]
    for kind, words in zip(line.places, rest, strict=False):
        phrases = book.phrases[kind].lines if is_choice(kind, book) and kind not in inside else []
        options += [[x for each in phrases for x in wordings(each, book, inside | {kind})] or ["[]"], [words]]
    return list(map("".join, itertools.islice(itertools.product(*options), MOST_WORDINGS)))


def all_wordings(book: Phrasebook) -> set[str]:
    """Of sentences and of the phrases that are listed. A choice means nothing outside its line."""
    groups: list[Part | Kind] = [*book.parts, *(kind for kind in book.phrases.values() if kind.join)]
    return {each for group in groups for line in group.lines for each in wordings(line, book)}


def lines_under(lines: Iterable[Line], book: Phrasebook) -> Iterator[Line]:
    """These, and all that can fill their places."""
    waiting, kinds = list(lines), set[str]()
    for line in waiting:
        yield line
        waiting += (each for kind in set(line.places) - kinds for each in book.phrases[kind].lines)
        kinds.update(line.places)


def facts_under(lines: Iterable[Line], book: Phrasebook) -> set[str]:
    return {fact for line in lines_under(lines, book) for fact in (*line.fields, line.topic) if fact}


def paired_lines(first: Sequence[Line], second: Sequence[Line], keys: Iterable[Key]) -> dict[int, int]:
    """By their indices. Each key pairs some of the lines that the earlier ones left."""
    pairs: dict[int, int] = {}
    for key in keys:
        free: dict[Hashable, deque[int]] = defaultdict(deque)
        for at in sorted(set(range(len(second))).difference(pairs.values())):
            free[key(second[at])].append(at)
        for at, line in enumerate(first):
            if at not in pairs and free[key(line)]:
                pairs[at] = free[key(line)].popleft()
    return pairs


def paired_parts(first: Phrasebook, second: Phrasebook) -> dict[int, int]:
    """By their indices: those with most lines in common, then most facts, then boilerplate in the same layout."""

    def contents(book: Phrasebook) -> list[tuple[set[str], set[str]]]:
        texts = ({part.boilerplate, *(line.text for line in part.lines)} - {""} for part in book.parts)
        return [(own, facts_under(part.lines, book)) for own, part in zip(texts, book.parts, strict=True)]

    def layout(part: Part) -> object:
        return part.heads, part.before, part.within

    likeness: dict[tuple[int, int], tuple[int, ...]] = {}
    for (at, own), (other_at, other) in itertools.product(enumerate(contents(first)), enumerate(contents(second))):
        one, two = first.parts[at], second.parts[other_at]
        if (one.lines is first.openings) != (two.lines is second.openings):
            continue
        is_alike = bool(one.boilerplate and two.boilerplate) and layout(one) == layout(two)
        shared = one.lines is first.openings, len(own[0] & other[0]), len(own[1] & other[1]), is_alike
        likeness |= {(at, other_at): (*shared, -abs(at - other_at))} if any(shared) else {}
    pairs: dict[int, int] = {}
    for at, other_at in sorted(likeness, key=likeness.__getitem__, reverse=True):
        if at not in pairs and other_at not in pairs.values():
            pairs[at] = other_at
    return pairs


class Counterparts:
    """For the lines and kinds of a new phrasebook, those of an old one."""

    def __init__(self, new: Phrasebook, old: Phrasebook) -> None:
        self.new, self.old = new, old
        self.kinds: dict[str, str] = {}
        self._lines: dict[int, Line] = {}  # by identity, since lines of two kinds may be equal
        self._pair(new.openings, old.openings)
        self._pair(later_lines(new), later_lines(old))
        for name, kind in new.phrases.items():
            own = set(map(wording, kind.lines))
            shared = {other: len(own.intersection(map(wording, x.lines))) for other, x in old.phrases.items() if x.join}
            if kind.join and name not in self.kinds and any(shared.values()):
                self._pair_kinds(name, max(shared, key=shared.__getitem__))

    def of(self, line: Line) -> Line | None:
        return self._lines.get(id(line))

    def _pair(self, new: list[Line], old: list[Line]) -> None:
        keys: list[Key] = [lambda line: (line.text, line.guard, str(line.says)), lambda line: line.text, wording]
        for at, other in paired_lines(new, old, keys).items():
            places = list(zip(new[at].places, old[other].places, strict=False))
            if all(self._can_pair(*kinds) for kinds in places):
                self._lines[id(new[at])] = old[other]
                for name, other_name in places:
                    self._pair_kinds(name, other_name)

    def _can_pair(self, name: str, other: str) -> bool:
        """A choice's guards hold only in the lines that it was learned from, so it has just one counterpart."""
        is_list = bool(self.new.phrases[name].join)
        is_free = is_list or other not in self.kinds.values()
        is_same = self.kinds[name] == other if name in self.kinds else is_free
        return is_same and is_list == bool(self.old.phrases[other].join)

    def _pair_kinds(self, name: str, other: str) -> None:
        if name not in self.kinds:
            self.kinds[name] = other
            self._pair(self.new.phrases[name].lines, self.old.phrases[other].lines)


def later_lines(book: Phrasebook) -> list[Line]:
    return [line for part in book.parts if part.lines is not book.openings for line in part.lines]
