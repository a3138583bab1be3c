"""The engine of a PyTorch model."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from t2t.data.arrays import TableArrays
from t2t.data.vocabulary import START
from t2t.errors import InputError
from t2t.inference.engine import Engine, Named
from t2t.inference.folder import Description
from t2t.inference.pytorch.searchers import EagerSearcher, GraphedSearcher
from t2t.inference.search import Search
from t2t.model.base import TextModel
from t2t.model.batch import Tables
from t2t.model.casting import DecodingCopy
from t2t.model.placement import Placement
from t2t.model.stepping import Rows
from t2t.model.table_to_text import TableToText
from t2t.model.transfer import to_device
from t2t_kernels import Ragged, redone_after_timeout


class TorchEngine(Engine):
    def __init__(self, model: TextModel, placement: Placement, description: Description | None = None) -> None:
        if placement.hardware.int8 or placement.has_bfloat16_products:
            raise InputError(
                f"On a CPU, --precision {placement.hardware.precision} generates only with the papers' models and "
                "default, on the cpu back end. Use fp32."
            )
        self.model = model
        self.placement = placement
        self.copy = None
        if placement.records_graphs and type(model) is TableToText:  # a subclass may use the weights in ways of its own
            self.copy = DecodingCopy(model, placement.dtype)
        self.decoding = self.copy.model if self.copy else model
        with torch.no_grad(), placement.threads():
            self.stepper = self.decoding.stepper()
        super().__init__(description or Description(model.settings, model.vocabulary), self.stepper.copies)
        self.searcher: EagerSearcher | GraphedSearcher = EagerSearcher(self.stepper, model.device)
        if placement.records_graphs and isinstance(model, TableToText):
            self.searcher = GraphedSearcher(self.stepper, model.device, model.backend)

    def follow_weights(self) -> bool:
        if self.copy:
            self.copy.refresh()
        is_graphed = isinstance(self.searcher, GraphedSearcher)
        return is_graphed and type(self.model).stepper is TableToText.stepper  # a subclass's may copy them

    def close(self) -> None:
        if isinstance(self.searcher, GraphedSearcher):
            self.searcher.recorder.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchEngine, (self.model, self.placement, self.description)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with torch.inference_mode(), self.placement.autocast(), self.placement.threads():
            yield

    def _encoded(self, encode: Callable[[Tables], Any], tables: TableArrays) -> Any:
        device = self.model.device
        return redone_after_timeout(functools.partial(encode, to_device(Tables.of(tables), device)), device)

    def search_tables(self, tables: TableArrays, rules: Named, search: Search) -> list[list[Named]]:
        work = functools.partial(self.searcher, Tables.of(tables), self.named(tables), rules)
        with self._running():
            return redone_after_timeout(work, self.model.device)

    def heat_maps(self, table: TableArrays, text: list[int]) -> dict[str, np.ndarray]:
        """Walk the decoder along the text again, since the search keeps no attention."""
        if not isinstance(self.decoding, TableToText):
            return {}
        device = self.model.device
        layout = Ragged.from_lengths([1], device)
        cells = torch.from_numpy(self.named(table)["ids"])[None].to(device)
        states = []
        with self._running():
            shared, state = self._encoded(self.stepper.start, table)
            for previous in torch.tensor([START, *text[:-1]], device=device).split(1):
                rows = Rows(layout, tables=layout.offsets[:1], previous=previous, cells=cells, banned=None, beam=1)
                state, _ = self.stepper.step(shared, state, rows)
                states.append(state[0])
            memory, _ = shared
            maps = self.decoding.attention.maps(torch.cat(states), memory.keys)
            return {name: weights.float().cpu().numpy() for name, weights in maps.items()}

    def label_scores(self, tables: TableArrays) -> np.ndarray:
        assert isinstance(self.model, TableToText) and self.model.labeller
        with self._running():
            states = self._encoded(self.model.encode, tables).encoding.record_states
            assert states is not None
            return self.model.labeller.scores(states).float().cpu().numpy()

    def weight(self, name: str) -> np.ndarray:
        return self.model.get_parameter(name).detach().float().cpu().numpy()

    def module(self) -> TextModel:
        return self.model

    def describe(self) -> str:
        return self.placement.describe()
