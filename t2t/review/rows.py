"""What there is to show about each row: its text, the text's sources and faults, and the attention behind each word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from t2t.data.corpus import Corpus, Example, Record, offsets_of
from t2t.data.tokens import bare, detokenize, spellings
from t2t.inference.engine import Engine
from t2t.inference.generation import Written
from t2t.planning.faithfulness import unsupported_spans

BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}  # the Penn Treebank's


@dataclass
class Explanation:
    number: int  # counted from 1 below the header
    records: list[tuple[str, str]]  # field and value
    blanks: list[str]  # the columns that the row leaves empty
    words: list[str]  # each with the space before it
    sources: list[int | None]  # the record that each word was copied from
    flagged: list[bool]
    unsupported: list[str]
    omitted: list[str]
    cells: list[tuple[int, str]]  # the record and spelling of each thing that the model read
    maps: dict[str, list[list[int]]]  # [words, cells] in percent; the last is the one in use


def is_flagged(text: Written) -> bool:
    return bool(text.omitted) or any(text.trace.unsupported)


def explain(engine: Engine, number: int, text: Written, columns: Sequence[str]) -> Explanation:
    """A model without the papers' attention gets no heat maps."""

    def shown(tokens: Iterable[str]) -> list[str]:
        return [BRACKETS.get(token.lower(), token) if engine.vocabulary.pretokenized else token for token in tokens]

    cells, maps = _attention(engine, text) if text.tokens else ([], {})
    return Explanation(
        number=number,
        records=[(name, detokenize(shown(value))) for name, value in text.table],
        blanks=[column for column in columns if column not in dict(text.table)],
        words=spellings(shown(text.tokens)),
        sources=text.trace.records,
        flagged=text.trace.unsupported,
        unsupported=unsupported_spans(shown(text.tokens), text.trace),
        omitted=text.omitted,
        cells=[(record, bare(detokenize(shown(tokens)))) for record, tokens in cells],
        maps={name: np.rint(100 * weights).astype(int).tolist() for name, weights in maps.items()},
    )


def _attention(engine: Engine, text: Written) -> tuple[list[tuple[int, Sequence[str]]], dict[str, np.ndarray]]:
    """Under a plan the model reads whole facts, and writes a quoted value in one step."""
    assert text.hypothesis
    if text.route is None:
        maps = _heat_maps(engine, text.table, text.hypothesis.ids)
        tokens = [(record, (token,)) for record, (_, value) in enumerate(text.table) for token in value]
        return list(tokens[: engine.settings.max_table_tokens]), maps
    draft, steps, filled = text.route
    maps = _heat_maps(engine, draft.table, text.hypothesis.ids)
    starts = offsets_of(np.array([len(tokens) for _, tokens in draft.table]))[:-1]
    starts = starts[starts < (engine.settings.max_table_tokens or np.inf)]
    cells: list[tuple[int, Sequence[str]]] = [(fact.record, fact.tokens) for fact, _ in steps[: len(starts)]]
    return cells, {name: np.add.reduceat(weights[filled.parts], starts, 1) for name, weights in maps.items()}


def _heat_maps(engine: Engine, table: list[Record], ids: list[int]) -> dict[str, np.ndarray]:
    corpus = Corpus.from_examples([Example(table, [])])
    return engine.heat_maps(engine.batcher(corpus).tables(corpus), ids)
