// A packed layer's product, with an epilogue.
//
// Each thread owns a run of panels. A decoding step has few rows, so it is bound by reading the weights, and a thread
// that always reads the same ones finds them in its own cache if they fit.
#pragma once

#include "packed_layer.h"
#include "threads.h"

namespace t2t {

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
void float_tile(const PackedLayer& layer, int64_t panel, const float* const* rows, Lookahead ahead, PanelRow* tile) {
    const auto* weights = reinterpret_cast<const float*>(layer.panel(panel));
    const Product product{weights, layer.depth, reinterpret_cast<float*>(tile)};
    // One or two rows need all four vectors at once to hide the latency of their sums.
    constexpr int VECTORS = ROWS <= 2 ? 4 : TILE_VECTORS;
    for (int column = 0; column < PANEL; column += VECTORS * LANES)
        multiply_tile<MultiplyAdd, ROWS, VECTORS>(rows, product, column, ahead, product.out + column);
    for (int r = 0; r < ROWS; ++r)
        for (int v = 0; v < 4; ++v) tile[r][v] += load(layer.bias.data() + panel * PANEL + v * LANES);
}

template <int ROWS>
void byte_tile(const PackedLayer& layer, int64_t panel, const uint8_t* rows, const float* steps, Lookahead ahead,
               PanelRow* tile) {
    IntVec sums[ROWS][4] = {};
    const auto* weights = reinterpret_cast<const int8_t*>(layer.panel(panel));
    multiply_byte_panel<ROWS>(rows, layer.row_bytes(), weights, ahead, sums);
    for (int v = 0; v < 4; ++v) {
        const int64_t channel = panel * PANEL + v * LANES;
        const IntVec zero = IntVec(load(reinterpret_cast<const float*>(layer.zeros.data() + channel)));
        const Vec scale = load(layer.scales.data() + channel), bias = load(layer.bias.data() + channel);
        for (int r = 0; r < ROWS; ++r)
            tile[r][v] = __builtin_convertvector(sums[r][v] - zero, Vec) * (scale * steps[r]) + bias;
    }
}

inline void compute_tile(const PackedLayer& layer, int64_t panel, const Tile& left, Lookahead ahead, PanelRow* values) {
    with_constant<TILE_ROWS>(left.height, [&](auto ROWS) {
        if (layer.is_int8()) return byte_tile<ROWS>(layer, panel, left.bytes, left.steps, ahead, values);
        float_tile<ROWS>(layer, panel, left.rows, ahead, values);
    });
}

// The left side of an int8 product.
struct QuantisedRows {
    Scratch<uint8_t> bytes;
    Scratch<> steps;

    QuantisedRows() = default;

    template <class RowAt>
    QuantisedRows(int threads, const PackedLayer& layer, int64_t rows, RowAt row_at)
        : bytes(rows * layer.row_bytes()), steps(rows) {
        in_shares(rows * layer.depth * int64_t(sizeof(float)) < BYTES_WORTH_A_THREAD ? 1 : threads, [&](Worker worker) {
            const Span mine = worker.share(rows);
            for (int64_t row = mine.begin; row < mine.end; ++row)
                steps[row] = quantise(row_at(row), layer.depth, bytes + row * layer.row_bytes());
        });
    }
};

// Calls finish(worker, row, panel, values) for every row and panel of `rows @ weight.T + bias`.
// Callers alternate `backwards`, so that a step starts on the panels that the last one left in the caches.
template <class RowAt, class Finish>
void packed_product(int threads, const PackedLayer& layer, int64_t rows, RowAt row_at, bool backwards, Finish finish) {
    if (!rows) return;
    const int64_t row_bytes = layer.row_bytes();
    const int64_t panel_bytes = layer.panel_bytes();
    const int64_t block_rows = ceil_div(rows, ceil_div(rows * row_bytes + 1, BLOCK_BYTES));
    const QuantisedRows quantised = layer.is_int8() ? QuantisedRows(threads, layer, rows, row_at) : QuantisedRows();

    const auto run_tile = [&](Worker worker, Span tile, int64_t panel, Lookahead ahead) {
        Tile left{tile.size()};
        if (layer.is_int8()) {
            left.bytes = quantised.bytes + tile.begin * row_bytes;
            left.steps = quantised.steps + tile.begin;
        } else {
            for (int64_t row = tile.begin; row < tile.end; ++row) left.rows[row - tile.begin] = row_at(row);
        }
        PanelRow values[TILE_ROWS];
        compute_tile(layer, panel, left, ahead, values);
        for (int64_t row = tile.begin; row < tile.end; ++row) finish(worker, row, panel, values[row - tile.begin]);
    };

    in_shares(rows * layer.panel_count() * panel_bytes < BYTES_WORTH_A_THREAD ? 1 : threads, [&](Worker worker) {
        for (int64_t start = 0; start < rows; start += block_rows) {
            const int64_t count = std::min(block_rows, rows - start);
            const int64_t tiles = ceil_div(count, TILE_ROWS);
            sweep(worker.share(layer.panel_count()), backwards, [&](int64_t panel, int64_t next) {
                if (tiles == 1)
                    return run_tile(worker, {start, start + count}, panel, Lookahead::stream(layer.panel(panel)));
                for (int64_t tile = 0; tile < tiles; ++tile) {
                    const Span own{start + count * tile / tiles, start + count * (tile + 1) / tiles};
                    run_tile(worker, own, panel, Lookahead::share(layer.panel(next), panel_bytes, tile, tiles));
                }
            });
        }
    });
}

// out = finish(rows @ weight.T + bias), where finish(x, offset in out, count) changes one vector.
template <class RowAt, class Finish>
void packed_rows(int threads, const PackedLayer& layer, int64_t rows, RowAt row_at, bool backwards, float* out,
                 Finish finish) {
    packed_product(threads, layer, rows, row_at, backwards, [&](Worker, int64_t row, int64_t panel, PanelRow& values) {
        for (int64_t v = 0, column = panel * PANEL; v < 4 && column < layer.outputs; ++v, column += LANES) {
            const int64_t offset = row * layer.outputs + column;
            const int64_t count = layer.outputs - column;
            store(out + offset, finish(values[v], offset, count), count);
        }
    });
}

// out = inputs @ weight.T + bias, through tanh if asked.
inline void packed_linear(int threads, const PackedLayer& layer, int64_t rows, const float* inputs, bool squash,
                          bool backwards, float* out) {
    const auto row_at = [&](int64_t row) { return inputs + row * layer.depth; };
    packed_rows(threads, layer, rows, row_at, backwards, out,
                [&](Vec x, int64_t, int64_t) { return squash ? tanh(x) : x; });
}

}  // namespace t2t
