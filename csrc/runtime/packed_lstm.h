// The field-gated LSTM on a packed recurrent weight. A panel holds all four gates of one vector of units, so the cell
// update is the product's epilogue.
#pragma once

#include "../ops/cpu/field_gated_lstm.h"
#include "../ops/cpu/packed.h"

namespace t2t {

// Where one row of a step reads and writes. The new cell may take the old one's place, but the new h may not.
struct StepRow {
    const float *gates, *field_gates, *hidden, *cell;
    float *new_hidden, *new_cell;
};

template <class RowOf>
void packed_lstm_step(int threads, const Packed& weight, int64_t rows, bool backwards, RowOf row_of) {
    const auto hidden_of = [&](int64_t row) { return row_of(row).hidden; };
    packed_product(
        threads, weight, rows, hidden_of, backwards, [&](Worker, int64_t row, int64_t panel, PanelRow& sums) {
            const StepRow at = row_of(row);
            const Units units{panel * LANES, weight.depth};
            const auto [write, forget, candidate, output] = units.get_gates(at.gates, 0);
            const auto gates =
                activate(Gates<Vec>{write + sums[0], forget + sums[1], candidate + sums[2], output + sums[3]});
            const Vec cell = next_cell(gates, units.activate_field(at.field_gates, 0), units.get(at.cell, 0));
            units.set(at.new_cell, 0, cell);
            units.set(at.new_hidden, 0, hidden_state(gates, cell));
        });
}

// `hidden` and `cell` arrive as each row's first state and leave as its last.
inline void packed_lstm(int threads, Packed weight, Ragged layout, const float* gates, const float* field_gates,
                        float* hidden, float* cell, float* states) {
    const Schedule schedule(layout);
    const int64_t size = weight.depth;
    for (int64_t step = 0; step < schedule.steps(); ++step)
        packed_lstm_step(threads, weight, schedule.running[step], step % 2, [&](int64_t rank) {
            const int64_t token = schedule.start[rank] + step, row = schedule.row[rank];
            return StepRow{gates + 4 * size * token,
                           field_gates ? field_gates + 2 * size * token : nullptr,
                           step ? states + size * (token - 1) : hidden + size * row,
                           cell + size * row,
                           states + size * token,
                           cell + size * row};
        });
    for (int64_t row = 0; row < layout.rows; ++row)
        if (layout.length(row)) std::copy_n(states + size * (layout.offsets[row + 1] - 1), size, hidden + size * row);
    layout.zero_spare(states, size);
}

}  // namespace t2t
