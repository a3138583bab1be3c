// The field-gated LSTM on packed weights. A panel of the recurrent weight holds all four gates of one vector of units,
// so the cell update is the product's epilogue.
#pragma once

#include <optional>

#include "../ops/cpu/field_gated_lstm.h"
#include "embeddings.h"

namespace t2t {

// A FieldGatedLSTM's parameters, as PyTorch stores them.
struct LstmWeights {
    int64_t input_size, hidden_size;
    const float *input, *recurrent, *input_bias, *recurrent_bias;

    LstmWeights(Weights& weights, const std::string& name, int64_t input_size, int64_t hidden_size)
        : input_size(input_size),
          hidden_size(hidden_size),
          input(weights.take(name + ".weight_ih_l0", {4 * hidden_size, input_size})),
          recurrent(weights.take(name + ".weight_hh_l0", {4 * hidden_size, hidden_size})),
          input_bias(weights.take(name + ".bias_ih_l0", {4 * hidden_size})),
          recurrent_bias(weights.take(name + ".bias_hh_l0", {4 * hidden_size})) {}

    Channel input_channel(int64_t gate) const {
        return {input + gate * input_size, input_bias[gate] + recurrent_bias[gate]};
    }

    PackedLayer pack_input(const Weights& weights) const {
        return weights.pack(4 * hidden_size, input_size, [&](int64_t gate) { return input_channel(gate); });
    }

    // For an input of [word; tag], these two give the product in parts.
    WordGates pack_words(const Weights& weights, const Architecture& model, const float* embeddings) const {
        return WordGates(weights, model, embeddings, 4 * hidden_size,
                         [&](int64_t gate) { return input_channel(gate); });
    }

    std::optional<PackedLayer> pack_tags(const Weights& weights, int64_t word_size) const {
        if (input_size == word_size) return std::nullopt;
        return weights.pack(4 * hidden_size, input_size - word_size,
                            [&](int64_t gate) { return Channel{input_channel(gate).weights + word_size}; });
    }

    PackedLayer pack_recurrent(const Weights& weights) const {
        return weights.pack(ceil_div(hidden_size, LANES) * PANEL, hidden_size, [&](int64_t channel) {
            const int64_t gate = channel % PANEL / LANES;
            const int64_t unit = channel / PANEL * LANES + channel % LANES;
            return unit < hidden_size ? Channel{recurrent + (gate * hidden_size + unit) * hidden_size} : Channel{};
        });
    }
};

struct State {
    Matrix hidden, cell;
};

// Where one row of a step reads and writes. The new cell may take the old one's place, but the new h may not.
struct StepRow {
    const float* gates;
    const float* tag_gates = nullptr;  // added to them
    const float* field_gates = nullptr;
    const float *hidden, *cell;
    float *new_hidden, *new_cell;
};

// A part of a row's gates, for one vector of units. The rows are too many for the processor's own prefetcher.
inline Vec part_of(const float* gates, int part, Units units) {
    __builtin_prefetch(gates + part * units.hidden + units.first + 2 * LANES, 0, 2);
    return units.get(gates, part);
}

template <Vec SIGMOID(Vec), Vec TANH(Vec)>
void update_cell(const StepRow& at, Units units, PanelRow& sums) {
    for (const float* gates : {at.gates, at.tag_gates})
        for (int gate = 0; gates && gate < 4; ++gate) sums[gate] += part_of(gates, gate, units);
    FieldGates<Vec> field{};
    if (at.field_gates) field = {SIGMOID(part_of(at.field_gates, 0, units)), TANH(part_of(at.field_gates, 1, units))};
    const Gates<Vec> gates{SIGMOID(sums[0]), SIGMOID(sums[1]), TANH(sums[2]), SIGMOID(sums[3])};
    const Vec cell = next_cell(gates, field, units.get(at.cell, 0));
    units.set(at.new_cell, 0, cell);
    units.set(at.new_hidden, 0, gates.output * TANH(cell));
}

inline void lstm_step(Sweep sweep, const PackedLayer& recurrent, const std::vector<StepRow>& rows) {
    const auto hidden_of = [&](int64_t row) { return rows[row].hidden; };
    const auto update_one = recurrent.is_int8() ? update_cell<rough_sigmoid, rough_tanh> : update_cell<sigmoid, tanh>;
    const auto update = [&](Worker, int64_t row, int64_t panel, PanelRow& sums) {
        update_one(rows[row], {panel * LANES, recurrent.depth}, sums);
    };
    packed_product(sweep.threads, recurrent, rows.size(), hidden_of, sweep.backwards, update);
}

// What the inputs add to each token's gates. Only the first is always there.
struct RecurrenceInputs {
    GateRows gates;
    Matrix tag_gates, field_gates;
};

struct Recurrence {
    Matrix states;  // each token's h
    State last;     // each row's
};

enum class Direction { AHEAD, BACK };

// From a state of zeros.
inline Recurrence recur(int threads, const PackedLayer& recurrent, const Layout& layout, const RecurrenceInputs& inputs,
                        Direction direction = Direction::AHEAD) {
    const int64_t size = recurrent.depth;
    const auto token_at = [&](int64_t row, int64_t step) {
        return direction == Direction::AHEAD ? layout.span(row).begin + step : layout.span(row).end - 1 - step;
    };
    Matrix states(layout.items(), size);
    State last{Matrix::zeros(layout.rows(), size), Matrix::zeros(layout.rows(), size)};
    const Schedule schedule(layout);
    for (int64_t step = 0; step < schedule.steps(); ++step) {
        std::vector<StepRow> rows(schedule.running[step]);
        for (size_t rank = 0; rank < rows.size(); ++rank) {
            const int64_t row = schedule.row[rank];
            const int64_t token = token_at(row, step);
            StepRow& at = rows[rank];
            at.gates = inputs.gates.rows[token];
            if (inputs.tag_gates.rows) at.tag_gates = inputs.tag_gates[token];
            if (inputs.field_gates.rows) at.field_gates = inputs.field_gates[token];
            at.hidden = step ? states[token_at(row, step - 1)] : last.hidden[row];
            at.cell = last.cell[row];
            at.new_hidden = states[token];
            at.new_cell = last.cell[row];
        }
        lstm_step({threads, step % 2 == 1}, recurrent, rows);
    }
    for (int64_t row = 0; row < layout.rows(); ++row)
        if (const int64_t length = layout.span(row).size())
            std::copy_n(states[token_at(row, length - 1)], size, last.hidden[row]);
    return {std::move(states), std::move(last)};
}

}  // namespace t2t
