"""What there is to show about each row: its text, the text's sources, and the attention behind each word."""

from dataclasses import dataclass, field

import torch

from t2t.data.batches import Batcher
from t2t.data.corpus import Corpus
from t2t.data.tokens import bare, detokenize, spellings
from t2t.data.vocabulary import START
from t2t.inference.decoder import AttentionDecoder, Rows
from t2t.inference.engine import Engine
from t2t.inference.generation import tokens_of
from t2t.inference.search import Search
from t2t.model.table_to_text import TableToText
from t2t.model.transfer import to_device
from t2t.planning.faithfulness import unsupported_spans
from t2t_kernels import Ragged


@dataclass
class Explanation:
    records: list[tuple[str, str]] = field(default_factory=list)  # field and value
    cells: list[tuple[int, str]] = field(default_factory=list)  # the record and spelling of each token that was read
    words: list[str] = field(default_factory=list)  # each with the space before it
    sources: list[int | None] = field(default_factory=list)  # the record that each word was copied from
    flagged: list[bool] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    maps: dict[str, list[list[float]]] = field(default_factory=dict)  # [words, cells]; the last is the one in use


def explain_rows(engine: Engine, corpus: Corpus, search: Search) -> list[Explanation]:
    """A model without the papers' attention gets no heat maps."""
    model, batcher = engine.model, Batcher(corpus, engine.model.vocabulary, engine.model.settings)
    decoder = AttentionDecoder(model) if isinstance(model, TableToText) else None
    rows = [Explanation() for _ in range(len(corpus))]
    for example, table, hypotheses in engine.search(batcher, search, 64):
        for best in hypotheses[:1]:
            tokens = tokens_of(best, table, model.vocabulary)
            trace = engine.checker.trace(tokens, best.sources, table)
            rows[example] = Explanation(
                records=[(name, detokenize(value)) for name, value in table],
                cells=[(record, bare(token)) for record, (_, value) in enumerate(table) for token in value][
                    : batcher.cut
                ],
                words=spellings(tokens),
                sources=trace.records,
                flagged=trace.unsupported,
                unsupported=unsupported_spans(tokens, trace),
                maps=_attention_maps(engine, decoder, batcher, example, best.ids) if decoder and tokens else {},
            )
    return rows


@torch.inference_mode()
def _attention_maps(
    engine: Engine, decoder: AttentionDecoder, batcher: Batcher, example: int, ids: list[int]
) -> dict[str, list[list[float]]]:
    """Walk the decoder along its chosen text again, since the search keeps no attention."""
    tables, device, states = batcher.tables(batcher.corpus.select([example])), engine.model.device, []
    layout, cells = Ragged.from_lengths([1], device), engine.cells_of(tables).ids[None].to(device)
    with engine.runtime.autocast():
        shared, state = decoder.start(to_device(tables, device))
        for previous in torch.tensor([START, *ids[:-1]], device=device).split(1):
            state, _ = decoder.step(shared, state, Rows(layout, layout.offsets[:1], previous, cells, None, 1))
            states.append(state[0])
        maps = decoder.model.attention.maps(torch.cat(states), shared[0].keys)
    return {name: weights.double().round(decimals=3).tolist() for name, weights in maps.items()}
