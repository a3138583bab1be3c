"""What the network is trained on: each row's plan, and its text with a marker in place of each value."""

import itertools

import numpy as np

from t2t.data.corpus import Corpus, Example, sorted_set
from t2t.planning.facts import Text
from t2t.planning.learning import Learned
from t2t.planning.phrasebook import Field
from t2t.planning.planner import SIGN, marker, record_of
from t2t.planning.templates import Template, add_final_stops, said_in


def examples_of(learned: Learned, corpus: Corpus) -> Corpus:
    """Sentences that say no fact are left out, since boilerplate needs no search."""
    examples: list[Example] = []
    for start in range(0, len(corpus), 1000):
        part = corpus.select(range(start, min(start + 1000, len(corpus))))
        templates = [learned.delexicaliser(table, Text(part.text(row))) for row, table in enumerate(part.tables())]
        add_final_stops(templates)
        examples += (_example(template, learned) for template in templates)
    usable = [example for example in examples if example.table and example.text]
    return Corpus.from_examples(usable or _placeholders(corpus), corpus.pretokenized)


def _placeholders(corpus: Corpus) -> list[Example]:
    """For texts that say no cell at all. Their phrasebook is empty, so the network is never asked."""
    return [Example([(name, [marker(name)])], [marker(name)]) for name, _ in corpus.table(0)]


def _example(template: Template, learned: Learned) -> Example:
    kept = (each for each in template.sentences if said_in(each.symbols))
    symbols = list(itertools.chain.from_iterable((*each.symbols, *each.end) for each in kept))
    said = {*said_in(symbols), *(symbol.quoted.cell.field for symbol in symbols if symbol.quoted)}
    fields = learned.book.fields
    table = [
        record_of(name, cell.tokens, fields.get(name) or Field(), learned.delexicaliser.language)
        for name, cell in sorted(template.cells.items(), key=lambda pair: pair[1].record)
        if name in said or (name in fields and (not fields[name].required or cell.value in fields[name].unsaid))
    ]
    return Example(table, [marker(each.quoted.cell.field) if each.quoted else str(each.piece) for each in symbols])


def words_of(examples: Corpus, fewest_uses: int, most: int) -> list[str]:
    """The tokens of plans, and the words that are not rare."""
    texts = np.repeat(np.arange(len(examples)), examples.text_lengths) << 32 | examples.text_symbols
    tables = np.repeat(np.arange(len(examples)), examples.table_lengths) << 32 | examples.table_symbols
    uses = np.bincount(sorted_set(np.concatenate([texts, tables])) & 0xFFFFFFFF, minlength=len(examples.words))
    ranked = [(examples.words[symbol], uses[symbol]) for symbol in np.argsort(-uses, kind="stable").tolist()]
    kept = [word for word, count in ranked if count >= fewest_uses]
    return [word for word in kept if word.startswith(SIGN)] + [word for word in kept if not word.startswith(SIGN)][
        :most
    ]
