// The field-gated cell (Liu et al. 2018, equations 3 to 7), for a vector of units on the CPU or one unit on a GPU.
#pragma once

#ifdef __CUDACC__
#include "cuda/scalar.cuh"
#else
#include "cpu/simd.h"
#define T2T_ANYWHERE inline
#endif

namespace t2t {

// In nn.LSTM's order. Holds the gates before activation, after it, or their gradients.
template <class Real>
struct Gates {
    Real write, forget, candidate, output;
};

template <class Real>
struct FieldGates {
    Real gate, value;
};

template <class Real>
T2T_ANYWHERE Gates<Real> activate(Gates<Real> x) {
    return {sigmoid(x.write), sigmoid(x.forget), tanh(x.candidate), sigmoid(x.output)};
}

template <class Real>
T2T_ANYWHERE FieldGates<Real> activate(FieldGates<Real> x) {
    return {sigmoid(x.gate), tanh(x.value)};
}

// Everything below takes activated gates, and returns gradients for the gates before activation.

template <class Real>
T2T_ANYWHERE Real next_cell(Gates<Real> gates, FieldGates<Real> field, Real cell) {
    return gates.forget * cell + gates.write * gates.candidate + field.gate * field.value;
}

template <class Real>
T2T_ANYWHERE Real hidden_state(Gates<Real> gates, Real cell) {
    return gates.output * tanh(cell);
}

template <class Real>
struct CellGradient {
    Gates<Real> gates;
    FieldGates<Real> field;
    Real previous_cell;
};

template <class Real>
T2T_ANYWHERE CellGradient<Real> cell_gradient(Gates<Real> gates, FieldGates<Real> field, Real previous_cell, Real cell,
                                              Real grad_hidden, Real grad_cell) {
    const auto [i, f, g, o] = gates;
    const auto [l, z] = field;
    const Real squashed = tanh(cell);
    const Real total = grad_cell + grad_hidden * o * (1.f - squashed * squashed);
    return {{total * g * i * (1.f - i), total * previous_cell * f * (1.f - f), total * i * (1.f - g * g),
             grad_hidden * squashed * o * (1.f - o)},
            {total * z * l * (1.f - l), total * l * (1.f - z * z)},
            total * f};
}

}  // namespace t2t
