"""One training step: forward, backward, clipping and Adam. Nothing in it waits for a GPU."""

import torch
from torch import Tensor

from t2t.data.batches import Batch
from t2t.model.table_to_text import TableToText
from t2t.runtime import Runtime


class TrainingStep:
    def __init__(self, model: TableToText, mean_text_length: float, runtime: Runtime) -> None:
        self.model, self.mean_text_length, self.runtime = model, mean_text_length, runtime
        self.parameters = list(model.parameters())
        self.learning_rate = torch.tensor(model.settings.learning_rate, device=model.device)
        self.optimizer = torch.optim.Adam(
            self.parameters, self.learning_rate, fused=True, capturable=model.device.type == "cuda"
        )
        for parameter in self.parameters:
            moments = {part: torch.zeros_like(parameter) for part in ("exp_avg", "exp_avg_sq")}
            self.optimizer.state[parameter] = {"step": parameter.new_zeros(()), **moments}
        # Once a loss is not finite no update is made again, so the weights are the last good ones whenever we look.
        self.diverged = torch.zeros((), device=model.device)
        self.good_steps = torch.zeros((), dtype=torch.int64, device=model.device)

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        """Update the weights, and return each loss per token of an average text."""
        self.optimizer.zero_grad()
        size = (batch.texts.layout.lengths > 0).sum() * self.mean_text_length
        with self.runtime.autocast():
            losses = {name: total / size for name, total in self.model(batch).items()}
        loss = torch.stack([weight * losses[name] for name, weight in self.model.loss_weights.items()]).sum()
        loss.backward()
        self._update(loss.detach())
        return {"loss": loss.detach()} | {name: value.detach() for name, value in losses.items()}

    def _update(self, loss: Tensor) -> None:
        norm = torch.nn.utils.get_total_norm([p.grad for p in self.parameters if p.grad is not None])
        self.diverged.masked_fill_(~(loss + norm).isfinite(), 1)
        self.good_steps += self.diverged == 0
        # Fused Adam divides by grad_scale as it reads the gradient, which saves clipping a pass over it.
        self.optimizer.grad_scale = (norm / self.model.settings.clip_norm).clamp(min=1)  # type: ignore[attr-defined]
        self.optimizer.found_inf = self.diverged  # type: ignore[attr-defined]
        self.optimizer.step()

    def state_dict(self) -> dict[str, Tensor]:
        tensors = {f"model.{name}": tensor for name, tensor in self.model.state_dict().items()}
        for name, parameter in self.model.named_parameters():
            tensors |= {f"adam.{part}.{name}": tensor for part, tensor in self.optimizer.state[parameter].items()}
        return tensors

    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(tensors[name])
