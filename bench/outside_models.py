"""`fuse_lstms` on models from other packages: python -m bench.outside_models

It needs openunmix, encodec, denoiser and torchaudio. The models have their published sizes, and random weights.
"""

from collections.abc import Callable
from functools import partial

import torch
from denoiser.demucs import Demucs
from encodec import EncodecModel
from openunmix.model import OpenUnmix
from torch import Tensor, nn
from torchaudio.models import Tacotron2

from bench.lstm_grid import ratio
from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware
from t2t_kernels import fuse_lstms

MODELS: dict[str, Callable[[], tuple[nn.Module, tuple[Tensor, ...]]]] = {
    "Open-Unmix": lambda: (OpenUnmix(nb_bins=2049, max_bin=1487), (torch.rand(4, 2, 2049, 128),)),
    "EnCodec's encoder": lambda: (EncodecModel.encodec_model_24khz(False).encoder, (torch.randn(1, 1, 24_000),)),
    "Denoiser's Demucs": lambda: (Demucs(), (torch.randn(1, 1, 16_000),)),
    "Tacotron 2's encoder": lambda: (Tacotron2().encoder, (torch.randn(16, 512, 120), torch.arange(120, 40, -5))),
}


def step(model: nn.Module, inputs: tuple[Tensor, ...], number: int) -> None:
    outputs = model(*inputs)
    if outputs.requires_grad:
        torch.autograd.grad(outputs.sum(), list(model.parameters()))


def main() -> None:
    prepare_to_train(Hardware())
    for name, make in MODELS.items():
        torch.manual_seed(0)
        plain, inputs = make()
        torch.manual_seed(0)
        pair = plain.eval(), fuse_lstms(make()[0].eval())
        steps = [partial(step, model, inputs) for model in pair]
        training = ratio(*steps, seconds=6)
        with torch.no_grad():
            expected, found = (model(*inputs) for model in pair)
            error = (found - expected).abs().max() / expected.abs().max()
            print(
                f"{name}: differs by {error:.1e}; {training:.2f} with backward, {ratio(*steps, seconds=3):.2f} without"
            )


if __name__ == "__main__":
    main()
