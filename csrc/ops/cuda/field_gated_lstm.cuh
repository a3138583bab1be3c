// One step of the recurrence over a ragged batch, after cuBLAS's product. A thread takes one unit of one row.
#pragma once

#include "field_gated_cell.cuh"

namespace t2t {

struct RecurrentStep {
    int64_t hidden;
    const int64_t* offsets;
    int64_t step;

    // How many of the row's tokens follow this step's. It is negative once the row has ended.
    T2T_ANYWHERE int64_t remaining(int64_t at) const {
        return offsets[at / hidden + 1] - offsets[at / hidden] - step - 1;
    }

    // From a place in a [rows, hidden] array to that in a [tokens, hidden] one.
    T2T_ANYWHERE int64_t of_token(int64_t at) const { return (offsets[at / hidden] + step) * hidden + at % hidden; }
};

template <class T>
struct StepForward {
    RecurrentStep now;
    const T *gates, *field_gates;
    const float* sums;  // [rows, 4 * hidden]: h times the recurrent weight
    T* h;               // [rows, hidden], as is c. A row that has ended keeps its last.
    float* c;
    T* states;
    float *cells, *activations;

    T2T_ANYWHERE void operator()(int64_t at, Team<THREAD>) const {
        if (now.remaining(at) < 0) return;
        const GateLayout layout{now.hidden};
        const int64_t token = now.of_token(at);
        const auto input = layout.load(gates, token), sum = layout.load(sums, at);
        const auto active = activate(Gates<float>{input.write + sum.write, input.forget + sum.forget,
                                                  input.candidate + sum.candidate, input.output + sum.output});
        cells[token] = c[at] = next_cell(active, layout.active_field(field_gates, token), c[at]);
        states[token] = h[at] = T(hidden_state(active, c[at]));
        layout.store(activations, token, active);
    }
};

template <class T>
struct StepBackward {
    RecurrentStep now;
    const T *field_gates, *first_h;
    const float* first_c;
    const T* states;
    const float *cells, *activations;
    const T* grad_states;
    const float* sums;   // [rows, hidden]: the later step's gradients times the recurrent weight
    const T* grad_h;     // of each row's last h
    float* grad_c;       // [rows, hidden], carried from step to step
    T* step_grad_gates;  // [rows, 4 * hidden], for the next product
    T *grad_gates, *grad_field_gates, *previous_states;

    T2T_ANYWHERE void operator()(int64_t at, Team<THREAD>) const {
        if (now.remaining(at) < 0) return;
        const GateLayout layout{now.hidden};
        const int64_t token = now.of_token(at), before = token - now.hidden;
        const float from_h = float(grad_states[token]) + (now.remaining(at) ? sums[at] : float(grad_h[at]));
        const auto grad = cell_gradient(layout.load(activations, token), layout.active_field(field_gates, token),
                                        now.step ? cells[before] : first_c[at], cells[token], from_h, grad_c[at]);
        layout.store(step_grad_gates, at, grad.gates);
        layout.store(grad_gates, token, grad.gates);
        if (field_gates) layout.store(grad_field_gates, token, grad.field);
        grad_c[at] = grad.previous_cell;
        previous_states[token] = now.step ? states[before] : first_h[at];
    }
};

template <class T>
void lstm_step_forward(Queue queue, int64_t rows, int64_t hidden, const int64_t* offsets, int64_t step, const T* gates,
                       const T* field_gates, const float* sums, T* h, float* c, T* states, float* cells,
                       float* activations) {
    const StepForward<T> body{{hidden, offsets, step}, gates, field_gates, sums, h, c, states, cells, activations};
    for_each<THREAD>(queue, rows * hidden, body);
}

template <class T>
void lstm_step_backward(Queue queue, int64_t rows, int64_t hidden, const int64_t* offsets, int64_t step,
                        const T* field_gates, const T* first_h, const float* first_c, const T* states,
                        const float* cells, const float* activations, const T* grad_states, const float* sums,
                        const T* grad_h, float* grad_c, T* step_grad_gates, T* grad_gates, T* grad_field_gates,
                        T* previous_states) {
    const RecurrentStep now{hidden, offsets, step};
    const StepBackward<T> body{now,         field_gates,      first_h,        first_c, states, cells,
                               activations, grad_states,      sums,           grad_h,  grad_c, step_grad_gates,
                               grad_gates,  grad_field_gates, previous_states};
    for_each<THREAD>(queue, rows * hidden, body);
}

}  // namespace t2t
