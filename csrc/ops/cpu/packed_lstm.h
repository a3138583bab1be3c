// One direction of an LSTM's layer for inference, on weights that were packed once, in float32 or int8.
#pragma once

#include <optional>

#include "lstm_layer.h"
#include "packed.h"
#include "rough.h"

namespace t2t {

// A panel holds all four gates of one vector of units, so that the cell update can be its product's epilogue.
inline std::function<Channel(int64_t)> gates_in_panels(const float* weight, int64_t stride, int64_t hidden,
                                                       const float* bias = nullptr, const float* other_bias = nullptr) {
    return [=](int64_t channel) {
        const int64_t unit = channel / PANEL * LANES + channel % LANES;
        const int64_t gate = channel % PANEL / LANES * hidden + unit;
        return unit < hidden ? Channel{weight + gate * stride, bias ? bias[gate] + other_bias[gate] : 0} : Channel{};
    };
}

struct PackedLstm {
    LayerSizes sizes;
    PackedLayer input, recurrent;
    std::optional<PackedLayer> projection;
    std::function<Channel(int64_t)> input_channel, recurrent_channel;  // in float32, whose weights the caller keeps
};

// A row with an infinity has no scale in int8. Its sums are taken in float32, and saturate the gates as torch's do.
__attribute__((cold)) inline void exact_sums(const std::function<Channel(int64_t)>& channel_at, const float* row,
                                             int64_t depth, int64_t panel, PanelRow& sums) {
    for (int index = 0; index < PANEL; ++index) {
        const Channel channel = channel_at(panel * PANEL + index);
        sums[index / LANES][index % LANES] = channel.weights ? dot(row, channel.weights, depth) + channel.bias : 0;
    }
}

inline PackedLstm pack_lstm(LayerSizes sizes, LayerWeights weights, bool int8) {
    const Precision precision = int8 ? Precision::INT8 : Precision::FLOAT32;
    const int64_t channels = ceil_div(sizes.hidden, LANES) * PANEL;
    const auto input =
        gates_in_panels(weights.input, sizes.input, sizes.hidden, weights.input_bias, weights.recurrent_bias);
    const auto recurrent = gates_in_panels(weights.recurrent, sizes.output, sizes.hidden);
    PackedLstm lstm{
        sizes,    {channels, sizes.input, precision, input}, {channels, sizes.output, precision, recurrent}, {}, input,
        recurrent};
    if (weights.projection)
        lstm.projection.emplace(sizes.output, sizes.hidden, precision,
                                [&](int64_t index) { return Channel{weights.projection + index * sizes.hidden}; });
    return lstm;
}

// From the sums of one vector of units, updates their c and returns their h.
template <Vec SIGMOID(Vec), Vec TANH(Vec)>
Vec next_hidden(const PanelRow& sums, Units units, float* cell) {
    const Gates<Vec> gates{SIGMOID(sums[0]), SIGMOID(sums[1]), TANH(sums[2]), SIGMOID(sums[3])};
    const Vec next = next_cell(gates, FieldGates<Vec>{}, units.get(cell, 0));
    units.set(cell, 0, next);
    return gates.output * TANH(next);
}

// `hidden` and `cell` arrive as the first state and leave as the last. A stream alternates `backwards` between calls.
inline void packed_lstm(int threads, const PackedLstm& lstm, TimeSteps steps, bool backwards, const float* inputs,
                        float* hidden, float* cell, float* states) {
    const LayerSizes sizes = lstm.sizes;
    const int64_t width = lstm.input.outputs;
    if (steps.rows * lstm.recurrent.bytes() <= BYTES_WORTH_A_THREAD) threads = 1;
    const Scratch gates(steps.tokens * width), unprojected(steps.rows * sizes.hidden);
    const bool int8 = lstm.recurrent.is_int8();
    const auto update = int8 ? next_hidden<rough_sigmoid, rough_tanh> : next_hidden<sigmoid, tanh>;
    std::vector<LeftSide> sides;
    for (int thread = 0; thread < threads; ++thread) {
        sides.emplace_back(lstm.input, std::min(steps.tokens, BLOCK_ROWS));
        sides.emplace_back(lstm.recurrent, steps.rows);
        sides.emplace_back(lstm.projection ? *lstm.projection : lstm.input, lstm.projection ? steps.rows : 0);
    }

    parallel(threads, [&](Worker worker) {
        LeftSide &input = sides[3 * worker.id], &recurrent = sides[3 * worker.id + 1],
                 &inner = sides[3 * worker.id + 2];
        in_blocks({0, steps.tokens}, BLOCK_ROWS, 1, [&](Span block) {
            const auto input_at = [&](int64_t row) { return inputs + (block.begin + row) * sizes.input; };
            input.take({0, block.size()}, input_at);
            share_of_product(worker, input, block.size(), backwards,
                             [&](Worker, int64_t row, int64_t panel, PanelRow& sums) {
                                 if (int8 && std::isnan(input.steps[row]))
                                     exact_sums(lstm.input_channel, input_at(row), sizes.input, panel, sums);
                                 std::memcpy(gates + (block.begin + row) * width + panel * PANEL, sums, sizeof sums);
                             });
        });
        for (int64_t step = 0; step < steps.count; ++step) {
            const int64_t start = steps.start(step), rows = steps.running(step);
            const bool turn = backwards != step % 2;
            float* own_states = states + start * sizes.output;
            const auto hidden_at = [&](int64_t row) { return before(steps, step, row, states, hidden, sizes.output); };
            recurrent.take({0, rows}, hidden_at);
            share_of_product(worker, recurrent, rows, turn, [&](Worker, int64_t row, int64_t panel, PanelRow& sums) {
                if (int8 && std::isnan(recurrent.steps[row]))
                    exact_sums(lstm.recurrent_channel, hidden_at(row), sizes.output, panel, sums);
                const Units units{panel * LANES, sizes.hidden};
                for (int v = 0; v < 4; ++v) sums[v] += load(gates + (start + row) * width + panel * PANEL + v * LANES);
                units.set(lstm.projection ? unprojected : own_states, row,
                          update(sums, units, cell + row * sizes.hidden));
            });
            worker.barrier();
            if (!lstm.projection) continue;
            inner.take({0, rows}, [&](int64_t row) { return unprojected + row * sizes.hidden; });
            share_of_product(worker, inner, rows, turn, [&](Worker, int64_t row, int64_t panel, PanelRow& sums) {
                std::memcpy(own_states + row * sizes.output + panel * PANEL, sums,
                            sizeof(float) * std::min<int64_t>(PANEL, sizes.output - panel * PANEL));
            });
            worker.barrier();
        }
    });
    copy_last_states(steps, states, sizes.output, hidden);
}

}  // namespace t2t
