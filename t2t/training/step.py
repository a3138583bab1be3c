"""One training step: forward, backward, clipping and Adam. Nothing in it waits for a GPU."""

import torch
from torch import Tensor

from t2t.data.batches import Batch
from t2t.model.base import TextModel
from t2t.runtime import Runtime
from t2t.training.optimizers import ClippedAdam, KernelAdam


class TrainingStep:
    def __init__(self, model: TextModel, mean_text_length: float, runtime: Runtime) -> None:
        self.model, self.mean_text_length, self.runtime = model, mean_text_length, runtime
        kind = KernelAdam if runtime.backend_of(model) == "cpu" else ClippedAdam
        self.adam = kind(list(model.parameters()), model.settings.learning_rate, model.settings.clip_norm, model.device)

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        """Update the weights, and return each loss per token of an average text."""
        for parameter in self.adam.parameters:
            parameter.grad = None
        size = (batch.texts.layout.lengths > 0).sum() * self.mean_text_length
        with self.runtime.autocast():
            losses = {name: total / size for name, total in self.model(batch).items()}
        loss = torch.stack([weight * losses[name] for name, weight in self.model.loss_weights.items()]).sum()
        loss.backward()
        self.adam.update(loss.detach())
        return {"loss": loss.detach()} | {name: value.detach() for name, value in losses.items()}

    def state_dict(self) -> dict[str, Tensor]:
        tensors = {f"model.{name}": tensor for name, tensor in self.model.state_dict().items()}
        for (name, _), mean, square in zip(
            self.model.named_parameters(), self.adam.means, self.adam.squares, strict=True
        ):
            tensors |= {f"adam.mean.{name}": mean, f"adam.square.{name}": square}
        return tensors | {"adam.steps": self.adam.steps}

    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(tensors[name])
