from torch import Tensor

from t2t_kernels.extension import ragged, run


def forward(
    text: Tensor,
    text_steps: int,
    records: Tensor,
    record_tokens: Tensor,
    within_records: bool,
    word_scores: Tensor,
    record_scores: Tensor,
    values: Tensor,
    context: Tensor,
    weights: Tensor,
) -> None:
    run(
        "coarse_to_fine_forward",
        text=ragged(text, text_steps, word_scores),
        table=ragged(record_tokens.index_select(0, records), word_scores.shape[1], values),
        records=ragged(records, record_scores.shape[1], record_tokens[1:]),
        record_tokens=ragged(record_tokens, len(values), values),
        width=values.shape[1],
        within_records=within_records,
        word_scores=word_scores,
        record_scores=record_scores,
        values=values,
        context=context,
        weights=weights,
    )


def backward(
    text: Tensor,
    text_steps: int,
    records: Tensor,
    record_tokens: Tensor,
    within_records: bool,
    word_scores: Tensor,
    record_scores: Tensor,
    values: Tensor,
    weights: Tensor,
    grad_context: Tensor,
    grad_weights: Tensor,
    grad_word_scores: Tensor,
    grad_record_scores: Tensor,
    grad_values: Tensor,
) -> None:
    run(
        "coarse_to_fine_backward",
        text=ragged(text, text_steps, word_scores),
        table=ragged(record_tokens.index_select(0, records), word_scores.shape[1], values),
        records=ragged(records, record_scores.shape[1], record_tokens[1:]),
        record_tokens=ragged(record_tokens, len(values), values),
        width=values.shape[1],
        within_records=within_records,
        word_scores=word_scores,
        record_scores=record_scores,
        values=values,
        weights=weights,
        grad_context=grad_context,
        grad_weights=grad_weights,
        grad_word_scores=grad_word_scores,
        grad_record_scores=grad_record_scores,
        grad_values=grad_values,
    )
