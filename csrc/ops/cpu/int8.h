// The panel product in int8, which never saturates on x86's 16-bit sums.
//
// A left row is scaled to 1..127 around a zero of 64. A panel is [depth / 4, PANEL, 4] signed bytes. One instruction
// multiplies pairs of bytes and adds each pair into 16 bits, and four such results are added before they are widened.
// That takes 9 instructions where float32 takes 16. It is exact because each channel's scale is chosen so that the
// positive weights of any such eight, and the negative ones, add up to at most 32767 / 127.
#pragma once

#include <cmath>
#include <cstdlib>

#include "panel.h"

namespace t2t {

constexpr int QUAD = 4, GROUP = 4 * QUAD, ZERO_POINT = 64;

using ShortVec = int16_t __attribute__((vector_size(4 * LANES)));
using NarrowVec = uint8_t __attribute__((vector_size(LANES)));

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
    float scale = 1e-30f;
    for (int64_t group = 0; group < depth; group += GROUP) {
        // The first pairs of a group's quads meet in one sum, and the second pairs in another.
        float positive[2] = {}, negative[2] = {};
        for (int64_t k = group; k < std::min(group + GROUP, depth); ++k) {
            positive[k / 2 % 2] += std::max(weights[k], 0.f);
            negative[k / 2 % 2] -= std::min(weights[k], 0.f);
            scale = std::max(scale, std::abs(weights[k]) / 127);
        }
        scale = std::max(scale, std::max({positive[0], positive[1], negative[0], negative[1]}) / LARGEST_SUM);
    }
    return scale;
}

// Writes a row as bytes, filled up to whole groups, and returns the value of one step. It is NaN if the row has one.
inline float quantise(const float* row, int64_t depth, uint8_t* bytes) {
    Vec largest = splat(1e-30f), poison{};
    for (int64_t k = 0; k < depth; k += LANES) {
        const Vec x = load(row + k, depth - k);
        largest = larger(largest, larger(x, -x));
        poison += x * 0.f;
    }
    const float step = max_of(largest) / (ZERO_POINT - 1) + sum_of(poison), inverse = 1 / step;
    for (int64_t k = 0; k < ceil_div(depth, GROUP) * GROUP; k += LANES) {
        const Vec x = (k < depth ? load(row + k, depth - k) : Vec{}) * inverse + (ZERO_POINT + 0.5f);
        const NarrowVec narrow = __builtin_convertvector(__builtin_convertvector(x, IntVec), NarrowVec);
        std::memcpy(bytes + k, &narrow, LANES);
    }
    return step;
}

#ifdef __AVX512BW__
// VNNI adds four products of bytes straight into 32 bits, which gives the same sums in 4 instructions. It is written in
// assembly, so that one AVX-512 build serves processors with it and without.
inline const bool HAS_VNNI = (__builtin_cpu_init(), __builtin_cpu_supports("avx512vnni")) && !getenv("T2T_NO_VNNI");

template <int ROWS>
__attribute__((noinline)) void multiply_quads(const uint8_t* rows, int64_t depth, const int8_t* panel, Lookahead ahead,
                                              IntVec (*sums)[4]) {
    IntVec held[ROWS][4] = {};
    for (int64_t k = 0; k < depth; k += QUAD) {
        ahead.fetch();
        const IntVec* weights = reinterpret_cast<const IntVec*>(panel + k * PANEL);
        const IntVec right[] = {weights[0], weights[1], weights[2], weights[3]};
#pragma GCC unroll 6
        for (int r = 0; r < ROWS; ++r) {
            const IntVec left = quad_at(rows + r * depth + k);
#pragma GCC unroll 4
            for (int v = 0; v < 4; ++v) {
                IntVec sum = held[r][v];
                asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(left), "v"(right[v]));
                held[r][v] = sum;
            }
        }
    }
#pragma GCC unroll 6
    for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 4
        for (int v = 0; v < 4; ++v) sums[r][v] = held[r][v];
}
#endif

// sums[r][v] += left row r times vector v of the panel's columns. The rows lie `depth` bytes apart.
template <int ROWS, int VECTORS>
__attribute__((noinline)) void multiply_bytes(const uint8_t* rows, int64_t depth, const int8_t* panel, Lookahead ahead,
                                              IntVec (*sums)[4], int first_vector) {
    for (int64_t group = 0; group < depth; group += GROUP) {
        ShortVec partial[ROWS][VECTORS];
#pragma GCC unroll 4
        for (int k = 0; k < GROUP; k += QUAD) {
            ahead.fetch();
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
            for (int v = 0; v < VECTORS; ++v) sums[r][first_vector + v] += widen(partial[r][v]);
    }
}

// The sums, which start as zeros, of a whole panel.
template <int ROWS>
void multiply_byte_panel(const uint8_t* rows, int64_t depth, const int8_t* panel, Lookahead ahead, IntVec (*sums)[4]) {
#ifdef __AVX512BW__
    if (HAS_VNNI) return multiply_quads<ROWS>(rows, depth, panel, ahead, sums);
#endif
    constexpr int VECTORS = ROWS <= 2 ? 4 : TILE_VECTORS;
    for (int v = 0; v < 4; v += VECTORS) multiply_bytes<ROWS, VECTORS>(rows, depth, panel, ahead, sums, v);
}

}  // namespace t2t
