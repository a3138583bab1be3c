"""One training step: forward, backward, clipping and Adam. Nothing in it waits for a GPU."""

import torch
from torch import Tensor

from t2t.model.base import TextModel
from t2t.model.batch import Batch
from t2t.model.placement import Placement
from t2t.model.table_to_text import TableToText
from t2t.training.optimizers import ClippedAdam, KernelAdam
from t2t.training.ranks import Ranks


class TrainingStep:
    def __init__(
        self, model: TextModel, mean_text_length: float, placement: Placement, ranks: Ranks | None = None
    ) -> None:
        self.model = model
        self.mean_text_length = mean_text_length
        self.placement = placement
        self.ranks = ranks or Ranks()
        self.forward = self.ranks.parallel(model)
        kind = KernelAdam if placement.backend_of(model) == "cpu" else ClippedAdam
        self.adam = kind(list(model.parameters()), model.settings.learning_rate, model.settings.clip_norm, model.device)
        if model.settings.sampled_words and isinstance(model, TableToText):
            self.adam.keep_last_steps(model.word_matrices())
            # The ranks average dense gradients, and a subclass may use these matrices in ways of its own.
            model.words.sparse = kind is KernelAdam and self.ranks.count == 1 and type(model) is TableToText

    def __call__(self, batch: Batch, share: float = 1.0) -> dict[str, Tensor]:
        """Update the weights, and return each loss per token of an average text.

        `share` is the part of the step's examples that this rank's batch stands for.
        """
        for parameter in self.adam.parameters:
            parameter.grad = None
        scale = share * self.ranks.count / self.mean_text_length / batch.texts.layout.lengths.count_nonzero()
        with self.placement.autocast():
            losses = {name: total * scale for name, total in self.forward(batch).items()}
        loss = torch.stack([weight * losses[name] for name, weight in self.model.loss_weights.items()]).sum()
        loss.backward()
        means = self.ranks.mean(torch.stack([loss, *losses.values()]).detach())
        self.adam.update(means[0])
        return dict(zip(["loss", *losses], means, strict=True))

    def changed_tensors(self) -> list[list[Tensor]]:
        """All that a step changes, in groups of one scale."""
        adam = self.adam
        counters = [adam.steps, adam.diverged, *adam.last_steps.values()]
        return [[*adam.parameters, *self.model.buffers()], adam.means, adam.squares, counters]

    def state_dict(self) -> dict[str, Tensor]:
        tensors = {f"model.{name}": tensor for name, tensor in self.model.state_dict().items()}
        for index, (name, parameter) in enumerate(self.model.named_parameters()):
            tensors[f"adam.mean.{name}"] = self.adam.means[index]
            tensors[f"adam.square.{name}"] = self.adam.squares[index]
            if parameter in self.adam.last_steps:
                tensors[f"adam.last_steps.{name}"] = self.adam.last_steps[parameter]
        return tensors | {"adam.steps": self.adam.steps}

    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(tensors[name])
