"""A written text word by word: the cell that each was copied from, and the attention behind it."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from t2t.data.corpus import Corpus, Example, Record, offsets_of
from t2t.data.faithfulness import Trace
from t2t.data.markup import is_tag, visible
from t2t.data.tokens import bare, detokenize, spellings
from t2t.data.vocabulary import FIRST_WORD
from t2t.inference.engine import Engine
from t2t.inference.results import Written
from t2t.phrasebook.writing.planner import marker
from t2t.web.wording import words_of

BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}  # the Penn Treebank's


@dataclass
class Explanation:
    records: list[tuple[str, str]]  # field and value
    words: list[str]  # each with the space before it
    sources: list[int | None]  # the record that each word was copied from
    wrong: list[int]  # the words that are unsupported
    unsupported: list[str]
    cells: list[tuple[int, str]]  # the record and spelling of each thing that the model read
    maps: dict[str, list[list[int]]]  # [words, cells] in percent; the last is the one in use


def explain(engine: Engine, table: list[Record], text: Written, with_maps: bool = True) -> Explanation:
    """A model without the papers' attention gets no heat maps."""

    def shown(tokens: Iterable[str]) -> list[str]:
        return [BRACKETS.get(token.lower(), token) if engine.vocabulary.pretokenized else token for token in tokens]

    tokens, trace = text.traced or _traced(engine, table, text)
    cells: list[tuple[int, list[str]]] = []
    maps = _heat_maps(engine, text) if tokens and text.ids and with_maps else {}
    if maps and engine.grammar:  # the network reads whole cells, and writes a value in one step
        records = {name: record for record, (name, _) in enumerate(table)}
        starts = offsets_of(np.array([len(own) for _, own in text.read]))[:-1]
        starts = starts[starts < (engine.settings.max_table_tokens or np.inf)]
        cells = [(records[name], table[records[name]][1]) for name, _ in text.read[: len(starts)]]
        steps = _steps(engine, table, tokens, trace, text.ids)
        maps = {name: np.add.reduceat(weights[steps], starts, 1) for name, weights in maps.items()}
    elif maps:
        cells = [(record, [token]) for record, (_, value) in enumerate(table) for token in value]
        cells = cells[: engine.settings.max_table_tokens]
    return Explanation(
        records=[(name, detokenize(shown(value))) for name, value in table],
        words=[_without_tag(word) if engine.layout.is_html else word for word in spellings(shown(tokens))],
        sources=trace.records,
        wrong=[index for index, is_wrong in enumerate(trace.unsupported) if is_wrong],
        unsupported=[" ".join(shown(span.split(" "))) for span in text.result.unsupported],
        cells=[(record, bare(detokenize(shown(own)))) for record, own in cells],
        maps={name: np.rint(100 * weights).astype(int).tolist() for name, weights in maps.items()},
    )


def _without_tag(word: str) -> str:
    """A free text's tag is a token of its own."""
    return visible(word, is_html=True)[0] if is_tag(word.strip()) else word


def _traced(engine: Engine, table: list[Record], text: Written) -> tuple[list[str], Trace]:
    """A derived text has only spans, which are places among its characters."""
    tokens, lasts = words_of(engine, text.result.text)
    records = {name: record for record, (name, _) in enumerate(table)}
    by_place = {at: records[span.field] for span in text.result.spans for at in range(span.start, span.end)}
    return tokens, Trace(list(map(by_place.get, lasts)), [False] * len(tokens))


def _steps(engine: Engine, table: list[Record], tokens: list[str], trace: Trace, ids: list[int]) -> list[int]:
    """For each token, the network's step that wrote it. Boilerplate, which no step wrote, takes the one before."""
    own = [
        token if record is None else marker(table[record][0])
        for token, record in zip(tokens, trace.records, strict=True)
    ]
    words = engine.vocabulary.words
    written = [words[each - FIRST_WORD] if 0 <= each - FIRST_WORD < len(words) else "" for each in ids]
    steps = np.zeros(len(tokens), int)
    for start, step, size in difflib.SequenceMatcher(None, own, written, autojunk=False).get_matching_blocks():
        steps[start : start + size] = range(step, step + size)
    return np.maximum.accumulate(steps).tolist()


def _heat_maps(engine: Engine, text: Written) -> dict[str, np.ndarray]:
    corpus = Corpus.from_examples([Example(text.read, [])])
    return engine.heat_maps(engine.batcher(corpus).tables(corpus), text.ids)
