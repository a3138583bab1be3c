"""Decoding with paper 1's model as plain modules, which PyTorch runs as they are, or quantises, or exports to ONNX."""

import copy
import io
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from t2t.data.vocabulary import START
from t2t.model.batch import Tables
from t2t.model.table_to_text import TableToText

Part = Callable[..., Any]


def linear(weight: Tensor, bias: Tensor | None = None) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(weight), bias is not None)
    layer.load_state_dict({"weight": weight} | ({} if bias is None else {"bias": bias}))
    return layer


def plain(layer: nn.Linear) -> nn.Linear:
    """torch's own class, which its quantiser and exporter look for."""
    return linear(layer.weight, layer.bias)


def update(gates: Tensor, c: Tensor, field_term: Tensor | None = None) -> tuple[Tensor, Tensor]:
    write, forget, candidate, output = gates.split(c.shape[-1], -1)
    c = forget.sigmoid() * c + write.sigmoid() * candidate.tanh()
    c = c if field_term is None else c + field_term
    return output.sigmoid() * c.tanh(), c


class Inputs(nn.Module):
    def __init__(self, model: TableToText) -> None:
        super().__init__()
        lstm, self.size = model.encoder.lstm, model.settings.hidden_size
        self.words, self.fields = linear(lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0), plain(lstm.field_gate)

    def forward(self, words: Tensor, tags: Tensor) -> tuple[Tensor, Tensor]:
        gate, value = self.fields(tags).split(self.size, -1)
        return self.words(words), gate.sigmoid() * value.tanh()


