"""Which table of an earlier export each table of a sheet was."""

import itertools
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from t2t.data.corpus import Example
from t2t.data.exports import PLATFORMS
from t2t.data.sources import Input
from t2t.data.tokens import detokenize

RAREST, MOST_RIVALS = 3, 100


class Identity(NamedTuple):
    """What a table can be known by. Any of them may be empty."""

    key: str
    subject: str
    text: str
    table: tuple[int, ...]  # the hashes of its records, sorted


def identities(source: Input, examples: Iterable[Example], subject: str) -> list[Identity]:
    """`examples` are the source's, which it gives only once. `subject` is the field that names a table."""
    return [
        Identity(
            key,
            detokenize(dict(table).get(subject, [])).casefold(),
            detokenize(text),
            tuple(sorted([hash((name, *tokens)) for name, tokens in table])),
        )
        for (table, text), key in zip(examples, _keys(source), strict=False)
    ]


def _keys(source: Input) -> Iterable[str]:
    """An export that needs no key to group its rows still has an SKU."""
    platform = PLATFORMS.get(source.layout.platform) if source.layout else None
    if source.key_column or not (platform and source.sheet):
        return source.keys()
    return itertools.compress(platform.cells(source.sheet, "SKU"), source.is_first or itertools.repeat(True))


def paired(new: Sequence[Identity], old: Sequence[Identity]) -> list[int | None]:
    """For each new table, the index of the old one, or None if there is none or it is not certain which.

    After the key, an equal text counts before the subject, since the old row is the evidence for that text.
    """
    pairs: list[int | None] = [None] * len(new)
    taken: set[int] = set()

    def pair_by(*names: str) -> None:
        before = _unique(old, names) if None in pairs else {}
        for value, index in _unique(new, names).items() if before else ():
            if pairs[index] is None and value in before and before[value] not in taken:
                pairs[index] = before[value]
                taken.add(before[value])

    pair_by("key")
    # A table that has not changed at all may be paired with any of its copies.
    unchanged = {(each.table, each.text): index for index, each in enumerate(old) if each.table}
    for index, each in enumerate(new):
        if pairs[index] is None and (same := unchanged.get((each.table, each.text))) is not None:
            pairs[index] = same
            taken.add(same)
    pair_by("subject", "text")
    pair_by("text")
    pair_by("subject")
    for index, nearest in _nearest(new, old, [at for at, pair in enumerate(pairs) if pair is None], taken):
        pairs[index] = nearest
    return pairs


def _nearest(
    new: Sequence[Identity], old: Sequence[Identity], unpaired: list[int], taken: set[int]
) -> Iterator[tuple[int, int]]:
    """Of the remaining old tables with an equal text, the one that shares most cells, if that is most of them."""
    having: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, each in enumerate(old if unpaired else ()):
        for record in each.table if each.text and index not in taken else ():
            having[each.text, record].append(index)
    for index in unpaired:
        text, table = new[index].text, new[index].table
        groups = sorted(filter(None, (having.get((text, record)) for record in table)), key=len)
        # Its rarest cells find the candidates, since one text may be that of thousands of rows.
        rivals = {other for group in groups[:RAREST] if len(group) <= MOST_RIVALS for other in group}
        shared = {other: len(set(table).intersection(old[other].table)) for other in rivals}
        best = [other for other, count in shared.items() if count == max(shared.values())]
        if len({old[other].table for other in best}) == 1 and 2 * shared[best[0]] > len(table):
            yield index, min(best)


def _unique(tables: Sequence[Identity], names: Sequence[str]) -> dict[Hashable, int]:
    """The index of each table whose values for these no other has."""
    found: dict[Hashable, int | None] = {}
    values_of = operator.attrgetter(*names, names[0])  # always a tuple
    for index, table in enumerate(tables):
        if all(value := values_of(table)):
            found[value] = None if value in found else index
    return {value: index for value, index in found.items() if index is not None}
