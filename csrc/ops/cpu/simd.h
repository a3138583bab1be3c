// One vector type for every instruction set. The build compiles this header once per set, with T2T_LANES floats a
// vector.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#ifdef __AVX__
#include <immintrin.h>
#endif

namespace t2t {

constexpr int LANES = T2T_LANES;
constexpr float INFINITE = std::numeric_limits<float>::infinity();

using Vec = float __attribute__((vector_size(4 * LANES)));
using IntVec = int32_t __attribute__((vector_size(4 * LANES)));
using ByteVec = int8_t __attribute__((vector_size(LANES)));
using BitVec = uint32_t __attribute__((vector_size(4 * LANES)));

// Subtracting zero is exact for -0 too, so the compiler reduces it to a broadcast.
inline Vec splat(float x) { return x - Vec{}; }

inline IntVec lane_ids() {
    IntVec ids{};
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; ++lane) ids[lane] = lane;
    return ids;
}

inline Vec load(const float* source) {
    Vec x;
    std::memcpy(&x, source, sizeof x);
    return x;
}

inline void store(float* target, Vec x) { std::memcpy(target, &x, sizeof x); }

// The counted forms touch only the first `count` floats, so that a row's tail needs no scalar loop.
inline Vec load(const float* source, int64_t count, float fill = 0) {
    if (count >= LANES) return load(source);
#if defined(__AVX512F__)
    return _mm512_mask_loadu_ps(splat(fill), (1u << count) - 1, source);
#elif defined(__AVX2__) && T2T_LANES == 8
    const IntVec wanted = lane_ids() < int32_t(count);
    return wanted ? Vec(_mm256_maskload_ps(source, __m256i(wanted))) : splat(fill);
#else
    Vec x = splat(fill);
    std::memcpy(&x, source, count * sizeof(float));
    return x;
#endif
}

inline void store(float* target, Vec x, int64_t count) {
    if (count >= LANES) return store(target, x);
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(target, (1u << count) - 1, x);
#else
    std::memcpy(target, &x, count * sizeof(float));
#endif
}

// Signed bytes, of which a whole vector's must be readable.
inline Vec load(const int8_t* source, int64_t) {
#if defined(__AVX512F__)
    const IntVec whole =
        IntVec(_mm512_maskz_cvtepi8_epi32(-1, _mm_loadu_si128(reinterpret_cast<const __m128i*>(source))));
#elif defined(__AVX2__) && T2T_LANES == 8
    const IntVec whole = IntVec(_mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(source))));
#else
    ByteVec bytes;
    std::memcpy(&bytes, source, LANES);
    const IntVec whole = __builtin_convertvector(bytes, IntVec);
#endif
    return __builtin_convertvector(whole, Vec);
}

// Of numbers that fit a signed byte. For AVX2, GCC would convert them one at a time.
inline ByteVec narrowed(IntVec x) {
#if defined(__AVX2__) && T2T_LANES == 8
    const __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(__m256i(x)), _mm256_extracti128_si256(__m256i(x), 1));
    return ByteVec(_mm_cvtsi128_si64(_mm_packs_epi16(halves, halves)));
#else
    return __builtin_convertvector(x, ByteVec);
#endif
}

// Picks lanes of a, then b, by their index.
inline Vec shuffle(Vec a, Vec b, IntVec picks) {
#ifdef __clang__
    Vec x{};
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; ++lane) x[lane] = picks[lane] < LANES ? a[picks[lane]] : b[picks[lane] - LANES];
    return x;
#else
    return __builtin_shuffle(a, b, picks);
#endif
}

// These give b if either is NaN.
// With a constant on one side, GCC makes two instructions of the plain form.
#if defined(__AVX512F__)
inline Vec larger(Vec a, Vec b) { return _mm512_maskz_max_ps(-1, a, b); }
inline Vec smaller(Vec a, Vec b) { return _mm512_maskz_min_ps(-1, a, b); }
#elif defined(__AVX2__) && T2T_LANES == 8
inline Vec larger(Vec a, Vec b) { return _mm256_max_ps(a, b); }
inline Vec smaller(Vec a, Vec b) { return _mm256_min_ps(a, b); }
#else
inline Vec larger(Vec a, Vec b) { return a > b ? a : b; }
inline Vec smaller(Vec a, Vec b) { return a < b ? a : b; }
#endif

