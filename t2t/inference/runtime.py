"""Generation on the compiled runtime, which needs no torch."""

from typing import Any

import numpy as np

from t2t import _runtime
from t2t.config.hardware import CPU_PRECISIONS, Hardware
from t2t.config.settings import Settings
from t2t.data.arrays import MAX_POSITION, TableArrays
from t2t.data.field_names import NAME_BUCKETS
from t2t.data.vocabulary import Vocabulary
from t2t.errors import needing_packages
from t2t.inference.engine import Engine, Named
from t2t.inference.fast_path import Tensors
from t2t.inference.folder import Description
from t2t.inference.search import Search

# Threads that take whole tables meet only at the end of a call, so calls are long. Ctrl-C waits for one.
ROWS_PER_THREAD_AND_CALL = 2560


def architecture_of(settings: Settings, vocabulary: Vocabulary) -> Named:
    """All that the runtime checks the tensors against."""
    as_they_are = (
        *("word_size", "field_size", "position_size", "hidden_size"),
        *("encoder", "fields", "attention", "attention_scale", "within_records", "copying", "field_names"),
    )
    return {name: getattr(settings, name) for name in as_they_are} | {
        "word_count": vocabulary.word_count,
        "field_count": vocabulary.field_count,
        "position_count": MAX_POSITION + 1,
        "name_part_count": NAME_BUCKETS,
        "labeller": settings.has_labeller,
        "crf": settings.labeller == "crf",
        "autoencoder": bool(settings.autoencoder_weight),
        "multilabel": bool(settings.multilabel_weight),
    }


class RuntimeEngine(Engine):
    def __init__(
        self, description: Description, weights: Tensors, hardware: Hardware, screen: Tensors | None = None
    ) -> None:
        hardware.check_precision("cpu", CPU_PRECISIONS)
        super().__init__(description, description.settings.copying)
        self.weights = weights
        self.hardware = hardware
        architecture = architecture_of(self.settings, self.vocabulary)
        self.screen = screen or {}
        self.precision = hardware.exact().precision
        self.instructions = _runtime.instructions_for(self.precision)
        tensors = {**weights, **self.screen}
        self.compiled = _runtime.library().Model(architecture=architecture, tensors=tensors, precision=self.precision)
        self._module: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        """The weights are packed again, since the other process may be on another processor."""
        return RuntimeEngine, (self.description, self.weights, self.hardware, self.screen)

    def tables_per_call(self, search: Search) -> int:
        if self.compiled.is_small:
            return self.hardware.thread_count() * max(ROWS_PER_THREAD_AND_CALL // search.beam, 1)
        return super().tables_per_call(search)

    def search_tables(self, tables: TableArrays, rules: Named, search: Search) -> list[list[Named]]:
        threads = self.hardware.thread_count()
        return self.compiled.search(
            tables=self.named(tables), rules=rules, threads=threads, batch_size=search.batch_size
        )

    def heat_maps(self, table: TableArrays, text: list[int]) -> dict[str, np.ndarray]:
        steps = [dict(step) for step in self.compiled.heat_maps(table=self.named(table), text=text)]
        return {name: np.array([step[name] for step in steps]) for name in steps[0]}

    def label_scores(self, tables: TableArrays) -> np.ndarray:
        return self.compiled.label_scores(tables=self.named(tables), threads=self.hardware.thread_count())

    def weight(self, name: str) -> np.ndarray:
        return self.weights[name]

    def module(self) -> Any:
        if self._module is None:
            with needing_packages("Model.module"):
                from t2t.model.building import model_of
            self._module = model_of(self.settings, self.vocabulary, self.weights, self.hardware.backend)
        return self._module

    def describe(self) -> str:
        threads = self.hardware.thread_count()
        noun = "thread" if threads == 1 else "threads"
        precision = "float32" if self.precision == "fp32" else f"{self.precision} ({self.instructions})"
        screened = "screened " if self.screen else ""
        return f"Back end: cpu ({_runtime.instruction_set()}, {threads} {noun}), {screened}{precision} on cpu"
