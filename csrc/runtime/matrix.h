// The runtime's activations, and the layers that turn one matrix into another.
#pragma once

#include "../ops/cpu/packed.h"
#include "../ops/cpu/rough.h"
#include "../ops/cpu/small_products.h"

namespace t2t {

// Row-major, and uninitialised at first. One without rows stands for a part that the model lacks.
struct Matrix {
    int64_t rows = 0, width = 0;
    Scratch<> data;

    Matrix() = default;
    Matrix(int64_t rows, int64_t width) : rows(rows), width(width), data(rows * width) {}

    static Matrix zeros(int64_t rows, int64_t width) {
        Matrix matrix(rows, width);
        std::fill_n(matrix[0], rows * width, 0.f);
        return matrix;
    }

    // The rows of a [any, width] array that index_at(row) picks.
    template <class IndexAt>
    static Matrix gathered(const float* source, int64_t width, int64_t rows, IndexAt index_at) {
        Matrix matrix(rows, width);
        for (int64_t row = 0; row < rows; ++row) std::copy_n(source + index_at(row) * width, width, matrix[row]);
        return matrix;
    }

    float* operator[](int64_t row) const { return data + row * width; }
    Rows<float> slice(Span span) const { return {(*this)[span.begin], span.size(), width}; }
};

inline Matrix side_by_side(const Matrix& left, const Matrix& right) {
    Matrix joined(left.rows, left.width + right.width);
    for (int64_t row = 0; row < left.rows; ++row) {
        std::copy_n(left[row], left.width, joined[row]);
        std::copy_n(right[row], right.width, joined[row] + left.width);
    }
    return joined;
}

inline void add_to(float* target, const float* source, int64_t count) {
    for (int64_t at = 0; at < count; at += LANES)
        store(target + at, load(target + at, count - at) + load(source + at, count - at), count - at);
}

// How a product is run. Steps alternate `backwards`, so that each starts on the weights that are still in the cache.
struct Sweep {
    int threads;
    bool backwards = false;
};

inline Matrix linear(Sweep sweep, const PackedLayer& layer, const Matrix& inputs) {
    Matrix out(inputs.rows, layer.outputs);
    packed_linear(sweep.threads, layer, inputs.rows, inputs.data, false, sweep.backwards, out.data);
    return out;
}

// The tanh of a layer's outputs.
inline Vec squashed(const PackedLayer& layer, Vec x) { return layer.is_int8() ? rough_tanh(x) : tanh(x); }

inline Matrix linear_tanh(Sweep sweep, const PackedLayer& layer, const Matrix& inputs) {
    Matrix out(inputs.rows, layer.outputs);
    packed_rows(
        sweep.threads, layer, inputs.rows, [&](int64_t row) { return inputs[row]; }, sweep.backwards, out.data,
        [&](Vec x, int64_t, int64_t) { return squashed(layer, x); });
    return out;
}

}  // namespace t2t
