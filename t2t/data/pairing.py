"""Which table of an earlier export each table of a sheet was."""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from t2t.data.corpus import Example
from t2t.data.exports import PLATFORMS
from t2t.data.sources import Input
from t2t.data.tokens import detokenize


class Identity(NamedTuple):
    """What a table can be known by. Any of them may be empty."""

    key: str
    subject: str
    text: str
    table: str  # all its records, whatever their order


def identities(source: Input, examples: Iterable[Example], subject: str) -> list[Identity]:
    """`examples` are the source's, which it gives only once. `subject` is the field that names a table."""
    return [
        Identity(
            key,
            detokenize(dict(table).get(subject, [])).casefold(),
            detokenize(text),
            repr(sorted(table)) if table else "",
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
        before = _unique(old, names)
        for value, index in _unique(new, names).items():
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
    return pairs


def _unique(tables: Sequence[Identity], names: Sequence[str]) -> dict[Hashable, int]:
    """The index of each table whose values for these no other has."""
    found: dict[Hashable, int | None] = {}
    for index, table in enumerate(tables):
        if all(value := tuple(getattr(table, name) for name in names)):
            found[value] = None if value in found else index
    return {value: index for value, index in found.items() if index is not None}
