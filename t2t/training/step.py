"""One training step: forward, backward, clipping and Adam. Nothing in it waits for a GPU."""

from collections.abc import Iterator

import torch
from torch import Tensor

from t2t.model.base import TextModel
from t2t.model.batch import Batch
from t2t.model.casting import CastTogether, multiplied_weights
from t2t.model.padding import Padding
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training.gradient_sum import GradientSum
from t2t.training.muon import Muon, hidden_matrices
from t2t.training.optimizers import ClippedAdam, KernelAdam
from t2t.training.ranks import Ranks
from t2t_kernels import barrier_timeouts

Losses = dict[str, Tensor]


class TrainingStep:
    def __init__(
        self, model: TextModel, mean_text_length: float, placement: Placement, ranks: Ranks | None = None
    ) -> None:
        self.model = model
        self.mean_text_length = mean_text_length
        self.placement = placement
        self.ranks = ranks or Ranks()
        self.padding = Padding(model if placement.records_graphs else None, not model.settings.sampled_words)
        kind = KernelAdam if placement.backend_of(model) == "cpu" else ClippedAdam
        self.adam = kind(list(model.parameters()), model.settings.learning_rate, model.settings.clip_norm, model.device)
        self.muon = Muon(hidden_matrices(model), self.adam) if model.settings.optimizer == "muon" else None
        self.share = torch.ones((), device=model.device)  # the part of the step's examples that this rank has
        self.loss = torch.zeros((), device=model.device)
        # A subclass may use the weights in ways of its own.
        is_plain = type(model) is TableToText
        self.cast_weights = multiplied_weights(model) if is_plain and placement.dtype != torch.float32 else {}
        if model.settings.sampled_words and isinstance(model, TableToText):
            self.adam.keep_last_steps(model.word_matrices())
            model.words.sparse = kind is KernelAdam and is_plain
            for name in ("output.weight", "output.bias"):  # only the sampled rows are cast
                self.cast_weights.pop(name, None)

    def __call__(self, batch: Batch, whole: Batch | None = None) -> Losses:
        """Update the weights, and return each loss per token of an average text.

        `batch` is this rank's share of `whole`.
        """
        if self.ranks.count == 1:
            losses = self.backward(batch)
            self.loss.copy_(losses["loss"])
        else:
            total = self.gradient_sum(whole or batch)
            with total.overlapped():
                losses = self.backward(batch)
            losses = self.finish_sum(total, losses)
        self.update()
        return losses

    def backward(self, batch: Batch) -> Losses:
        """This rank's part of the gradients and of the losses."""
        for parameter in self.adam.parameters:
            parameter.grad = None
        scale = self.share / self.mean_text_length / batch.texts.layout.lengths.count_nonzero()
        with self.placement.autocast():
            losses = {name: total * scale for name, total in self._forward(batch).items()}
        loss = torch.stack([weight * losses[name] for name, weight in self.model.loss_weights.items()]).sum()
        loss.backward()
        return {name: each.detach() for name, each in ({"loss": loss} | losses).items()}

    def _forward(self, batch: Batch) -> Losses:
        if not self.cast_weights:
            return self.model(batch)
        copies = CastTogether.apply(self.placement.dtype, *self.cast_weights.values())
        return torch.func.functional_call(self.model, dict(zip(self.cast_weights, copies, strict=True)), (batch,))

    def gradient_sum(self, whole: Batch) -> GradientSum:
        """Every rank has the whole batch, so all know without asking which words' rows have a gradient."""
        rows: dict[Tensor, Tensor] = {}
        if type(self.model) is TableToText:  # a subclass may use the weights in ways of its own
            rows[self.model.words.weight] = torch.cat([whole.tables.words, whole.texts.inputs]).unique()
            if whole.sample:
                rows[self.model.output.weight] = whole.sample.words
        return GradientSum(self.adam.parameters, rows, self.ranks)

    def finish_sum(self, total: GradientSum, losses: Losses) -> Losses:
        """A barrier that timed out on one rank has spoiled every rank's gradients, so all hear of it."""
        totals = torch.stack(list(losses.values()))
        total.finish(totals, barrier_timeouts(self.model.device))
        self.loss.copy_(totals[0])
        return dict(zip(losses, totals, strict=True))

    def update(self) -> Tensor:
        """It returns the number of updates made."""
        (self.muon or self.adam).update(self.loss)
        return self.adam.steps

    def changed_tensors(self) -> list[list[Tensor]]:
        """All that an update changes, in groups of one scale."""
        adam = self.adam
        counters = [adam.steps, adam.diverged, *adam.last_steps.values()]
        return [[*adam.parameters, *self.model.buffers()], adam.means, adam.squares, counters]

    def saved_tensors(self) -> Iterator[tuple[str, str, Tensor]]:
        """Each tensor of a checkpoint as it lies in memory, after its key and the parameter whose padding it has."""
        for name, tensor in self.model.state_dict().items():
            yield f"model.{name}", name, tensor
        for index, (name, parameter) in enumerate(self.model.named_parameters()):
            yield f"adam.mean.{name}", name, self.adam.means[index]
            yield f"adam.square.{name}", name, self.adam.squares[index]
            if parameter in self.adam.last_steps:
                yield f"adam.last_steps.{name}", "", self.adam.last_steps[parameter]
        yield "adam.steps", "", self.adam.steps

    def weights(self) -> dict[str, Tensor]:
        return {name: self.padding.remove(name, tensor) for name, tensor in self.model.state_dict().items()}

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        self.model.load_state_dict({name: self.padding.add_to_weight(name, each) for name, each in weights.items()})

    def state_dict(self) -> dict[str, Tensor]:
        return {key: self.padding.remove(name, tensor) for key, name, tensor in self.saved_tensors()}

    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        for key, name, tensor in self.saved_tensors():
            add = self.padding.add_to_weight if key.startswith("model.") else self.padding.add
            tensor.copy_(add(name, tensors[key]))
