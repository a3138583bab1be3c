// Functions that are only as exact as int8's products, and cheaper than those of simd.h.
#pragma once

#include "simd.h"

namespace t2t {

// exp(x - shift) within 4%, and right on average, for differences under 88: a float's bits are nearly linear in its
// logarithm (Schraudolph 1999).
inline Vec rough_exp(Vec x, float shift) {
    constexpr float PER_UNIT = 0x1p23f * 1.44269504f;
    const Vec bits = larger(x * PER_UNIT + (0x1p23f * (127 - 0.0579f) - shift * PER_UNIT), Vec{});
    return Vec(__builtin_convertvector(bits, IntVec));
}

// Within 0.0002. It is Lambert's continued fraction, up to where that reaches 1.
inline Vec rough_tanh(Vec x) {
    x = clamp(x, -4.97f, 4.97f);
    const Vec square = x * x;
    const Vec above = (((square + 378.f) * square + 17325.f) * square + 135135.f) * x;
    const Vec below = ((square * 28.f + 3150.f) * square + 62370.f) * square + 135135.f;
#ifdef __AVX512F__
    return above * Vec(_mm512_maskz_rcp14_ps(-1, below));  // a division of this width takes as long as all the rest
#else
    return above / below;
#endif
}

inline Vec rough_sigmoid(Vec x) { return rough_tanh(x * 0.5f) * 0.5f + 0.5f; }

}  // namespace t2t