// A bit for each lane that is not under the bound.
inline uint32_t lanes_at_least(Vec x, float bound) {
#if defined(__AVX512F__)
    return _mm512_cmp_ps_mask(x, splat(bound), _CMP_GE_OQ);
#elif defined(__AVX2__) && T2T_LANES == 8
    return _mm256_movemask_ps(Vec(x >= bound));
#else
    uint32_t lanes = 0;
    for (int lane = 0; lane < LANES; ++lane) lanes |= uint32_t(x[lane] >= bound) << lane;
    return lanes;
#endif
}

// With zero in each lane whose bit is set.
inline Vec without_lanes(Vec x, uint32_t lanes) {
#if defined(__AVX512F__)
    return _mm512_maskz_mov_ps(~lanes, x);
#else
    return (((IntVec{} + 1) << lane_ids()) & int32_t(lanes)) ? Vec{} : x;
#endif
}

inline Vec sqrt(Vec x) {
#if defined(__AVX512F__)
    return _mm512_maskz_sqrt_ps(-1, x);
#elif defined(__AVX2__) && T2T_LANES == 8
    return _mm256_sqrt_ps(x);
#else
    for (int lane = 0; lane < LANES; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
    return x;
#endif
}

// Fixes where a value is computed. Left free, the compiler reorders a long integer sum until it spills.
template <class Vector>
inline void keep_in_register(Vector& x) {
#if defined(__AVX512F__) || (defined(__AVX2__) && T2T_LANES == 8)
    asm volatile("" : "+v"(x));
#endif
}

template <class Combine>
inline float reduce(Vec x, Combine combine) {
#pragma GCC unroll 4
    for (int half = LANES / 2; half > 0; half /= 2) x = combine(x, shuffle(x, x, lane_ids() ^ half));
    return x[0];
}

inline float sum_of(Vec x) {
    return reduce(x, [](Vec a, Vec b) { return a + b; });
}

inline float max_of(Vec x) { return reduce(x, larger); }

// NaN passes through.
inline Vec clamp(Vec x, float low, float high) { return smaller(splat(high), larger(splat(low), x)); }

// e^x = power * (1 + excess), where power is a power of two. Valid for x in [-88, 88]; power is 0 at the low end.
struct Exponential {
    Vec power, excess;

    explicit Exponential(Vec x) {
        // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits, here with the exponent's bias.
        constexpr float ROUNDER = 12582912.f + 127.f;
        const Vec rounded = x * 1.44269504f + ROUNDER, n = rounded - ROUNDER;
        power = Vec(BitVec(rounded) << 23);
        // ln 2 in two parts, the first short enough for its product with n to be exact.
        const Vec r = (x - n * 0.693359375f) + n * 2.12194440e-4f;
        Vec series = r * (1.f / 5040) + 1.f / 720;
#pragma GCC unroll 4
        for (float term : {1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2}) series = series * r + term;
        excess = series * (r * r) + r;
    }
};

inline Vec exp(Vec x) {
    const Exponential e(clamp(x, -88, 88));
    return e.power * e.excess + e.power;
}

// For x that is not negative. x = 2^n m with m within a factor of sqrt(2) of 1, and log m = 2 atanh((m - 1) / (m + 1)).
inline Vec log(Vec x) {
    const IntVec n = (IntVec(x) - IntVec(splat(0.70710678f))) >> 23;
    const Vec m = Vec(BitVec(x) - (BitVec(n) << 23));
    const Vec s = (m - 1.f) / (m + 1.f);
    Vec series = splat(2.f / 9);
#pragma GCC unroll 4
    for (float term : {2.f / 7, 2.f / 5, 2.f / 3, 2.f}) series = series * (s * s) + term;
    const Vec result = __builtin_convertvector(n, Vec) * 0.69314718f + series * s;
    return x > 0.f ? result : x - INFINITE;  // which keeps a NaN
}

inline Vec sigmoid(Vec x) { return 1.f / (1.f + exp(-x)); }

// With g = e^2|x| - 1, g / (g + 2) is accurate near 0 and 1 - 2 / (g + 2) near 1, which tanh rounds to past 10.
inline Vec tanh(Vec x) {
    const BitVec sign = BitVec(x) & 0x80000000u;
    const Vec twice = Vec(BitVec(x + x) ^ sign);
    const Exponential e(smaller(splat(20), twice));
    const Vec grown = e.power * e.excess + (e.power - 1.f);
    const IntVec near_one = grown > 2.f;
    const Vec ratio = (near_one ? splat(2) : grown) / (grown + 2.f);
    return Vec(BitVec(near_one ? 1.f - ratio : ratio) | sign);
}

inline int64_t ceil_div(int64_t size, int64_t unit) { return (size + unit - 1) / unit; }

}  // namespace t2t
