"""A workbook's text in runs, each with a font of its own, and the same fonts on a text that has been reworded."""

import difflib
import itertools
from typing import NamedTuple
from xml.etree.ElementTree import Element

import regex

from t2t.formats.workbook_writing import from_excel

Font = tuple[tuple[str, tuple[tuple[str, str], ...]], ...]  # elements with their attributes; none for the cell's own

# A number is one word, so that its decimal point is never taken for a full stop. Unspaced scripts go by characters.
_WORD = regex.compile(r"(?sV1)\d+(?:[.,]\d+)*|[\p{L}--\p{Han}--\p{Hiragana}--\p{Katakana}--\p{Line_Break=SA}]+|.")


class Run(NamedTuple):
    text: str
    font: Font = ()


def runs_of(string: Element) -> list[Run]:
    """Those of a shared or an inline string."""
    return [
        Run(
            from_excel(run.findtext("{*}t", "")),
            tuple((each.tag.rpartition("}")[2], tuple(each.items())) for each in run.iterfind("{*}rPr/*")),
        )
        for run in [string, *string.iterfind("{*}r")]
    ]


def reworded(runs: list[Run], text: str) -> list[Run] | None:
    """New words take the font of those that they replace, or stand between. None if those have several."""
    fonts = [run.font for run in runs for _ in run.text]
    if len(set(fonts)) < 2:
        return [Run(text, *fonts[:1])]
    old, new = _WORD.findall("".join(run.text for run in runs)), _WORD.findall(text)
    starts = [0, *itertools.accumulate(map(len, old))]
    new_fonts: list[Font] = []
    for change, first, last, new_first, new_last in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        start, stop = starts[first], starts[last]
        if change == "equal":
            new_fonts += fonts[start:stop]
        elif change != "delete":
            around = set(fonts[start:stop] or fonts[max(start - 1, 0) : start + 1])
            if len(around) > 1:
                return None
            new_fonts += [around.pop()] * sum(map(len, new[new_first:new_last]))
    groups = itertools.groupby(zip(text, new_fonts, strict=True), lambda each: each[1])
    return [Run("".join(character for character, _ in group), font) for font, group in groups]
