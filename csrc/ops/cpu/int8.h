// The panel product in int8, which never saturates on x86's 16-bit sums.
//
// A left row is scaled to 1..127 around a zero of 64. A panel is [depth / 4, PANEL, 4] signed bytes. One instruction
// multiplies pairs of bytes and adds each pair into 16 bits, and four such results are added before they are widened.
// That takes 9 instructions where float32 takes 16. It is exact because each channel's scale is chosen so that the
// positive weights of any such eight, and the negative ones, add up to at most 32767 / 127.
#pragma once

#include <cmath>

#include "panel.h"
#include "processor.h"

namespace t2t {

constexpr int QUAD = 4, GROUP = 4 * QUAD, ZERO_POINT = 64;

using ShortVec = int16_t __attribute__((vector_size(4 * LANES)));

// Four bytes, in every 32-bit lane.
inline IntVec quad_at(const uint8_t* bytes) {
    int32_t quad;
    std::memcpy(&quad, bytes, QUAD);
    return IntVec{} + quad;
}

// In each 16-bit lane, the sum of two products of an unsigned byte and a signed one.
inline ShortVec pair_products(IntVec left, IntVec right) {
#if defined(__AVX512BW__)
    return ShortVec(_mm512_maddubs_epi16(__m512i(left), __m512i(right)));
#elif defined(__AVX2__) && T2T_LANES == 8
    return ShortVec(_mm256_maddubs_epi16(__m256i(left), __m256i(right)));
#else
    const ShortVec a = ShortVec(left), b = ShortVec(right);
    return (a & 0xff) * (ShortVec(BitVec(b) << 8) >> 8) + (a >> 8) * (b >> 8);
#endif
}

// In each 32-bit lane, the sum of its two halves.
inline IntVec widen(ShortVec x) {
#if defined(__AVX512BW__)
    return IntVec(_mm512_madd_epi16(__m512i(x), _mm512_set1_epi16(1)));
#elif defined(__AVX2__) && T2T_LANES == 8
    return IntVec(_mm256_madd_epi16(__m256i(x), _mm256_set1_epi16(1)));
#else
    return (IntVec(BitVec(x) << 16) >> 16) + (IntVec(x) >> 16);
#endif
}

// The finest step for a channel's weights at which no 16-bit sum can overflow.
inline float finest_scale(const float* weights, int64_t depth) {
    constexpr int LARGEST_SUM = 32767 / 127 - 4;  // rounding can add half a step to each of eight weights
    using Quad = float __attribute__((vector_size(4 * QUAD)));
    float largest_sum = 0;
    Quad largest{};
    for (int64_t group = 0; group < depth; group += GROUP) {
        Quad quads[GROUP / QUAD] = {}, positive{}, negative{};
        if (group + GROUP <= depth)
            std::memcpy(quads, weights + group, sizeof quads);
        else
            std::memcpy(quads, weights + group, (depth - group) * sizeof(float));
#pragma GCC unroll 4
        for (const Quad x : quads) {
            const Quad above = x > 0 ? x : Quad{}, below = above - x;
            positive += above;
            negative += below;
            largest = above + below > largest ? above + below : largest;
        }
        // The first pairs of a group's quads meet in one sum, and the second pairs in another.
        largest_sum = std::max({largest_sum, positive[0] + positive[1], positive[2] + positive[3],
                                negative[0] + negative[1], negative[2] + negative[3]});
    }
    return std::max(
        {1e-30f, largest_sum / LARGEST_SUM, std::max({largest[0], largest[1], largest[2], largest[3]}) / 127});
}

// The value of one step, if the largest of these numbers is to be `most` steps. It is NaN unless all are finite.
inline float step_for(const float* numbers, int64_t count, int most) {
    IntVec largest = IntVec(splat(1e-30f));  // magnitudes have the order of their bits, in which NaN is the largest
    for (int64_t k = 0; k < count; k += LANES) {
        const IntVec magnitude = IntVec(load(numbers + k, count - k)) & 0x7fffffff;
        largest = magnitude > largest ? magnitude : largest;
    }
    return max_of(Vec(largest)) / most + sum_of(Vec(largest) * 0.f);
}

// Writes a row as `filled` bytes, and returns the value of one step.
inline float quantise(const float* row, int64_t depth, int64_t filled, uint8_t* bytes) {
    const float step = step_for(row, depth, ZERO_POINT - 1), inverse = 1 / step;
    for (int64_t k = 0; k < filled; k += LANES) {
        const Vec x = (k < depth ? load(row + k, depth - k) : Vec{}) * inverse + (ZERO_POINT + 0.5f);
        const ByteVec narrow = narrowed(__builtin_convertvector(x, IntVec));
        std::memcpy(bytes + k, &narrow, LANES);
    }
    return step;
}

// Integer sums as outputs. `zero` is the sum for a row of zeros, and `unit` is the value of one.
inline Vec dequantise(IntVec sums, IntVec zero, Vec unit, Vec bias) {
    return __builtin_convertvector(sums - zero, Vec) * unit + bias;
}

#ifdef T2T_HAS_NARROW_PRODUCTS
inline bool has_quad_products(Instructions instructions) {
    return instructions == Instructions::AVX512 || instructions == Instructions::AMX;
}

// VNNI adds four products of bytes straight into 32 bits, which gives the same sums in 4 instructions.
inline IntVec add_quad_products(IntVec sum, IntVec left, IntVec right) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(left), "v"(right));
    return sum;
}

