// Products of operands that are rounded to bfloat16 as they are packed, and summed in float32. A slot holds two numbers
// that are neighbours along the depth, the earlier in its low half, which is what both AVX512-BF16 and AMX take.
#pragma once

#include "amx.h"
#include "scratch.h"

namespace t2t {

constexpr uint32_t HIGH_HALF = 0xFFFF0000u;

// To the nearest, and ties to even, in the high half. A NaN is left alone, since the carry could clear its exponent.
inline BitVec rounded(Vec x) {
    const BitVec bits = BitVec(x);
    return (x == x ? bits + 0x7FFFu + (bits >> 16 & 1u) : bits | 0x400000u) & HIGH_HALF;
}

inline Vec paired(Vec earlier, Vec later) { return Vec(rounded(earlier) >> 16 | rounded(later)); }

// The next 2 * LANES numbers of a row that has `count` more, with zeros for the rest.
inline Vec pairs_from(const float* row, int64_t count) {
    const Vec first = count > 0 ? load(row, count) : Vec{};
    const Vec second = count > LANES ? load(row + LANES, count - LANES) : Vec{};
    return paired(shuffle(first, second, 2 * lane_ids()), shuffle(first, second, 2 * lane_ids() + 1));
}

inline BitVec splat_bits(const float* slot) {
    uint32_t bits;
    std::memcpy(&bits, slot, sizeof bits);
    return bits + BitVec{};
}

// A product of two bfloat16s is exact in float32, so this is the instructions' arithmetic on any processor.
struct EmulatedPairs {
    static void add(Vec& sum, const float* left, Vec right) {
        sum += Vec(splat_bits(left) & HIGH_HALF) * Vec(BitVec(right) & HIGH_HALF);
        sum += Vec(splat_bits(left) << 16) * Vec(BitVec(right) << 16);
    }
};

#ifdef T2T_HAS_NARROW_PRODUCTS
struct VectorPairs {
    static void add(Vec& sum, const float* left, Vec right) {
        asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(splat_bits(left)), "v"(right));
    }
};
#else
using VectorPairs = EmulatedPairs;
#endif

// It has the members of Float32.
struct BFloat16 {
    Instructions instructions;

    static constexpr int64_t ROW_UNIT = 32, DEPTH_UNIT = 32;  // AMX's tiles

    static int64_t slots(int64_t depth) { return ceil_div(depth, DEPTH_UNIT) * DEPTH_UNIT / 2; }

    static void pack_row(const float* row, int64_t depth, float* pairs) {
        for (int64_t slot = 0; slot < slots(depth); slot += LANES)
            store(pairs + slot, pairs_from(row + 2 * slot, depth - 2 * slot));
    }

    static void pack_transposed(const float* rows, int64_t count, int64_t depth, float* columns) {
        for (int64_t slot = 0; slot < slots(depth); slot += LANES) {
            Vec x[LANES];
#pragma GCC unroll 16
            for (int i = 0; i < LANES; ++i)
                x[i] = pairs_from(rows + std::min<int64_t>(i, count - 1) * depth + 2 * slot, depth - 2 * slot);
            transpose(x);
#pragma GCC unroll 16
            for (int i = 0; i < LANES; ++i) store(columns + (slot + i) * PANEL, x[i]);
        }
    }

    static void pack_columns(const float* columns, int64_t stride, int64_t count, int64_t depth, float* panel) {
        const auto part = [&](int64_t k, int first) {
            return k < depth && first < count ? load(columns + k * stride + first, count - first) : Vec{};
        };
        for (int64_t slot = 0; slot < slots(depth); ++slot)
            for (int first = 0; first < PANEL; first += LANES)
                store(panel + slot * PANEL + first, paired(part(2 * slot, first), part(2 * slot + 1, first)));
    }

    class Left {
      public:
        // An odd number of cache lines between rows spreads a tile over all the cache's sets.
        Left(BFloat16 arithmetic, int64_t most_rows, int64_t most_depth)
            : instructions(arithmetic.instructions),
              stride((slots(most_depth) / LINE_FLOATS | 1) * LINE_FLOATS),
              rows(ceil_div(most_rows, ROW_UNIT) * ROW_UNIT * stride) {}

        template <class RowAt>
        void take(RowAt row_at, int64_t row_count, int64_t depth) {
            count = row_count;
            for (int64_t row = 0; row < count; ++row) pack_row(row_at(row), depth, rows + row * stride);
        }

        void times(const Product& product) const {
            const auto row_at = [&](int64_t row) { return rows + row * stride; };
            if (amx::has_tiles(instructions))
                return amx::with_unit(instructions,
                                      [&](auto&& unit) { amx::multiply(unit, rows, stride, count, product); });
            if (instructions == Instructions::AVX512) return multiply<VectorPairs>(row_at, count, product);
            multiply<EmulatedPairs>(row_at, count, product);
        }

      private:
        Instructions instructions;
        int64_t stride, count = 0;
        Scratch<> rows;
    };
};

}  // namespace t2t
