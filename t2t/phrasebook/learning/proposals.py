"""The slots that some text seems to have: a whole cell, a part of one, a sum, or a date. Alignment then tries them."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from t2t.phrasebook import dates, numbers, values
from t2t.phrasebook.learning.constants import DEEPEST, MOST_PARTS, MOST_TEXTS
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row, Speller
from t2t.phrasebook.words import plain_words

ANY_LIST = "A, B, C"  # until the texts' own joints are known

_SEPARATORS = "-_/,;:|>x×."
# Powers of ten, minutes, months, inches, feet, pounds and ounces.
_FACTORS = ("10", "100", "1000", "60", "12", "2.54", "25.4", "30.48", "2.20462", "453.592", "28.3495")
_DATE_ELEMENTS = (
    "EEEE",
    "EEE",
    "MMMM",
    "LLLL",
    "MMM",
    "y",
    "do",
    "d",
    "dd",
    "M",
    "MM",
    "yy",
    "H",
    "HH",
    "h",
    "mm",
    "a",
    "aa",
)


def proposed_slots(rows: Sequence[Row], texts: Sequence[str], speller: Speller, may_derive: bool) -> list[Slot]:
    """A function must be shown on two different values, since one may be constant wording."""
    cells = dict.fromkeys(cell for row in rows for cell in row.items())
    whole = [Slot(name) for name, _ in cells]
    lists = [Slot(name, join=ANY_LIST) for name, tokens in cells if values.items_as_list(tokens)[1:]]
    shown: dict[Slot, set[object]] = defaultdict(set)
    for row, text in itertools.islice(zip(rows, texts, strict=True), MOST_TEXTS * may_derive):
        for slot, value in itertools.chain(_parts(row, text), _amounts(row, text, speller), _dates(row, text, speller)):
            shown[slot].add(value)
    is_date = {slot for slot in shown if slot.functions[-1].startswith("date")}
    return list(
        dict.fromkeys(
            [*whole, *lists, *(slot for slot, own in shown.items() if own - {""} and (len(own) > 1 or slot in is_date))]
        )
    )


def _ranges(count: int) -> Iterator[tuple[str, int, int]]:
    """Single parts, and runs from the start or to the end. Each is counted from either end, if that is near."""
    for start, stop in itertools.combinations(range(count + 1 if 1 < count <= MOST_PARTS else 0), 2):
        firsts, lasts = (
            [x for x in own if abs(x) <= DEEPEST] for own in ((start + 1, start - count), (stop, stop - count - 1))
        )
        names = list(map(str, firsts)) if stop - start == 1 else []
        if stop - start < count:
            names += [f"1..{last}" for last in lasts if start == 0 and last != 1]
            names += [f"{first}..-1" for first in firsts if stop == count and first != -1]
        yield from ((name, start, stop) for name in names)


def _parts(row: Row, text: str) -> Iterator[tuple[Slot, str]]:
    """Of the cells that the text does not have whole."""
    words = f" {' '.join(plain_words(text))} "

    def is_there(part: str) -> bool:
        return f" {' '.join(plain_words(part))} " in words

    for name, tokens in row.items():
        cell = values.text_of(tokens)
        own = plain_words(cell)
        if not 1 < len(own) <= 3 * MOST_PARTS or "://" in cell or not any(f" {word} " in words for word in own):
            continue
        if is_there(cell) and all(words.count(f" {word} ") < 2 for word in own):
            continue
        items = list(map(values.text_of, values.items_as_list(tokens)))
        splits = [("word:{}", cell.split(), " "), *((f"part:{{}}:{x}", cell.split(x), x) for x in _SEPARATORS)]
        found = [("item:1", items[0]), ("item:-1", items[-1])] if items[1:] else []
        for function, parts, joint in splits:
            found += ((function.format(at), joint.join(parts[start:stop])) for at, start, stop in _ranges(len(parts)))
        amounts = numbers.NUMBER.findall(cell)[:MOST_PARTS]
        found += (
            (f"number:{at}", each) for index, each in enumerate(amounts) for at in (index + 1, index - len(amounts))
        )
        for mark in dict.fromkeys(re.findall(r"[^\w\s]|_", cell)):
            found += zip((f"before:{mark}", f"after:{mark}"), cell.partition(mark)[::2], strict=True)
        yield from ((Slot(name, (function,)), part.strip()) for function, part in found if is_there(part))


def _amounts(row: Row, text: str, speller: Speller) -> Iterator[tuple[Slot, object]]:
    """For the text's numbers that no cell has, and the cells' numbers that the text lacks."""
    amounts = {name: speller.amount(Slot(name), row) for name, tokens in row.items() if values.is_quantity(tokens)}
    cells = {name: amount for name, amount in amounts.items() if amount is not None}
    written = {
        (amount, len(digits[1]))
        for number in numbers.NUMBER.findall(re.sub(r"(?<=\d)[ '’](?=\d{3}\b)", "", text))
        for mark, amount in numbers.readings_of(number).items()
        if (digits := numbers.digits_of(number, mark))
    }
    words = f" {' '.join(plain_words(text))} "
    for name, tokens in row.items():
        counts = [("count",)] * bool(values.items_as_list(tokens)[1:])
        for functions in (
            [("spell",), ("ordinal",), ("number:1",)] if name in cells else [*counts, *((*x, "spell") for x in counts)]
        ):
            value = speller.joined(Slot(name, functions), row)
            is_amount = value and numbers.amount_of(value, ".") in dict(written) and functions[-1] != "ordinal"
            if value and (is_amount or f" {' '.join(plain_words(value))} " in words):
                yield Slot(name, functions), value
    sought = sorted((float(amount), decimals) for amount, decimals in written if amount not in cells.values())
    for name, functions, result in _results({name: float(amount) for name, amount in cells.items()}) if sought else ():
        for amount, decimals in sought[bisect.bisect(sought, (result - 1,)) : bisect.bisect(sought, (result + 1,))]:
            if abs(result - amount) < 1e-9:
                yield Slot(name, functions), amount
            for places in (decimals, decimals + 1):
                step = 10.0**-places
                ways = ["round"] * (abs(result - amount) <= step / 2 + 1e-9) + ["floor"] * (0 <= result - amount < step)
                yield from ((Slot(name, (*functions, f"{way}:{places}")), amount) for way in ways)


def _results(cells: dict[str, float]) -> Iterator[tuple[str, tuple[str, ...], float]]:
    for name, own in cells.items():
        yield name, (), own
        yield name, ("from:100",), 100 - own
        for factor in _FACTORS:
            yield name, (f"times:{factor}",), own * float(Decimal(factor))
            yield name, (f"over:{factor}",), own / float(Decimal(factor))
    for (name, own), (other, amount) in itertools.permutations(list(cells.items())[: 2 * MOST_PARTS], 2):
        if own and amount:
            results = {"minus": own - amount, "over": own / amount, "percent": 100 * own / amount}
            results |= {"discount": 100 - results["percent"]}
            results |= {"plus": own + amount, "times": own * amount} if name < other else {}
            yield from ((name, (f"{function}:{other}",), result) for function, result in results.items())


def _dates(row: Row, text: str, speller: Speller) -> Iterator[tuple[Slot, object]]:
    for name, tokens in row.items():
        for order in ("", *dates.ORDERS):
            moment = dates.moment_of(values.text_of(tokens), order)
            if moment is None or (order and moment == dates.moment_of(values.text_of(tokens))):
                continue
            elements = {letters: dates.element_of(moment, letters, speller.language) for letters in _DATE_ELEMENTS}
            known = {letters: written for letters, written in elements.items() if written}
            for start in (
                each.start() for each in re.finditer(rf"(?<!\d)(?:{'|'.join(map(re.escape, known.values()))})", text)
            ):
                for pattern, kinds in _patterns(text, start, known, ""):
                    is_mixed = "a" in kinds and "H" in pattern.replace("'H", "")  # as 15:30 pm would be
                    if (kinds[1:] or pattern[2:]) and not is_mixed:
                        yield Slot(name, (*[f"read:{order}"] * bool(order), f"date:{pattern}")), moment


def _patterns(text: str, start: int, elements: dict[str, str], used: str) -> Iterator[tuple[str, str]]:
    """Those that give the text from here on, with their kinds of element. A few characters may part two elements."""
    for letters, written in elements.items():
        kind, stop = {"L": "M", "h": "H"}.get(letters[0], letters[0]), start + len(written)
        is_cut = text[stop - 1 : stop + 1].isdigit() or (text[stop - 1 : stop + 1].isalpha() and written[-1].isascii())
        if kind in used or not text.startswith(written, start) or (is_cut and stop < len(text)):
            continue
        yield letters, used + kind
        for gap in (text[stop:end] for end in range(stop, stop + len("th of ") + 1)):
            if not re.search(r"[\d\n<]", gap):
                quoted = re.sub(r"[a-zA-Z']+", lambda word: "'" + word[0].replace("'", "''") + "'", gap)
                later = _patterns(text, stop + len(gap), elements, used + kind)
                yield from ((letters + quoted + rest, kinds) for rest, kinds in later)
