// The field-gated cell, a thread per unit. T is the storage type; the cell state and the arithmetic are float.
#pragma once

#include "../cell_math.h"
#include "launch.cuh"

namespace t2t {

// The gates of the unit at `at` of a [rows, hidden] array, in arrays of [rows, 4 * hidden] and [rows, 2 * hidden].
struct GateLayout {
    int64_t hidden;

    T2T_ANYWHERE int64_t first_of(int count, int64_t at) const { return at / hidden * count * hidden + at % hidden; }

    template <class T>
    T2T_ANYWHERE Gates<float> load(const T* gates, int64_t at) const {
        gates += first_of(4, at);
        return {float(gates[0]), float(gates[hidden]), float(gates[2 * hidden]), float(gates[3 * hidden])};
    }

    template <class T>
    T2T_ANYWHERE FieldGates<float> active_field(const T* gates, int64_t at) const {
        if (!gates) return {};
        gates += first_of(2, at);
        return activate(FieldGates<float>{float(gates[0]), float(gates[hidden])});
    }

    template <class T>
    T2T_ANYWHERE void store(T* gates, int64_t at, Gates<float> values) const {
        gates += first_of(4, at);
        gates[0] = T(values.write);
        gates[hidden] = T(values.forget);
        gates[2 * hidden] = T(values.candidate);
        gates[3 * hidden] = T(values.output);
    }

    template <class T>
    T2T_ANYWHERE void store(T* gates, int64_t at, FieldGates<float> values) const {
        gates += first_of(2, at);
        gates[0] = T(values.gate);
        gates[hidden] = T(values.value);
    }
};

template <class T>
struct CellForward {
    GateLayout layout;
    const T *gates, *field_gates;
    const float* cell;
    T* new_hidden;
    float* new_cell;

    T2T_ANYWHERE void operator()(int64_t at, Team<THREAD>) const {
        const auto active = activate(layout.load(gates, at));
        new_cell[at] = next_cell(active, layout.active_field(field_gates, at), cell[at]);
        new_hidden[at] = T(hidden_state(active, new_cell[at]));
    }
};

template <class T>
struct CellBackward {
    GateLayout layout;
    const T *gates, *field_gates;
    const float* cell;
    const T* grad_new_hidden;
    const float* grad_new_cell;
    T *grad_gates, *grad_field_gates;
    float* grad_cell;

    T2T_ANYWHERE void operator()(int64_t at, Team<THREAD>) const {
        const auto active = activate(layout.load(gates, at));
        const auto field = layout.active_field(field_gates, at);
        const auto grad = cell_gradient(active, field, cell[at], next_cell(active, field, cell[at]),
                                        float(grad_new_hidden[at]), grad_new_cell[at]);
        layout.store(grad_gates, at, grad.gates);
        if (field_gates) layout.store(grad_field_gates, at, grad.field);
        grad_cell[at] = grad.previous_cell;
    }
};

template <class T>
void cell_forward(Queue queue, int64_t rows, int64_t hidden, const T* gates, const T* field_gates, const float* cell,
                  T* new_hidden, float* new_cell) {
    for_each<THREAD>(queue, rows * hidden, CellForward<T>{{hidden}, gates, field_gates, cell, new_hidden, new_cell});
}

template <class T>
void cell_backward(Queue queue, int64_t rows, int64_t hidden, const T* gates, const T* field_gates, const float* cell,
                   const T* grad_new_hidden, const float* grad_new_cell, T* grad_gates, T* grad_field_gates,
                   float* grad_cell) {
    const CellBackward<T> body{{hidden},      gates,      field_gates,      cell,     grad_new_hidden,
                               grad_new_cell, grad_gates, grad_field_gates, grad_cell};
    for_each<THREAD>(queue, rows * hidden, body);
}

}  // namespace t2t
