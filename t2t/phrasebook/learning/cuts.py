"""Cutting rival lines where they agree, into stretches that can be learned apart, and joining those again."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.deletion import is_damaged
from t2t.phrasebook.learning.symbols import (
    Symbol,
    Symbols,
    Use,
    forms_of,
)
from t2t.phrasebook.notation import Piece, Place, Slot

Groups = list[list[int]]  # of the uses, by index


def rejoined(uses: Sequence[Use], pieces: list[list[Symbols]], stretches: list[list[Use]]) -> list[Symbols]:
    """Hidden words stay out only if some text has their neighbours side by side, so that `from` does not dangle."""

    def pairs(symbols: Iterable[Symbol]) -> set[tuple[str, str]]:
        return {pair for pair in itertools.pairwise(("", *forms_of(symbols), "")) if "[" not in (x[:1] for x in pair)}

    seen = functools.cache(lambda: set().union(*(pairs(use.symbols) for use in uses)))
    lines = []
    for own, before in zip(zip(*pieces, strict=True), zip(*stretches, strict=True), strict=True):
        restored = [use.symbols if _lost_words(x, use.symbols) else x for x, use in zip(own, before, strict=True)]
        is_whole = restored == list(own) or pairs(itertools.chain(*own)) <= seen()
        lines.append(tuple(itertools.chain(*(own if is_whole else restored))))
    return lines


def _lost_words(piece: Symbols, stretch: Symbols) -> bool:
    has_place = any(isinstance(each.piece, Place) for each in piece)
    return len(piece) < len(stretch) and is_damaged(stretch) and not has_place


def _cased(symbols: Symbols) -> tuple[str, ...]:
    """A word that begins some sentences and not others cannot be shared by them."""
    return tuple(_cased_form(each.piece, each.form) for each in symbols)


@functools.lru_cache(1 << 14)
def _cased_form(piece: Piece, form: str) -> str:
    is_capital = piece.case in ("capital", "sentence") if isinstance(piece, Slot) else str(piece).istitle()
    return form.upper() if is_capital else form


def _pivots(uses: Sequence[Use], language: Language) -> list[tuple[str, int]]:
    """Each form, with the number of uses that have it. The commonest come first, and marks and function words last."""
    counts = Counter(form for use in uses for form in dict.fromkeys(filter(None, _cased(use.symbols))))

    def is_weak(form: str) -> bool:
        return form.lower() in language.function_words or not (form[0].isalnum() or form[1:])

    return sorted(counts.items(), key=lambda pair: (is_weak(pair[0]), -pair[1], pair[0][0] != "{"))


def alternatives_of(uses: Sequence[Use], language: Language) -> Groups:
    """Uses that share a form which others lack are one alternative."""
    everywhere = {form for form, count in _pivots(uses, language) if count == len(uses)}
    rest, groups = list(range(len(uses))), []
    forms = [set(_cased(use.symbols)) for use in uses]
    while pivot := next((x for x, _ in _pivots([uses[at] for at in rest], language) if x not in everywhere), None):
        groups.append([index for index in rest if pivot in forms[index]])
        rest = [index for index in rest if pivot not in forms[index]]
    return groups and groups + [rest] * bool(rest)


def cuts_of(uses: Sequence[Use], language: Language) -> list[tuple[int, ...]] | None:
    """Each use as three stretches that can be learned apart. No fact may be in one here, and in another there."""
    forms = [_cased(use.symbols) for use in uses]
    for cuts in _possible_cuts(forms, _pivots(uses, language)):
        facts = [
            {
                each.slot.field
                for use, own in zip(uses, cuts, strict=True)
                for each in use.symbols[own[at] : own[at + 1]]
                if each.slot and each.says
            }
            for at in range(3)
        ]
        if all(first.isdisjoint(second) for first, second in itertools.combinations(facts, 2)):
            return cuts
    return None


def _shared(forms: Sequence[Sequence[str]]) -> int:
    """The length of the start that they all have."""
    return sum(1 for _ in itertools.takewhile(lambda each: len(set(each)) == 1, zip(*forms, strict=False)))


def _possible_cuts(forms: list[tuple[str, ...]], pivots: list[tuple[str, int]]) -> Iterator[list[tuple[int, ...]]]:
    start = _shared(forms)
    end = _shared([each[start:][::-1] for each in forms])
    if start or end:
        yield [(0, start, len(each) - end, len(each)) for each in forms]
    for pivot in (form for form, count in pivots if count == len(forms)):
        if len({each.count(pivot) for each in forms}) == 1:
            yield [(0, each.index(pivot), each.index(pivot) + 1, len(each)) for each in forms]
    for pivot in itertools.islice((form for form, count in pivots if count < len(forms)), 1):
        yield from _around(pivot, forms)


def _around(pivot: str, forms: list[tuple[str, ...]]) -> Iterator[list[tuple[int, ...]]]:
    """Around a form that only some have, if the others have much of what stands on either side of it."""
    having = [(each, each.index(pivot)) for each in forms if pivot in each]
    lacking = [each for each in forms if pivot not in each]
    elsewhere = Counter(form for each in lacking for form in set(each))

    def is_its_own(form: str) -> bool:
        return not elsewhere[form] or (not form[0].isalnum() and 2 * elsewhere[form] < len(lacking))

    def own(sides: list[tuple[str, ...]]) -> int:
        """How many of the forms next to it come and go with it."""
        shared = sides[0][: _shared(sides)]
        return len(list(itertools.takewhile(is_its_own, shared)))

    back, on = own([each[:at][::-1] for each, at in having]), own([each[at + 1 :] for each, at in having]) + 1
    earlier = {form for each, at in having for form in each[: at - back]}
    later = {form for each, at in having for form in each[at + on :]}
    cuts, shared = list[tuple[int, ...]](), 0
    for each in forms:
        if pivot in each:
            cuts.append((0, each.index(pivot) - back, each.index(pivot) + on, len(each)))
            continue
        start = max((at + 1 for at, form in enumerate(each) if form in earlier - later), default=0)
        stop = min((at for at, form in enumerate(each) if form in later - earlier), default=len(each))
        start, stop = (start, stop) if start <= stop else (0, len(each))
        shared += sum(form in earlier or form in later for form in each[:start] + each[stop:])
        cuts.append((0, start, stop, len(each)))
    if shared and 2 * shared >= sum(map(len, lacking)):
        yield cuts
