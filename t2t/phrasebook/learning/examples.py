"""What a network is trained on: each row's plan, and its text with a marker in place of each value."""

import itertools
from collections.abc import Callable, Iterable

import numpy as np

from t2t.data.corpus import Corpus, Example, Record, sorted_set
from t2t.data.tokens import detokenize
from t2t.phrasebook.learning.reading import Reader
from t2t.phrasebook.learning.sentences import with_final_stops
from t2t.phrasebook.learning.symbols import Text, said_in, wording_of
from t2t.phrasebook.notation import Slot, pieces_of, tokens_of
from t2t.phrasebook.writing.planner import SIGN, Planner, marker

WINDOW = 1000  # rows that are held as sentences at once

Mapper = Callable[[Callable[[int], list[Example]], range], Iterable[list[Example]]]


def examples_of(corpus: Corpus, reader: Reader, planner: Planner, mapping: Mapper = map) -> Corpus:
    """Sentences that say no fact are left out, since they leave no choice. `mapping` may work on several cores."""

    def window(start: int) -> list[Example]:
        part = corpus.select(range(start, min(start + WINDOW, len(corpus))))
        tables = part.tables()
        rows = ({name: tuple(tokens) for name, tokens in table} for table in tables)
        texts, _ = with_final_stops([reader.read(row, detokenize(part.text(at))) for at, row in enumerate(rows)])
        return [_example(table, text, planner) for table, text in zip(tables, texts, strict=True)]

    examples = itertools.chain.from_iterable(mapping(window, range(0, len(corpus), WINDOW)))
    usable = [example for example in examples if example.table and example.text]
    # Where texts say no cell at all the phrasebook is empty, and the network is never asked.
    placeholders = (Example([(name, [marker(name)])], [marker(name)]) for name, _ in corpus.table(0))
    return Corpus.from_examples(usable or placeholders, corpus.pretokenized)


def _example(table: list[Record], text: Text, planner: Planner) -> Example:
    language = planner.language
    kept = [each.symbols + each.end for each in text if said_in(each.symbols)]
    said = {name for symbols in kept for name in said_in(symbols)}
    steps = (step for step in planner(table)[1] if step.hint and (step.field in said or not step.is_required))
    tokens = (x for symbols in kept for x in tokens_of(pieces_of(wording_of(symbols, language)), language.pretokenized))
    return Example(
        [(step.field, [marker(step.field), step.hint]) for step in steps],
        [marker(token.field) if isinstance(token, Slot) else str(token) for token in tokens],
    )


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
