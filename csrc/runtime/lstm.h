// The field-gated LSTM on packed weights. A panel of each weight holds all four gates of one vector of units,
// so the cell update is the recurrent product's epilogue.
#pragma once

#include <optional>

#include "../ops/cpu/field_gated_lstm.h"
#include "../ops/cpu/packed_lstm.h"
#include "embeddings.h"
#include "word_gates.h"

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

    int64_t channels() const { return ceil_div(hidden_size, LANES) * PANEL; }

    PackedLayer pack_input(const Weights& weights) const {
        return weights.pack(channels(), input_size, in_panels(input, input_size, true));
    }

    // For an input of [word; tag], these two give the product in parts.
    WordGates pack_words(const Weights& weights, const Architecture& model, const float* embeddings) const {
        return WordGates(weights, model, embeddings, channels(), in_panels(input, input_size, true));
    }

    std::optional<PackedLayer> pack_tags(const Weights& weights, int64_t word_size) const {
        if (input_size == word_size) return std::nullopt;
        return weights.pack(channels(), input_size - word_size, in_panels(input + word_size, input_size, false));
    }

    PackedLayer pack_recurrent(const Weights& weights) const {
        return weights.pack(channels(), hidden_size, in_panels(recurrent, hidden_size, false));
    }

  private:
    std::function<Channel(int64_t)> in_panels(const float* weight, int64_t stride, bool has_bias) const {
        return gates_in_panels(weight, stride, hidden_size, has_bias ? input_bias : nullptr, recurrent_bias);
    }
};

// The field gate's term of the cell, l ⊙ ẑ (equation 7), which depends on nothing but the tag.
class FieldGate {
  public:
    // A panel holds two vectors of gates, and then the values of the same units.
    FieldGate(Weights& weights, const std::string& name, int64_t size, int64_t tag_size) : size(size) {
        const Dense dense = weights.take_dense(name, 2 * size, tag_size);
        layer = weights.pack(ceil_div(size, HALF) * PANEL, tag_size, [&](int64_t channel) {
            const int64_t unit = channel / PANEL * HALF + channel % HALF;
            return unit < size ? dense.channel(channel % PANEL / HALF * size + unit) : Channel{};
        });
    }

    Matrix operator()(int threads, const Matrix& tags) const {
        Matrix terms(tags.rows, ceil_div(size, HALF) * HALF);
        const auto finish = [&](Worker, int64_t row, int64_t panel, PanelRow& sums) {
            for (int v = 0; v < 2; ++v)
                store(terms[row] + panel * HALF + v * LANES, sigmoid(sums[v]) * tanh(sums[v + 2]));
        };
        packed_product(threads, *layer, tags.rows, [&](int64_t row) { return tags[row]; }, false, finish);
        return terms;
    }

  private:
    static constexpr int HALF = PANEL / 2;
    int64_t size;
    std::optional<PackedLayer> layer;
};

struct State {
    Matrix hidden, cell;
};

// Where one row of a step reads and writes. The new cell may take the old one's place, but the new h may not.
struct StepRow {
    const float* gates;
    const float* tag_gates = nullptr;  // added to them
    const float* field_terms = nullptr;
    const float *hidden, *cell;
    float *new_hidden, *new_cell;

    // The rows are too many, and too far apart, for the processor's own prefetcher.
    // GCC drops a call of a function that only prefetches, so this one must be inlined.
    __attribute__((always_inline)) void fetch(int64_t panel) const {
        for (const float* share : {gates, tag_gates})
            for (int line = 0; share && line < PANEL; line += LINE_FLOATS)
                __builtin_prefetch(share + panel * PANEL + line);
        const int64_t last = (panel + 1) * LANES - 1;  // its line may be the one after the first unit's
        if (field_terms) __builtin_prefetch(field_terms + last);
        __builtin_prefetch(cell + last);
        __builtin_prefetch(new_cell + last, 1);
        __builtin_prefetch(new_hidden + last, 1);
    }
};

// Neighbouring rows with the same h, as a beam's hypotheses with one parent have, share its product.
template <Vec SIGMOID(Vec), Vec TANH(Vec)>
void lstm_step(Sweep sweep, const PackedLayer& recurrent, const std::vector<StepRow>& rows) {
    const int64_t count = rows.size(), ahead = std::min<int64_t>(count, TILE_ROWS);
    Ids firsts;
    for (int64_t row = 0; row < count; ++row)
        if (!row || rows[row].hidden != rows[row - 1].hidden) firsts.push_back(row);
    const int64_t distinct = firsts.size();
    firsts.push_back(count);

    const auto update = [&](Worker, int64_t shared, int64_t panel, const PanelRow& product) {
        const Units units{panel * LANES, recurrent.depth};
        for (int64_t row = firsts[shared]; row < firsts[shared + 1]; ++row) {
            const StepRow& at = rows[row];
            // What the next tile will need arrives during its product.
            if (const int64_t next = row + ahead; next < count)
                rows[next].fetch(panel);
            else
                rows[next - count].fetch(sweep.backwards ? panel - 1 : panel + 1);
            const auto sum = [&](int gate) {
                const int64_t offset = panel * PANEL + gate * LANES;
                const Vec x = product[gate] + load(at.gates + offset);
                return at.tag_gates ? x + load(at.tag_gates + offset) : x;
            };
            const Gates<Vec> gates{SIGMOID(sum(0)), SIGMOID(sum(1)), TANH(sum(2)), SIGMOID(sum(3))};
            Vec cell = gates.forget * units.get(at.cell, 0) + gates.write * gates.candidate;
            if (at.field_terms) cell += load(at.field_terms + units.first);
            units.set(at.new_cell, 0, cell);
            units.set(at.new_hidden, 0, gates.output * TANH(cell));
        }
    };
    const auto hidden_of = [&](int64_t shared) { return rows[firsts[shared]].hidden; };
    packed_product(sweep.threads, recurrent, distinct, hidden_of, sweep.backwards, update);
}

inline void lstm_step(Sweep sweep, const PackedLayer& recurrent, const std::vector<StepRow>& rows) {
    if (recurrent.is_int8()) return lstm_step<rough_sigmoid, rough_tanh>(sweep, recurrent, rows);
    lstm_step<sigmoid, tanh>(sweep, recurrent, rows);
}

// What the inputs add to each token's gates. Only the first is always there.
struct RecurrenceInputs {
    GateRows gates, tag_gates, field_terms;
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
            at.gates = inputs.gates[token];
            at.tag_gates = inputs.tag_gates[token];
            at.field_terms = inputs.field_terms[token];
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
