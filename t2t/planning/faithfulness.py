"""Where a text's words came from, and which of its facts its table lacks."""

import itertools
from typing import NamedTuple

import numpy as np

from t2t.data.corpus import Record
from t2t.data.facts import fact_form, supported_forms
from t2t.data.tokens import GLUE, detokenize, spellings
from t2t.data.vocabulary import UNKNOWN, Vocabulary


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
        self.vocabulary, self.facts = vocabulary, set(vocabulary.facts)
        self.ids_of_form: dict[str, list[int]] = {}
        self.fact_ids = vocabulary.word_ids(vocabulary.facts)
        for word, index in zip(vocabulary.facts, self.fact_ids.tolist(), strict=True):
            self.ids_of_form.setdefault(fact_form(word), []).append(index)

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
        cells = [(token, record) for record, (_, value) in enumerate(table) for token in value]
        rare = self.vocabulary.word_ids(tokens) == UNKNOWN
        records: list[int | None] = []

        def run_length(start: int, place: int) -> int:
            same = (
                cell == (token, cells[place][1]) for token, cell in zip(tokens[start:], cells[place:], strict=False)
            )
            return sum(1 for _ in itertools.takewhile(bool, same))

        while (start := len(records)) < len(tokens):
            places = [place for place, (token, _) in enumerate(cells) if token == tokens[start]]
            length, _, place = max(((run_length(start, p), p == attended[start], p) for p in places), default=(0, 0, 0))
            run, record = tokens[start : start + length], cells[place][1]
            if run and (run == table[record][1] or rare[start : start + length].any() or self.facts.intersection(run)):
                records += [record] * length
            else:
                records.append(None)
        supported = supported_forms(table)
        return Trace(records, [token in self.facts and fact_form(token) not in supported for token in tokens])


def copied_spans(tokens: list[str], trace: Trace, table: list[Record]) -> list[Span]:
    spans, end = [], 0
    for record, group in itertools.groupby(zip(trace.records, spellings(tokens), strict=True), lambda pair: pair[0]):
        written = "".join(spelling for _, spelling in group)
        end, text = end + len(written), written.lstrip(" ")
        if record is not None:
            spans.append(Span(text, table[record][0], end - len(text), end))
    return spans


def unsupported_spans(tokens: list[str], trace: Trace) -> list[str]:
    """Neighbouring unsupported words are one span, also across the glued marks in `20-25`."""
    flags = list(trace.unsupported)
    for n in range(1, len(tokens) - 1):
        flags[n] |= flags[n - 1] and flags[n + 1] and tokens[n].startswith(GLUE) and tokens[n].endswith(GLUE)
    groups = itertools.groupby(zip(flags, tokens, strict=True), lambda pair: pair[0])
    return list(dict.fromkeys(detokenize([token for _, token in group]) for flagged, group in groups if flagged))
