// A dense product with a bias and tanh as its epilogue. The BLAS in torch's x86 builds runs at half speed on AMD's
// processors, and a small model spends more time in its plain layers than in any other kernel.
#pragma once

#include "float32.h"
#include "threads.h"

namespace t2t {

// A block of the left side stays in a 1 MB cache while the right side's panels stream past it.
constexpr int64_t BLOCK_ROWS = 16 * TILE_ROWS, BLOCK_DEPTH = 512;

// A row-major matrix, or the transpose of one.
struct Operand {
    const float* data;
    bool transposed;
};

template <class Arithmetic>
void pack_panel(Operand right, int64_t depth, int64_t columns, int64_t first, float* panel) {
    if (!right.transposed) return Arithmetic::pack_columns(right.data + first, columns, columns - first, depth, panel);
    for (int64_t column = first; column < std::min(first + PANEL, columns); column += LANES)
        Arithmetic::pack_transposed(right.data + column * depth, columns - column, depth, panel + column - first);
}

// Copies a piece of a [depth, rows] matrix so that each of its columns lies in one run.
inline void gather_rows(const float* left, int64_t left_stride, Span block, Span depth, float* target, int64_t stride) {
    for (int64_t k = depth.begin; k < depth.end; k += LANES)
        pack_transposed(left + k * left_stride + block.begin, depth.end - k, block.size(), target + k - depth.begin,
                        stride, left_stride);
}

inline void finish_rows(float* out, int64_t stride, Span block, Span columns, const float* bias, bool squash) {
    for (int64_t row = block.begin; row < block.end; ++row)
        for (int64_t column = columns.begin; column < columns.end; column += LANES) {
            const int64_t count = columns.end - column;
            const Vec x = load(out + row * stride + column, count) + (bias ? load(bias + column, count) : Vec{});
            store(out + row * stride + column, squash ? tanh(x) : x, count);
        }
}

// out[rows, columns] = left[rows, depth] @ right[depth, columns] + bias, through tanh if asked. The bias may be null.
struct RightSide {
    Operand right;
    int64_t columns;
    float* out;
    const float* bias = nullptr;
    bool squash = false;
};

// Several products of one left side, which is then read and converted once.
template <class Arithmetic>
void linear_products(Arithmetic arithmetic, int threads, int64_t rows, int64_t depth, Operand left, int64_t left_stride,
                     std::initializer_list<RightSide> rights) {
    std::vector<std::pair<const RightSide*, Span>> panels;  // each with its columns
    for (const RightSide& side : rights) {
        if (!depth) std::fill_n(side.out, rows * side.columns, 0.f);
        for (int64_t first = 0; first < side.columns; first += PANEL)
            panels.push_back({&side, {first, std::min(first + PANEL, side.columns)}});
    }
    if (!rows || panels.empty()) return;
    constexpr int64_t STRIDE = BLOCK_DEPTH + LINE_FLOATS;  // an odd number of lines spreads over the cache's sets
    const int64_t count = panels.size(), panel_size = Arithmetic::slots(depth) * PANEL;
    const Scratch packed(count * panel_size), gathered(left.transposed ? threads * BLOCK_ROWS * STRIDE : 0);
    auto sides = left_sides(arithmetic, threads, BLOCK_ROWS, std::min(depth, BLOCK_DEPTH));
    // Threads share out the rows, and the panels too once there are too few rows to go round.
    const int64_t groups = std::min(count, ceil_div(threads, ceil_div(rows, BLOCK_ROWS)));

    parallel(threads, [&](Worker worker) {
        for (Span mine = worker.share(count); mine.size(); ++mine.begin) {
            const auto [side, columns] = panels[mine.begin];
            pack_panel<Arithmetic>(side->right, depth, side->columns, columns.begin, packed + mine.begin * panel_size);
        }
        worker.barrier();

        const int teams = std::min<int64_t>(groups, worker.count), team = worker.id % teams;
        const Span my_panels = Worker{team, teams}.share(count);
        const Span my_rows = Worker{worker.id / teams, (worker.count - team + teams - 1) / teams}.share(rows);
        in_blocks(my_rows, BLOCK_ROWS, Arithmetic::ROW_UNIT, [&](Span block) {
            in_blocks({0, depth}, BLOCK_DEPTH, Arithmetic::DEPTH_UNIT, [&](Span piece) {
                float* own = left.transposed ? gathered + worker.id * BLOCK_ROWS * STRIDE : nullptr;
                if (own) gather_rows(left.data, left_stride, block, piece, own, STRIDE);
                const auto row_at = [&](int64_t row) -> const float* {
                    return own ? own + row * STRIDE : left.data + (block.begin + row) * left_stride + piece.begin;
                };
                sides[worker.id].take(row_at, block.size(), piece.size());
                for (int64_t panel = my_panels.begin; panel < my_panels.end; ++panel) {
                    const auto [side, columns] = panels[panel];
                    const float* from = packed + panel * panel_size + Arithmetic::slots(piece.begin) * PANEL;
                    sides[worker.id].times({from, Arithmetic::slots(piece.size()),
                                            side->out + block.begin * side->columns + columns.begin, piece.begin > 0,
                                            panel + 1 < my_panels.end ? from + panel_size : nullptr, columns.size(),
                                            side->columns});
                }
            });
            for (int64_t panel = my_panels.begin; panel < my_panels.end; ++panel)
                if (const auto [side, columns] = panels[panel]; side->bias || side->squash)
                    finish_rows(side->out, side->columns, block, columns, side->bias, side->squash);
        });
    });
}

template <class Arithmetic>
void linear_forward(Arithmetic arithmetic, int threads, int64_t rows, int64_t depth, int64_t columns, Operand left,
                    Operand right, const float* bias, bool squash, float* out) {
    linear_products(arithmetic, threads, rows, depth, left, left.transposed ? rows : depth,
                    {{right, columns, out, bias, squash}});
}

// One pass takes the upstream gradient back through tanh, if there are `squashed` outputs, and sums it for the bias.
inline void before_activation(int threads, int64_t rows, int64_t columns, const float* upstream, const float* squashed,
                              float* grad, float* grad_bias) {
    const int64_t blocks = ceil_div(rows, BLOCK_ROWS);
    std::vector<float> sums(blocks * columns);
    parallel_for(threads, blocks, [&](int64_t block, Worker) {
        float* sum = sums.data() + block * columns;
        for (int64_t row = block * BLOCK_ROWS; row < std::min((block + 1) * BLOCK_ROWS, rows); ++row)
            for (int64_t column = 0; column < columns; column += LANES) {
                const int64_t at = row * columns + column, count = columns - column;
                Vec x = load(upstream + at, count);
                if (squashed) {
                    const Vec y = load(squashed + at, count);
                    x *= 1.f - y * y;
                    store(grad + at, x, count);
                }
                store(sum + column, load(sum + column, count) + x, count);
            }
    });
    for (int64_t column = 0; column < columns; ++column) {
        double total = 0;
        for (int64_t block = 0; block < blocks; ++block) total += sums[block * columns + column];
        grad_bias[column] = total;
    }
}

// Of a layer whose weight is [columns, depth]. The inputs' or the weight's gradient may be null.
template <class Arithmetic>
void linear_backward(Arithmetic arithmetic, int threads, int64_t rows, int64_t depth, int64_t columns,
                     const float* inputs, const float* weight, const float* squashed, const float* upstream,
                     float* grad_inputs, float* grad_weight, float* grad_bias) {
    const Scratch own(squashed ? rows * columns : 0);
    before_activation(threads, rows, columns, upstream, squashed, own, grad_bias);
    const float* grad = squashed ? own : upstream;
    if (grad_inputs)
        linear_forward(arithmetic, threads, rows, columns, depth, {grad, false}, {weight, false}, nullptr, false,
                       grad_inputs);
    if (grad_weight)
        linear_forward(arithmetic, threads, columns, rows, depth, {grad, true}, {inputs, false}, nullptr, false,
                       grad_weight);
}

}  // namespace t2t
