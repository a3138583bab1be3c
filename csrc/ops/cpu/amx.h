// The panel product on Intel's matrix unit. It is written in assembly, so that one AVX-512 build serves processors with
// the unit and without.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include "panel.h"

namespace t2t::amx {

// A tile is 16 rows of 16 slots. Four hold a square of sums, two its left side and two its right.
constexpr int64_t TILE = 16, SQUARE = 2 * TILE;

// Linux saves the tiles only for a process that has asked.
inline bool is_permitted() {
#ifdef __linux__
    constexpr int REQUEST_PERMISSION = 0x1023, TILE_DATA = 18;
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
#else
    return false;
#endif
}

// Before every product, since torch's own kernels shape the same threads' tiles otherwise.
inline void shape_tiles() {
    static constexpr struct alignas(64) {
        uint8_t palette = 1, reserved[15] = {};
        uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
        uint8_t rows[16] = {TILE, TILE, TILE, TILE, TILE, TILE, TILE, TILE};
    } shapes{};
    asm volatile("ldtilecfg %0" : : "m"(shapes));
}

template <int NUMBER>
inline void load_tile(const float* source, int64_t stride) {
    asm volatile("tileloadd (%0,%1,4), %%tmm%c2" : : "r"(source), "r"(stride), "i"(NUMBER) : "memory");
}

template <int NUMBER>
inline void store_tile(float* target, int64_t stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,4)" : : "r"(target), "r"(stride), "i"(NUMBER) : "memory");
}

template <int SUMS, int LEFT, int RIGHT>
inline void add_product() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(SUMS), "i"(LEFT), "i"(RIGHT));
}

// A square of sums, or only its upper half.
template <bool WHOLE>
inline void multiply_square(const float* left, int64_t left_stride, const float* panel, int64_t depth, float* out) {
    asm volatile("tilezero %tmm0; tilezero %tmm1; tilezero %tmm2; tilezero %tmm3");
    for (int64_t k = 0; k < depth; k += TILE) {
        load_tile<4>(left + k, left_stride);
        load_tile<6>(panel + k * PANEL, PANEL);
        add_product<0, 4, 6>();
        load_tile<7>(panel + k * PANEL + TILE, PANEL);
        add_product<1, 4, 7>();
        if constexpr (WHOLE) {
            load_tile<5>(left + TILE * left_stride + k, left_stride);
            add_product<2, 5, 6>();
            add_product<3, 5, 7>();
        }
    }
    store_tile<0>(out, SQUARE);
    store_tile<1>(out + TILE, SQUARE);
    if constexpr (WHOLE) {
        store_tile<2>(out + TILE * SQUARE, SQUARE);
        store_tile<3>(out + TILE * SQUARE + TILE, SQUARE);
    }
}

// The left side is readable up to a whole tile of rows, and the depth is whole tiles. The sums leave through a buffer,
// since storing a tile into rows that are unaligned or not in the cache stalls the unit.
inline void multiply(const float* left, int64_t left_stride, int64_t count, const Product& product) {
    shape_tiles();
    alignas(64) float sums[SQUARE * SQUARE];
    for (int64_t column = 0; column < product.columns; column += SQUARE)
        for (int64_t first = 0; first < count; first += SQUARE) {
            const int64_t height = std::min(count - first, SQUARE);
            const int64_t width = std::min(product.columns - column, SQUARE);
            float* out = product.out + first * product.out_stride + column;
            for (int64_t row = 0; row < height; ++row)
                for (int64_t lane = 0; lane < width; lane += LANES)
                    __builtin_prefetch(out + row * product.out_stride + lane, 1, 2);

            const auto square = height > TILE ? multiply_square<true> : multiply_square<false>;
            square(left + first * left_stride, left_stride, product.panel + column, product.depth, sums);
            for (int64_t row = 0; row < height; ++row)
                for (int64_t lane = 0; lane < width; lane += LANES) {
                    float* target = out + row * product.out_stride + lane;
                    const Vec before = product.accumulate ? load(target, width - lane) : Vec{};
                    store(target, before + load(sums + row * SQUARE + lane), width - lane);
                }
        }
}

}  // namespace t2t::amx
