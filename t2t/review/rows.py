"""What there is to show about each row: its text, the text's sources and faults, and the attention behind each word."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from t2t.data.corpus import Corpus, Example, Record, offsets_of
from t2t.data.faithfulness import Trace
from t2t.data.markup import is_tag, visible
from t2t.data.tokens import bare, detokenize, spellings, tokenize_lines
from t2t.data.vocabulary import FIRST_WORD
from t2t.inference.engine import Engine
from t2t.inference.results import Written
from t2t.phrasebook.writing.planner import marker

BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}  # the Penn Treebank's


@dataclass
class Explanation:
    number: int  # counted from 1 below the header
    records: list[tuple[str, str]]  # field and value
    blanks: list[str]  # the columns that the row leaves empty
    words: list[str]  # each with the space before it
    sources: list[int | None]  # the record that each word was copied from
    flagged: list[int]  # the words that are unsupported
    unsupported: list[str]
    omitted: list[str]
    held_back: str
    cure: str
    cells: list[tuple[int, str]]  # the record and spelling of each thing that the model read
    maps: dict[str, list[list[int]]]  # [words, cells] in percent; the last is the one in use
    line: int = 0  # in the sheet
    key: str = ""
    name: str = ""
    present: str = ""  # the text that the row already has
    uses: int | None = None  # which of the wording's lists of uses the text has
    owners: list[int | None] = field(default_factory=list)  # the use that wrote each word


def explain(
    engine: Engine, number: int, table: list[Record], text: Written, columns: Sequence[str], with_maps: bool = True
) -> Explanation:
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
        number=number,
        records=[(name, detokenize(shown(value))) for name, value in table],
        blanks=[column for column in columns if column not in dict(table)],
        words=[_without_tag(word) if engine.layout.is_html else word for word in spellings(shown(tokens))],
        sources=trace.records,
        flagged=[index for index, is_wrong in enumerate(trace.unsupported) if is_wrong],
        unsupported=[" ".join(shown(span.split(" "))) for span in text.result.unsupported],
        omitted=text.result.omitted,
        held_back=text.result.held_back,
        cure=text.result.cure,
        cells=[(record, bare(detokenize(shown(own)))) for record, own in cells],
        maps={name: np.rint(100 * weights).astype(int).tolist() for name, weights in maps.items()},
    )


def _without_tag(word: str) -> str:
    """A free text's tag is a token of its own."""
    return visible(word, is_html=True)[0] if is_tag(word.strip()) else word


def words_of(engine: Engine, text: str) -> tuple[list[str], list[int]]:
    """The tokens that a reader sees, and the place in the text of each one's last character."""
    shown, places = visible(text, engine.layout.is_html)
    tokens = shown.split() if engine.vocabulary.pretokenized else tokenize_lines(shown)
    lasts, stop = [], 0
    for word in map(bare, tokens):
        stop = shown.index(word, stop) + len(word) if word.strip() else stop
        lasts.append(places[stop - 1][0] if word.strip() else -1)
    return tokens, lasts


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
