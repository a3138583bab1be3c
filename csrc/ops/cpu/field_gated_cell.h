// One step of the field-gated LSTM, given its gates' inputs.
#pragma once

#include "../cell_math.h"
#include "threads.h"

namespace t2t {

// A vector of hidden units, and where they lie in arrays of [tokens, hidden], [tokens, 2 * hidden] or
// [tokens, 4 * hidden]. A null array of field gates reads as zeros and ignores writes.
struct Units {
    int64_t first, hidden;

    Vec get(const float* array, int64_t row) const { return load(array + row * hidden + first, hidden - first); }
    void set(float* array, int64_t row, Vec x) const { store(array + row * hidden + first, x, hidden - first); }

    Gates<Vec> get_gates(const float* array, int64_t token) const {
        return {get(array, 4 * token), get(array, 4 * token + 1), get(array, 4 * token + 2), get(array, 4 * token + 3)};
    }

    // A recurrence jumps from row to row, which the processor's own prefetcher cannot follow.
    void fetch_gates(const float* array, int64_t token) const {
        const uintptr_t address = reinterpret_cast<uintptr_t>(array) + sizeof(float) * (4 * token * hidden + first);
        for (int gate = 0; gate < 4; ++gate)
            __builtin_prefetch(reinterpret_cast<const void*>(address + sizeof(float) * gate * hidden), 0, 2);
    }

    void set(float* array, int64_t token, const Gates<Vec>& gates) const {
        set(array, 4 * token, gates.write);
        set(array, 4 * token + 1, gates.forget);
        set(array, 4 * token + 2, gates.candidate);
        set(array, 4 * token + 3, gates.output);
    }

    FieldGates<Vec> activate_field(const float* array, int64_t token) const {
        return array ? activate(FieldGates<Vec>{get(array, 2 * token), get(array, 2 * token + 1)}) : FieldGates<Vec>{};
    }

    void set(float* array, int64_t token, const FieldGates<Vec>& field) const {
        if (!array) return;
        set(array, 2 * token, field.gate);
        set(array, 2 * token + 1, field.value);
    }
};

template <class Body>
void for_each_unit(int threads, int64_t rows, int64_t hidden, Body body) {
    constexpr int64_t WORTH_A_THREAD = 2048;
    parallel(rows * hidden < WORTH_A_THREAD ? 1 : threads, [&](Worker worker) {
        const Span mine = worker.share(rows);
        for (int64_t row = mine.begin; row < mine.end; ++row)
            for (int64_t first = 0; first < hidden; first += LANES) body(row, Units{first, hidden});
    });
}

inline void field_gated_cell_forward(int threads, int64_t rows, int64_t hidden, const float* gates,
                                     const float* field_gates, const float* cell, float* new_hidden, float* new_cell) {
    for_each_unit(threads, rows, hidden, [=](int64_t row, Units units) {
        const auto active = activate(units.get_gates(gates, row));
        const Vec c = next_cell(active, units.activate_field(field_gates, row), units.get(cell, row));
        units.set(new_cell, row, c);
        units.set(new_hidden, row, hidden_state(active, c));
    });
}

inline void field_gated_cell_backward(int threads, int64_t rows, int64_t hidden, const float* gates,
                                      const float* field_gates, const float* cell, const float* grad_new_hidden,
                                      const float* grad_new_cell, float* grad_gates, float* grad_field_gates,
                                      float* grad_cell) {
    for_each_unit(threads, rows, hidden, [=](int64_t row, Units units) {
        const auto active = activate(units.get_gates(gates, row));
        const auto field = units.activate_field(field_gates, row);
        const Vec c = units.get(cell, row);
        const auto grad = cell_gradient(active, field, c, next_cell(active, field, c), units.get(grad_new_hidden, row),
                                        units.get(grad_new_cell, row));
        units.set(grad_gates, row, grad.gates);
        units.set(grad_field_gates, row, grad.field);
        units.set(grad_cell, row, grad.previous_cell);
    });
}

}  // namespace t2t
