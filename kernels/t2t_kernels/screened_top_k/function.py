from types import ModuleType

import torch
from torch import Tensor

from t2t_kernels import extension
from t2t_kernels.backends import choose_backend
from t2t_kernels.linear_top_k.function import checked_rows, run_on_cpu
from t2t_kernels.linear_top_k.reference import TopK
from t2t_kernels.operators import check
from t2t_kernels.packed import dense
from t2t_kernels.screened_top_k import reference
from t2t_kernels.screened_top_k.reference import Beams, Screen


class ScreenedLinear:
    """An output layer with its screen. On the CPU it is packed at its first use, and follows no later change."""

    def __init__(self, weight: Tensor, bias: Tensor, screen: Screen, *, int8: bool = False) -> None:
        check("weight", weight, weight, None, None)
        check("bias", bias, weight, len(weight))
        check("screen.preview", screen.preview, weight, None, None)
        tail, rank = screen.preview.shape
        if not (0 < tail < len(weight) and rank and weight.numel()):
            raise ValueError("a screen previews some of the words, but not all")
        shapes = (rank, weight.shape[1]), (rank,), (tail, rank), (tail,), (tail,)
        for name, tensor, shape in zip(Screen._fields, screen, shapes, strict=True):
            check(f"screen.{name}", tensor, weight, *shape)
        self._weight, self._bias = weight.detach().contiguous(), bias.detach().contiguous()  # C++ points into them
        self._screen = Screen(*(tensor.detach().contiguous() for tensor in screen))
        self._int8 = bool(int8)
        self._library: ModuleType | None = None
        self._packed = None

    def _pack(self) -> None:
        screen = self._screen
        parts = {
            "exact": dense(self._weight, self._bias),
            "projection": dense(screen.projection, screen.projection_bias),
            "preview": dense(screen.preview, screen.preview_bias),
            "margins": screen.margins,
        }
        self._library = extension.library()  # the layout belongs to its vector width
        self._packed = self._library.screen_layer(**extension.addresses(parts), int8=self._int8)


@torch.no_grad()
def screened_top_k(
    hidden: Tensor,
    layer: ScreenedLinear,
    k: int,
    banned: Tensor | None = None,
    chosen: Tensor | None = None,
    *,
    beams: Beams | None = None,
    backend: str = "auto",
) -> TopK:
    """`linear_top_k` that scores few of the tail's words: the chosen ones, and those whose preview comes within its
    margin of the head's k-th best. Previews stand in for the rest in the softmax. Only a CPU has a kernel for it.

    With `beams` it scores fewer still, and a row may lack those of its k best words that its beam would not keep.
    """
    hidden, banned, chosen = checked_rows(hidden, layer._weight, k, banned, chosen)
    ids, scores = (tensor.contiguous() for tensor in beams) if beams else (None, None)
    check("beams.ids", ids, hidden, len(hidden), dtype=torch.int64)
    check("beams.scores", scores, hidden, len(hidden))
    if choose_backend(backend, hidden.device, hidden.dtype) != "cpu":
        return reference.screened_top_k(hidden, layer._weight, layer._bias, layer._screen, k, banned, chosen, beams)
    if layer._packed is None:
        layer._pack()
    own = {"layer": layer._packed, "beam_ids": ids, "beam_scores": scores}
    return run_on_cpu("screened_top_k", layer._library, hidden, k, banned, chosen, **own)
