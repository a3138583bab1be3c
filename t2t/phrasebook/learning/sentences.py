"""An aligned text as sentences, each with the HTML elements around it and the break before it."""

import re
from collections import Counter
from collections.abc import Sequence

from t2t.data.markup import BLOCK_TAGS, EMPTY, TAGS
from t2t.phrasebook.language import Language
from t2t.phrasebook.learning.constants import SELDOM
from t2t.phrasebook.learning.symbols import STOPS, Sentence, Symbol, Symbols, Text

_TABLE_CELLS = ("td", "th", "dt", "dd")  # a label and its value are one sentence


def sentences_of(symbols: Symbols, language: Language, has_capitals: bool) -> Text:
    found: list[tuple[list[Symbol], list[Symbol], str, str]] = []  # as in a Sentence
    body: list[Symbol] = []  # of the sentence that is open
    end: list[Symbol] = []
    elements: list[str] = []
    breaks = ""
    fewest_open = 0  # since the last sentence
    for index, symbol in enumerate(symbols):
        name = symbol.form.strip("</>")
        is_block = symbol.form in BLOCK_TAGS and name not in _TABLE_CELLS
        if is_block or symbol.form == "\n":
            body = []
            if name in EMPTY or not is_block:
                breaks += symbol.form
            elif symbol.form.startswith("</"):
                del elements[-1:]
                fewest_open = min(fewest_open, len(elements))
            else:
                elements.append(name)
            continue
        if not body or ((end or body[-1].form == "</dd>") and not _closes(symbol)):
            closed = len(elements) - fewest_open
            space = " " if symbol.space or symbols[index - 1].form.isascii() else ""
            before = "\n" * (1 + (closed > 1 and not fewest_open)) if closed else breaks or space
            is_small = has_capitals and isinstance(symbol.piece, str) and symbol.form in language.function_words
            first = symbol._replace(piece=str(symbol.piece).capitalize()) if is_small else symbol
            body, end = [first._replace(space=True)], []
            found.append((body, end, " ".join(elements), before))
            breaks, fewest_open = "", len(elements)
        elif end or _ends(symbols, index, len(body), language, has_capitals):
            end.append(symbol)
        else:
            body.append(symbol)
    return [Sentence(tuple(body), tuple(end), within, before) for body, end, within, before in found]


def _ends(symbols: Symbols, index: int, length: int, language: Language, has_capitals: bool) -> bool:
    stop = symbols[index]
    if stop.form not in STOPS:
        return False
    following = next((each for each in symbols[index + 1 :] if not _closes(each)), None)
    if following is None or following.form == "\n" or following.form in TAGS:
        return True
    if stop.form != ".":
        return stop.form != "?" or length > 2  # a label's answer follows it, as in `Tools? None needed.`
    first, last = following.written or str(following.piece), symbols[index - 1].form
    is_inside_a_word = not following.space and len(last) < 3
    goes_on = has_capitals and first[:1].islower() and following.form not in language.pronouns
    is_unit = index > 1 and symbols[index - 2].slot and not language.capital_nouns
    may_end = first[:1].isupper() and (is_unit or last in language.negations)  # as `5 min.` and `no.` do
    return not (goes_on or is_inside_a_word or (last in language.abbreviations and not may_end))


def _closes(symbol: Symbol) -> bool:
    """As a bracket or `</b>` does after a full stop."""
    if symbol.form in TAGS:
        return symbol.form.startswith("</") and (symbol.form not in BLOCK_TAGS or symbol.form[2:-1] in _TABLE_CELLS)
    return not symbol.space and (symbol.form in STOPS or symbol.form in tuple(")]\"'”’»」』"))


def without_cut_ends(texts: Sequence[str]) -> list[str]:
    """Texts that break off at one greatest length were cut by a program, so their last words are no wording."""
    longest, stops = max(map(len, texts), default=0), re.escape("".join(sorted(STOPS)))
    whole = [len(x) >= longest - 1 and re.fullmatch(rf"(.*[{stops}])\s.*[^{stops}>]", x, re.DOTALL) for x in texts]
    is_limit = sum(map(bool, whole)) > 2
    return [match[1] if match and is_limit else text for text, match in zip(texts, whole, strict=True)]


def with_final_stops(texts: Sequence[Text]) -> tuple[list[Text], bool]:
    """Any sentence may come to stand before another, so each needs its stop. Also whether most texts had it."""
    stops = Counter(each.end[:1] for text in texts for each in text if each.end).most_common(1)
    if sum(bool(text and text[0].end) for text in texts) < SELDOM * len(texts):  # the texts are titles
        stops = []
    lacking = [bool(stops and text) and text[-1][1:] == ((), "", " ") for text in texts]
    completed = [
        [*text[:-1], text[-1]._replace(end=stops[0][0])] if lacks else text
        for text, lacks in zip(texts, lacking, strict=True)
    ]
    return completed, 2 * sum(lacking) < max(len(texts), 1)
