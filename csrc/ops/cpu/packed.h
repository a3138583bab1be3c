// A linear layer whose weights were packed once, for inference, and its product with an epilogue.
//
// Each thread owns a run of panels. A decoding step has few rows, so it is bound by reading the weights, and a thread
// that always reads the same ones finds them in its own cache if they fit.
#pragma once

#include "int8.h"
#include "threads.h"

namespace t2t {

struct Packed {
    int64_t outputs, depth;
    const char* panels;    // [panels, depth, PANEL] floats, or int8.h's bytes
    const float* bias;     // this and the next two are filled up to whole panels
    const float* scales;   // null for float32
    const int32_t* zeros;  // each channel's product with a row of ZERO_POINT
    const float* exact;    // [outputs, depth], as it was before packing

    int64_t panel_count() const { return ceil_div(outputs, PANEL); }
    int64_t row_bytes() const { return scales ? ceil_div(depth, GROUP) * GROUP : depth * int64_t(sizeof(float)); }
    int64_t panel_bytes() const { return row_bytes() * PANEL; }
};

using PanelRow = Vec[4];

// Left rows are taken in blocks that share a 1 MB cache with two panels. Below the second size, a product takes less
// time than waking a thread does.
constexpr int64_t BLOCK_BYTES = 400 << 10, BYTES_WORTH_A_THREAD = 64 << 10;

// Up to TILE_ROWS left rows: where they lie, and for an int8 layer their bytes and steps.
struct Tile {
    int64_t height;
    const float* rows[TILE_ROWS];
    const uint8_t* bytes;
    const float* steps;
};

template <int ROWS>
void float_tile(const Packed& layer, int64_t panel, const float* const* rows, Lookahead ahead, PanelRow* tile) {
    const auto* weights = reinterpret_cast<const float*>(layer.panels + panel * layer.panel_bytes());
    const Product product{weights, layer.depth, reinterpret_cast<float*>(tile)};
    // One or two rows need all four vectors at once to hide the latency of their sums.
    constexpr int VECTORS = ROWS <= 2 ? 4 : TILE_VECTORS;
    for (int column = 0; column < PANEL; column += VECTORS * LANES)
        multiply_tile<ROWS, VECTORS>(rows, product, column, ahead, product.out + column);
    for (int r = 0; r < ROWS; ++r)
        for (int v = 0; v < 4; ++v) tile[r][v] += load(layer.bias + panel * PANEL + v * LANES);
}

template <int ROWS>
void byte_tile(const Packed& layer, int64_t panel, const uint8_t* rows, const float* steps, Lookahead ahead,
               PanelRow* tile) {
    IntVec sums[ROWS][4] = {};
    const auto* weights = reinterpret_cast<const int8_t*>(layer.panels + panel * layer.panel_bytes());
    multiply_byte_panel<ROWS>(rows, layer.row_bytes(), weights, ahead, sums);
    for (int v = 0; v < 4; ++v) {
        const int64_t channel = panel * PANEL + v * LANES;
        const IntVec zero = IntVec(load(reinterpret_cast<const float*>(layer.zeros + channel)));
        const Vec scale = load(layer.scales + channel), bias = load(layer.bias + channel);
        for (int r = 0; r < ROWS; ++r)
            tile[r][v] = __builtin_convertvector(sums[r][v] - zero, Vec) * (scale * steps[r]) + bias;
    }
}

inline void compute_tile(const Packed& layer, int64_t panel, const Tile& left, Lookahead ahead, PanelRow* values) {
    with_constant<TILE_ROWS>(left.height, [&](auto ROWS) {
        if (layer.scales) return byte_tile<ROWS>(layer, panel, left.bytes, left.steps, ahead, values);
        float_tile<ROWS>(layer, panel, left.rows, ahead, values);
    });
}

// Calls finish(worker, row, panel, values) for every row and panel of `rows @ weight.T + bias`.
// Callers alternate `backwards`, so that a step starts on the panels that the last one left in the caches.
template <class RowAt, class Finish>
void packed_product(int threads, const Packed& layer, int64_t rows, RowAt row_at, bool backwards, Finish finish) {
    if (!rows) return;
    const int64_t panels = layer.panel_count(), row_bytes = layer.row_bytes(), panel_bytes = layer.panel_bytes();
    const int64_t block = ceil_div(rows, ceil_div(rows * row_bytes + 1, BLOCK_BYTES));
    const Scratch<uint8_t> bytes(layer.scales ? rows * row_bytes : 0);
    const Scratch steps(rows);

    parallel(rows * panels * panel_bytes < BYTES_WORTH_A_THREAD ? 1 : threads, [&](Worker worker) {
        if (layer.scales) {
            const Span share = worker.share(rows);
            for (int64_t row = share.begin; row < share.end; ++row)
                steps[row] = quantise(row_at(row), layer.depth, bytes + row * row_bytes);
            worker.barrier();
        }
        const Span mine = worker.share(panels);
        for (int64_t start = 0; start < rows; start += block) {
            const int64_t count = std::min(block, rows - start), tiles = ceil_div(count, TILE_ROWS);
            sweep(mine, backwards, [&](int64_t panel, int64_t next) {
                for (int64_t tile = 0; tile < tiles; ++tile) {
                    const int64_t first = start + count * tile / tiles, end = start + count * (tile + 1) / tiles;
                    const auto ahead =
                        tiles == 1 ? Lookahead::stream(layer.panels + panel * panel_bytes)
                                   : Lookahead::share(layer.panels + next * panel_bytes, panel_bytes, tile, tiles);
                    PanelRow values[TILE_ROWS];
                    Tile left{end - first, {}, layer.scales ? bytes + first * row_bytes : nullptr, steps + first};
                    for (int64_t row = first; row < end; ++row) left.rows[row - first] = row_at(row);
                    compute_tile(layer, panel, left, ahead, values);
                    for (int64_t row = first; row < end; ++row) finish(worker, row, panel, values[row - first]);
                }
            });
        }
    });
}

// out = rows @ weight.T + bias, through tanh if asked.
inline void packed_linear(int threads, Packed layer, int64_t rows, const float* inputs, bool squash, bool backwards,
                          float* out) {
    const auto row_at = [&](int64_t row) { return inputs + row * layer.depth; };
    packed_product(threads, layer, rows, row_at, backwards, [&](Worker, int64_t row, int64_t panel, PanelRow& values) {
        for (int64_t v = 0, at = panel * PANEL; v < 4 && at < layer.outputs; ++v, at += LANES)
            store(out + row * layer.outputs + at, squash ? tanh(values[v]) : values[v], layer.outputs - at);
    });
}

}  // namespace t2t
