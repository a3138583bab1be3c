"""How the texts write each field's values: their case, their numbers' format, and their lists' joints."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from t2t.data.tokens import GLUE, bare, detokenize
from t2t.planning import dates, values
from t2t.planning.language import Language
from t2t.planning.phrasebook import CASES, Field, Slot
from t2t.planning.templates import FIRST, Symbols, Template, slots_in

FEWEST_LISTS = 3  # in one context, before it has a join of its own
MOSTLY = 0.8

Pair = tuple[values.Tokens, values.Tokens]  # as typed and as written


def learn_spelling(templates: Sequence[Template], fields: dict[str, Field], language: Language) -> None:
    """Completes the fields, and gives each slot its case and its join."""
    sentences = [sentence.symbols for template in templates for sentence in template.sentences]
    by_position: dict[tuple[str, bool], list[Pair]] = defaultdict(list)
    joints: dict[tuple[str, str], list[list[str]]] = defaultdict(list)  # by field and context, and by field alone
    for _, context, quoted in (each for symbols in sentences for each in slots_in(symbols, language)):
        first, *later = ((item.tokens, written) for item, written in quoted.items)
        by_position[quoted.cell.field, context == FIRST].append(first)
        by_position[quoted.cell.field, False] += later
        for key in (context, "") if quoted.joints else ():
            joints[quoted.cell.field, key].append(quoted.joints)
    for name in {name for name, _ in by_position}:
        pairs = [pair for is_first in (True, False) for pair in by_position.get((name, is_first), ())]
        found = [(date, detokenize(list(written))) for typed, written in pairs if (date := dates.date_of(typed))]
        is_reworded = any(str(date) != written for date, written in found)
        if is_reworded and (pattern := dates.pattern_of(found, language.code)):
            fields[name].date = [pattern, language.code]
        else:
            fields[name] = _with_number_format(fields[name], pairs)
    has_capitals = any(str(symbols[0].piece)[:1].isupper() for symbols in sentences if not symbols[0].quoted)
    cases = {key: _case(pairs, fields[key[0]], key[1] and has_capitals) for key, pairs in by_position.items()}
    for name in (name for name, is_first in cases if is_first):
        if cases[name, True] == "capital" and cases.get((name, False)) == "lower":
            cases[name, True] = "sentence"
    joins = {key: join_of(own, language) for key, own in joints.items() if len(own) >= FEWEST_LISTS or not key[1]}
    for symbols in sentences:
        for index, context, quoted in slots_in(symbols, language):
            name = quoted.cell.field
            fields[name].ordinal |= _is_ordinal(symbols, index, language)
            join = joins.get((name, context)) or joins.get((name, "")) or language.join
            if _goes_on(symbols[index + 1 : index + 4], language):
                join = f"A{language.comma}B{language.comma}C"
            slot = Slot(name, cases[name, context == FIRST], join if fields[name].is_list else "")
            symbols[index] = symbols[index]._replace(piece=slot)


def _is_ordinal(symbols: Symbols, index: int, language: Language) -> bool:
    return any(str(each.piece).startswith(GLUE) and each.form in language.ordinals for each in symbols[index + 1 :][:1])


def _goes_on(following: Symbols, language: Language) -> bool:
    """Whether a list has further items after the cell's, as in `on {platforms}, Linux and Mac`."""
    joints = {language.comma.strip(), *language.conjunctions}
    rest = list(itertools.dropwhile(lambda symbol: symbol.form in joints, following))
    return len(rest) < len(following) and any(symbol.says and not symbol.quoted for symbol in rest[:1])


def _case(pairs: list[Pair], field: Field, needs_capital: bool) -> str:
    """The one that gives the texts' words most often. Words that it would get wrong, such as names, are kept."""
    counts = Counter((typed, tuple(map(bare, written))) for typed, written in pairs)

    def fits(case: str) -> int:
        recased = {typed: tuple(map(bare, values.recased(typed, case))) for typed, _ in counts}
        return sum(count for (typed, written), count in counts.items() if recased[typed] == written)

    case = max(("capital", "", *CASES) if needs_capital else ("", *CASES), key=fits)
    if case in ("lower", "title"):
        kept: Counter[str] = Counter()
        for (typed, written), count in counts.items():
            for token, changed in zip(map(bare, typed), map(bare, values.recased(typed, case)), strict=True):
                kept[token] += count * ((token in written) - (changed in written))
        field.keep_case += [token for token, lead in kept.items() if lead > 0]
    return case


def _with_number_format(field: Field, pairs: list[Pair]) -> Field:
    shapes = [values.shape_of(typed) for typed, _ in pairs]
    numeric = [shape for shape in shapes if "#" in shape and not any(map(str.isalpha, shape))]
    if len(numeric) >= MOSTLY * len(shapes):  # a cell with a unit of its own would not suit the others' lines
        field = replace(field, shapes=sorted(set(numeric)))
    dashes = (detokenize(list(written[-2:])) for typed, written in pairs if written[-1] != typed[-1])
    field = replace(field, no_decimals=next((each for each in dashes if re.fullmatch("[.,][-–—]", each)), ""))
    found = ((values.numbers_in(typed), values.numbers_in(written)) for typed, written in pairs)
    numbers = Counter((typed[0], " ".join(written)) for typed, written in found if len(typed) == 1 and written)

    field = replace(field, whole=bool(field.shapes) and all(written.isdecimal() for _, written in numbers))

    def fits(option: Field) -> int:
        return sum(count for (typed, written), count in numbers.items() if values.formatted(typed, option) == written)

    options = []
    for in_cells, mark, thousands in itertools.product(".,", ".,", ("", ",", ".", " ")):
        digits = filter(None, (values.digits_of(written.replace(" ", ""), mark) for _, written in numbers))
        decimals = sorted({len(fraction) for _, fraction in digits})
        marks = {"decimal_mark_in_cells": in_cells, "decimal_mark": mark, "thousands_mark": thousands}
        options += [replace(field, decimals=decimals, **marks)] if decimals and thousands != mark else []  # type: ignore[arg-type]
    # Prices that all have two decimals show a format, even where the cells have them too.
    fixed = [option for option in options if len(option.decimals) == 1 and option.decimals[0] > 1]
    return max([*fixed, field, *options], key=fits) if 2 * numbers.total() > len(pairs) else field


def join_of(lists: list[list[str]], language: Language) -> str:
    """The commonest last joint decides. Longer lists with that joint show the commas."""
    for last, _ in Counter(values.for_two(joints[-1]) for joints in lists).most_common(1):
        longer = Counter(
            (each[0], each[-1])
            for each in lists
            if each[1:] and values.for_two(each[-1]) == last and not each[0].strip().isalpha()
        )
        conjunction, *repeated = last.split() or [""]  # as `of` is in `of A, of B and of C`
        usual = (language.comma + "".join(f"{word} " for word in repeated) if conjunction.isalpha() else last, last)
        middle, last = max(longer, key=longer.__getitem__, default=usual)
        return f"A{middle}B{last}C" if middle and last else ""
    return ""
