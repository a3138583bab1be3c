"""Seeded properties of the CPU kernels, on shapes and layouts that nobody would think of."""

import contextlib
import dataclasses

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import t2t_kernels as kernels
from t2t_kernels.parity import assert_parity

seeded = settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
width, length = st.integers(1, 70), st.integers(0, 20)


def rows_of(*columns):
    return st.lists(st.tuples(*columns), min_size=1, max_size=8).map(lambda rows: list(zip(*rows, strict=True)))


def with_rows(rows, *rest):
    return st.tuples(rows, *rest).map(lambda drawn: (*drawn[0], *drawn[1:]))


SIZES = {
    "field_gated_cell": st.tuples(length, width, st.booleans()),
    "field_gated_lstm": with_rows(rows_of(length), width, st.booleans()),
    "dual_attention": with_rows(rows_of(length, length), width, st.booleans()),
    "additive_scores": with_rows(rows_of(length, length), width),
    "coarse_to_fine": with_rows(rows_of(length, st.lists(st.integers(1, 20), max_size=4)), width, st.booleans()),
    "linear": st.tuples(st.integers(32, 300), width, st.integers(1, 200), st.booleans(), st.booleans()),
    "linear_cross_entropy": st.tuples(st.integers(0, 80), width, st.integers(1, 300)),
    # A lone word's score is exactly 0, which leaves the parity rule no room for a logit's rounding.
    "linear_top_k": st.tuples(length, width, st.integers(2, 300), st.integers(1, 9)),
}


@pytest.mark.parametrize("operator", SIZES)
@seeded
@given(data=st.data(), spare=st.integers(0, 3), threads=st.integers(1, 3))
def test_parity_on_any_shape(cpu, set_threads, operator, data, spare, threads):
    set_threads(threads)
    assert_parity(getattr(cpu.problems(spare=spare), operator)(*data.draw(SIZES[operator])), "cpu")


small = st.integers(0, 6)
wild = small | st.sampled_from([-1, 7, 40, 2**31, 2**62, -(2**63), 2**63 - 1])


@st.composite
def forged_layouts(draw, rows):
    """A layout that was valid until somebody changed one thing."""
    layout = kernels.Ragged.from_lengths(draw(st.lists(st.integers(0, 2), min_size=rows, max_size=rows)))
    match draw(st.integers(0, 7)):
        case 0:
            layout.offsets[draw(st.integers(0, rows))] = draw(wild)
        case 1:
            return dataclasses.replace(layout, steps=draw(wild.filter(lambda steps: steps != 2**31)))
        case 2:
            return dataclasses.replace(layout, tokens=draw(wild))
        case 3:
            return dataclasses.replace(layout, offsets=layout.offsets[: draw(small)])
    return layout


def calls(size, a, b, c):
    def new(*shape):
        return torch.randn(shape, requires_grad=True)

    flat, weight = new(6, size), new(4 * size, size)
    yield lambda: kernels.field_gated_cell(new(6, 4 * size), flat)
    yield lambda: kernels.field_gated_lstm(new(6, 4 * size), weight, a)[:1]
    yield lambda: kernels.dual_attention(flat, flat, flat, a, b, flat, flat)
    yield lambda: [kernels.additive_scores(flat, flat, new(size), a, b)]
    yield lambda: kernels.coarse_to_fine(new(6, 4), new(6, b.steps), flat, a, b, c)
    yield lambda: [kernels.linear_cross_entropy(new(len(a.offsets), size), weight, None, a.offsets)]
    yield lambda: [kernels.linear_cross_entropy(new(len(a.offsets), size), new(7, size), None, a.offsets)]
    yield lambda: kernels.linear_top_k(flat, kernels.PackedLinear(weight), b.steps, None, a.offsets.expand(6, -1))[:0]


@settings(seeded, max_examples=150)
@given(st.data(), st.integers(0, 3), st.integers(0, 3))
def test_a_forged_layout_or_an_empty_size_gives_an_error_or_a_whole_result(cpu, data, rows, size):
    layouts = [data.draw(forged_layouts(count)) for count in (rows, rows, 2 * rows)]
    for call in calls(size, *layouts):
        with contextlib.suppress(ValueError, IndexError, RuntimeError):
            for output in call():
                output.sum().backward(retain_graph=True)
                assert not output.isnan().any()
