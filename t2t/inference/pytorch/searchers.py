"""The runtime's search around a step in PyTorch. csrc/runtime/exchange.h says what passes between them."""

import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from t2t import _runtime
from t2t.inference.engine import Named
from t2t.model.batch import Tables
from t2t.model.graphs import Recorder
from t2t.model.ladder import round_up_tables, rung
from t2t.model.stepping import Reply, Rows, State, Stepper
from t2t.model.transfer import map_tensors, tensors_of, to_device
from t2t_kernels import Ragged


class Request(NamedTuple):
    offsets: Tensor  # table -> its rows
    tables: Tensor
    parents: Tensor  # the row of the last step that each continues
    previous: Tensor
    banned: Tensor

    def first(self, rows: int) -> "Request":
        return Request(self.offsets, self.tables[:rows], self.parents[:rows], self.previous[:rows], self.banned[:rows])


class Exchange:
    """The search writes the request, and a step fills the reply to its first rows."""

    def __init__(self, layout: Ragged, rules: Named, pinned: bool = False) -> None:
        def zeros(*shape: int, dtype: torch.dtype = torch.int64) -> Tensor:
            return torch.zeros(shape, dtype=dtype, pin_memory=pinned)

        rows = layout.rows * rules["beam"]
        self.steps = layout.steps
        self.request = Request(
            offsets=zeros(layout.rows + 1),
            tables=zeros(rows),
            parents=zeros(rows),
            previous=zeros(rows),
            banned=zeros(rows, (rules["words"] + 7) // 8, dtype=torch.uint8),
        )
        self.reply = Reply(
            scores=zeros(rows, rules["beam"], dtype=torch.float32),
            words=zeros(rows, rules["beam"]),
            cell_scores=zeros(rows, layout.steps, dtype=torch.float32),
            attention=zeros(rows, layout.steps, dtype=torch.float32),
        )

    def search(self, step: Callable[[int, np.ndarray], None], tables: Named, rules: Named) -> list[list[Named]]:
        """`step` gets the number of rows, and the bytes of their bans that may differ from their table's."""
        request, reply = (map_tensors(Tensor.numpy, side)._asdict() for side in (self.request, self.reply))
        return _runtime.library().search_with(
            step, tables=tables, rules=rules, request=request, reply=reply, steps=self.steps
        )


class Inputs(NamedTuple):
    """What a step reads besides the request."""

    shared: Any
    cells: Tensor  # [tables, steps]
    state: State


def _step(stepper: Stepper, inputs: Inputs, request: Request, beam: int) -> tuple[State, Reply]:
    rows = Rows(
        layout=Ragged(request.offsets, beam, len(request.tables)),
        tables=request.tables,
        previous=request.previous,
        cells=inputs.cells[request.tables],
        banned=request.banned,
        beam=beam,
    )
    return stepper.step(inputs.shared, tuple(part[request.parents] for part in inputs.state), rows)


class EagerSearcher:
    """A step is Python, on the live rows only."""

    def __init__(self, stepper: Stepper, device: torch.device) -> None:
        self.stepper = stepper
        self.device = device

    def __call__(self, tables: Tables, named: Named, rules: Named) -> list[list[Named]]:
        shared, first_state = self.stepper.start(to_device(tables, self.device))
        cells = tables.layout.pad(torch.from_numpy(named["ids"])).to(self.device)
        inputs = Inputs(shared, cells, first_state)
        exchange = Exchange(tables.layout, rules)

        def step(rows: int, changed: np.ndarray) -> None:
            nonlocal inputs
            request = to_device(exchange.request.first(rows), self.device)
            state, reply = _step(self.stepper, inputs, request, rules["beam"])
            inputs = inputs._replace(state=state)
            for target, source in zip(exchange.reply, reply, strict=True):
                target[:rows] = source

        return exchange.search(step, named, rules)


def _step_in_place(stepper: Stepper, inputs: Inputs, request: Request, beam: int) -> Reply:
    state, reply = _step(stepper, inputs, request, beam)
    for target, source in zip(inputs.state, state, strict=True):
        target.copy_(source)
    return reply


class _Graph:
    """One recorded step, and the tensors that it reads and writes."""

    def __init__(self, stepper: Stepper, recorder: Recorder, inputs: Inputs, layout: Ragged, rules: Named) -> None:
        self.recorder = recorder
        self.inputs = map_tensors(torch.clone, inputs)
        self.exchange = Exchange(layout, rules, pinned=recorder.device.type == "cuda")
        self.device_request = map_tensors(lambda part: part.to(recorder.device, copy=True), self.exchange.request)
        self.work = functools.partial(_step_in_place, stepper, self.inputs, self.device_request, rules["beam"])
        self.replay: Callable[[], Reply] | None = None

    def _send_request(self, table_bans: Tensor, changed: np.ndarray) -> None:
        """The bans have a bit for each row and word, and are far the largest part. So they are built on the device."""
        *indices, banned = self.device_request
        for target, source in zip(indices, self.exchange.request, strict=False):
            target.copy_(source, non_blocking=True)
        torch.index_select(table_bans, 0, self.device_request.tables, out=banned)
        values = self.exchange.request.banned.numpy().ravel()[changed]
        places, values = (torch.from_numpy(part).to(banned.device, non_blocking=True) for part in (changed, values))
        banned.view(-1).scatter_(0, places, values)

    def step(self, table_bans: Tensor, changed: np.ndarray) -> None:
        self._send_request(table_bans, changed)
        if self.replay:
            reply = self.replay()
        else:
            reply, self.replay = self.recorder.record(self.work, [self.inputs.state])
        for target, source in zip(self.exchange.reply, reply, strict=True):
            target.copy_(source, non_blocking=True)
        self.recorder.wait()


class GraphedSearcher:
    """On a GPU: a step is one CUDA graph for each rung of the ladder of sizes. Finished rows become spare ones."""

    def __init__(self, stepper: Stepper, device: torch.device, backend: str) -> None:
        self.stepper = stepper
        self.device = device
        self.recorder = Recorder(device, backend)
        self.graphs: dict[tuple[int, ...], _Graph] = {}
        self.lock = threading.Lock()

    def __call__(self, tables: Tables, named: Named, rules: Named) -> list[list[Named]]:
        count = tables.layout.rows
        steps = rung(tables.layout.steps)
        record_steps = min(steps, 1 << (tables.records.steps - 1).bit_length())
        tables = round_up_tables(tables, rung(count), steps, record_steps)
        with self.lock:
            graph = self._graph_with(self._inputs(tables, named, rules["beam"]), tables, rules)

            table_bans = self._table_bans(tables.layout.rows, rules)

            def step(rows: int, changed: np.ndarray) -> None:
                graph.exchange.request.offsets[count:] = rows  # the tables that were added have no rows
                graph.step(table_bans, changed)

            return graph.exchange.search(step, named, rules)

    def _table_bans(self, tables: int, rules: Named) -> Tensor:
        """A grammar bans every word that it does not allow."""
        shape = tables, (rules["words"] + 7) // 8
        bans = torch.full(shape, 0xFF if rules["grammar"] else 0, dtype=torch.uint8, device=self.device)
        if not rules["grammar"] and rules["forbidden"] is not None:
            bans[: len(rules["forbidden"])] = torch.from_numpy(rules["forbidden"])
        return bans

    def _inputs(self, tables: Tables, named: Named, beam: int) -> Inputs:
        layout = tables.layout
        shared, state = self.stepper.start(to_device(tables, self.device))
        spare_rows = layout.rows * (beam - 1)
        state = tuple(torch.cat([part, part.new_zeros(spare_rows, *part.shape[1:])]) for part in state)
        ids = F.pad(torch.from_numpy(named["ids"]), (0, layout.tokens - len(named["ids"])))
        return Inputs(shared, layout.pad(ids).to(self.device), state)

    def _graph_with(self, inputs: Inputs, tables: Tables, rules: Named) -> _Graph:
        sizes = tables.layout.rows, tables.layout.steps, tables.records.steps, rules["beam"]
        if sizes not in self.graphs:
            self.graphs[sizes] = _Graph(self.stepper, self.recorder, inputs, tables.layout, rules)
        graph = self.graphs[sizes]
        for target, source in zip(tensors_of(graph.inputs), tensors_of(inputs), strict=True):
            target.copy_(source)
        return graph
