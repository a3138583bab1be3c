"""Where the embeddings and the output layers' biases start.

From a bias of zero, the quickest way to learn which classes are common is to saturate the tanh below the layer.
Little gradient passes a saturated tanh, so the rest of the network then hardly learns.
"""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from t2t.data.corpus import Corpus
from t2t.data.vocabulary import END, Vocabulary, symbols_by_table

UNSEEN_COUNT = 0.1  # so that a class that training lacks has a finite bias
MOST_EXAMPLES = 100_000  # to match against their tables, which takes memory


def start_embeddings(modules: Iterable[nn.Module], spread: float) -> None:
    """With this standard deviation, or for 0 with Xavier's, which shrinks as the vocabulary grows."""
    for module in modules:
        if isinstance(module, nn.Embedding) and spread:
            nn.init.normal_(module.weight, std=spread)
        elif isinstance(module, nn.Embedding):
            nn.init.xavier_uniform_(module.weight)


def word_log_frequencies(corpus: Corpus, vocabulary: Vocabulary, copies: bool = False) -> Tensor:
    """In the texts, each with its END: [words]. A model that `copies` need not write what its table has."""
    symbols = corpus.text_symbols
    if copies:
        corpus = corpus.select(np.arange(0, len(corpus), 1 + len(corpus) // MOST_EXAMPLES))
        in_cells, in_texts = symbols_by_table(corpus)
        symbols = corpus.text_symbols[~np.isin(in_texts, in_cells)]
    counts = np.bincount(vocabulary.word_ids(corpus.words)[symbols], minlength=vocabulary.word_count)
    counts[END] += len(corpus)
    return _log_frequencies(counts)


def field_log_frequencies(corpus: Corpus, vocabulary: Vocabulary) -> Tensor:
    """Among the records: [fields]."""
    fields = vocabulary.field_ids(corpus.fields)[corpus.record_fields]
    return _log_frequencies(np.bincount(fields, minlength=vocabulary.field_count))


def _log_frequencies(counts: np.ndarray) -> Tensor:
    smoothed = torch.from_numpy(counts) + UNSEEN_COUNT
    return (smoothed / smoothed.sum()).log()
