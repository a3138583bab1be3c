"""From a corpus of tables to their texts."""

from dataclasses import dataclass, field

import numpy as np
import torch

from t2t.data.batches import Batcher, similar_length_batches
from t2t.data.corpus import Corpus
from t2t.data.tokens import detokenize
from t2t.data.transfer import to_device
from t2t.data.vocabulary import FIRST_WORD
from t2t.decoding.search import Hypothesis, Search, beam_search
from t2t.decoding.stepper import ModelStepper
from t2t.errors import InputError
from t2t.model.table_to_text import TableToText


@dataclass(frozen=True)
class Result:
    text: str = ""
    score: float = 0.0  # the log-probability, after the length penalty
    truncated: bool = False  # the table was cut, or the text reached the maximum length
    tokens: list[str] = field(default_factory=list, repr=False)


def search_of(
    model: TableToText, beam: int | None = None, min_length: int = 1, max_length: int | None = None
) -> Search:
    settings = model.settings
    if settings.labeller_only:
        raise InputError("This model was trained with --labeller-only, so it writes no text. Train one without.")
    if max_length and min_length > max_length:
        raise InputError(f"--min-length {min_length} is above --max-length {max_length}. Lower it.")
    longest = max_length or max(settings.max_length or 100, min_length)
    return Search(beam or settings.beam, longest, min_length, settings.length_penalty)


@torch.inference_mode()
def generate(model: TableToText, corpus: Corpus, search: Search, batch_size: int = 64) -> list[Result]:
    """One result per example, in order. An empty table gets an empty text."""
    batcher = Batcher(corpus, model.vocabulary, model.settings)
    results = [Result()] * len(corpus)
    filled = np.flatnonzero(batcher.table_lengths)
    for batch in similar_length_batches(batcher.table_lengths[filled], batch_size):
        part = batcher.corpus.select(filled[batch])
        stepper = ModelStepper(model, to_device(batcher.tables(part), model.device))
        for row, hypotheses in enumerate(beam_search(stepper, len(part), search)):
            results[filled[batch[row]]] = _result(model, part, row, hypotheses[0], batcher.cut)
    return results


def _result(model: TableToText, part: Corpus, row: int, hypothesis: Hypothesis, cut: int) -> Result:
    cells = [token for _, tokens in part.table(row) for token in tokens]
    tokens = [
        cells[source] if source >= 0 else model.vocabulary.words[word - FIRST_WORD]
        for word, source in zip(hypothesis.ids, hypothesis.sources, strict=True)
    ]
    return Result(detokenize(tokens), hypothesis.score, len(cells) > cut or not hypothesis.ended, tokens)
