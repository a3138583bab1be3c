// A linear layer's weights, laid out once for inference as the panels of panel.h, bfloat16.h or int8.h.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "bfloat16.h"
#include "int8.h"
#include "scratch.h"
#include "softmax.h"

namespace t2t {

enum class Precision { FLOAT32, BFLOAT16, INT8 };

inline std::string instructions_for(Precision precision) {
    return precision == Precision::INT8       ? int8_choice()
           : precision == Precision::BFLOAT16 ? bfloat16_choice()
                                              : "plain";
}

// One output's weights and bias. Without weights it is filler.
struct Channel {
    const float* weights = nullptr;
    float bias = 0;
};

// A layer as PyTorch stores it.
struct Dense {
    const float *weight, *bias;
    int64_t outputs, depth;

    Channel channel(int64_t index) const { return {weight + index * depth, bias[index]}; }
    float output(const float* inputs, int64_t index) const {
        return dot(inputs, weight + index * depth, depth) + bias[index];
    }

    // Calls body(index, output) for index_at(0) to index_at(count - 1). Their weights are seldom in the cache, and
    // several at once keep more loads under way.
    template <class IndexAt, class Body>
    void for_outputs(const float* inputs, int64_t count, IndexAt index_at, Body body) const {
        constexpr int TOGETHER = 4;
        for (int64_t first = 0; first < count; first += TOGETHER) {
            const float* rows[2 * TOGETHER];
            for (int at = 0; at < 2 * TOGETHER; ++at)
                rows[at] = weight + index_at(std::min(first + at, count - 1)) * depth;
            Vec sums[TOGETHER] = {};
            const auto add = [&](int64_t k, int64_t lanes) __attribute__((always_inline)) {
#pragma GCC unroll 4
                for (int at = 0; at < TOGETHER; ++at) {
                    __builtin_prefetch(rows[TOGETHER + at] + k, 0, 2);
                    sums[at] += load(inputs + k, lanes) * load(rows[at] + k, lanes);
                }
            };
            int64_t k = 0;
            for (; k + LANES <= depth; k += LANES) add(k, LANES);
            if (k < depth) add(k, depth - k);
            for (int at = 0; at < TOGETHER && first + at < count; ++at) {
                const int64_t index = index_at(first + at);
                body(index, sum_of(sums[at]) + bias[index]);
            }
        }
    }
};

// AMX's tiles need a deeper padding, which a layer that takes a few rows at a time does without.
enum class RowsAtOnce { ANY, FEW };

class PackedLayer {
  public:
    int64_t outputs, depth;
    Precision precision;
    Instructions instructions;
    int64_t slots;               // in a channel
    Scratch<char> panels;        // [panels, slots, PANEL] slots of 32 bits
    std::vector<float> bias;     // this and the next two are filled up to whole panels
    std::vector<float> scales;   // for int8, the value of one step of each channel
    std::vector<int32_t> zeros;  // for int8, each channel's product with a row of ZERO_POINT

    PackedLayer(int64_t outputs, int64_t depth, Precision precision, const std::function<Channel(int64_t)>& channel_at,
                RowsAtOnce rows = RowsAtOnce::ANY)
        : outputs(outputs),
          depth(depth),
          precision(precision),
          instructions(instructions_named(instructions_for(precision))),
          slots(count_slots(rows)) {
        const int64_t channels = panel_count() * PANEL;
        // Small pages fill a core's cache unevenly, so a layer takes a whole huge page if it can use a third of it.
        constexpr int64_t PAGE = HUGE_PAGE;
        panels = Scratch<char>::in_huge_pages(bytes() < PAGE / 3 ? bytes() : std::max(bytes(), PAGE));
        std::memset(panels, 0, bytes());
        bias.assign(channels, -INFINITE);  // which keeps the spare channels out of a softmax
        if (is_int8()) {
            scales.resize(channels);
            zeros.resize(channels);
        }
        for (int64_t index = 0; index < outputs; ++index) {
            const Channel channel = channel_at(index);
            bias[index] = channel.bias;
            if (!channel.weights) continue;
            if (is_int8())
                pack_bytes(index, channel.weights);
            else if (precision == Precision::BFLOAT16)
                pack_pairs(index, channel.weights);
            else
                pack_slots(index, channel.weights);
        }
    }

    PackedLayer(const Dense& dense, Precision precision)
        : PackedLayer(dense.outputs, dense.depth, precision, [&](int64_t index) { return dense.channel(index); }) {}

    bool is_int8() const { return precision == Precision::INT8; }
    int64_t panel_count() const { return ceil_div(outputs, PANEL); }
    int64_t row_bytes() const { return slots * sizeof(float); }
    int64_t panel_bytes() const { return row_bytes() * PANEL; }
    int64_t bytes() const { return panel_count() * panel_bytes(); }
    char* panel(int64_t index) const { return panels + index * panel_bytes(); }

    // GCC drops a call of a function that only prefetches, so these must be inlined.
    __attribute__((always_inline)) void fetch_scales(int64_t index) const {
        for (int64_t channel = index * PANEL; channel < (index + 1) * PANEL; channel += LINE_FLOATS) {
            __builtin_prefetch(bias.data() + channel);
            if (!is_int8()) continue;
            __builtin_prefetch(scales.data() + channel);
            __builtin_prefetch(zeros.data() + channel);
        }
    }

    __attribute__((always_inline)) void fetch(int64_t index) const {
        for (const char* line = panel(index); line < panel(index + 1); line += CACHE_LINE) __builtin_prefetch(line);
        fetch_scales(index);
    }

  private:
    int64_t count_slots(RowsAtOnce rows) const {
        if (!is_int8()) return precision == Precision::BFLOAT16 ? BFloat16::slots(depth) : depth;
        const int64_t unit = amx::has_tiles(instructions) && rows == RowsAtOnce::ANY ? amx::TILE : GROUP / QUAD;
        return ceil_div(depth, unit * QUAD) * unit;
    }

    void pack_slots(int64_t index, const float* weights) {
        float* column = reinterpret_cast<float*>(panel(index / PANEL)) + index % PANEL;
        for (int64_t k = 0; k < slots; ++k) std::memcpy(column + k * PANEL, weights + k, sizeof(float));
    }

    void pack_pairs(int64_t index, const float* weights) {
        const Scratch pairs(slots);
        BFloat16::pack_row(weights, depth, pairs);
        pack_slots(index, pairs);
    }

    void pack_bytes(int64_t index, const float* weights) {
        int8_t* column = reinterpret_cast<int8_t*>(panel(index / PANEL)) + index % PANEL * QUAD;
        scales[index] = finest_scale(weights, depth);
        constexpr float ROUNDER = 12582912.f;  // adding 1.5 * 2^23 rounds to an integer
        Vec total{};
        for (int64_t k = 0; k < depth; k += LANES) {
            const Vec steps = (load(weights + k, depth - k) / scales[index] + ROUNDER) - ROUNDER;
            const ByteVec bytes = narrowed(__builtin_convertvector(steps, IntVec));
            total += steps;
#pragma GCC unroll 4
            for (int quad = 0; quad < LANES; quad += QUAD)
                std::memcpy(column + (k + quad) * PANEL, reinterpret_cast<const char*>(&bytes) + quad, QUAD);
        }
        zeros[index] = int32_t(ZERO_POINT * int64_t(sum_of(total)));
    }
};

}  // namespace t2t
