import pytest
import torch

from t2t_kernels import DualAttention, Ragged, dual_attention
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems

SHAPES = [
    ([1], [1], 1),
    ([1, 2, 1], [1, 1, 7], 7),
    ([2, 40, 1], [3, 150, 2], 7),
    ([2, 0], [0, 0], 7),
    ([], [], 7),
    ([7, 3], [20, 9], 500),
    ([5], [17], 600),
]


@pytest.mark.parametrize("fields", [True, False])
@pytest.mark.parametrize(("text", "table", "width"), SHAPES)
def test_parity(target, text, table, width, fields):
    assert_parity(target.problems().dual_attention(text, table, width, fields), target.backend)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_parity_at_the_papers_size(threads, set_threads):
    set_threads(threads)
    assert_parity(Problems().dual_attention(range(10, 42), range(100, 36, -2), 500), "cpu")


def test_one_softmax_equals_the_papers_product_of_two():
    torch.manual_seed(0)
    (queries, field_queries), (keys, field_keys, values) = torch.randn(2, 3, 8).double(), torch.randn(3, 5, 8).double()
    alpha, beta = (queries @ keys.T).softmax(-1), (field_queries @ field_keys.T).softmax(-1)
    gamma = alpha * beta / (alpha * beta).sum(-1, keepdim=True)
    layouts = Ragged.from_lengths([3]), Ragged.from_lengths([5])
    result = dual_attention(queries, keys, values, *layouts, field_queries, field_keys, backend="reference")
    torch.testing.assert_close(result, (gamma @ values, gamma), rtol=1e-12, atol=1e-12)


def test_attentions_that_disagree_sharply_stay_finite():
    keys, queries = torch.tensor([[200.0], [-200.0]]), torch.ones(1, 1, requires_grad=True)
    layouts = Ragged.from_lengths([1]), Ragged.from_lengths([2])
    context, gamma = dual_attention(queries, keys, keys, *layouts, torch.ones(1, 1), -keys)
    context.backward()
    assert gamma.tolist() == [[0.5, 0.5]]
    assert queries.grad.item() == 40_000


def test_padding_receives_no_attention():
    torch.manual_seed(0)
    attention = DualAttention(6, 5, 3)
    queries, states, fields = torch.randn(2, 3, 6), torch.randn(2, 4, 5), torch.randn(2, 4, 3)
    states[1, 2:] = torch.nan
    context, gamma = attention(queries, states, fields, lengths=[4, 2], query_lengths=[3, 1])
    alone, _ = attention(queries[1:, :1], states[1:, :2], fields[1:, :2])
    torch.testing.assert_close(context[1, 0], alone[0, 0])
    assert not gamma[1, :, 2:].any()
    assert not context[1, 1:].any()
