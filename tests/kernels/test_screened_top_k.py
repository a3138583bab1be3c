import os
import subprocess
import sys

import pytest
import torch
from torch import nn

from t2t_kernels import Beams, Screen, ScreenedLinear, fit_screen, linear_top_k, screened_top_k
from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import Problems
from t2t_kernels.screened_top_k.reference import floors_of, groups_of, stand_ins, word_bounds

# rows, size, words, k, tail, rank, beams. In the second, the head has fewer than k words, so every word is picked.
SIZES = [
    (1, 1, 2, 1, 1, 1),
    (7, 21, 37, 5, 34, 3),
    (20, 500, 900, 5, 700, 32),
    (40, 64, 600, 1, 472, 7),
    (9, 16, 1500, 2, 1281, 2),
    (5, 48, 1000, 3, 900, 37),
    (0, 5, 9, 2, 4, 2),
    (33, 48, 1000, 5, 900, 37, 8),
    (12, 21, 37, 5, 34, 3, 4),
    (40, 16, 900, 19, 500, 8, 2),
    (0, 5, 9, 2, 4, 2, 1),
]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("sizes", SIZES, ids=str)
@pytest.mark.parametrize("options", [{}, {"spread": 50.0, "contiguous": False}], ids=["plain", "saturated"])
def test_parity(cpu, set_threads, threads, sizes, options):
    set_threads(threads)
    assert_parity(Problems(**options).screened_top_k(*sizes), "cpu")


def layer_and_states(rank, rows=3000, size=256, words=6000):
    """The states vary mostly in `rank` directions, as a trained model's do, and the words follow Zipf's law."""
    torch.manual_seed(0)
    layer = nn.Linear(size, words)
    layer.weight.data = 2 * torch.randn(words, size) / size**0.5
    layer.bias.data = -torch.arange(1.0, words + 1).log()
    return layer, torch.randn(rows, rank) @ torch.randn(rank, size) / rank**0.5 + 0.05 * torch.randn(rows, size) + 0.1


@pytest.mark.parametrize("int8", [False, True])
def test_a_fitted_screen_finds_the_exact_words_of_unseen_rows(int8):
    layer, states = layer_and_states(20)
    screen = fit_screen(layer.weight, layer.bias, states[:2500], torch.empty(2500, 0, dtype=torch.int64))
    assert len(screen.projection) == 32
    found = screened_top_k(states[2500:], ScreenedLinear(layer.weight, layer.bias, screen, int8=int8), 5)
    exact = linear_top_k(states[2500:], layer, 5)
    assert (exact.words >= len(layer.weight) - len(screen.preview)).sum() > 50
    assert (found.words == exact.words).float().mean() > 0.995
    assert (found.scores - exact.scores).abs().mean() < 0.01


