"""How much of the texts' content their rows support, and which sentences are the factual part."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from t2t.data.corpus import Corpus, Example, Record
from t2t.data.markup import well_formed
from t2t.data.tokens import detokenize
from t2t.planning.facts import Text, form_of, is_word, items_of
from t2t.planning.relevance import stem_of, stems_of

USUAL = 0.1  # a word in this share of the texts is phrasing, and not content
EVERYWHERE = 0.5


class Sentence(NamedTuple):
    tokens: list[str]
    supported: int  # words that the row has, or that go with one of its columns
    unsupported: int  # other words, less the phrasing

    @property
    def is_factual(self) -> bool:
        return self.supported > 0 and self.unsupported <= self.supported


class Support:
    def __init__(self, tables: Sequence[list[Record]], texts: Sequence[Text], tied: Collection[str]) -> None:
        self.tied = set(tied)
        self.uses = Counter[str]()
        for text in texts:
            self.uses.update(stems_of(text.tokens))
        self.text_count = len(texts)
        self.sentences = [each for pair in zip(tables, texts, strict=True) for each in self.sentences_of(*pair)]
        self.supported = sum(sentence.supported for sentence in self.sentences)

    @property
    def share(self) -> float:
        return self.supported / max(self.supported + sum(sentence.unsupported for sentence in self.sentences), 1)

    @property
    def factual_share(self) -> float:
        """Of the supported words, those that stand in factual sentences."""
        return sum(sentence.supported for sentence in self.sentences if sentence.is_factual) / max(self.supported, 1)

    def example(self) -> str:
        """A sentence that no row could have given."""
        return detokenize(max(self.sentences[:50], key=lambda each: (not each.supported, each.unsupported)).tokens)

    def sentences_of(self, table: list[Record], text: Text) -> list[Sentence]:
        given = self.tied.union(*(stems_of(tokens) for _, tokens in table))
        sentences = []
        for places in text.sentences():
            stems = [stem_of(text.forms[place]) for place in places if is_word(text.forms[place])]
            others = [stem for stem in stems if stem not in given]
            content = [stem for stem in others if self.uses[stem] < USUAL * self.text_count]
            sentences.append(Sentence(text.tokens[places.start : places.stop], len(stems) - len(others), len(content)))
        return sentences

    def factual_part(self, corpus: Corpus) -> Corpus:
        """A row that has none is left without a text."""
        examples = []
        for row, table in enumerate(corpus.tables()):
            sentences = self.sentences_of(table, Text(corpus.text(row)))
            kept = [each for each in sentences if each.is_factual or not (each.supported or each.unsupported)]
            tokens = [token for each in kept for token in each.tokens]
            text = [piece.token for piece in well_formed(tokens)] if any(each.is_factual for each in kept) else []
            examples.append(Example(table, text))
        return Corpus.from_examples(examples, corpus.pretokenized, corpus.fields)

    def claims(self, words: Sequence[str], tables: Sequence[list[Record]]) -> list[str]:
        """Where texts do not follow from rows, a word is a claim unless most texts have it and no cell is it."""
        items = (stems_of(item) for table in tables for _, tokens in table for item in items_of(tokens))
        values = {stem for stems in items if len(stems) == 1 for stem in stems if len(stem) > 1}

        def is_claim(form: str) -> bool:
            is_everywhere = self.uses[stem_of(form)] >= EVERYWHERE * self.text_count
            return not (is_everywhere and form.isalpha() and stem_of(form) not in values)

        return [word for word in words if is_word(form_of(word)) and is_claim(form_of(word))]
