// A packed layer's product, with an epilogue.
//
// Each thread owns a run of panels. A decoding step has few rows, so it is bound by reading the weights, and a thread
// that always reads the same ones finds them in its own cache if they fit.
#pragma once

#include "packed_layer.h"
#include "threads.h"

namespace t2t {

// Left rows are taken in blocks that share a 1 MB cache with two panels. Below the second size, a product takes less
// time than waking a thread does.
constexpr int64_t BLOCK_BYTES = 400 << 10, BYTES_WORTH_A_THREAD = 64 << 10;

// The left side of a product, in its layer's precision. In float32 it is read where it lies.
class LeftSide {
  public:
    LeftSide(const PackedLayer& layer, int64_t most_rows) : layer(layer), rows(most_rows) {
        if (layer.precision == Precision::FLOAT32) return;
        narrow = Scratch((most_rows + amx::SQUARE) * layer.slots);  // AMX reads whole tiles of rows
        steps = Scratch(most_rows);
    }

    template <class RowAt>
    void take(Span taken, RowAt row_at) {
        for (int64_t row = taken.begin; row < taken.end; ++row) {
            float* target = narrow ? narrow + row * layer.slots : nullptr;
            rows[row] = target ? target : row_at(row);
            if (layer.is_int8())
                steps[row] = quantise(row_at(row), layer.depth, layer.row_bytes(), reinterpret_cast<uint8_t*>(target));
            else if (target)
                BFloat16::pack_row(row_at(row), layer.depth, target);
        }
    }

    const PackedLayer& layer;
    std::vector<const float*> rows;
    Scratch<> steps;  // for int8, the value of one step of each row

