// The matrix product at the heart of the kernels. Its right side is a panel of [depth, PANEL] floats, usually packed so
// that the inner loop only streams it. Its left side is read where it lies, one broadcast float at a time.
#pragma once

#include <type_traits>

#include "simd.h"

namespace t2t {

constexpr int PANEL = 4 * LANES;
using PanelRow = Vec[4];

// Six rows by four vectors fills 24 of the 32 AVX-512 or NEON registers; by two, 12 of the 16 AVX2 or SSE ones.
constexpr int TILE_ROWS = 6;
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int TILE_VECTORS = 4;
#else
constexpr int TILE_VECTORS = 2;
#endif

constexpr int LINE_FLOATS = 16;

// Calls body with min(count, MOST) as a compile-time constant, which is what keeps a tile in registers.
template <int MOST, class Body>
__attribute__((always_inline)) inline void with_constant(int64_t count, Body body) {
    if constexpr (MOST > 1)
        if (count < MOST) return with_constant<MOST - 1>(count, body);
    body(std::integral_constant<int, MOST>{});
}

// Transposes LANES vectors in registers: each round interleaves the first half with the second.
inline void transpose(Vec* x) {
#pragma GCC unroll 4
    for (int round = 1; round < LANES; round *= 2) {
        Vec mixed[LANES];
#pragma GCC unroll 16
        for (int i = 0; i < LANES; ++i)
            mixed[i] =
                shuffle(x[i / 2], x[i / 2 + LANES / 2], lane_ids() / 2 + lane_ids() % 2 * LANES + i % 2 * (LANES / 2));
#pragma GCC unroll 16
        for (int i = 0; i < LANES; ++i) x[i] = mixed[i];
    }
}

// Packs `count` rows of a row-major matrix as LANES columns of another. The last row fills the rest.
inline void pack_transposed(const float* rows, int64_t count, int64_t depth, float* columns, int64_t stride = PANEL,
                            int64_t row_stride = 0) {
    if (!row_stride) row_stride = depth;
    for (int64_t k = 0; k < depth; k += LANES) {
        Vec x[LANES];
#pragma GCC unroll 16
        for (int i = 0; i < LANES; ++i) x[i] = load(rows + std::min<int64_t>(i, count - 1) * row_stride + k, depth - k);
        transpose(x);
#pragma GCC unroll 16
        for (int i = 0; i < LANES; ++i)
            if (k + i < depth) store(columns + (k + i) * stride, x[i]);
    }
}

// Packs `count` columns of a row-major matrix as a panel, with zeros for the rest.
inline void pack_columns(const float* columns, int64_t stride, int64_t count, int64_t depth, float* panel) {
    for (int64_t k = 0; k < depth; ++k)
        for (int first = 0; first < PANEL; first += LANES)
            store(panel + k * PANEL + first, first < count ? load(columns + k * stride + first, count - first) : Vec{});
}

// Memory to fetch into the cache while a tile is computed, a little at each step of its depth.
struct Lookahead {
    static constexpr int64_t ROW_BYTES = PANEL * sizeof(float);
    const char* next = nullptr;
    int64_t stride = ROW_BYTES;
    bool whole_rows = false;

    // The first tile's share of the next panel, which `tiles` tiles fetch between them.
    static Lookahead share(const char* panel, int64_t tiles) { return {panel, ceil_div(ROW_BYTES, tiles)}; }

    // A lone tile reads each weight once, and does best to keep a page ahead of itself.
    static Lookahead stream(const char* panel) { return {panel + 4096, ROW_BYTES, true}; }

    // One field at a time. A wider load of fields that were just written waits until every earlier store is done.
    Lookahead copy() const { return {next, stride, whole_rows}; }

    void fetch_rows(int count) {
        const char* const end = next + count * stride;
        if (whole_rows)
            for (; next < end; next += 64) __builtin_prefetch(next, 0, 3);
        else
            for (; next < end; next += 64) __builtin_prefetch(next, 0, 2);
        next = end;
    }

