from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from torch import Tensor, nn

from t2t_kernels.dual_attention.function import dual_attention
from t2t_kernels.linear.module import Linear
from t2t_kernels.ragged import Ragged, check_same_rows, layout_of_padded

Lengths = Ragged | Tensor | Sequence[int] | None


class Keys(NamedTuple):
    """What attention needs of a batch of tables. It serves any number of queries."""

    values: Tensor
    words: Tensor
    fields: Tensor | None
    layout: Ragged


class DualAttention(nn.Module):
    """Attention to each token's state and to its field embedding, multiplied and renormalised (Liu et al. 2018).

    With `field_size=0` it is word attention alone. `scale` multiplies the scores.
    """

    Keys: TypeAlias = Keys

    def __init__(
        self, query_size: int, state_size: int, field_size: int = 0, *, scale: float = 1.0, backend: str = "auto"
    ) -> None:
        super().__init__()
        self.scale = scale
        self.backend = backend
        self.word_query = Linear(query_size, query_size, backend)
        self.word_key = Linear(state_size, query_size, backend)
        self.field_query = Linear(query_size, query_size, backend) if field_size else None
        self.field_key = Linear(field_size, query_size, backend) if field_size else None

    def forward(
        self,
        queries: Tensor,
        states: Tensor,
        fields: Tensor | None = None,
        lengths: Lengths = None,
        query_lengths: Lengths = None,
    ) -> tuple[Tensor, Tensor]:
        """Return the context, shaped like the queries, and γ, whose last dimension runs over a row's tokens.

        Tensors are `[tokens, size]` when both lengths are Ragged, and otherwise `[batch, steps, size]`.
        """
        check_same_rows("fields", fields, "states", states)
        if isinstance(lengths, Ragged) and isinstance(query_lengths, Ragged):
            return self.attend(queries, query_lengths, self.keys(states, fields, lengths))
        if isinstance(lengths, Ragged) or isinstance(query_lengths, Ragged):
            raise ValueError("lengths and query_lengths must both be Ragged, or neither")
        text = layout_of_padded(queries, query_lengths)
        table = layout_of_padded(states, lengths)
        if text.rows != table.rows:
            raise ValueError(
                f"queries has the shape {list(queries.shape)} and states {list(states.shape)}: two batches"
            )
        keys = self.keys(table.unpad(states), None if fields is None else table.unpad(fields), table)
        context, gamma = self.attend(text.unpad(queries), text, keys)
        return text.pad(context), text.pad(gamma)

    def keys(self, states: Tensor, fields: Tensor | None, layout: Ragged) -> Keys:
        if (fields is None) != (self.field_key is None):
            raise ValueError("pass fields exactly when the module was built with a field_size")
        field_keys = None if self.field_key is None else self.field_key(fields, tanh=True)
        return Keys(states, self.word_key(states, tanh=True), field_keys, layout)

    def attend(self, queries: Tensor, layout: Ragged, keys: Keys) -> tuple[Tensor, Tensor]:
        field_queries = None if self.field_query is None else self.field_query(queries, tanh=True)
        return dual_attention(
            self.word_query(queries, tanh=True),
            keys.words,
            keys.values,
            layout,
            keys.layout,
            field_queries,
            keys.fields,
            scale=self.scale,
            backend=self.backend,
        )
