"""The ways to run the search over a batch of tables. They differ only in where a step is computed."""

import copy
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from t2t.data.batches import Tables
from t2t.inference.decoder import Decoder, Rows, State
from t2t.model.attention import AdditiveAttention
from t2t.model.graphs import Recorder
from t2t.model.ladder import round_up_tables, rung
from t2t.model.table_to_text import TableToText
from t2t.model.transfer import map_tensors, tensors_of, to_device
from t2t_kernels import FieldGatedLSTM, PackedLinear, Ragged
from t2t_kernels.linear.module import Linear
from t2t_kernels.packed import PackedLSTM
from t2t_kernels.search import Cells, Hypothesis, Reply, Request, Rules, exchange_for, search_packed, search_with

Searcher = Callable[[Tables, Cells, Rules], list[list[Hypothesis]]]

# A smaller layer stays in the cache, where int8 saves little. The output layer is rescored, so it always is int8.
FEWEST_WEIGHTS_FOR_INT8 = 200_000


class PackedSearcher:
    """On the CPU: the model's own encoder on packed layers, and then the whole search in one C++ call."""

    def __init__(self, model: TableToText, int8: bool) -> None:
        def packed(module: Any) -> Any:
            def worth_it(weight: Tensor) -> bool:
                return int8 and (weight.numel() >= FEWEST_WEIGHTS_FOR_INT8 or module is model.output)

            if type(module) in (nn.Linear, Linear):
                return PackedLinear(module.weight, module.bias, int8=worth_it(module.weight))
            if type(module) is FieldGatedLSTM:
                return PackedLSTM(module, worth_it)
            twin, unused = copy.copy(module), (model.labeller, model.text_encoder, model.multilabel)
            twin._modules = {name: packed(child) for name, child in module.named_children() if child not in unused}
            return twin

        self.model = model = packed(model).eval()
        attention, gate, absent = model.attention, model.copier and model.copier.gate, (0,) * 7
        scoring: tuple[Any, ...]
        if isinstance(attention, AdditiveAttention):
            word, record = attention.word, attention.record
            queries = word.query.fields, record.query.fields if record else absent
            scoring = 1.0, word.v.weight, record and record.v.weight, attention.within_records
        else:
            queries = attention.word_query.fields, attention.field_query.fields if attention.field_query else absent
            scoring = attention.scale, None, None, False
        self.weights = (
            *(model.words.weight, model.settings.word_size),
            *(model.decoder.project.fields, model.decoder.recurrent.fields),
            (*queries, *scoring),
            *(model.mix.fields, model.output.fields),
            *((gate.weight, gate.bias) if gate else (None, None)),
        )

    def __call__(self, tables: Tables, cells: Cells, rules: Rules) -> list[list[Hypothesis]]:
        _, tags, encoding, keys = self.model.encode(tables)
        attention, structure = self.model.attention, (tables.records, tables.record_tokens)
        if isinstance(attention, AdditiveAttention):
            structure = attention.structure(tables)
        values, word_keys, second_keys, _ = keys
        memory = *structure, values, word_keys, second_keys, tags, *encoding.last
        return search_packed(self.weights, memory, rules, cells)


def _step(
    decoder: Decoder, memory: Any, cells: Tensor, state: State, request: Request, beam: int
) -> tuple[State, Reply]:
    layout = Ragged(request.offsets, beam, len(request.tables))
    rows = Rows(layout, request.tables, request.previous, cells[request.tables], request.banned, beam)
    return decoder.step(memory, tuple(part[request.parents] for part in state), rows)


class EagerSearcher:
    """A step is Python, on the live rows only."""

    def __init__(self, decoder: Decoder, device: torch.device) -> None:
        self.decoder, self.device = decoder, device

    def __call__(self, tables: Tables, cells: Cells, rules: Rules) -> list[list[Hypothesis]]:
        (memory, state), ids = self.decoder.start(to_device(tables, self.device)), cells.layout.pad(cells.ids)
        request, reply = exchange_for(cells.layout, rules)

        def step(rows: int) -> None:
            nonlocal state
            live = to_device(Request(request.offsets, *(part[:rows] for part in request[1:])), self.device)
            state, answer = _step(self.decoder, memory, ids.to(self.device), state, live, rules.beam)
            for target, source in zip(reply, answer, strict=True):
                target[:rows] = source

        return search_with(step, rules, cells, request, reply)


class _Graph:
    """One recorded step, and the tensors that it reads and writes."""

    def __init__(self, searcher: "GraphedSearcher", inputs: tuple[Any, Tensor, State], layout: Ragged, rules: Rules):
        self.searcher, self.beam, self.inputs = searcher, rules.beam, map_tensors(torch.clone, inputs)
        self.request, self.reply = exchange_for(layout, rules, pinned=searcher.device.type == "cuda")
        self.device_request = map_tensors(lambda part: part.to(searcher.device), self.request)
        self.replay: Callable[[], Reply] | None = None

    def step(self, rows: int) -> None:
        for target, source in zip(self.device_request, self.request, strict=True):
            target.copy_(source, non_blocking=True)
        if self.replay:
            answer = self.replay()
        else:
            answer, self.replay = self.searcher.recorder.record(self._work)
        for target, source in zip(self.reply, answer, strict=True):
            target.copy_(source, non_blocking=True)
        if self.searcher.device.type == "cuda":
            torch.cuda.current_stream(self.searcher.device).synchronize()

    def _work(self) -> Reply:
        memory, cells, state = self.inputs
        new_state, reply = _step(self.searcher.decoder, memory, cells, state, self.device_request, self.beam)
        for target, source in zip(state, new_state, strict=True):
            target.copy_(source)
        return reply


class GraphedSearcher:
    """On a GPU: a step is one CUDA graph for each rung of the ladder of sizes. Finished rows become spare ones."""

    def __init__(self, decoder: Decoder, device: torch.device) -> None:
        self.decoder, self.device, self.recorder = decoder, device, Recorder(device)
        self.graphs: dict[tuple[int, ...], _Graph] = {}
        self.lock = threading.Lock()

    def __call__(self, tables: Tables, cells: Cells, rules: Rules) -> list[list[Hypothesis]]:
        count, tables = cells.layout.rows, round_up_tables(tables, rung(cells.layout.rows))
        layout = tables.layout
        with self.lock:
            memory, state = self.decoder.start(to_device(tables, self.device))
            spare = layout.rows * (rules.beam - 1)
            state = tuple(torch.cat([part, part.new_zeros(spare, *part.shape[1:])]) for part in state)
            inputs = memory, layout.pad(F.pad(cells.ids, (0, layout.tokens - len(cells.ids)))).to(self.device), state
            sizes = layout.rows, layout.steps, tables.records.steps, rules.beam
            if sizes not in self.graphs:
                self.graphs[sizes] = _Graph(self, inputs, layout, rules)
            graph = self.graphs[sizes]
            for target, source in zip(tensors_of(graph.inputs), tensors_of(inputs), strict=True):
                target.copy_(source)

            def step(rows: int) -> None:
                graph.request.offsets[count:] = rows  # the tables that were added have no rows
                graph.step(rows)

            cells = cells._replace(layout=replace(cells.layout, steps=layout.steps))
            return search_with(step, rules, cells, graph.request, graph.reply)
