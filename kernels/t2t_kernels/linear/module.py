from torch import Tensor, nn

from t2t_kernels.linear.function import linear


class Linear(nn.Linear):
    """`nn.Linear` on the CPU kernels' product, which can end in a tanh. On a GPU it is torch's."""

    def __init__(self, inputs: int, outputs: int, backend: str = "auto") -> None:
        super().__init__(inputs, outputs)
        self.backend = backend

    def forward(self, inputs: Tensor, tanh: bool = False) -> Tensor:
        return linear(inputs, self.weight, self.bias, tanh, backend=self.backend)
