from torch import Tensor

from t2t_kernels.operators import accumulator_dtype
from t2t_kernels.ragged import Ragged


def additive_scores(queries: Tensor, keys: Tensor, vector: Tensor, text: Ragged, table: Ragged) -> Tensor:
    """g(k, s) = v · tanh(W k + U s) (Liu et al. 2019), given the two products."""
    scores = (text.pad(queries)[:, :, None] + table.pad(keys)[:, None]).tanh() @ vector
    return text.unpad(scores * table.mask()[:, None], queries.shape[0]).to(accumulator_dtype(keys.dtype))
