"""Exports in which a product is several rows: one for each size, colour or picture."""

import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from t2t.data.tokens import form_of
from t2t.data.variations import Link
from t2t.formats.sheet import Listed, Sheet

SAMPLE, FEWEST_GROUPS = 2000, 5  # rows, and groups with a text, from which to guess a key
MOSTLY = 0.8
ENDS = ("lowest", "highest")  # of a range

Group = dict[int, dict[str, None]]  # each column's distinct values, in order


class Groups(NamedTuple):
    groups: list[Group]  # in the order of their first rows
    is_first: list[bool]  # for each row


def group_rows(rows: Iterable[list[str]], links: Iterable[Link], fields: list[int], text: int | None) -> Groups:
    """A product takes its variations' values, but not their texts, in the columns that it leaves blank."""
    groups: dict[object, Group] = {}
    inherited: dict[object, Group] = defaultdict(dict)
    owners = {}  # the product of each image
    is_first = []
    for row, (product, parent, image) in zip(rows, links, strict=False):
        is_first.append(product is not None and product not in groups)
        own = [column for column in fields if column in image] if image else fields
        if product is not None:
            _add(groups.setdefault(product, {}), row, own if text is None else [*own, text])
        if parent is not None:
            _add(inherited[parent], row, [column for column in fields if column not in image] if image else fields)
        if image:
            owners[product] = parent
    sources = (inherited.get(owners.get(name, name)) for name in groups)
    return Groups([more | own if more else own for more, own in zip(sources, groups.values(), strict=True)], is_first)


def _add(group: Group, row: list[str], columns: list[int]) -> None:
    for column in columns:
        if value := row[column].strip():
            group.setdefault(column, {})[row[column] if isinstance(row[column], Listed) else value] = None


def _in_order(values: Collection[str]) -> list[str]:
    """The distinct amounts, if all the values are."""
    amounts = {form_of(re.sub(r"^[^\w-]+|\W+$", "", value)): value for value in values}
    are_numbers = all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", amount) for amount in amounts)
    return [amounts[amount] for amount in sorted(amounts, key=float)] if are_numbers else []


def columns_with_ranges(groups: list[Group], prices: list[int]) -> list[int]:
    return [column for column in prices if any(len(_in_order(group.get(column, ()))) > 1 for group in groups)]


def merged_rows(
    groups: list[Group],
    width: int,
    key: int | None,
    text: int | None,
    naming_variants: Collection[int],
    ranges: Mapping[int, list[int]],
) -> Iterator[list[str]]:
    """Values that differ become a list, or the two ends of a range. The first text counts."""
    for group in groups:
        row = [""] * width
        for column, values in group.items():
            if column == text or len(values) == 1:
                row[column] = next(iter(values))
            elif column in ranges and len(amounts := _in_order(values)) > 1:
                lowest, highest = ranges[column]
                row[lowest], row[highest] = amounts[0], amounts[-1]
            elif column in naming_variants and (stem := _stem(values)):
                row[column] = stem
            else:
                row[column] = ", ".join(values)
        # A key such as harlow-desk would be taken for the quote of Harlow Desk.
        others = (_letters(row[column]) for column in group if column not in (key, text))
        if key is not None and row[key] and _letters(row[key]) in others:
            row[key] = ""
        yield row


def columns_that_name_variants(groups: list[Group], fields: list[int]) -> list[int]:
    """Those whose values in a group are one name and then other columns' values, as in Hoodie-XS-Black."""
    varying: Counter[int] = Counter()
    naming: Counter[int] = Counter()
    wanted = set(fields)
    for group in groups:
        words = {
            column: list(map(_words, values))
            for column, values in group.items()
            if len(values) > 1 and column in wanted
        }
        varying.update(words.keys())
        for column in words:
            stem = _stem(group[column])
            others = [value for other in words if other != column for value in words[other]]
            endings = (_words(value[len(stem) :]) for value in group[column])
            if stem and all(ending == set().union(*filter(ending.issuperset, others)) for ending in endings):
                naming[column] += 1
    return [column for column in fields if naming[column] > MOSTLY * varying[column]]


def _stem(values: Collection[str]) -> str:
    """The whole words with which all of them begin."""
    start = os.path.commonprefix(list(values))  # noqa: RUF071
    if start in values and not any(value[len(start) :][:1].isalnum() for value in values):
        return start
    while start[-1:].isalnum():
        start = start[:-1]
    return start.rstrip(" -–_/,(")


def _words(value: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", value.casefold()))


def _letters(value: str) -> str:
    return re.sub(r"[\W_]", "", value.casefold())


def likely_key(sheet: Sheet, text: int) -> str | None:
    """A column by which the rows fall into groups that have one text each, on their first row."""
    rows = list(itertools.islice(sheet.rows(), SAMPLE))
    for column, name in enumerate(sheet.columns):
        if column == text or not all(row[column].strip() for row in rows):
            continue
        groups = defaultdict(list)
        for row in rows:
            groups[row[column]].append(bool(row[text].strip()))
        described = [has_text for has_text in groups.values() if any(has_text)]
        several = sum(1 for has_text in described if len(has_text) > 1)
        if several >= max(FEWEST_GROUPS, len(described) / 4) and not any(any(each[1:]) for each in described):
            return name
    return None
