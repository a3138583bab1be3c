"""What training learns of a sheet's form, so that later sheets are read in the same way."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from t2t.data import dates, markup
from t2t.data.exports import BLANKS, Platform, has_word
from t2t.data.grouping import ENDS, columns_that_name_variants, columns_with_ranges, group_rows
from t2t.data.other_rows import other_rows
from t2t.data.packing import MOST_PARTS, Packing, attribute_pairs, packing_of, parts_of, unpack
from t2t.data.tokens import INNER_COMMA, INNER_SLASH
from t2t.data.units import units_of, without_unit
from t2t.data.variations import Link
from t2t.formats.sheet import Sheet, field_name

SAMPLE = 2000  # rows, or cells of one column
HTML_SHARE = 0.25  # of the texts; in a column that holds HTML, many have no tag

_BREAK = re.compile(r"(?<!\b[A-Z]:)(?<!\\)(?:\\r)?\\n")  # but not in C:\new
_GUARD = re.compile(r"^'(?=[=+\-@])")
# What keeps a spreadsheet from taking 004426 for a number. But '90s and '47 are typed so.
_NUMBER_GUARD = re.compile(r"""="([^"]*)"|'((?:[+-]\d|\d{3})[\d\W]*)""")


@dataclass(frozen=True)
class Layout:
    is_html: bool = False
    escapes_breaks: bool = False  # a line break is written as a backslash and an n
    packings: dict[str, Packing] = field(default_factory=dict)  # by column
    parts: dict[str, list[str]] = field(default_factory=dict)  # of each packed column
    naming_variants: list[str] = field(default_factory=list)  # columns with values such as Hoodie-XS and Hoodie-L
    set_aside: list[str] = field(default_factory=list)  # columns that the texts do not draw on
    reads_exports: bool = False  # it knows platforms, placeholders, and rows that are no tables
    platform: str = ""
    key: str | None = None  # the platform's, where the user named none
    attributes: list[str] = field(default_factory=list)  # the fields that pairs of columns name
    units: dict[str, list[str]] = field(default_factory=dict)  # that the texts add, by column
    ranges: list[str] = field(default_factory=list)  # prices that differ among a described product's variants
    revision: int = 0  # of the rules for reading. Models up to format 3 have 0, and go on reading as they did.
    reads_entities: bool = False  # &reg; in a cell is its character, as it is in plain texts
    date_orders: dict[str, str] = field(default_factory=dict)  # of the columns whose dates the texts write otherwise
    keeps_order: bool | None = False  # each row's own order of fields; None, to learn it from the file

    def escaped(self, text: str) -> str:
        """As the sheet's cells have their line breaks."""
        return text.replace("\\n", "\\\\n").replace("\n", "\\n") if self.escapes_breaks else text


