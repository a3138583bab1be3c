// The kernels that train take the arithmetic of their products as a parameter. This one is exact, and bfloat16.h has
// the other. Both hold their operands in 32-bit slots, so that panels and tiles have one shape.
#pragma once

#include <vector>

#include "panel.h"

namespace t2t {

struct Float32 {
    static constexpr int64_t ROW_UNIT = TILE_ROWS;  // blocks of the left side are best a multiple of this
    static constexpr int64_t DEPTH_UNIT = LANES;    // a product's depth may be cut at multiples of this

    static int64_t slots(int64_t depth) { return depth; }

    static void pack_transposed(const float* rows, int64_t count, int64_t depth, float* columns) {
        t2t::pack_transposed(rows, count, depth, columns);
    }

    static void pack_columns(const float* columns, int64_t stride, int64_t count, int64_t depth, float* panel) {
        t2t::pack_columns(columns, stride, count, depth, panel);
    }

    // The left side of any number of products. It is read where it lies.
    class Left {
      public:
        Left(Float32, int64_t most_rows, int64_t) : rows(most_rows) {}

        template <class RowAt>
        void take(RowAt row_at, int64_t row_count, int64_t) {
            count = row_count;
            for (int64_t row = 0; row < count; ++row) rows[row] = row_at(row);
        }

        void times(const Product& product) const {
            multiply([&](int64_t row) { return rows[row]; }, count, product);
        }

      private:
        std::vector<const float*> rows;
        int64_t count = 0;
    };
};

// They are made before the parallel region, which an exception cannot leave.
template <class Arithmetic>
auto left_sides(Arithmetic arithmetic, int64_t count, int64_t most_rows, int64_t most_depth) {
    std::vector<typename Arithmetic::Left> sides;
    while (int64_t(sides.size()) < count) sides.emplace_back(arithmetic, most_rows, most_depth);
    return sides;
}

}  // namespace t2t
