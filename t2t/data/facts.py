"""Which words state a fact about a row, as learned from how the training texts use them."""

import itertools
from collections import Counter

import numpy as np

from t2t.data.corpus import Corpus, Record, sorted_set
from t2t.data.field_names import name_words
from t2t.data.tokens import form_of
from t2t.data.vocabulary import symbols_by_table

BOILERPLATE_SHARE = 0.2


def has_digit(token: str) -> bool:
    return any(map(str.isdigit, token))


def supported_forms(table: list[Record]) -> set[str]:
    return {form_of(token) for field, tokens in table for token in (*tokens, *name_words(field))}


def fact_words(corpus: Corpus, words: list[str]) -> list[str]:
    """Numbers that are not boilerplate, and words that texts use when their table has them and seldom otherwise."""
    forms: dict[str, int] = {}
    form_ids = np.array([forms.setdefault(form_of(word), len(forms)) for word in corpus.words])
    size = len(corpus.words)
    example = np.arange(len(corpus))
    # Tables count in any letter case, but texts in their own, so "All" can be part of a name while "all" is not.
    in_tables = sorted_set(np.repeat(example, corpus.table_lengths) * size + form_ids[corpus.table_symbols])
    user, symbol = np.divmod(sorted_set(np.repeat(example, corpus.text_lengths) * size + corpus.text_symbols), size)
    tables = np.bincount(in_tables % size, minlength=len(forms))[form_ids]
    texts = np.bincount(symbol, minlength=size)
    wanted = user * size + form_ids[symbol]
    both = np.bincount(symbol, in_tables.take(np.searchsorted(in_tables, wanted), mode="clip") == wanted, size)

    when_present = both / tables.clip(1)
    when_absent = (texts - both) / (len(corpus) - tables).clip(1)
    copied = set(itertools.compress(corpus.words, (2 * both > texts) & (when_absent < 0.1 * when_present)))
    everywhere = (2 * both <= texts) & (texts - both >= BOILERPLATE_SHARE * len(corpus))
    boilerplate = set(itertools.compress(corpus.words, everywhere))

    def is_fact(word: str) -> bool:
        return word not in boilerplate if has_digit(word) else word in copied and any(map(str.isalpha, word))

    return list(filter(is_fact, words))


def quoted_fields(corpus: Corpus, ordinary: set[str]) -> list[str]:
    """The fields whose telling words stand inside the whole value nine times in ten that a text uses them."""
    whole: Counter[str] = Counter()
    uses: Counter[str] = Counter()
    for example in range(0, len(corpus), 1 + len(corpus) // 3000):
        text = corpus.text(example)
        counts = Counter(text)
        joined = "\n" + "\n\n".join(text) + "\n"
        for field, value in corpus.table(example):
            telling = [token for token in value if token not in ordinary]
            whole[field] += len(telling) * joined.count("\n" + "\n\n".join(value) + "\n")
            uses[field] += sum(counts[token] for token in set(telling))
    return [field for field, count in uses.items() if count >= 10 and whole[field] >= 0.9 * count]


def copyable_share(corpus: Corpus) -> float:
    """The share of the texts' tokens that their own table has."""
    in_cells, in_texts = symbols_by_table(corpus)
    return float(np.isin(in_texts, in_cells).mean())
