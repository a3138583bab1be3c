// Products of one table's small matrices, which are used too few times to be worth packing. The right side may be
// floats or bytes.
#pragma once

#include "panel.h"

namespace t2t {

// Rows of a row-major matrix.
template <class T>
struct Rows {
    T* data;
    int64_t count, width;

    T* operator[](int64_t row) const { return data + row * width; }
    operator Rows<const float>() const { return {data, count, width}; }
};

// Edge tiles repeat the last right row and drop its copies' results.
template <int HEIGHT, int WIDTH, class T>
inline void dot_product_tile(Rows<const float> left, Rows<T> right, float scale, Rows<float> out, int64_t i,
                             int64_t j) {
    const T* b[WIDTH];
    for (int c = 0; c < WIDTH; ++c) b[c] = right[std::min(j + c, right.count - 1)];
    Vec sums[HEIGHT][WIDTH] = {};
    const auto add = [&](int64_t k, int64_t count) __attribute__((always_inline)) {
#pragma GCC unroll 6
        for (int r = 0; r < HEIGHT; ++r)
#pragma GCC unroll 6
            for (int c = 0; c < WIDTH; ++c) sums[r][c] += load(left[i + r] + k, count) * load(b[c] + k, count);
    };
    int64_t k = 0;
    for (; k + LANES <= left.width; k += LANES) add(k, LANES);
    if (k < left.width) add(k, (left.width - k) % LANES);
#pragma GCC unroll 6
    for (int r = 0; r < HEIGHT; ++r)
#pragma GCC unroll 6
        for (int c = 0; c < WIDTH; ++c)
            if (j + c < right.count) out[i + r][j + c] += scale * sum_of(sums[r][c]);
}

// out[i, j] += scale * left[i] . right[j]
template <class T>
void add_dot_products(Rows<const float> left, Rows<T> right, float scale, Rows<float> out) {
    constexpr int MOST = TILE_VECTORS == 4 ? 5 : 3;
    for (int64_t i = 0; i < left.count; i += MOST)
        with_constant<MOST>(left.count - i, [&](auto HEIGHT) {
            constexpr int WIDTH = HEIGHT == 1 ? 6 : TILE_VECTORS == 4 ? 4 : 3;  // enough sums to hide their latency
            for (int64_t j = 0; j < right.count; j += WIDTH)
                dot_product_tile<HEIGHT, WIDTH>(left, right, scale, out, i, j);
        });
}

// A matrix of weights that can be read as it is or transposed.
struct Strided {
    const float* data;
    int64_t row_stride, column_stride;
};

inline Strided as_is(Rows<const float> matrix) { return {matrix.data, matrix.width, 1}; }
inline Strided transposed(Rows<const float> matrix) { return {matrix.data, 1, matrix.width}; }

template <int HEIGHT, int VECTORS, class T>
inline void mix_tile(Strided weights, Rows<T> values, Rows<float> out, int64_t i, int64_t column, int64_t count) {
    Vec sums[HEIGHT][VECTORS] = {};
    for (int64_t j = 0; j < values.count; ++j)
#pragma GCC unroll 6
        for (int r = 0; r < HEIGHT; ++r)
#pragma GCC unroll 6
            for (int v = 0; v < VECTORS; ++v)
                sums[r][v] += weights.data[(i + r) * weights.row_stride + j * weights.column_stride] *
                              load(values[j] + column + v * LANES, count);
#pragma GCC unroll 6
    for (int r = 0; r < HEIGHT; ++r)
#pragma GCC unroll 6
        for (int v = 0; v < VECTORS; ++v) store(out[i + r] + column + v * LANES, sums[r][v], count);
}

// out[i] = sum over j of weights[i, j] * values[j]
template <class T>
void mix(Strided weights, Rows<T> values, Rows<float> out) {
    for (int64_t i = 0; i < out.count; i += TILE_ROWS)
        with_constant<TILE_ROWS>(out.count - i, [&](auto HEIGHT) {
            constexpr int VECTORS = HEIGHT == 1 ? 6 : HEIGHT == 2 ? 4 : TILE_VECTORS;
            int64_t column = 0;
            for (; column + VECTORS * LANES <= out.width; column += VECTORS * LANES)
                mix_tile<HEIGHT, VECTORS>(weights, values, out, i, column, LANES);
            for (; column < out.width; column += LANES)
                mix_tile<HEIGHT, 1>(weights, values, out, i, column, out.width - column);
        });
}

}  // namespace t2t