class TidySheet:
    """A sheet with further columns: for each part of a packed one, each attribute, and the ends of each range."""

    def __init__(
        self, sheet: Sheet, layout: Layout, text: int | None, platform: Platform, links: list[Link] | None
    ) -> None:
        self.layout = layout
        self.text = text
        self.platform = platform
        self.links = links
        self.sheet = replace(sheet, columns=list(sheet.columns))
        self.places = {field_name(column): place for place, column in enumerate(sheet.columns)}
        self.skipped = other_rows(sheet, text) if layout.reads_exports else {}
        self.pairs = attribute_pairs(sheet.columns) if layout.attributes else []
        self.packed = {
            self.places[field_name(column)]: (packing, {x: self._added(f"{column}.{x}") for x in layout.parts[column]})
            for column, packing in layout.packings.items()
            if field_name(column) in self.places
        }
        self.attributes = {field_name(name): self._added(name) for name in layout.attributes if self.pairs}
        self.units = {place: units for name, units in layout.units.items() if (place := self.place(name)) is not None}
        self.identifiers = {place for place, name in enumerate(sheet.columns) if has_word(name, "identifiers")}
        self.date_orders = {
            place: dates.order_of(_cells(sheet, place), order)
            for name, order in layout.date_orders.items()
            if (place := self.place(name)) is not None
        }
        self.ranges = {
            place: [self._added(f"{name}.{end}") for end in ENDS]
            for name in layout.ranges
            if (place := self.place(name)) is not None
        }

    def place(self, column: str) -> int | None:
        return self.places.get(field_name(column))

    def _added(self, column: str) -> int:
        if self.place(column) is None:
            self.places[field_name(column)] = len(self.sheet.columns)
            self.sheet.columns.append(column)
        return self.places[field_name(column)]

    def rows(self, wanted: Collection[int]) -> Iterator[list[str]]:
        """Only the wanted cells are tidied."""
        packed = {place: each for place, each in self.packed.items() if any(map(wanted.__contains__, each[1].values()))}
        read = {*wanted, *packed, *itertools.chain(*self.pairs)}
        with_text = read if self.text is None else {*read, self.text}
        attribute_names: dict[tuple[object, int], str] = {}
        width = len(self.sheet.columns)
        for index, (number, cells) in enumerate(self.sheet.numbered_rows):
            row = [""] * width if number in self.skipped else cells + [""] * (width - len(cells))
            for place, order in self.date_orders.items():
                row[place] = dates.in_iso_form(row[place], order)
            for place in read if self.layout.revision else ():
                if row[place].startswith(("'", "=")) or "\\/" in row[place]:
                    row[place] = self._unguarded(row[place], place).replace("\\/", INNER_SLASH)
            for place in with_text if self.layout.escapes_breaks or self.platform.escapes else ():
                row[place] = self._unescaped(row[place])
            for place in read if self.layout.is_html else ():
                row[place] = markup.without_markup(row[place])
            for place in read if self.layout.reads_entities else ():
                row[place] = markup.without_entities(row[place])
            for place in read if self.platform.escapes else ():
                row[place] = row[place].replace("\\,", INNER_COMMA)
            if self.layout.is_html and self.text is not None and markup.is_blank(row[self.text]):
                row[self.text] = ""
            for place, (packing, parts) in packed.items():
                values = unpack(row[place], packing)
                for part in values.keys() & parts.keys():
                    row[parts[part]] = row[parts[part]] or values[part]
                if values and packing == "pairs":
                    row[place] = ""
            if self.pairs:
                link = self.links[index] if self.links else Link(None)
                self._move_attributes(row, link.parent if link.image else link.product, attribute_names)
            if self.layout.reads_exports and not BLANKS.isdisjoint(map(str.strip, filter(None, row))):
                row = [x if place == self.text or x.strip() not in BLANKS else "" for place, x in enumerate(row)]
            for place, units in self.units.items():
                row[place] = without_unit(row[place], units)
            yield row

    def _unguarded(self, cell: str, place: int) -> str:
        if guarded := _NUMBER_GUARD.fullmatch(cell):
            return "".join(guarded.groups(""))
        return cell.removeprefix("'") if place in self.identifiers else cell

    def _unescaped(self, cell: str) -> str:
        cell = _BREAK.sub("\n", cell) if "\\n" in cell else cell
        if not self.platform.escapes:
            return cell
        return (_GUARD.sub("", cell) if cell[:1] == "'" else cell).replace("\\\\n", "\\n")

    def _move_attributes(self, row: list[str], product: object, names: dict[tuple[object, int], str]) -> None:
        """A product's later rows may leave an attribute's name out. `names` remembers it."""
        for name_place, value_place in self.pairs:
            name = row[name_place].strip() or names.get((product, name_place), "")
            if isinstance(product, str):
                names[product, name_place] = name
            if not name:
                continue
            place = self.attributes.get(field_name(_as_field(name)), self.attributes.get(field_name(name)))
            value, row[name_place], row[value_place] = row[value_place], "", ""
            if place is not None and value.strip():
                value = value.replace(",", INNER_COMMA) if self.platform.one_option else value
                row[place] = f"{row[place]}, {value}" if row[place].strip() else value


def _as_field(attribute: str) -> str:
    """For an attribute that has a column's name."""
    return f"attribute.{attribute}"