class Recurrence(nn.Module):
    def __init__(self, model: TableToText) -> None:
        super().__init__()
        self.recurrent = linear(model.encoder.lstm.weight_hh_l0)

    def forward(self, gates: Tensor, field_term: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        return update(gates + self.recurrent(h), c, field_term)


class Keys(nn.Module):
    def __init__(self, model: TableToText) -> None:
        super().__init__()
        self.word, self.field = plain(model.attention.word_key), plain(model.attention.field_key)
        self.scale = model.settings.attention_scale

    def forward(self, states: Tensor, tags: Tensor) -> tuple[Tensor]:
        keys = torch.cat([self.word(states), self.field(tags)], -1).tanh()
        return (keys if self.scale == 1 else self.scale * keys,)


class Step(nn.Module):
    """One step of the beams of a batch, which share their tables' keys. States are `[tables * beam, hidden]`."""

    def __init__(self, model: TableToText, beam: int) -> None:
        super().__init__()
        lstm, queries = model.decoder, (model.attention.word_query, model.attention.field_query)
        self.beam, self.size, self.words = beam, model.settings.hidden_size, model.vocabulary.word_count
        self.embed = nn.Embedding.from_pretrained(model.words.weight)
        self.mix, self.output = plain(model.mix), plain(model.output)
        self.input, self.recurrent = (
            linear(lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0),
            linear(lstm.weight_hh_l0),
        )
        self.queries = linear(torch.cat([q.weight for q in queries]), torch.cat([q.bias for q in queries]))

    def forward(
        self, previous: Tensor, scores: Tensor, h: Tensor, c: Tensor, keys: Tensor, values: Tensor, padding: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        h, c = update(self.input(self.embed(previous)) + self.recurrent(h), c)
        queries = self.queries(h).tanh().view(-1, self.beam, 2 * self.size)
        context = (queries @ keys.transpose(1, 2) + padding).softmax(-1) @ values
        logits = self.output(self.mix(torch.cat([h, context.view(-1, self.size)], -1)).tanh())
        if self.beam == 1:
            return logits.argmax(-1), scores + 0, h, c
        totals = logits.log_softmax(-1).view(-1, self.beam, self.words) + scores[..., None]
        scores, best = totals.flatten(1).topk(self.beam)
        parents = (best // self.words + self.beam * torch.arange(best.shape[0])[:, None]).flatten()
        return (best % self.words).flatten(), scores, h[parents], c[parents]


def decode(model: TableToText, parts: list[Part], tables: Tables, beam: int, steps: int) -> Tensor:
    """Each table's best log-probability, or for a beam of 1 its last word. The tables come longest first."""
    inputs, recurrence, keys_of, step = parts
    layout, size = tables.layout, model.settings.hidden_size
    real, tags = layout.mask(), model.tags(tables)
    by_step = (layout.offsets[:-1, None] + torch.arange(layout.steps)).T[real.T]
    running = real.sum(0).tolist()
    gates, field_terms = (x.split(running) for x in inputs(model.words(tables.words[by_step]), tags[by_step]))
    h, c, states = torch.zeros(layout.rows, size), torch.zeros(layout.rows, size), []
    for count, gate, field_term in zip(running, gates, field_terms, strict=True):
        state, cell = recurrence(gate, field_term, h[:count], c[:count])
        h, c = (state, cell) if count == len(h) else (torch.cat([state, h[count:]]), torch.cat([cell, c[count:]]))
        states.append(state)
    values = torch.empty(len(tags), size).index_copy_(0, by_step, torch.cat(states))
    memory = layout.pad(*keys_of(values, tags)), layout.pad(values), torch.where(real, 0.0, -torch.inf)[:, None]

    scores = torch.tensor([0.0] + [-torch.inf] * (beam - 1)).repeat(layout.rows, 1)
    state = torch.full((layout.rows * beam,), START), scores, h.repeat_interleave(beam, 0), c.repeat_interleave(beam, 0)
    for _ in range(steps):
        state = step(*state, *memory)
    return state[0] if beam == 1 else state[1][:, 0]


def parts_of(model: TableToText, beam: int) -> list[nn.Module]:
    return copy.deepcopy([Inputs(model), Recurrence(model), Keys(model), Step(model, beam)])


def transposed(part: nn.Module) -> Part:
    for layer in part.children():
        if isinstance(layer, nn.Linear):
            layer.weight.data = layer.weight.data.T.contiguous().T
    return part


def prepacked(part: nn.Module, rows: int) -> Part:
    """On oneDNN's packed weights, through operators that torch does not document."""
    operators = torch.ops.mkldnn
    for layer in part.children():
        if isinstance(layer, nn.Linear):
            weight = operators._reorder_linear_weight(layer.weight.detach(), rows)
            layer.forward = lambda x, w=weight, b=layer.bias: operators._linear_pointwise(x, w, b, "none", [], "")
    return part


def dynamic_int8(part: nn.Module) -> Part:
    with warnings.catch_warnings(action="ignore"):
        per_channel = {nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
        return torch.ao.quantization.quantize_dynamic(part, per_channel)


class OnnxPart:
    """Exported at its first call, whose inputs serve as the example."""

    def __init__(self, part: nn.Module, int8: bool, per_channel: bool = True, threads: int | None = None) -> None:
        self.part, self.int8, self.per_channel, self.threads, self.session = part, int8, per_channel, threads, None

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        names = [f"input{index}" for index in range(len(inputs))]
        self.session = self.session or self._export(names, inputs)
        feed = {name: x.numpy() for name, x in zip(names, inputs, strict=True)}
        return list(map(torch.from_numpy, self.session.run(None, feed)))

    def _export(self, names: list[str], inputs: tuple[Tensor, ...]) -> Any:
        import onnx
        import onnxruntime
        from onnxruntime.quantization import quantize_dynamic

        free = {name: list(range(x.dim() if x.dim() == 3 else 1)) for name, x in zip(names, inputs, strict=True)}
        options, graph = onnxruntime.SessionOptions(), io.BytesIO()
        options.intra_op_num_threads = self.threads or torch.get_num_threads()
        # Each session has its own threads, which must not spin while another contender runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
            torch.onnx.export(self.part, inputs, graph, input_names=names, dynamic_axes=free, dynamo=False)
            if not self.int8:
                return onnxruntime.InferenceSession(graph.getvalue(), options)
            path = Path(folder, "int8.onnx")
            # Without reduce_range its 16-bit sums can saturate on processors that lack VNNI.
            details = {"op_types_to_quantize": ["MatMul"], "per_channel": self.per_channel, "reduce_range": True}
            quantize_dynamic(onnx.load_from_string(graph.getvalue()), path, **details)
            return onnxruntime.InferenceSession(path, options)
