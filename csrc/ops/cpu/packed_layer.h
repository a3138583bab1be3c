// A linear layer's weights, laid out once for inference as the panels of panel.h or int8.h.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "int8.h"
#include "scratch.h"

namespace t2t {

enum class Precision { FLOAT32, INT8 };

// One output's weights and bias. Without weights it is filler.
struct Channel {
    const float* weights = nullptr;
    float bias = 0;
};

class PackedLayer {
  public:
    int64_t outputs, depth;
    Precision precision;
    Scratch<char> panels;          // [panels, depth, PANEL] floats, or int8.h's bytes
    std::vector<float> bias;       // this and the next two are filled up to whole panels
    std::vector<float> scales;     // for int8, the value of one step of each channel
    std::vector<int32_t> zeros;    // for int8, each channel's product with a row of ZERO_POINT
    const float* exact = nullptr;  // [outputs, depth] as it was before packing, if it was one matrix. It is not owned.

    PackedLayer(int64_t outputs, int64_t depth, Precision precision, const std::function<Channel(int64_t)>& channel_at)
        : outputs(outputs), depth(depth), precision(precision) {
        const int64_t channels = panel_count() * PANEL;
        panels = Scratch<char>::in_huge_pages(panel_count() * panel_bytes());
        std::memset(panels, 0, panel_count() * panel_bytes());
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
            else
                pack_floats(index, channel.weights);
        }
    }

    // From a row-major [outputs, depth] matrix. The bias may be null.
    static PackedLayer of_matrix(const float* weight, const float* bias, int64_t outputs, int64_t depth,
                                 Precision precision) {
        PackedLayer layer(outputs, depth, precision,
                          [&](int64_t index) { return Channel{weight + index * depth, bias ? bias[index] : 0}; });
        layer.exact = weight;
        return layer;
    }

    bool is_int8() const { return precision == Precision::INT8; }
    int64_t panel_count() const { return ceil_div(outputs, PANEL); }
    int64_t row_bytes() const { return is_int8() ? ceil_div(depth, GROUP) * GROUP : depth * int64_t(sizeof(float)); }
    int64_t panel_bytes() const { return row_bytes() * PANEL; }
    char* panel(int64_t index) const { return panels + index * panel_bytes(); }

  private:
    void pack_floats(int64_t index, const float* weights) {
        float* column = reinterpret_cast<float*>(panel(index / PANEL)) + index % PANEL;
        for (int64_t k = 0; k < depth; ++k) column[k * PANEL] = weights[k];
    }

    void pack_bytes(int64_t index, const float* weights) {
        int8_t* column = reinterpret_cast<int8_t*>(panel(index / PANEL)) + index % PANEL * QUAD;
        scales[index] = finest_scale(weights, depth);
        for (int64_t k = 0; k < depth; ++k) {
            const int8_t steps = int8_t(std::lrint(weights[k] / scales[index]));
            column[k / QUAD * QUAD * PANEL + k % QUAD] = steps;
            zeros[index] += ZERO_POINT * steps;
        }
    }
};

}  // namespace t2t
