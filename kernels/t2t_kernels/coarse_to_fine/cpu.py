import functools

from torch import Tensor

from t2t_kernels.extension import ragged, run


def _call(
    kernel: str, text: Tensor, text_steps: int, records: Tensor, record_tokens: Tensor, within_records: bool,
    word_scores: Tensor, record_scores: Tensor, values: Tensor, *rest: Tensor,
) -> None:  # fmt: skip
    table, steps = record_tokens.index_select(0, records), word_scores.shape[1]
    layouts = (
        ragged(text, text_steps, word_scores),
        ragged(table, steps, values),
        ragged(records, record_scores.shape[1], record_tokens[1:]),
        ragged(record_tokens, len(values), values),
    )
    run(kernel, *layouts, values.shape[1], within_records, word_scores, record_scores, values, *rest)


forward = functools.partial(_call, "coarse_to_fine_forward")
backward = functools.partial(_call, "coarse_to_fine_backward")
