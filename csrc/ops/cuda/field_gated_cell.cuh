// The field-gated cell, a thread per unit. T is the storage type; the cell state and the arithmetic are float.
#pragma once

#include "../cell_math.h"
#include "launch.cuh"

namespace t2t {

template <class T>
struct CellInputs {
    int64_t hidden;
    const T *gates, *field_gates;
    const float* cell;

    // Where gate `index` of `count` lies for the unit at `at` of a [rows, hidden] array.
    T2T_ANYWHERE int64_t place(int64_t at, int count, int index) const {
        return (at / hidden * count + index) * hidden + at % hidden;
    }

    T2T_ANYWHERE Gates<float> active_gates(int64_t at) const {
        return activate(Gates<float>{float(gates[place(at, 4, 0)]), float(gates[place(at, 4, 1)]),
                                     float(gates[place(at, 4, 2)]), float(gates[place(at, 4, 3)])});
    }

    T2T_ANYWHERE FieldGates<float> active_field(int64_t at) const {
        if (!field_gates) return {};
        return activate(FieldGates<float>{float(field_gates[place(at, 2, 0)]), float(field_gates[place(at, 2, 1)])});
    }
};

template <class T>
struct CellForward {
    CellInputs<T> in;
    T* new_hidden;
    float* new_cell;

    T2T_ANYWHERE void operator()(int64_t at, Team<THREAD>) const {
        const auto gates = in.active_gates(at);
        const float cell = next_cell(gates, in.active_field(at), in.cell[at]);
        new_cell[at] = cell;
        new_hidden[at] = T(hidden_state(gates, cell));
    }
};

template <class T>
struct CellBackward {
    CellInputs<T> in;
    const T* grad_new_hidden;
    const float* grad_new_cell;
    T *grad_gates, *grad_field_gates;
    float* grad_cell;

    T2T_ANYWHERE void operator()(int64_t at, Team<THREAD>) const {
        const auto gates = in.active_gates(at);
        const auto field = in.active_field(at);
        const auto grad = cell_gradient(gates, field, in.cell[at], next_cell(gates, field, in.cell[at]),
                                        float(grad_new_hidden[at]), grad_new_cell[at]);
        grad_gates[in.place(at, 4, 0)] = T(grad.gates.write);
        grad_gates[in.place(at, 4, 1)] = T(grad.gates.forget);
        grad_gates[in.place(at, 4, 2)] = T(grad.gates.candidate);
        grad_gates[in.place(at, 4, 3)] = T(grad.gates.output);
        if (in.field_gates) {
            grad_field_gates[in.place(at, 2, 0)] = T(grad.field.gate);
            grad_field_gates[in.place(at, 2, 1)] = T(grad.field.value);
        }
        grad_cell[at] = grad.previous_cell;
    }
};

template <class T>
void cell_forward(Queue queue, int64_t rows, int64_t hidden, const T* gates, const T* field_gates, const float* cell,
                  T* new_hidden, float* new_cell) {
    for_each<THREAD>(queue, rows * hidden, CellForward<T>{{hidden, gates, field_gates, cell}, new_hidden, new_cell});
}

template <class T>
void cell_backward(Queue queue, int64_t rows, int64_t hidden, const T* gates, const T* field_gates, const float* cell,
                   const T* grad_new_hidden, const float* grad_new_cell, T* grad_gates, T* grad_field_gates,
                   float* grad_cell) {
    for_each<THREAD>(queue, rows * hidden,
                     CellBackward<T>{{hidden, gates, field_gates, cell},
                                     grad_new_hidden,
                                     grad_new_cell,
                                     grad_gates,
                                     grad_field_gates,
                                     grad_cell});
}

}  // namespace t2t
