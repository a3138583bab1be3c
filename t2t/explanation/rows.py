"""What there is to show about each row: its text, the text's sources, and the attention behind each word."""

from dataclasses import dataclass, field

import numpy as np
import torch

from t2t.data.batches import Batcher
from t2t.data.corpus import Corpus
from t2t.data.tokens import bare, detokenize, spellings
from t2t.data.transfer import to_device
from t2t.data.vocabulary import START
from t2t.decoding.faithfulness import FactChecker, unsupported_spans
from t2t.decoding.generation import search_tables, tokens_of
from t2t.decoding.search import Search
from t2t.decoding.stepper import ModelStepper
from t2t.model.table_to_text import TableToText


@dataclass
class Explanation:
    records: list[tuple[str, str]] = field(default_factory=list)  # field and value
    cells: list[tuple[int, str]] = field(default_factory=list)  # the record and spelling of each token that was read
    words: list[str] = field(default_factory=list)  # each with the space before it
    sources: list[int | None] = field(default_factory=list)  # the record that each word was copied from
    flagged: list[bool] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    maps: dict[str, list[list[float]]] = field(default_factory=dict)  # [words, cells]; the last is the one in use


def explain_rows(model: TableToText, corpus: Corpus, search: Search) -> list[Explanation]:
    batcher, checker = Batcher(corpus, model.vocabulary, model.settings), FactChecker(model.vocabulary)
    rows = [Explanation() for _ in range(len(corpus))]
    for example, table, hypotheses in search_tables(model, batcher, search, 64):
        for best in hypotheses[:1]:
            tokens = tokens_of(best, table, model.vocabulary)
            trace = checker.trace(tokens, best.sources, table)
            rows[example] = Explanation(
                records=[(name, detokenize(value)) for name, value in table],
                cells=[(record, bare(token)) for record, (_, value) in enumerate(table) for token in value][
                    : batcher.cut
                ],
                words=spellings(tokens),
                sources=trace.records,
                flagged=trace.unsupported,
                unsupported=unsupported_spans(tokens, trace),
                maps=_attention_maps(model, batcher, example, best.ids),
            )
    return rows


@torch.inference_mode()
def _attention_maps(model: TableToText, batcher: Batcher, example: int, ids: list[int]) -> dict[str, list[list[float]]]:
    """Walk the decoder along its chosen text again, since the search keeps no attention."""
    stepper = ModelStepper(model, to_device(batcher.tables(batcher.corpus.select([example])), model.device))
    only, history, states = np.array([0]), np.array([[START, *ids]]), []
    for length in range(1, len(ids) + 1):
        stepper.advance(only, only, history[:, :length], 1, True)
        states.append(stepper.state[0])
    maps = model.attention.maps(torch.cat(states), stepper.memory.keys) if states else {}
    return {name: weights.double().round(decimals=3).tolist() for name, weights in maps.items()}
