"""The parts of a field's name, from which a model can embed a field that it has never seen."""

import zlib
from collections.abc import Sequence

import numpy as np
import regex

NAME_PARTS, NAME_BUCKETS = 16, 4096
_WORD = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\p{N}+")


def name_words(name: str) -> list[str]:
    """`birthDate`, `birth_date` and `Birth date` all give birth and date."""
    return [word.casefold() for word in _WORD.findall(name)]


def name_parts(names: Sequence[str]) -> np.ndarray:
    """`[names, NAME_PARTS]` hashes of each name's words and then of their letter triples, filled up with 0."""
    hashes = np.zeros((len(names), NAME_PARTS), np.int64)
    for row, name in zip(hashes, names, strict=True):
        words = [f"<{word}>" for word in name_words(name)]
        parts = (words + [word[start : start + 3] for word in words for start in range(len(word) - 2)])[:NAME_PARTS]
        row[: len(parts)] = [1 + zlib.crc32(part.encode()) % (NAME_BUCKETS - 1) for part in parts]
    return hashes
