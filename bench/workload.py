"""The batches that every contender is timed on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from t2t.config.presets import preset_settings
from t2t.config.settings import Settings
from t2t.data.arrays import epoch_batches
from t2t.data.builtin import invented_people
from t2t.data.corpus import Corpus, Example
from t2t.data.vocabulary import Vocabulary
from t2t.model.batch import Batch, TensorBatcher
from t2t.model.ladder import Ladder
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training.data import TrainingData, prepare_data

SMALL_MODEL = {"batch_size": 64, "hidden_size": 192, "word_size": 96}
TOY = {"word_size": 8, "field_size": 4, "hidden_size": 12, "batch_size": 3, "max_table_tokens": 6, "max_words": 40}


def generated_examples(count: int, text_length: int = 26, seed: int = 0) -> Iterator[Example]:
    """WikiBio's shape: about 53 table tokens in 12 records and 26 text tokens, with Zipf's law over 400,000 words."""
    generator = np.random.default_rng(seed)

    def names(prefix: str, size: int, among: int) -> list[str]:
        return [f"{prefix}{rank}" for rank in (among ** generator.random(size)).astype(int).tolist()]

    def example() -> Example:
        fields = names("field", 2 + generator.negative_binomial(5, 1 / 3), 1480)
        table = [(field, names("w", generator.geometric(12 / 53), 400_000)) for field in fields]
        return Example(table, names("w", 1 + int(generator.gamma(6, text_length / 6)), 400_000))

    return (example() for _ in range(count))


@dataclass
class Workload:
    data: Path | None
    placement: Placement
    toy: bool = False  # sizes for a rehearsal, whose timings mean nothing
    preset: str | None = None  # one that takes its sizes from the data

    @cached_property
    def prepared(self) -> TrainingData:
        given = preset_settings(self.preset) if self.preset else {}
        sizes = SMALL_MODEL if self.preset else {}
        return prepare_data(self.data or invented_people(), None, given | sizes | {"validate_every": 0})

    @cached_property
    def source(self) -> tuple[Corpus, Vocabulary]:
        if self.data or self.preset:
            return self.prepared.examples, self.prepared.vocabulary
        words = [f"w{rank}" for rank in range(1, 41 if self.toy else 20_001)]
        corpus = Corpus.from_examples(generated_examples(6, 3) if self.toy else generated_examples(576))
        return corpus, Vocabulary(words, [f"field{rank}" for rank in range(1, 1481)])

    def settings(self, preset: str) -> Settings:
        settings = self.prepared.settings if self.preset else Settings().updated(preset_settings(preset))
        return settings.updated(TOY if self.toy else {})

    def model(
        self, preset: str, model_class: type[TableToText] = TableToText, backend: str | None = None
    ) -> TableToText:
        torch.manual_seed(0)
        model = model_class(self.settings(preset), self.source[1], backend or self.placement.hardware.backend)
        return model.to(self.placement.device)

    def ladder(self, settings: Settings) -> Ladder:
        return Ladder.fitted_to(TensorBatcher(*self.source, settings))

    def batches(self, preset: str) -> list[Batch]:
        """Up to 18 full batches on the host, in training's order."""
        settings = self.settings(preset)
        batcher = TensorBatcher(*self.source, settings)
        if self.placement.records_graphs:
            order = self.ladder(settings).epoch_batches(batcher, settings.batch_size, 0, 0)
        else:
            order = epoch_batches(batcher.table_lengths, settings.batch_size, 0, 0)
        return [batcher.batch(examples) for examples in order if len(examples) == settings.batch_size][:18]

    def typical_batch(self) -> Batch:
        batches = sorted(self.batches("structure-aware"), key=lambda batch: batch.tables.layout.tokens)
        return batches[len(batches) // 2]
