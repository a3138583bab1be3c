"""Where a text's words came from, and which of its facts its table lacks."""

import itertools
from typing import NamedTuple

import numpy as np

from t2t.data.corpus import Record
from t2t.data.facts import supported_forms
from t2t.data.quotes import Text, facts_of
from t2t.data.tokens import GLUE, bare, detokenize, form_of
from t2t.data.vocabulary import Vocabulary

Place = tuple[int, int, int]  # a token's record, its index in the value, and its index in the table


class Span(NamedTuple):
    """`text[start:end]` was copied from `field`."""

    text: str
    field: str
    start: int
    end: int


class Trace(NamedTuple):
    """For each token of a text."""

    records: list[int | None]  # the record that it was copied from
    unsupported: list[bool]


class FactChecker:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.facts = set(vocabulary.facts)
        self.ordinary_words = set(vocabulary.words) - self.facts
        self.ids_of_form: dict[str, list[int]] = {}
        self.fact_ids = vocabulary.word_ids(vocabulary.facts)
        for word, index in zip(vocabulary.facts, self.fact_ids.tolist(), strict=True):
            self.ids_of_form.setdefault(form_of(word), []).append(index)

    def forbidden(self, tables: list[list[Record]]) -> np.ndarray:
        """For each table, a bit for each word: set for the facts that the table lacks."""
        mask = np.zeros((len(tables), self.vocabulary.word_count), bool)
        mask[:, self.fact_ids] = True
        for row, table in zip(mask, tables, strict=True):
            row[[index for form in supported_forms(table) for index in self.ids_of_form.get(form, ())]] = False
        return np.packbits(mask, 1, "little")

    def trace(self, tokens: list[str], attended: list[int], table: list[Record]) -> Trace:
        """`attended` is each token's likeliest place in the table, or -1.

        A run of tokens counts as copied if it is a whole value or holds a fact, so a stray `the` does not.
        """
        places: dict[str, list[Place]] = {}
        cell = itertools.count()
        for record, (_, value) in enumerate(table):
            for index, token in enumerate(value):
                places.setdefault(token, []).append((record, index, next(cell)))

        records: list[int | None] = [None] * len(tokens)
        for start, token in enumerate(tokens):
            if token in places and records[start] is None:
                record, length = _likeliest_run(tokens, start, table, places[token], attended)
                run = tokens[start : start + length]
                if run == table[record][1] or not self.ordinary_words.issuperset(run):
                    records[start : start + length] = [record] * length

        if lacking := self.facts.intersection(tokens).difference(places):
            supported = supported_forms(table)
            lacking = {token for token in lacking if form_of(token) not in supported}
        return Trace(records, [token in lacking for token in tokens])


def _likeliest_run(
    tokens: list[str], start: int, table: list[Record], places: list[Place], attended: list[int]
) -> tuple[int, int]:
    """The record and length of the match from `start` that the model attended to most, or else of the longest."""
    best = (0, 0, 0)
    for record, index, cell in places:
        value = table[record][1]
        most = min(len(value) - index, len(tokens) - start)
        length = 1
        while length < most and value[index + length] == tokens[start + length]:
            length += 1
        if len(places) == 1:
            return record, length
        hits = sum(1 for offset in range(length) if attended[start + offset] == cell + offset)
        best = max(best, (hits, length, record))
    _, length, record = best
    return record, length


def unquoted_fields(tokens: list[str], table: list[Record], required: set[str]) -> list[str]:
    """Without a plan, a required field counts as said only if each of its items is quoted."""
    if not required:
        return []
    text = Text(tokens)
    missing = (
        fact.field for fact in facts_of(table, required) if fact.field in required and not any(text.quotes(fact))
    )
    return list(dict.fromkeys(missing))


def copied_spans(tokens: list[str], records: list[int | None], table: list[Record]) -> list[Span]:
    spans = []
    start = written = 0  # tokens, and the characters that they make
    for record, run in itertools.groupby(records):
        stop = start + len(list(run))
        if start:  # the token before decides whether a space comes first
            piece = detokenize(tokens[start - 1 : stop])[len(bare(tokens[start - 1])) :]
        else:
            piece = detokenize(tokens[:stop])
        written += len(piece)
        if record is not None:
            text = piece.lstrip(" ")
            spans.append(Span(text, table[record][0], written - len(text), written))
        start = stop
    return spans


def unsupported_spans(tokens: list[str], trace: Trace) -> list[str]:
    """Neighbouring unsupported words are one span, also across the glued marks in `20-25`."""
    if not any(trace.unsupported):
        return []
    flags = list(trace.unsupported)
    for n in range(1, len(tokens) - 1):
        flags[n] |= flags[n - 1] and flags[n + 1] and tokens[n].startswith(GLUE) and tokens[n].endswith(GLUE)
    groups = itertools.groupby(zip(flags, tokens, strict=True), lambda pair: pair[0])
    return list(dict.fromkeys(detokenize([token for _, token in group]) for flagged, group in groups if flagged))