def test_a_beam_raises_its_rows_floors_and_keeps_the_exact_extensions():
    layer, states = layer_and_states(20)
    screen = fit_screen(layer.weight, layer.bias, states[:2500], torch.empty(2500, 0, dtype=torch.int64))
    hidden, beams = states[2500:], Beams(torch.arange(500) // 5, -3 * torch.rand(500))
    head = layer(hidden)[:, : -len(screen.preview)]
    assert (floors_of(head, 5, None, beams) - floors_of(head, 5, None, None)).mean() > 0.5

    def kept(best):
        places = (best.scores + beams.scores[:, None]).view(100, 25).topk(5).indices
        return (best.words.view(100, 25).gather(1, places) * 5 + places // 5).sort().values

    exact = kept(linear_top_k(hidden, layer, 5))
    assert (exact // 5 >= head.shape[1]).sum() > 10
    found = kept(screened_top_k(hidden, ScreenedLinear(layer.weight, layer.bias, screen), 5, beams=beams))
    assert (found[:, :, None] == exact[:, None]).any(1).float().mean() > 0.99


def random_layer(size, rank, **options):
    inputs = Problems().screened_top_k(100, size, 3000, 5, 2700, rank).inputs
    screen = Screen(*(inputs[name] for name in Screen._fields))
    return inputs["hidden"], ScreenedLinear(inputs["weight"], inputs["bias"], screen, **options)


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("size", [32, 256])  # the smaller head is not worth a second thread to one row
def test_a_rows_scores_do_not_depend_on_its_batch(cpu, set_threads, size, int8):
    set_threads(2)
    hidden, layer = random_layer(size, 24, int8=int8)
    alone = torch.cat([screened_top_k(row, layer, 5).scores for row in hidden.split(1)])
    assert screened_top_k(hidden, layer, 5).scores.equal(alone)


@pytest.mark.parametrize("int8", [False, True])
def test_a_beams_scores_depend_on_no_other_beam(cpu, set_threads, int8):
    set_threads(2)
    hidden, layer = random_layer(256, 24, int8=int8)
    ids, scores = torch.arange(100) // 4, -torch.arange(100.0) % 7
    scores[5], scores[9] = torch.nan, -torch.inf
    parts = zip(hidden.split(4), ids.split(4), scores.split(4), strict=True)
    alone = torch.cat([screened_top_k(rows, layer, 5, beams=Beams(*own)).scores for rows, *own in parts])
    assert screened_top_k(hidden, layer, 5, beams=Beams(ids, scores)).scores.equal(alone)
    assert not screened_top_k(hidden, layer, 5).scores.equal(alone)


def test_a_hypothesis_without_a_score_is_left_out_of_its_beams_floors(cpu):
    hidden, layer = random_layer(32, 24)
    beams = Beams(torch.arange(100) // 5, torch.tensor([0, -9, -9, -9, torch.nan]).repeat(20))
    found, expected = (screened_top_k(hidden, layer, 5, beams=beams, backend=each) for each in ("cpu", "reference"))
    torch.testing.assert_close(found.scores, expected.scores, rtol=0, atol=1e-4)


def test_beams_of_other_rows_are_refused():
    hidden, layer = random_layer(32, 24)
    for beams in (Beams(torch.arange(99), torch.zeros(100)), Beams(torch.arange(100), torch.zeros(99))):
        with pytest.raises(ValueError, match="beams"):
            screened_top_k(hidden, layer, 5, beams=beams)


@pytest.mark.parametrize("rank", [5, 37, 96])
def test_previews_in_int8_are_near_those_in_float32(cpu, rank):
    """The tail's words are too faint to be picked, and so many that their previews make most of the denominator."""
    torch.manual_seed(rank)
    preview = torch.randn(4000, rank) / rank**0.5
    screen = Screen(torch.eye(rank), torch.zeros(rank), preview, torch.full((4000,), -5.0), torch.ones(4000))
    hidden, weight, bias = torch.randn(50, rank), torch.zeros(4001, rank), torch.zeros(4001)
    exact, rough = (screened_top_k(hidden, ScreenedLinear(weight, bias, screen, int8=int8), 1) for int8 in (0, 1))
    assert exact.scores.max() < -3
    assert (rough.scores - exact.scores).abs().median() < 0.005


def test_scores_are_the_same_when_openmp_grants_fewer_threads_than_were_asked_for():
    script = (
        "import torch; from t2t_kernels.parity import assert_parity; from t2t_kernels.problems import Problems;"
        "torch.set_num_threads(4); assert_parity(Problems().screened_top_k(64, 16, 3000, 5, 2900, 8), 'cpu')"
    )
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | {"OMP_THREAD_LIMIT": "2"}, check=False)
    assert done.returncode == 0


@pytest.mark.parametrize("int8", [False, True])
def test_a_whole_group_may_be_ruled_out_by_its_biases(cpu, int8):
    bias = torch.zeros(228).index_fill(0, torch.arange(100, 228), -torch.inf)
    screen = Screen(torch.zeros(2, 3), torch.zeros(2), torch.zeros(128, 2), bias[100:], torch.zeros(128))
    found = screened_top_k(torch.ones(1, 3), ScreenedLinear(torch.zeros(228, 3), bias, screen, int8=int8), 1)
    assert found.scores.exp().item() == pytest.approx(0.01)


def graded_screen(seed):
    """Its columns grow from weak to strong, as a fitted one's do. With some projected states, and their floors."""
    torch.manual_seed(seed)
    preview = torch.randn(2000, 12) * torch.logspace(-2, -0.3, 12)
    screen = Screen(torch.eye(12), torch.zeros(12), preview, 3 * torch.randn(2000), torch.rand(2000))
    return screen, torch.randn(100, 12), torch.full((100, 1), 7.5)


@pytest.mark.parametrize("seed", range(5))
def test_a_group_that_stays_shut_holds_no_pick_and_about_the_mass_of_its_previews(seed):
    screen, hidden, floors = graded_screen(seed)
    previews = screen.previews(hidden)
    groups = groups_of(torch.column_stack([screen.preview, screen.preview_bias + screen.margins]), torch.arange(2000))
    assert torch.cat(groups).sort().values.equal(torch.arange(2000))
    has_pick = torch.stack([(previews + screen.margins >= floors)[:, words].any(1) for words in groups], 1)
    # With every word picked, an open group has no mass left, and a shut one still has its estimate.
    is_shut = stand_ins(hidden, screen, floors, torch.ones(100, 2000, dtype=torch.bool)).isfinite()
    assert is_shut.float().mean() > 0.4 and has_pick.any()
    assert not (is_shut & has_pick).any()
    found = stand_ins(hidden, screen, floors, torch.zeros(100, 2000, dtype=torch.bool))
    assert (found.logsumexp(1) - previews.logsumexp(1)).abs().max() < 0.02


@pytest.mark.parametrize("seed", range(5))
def test_half_a_preview_rules_out_most_words_and_no_pick(seed):
    screen, hidden, floors = graded_screen(seed)
    bounds = word_bounds(hidden, screen, screen.preview.std(0).sqrt())
    assert (bounds >= screen.previews(hidden) + screen.margins).all()
    assert (bounds < floors).float().mean() > 0.9


def test_there_is_no_screen_where_it_would_not_pay():
    for layer, states in (layer_and_states(256), layer_and_states(5, words=900)):
        assert fit_screen(layer.weight, layer.bias, states, torch.empty(3000, 0, dtype=torch.int64)) is None


@pytest.mark.parametrize("int8", [False, True])
def test_a_rows_own_word_is_found_whatever_its_preview_and_nan_stays_in_its_row(cpu, int8):
    bias = torch.zeros(200).index_fill(0, torch.tensor(150), 9)
    blind = Screen(torch.zeros(1, 3), torch.zeros(1), torch.zeros(100, 1), torch.full((100,), -9.0), torch.zeros(100))
    hidden = torch.tensor([[1.0, 1, 1], [1, 1, 1], [1, torch.nan, 1]])
    layer = ScreenedLinear(torch.zeros(200, 3), bias, blind, int8=int8)
    found = screened_top_k(hidden, layer, 1, chosen=torch.tensor([[150], [151], [150]]))
    assert found.words[:2, 0].tolist() == [150, 0]
    assert found.scores[:, 0].isnan().tolist() == [False, False, True]


def test_a_screen_of_another_layer_is_refused():
    screen = Screen(torch.zeros(2, 3), torch.zeros(2), torch.zeros(5, 2), torch.zeros(5), torch.zeros(5))
    for words, size in ((5, 3), (9, 4)):
        with pytest.raises(ValueError, match="screen"):
            ScreenedLinear(torch.zeros(words, size), torch.zeros(words), screen)