    void fetch() {
        if (whole_rows) {
#pragma GCC unroll 4
            for (int line = 0; line < ROW_BYTES; line += 64) __builtin_prefetch(next + line, 0, 3);
        } else {
            __builtin_prefetch(next, 0, 2);
        }
        next += stride;
    }
};

// out[r, c] (+)= the sum over k < depth of left[r, k] * panel[k, c]
struct Product {
    const float* panel;  // readable up to a whole vector past `columns`
    int64_t depth;
    float* out;
    bool accumulate = false;
    const float* next_panel = nullptr;  // a packed panel to fetch into the cache meanwhile
    int64_t columns = PANEL;
    int64_t out_stride = PANEL;
};

struct MultiplyAdd {
    static void add(Vec& sum, const float* left, Vec right) { sum += *left * right; }
};

// A core that is shared with another thread is short of issue slots, so the loop carries nothing that it can do
// without.
template <class Step, int ROWS, int VECTORS>
__attribute__((noinline)) void multiply_tile(const float* const* rows, const Product& product, int64_t column,
                                             const Lookahead& lookahead, float* out) {
    const int64_t depth = product.depth, stride = product.out_stride;
    const float* panel = product.panel + column;
#pragma GCC unroll 6
    for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 4
        for (int first = 0; first < VECTORS * LANES; first += LINE_FLOATS)
            __builtin_prefetch(out + r * stride + first, 1, 2);

    Vec sums[ROWS][VECTORS] = {};
    const auto add = [&](int64_t k) __attribute__((always_inline)) {
        Vec right[VECTORS];
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS; ++v) right[v] = load(panel + k * PANEL + v * LANES);
#pragma GCC unroll 6
        for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 4
            for (int v = 0; v < VECTORS; ++v) Step::add(sums[r][v], rows[r] + k, right[v]);
    };
    if (lookahead.next) {
        Lookahead ahead = lookahead.copy();
        for (int64_t k = 0; k < depth; ++k) {
            ahead.fetch();
            add(k);
        }
    } else {
        for (int64_t k = 0; k < depth; ++k) add(k);
    }

    const auto write = [&](int64_t tail, bool accumulate) __attribute__((always_inline)) {
#pragma GCC unroll 6
        for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 4
            for (int v = 0; v < VECTORS; ++v) {
                float* target = out + r * stride + v * LANES;
                const int64_t count = v < VECTORS - 1 ? LANES : tail;
                store(target, accumulate ? load(target, count) + sums[r][v] : sums[r][v], count);
            }
    };
    const int64_t tail = product.columns - column - (VECTORS - 1) * LANES;
    if (tail >= LANES && !product.accumulate) return write(LANES, false);  // the usual case, without its branches
    write(tail, product.accumulate);
}

// Runs a product for the `count` left rows that row_at points to.
template <class Step = MultiplyAdd, class RowAt>
inline void multiply(RowAt row_at, int64_t count, const Product& product) {
    // One or two rows take the panel's whole width, or their few sums would each wait on its last addition.
    if (TILE_VECTORS < 4 && 0 < count && count <= 2 && product.columns == PANEL) {
        const float* rows[] = {row_at(0), row_at(count - 1)};
        return with_constant<2>(count,
                                [&](auto ROWS) { multiply_tile<Step, ROWS, 4>(rows, product, 0, {}, product.out); });
    }
    // Tiles of even height: a last one of one or two rows would wait on its loads.
    const int64_t tiles = ceil_div(count, TILE_ROWS), shortest = tiles ? count / tiles : 0;
    // The first tiles each fetch one line from every row of the next panel.
    int fetched = product.next_panel ? 0 : PANEL;
    for (int64_t column = 0; column < product.columns; column += TILE_VECTORS * LANES)
        for (int64_t tile = 0, first = 0; tile < tiles; ++tile) {
            const int64_t height = shortest + (tile < count - shortest * tiles);
            const float* rows[TILE_ROWS];
            for (int r = 0; r < height; ++r) rows[r] = row_at(first + r);
            Lookahead ahead;
            if (fetched < PANEL) ahead.next = reinterpret_cast<const char*>(product.next_panel + fetched);
            float* out = product.out + first * product.out_stride + column;
            with_constant<TILE_ROWS>(height, [&](auto ROWS) {
                with_constant<TILE_VECTORS>(ceil_div(product.columns - column, LANES), [&](auto VECTORS) {
                    multiply_tile<Step, ROWS, VECTORS>(rows, product, column, ahead, out);
                });
            });
            first += height;
            fetched = std::min(fetched + LINE_FLOATS, PANEL);
        }
}

}  // namespace t2t
