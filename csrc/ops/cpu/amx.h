// The panel product on Intel's matrix unit.
#pragma once

#include "panel.h"
#include "tiles.h"

namespace t2t::amx {

// Four tiles hold a square of sums, two its left side and two its right.
constexpr int64_t SQUARE = 2 * TILE;

// A square of sums, or only its upper half. The left side is readable for as many rows, and the depth is whole tiles.
template <Operands OPERANDS, bool WHOLE, class Unit>
void multiply_square(Unit& unit, const float* left, int64_t left_stride, const float* panel, int64_t depth, float* out,
                     int64_t out_stride) {
    unit.template zero<0>();
    unit.template zero<1>();
    unit.template zero<2>();
    unit.template zero<3>();
    for (int64_t k = 0; k < depth; k += TILE) {
        unit.template load<4>(left + k, left_stride);
        unit.template load<6>(panel + k * PANEL, PANEL);
        unit.template add_product<OPERANDS, 0, 4, 6>();
        unit.template load<7>(panel + k * PANEL + TILE, PANEL);
        unit.template add_product<OPERANDS, 1, 4, 7>();
        if constexpr (WHOLE) {
            unit.template load<5>(left + TILE * left_stride + k, left_stride);
            unit.template add_product<OPERANDS, 2, 5, 6>();
            unit.template add_product<OPERANDS, 3, 5, 7>();
        }
    }
    unit.template store<0>(out, out_stride);
    unit.template store<1>(out + TILE, out_stride);
    if constexpr (WHOLE) {
        unit.template store<2>(out + TILE * out_stride, out_stride);
        unit.template store<3>(out + TILE * out_stride + TILE, out_stride);
    }
}

// As much of a square as `height` rows need.
template <Operands OPERANDS, class Unit>
void multiply_rows(Unit& unit, int64_t height, const float* left, int64_t left_stride, const float* panel,
                   int64_t depth, float* out, int64_t out_stride) {
    if (height > TILE) return multiply_square<OPERANDS, true>(unit, left, left_stride, panel, depth, out, out_stride);
    multiply_square<OPERANDS, false>(unit, left, left_stride, panel, depth, out, out_stride);
}

// Training's product, in bfloat16. The sums leave through a buffer, since storing a tile into rows that are unaligned
// or not in the cache stalls the unit.
template <class Unit>
void multiply(Unit& unit, const float* left, int64_t left_stride, int64_t count, const Product& product) {
    alignas(64) float sums[SQUARE * SQUARE];
    for (int64_t column = 0; column < product.columns; column += SQUARE)
        for (int64_t first = 0; first < count; first += SQUARE) {
            const int64_t height = std::min(count - first, SQUARE);
            const int64_t width = std::min(product.columns - column, SQUARE);
            float* out = product.out + first * product.out_stride + column;
            for (int64_t row = 0; row < height; ++row)
                for (int64_t lane = 0; lane < width; lane += LANES)
                    __builtin_prefetch(out + row * product.out_stride + lane, 1, 2);

            multiply_rows<Operands::BFLOAT16>(unit, height, left + first * left_stride, left_stride,
                                              product.panel + column, product.depth, sums, SQUARE);
            for (int64_t row = 0; row < height; ++row)
                for (int64_t lane = 0; lane < width; lane += LANES) {
                    float* target = out + row * product.out_stride + lane;
                    const Vec before = product.accumulate ? load(target, width - lane) : Vec{};
                    store(target, before + load(sums + row * SQUARE + lane), width - lane);
                }
        }
}

}  // namespace t2t::amx
