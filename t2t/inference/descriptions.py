"""`descriptions.json`: the texts that a user typed or accepted in `t2t review`, which `--fill` writes as they are."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from t2t.data.corpus import Record
from t2t.data.sources import Input
from t2t.data.tokens import detokenize
from t2t.errors import InputError
from t2t.formats.files import read_json_object, write_text
from t2t.formats.staging import current
from t2t.inference.engine import Engine

DESCRIPTIONS = "descriptions.json"


@dataclass(frozen=True)
class Typed:
    text: str  # the cell, with the sheet's own escapes
    row: str  # the digest of its row
    replaces: str = ""  # the text that the row had. If it is the same, a fix was refused.
    key: str = ""
    cells: dict[str, str] = field(default_factory=dict)  # by which a later export's row is known again


def read_descriptions(folder: Path) -> list[Typed]:
    path = current(folder, DESCRIPTIONS)
    try:
        return [Typed(**entry) for entry in read_json_object(path)["descriptions"]] if path.exists() else []
    except (KeyError, TypeError):
        raise InputError(f"{path} is not as `t2t review` wrote it. Restore it, or delete it.") from None


def as_json(descriptions: Iterable[Typed]) -> str:
    return json.dumps({"descriptions": list(map(asdict, descriptions))}, ensure_ascii=False, indent=1) + "\n"


def carry_descriptions(old: Path, new: Path) -> None:
    """Into a model that goes on from another. Any that it has already take precedence."""
    if carried := read_descriptions(old):
        own = read_descriptions(new)
        write_text(new / DESCRIPTIONS, as_json([*(each for each in carried if each not in own), *own]))


def cells_of(table: list[Record]) -> dict[str, str]:
    return {name: detokenize(tokens) for name, tokens in table}


def _digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=12).hexdigest()


class Places:
    """Which rows of a spooled sheet the descriptions belong to."""

    def __init__(self, source: Input) -> None:
        assert source.sheet
        self.source = source
        columns = source.sheet.columns
        own = [_digest(sorted(x for x in zip(columns, row, strict=True) if x[1])) for row in source.sheet.rows()]
        if source.links is not None:  # a product's text depends on its variants too
            products = defaultdict(list)
            for digest, link in zip(own, source.links, strict=True):
                for product in {link.product, link.parent} - {None}:
                    products[product].append(digest)
            wholes = {product: _digest(digests) for product, digests in products.items()}
            own = [_digest([each, wholes.get(link.product)]) for each, link in zip(own, source.links, strict=True)]
        self.digests = dict(zip(source.lines(), own, strict=True))
        self.lines: dict[str, list[int]] = defaultdict(list)
        for line, digest in self.digests.items():
            self.lines[digest].append(line)

    def __call__(self, descriptions: Sequence[Typed], engine: Engine) -> dict[int, Typed]:
        """By row number. A description follows its product into a later export, until a cell that texts use changes."""
        moved = [each for each in descriptions if each.row not in self.lines and not each.replaces]
        exact = {line: each for each in descriptions for line in self.lines.get(each.row, ())}
        return (self._found_again(moved, engine) if moved and engine.grammar else {}) | exact

    def _found_again(self, moved: list[Typed], engine: Engine) -> dict[int, Typed]:
        assert engine.grammar
        subject, used = engine.grammar.book.subject, engine.named_fields

        def identity(key: str, cells: dict[str, str]) -> tuple[str, ...]:
            return key, *(cells.get(name, "") for name in used)

        wanted = {identity(each.key, each.cells): each for each in moved if each.key or subject in each.cells}
        rows = zip(self.source.examples, self.source.first_lines(), self.source.keys(), strict=False)
        found = ((line, wanted.get(identity(key, cells_of(table)))) for (table, text), line, key in rows if not text)
        return {line: each for line, each in found if each}
