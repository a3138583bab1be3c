"""The part of `torch.cuda` that graphs use, with the traps that the real one has."""

import contextlib
import itertools
from dataclasses import dataclass
from importlib import import_module

import torch

from t2t.model.placement import Placement
from tests.simulated.recording import Recording


@dataclass(frozen=True)
class Stream:
    number: int

    def wait_stream(self, other):
        pass

    def synchronize(self):
        pass


def draw_from(state):
    if state["capturing"]:
        raise RuntimeError("Offset increment outside graph capture encountered unexpectedly.")


class Generator:
    """As in torch 2.11, a capture that fails leaves its state unusable."""

    def __init__(self):
        self.state = {"capturing": False}

    def clone_state(self):
        return {"capturing": False}

    def graphsafe_set_state(self, state):
        self.state = state

    def set_state(self, state, device):
        draw_from(self.state)
        torch.set_rng_state(state)


class Device:
    """`faults` lists what would have corrupted memory or spoiled a capture."""

    def __init__(self):
        self.streams = itertools.cycle(map(Stream, range(32)))  # torch's pool
        self.workspaces = dict.fromkeys(map(Stream, range(32)), 0)  # how often each stream's has been freed
        self.captures_under_way = 0
        self.recorded = self.alive = self.replays = 0
        self.last_calls = []
        self.faults = []
        self.generator = Generator()

    @contextlib.contextmanager
    def capture(self, graph, pool, stream, capture_error_mode="global"):
        if self.captures_under_way:
            self.faults.append("two captures at once")
        if capture_error_mode == "global":
            self.faults.append("a capture forbade other threads their work")
        self.captures_under_way += 1
        graph.stream = stream
        graph.workspace = self.workspaces[stream]
        graph.generator_state = self.generator.state
        self.generator.state["capturing"] = True
        try:
            with graph.recording.capturing():
                yield
        finally:
            self.captures_under_way -= 1
        self.generator.state["capturing"] = False
        self.recorded += 1
        self.last_calls = [call.name for call in graph.recording.calls]

    def install(self, monkeypatch):
        import_module("torch._dynamo")  # it remembers Tensor's attributes as they are when it is imported
        replacements = {
            "Stream": lambda device: next(self.streams),
            "CUDAGraph": lambda: Graph(self),
            "graph": self.capture,
            "graph_pool_handle": object,
            "device": lambda device: contextlib.nullcontext(),
            "stream": lambda stream: contextlib.nullcontext(),
            "current_stream": lambda device=None: Stream(-1),
            "get_rng_state": lambda device: torch.get_rng_state(),
            "set_rng_state": self.generator.set_state,
            "default_generators": [self.generator],
            "current_device": lambda: 0,
        }
        for name, replacement in replacements.items():
            monkeypatch.setattr(torch.cuda, name, replacement)
        monkeypatch.setattr(torch.Tensor, "is_cpu", property(lambda tensor: False), raising=False)
        monkeypatch.setattr(Placement, "records_graphs", True)
        return self


class Graph:
    def __init__(self, device):
        self.device = device
        self.recording = Recording()
        self.stream = None
        device.alive += 1

    def replay(self):
        if self.workspace != self.device.workspaces[self.stream]:
            self.device.faults.append("a graph was replayed after its stream's workspace was freed")
        if self.recording.draws:
            draw_from(self.generator_state)
        self.device.replays += 1
        self.recording.replay()

    def __del__(self):
        self.device.alive -= 1
        if self.device.captures_under_way:
            self.device.faults.append("a graph was freed during a capture")
        if self.stream:
            self.device.workspaces[self.stream] += 1
