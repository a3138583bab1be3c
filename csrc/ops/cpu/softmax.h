// Softmax over one contiguous run of floats, in place.
#pragma once

#include "simd.h"

namespace t2t {

inline float maximum(const float* x, int64_t count) {
    Vec best = splat(-INFINITE);
    for (int64_t i = 0; i < count; i += LANES) best = larger(best, load(x + i, count - i, -INFINITE));
    return max_of(best);
}

// Replaces x by exp(x - shift) and returns the sum, taken in blocks so that its error does not grow with the count.
inline float exponentiate(float* x, int64_t count, float shift) {
    constexpr int64_t BLOCK = 64 * LANES;
    double total = 0;
    for (int64_t block = 0; block < count; block += BLOCK) {
        Vec sum{};
        for (int64_t i = block; i < std::min(block + BLOCK, count); i += LANES) {
            const Vec e = exp(load(x + i, count - i, -INFINITE) - shift);
            store(x + i, e, count - i);
            sum += e;
        }
        total += sum_of(sum);
    }
    return float(total);
}

inline void rescale(float* x, int64_t count, float factor) {
    for (int64_t i = 0; i < count; i += LANES) store(x + i, load(x + i, count - i) * factor, count - i);
}

inline float dot(const float* a, const float* b, int64_t count) {
    Vec sum{};
    for (int64_t i = 0; i < count; i += LANES) sum += load(a + i, count - i) * load(b + i, count - i);
    return sum_of(sum);
}

inline void softmax(float* x, int64_t count) { rescale(x, count, 1 / exponentiate(x, count, maximum(x, count))); }

// Turns the gradient of a softmax's weights into `scale` times that of its scores.
inline void softmax_backward(const float* weights, float* grad, int64_t count, float scale = 1) {
    const float mean = dot(weights, grad, count);
    for (int64_t i = 0; i < count; i += LANES)
        store(grad + i, load(weights + i, count - i) * (load(grad + i, count - i) - mean) * scale, count - i);
}

}  // namespace t2t