def learn_layout(
    sheet: Sheet, text: int | None, key: int | None, platform: Platform, links: list[Link] | None
) -> Layout:
    """All but what is set aside, which takes the texts' words."""
    texts = [] if text is None else list(itertools.islice(_cells(sheet, text), SAMPLE))
    is_html = sum(map(markup.has_markup, texts)) > HTML_SHARE * len(texts)
    layout = Layout(
        is_html=is_html,
        escapes_breaks=platform.escapes or (text is not None and escapes_breaks(sheet, text)),
        reads_exports=True,
        platform=platform.name,
        key=None if key is None else sheet.columns[key],
        attributes=_attributes(sheet),
        revision=1,
        reads_entities=not is_html and all(markup.without_entities(each) == each for each in texts),
        date_orders=dict(_date_orders(sheet, text)),
    )

    def sample() -> tuple[list[str], list[int], list[list[str]]]:
        tidy = TidySheet(sheet, layout, text, platform, links)
        fields = [place for place in range(len(tidy.sheet.columns)) if place not in (text, key)]
        return tidy.sheet.columns, fields, list(itertools.islice(tidy.rows(fields), SAMPLE))

    columns, fields, rows = sample()
    plain = TidySheet(sheet, layout, text, platform, links)
    for place in fields:
        if place < len(sheet.columns) and (packing := packing_of([row[place] for row in rows if row[place].strip()])):
            layout.packings[columns[place]] = packing
            layout.parts[columns[place]] = parts_of((row[place] for row in plain.rows([place]) if row[place]), packing)
    if layout.packings:
        columns, fields, rows = sample()
    groups = group_rows(rows, links or map(Link, range(len(rows))), fields, text).groups
    described = [(group, next(iter(group[text]))) for group in groups if text in group and text is not None]
    for place in {place for group, _ in described for place in group}.difference([text]):
        if units := units_of((next(iter(group[place])), own) for group, own in described if place in group):
            layout.units[columns[place]] = units
    prices = [place for place in fields if has_word(columns[place], "prices")]
    return replace(
        layout,
        naming_variants=[columns[place] for place in columns_that_name_variants(groups, fields)],
        ranges=[columns[place] for place in columns_with_ranges([group for group, _ in described], prices)],
    )


def layout_for_template(sheet: Sheet, learned: Layout, fields: list[str], is_html: bool) -> Layout:
    """The lines alone say how a cell is written, so nothing is kept that depends on the texts which the sheet has."""
    named, columns = set(map(field_name, fields)), set(map(field_name, sheet.columns))
    wholes = {field_name(name.rpartition(".")[0]) for name in fields}  # as `Size` is of `Size.width`
    packed = [column for column in learned.packings if field_name(column) in wholes]
    prices = [x for x in sheet.columns if field_name(x) in wholes or (field_name(x) in named and has_word(x, "prices"))]
    return replace(
        learned,
        is_html=is_html or learned.is_html,
        reads_entities=True,
        packings={column: learned.packings[column] for column in packed},
        parts={column: learned.parts[column] for column in packed},
        attributes=learned.attributes if named - columns else [],
        units={},
        ranges=[column for column in prices if column not in packed],
        date_orders={},
    )


def _date_orders(sheet: Sheet, text: int | None) -> Iterator[tuple[str, str]]:
    """The columns of dates, with the order that their cells prove. One that texts quote as it stands is left so."""
    rows = list(itertools.islice(sheet.rows(), SAMPLE))
    for place, column in enumerate(sheet.columns):
        filled = [row for row in rows if place != text and row[place].strip()]
        dated = [row for row in filled if dates.is_date(row[place])]
        quotes = [row[place].strip() in row[text] for row in dated if text is not None and row[text].strip()]
        if 2 * len(dated) > len(filled) and 2 * sum(quotes) < len(quotes):
            yield column, dates.order_of(_cells(sheet, place))


def _attributes(sheet: Sheet) -> list[str]:
    pairs = attribute_pairs(sheet.columns)
    cells = (
        (row[name].strip(), row[value].strip()) for row in (sheet.rows() if pairs else ()) for name, value in pairs
    )
    uses = Counter(name for name, value in cells if name and value and value not in BLANKS)
    taken = set(map(field_name, sheet.columns))
    names = {field_name(name): name for name, _ in reversed(uses.most_common(MOST_PARTS))}
    return [_as_field(name) if form in taken else name for form, name in reversed(names.items())]


def escapes_breaks(sheet: Sheet, text: int) -> bool:
    return any(map(_BREAK.search, itertools.islice(_cells(sheet, text), SAMPLE)))


def _cells(sheet: Sheet, place: int) -> Iterator[str]:
    return (cells[place] for _, cells in sheet.numbered_rows if place < len(cells) and cells[place].strip())
