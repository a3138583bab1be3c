"""What training learns of a sheet's form, so that later sheets are read in the same way."""

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from t2t.data import markup
from t2t.data.grouping import columns_that_name_variants
from t2t.data.packing import Packing, packing_of, parts_of, unpack
from t2t.formats.sheet import Sheet, field_name

SAMPLE = 2000  # rows, or cells of one column
HTML_SHARE = 0.25  # of the texts; in a column that holds HTML, many have no tag

_BREAK = re.compile(r"(?<!\b[A-Z]:)(?:\\r)?\\n")  # but not in C:\new


@dataclass(frozen=True)
class Layout:
    is_html: bool = False
    escapes_breaks: bool = False  # a line break is written as a backslash and an n
    packings: dict[str, Packing] = field(default_factory=dict)  # by column
    parts: dict[str, list[str]] = field(default_factory=dict)  # of each packed column
    naming_variants: list[str] = field(default_factory=list)  # columns with values such as Hoodie-XS and Hoodie-L
    set_aside: list[str] = field(default_factory=list)  # columns that the texts do not draw on


class TidySheet:
    """A sheet with a further column, `column.part`, for each part of a packed one."""

    def __init__(self, sheet: Sheet, layout: Layout, text: int | None) -> None:
        self.layout = layout
        self.text = text
        columns = list(sheet.columns)
        places = {field_name(column): place for place, column in enumerate(columns)}
        self.packed: dict[int, tuple[Packing, dict[str, int]]] = {}
        for column, packing in layout.packings.items():
            if field_name(column) not in places:
                continue
            parts = {}
            for part in layout.parts[column]:
                name = f"{column}.{part}"
                parts[part] = places.setdefault(field_name(name), len(columns))
                if parts[part] == len(columns):
                    columns.append(name)
            self.packed[places[field_name(column)]] = packing, parts
        self.sheet = replace(sheet, columns=columns)

    def rows(self, wanted: Collection[int]) -> Iterator[list[str]]:
        """Only the wanted cells are tidied."""
        packed = {place: each for place, each in self.packed.items() if any(map(wanted.__contains__, each[1].values()))}
        with_markup = {*wanted, *packed} if self.layout.is_html else ()
        with_breaks = {*wanted, self.text} if self.layout.escapes_breaks and self.text is not None else ()
        for row in self.sheet.rows():
            for place in with_breaks:
                row[place] = _BREAK.sub("\n", row[place]) if "\\n" in row[place] else row[place]
            for place in with_markup:
                row[place] = markup.without_markup(row[place])
            if self.layout.is_html and self.text is not None and markup.is_blank(row[self.text]):
                row[self.text] = ""
            for place, (packing, parts) in packed.items():
                values = unpack(row[place], packing)
                for part in values.keys() & parts.keys():
                    row[parts[part]] = row[parts[part]] or values[part]
                if values and packing == "pairs":
                    row[place] = ""
            yield row


def learn_layout(sheet: Sheet, text: int | None, key: int | None) -> Layout:
    """All but what is set aside, which takes the texts' words."""
    texts = [] if text is None else list(itertools.islice(_cells(sheet, text), SAMPLE))
    layout = Layout(
        is_html=sum(map(markup.has_markup, texts)) > HTML_SHARE * len(texts),
        escapes_breaks=text is not None and escapes_breaks(sheet, text),
    )
    others = [place for place in range(len(sheet.columns)) if place not in (text, key)]
    sample = list(itertools.islice(TidySheet(sheet, layout, text).rows(others), SAMPLE))
    for place in others:
        if packing := packing_of([row[place] for row in sample if row[place].strip()]):
            cells = _cells(sheet, place)
            layout.packings[sheet.columns[place]] = packing
            layout.parts[sheet.columns[place]] = parts_of(
                map(markup.without_markup, cells) if layout.is_html else cells, packing
            )
    if key is None:
        return layout
    tidy = TidySheet(sheet, layout, text)
    fields = [place for place in range(len(tidy.sheet.columns)) if place not in (text, key)]
    naming = columns_that_name_variants(itertools.islice(tidy.rows(fields), SAMPLE), key, fields)
    return replace(layout, naming_variants=[tidy.sheet.columns[place] for place in naming])


def escapes_breaks(sheet: Sheet, text: int) -> bool:
    return any(map(_BREAK.search, itertools.islice(_cells(sheet, text), SAMPLE)))


def _cells(sheet: Sheet, place: int) -> Iterator[str]:
    return (row[place] for row in sheet.rows() if row[place].strip())
