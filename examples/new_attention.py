"""A new attention as a subclass, raced against the paper's row: python examples/new_attention.py FOLDER_OF_SPLITS"""

import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

import t2t
from t2t_kernels import Ragged


class GatedAttention(t2t.TableToText):
    """The decoder decides how much of the attended table to let in."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.gate = nn.Linear(self.settings.hidden_size, self.settings.hidden_size)

    def read(self, states: Tensor, layout: Ragged, memory: Any) -> tuple[Tensor, Tensor]:
        context, attention = self.attention.attend(states, layout, memory.keys)
        gated = self.gate(states).sigmoid() * context
        return self.dropout(self.mix(torch.cat([states, gated], -1), tanh=True)), attention


def race(data: str | Path, **options: Any) -> str:
    return t2t.reproduce_table("1.3", data, rows=["structure-aware"], add={"gated": GatedAttention}, **options)


if __name__ == "__main__":
    print(race(sys.argv[1], config=Path(__file__).parents[1] / "configs" / "e2e-reduced.json"))