  private:
    Scratch<> narrow;
};

template <class Step, int ROWS>
void float_sums(const PackedLayer& layer, int64_t panel, const float* const* rows, const Lookahead& ahead,
                PanelRow* sums) {
    const auto* weights = reinterpret_cast<const float*>(layer.panel(panel));
    const Product product{weights, layer.slots, reinterpret_cast<float*>(sums)};
    // One or two rows need all four vectors at once to hide the latency of their sums.
    constexpr int VECTORS = ROWS <= 2 ? 4 : TILE_VECTORS;
    for (int column = 0; column < PANEL; column += VECTORS * LANES)
        multiply_tile<Step, ROWS, VECTORS>(rows, product, column, ahead, product.out + column);
}

// The sums of up to TILE_ROWS rows with a panel. In int8 they are integers, here and below.
inline void vector_sums(const PackedLayer& layer, int64_t panel, const float* const* rows, int64_t height,
                        const Lookahead& ahead, PanelRow* sums) {
    with_constant<TILE_ROWS>(height, [&](auto ROWS) {
        if (layer.precision == Precision::FLOAT32)
            return float_sums<MultiplyAdd, ROWS>(layer, panel, rows, ahead, sums);
        if (layer.is_int8())
            return multiply_byte_panel<ROWS>(layer.instructions, reinterpret_cast<const uint8_t*>(rows[0]),
                                             layer.row_bytes(), reinterpret_cast<const int8_t*>(layer.panel(panel)),
                                             ahead, sums);
        if (layer.instructions == Instructions::AVX512)
            return float_sums<VectorPairs, ROWS>(layer, panel, rows, ahead, sums);
        float_sums<EmulatedPairs, ROWS>(layer, panel, rows, ahead, sums);
    });
}

// The same for up to a square's rows, on AMX.
template <class Unit>
void tile_sums(Unit& unit, const PackedLayer& layer, int64_t panel, const float* left, int64_t height, PanelRow* sums) {
    const auto multiply = layer.is_int8() ? amx::multiply_rows<amx::Operands::BYTES, Unit>
                                          : amx::multiply_rows<amx::Operands::BFLOAT16, Unit>;
    const auto* weights = reinterpret_cast<const float*>(layer.panel(panel));
    for (int column = 0; column < PANEL; column += amx::SQUARE)
        multiply(unit, height, left, layer.slots, weights + column, layer.slots,
                 reinterpret_cast<float*>(sums) + column, PANEL);
}

// Turns sums into the layer's outputs.
inline void scale_and_shift(const PackedLayer& layer, int64_t panel, const float* steps, int64_t height,
                            PanelRow* sums) {
    PanelRow bias, zero, scale;
#pragma GCC unroll 4
    for (int v = 0; v < 4; ++v) bias[v] = load(layer.bias.data() + panel * PANEL + v * LANES);
    if (!layer.is_int8()) {
        for (int64_t r = 0; r < height; ++r)
#pragma GCC unroll 4
            for (int v = 0; v < 4; ++v) sums[r][v] += bias[v];
        return;
    }
#pragma GCC unroll 4
    for (int v = 0; v < 4; ++v) {
        zero[v] = load(reinterpret_cast<const float*>(layer.zeros.data() + panel * PANEL + v * LANES));
        scale[v] = load(layer.scales.data() + panel * PANEL + v * LANES);
    }
    for (int64_t r = 0; r < height; ++r) {
        const float step = steps[r];
#pragma GCC unroll 4
        for (int v = 0; v < 4; ++v)
            sums[r][v] = dequantise(IntVec(sums[r][v]), IntVec(zero[v]), scale[v] * step, bias[v]);
    }
}

// A shallow panel's outputs for the rows that index_at(r) names, which need not be neighbours.
template <bool INT8, int ROWS, class IndexAt>
__attribute__((always_inline)) inline void gathered_product(const LeftSide& left, IndexAt index_at, int64_t panel,
                                                            PanelRow (&values)[ROWS]) {
    const PackedLayer& layer = left.layer;
    const float* rows[ROWS];
#pragma GCC unroll 6
    for (int r = 0; r < ROWS; ++r) rows[r] = left.rows[index_at(r)];
    if constexpr (!INT8) {
        vector_sums(layer, panel, rows, ROWS, {nullptr, 0}, values);
        return scale_and_shift(layer, panel, nullptr, ROWS, values);
    }
    IntVec sums[ROWS][4] = {};
    const auto bytes_at = [&](int r) { return reinterpret_cast<const uint8_t*>(rows[r]); };
    add_row_products(layer.instructions, bytes_at, layer.depth, reinterpret_cast<const int8_t*>(layer.panel(panel)),
                     sums);
    const float *zeros = reinterpret_cast<const float*>(layer.zeros.data()), *scales = layer.scales.data(),
                *bias = layer.bias.data();
#pragma GCC unroll 6
    for (int r = 0; r < ROWS; ++r) {
        const float step = left.steps[index_at(r)];
#pragma GCC unroll 4
        for (int v = 0; v < 4; ++v) {
            const int64_t at = panel * PANEL + v * LANES;
            values[r][v] = dequantise(sums[r][v], IntVec(load(zeros + at)), load(scales + at) * step, load(bias + at));
        }
    }
}

// Calls finish(worker, row, panel, values) for every row of `left @ weight.T + bias`, and the worker's share of the
// panels. Callers alternate `backwards`, so that a step starts on the panels that the last one left in the caches.
template <class Finish>
void share_of_product(Worker worker, const LeftSide& left, int64_t rows, bool backwards, Finish finish) {
    const PackedLayer& layer = left.layer;
    const int64_t block_rows = ceil_div(rows, ceil_div(rows * layer.row_bytes() + 1, BLOCK_BYTES));

    // sums_of(tile, panel, lookahead, sums) multiplies up to `tallest` rows.
    const auto run = [&](int64_t tallest, auto sums_of) {
        PanelRow values[amx::SQUARE];
        for (int64_t start = 0; start < rows; start += block_rows) {
            const int64_t count = std::min(block_rows, rows - start);
            const int64_t tiles = ceil_div(count, tallest), shortest = count / tiles, taller = count % tiles;
            sweep(worker.share(layer.panel_count()), backwards, [&](int64_t panel, int64_t next) {
                layer.fetch_scales(panel);
                Lookahead ahead =
                    tiles == 1 ? Lookahead::stream(layer.panel(panel)) : Lookahead::share(layer.panel(next), tiles);
                for (int64_t tile = 0, first = start; tile < tiles; ++tile) {
                    const Span own{first, first + shortest + (tile < taller)};
                    sums_of(own, panel, ahead, values);
                    scale_and_shift(layer, panel, layer.is_int8() ? left.steps + first : nullptr, own.size(), values);
                    for (; first < own.end; ++first) finish(worker, first, panel, values[first - own.begin]);
                    ahead.next += ahead.stride * layer.slots;
                }
            });
        }
    };

    // A few rows only wait for the weights, and in int8 the vector instructions give the very same sums.
    if (amx::has_tiles(layer.instructions) && (rows > TILE_ROWS || !layer.is_int8()))
        return amx::with_unit(layer.instructions, [&](auto&& unit) {
            run(amx::SQUARE, [&](Span tile, int64_t panel, const Lookahead&, PanelRow* sums) {
                tile_sums(unit, layer, panel, left.rows[tile.begin], tile.size(), sums);
            });
        });
    run(TILE_ROWS, [&](Span tile, int64_t panel, const Lookahead& ahead, PanelRow* sums) {
        vector_sums(layer, panel, &left.rows[tile.begin], tile.size(), ahead, sums);
    });
}

// The same for every panel, of the rows that row_at points to.
template <class RowAt, class Finish>
void packed_product(int threads, const PackedLayer& layer, int64_t rows, RowAt row_at, bool backwards, Finish finish) {
    if (!rows) return;
    LeftSide left(layer, rows);
    const int64_t converted = layer.precision == Precision::FLOAT32 ? 0 : rows * layer.depth * sizeof(float);
    in_shares(converted < BYTES_WORTH_A_THREAD ? 1 : threads,
              [&](Worker worker) { left.take(worker.share(rows), row_at); });
    // The shares are the same however few the rows are, so an epilogue that sums over its share rounds alike.
    const auto multiply = [&](Worker worker) { share_of_product(worker, left, rows, backwards, finish); };
    if (rows * layer.bytes() >= BYTES_WORTH_A_THREAD) return in_shares(threads, multiply);
    const FlushToZero flush;
    for (int id = 0; id < threads; ++id) multiply({id, threads});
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
