"""Which words state a fact about a row, as learned from how the training texts use them."""

from dataclasses import replace

import numpy as np

from t2t.data.corpus import Corpus, Record
from t2t.data.field_names import name_words
from t2t.data.tokens import bare
from t2t.data.vocabulary import symbols_by_table

BOILERPLATE_SHARE = 0.2


def fact_form(token: str) -> str:
    """The form in which a text's word is looked for in its table. `1,200` is `1200`."""
    return bare(token).casefold().replace(",", "")


def has_digit(token: str) -> bool:
    return any(map(str.isdigit, token))


def supported_forms(table: list[Record]) -> set[str]:
    return {fact_form(token) for field, tokens in table for token in (*tokens, *name_words(field))}


def fact_words(corpus: Corpus, words: list[str]) -> list[str]:
    """Numbers that are not boilerplate, and words that texts use when their table has them and seldom otherwise."""
    forms, form_of = np.unique(np.array([fact_form(word) for word in corpus.words], object), return_inverse=True)
    folded = replace(
        corpus,
        words=list(forms),
        table_symbols=form_of[corpus.table_symbols],
        text_symbols=form_of[corpus.text_symbols],
    )
    size, example = len(forms), np.arange(len(corpus))
    in_tables = np.unique(np.repeat(example, corpus.table_lengths) * size + folded.table_symbols)
    in_texts = np.unique(np.repeat(example, corpus.text_lengths) * size + folded.text_symbols)
    tables, texts, both = (
        np.bincount(pairs % size, minlength=size)
        for pairs in (in_tables, in_texts, np.intersect1d(in_tables, in_texts, True))
    )

    when_present, when_absent = both / tables.clip(1), (texts - both) / (len(corpus) - tables).clip(1)
    copied = dict(zip(forms, (2 * both > texts) & (when_absent < 0.1 * when_present), strict=True))
    boilerplate = dict(zip(forms, (2 * both <= texts) & (texts - both >= BOILERPLATE_SHARE * len(corpus)), strict=True))

    def is_fact(form: str) -> bool:
        return not boilerplate.get(form) if has_digit(form) else bool(copied.get(form)) and any(map(str.isalpha, form))

    return [word for word in words if is_fact(fact_form(word))]


def copyable_share(corpus: Corpus) -> float:
    """The share of the texts' tokens that their own table has."""
    in_cells, in_texts = symbols_by_table(corpus)
    return float(np.isin(in_texts, in_cells).mean())
