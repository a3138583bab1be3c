// Adam on a clipped gradient, in two passes over memory: one for the gradient's norm, and one for everything else.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "simd.h"
#include "threads.h"

namespace t2t {

struct Parameter {
    int64_t size;  // of the gradient
    float* values;
    const float* gradient;
    float *mean, *square;  // Adam's two moments
    // For a gradient of only some rows, each once. Otherwise they are 0 and null.
    int64_t width;
    const int64_t* rows;
    int64_t* last_steps;  // for every row, the step that last updated it, or 0
};

// Runs of the parameters that are short enough to sum in float32 and to share out evenly.
inline std::vector<Parameter> in_chunks(const std::vector<Parameter>& parameters) {
    constexpr int64_t CHUNK = 1 << 14;
    std::vector<Parameter> chunks;
    for (const Parameter& whole : parameters) {
        const int64_t most = whole.rows ? ceil_div(CHUNK, whole.width) * whole.width : CHUNK;
        for (int64_t at = 0; at < whole.size; at += most) {
            Parameter& chunk = chunks.emplace_back(whole);
            chunk.size = std::min(most, whole.size - at);
            chunk.gradient += at;
            if (whole.rows) {
                chunk.rows += at / whole.width;
            } else {
                chunk.values += at;
                chunk.mean += at;
                chunk.square += at;
            }
        }
    }
    return chunks;
}

// One step's constants.
class AdamStep {
  public:
    double rate, mean_decay, square_decay, epsilon;
    int64_t step;
    float clip;

    void update(const Parameter& chunk) const {
        if (!chunk.rows) return update_run(chunk, 0, chunk.gradient, chunk.size);
        for (int64_t index = 0; index < chunk.size / chunk.width; ++index) {
            const int64_t row = chunk.rows[index];
            catch_up(chunk, row);
            update_run(chunk, row * chunk.width, chunk.gradient + index * chunk.width, chunk.width);
            chunk.last_steps[row] = step;
        }
    }

    // The bias corrections are folded into these two.
    float stride_at(double when) const { return rate * root_at(when) / (1 - std::pow(mean_decay, when)); }
    double root_at(double when) const { return std::sqrt(1 - std::pow(square_decay, when)); }
    const float stride = stride_at(step), floor = epsilon * root_at(step);

  private:
    void update_run(const Parameter& chunk, int64_t first, const float* gradients, int64_t size) const {
        const float to_mean = 1 - mean_decay, to_square = 1 - square_decay;
        float *values = chunk.values + first, *means = chunk.mean + first, *squares = chunk.square + first;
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

    // Without a gradient Adam still coasts on its mean, by a geometric series. A row makes up those steps here. The
    // bias correction is taken at the series' centre of mass.
    void catch_up(const Parameter& chunk, int64_t row) const {
        const int64_t last = chunk.last_steps[row], missed = step - 1 - last;
        if (!last || missed <= 0) return;
        const double ratio = mean_decay / std::sqrt(square_decay);
        const double left = std::pow(ratio, missed);
        const double centre = 1 / (1 - ratio) - missed * left / (1 - left);
        const float distance = stride_at(last + centre) * ratio * (1 - left) / (1 - ratio);
        const float mean_kept = std::pow(mean_decay, missed), square_kept = std::pow(square_decay, missed);
        for (int64_t at = row * chunk.width, end = at + chunk.width; at < end; at += LANES) {
            const int64_t count = end - at;
            const Vec mean = load(chunk.mean + at, count), square = load(chunk.square + at, count);
            store(chunk.values + at, load(chunk.values + at, count) - distance * mean / (sqrt(square) + floor), count);
            store(chunk.mean + at, mean * mean_kept, count);
            store(chunk.square + at, square * square_kept, count);
        }
    }
};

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

    const AdamStep adam{rate, mean_decay, square_decay, epsilon, step, float(std::min(most_norm / norm, 1.0))};
    parallel(threads, [&](Worker worker) {
        for (Span mine = worker.share(chunks.size()); mine.size(); ++mine.begin) adam.update(chunks[mine.begin]);
    });
    return norm;
}

}  // namespace t2t
