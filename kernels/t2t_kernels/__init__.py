"""Fused operators for table-to-text models. They know tensors, and nothing of tables or text."""

from t2t_kernels import backends, first_use
from t2t_kernels.adam import clipped_adam
from t2t_kernels.additive_scores.function import additive_scores
from t2t_kernels.backends import BackendError, choose_backend, describe_backend
from t2t_kernels.bfloat16 import bfloat16_instructions, bfloat16_products
from t2t_kernels.coarse_to_fine.function import coarse_to_fine
from t2t_kernels.dual_attention.function import dual_attention
from t2t_kernels.dual_attention.module import DualAttention
from t2t_kernels.field_gated_cell.function import field_gated_cell
from t2t_kernels.field_gated_lstm.function import field_gated_lstm
from t2t_kernels.field_gated_lstm.module import FieldGatedLSTM
from t2t_kernels.fusing import fuse_lstms, unfuse_lstms
from t2t_kernels.linear.module import Linear
from t2t_kernels.linear_cross_entropy.function import ALIGNED_WORDS, linear_cross_entropy
from t2t_kernels.linear_cross_entropy.sample import IGNORED, WordSample
from t2t_kernels.linear_top_k.function import linear_top_k
from t2t_kernels.lstm import LSTM
from t2t_kernels.packed import PackedLinear
from t2t_kernels.packed_lstm import PackedLSTM
from t2t_kernels.persistence import barrier_timed_out, barrier_timeouts, redone_after_timeout
from t2t_kernels.ragged import Ragged
from t2t_kernels.screened_top_k.fitting import fit_screen
from t2t_kernels.screened_top_k.function import ScreenedLinear, screened_top_k
from t2t_kernels.screened_top_k.reference import Beams, Screen

backends.try_kernels_with(first_use)

__all__ = [
    "ALIGNED_WORDS",
    "IGNORED",
    "LSTM",
    "BackendError",
    "Beams",
    "DualAttention",
    "FieldGatedLSTM",
    "Linear",
    "PackedLSTM",
    "PackedLinear",
    "Ragged",
    "Screen",
    "ScreenedLinear",
    "WordSample",
    "additive_scores",
    "barrier_timed_out",
    "barrier_timeouts",
    "bfloat16_instructions",
    "bfloat16_products",
    "choose_backend",
    "clipped_adam",
    "coarse_to_fine",
    "describe_backend",
    "dual_attention",
    "field_gated_cell",
    "field_gated_lstm",
    "fit_screen",
    "fuse_lstms",
    "linear_cross_entropy",
    "linear_top_k",
    "redone_after_timeout",
    "screened_top_k",
    "unfuse_lstms",
]
