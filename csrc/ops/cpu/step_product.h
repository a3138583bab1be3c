// A weight that a recurrence multiplies by at every step. It is packed once a call, and threads share out its panels.
#pragma once

#include "linear.h"
#include "softmax.h"

namespace t2t {

// Where a product's sums go.
struct Sums {
    float* data;
    int64_t stride;
    bool accumulate = false;
};

// A [depth, parts * columns] matrix. A thread takes the same panels of each part, such as its units of all four gates.
template <class Arithmetic>
class StepProduct {
  public:
    const int64_t panels;  // of one part

    // `uses` counts the rows that will be multiplied. Up to four, reading the weight where it lies costs less.
    StepProduct(Arithmetic arithmetic, int threads, Operand weight, int64_t depth, int64_t columns, int64_t uses,
                int parts = 1)
        : panels(weight.data ? ceil_div(columns, PANEL) : 0),
          weight(weight),
          depth(depth),
          columns(columns),
          parts(parts),
          is_packed(uses > 4 || !weight.transposed),
          packed(Scratch<>::in_huge_pages(is_packed ? parts * panels * panel_size() : 0)),
          sides(left_sides(arithmetic, threads, BLOCK_ROWS, std::min(depth, BLOCK_DEPTH))) {}

    int64_t bytes() const { return parts * panels * panel_size() * sizeof(float); }

    void pack(Span mine) {
        for (int part = 0; is_packed && part < parts; ++part)
            for (int64_t panel = mine.begin; panel < mine.end; ++panel)
                pack_panel<Arithmetic>({weight.data + part * columns * depth, weight.transposed}, depth, columns,
                                       panel * PANEL, packed + (panel * parts + part) * panel_size());
    }

    // Row r of the sums gets row_at(r) times the panels.
    template <class RowAt>
    void multiply(int thread, RowAt row_at, Span rows, Span mine, Sums sums, bool backwards) {
        if (!is_packed)
            return multiply_in_place(row_at, rows, {mine.begin * PANEL, std::min(mine.end * PANEL, columns)}, sums);
        in_blocks(mine.size() ? rows : Span{}, BLOCK_ROWS, Arithmetic::ROW_UNIT, [&](Span block) {
            in_blocks({0, depth}, BLOCK_DEPTH, Arithmetic::DEPTH_UNIT, [&](Span piece) {
                sides[thread].take([&](int64_t row) { return row_at(block.begin + row) + piece.begin; }, block.size(),
                                   piece.size());
                const float* from = packed + Arithmetic::slots(piece.begin) * PANEL;
                sweep({mine.begin * parts, mine.end * parts}, backwards, [&](int64_t item, int64_t next) {
                    const int64_t first = item / parts * PANEL;
                    sides[thread].times({from + item * panel_size(), Arithmetic::slots(piece.size()),
                                         sums.data + block.begin * sums.stride + item % parts * columns + first,
                                         sums.accumulate || piece.begin > 0, from + next * panel_size(),
                                         std::min<int64_t>(PANEL, columns - first), sums.stride});
                });
            });
        });
    }

  private:
    int64_t panel_size() const { return Arithmetic::slots(depth) * PANEL; }

    template <class RowAt>
    void multiply_in_place(RowAt row_at, Span rows, Span mine, Sums sums) const {
        for (int part = 0; part < parts; ++part)
            for (int64_t column = part * columns + mine.begin; column < part * columns + mine.end; ++column)
                for (int64_t row = rows.begin; row < rows.end; ++row) {
                    float& sum = sums.data[row * sums.stride + column];
                    sum = (sums.accumulate ? sum : 0) + dot(row_at(row), weight.data + column * depth, depth);
                }
    }

    Operand weight;
    int64_t depth, columns;
    int parts;
    bool is_packed;
    Scratch<> packed;
    std::vector<typename Arithmetic::Left> sides;
};

}  // namespace t2t