// Adds the products at depth k. row_at(r) points to a left row.
template <int ROWS, class RowAt>
__attribute__((always_inline)) inline void add_quads(RowAt row_at, int64_t k, const int8_t* panel,
                                                     IntVec (&sums)[ROWS][4]) {
    const IntVec* weights = reinterpret_cast<const IntVec*>(panel + k * PANEL);
    const IntVec right[] = {weights[0], weights[1], weights[2], weights[3]};
#pragma GCC unroll 6
    for (int r = 0; r < ROWS; ++r) {
        const IntVec left = quad_at(row_at(r) + k);
#pragma GCC unroll 4
        for (int v = 0; v < 4; ++v) sums[r][v] = add_quad_products(sums[r][v], left, right[v]);
    }
}

template <int ROWS>
__attribute__((noinline)) void multiply_quads(const uint8_t* rows, int64_t depth, const int8_t* panel,
                                              const Lookahead& lookahead, PanelRow* sums) {
    Lookahead ahead = lookahead.copy();
    IntVec held[ROWS][4] = {};
    for (int64_t k = 0; k < depth; k += QUAD) {
        ahead.fetch();
        add_quads([&](int r) { return rows + r * depth; }, k, panel, held);
    }
#pragma GCC unroll 6
    for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 4
        for (int v = 0; v < 4; ++v) sums[r][v] = Vec(held[r][v]);
}
#endif

// sums[r][v] = left row r times vector v of the panel's columns. The rows lie `depth` bytes apart.
template <int ROWS, int VECTORS>
__attribute__((noinline)) void multiply_bytes(const uint8_t* rows, int64_t depth, const int8_t* panel,
                                              const Lookahead& lookahead, PanelRow* sums, int first_vector) {
    Lookahead ahead = lookahead.copy();
    const auto add = [&](int64_t group, bool is_first) __attribute__((always_inline)) {
        ahead.fetch_rows(GROUP / QUAD);
        ShortVec partial[ROWS][VECTORS];
#pragma GCC unroll 4
        for (int k = 0; k < GROUP; k += QUAD) {
            IntVec right[VECTORS];
#pragma GCC unroll 4
            for (int v = 0; v < VECTORS; ++v)
                right[v] =
                    *reinterpret_cast<const IntVec*>(panel + (group + k) * PANEL + (first_vector + v) * 4 * LANES);
#pragma GCC unroll 6
            for (int r = 0; r < ROWS; ++r) {
                const IntVec left = quad_at(rows + r * depth + group + k);
#pragma GCC unroll 4
                for (int v = 0; v < VECTORS; ++v) {
                    const ShortVec products = pair_products(left, right[v]);
                    partial[r][v] = k ? partial[r][v] + products : products;
                    keep_in_register(partial[r][v]);
                }
            }
        }
#pragma GCC unroll 6
        for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 4
            for (int v = 0; v < VECTORS; ++v) {
                Vec& sum = sums[r][first_vector + v];
                sum = Vec((is_first ? IntVec{} : IntVec(sum)) + widen(partial[r][v]));
            }
    };
    add(0, true);
    for (int64_t group = GROUP; group < depth; group += GROUP) add(group, false);
}

// Adds the products of scattered rows with a panel. It is inlined, since with a shallow panel a call would cost as much
// as they do.
template <int ROWS, class RowAt>
__attribute__((always_inline)) inline void add_row_products([[maybe_unused]] Instructions instructions, RowAt row_at,
                                                            int64_t depth, const int8_t* panel,
                                                            IntVec (&sums)[ROWS][4]) {
#ifdef T2T_HAS_NARROW_PRODUCTS
    if (has_quad_products(instructions)) {
        for (int64_t k = 0; k < depth; k += QUAD) add_quads(row_at, k, panel, sums);
        return;
    }
#endif
    const auto right = [&](int64_t k, int v) { return reinterpret_cast<const IntVec*>(panel + k * PANEL)[v]; };
    for (int64_t group = 0; group < depth; group += GROUP)
#pragma GCC unroll 6
        for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 4
            for (int v = 0; v < 4; ++v) {
                const auto at = [&](int k) {
                    return pair_products(quad_at(row_at(r) + group + k), right(group + k, v));
                };
                sums[r][v] += widen((at(0) + at(QUAD)) + (at(2 * QUAD) + at(3 * QUAD)));
            }
}

// A whole panel's sums, as the bits of integers.
template <int ROWS>
void multiply_byte_panel([[maybe_unused]] Instructions instructions, const uint8_t* rows, int64_t depth,
                         const int8_t* panel, const Lookahead& ahead, PanelRow* sums) {
#ifdef T2T_HAS_NARROW_PRODUCTS
    if (has_quad_products(instructions)) return multiply_quads<ROWS>(rows, depth, panel, ahead, sums);
#endif
    constexpr int VECTORS = ROWS <= 2 ? 4 : TILE_VECTORS;
    for (int v = 0; v < 4; v += VECTORS) multiply_bytes<ROWS, VECTORS>(rows, depth, panel, ahead, sums, v);
}

}  // namespace t2t
