// Adam on a clipped gradient, in two passes over memory: one for the gradient's norm, and one for everything else.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "simd.h"
#include "threads.h"

namespace t2t {

struct Parameter {
    int64_t size;
    float* values;
    const float* gradient;
    float *mean, *square;  // Adam's two moments
};

// Runs of the parameters that are short enough to sum in float32 and to share out evenly.
inline std::vector<Parameter> in_chunks(const std::vector<Parameter>& parameters) {
    constexpr int64_t CHUNK = 1 << 14;
    std::vector<Parameter> chunks;
    for (const auto [size, values, gradient, mean, square] : parameters)
        for (int64_t at = 0; at < size; at += CHUNK)
            chunks.push_back({std::min(CHUNK, size - at), values + at, gradient + at, mean + at, square + at});
    return chunks;
}

// Returns the gradient's norm. If that is not finite, nothing is changed.
inline double clipped_adam(int threads, std::vector<Parameter> parameters, double most_norm, double rate,
                           double mean_decay, double square_decay, double epsilon, int64_t step) {
    const std::vector<Parameter> chunks = in_chunks(parameters);
    std::vector<float> sums(chunks.size());
    parallel(threads, [&](Worker worker) {
        // Backwards, so that the second pass starts on what this one left in the cache.
        for (Span mine = worker.share(chunks.size()); mine.size(); --mine.end) {
            const Parameter& chunk = chunks[mine.end - 1];
            Vec sum{};
            for (int64_t at = 0; at < chunk.size; at += LANES) {
                const Vec gradient = load(chunk.gradient + at, chunk.size - at);
                sum += gradient * gradient;
            }
            sums[mine.end - 1] = sum_of(sum);
        }
    });
    const double norm = std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0));
    if (!std::isfinite(norm)) return norm;

    const double root = std::sqrt(1 - std::pow(square_decay, step));
    const float clip = std::min(most_norm / norm, 1.0), stride = rate * root / (1 - std::pow(mean_decay, step));
    const float floor = epsilon * root, to_mean = 1 - mean_decay, to_square = 1 - square_decay;
    parallel(threads, [&](Worker worker) {
        for (Span mine = worker.share(chunks.size()); mine.size(); ++mine.begin) {
            const auto [size, values, gradients, means, squares] = chunks[mine.begin];
            for (int64_t at = 0; at < size; at += LANES) {
                const int64_t count = size - at;
                const Vec gradient = load(gradients + at, count) * clip;
                Vec mean = load(means + at, count), square = load(squares + at, count);
                mean += (gradient - mean) * to_mean;
                square += (gradient * gradient - square) * to_square;
                store(means + at, mean, count);
                store(squares + at, square, count);
                store(values + at, load(values + at, count) - stride * mean / (sqrt(square) + floor), count);
            }
        }
    });
    return norm;
}

}  // namespace t2t
